"""A whole table behind Polars 2.2's private interface for datasets.

Polars orders joins by row counts and by the bounds of keys. Its public interfaces for plugins carry
neither, while a dataset may attach both to the scan of an external reader. In exchange, a dataset
is not told which columns serve only a filter, and must return those for the rows that pass.
"""

from __future__ import annotations

import re
import uuid
from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl
from polars._plr import PyLazyFrame
from polars.io._utils import null_count_dtype
from polars.io.external_reader import FileReader, FileReaderBuilder, FilterExpr, ReaderCapabilities
from polars.io.scan_options._options import ScanOptions

from lamella._dataset import query
from lamella._polars import read_frame
from lamella._polars_source import finished_frames, push_down
from lamella._scan import Scan

_NO_BOUNDS = (None, None, None)
# A join reads its tables to their ends, and Polars runs it faster on fewer, larger frames.
_JOIN_BATCH_ROWS = 1 << 18
_MOST_NARROW_COLUMNS = 8
_HINT = re.compile(r"\.dynamic_pred: [0-9a-f-]{36}\(\)\Z")


class CountedTable:
    """Polars takes the count and the bounds for exact, and may answer a query from them."""

    def __init__(self, table: Scan, schema: pl.Schema, row_count: int, may_resize: bool) -> None:
        """`may_resize` says that nobody has chosen the size of batches or limited their memory."""
        self._table = table
        self._schema = schema
        self._row_count = row_count
        self._may_resize = may_resize
        # Polars must not take two tables for one file.
        self._name = f"lamella-{uuid.uuid4().hex}"
        self._described: dict[str, list[pl.Series]] = {}

    def lazy(self) -> pl.LazyFrame:
        return pl.LazyFrame._from_pyldf(PyLazyFrame.new_from_dataset_object(self))

    def schema(self) -> pl.Schema:
        return self._schema

    def has_tight_statistics(self) -> bool:
        """Keeps Polars from answering aggregates from the bounds, of which some may be missing."""
        return False

    def to_dataset_scan(
        self,
        *,
        filter_columns: list[str] | None = None,
        statistics_columns: list[str] | None = None,
        **_: object,
    ) -> tuple[pl.LazyFrame, str]:
        """Returns the scan and the table's version. Only a join has `statistics_columns`."""
        names = [*statistics_columns, *(filter_columns or ())] if statistics_columns else []
        options = ScanOptions(
            expand_paths=False,
            row_count=(self._row_count, 0),
            table_statistics=self._statistics(names) if names else None,
        )
        may_resize = self._may_resize and bool(names) and self._row_count > _JOIN_BATCH_ROWS
        reader = _Reader(self._table, self._schema, self._row_count, may_resize)
        scan = PyLazyFrame.new_from_external_reader_builder(
            [self._name], reader, self._schema, options
        )
        return pl.LazyFrame._from_pyldf(scan), self._name

    def _statistics(self, names: list[str]) -> pl.DataFrame:
        columns = [pl.Series("len", [self._row_count], pl.get_index_type(), strict=False)]
        for name in dict.fromkeys(names):
            if name not in self._described:
                self._described[name] = self._describe(name)
            columns += self._described[name]
        return pl.DataFrame(columns)

    def _describe(self, name: str) -> list[pl.Series]:
        """Returns a column's null count and bounds, under the names that Polars looks for."""
        kind = self._schema[name]
        least, greatest, null_count = self._find_bounds(name)
        if least is None:
            least = greatest = pl.Series(dtype=kind).clear(1)
        return [
            # A struct has a count for each of its fields.
            pl.Series(f"{name}_nc", [null_count], null_count_dtype(kind), strict=False),
            least.alias(f"{name}_min"),
            greatest.alias(f"{name}_max"),
        ]

    def _find_bounds(self, name: str) -> tuple[Any, Any, Any]:
        """Returns the least and the greatest value and the number of nulls, or None for each."""
        kind = self._schema[name]
        if not (kind.is_integer() or kind.is_decimal() or kind.is_temporal()):
            return _NO_BOUNDS
        found = self._table._native.known_bounds(self._schema.names().index(name))
        if found is None:
            return _NO_BOUNDS
        least, greatest, count = read_frame(found.reader())
        return (least, greatest, self._row_count - count[0]) if least.dtype == kind else _NO_BOUNDS


class _Reader(FileReaderBuilder, FileReader):
    """Keeps no state, so it can be its own builder."""

    def __init__(self, table: Scan, schema: pl.Schema, row_count: int, may_resize: bool) -> None:
        self._table = table
        self._schema = schema
        self._row_count = row_count
        self._may_resize = may_resize

    def reader_capabilities(self) -> ReaderCapabilities:
        return ReaderCapabilities(pre_slice=True, supported_filter="full")

    def build_file_reader(self, source: str | bytes, multi_scan_context: Any) -> FileReader:
        return self

    def schema(self) -> pl.Schema:
        return self._schema

    def n_rows_in_file(self, limit: int | None = None) -> int:
        return self._row_count

    def collect_batches(
        self,
        *,
        columns: Sequence[str],
        pre_slice: tuple[int, int | None] | None,
        filters: Sequence[FilterExpr],
        **_: object,
    ) -> Iterator[pl.DataFrame]:
        """The slice applies before the filters."""
        scan = self._table if pre_slice is None else self._table.limit(pre_slice[1], pre_slice[0])
        left = []
        for conjunct in filters:
            if _is_hint(conjunct.expr):
                continue
            scan, is_whole = push_down(scan, self._schema, conjunct.expr)
            if not is_whole:
                left.append(conjunct.expr)
        if not columns and not left:
            yield pl.DataFrame(height=scan.count())
            return
        if self._may_resize and not left and self._has_narrow_rows(columns):
            scan = query("FROM t", tables={"t": scan.select(columns)}, batch_rows=_JOIN_BATCH_ROWS)
        yield from finished_frames(scan, list(columns), pl.all_horizontal(left) if left else None)

    def _has_narrow_rows(self, columns: Sequence[str]) -> bool:
        """Whether a large batch is sure to take no more memory than an ordinary one may."""
        kinds = [self._schema[name] for name in columns]
        is_fixed = all(kind.is_numeric() or kind.is_temporal() for kind in kinds)
        return is_fixed and len(kinds) <= _MOST_NARROW_COLUMNS


def _is_hint(predicate: pl.Expr) -> bool:
    """A top-k offers its running bound as a filter that nothing needs and only Polars can test."""
    # A hint has one operand. Others are not printed, since Polars panics at a far date in them.
    if len(predicate.meta.pop()) != 1:
        return False
    try:
        return _HINT.search(str(predicate)) is not None
    except pl.exceptions.PanicException:
        return False
