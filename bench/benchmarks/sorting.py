"""Sorts 5 GB under a 512 MB limit in a fresh process, and checks the order and the rows."""

import argparse
import statistics
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from harness import datasets
from harness.arguments import arguments, generated
from harness.limited_run import ENGINES, quoted, run_limited
from harness.tables import print_header, print_row

GROUP_ROWS = 500_000
DATA_BYTES = 5e9

CHECK = """
last, in_order, rows, checksum = 0, True, 0, 0
for batch in batches:
    keys, numbers = (batch[name].to_numpy().view("uint64") for name in ("key", "number"))
    in_order &= bool(last <= keys[0] and np.all(keys[:-1] <= keys[1:]))
    last, rows = keys[-1], rows + len(keys)
    checksum += int((keys * numbers).sum())
answer = [in_order, rows, checksum % 2**64]
"""


def write_file(args: argparse.Namespace, path: Path) -> None:
    """Random keys, and about 100 bytes a row in memory."""
    rng = np.random.default_rng(args.seed)
    rows = max(1000, int(GROUP_ROWS * min(1, 10 * args.scale)))
    payload = pa.table(
        {
            "amount": rng.integers(0, 10**6, rows) / 100,
            "day": pa.array(rng.integers(0, 20_000, rows, np.int32), pa.date32()),
            "comment": datasets.phrases(rng, rows, 10, " "),
        }
    )

    def group(first: int) -> pa.Table:
        keyed = payload.append_column("key", pa.array(rng.integers(0, 2**62, rows)))
        return keyed.append_column("number", pa.array(np.arange(first, first + rows)))

    sample = group(0)
    with pq.ParquetWriter(path, sample.schema) as writer:
        for index in range(max(1, round(DATA_BYTES * args.scale / sample.nbytes))):
            writer.write_table(group(index * rows))


def survey(path: Path) -> tuple[list[object], int]:
    """The answer that a sort must give, and the rows' bytes in memory."""
    rows = checksum = size = 0
    for batch in pq.ParquetFile(path).iter_batches():
        keys, numbers = (batch[name].to_numpy().view("uint64") for name in ("key", "number"))
        rows, size = rows + len(batch), size + batch.nbytes
        checksum += int((keys * numbers).sum())
    return [True, rows, checksum % 2**64], size


def main() -> None:
    parser = arguments(__doc__, rounds=3)
    parser.add_argument("--limit", type=int, default=512_000_000, help="in bytes")
    args = parser.parse_args()
    path = generated("sorting", args, partial(write_file, args))
    answer, size = survey(path)
    job = f"SELECT * FROM {quoted(path)} ORDER BY key", CHECK, args.limit, args.data
    rounds = [{engine: run_limited(engine, *job) for engine in ENGINES} for _ in range(args.rounds)]

    label = f"{size / 1e9:.2f} GB, {answer[1]:,} rows, limit {args.limit / 1e6:.0f} MB"
    print_header(label, ["time (s)", "peak RSS (MB)", "of which imports (MB)", "spilled (GB)"])
    for engine in ENGINES:
        runs = [run for figures in rounds if (run := figures[engine])]
        if any(run["answer"] != answer for run in runs):
            raise SystemExit(f"wrong result: {engine}")
        if len(runs) < len(rounds):
            print_row(engine, f"failed in {len(rounds) - len(runs)} of {len(rounds)}", "", "", "")
            continue
        peak, before, spilled = (
            max(r[name] for r in runs) for name in ("peak", "before", "spilled")
        )
        seconds = statistics.median(run["seconds"] for run in runs)
        print_row(engine, seconds, peak / 1e6, before / 1e6, f"{spilled / 1e9:.2f}")


if __name__ == "__main__":
    main()
