"""Sums of integers are exact, however far their running totals leave 64 bits."""

from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lamella

ROWS = 20_003
LEAST, GREATEST = -(2**63), 2**63 - 1


def answer(call, path):
    return lamella.query(f"SELECT {call} FROM '{path}'").to_arrow()[0][0].as_py()


@pytest.mark.parametrize("use_dictionary", [False, True])
@pytest.mark.parametrize("null_share", [0, 0.3])
@pytest.mark.parametrize(
    "choices",
    [[LEAST], [GREATEST], [-1], [2**32 - 1], [2**49 - 1], [LEAST, GREATEST, -(2**32), 0, 1]],
)
def test_one_group_of_extreme_values(tmp_path, choices, null_share, use_dictionary):
    rng = np.random.default_rng(1)
    column = pa.array(rng.choice(np.array(choices), ROWS), mask=rng.random(ROWS) < null_share)
    path = tmp_path / "t.parquet"
    pq.write_table(pa.table({"x": column}), path, use_dictionary=use_dictionary)
    values = column.drop_null().to_pylist()

    assert answer("avg(x)", path) == pytest.approx(sum(values) / len(values), rel=1e-15)
    if LEAST <= sum(values) <= GREATEST:
        assert answer("sum(x)", path) == sum(values)
    else:
        with pytest.raises(lamella.InvalidArgument, match="overflows int64"):
            answer("sum(x)", path)


@pytest.mark.parametrize("use_dictionary", [False, True])
@pytest.mark.parametrize("distinct", [10, ROWS])
def test_large_values_that_cancel(tmp_path, distinct, use_dictionary):
    rng = np.random.default_rng(2)
    large = np.sort(rng.choice(rng.integers(0, GREATEST, distinct), ROWS))
    path = tmp_path / "t.parquet"
    table = pa.table({"x": np.concatenate([large, [-7], -large])})
    pq.write_table(table, path, use_dictionary=use_dictionary)

    assert answer("sum(x)", path) == -7


@pytest.mark.parametrize("largest", [5, 2**64 + 5, 10**30])
def test_wide_decimals_in_a_dictionary(tmp_path, largest):
    values = [largest, -11, 3] * ROWS
    column = pa.array([Decimal(largest), Decimal(-11), Decimal(3)] * ROWS, pa.decimal128(38, 0))
    path = tmp_path / "t.parquet"
    pq.write_table(pa.table({"x": column}), path)

    assert answer("sum(x)", path) == sum(values)
