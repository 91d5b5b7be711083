"""The writer's quick compressors make streams that others read, and are used where they pay."""

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lamella

ROWS = 20_003


def columns(rng):
    def runs(mean):
        return np.cumsum(rng.random(ROWS) < 1 / mean)

    return {
        "small": rng.integers(0, 200_000, ROWS),
        "signed": rng.integers(-1000, 1000, ROWS),
        "skewed": rng.geometric(0.3, ROWS),
        "rising": np.cumsum(rng.integers(0, 1_300_000, ROWS)) + 2**50,
        "short runs": runs(4) * 4,
        "long runs": runs(700) * 0x0101010101,
        "constant": np.full(ROWS, 7),
        "narrow": rng.integers(0, 200, ROWS).astype(np.int32),
        "float": (1 + rng.random(ROWS) / 2**20),
        "then noise": np.r_[rng.integers(0, 2**20, 9000), rng.integers(0, 2**63, ROWS - 9000)],
        "nullable": pa.array(rng.integers(0, 2**20, ROWS), mask=rng.random(ROWS) < 0.1),
    }


@pytest.mark.parametrize("compression", ["auto", "snappy"])
@pytest.mark.parametrize("options", [{}, {"page_version": 2}, {"page_bytes": 120_000}])
def test_other_readers_get_the_numbers(compression, options, tmp_path):
    table, path = pa.table(columns(np.random.default_rng(0))), tmp_path / "t.parquet"
    plain = dict.fromkeys(table.column_names, "plain")
    lamella.write(table, path, compression=compression, encodings=plain, **options)
    assert pq.read_table(path).equals(table)
    assert pl.read_parquet(path).to_arrow().equals(table)
    assert pa.table(duckdb.read_parquet(str(path))).equals(table)
    assert lamella.scan(path).to_arrow().equals(table)


def test_noisy_text_is_spared_the_longer_search(tmp_path):
    digits = np.random.default_rng(0).integers(10**13, 10**14, ROWS).astype(str)
    table, path = pa.table({"text": digits}), tmp_path / "t.parquet"
    searched = lamella.write(table, path, compression_level=3).bytes
    assert lamella.write(table, path, compression="zstd").bytes < searched
    assert pq.read_table(path).equals(table)


def test_each_column_gets_the_better_compressor(tmp_path):
    rng = np.random.default_rng(0)
    periodic = np.resize(rng.integers(0, 2**30, 100), ROWS)

    def size(values, **options):
        table = pa.table({"n": values})
        return lamella.write(table, tmp_path / "t", encodings={"n": "plain"}, **options).bytes

    small = rng.integers(0, 200_000, ROWS)
    assert size(small) < 0.85 * size(small, compression_level=2)
    assert size(periodic) == size(periodic, compression_level=2)
