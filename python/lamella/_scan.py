"""Lazy results."""

from __future__ import annotations

import os
from collections.abc import Callable, Generator, Iterable, Mapping
from functools import cached_property, reduce
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias

from lamella import _checks, _core
from lamella._batch import Batch, Schema, check_requested, describe, importing_types
from lamella._errors import InvalidArgument
from lamella._keywords import WriteOptions
from lamella._options import read_options
from lamella._params import to_values
from lamella._report import ByteRange, ColumnPlan, ReadPlan, Report, RowGroupPlan
from lamella._row_selection import RowSelection
from lamella._serialized import Serialized
from lamella._write import Destination, WriteResult, write

if TYPE_CHECKING:
    import pandas
    import polars
    import pyarrow
    from typing_extensions import Self, Unpack

    from lamella._pandas_notes import Notes

_Step: TypeAlias = Callable[[_core.Scan], _core.Scan]


class Origin(NamedTuple):
    """Makes a scan again with further stored columns after its own, as pandas' index needs."""

    start: Callable[[list[str]], _core.Scan]
    steps: tuple[_Step, ...] = ()

    def then(self, step: _Step) -> Origin:
        return Origin(self.start, (*self.steps, step))

    def widened(self, names: list[str]) -> Scan:
        return Scan(reduce(lambda scan, step: step(scan), self.steps, self.start(names)))


class _Held:
    """A scan of the core, or the bytes from which to make one."""

    def __init__(self, given: _core.Scan | Serialized) -> None:
        self._given = given
        self.serialized = given if isinstance(given, Serialized) else None

    @property
    def is_open(self) -> bool:
        return not isinstance(self._given, Serialized)

    @property
    def scan(self) -> _core.Scan:
        if isinstance(given := self._given, Serialized):
            given = self._given = given.to_scan()
        return given


class Rows:
    """Rows that are read when asked for, and afresh each time. Safe to share between threads.

    DuckDB, Polars, pyarrow and any other reader of `__arrow_c_stream__` take it as a table.
    """

    def __init__(
        self,
        model: Callable[[], _core.Scan],
        start: Callable[[], _core.Reader],
        widen: Callable[[list[str]], Self] | None = None,
    ) -> None:
        # `model` gives a scan with this schema, and `widen` these rows with further stored columns.
        self._widen = widen
        self._model = model
        self._start = start

    @cached_property
    def schema(self) -> Schema:
        """The columns' names and types."""
        return Schema(self._model().schema())

    def batches(self) -> Generator[Batch, None, None]:
        """Streams the rows. Closing or dropping the iterator stops the work behind it."""
        reader = self._start()
        while (batch := reader.next()) is not None:
            yield Batch(batch)

    def to_arrow(self) -> pyarrow.Table:
        """Reads all the rows into a table, without a copy. Needs pyarrow."""
        arrow = _checks.require("pyarrow", "to_arrow")
        from lamella._category_order import with_one_order

        rows = self._start().read_all()
        with importing_types():
            return with_one_order(arrow.RecordBatchReader.from_stream(rows).read_all())

    def to_polars(self) -> polars.DataFrame:
        """Reads all the rows into a data frame. Needs Polars."""
        _checks.require("polars", "to_polars")
        from lamella._polars import read_frame

        return read_frame(self._preferring(strings="view")._start())

    def to_pandas(
        self, *, dtype_backend: Literal["numpy_nullable", "pyarrow"] | None = None
    ) -> pandas.DataFrame:
        """Reads all the rows into a data frame, as `pandas.read_parquet` does. Needs pyarrow too.

        What pandas wrote gets its types and its index back, even if `columns` leaves the index out.
        `dtype_backend` asks for pandas' nullable dtypes, or for `ArrowDtype`s.
        """
        if dtype_backend is not None:
            _checks.one_of("dtype_backend", dtype_backend, ("numpy_nullable", "pyarrow"))
        _checks.require("pandas", "to_pandas")
        _checks.require("pyarrow", "to_pandas")
        from lamella._pandas import read_frame

        notes = self._notes()
        rows = self._with_columns(notes.index_columns)
        return read_frame(rows._start(), rows._known_count(), notes, dtype_backend)

    def _known_count(self) -> int | None:
        """The number of rows, if the footers tell it."""
        return None

    def _notes(self) -> Notes:
        """The notes of pandas on the whole table, which name an index that was not selected."""
        import pyarrow

        from lamella._pandas_notes import Notes

        return Notes(pyarrow.schema([], self._frame_metadata()))

    def _frame_metadata(self) -> dict[bytes, bytes]:
        """Of several pairs with one key, the first counts."""
        pairs = self._model().frame_schema().metadata()
        return dict(pairs) | dict(reversed(pairs))

    def _preferring(self, **layout: object) -> Self:
        """These rows, decoded in the layout that a consumer wants where that saves it work."""
        return self

    def _with_columns(self, names: list[str]) -> Self:
        if not names:
            return self
        # Names match without case, so one that differs only so could change what a filter means.
        present = {name.lower() for name in self.schema.names}
        missing = [name for name in names if name.lower() not in present]
        if not missing or self._widen is None:
            return self
        try:
            return self._widen(missing)
        except InvalidArgument:  # The table lacks them too: metadata outlives columns.
            return self

    def write(self, destination: Destination, **options: Unpack[WriteOptions]) -> WriteResult:
        """Streams the rows into a file or directory, as `lamella.write` does."""
        return write(self, destination, **options)

    def _native_reader(self) -> _core.Reader:
        """Lets a write take the rows directly, so that their errors keep their class and place."""
        return self._start()

    def __arrow_c_schema__(self) -> object:
        return self.schema.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """A new stream from the first row. Casts are left to the consumer."""
        check_requested(requested_schema, self.schema)
        return self._start().export()

    def __repr__(self) -> str:
        return f"<lamella.{type(self).__name__} {describe(self.schema)}>"


