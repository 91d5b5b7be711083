"""The notes that pandas leaves in a schema's metadata. None of them is trusted."""

from __future__ import annotations

import json
import re
from functools import cache
from typing import Any

import pandas
import pyarrow

UNNAMED_LEVEL = re.compile(r"__index_level_\d+__")

_ARROW_SUFFIX = "[pyarrow]"
_NUMPY_NUMBERS = {f"{kind}{bits}" for kind in ("int", "uint", "float") for bits in (8, 16, 32, 64)}
_PLAIN_NOTES = {(name, name) for name in _NUMPY_NUMBERS} | {
    ("datetime", f"datetime64[{unit}]") for unit in ("s", "ms", "us", "ns")
}
_NULLABLE_NUMBER = re.compile(r"(U?Int|Float)\d+")
_TIMEDELTA = re.compile(r"timedelta64\[(s|ms|us|ns)\]")


@cache
def register_extension_types() -> None:
    """pandas tells pyarrow of its periods and intervals only when it first converts one.

    Until then, such columns are imported as plain integers and structs.
    """
    pyarrow.array(pandas.array([], dtype="period[D]"))


class Notes:
    """What a schema says of its frame. A part that is damaged counts as absent.

    The notes are those of a table's first file. Other files, options and steps of a scan may have
    changed the columns since, so each note is used only where it fits the column's type.
    """

    def __init__(self, schema: pyarrow.Schema) -> None:
        metadata = schema.metadata or {}
        notes = _parse_object(metadata.get(b"pandas"))
        levels = _items(notes, "index_columns", str | dict)
        self.index_columns: list[str] = list(
            dict.fromkeys(level for level in levels if isinstance(level, str))
        )
        self._ranges = [level for level in levels if isinstance(level, dict)]
        self.label_levels: list[dict[str, Any]] = _items(notes, "column_indexes", dict)
        self.attrs = _parse_object(metadata.get(b"PANDAS_ATTRS")) or _part(notes, "attributes")
        self._columns = {
            str(column.get("field_name") or column.get("name")): column
            for column in _items(notes, "columns", dict)
        }

    def has_column(self, field: str) -> bool:
        return field in self._columns

    def unusual_columns(self) -> set[str]:
        """The columns that have a note, other than those of NumPy's plain numbers and times."""
        return {
            field
            for field, column in self._columns.items()
            if (str(column.get("pandas_type")), str(column.get("numpy_type"))) not in _PLAIN_NOTES
        }

    def name_of(self, field: str) -> Any:
        """The label of a column, mostly as text, or the name of an index level."""
        name = self._columns.get(field, {}).get("name", field)
        if isinstance(name, list | dict):
            return field
        is_unnamed = (
            name == field and field in self.index_columns and UNNAMED_LEVEL.fullmatch(field)
        )
        return None if is_unnamed else name

    def has_own_range(self) -> bool:
        """Whether a RangeIndex is noted that has a name, or does more than count the rows."""
        return any(
            (bounds.get("name"), bounds.get("start"), bounds.get("step")) != (None, 0, 1)
            for bounds in self._ranges
        )

    def range_index(self, row_count: int) -> pandas.RangeIndex:
        """The noted range if it has as many rows, and otherwise one that counts from 0."""
        for bounds in self._ranges:
            try:
                index = pandas.RangeIndex(
                    bounds["start"], bounds["stop"], bounds["step"], name=bounds.get("name")
                )
                if len(index) == row_count:
                    return index
            except (KeyError, TypeError, ValueError, OverflowError):
                continue
        return pandas.RangeIndex(row_count)

    def retyped(self, field: str, values: pyarrow.ChunkedArray) -> pyarrow.ChunkedArray:
        """The values in a type that suits pandas, with any zone or duration that the notes add."""
        column, kind, types = self._columns.get(field, {}), values.type, pyarrow.types
        if types.is_timestamp(kind) and column.get("pandas_type") == "datetimetz":
            zone = _part(column, "metadata").get("timezone")
            if zone != kind.tz and _parse_dtype(f"datetime64[ns, {zone}]") is not None:
                return values.cast(pyarrow.timestamp(kind.unit, zone))
        noted = str(column.get("numpy_type"))
        if types.is_time64(kind) and (match := _TIMEDELTA.fullmatch(noted)):
            spans = values.cast(pyarrow.int64()).cast(pyarrow.duration(kind.unit))
            return _cast_if_exact(spans, pyarrow.duration(match[1]))
        if types.is_nested(kind) and (plain := _without_views(kind)) != kind:
            return values.cast(plain)
        return values

    def dtype_of(self, field: str, kind: pyarrow.DataType) -> Any:
        """The extension dtype of a column, or None where pyarrow's choice for the type will do."""
        column, types = self._columns.get(field, {}), pyarrow.types
        # fastparquet names a nullable dtype in the other note.
        noted = str(column.get("pandas_type"))
        if noted != "boolean" and not _NULLABLE_NUMBER.fullmatch(noted):
            noted = str(column.get("numpy_type"))
        if noted.startswith("timestamp[s") and types.is_timestamp(kind) and kind.unit == "ms":
            return pandas.ArrowDtype(pyarrow.timestamp("s", kind.tz))  # Parquet has no seconds.
        if noted.endswith(_ARROW_SUFFIX) and noted != "string[pyarrow]":
            return pandas.ArrowDtype(kind)
        if _NULLABLE_NUMBER.fullmatch(noted):
            if kind in (pyarrow.float32(), pyarrow.float64()):
                return pandas.api.types.pandas_dtype(f"Float{kind.bit_width}")
            return nullable_integer(kind) if types.is_integer(kind) else None
        if not column or noted in _NUMPY_NUMBERS:
            return None  # Parsing these takes most of the time of a wide table.
        dtype = _parse_dtype(noted)
        if isinstance(dtype, pandas.StringDtype):
            return dtype if is_text(kind) else None
        if isinstance(dtype, pandas.BooleanDtype):
            return dtype if types.is_boolean(kind) else None
        if isinstance(kind, pyarrow.BaseExtensionType) or isinstance(dtype, pandas.DatetimeTZDtype):
            return None
        if isinstance(dtype, pandas.PeriodDtype):
            return dtype if kind == pyarrow.int64() else None
        if isinstance(dtype, pandas.IntervalDtype):
            return dtype if types.is_struct(kind) else None
        return dtype if hasattr(dtype, "__from_arrow__") else None


