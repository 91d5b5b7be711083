"""The ways into a table: `scan`, `query` and `open`."""

from __future__ import annotations

import builtins
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property, partial
from typing import TYPE_CHECKING, NamedTuple, TypeGuard

from lamella import _checks, _core
from lamella._batch import Schema, describe
from lamella._conditions import Filters, from_filters
from lamella._errors import InvalidArgument
from lamella._keywords import ReadOptions
from lamella._lake_tables import with_storage_of
from lamella._loader import Loader, Settings
from lamella._options import read_options
from lamella._params import to_values
from lamella._row_selection import RowSelection, to_selection
from lamella._scan import Origin, Rows, Scan
from lamella._serialized import Serialized
from lamella._source import Source, to_source

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

_ROW_NUMBER = "__lamella_row_number__"


def scan(
    source: Source,
    columns: Iterable[str] | None = None,
    where: str | None = None,
    params: Iterable[object] | None = None,
    *,
    filters: Filters | None = None,
    rows: Iterable[int] | RowSelection | None = None,
    offset: int = 0,
    limit: int | None = None,
    **options: Unpack[ReadOptions],
) -> Scan:
    """Reads a table's footers and checks the request against them; no rows are read yet.

    A path may also name CSV, JSON or Arrow IPC by its extension. Text is read now, for its types.

    `rows` applies first, then `where`, `offset` and `limit`.

    Args:
        source: A path or URL of a file, a directory or a glob; a file's bytes; a seekable binary
            file; Arrow data, as `write` takes it; or a list of those. A stream, such as a
            RecordBatchReader, serves one run, and a second raises InvalidArgument.
        columns: The columns to return; all by default. "device.os" is a struct's field.
        where: A SQL condition. Rows for which it is false or null are dropped.
        params: The values of the question marks in `where`. A list serves `IN ?`.
        filters: Instead of `where`, pyarrow's form: `[("a", ">", 10), ("b", "in", [1, 2])]`, or a
            list of such lists, of which one must hold; or an expression of pyarrow.
        rows: A range, ascending row numbers or a RowSelection.
        offset: The number of passing rows to drop first.
        limit: The most rows to return.
        options: How to read, such as threads, memory_limit, strings, schema, storage_options or
            progress. docs/reading.md lists them all.
    """
    what = request(columns, where, params, filters, rows, offset, limit)
    if isinstance(source, Dataset) and options.get("schema") is None:
        return source._scan(what, options)
    if isinstance(source, Scan) and not options and what.suits_steps(source):
        return what.as_steps(source)
    if what.residual is not None:
        if hasattr(source, "__arrow_c_stream__"):
            raise InvalidArgument(
                "pyarrow has to evaluate a part of filters, which needs a source of Parquet files; "
                "write the condition in SQL, as where"
            )
        return Dataset(source, **options)._scan(what, {})
    how = read_options(with_storage_of([source], options))
    return what.scan(partial(_core.scan, to_source(source)), how)


def query(
    sql: str,
    params: Iterable[object] | None = None,
    tables: Mapping[str, Source] | None = None,
    **options: Unpack[ReadOptions],
) -> Scan:
    """The scan for a SELECT statement over one table, such as `SELECT * FROM 'sales/'`.

    Args:
        sql: The statement.
        params: The values of its question marks.
        tables: The sources that FROM may name. A Scan acts as a subquery.
        options: As for `scan`.
    """
    if tables is not None and not isinstance(tables, Mapping):
        raise _checks.wrong_type("tables", "a mapping of names to sources", tables)
    sources, views = {}, {}
    for key, source in (tables or {}).items():
        name = _checks.text("a table's name", key)
        if isinstance(source, Scan | Dataset):
            views[name] = (source if isinstance(source, Scan) else source.scan())._native
        else:
            sources[name] = to_source(source)
    statement = _checks.text("sql", sql)
    how = read_options(with_storage_of((tables or {}).values(), options))
    return Scan(_core.query(statement, to_values(params), sources, views, how))


def open(source: Source, **options: Unpack[ReadOptions]) -> Dataset:
    """Reads a table's footers once, for any number of scans, which inherit `options`."""
    return Dataset(source, **options)


class FileMetadata(NamedTuple):
    """The counts are the whole table's, and the rest is its first file's."""

    row_count: int
    row_group_count: int
    bytes: int
    created_by: str
    key_values: dict[str, builtins.bytes]


