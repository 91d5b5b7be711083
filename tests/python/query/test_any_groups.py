"""A limit on unordered groups gives enough whole groups, and reads little of a large table."""

import duckdb
import numpy as np
import pyarrow as pa
import pytest

import lamella
from support.files import pyarrow_bytes

ROWS, GROUPS = 300_000, 10


@pytest.fixture(scope="module")
def table():
    ids = np.arange(ROWS)
    return pa.table(
        {
            "id": ids,
            "rising": ids // 50,
            "spread": pa.array(ids % 997, mask=ids % 5 == 0),
            "word": pa.array(["", "é", None, "long enough not to be inline"]).take(ids % 4),
            "at": pa.array(ids % 300, pa.timestamp("ms", "Asia/Tokyo")),
            "real": (ids % 40) / 3,
            "late": ids // 20_000,
        }
    )


@pytest.fixture(scope="module")
def file(table):
    return pyarrow_bytes(table, row_group_size=ROWS // GROUPS)


@pytest.mark.parametrize(
    ("groups", "count"),
    [
        ("SELECT spread, word, count(*) AS n, max(id) AS m FROM t GROUP BY ALL", 30),
        ("SELECT word, count(DISTINCT spread) AS n FROM t GROUP BY ALL", 4),
        ('SELECT epoch_ms("at") AS k, real, count(*) AS n FROM t GROUP BY "at", real', 7),
        ("SELECT late, count(*) AS n FROM t GROUP BY ALL", 12),
        ("SELECT spread, count(*) AS n FROM t WHERE id > 200000 GROUP BY ALL", 9),
        ("SELECT rising, max(id) AS m FROM t GROUP BY ALL HAVING m > 200000", 9),
        ("SELECT spread, count(*) AS n FROM (FROM t LIMIT 99999 OFFSET 50000) GROUP BY ALL", 9),
        ("SELECT DISTINCT id % 777 AS k, word FROM t", 1000),
        ("SELECT DISTINCT late FROM t", 15),
    ],
)
def test_the_groups_are_whole_and_enough(table, file, groups, count):
    every = set(duckdb.connect().register("t", table).sql(groups).fetchall())
    for limit in (f"LIMIT {count}", f"LIMIT {count + 2} OFFSET 2"):
        got = lamella.query(f"{groups} {limit}", tables={"t": file}).to_arrow().to_pylist()
        rows = {tuple(row.values()) for row in got}
        wanted = min(count + 2, len(every) - 2) if "OFFSET" in limit else count
        assert rows <= every and len(rows) == len(got) == wanted


@pytest.mark.parametrize("groups", ["DISTINCT spread FROM t", "count(*) FROM t GROUP BY rising"])
def test_other_row_groups_are_not_read(file, groups):
    scan = lamella.query(f"SELECT {groups} LIMIT 5", tables={"t": file})
    assert scan.count() == 5 and scan.explain().to_dict()["row_groups_read"] == 1


@pytest.mark.parametrize(
    "sql",
    ["SELECT count(*) FROM t GROUP BY spread LIMIT 5", "SELECT id FROM t ORDER BY id LIMIT 5"],
)
def test_progress_is_that_of_one_scan(file, sql):
    calls = []
    lamella.query(sql, tables={"t": file}, progress=lambda *call: calls.append(call)).to_arrow()
    done, totals = zip(*calls, strict=True)
    assert list(done) == sorted(done) and set(totals) == {done[-1]}
