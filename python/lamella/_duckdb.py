"""A scan behind DuckDB 2.0's private interface for Arrow sources.

DuckDB offers each conjunct of a filter to `accepts` while it plans. It does not test an accepted
one again, so whatever might mean something else to lamella is refused. The engines agree on nulls,
on NaN and the zeros, and on the order of strings. DuckDB offers no comparison under a collation.
"""

from __future__ import annotations

import datetime
import decimal
import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from duckdb._sources import ArrowScanSource, nodes

from lamella._conditions import Condition, join, quote
from lamella._core import TimeUnit, Value
from lamella._duckdb_rows import DuckdbRows
from lamella._errors import Error
from lamella._hosts import try_filter

_COMPARISONS = ("=", "!=", "<", "<=", ">", ">=")
# DuckDB lowers its estimate of a table's rows only for the filters that it keeps. Those on a tiny
# table cost nothing to keep, and often decide the best order of joins.
_FEW_ROWS = 100
_ZONED = "TIMESTAMP WITH TIME ZONE"

# For each of DuckDB's types, the class of its constants and the Arrow types that it holds exactly.
_TYPES: dict[str, tuple[type, str]] = {
    "BOOLEAN": (bool, "bool"),
    **{
        f"{sign.upper()}{name}": (int, f"{sign}int{bits}")
        for name, bits in {"TINYINT": 8, "SMALLINT": 16, "INTEGER": 32, "BIGINT": 64}.items()
        for sign in ("", "u")
    },
    "FLOAT": (float, "(half)?float"),
    "DOUBLE": (float, "double"),
    "DECIMAL": (decimal.Decimal, r"decimal(32|64|128|256)\(.*"),
    "VARCHAR": (str, r"(large_)?string(_view)?|dictionary<values=(large_)?string(_view)?,.*"),
    "BLOB": (bytes, r"(large_)?binary(_view)?"),
    "DATE": (datetime.date, r"date32.*"),
    "TIME": (datetime.time, r"time(32|64)\[(s|ms|us)\]"),
    "TIMESTAMP": (datetime.datetime, r"timestamp\[(s|ms|us)(, tz=UTC)?\]"),
    _ZONED: (int, r"timestamp\[(s|ms|us), tz=.*"),
}


class _Untranslatable(Exception):
    pass


class ScanSource(ArrowScanSource):
    schema_is_stable = True

    def __init__(self, rows: DuckdbRows) -> None:
        super().__init__(rows)
        self._rows = rows
        self._table = rows.scan
        self._names = rows.scan.schema.names
        self._has_distinct_names = len(set(self._names)) == len(self._names)

    def __arrow_c_schema__(self) -> object:
        return self._rows.__arrow_c_schema__()

    def rows(self) -> int | None:
        """DuckDB uses this only as an estimate, to order joins."""
        return self._row_count

    def accepts(self, predicate: Any) -> bool:
        if self._row_count is not None and self._row_count <= _FEW_ROWS:
            return False
        try:
            return try_filter(self._table, self._condition(predicate)) is not None
        except (_Untranslatable, Error, RecursionError):
            return False

    def stream(self, columns: Sequence[int] | None, filters: Sequence[Any]) -> tuple[object, bool]:
        rows = self._table
        for predicate in filters:
            rows = rows.filter(*self._condition(predicate))
        if columns is None or not self._has_distinct_names:
            return self._rows.like(rows).__arrow_c_stream__(), False
        rows = rows.select([self._names[place] for place in columns])
        return self._rows.like(rows).__arrow_c_stream__(), True

    @cached_property
    def _row_count(self) -> int | None:
        """The rows that pruning leaves. It is unknown for Arrow data."""
        return int(self._table.explain(run=False).to_dict()["rows_after_pruning"]) or None

    def _condition(self, node: Any) -> Condition:
        match node:
            case nodes.Binary(op="AND" | "OR" as operator):
                return join(operator, [self._condition(part) for part in _chain(node)])
            case nodes.Unary(op="NOT", operand=operand):
                sql, params = self._condition(operand)
                return Condition(f"NOT ({sql})", params)
            case nodes.Postfix(op="IS NULL" | "IS NOT NULL" as test, operand=column):
                sql, kind = self._column(column)
                # A Variant is a struct to Arrow, and DuckDB has its own idea of when that is null.
                if not kind.startswith("struct"):
                    return Condition(f"{sql} {test}", [])
            case nodes.Binary(op=operator, left=column, right=constant) if operator in _COMPARISONS:
                sql, kind = self._column(column)
                return Condition(f"{sql} {operator} ?", [_parameter(constant, kind)])
            case nodes.In(operand=column, values=[_, *_] as members):
                sql, kind = self._column(column)
                return Condition(f"{sql} IN ?", [[_parameter(member, kind) for member in members]])
        raise _Untranslatable

    def _column(self, node: Any) -> tuple[str, str]:
        """Returns the SQL and the Arrow type of a column or a struct's field."""
        if not isinstance(node, nodes.Col) or self._names.count(node.parts[0]) != 1:
            raise _Untranslatable
        sql = ".".join(map(quote, node.parts))
        if len(node.parts) == 1:
            return sql, self._table.schema[node.parts[0]].type
        return sql, self._table.select(field=sql).schema[0].type


def _chain(root: Any) -> list[Any]:
    """Returns the operands of a run of ANDs or of ORs, however deeply it is nested."""
    operands, pending = [], [root]
    while pending:
        node = pending.pop()
        if isinstance(node, nodes.Binary) and node.op == root.op:
            pending += [node.right, node.left]
        else:
            operands.append(node)
    return operands


def _parameter(constant: Any, column_type: str) -> object:
    if not isinstance(constant, nodes.Lit):
        raise _Untranslatable
    kind, pattern = _TYPES.get(constant.type.partition("(")[0], (None, ""))
    if type(constant.value) is not kind or not re.fullmatch(pattern, column_type):
        raise _Untranslatable
    if constant.type == _ZONED and isinstance(constant.value, int):
        return Value.timestamp(constant.value, TimeUnit.us, False)
    return constant.value
