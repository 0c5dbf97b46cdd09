"""The further pieces that the built-in patterns are made of. docs/python.md describes each."""

from mrpatterns.core.flow.aggregators import Aggregation, Holistic, OfDistinct, Part
from mrpatterns.core.flow.frames import (
    FRAME_BYTES,
    amount,
    concat,
    if_within,
    repeats,
    rows_at_once,
    size_of,
    sizes_of,
    sliced,
    starts_run,
)
from mrpatterns.core.flow.hashing import key_fractions, key_text, murmur, quick_hashes
from mrpatterns.core.flow.keys import key_order
from mrpatterns.core.flow.lookup import Lookup, Repeats, side_by_side, unique
from mrpatterns.core.flow.matching import Matching
from mrpatterns.core.flow.report import BadRecords
from mrpatterns.core.formulas.calls import Call, call_at, named, parsed, rewritten
from mrpatterns.core.formulas.tree import AGGREGATES, WINDOWS, Node, literal
from mrpatterns.core.formulas.wording import split_direction
from mrpatterns.core.job.plan import Plan
from mrpatterns.core.records.defaults import default_number, default_numbers, default_rank
from mrpatterns.core.records.fields import Field
from mrpatterns.core.records.pairing import LeftOnly, Pairing, SomeColumns
from mrpatterns.core.records.values import names_in
from mrpatterns.core.records.widening import Widening
from mrpatterns.errors import plural
from mrpatterns.formats.files.decoding import RECORD_LIMIT, extensions
from mrpatterns.formats.files.hive import folder_key, folder_paths
from mrpatterns.formats.jsonl import JsonLines
from mrpatterns.formats.jsontext import elements as json_elements
from mrpatterns.formats.jsontext import member_decoder
from mrpatterns.formats.layout import Layout
from mrpatterns.formats.lines import join_lines, split_lines
from mrpatterns.formats.names import FOLDER, fold, free_name
from mrpatterns.formats.options import InputOptions
from mrpatterns.formats.text import Text
from mrpatterns.formats.types.columns import ColumnType, as_text
from mrpatterns.formats.types.exporting import as_json
from mrpatterns.formats.types.inference import native
from mrpatterns.formats.types.numbers import CODE
from mrpatterns.formats.types.plain import plainly
from mrpatterns.formats.types.python import as_series

__all__ = [
    "AGGREGATES",
    "CODE",
    "FOLDER",
    "FRAME_BYTES",
    "RECORD_LIMIT",
    "WINDOWS",
    "Aggregation",
    "BadRecords",
    "Call",
    "ColumnType",
    "Field",
    "Holistic",
    "InputOptions",
    "JsonLines",
    "Layout",
    "LeftOnly",
    "Lookup",
    "Matching",
    "Node",
    "OfDistinct",
    "Pairing",
    "Part",
    "Plan",
    "Repeats",
    "SomeColumns",
    "Text",
    "Widening",
    "amount",
    "as_json",
    "as_series",
    "as_text",
    "call_at",
    "concat",
    "default_number",
    "default_numbers",
    "default_rank",
    "extensions",
    "fold",
    "folder_key",
    "folder_paths",
    "free_name",
    "if_within",
    "join_lines",
    "json_elements",
    "key_fractions",
    "key_order",
    "key_text",
    "literal",
    "member_decoder",
    "murmur",
    "named",
    "names_in",
    "native",
    "parsed",
    "plainly",
    "plural",
    "quick_hashes",
    "repeats",
    "rewritten",
    "rows_at_once",
    "side_by_side",
    "size_of",
    "sizes_of",
    "sliced",
    "split_direction",
    "split_lines",
    "starts_run",
    "unique",
]  # fmt: skip
