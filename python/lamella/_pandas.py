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
_TEXT_DTYPES = ("str", "string", "string[pyarrow]")
_ARROW_SUFFIX = "[pyarrow]"


def index_columns(schema: pyarrow.Schema) -> list[str]:
    """The names of the stored columns that make up the index."""
    levels = (schema.pandas_metadata or {}).get("index_columns", [])
    return [level for level in levels if isinstance(level, str)]


def to_frame(table: pyarrow.Table) -> pandas.DataFrame:
    notes = table.schema.pandas_metadata
    if not notes:
        return table.to_pandas()
    types = dict(zip(table.schema.names, table.schema.types, strict=True))
    by_type = {}
    for column in notes.get("columns", []):
        if (kind := types.get(column.get("field_name"))) is not None:
            column["numpy_type"] = _fitting_dtype(str(column.get("numpy_type")), kind)
        if _drop_unreadable_dtype(column) and kind is not None:
            by_type[kind] = pandas.ArrowDtype(kind)
    metadata = {**table.schema.metadata, b"pandas": json.dumps(notes)}
    return table.replace_schema_metadata(metadata).to_pandas(types_mapper=by_type.get)


def _fitting_dtype(noted: str, kind: pyarrow.DataType) -> str:
    """The notes are the first file's. Other files or an option may have changed the type."""
    types = pyarrow.types
    if noted in _TEXT_DTYPES:
        is_binary = (types.is_binary, types.is_large_binary, types.is_binary_view)
        return "object" if any(test(kind) for test in is_binary) else noted
    if noted.endswith(_ARROW_SUFFIX):
        return f"{kind}{_ARROW_SUFFIX}"
    if not _NULLABLE_NUMBER.fullmatch(noted):
        return noted
    if types.is_integer(kind):
        return _nullable_integer(kind)
    return f"Float{kind.bit_width}" if kind in (pyarrow.float32(), pyarrow.float64()) else "object"


def _drop_unreadable_dtype(column: dict[str, Any]) -> bool:
    """pandas cannot parse the names of some ArrowDtypes, such as lists, and one fails the table."""
    noted = str(column.get("numpy_type"))
    try:
        if noted.endswith(_ARROW_SUFFIX):
            pandas.api.types.pandas_dtype(noted)
    except (TypeError, NotImplementedError):
        column["numpy_type"] = "object"
        return True
    return False


def _nullable_integer(kind: pyarrow.DataType) -> str:
    return f"{'U' if pyarrow.types.is_unsigned_integer(kind) else ''}Int{kind.bit_width}"


def from_frame(frame: pandas.DataFrame, moves_rows: bool, names: list[str] | None) -> pyarrow.Table:
    """`names` are the file's columns, if those are settled."""
    try:
        stores_index = _stores_index(frame, moves_rows, names)
        return pyarrow.Table.from_pandas(frame, preserve_index=stores_index)
    except (ValueError, TypeError, NotImplementedError, OverflowError) as error:
        reasons = "; ".join(map(str, error.args))
        raise InvalidArgument(f"the frame has no Arrow form: {reasons}") from error


def _stores_index(
    frame: pandas.DataFrame, moves_rows: bool, names: list[str] | None
) -> bool | None:
    """None keeps a RangeIndex as its bounds, which would not follow rows that move."""
    if names is None:
        return (moves_rows and not frame.index.identical(pandas.RangeIndex(len(frame)))) or None
    if any(
        name in frame.index.names or _UNNAMED_LEVEL.fullmatch(name)
        for name in names[frame.shape[1] :]
    ):
        return True
    return None if _has_named_index(frame) else False


def _has_named_index(frame: pandas.DataFrame) -> bool:
    return any(name is not None for name in frame.index.names)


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
    schema = pyarrow.Schema.from_pandas(sample, preserve_index=_has_named_index(sample))
    for name, kind in types.items():
        if name not in schema.names:
            raise InvalidArgument(f"schema names {name!r}, which is no column of the frame")
        if not isinstance(kind, pyarrow.DataType):
            raise _checks.wrong_type(f"schema[{name!r}]", "a type of pyarrow", kind)
    dtypes = [*sample.dtypes, *(level.dtype for level in _levels(sample))]
    fields = [
        field.with_type(types.get(field.name, _roomy(field.type, dtype)))
        for field, dtype in zip(schema, dtypes, strict=False)
    ]
    notes = schema.pandas_metadata
    for column in notes["columns"]:
        _drop_unreadable_dtype(column)
    return pyarrow.schema(fields, {**schema.metadata, b"pandas": json.dumps(notes)})


def _levels(frame: pandas.DataFrame) -> list[pandas.Index]:
    return [frame.index.get_level_values(level) for level in range(frame.index.nlevels)]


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
    level_count = len(index_columns(schema))
    expected = schema.names[: len(schema) - level_count]
    if (names := list(map(str, frame.columns))) != expected:
        raise InvalidArgument(f"a partition has the columns {names}, but the frame has {expected}")
    if level_count not in (0, frame.index.nlevels):
        raise InvalidArgument(
            f"a partition's index has {frame.index.nlevels} levels, but the frame's {level_count}"
        )
    columns += _levels(frame) if level_count else []
    arrays = [_to_array(*pair) for pair in zip(columns, schema, strict=True)]
    return pyarrow.Table.from_arrays(arrays, schema=schema)


def _to_array(values: Any, field: pyarrow.Field) -> Any:
    try:
        return pyarrow.array(values, field.type, from_pandas=True)
    except pyarrow.ArrowException as error:
        raise InvalidArgument(
            f'the values of "{field.name}" are not {field.type}; give their type in schema: {error}'
        ) from error
