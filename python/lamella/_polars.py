"""From the core's rows to Polars' frames."""

from __future__ import annotations

from collections.abc import Iterator

import polars as pl

from lamella import _core
from lamella._batch import Schema
from lamella._errors import Unsupported


def read_frame(reader: _core.Reader, as_own_reader: bool = False) -> pl.DataFrame:
    """With `as_own_reader`, a timestamp that has only the legacy annotation loses its zone."""
    rows = _core.for_polars(reader)
    return _to_frame(rows.read_all().reader(), Schema(rows.schema()).names, as_own_reader)


def read_frames(reader: _core.Reader) -> Iterator[pl.DataFrame]:
    """Gives the types of Polars' own reader."""
    rows = _core.for_polars(reader)
    names = Schema(rows.schema()).names
    while (batch := rows.next()) is not None:
        yield _to_frame(batch.reader(), names, as_own_reader=True)


def _to_frame(rows: _core.Reader, names: list[str], as_own_reader: bool) -> pl.DataFrame:
    """The rows are in memory, so that a failure to read them has been raised as lamella's."""
    try:
        frame = pl.DataFrame(_core.polars_rows(rows, as_own_reader))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, ValueError) as error:
        raise Unsupported(f"Polars cannot hold these rows: {error}") from error
    if "" in names:
        frame.columns = names  # Polars makes up a name for an empty one.
    return frame
