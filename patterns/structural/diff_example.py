# diff_example.py
from mrpatterns import Diff


class Moved(Diff):
    right = "stores-new.jsonl"
    key = "store"
    where = right_where = "store = 'York'"


if __name__ == "__main__":
    Moved.run()
