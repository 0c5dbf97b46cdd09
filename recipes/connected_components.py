"""The connected components of any edge list: each node, with the smallest node that it can reach.

$ python connected_components.py data/friends.csv
"""

import polars as pl
from graph import GraphPattern

from mrpatterns.similar.components import components


class ConnectedComponents(GraphPattern):
    def flow(self, records):
        edges = self.edges(records).select("node", other="next")
        nodes = edges.select("node", other="node") + edges.select(node="other", other="other")
        labelled = (nodes + components(edges)).step(
            "node", combine=lambda rows: rows.group_by("node").agg(pl.col("other").min())
        )
        return labelled.select("node", component="other").sort("component", "node")


if __name__ == "__main__":
    ConnectedComponents.run()
