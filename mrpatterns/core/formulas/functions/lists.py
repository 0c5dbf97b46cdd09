"""Lists, and the fields of objects. Positions count from 1, or from the end if negative."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import polars as pl

from mrpatterns.core.formulas.conversions import (
    CASTS,
    TOO_LONG,
    cast,
    coerced,
    plain,
    resized,
    unified,
    with_items,
)
from mrpatterns.core.formulas.functions import text
from mrpatterns.core.formulas.functions.numbers import arithmetic
from mrpatterns.core.formulas.table import argument, function
from mrpatterns.core.formulas.tree import FATAL, NOT_PER_RECORD, FormulaError
from mrpatterns.core.formulas.typed import (
    LIMIT,
    MOMENTS,
    NUMBERS,
    Typed,
    constant,
    for_each_row,
    made,
    of_dtype,
)
from mrpatterns.errors import suggestion
from mrpatterns.formats import jsontext
from mrpatterns.formats.paths import index_step, key_step


def _item(values: Typed) -> Typed:
    assert values.item is not None
    return values.item


def _of(values: Typed, kind: str) -> Typed:
    """The list with its elements as that kind. A column's are read afresh from their text."""
    if (
        values.reread
        and (_item(values).kind == "text") != (kind == "text")
        and _item(values).kind != "other"
    ):
        values = values.reread("list of " + {"moment": "date"}.get(kind, kind))
    return with_items(values, coerced(_item(values), kind))


def _full(x: Typed, *others: Typed) -> pl.Expr:
    varying = [other.expr for other in others if not other.is_constant]
    return for_each_row(x.expr, varying[0]) if x.is_constant and varying else x.expr


def _listed(expr: pl.Expr, item: Typed, *sources: Typed) -> Typed:
    return made(expr, "list", *sources, item=item.like(pl.element()))


@function("list_value, list_pack", "values...", "a list, also written `[1, 2]`")
def _list_value(*values: Typed) -> Typed:
    items = [plain(x) for x in unified(values or [constant(None)])]
    expr = pl.list([x.expr for x in items])
    return _listed(expr if values else expr.list.head(0), items[0], *items)


@function(
    "length, len, char_length, character_length",
    "x",
    "the characters of text, or the elements of a list",
)
def _length(x: Typed) -> Typed:
    if x.kind != "list":
        x = coerced(x, "text")
        return made(x.expr.str.len_chars().cast(pl.Int64), "integer", x, bound=2**32)
    x = x.reread("list of text") if x.reread and _item(x).kind != "other" else x
    return made(x.expr.list.len().cast(pl.Int64), "integer", x, bound=2**32)


function("array_length, cardinality", "list: list", "its elements")(_length)


@function(
    "list_extract, list_element, array_extract, array_get, []",
    "x, place",
    "an element, a character or a field, also written `x[1]` or `x.name`",
)
def _element(x: Typed, place: Typed) -> Typed:
    if place.is_quoted:
        return _field(x, place.value)
    place = argument(place, "count")
    if x.kind == "json":
        return _from_json(x, index_step(argument(place, "whole")))
    if x.kind != "list":
        return _slice(x, place, place)
    index = pl.when(place.expr > 0).then(place.expr - 1).when(place.expr < 0).then(place.expr)
    return _item(x).like(_full(x, place).list.get(index, null_on_oob=True), x, place)


def _field(x: Typed, name: str) -> Typed:
    if x.kind == "json":
        return _from_json(x, key_step(name))
    if not isinstance(x.other, pl.Struct):
        raise FormulaError(f"it takes a field of {x.noun}, which has none")
    fields = x.other.to_schema()
    if name not in fields:
        raise FormulaError(f"there is no field {name!r}.{suggestion(name, fields)}")
    return of_dtype(x.expr.struct[list(fields).index(name)], fields[name], x)


def _from_json(x: Typed, path: str, decode: bool = True) -> Typed:
    """No sample tells the type of a computed JSON value, so it is text until a number is needed."""

    def found(texts: pl.Series) -> pl.Series:
        values = jsontext.at_steps(jsontext.only_valid(texts), path)
        return jsontext.decoded(values) if decode else values

    value = made(x.expr.map_batches(found, pl.String, is_elementwise=True), "text", x)
    return replace(
        value, reread=lambda kind: cast(value, CASTS.get(kind, kind.replace("ranked", "text")))
    )


def _json_extract(decode: bool, x: Typed, *steps: Typed) -> Typed:
    if not all(step.is_constant and step.value is not None for step in steps):
        raise FormulaError("a JSON path must be a constant")
    path = "".join(jsontext.steps_of(step.value) for step in steps)
    found = _from_json(cast(x, "text"), path, decode)
    return found if decode else replace(found, kind="json", reread=None)


