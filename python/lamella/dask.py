"""Dask's data frames, read and written by lamella."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, Any

from lamella import _checks, _core, _keys
from lamella._conditions import Filters
from lamella._dataset import scan
from lamella._errors import InvalidArgument
from lamella._keywords import ReadOptions, WriteOptions
from lamella._options import write_options
from lamella._scan import Scan
from lamella._source import Source
from lamella._write import WriteResult, to_result

if TYPE_CHECKING:
    import dask.dataframe as dd
    import pandas
    import pyarrow
    from typing_extensions import Unpack

    from lamella._pandas_notes import Notes

__all__ = ["read_parquet", "to_parquet"]

# The core's note that ordered categories may hold values of rows that were left out, and the part
# of a label by which a frame remembers it.
_LEFT_OUT = b"lamella:rows_left_out"
_READ = "lamella-read"
_FILTERED = "-filtered"
# The part of that label which says that the rows were read with keys.
_DECRYPTED = "-decrypted"


def read_parquet(
    source: Source,
    columns: Iterable[str] | None = None,
    where: str | None = None,
    params: Iterable[object] | None = None,
    *,
    filters: Filters | None = None,
    npartitions: int | None = None,
    **options: Unpack[ReadOptions],
) -> dd.DataFrame:
    """Reads the footers, prunes, and gives a frame with a partition for each split of the scan.

    Args:
        source: As for `lamella.scan`, like `columns`, `where`, `params` and `filters`.
        npartitions: The most partitions, as for `Scan.splits`.
        options: As for `lamella.scan`. The workers are sent `storage_options`, secrets included.
    """
    _require("read_parquet")
    import dask.dataframe as dd
    from dask.dataframe.utils import clear_known_categories

    from lamella._pandas_labels import labels_of

    asked = scan(source, columns, where, params, filters=filters, **options)
    notes = asked._notes()
    levels = notes.index_columns if len(notes.index_columns) == 1 else []  # Dask has no MultiIndex.
    whole = asked._with_columns(levels)
    whole._native.serialize()  # Dask would hide why a file object is refused.
    names = whole.schema.names
    if len(set(names)) < len(names):
        raise InvalidArgument("a Dask frame needs columns of distinct names")
    index = next((name for name in levels if name in names), None)
    most = None if npartitions is None else _checks.count("npartitions", npartitions, least=1)
    splits = whole.splits(most)
    ranges = _ranges_of(splits, notes)
    labels = labels_of([name for name in names if name != index], notes)
    read = _read_columns if labels.nlevels == 1 and labels.is_unique else _read_split
    meta = _read_split(whole.limit(0), None if ranges[0] is None else ranges[0][:0], index)
    is_filtered = _LEFT_OUT in (whole.schema.to_arrow().metadata or {})
    return dd.from_map(
        read,
        splits,
        ranges,
        index=index,
        meta=clear_known_categories(meta),
        label=_READ + _FILTERED * is_filtered + _DECRYPTED * _core.has_keys(whole._native),
        enforce_metadata=False,
    )


def _ranges_of(splits: list[Scan], notes: Notes) -> list[pandas.RangeIndex | None]:
    """Each split's part of a RangeIndex that means something. Only an unfiltered scan has one."""
    if not notes.has_own_range():
        return [None] * len(splits)
    ends = list(accumulate(split.count() for split in splits))
    whole = notes.range_index(ends[-1])
    return [whole[begin:end] for begin, end in pairwise([0, *ends])]


def _read_split(split: Scan, rows: pandas.RangeIndex | None, index: str | None) -> pandas.DataFrame:
    return _read_columns(split, rows, index, None)


