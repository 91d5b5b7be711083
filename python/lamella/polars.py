"""lamella as a source of Polars' lazy queries."""

from __future__ import annotations

from typing import TYPE_CHECKING

from lamella import _checks
from lamella._dataset import Dataset
from lamella._hosts import table_of
from lamella._keywords import ReadOptions
from lamella._scan import Scan
from lamella._source import Source

if TYPE_CHECKING:
    import polars as pl
    from typing_extensions import Unpack

__all__ = ["scan_parquet"]

# The releases whose private interface for datasets we have tested.
_KNOWN_RELEASES = ("2.2.",)


def scan_parquet(source: Source, **options: Unpack[ReadOptions]) -> pl.LazyFrame:
    """Reads the footers, and gives a LazyFrame of the table.

    Its queries read only the columns and rows that they need. lamella tests the conditions that
    mean the same to both engines, and Polars tests the rest.

    Args:
        source: As for `lamella.scan`.
        options: As for `lamella.scan`.
    """
    polars = _checks.require("polars", "scan_parquet")
    from lamella._polars_source import io_source, schema_of

    table = table_of(source, options)._preferring(strings="view")
    schema = schema_of(table)
    row_count = table._native.known_count()
    if polars.__version__.startswith(_KNOWN_RELEASES) and row_count is not None and schema:
        from lamella._polars_dataset import CountedTable

        has_own_sizes = isinstance(source, Dataset | Scan) or any(
            options.get(name) is not None for name in ("batch_rows", "memory_limit")
        )
        return CountedTable(table, schema, row_count, may_resize=not has_own_sizes).lazy()
    if hasattr(polars.LazyFrame, "from_lazyframe_resolver"):
        from lamella._polars_resolver import Resolver

        return Resolver(table, schema).lazy()
    return io_source(table, schema)
