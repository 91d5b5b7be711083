"""The benchmarks' files: seeded synthetic tables and TPC-H's, by other projects' writers."""

import argparse
import os
import subprocess
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from harness.arguments import generated

SHARED = Path(os.environ.get("LAMELLA_SHARED", Path(__file__).resolve().parents[3] / "shared"))
FLIGHTS = SHARED / "corpus" / "real" / "flights-3m.parquet"


def _pick(choices: list[str], codes: np.ndarray) -> pa.Array:
    return pa.array(choices).take(pa.array(codes))


def _skewed(rng: np.random.Generator, distinct: int, rows: int) -> np.ndarray:
    """Codes in [0, distinct) whose frequency falls off as 1/rank."""
    return (distinct ** rng.random(rows) - 1).astype(np.int64)


def phrases(rng: np.random.Generator, rows: int, words: int, separator: str) -> pa.Array:
    letters = np.array(list("etaoinshrdlucmfwypvbgk"))
    vocabulary = ["".join(rng.choice(letters, rng.integers(3, 9))) for _ in range(3000)]
    vocabulary[150] = "garden"
    parts = [_pick(vocabulary, _skewed(rng, len(vocabulary), rows)) for _ in range(words)]
    return pc.binary_join_element_wise(*parts, separator)


def _money(cents: np.ndarray) -> pa.Array:
    limbs = np.column_stack([cents.astype(np.int64), np.zeros(len(cents), np.int64)])
    return pa.Array.from_buffers(pa.decimal128(15, 2), len(cents), [None, pa.py_buffer(limbs)])


@cache
def lineitem(seed: int, scale: float) -> pa.Table:
    """Shaped like TPC-H lineitem: only the key is sorted, so statistics prune almost nothing."""
    rng, rows = np.random.default_rng(seed), int(6_000_000 * scale)
    quantity = rng.integers(1, 51, rows)
    ship = rng.integers(8036, 10562, rows).astype(np.int32)
    return pa.table(
        {
            "orderkey": np.cumsum(rng.random(rows) < 0.25) * 4 + 1,
            "partkey": rng.integers(1, 200_001, rows),
            "suppkey": rng.integers(1, 10_001, rows),
            "linenumber": rng.integers(1, 8, rows).astype(np.int32),
            "quantity": _money(quantity * 100),
            "price": _money(quantity * rng.integers(90_000, 210_000, rows)),
            "discount": _money(rng.integers(0, 11, rows)),
            "tax": _money(rng.integers(0, 9, rows)),
            "returnflag": _pick(["A", "N", "N", "R"], rng.integers(0, 4, rows)),
            "linestatus": _pick(["F", "O"], (ship > 9298).astype(np.int8)),
            "shipdate": pa.array(ship, pa.date32()),
            "commitdate": pa.array(ship + rng.integers(-60, 61, rows, np.int32), pa.date32()),
            "receiptdate": pa.array(ship + rng.integers(1, 31, rows, np.int32), pa.date32()),
            "instruct": _pick(
                ["DELIVER IN PERSON", "COLLECT COD", "NONE", "TAKE BACK RETURN"],
                rng.integers(0, 4, rows),
            ),
            "shipmode": _pick(
                ["AIR", "FOB", "MAIL", "RAIL", "REG AIR", "SHIP", "TRUCK"], rng.integers(0, 7, rows)
            ),
            "comment": phrases(rng, rows, 4, " "),
        }
    )


