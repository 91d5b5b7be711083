"""Reads Delta and Iceberg tables of 10,000 files, whole and selectively, against their packages.

Every call starts from the table's location, so that the times include reading the log.
"""

import argparse
import shutil
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import deltalake
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
from pyiceberg.table import StaticTable

import lamella
from harness.arguments import arguments
from harness.tables import print_header, print_row
from harness.timing import time_once, warm_page_cache

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tests" / "python"))

from support import lakes

FILES, FILES_PER_KEY, FILES_PER_COMMIT, ROWS_PER_FILE = 10_000, 10, 100, 1000
# A table with deletes has as many rows, in fewer files, and lacks every twentieth of them.
FILES_WITH_DELETES, DELETED_EVERY = 100, 20
MOST_REPEATED_MS = 2000

Read = Callable[[str, range | None], Any]


def write_table(args: argparse.Namespace, root: Path, is_delta: bool, has_deletes: bool) -> None:
    rng = np.random.default_rng(args.seed)
    files = FILES_WITH_DELETES if has_deletes else max(1, round(FILES * args.scale))
    count = max(DELETED_EVERY, round(FILES * args.scale) * ROWS_PER_FILE // files)

    def rows(number: int) -> pa.Table:
        return pa.table(
            {
                "id": np.arange(count) + number * count,
                "k": np.full(count, number // FILES_PER_KEY),
                "amount": rng.random(count),
                "kind": pa.array(["view", "click", "order"]).take(rng.integers(3, size=count)),
            }
        )

    features = ["deletionVectors"] if has_deletes else []
    make = partial(lakes.Delta, features=features) if is_delta else lakes.Iceberg
    writer, added = make(root, rows(0).schema), []
    for number in range(files):
        added.append(writer.add(rows(number)))
        if len(added) % FILES_PER_COMMIT == 0 or len(added) == files:
            writer.commit()
    if has_deletes:
        for file in added:
            writer.delete(file, np.arange(0, count, DELETED_EVERY))
        writer.commit()
    if is_delta:
        deltalake.DeltaTable(root).create_checkpoint()


def location_of(args: argparse.Namespace, is_delta: bool, has_deletes: bool) -> str:
    """A log holds absolute paths, so a table is written in its place and then marked as whole."""
    name = f"{'delta' if is_delta else 'iceberg'}{'_deletes' * has_deletes}"
    root: Path = args.data.resolve() / f"{name}.seed{args.seed}.x{args.scale:g}"
    if not (root / "_whole").exists():
        shutil.rmtree(root, ignore_errors=True)
        write_table(args, root, is_delta, has_deletes)
        (root / "_whole").touch()
    warm_page_cache(root)
    if is_delta:
        return str(root)
    return f"{root}/metadata/v{(root / 'metadata/version-hint.text').read_text()}.metadata.json"


def condition(ids: range | None) -> str:
    return f"id >= {ids.start} AND id < {ids.stop}" if ids else "true"


def by_lamella(location: str, ids: range | None) -> Any:
    return lamella.scan(location, where=condition(ids) if ids else None).to_arrow()


def by_deltalake(location: str, ids: range | None) -> Any:
    engine = deltalake.QueryBuilder().register("t", deltalake.DeltaTable(location))
    return engine.execute(f"SELECT * FROM t WHERE {condition(ids)}").read_all()


def by_pyiceberg(location: str, ids: range | None) -> Any:
    return StaticTable.from_metadata(location).scan(condition(ids)).to_arrow()


def by_polars(location: str, ids: range | None) -> Any:
    frame = pl.scan_iceberg(location) if location.endswith(".json") else pl.scan_delta(location)
    if ids:
        frame = frame.filter(pl.col("id") >= ids.start, pl.col("id") < ids.stop)
    return frame.collect()


def best_time(read: Read, location: str, ids: range | None, rounds: int) -> tuple[float, Any]:
    """Returns the least of the times, and a digest of the rows.

    The first call warms up, but counts too, and a read that takes seconds is not repeated.
    """
    results: list[Any] = []
    times = [time_once(lambda: results.append(read(location, ids)))]
    rows = pa.table(results.pop())
    digest = (len(rows), pc.sum(rows["id"]).as_py(), pc.sum(rows["k"]).as_py())
    del rows
    while len(times) <= rounds and sum(times) < MOST_REPEATED_MS:
        times.append(time_once(partial(read, location, ids)))
    return min(times), digest


def main() -> None:
    args = arguments(__doc__, rounds=3).parse_args()
    middle = round(FILES * args.scale) * ROWS_PER_FILE // 2
    print_header("ms", ["lamella", "its package", "Polars", "faster peer / lamella"])
    for name, package in [("Delta", by_deltalake), ("Iceberg", by_pyiceberg)]:
        for shape, has_deletes in [("many files", False), ("5% deleted", True)]:
            location = location_of(args, name == "Delta", has_deletes)
            for query, ids in [("selective", range(middle, middle + 500)), ("full", None)]:
                reads = (by_lamella, package, by_polars)
                results = [best_time(read, location, ids, args.rounds) for read in reads]
                if len({digest for _, digest in results}) != 1:
                    raise SystemExit(f"the results differ: {name}, {shape}, {query}")
                ours, *theirs = (time for time, _ in results)
                print_row(f"{name}, {shape}, {query}", ours, *theirs, min(theirs) / ours)


if __name__ == "__main__":
    main()
