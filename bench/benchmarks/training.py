"""Shuffled epochs: their speed, memory and quality. Also full reads of embeddings."""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Sized
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

import lamella
from harness import datasets
from harness.arguments import arguments, generated
from harness.checks import check_rows
from harness.tables import print_header, print_row
from harness.timing import median_times, time_once

PARTS = ("speed", "memory", "quality", "embeddings")
# Hugging Face's time for an epoch is that of its first batch, and then this many rows' scaled up.
STREAMED_ROWS = 50_000

EPOCH_PROGRAM = """
import sys, lamella
epoch = lamella.open(sys.argv[1]).loader(int(sys.argv[2]))
rows = sum(map(len, epoch))
print(rows, open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""


def documents(seed: int, scale: float) -> pa.Table:
    """Texts of about a kilobyte, with their tokens."""
    rng, rows = np.random.default_rng(seed), int(250_000 * scale)
    offsets = np.r_[0, np.cumsum(rng.integers(50, 450, rows))].astype(np.int32)
    tokens = (50_000 ** rng.random(offsets[-1])).astype(np.int32)
    text = datasets.phrases(rng, rows, 150, " ")
    return pa.table({"text": text, "tokens": pa.ListArray.from_arrays(offsets, tokens)})


TABLES = {make.__name__: make for make in (datasets.embeddings, documents, datasets.events)}
WRITERS: dict[str, Callable[[pa.Table, Path], object]] = {
    "pyarrow": pq.write_table,
    "lamella": lamella.write,
}


def file_for(table: str, writer: str, args: argparse.Namespace) -> Path:
    """Each table is sorted by a column `id`, which numbers its rows."""

    def write(path: Path) -> None:
        rows = TABLES[table](args.seed, args.scale)
        if "id" not in rows.column_names:
            rows = rows.add_column(0, "id", [np.arange(len(rows))])
        WRITERS[writer](rows, path)

    return generated(f"training_{table}.{writer}", args, write)


def count_rows(batches: Iterable[Sized]) -> int:
    return sum(map(len, batches))


def shuffled_ids(path: Path, args: argparse.Namespace) -> list[np.ndarray]:
    """Returns each batch's ids, and checks those and the values of the first batch."""
    epoch = lamella.open(path).loader(args.batch_rows)
    first = pa.table(next(iter(epoch)).to_arrow())
    check_rows(first, pq.read_table(path).take(first["id"]), path.name)
    batches = [batch.column("id").to_numpy().copy() for batch in epoch]
    order = np.concatenate(batches)
    if not np.array_equal(np.sort(order), np.arange(pq.read_metadata(path).num_rows)):
        raise SystemExit(f"wrong result: an epoch of {path.name} lacks or repeats rows")
    return batches


