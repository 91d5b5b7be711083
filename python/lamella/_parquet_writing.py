"""The calls of pyarrow.parquet that write."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import pyarrow

from lamella import _checks
from lamella._errors import InvalidArgument
from lamella._parquet_arguments import refuse, threads, write_options
from lamella._write import Writer, write

if TYPE_CHECKING:
    from typing_extensions import Self

_ROW_GROUP_ROWS = 1 << 20
_MOST_ROW_GROUP_ROWS = 64 << 20
_MODES = {
    "overwrite_or_ignore": "append",
    "error": "create",
    "delete_matching": "replace_partitions",
}


class ParquetWriter:
    """Writes one file. Each call that writes ends a row group.

    The file appears when the writer is closed, and not if an exception leaves its `with` block.
    """

    def __init__(
        self,
        where: Any,
        schema: pyarrow.Schema,
        *,
        allow_truncated_timestamps: bool = False,
        **arguments: Any,
    ) -> None:
        if not isinstance(schema, pyarrow.Schema):
            raise _checks.wrong_type("schema", "a schema of pyarrow", schema)
        self.where, self.schema, self.is_open = where, schema, True
        options = write_options(schema, arguments)
        self._stored = _stored_schema(schema, options, allow_truncated_timestamps)
        self._writer = Writer(where, self._stored, row_group_rows=_MOST_ROW_GROUP_ROWS, **options)

    def write(self, table_or_batch: Any, row_group_size: int | None = None) -> None:
        """Writes a table or a batch, in row groups of at most `row_group_size` rows."""
        if not isinstance(table_or_batch, pyarrow.Table | pyarrow.RecordBatch):
            raise _checks.wrong_type("table", "a table or batch of pyarrow", table_or_batch)
        if not table_or_batch.schema.equals(self.schema):
            raise InvalidArgument(
                f"the table's schema is not the file's:\ntable:\n{table_or_batch.schema}\n"
                f"file:\n{self.schema}"
            )
        size = _row_group_rows(row_group_size)
        for first in range(0, table_or_batch.num_rows, size):
            self._writer.write(_truncated(table_or_batch.slice(first, size), self._stored))
            self._writer.end_row_group()

    def write_table(self, table: pyarrow.Table, row_group_size: int | None = None) -> None:
        self.write(table, row_group_size)

    def write_batch(self, batch: pyarrow.RecordBatch, row_group_size: int | None = None) -> None:
        self.write(batch, row_group_size)

    def add_key_value_metadata(self, key_value_metadata: object) -> None:
        raise refuse("add_key_value_metadata", "put the pairs in the metadata of the schema")

    def close(self) -> None:
        self.is_open = False
        self._writer.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self.is_open = False
        self._writer.__exit__(kind)


def write_table(
    table: pyarrow.Table, where: Any, row_group_size: int | None = None, **arguments: Any
) -> None:
    """Writes a table to a path, a URL or a file object."""
    size = arguments.pop("chunk_size", row_group_size)
    with ParquetWriter(where, _schema_of(table), **arguments) as writer:
        writer.write(table, size)


def write_to_dataset(
    table: pyarrow.Table,
    root_path: Any,
    partition_cols: Iterable[str] | None = None,
    *,
    schema: pyarrow.Schema | None = None,
    use_threads: bool | None = None,
    existing_data_behavior: str | None = None,
    row_group_size: int | None = None,
    max_rows_per_file: int | None = None,
    max_open_files: int | None = None,
    allow_truncated_timestamps: bool = False,
    **arguments: Any,
) -> None:
    """Adds files to a directory, with a Hive-style subdirectory for each partition."""
    if schema is not None and schema != _schema_of(table):
        raise refuse("schema", "cast the table to it first")
    keys = _checks.names("partition_cols", partition_cols or ())
    behavior = existing_data_behavior or "overwrite_or_ignore"
    mode = _MODES[_checks.one_of("existing_data_behavior", behavior, _MODES)]
    stored = [field for field in _schema_of(table) if field.name not in keys]
    options: dict[str, Any] = write_options(pyarrow.schema(stored), arguments) | {
        "mode": "overwrite" if mode == "replace_partitions" and not keys else mode,
        "partition_by": keys or None,
        "threads": threads(use_threads),
        "row_group_rows": _row_group_rows(row_group_size),
        "max_rows_per_file": max_rows_per_file or (None if keys else _checks.MAX_COUNT),
        "max_open_files": max_open_files,
    }
    rows = _truncated(table, _stored_schema(table.schema, options, allow_truncated_timestamps))
    write(rows, os.fsdecode(_checks.path("root_path", root_path)).rstrip("/") + "/", **options)


def _schema_of(table: Any) -> pyarrow.Schema:
    if not isinstance(table, pyarrow.Table | pyarrow.RecordBatch):
        raise _checks.wrong_type("table", "a table of pyarrow", table)
    return table.schema


def _row_group_rows(size: int | None) -> int:
    if size is None or size == -1:
        return _ROW_GROUP_ROWS
    return min(_checks.count("row_group_size", size, least=1), _MOST_ROW_GROUP_ROWS)


def _stored_schema(
    schema: pyarrow.Schema, options: dict[str, Any], truncates: bool
) -> pyarrow.Schema:
    """Returns the schema with the timestamps that are to lose digits in their new unit."""
    unit = options.get("timestamp_unit")
    if not _checks.flag("allow_truncated_timestamps", truncates) or unit is None:
        return schema
    units = ["s", "ms", "us", "ns"]
    finer = units[units.index(_checks.one_of("coerce_timestamps", unit, units[1:])) + 1 :]
    for place, field in enumerate(schema):
        if pyarrow.types.is_timestamp(field.type) and field.type.unit in finer:
            schema = schema.set(place, field.with_type(pyarrow.timestamp(unit, field.type.tz)))
    return schema


def _truncated(rows: Any, stored: pyarrow.Schema) -> Any:
    return rows if rows.schema.equals(stored) else rows.cast(stored, safe=False)
