"""What users may name as the thing to read."""

from __future__ import annotations

import io
import mmap
import os
import threading
import weakref
from collections.abc import Sequence
from typing import Any, Protocol, TypeAlias

from lamella import _checks, _core
from lamella._errors import InvalidArgument, Unsupported


class BinaryFile(Protocol):
    def read(self, size: int, /) -> bytes | None: ...
    def seek(self, offset: int, whence: int = ..., /) -> object: ...
    def tell(self) -> int: ...


_OneSource: TypeAlias = (
    str | os.PathLike[str] | bytes | bytearray | memoryview | mmap.mmap | BinaryFile
)
Source: TypeAlias = _OneSource | Sequence[_OneSource]


def to_source(source: Any) -> _core.Source:
    if isinstance(source, list | tuple):
        if not source:
            raise InvalidArgument("the list of sources is empty")
        if len(source) > 1:
            raise Unsupported("reading several files as one table is not supported")
        source = source[0]
    if isinstance(source, str | os.PathLike):
        return _from_path(os.fsdecode(source))
    try:
        view = memoryview(source)
    except TypeError:
        return _from_file(source)
    if not view.c_contiguous:
        raise InvalidArgument("a source in memory must be contiguous")
    return _core.Source.memory(view)


def encode_path(path: str) -> bytes:
    try:
        if "\0" not in path:
            return os.fsencode(path)
    except UnicodeEncodeError:
        pass
    raise InvalidArgument(f"{path!r} is not a valid path")


def _from_path(path: str) -> _core.Source:
    encoded = encode_path(path)
    if "://" in path and not os.path.lexists(path):
        # The rest of a URL may hold a password or a signature.
        raise Unsupported(f"reading from {path.partition('://')[0]}:// URLs is not supported")
    if any(wildcard in path for wildcard in "*?[") and not os.path.lexists(path):
        raise Unsupported(f"{path}: no such file, and glob patterns are not supported")
    return _core.Source.path(encoded)


def _from_file(file: Any) -> _core.Source:
    if not all(hasattr(file, method) for method in ("read", "seek", "tell")):
        raise _checks.wrong_type("source", "a path, bytes or a seekable binary file", file)
    if isinstance(file, io.TextIOBase):
        raise InvalidArgument("the source file must be opened in binary mode")
    if getattr(file, "closed", False):
        raise InvalidArgument("the source file is closed")
    if hasattr(file, "seekable") and not file.seekable():
        raise InvalidArgument("the source file must be seekable; read it into bytes first")
    name = getattr(file, "name", None)
    label = name if isinstance(name, str | bytes) else f"<{type(file).__name__}>"
    with _shared_files_lock:
        shared = _shared_files.setdefault(id(file), _SharedFile(file))
    return _core.Source.callback(os.fsencode(label), shared.size(), shared.read)


class _SharedFile:
    """A file has one position, so all threads of all its scans take turns under one lock."""

    def __init__(self, file: BinaryFile) -> None:
        self._file = file
        self._lock = threading.Lock()

    def size(self) -> int:
        with self._lock:
            self._file.seek(0, os.SEEK_END)
            return _checks.count("the source file's size", self._file.tell())

    def read(self, offset: int, length: int) -> bytes:
        """Returns fewer bytes only at the end of the file."""
        parts = []
        with self._lock:
            self._file.seek(offset)
            while length > 0 and (part := self._file.read(length)):
                parts.append(part)
                length -= len(part)
        return b"".join(parts)


# By the file's id, which cannot be reused while the entry keeps the file alive.
_shared_files: weakref.WeakValueDictionary[int, _SharedFile] = weakref.WeakValueDictionary()
_shared_files_lock = threading.Lock()