class Dataset:
    """A table whose footers have been read. Made by `open`; safe to share between threads.

    Its `len` is the number of its rows. It can be pickled as a Scan can, and keeps its files.
    """

    def __init__(self, source: Source, **options: Unpack[ReadOptions]) -> None:
        self._options = read_options(with_storage_of([source], options))
        self._native = _core.open(to_source(source), self._options)
        self._number_column = options.get("row_number_column")

    def __getstate__(self) -> tuple[Serialized, str | None]:
        return Serialized.of(self.scan()._native), self._number_column

    def __setstate__(self, state: tuple[Serialized, str | None]) -> None:
        serialized, self._number_column = state
        self._native = serialized.to_dataset()
        self._options = self._native.options()

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __len__(self) -> int:
        return self.scan([]).count()

    @cached_property
    def schema(self) -> Schema:
        """The columns' names and types."""
        return Schema(self._native.schema())

    @property
    def metadata(self) -> FileMetadata:
        """The counts, the writer's name and the key-value pairs in the footer."""
        return FileMetadata(*self._native.metadata())

    def scan(
        self,
        columns: Iterable[str] | None = None,
        where: str | None = None,
        params: Iterable[object] | None = None,
        *,
        filters: Filters | None = None,
        rows: Iterable[int] | RowSelection | None = None,
        offset: int = 0,
        limit: int | None = None,
        **options: Unpack[ReadOptions],
    ) -> Scan:
        """As `lamella.scan`. Options that are not given here are those given to `open`."""
        return self._scan(request(columns, where, params, filters, rows, offset, limit), options)

    def _scan(self, what: Request, options: ReadOptions) -> Scan:
        if what.residual is not None:
            what = what._replace(rows=self._evaluate(what, options), long_range=None, residual=None)
        return what.scan(self._native.scan, read_options(options, self._options))

    def _evaluate(self, what: Request, options: ReadOptions) -> _core.RowSelection:
        """Has pyarrow test the rows that pass the part of its expression that lamella can run."""
        from lamella._arrow_expressions import passing_rows

        expression, columns = what.residual or (None, None)
        number = options.get("row_number_column") or self._number_column or _ROW_NUMBER
        candidates = what._replace(columns=columns, offset=0, limit=None, residual=None)
        plain: ReadOptions = {**options, "strings": "plain", "row_number_column": number}
        return to_selection(passing_rows(expression, self._scan(candidates, plain), number))

    def take(self, indices: Iterable[int], columns: Iterable[str] | None = None) -> Rows:
        """The given rows in the given order, repeats included.

        It reads only their pages, and keeps those for later calls, up to `page_cache_bytes`.
        """
        if _is_long_range(indices):
            ends = _checks.row_numbers("indices", [indices[0], indices[-1]])
            self._native.take(ends, request([]).native())
        packed = _checks.row_numbers("indices", indices)
        return self._taken(packed, None if columns is None else _checks.names("columns", columns))

    def _taken(self, packed: bytes, columns: list[str] | None, may_widen: bool = True) -> Rows:
        what = _core.ScanOptions(columns, None, [], None, 0, None)
        if columns is not None:
            self._native.take(b"", what)  # This checks the columns, and prepares for reading them.

        def model() -> _core.Scan:
            no_rows = _core.ScanOptions(columns, None, [], _core.RowSelection.none(0), 0, None)
            return self._native.scan(no_rows, self._options)

        def widen(further: list[str]) -> Rows:
            return self._taken(packed, [*(columns or ()), *further], may_widen=False)

        start = partial(self._native.take, packed, what)
        return Rows(model, start, widen if may_widen and columns is not None else None)

    def loader(
        self,
        batch_rows: int,
        columns: Iterable[str] | None = None,
        where: str | None = None,
        shuffle: bool = True,
        seed: int = 0,
        rank: int = 0,
        world_size: int = 1,
        *,
        params: Iterable[object] | None = None,
        equal_shares: bool = True,
        drop_last: bool = False,
        shuffle_bytes: int | str | None = None,
    ) -> Loader:
        """Batches for training, in shuffled epochs. Reads the filter's columns now, to count rows.

        Args:
            batch_rows: The rows of every batch but the last.
            columns: As for `scan`, like `where` and `params`.
            shuffle: Whether each epoch has a random order. Otherwise it has the table's.
            seed: With the epoch and the other arguments, this decides the order.
            rank: Which of the `world_size` shares of each epoch to give. No row is in two shares.
            world_size: The number of shares.
            equal_shares: Whether all shares have as many rows. An epoch then leaves out the
                remainder, which is fewer rows than `world_size`. Otherwise the first ranks get one
                more row each.
            drop_last: Whether a last batch of fewer than `batch_rows` is left out.
            shuffle_bytes: About how many bytes of rows are shuffled together; up to three times as
                many are held. By default 128 MiB or two million rows, whichever is less.
        """
        settings = Settings(
            batch_rows, shuffle, seed, rank, world_size, equal_shares, drop_last, shuffle_bytes
        )
        return Loader(self, (columns, where, params), settings)

    def _native_reader(self) -> _core.Reader:
        return self.scan()._native_reader()

    def __repr__(self) -> str:
        return f"<lamella.Dataset of {self.metadata.row_count} rows {describe(self.schema)}>"

    def _repr_html_(self) -> str:
        from lamella._notebook import to_html

        return to_html(self.scan(), f"lamella.Dataset of {self.metadata.row_count} rows")


