# pivot_example.py
from mrpatterns import Pivot


class ByWeekday(Pivot):
    group_by = "store"
    on = "dayname(day)"


if __name__ == "__main__":
    ByWeekday.run()
