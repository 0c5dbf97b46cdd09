# unpivot_example.py
from mrpatterns import Unpivot


class Facts(Unpivot):
    keep = "store as shop"
    where = "region = 'East'"


if __name__ == "__main__":
    Facts.run()
