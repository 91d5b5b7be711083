"""How to reach remote storage. No message here shows a value, since any may be a secret."""

from __future__ import annotations

import math
from collections.abc import Mapping
from functools import partial
from typing import TypedDict

from lamella import _checks, _core
from lamella._errors import InvalidArgument


class StorageOptions(TypedDict, total=False):
    """Described in docs/remote.md. None stands for an option's default."""

    endpoint: str | None
    region: str | None
    access_key: str | None
    secret_key: str | None
    session_token: str | None
    profile: str | None
    anonymous: bool | None
    headers: Mapping[str, str] | None
    ca_file: _checks.Path | None
    retries: int | None
    timeout_seconds: float | None


def _secret(name: str, value: object) -> str:
    if not isinstance(value, str):
        raise _checks.wrong_type(name, "a string", value)
    if any("\ud800" <= character <= "\udfff" for character in value):
        raise InvalidArgument(f"{name} is not valid Unicode")
    return value


def _headers(name: str, value: object) -> dict[str, str]:
    each = partial(_secret, f"each name and value of {name}")
    return {each(header): each(text) for header, text in _checks.mapping(name, value).items()}


def _seconds(name: str, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise _checks.wrong_type(name, "a number", value)
    if not 0 < value < math.inf:
        raise InvalidArgument(f"{name} must be above 0 and finite")
    return float(min(value, 2**31))


_STORAGE_CHECKS: dict[str, _checks.Check] = {
    "endpoint": _secret,
    "region": _secret,
    "access_key": _secret,
    "secret_key": _secret,
    "session_token": _secret,
    "profile": _secret,
    "anonymous": _checks.flag,
    "headers": _headers,
    "ca_file": _checks.path,
    "retries": partial(_checks.count, most=2**31 - 1),
    "timeout_seconds": _seconds,
}


def storage_options(name: str, value: object) -> _core.StorageOptions:
    options = {
        _secret(f"each key of {name}", key): item
        for key, item in _checks.mapping(name, value).items()
    }
    native = _core.StorageOptions()
    _checks.assign(native, options, _STORAGE_CHECKS)
    return native