def is_text(kind: pyarrow.DataType) -> bool:
    return kind in (pyarrow.string(), pyarrow.large_string(), pyarrow.string_view())


def nullable_integer(kind: pyarrow.DataType) -> Any:
    sign = "U" if pyarrow.types.is_unsigned_integer(kind) else ""
    return pandas.api.types.pandas_dtype(f"{sign}Int{kind.bit_width}")


def drop_unreadable_dtypes(schema: pyarrow.Schema) -> pyarrow.Schema:
    """pandas cannot parse the names of some ArrowDtypes, such as lists, and one fails the table."""
    notes = schema.pandas_metadata
    for column in notes["columns"]:
        if _parse_dtype(column["numpy_type"]) is None:
            column["numpy_type"] = "object"
    return schema.with_metadata({**schema.metadata, b"pandas": json.dumps(notes)})


def _without_views(kind: pyarrow.DataType) -> pyarrow.DataType:
    """pyarrow cannot convert or take the views within a nested type."""
    types = pyarrow.types
    if types.is_string_view(kind):
        return pyarrow.large_string()
    if types.is_binary_view(kind):
        return pyarrow.large_binary()
    fields = [kind.field(i) for i in range(kind.num_fields)]
    plain = [field.with_type(_without_views(field.type)) for field in fields]
    if plain == fields:
        return kind
    if types.is_map(kind):
        return pyarrow.map_(*plain[0].type)
    return pyarrow.struct(plain) if types.is_struct(kind) else pyarrow.large_list(plain[0])


def _cast_if_exact(values: pyarrow.ChunkedArray, kind: pyarrow.DataType) -> pyarrow.ChunkedArray:
    try:
        return values.cast(kind)
    except pyarrow.ArrowInvalid:
        return values


def _parse_dtype(name: str) -> Any:
    try:
        return pandas.api.types.pandas_dtype(name)
    except (TypeError, ValueError, NotImplementedError, SyntaxError):
        return None


def _parse_object(text: bytes | None) -> dict[str, Any]:
    try:
        value = json.loads(text or b"{}")
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


def _part(notes: dict[str, Any], key: str) -> dict[str, Any]:
    value = notes.get(key)
    return value if isinstance(value, dict) else {}


def _items(notes: dict[str, Any], key: str, kind: Any) -> list[Any]:
    value = notes.get(key)
    return [item for item in value if isinstance(item, kind)] if isinstance(value, list) else []
