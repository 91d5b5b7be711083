"""Bounds on what untrusted input may ask for."""

from __future__ import annotations

from functools import partial
from typing import TypedDict

from lamella import _checks, _core


class Limits(TypedDict, total=False):
    """Described in docs/safety.md. None leaves a limit as it is."""

    footer_bytes: int | None
    schema_depth: int | None
    schema_fields: int | None
    values_per_byte: int | None
    page_bytes: int | None
    compression_ratio: int | None
    value_bytes: int | None
    expression_depth: int | None
    expression_bytes: int | None
    record_bytes: int | None


_LIMIT_CHECKS = dict.fromkeys(Limits.__annotations__, partial(_checks.count, least=1))


def limits(name: str, value: object, base: _core.Limits) -> _core.Limits:
    """Lays the given limits over `base`."""
    given = {
        _checks.text(f"each key of {name}", key): item
        for key, item in _checks.mapping(name, value).items()
    }
    _checks.assign(base, given, _LIMIT_CHECKS)
    return base
