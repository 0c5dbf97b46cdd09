"""From SQL to a tree, by sqlglot. Only the launcher imports this, and only for a real formula."""

import re
from decimal import Decimal
from typing import Any

from sqlglot import Dialect, TokenType, exp, tokens
from sqlglot.errors import ParseError, TokenError
from sqlglot.parsers.duckdb import DuckDBParser

from mrpatterns.core.formulas.tree import NOT_PER_RECORD, FormulaError, Node, Star, literal

_SYNTAX = ("CAST", "TRY_CAST", "EXTRACT", "SUBSTRING", "TRIM", "POSITION", "NORMALIZE")
_RESERVED = ("not", "case", "null", "true", "false", "select", "distinct", "lambda")
_MOMENTS = ("current_date", "current_time", "current_timestamp", "localtime", "localtimestamp")
_STARTS_A_VALUE = {TokenType.L_PAREN, TokenType.STRING, TokenType.NUMBER, TokenType.VAR}


class _Parser(DuckDBParser):
    FUNCTIONS = {}  # so that every call arrives by its name, for our own table
    EXTRACT_FUNCTIONS = {}
    FUNCTION_PARSERS = {name: DuckDBParser.FUNCTION_PARSERS[name] for name in _SYNTAX}
    NO_PAREN_FUNCTION_PARSERS = {
        name: DuckDBParser.NO_PAREN_FUNCTION_PARSERS[name] for name in ("CASE", "ANY")
    }
    NO_PAREN_FUNCTIONS = {}
    RANGE_PARSERS = {
        **DuckDBParser.RANGE_PARSERS,
        TokenType.XOR: lambda self, this: exp.BitwiseXor(
            this=this, expression=self._parse_bitwise()
        ),
    }

    def _parse_unary(self) -> exp.Expr | None:
        """Where a value is due, a word such as `end` or `order` is a column's name."""
        word, after = self._curr, self._next
        is_word = word and word.token_type != TokenType.STRING and word.text.isidentifier()
        if (
            is_word
            and word.text.lower() not in _RESERVED
            and word.token_type not in self.STRING_PARSERS
        ):
            is_syntax = (
                (after and after.token_type in (*_STARTS_A_VALUE, TokenType.IDENTIFIER))
                or (word.token_type == TokenType.WHEN and self._prev.token_type == TokenType.CASE)
                or (word.token_type == TokenType.ARRAY and after.token_type == TokenType.L_BRACKET)
                or (word.token_type == TokenType.INTERVAL and self._is_negative_interval())
            )
            is_syntax = is_syntax and word.token_type != TokenType.DIV  # div(a, b)
            if not is_syntax and word.token_type != TokenType.IDENTIFIER:
                word.token_type = TokenType.VAR
        return super()._parse_unary()

    def _is_negative_interval(self) -> bool:
        kinds = [token.token_type for token in self._tokens[self._index + 1 : self._index + 4]]
        return kinds == [TokenType.DASH, TokenType.NUMBER, TokenType.VAR]

    def _parse_bitwise(self) -> exp.Expr | None:
        value = super()._parse_bitwise()
        if isinstance(value, exp.CosineDistance):  # here <=> is `is not distinct from`
            return exp.NullSafeEQ(this=value.this, expression=value.expression)
        return value


class _Formulas(Dialect):
    """DuckDB's grammar, without its SQL writer, which is slow to import."""

    INDEX_OFFSET = 1
    NUMBERS_CAN_BE_UNDERSCORE_SEPARATED = True
    Parser = _Parser

    class Tokenizer(tokens.Tokenizer):
        IDENTIFIERS = ['"', "`"]
        BYTE_STRINGS = [("e'", "'"), ("E'", "'")]
        BYTE_STRING_ESCAPES = ["'", "\\"]
        VAR_SINGLE_TOKENS = {"$"}
        COMMANDS = set()
        KEYWORDS = {
            **tokens.Tokenizer.KEYWORDS,
            "//": TokenType.DIV,
            "**": TokenType.DSTAR,
            "^@": TokenType.CARET_AT,
            "INT8": TokenType.BIGINT,
            **dict.fromkeys(("UBIGINT", "UINTEGER", "USMALLINT", "UTINYINT"), TokenType.BIGINT),
        }

    def to_json_path(self, path: exp.Expr | None) -> exp.Expr | None:
        return path