class Scan(Rows):
    """A checked request for rows. Made by `scan` and `query`.

    Rows come in file order until they are grouped or ordered. Each step, such as `filter`, gives a
    new Scan and sees the columns of the one before. A string that is exactly a column's name means
    that column; any other is SQL.

    A scan can be pickled, for a process with the same version of lamella. The pickle holds any
    `storage_options` that were given, secrets included.
    """

    def __init__(self, native: _core.Scan | Serialized, origin: Origin | None = None) -> None:
        # The files of a serialized scan are opened at its first use: a cluster's
        # scheduler unpickles every task, and may not even see them.
        held = _Held(native)
        widen = None if origin is None else origin.widened
        super().__init__(lambda: held.scan, lambda: held.scan.batches(), widen)
        self._origin = origin
        self._held = held

    @property
    def _native(self) -> _core.Scan:
        return self._held.scan

    def _preferring(self, **layout: object) -> Self:
        return type(self)(self._native.preferring(read_options(layout)))

    def _known_count(self) -> int | None:
        return self._native.known_count()

    def _then(self, step: _Step) -> Scan:
        """Adds a step that chooses or orders rows, and so would suit further columns too."""
        origin = None if self._origin is None else self._origin.then(step)
        return Scan(step(self._native), origin)

    def filter(self, where: str, params: Iterable[object] | None = None) -> Scan:
        """The rows for which a condition is true. `params` are the values of its question marks."""
        text, values = _checks.condition(where), to_values(params)
        return self._then(lambda scan: scan.filter(text, values))

    def select(self, /, *columns: str | Iterable[str], **named: str) -> Scan:
        """These columns and expressions, as in `select("city", "*", twice="fare * 2")`."""
        return Scan(self._native.select(_result_columns(columns, named)))

    def group_by(self, /, *keys: str | Iterable[str], **named: str) -> GroupedScan:
        """Groups by these columns and expressions, for `aggregate`."""
        return GroupedScan(self._native.group_by(_result_columns(keys, named)))

    def aggregate(self, /, *columns: str | Iterable[str], **named: str) -> Scan:
        """One row of aggregates over all rows, as in `aggregate(total="sum(amount)")`."""
        return self.group_by().aggregate(*columns, **named)

    def distinct(self) -> Scan:
        """Each different row once, in no particular order."""
        return Scan(self._native.distinct())

    def order_by(self, *keys: str | Iterable[str]) -> Scan:
        """Sorts, as in `order_by("total DESC", "city NULLS FIRST")`. Ties keep their order."""
        texts = _texts("keys", keys)
        return self._then(lambda scan: scan.order_by(texts))

    def limit(self, count: int | None, offset: int = 0) -> Scan:
        """At most `count` rows, or with None all, after the first `offset`."""
        most = None if count is None else _checks.count("count", count)
        skipped = _checks.count("offset", offset)
        return self._then(lambda scan: scan.limit(most, skipped))

    def head(self, n: int = 10) -> Scan:
        """The first `n` rows."""
        return self.limit(_checks.count("n", n))

    def tail(self, n: int = 10) -> Scan:
        """The last `n` rows. Reads only their pages, and a filter's columns from the end back."""
        count = _checks.count("n", n)
        return self._then(lambda scan: scan.tail(count))

    def sample(self, n: int = 10, seed: int | None = None) -> Scan:
        """`n` rows at random, in their order. Reads only their pages, and a filter's columns.

        The same seed picks the same rows of the same scan. Without one, a seed is drawn now, so
        the result has the same rows each time that it is read.
        """
        count = _checks.count("n", n)
        drawn = (
            int.from_bytes(os.urandom(8), "big") if seed is None else _checks.count("seed", seed)
        )
        return self._then(lambda scan: scan.sample(count, drawn))

    def describe(self) -> Scan:
        """A row for each column, with its nulls, bounds, distribution and commonest values.

        It takes one pass. docs/exploring.md lists the result's columns.
        """
        return Scan(self._native.describe())

    def count(self) -> int:
        """The number of rows. Reads only what the filter needs."""
        return self._native.count()

    def explain(self, run: bool = True) -> Report:
        """Runs the scan, discards the rows and reports the work. Without `run`, it only prunes."""
        return Report(*self._native.explain(_checks.flag("run", run)))

    def plan(self) -> ReadPlan:
        """Prunes, and says which row groups, rows and bytes are left to read."""
        return ReadPlan(
            [
                RowGroupPlan(
                    index, first_row, RowSelection(rows), _column_plans(columns), os.fsdecode(file)
                )
                for index, first_row, rows, columns, file in self._native.plan()
            ]
        )

    def splits(self, n: int | None = None) -> list[Scan]:
        """Prunes, and divides what is left into scans that give this one's rows, one after another.

        They read about as many bytes each, and pickle small. There are from one to `n`; by default
        one for each 64 MiB, or up to 16 of whole row groups if that is more. A scan stays in one
        piece if it aggregates, sorts, or has an offset or limit after a filter.
        """
        most = None if n is None else _checks.count("n", n, least=1)
        return [Scan(split) for split in self._native.splits(most)]

    def __reduce__(self) -> tuple[type[Scan], tuple[Serialized]]:
        return Scan, (self._held.serialized or Serialized.of(self._native),)

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __repr__(self) -> str:
        return super().__repr__() if self._held.is_open else "<lamella.Scan, not opened yet>"

    def _repr_html_(self) -> str:
        from lamella._notebook import to_html

        return to_html(self)


class GroupedScan:
    """Rows and the keys to group them by. Made by `Scan.group_by`."""

    def __init__(self, native: _core.GroupedScan) -> None:
        self._native = native

    def aggregate(self, /, *columns: str | Iterable[str], **named: str) -> Scan:
        """A row for each group, in no particular order: its keys, and then these columns.

        Each is an expression of aggregates and keys, as in `aggregate(total="sum(amount)")`.
        """
        return Scan(self._native.aggregate(_result_columns(columns, named)))


def _texts(name: str, arguments: Iterable[object]) -> list[str]:
    return [text for argument in arguments for text in _checks.names(name, argument)]


def _result_columns(
    unnamed: Iterable[object], named: Mapping[str, object]
) -> list[tuple[str | None, str]]:
    return [
        *((None, text) for text in _texts("columns", unnamed)),
        *((_checks.text("a name", name), _checks.text(name, text)) for name, text in named.items()),
    ]


def _column_plans(columns: list[tuple[str, list[tuple[int, int]]]]) -> list[ColumnPlan]:
    return [ColumnPlan(name, list(map(ByteRange._make, ranges))) for name, ranges in columns]
