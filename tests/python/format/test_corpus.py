"""Every public test file reads as in pyarrow, or as its README says where pyarrow is wrong."""

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

import lamella
from support.compare import assert_same_table, assert_same_values
from support.random_scans import check_scan, random_options, random_request
from support.reading import read, read_every_way, report

HUGE = "large_string_map.brotli.parquet"
SPARK_MICROSECONDS = [1704141296123456, 1704070800000000, 253402225200000000, 1735599600000000]
SPARK_MICROSECONDS += [None, 9089380393200000000]
NOT_AS_PYARROW = {
    "int96_from_spark.parquet": {"a": pa.array(SPARK_MICROSECONDS, pa.timestamp("us"))},
    "incorrect_map_schema.parquet": {
        "my_map": pa.array([{"parent": "another", "name": "report"}], pa.map_("string", "string"))
    },
}


@pytest.fixture(scope="module")
def data(corpus):
    return corpus / "parquet-testing" / "data"


def discover(directory, pattern):
    paths = sorted(path for path in directory.rglob(pattern) if path.name != HUGE)
    assert paths
    return paths


def expected_table(path):
    if path.name in NOT_AS_PYARROW:
        return pa.table(NOT_AS_PYARROW[path.name])
    # Hive wrote these, so their INT96 is in microseconds unless it has finer digits.
    unit = "us" if path.name.startswith("alltypes_tiny_pages") else "ns"
    return pq.ParquetFile(path, coerce_int96_timestamp_unit=unit).read()


def test_every_file(data, subtests):
    for path in discover(data, "*.parquet"):
        with subtests.test(path.name):
            expected, rng = expected_table(path), np.random.default_rng(0)
            checks = {"verify_checksums": "corrupt-checksum" not in path.name}
            assert_same_table(read(path, **checks), expected)
            for _ in range(6):
                options = random_options(rng, len(expected)) | checks
                check_scan(path, expected, random_request(rng, expected), options)


def test_no_file_loses_a_row_to_its_statistics(data, subtests):
    for path in discover(data, "*.parquet"):
        if "corrupt-checksum" in path.name or path.name in NOT_AS_PYARROW:
            continue
        with subtests.test(path.name):
            table = expected_table(path)
            for name, column in list(zip(table.column_names, table.columns, strict=True))[:12]:
                if not pa.types.is_nested(column.type):
                    check_lookups(path, '"' + name + '"', column.to_pylist())


def check_lookups(path, name, column):
    def equal(left, right):
        return left == right or (left != left and right != right)

    def found(where, *params):
        numbers = read(path, columns=[], where=where, params=params, row_number_column="#")
        return numbers["#"].to_pylist()

    assert found(f"{name} IS NULL") == [row for row, value in enumerate(column) if value is None]
    present = [value for value in column if value is not None]
    for wanted in {min(present), max(present), present[-1]} if present else ():
        rows = [row for row, value in enumerate(column) if equal(value, wanted)]
        assert found(f"{name} = ?", wanted) == rows


def test_corrupt_checksums_are_refused(data):
    for path in discover(data, "*corrupt-checksum.parquet"):
        with pytest.raises(lamella.CorruptData, match="checksum") as raised:
            read(path)
        assert raised.value.file == str(path)


def test_encrypted_files_say_so(data, subtests):
    for path in discover(data, "*.encrypted"):
        with subtests.test(path.name), pytest.raises(lamella.Unsupported, match="encrypted"):
            read(path)


def test_plain_columns_of_an_encrypted_file_are_readable(data):
    path = data / "encrypt_columns_plaintext_footer.parquet.encrypted"
    file = pq.ParquetFile(path, coerce_int96_timestamp_unit="us")
    plain = [
        name for name in file.schema_arrow.names if name not in ("float_field", "double_field")
    ]
    assert_same_table(read(path, columns=plain, int96_unit="us"), file.read(plain))
    with pytest.raises(lamella.Unsupported, match="encrypted"):
        read(path, columns=plain, where="float_field > 1e30")


@pytest.mark.slow
def test_a_map_of_over_2_gib(data):
    batches = 0
    for batch in map(pa.record_batch, lamella.scan(data / HUGE).batches()):
        batch.validate(full=True)
        assert pc.binary_length(batch["arr"].keys).to_pylist() == [2**30]
        assert batch["arr"].items.to_pylist() == [1]
        batches += 1
    assert batches == 2


def test_flights(corpus):
    path, columns = corpus / "real" / "flights-3m.parquet", ["date", "delay", "destination"]
    where = "origin = 'SEA' AND delay > 60"
    statement = f"SELECT {', '.join(columns)} FROM read_parquet(?) WHERE {where}"
    expected = pa.table(duckdb.sql(statement, params=[str(path)]))
    assert_same_values(read_every_way(path, columns=columns, where=where), expected)
    assert report(path, where="date < '2001-01-05'")["row_groups_read"] == 1
