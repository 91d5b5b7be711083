"""A scan as one of Polars' IO sources, which learns of its columns and filter when it runs."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

import polars as pl
from polars.io.plugins import register_io_source

from lamella._hosts import try_filter
from lamella._polars import read_frame, read_frames
from lamella._polars_predicates import translate
from lamella._scan import Scan


def schema_of(scan: Scan) -> pl.Schema:
    return read_frame(scan.limit(0)._start(), as_own_reader=True).schema


def io_source(scan: Scan, schema: pl.Schema, **options: Any) -> pl.LazyFrame:
    return register_io_source(partial(_frames, scan, schema), schema=schema, **options)


def push_down(scan: Scan, schema: pl.Schema, predicate: pl.Expr) -> tuple[Scan, bool]:
    """Returns the scan with what it can test of the predicate, and whether that is all."""
    condition, is_whole = translate(predicate, schema, scan.schema)
    filtered = None if condition is None else try_filter(scan, condition)
    return (scan, False) if filtered is None else (filtered, is_whole)


def _frames(
    scan: Scan,
    schema: pl.Schema,
    columns: list[str] | None,
    predicate: pl.Expr | None,
    limit: int | None,
    _batch_size: int | None,
) -> Iterator[pl.DataFrame]:
    """Polars passes both a limit and a predicate only where the limit comes first."""
    if limit is not None:
        scan = scan.limit(limit)
    if predicate is not None:
        scan, is_whole = push_down(scan, schema, predicate)
        predicate = None if is_whole else predicate
    yield from finished_frames(scan, columns, predicate)


def finished_frames(
    scan: Scan, columns: list[str] | None, predicate: pl.Expr | None
) -> Iterator[pl.DataFrame]:
    """Yields these columns of the rows that pass a predicate, which Polars tests."""
    if columns is not None:
        tested = [] if predicate is None else predicate.meta.root_names()
        scan = scan.select(dict.fromkeys([*columns, *tested]).keys())
    for frame in read_frames(scan._start()):
        if predicate is not None:
            frame = frame.filter(predicate)
        if columns is not None and frame.width > len(columns):
            # By position, since Polars takes some names for patterns.
            frame = frame.select(pl.nth(range(len(columns))))
        yield frame
