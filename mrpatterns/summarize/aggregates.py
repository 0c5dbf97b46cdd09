"""SQL's aggregate functions: for each, what to read of a record and which aggregator takes it."""

from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from functools import partial
from typing import NamedTuple

from mrpatterns import Aggregator, Records, UsageError
from mrpatterns import measures as m
from mrpatterns.toolkit import Call, Field, Node, OfDistinct, literal

_OF_NUMBERS: dict[str, Aggregator] = {
    "sum": m.Sum(),
    **dict.fromkeys(("avg", "mean"), m.Mean()),
    **dict.fromkeys(("var_samp", "variance"), m.Variance()),
    **dict.fromkeys(("stddev_samp", "stddev"), m.Variance(root=True)),
    "var_pop": m.Variance(sample=False),
    "stddev_pop": m.Variance(sample=False, root=True),
}
_OF_TWO_NUMBERS = {
    "corr": m.Covariance(scaled=True),
    "covar_samp": m.Covariance(),
    "covar_pop": m.Covariance(sample=False),
}
_AT_BEST = {"arg_min": False, "min_by": False, "arg_max": True, "max_by": True}
_QUANTILES = ("quantile_cont", "quantile_disc", "quantile", "approx_quantile")
_COUNTS = ("count", "count_if", "approx_count_distinct")
NAMES = [*_COUNTS, "min", "max", *_OF_NUMBERS, "median", *_QUANTILES, *_OF_TWO_NUMBERS, *_AT_BEST]
NAMES += ["list", "array_agg", "string_agg", "bool_and", "bool_or"]


class Aggregate(NamedTuple):
    """With several `fields`, the aggregator gets a struct of them."""

    fields: Sequence[Field]
    aggregator: Aggregator


class Inputs:
    """The ways to read a record's value. Aggregates that ask for the same get the same field."""

    def __init__(self, records: Records) -> None:
        self.typed, self.key = _shared(records.typed), _shared(records.key)
        self.computed, self.compared = _shared(records.computed), _shared(records.compared)
        self._records = records
        self.number = _shared(records.number)
        has_decimals = records.layout.typed
        self.exact = _shared(partial(records.number, exact=True)) if has_decimals else self.number

    def kind_of(self, node: Node) -> str | None:
        """Of a lone column."""
        column = self._records.column_of(node)
        return column and self._records.type_of(column).kind


def _shared(read: Callable[[Node], Field]) -> Callable[[Node], Field]:
    known: dict[str, Field] = {}
    return lambda node: known.get(str(node)) or known.setdefault(str(node), read(node))


def aggregate_for(
    call: Call, inputs: Inputs, approx: bool, own: Mapping[str, Aggregator]
) -> Aggregate:
    """`own` are the user's aggregators, by their names in SQL."""
    if call.frame is not None:
        raise UsageError(f"`over` is for the window pattern, not for {call.function} here")
    if call.order and call.function not in ("list", "array_agg", "string_agg"):
        raise UsageError(f"cannot use {call.text}: only list and string_agg take an order")
    fields, aggregator = _plain(call, inputs, approx, own)
    if isinstance(aggregator, m.Count) and (call.distinct or call.function.startswith("approx")):
        is_estimate = approx or call.function.startswith("approx")
        aggregator = m.ApproximateDistinct() if is_estimate else OfDistinct(aggregator)
        return Aggregate([inputs.compared(call.filtered(call.args[0]))], aggregator)
    return Aggregate(fields, OfDistinct(aggregator) if call.distinct else aggregator)


def _plain(call: Call, inputs: Inputs, approx: bool, own: Mapping[str, Aggregator]) -> Aggregate:
    name, args = call.function, call.args

    def number(node: Node) -> Field:
        if (kind := inputs.kind_of(node)) in ("date", "boolean"):
            way_out = f"epoch({node})" if kind == "date" else f"{node}::int"
            raise UsageError(f"cannot use {call.text}: {node} is no number, but {way_out} is")
        return (inputs.exact if name in ("sum", "avg", "mean") else inputs.number)(node)

    def of(read: Callable[[Node], Field], aggregator: Aggregator, count: int = 1) -> Aggregate:
        call.expect(count, count, f"{name}({', '.join('xy'[:count])})")
        return Aggregate([read(call.filtered(arg)) for arg in args], aggregator)

    if name in own:
        return of(number if own[name].needs_numbers else inputs.computed, own[name])
    if name == "count" and not (args or call.distinct):
        return Aggregate([inputs.typed(call.filtered(literal(True)))], m.Count())
    if name in ("count", "approx_count_distinct"):
        return of(inputs.computed, m.Count())
    if name == "count_if":
        return of(lambda x: inputs.typed(Node("case", (x, literal(1), literal(None)))), m.Count())
    if name in ("bool_and", "bool_or"):
        extreme = m.Min() if name == "bool_and" else m.Max()
        return of(lambda x: inputs.typed(Node("cast", (x, literal("boolean")))), extreme)
    if name in ("min", "max"):
        return of(inputs.computed, m.Min() if name == "min" else m.Max())
    if name in _OF_NUMBERS:
        return of(number, _OF_NUMBERS[name])
    if name in _OF_TWO_NUMBERS:
        return of(number, _OF_TWO_NUMBERS[name], 2)
    if name in _AT_BEST:
        return of(inputs.computed, m.ArgBest(_AT_BEST[name]), 2)
    if name == "median":
        return of(number, m.ApproximatePercentile(50) if approx else m.Percentile(50))
    if name in _QUANTILES:
        return Aggregate([number(call.filtered(args[0]))] if args else [], _quantile(call, approx))
    if name in ("list", "array_agg", "string_agg"):
        return _listed(call, inputs)
    raise UsageError(f"there is no aggregate {name!r}. There are: {', '.join([*NAMES, *own])}")


def _quantile(call: Call, approx: bool) -> Aggregator:
    call.expect(2, 2, f"{call.function}(x, 0.9)")
    share = Decimal(str(call.constant(1, (int, float, Decimal), "a number from 0 to 1")))
    if share > 1:
        raise UsageError(f"cannot use {call.text}: {share} must be a number from 0 to 1")
    if approx or call.function == "approx_quantile":
        return m.ApproximatePercentile(float(100 * share))
    return m.Percentile(float(100 * share), discrete=call.function != "quantile_cont")


def _listed(call: Call, inputs: Inputs) -> Aggregate:
    is_text = call.function == "string_agg"
    call.expect(1, 1 + is_text, "string_agg(x, ', ')" if is_text else "list(x)")
    if call.distinct and any(str(key) != str(call.args[0]) for key, _ in call.order):
        raise UsageError(
            f"cannot use {call.text}: distinct values can be ordered only by themselves"
        )
    item = call.filtered(call.args[0])
    shown = inputs.key(item) if is_text else inputs.computed(item)
    order = [*((call.filtered(key), descends) for key, descends in call.order), (item, False)]
    separator = str(call.constant(1, (str,), "text in quotes")) if call.args[1:] else ","
    listed = m.Listed((*(descends for _, descends in order), False), separator if is_text else None)
    return Aggregate([shown, *(inputs.typed(key) for key, _ in order), shown], listed)