_OPERATORS = {
    **{"Add": "+", "Sub": "-", "Mul": "*", "Div": "/", "IntDiv": "//", "Mod": "%", "Pow": "power"},
    **{"EQ": "=", "NEQ": "<>", "LT": "<", "LTE": "<=", "GT": ">", "GTE": ">=", "DPipe": "||"},
    **{"And": "and", "Or": "or", "Not": "not", "Neg": "negate", "Like": "like", "ILike": "ilike"},
    **{"BitwiseAnd": "&", "BitwiseOr": "|", "BitwiseXor": "xor", "BitwiseNot": "bit_not"},
    **{"NullSafeEQ": "is not distinct from", "NullSafeNEQ": "is distinct from"},
    **{"RegexpLike": "regexp_matches", "RegexpFullMatch": "regexp_full_match"},
    **{"JSONExtract": "json_extract", "JSONExtractScalar": "json_extract_string"},
    **{"StartsWith": "starts_with", "Extract": "date_part", "Array": "list_value"},
    **{"AtTimeZone": "at time zone", "Between": "between", "Normalize": "normalize"},
    **{"Substring": "substr", "StrPosition": "strpos", "Filter": "filter"},
    **{"Any": "any", "Distinct": "distinct"},
}
_ARGUMENTS = ("this", "expression", "zone", "low", "high", "form", "start", "length", "substr")
_TYPES = {
    "integer": exp.DataType.INTEGER_TYPES,
    "double": exp.DataType.FLOAT_TYPES,
    "text": exp.DataType.TEXT_TYPES,
    "decimal": {exp.DType.DECIMAL},
    "boolean": {exp.DType.BOOLEAN},
    "date": {exp.DType.DATE},
    "time": {exp.DType.TIME},
    "timestamp": {exp.DType.TIMESTAMP, exp.DType.TIMESTAMPNTZ, exp.DType.DATETIME},
    "timestamptz": {exp.DType.TIMESTAMPTZ},
    "interval": {exp.DType.INTERVAL},
}


def _parsed(text: str) -> exp.Expr:
    dialect = _Formulas()
    try:
        words = dialect.tokenize(text)
    except TokenError:
        raise FormulaError("a quote is never closed") from None
    depth = 0
    for word in words:
        depth += (word.token_type == TokenType.L_PAREN) - (word.token_type == TokenType.R_PAREN)
        if depth < 0:
            raise FormulaError("it closes a bracket that it did not open")
    if depth:
        raise FormulaError("a bracket is never closed")
    try:
        found = dialect.parser().parse_into(exp.Condition, words, text)
    except (ParseError, RecursionError) as error:
        first = (getattr(error, "errors", None) or [{}])[0]
        place, rest = first.get("highlight", ""), first.get("end_context", "")
        if place.lower() in ("as", "asc", "desc"):
            raise FormulaError("it takes no alias or direction") from None
        cause = re.sub(
            r"Required keyword.*", "Expected: an expression", first.get("description", "")
        )
        raise FormulaError(f"{cause or 'it is nested too deep'}, at {place}{rest}"[:200]) from None
    if len(found) != 1 or found[0] is None:
        raise FormulaError("Expected: an expression, and only one")
    return found[0]


def parse(text: str) -> Node:
    """
    >>> print(parse("a + 1 || 'x'"))
    (a + 1) || 'x'
    """
    return _node(_parsed(text))


def parse_star(text: str) -> Star | None:
    """None if `text` is some other formula."""
    whole, of = _parsed(text), None
    if isinstance(whole, exp.Column) and isinstance(whole.this, exp.Star):
        of, whole = Node("name", value=tuple(part.name for part in whole.parts[:-1])), whole.this
    elif isinstance(whole, exp.Dot) and isinstance(whole.expression, exp.Star):
        whole, of = whole.expression, _node(whole.this)
    if not isinstance(whole, exp.Star):
        return None
    left_out, replaced, renamed = (
        whole.args.get(n) or [] for n in ("except_", "replace", "rename")
    )
    if whole.args.get("ilike") or not all(isinstance(e, exp.Alias) for e in replaced + renamed):
        raise FormulaError("write * exclude (a), * replace (a + 1 as a) or * rename (a as b)")
    return Star(
        of,
        [column.name for column in left_out],
        {each.alias: _node(each.this) for each in replaced},
        {each.this.name: each.alias for each in renamed},
    )


def _call(op: str, *args: Any) -> Node:
    return Node(op, tuple(a if isinstance(a, Node) else _node(a) for a in args if a is not None))


def _node(e: Any) -> Node:
    node, kind = _special(e), type(e).__name__
    if node is None and kind in _OPERATORS:
        parts = [e.args.get(name) for name in _ARGUMENTS]
        node = _call(_OPERATORS[kind], *parts, *e.expressions)
    if node is None or e.args.get("symmetric"):
        is_query = isinstance(e, exp.Query | exp.Exists | exp.All | exp.Unnest)
        raise FormulaError(NOT_PER_RECORD if is_query else f"{e.sql()} is not supported")
    return _call("not", node) if e.args.get("negate") else node


