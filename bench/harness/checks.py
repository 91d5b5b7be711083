"""Compares an engine's answer with the expected one."""

import math
import re
from typing import Any

import numpy as np
import pyarrow as pa


def _is_text(kind: pa.DataType) -> bool:
    values = kind.value_type if pa.types.is_dictionary(kind) else kind
    return values in (pa.string(), pa.large_string(), pa.string_view())


def _same_column(ours: pa.ChunkedArray, theirs: pa.ChunkedArray, tolerance: float) -> bool:
    if _is_text(ours.type) != _is_text(theirs.type) or not ours.is_null().equals(theirs.is_null()):
        return False
    ours = ours.cast(theirs.type)
    if pa.types.is_floating(theirs.type):
        return np.allclose(ours.to_numpy(), theirs.to_numpy(), tolerance, atol=0, equal_nan=True)
    return bool(ours.equals(theirs))


def check_rows(got: pa.Table, want: pa.Table, what: str, tolerance: float = 0) -> None:
    """Stops the run unless values and nulls are equal, in order.

    Types may differ in width, and floats by the relative `tolerance`.
    """
    same_shape = got.num_rows == want.num_rows and got.column_names == want.column_names
    pairs = zip(got.columns, want.columns, strict=True)
    if not same_shape or not all(_same_column(*pair, tolerance) for pair in pairs):
        raise SystemExit(f"wrong result: {what}")


def _same_row(ours: tuple[Any, ...], theirs: tuple[Any, ...]) -> bool:
    return all(
        math.isclose(a, b) if isinstance(a, float) and isinstance(b, float) else a == b
        for a, b in zip(ours, theirs, strict=True)
    )


def _rows(table: pa.Table) -> list[tuple[Any, ...]]:
    return list(zip(*(column.to_pylist() for column in table.columns), strict=True))


def check_despite_ties(got: pa.Table, sql: str, duckdb_connection: Any, what: str) -> None:
    """Stops the run unless `got` is one of the answers that the statement allows.

    Where rows tie in the order, or there is no order, engines may return different rows. Each row
    must then be a row of the result without its LIMIT, used no more often than it occurs there,
    and have the sort keys that DuckDB has in its place. The statement reads `FROM t`.
    """
    parts = re.fullmatch(r"(.*) (FROM t\b.*?)(?: ORDER BY (.*?))?( LIMIT .*)?", sql)
    assert parts, sql
    select, source, order, limit = parts.groups("")
    keys = order and ", " + re.sub(r" (ASC|DESC)\b", "", order)
    unlimited = f"{select}{keys} {source}"
    want = duckdb_connection.sql(unlimited + (order and f" ORDER BY {order}") + limit)
    want = want.to_arrow_table()
    if got.shape != (want.num_rows, len(duckdb_connection.sql(sql).columns)):
        raise SystemExit(f"wrong number of rows or columns: {what}")
    names = [f"c{i}" for i in range(want.num_columns)]
    keyed = pa.table([*got.columns, *want.columns[got.num_columns :]], names)
    if all(map(_same_row, _rows(keyed), _rows(want))):
        return

    exact = [field.name for field in keyed.schema if not pa.types.is_floating(field.type)]
    matches = [f"whole.{name} IS NOT DISTINCT FROM keyed.{name}" for name in exact]
    duckdb_connection.register("keyed", keyed)
    search = f"FROM ({unlimited}) AS whole({', '.join(names)}) SEMI JOIN keyed ON "
    unused = _rows(
        duckdb_connection.sql(search + " AND ".join(matches or ["true"])).to_arrow_table()
    )
    for row in _rows(keyed):
        match = next((other for other in unused if _same_row(row, other)), None)
        if match is None:
            raise SystemExit(f"wrong result: {what} has the row {row}")
        unused.remove(match)
