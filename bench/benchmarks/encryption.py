"""Reads and writes one table in the clear and under each cipher, against pyarrow."""

import argparse
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
import pyarrow.parquet.encryption as pe

import lamella
from harness.arguments import arguments, generated
from harness.checks import check_rows
from harness.datasets import lineitem
from harness.tables import print_header, print_row
from harness.timing import median_times

KEY = bytes(range(32))
ALGORITHMS = {"plain": None, "gcm": "AES_GCM_V1", "gcm_ctr": "AES_GCM_CTR_V1"}


def write(table: pa.Table, algorithm: Any, path: Path) -> None:
    if algorithm is None:
        lamella.write(table, path)
    else:
        lamella.write(table, path, keys={"k": KEY}, encrypt={"footer": "k", "algorithm": algorithm})


def write_file(args: argparse.Namespace, algorithm: str | None, path: Path) -> None:
    write(lineitem(args.seed, args.scale), algorithm, path)


def read(path: Path, algorithm: str | None, where: str | None = None) -> pa.Table:
    return lamella.scan(path, where=where, keys={"k": KEY} if algorithm else None).to_arrow()


def read_by_pyarrow(path: Path, algorithm: str | None) -> pa.Table:
    properties = pe.create_decryption_properties(KEY) if algorithm else None
    return pq.ParquetFile(path, decryption_properties=properties).read()


def main() -> None:
    args = arguments(__doc__).parse_args()
    paths = {
        name: generated(f"encryption.{name}", args, partial(write_file, args, algorithm))
        for name, algorithm in ALGORITHMS.items()
    }
    want = read_by_pyarrow(paths["plain"], None)
    first = want.column_names[0]
    lookup = f"{first} = {want[first][len(want) // 2].as_py()}"
    for name, algorithm in ALGORITHMS.items():
        check_rows(read(paths[name], algorithm), want, name)
        check_rows(read(paths[name], algorithm, lookup), read(paths["plain"], None, lookup), name)

    print_header("job", ["plain ms", "gcm ms", "times plain", "gcm_ctr ms", "times plain"])
    with tempfile.TemporaryDirectory(dir=args.data) as folder:
        jobs = {
            "full read": read,
            "full read by pyarrow": read_by_pyarrow,
            "lookup": partial(read, where=lookup),
            "write": lambda _, algorithm: write(want, algorithm, Path(folder, "out.parquet")),
        }
        for job, run in jobs.items():
            calls: Any = {name: partial(run, paths[name], how) for name, how in ALGORITHMS.items()}
            plain, gcm, ctr = median_times(calls, args.rounds).values()
            print_row(job, plain, gcm, f"{gcm / plain:.2f}", ctr, f"{ctr / plain:.2f}")


if __name__ == "__main__":
    main()
