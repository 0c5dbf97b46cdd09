"""Co-occurrence, by pairs or by stripes, with order inversion for the relative frequencies."""

from collections.abc import Iterator
from functools import partial

import polars as pl

from mrpatterns import Flow, Keys, Order, Records, Rows, UsageError, running_max, tally
from mrpatterns.cooccur.pairs import counted
from mrpatterns.settings import Value, one_of, setting, value, whole_number
from mrpatterns.toolkit import ColumnType, InputOptions, side_by_side, unique
from mrpatterns.wordcount.words import Tokenizer, WordPattern

COUNT, OTHER = pl.col("count"), pl.col("other")
# On the way, a row with no `other` is a marginal: it counts its item with anything.
_PAIR = Keys.named(["item", "other"])
_added = partial(_PAIR.aggregate, count=COUNT.sum())


class Cooccur(WordPattern):
    """How often each two different items share a key, or two words stand near each other.

    Both directions of a pair are listed, largest count first. `share` is the count over the item's
    own, and `lift` is that over the other's share of the whole.
    """

    example = "order_lines.csv --key order_id --item item"

    key: Value = setting(None, "what items share, such as an order", value, "KEY", commas=True)
    item: Value = setting(None, "the item", value)
    window: int | None = setting(
        None, "in place of those, pair words up to this far apart", whole_number(1)
    )
    strategy: str = setting("pairs", "what is shuffled", one_of("pairs", "stripes"))
    min_count: int = setting(0, "leave out smaller counts", whole_number(0))
    top: int | None = setting(None, "keep only this many of the largest counts", whole_number(0))

    def reading(self, options: InputOptions) -> InputOptions:
        return options.as_prose() if self.window and self.text is None else options

    def flow(self, records: Records) -> Flow:
        total = f"total {self.plan.number()}"
        partials, type = self._partials(records, total)
        counts = _as_stripes(partials) if self.strategy == "stripes" else partials
        least = self.min_count
        own = _with_marginal(counts).filter(OTHER.is_null() | (least <= COUNT))
        # Counts are symmetric, so turning each pair round gives it the other's marginal too.
        turned = own.select(
            item=pl.coalesce("other", "item"),
            other=pl.when(OTHER.is_not_null()).then("item"),
            count="count",
            of_other="of_item",
        )
        both = _with_marginal(turned, merging=False).filter(OTHER.is_not_null()).keep()
        share, whole = COUNT / pl.col("of_item"), self.plan.counter(total)
        rows = both.select(*_PAIR, "count", share=share, lift=share * whole / pl.col("of_other"))
        order = [Order("count", descending=True), Order("item"), Order("other")]
        rows = (
            rows.sort(*order, optional=True) if self.top is None else rows.first(self.top, *order)
        )
        return rows.as_table(types={"item": type, "other": type})

    def _partials(self, records: Records, total: str) -> tuple[Flow, ColumnType]:
        """The partial counts of pairs and marginals, and the type of the items."""
        if self.window and not self.key and self.item is None:
            texts = records.read(text=records.key("line" if self.text is None else self.text))
            near = partial(_near_words, self.tokenizer(), self.window, total)
            return texts.map(near, "count the pairs", python=bool(self.tokenize)), ColumnType()
        if not self.key or self.item is None or self.window or self.text or self.stopwords:
            raise UsageError("give either --key and --item, or for words --window")
        keys, item = records.groups(self.key), records.key(self.item)
        if item.type.kind == "nested":
            raise UsageError(f"{item.label} holds lists or objects; start with `unnest ... then`")
        rows = records.read(**keys, item=item).map(pl.DataFrame.drop_nulls)
        baskets = partial(_in_baskets, list(keys), total)
        return rows.step(keys, stream=baskets, about="count the pairs in each basket"), item.type


def _in_baskets(keys: list[str], total: str, rows: Rows) -> Iterator[pl.DataFrame]:
    baskets = side_by_side(rows.fold(unique), keys)
    baskets = baskets.select("item", key=pl.struct(keys).rle_id() if keys[1:] else keys[0])
    tally(total, baskets["key"].rle_id().n_unique())
    yield from counted(baskets, None)
    yield _marginals(baskets.with_columns(count=pl.lit(1, pl.Int64)))


def _near_words(
    tokenizer: Tokenizer, window: int, total: str, batch: pl.DataFrame
) -> Iterator[pl.DataFrame]:
    words = tokenizer.words(batch.with_row_index("key")).drop_nulls("word")
    for pairs in counted(words.select("key", item="word"), window):
        tally(total, int(pairs["count"].sum()))
        yield pl.concat([pairs, _marginals(pairs)])


def _marginals(rows: pl.DataFrame) -> pl.DataFrame:
    sums = rows.group_by("item").agg(COUNT.sum())
    return sums.select("item", other=pl.lit(None, pl.String), count="count")


def _as_stripes(partials: Flow) -> Flow:
    """An item travels once, with a list of its others and their counts; the lists are added up."""

    def striped(pairs: pl.DataFrame) -> pl.DataFrame:
        return _added(pairs).group_by("item").agg("other", "count")

    def unstriped(stripes: pl.DataFrame) -> pl.DataFrame:
        return stripes.explode("other", "count")

    return partials.step(
        "item",
        map=striped,
        combine=lambda stripes: striped(unstriped(stripes)),
        reduce=unstriped,
        about="add up each item's stripes",
    )


def _with_marginal(pairs: Flow, merging: bool = True) -> Flow:
    """Order inversion: the marginal is sorted before its item's pairs, so each of them finds it."""

    def merged(rows: pl.DataFrame) -> pl.DataFrame:
        return rows.group_by(*_PAIR, maintain_order=True).agg(COUNT.sum())

    return pairs.scan(
        "item",
        [Order(lambda rows: rows["other"].is_not_null().cast(pl.Int32)), *["other"] * merging],
        combine=_added if merging else None,
        merge=merged if merging else None,
        ties_matter=False,
        about="give each pair its item's count",
        of_item=running_max(pl.when(OTHER.is_null()).then("count")),
    )
