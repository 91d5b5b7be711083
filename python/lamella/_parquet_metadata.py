"""A file's footer under the names of pyarrow.parquet's classes."""

from __future__ import annotations

import datetime
import decimal
import fractions
import json
import re
import struct
import uuid
from contextlib import suppress
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any

import pyarrow

from lamella._dataset import Dataset

_ESCAPED_BYTE = re.compile(rb"\\x([0-9A-F]{2})")
_TICKS_PER_SECOND = {f"duration[{unit}]": 1000**i for i, unit in enumerate(["s", "ms", "us", "ns"])}
_TIMESTAMP = re.compile(r"timestamp\[(\w+)(, tz=.*)?\]")
_UNITS = {"MILLIS": "milliseconds", "MICROS": "microseconds", "NANOS": "nanoseconds"}
# pyarrow's `type` and printed name for the logical types that it spells in its own way.
_SPELLINGS = {
    "": ("NONE", "None"),
    "INTEGER": ("INT", "Int"),
    "UNKNOWN": ("UNKNOWN", "Null"),
    **{name: (name, name) for name in ("JSON", "BSON", "UUID")},
}


class _Record:
    """A dataclass whose public fields are its value."""

    def to_dict(self: Any) -> dict[str, Any]:
        values = {part.name: getattr(self, part.name) for part in fields(self) if part.repr}
        return {
            name: value.to_dict() if isinstance(value, _Record) else value
            for name, value in values.items()
        }

    def equals(self, other: object) -> bool:
        return self == other


@dataclass(frozen=True)
class Statistics(_Record):
    """`min` and `max` are None where they are absent, or where their writer is known to err."""

    has_min_max: bool
    min: Any
    max: Any
    null_count: int | None
    num_values: int
    physical_type: str
    logical_type: ParquetLogicalType = field(repr=False)

    @property
    def has_null_count(self) -> bool:
        return self.null_count is not None


@dataclass(frozen=True)
class ColumnChunkMetaData(_Record):
    physical_type: str
    num_values: int
    path_in_schema: str
    is_stats_set: bool
    statistics: Statistics | None
    compression: str
    encodings: tuple[str, ...]
    has_dictionary_page: bool
    dictionary_page_offset: int | None
    data_page_offset: int
    total_compressed_size: int
    total_uncompressed_size: int
    has_column_index: bool
    has_offset_index: bool


@dataclass(frozen=True)
class RowGroupMetaData(_Record):
    num_columns: int
    num_rows: int
    total_byte_size: int
    _chunks: list[Any] = field(repr=False)
    _columns: list[Any] = field(repr=False)

    def column(self, i: int) -> ColumnChunkMetaData:
        chunk = _item("column", self._chunks, i)
        return _chunk_metadata(chunk, self._columns[chunk["column"]])

    def to_dict(self) -> dict[str, Any]:
        columns = [self.column(i).to_dict() for i in range(self.num_columns)]
        return {**super().to_dict(), "columns": columns}


@dataclass(frozen=True)
class ParquetLogicalType(_Record):
    type: str
    _name: str = field(repr=False)
    _parameters: tuple[tuple[str, Any], ...] = field(repr=False)

    def to_json(self) -> str:
        return json.dumps({"Type": self._name, **dict(self._parameters)}, separators=(",", ":"))

    def __str__(self) -> str:
        listed = ", ".join(
            f"{name}={value if isinstance(value, str) else json.dumps(value)}"
            for name, value in self._parameters
        )
        return f"{self._name}({listed})" if listed else self._name


@dataclass(frozen=True)
class ColumnSchema(_Record):
    name: str
    path: str
    physical_type: str
    logical_type: ParquetLogicalType


@dataclass(frozen=True)
class ParquetSchema(_Record):
    """The leaf columns."""

    names: list[str]
    _columns: list[ColumnSchema] = field(repr=False)
    _arrow: pyarrow.Schema = field(repr=False)

    def column(self, i: int) -> ColumnSchema:
        column: ColumnSchema = _item("column", self._columns, i)
        return column

    def to_arrow_schema(self) -> pyarrow.Schema:
        return self._arrow

    def __getitem__(self, i: int) -> ColumnSchema:
        return self._columns[i]

    def __len__(self) -> int:
        return len(self._columns)

    def __repr__(self) -> str:
        leaves = "".join(f"\n  {leaf.path}: {leaf.physical_type}" for leaf in self._columns)
        arrow = self._arrow.to_string(show_schema_metadata=False).replace("\n", "\n  ")
        return f"Parquet columns:{leaves}\nArrow schema:\n  {arrow}"


@dataclass(frozen=True)
class FileMetaData(_Record):
    created_by: str
    num_columns: int
    num_rows: int
    num_row_groups: int
    format_version: str
    serialized_size: int
    metadata: dict[bytes, bytes] | None = field(repr=False)
    _groups: list[Any] = field(repr=False)
    _columns: list[Any] = field(repr=False)
    _arrow: pyarrow.Schema = field(repr=False)

    @cached_property
    def schema(self) -> ParquetSchema:
        columns = [
            ColumnSchema(
                _leaf_name(column["path"], self._arrow),
                column["path"],
                column["physical_type"],
                _logical_type(column),
            )
            for column in self._columns
        ]
        return ParquetSchema([column.name for column in columns], columns, self._arrow)

    def row_group(self, i: int) -> RowGroupMetaData:
        group = _item("row group", self._groups, i)
        chunks, size = group["chunks"], group["uncompressed_bytes"]
        return RowGroupMetaData(len(chunks), group["row_count"], size, chunks, self._columns)

    def to_dict(self) -> dict[str, Any]:
        groups = [self.row_group(i).to_dict() for i in range(self.num_row_groups)]
        return {**super().to_dict(), "row_groups": groups}


