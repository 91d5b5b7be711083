"""Spark, and with it parquet-java, reads our files and prunes by what we record."""

import datetime as dt
import json
import os
import random
import shutil
import sys
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest

import lamella
from support.encryption import ALGORITHMS, KEYS
from support.missing import skip_unless_ci
from support.variants import MISSING, convert, decoded, untidy

ROWS = 20_000
DAY = dt.date(2020, 1, 1)


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    sql = pytest.importorskip("pyspark.sql")
    if not shutil.which("java") and "JAVA_HOME" not in os.environ:
        skip_unless_ci("Spark needs Java")
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
        "spark.hadoop.parquet.page.verify-checksum.enabled": "true",
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("LC_ALL", "C.UTF-8")  # Java decodes the names of files by the locale.
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        session = sql.SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()
    yield session
    session.stop()


@pytest.fixture(scope="module")
def table():
    rng, rows = np.random.default_rng(1), range(ROWS)
    return pa.table(
        {
            "n": rows,
            "key": rng.permutation(ROWS) * 2,
            "name": [f"é{n // 10:05}" + "x" * 200 * (n % 999 == 0) for n in rows],
            "price": pa.array([Decimal(n - 9000) / 100 for n in rows], pa.decimal128(12, 2)),
            "wide": pa.array([Decimal(n - 9000) * 10**20 for n in rows], pa.decimal128(30, 0)),
            "day": [DAY + dt.timedelta(n // 100) for n in rows],
            "at": pa.array(np.arange(ROWS) * 10**9, pa.timestamp("ns")),
            "ratio": [None if n < 1500 else n / 8 for n in rows],
            "flag": rng.random(ROWS) < 0.5,
            "tags": [[None, [], ["a", None], ["b"]][n % 4] for n in rows],
            "point": [None if n % 5 == 0 else {"x": n, "y": n % 3 or None} for n in rows],
            "pairs": pa.array([[("k", n)] * (n % 2) for n in rows], pa.map_("string", "int32")),
        }
    )


def rows_scanned(frame):
    """The rows that Parquet's own pruning let through to Spark's filter."""
    scan = frame._jdf.queryExecution().executedPlan().collectLeaves().apply(0)
    return scan.metrics().apply("numOutputRows").value()


FILTERS = {
    "n = 12345": [12345],
    "name = 'é00099'": range(990, 999),
    "name > 'é01999'": [],
    "price BETWEEN -0.01 AND 0.01": [8999, 9000, 9001],
    "wide < -899800000000000000000000": [0, 1],
    "day = DATE '2020-01-03'": range(200, 300),
    "ratio IS NULL": range(1500),
    "ratio >= 2499.75": [19_998, 19_999],
    "point.x = 777": [777],
    "key = 20001": [],
}


@pytest.mark.parametrize(
    "options",
    [{}, {"page_version": 2, "compression": "snappy", "encodings": {"n": "delta_binary_packed"}}],
)
def test_spark_reads_our_rows_and_prunes_by_our_indexes(spark, table, options, tmp_path):
    sizes = {"row_group_rows": 10_000, "page_bytes": 1, "sub_batch_rows": 500}
    lamella.write(
        table, tmp_path / "t", timestamp_unit="us", bloom_filter="key", **sizes, **options
    )
    frame = spark.read.parquet(str(tmp_path / "t"))
    rows = [row.asDict(recursive=True) for row in frame.collect()]
    assert rows == table.to_pylist(maps_as_pydicts="strict")

    present = {f"key = {table['key'][4321]}": [4321]}
    for where, expected in (FILTERS | present).items():
        query = frame.where(where).select("n")
        assert [row.n for row in query.collect()] == list(expected), where
        # Only the Bloom filter can rule out a key, and only whole row groups.
        assert rows_scanned(query) <= (10_000 if where in present else 1500), where


def test_spark_reads_our_variants_and_we_read_its_own(spark, tmp_path):
    events = [untidy(random.Random(n), n) for n in range(500)]
    events = [MISSING if event is None else event for event in events]
    frame = spark.read.parquet(str(convert(events, tmp_path / "ours.parquet")))
    texts = [text for (text,) in frame.selectExpr("to_json(v)").collect()]
    assert [MISSING if text is None else json.loads(text) for text in texts] == events
    assert frame.where("try_variant_get(v, '$.user.id', 'bigint') = 20").first().id == 20
    frame.write.parquet(str(theirs := tmp_path / "theirs"))
    assert decoded(lamella.scan(theirs).to_arrow()["v"]) == events
    assert lamella.scan(theirs, ["id"], where="v.user.id = 20").to_arrow()["id"].to_pylist() == [20]


def test_spark_reads_partitions_of_awkward_keys(spark, tmp_path):
    texts = ["Zürich", "東京" * 30, "a/b=c%41", "a b:c+d", "*[x]{y}?#", "", None]
    times = [
        dt.datetime(2024, 1, 2, 3, 4, 5),
        dt.datetime(1999, 12, 31, 0, 0, 0, 500_000),
        None,
    ] * 2
    table = pa.table(
        {
            "x": range(7),
            "text": texts,
            "local": [*times, None],
            "instant": pa.array([None, *times], pa.timestamp("us", "UTC")),
            "day": [DAY, None] * 3 + [DAY],
            "ratio": [10.5, -1e-7, 1e20, float("inf"), None, 2.0, 0.1],
        }
    )
    lamella.write(table, tmp_path / "t", partition_by=table.column_names[1:])
    assert lamella.scan(tmp_path / "t").to_arrow().sort_by("x") == table

    frame = spark.read.parquet(str(tmp_path / "t")).orderBy("x")
    assert [kind for _, kind in frame.dtypes] == [
        "bigint",
        "string",
        "timestamp",
        "timestamp",
        "date",
        "double",
    ]
    # Spark has no name for an empty string, and writes its own as nulls.
    expected = table.set_column(1, "text", [[text or None for text in texts]])
    assert frame.toArrow().cast(table.schema).to_pydict() == expected.to_pydict()
    assert [row.x for row in frame.where("text = 'Zürich'").collect()] == [0]


@pytest.mark.parametrize("is_plain", [False, True])
@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_encrypted_files_go_both_ways(spark, tmp_path, algorithm, is_plain):
    """Spark takes keys only from a Java class, so this calls its parquet-java directly."""
    jvm, values = spark._jvm, [None if n % 3 == 0 else 2 * n for n in range(60)]
    big = 1 << 40  # Py4J passes a smaller number as a Java int.
    parquet, crypto = jvm.org.apache.parquet, jvm.org.apache.parquet.crypto

    def at(name):
        return jvm.org.apache.hadoop.fs.Path(str(tmp_path / name))

    def by_column(kind):
        path, columns = (
            parquet.hadoop.metadata.ColumnPath.fromDotString("a"),
            jvm.java.util.HashMap(),
        )
        columns.put(path, kind.builder(path).withKey(KEYS["k2"]).build())
        return columns

    how = {"footer": "kf", "columns": {"a": "k2"}, "algorithm": algorithm}
    lamella.write(
        pa.table({"a": values}),
        tmp_path / "ours.parquet",
        keys=KEYS,
        encrypt=how | {"plaintext_footer": is_plain},
        bloom_filter=["a"],
        page_bytes=50,
        sub_batch_rows=10,
    )
    opening = crypto.FileDecryptionProperties.builder().withFooterKey(KEYS["kf"])
    opening.withColumnKeys(by_column(crypto.ColumnDecryptionProperties))
    reading = parquet.hadoop.ParquetReader.builder(
        parquet.hadoop.example.GroupReadSupport(), at("ours.parquet")
    )
    reader = reading.withDecryption(opening.build()).usePageChecksumVerification(True).build()
    rows = [row.toString().removeprefix("a: ").strip() for row in iter(reader.read, None)]
    assert [int(row) if row else None for row in rows] == values

    schema = parquet.schema.MessageTypeParser.parseMessageType("message m { optional int64 a; }")
    for version in parquet.column.ParquetProperties.WriterVersion.values():
        sealing = crypto.FileEncryptionProperties.builder(KEYS["kf"])
        sealing.withAlgorithm(crypto.ParquetCipher.valueOf(algorithm))
        sealing.withEncryptedColumns(by_column(crypto.ColumnEncryptionProperties))
        if is_plain:
            sealing.withPlaintextFooter()
        writing = parquet.hadoop.example.ExampleParquetWriter.builder(at(version.name()))
        writing.withType(schema).withWriterVersion(version).withEncryption(sealing.build())
        writing.withPageRowCountLimit(20).withMinRowCountForPageSizeCheck(10)
        writer = writing.withBloomFilterNDV("a", 100).withDictionaryEncoding(False).build()
        for value in values:
            row = parquet.example.data.simple.SimpleGroup(schema)
            if value is not None:
                row.append("a", big + value)
            writer.write(row)
        writer.close()
        keys = {"footer": KEYS["kf"], "a": KEYS["k2"]}
        theirs = lamella.scan(tmp_path / version.name(), keys=keys)
        assert theirs.to_arrow()["a"].to_pylist() == [value and big + value for value in values]
        assert [theirs.filter("a = ?", [big + n]).count() for n in (100, 101)] == [1, 0]
        assert lamella.verify(tmp_path / version.name(), keys=keys).faults == []
