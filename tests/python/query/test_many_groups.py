"""Groupings that are large enough to change their strategy give what DuckDB gives."""

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lamella
from support import lakes

ROWS = 540_000


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    rng = np.random.default_rng(1)
    skewed = (100_000 ** rng.random(ROWS)).astype(np.int64)
    words = pa.array([f"a phrase that is number {i}" for i in range(100_000)])
    table = pa.table(
        {
            "id": np.arange(ROWS),
            "sorted": np.cumsum(rng.random(ROWS) < 0.25) - 50_000,
            "dense": pa.array(rng.integers(-40_000, 40_000, ROWS), mask=rng.random(ROWS) < 0.001),
            "wide": rng.integers(0, 2**64, 200_000, np.uint64)[rng.integers(0, 200_000, ROWS)],
            "day": pa.array(rng.integers(0, 3000, ROWS, np.int32), pa.date32()),
            "moment": pa.array(rng.integers(0, 5000, ROWS) * 10**9 + 7, pa.timestamp("us")),
            "code": pa.array([f"c{i}" for i in range(2000)]).take(rng.integers(0, 2000, ROWS)),
            "phrase": words.take(pa.array(skewed, mask=rng.random(ROWS) < 0.02)),
            "few": rng.integers(0, 5, ROWS, np.int8),
            "x": pa.array(rng.integers(-1000, 1000, ROWS), mask=rng.random(ROWS) < 0.1),
        }
    )
    path = tmp_path_factory.mktemp("groups") / "t.parquet"
    pq.write_table(table, path, 200_000, use_dictionary=["dense", "day", "code", "phrase", "few"])
    return path


def check(statement, path, **options):
    statement = statement.replace("FROM t", f"FROM '{path}'")
    scan = lamella.query(statement, threads=2, **options)
    expected = duckdb.sql(statement.replace("first(x)", "first(x ORDER BY id)")).fetchall()
    assert [tuple(row.values()) for row in scan.to_arrow().to_pylist()] == expected
    return scan


def steps_of(scan):
    return [step["name"] for step in scan.explain().to_dict()["steps"]]


@pytest.mark.parametrize(
    ("keys", "calls", "where", "order"),
    [
        ("sorted", "sum(x), count(DISTINCT few)", "true", "n DESC, sorted LIMIT 5"),
        ("dense", "max(x), count(DISTINCT dense)", "true", "n DESC, dense LIMIT 5"),
        ("wide", "min(x), first(x)", "x > 800", "n DESC, wide DESC LIMIT 5"),
        ("day, few", "sum(x + id)", "x > -900", "n, day, few LIMIT 5 OFFSET 2"),
        (
            "code, moment",
            "max(day), sum(x)",
            "few = 1 AND day > DATE '1975-01-01'",
            "n DESC, code, moment LIMIT 5",
        ),
        ("moment", "sum(x)", "x % 7 = 1", "moment DESC LIMIT 5"),
        ("phrase", "count(DISTINCT x)", "id % 50 = 0", "n DESC, phrase LIMIT 5"),
        ("dense", "sum(x)", "x % 7 = 9", "n DESC, dense LIMIT 5"),
    ],
)
def test_only_the_first_groups_are_aggregated(path, keys, calls, where, order):
    scan = check(
        f"SELECT {keys}, count(*) AS n, {calls} FROM t WHERE {where} GROUP BY {keys} "
        f"ORDER BY {order}",
        path,
    )
    assert "top_groups" in steps_of(scan)


def test_rows_that_passed_are_filtered_again_if_the_limit_has_no_room_for_them(path):
    check(
        "SELECT code, count(*) AS n, sum(id), max(phrase) FROM t WHERE few < 3 GROUP BY code "
        "ORDER BY n DESC, code LIMIT 4",
        path,
        memory_limit=16 << 20,
        strings="dictionary",
    )


@pytest.mark.parametrize(("key", "order"), [("few", "n"), ("day", "total")])
def test_groups_are_not_ranked_first_if_they_are_few_or_ranked_by_values(path, key, order):
    scan = check(
        f"SELECT {key}, count(*) AS n, sum(x) AS total FROM t GROUP BY {key} "
        f"ORDER BY {order} DESC, {key} LIMIT 3",
        path,
    )
    assert "top_groups" not in steps_of(scan)


def test_groups_are_not_ranked_first_if_their_keys_combine_into_most_other_groups(tmp_path):
    rng = np.random.default_rng(2)
    pq.write_table(
        pa.table({name: rng.integers(0, 12, ROWS, np.int8) for name in "abcx"}),
        tmp_path / "t.parquet",
    )
    scan = check(
        "SELECT a, b, c, count(*) AS n, sum(x) FROM t GROUP BY a, b, c "
        "ORDER BY n DESC, a, b, c LIMIT 50",
        tmp_path / "t.parquet",
    )
    assert "top_groups" not in steps_of(scan)


def test_keys_are_sampled_where_the_filter_may_pass(tmp_path):
    ids = np.arange(ROWS + 5000)
    table = pa.table({"id": ids, "key": np.where(ids < 5000, 0, ids % 1001), "x": ids % 7})
    pq.write_table(table, tmp_path / "t.parquet", 5000)
    scan = check(
        "SELECT key, count(*) AS n, sum(x) FROM t WHERE id >= 5000 GROUP BY key "
        "ORDER BY n DESC, key LIMIT 3",
        tmp_path / "t.parquet",
    )
    assert "top_groups" in steps_of(scan)


def test_deleted_rows_count_for_no_group(tmp_path):
    ids = np.arange(ROWS)
    # The first rows would make their group the largest.
    keys = np.where(ids < 1000, 1000, ids % 997)
    rows = pa.table({"k": ids // (ROWS // 2), "g": keys, "y": ids % 13})
    delta = lakes.Delta(tmp_path / "t", rows.schema)
    first = delta.add(rows[: ROWS // 2])
    delta.add(rows[ROWS // 2 :])
    delta.commit()
    delta.delete(first, list(range(1000)))
    delta.commit()
    dataset = lamella.Dataset(tmp_path / "t")
    assert dataset.metadata.row_count == ROWS - 1000
    statement = (
        "SELECT g, k, count(*) AS n, sum(y) AS total FROM t GROUP BY g, k "
        "ORDER BY n DESC, g, k LIMIT 4"
    )
    scan = lamella.query(statement, tables={"t": dataset})
    expected = duckdb.from_arrow(rows[1000:]).query("t", statement).fetchall()
    assert [tuple(row.values()) for row in scan.to_arrow().to_pylist()] == expected
    assert "top_groups" in steps_of(scan)


@pytest.mark.parametrize("keys", ["sorted", "dense", "wide", "phrase"])
def test_every_row_reaches_its_group(path, keys):
    check(
        "SELECT count(*), sum(n * n), sum(n * total), sum(least * kinds), max(text) FROM ("
        "SELECT count(*) AS n, sum(x) AS total, min(id) FILTER (x > 0) AS least, "
        f"count(DISTINCT few) AS kinds, min(phrase) AS text "
        f"FROM t WHERE id < 250000 GROUP BY {keys})",
        path,
    )
