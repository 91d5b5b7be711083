"""Aggregates 15 million groups under a limit of 128 MiB in a fresh process, against DuckDB."""

import argparse
import statistics
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from harness.arguments import arguments, generated
from harness.limited_run import ENGINES, quoted, run_limited
from harness.tables import print_header, print_row

MIB = 1 << 20
GROUPS = 15_000_000
GROUP_ROWS = 500_000
STATEMENTS = {
    "integer key": "SELECT key, count(*), sum(amount)::BIGINT FROM {} GROUP BY key",
    "string key": "SELECT min(key), count(*), max(amount) FROM {} GROUP BY name",
    "DISTINCT": "SELECT DISTINCT key, amount FROM {}",
    "count(DISTINCT)": "SELECT count(DISTINCT key) FROM {}",
}

# The checksum does not depend on the order of the rows.
CHECK = """
rows, checksum = 0, 0
for batch in batches:
    product = 1
    for column in batch.columns:
        product = product * (2 * column.to_numpy().view("uint64") + 1)
    rows, checksum = rows + len(batch), checksum + int(product.sum())
answer = [rows, checksum % 2**64]
"""


def write_file(args: argparse.Namespace, path: Path) -> None:
    """The keys are scattered, and every tenth of them comes twice."""
    rng, groups = np.random.default_rng(args.seed), max(10, int(GROUPS * args.scale))
    numbers = rng.permutation(np.r_[:groups, 0:groups:10]).view("uint64")
    keys = pa.array((numbers * np.uint64(0x9E3779B97F4A7C15)).view("int64"))
    amounts = rng.integers(0, 1000, len(keys))
    table = pa.table({"key": keys, "name": keys.cast(pa.string()), "amount": amounts})
    pq.write_table(table, path, GROUP_ROWS, use_dictionary=["amount"])


def main() -> None:
    parser = arguments(__doc__, rounds=3)
    parser.add_argument("--limit", type=int, default=128, help="in MiB")
    parser.add_argument("--only", default="", help="runs the statements whose names have this text")
    args = parser.parse_args()
    path, limit = generated("spilling", args, partial(write_file, args)), args.limit * MIB

    columns = ["time (s)", "CPU (s)", "growth of RSS over the limit", "spilled (MB)"]
    print_header(f"limit {args.limit} MiB", columns)
    for name, form in STATEMENTS.items():
        if args.only not in name:
            continue
        run = partial(run_limited, statement=form.format(quoted(path)), check=CHECK, data=args.data)
        runs = {engine: [] for engine in ENGINES}
        for _ in range(args.rounds):
            for engine, figures in runs.items():
                figures.append(run(engine, limit=limit))
        # If the limit is too low for DuckDB, it gives the right answer under a higher one.
        check = next(filter(None, runs["duckdb"]), None) or run("duckdb", limit=8 << 30)
        if check is None or any(each["answer"] != check["answer"] for each in runs["lamella"]):
            raise SystemExit(f"wrong or unchecked result: {name}")
        for engine, figures in runs.items():
            if None in figures:
                print_row(f"{name}, {engine}", f"failed {figures.count(None)} times", "", "", "")
                continue
            growth = statistics.median(each["peak"] - each["before"] for each in figures)
            seconds, cpu, spilled = (
                statistics.median(each[figure] for each in figures)
                for figure in ("seconds", "cpu", "spilled")
            )
            print_row(f"{name}, {engine}", seconds, cpu, f"{growth / limit:.2f}", spilled / 1e6)


if __name__ == "__main__":
    main()
