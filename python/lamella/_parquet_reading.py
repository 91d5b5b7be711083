"""The calls of pyarrow.parquet that read."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

import pyarrow

from lamella import _checks, _keys
from lamella._dataset import Dataset, scan
from lamella._errors import InvalidArgument, IsADirectory, file_changed
from lamella._parquet_arguments import read_options, refuse, threads
from lamella._parquet_metadata import FileMetaData, ParquetSchema, file_metadata
from lamella._row_selection import RowSelection
from lamella._scan import Scan
from lamella._tools import inspect

if TYPE_CHECKING:
    from typing_extensions import Self


def read_table(
    source: Any,
    *,
    columns: Iterable[str] | None = None,
    use_threads: bool = True,
    schema: pyarrow.Schema | None = None,
    use_pandas_metadata: bool = False,
    read_dictionary: Iterable[str] | None = None,
    partitioning: str | None = "hive",
    filters: Any = None,
    **arguments: Any,
) -> pyarrow.Table:
    """Reads a file, a directory or a list of files. `filters` is a list or an expression."""
    if partitioning not in ("hive", None):
        raise refuse("partitioning", 'leave it out, or give "hive" or None')
    options = read_options(arguments)
    options.update(threads=threads(use_threads), schema=schema)
    rows = scan(source, columns, filters=filters, **options)
    table = _to_table(_with_index(rows, use_pandas_metadata), read_dictionary)
    if schema is not None:
        return table
    keys = [name for name in _partition_keys(source, rows, options) if name in table.schema.names]
    if partitioning is None:
        return table.drop_columns(keys)
    for name in keys:
        table = _with_column(table, name, _as_inferred(table[name]).dictionary_encode())
    return table


def read_pandas(
    source: Any, columns: Iterable[str] | None = None, **arguments: Any
) -> pyarrow.Table:
    """As `read_table`, and also reads the columns of a pandas index."""
    return read_table(source, columns=columns, use_pandas_metadata=True, **arguments)


def read_schema(where: Any, **arguments: Any) -> pyarrow.Schema:
    """Reads a file's Arrow schema from its footer."""
    return ParquetFile(where, **arguments).schema_arrow


def read_metadata(where: Any, **arguments: Any) -> FileMetaData:
    """Reads a file's footer."""
    return ParquetFile(where, **arguments).metadata


class ParquetFile:
    """One file, whose footer has been read."""

    def __init__(
        self, source: Any, *, read_dictionary: Iterable[str] | None = None, **arguments: Any
    ) -> None:
        if isinstance(source, str | os.PathLike) and os.path.isdir(source):
            raise IsADirectory(f"{os.fspath(source)} is a directory; read_table reads those")
        self._source = source
        self._dictionaries = _checks.names("read_dictionary", read_dictionary or ())
        options = read_options(arguments)
        if options.get("keys") is not None:
            options["keys"] = _keys.to_native(options["keys"])
        self._decryption: Any = {name: options.get(name) for name in ("keys", "aad_prefix")}
        self._opened: Dataset | None = Dataset(source, **options)

    @cached_property
    def metadata(self) -> FileMetaData:
        layout = inspect(self._source, **self._decryption).to_dict()
        [file], opened = layout["files"], self._dataset.metadata
        if (file["bytes"], file["row_count"]) != (opened.bytes, opened.row_count):
            raise file_changed(file["name"])
        return file_metadata(self._dataset, layout)

    @property
    def schema(self) -> ParquetSchema:
        return self.metadata.schema

    @property
    def schema_arrow(self) -> pyarrow.Schema:
        schema = self._dataset.schema.to_arrow()
        return (
            _with_dictionaries(schema.empty_table(), self._dictionaries).schema
            if self._dictionaries
            else schema
        )

    @property
    def num_row_groups(self) -> int:
        return self._dataset.metadata.row_group_count

    @property
    def closed(self) -> bool:
        return self._opened is None

    def close(self, force: bool = False) -> None:
        """Lets go of the file. With `force`, it also closes a file object that was given."""
        self._opened = None
        if force and hasattr(self._source, "close"):
            self._source.close()

    def read(
        self,
        columns: Iterable[str] | None = None,
        use_threads: bool = True,
        use_pandas_metadata: bool = False,
    ) -> pyarrow.Table:
        """Reads all rows."""
        rows = self._scan(None, columns, use_threads, use_pandas_metadata)
        return _to_table(rows, self._dictionaries)

    def read_row_group(
        self,
        i: int,
        columns: Iterable[str] | None = None,
        use_threads: bool = True,
        use_pandas_metadata: bool = False,
    ) -> pyarrow.Table:
        """Reads one row group."""
        return self.read_row_groups([i], columns, use_threads, use_pandas_metadata)

    def read_row_groups(
        self,
        row_groups: Iterable[int],
        columns: Iterable[str] | None = None,
        use_threads: bool = True,
        use_pandas_metadata: bool = False,
    ) -> pyarrow.Table:
        """Reads row groups, in the given order."""
        scans = [
            self._scan(selection, columns, use_threads, use_pandas_metadata)
            for selection in self._selections(row_groups)
        ]
        return pyarrow.concat_tables(_to_table(rows, self._dictionaries) for rows in scans)

    def iter_batches(
        self,
        batch_size: int = 65536,
        row_groups: Iterable[int] | None = None,
        columns: Iterable[str] | None = None,
        use_threads: bool = True,
        use_pandas_metadata: bool = False,
    ) -> Iterator[pyarrow.RecordBatch]:
        """Streams batches of at most `batch_size` rows."""
        size = _checks.count("batch_size", batch_size, least=1)
        for selection in [None] if row_groups is None else self._selections(row_groups):
            rows = self._scan(selection, columns, use_threads, use_pandas_metadata, size)
            metadata = rows._frame_metadata() or None
            for batch in rows.batches():
                imported = batch.to_arrow().replace_schema_metadata(metadata)
                yield _with_dictionaries(imported, self._dictionaries)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def _dataset(self) -> Dataset:
        if self._opened is None:
            raise InvalidArgument("the file has been closed")
        return self._opened

    @cached_property
    def _row_ranges(self) -> dict[int, tuple[int, int]]:
        """The first row and the end of each row group that has rows, by its position."""
        groups = self._dataset.scan([]).plan().row_groups
        return {
            group.index: (group.first_row, group.first_row + group.rows.selected_count)
            for group in groups
        }

    def _selections(self, row_groups: Iterable[int]) -> list[RowSelection]:
        """Returns one selection for each run of ascending row groups, and at least one."""
        runs: list[list[tuple[int, int]]] = [[]]
        summary = self._dataset.metadata
        for given in _checks.items("row_groups", row_groups):
            if (i := _checks.count("a row group", given)) >= summary.row_group_count:
                raise IndexError(f"there is no row group {i}; there are {summary.row_group_count}")
            if rows := self._row_ranges.get(i):
                if runs[-1] and rows[0] < runs[-1][-1][1]:
                    runs.append([])
                runs[-1].append(rows)
        return [RowSelection.from_ranges(run, summary.row_count) for run in runs]

    def _scan(
        self,
        selection: RowSelection | None,
        columns: Iterable[str] | None,
        use_threads: bool,
        with_index: bool,
        batch_rows: int | None = None,
    ) -> Scan:
        names = None if columns is None else _checks.names("columns", columns)
        for name in names or ():
            if "." in name and name not in self._dataset.schema.names:
                raise refuse("columns", f"{name!r} is no whole column; read_table reads fields")
        rows = self._dataset.scan(
            names, rows=selection, threads=threads(use_threads), batch_rows=batch_rows
        )
        return _with_index(rows, with_index)


