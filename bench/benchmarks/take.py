"""Fetches random rows by number from tables that are open, against Lance, Vortex and pyarrow."""

import argparse
import statistics
from collections.abc import Callable
from functools import partial
from pathlib import Path

import lance
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet as pq
import vortex

import lamella
from harness import datasets
from harness.arguments import arguments, generated
from harness.checks import check_rows
from harness.tables import print_header, print_row
from harness.timing import time_once, warm_page_cache

Take = Callable[[np.ndarray], pa.Table]

COUNTS = (1, 256)


TABLES = {"events": datasets.events, "embeddings": datasets.embeddings}
WRITERS: dict[str, Callable[[pa.Table, str], object]] = {
    "lamella": lamella.write,
    "lance": lance.write_dataset,
    "vortex": vortex.io.write,
    "default": pq.write_table,
    "polars": lambda table, path: pl.DataFrame(table).write_parquet(path),
}


def file_of(table: str, writer: str, args: argparse.Namespace) -> Path:
    def write(path: Path) -> None:
        WRITERS[writer](TABLES[table](args.seed, args.scale), str(path))

    path = generated(f"{table}.{writer}", args, write)
    warm_page_cache(path)
    return path


def size_of(path: Path) -> int:
    return sum(part.stat().st_size for part in [path, *path.rglob("*")] if part.is_file())


def by_lamella(path: Path) -> Take:
    dataset = lamella.open(path)
    return lambda rows: dataset.take(rows).to_arrow()


def by_vortex(path: Path) -> Take:
    """Vortex takes ascending numbers without repeats."""
    file = vortex.open(str(path))

    def take(rows: np.ndarray) -> pa.Table:
        distinct, places = np.unique(rows, return_inverse=True)
        indices = vortex.array(pa.array(distinct.astype(np.uint64)))
        found = file.scan(indices=indices).read_all().to_arrow_table()
        return pa.concat_tables(found.slice(place, 1) for place in places)

    return take


def median_times(
    takes: dict[str, Take], draw: Callable[[], np.ndarray], rounds: int
) -> list[float]:
    """The engines take turns on rows that are drawn afresh, after a first call that is checked."""
    rows = draw()
    *others, expected = (take(rows) for take in takes.values())
    for name, found in zip(takes, others, strict=False):
        check_rows(found, expected, name)
    samples = []
    for _ in range(rounds):
        rows = draw()
        samples.append([time_once(partial(take, rows)) for take in takes.values()])
    return [statistics.median(times) for times in zip(*samples, strict=True)]


def compare(
    takes: dict[str, dict[str, Take]], sizes: dict[str, int], seed: int, rounds: int
) -> None:
    """Prints each engine's milliseconds, and the last one's over the first one's."""
    rng = np.random.default_rng(seed)
    names = list(next(iter(takes.values())))
    print_header("ms", [*names, "speed-up"])
    for table, engines in takes.items():
        for count in COUNTS:
            times = median_times(engines, partial(rng.integers, 0, sizes[table], count), rounds)
            figures = (f"{time:.3f}" for time in times)
            print_row(f"{table}, {count}", *figures, f"{times[-1] / times[0]:.1f}x")


def main() -> None:
    args = arguments(__doc__, rounds=21).parse_args()
    files = {
        table: {writer: file_of(table, writer, args) for writer in WRITERS} for table in TABLES
    }
    sizes = {table: pq.read_metadata(paths["default"]).num_rows for table, paths in files.items()}

    print_header("MB", ["pyarrow" if writer == "default" else writer for writer in WRITERS])
    for table, paths in files.items():
        print_row(table, *(size_of(path) / 1e6 for path in paths.values()))

    print("\nEach engine on its own default files:")
    own = {
        table: {
            "lamella": by_lamella(paths["lamella"]),
            "vortex": by_vortex(paths["vortex"]),
            "lance": lance.dataset(paths["lance"]).take,
        }
        for table, paths in files.items()
    }
    compare(own, sizes, args.seed, args.rounds)

    print("\nOn pyarrow's default files:")
    theirs = {
        table: {
            "lamella": by_lamella(paths["default"]),
            "pyarrow.dataset": pyarrow.dataset.dataset(paths["default"]).take,
        }
        for table, paths in files.items()
    }
    compare(theirs, sizes, args.seed, max(1, args.rounds // 7))


if __name__ == "__main__":
    main()
