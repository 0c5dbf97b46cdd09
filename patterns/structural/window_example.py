# window_example.py
from mrpatterns import Window


class Shares(Window):
    group_by = "store"
    order_by = "qty desc"
    add = {"place": "rank()", "percent": "round(100 * qty / sum(qty) over ())"}


if __name__ == "__main__":
    Shares.run()
