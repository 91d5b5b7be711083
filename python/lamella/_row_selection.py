"""Which rows of a table are wanted."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from typing import Any, Literal

from lamella import _checks, _core
from lamella._checks import count
from lamella._errors import InvalidArgument
from lamella._report import ByteRange


class RowSelection:
    """An immutable choice among the rows `range(row_count)`, for a scan's `rows`.

    Make one with `all`, `none` or a `from_` method. It is stored as runs where gaps are long and as
    a bitmap where it is fragmented; the form never changes the meaning.
    """

    def __init__(self, native: _core.RowSelection) -> None:
        if not isinstance(native, _core.RowSelection):
            raise InvalidArgument("make a RowSelection with from_rows or another of its methods")
        self._native = native

    @staticmethod
    def all(row_count: int) -> RowSelection:
        """Every one of `row_count` rows."""
        return RowSelection(_core.RowSelection.all(count("row_count", row_count)))

    @staticmethod
    def none(row_count: int) -> RowSelection:
        """None of `row_count` rows."""
        return RowSelection(_core.RowSelection.none(count("row_count", row_count)))

    @staticmethod
    def select(length: int) -> tuple[bool, int]:
        """A run of selected rows, for `from_runs`."""
        return True, length

    @staticmethod
    def skip(length: int) -> tuple[bool, int]:
        """A run of skipped rows, for `from_runs`."""
        return False, length

    @staticmethod
    def from_runs(runs: Iterable[tuple[bool, int]]) -> RowSelection:
        """From pairs (selected, length). Runs may be empty, and neighbours may be alike."""
        checked = [
            (_checks.flag("a run's first item", selected), count("a run's length", length))
            for selected, length in _checks.tuples("runs", runs, 2)
        ]
        count("the runs' total length", sum(length for _, length in checked))
        return RowSelection(_core.RowSelection.from_runs(checked))

    @staticmethod
    def from_ranges(ranges: Iterable[range | tuple[int, int]], row_count: int) -> RowSelection:
        """From ranges or pairs (start, stop) that ascend and do not overlap."""
        pairs = _checks.tuples("ranges", map(_as_pair, _checks.items("ranges", ranges)), 2)
        checked = [(count("a start", start), count("a stop", stop)) for start, stop in pairs]
        return RowSelection(_core.RowSelection.from_ranges(checked, count("row_count", row_count)))

    @staticmethod
    def from_rows(rows: Iterable[int], row_count: int) -> RowSelection:
        """From ascending row numbers."""
        packed = _checks.row_numbers("rows", rows)
        return RowSelection(_core.RowSelection.from_rows(packed, count("row_count", row_count)))

    @staticmethod
    def from_bitmap(bitmap: bytes, row_count: int) -> RowSelection:
        """Row i is bit i % 8 of byte i // 8, as in Arrow. Bits past `row_count` are ignored."""
        try:
            packed = bytes(memoryview(bitmap))
        except TypeError:
            raise _checks.wrong_type("bitmap", "bytes", bitmap) from None
        row_count = count("row_count", row_count, most=8 * len(packed))
        words = packed + bytes(-len(packed) % 8)
        return RowSelection(_core.RowSelection.from_bitmap(words, row_count))

    @staticmethod
    def from_filters(filters: Iterable[Iterable[bool]]) -> RowSelection:
        """From the results of a predicate on consecutive batches, end to end."""
        masks = map(_as_mask, _checks.items("filters", filters))
        return RowSelection(_core.RowSelection.from_mask(b"".join(masks)))

    @property
    def row_count(self) -> int:
        """The rows among which it chooses."""
        return self._native.row_count()

    @property
    def selected_count(self) -> int:
        """The rows that it chooses."""
        return self._native.selected_count()

    @property
    def form(self) -> str:
        """How it is stored: "runs" or "bitmap"."""
        return self._native.form().name

    def with_form(self, form: Literal["runs", "bitmap"]) -> RowSelection:
        """The same rows, stored in the given form."""
        return RowSelection(self._native.with_form(_checks.choice("form", form, _core.Form)))

    def runs(self) -> list[tuple[bool, int]]:
        """Alternating, non-empty pairs (selected, length) that cover every row."""
        return self._native.runs()

    def ranges(self) -> list[range]:
        """The longest ranges of selected rows, ascending."""
        return [range(start, stop) for start, stop in self._native.ranges()]

    def bitmap(self) -> bytes:
        """As `from_bitmap` takes it, with zeros past the last row."""
        return self._native.bitmap()

    def and_then(self, other: RowSelection) -> RowSelection:
        """Narrows this selection by one among its selected rows alone.

        [skip 100, select 50, skip 50] and then [select 10, skip 40] is
        [skip 100, select 10, skip 90].
        """
        return RowSelection(self._native.and_then(_operand(other)))

    def intersection(self, other: RowSelection) -> RowSelection:
        """The rows in both, also written `a & b`. The shorter skips the rows that it lacks."""
        return RowSelection(self._native.intersection(_operand(other)))

    def union(self, other: RowSelection) -> RowSelection:
        """The rows in either, also written `a | b`."""
        return RowSelection(self._native.union(_operand(other)))

    def complement(self) -> RowSelection:
        """The skipped rows, also written `~a`."""
        return RowSelection(self._native.complement())

    __and__ = intersection
    __or__ = union
    __invert__ = complement

    def offset(self, count: int) -> RowSelection:
        """Drops the first `count` selected rows."""
        return RowSelection(self._native.offset(_checks.count("count", count)))

    def limit(self, count: int) -> RowSelection:
        """Keeps the first `count` selected rows."""
        return RowSelection(self._native.limit(_checks.count("count", count)))

    def slice(self, start: int, stop: int) -> RowSelection:
        """The choice among `range(start, stop)`, renumbered from zero."""
        start = count("start", start)
        return RowSelection(self._native.slice(start, count("stop", stop, least=start)))

    def scan_ranges(self, pages: Iterable[tuple[int, int, int]]) -> list[ByteRange]:
        """The bytes of each page that holds a selected row.

        `pages` are triples (offset, length, first_row), ascending by first row.
        """
        checked = [
            (count("an offset", offset), count("a length", length), count("a first row", row))
            for offset, length, row in _checks.tuples("pages", pages, 3)
        ]
        return [ByteRange(*found) for found in self._native.scan_ranges(checked)]

    def __contains__(self, row: int) -> bool:
        row = count("row", row, least=-_checks.MAX_COUNT)
        return 0 <= row < self.row_count and self._native.contains(row)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, RowSelection):
            return NotImplemented
        return self._native.equals(other._native)

    def __hash__(self) -> int:
        return hash((self.row_count, self.selected_count))

    def __reduce__(self) -> tuple[Any, ...]:
        if self.form == "bitmap":
            return RowSelection.from_bitmap, (self.bitmap(), self.row_count)
        return RowSelection.from_runs, (self.runs(),)

    def __repr__(self) -> str:
        return f"<lamella.RowSelection of {self.selected_count} among {self.row_count} rows>"


