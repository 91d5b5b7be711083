"""The keywords that say how a scan is run."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Literal, TypedDict

from lamella import _checks, _core
from lamella._errors import WrongType


class ReadOptions(TypedDict, total=False):
    """Described in docs/python.md. None stands for an option's default."""

    threads: int | None
    batch_rows: int | None
    memory_limit: int | None
    cache_bytes: int | None
    strings: Literal["plain", "view", "dictionary"] | None
    strategy: Literal["auto", "pipelined", "parallel", "eager"] | None
    selection: Literal["auto", "runs", "bitmap"] | None
    pruning: Iterable[Literal["statistics", "bloom", "page_index", "dictionary"]] | None
    int96_unit: Literal["us", "ns", "ms"] | None
    legacy_calendar: Literal["error", "rebase", "ignore"] | None
    verify_checksums: bool | None
    text_as_binary: bool | None
    row_number_column: str | None


Check = Callable[[str, object], object]


def _pruning(name: str, value: object) -> list[_core.Pruning]:
    stages = _checks.names(name, value)
    return [_checks.choice(f"each of {name}", stage, _core.Pruning) for stage in stages]


_READ_CHECKS: dict[str, Check] = {
    "threads": partial(_checks.count, most=2**31 - 1),
    "batch_rows": partial(_checks.count, least=1),
    "memory_limit": _checks.count,
    "cache_bytes": _checks.count,
    "strings": partial(_checks.choice, choices=_core.Strings),
    "strategy": partial(_checks.choice, choices=_core.Strategy),
    "selection": partial(_checks.choice, choices=_core.SelectionForm),
    "pruning": _pruning,
    "int96_unit": partial(
        _checks.choice, choices=(_core.TimeUnit.us, _core.TimeUnit.ns, _core.TimeUnit.ms)
    ),
    "legacy_calendar": partial(_checks.choice, choices=_core.LegacyCalendar),
    "verify_checksums": _checks.flag,
    "text_as_binary": _checks.flag,
    "row_number_column": _checks.text,
}


def assign(native: object, options: Mapping[str, object], checks: Mapping[str, Check]) -> None:
    """Sets the members of a native options object from keywords."""
    for name, value in options.items():
        if name not in checks:
            raise _unknown_option(name, checks)
        if value is not None:
            setattr(native, name, checks[name](name, value))


def _unknown_option(name: str, known: Iterable[str]) -> WrongType:
    import difflib

    nearest = difflib.get_close_matches(name, known, n=1)
    hint = f"did you mean {nearest[0]!r}?" if nearest else f"the options are {', '.join(known)}"
    return WrongType(f"unknown option {name!r}; {hint}")


def read_options(
    options: Mapping[str, object], base: _core.ReadOptions | None = None
) -> _core.ReadOptions:
    """The keywords laid over `base`, or over the defaults."""
    native = _core.ReadOptions() if base is None else base.copy()
    assign(native, options, _READ_CHECKS)
    return native