def streaming_time(path: Path, args: argparse.Namespace) -> float:
    """Times Hugging Face's shuffled stream, as Arrow batches, which is its quickest form."""
    import datasets as hugging_face

    stream = hugging_face.IterableDataset.from_parquet(str(path)).with_format("arrow")
    rows = pq.read_metadata(path).num_rows
    batches = stream.shuffle(seed=0).iter(args.batch_rows)
    start = time_once(lambda: next(batches))
    wanted = min(rows // args.batch_rows - 1, STREAMED_ROWS // args.batch_rows)
    counts = []
    rest = time_once(lambda: counts.append(count_rows(islice(batches, wanted))))
    if counts != [wanted * args.batch_rows]:
        raise SystemExit(f"wrong result: datasets streamed {counts[0]} rows of {path.name}")
    return start + rest * (rows - args.batch_rows) / max(counts[0], 1)


def speed(args: argparse.Namespace) -> None:
    columns = ["epoch ms", "scan ms", "share of the scan's speed", "datasets ms", "speed-up"]
    print_header("table, writer", columns)
    for table in TABLES:
        for writer in WRITERS:
            path = file_for(table, writer, args)
            shuffled_ids(path, args)
            calls = {
                "epoch": lambda path=path: count_rows(lamella.open(path).loader(args.batch_rows)),
                "scan": lambda path=path: count_rows(
                    lamella.scan(path, batch_rows=args.batch_rows).batches()
                ),
            }
            epoch, scan = median_times(calls, args.rounds).values()
            theirs = None if args.only else streaming_time(path, args)
            peer = ("", "") if theirs is None else (theirs, theirs / epoch)
            print_row(f"{table}, {writer}", epoch, scan, f"{scan / epoch:.2f}", *peer)


def peak_megabytes(path: Path, copies: int, args: argparse.Namespace) -> float:
    with tempfile.TemporaryDirectory(dir=args.data) as folder:
        for copy in range(copies):
            Path(folder, f"{copy}.parquet").hardlink_to(path)
        command = [sys.executable, "-c", EPOCH_PROGRAM, folder, str(args.batch_rows)]
        rows, kibibytes = map(int, subprocess.check_output(command).split())
    if rows != copies * pq.read_metadata(path).num_rows:
        raise SystemExit(f"wrong result: {rows} rows in {copies} copies of {path.name}")
    return kibibytes * 1024 / 1e6


def memory(args: argparse.Namespace) -> None:
    print_header("table", ["peak RSS (MB)", "at ten times the size"])
    for table in ("embeddings", "events"):
        path = file_for(table, "pyarrow", args)
        print_row(table, *(peak_megabytes(path, copies, args) for copies in (1, 10)))


def describe_order(batches: list[np.ndarray]) -> list[str]:
    order, full = np.concatenate(batches), np.array(batches[:-1] or batches)
    tenths = min(len(np.unique(batch * 10 // len(order))) for batch in full)
    error = np.std(full.mean(axis=1)) / len(order)
    trend = np.corrcoef(np.arange(len(order)), order)[0, 1]
    neighbours = np.mean(np.diff(np.sort(full), axis=1) == 1)
    return [str(tenths), f"{error:.4f}", f"{trend:+.4f}", f"{neighbours:.2%}"]


def quality(args: argparse.Namespace) -> None:
    columns = [
        "fewest tenths of the table in a batch",
        "spread of the batches' mean place",
        "correlation with the table's order",
        "rows in a batch with the next row",
    ]
    print_header("sorted table", columns)
    for table in ("embeddings", "events"):
        batches = shuffled_ids(file_for(table, "pyarrow", args), args)
        print_row(table, *describe_order(batches))
        perfect = np.random.default_rng(args.seed).permutation(count_rows(batches))
        cuts = range(args.batch_rows, len(perfect), args.batch_rows)
        print_row("a perfect shuffle of it", *describe_order(np.split(perfect, cuts)))


def full_reads(args: argparse.Namespace) -> None:
    print_header("embeddings, by writer", ["lamella ms", "Polars ms", "speed-up"])
    for writer in WRITERS:
        path = file_for("embeddings", writer, args)
        check_rows(lamella.scan(path).to_arrow(), pq.read_table(path), path.name)
        calls = {
            "lamella": lambda path=path: lamella.scan(path).to_arrow(),
            "polars": partial(pl.read_parquet, path),
        }
        ours, theirs = median_times(calls, args.rounds).values()
        print_row(writer, ours, theirs, f"{theirs / ours:.2f}")


def main() -> None:
    parser = arguments(__doc__, rounds=3)
    parser.add_argument("--part", action="append", choices=PARTS, help="by default all")
    parser.add_argument("--batch-rows", type=int, default=256)
    parser.add_argument("--only", action="store_true", help="leave Hugging Face's datasets out")
    args = parser.parse_args()
    for part, measure in zip(PARTS, (speed, memory, quality, full_reads), strict=True):
        if part in (args.part or PARTS):
            measure(args)


if __name__ == "__main__":
    main()
