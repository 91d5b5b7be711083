"""Columns of one name are numbered in files, as by DuckDB's COPY."""

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lamella
from support.command import output


@pytest.mark.parametrize("extension", ["parquet", "csv", "jsonl", "json"])
@pytest.mark.parametrize("names", ["a a a", "a_1 a a", "a a a_1 a_1"])
def test_a_result_is_named_as_duckdb_names_it(names, extension, tmp_path):
    statement = "SELECT " + ", ".join(f"{i + 2} AS {name}" for i, name in enumerate(names.split()))
    ours, theirs = tmp_path / f"ours.{extension}", tmp_path / "theirs.parquet"
    output("query", statement, "-o", ours)
    duckdb.sql(statement).write_parquet(str(theirs))
    expected = pq.read_table(theirs).to_pylist()
    assert lamella.scan(ours).to_arrow().to_pylist() == expected
    if extension == "parquet":
        assert pq.read_table(ours).to_pylist() == expected


def test_options_and_appends_go_by_the_new_names(tmp_path):
    table = pa.table([[1, 2], [4, 3], [5, 5]], names=["a", "a", "A"])
    for mode in ("create", "append"):
        lamella.write(table, f"{tmp_path}/", sort_by=["a_1"], mode=mode)
    assert pq.read_table(tmp_path).to_pydict() == {"a": [2, 1] * 2, "a_1": [3, 4] * 2, "A": [5] * 4}
