"""`to_pandas` copies numbers and times into pandas' blocks while it scans."""

import io

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pandas.testing import assert_frame_equal

import lamella

ROWS = 3000
KINDS = [
    *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)),
    *("float32", "float64", "timestamp[ms]", "timestamp[ns]", "duration[s]", "duration[us]"),
]


@pytest.fixture(scope="module")
def data():
    rng, rows = np.random.default_rng(1), np.arange(ROWS)
    nulls = {"none": None, "some": rows % 7 == 0, "late": rows == 2500, "all": rows >= 0}
    columns = {"row": rows}
    for name, mask in nulls.items():
        for kind in KINDS:
            columns[f"{kind} {name}"] = pa.array(rng.integers(0, 100, ROWS), mask=mask).cast(kind)
        columns[f"text {name}"] = pa.array(rows.astype(str), mask=mask)
    sink = io.BytesIO()
    pq.write_table(pa.table(columns), sink, row_group_size=1100)
    return sink.getvalue()


@pytest.mark.parametrize("batch_rows", [None, 701])
@pytest.mark.parametrize("least", [None, 1000, ROWS])
def test_every_dtype_with_and_without_nulls(data, batch_rows, least):
    filters = None if least is None else [("row", ">=", least)]
    found = lamella.scan(data, filters=filters, batch_rows=batch_rows).to_pandas()
    assert_frame_equal(found, pd.read_parquet(io.BytesIO(data), filters=filters))


def test_a_late_null_rounds_no_integer():
    values, sink = [2**53 + 1] * 10 + [None], io.BytesIO()
    pq.write_table(pa.table({"id": values}), sink)
    found = lamella.scan(sink.getvalue(), batch_rows=4).to_pandas()
    assert_frame_equal(found, pd.DataFrame({"id": pd.array(values, "Int64")}))


def test_a_frame_is_writable_and_not_fragmented(data):
    frame = lamella.scan(data).to_pandas()
    frame.loc[0, "int64 none"] = -1
    assert frame["int64 none"][0] == -1
    wide = pa.table({f"c{i}": [i if i % 2 else i / 2] for i in range(300)})
    assert lamella.scan(wide).to_pandas()._mgr.nblocks == 2


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        ("SELECT max(row) AS x FROM t", [ROWS - 1]),
        ("SELECT DISTINCT row % 1 AS x FROM t", [0]),
        ("SELECT row % 1 AS x FROM t GROUP BY x", [0]),
        ("SELECT unnest(string_split('a b', ' ')) AS x FROM t", ["a", "b"] * ROWS),
    ],
)
def test_queries_that_change_the_number_of_rows(data, statement, expected):
    assert lamella.query(statement, tables={"t": data}).to_pandas()["x"].tolist() == expected
