"""Between Arrow's tables and pandas' frames."""

from __future__ import annotations

from bisect import bisect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeAlias

import numpy
import pandas
import pyarrow
from pyarrow import compute

from lamella import _core
from lamella._batch import importing_types
from lamella._category_order import with_one_order
from lamella._errors import InvalidArgument, Unsupported
from lamella._pandas_labels import labels_of
from lamella._pandas_notes import (
    UNNAMED_LEVEL,
    Notes,
    is_text,
    nullable_integer,
    register_extension_types,
)

_LARGEST_EXACT_FLOAT = 2**53
_CONVERSION_ERRORS = (ArithmeticError, LookupError, NotImplementedError, TypeError, ValueError)
_WIDE_INTEGERS = (pyarrow.int64().id, pyarrow.uint64().id)

_Mapper: TypeAlias = Callable[[pyarrow.DataType], Any]


def _nullable_dtype(kind: pyarrow.DataType) -> Any:
    if pyarrow.types.is_integer(kind):
        return nullable_integer(kind)
    if kind in (pyarrow.float32(), pyarrow.float64()):
        return pandas.api.types.pandas_dtype(f"Float{kind.bit_width}")
    if pyarrow.types.is_boolean(kind):
        return pandas.BooleanDtype()
    return pandas.StringDtype() if is_text(kind) else None


# The dtypes of each `dtype_backend`, which win over those that the notes name.
_MAPPERS: dict[str | None, _Mapper | None] = {
    None: None,
    "numpy_nullable": _nullable_dtype,
    "pyarrow": pandas.ArrowDtype,
}


class _Columns(NamedTuple):
    """A table's columns, each known by its place: some in frames already, and the others not."""

    row_count: int
    frames: list[pandas.DataFrame]
    others: pyarrow.Table
    other_places: list[int]


def read_frame(
    rows: _core.Reader, row_count: int | None, notes: Notes, backend: str | None = None
) -> pandas.DataFrame:
    """Gives what `pandas.read_parquet` does, but rounds no integer and survives damaged notes."""
    mapper, names = _MAPPERS[backend], rows.names()
    excluded = set(names) if mapper else notes.unusual_columns().union(notes.index_columns)
    row_count, frames, table, table_places = _read(rows, row_count, names, excluded)
    levels = [names.index(name) for name in notes.index_columns if name in names]
    data = table.select([i for i, place in enumerate(table_places) if place not in levels])
    frames += _to_frames(
        data, [place for place in table_places if place not in levels], notes, mapper
    )
    places = [place for place in range(len(names)) if place not in levels]
    if len(frames) > 1:
        frame = pandas.concat(frames, axis=1).reindex(columns=numpy.array(places))
    else:
        frame = frames[0] if frames else pandas.DataFrame(index=pandas.RangeIndex(row_count))
    frame.columns = labels_of([names[place] for place in places], notes)
    indexes = [
        _to_level(names[place], table.column(table_places.index(place)), notes, mapper)
        for place in levels
    ]
    if len(indexes) > 1:
        frame.index = pandas.MultiIndex.from_arrays(indexes)
    else:
        frame.index = indexes[0] if indexes else notes.range_index(row_count)
    frame.attrs = notes.attrs
    return frame


def _read(
    rows: _core.Reader, row_count: int | None, names: list[str], excluded: set[str]
) -> _Columns:
    """Plain numbers and times go straight into NumPy's matrices, unless they are `excluded`."""
    excluded = excluded.intersection(names)
    row_count, blocks, rest, other_places, masks = _core.read_blocks(rows, row_count, excluded)
    others = _to_table(rest)
    frames = []
    for matrix, places in blocks:
        # Integers whose first null came late need another dtype after all.
        whole = [i for i, place in enumerate(places) if place not in masks]
        for i, place in enumerate(places):
            if place in masks:
                column = pyarrow.array(matrix[i], mask=numpy.frombuffer(masks[place], bool))
                position = bisect(other_places, place)
                others = others.add_column(position, names[place], column)
                other_places.insert(position, place)
        if whole:
            values = matrix if len(whole) == len(places) else matrix[whole]
            frames.append(pandas.DataFrame(values.T, columns=numpy.take(places, whole), copy=False))
    return _Columns(row_count, frames, others, other_places)


def _to_table(rows: _core.Table) -> pyarrow.Table:
    with importing_types():
        reader = pyarrow.RecordBatchReader.from_stream(rows)
        # Only these may be or hold pandas' own types, which take a few milliseconds to register.
        if any(field.metadata or field.type.num_fields for field in reader.schema):
            register_extension_types()
            reader = pyarrow.RecordBatchReader.from_stream(rows)
        return with_one_order(reader.read_all())


@contextmanager
def converting(name: str) -> Iterator[None]:
    """Turns the refusal of a column by pyarrow or pandas into an error that names it."""
    try:
        yield
    except _CONVERSION_ERRORS as error:
        failure = Unsupported(f'column "{name}": pandas cannot hold its values: {error}')
        failure.column = name
        raise failure from error


