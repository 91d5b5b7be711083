"""From the core's rows to Polars' frames."""

from __future__ import annotations

from collections.abc import Iterator

import polars as pl

from lamella import _core
from lamella._batch import Schema
from lamella._errors import Unsupported


def read_frame(reader: _core.Reader, as_own_reader: bool = False) -> pl.DataFrame:
    """With `as_own_reader`, a timestamp that has only the legacy annotation loses its zone."""
    return _to_frame(_core.for_polars(reader).read_all().reader(), as_own_reader)


def read_frames(reader: _core.Reader) -> Iterator[pl.DataFrame]:
    """Gives the types of Polars' own reader."""
    rows = _core.for_polars(reader)
    while (batch := rows.next()) is not None:
        yield _to_frame(batch.reader(), as_own_reader=True)


def _to_frame(rows: _core.Reader, as_own_reader: bool) -> pl.DataFrame:
    """The rows are in memory, so that a failure to read them has been raised as lamella's."""
    names = Schema(rows.schema()).names
    try:
        frame = pl.DataFrame(_core.polars_rows(rows, as_own_reader))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, ValueError) as error:
        raise Unsupported(f"Polars cannot hold these rows: {error}") from error
    frame.columns = names  # Polars makes up a name for an empty one.
    return frame
