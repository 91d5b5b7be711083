"""Dates and times that are made from a column of integers are pruned by as the column is."""

import duckdb
import numpy as np
import pyarrow as pa
import pytest

import lamella
from support.files import pyarrow_bytes

ROWS, GROUPS = 80_000, 20
VIEW = """SELECT * REPLACE (make_date(day) AS day, make_date(plain::INTEGER) AS plain,
  epoch_ms(second * 1000) AS second, to_timestamp(unsigned) AS unsigned,
  make_timestamp(1000000 * early) AS early) FROM stored"""


@pytest.fixture(scope="module")
def table():
    seconds = 1_700_000_000 + np.arange(ROWS) * 100
    nulls = np.arange(ROWS) % 1000 == 7
    return pa.table(
        {
            "id": np.arange(ROWS),
            "day": pa.array(seconds // 86_400, pa.uint16(), mask=nulls),
            "plain": pa.array(seconds // 86_400, pa.int16()),
            "second": pa.array(seconds, mask=nulls),
            "unsigned": pa.array(seconds + 10**9, pa.uint32()),
            "early": -seconds,
        }
    )


@pytest.fixture(scope="module")
def checked(table):
    """Gives a function that compares a query with DuckDB's, and returns its row groups read."""
    file = pyarrow_bytes(table, row_group_size=ROWS // GROUPS)
    connection = duckdb.connect().register("stored", table)
    view = lamella.query(VIEW, tables={"stored": file})

    def check(sql):
        whole = f"WITH t AS ({VIEW}) {sql}"
        expected = connection.sql(whole).to_arrow_table().to_pylist()
        assert expected
        scans = (
            lamella.query(whole, tables={"stored": file}),
            lamella.query(sql, tables={"t": view}),
        )
        assert [scan.to_arrow().to_pylist() for scan in scans] == [expected, expected]
        return max(scan.explain().to_dict()["row_groups_read"] for scan in scans)

    return check


@pytest.mark.parametrize(
    "where",
    [
        "day = '2023-12-01'",
        "day >= '2023-12-01' AND day <= '2023-12-03'",
        "plain IN ('2023-12-01', '2024-01-15')",
        "NOT day > DATE '2023-11-16'",
        "second BETWEEN '2024-01-01 10:00:00.5' AND '2024-01-01 12:00:00'",
        "second::DATE = '2024-01-01'",
        "date_trunc('hour', second) = '2024-01-01 10:00:00'",
        "unsigned < TIMESTAMPTZ '2055-07-25 00:00:00+00'",
        "early > '1916-02-17'",
    ],
)
def test_filters(checked, where):
    assert checked(f"SELECT * FROM t WHERE {where} ORDER BY id") <= 2


def test_extremes_come_from_statistics(checked):
    sql = "SELECT min(day) AS a, max(day) AS b, max(early) AS c, min(unsigned) AS d FROM t"
    assert checked(sql) == 0


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT id % 3 AS k, max(second) AS a, count(*) AS n, min(day) FILTER (id > 9000) AS b"
        " FROM t GROUP BY k ORDER BY a DESC LIMIT 2",
        "SELECT day, year(day) AS y, min(day) AS a FROM t GROUP BY ALL ORDER BY a NULLS FIRST",
        "SELECT min(day) AS a FROM t WHERE id = 7",
        "SELECT id, day FROM t ORDER BY day DESC NULLS FIRST, early LIMIT 100",
        "SELECT id FROM t WHERE epoch_ms(id * -1000) > '1969-12-31 23:59:50' ORDER BY id",
    ],
)
def test_groups_and_orders(checked, sql):
    checked(sql)


def test_a_top_k_reads_only_the_best_row_groups(checked):
    assert checked("SELECT * FROM t ORDER BY second DESC LIMIT 3") <= GROUPS // 2


def test_a_product_that_overflows_its_own_type_is_still_an_error():
    file = pyarrow_bytes(pa.table({"s": pa.array([1_700_000_000], pa.int32())}))
    with pytest.raises(lamella.InvalidArgument, match="overflow"):
        lamella.scan(file, where="epoch_ms(s * 1000) < '2030-01-01'").count()
