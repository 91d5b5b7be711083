"""Whatever the types and the writer, Polars and DuckDB get from lamella what they read alone."""

import operator

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from polars.testing import assert_frame_equal

import lamella
from lamella.polars import scan_parquet
from support.compare import assert_same_values
from support.files import pyarrow_bytes
from support.random_data import COMMON_TYPES, pick, random_field, random_table, seeds
from support.random_files import by_duckdb, by_polars, by_pyarrow
from support.random_filters import random_filter

ROWS = 300
POLARS_TYPES = [
    *COMMON_TYPES,
    *(pa.float16(), pa.time32("ms"), pa.time64("ns"), pa.timestamp("s")),
    *(pa.timestamp("ns", "Asia/Tokyo"), pa.duration("ms"), pa.duration("ns"), pa.null()),
    *(pa.large_string(), pa.binary(3), pa.dictionary(pa.int32(), pa.string())),
]
COMPARISONS = [operator.eq, operator.ne, operator.lt, operator.ge, pl.Expr.ne_missing]


def by_pyarrow_plainly(rng, table):
    """Polars cannot read every encoding."""
    return pyarrow_bytes(table, row_group_size=pick(rng, [40, ROWS]), write_page_index=True)


def random_file(rng, path, types, writers):
    kinds = ["struct", "list"]
    fields = [random_field(rng, f"c{i}", types, pick(rng, [0, 0, 0, 2]), kinds) for i in range(5)]
    table = random_table(rng, fields, ROWS).append_column("id", pa.array(range(ROWS)))
    path.write_bytes(pick(rng, writers)(rng, table))
    return table


def random_predicate(rng, frame):
    values = frame[pick(rng, frame.columns)]
    column = pl.col(values.name)
    if values.dtype.is_nested() or values.dtype == pl.Null:
        return pick(rng, [column.is_null(), column.is_not_null()])
    if rng.random() < 0.3:
        return column.is_in(values.gather(rng.integers(len(values), size=3)).implode())
    row = int(rng.integers(len(values)))
    if values.dtype.is_temporal():
        constant = pl.lit(values.to_physical()[row]).cast(values.dtype)
    else:
        constant = pl.lit(
            values[row], pl.String if values.dtype == pl.Categorical else values.dtype
        )
    return pick(rng, COMPARISONS)(column, constant)


def check_polars(rng, path):
    """The oracle filters in memory, since Polars' own pruning overlooks NaN."""
    frame, lazy = pl.read_parquet(path), scan_parquet(path, batch_rows=70)
    assert_frame_equal(lazy.collect(), frame, check_exact=True)
    for _ in range(12):
        predicate = random_predicate(rng, frame)
        predicate = pick(rng, [predicate, ~predicate, predicate | random_predicate(rng, frame)])
        got = lazy.filter(predicate).collect(engine=pick(rng, ["in-memory", "streaming"]))
        assert got.equals(frame.filter(predicate)), str(predicate)


@pytest.mark.parametrize("seed", seeds(25))
def test_polars(seed, tmp_path):
    rng, path = np.random.default_rng(seed), tmp_path / "t.parquet"
    if seed % 2 == 0:
        random_file(rng, path, POLARS_TYPES, [by_pyarrow_plainly])
    else:
        random_file(rng, path, COMMON_TYPES, [by_polars, by_duckdb])
    check_polars(rng, path)


def test_types_of_polars_own(tmp_path):
    rng, path = np.random.default_rng(0), tmp_path / "t.parquet"
    words = [pick(rng, ["low", "high", "mid", None]) for _ in range(ROWS)]
    level = pl.Enum(["low", "mid", "unused", "high"])
    columns = [
        pl.Series("level", words, level),
        pl.Series("word", words, pl.Categorical),
        pl.Series("levels", [[word] for word in words], pl.List(level)),
        pl.Series("pair", rng.random((ROWS, 2)), pl.Array(pl.Float64, 2)),
    ]
    pl.DataFrame(columns).write_parquet(path, row_group_size=50)
    for _ in range(3):
        check_polars(rng, path)


def test_an_integer_of_128_bits_keeps_its_type_and_leaves_other_columns_their_types(tmp_path):
    frame = pl.DataFrame([[1], ["a"]], {"wide": pl.Int128, "level": pl.Enum(["b", "a"])})
    frame.write_parquet(tmp_path / "t")
    assert scan_parquet(tmp_path / "t").collect().schema == frame.schema


@pytest.mark.parametrize("seed", seeds(25))
def test_duckdb(seed, tmp_path):
    rng, path = np.random.default_rng(seed), tmp_path / "t.parquet"
    table = random_file(rng, path, COMMON_TYPES, [by_pyarrow, by_polars, by_duckdb])
    with duckdb.connect() as database:
        # In tables, since DuckDB's scans of Arrow and of Parquet each treat NaN their own way.
        database.execute("SET TimeZone = 'UTC'")
        database.execute(f"CREATE TABLE theirs AS FROM '{path}'")
        for where in ["true", *(random_filter(rng, table, depth=1) for _ in range(4))]:
            strings = pick(rng, ["plain", "view", "dictionary"])
            database.register("ours", lamella.scan(path, where=where, strings=strings))
            expected = database.sql(f"FROM theirs WHERE {where} ORDER BY id")
            # DuckDB's own reader turns milliseconds into microseconds.
            types = str(database.sql("FROM ours").types).replace("TIMESTAMP_MS", "TIMESTAMP")
            assert types == str(expected.types)
            got = database.sql("FROM theirs WHERE false UNION ALL FROM ours ORDER BY id")
            assert_same_values(pa.table(got), pa.table(expected))