def _read_columns(
    split: Scan, rows: pandas.RangeIndex | None, index: str | None, columns: list[Any] | None
) -> pandas.DataFrame:
    """Dask's optimizer passes the `columns` that the query uses. A default would lose it `[]`."""
    from lamella._pandas_labels import labels_of
    from lamella._pandas_parts import to_uniform_frame

    notes = split._notes()
    fields = [name for name in split.schema.names if name != index]
    labels = labels_of(fields, notes)
    if columns is not None:
        places = labels.get_indexer_for(columns)
        labels = labels[places]
        split = split.select([fields[place] for place in places], [] if index is None else [index])
    frame = to_uniform_frame(split.to_arrow(), notes, index, labels)
    return frame if rows is None else frame.set_axis(rows)


def to_parquet(
    frame: dd.DataFrame,
    directory: _checks.Path,
    *,
    schema: pyarrow.Schema | Mapping[str, pyarrow.DataType] | None = None,
    compute_kwargs: Mapping[str, Any] | None = None,
    **options: Unpack[WriteOptions],
) -> WriteResult:
    """Computes the frame and writes it. Its files appear only once every partition is written.

    A task that is retried, or run twice, adds no row twice. An index with a name is stored.

    Args:
        frame: A Dask data frame.
        directory: A path that the workers and this process share, or a cloud's URL.
        schema: The Arrow types of any columns, as those of dtype `object` need unless they hold
            strings.
        compute_kwargs: For `compute`, such as `{"retries": 3}`.
        options: As for `lamella.write`. `sort_by` sorts each partition of the frame by itself.
    """
    _require("to_parquet")
    import dask.dataframe as dd

    from lamella._pandas_parts import uniform_schema

    if not isinstance(frame, dd.DataFrame):
        raise _checks.wrong_type("frame", "a Dask DataFrame", frame)
    # Each task reads the options afresh.
    given = {name: list(v) if isinstance(v, Iterator) else v for name, v in options.items()}
    stored = uniform_schema(frame._meta, schema)
    if _was_read(frame, _DECRYPTED) and options.get("encrypt") is None:
        raise InvalidArgument(
            "the frame was read with keys, and would be written unencrypted; give keys and "
            "encrypt, or ask for plaintext by encrypt=False"
        )
    if _was_read(frame, _FILTERED):
        stored = stored.with_metadata({**stored.metadata, _LEFT_OUT: b"true"})
    job = _core.StagedWrite(
        _checks.path("directory", directory), _checks.schema("schema", stored), write_options(given)
    )
    try:
        stage = _Stage(job.staging(), stored, given)
        tasks = frame.map_partitions(stage, meta=("part", object), enforce_metadata=False)
        parts = [part[:3] for part in tasks.compute(**(compute_kwargs or {}))]
        return to_result(*job.publish(parts))
    finally:
        job.abort()


def _was_read(frame: dd.DataFrame, mark: str) -> bool:
    operands = (operand for step in frame.expr.walk() for operand in step.operands)
    return any(
        isinstance(text, str) and text.startswith(_READ) and mark in text for text in operands
    )


class _Stage:
    """The task of writing a partition. Dask shows a task's arguments, and these may be secret."""

    __name__ = "lamella-write"

    def __init__(self, staging: bytes, schema: pyarrow.Schema, options: Mapping[str, object]):
        self._staging = staging
        self._schema = schema
        self._options = options

    def __getstate__(self) -> dict[str, object]:
        """Keys travel only as the path of their file."""
        options = dict(self._options)
        if not isinstance(options.get("keys"), str | os.PathLike):
            options.pop("keys", None)
        return {**vars(self), "_options": options}

    def __call__(self, partition: pandas.DataFrame) -> pandas.Series:
        import pandas

        from lamella._pandas_parts import to_table

        rows = _core.import_stream(to_table(partition, self._schema).__arrow_c_stream__())
        how = write_options(self._options)
        if self._options.get("encrypt") and self._options.get("keys") is None:
            _keys.with_provided_keys(how)
        part = _core.stage(rows, self._staging, how)
        return pandas.Series([part], dtype=object)


def _require(call: str) -> None:
    for package in ("dask", "pandas", "pyarrow"):
        _checks.require(package, call)
