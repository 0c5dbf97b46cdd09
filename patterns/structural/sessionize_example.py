# sessionize_example.py
from mrpatterns import Sessionize


class Spells(Sessionize):
    key = "store"
    time = "day"
    gap = "1d"


if __name__ == "__main__":
    Spells.run()
