# cooccur_example.py
from mrpatterns import Cooccur


class SoldTogether(Cooccur):
    key = "store"
    item = "item"
    min_count = 2
    strategy = "stripes"


if __name__ == "__main__":
    SoldTogether.run()
