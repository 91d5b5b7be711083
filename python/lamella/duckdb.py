"""lamella as a source of DuckDB's queries."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from lamella import _checks
from lamella._dataset import Dataset
from lamella._duckdb_rows import DuckdbRows
from lamella._errors import Unsupported
from lamella._hosts import table_of
from lamella._keywords import ReadOptions
from lamella._scan import Scan
from lamella._source import Source

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = ["register"]

# The releases whose private interface for sources, and whose meaning of filters, we have tested.
_KNOWN_RELEASES = ("2.0.",)


def register(connection: Any, name: str, source: Source, **options: Unpack[ReadOptions]) -> None:
    """Reads the footers, and makes the table a temporary view of DuckDB's.

    Each query then reads only the columns that it uses, and lamella prunes and filters by the
    conditions that DuckDB offers. With a release of DuckDB other than 2.0, each reads all rows.

    Args:
        connection: A connection, or the `duckdb` module for its default connection.
        name: The view's name. A view of that name is replaced, and `unregister` drops it.
        source: As for `lamella.scan`. The view stays with the files that it has now.
        options: As for `lamella.scan`.
    """
    duckdb = _checks.require("duckdb", "register")
    if connection is duckdb:
        connection = duckdb.default_connection()
    if not isinstance(connection, duckdb.DuckDBPyConnection):
        raise _checks.wrong_type("connection", "a connection of DuckDB", connection)
    view = _checks.text("name", name)
    # DuckDB's own reader gives INT96 in microseconds, and compares nanoseconds only up to 2262.
    if not isinstance(source, Dataset | Scan) and options.get("int96_unit") is None:
        options["int96_unit"] = "us"
    # DuckDB keeps strings as views, and a decimal of up to 18 digits in at most 64 bits.
    table = table_of(source, options)._preferring(strings="view", narrow_decimals=True)
    rows = DuckdbRows(table, ignores_hints=not _is_arrow_data(source))
    try:
        if duckdb.__version__.startswith(_KNOWN_RELEASES) and hasattr(
            connection, "_register_arrow_source"
        ):
            from lamella._duckdb import ScanSource

            connection._register_arrow_source(view, ScanSource(rows))
        else:
            connection.register(view, rows)
    except duckdb.Error:
        _check_columns(duckdb, connection, rows)
        raise


def _is_arrow_data(source: object) -> bool:
    """A Scan counts as that, since it may compute its columns."""
    if isinstance(source, list | tuple):
        return any(map(_is_arrow_data, source))
    marks = ("__arrow_c_stream__", "__arrow_c_array__", "collect", "scanner", "to_reader")
    return any(hasattr(type(source), mark) for mark in marks)


def _check_columns(duckdb: Any, connection: Any, rows: DuckdbRows) -> None:
    """Names the column whose type DuckDB refuses, which its own message does not."""
    names = rows.scan.schema.names
    if len(set(names)) < len(names):
        return
    with connection.cursor() as trial:
        for name in names:
            try:
                trial.register("trial", rows.like(rows.scan.select(name).limit(0)))
            except duckdb.Error as error:
                failure = Unsupported(
                    f'column "{name}": DuckDB cannot take its type from Arrow ({error}); '
                    "register a lamella.scan of the other columns"
                )
                failure.column = name
                raise failure from error
