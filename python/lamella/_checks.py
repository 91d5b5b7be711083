"""Checks of arguments. Each takes the argument's name, for its message, and returns the value."""

from __future__ import annotations

import array
import enum
import importlib
import operator
import os
import sys
from collections.abc import Callable, Collection, Mapping
from typing import Any, Protocol, TypeAlias, TypeVar

from lamella import _core
from lamella._errors import InvalidArgument, MissingPackage, WrongType

_Enum = TypeVar("_Enum", bound=enum.Enum)

MAX_COUNT = 2**63 - 1

Path: TypeAlias = str | os.PathLike[str] | os.PathLike[bytes]


class HasArrowSchema(Protocol):
    def __arrow_c_schema__(self) -> object: ...


def wrong_type(name: str, expected: str, value: object) -> WrongType:
    return WrongType(f"{name} must be {expected}, not {type(value).__name__}")


def _shown(value: object) -> str:
    """A value for a message, unless it holds a URL, which may have a password or a signature."""
    return "text with a URL" if ":/" in repr(value) else repr(value)


def is_instance(value: object, module: str, name: str) -> bool:
    """Tests for a class without importing its module, which any instance has done already."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def require(package: str, user: str) -> Any:
    """Imports an optional package for the function called `user`."""
    try:
        return importlib.import_module(package)
    except ModuleNotFoundError as error:
        if error.name != package:
            raise
        raise MissingPackage(f"{user} needs {package}: pip install {package}") from None


def count(name: str, value: Any, least: int = 0, most: int = MAX_COUNT) -> int:
    if isinstance(value, bool):
        raise wrong_type(name, "an integer", value)
    try:
        number = operator.index(value)
    except TypeError:
        raise wrong_type(name, "an integer", value) from None
    if number < least:
        raise InvalidArgument(f"{name} must be at least {least}, not {number}")
    if number > most:
        raise InvalidArgument(f"{name} must be at most {most}, not {number}")
    return number


def size(name: str, value: Any, least: int = 0, most: int = MAX_COUNT) -> int:
    """A number of bytes, or text such as "64MiB"."""
    number = _core.parse_size(text(name, value)) if isinstance(value, str) else value
    if number is None:
        raise InvalidArgument(
            f"{name} must be a size such as 4096, '64MiB' or '1.5GB', not {_shown(value)}"
        )
    return count(name, number, least, most)


def flag(name: str, value: object) -> bool:
    if not isinstance(value, bool) and not is_instance(value, "numpy", "bool_"):
        raise wrong_type(name, "True or False", value)
    return bool(value)


def text(name: str, value: object) -> str:
    if not isinstance(value, str):
        raise wrong_type(name, "a string", value)
    try:
        value.encode()
    except UnicodeEncodeError:
        raise InvalidArgument(f"{name} is not valid Unicode: {_shown(value)}") from None
    return value


def condition(value: object) -> str:
    """The text of `where`."""
    if is_instance(value, "pyarrow._compute", "Expression"):
        raise WrongType("where must be SQL text; give pyarrow's expression to scan as filters=")
    return text("where", value)


def path(name: str, value: object) -> bytes:
    """Expands a leading ~, as pandas and pyarrow do."""
    if not isinstance(value, str | os.PathLike):
        raise wrong_type(name, "a path", value)
    try:
        if b"\0" not in (encoded := os.fsencode(value)):
            return os.path.expanduser(encoded)
    except UnicodeEncodeError:
        pass
    raise InvalidArgument(f"{name} is not a valid path: {_shown(value)}")


def schema(name: str, value: Any) -> _core.Schema:
    if isinstance(value, _core.Schema):
        return value
    if hasattr(value, "__arrow_c_schema__"):
        return _core.import_schema(value.__arrow_c_schema__())
    if not isinstance(value, Mapping):
        raise wrong_type(name, "an Arrow schema (with __arrow_c_schema__) or a dict", value)
    return _core.schema_of(by_column(name, value, _name_or_capsule))


def _name_or_capsule(name: str, value: Any) -> object:
    if isinstance(value, str):
        return text(name, value)
    if not hasattr(value, "__arrow_c_schema__"):
        raise wrong_type(name, "the name of a SQL type, or an Arrow type", value)
    return value.__arrow_c_schema__()


def column_type(name: str, value: Any) -> _core.Type:
    given = _name_or_capsule(name, value)
    return _core.Type.parse(given) if isinstance(given, str) else _core.Type.from_arrow(given)


def by_column(
    name: str, value: object, check: Callable[[str, object], object]
) -> dict[str, object]:
    return {
        text(f"each key of {name}", column): check(f"{name}[{column!r}]", item)
        for column, item in mapping(name, value).items()
    }


def mapping(name: str, value: object) -> Mapping[Any, Any]:
    if not isinstance(value, Mapping):
        raise wrong_type(name, "a dict", value)
    return value


def one_of(name: str, value: object, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise InvalidArgument(
            f"{name} must be one of {', '.join(map(repr, choices))}, not {_shown(value)}"
        )
    return value


def choice(name: str, value: object, choices: type[_Enum]) -> _Enum:
    return choices[one_of(name, value, choices.__members__)]


def items(name: str, value: Any) -> list[Any]:
    """Any iterable but those that are seldom meant as one: strings and mappings."""
    if isinstance(value, str | bytes | bytearray | Mapping):
        raise wrong_type(name, "a list", value)
    try:
        iterator = iter(value)
    except TypeError:
        raise wrong_type(name, "a list", value) from None
    return list(iterator)


def tuples(name: str, value: object, size: int) -> list[list[Any]]:
    rows = [items(f"each of {name}", row) for row in items(name, value)]
    if any(len(row) != size for row in rows):
        raise InvalidArgument(f"each of {name} must have {size} items")
    return rows


def names(name: str, value: object) -> list[str]:
    """A list of strings, for which a single one may stand."""
    listed = [value] if isinstance(value, str) else items(name, value)
    return [text(f"each of {name}", item) for item in listed]


def row_numbers(name: str, value: Any) -> bytes:
    """Integers that are not negative, packed as native 64-bit words."""
    is_numpy = is_instance(value, "numpy", "ndarray")
    if is_numpy and value.ndim > 1:
        raise WrongType(f"{name} must have one dimension, not {value.ndim}")
    is_arrow = is_instance(value, "pyarrow", "Array") or is_instance(
        value, "pyarrow", "ChunkedArray"
    )
    if is_arrow and value.null_count:
        raise InvalidArgument(f"{name} must not hold nulls")
    if is_numpy and value.ndim == 1 and value.dtype.kind in "iu":
        if is_instance(value, "numpy.ma", "MaskedArray") and value.count() < value.size:
            raise InvalidArgument(f"{name} must not hold masked values")
        count(f"each of {name}", value.min(initial=0))
        return bytes(value.astype("uint64", copy=False).tobytes())
    numbers = items(name, value)
    if numbers:
        count(f"each of {name}", numbers[0])  # A mask of booleans would pass for rows 0 and 1.
    try:
        return array.array("Q", numbers).tobytes()
    except (TypeError, OverflowError):
        return array.array("Q", [count(f"each of {name}", row) for row in numbers]).tobytes()