function(
    "json_extract, json_extract_path",
    "json, path, more...",
    "the JSON at a key or a path such as `'$.a[0]'`, also written `json -> path`",
    python=True,
)(partial(_json_extract, False))
function(
    "json_extract_string, json_extract_path_text",
    "json, path, more...",
    "the same as text, also written `json ->> path`",
    python=True,
)(partial(_json_extract, True))


@function(
    "list_slice, array_slice",
    "x, first: count, last: count",
    "a part of a list or of text, also written `x[2:3]`",
)
def _slice(x: Typed, first: Typed, last: Typed) -> Typed:
    x = x if x.kind == "list" else coerced(x, "text")
    size, whole = _length(replace(x, reread=None)).expr, _full(x, first, last)
    start = pl.when(first.expr < 0).then(size + first.expr).otherwise(first.expr - 1).clip(0)
    stop = pl.when(last.expr < 0).then(size + last.expr + 1).otherwise(last.expr)
    if x.kind == "text":
        return made(text.between(whole, start, stop), "text", x, first, last)
    part = whole.list.slice(start.fill_null(0), (stop - start).clip(0).fill_null(0))
    return x.like(pl.when((stop - start).is_not_null()).then(part), x, first, last)


def _meeting(values: Typed, x: Typed) -> tuple[Typed, Typed]:
    """A list and a value, in the type in which that can be among its elements."""
    if _item(values).kind == "text" and x.kind in (*NUMBERS, *MOMENTS) and not x.reread:
        values = _of(values, "number" if x.kind in NUMBERS else "moment")
    elif values.reread and x.is_quoted and _item(values).kind in NUMBERS:
        values = _of(values, "text")
    elif _item(values).kind == "text" and x.reread:
        x = coerced(x, "text")
    item, x = unified([_item(values), x])
    return with_items(values, item), x


@function(
    "list_contains, array_contains, list_has, array_has",
    "list: list, x",
    "whether `x` is an element, also written `x in list`",
)
def _list_contains(values: Typed, x: Typed) -> Typed:
    values, x = _meeting(values, x)
    found = _full(values, x).list.drop_nulls().list.contains(x.expr).fill_null(False)
    is_known = (x.expr.is_not_null() | (values.expr.list.len() == 0)) & values.expr.is_not_null()
    return made(pl.when(is_known).then(found), "boolean", values, x)


@function("contains", "x, part", "whether text has that part, or a list that element")
def _contains(x: Typed, part: Typed) -> Typed:
    if x.kind == "list":
        return _list_contains(x, part)
    x, part = coerced(x, "text"), coerced(part, "text")
    return made(_full(x, part).str.contains(part.expr, literal=True), "boolean", x, part)


@function("= any", "x, list")
def _equals_any(x: Typed, values: Typed) -> Typed:
    if values.kind != "list":
        raise FormulaError(NOT_PER_RECORD)
    found, size = _list_contains(values, x), values.expr.list.len()
    is_sure = found.expr | (values.expr.list.drop_nulls().list.len() == size)
    expr = pl.when(values.expr.is_null() | (size == 0)).then(False).when(is_sure).then(found.expr)
    return made(expr, "boolean", found)


@function("||", "a, b")
def _joined(a: Typed, b: Typed) -> Typed:
    if {a.kind, b.kind} in ({"list"}, {"list", "null"}):
        a, b = unified([a, b])
        # Polars can panic on joining a list that is missing.
        both = pl.concat_list(x.expr.fill_null(pl.lit([], x.dtype)) for x in (a, b))
        return a.like(pl.when(a.expr.is_not_null() & b.expr.is_not_null()).then(both), a, b)
    a, b = cast(a, "text"), cast(b, "text")
    return made(a.expr + b.expr, "text", a, b)


def _rearranged(how: Callable[[pl.Expr], pl.Expr], values: Typed) -> Typed:
    return values.like(how(values.expr), values)


function("list_reverse, array_reverse", "list: list", "backwards")(
    partial(_rearranged, lambda x: x.list.reverse())
)
function("list_sort, array_sort", "list: list", "in order, with missing elements last")(
    partial(_rearranged, lambda x: x.list.sort(nulls_last=True))
)
function("list_distinct, array_distinct", "list: list", "without repeats or missing elements")(
    partial(_rearranged, lambda x: x.list.drop_nulls().list.unique(maintain_order=True))
)
function(
    "list_unique, array_unique", "list: list -> integer", "how many different elements it has"
)(lambda x: x.list.drop_nulls().list.n_unique())
function("list_min, array_lower", "list: list", "the smallest element")(
    lambda x: _item(x).like(x.expr.list.min(), x)
)
function("list_max, array_upper", "list: list", "the largest element")(
    lambda x: _item(x).like(x.expr.list.max(), x)
)


