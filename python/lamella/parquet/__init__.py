"""The everyday calls of pyarrow.parquet, with their names, arguments and results. Needs pyarrow.

Example:
    import lamella.parquet as pq

    table = pq.read_table("flights.parquet", columns=["date"], filters=[("delay", ">", 60)])

An argument that lamella cannot honour raises `lamella.Unsupported`, which names it.
docs/pyarrow.md lists each difference.
"""

from lamella import _checks

_checks.require("pyarrow", "lamella.parquet")

from lamella._parquet_metadata import (  # noqa: E402
    ColumnChunkMetaData,
    ColumnSchema,
    FileMetaData,
    ParquetLogicalType,
    ParquetSchema,
    RowGroupMetaData,
    Statistics,
)
from lamella._parquet_reading import (  # noqa: E402
    ParquetFile,
    read_metadata,
    read_pandas,
    read_schema,
    read_table,
)
from lamella._parquet_writing import ParquetWriter, write_table, write_to_dataset  # noqa: E402

__all__ = [
    "ColumnChunkMetaData",
    "ColumnSchema",
    "FileMetaData",
    "ParquetFile",
    "ParquetLogicalType",
    "ParquetSchema",
    "ParquetWriter",
    "RowGroupMetaData",
    "Statistics",
    "read_metadata",
    "read_pandas",
    "read_schema",
    "read_table",
    "write_table",
    "write_to_dataset",
]

_INSTEAD = {
    "ParquetDataset": "read_table reads a directory, and lamella.open keeps one open",
    "SortingColumn": "lamella.write sorts by sort_by, and records the order",
    "filters_to_expression": "give the list itself as filters",
    "write_metadata": "lamella needs no _metadata file",
}


def __getattr__(name: str) -> object:
    advice = f"; {_INSTEAD[name]}" if name in _INSTEAD else ""
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}{advice}")
