"""What users may name as the thing to read."""

from __future__ import annotations

import io
import itertools
import mmap
import os
import threading
import weakref
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Protocol, TypeAlias

from lamella import _checks, _core
from lamella._arrow_input import as_arrow, native_reader
from lamella._errors import InvalidArgument, file_changed
from lamella._lake_tables import DeltaTable, IcebergTable, logged_location


class BinaryFile(Protocol):
    def read(self, size: int, /) -> bytes | None: ...
    def seek(self, offset: int, whence: int = ..., /) -> object: ...
    def tell(self) -> int: ...


class ArrowStream(Protocol):
    def __arrow_c_stream__(self, requested_schema: Any = ..., /) -> object: ...


class ArrowBatch(Protocol):
    def __arrow_c_array__(self, requested_schema: Any = ..., /) -> object: ...


_Bytes: TypeAlias = bytes | bytearray | memoryview | mmap.mmap
_Logged: TypeAlias = DeltaTable | IcebergTable
_OneSource: TypeAlias = (
    str | os.PathLike[str] | _Bytes | BinaryFile | ArrowStream | ArrowBatch | _Logged
)
Source: TypeAlias = _OneSource | Sequence[_OneSource]
_Read: TypeAlias = Callable[[int, int], bytes]

_RESTARTABLE = [("lamella", "Rows"), ("lamella", "Dataset"), ("pyarrow.dataset", "Dataset")]
_IN_MEMORY = [
    ("pyarrow", "Table"),
    ("pandas", "DataFrame"),
    ("polars", "DataFrame"),
    ("polars", "LazyFrame"),
]
# A pyarrow reader that has been read exports an empty stream, so all its scans share one source.
_streams: weakref.WeakKeyDictionary[Any, _core.Source] = weakref.WeakKeyDictionary()


def to_source(source: Any) -> _core.Source:
    if isinstance(source, list | tuple):
        if not source:
            raise InvalidArgument("the list of sources is empty")
        return _core.Source.of([to_source(part) for part in source])
    if isinstance(source, str | os.PathLike):
        return _core.Source.path(_checks.path("source", source))
    if (location := logged_location(source)) is not None:
        return _core.Source.path(location)
    try:
        view = memoryview(source)
    except TypeError:
        return _from_arrow(source) or _from_file(source)
    if not view.c_contiguous:
        raise InvalidArgument("a source in memory must be contiguous")
    return _core.Source.memory(view)


def _from_arrow(source: Any) -> _core.Source | None:
    """Only what is known to start again from its first row is read more than once."""
    name = f"<{type(source).__name__}>"
    if any(_checks.is_instance(source, *kind) for kind in _RESTARTABLE):
        return _core.Source.readers(lambda: native_reader(as_arrow(source)), name)
    if _checks.is_instance(source, "duckdb", "DuckDBPyRelation"):
        # A running relation occupies its connection. The first reader is only for the schema.
        relations = itertools.chain([source.limit(0)], itertools.repeat(source))
        return _core.Source.readers(lambda: native_reader(next(relations)), name)
    data = as_arrow(source)
    if hasattr(data, "__arrow_c_array__") or any(
        _checks.is_instance(source, *kind) for kind in _IN_MEMORY
    ):
        return _core.Source.table(native_reader(data), name)
    if _checks.is_instance(data, "pyarrow", "RecordBatchReader"):
        if data not in _streams:
            _streams[data] = _core.Source.stream(native_reader(data), name)
        return _streams[data]
    if hasattr(data, "__arrow_c_stream__"):
        return _core.Source.stream(native_reader(data), name)
    return None


def _from_file(file: Any) -> _core.Source:
    if not all(hasattr(file, method) for method in ("read", "seek", "tell")):
        raise _checks.wrong_type(
            "source",
            "a path, bytes, a seekable binary file, Arrow data or a Delta or Iceberg table",
            file,
        )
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
    if _is_remote_fsspec_file(file):
        shown = os.fsencode(file.path.partition("?")[0])
        fetch = partial(_cat_range, file)
        return _core.Source.callback(shown, shared.size(), fetch, _core.Distance.remote)
    distance = _core.Distance.local if _is_local(file) else _core.Distance.unknown
    size = shared.size()
    read: _Read = partial(_read_at, file) if _is_plain_file(file) else shared.read
    if isinstance(getattr(file, "raw", file), io.FileIO):
        read = partial(_read_unchanged, read, file, _version(file), os.fsdecode(label))
    return _core.Source.callback(os.fsencode(label), size, read, distance)


def _version(file: Any) -> tuple[int, int]:
    status = os.fstat(file.fileno())
    return status.st_size, status.st_mtime_ns


def _read_unchanged(
    read: _Read, file: Any, version: tuple[int, int], name: str, offset: int, length: int
) -> bytes:
    """The pages of a file that was rewritten in place must never meet its old footer."""
    data = read(offset, length)
    if _version(file) != version:
        raise file_changed(name)
    return data


def _is_plain_file(file: Any) -> bool:
    """A subclass may change the bytes, and a file that is open for writing may hold some back."""
    return type(file.raw if type(file) is io.BufferedReader else file) is io.FileIO


def _read_at(file: Any, offset: int, length: int) -> bytes:
    """It goes past the file's position, which a forked process shares."""
    parts = []
    while length > 0 and (part := os.pread(file.fileno(), length, offset)):
        parts.append(part)
        offset += len(part)
        length -= len(part)
    return b"".join(parts)


def _is_local(file: Any) -> bool:
    return isinstance(getattr(file, "raw", file), io.FileIO | io.BytesIO)


def _is_remote_fsspec_file(file: Any) -> bool:
    system: Any = getattr(file, "fs", None)
    if not hasattr(system, "cat_file") or not isinstance(getattr(file, "path", None), str):
        return False
    protocols = getattr(system, "protocol", ())
    return {"file", "memory"}.isdisjoint([protocols] if isinstance(protocols, str) else protocols)


def _cat_range(file: Any, offset: int, length: int) -> bytes:
    """It goes past the file's position and cache, so that many may run at once."""
    version = getattr(file, "version_id", None)
    pinned = {"version_id": version} if version else {}
    return bytes(file.fs.cat_file(file.path, start=offset, end=offset + length, **pinned))


class _SharedFile:
    """A file has one position, so all threads of all its scans take turns under one lock."""

    def __init__(self, file: BinaryFile) -> None:
        self._file = file
        self.renew_lock()

    def renew_lock(self) -> None:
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


def _renew_locks() -> None:
    """A forked child lacks the threads that would have released them."""
    global _shared_files_lock
    _shared_files_lock = threading.Lock()
    for shared in _shared_files.values():
        shared.renew_lock()


os.register_at_fork(after_in_child=_renew_locks)
