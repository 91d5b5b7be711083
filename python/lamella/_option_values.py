"""Checks an option's value by the kind that the core's table gives it."""

from __future__ import annotations

import datetime
import math
from collections.abc import Callable, Mapping
from functools import partial

from lamella import _checks
from lamella._core import OptionInfo
from lamella._core import OptionKind as Kind
from lamella._errors import InvalidArgument


def checked(option: OptionInfo, value: object) -> object:
    """Returns the value in the form that the core's `set` takes."""
    name = option.name
    match option.kind:
        case Kind.switch:
            return _checks.flag(name, value)
        case Kind.integer if name == "version" and isinstance(value, str):
            wanted = "a number (for an Iceberg tag or branch, that of its snapshot)"
            raise _checks.wrong_type(name, wanted, value)
        case Kind.integer | Kind.size:
            check = _checks.size if option.kind is Kind.size else _checks.count
            return check(name, value, option.least, min(option.most, _checks.MAX_COUNT))
        case Kind.seconds:
            return _seconds(name, value)
        case Kind.character:
            return _character(name, value)
        case Kind.text if name == "as_of" and isinstance(value, datetime.date):
            return value.isoformat()
        case Kind.text if name == "as_of" and not isinstance(value, str):
            raise _checks.wrong_type(name, "a datetime, a date or a string", value)
        case Kind.text:
            return secret(name, value)
        case Kind.path:
            return _checks.path(name, value)
        case Kind.choice:
            return _checks.one_of(name, value, option.choices)
        case Kind.choices:
            each = partial(_checks.one_of, f"each of {name}", choices=option.choices)
            return [each(item) for item in _checks.names(name, value)]
        case Kind.column_names | Kind.texts:
            return _checks.names(name, value)
        case Kind.headers:
            return _pairs(name, value, partial(secret, f"each name and value of {name}"))
        case Kind.key_values:
            return _pairs(name, value, partial(_encoded, f"each key and value of {name}"))
        case Kind.type_names:
            return _checks.by_column(name, value, _checks.text)
        case Kind.types:
            return _checks.by_column(name, value, _checks.column_type)
        case Kind.table_schema:
            return _checks.schema(name, value)
        case Kind.column_choice:
            if not isinstance(value, Mapping):
                return _checks.one_of(f"{name}, if not a dict by column,", value, option.choices)
            each = partial(_checks.one_of, choices=option.column_choices)
            return _checks.by_column(name, value, each)


def secret(name: str, value: object) -> str:
    """Checks a string, and never shows it in a message."""
    if not isinstance(value, str):
        raise _checks.wrong_type(name, "a string", value)
    if any("\ud800" <= character <= "\udfff" for character in value):
        raise InvalidArgument(f"{name} is not valid Unicode")
    return value


def _seconds(name: str, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise _checks.wrong_type(name, "a number", value)
    if not 0 < value < math.inf:
        raise InvalidArgument(f"{name} must be above 0 and finite")
    return float(min(value, 2**31))


def _character(name: str, value: object) -> str:
    text = _checks.text(name, value)
    if len(text) != 1 or not text.isascii():
        raise InvalidArgument(f"{name} must be one ASCII character, not {text!r}")
    return text


def _encoded(name: str, value: object) -> bytes:
    return value if isinstance(value, bytes) else _checks.text(name, value).encode()


def _pairs(name: str, value: object, check: Callable[[object], object]) -> dict[object, object]:
    return {check(key): check(item) for key, item in _checks.mapping(name, value).items()}
