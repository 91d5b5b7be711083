"""Queries paths of a shredded Variant, against the same values as plain columns, and DuckDB."""

import argparse
from functools import partial
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa

import lamella
from harness.arguments import arguments, generated
from harness.checks import check_rows
from harness.tables import print_header, print_row
from harness.timing import THREADS, median_times

PLAIN = {"at": "seq", "user": "user_id", "kind": "kind", "score": "score"}
PATHS = {
    "at": "v.seq::BIGINT",
    "user": "v.user.id::BIGINT",
    "kind": "v.kind::VARCHAR",
    "score": "v.score::DOUBLE",
}
QUERIES = {
    "one sorted value": "SELECT id FROM t WHERE {at} = 54321",
    "one unsorted value": "SELECT id FROM t WHERE {user} = 4242",
    "a rare text": "SELECT id FROM t WHERE {kind} = 'refund'",
    "a range, returning a path": "SELECT id, {score} AS s FROM t WHERE {user} BETWEEN 100 AND 199",
    "a sum of every row": "SELECT sum({score}) AS s FROM t",
}
# One event in five has a key of its own, which stays in the unshredded remainder.
EVENT = """('{"seq":' || seq || ',"kind":"' || kind || '","score":' || score
    || ',"user":{"id":' || user_id || ',"name":"u' || user_id || '"}'
    || CASE WHEN id % 5 = 0 THEN ',"x' || id % 9973 || '":true}' ELSE '}' END)::JSON::VARIANT"""


def write_file(args: argparse.Namespace, path: Path) -> None:
    rng, rows = np.random.default_rng(args.seed), int(10_000_000 * args.scale)
    kinds = pa.array(["view", "click", "buy", "refund"])
    columns = {
        "id": np.arange(rows),
        "seq": np.arange(rows),
        "user_id": rng.integers(0, rows // 10, rows),
        "kind": kinds.take(rng.choice(4, rows, p=[0.7, 0.25, 0.0499, 0.0001])),
        "score": rng.integers(0, 10_000, rows) / 4,
    }
    lamella.query(f"SELECT *, {EVENT} AS v FROM t", tables={"t": pa.table(columns)}).write(path)


def by_lamella(path: Path, statement: str) -> pa.Table:
    return lamella.query(statement, tables={"t": path}).to_arrow()


def by_duckdb(connection: duckdb.DuckDBPyConnection, path: Path, statement: str) -> pa.Table:
    return connection.sql(statement.replace("FROM t", f"FROM '{path}'")).to_arrow_table()


def main() -> None:
    args = arguments(__doc__).parse_args()
    path = generated("variant", args, partial(write_file, args))
    connection = duckdb.connect(config={"threads": THREADS, "enable_external_file_cache": False})
    print_header("query", ["path (ms)", "plain (ms)", "DuckDB's path (ms)", "of plain", "speed-up"])
    for name, statement in QUERIES.items():
        calls = {
            "path": partial(by_lamella, path, statement.format(**PATHS)),
            "plain": partial(by_lamella, path, statement.format(**PLAIN)),
            "duckdb": partial(by_duckdb, connection, path, statement.format(**PATHS)),
        }
        for other in ("plain", "duckdb"):
            check_rows(calls["path"](), calls[other](), name)
        ours, plain, theirs = median_times(calls, args.rounds).values()
        print_row(name, ours, plain, theirs, f"{ours / plain:.2f}x", f"{theirs / ours:.1f}x")


if __name__ == "__main__":
    main()
