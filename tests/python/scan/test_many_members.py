"""IN with a long list keeps the rows that NumPy finds."""

import numpy as np
import pyarrow as pa
import pytest

import lamella
from support.files import pyarrow_bytes


def draw(rng, dtype, is_dense):
    """Returns values that include the ends of the type, and neighbours of each other."""
    if np.dtype(dtype).kind == "f":
        ends = [-np.inf, np.inf, 0.0, -0.0]
        return np.concatenate([ends, rng.normal(size=9000).round(2 if is_dense else 9)]).astype(
            dtype
        )
    info = np.iinfo(dtype)
    high = min(info.max, info.min + 20_000) if is_dense else info.max
    ends = np.array([info.min, info.min + 1, info.max - 1, info.max], dtype)
    return np.concatenate([ends, rng.integers(info.min, high, 9000, dtype)])


@pytest.mark.parametrize("is_dense", [False, True])
@pytest.mark.parametrize("dtype", ["i1", "u2", "i4", "u4", "i8", "u8", "f4", "f8"])
def test_long_lists_alone_and_combined(dtype, is_dense):
    rng = np.random.default_rng(0)
    values = np.sort(draw(rng, dtype, is_dense))
    file = pyarrow_bytes(pa.table({"x": values}), row_group_size=1000)
    with_ends = np.concatenate([values[[0, -1]], rng.choice(values, 3000)])
    inner, pivot = rng.choice(values[10:-10], 60), values[4000]
    in_long, in_short = np.isin(values, with_ends), np.isin(values, inner)
    for where, params, expected in [
        ("x IN ?", [with_ends], in_long),
        ("x NOT IN ?", [with_ends], ~in_long),
        ("x IN ? AND x > ?", [with_ends, pivot], in_long & (values > pivot)),
        ("x IN ? OR x NOT IN ?", [inner, with_ends], in_short | ~in_long),
        ("x IN ? AND x IN ? AND x IS NOT NULL", [inner, with_ends], in_short & in_long),
        ("coalesce(x, x) IN ?", [with_ends], in_long),
    ]:
        got = lamella.scan(file, where=where, params=params).to_arrow()["x"].to_numpy()
        assert np.array_equal(got, values[expected]), where


def test_members_that_the_type_cannot_hold_match_nothing():
    file = pyarrow_bytes(pa.table({"x": pa.array([-128, -1, 0, 44, 127], pa.int8())}))
    members = [-129, 128, 255, 256, 300, 2**63, 2**64 - 1, 0.5, -1]
    assert lamella.scan(file, where="x IN ?", params=[members]).to_arrow()["x"].to_pylist() == [-1]