def file_metadata(dataset: Dataset, layout: dict[str, Any]) -> FileMetaData:
    """`layout` is what `inspect` says of the dataset's only file."""
    [file], summary = layout["files"], dataset.metadata
    key_values = {key.encode(): value for key, value in summary.key_values.items()}
    groups, columns = file["row_groups"], layout["columns"]
    return FileMetaData(
        created_by=summary.created_by,
        num_columns=len(columns),
        num_rows=file["row_count"],
        num_row_groups=len(groups),
        # A footer has no minor version, and pyarrow names the latest that it knows.
        format_version="2.6" if file["format_version"] == 2 else "1.0",
        serialized_size=file["footer_bytes"],
        metadata=key_values or None,
        _groups=groups,
        _columns=columns,
        _arrow=dataset.schema.to_arrow(),
    )


def _item(what: str, items: list[Any], i: int) -> Any:
    if not 0 <= i < len(items):
        raise IndexError(f"there is no {what} {i}; there are {len(items)}")
    return items[i]


def _leaf_name(path: str, schema: pyarrow.Schema) -> str:
    """The name of a top-level column may hold dots."""
    return path if schema.get_field_index(path) >= 0 else path.rpartition(".")[2]


def _logical_type(column: dict[str, Any]) -> ParquetLogicalType:
    stated = column["logical_type"]
    kind, name = _SPELLINGS.get(stated, (stated, stated.capitalize()))
    parameters = (
        ("timeUnit", _UNITS[text]) if key == "unit" else (key, json.loads(text))
        for key, text in column["logical_parameters"].items()
    )
    return ParquetLogicalType(kind, name, tuple(parameters))


def _chunk_metadata(chunk: dict[str, Any], column: dict[str, Any]) -> ColumnChunkMetaData:
    statistics = _statistics(chunk, column)
    start, dictionary_bytes = chunk["bytes"]["offset"], chunk["dictionary_bytes"]
    return ColumnChunkMetaData(
        physical_type=column["physical_type"],
        num_values=chunk["value_count"],
        path_in_schema=column["path"],
        is_stats_set=statistics is not None,
        statistics=statistics,
        compression="LZ4" if chunk["codec"] == "LZ4_RAW" else chunk["codec"],
        encodings=tuple(chunk["encodings"]),
        has_dictionary_page=dictionary_bytes > 0,
        dictionary_page_offset=start if dictionary_bytes else None,
        data_page_offset=start + dictionary_bytes,
        total_compressed_size=chunk["bytes"]["length"],
        total_uncompressed_size=chunk["uncompressed_bytes"],
        has_column_index=chunk["column_index"] is not None,
        has_offset_index=chunk["offset_index"] is not None,
    )


def _statistics(chunk: dict[str, Any], column: dict[str, Any]) -> Statistics | None:
    stated = chunk["statistics"]
    nulls, bounds = stated["null_count"], None
    if stated["is_trusted"] and stated["min"] is not None:
        with suppress(ValueError, OverflowError):  # Python's dates end with the year 9999.
            bounds = [_bound(stated[end], column["type"]) for end in ("min", "max")]
    if nulls is None and bounds is None:
        return None
    low, high = bounds or (None, None)
    value_count = chunk["value_count"] - (nulls or 0)
    types = column["physical_type"], _logical_type(column)
    return Statistics(bounds is not None, low, high, nulls, value_count, *types)


def _bound(text: str, arrow_type: str) -> Any:
    """Parses a bound, which `inspect` spells as CSV does."""
    kind = re.split(r"[^a-z_]", arrow_type)[0]
    match kind:
        case "bool":
            return text == "true"
        case "int" | "uint":
            return int(text)
        case "double":
            return float(text)
        case "float":
            return struct.unpack("f", struct.pack("f", float(text)))[0]
        case "halffloat":
            return struct.pack("<e", float(text))
        case "decimal":
            return decimal.Decimal(text)
        case "string" | "large_string" | "string_view":
            return text
        case "date":
            return datetime.date.fromisoformat(text)
        case "time":
            clock, _, fraction = text.partition(".")
            return datetime.time.fromisoformat(f"{clock}.{fraction:0<6.6}")
        case "duration":
            seconds = fractions.Fraction(re.sub("[PTS]", "", text))
            return int(seconds * _TICKS_PER_SECOND[arrow_type])
    if match := _TIMESTAMP.fullmatch(arrow_type):
        return pyarrow.scalar(text).cast(pyarrow.timestamp(match[1], match[2] and "UTC")).as_py()
    data = _ESCAPED_BYTE.sub(lambda escape: bytes.fromhex(escape[1].decode()), text.encode())
    is_uuid = arrow_type == "fixed_size_binary[16]" and len(data) == 36
    return uuid.UUID(text).bytes if is_uuid else data
