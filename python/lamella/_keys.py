"""The options `keys`, `aad_prefix` and `encrypt`. No message here shows what was given."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from functools import partial
from typing import Literal, Protocol, TypeAlias, TypedDict

from lamella import _checks, _core
from lamella._errors import InvalidArgument


class KeyService(Protocol):
    """Encrypts keys with master keys that it keeps to itself, as a KmsClient of pyarrow does."""

    def wrap_key(self, key: bytes, master_key_id: str, /) -> str | bytes: ...

    def unwrap_key(self, wrapped: str, master_key_id: str, /) -> bytes | None: ...


Keys: TypeAlias = (
    Mapping[str, bytes]
    | Mapping[bytes, bytes]
    | Callable[[bytes], bytes | None]
    | KeyService
    | _checks.Path
)


class Encryption(TypedDict, total=False):
    """Described in docs/encryption.md. Only `footer` must be given."""

    footer: str
    columns: Mapping[str, str] | None
    algorithm: Literal["AES_GCM_V1", "AES_GCM_CTR_V1"] | None
    plaintext_footer: bool | None
    aad_prefix: str | bytes | None
    store_aad_prefix: bool | None
    wrapping: Literal["auto", "none", "single", "double"] | None


_provided: _core.Keys | None = None


def provide_keys(keys: Keys | None) -> None:
    """Gives keys to the scans and datasets that are unpickled in this process from now on.

    A pickle holds no key, so call this in each worker. It is not needed if `keys` was the path of a
    file that the workers can read. Only pickles that were made with keys get these. None takes
    them back.
    """
    global _provided
    _provided = None if keys is None else to_native(keys)


def with_provided_keys(options: _core.ReadOptions | _core.WriteOptions) -> None:
    if _provided is not None:
        _core.set_keys(options, _provided)


def for_unpickling() -> _core.ReadOptions:
    options = _core.ReadOptions()
    with_provided_keys(options)
    return options


def to_native(keys: object) -> _core.Keys:
    if isinstance(keys, _core.Keys):
        return keys
    if isinstance(keys, Mapping):
        return _core.Keys.by_id(
            {as_bytes("each id in keys", name): _key(key) for name, key in keys.items()}
        )
    if isinstance(keys, str | os.PathLike):
        return _core.Keys.file(_checks.path("keys", keys))
    if hasattr(keys, "unwrap_key") or hasattr(keys, "wrap_key"):
        return _core.Keys.service(partial(_unwrap, keys), partial(_wrap, keys))
    if callable(keys):
        return _core.Keys.function(partial(_ask, keys))
    raise _checks.wrong_type("keys", "a dict by id, a function, a key service or a path", keys)


def set_encrypt(options: _core.WriteOptions, encrypt: object) -> None:
    if encrypt is False or isinstance(encrypt, str):
        return _core.set_encrypt(
            options, "none" if encrypt is False else _text("encrypt", encrypt), b""
        )
    if not isinstance(encrypt, Mapping):
        raise _checks.wrong_type("encrypt", "a dict, a key's id or False", encrypt)
    import json

    members = {name: value for name, value in encrypt.items() if value is not None}
    prefix = as_bytes("aad_prefix", members.pop("aad_prefix", b""))
    if "columns" in members:
        columns = _checks.mapping("columns in encrypt", members["columns"])
        members["columns"] = {_text("each column", name): key for name, key in columns.items()}
    named = {_text("each name in encrypt", name): value for name, value in members.items()}
    _core.set_encrypt(options, json.dumps(named, default=partial(_text, "a key's id")), prefix)


def as_bytes(name: str, value: object) -> bytes:
    if isinstance(value, str):
        return value.encode(errors="surrogateescape")
    if not isinstance(value, bytes | bytearray | memoryview):
        raise _checks.wrong_type(name, "a string or bytes", value)
    return bytes(value)


def _text(name: str, value: object) -> str:
    given = as_bytes(name, value)
    text = given.decode(errors="replace")
    if text.encode() != given:
        raise InvalidArgument(f"{name} is not valid Unicode")
    return text


def _key(value: object) -> bytes:
    if not isinstance(value, bytes | bytearray | memoryview):
        raise _checks.wrong_type("a key", "bytes", value)
    return bytes(value)


def _ask(function: Callable[..., object], *arguments: object) -> bytes | None:
    """A KeyError says what None does, so that a dict's `__getitem__` serves as the function."""
    try:
        key = function(*arguments)
    except KeyError:
        return None
    return None if key is None else _key(key)


def _method(service: object, name: str) -> Callable[..., object]:
    method: Callable[..., object] | None = getattr(service, name, None)
    if method is None:
        raise InvalidArgument(f"the key service has no method {name}")
    return method


def _unwrap(service: object, wrapped: bytes, master_key_id: bytes) -> bytes | None:
    texts = (text.decode(errors="replace") for text in (wrapped, master_key_id))
    return _ask(_method(service, "unwrap_key"), *texts)


def _wrap(service: object, key: bytes, master_key_id: bytes) -> bytes:
    wrapped = _method(service, "wrap_key")(key, master_key_id.decode(errors="replace"))
    return _text("what wrap_key returns", wrapped).encode()
