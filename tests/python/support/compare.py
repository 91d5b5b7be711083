"""Exact comparison of Arrow data: floats by their bits, whatever the layout of strings."""

import pyarrow as pa
import pyarrow.compute as pc

_STRINGS = [pa.string(), pa.large_string(), pa.string_view()]
_STRINGS += [pa.binary(), pa.large_binary(), pa.binary_view()]
_BITS = {pa.float16(): pa.uint16(), pa.float32(): pa.uint32(), pa.float64(): pa.uint64()}


def assert_same_table(actual, expected):
    assert actual.schema.equals(expected.schema), (
        f"{actual.schema}\n--- is not ---\n{expected.schema}"
    )
    assert_same_values(actual, expected)


def assert_same_values(actual, expected):
    assert actual.column_names == expected.column_names
    assert actual.num_rows == expected.num_rows
    for name, left, right in zip(
        actual.column_names, actual.columns, expected.columns, strict=True
    ):
        _compare(left, right, name)


def _compare(actual, expected, path):
    actual, expected = _plain(actual), _plain(expected)
    _assert_equal(actual.is_valid(), expected.is_valid(), f"the validity of {path}")
    if pa.types.is_struct(actual.type):
        for field, left, right in zip(
            actual.type, actual.flatten(), expected.flatten(), strict=True
        ):
            _compare(left, right, f"{path}.{field.name}")
    elif pa.types.is_nested(actual.type):
        lengths = (_lengths(lists) for lists in (actual, expected))
        _assert_equal(*lengths, f"the lengths of {path}")
        _compare(_each(actual, pc.list_flatten), _each(expected, pc.list_flatten), f"{path}[]")
    else:
        _assert_equal(actual, expected, path)


def _lengths(lists):
    return pc.list_value_length(lists).cast(pa.int64())


def _entries(maps):
    type_, buffers = pa.list_(maps.type.field(0)), maps.buffers()[:2]
    return pa.Array.from_buffers(type_, len(maps), buffers, -1, maps.offset, [maps.values])


def _each(column, change):
    chunks = column.chunks or [pa.nulls(0, column.type)]
    return pa.chunked_array([change(chunk) for chunk in chunks])


def _plain(column):
    """The column in a form that `equals` compares exactly."""
    type_ = column.type
    if isinstance(type_, pa.BaseExtensionType):
        return _plain(_each(column, lambda chunk: chunk.storage))
    if pa.types.is_dictionary(type_):
        return _plain(_each(column, lambda chunk: chunk.dictionary_decode()))
    if pa.types.is_map(type_):
        return _each(column, _entries)
    if type_ in _BITS:
        return _each(column, lambda chunk: chunk.view(_BITS[type_]))
    return column.cast(pa.large_binary()) if type_ in _STRINGS else column


def _assert_equal(actual, expected, what):
    if actual.equals(expected):
        return
    assert actual.type == expected.type, what
    same, differs = 0, len(actual)
    while differs - same > 1:
        middle = (same + differs) // 2
        same, differs = (
            (middle, differs) if actual[:middle].equals(expected[:middle]) else (same, middle)
        )
    raise AssertionError(
        f"{what} first differs at {same} of {len(actual)}:\n"
        f"{actual[same:differs]}\n--- is not ---\n{expected[same:differs]}"
    )
