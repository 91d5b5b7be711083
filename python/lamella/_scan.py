"""Lazy results."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterable, Mapping
from functools import cached_property, reduce
from typing import TYPE_CHECKING, NamedTuple, TypeAlias, cast

from lamella import _checks, _core
from lamella._batch import Batch, Schema, describe
from lamella._errors import InvalidArgument
from lamella._params import to_values
from lamella._report import ByteRange, ColumnPlan, ReadPlan, Report, RowGroupPlan
from lamella._row_selection import RowSelection
from lamella._write import Path, WriteResult, write
from lamella._write_options import WriteOptions

if TYPE_CHECKING:
    import pandas
    import polars
    import pyarrow
    from typing_extensions import Unpack

_Step: TypeAlias = Callable[[_core.Scan], _core.Scan]


class Origin(NamedTuple):
    """Makes a scan again with further stored columns after its own, as pandas' index needs."""

    start: Callable[[list[str]], _core.Scan]
    steps: tuple[_Step, ...] = ()

    def then(self, step: _Step) -> Origin:
        return Origin(self.start, (*self.steps, step))

    def widened(self, names: list[str]) -> Scan:
        return Scan(reduce(lambda scan, step: step(scan), self.steps, self.start(names)))


class Rows:
    """Rows that are read when asked for, and afresh each time. Safe to share between threads.

    DuckDB, Polars, pyarrow and any other reader of `__arrow_c_stream__` take it as a table.
    """

    def __init__(
        self,
        schema: Callable[[], _core.Schema],
        start: Callable[[], _core.Reader],
        widen: Callable[[list[str]], Rows] | None = None,
        keeps_places: bool = False,
    ) -> None:
        # `widen` gives these rows with further stored columns. `keeps_places` says that each row
        # has the number that it has in the table.
        self._widen = widen
        self._keeps_places = keeps_places
        self._schema = schema
        self._start = start

    @cached_property
    def schema(self) -> Schema:
        """The columns' names and types."""
        return Schema(self._schema())

    def batches(self) -> Generator[Batch, None, None]:
        """Streams the rows. Closing or dropping the iterator stops the work behind it."""
        reader = self._start()
        while (batch := reader.next()) is not None:
            yield Batch(batch)

    def to_arrow(self) -> pyarrow.Table:
        """Reads all the rows into a table, without a copy. Needs pyarrow."""
        arrow = _checks.require("pyarrow", "to_arrow")
        return arrow.RecordBatchReader.from_stream(self._start().read_all()).read_all()

    def to_polars(self) -> polars.DataFrame:
        """Reads all the rows into a data frame. Needs Polars; `strings="view"` suits it best."""
        frame = _checks.require("polars", "to_polars").DataFrame(self._start().read_all())
        return cast("polars.DataFrame", frame)

    def to_pandas(self) -> pandas.DataFrame:
        """Reads all the rows into a data frame, as pyarrow converts them. Needs both packages.

        What pandas wrote gets its types and its index back, even if `columns` leaves the index out.
        """
        _checks.require("pandas", "to_pandas")
        _checks.require("pyarrow", "to_pandas")
        from lamella._pandas import index_columns, to_frame

        rows = self._with_columns(index_columns(self.schema.to_arrow()))
        return to_frame(rows.to_arrow(), self._keeps_places)

    def _with_columns(self, names: list[str]) -> Rows:
        # Names match without case, so one that differs only so could change what a filter means.
        present = {name.lower() for name in self.schema.names}
        missing = [name for name in names if name.lower() not in present]
        if not missing or self._widen is None:
            return self
        try:
            return self._widen(missing)
        except InvalidArgument:  # The table lacks them too: metadata outlives columns.
            return self

    def write(self, destination: Path, **options: Unpack[WriteOptions]) -> WriteResult:
        """Streams the rows into a Parquet file, as `lamella.write` does."""
        return write(self, destination, **options)

    def __arrow_c_schema__(self) -> object:
        return self.schema.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """A new stream from the first row. Casts are left to the consumer."""
        return self._start().export()

    def __repr__(self) -> str:
        return f"<lamella.{type(self).__name__} {describe(self.schema)}>"


class Scan(Rows):
    """A checked request for rows. Made by `scan` and `query`.

    Rows come in file order until they are grouped or ordered. Each step, such as `filter`, gives a
    new Scan and sees the columns of the one before. A string that is exactly a column's name means
    that column; any other is SQL.
    """

    def __init__(
        self, native: _core.Scan, origin: Origin | None = None, keeps_places: bool = False
    ) -> None:
        widen = None if origin is None else origin.widened
        super().__init__(native.schema, native.batches, widen, keeps_places)
        self._origin = origin
        self._native = native

    def _then(self, step: _Step, keeps_places: bool = False) -> Scan:
        """Adds a step that chooses or orders rows, and so would suit further columns too."""
        origin = None if self._origin is None else self._origin.then(step)
        return Scan(step(self._native), origin, keeps_places and self._keeps_places)

    def filter(self, where: str, params: Iterable[object] | None = None) -> Scan:
        """The rows for which a condition is true. `params` are the values of its question marks."""
        text, values = _checks.text("where", where), to_values(params)
        return self._then(lambda scan: scan.filter(text, values))

    def select(self, /, *columns: str | Iterable[str], **named: str) -> Scan:
        """These columns and expressions, as in `select("city", "*", twice="fare * 2")`."""
        chosen = self._native.select(_result_columns(columns, named))
        return Scan(chosen, keeps_places=self._keeps_places)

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
        return self._then(lambda scan: scan.limit(most, skipped), keeps_places=skipped == 0)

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
                RowGroupPlan(index, first_row, RowSelection(rows), _column_plans(columns))
                for index, first_row, rows, columns in self._native.plan()
            ]
        )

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
