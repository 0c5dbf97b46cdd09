"""Connected components, by the large-star and small-star rounds of Kiveris and others (2014).

Each round hangs nodes from smaller ones nearby, until every component is a star around its
smallest node. That takes few rounds even for a long chain, and no reducer holds a whole component.
"""

import polars as pl

from mrpatterns import Flow, latest, running_sum

NODE, OTHER, LEAST = pl.col("node"), pl.col("other"), pl.col("least")


def components(edges: Flow) -> Flow:
    """From edges between `node` and `other`: each node but the smallest of its component, once,
    with that smallest one as its `other`.
    """
    return (
        edges.select("node", "other")
        .filter(NODE != OTHER)
        .iterate(lambda e: _small_star(_large_star(e)))
    )


def _with_least(edges: Flow) -> Flow:
    """Each node's distinct edges, with the `least` of it and its neighbours."""
    return edges.scan(
        "node",
        "other",
        merge=lambda rows: rows.unique(["node", "other"], maintain_order=True),
        about="find each node's smallest neighbour",
        place=running_sum(1),
        least=latest(pl.when(pl.col("place") == 1).then(pl.min_horizontal(NODE, OTHER))),
    )


def _large_star(edges: Flow) -> Flow:
    both_ways = edges.map(lambda e: pl.concat([e, e.select(node=OTHER, other=NODE)]))
    return _with_least(both_ways).filter(OTHER > NODE).select(node=OTHER, other=LEAST)


def _small_star(edges: Flow) -> Flow:
    """Every edge leads from its larger node here. The node itself takes its first edge's place."""
    return _with_least(edges).select(
        node=pl.when(OTHER == LEAST).then(NODE).otherwise(OTHER), other=LEAST
    )
