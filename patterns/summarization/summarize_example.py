# summarize_example.py
from mrpatterns import RecordAggregator, Summarize


class Product(RecordAggregator):
    def plus(self, first, second):
        return first * second


class Stores(Summarize):
    aggregators = {"product": Product()}
    group_by = "store"
    select = {"product": "product(qty)", "dearest": "arg_max(item, price)"}


if __name__ == "__main__":
    Stores.run()
