"""People who bought this also bought: the three best companions of each product.

$ python also_bought.py data/baskets.csv
"""

from mrpatterns import Cooccur, Filter, Pipeline, TopN


class AlsoBought(Pipeline):
    stages = [
        Cooccur.stage(key="customer", item="product"),
        Filter.stage(select="item as product, other as also, count"),
        TopN.stage(n=3, by="count", group_by="product"),
    ]


if __name__ == "__main__":
    AlsoBought.run()