@function("list_sum, array_sum", "list: list", "the sum of its elements; missing if it has none")
def _list_sum(values: Typed) -> Typed:
    values = _of(values, "number")
    bound = _item(values).bound * 2**24  # a record holds no more elements than that
    values = (
        with_items(values, resized(_item(values), bound))
        if _item(values).kind == "integer"
        else values
    )
    total = _item(values).like(
        pl.when(values.expr.list.drop_nulls().list.len() > 0).then(values.expr.list.sum()), values
    )
    if bound <= LIMIT:
        return total
    rough = values.expr.cast(pl.List(pl.Float64)).list.sum().abs()
    return total.failing(rough >= 1.7e38, TOO_LONG, FATAL)


@function("list_avg, array_mean", "list: list", "their mean")
def _list_avg(values: Typed) -> Typed:
    count = _length(
        replace(_rearranged(lambda x: x.list.drop_nulls(), _of(values, "number")), reread=None)
    )
    return arithmetic("/", _list_sum(values), count)


@function(
    "list_dot_product, list_inner_product, array_dot_product, array_inner_product",
    "a: list, b: list",
    "the sum of their elements' products",
)
def _dot_product(a: Typed, b: Typed) -> Typed:
    a, b = (_of(_of(x, "number"), "double") for x in (a, b))
    differ = a.expr.list.len() != b.expr.list.len()
    x, y = (pl.when(~differ).then(each.expr) for each in (a, b))
    return made((x * y).list.sum(), "double", a, b).failing(differ, "meets lists of unequal length")


@function(
    "array_to_string",
    "list: list, separator: text, missing?: text",
    "its elements joined; a missing one is left out, or written as `missing`",
)
def _array_to_string(values: Typed, separator: Typed, missing: Typed | None = None) -> Typed:
    values = (
        _of(values, "text") if values.reread else with_items(values, cast(_item(values), "text"))
    )
    texts = _full(values, separator)
    if missing is not None:
        texts = texts.list.eval(pl.element().fill_null(argument(missing, "quoted")))
    has_text = (texts.list.len() == 0) | (texts.list.drop_nulls().list.len() > 0)
    return made(pl.when(has_text).then(texts.list.join(separator.expr)), "text", values, separator)


@function(
    "string_split, str_split, split, string_to_array",
    "s: text, separator: text",
    "the list of its pieces",
)
def _string_split(s: Typed, separator: Typed) -> Typed:
    whole = _full(s, separator)
    pieces = pl.coalesce(
        whole.str.split(separator.expr), pl.when(whole.is_not_null()).then(pl.list([whole]))
    )
    return _listed(pieces, constant(""), s, separator)


@function("regexp_extract_all", "s: text, regex: quoted", "the list of its matches")
def _regexp_extract_all(s: Typed, pattern: str) -> Typed:
    return _listed(s.expr.str.extract_all(text.regex(pattern)), constant(""), s)


def _range(inclusive: bool, *given: Typed) -> Typed:
    start, stop = given[:2] if given[1:] else (constant(0), given[0])
    step = argument(given[2], "whole") if given[2:] else 1
    if not step:
        raise FormulaError("the step cannot be 0")
    is_long = ((stop.expr - start.expr) // step > 2**20) | (
        pl.max_horizontal(start.expr.abs(), stop.expr.abs()) >= 2**31 - 1
    )
    end = pl.when(~is_long).then(stop.expr + (step > 0 or -1) * inclusive)
    numbers = _listed(pl.int_ranges(start.expr, end, step), constant(2**31), start, stop)
    return numbers.failing(is_long, "makes a list that is too long")


function(
    "range",
    "start: count, stop?: count, step?: count",
    "the integers up to `stop`; `range(n)` starts at 0",
)(partial(_range, False))
function(
    "generate_series", "start: count, stop?: count, step?: count", "the same, with `stop` too"
)(partial(_range, True))


def _applied(values: Typed, given: Typed) -> tuple[Typed, Typed]:
    if given.kind != "lambda":
        raise FormulaError("it needs a function, as in lambda x: x + 1")
    body: Typed = given.value(_item(values))
    if body.expr.meta.root_names():
        raise FormulaError("a lambda may use its own variable, but no column")
    return values, replace(
        body, expr=for_each_row(body.expr, pl.element())
    ) if body.is_constant else body


@function(
    "list_transform, list_apply, array_transform, array_apply",
    "list: list, f: lambda",
    "`f` of each element, as in `lambda x: x + 1`",
)
def _list_transform(values: Typed, given: Typed) -> Typed:
    values, body = _applied(values, given)
    return with_items(values, plain(body))


@function(
    "list_filter, array_filter", "list: list, f: lambda", "the elements for which `f` is true"
)
def _list_filter(values: Typed, given: Typed) -> Typed:
    values, body = _applied(values, given)
    test = coerced(body, "boolean")
    return values.like(values.expr.list.filter(test.expr), with_items(values, test))
