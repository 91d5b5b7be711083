"""The parts of one large frame, which must all have the same types whatever values each holds."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import pandas
import pyarrow

from lamella import _checks
from lamella._errors import InvalidArgument
from lamella._pandas import converting, has_named_index
from lamella._pandas_notes import (
    Notes,
    drop_unreadable_dtypes,
    is_text,
    nullable_integer,
    register_extension_types,
)

register_extension_types()


def to_uniform_frame(
    table: pyarrow.Table, notes: Notes, index: str | None, labels: pandas.Index
) -> pandas.DataFrame:
    """Its dtypes follow from the types and notes alone. `labels` has none for `index`."""
    columns = {}
    for field, stored in zip(table.schema, table.columns, strict=True):
        with converting(field.name):
            values = notes.retyped(field.name, stored)
            dtype = _uniform_dtype(field.with_type(values.type), notes)
            columns[field.name] = (
                values.to_pandas() if dtype is None else dtype.__from_arrow__(values)
            )
    frame = pandas.DataFrame(columns, index=pandas.RangeIndex(table.num_rows), copy=False)
    if index is not None:
        frame = frame.set_index(index).rename_axis(notes.name_of(index))
    frame.columns = labels
    frame.attrs = notes.attrs
    return frame


def _uniform_dtype(field: pyarrow.Field, notes: Notes) -> Any:
    """None where pyarrow's choice will do. Dask would take Python objects for strings."""
    kind, types = field.type, pyarrow.types
    if is_text(kind):
        return pandas.StringDtype("pyarrow")
    if (noted := notes.dtype_of(field.name, kind)) is not None:
        return noted
    if getattr(kind, "extension_name", None) in ("pandas.period", "pandas.interval"):
        return None
    if types.is_integer(kind):
        return nullable_integer(kind) if field.nullable else None
    if types.is_boolean(kind):
        return pandas.BooleanDtype() if field.nullable else None
    holds_nulls = (types.is_floating, types.is_timestamp, types.is_duration, types.is_dictionary)
    return None if any(test(kind) for test in holds_nulls) else pandas.ArrowDtype(kind)


def uniform_schema(sample: pandas.DataFrame, given: object) -> pyarrow.Schema:
    """For frames like `sample`, which has no rows. Types in `given` win over its dtypes."""
    if isinstance(given, pyarrow.Schema):
        given = {field.name: field.type for field in given}
    types: Mapping[Any, Any] = {} if given is None else _checks.mapping("schema", given)
    schema = pyarrow.Schema.from_pandas(sample, preserve_index=has_named_index(sample))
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
    return drop_unreadable_dtypes(pyarrow.schema(fields, schema.metadata))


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
    level_count = len(Notes(schema).index_columns)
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