class Request(NamedTuple):
    """A scan's checked arguments."""

    columns: list[str] | None
    where: str | None
    params: list[_core.Value]
    rows: _core.RowSelection | None
    offset: int
    limit: int | None
    # A long range with gaps, of which `rows` has only the last until that is known to exist.
    long_range: range | None = None
    # An expression of pyarrow of which `where` is only a part, and the columns that it reads.
    residual: tuple[object, list[str] | None] | None = None

    def suits_steps(self, source: Scan) -> bool:
        """Whether steps of a Scan can say the same, so that its files are still pruned."""
        has_whole_columns = all(name in source.schema for name in self.columns or ())
        return has_whole_columns and self.rows is None and self.residual is None

    def as_steps(self, rows: Scan) -> Scan:
        if self.where is not None:
            rows = rows.filter(self.where, self.params)
        elif self.params:
            raise InvalidArgument("params are given, but no filter text uses them")
        if self.offset or self.limit is not None:
            rows = rows.limit(self.limit, self.offset)
        return rows if self.columns is None else rows.select(self.columns)

    def native(self, further: Iterable[str] = ()) -> _core.ScanOptions:
        columns = None if self.columns is None else [*self.columns, *further]
        return _core.ScanOptions(
            columns, self.where, self.params, self.rows, self.offset, self.limit
        )

    def scan(
        self,
        run: Callable[[_core.ScanOptions, _core.ReadOptions], _core.Scan],
        how: _core.ReadOptions,
    ) -> Scan:
        if self.long_range is not None:
            run(self.native(), how)
            return self._replace(rows=to_selection(self.long_range), long_range=None).scan(run, how)
        origin = Origin(lambda further: run(self.native(further), how))
        return Scan(origin.start([]), None if self.columns is None else origin)


def _is_long_range(rows: object) -> TypeGuard[range]:
    """Whether listing the rows takes so much memory that their bounds are checked first."""
    return isinstance(rows, range) and bool(rows[1 << 20 :])


def request(
    columns: object,
    where: object = None,
    params: object = None,
    filters: object = None,
    rows: object = None,
    offset: object = 0,
    limit: object = None,
) -> Request:
    residual = None
    if filters is not None:
        if where is not None or params is not None:
            raise InvalidArgument("give either filters, or where and params")
        if _checks.is_instance(filters, "pyarrow._compute", "Expression"):
            from lamella._arrow_expressions import translate

            condition, is_whole, tested = translate(filters)
            where, params = condition or (None, None)
            residual = None if is_whole else (filters, tested)
        else:
            where, params = from_filters(filters)
    long_range = rows if _is_long_range(rows) and rows.step != 1 else None
    if long_range is not None:
        rows = long_range[-1:]
    return Request(
        None if columns is None else _checks.names("columns", columns),
        None if where is None else _checks.condition(where),
        to_values(params),
        None if rows is None else to_selection(rows),
        _checks.count("offset", offset),
        None if limit is None else _checks.count("limit", limit),
        long_range,
        residual,
    )