def _special(e: Any) -> Node | None:
    """The nodes that are not simply an operator and its operands."""
    match e:
        case exp.Paren() | exp.Where():
            return _node(e.this)
        case exp.And() | exp.Or():  # a long chain would otherwise be a deep tree
            return _call(_OPERATORS[type(e).__name__], *e.flatten())
        case exp.Literal() if not e.is_string:
            return literal(_number(e.name))
        case exp.Literal() | exp.ByteString() | exp.Var():
            return literal(e.name)
        case exp.Null() | exp.Boolean():
            return literal(e.this)
        case exp.Column() if isinstance(e.this, exp.Identifier):
            is_moment = not e.table and not e.this.quoted and e.name.lower() in _MOMENTS
            parts = tuple(part.name for part in e.parts)
            return Node(e.name.lower()) if is_moment else Node("name", value=parts)
        case exp.Identifier():
            return Node("variable", value=e.name)
        case exp.Lambda() if len(e.expressions) == 1:
            return Node("lambda", (_node(e.this),), e.expressions[0].name)
        case exp.Dot() if isinstance(e.expression, exp.Identifier):
            return _call("[]", e.this, literal(e.expression.name))
        case exp.Bracket(expressions=[exp.Slice() as ends]) if not ends.args.get("step"):
            return _call(
                "list_slice", e.this, ends.this or literal(1), ends.expression or literal(-1)
            )
        case exp.Bracket(expressions=[index]):
            return _call("[]", e.this, index)
        case exp.Order():  # within a call
            return _call("order by", e.this, *e.expressions) if e.this else None
        case exp.Ordered():
            return _call("desc", e.this) if e.args.get("desc") else _node(e.this)
        case exp.Window():
            return Node("over", (_node(e.this),), _frame(e))
        case exp.Star():
            return Node("*")
        case exp.Anonymous():
            return _call(e.name.lower(), *e.expressions)
        case exp.Cast():
            return _call(
                "try_cast" if isinstance(e, exp.TryCast) else "cast", e.this, literal(_type(e.to))
            )
        case exp.Interval():
            return _call("interval", e.this, e.args.get("unit"))
        case exp.Case():
            tests = [
                _call("=", e.this, each.this) if e.this else each.this for each in e.args["ifs"]
            ]
            pairs = zip(tests, (each.args["true"] for each in e.args["ifs"]), strict=True)
            return _call(
                "case",
                *(part for pair in pairs for part in pair),
                e.args.get("default") or literal(None),
            )
        case exp.Is(expression=exp.Null()):
            return _call("is null", e.this)
        case exp.Is(expression=exp.Boolean()):
            return _call(
                "is not distinct from", _call("cast", e.this, literal("boolean")), e.expression
            )
        case exp.In() if e.args.get("field"):
            return _call("contains", e.args["field"], e.this)
        case exp.In():
            return _call("in", e.this, *e.expressions, e.args.get("query"), e.args.get("unnest"))
        case exp.EQ(expression=exp.Any()):
            return _call("= any", e.this, e.expression.this)
        case exp.Escape(this=exp.Like() | exp.ILike() as like):
            test = _call(_OPERATORS[type(like).__name__], like.this, like.expression, e.expression)
            return _call("not", test) if like.args.get("negate") else test
        case exp.RegexpILike():
            return _call("regexp_matches", e.this, e.expression, literal("i"))
        case exp.Trim():
            side = {"LEADING": "l", "TRAILING": "r"}.get(e.args.get("position") or "", "")
            return _call(f"{side}trim", e.this, e.expression)
    return None


def _frame(window: exp.Window) -> tuple[int | None, int | None]:
    """How many rows before and after its own; None for all of them."""
    if any(window.args.get(name) for name in ("partition_by", "order", "alias")):
        raise FormulaError(
            f"{NOT_PER_RECORD}. In `window`, -g and --order-by stand for those parts of `over`"
        )
    if not (spec := window.args.get("spec")):
        return None, None

    def reach(end: str, side: str) -> int | None:
        size, given = spec.args.get(end) or "current row", spec.args.get(f"{end}_side")
        if isinstance(size, str) and size.lower() == "current row":
            return 0
        is_count = isinstance(size, exp.Literal) and size.is_int
        if str(given).lower() == side and (is_count or str(size).lower() == "unbounded"):
            return int(str(size)) if is_count else None
        raise FormulaError("a frame is like `rows between 2 preceding and 1 following`")

    if str(spec.args.get("kind")).lower() != "rows" or spec.args.get("exclude"):
        raise FormulaError("a frame counts rows, as in `over (rows 6 preceding)`")
    return reach("start", "preceding"), reach("end", "following")


def _number(text: str) -> int | float | Decimal:
    """As in DuckDB, 0.1 is exact, and 1e-1 a float."""
    digits = text.replace("_", "")
    if "e" in digits.lower() or len(digits) > 38:
        return float(digits)
    return Decimal(digits) if "." in digits else int(digits)


def _type(type: exp.DataType) -> str:
    if type.is_type("array"):
        return _type(type.expressions[0]) + "[]"
    for name, members in _TYPES.items():
        if type.this in members:
            sizes = [each.name for each in type.expressions] if name == "decimal" else []
            return f"decimal({','.join([*sizes, '0'][:2])})" if sizes else name
    raise FormulaError(f"there is no cast to {type.sql()}; the types are {', '.join(_TYPES)}")
