"""A Scan or a Dataset that a statement names acts as a subquery."""

import pickle

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lamella

ROWS = 1000


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    path = tmp_path_factory.mktemp("views") / "t.parquet"
    table = pa.table({"id": range(ROWS), "k": [n % 7 for n in range(ROWS)], "s": ["a", "b"] * 500})
    pq.write_table(table, path, row_group_size=100)
    return path


def rows_of(table):
    return [tuple(row.values()) for row in table.to_pylist()]


@pytest.mark.parametrize("options", [{}, {"threads": 1, "memory_limit": 64 << 20}])
@pytest.mark.parametrize(
    "view", [lamella.scan, lamella.open, lambda p: lamella.scan(p, where="k < 9")]
)
def test_columns_and_filters_reach_the_files(path, view, options):
    scan = lamella.query("SELECT id FROM t WHERE id = 250", tables={"t": view(path)}, **options)
    [group] = scan.plan().row_groups
    assert group.index == 2 and "s" not in [column.name for column in group.columns]
    assert rows_of(pickle.loads(pickle.dumps(scan)).to_arrow()) == [(250,)]


@pytest.mark.parametrize(
    "view",
    [
        lambda path: lamella.scan(path, where="k > 2", offset=5, limit=300),
        lambda path: lamella.scan(path, rows=range(3, 900, 5)),
        lambda path: lamella.scan(path, row_number_column="n"),
        lambda path: lamella.scan(path).select(id="k", k="id"),
        lambda path: lamella.scan(path).group_by("k").aggregate(id="max(id)"),
        lambda path: lamella.scan(path).order_by("k", "id").tail(50),
        lambda path: lamella.scan(pq.read_table(path), where="id > 9"),
        lambda path: lamella.query("FROM t UNION ALL FROM t", tables={"t": path}),
    ],
)
@pytest.mark.parametrize(
    "statement",
    [
        "SELECT * FROM t WHERE id > 3 ORDER BY id, k",
        "SELECT t.id FROM t WHERE k = 3 ORDER BY id DESC LIMIT 5",
        "SELECT count(*), min(id), max(k) FROM t",
        "SELECT id FROM t WHERE id IN (SELECT k FROM t) ORDER BY id",
        "SELECT id FROM t WHERE k = 4 UNION ALL SELECT k FROM t WHERE id < 9 ORDER BY 1",
    ],
)
def test_the_rows_are_those_of_the_collected_scan(path, view, statement):
    scan = view(path)
    with duckdb.connect() as database:
        database.register("t", scan.to_arrow())
        expected = database.execute(statement).fetchall()
    assert rows_of(lamella.query(statement, tables={"t": scan}).to_arrow()) == expected


def test_options_of_the_statement_apply(path):
    tables = {"t": lamella.scan(path, where="id >= 500")}
    numbered = lamella.query("SELECT s FROM t LIMIT 1", tables=tables, row_number_column="n")
    assert rows_of(numbered.to_arrow()) == [("a", 0)]
    assert lamella.query("FROM t", tables=tables, strings="view").schema["s"].type == "string_view"
    assert len(next(lamella.query("FROM t", tables=tables, batch_rows=7).batches())) == 7


def test_limits_of_the_statement_apply(path):
    tables = {"t": lamella.open(path)}
    with pytest.raises(lamella.LimitExceeded, match="page_bytes"):
        lamella.query("FROM t", tables=tables, limits={"page_bytes": 10}).to_arrow()