def _operand(other: object) -> _core.RowSelection:
    if not isinstance(other, RowSelection):
        raise _checks.wrong_type("the other operand", "a RowSelection", other)
    return other._native


def _as_pair(rows: object) -> object:
    if not isinstance(rows, range):
        return rows
    if rows.step != 1:
        raise InvalidArgument(f"each of ranges must have a step of 1, not {rows.step}")
    return rows.start, rows.stop


def _as_mask(flags: Any) -> bytes:
    if _checks.is_instance(flags, "numpy", "ndarray") and flags.ndim == 1 and flags.dtype == bool:
        is_masked = _checks.is_instance(flags, "numpy.ma", "MaskedArray")
        return bytes((flags.filled(False) if is_masked else flags).tobytes())
    listed = _checks.items("each of filters", flags)
    return bytes(_checks.flag("a filter's result", flag) for flag in listed)


def to_selection(rows: object) -> _core.RowSelection:
    """From anything that a scan takes as `rows`."""
    if isinstance(rows, RowSelection):
        return rows._native
    if isinstance(rows, range) and rows:
        first, last = count("the first of rows", rows[0]), count("the last of rows", rows[-1])
        return _core.RowSelection.from_steps(first, last, count("the step of rows", rows.step, 1))
    packed = _checks.row_numbers("rows", rows)
    last = count("the last of rows", int.from_bytes(packed[-8:], sys.byteorder))
    return _core.RowSelection.from_rows(packed, last + 1 if packed else 0)