@cache
def events(seed: int, scale: float) -> pa.Table:
    """A web log: sorted by time, with long strings, nulls, a list and a struct."""
    rng, rows = np.random.default_rng(seed + 1), int(4_000_000 * scale)
    urls = pc.binary_join_element_wise("https://example.com", phrases(rng, 500_000, 7, "/"), "/")
    offsets = np.concatenate([[0], np.cumsum(rng.integers(0, 5, rows))]).astype(np.int32)
    tags = _pick([f"tag{i}" for i in range(200)], _skewed(rng, 200, int(offsets[-1])))
    user = rng.integers(0, 2**62, 1_000_000)[rng.integers(0, 1_000_000, rows)]
    user[rows // 3] = 1234567890123456789
    start_of_2025 = 1_735_689_600_000_000
    return pa.table(
        {
            "ts": pa.array(
                start_of_2025 + np.cumsum(rng.integers(0, 1_300_000, rows)), pa.timestamp("us")
            ),
            "user_id": user,
            "country": _pick([f"C{i:03}" for i in range(200)], _skewed(rng, 200, rows)),
            "status": rng.choice(
                np.array([200, 301, 404, 500], np.int32), rows, p=[0.9, 0.06, 0.039, 0.001]
            ),
            "latency": pa.array(
                np.round(rng.lognormal(3, 1, rows), 2), mask=rng.random(rows) < 0.1
            ),
            "score": rng.random(rows),
            "url": urls.take(pa.array(_skewed(rng, len(urls), rows))),
            "search": pc.if_else(pa.array(rng.random(rows) < 0.12), phrases(rng, rows, 3, " "), ""),
            "tags": pa.ListArray.from_arrays(offsets, tags),
            "device": pa.StructArray.from_arrays(
                [
                    _pick(["android", "ios", "linux", "mac", "windows"], _skewed(rng, 6, rows)),
                    pa.array(rng.integers(320, 3841, rows, np.int32)),
                ],
                ["os", "width"],
            ),
        }
    )


@cache
def embeddings(seed: int, scale: float) -> pa.Table:
    rng, rows = np.random.default_rng(seed), int(150_000 * scale)
    values = rng.standard_normal(rows * 768, np.float32)
    vectors = pa.FixedSizeListArray.from_arrays(values, 768)
    return pa.table({"id": np.arange(rows), "embedding": vectors})


def features(columns: int, rows: int, seed: int, scale: float) -> pa.Table:
    """A table whose footer outweighs any one column."""
    rng, rows = np.random.default_rng(seed + 2), int(rows * scale)
    return pa.table({f"f{i}": rng.random(rows, np.float32) for i in range(columns)})


def _write_tpch(scale: float, path: Path) -> None:
    """The real lineitem, as its generator writes it with arrow-rs. It has no seed."""
    command = ["tpchgen-cli", "parquet", "--tables=lineitem", f"--scale-factor={scale}", "--stdout"]
    with path.open("wb") as file:
        subprocess.run(command, stdout=file, check=True)


def _by_duckdb(table: pa.Table, path: Path) -> None:
    duckdb.from_arrow(table).write_parquet(str(path))


LAYOUTS: dict[str, Callable[[pa.Table, Path], None]] = {
    "default": lambda table, path: pq.write_table(table, path),
    "indexed": lambda table, path: pq.write_table(
        table, path, compression="zstd", write_page_index=True
    ),
    "plain": lambda table, path: pq.write_table(
        table, path, compression="none", write_page_index=True
    ),
    "groups": lambda table, path: pq.write_table(table, path, row_group_size=500),
    "duckdb": _by_duckdb,
    "polars": lambda table, path: pl.DataFrame(table).write_parquet(path),
}
TABLES: dict[str, Callable[[int, float], pa.Table]] = {
    "lineitem": lineitem,
    "events": events,
    "wide": partial(features, 3000, 10_000),
    "widest": partial(features, 10_000, 5000),
}


def file_for(name: str, args: argparse.Namespace) -> Path:
    """The path of `TABLE.LAYOUT` or of `tpch`, generated on first use."""
    if name == "tpch":
        return generated(name, args, partial(_write_tpch, args.scale))
    table, layout = name.split(".")
    return generated(
        name, args, lambda path: LAYOUTS[layout](TABLES[table](args.seed, args.scale), path)
    )
