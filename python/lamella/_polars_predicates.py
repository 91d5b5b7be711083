"""Polars' predicates as SQL conditions, where both give the same of true, false and null.

Polars shows an expression's operators only in a JSON form that it does not promise to keep, so
whatever is not recognized to the letter is left to Polars. Only integers, dates and text are read
from the JSON, which loses NaN and may round. Other constants are evaluated, which takes a query.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import polars as pl

from lamella._batch import Schema
from lamella._conditions import Condition, join, quote
from lamella._core import TimeUnit, Value

_AND = ("And", "LogicalAnd")
_OR = ("Or", "LogicalOr")
_EQUALITIES = {
    "Eq": "=",
    "NotEq": "<>",
    "EqValidity": "IS NOT DISTINCT FROM",
    "NotEqValidity": "IS DISTINCT FROM",
}
_COMPARISONS = {**_EQUALITIES, "Lt": "<", "LtEq": "<=", "Gt": ">", "GtEq": ">="}
_MIRRORED = {"Lt": "Gt", "LtEq": "GtEq", "Gt": "Lt", "GtEq": "LtEq"}
_BOUNDS = {
    "Both": ("GtEq", "LtEq"),
    "Left": ("GtEq", "Lt"),
    "Right": ("Gt", "LtEq"),
    "None": ("Gt", "Lt"),
}
_TEXT_FUNCTIONS = {"StartsWith": "starts_with", "EndsWith": "ends_with"}
_EXACT_IN_JSON = {"Int32": pl.Int32, "Int64": pl.Int64, "Date": pl.Date, "String": pl.String}
_BINARY_TYPES = ("binary", "large_binary", "binary_view")
# Plain words with `.*` between them, which is what Polars makes of most patterns of SQL's LIKE.
_SIMPLE_PATTERN = re.compile(r"(\(\?s\))?(\^)?((?:[A-Za-z0-9 ,:;=@/'\"-]|\.\*)*)(\$)?")


class _Untranslatable(Exception):
    pass


class _Node(NamedTuple):
    """An expression and its JSON form."""

    expr: pl.Expr
    tree: Any

    def split(self) -> tuple[Any, list[_Node]]:
        """The operator and its operands; None for anything but an operator or a function."""
        match self.tree:
            case {"BinaryExpr": {"left": left, "op": operator, "right": right, **rest}} if not rest:
                trees = [left, right]
            case {"Function": {"input": list(trees), "function": operator, **rest}} if not rest:
                pass
            case _:
                return None, []
        operands = self.expr.meta.pop()[::-1]
        if len(operands) != len(trees):
            return None, []
        return operator, list(map(_Node, operands, trees))

    def chain(self, operators: tuple[str, ...]) -> Iterator[_Node]:
        """The operands of a run of these operators, however it is nested."""
        pending = [self]
        while pending:
            node = pending.pop()
            operator, operands = node.split()
            if operator in operators:
                pending += reversed(operands)
            else:
                yield node

    def constant(self) -> pl.Series:
        match self.tree:
            case {"Literal": {"Scalar": dict(scalar)}} if len(scalar) == 1:
                [(kind, value)] = scalar.items()
                if kind in _EXACT_IN_JSON and isinstance(value, int | str):
                    return pl.Series([value], dtype=_EXACT_IN_JSON[kind])
        if not self.expr.meta.is_literal():
            raise _Untranslatable
        series = pl.select(self.expr).to_series()
        if len(series) != 1 or series.has_nulls():
            raise _Untranslatable
        return series

    def characters(self) -> int:
        """The value of a constant number of characters. The engines differ on negative ones."""
        series = self.constant()
        if not series.dtype.is_integer() or not 0 <= series[0] < 2**31:
            raise _Untranslatable
        return int(series[0])


class _Operand(NamedTuple):
    """What is compared with constants: a column, or a slice of its text."""

    sql: str
    column: str


def translate(
    predicate: pl.Expr, types: pl.Schema, stored: Schema
) -> tuple[Condition | None, bool]:
    """The AND of the conjuncts that translate, and whether those are all."""
    try:
        root = _Node(predicate, json.loads(predicate.meta.serialize(format="json")))
        conjuncts = list(root.chain(_AND))
    except Exception:  # Each version of Polars has its own ways to refuse.
        return None, False
    translator = _Translator(types, stored)
    parts = [part for node in conjuncts if (part := translator.attempt(node))]
    return join("AND", parts) if parts else None, len(parts) == len(conjuncts)


class _Translator:
    def __init__(self, types: pl.Schema, stored: Schema) -> None:
        self._types = types
        self._stored = stored

    def attempt(self, node: _Node) -> Condition | None:
        try:
            return self._condition(node)
        except (_Untranslatable, RecursionError, pl.exceptions.PolarsError):
            return None

    def _condition(self, node: _Node) -> Condition:
        match node.split():
            case operator, _ if operator in _AND:
                return join("AND", [self._condition(part) for part in node.chain(_AND)])
            case operator, _ if operator in _OR:
                return join("OR", [self._condition(part) for part in node.chain(_OR)])
            case str(operator), [left, right] if operator in _COMPARISONS:
                if left.expr.meta.is_literal():
                    return self._comparison(right, _MIRRORED.get(operator, operator), left)
                if right.expr.meta.is_column():
                    return self._column_comparison(left, operator, right)
                return self._comparison(left, operator, right)
            case {"Boolean": function}, operands:
                return self._boolean_function(function, operands)
            case {"StringExpr": function}, [column, constant]:
                return self._text_function(function, column, constant)
        return Condition(quote(self._column(node, pl.Boolean)), [])

    def _boolean_function(self, function: Any, operands: list[_Node]) -> Condition:
        match function, operands:
            case "Not", [operand]:
                sql, params = self._condition(operand)
                return Condition(f"NOT ({sql})", params)
            case "IsNull", [column]:
                return Condition(f"{quote(self._column(column))} IS NULL", [])
            case "IsNotNull", [column]:
                return Condition(f"{quote(self._column(column))} IS NOT NULL", [])
            case {"IsBetween": {"closed": str(closed), **rest}}, [column, low, high]:
                if closed in _BOUNDS and not rest:
                    above, below = _BOUNDS[closed]
                    ends = [(above, low), (below, high)]
                    return join("AND", [self._comparison(column, *end) for end in ends])
            case {"IsIn": {"nulls_equal": False, **rest}}, [column, constant] if not rest:
                return self._membership(self._operand(column), constant.constant())
        raise _Untranslatable

    def _text_function(self, function: Any, column: _Node, constant: _Node) -> Condition:
        match function:
            case str() if function in _TEXT_FUNCTIONS:
                spelled = _TEXT_FUNCTIONS[function]
            case {"Contains": {"literal": True, "strict": bool(), **rest}} if not rest:
                spelled = "contains"
            case {"Contains": {"literal": False, "strict": bool(), **rest}} if not rest:
                return self._pattern_match(self._column(column, pl.String), constant.constant())
            case _:
                raise _Untranslatable
        name = self._column(column, pl.String)
        return Condition(f"{spelled}({quote(name)}, ?)", self._params(name, constant.constant()))

    def _pattern_match(self, name: str, patterns: pl.Series) -> Condition:
        match = _SIMPLE_PATTERN.fullmatch(patterns[0]) if patterns.dtype == pl.String else None
        if match is None:
            raise _Untranslatable
        spans_lines, at_start, body, at_end = match.groups()
        if ".*" in body and not spans_lines:
            return Condition(f"regexp_matches({quote(name)}, ?)", [match[0]])
        like = f"{'' if at_start else '%'}{body.replace('.*', '%')}{'' if at_end else '%'}"
        return Condition(f"{quote(name)} LIKE ?", [like])

    def _column_comparison(self, left: _Node, operator: str, right: _Node) -> Condition:
        first, second = self._column(left), self._column(right)
        kind = self._types[first]
        is_alike = self._stored[first].type == self._stored[second].type
        is_ordered = kind.is_numeric() or kind.is_temporal() or kind == pl.String
        if not is_alike or not is_ordered or kind != self._types[second]:
            raise _Untranslatable
        return Condition(f"{quote(first)} {_COMPARISONS[operator]} {quote(second)}", [])

    def _comparison(self, column: _Node, operator: str, constant: _Node) -> Condition:
        sql, name = self._operand(column)
        # The order of categories has changed between versions of Polars.
        if self._types[name] == pl.Categorical and operator not in _EQUALITIES:
            raise _Untranslatable
        params = self._params(name, constant.constant())
        return Condition(f"{sql} {_COMPARISONS[operator]} ?", params)

    def _membership(self, operand: _Operand, lists: pl.Series) -> Condition:
        # A null in Polars' list counts for nothing. The engines differ on null in an empty list.
        if lists.dtype != pl.List or (values := lists[0].drop_nulls()).is_empty():
            raise _Untranslatable
        return Condition(f"{operand.sql} IN ?", [self._params(operand.column, values)])

    def _operand(self, node: _Node) -> _Operand:
        match node.split():
            case {"StringExpr": "Slice"}, [column, offset, length]:
                name = self._column(column, pl.String)
                start, count = offset.characters() + 1, length.characters()
                return _Operand(f"substring({quote(name)}, {start}, {count})", name)
        name = self._column(node)
        return _Operand(quote(name), name)

    def _column(self, node: _Node, only: type[pl.DataType] | None = None) -> str:
        if not node.expr.meta.is_column():
            raise _Untranslatable
        name = node.expr.meta.output_name()
        if node.tree != {"Column": name} or name not in self._types:
            raise _Untranslatable
        # Polars' 128-bit integers are bytes to lamella, and those are in another order.
        if self._types[name].is_integer() and self._stored[name].type.startswith("fixed"):
            raise _Untranslatable
        if only is not None and self._types[name] != only:
            raise _Untranslatable
        return name

    def _params(self, name: str, constants: pl.Series) -> list[object]:
        """Constants that are of another type than their column would bring in rules for casts."""
        column, kind = self._types[name], constants.dtype
        if column == pl.Categorical and kind == pl.String:
            return constants.to_list()
        if column.is_decimal() and kind.is_decimal():
            return constants.to_list()
        if column != kind:
            raise _Untranslatable
        if kind.is_integer() or kind in (pl.Boolean, pl.Float32, pl.Float64, pl.String):
            return constants.to_list()
        if kind == pl.Binary and self._stored[name].type in _BINARY_TYPES:
            return constants.to_list()
        return _temporal_params(constants)


def _temporal_params(constants: pl.Series) -> list[object]:
    """From the stored numbers, since Python's types lack nanoseconds and far years."""
    kind = constants.dtype
    if not kind.is_temporal():
        raise _Untranslatable
    counts = constants.to_physical().to_list()
    if isinstance(kind, pl.Datetime):
        is_local = kind.time_zone is None
        return [Value.timestamp(count, TimeUnit[kind.time_unit], is_local) for count in counts]
    if isinstance(kind, pl.Duration):
        return [Value.duration(count, TimeUnit[kind.time_unit]) for count in counts]
    return [(Value.date if kind == pl.Date else Value.time)(count) for count in counts]
