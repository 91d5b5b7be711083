"""Levels and codes in which repeated and packed runs alternate every few values."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lamella

ROWS = 30_011


@pytest.mark.parametrize("rare_share", [0.02, 0.1, 0.3])
def test_skewed_codes_and_scattered_nulls_are_read_right(tmp_path, rare_share):
    rng = np.random.default_rng(3)

    def rare():
        return rng.random(ROWS) < rare_share

    def skewed(bits):
        codes = np.where(rare(), rng.integers(0, 2**bits, ROWS), 2**bits - 1)
        return pa.array(codes, mask=rare())

    offsets = np.concatenate([[0], np.cumsum(~rare())]).astype(np.int32)
    table = pa.table(
        {
            "pick": rng.integers(0, 1000, ROWS),
            **{f"bits{bits}": skewed(bits) for bits in range(1, 6)},
            "lists": pa.ListArray.from_arrays(offsets, skewed(3)),
        }
    )
    path = tmp_path / "t.parquet"
    pq.write_table(table, path, max_rows_per_page=9001)
    for below in [1000, 500, 2]:
        expected = table.filter(table["pick"].to_numpy() < below)
        got = lamella.scan(path, where=f"pick < {below}").to_arrow()
        assert got.cast(expected.schema).equals(expected), below