def _to_frames(
    table: pyarrow.Table, labels: list[int], notes: Notes, mapper: _Mapper | None
) -> list[pandas.DataFrame]:
    """Ordinary columns are converted together, on pyarrow's threads."""
    names, special, text_dtype = table.column_names, {}, _text_dtype()
    for place in _doubtful_places(table, names, notes):
        name, stored = names[place], table.column(place)
        with converting(name):
            values = notes.retyped(name, stored)
            dtype = (mapper and mapper(values.type)) or notes.dtype_of(name, values.type)
            if dtype is None and is_text(values.type):
                dtype = text_dtype
            if (array := _to_special(values, dtype)) is not None:
                special[place] = array
            elif values is not stored:
                special[place] = values.to_pandas()
    ordinary = [place for place in range(len(names)) if place not in special]
    frames = []
    if ordinary:
        frames.append(_to_ordinary(table.select(ordinary) if special else table, mapper))
        frames[0].columns = numpy.take(labels, ordinary)
    if special:
        columns = {labels[place]: array for place, array in special.items()}
        frames.append(pandas.DataFrame(columns, pandas.RangeIndex(table.num_rows), copy=False))
    return frames


def _text_dtype() -> Any:
    """The dtype that pandas gives to text, or None if that is Python's objects."""
    dtype = pandas.api.types.pandas_dtype("str")
    return dtype if isinstance(dtype, pandas.StringDtype) else None


def _doubtful_places(table: pyarrow.Table, names: list[str], notes: Notes) -> list[int]:
    """Returns the columns that may need more than pyarrow's conversion, or can do without it."""
    unusual = notes.unusual_columns()
    return [
        place
        for place, (name, kind) in enumerate(zip(names, table.schema.types, strict=True))
        if name in unusual
        or kind.num_fields
        or is_text(kind)
        or (kind.id in _WIDE_INTEGERS and table.column(place).null_count)
    ]


def _to_ordinary(table: pyarrow.Table, mapper: _Mapper | None) -> pandas.DataFrame:
    names = table.column_names
    plain = table.replace_schema_metadata()
    if len(set(names)) < len(names):
        plain = plain.rename_columns(list(map(str, range(len(names)))))
    try:
        return plain.to_pandas(types_mapper=mapper)
    except _CONVERSION_ERRORS:
        for name, values in zip(names, table.columns, strict=True):
            with converting(name):
                values.to_pandas(types_mapper=mapper)
        raise


def _to_level(
    name: str, stored: pyarrow.ChunkedArray, notes: Notes, mapper: _Mapper | None
) -> pandas.Index:
    with converting(name):
        values = notes.retyped(name, stored)
        array = _to_special(values, mapper and mapper(values.type))
        level = pandas.Index(values.to_pandas() if array is None else array)
    level.name = notes.name_of(name)
    return level


def _to_special(values: pyarrow.ChunkedArray, dtype: Any) -> Any:
    """Returns None where pyarrow's conversion, which turns nullable integers to floats, will do."""
    if dtype is not None:
        return dtype.__from_arrow__(values)
    if pyarrow.types.is_integer(values.type):
        is_at_risk = values.null_count > 0 and _has_large_integer(values)
        return nullable_integer(values.type).__from_arrow__(values) if is_at_risk else None
    leaves = [leaf for chunk in values.chunks if values.type.num_fields for leaf in _leaves(chunk)]
    if any(leaf.null_count for leaf in leaves) and any(map(_has_large_integer, leaves)):
        return values.to_pandas(integer_object_nulls=True)
    return None


def _leaves(array: pyarrow.Array) -> Iterator[pyarrow.Array]:
    """Yields the arrays of 64-bit integers within a nested one."""
    if isinstance(array, pyarrow.ExtensionArray):
        yield from _leaves(array.storage)
    elif isinstance(array, pyarrow.StructArray):
        for child in array.flatten():
            yield from _leaves(child)
    elif array.type.num_fields:
        yield from _leaves(array.values)
    elif array.type in (pyarrow.int64(), pyarrow.uint64()):
        yield array


def _has_large_integer(values: pyarrow.Array | pyarrow.ChunkedArray) -> bool:
    bounds = compute.min_max(values).as_py().values()
    return any(abs(bound or 0) > _LARGEST_EXACT_FLOAT for bound in bounds)


def from_frame(
    frame: pandas.DataFrame, moves_rows: bool, names: list[str] | None, index: bool | None
) -> pyarrow.Table:
    """`names` are the file's columns, if those are settled. `index` is the caller's own choice."""
    try:
        stores_index = _stores_index(frame, moves_rows, names) if index is None else index
        return pyarrow.Table.from_pandas(frame, preserve_index=stores_index)
    except _CONVERSION_ERRORS as error:
        reasons = "; ".join(map(str, error.args))
        raise InvalidArgument(f"the frame has no Arrow form: {reasons}") from error


def _stores_index(
    frame: pandas.DataFrame, moves_rows: bool, names: list[str] | None
) -> bool | None:
    """None keeps a RangeIndex as its bounds, which would not follow rows that move."""
    if names is None:
        return (moves_rows and not frame.index.identical(pandas.RangeIndex(len(frame)))) or None
    if any(
        name in frame.index.names or UNNAMED_LEVEL.fullmatch(name)
        for name in names[frame.shape[1] :]
    ):
        return True
    return None if has_named_index(frame) else False


def has_named_index(frame: pandas.DataFrame) -> bool:
    return any(name is not None for name in frame.index.names)
