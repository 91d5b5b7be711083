"""Writing rows to files."""

from __future__ import annotations

import io
import os
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

from lamella import _checks, _core
from lamella._arrow_input import as_arrow, native_reader
from lamella._errors import Error, InvalidArgument, IoError, warn
from lamella._keywords import WriteOptions
from lamella._options import SHARED_KEYWORDS, write_options

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack


class WritableFile(Protocol):
    def write(self, data: bytes, /) -> object: ...


Destination: TypeAlias = _checks.Path | WritableFile


@dataclass(frozen=True)
class WriteResult:
    """What a write added and what it removed.

    Attributes:
        files: The paths written, in row order. There are none for a file object.
        rows: The rows that were added.
        bytes: The size of the files written.
        removed_files: The paths of the older Parquet files that the write replaced.
        removed_rows: The rows that were removed.
    """

    files: list[str]
    rows: int
    bytes: int
    removed_files: list[str] = field(default_factory=list)
    removed_rows: int = 0


def to_result(
    files: list[bytes], rows: int, size: int, removed_files: list[bytes], removed_rows: int
) -> WriteResult:
    added, removed = ([os.fsdecode(file) for file in some] for some in (files, removed_files))
    return WriteResult(added, rows, size, removed, removed_rows)


class Writer:
    """Writes batches as they come. Nothing appears at the destination before it is closed.

    Leaving a `with` block closes it, or aborts it if an exception is on its way. Any failure of
    `write` aborts it too, as does dropping it unclosed, which warns. A file object gets its bytes
    as they are made, and its footer only from `close`.

    Args:
        destination: As for `lamella.write`, but a name such as "out.csv" is refused.
        schema: Anything with `__arrow_c_schema__`, such as a pyarrow schema or a scan's, or a
            dict from column names to types.
        **options: The write options.
    """

    # The process that would lose rows by dropping the writer, while it is open.
    _owner: int | None = None

    def __init__(
        self, destination: Destination, schema: Any, **options: Unpack[WriteOptions]
    ) -> None:
        output, stored = _to_output(destination), _checks.schema("schema", schema)
        self._native = _core.Writer(*output, stored, write_options(options))
        self._owner = os.getpid()
        self._names = [name for name, _, _ in stored.fields()]
        self._result: WriteResult | None = None
        self._is_aborted = False
        self._lock = threading.RLock()
        self._is_busy = False

    def write(self, data: Any, *, index: bool | None = None) -> None:
        """Copies the rows of a batch, table, frame or stream that has the schema's types.

        `index` says whether a pandas frame's index is among the schema's columns.
        """
        with self._alone(), self._aborting():
            self._write(as_arrow(data, names=self._names, index=_index_choice(index)))

    def end_row_group(self) -> None:
        """Ends the row group, if it has rows. The rows must not be sorted or partitioned."""
        with self._alone(), self._aborting():
            self._native.end_row_group()

    def close(self) -> WriteResult:
        """Completes the files and gives them their names. A later call gives the same result."""
        with self._alone():
            self._owner = None
            if self._result is None:
                self._result = to_result(*self._native.close())
            return self._result

    def abort(self) -> None:
        """Removes what was written. Does nothing once the writer is closed."""
        with self._alone():
            self._is_aborted, self._owner = True, None
            self._native.abort()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        # After a failed write whose error was caught, `close` raises: no file is no success.
        if kind is None and not self._is_aborted:
            self.close()
        else:
            self.abort()

    def __del__(self) -> None:
        if self._owner is not None and self._owner == os.getpid():
            warn("a Writer was dropped without being closed, so its rows were not written")

    @contextmanager
    def _aborting(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            self._owner = None
            self._native.abort()
            raise

    @contextmanager
    def _alone(self) -> Iterator[None]:
        """Other threads wait their turn. A source or signal handler on this one cannot."""
        with self._lock:
            if self._is_busy:
                raise InvalidArgument("the writer was called while it was writing")
            try:
                self._is_busy = True
                yield
            finally:
                self._is_busy = False

    def _write(self, data: Any) -> None:
        if _checks.is_instance(data, "pyarrow", "RecordBatchReader"):
            for batch in _batches_of(data):
                self._write(batch)
        elif hasattr(data, "__arrow_c_array__"):
            self._native.write(_core.import_batch(*data.__arrow_c_array__()))
        else:
            self._native.write_all(native_reader(data))


def write(
    data: Any,
    destination: Destination,
    *,
    index: bool | None = None,
    **options: Unpack[WriteOptions],
) -> WriteResult:
    """Streams `data` into files, which appear only once all are complete.

    Args:
        data: Anything with `__arrow_c_stream__` or `__arrow_c_array__`: a scan, a table or reader
            of pyarrow, a frame of Polars or pandas, a DuckDB relation. Also a dataset of lamella
            or pyarrow, and a LazyFrame, which is first collected.
        destination: A path or a cloud's URL, which may be that of the data being read. It is a
            directory with `partition_by` or `max_rows_per_file`; the latter also takes a pattern
            such as "out/part-*.parquet". The format is Parquet, unless the extension is that of
            CSV, TSV, JSON or Arrow IPC. It can also be a binary file object, which gets Parquet
            and is left open.
        index: Whether to store the index of a pandas frame, as in its `to_parquet`.
        **options: The write options.
    """
    path, sink = _to_output(destination)
    if index is not None:
        data = as_arrow(data, index=_index_choice(index))
    if _has_other_format(path):
        return _write_other_format(data, path, options)
    moves_rows = options.get("sort_by") is not None or options.get("partition_by") is not None
    data = as_arrow(data, moves_rows)
    if _checks.is_instance(data, "pyarrow", "RecordBatchReader"):
        schema = data.schema
    elif hasattr(data, "__arrow_c_array__"):
        schema = _core.import_schema(data.__arrow_c_array__()[0])
    else:
        # The reader of a scan knows its files, which are the only ones that it may replace.
        return to_result(*_core.write_rows(native_reader(data), path, sink, write_options(options)))
    with Writer(destination, schema, **options) as writer:
        writer.write(data)
        return writer.close()


def _index_choice(index: object) -> bool | None:
    return None if index is None else _checks.flag("index", index)


def _has_other_format(path: bytes) -> bool:
    return _core.format_of(path) not in (None, _core.FileFormat.parquet)


def _to_output(destination: Any) -> tuple[bytes, Callable[[bytes], None] | None]:
    """Returns a path, or the name of a file object and the function that writes to it."""
    is_path = isinstance(destination, os.PathLike) and not isinstance(destination, io.IOBase)
    if is_path or not hasattr(destination, "write"):
        return _checks.path("destination", destination), None
    if isinstance(destination, io.TextIOBase):
        raise InvalidArgument("the destination file must be opened in binary mode")
    if getattr(destination, "closed", False):
        raise InvalidArgument("the destination file is closed")
    name = getattr(destination, "name", None)
    label = os.fsencode(
        name if isinstance(name, str | bytes) else f"<{type(destination).__name__}>"
    )
    if _has_other_format(label):
        raise InvalidArgument(
            "a file object gets Parquet, but this one is named for another format"
        )
    return label, partial(_write_all, destination)


def _write_all(file: Any, data: bytes) -> None:
    """An unbuffered file may take only a part at a time."""
    if not isinstance(file, io.RawIOBase):
        file.write(data)
        return
    rest = memoryview(data)
    while rest:
        if not (count := file.write(rest)):
            raise IoError("the destination file takes no more bytes; it must be a blocking one")
        rest = rest[count:]


def _write_other_format(data: Any, path: bytes, options: Mapping[str, object]) -> WriteResult:
    how = write_options(options)
    for name, value in options.items():
        if value is not None and name not in ("mode", "encrypt", *SHARED_KEYWORDS):
            raise InvalidArgument(f"{name} is for Parquet, but the destination has another format")
    # These formats have no place for the bounds of a RangeIndex.
    data = as_arrow(data, moves_rows=True)
    failures: list[BaseException] = []
    if _checks.is_instance(data, "pyarrow", "RecordBatchReader"):
        data = data.from_batches(data.schema, _noting(_batches_of(data), failures))
    try:
        return to_result(*_core.convert_rows(native_reader(data), path, how))
    except Error:
        if failures:
            raise failures[0] from failures[0].__cause__
        raise


def _noting(batches: Iterator[Any], failures: list[BaseException]) -> Iterator[Any]:
    """Keeps an exception, of which a C stream passes on only the text."""
    try:
        yield from batches
    except BaseException as failure:
        failures.append(failure)
        raise


def _batches_of(reader: Any) -> Iterator[Any]:
    """A pyarrow reader may run Python code, whose KeyboardInterrupt a C stream would swallow."""
    try:
        yield from reader
    except Exception as error:
        raise IoError(f"the source of the data failed: {error}") from error
