"""Reads ALP-encoded decimals, whole and under a sparse filter, against pyarrow."""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import lamella
from harness.arguments import arguments, generated
from harness.checks import check_rows
from harness.tables import print_header, print_row
from harness.timing import median_times

DOUBLES, FLOATS = ["price", "latitude", "reading"], ["temperature"]
QUERIES = {
    "doubles": (DOUBLES, None),
    "floats": (FLOATS, None),
    "0.1% of the rows": (DOUBLES + FLOATS, [("price", "<", 10)]),
}


def write_file(args: argparse.Namespace, compression: str, path: Path) -> None:
    """One reading in fifty is no decimal. lamella writes the file, as pyarrow's Python cannot."""
    rng, rows = np.random.default_rng(args.seed), int(10_000_000 * args.scale)
    readings = rng.normal(100, 20, rows)
    columns = {
        "price": rng.integers(0, 10**6, rows) / 100,
        "latitude": rng.uniform(-90, 90, rows).round(6),
        "reading": np.where(rng.random(rows) < 0.02, readings, readings.round(3)),
        "temperature": rng.normal(15, 10, rows).round(1).astype("float32"),
    }
    encodings = dict.fromkeys(columns, "alp")
    lamella.write(pa.table(columns), path, encodings=encodings, compression=compression)


def read(path: Path, columns: list[str], filters: object) -> pa.Table:
    return lamella.scan(path, columns, filters=filters).to_arrow()


def main() -> None:
    args = arguments(__doc__).parse_args()
    print_header("read", ["lamella (ms)", "pyarrow (ms)", "speed-up"])
    for compression in ("none", "zstd"):
        path = generated(f"alp.{compression}", args, partial(write_file, args, compression))
        for name, (columns, filters) in QUERIES.items():
            calls = {
                "lamella": partial(read, path, columns, filters),
                "pyarrow": partial(pq.read_table, path, columns=columns, filters=filters),
            }
            check_rows(calls["lamella"](), calls["pyarrow"](), name)
            ours, theirs = median_times(calls, args.rounds).values()
            print_row(f"{name}, compression {compression}", ours, theirs, f"{theirs / ours:.1f}x")


if __name__ == "__main__":
    main()
