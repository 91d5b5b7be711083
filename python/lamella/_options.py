"""Turns keywords into the core's options, by the core's own tables of them."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from typing import TypeAlias

from lamella import _checks, _core, _keys
from lamella._errors import InvalidArgument, WrongType
from lamella._option_values import checked, secret
from lamella._storage_options import credentials_function, respelled

_Keywords: TypeAlias = Mapping[str, object]
_Table: TypeAlias = Mapping[str, _core.OptionInfo]


def _by_name(native: type[_core._Options]) -> _Table:
    return {option.name: option for option in native.table()}


def _names_in(table: _Table, group: _core.OptionGroup) -> list[str]:
    return [name for name, option in table.items() if option.group is group]


_READ = _by_name(_core.ReadOptions)
_WRITE = _by_name(_core.WriteOptions)
_INPUT = _by_name(_core.InputOptions)
# Each of these keywords takes a dict of further options.
_NESTED = {"storage_options": _by_name(_core.StorageOptions), "limits": _by_name(_core.Limits)}

_READ_KEYWORDS = (*_READ, *_INPUT, *_NESTED, "progress", "keys", "aad_prefix")
_WRITE_KEYWORDS = (*_WRITE, "storage_options", "keys", "encrypt")
_TABLE_KEYWORDS = (
    *_names_in(_READ, _core.OptionGroup.table),
    "storage_options",
    "keys",
    "aad_prefix",
)
# The write options that also suit reading, and output in any format.
SHARED_KEYWORDS = (*_names_in(_WRITE, _core.OptionGroup.run), "storage_options", "keys")
# The read options that `convert` takes besides those.
_CONVERT_KEYWORDS = ("limits", "aad_prefix", "require_encryption", "binary_as_text")


def read_options(keywords: _Keywords, base: _core.ReadOptions | None = None) -> _core.ReadOptions:
    """Lays the keywords over `base`, which holds an open table's options, or over the defaults."""
    _check_names(keywords, _READ_KEYWORDS)
    if base is not None:
        for name in _TABLE_KEYWORDS:
            if keywords.get(name) is not None:
                raise InvalidArgument(f"{name} is for lamella.open, not for one of its scans")
    native = _core.ReadOptions() if base is None else base.copy()
    _assign(native, _READ, keywords)
    if any(keywords.get(name) is not None for name in _INPUT):
        parsing = _core.InputOptions()
        _assign(parsing, _INPUT, only(keywords, _INPUT))
        native.input = parsing
    if (progress := keywords.get("progress")) is not None:
        if not callable(progress):
            raise _checks.wrong_type("progress", "a function", progress)
        native.progress = progress
    if (keys := keywords.get("keys")) is not None:
        _core.set_keys(native, _keys.to_native(keys))
    if (prefix := keywords.get("aad_prefix")) is not None:
        _core.set_aad_prefix(native, _keys.as_bytes("aad_prefix", prefix))
    return native


def write_options(keywords: _Keywords) -> _core.WriteOptions:
    if "aad_prefix" in keywords:
        raise WrongType(
            "aad_prefix is no write option; put it in encrypt for the files that are written, or "
            "in read_options for those that are read"
        )
    _check_names(keywords, _WRITE_KEYWORDS)
    native = _core.WriteOptions()
    _assign(native, _WRITE, keywords)
    if (keys := keywords.get("keys")) is not None:
        _core.set_keys(native, _keys.to_native(keys))
    if (encrypt := keywords.get("encrypt")) is not None:
        _keys.set_encrypt(native, encrypt)
    return native


def convert_options(
    keywords: _Keywords, for_input: _Keywords
) -> tuple[_core.InputOptions, _core.WriteOptions]:
    """Divides the keywords of `convert`. `for_input` has them too, and may add storage options."""
    _check_names(keywords, (*_INPUT, *_WRITE_KEYWORDS, *_CONVERT_KEYWORDS))
    native = _core.InputOptions()
    _assign(native, _INPUT, only(keywords, _INPUT))
    native.read = read_options(only(for_input, (*SHARED_KEYWORDS, *_CONVERT_KEYWORDS)))
    return native, write_options(only(keywords, _WRITE_KEYWORDS))


def only(keywords: _Keywords, names: Collection[str]) -> dict[str, object]:
    return {name: value for name, value in keywords.items() if name in names}


def _assign(native: _core._Options, table: _Table, keywords: _Keywords) -> None:
    """Sets the options of the table and the nested ones. None leaves an option as it is."""
    for name, value in keywords.items():
        if value is not None and name in table:
            native.set(table[name], checked(table[name], value))
        elif value is not None and name in _NESTED:
            nested = dict(_checks.mapping(name, value))
            if name == "storage_options":
                nested = respelled(nested, _NESTED[name])
                if (function := nested.pop("credentials", None)) is not None:
                    _core.set_credentials(getattr(native, name), credentials_function(function))
            _check_names((secret(f"each key of {name}", key) for key in nested), _NESTED[name])
            _assign(getattr(native, name), _NESTED[name], nested)


def _check_names(given: Iterable[str], known: Collection[str]) -> None:
    for name in given:
        if name not in known:
            import difflib

            near = difflib.get_close_matches(name, known, n=1)
            hint = f"did you mean {near[0]!r}?" if near else f"the options are {', '.join(known)}"
            if name == "revision":
                hint = "a revision goes in the URL, as in hf://datasets/OWNER/NAME@REVISION/"
            raise WrongType(f"unknown option {name!r}; {hint}")
