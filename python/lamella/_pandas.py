"""Data frames as they were written, from the notes that pandas leaves in a schema's metadata."""

from __future__ import annotations

import json
import re
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas
    import pyarrow

_NULLABLE_NUMBER = re.compile(r"(U?Int|Float)\d+")


def index_columns(schema: pyarrow.Schema) -> list[str]:
    """The names of the stored columns that make up the index."""
    levels = (schema.pandas_metadata or {}).get("index_columns", [])
    return [level for level in levels if isinstance(level, str)]


def to_frame(table: pyarrow.Table, keeps_places: bool) -> pandas.DataFrame:
    """A RangeIndex is stored as its bounds, so it only fits rows that are still in their places."""
    notes = table.schema.pandas_metadata
    if not notes:
        return table.to_pandas()
    if not keeps_places:
        notes["index_columns"] = index_columns(table.schema)
    types = dict(zip(table.schema.names, table.schema.types, strict=True))
    for column in notes.get("columns", []):
        if (kind := types.get(column.get("field_name"))) is not None:
            _follow_type(column, kind)
    metadata = {**table.schema.metadata, b"pandas": json.dumps(notes)}
    return table.replace_schema_metadata(metadata).to_pandas()


def _follow_type(column: dict[str, Any], kind: pyarrow.DataType) -> None:
    """The notes are the first file's. Other files may have widened a number, and it must fit."""
    import pyarrow

    if not _NULLABLE_NUMBER.fullmatch(str(column.get("numpy_type"))):
        return
    if pyarrow.types.is_integer(kind):
        sign = "U" if pyarrow.types.is_unsigned_integer(kind) else ""
        column["numpy_type"] = f"{sign}Int{kind.bit_width}"
    elif kind in (pyarrow.float32(), pyarrow.float64()):
        column["numpy_type"] = f"Float{kind.bit_width}"
    else:
        column["numpy_type"] = "object"
