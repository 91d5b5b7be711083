"""Between Arrow's tables and pandas' frames, with the notes that pandas leaves in a schema."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from typing import Any

import pandas
import pyarrow

from lamella import _checks
from lamella._errors import InvalidArgument

_UNNAMED_LEVEL = re.compile(r"__index_level_\d+__")
_NULLABLE_NUMBER = re.compile(r"(U?Int|Float)\d+")


def index_columns(schema: pyarrow.Schema) -> list[str]:
    """The names of the stored columns that make up the index."""
    levels = (schema.pandas_metadata or {}).get("index_columns", [])
    return [level for level in levels if isinstance(level, str)]


def to_frame(table: pyarrow.Table) -> pandas.DataFrame:
    notes = table.schema.pandas_metadata
    if not notes:
        return table.to_pandas()
    types = dict(zip(table.schema.names, table.schema.types, strict=True))
    for column in notes.get("columns", []):
        if (kind := types.get(column.get("field_name"))) is not None:
            _follow_type(column, kind)
    metadata = {**table.schema.metadata, b"pandas": json.dumps(notes)}
    return table.replace_schema_metadata(metadata).to_pandas()


def _follow_type(column: dict[str, Any], kind: pyarrow.DataType) -> None:
    """The notes are the first file's. Other files may have widened a number, and it must fit."""
    if not _NULLABLE_NUMBER.fullmatch(str(column.get("numpy_type"))):
        return
    if pyarrow.types.is_integer(kind):
        column["numpy_type"] = _nullable_integer(kind)
    elif kind in (pyarrow.float32(), pyarrow.float64()):
        column["numpy_type"] = f"Float{kind.bit_width}"
    else:
        column["numpy_type"] = "object"


def _nullable_integer(kind: pyarrow.DataType) -> str:
    return f"{'U' if pyarrow.types.is_unsigned_integer(kind) else ''}Int{kind.bit_width}"


def from_frame(frame: pandas.DataFrame, moves_rows: bool) -> pyarrow.Table:
    """A RangeIndex is kept as its bounds, which would not follow rows that move."""
    must_store = moves_rows and not frame.index.identical(pandas.RangeIndex(len(frame)))
    try:
        return pyarrow.Table.from_pandas(frame, preserve_index=must_store or None)
    except (ValueError, TypeError, NotImplementedError, OverflowError) as error:
        reasons = "; ".join(map(str, error.args))
        raise InvalidArgument(f"the frame has no Arrow form: {reasons}") from error


# The parts of one large frame must all have the same types, whatever values each happens to hold.


def to_uniform_frame(table: pyarrow.Table, index: list[str]) -> pandas.DataFrame:
    """Its dtypes follow from the table's types alone. `index` names at most one column."""
    names = table.column_names
    if len(set(names)) < len(names):
        raise InvalidArgument("a Dask frame needs columns of distinct names")
    columns = {
        field.name: column.to_pandas(types_mapper={field.type: _uniform_dtype(field)}.get)
        for field, column in zip(table.schema, table.columns, strict=True)
    }
    frame = pandas.DataFrame(columns, index=pandas.RangeIndex(table.num_rows), copy=False)
    for name in index:
        frame = frame.set_index(name).rename_axis(None if _UNNAMED_LEVEL.fullmatch(name) else name)
    return frame


def _uniform_dtype(field: pyarrow.Field) -> Any:
    """None where pyarrow's choice will do. Dask would take Python objects for strings."""
    kind, types = field.type, pyarrow.types
    if types.is_integer(kind):
        return pandas.api.types.pandas_dtype(_nullable_integer(kind)) if field.nullable else None
    if types.is_boolean(kind):
        return pandas.BooleanDtype() if field.nullable else None
    if types.is_string(kind) or types.is_large_string(kind) or types.is_string_view(kind):
        return pandas.StringDtype("pyarrow")
    holds_nulls = (types.is_floating, types.is_timestamp, types.is_duration, types.is_dictionary)
    return None if any(test(kind) for test in holds_nulls) else pandas.ArrowDtype(kind)


def uniform_schema(sample: pandas.DataFrame, given: object) -> pyarrow.Schema:
    """For frames like `sample`, which has no rows. Types in `given` win over its dtypes."""
    if isinstance(given, pyarrow.Schema):
        given = {field.name: field.type for field in given}
    types: Mapping[Any, Any] = {} if given is None else _checks.mapping("schema", given)
    schema = pyarrow.Schema.from_pandas(sample, preserve_index=sample.index.name is not None)
    for name, kind in types.items():
        if name not in schema.names:
            raise InvalidArgument(f"schema names {name!r}, which is no column of the frame")
        if not isinstance(kind, pyarrow.DataType):
            raise _checks.wrong_type(f"schema[{name!r}]", "a type of pyarrow", kind)
    dtypes = [*sample.dtypes, sample.index.dtype]
    fields = [
        field.with_type(types.get(field.name, _roomy(field.type, dtype)))
        for field, dtype in zip(schema, dtypes, strict=False)
    ]
    return pyarrow.schema(fields, schema.metadata)


def _roomy(kind: pyarrow.DataType, dtype: Any) -> pyarrow.DataType:
    """Frames with rows have objects, which are likely strings, and may have more categories."""
    if pandas.api.types.is_object_dtype(dtype):
        return pyarrow.string()
    if not pyarrow.types.is_dictionary(kind):
        return kind
    return pyarrow.dictionary(pyarrow.int32(), kind.value_type, kind.ordered)


def to_table(frame: pandas.DataFrame, schema: pyarrow.Schema) -> pyarrow.Table:
    """`schema` comes from `uniform_schema`: a field for each column, and perhaps for the index."""
    columns = [frame.iloc[:, place] for place in range(frame.shape[1])]
    columns += [frame.index] * len(index_columns(schema))
    expected = schema.names[: len(schema) - len(index_columns(schema))]
    if (names := list(map(str, frame.columns))) != expected:
        raise InvalidArgument(f"a partition has the columns {names}, but the frame has {expected}")
    arrays = [_to_array(*pair) for pair in zip(columns, schema, strict=True)]
    return pyarrow.Table.from_arrays(arrays, schema=schema)


def _to_array(values: Any, field: pyarrow.Field) -> Any:
    try:
        return pyarrow.array(values, field.type, from_pandas=True)
    except pyarrow.ArrowException as error:
        raise InvalidArgument(
            f'the values of "{field.name}" are not {field.type}; give their type in schema: {error}'
        ) from error