def _with_index(rows: Scan, is_wanted: bool) -> Scan:
    if not _checks.flag("use_pandas_metadata", is_wanted):
        return rows
    notes = pyarrow.schema([], rows._frame_metadata()).pandas_metadata or {}
    levels = notes.get("index_columns", [])
    return rows._with_columns([level for level in levels if isinstance(level, str)])


def _to_table(rows: Scan, dictionaries: Iterable[str] | None) -> pyarrow.Table:
    """pyarrow keeps the notes of pandas on the columns that it has not read."""
    table = rows.to_arrow()
    if b"pandas" in (table.schema.metadata or ()):
        table = table.replace_schema_metadata(rows._frame_metadata())
    return _with_dictionaries(table, dictionaries)


def _with_dictionaries(table: Any, names: Iterable[str] | None) -> Any:
    """As in pyarrow, `read_dictionary` applies only to columns of text or bytes."""
    types = pyarrow.types
    tests = (types.is_string, types.is_large_string, types.is_binary, types.is_large_binary)
    for name in _checks.names("read_dictionary", names or ()):
        if name not in table.schema.names:
            if "." in name:
                raise refuse("read_dictionary", f"{name!r} is no whole column")
        elif any(test(table[name].type) for test in tests):
            is_text = table[name].type in (pyarrow.string(), pyarrow.large_string())
            coded = pyarrow.dictionary(pyarrow.int32(), "string" if is_text else "binary")
            table = _with_column(table, name, table[name].dictionary_encode().cast(coded))
    return table


def _with_column(table: Any, name: str, values: Any) -> Any:
    place = table.schema.get_field_index(name)
    return table.set_column(place, table.field(place).with_type(values.type), values)


def _partition_keys(source: Any, rows: Scan, options: dict[str, Any]) -> list[str]:
    """Returns the keys in the names of the directories between the source and a file in it."""
    if not isinstance(source, str | os.PathLike) or os.path.isfile(source):
        return []
    root = os.fsdecode(_checks.path("source", source)).rstrip("/") + "/"
    if root.startswith(("http://", "https://")):
        return []
    groups = rows.plan().row_groups or scan(source, [], limit=1, **options).plan().row_groups
    if not groups or not groups[0].file.startswith(root):
        return []
    directories = groups[0].file.removeprefix(root).split("/")[:-1]
    return [unquote(name.partition("=")[0]) for name in directories if "=" in name]


def _as_inferred(values: pyarrow.ChunkedArray) -> pyarrow.ChunkedArray:
    """pyarrow takes a partition's values for 32-bit integers if it can, and otherwise for text."""
    if pyarrow.types.is_integer(values.type):
        with suppress(pyarrow.ArrowInvalid):
            return values.cast(pyarrow.int32())
    return values.cast(pyarrow.string())
