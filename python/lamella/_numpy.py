"""Columns as NumPy arrays. Imported on first use, since NumPy is optional."""

import decimal
import json
import re
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lamella import _core
from lamella._errors import Unsupported

_FLOATS = {"halffloat": "float16", "float": "float32", "double": "float64"}
_LISTS = ("list", "large_list", "fixed_size_list")
_NUMBERS = re.compile(r"bool|u?int\d+|halffloat|float|double")


def column_to_numpy(array: _core.Array, tensor_layout: bytes | None) -> NDArray[Any]:
    """`tensor_layout` is the metadata of a fixed_shape_tensor, if the column is one."""
    values = _with_lists_as_dimensions(array)
    if tensor_layout is None:
        return values
    try:
        return _as_tensors(values, json.loads(tensor_layout))
    except (AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
        raise Unsupported(f"a fixed_shape_tensor does not fit its metadata: {error!r}") from error


def _as_tensors(rows: NDArray[Any], layout: dict[str, Any]) -> NDArray[Any]:
    shape = layout["shape"]
    axes = layout.get("permutation") or range(len(shape))
    if rows.dtype != object:
        return rows.reshape(len(rows), *shape).transpose(0, *(axis + 1 for axis in axes))
    tensors = np.ma.getdata(rows)
    for index, row in enumerate(tensors):
        if row is not None:
            tensors[index] = row.reshape(shape).transpose(axes)
    return rows


def _with_lists_as_dimensions(array: _core.Array) -> NDArray[Any]:
    """Lists of numbers that have one length become a further dimension, at any depth."""
    shape, inner = [array.size()], array
    while _kind_of(inner)[0] in _LISTS and (length := inner.common_length()) is not None:
        shape.append(length)
        inner = inner.flattened()
    if inner is not array and _NUMBERS.fullmatch(inner.type()):
        return to_numpy(inner).reshape(shape)
    return to_numpy(array)


def is_tensor(values: NDArray[Any]) -> bool:
    """Whether DLPack can describe the values."""
    return values.dtype.kind in "biuf" and not isinstance(values, np.ma.MaskedArray)


def why_no_tensor(array: _core.Array) -> str:
    """Names what keeps DLPack from describing a column that it cannot describe."""
    if array.null_count():
        return "it holds a null"
    if _kind_of(array)[0] not in _LISTS:
        return "its values are neither numbers nor booleans"
    if array.common_length() is None:
        return "its lists differ in length"
    return why_no_tensor(array.flattened())


class Tensor:
    """Offers a read-only array by DLPack, also to consumers that NumPy would refuse."""

    def __init__(self, values: NDArray[Any]) -> None:
        self._values = values

    def __dlpack__(self, **request: Any) -> object:
        # Before version 1, a consumer cannot be told to leave the memory alone, and gets a copy.
        is_told = (request.get("max_version") or (0, 0))[0] >= 1 or request.get("copy") is False
        return (self._values if is_told else self._values.copy()).__dlpack__(**request)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._values.__dlpack_device__()


def to_numpy(array: _core.Array) -> NDArray[Any]:
    values = _values(array)
    if not array.null_count():
        return values
    nulls = np.frombuffer(array.nulls(), bool)
    if values.dtype == object:
        np.ma.getdata(values)[nulls] = None
    return np.ma.MaskedArray(values, nulls)


def _kind_of(array: _core.Array) -> list[str]:
    """The name of the array's type, and then its parameters."""
    return re.split(r"[<(\[\],]", array.type())


def _values(array: _core.Array) -> NDArray[Any]:
    """Null slots hold anything."""
    kind, *parameters = _kind_of(array)
    match kind:
        case "null":
            return np.full(array.size(), None)
        case "bool":
            return np.frombuffer(array.booleans(), bool)
        case "date32":
            return _view(array, "int32").astype("datetime64[D]")
        case "date64" | "timestamp":
            return _view(array, f"datetime64[{parameters[0]}]")
        case "time32":
            return _view(array, "int32").astype(f"timedelta64[{parameters[0]}]")
        case "time64" | "duration":
            return _view(array, f"timedelta64[{parameters[0]}]")
        case "decimal32" | "decimal64" | "decimal128" | "decimal256":
            return _decimals(array)
        case "string" | "large_string" | "string_view":
            return _objects(array.strings())
        case "binary" | "large_binary" | "binary_view" | "fixed_size_binary":
            return _objects(array.blobs())
        case "list" | "large_list" | "fixed_size_list" | "map":
            elements = to_numpy(array.flattened())
            return _objects(elements[span] for span in array.elements())
        case "struct":
            return _structs(array)
        case "dictionary":
            return _decoded(array)
    return _view(array, _FLOATS.get(kind, kind))


def _view(array: _core.Array, name: str) -> NDArray[Any]:
    dtype = np.dtype(name)
    return array.values(dtype.itemsize).view(dtype) if array.size() else np.empty(0, dtype)


def _objects(items: Iterable[object]) -> NDArray[Any]:
    return np.fromiter(items, object)


def _decimals(array: _core.Array) -> NDArray[Any]:
    exponent = -array.scale()
    unscaled = (int.from_bytes(blob or b"", "little", signed=True) for blob in array.blobs())
    # Parsing is exact, where arithmetic would round to the context's precision.
    return _objects(decimal.Decimal(f"{digits}e{exponent}") for digits in unscaled)


def _structs(array: _core.Array) -> NDArray[Any]:
    rows: list[dict[str, object]] = [{} for _ in range(array.size())]
    for index, name in enumerate(array.child_names()):
        for row, value in zip(rows, to_numpy(array.child(index)), strict=True):
            row[name] = None if value is np.ma.masked else value
    return _objects(rows)


def _decoded(array: _core.Array) -> NDArray[Any]:
    entries = to_numpy(array.child(0))
    if not len(entries):
        return np.zeros(array.size(), entries.dtype)
    return entries.take(np.frombuffer(array.dictionary_indices(), np.intp))
