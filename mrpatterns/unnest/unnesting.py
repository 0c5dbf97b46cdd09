"""Taking JSON documents apart at a list. Values stay JSON text, so no digit of them changes."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

import msgspec
import polars as pl

from mrpatterns import tally
from mrpatterns.toolkit import (
    FRAME_BYTES,
    BadRecords,
    JsonLines,
    as_text,
    free_name,
    join_lines,
    member_decoder,
    sliced,
    split_lines,
)
from mrpatterns.unnest.uniform import Uniform, runs

Fields = dict[str, Any]
_elements = msgspec.json.Decoder(list[msgspec.Raw] | None).decode
_object_lines = msgspec.json.Decoder(list[dict[str, msgspec.Raw]] | None).decode_lines
_encode_lines = msgspec.json.Encoder().encode_lines


@dataclass(frozen=True)
class Unnesting:
    """The two maps of `unnest`: `names`, to find the clashes, and then `flattened`."""

    field: str
    bad_records: BadRecords

    @property
    def _prefix(self) -> str:
        return self.field.replace(".", "_") + "_"

    @property
    def _own_name(self) -> str:
        """The name of an element that has no fields."""
        return self.field.rpartition(".")[2]

    def names(self, batch: pl.DataFrame) -> Iterator[pl.DataFrame]:
        """The names whose values clash, and those that a new name for them must avoid."""
        for shape, documents in runs(batch["record"], self.field):
            seen, clashing = (
                ({*shape.outer, *shape.inner}, set()) if shape else self._seen(documents)
            )
            rows = [(n, n in clashing) for n in seen if n in clashing or n.startswith(self._prefix)]
            yield pl.DataFrame(rows, {"name": pl.String, "clashes": pl.Boolean}, orient="row")

    def _seen(self, documents: pl.Series) -> tuple[set[str], set[str]]:
        """All the names that could matter, and those of them that clash."""
        parents, texts = self._split(documents)
        outer = set[str]().union(*parents)
        lists = self._lists(documents, texts) if self._may_clash(outer, texts) else []
        inner, clashing = set[str]().union(*chain.from_iterable(lists)), set[str]()
        for name in outer & inner:
            pairs = (
                (p[name], e)
                for p, each in zip(parents, lists, strict=True)
                if name in p
                for e in each
            )
            if any(element.get(name, value) != value for value, element in pairs):
                clashing.add(name)
        return outer | inner, clashing

    def renames(self, names: pl.DataFrame) -> dict[str, str]:
        """A free name for each that clashes, the same in every record."""
        taken, renames = set(names["name"]), {}
        spelling = self._prefix.replace("{", "{{").replace("}", "}}") + "{name}"
        for name in names.filter("clashes")["name"].unique().sort():
            renames[name] = free_name(name, taken.__contains__, spelling)
            taken.add(renames[name])
        return renames

    def flattened(self, renames: Mapping[str, str], batch: pl.DataFrame) -> Iterator[pl.DataFrame]:
        for shape, documents in runs(batch["record"], self.field):
            if shape and renames.keys().isdisjoint(shape.inner):
                yield from _cut(shape, documents)
            else:
                yield from self._parsed(renames, documents)

    def _parsed(self, renames: Mapping[str, str], documents: pl.Series) -> Iterator[pl.DataFrame]:
        parents, texts = self._split(documents)
        lists = self._lists(documents, texts)
        tally("empty lists", lists.count([]))
        if renames:
            lists = [[{renames.get(n, n): v for n, v in e.items()} for e in each] for each in lists]
        records = (p | e for p, each in zip(parents, lists, strict=True) for e in each)
        longest = max(documents.str.len_bytes().top_k(1), default=1)  # each repeats its parent
        while True:
            some = list(islice(records, FRAME_BYTES // longest + 1))
            yield split_lines(_encode_lines(some)).to_frame("record")
            if not some:
                return

    def spliced(self, batch: pl.DataFrame) -> Iterator[pl.DataFrame]:
        """`flattened`, for a parent's other fields in `record` and a typed list in `elements`."""
        lengths = batch["elements"].list.len().fill_null(0)
        tally("empty lists", int((lengths == 0).sum()))
        costs = (batch["record"].str.len_bytes().cast(pl.Int64) * lengths).filter(lengths > 0)
        for some in sliced(batch.filter(lengths > 0), costs):
            rows = some.explode("elements")
            missing = _encode_lines([{self._own_name: None}]).decode().strip()
            elements = as_text(rows["elements"]).fill_null(missing)
            yield JsonLines().splice(rows["record"], elements).to_frame("record")

    def report(self, counters: Mapping[str, int]) -> str | None:
        count = counters.get("empty lists")
        some = "1 record that has" if count == 1 else f"{count} records that have"
        return f"left out {some} nothing in {self.field}" if count else None

    def _split(self, documents: pl.Series) -> tuple[list[Fields], bytes]:
        """Each document's other fields, and the text of its list as a line."""
        parents, field = member_decoder().decode_lines(join_lines(documents)), self.field
        return parents, _encode_lines([p.pop(field, None) or _taken(p, field) for p in parents])

    def _may_clash(self, outer: set[str], texts: bytes) -> bool:
        """A search of the lists' text, which is far quicker than decoding them."""
        sought = ["\\", f'"{self._prefix}', *(f'"{name}"' for name in outer)]
        is_taken = self._own_name in outer or self._own_name.startswith(self._prefix)
        return is_taken or split_lines(texts).str.contains_any(sought).any()

    def _lists(self, documents: pl.Series, texts: bytes) -> list[Sequence[Fields]]:
        """The fields of each list's elements. A bad record has `()`, which is no empty list."""
        # Most lists hold only objects, none of them MongoDB's, and then one call decodes them all.
        if b'"$' not in texts:
            with suppress(msgspec.ValidationError):
                return [each or [] for each in _object_lines(texts)]
        lists: list[Sequence[Fields]] = []
        for text in texts.split(b"\n")[:-1]:
            try:
                lists.append([_fields(each, self._own_name) for each in _elements(text) or ()])
            except msgspec.ValidationError:
                lists.append(())
        bad = documents.filter(pl.Series([each == () for each in lists], dtype=pl.Boolean))
        self.bad_records.among(bad, f"{self.field} is not a list (--split takes text apart)")
        return lists


def _cut(shape: Uniform, documents: pl.Series) -> Iterator[pl.DataFrame]:
    lists = shape.taken_apart(documents)
    tally("empty lists", len(documents) - lists.height)
    costs = lists["opening"].str.len_bytes().cast(pl.Int64) * lists["elements"].list.len()
    for some in sliced(lists, costs):
        rows = some.explode("elements")
        yield rows.select(record=pl.concat_str("opening", "elements", pl.lit("}")))


def _taken(fields: Fields, path: str) -> Any:
    """The JSON text at a dotted path, removed from the fields."""
    outer, _, rest = path.partition(".")
    if path in fields or not bytes(fields.get(outer, b"")).startswith(b"{"):
        return fields.pop(path, msgspec.Raw(b"null"))
    inner = member_decoder().decode(fields[outer])
    text = _taken(inner, rest)
    fields[outer] = msgspec.Raw(msgspec.json.encode(inner))
    return text


def _fields(element: msgspec.Raw, name: str) -> Fields:
    """An object's fields. Anything else is one field, and so is MongoDB's `{"$oid": ...}`."""
    if bytes(element).startswith(b"{"):
        fields: Fields = member_decoder().decode(element)
        if not fields or any(key[:1] != "$" for key in fields):
            return fields
    return {name: element}
