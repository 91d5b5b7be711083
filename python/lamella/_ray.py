"""The datasource behind `lamella.ray`. Imported on first use, since Ray is optional."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import pyarrow
from ray.data import Datasource, ReadTask
from ray.data.block import BlockMetadata

from lamella._scan import Scan


def _tables_of(split: Scan) -> Iterator[pyarrow.Table]:
    """A split without rows still gives a table, from which Ray learns the columns."""
    is_empty = True
    for batch in split.batches():
        is_empty = False
        yield pyarrow.Table.from_batches([batch.to_arrow()])
    if is_empty:
        yield split.schema.to_arrow().empty_table()


class Splits(Datasource):
    """A read task for each split. If `is_counted`, the footers tell the splits' rows."""

    def __init__(self, splits: list[Scan], is_counted: bool) -> None:
        super().__init__()
        self._splits = splits
        self._row_counts = [split.count() if is_counted else None for split in splits]
        self._schema = splits[0].schema.to_arrow()

    def get_name(self) -> str:
        return "Lamella"

    def estimate_inmemory_data_size(self) -> None:
        return None

    def get_read_tasks(
        self, parallelism: int, per_task_row_limit: int | None = None, data_context: object = None
    ) -> list[ReadTask]:
        return [
            ReadTask(
                partial(_tables_of, split),
                BlockMetadata(num_rows=rows, size_bytes=None, exec_stats=None, input_files=None),
                self._schema,
                per_task_row_limit,
            )
            for split, rows in zip(self._splits, self._row_counts, strict=True)
        ]
