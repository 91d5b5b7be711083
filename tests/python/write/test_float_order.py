"""The statistics of floats, in the order of their type and in the total order of IEEE 754."""

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lamella
from support.random_data import pick, seeds
from support.reading import matches, rows_left
from support.writing import write

NAN, INF = float("nan"), float("inf")
every_float = pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])


@pytest.fixture
def path(tmp_path):
    return tmp_path / "f.parquet"


def in_pairs(numbers, path, **options):
    """Writes pages of two rows in the total order."""
    return write(
        {"x": numbers}, path, float_order="total", page_bytes=1, sub_batch_rows=2, **options
    )


def test_by_default_pyarrow_keeps_its_bounds(path):
    file = write({"x": [1.0, 2.0]}, path)
    assert file.footer["column_orders"] == [{"TYPE_ORDER": {}}]
    assert pq.read_metadata(path).row_group(0).column(0).statistics.max == 2


def test_only_floats_get_the_total_order(path):
    file = write({"n": [1], "x": [[1.0]]}, path, float_order="total")
    assert file.footer["column_orders"] == [{"TYPE_ORDER": {}}, {"IEEE_754_TOTAL_ORDER": {}}]
    layout = lamella.inspect(path)
    assert [column["has_total_order"] for column in layout.to_dict()["columns"]] == [False, True]
    assert "DOUBLE in total order" in str(layout)


@every_float
def test_bounds_tell_zeros_apart_and_are_nan_only_without_numbers(dtype, path):
    def stored(*numbers):
        return [np.array(number, dtype).tobytes() for number in numbers]

    chunk = in_pairs(np.array([0, 0, -0.0, -0.0, 0, -0.0, NAN, 2, NAN, -NAN], dtype), path).chunk()
    assert chunk.column_index["min_values"] == stored(0, -0.0, -0.0, 2, -NAN)
    assert chunk.column_index["max_values"] == stored(0, -0.0, 0, 2, NAN)
    assert chunk.column_index["nan_counts"] == [0, 0, 0, 1, 2]
    statistics = chunk.statistics
    assert [statistics["min_value"], statistics["max_value"]] == stored(-0.0, 2)
    assert statistics["nan_count"] == 3
    assert rows_left(path, "x = 2", by="page_index") == 2

    statistics = in_pairs(np.array([NAN, NAN, -NAN], dtype), path).chunk().statistics
    assert [statistics["min_value"], statistics["max_value"]] == stored(-NAN, NAN)


@pytest.mark.parametrize("order", ["type", "total"])
def test_a_chunk_of_nans_and_nulls_is_pruned(order, path):
    write({"x": [NAN, None, NAN]}, path, float_order=order)
    assert rows_left(path, "x < 5", by="statistics") == 0
    assert matches(path, "x > 5") == [0, 2]


def test_inspect_passes_over_the_bounds_of_nans(path):
    write({"x": [1.0, 2.0, NAN, NAN]}, path, float_order="total", row_group_rows=2)
    statistics = lamella.inspect(path).to_dict()["columns"][0]["statistics"]
    assert (float(statistics["max"]), statistics["is_trusted"]) == (2, True)


@every_float
@pytest.mark.parametrize("seed", seeds(3))
def test_no_reader_that_knows_nan_loses_a_row(dtype, seed, path):
    rng = np.random.default_rng(seed)
    choices = [NAN, -NAN, -INF, -1, -0.0, 0, 1, INF]
    numbers = np.repeat(rng.choice(choices, 30), rng.integers(1, 6, 30)).astype(dtype)
    is_null = rng.random(len(numbers)) < 0.2
    in_pairs(pa.array(numbers, mask=is_null), path, row_group_rows=pick(rng, [4, 30]))
    assert lamella.verify(path).ok
    for pivot in (-1.0, 0.0):
        truths = {"<": numbers < pivot, "=": numbers == pivot, "!=": numbers != pivot}
        truths |= {">=": ~truths["<"], ">": ~(numbers <= pivot)}
        for operator, truth in truths.items():
            where, rows = f"x {operator} {pivot}", np.flatnonzero(truth & ~is_null).tolist()
            assert matches(path, where) == rows
            if dtype != "float16":
                assert len(duckdb.read_parquet(str(path)).filter(where)) == len(rows)
                assert len(pl.scan_parquet(path).filter(pl.sql_expr(where)).collect()) == len(rows)


@pytest.mark.parametrize(
    ("numbers", "bounds", "words"),
    [
        ([NAN, 1.0], [NAN, NAN], "says that every value is"),
        ([-0.0, 1.0], [0.0, 1.0], "the minimum is 0"),
        ([-1.0, 0.0], [-1.0, -0.0], "the maximum is -0"),
    ],
)
def test_verify_holds_bounds_to_the_total_order(numbers, bounds, words, path):
    file = in_pairs(numbers, path)
    file.chunk().set_bounds(*(np.float64(bound).tobytes() for bound in bounds))
    faults = lamella.verify(bytes(file)).faults
    assert {fault.check for fault in faults} == {"statistics", "column_index"}
    assert words in faults[0].message
    file.footer["column_orders"] = [{"TYPE_ORDER": {}}]
    assert lamella.verify(bytes(file)).ok


def test_files_of_both_orders_merge_without_losing_rows(tmp_path, path):
    in_pairs([NAN, NAN, 0.0, 0.0], tmp_path / "a.pq")
    write({"x": [-0.0, 3.0]}, tmp_path / "b.pq")
    lamella.merge(f"{tmp_path}/*.pq", path)
    assert lamella.verify(path).ok
    assert (matches(path, "x > 1"), matches(path, "x = 0")) == ([0, 1, 5], [2, 3, 4])


def test_a_deletion_keeps_the_total_order(path):
    write({"x": [1.0, NAN, 2.0, 3.0]}, path, float_order="total")
    lamella.delete(path, "x = 3")
    assert rows_left(path, "x < 0", by="statistics") == 0
    lamella.delete(path, "x = 2", float_order="type")
    assert not lamella.inspect(path).to_dict()["columns"][0]["has_total_order"]


def test_a_merge_of_both_orders_keeps_bounds_without_nan(path):
    sources = [path.with_name(f"{order}.parquet") for order in ("total", "type")]
    for source in sources:
        write({"x": [0.0, 2.0]}, source, float_order=source.stem)
    lamella.merge(sources, path, method="copy")
    assert pq.read_metadata(path).row_group(0).column(0).statistics.max == 2
    assert rows_left(path, "x > 5", by="statistics") == 0


def test_verify_does_not_doubt_the_bounds_of_nans(path):
    write({"x": [NAN, NAN]}, path, float_order="total")
    assert lamella.verify(path).notes == []
