"""DuckDB answers through `lamella.duckdb.register` as it does through its own reader."""

import math
import random
import uuid
from decimal import Decimal

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lamella
from lamella._duckdb_rows import DuckdbRows
from lamella.duckdb import register
from support.files import pyarrow_bytes, written
from support.spec import Converted

ROWS = 240
FLOATS = [-math.inf, -1.5, -0.0, 0.0, 0.1, 2.0**24, math.inf, math.nan]
TEXTS = ["", "a", "A", "ab", "it's", "?", "é", "' OR 1=1 --", "more than twelve bytes"]
# Some lie in the hour that Oslo's clocks repeated in October 2024.
INSTANTS = [-1, 0, 1, 1000, 1001, 1_729_989_000_000, 1_729_992_600_000]
COLUMNS = {
    "i8": (pa.int8(), [-128, -1, 0, 1, 127]),
    "i64": (pa.int64(), [-(2**63), 0, 1, 2**53 + 1, 2**63 - 1]),
    "u64": (pa.uint64(), [0, 1, 2**63, 2**64 - 1]),
    "f32": (pa.float32(), FLOATS),
    "f64": (pa.float64(), FLOATS),
    "flag": (pa.bool_(), [False, True]),
    "s": (pa.string(), TEXTS),
    'a "b".c?': (pa.large_string(), TEXTS),
    "category": (pa.dictionary(pa.int32(), pa.string()), TEXTS),
    "bytes": (pa.binary(), [b"", b"a", b"\x00", b"\xff"]),
    "cents": (pa.decimal128(4, 2), [Decimal(text) for text in ("-99.99", "0", "0.1", "1")]),
    "money": (pa.decimal128(15, 2), [Decimal(text) for text in ("-1.5", "0", "0.1", "1e12")]),
    "huge": (pa.decimal128(38, 10), [Decimal(text) for text in ("-1e27", "1e-10", "0.1")]),
    "day": (pa.date32(), [-1, 0, 1, 19_000]),
    "naive": (pa.timestamp("ms"), INSTANTS),
    "micros": (pa.timestamp("us"), INSTANTS),
    "nanos": (pa.timestamp("ns"), INSTANTS),
    "zoned": (pa.timestamp("ms", "Europe/Oslo"), INSTANTS),
    "clock": (pa.time32("ms"), [0, 1, 1000, 86_399_999]),
    "key": (pa.uuid(), [uuid.UUID(int=n << 120).bytes for n in (0, 127, 128, 255)]),
    "half": (pa.float16(), [-1.5, -0.0, 0.1, 1.0, math.inf, math.nan]),
    "wide": (pa.decimal256(20, 2), [Decimal(text) for text in ("-1.5", "0", "0.1", "1e17")]),
    "span": (pa.duration("ns"), INSTANTS),
    "point": (pa.struct({"x": pa.float64()}), [{"x": x} for x in (None, 0.0, 1.0, math.nan)]),
}
NUMBERS = ["0", "1", "-1", "300", "0.1", "0.105", "1.5", "1e-1", "9007199254740993"]
MOMENTS = ["1970-01-01", "1970-01-01 00:00:00.0005", "2024-10-27 02:30", "2024-10-27 01:30:00Z"]


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    rng = random.Random(0)
    columns = {"id": pa.array(range(ROWS))}
    for name, (kind, values) in COLUMNS.items():
        # Runs of few values, so that statistics and dictionaries have something to prune.
        pools = [rng.choices([*values, None], k=rng.choice([1, 2, 9])) for _ in range(ROWS // 20)]
        columns[name] = pa.array([rng.choice(pools[row // 20]) for row in range(ROWS)], kind)
    path = tmp_path_factory.mktemp("duckdb") / "t.parquet"
    pq.write_table(pa.table(columns), path, row_group_size=20, write_page_index=True)
    return path


@pytest.fixture
def database():
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
        yield connection


@pytest.fixture
def streams(monkeypatch):
    """The scans that were handed to DuckDB."""
    scans, original = [], DuckdbRows.__arrow_c_stream__

    def record(rows, requested_schema=None):
        scans.append(rows.scan)
        return original(rows, requested_schema)

    monkeypatch.setattr(DuckdbRows, "__arrow_c_stream__", record)
    return scans


def quoted(text, mark):
    return mark + text.replace(mark, 2 * mark) + mark


def random_filter(rng, constants, depth):
    if depth and rng.random() < 0.7:
        parts = [random_filter(rng, constants, depth - 1) for _ in range(2)]
        return f"{rng.choice(['', '', 'NOT'])} ({rng.choice([' AND ', ' OR ']).join(parts)})"
    column = rng.choice(list(constants))
    first, *more = rng.choices(constants[column], k=4)
    negated = rng.choice(["", "NOT"])
    comparison = f"{rng.choice(['=', '<>', '<', '<=', '>', '>='])} {first}"
    tests = [
        f"IS {negated} NULL",
        f"{negated} BETWEEN {first} AND {more[0]}",
        f"{negated} IN ({', '.join(more)})",
    ]
    return f"{column} {rng.choice([*tests, *[comparison] * 4])}"


def constants_by_column(database):
    """Each column's own values as SQL, and others that lie between them."""
    constants = {}
    for name, (kind, _) in COLUMNS.items():
        column = "point.x" if name == "point" else quoted(name, '"')
        texts = database.execute(f"SELECT DISTINCT {column}::TEXT FROM own ORDER BY 1").fetchall()
        constants[column] = ["NULL" if text is None else quoted(text, "'") for (text,) in texts]
        if name in ("i8", "i64", "u64", "f32", "f64", "cents", "money", "half", "wide"):
            constants[column] += NUMBERS
        if pa.types.is_timestamp(kind):
            constants[column] += [f"'{text}'" for text in MOMENTS]
    return constants


@pytest.mark.parametrize(("seed", "zone"), [(0, "UTC"), (1, "Europe/Oslo"), (2, "Asia/Kolkata")])
def test_random_filters_keep_the_same_rows(database, path, streams, seed, zone):
    database.execute(f"SET TimeZone = '{zone}'")
    register(database, "ours", path)
    # The reader's rows are copied, since its own pruning by bounds can lose a NaN.
    database.execute("CREATE TABLE own AS FROM read_parquet(?)", [str(path)])
    rng, constants = random.Random(seed), constants_by_column(database)
    for _ in range(120):
        where = random_filter(rng, constants, rng.randrange(3))
        shown = ", ".join(f"{column}::TEXT" for column in rng.sample(list(constants), 2))
        got, expected = (
            database.execute(
                f"SELECT id, {shown} FROM {table} WHERE {where} ORDER BY id"
            ).fetchall()
            for table in ("ours", "own")
        )
        assert got == expected, where
    assert sum(scan.count() < ROWS for scan in streams) > 40


def test_columns_have_the_types_that_its_own_reader_gives(database, path):
    register(database, "ours", path)
    assert database.table("ours").types == database.read_parquet(str(path)).types


@pytest.mark.parametrize(
    "where",
    [
        "id BETWEEN 5 AND 9",
        "f64 > 1",
        "s NOT IN ('a', 'it''s')",
        "category = 'a' OR cents < 0",
        "naive >= TIMESTAMP '1970-01-01 00:00:00.0005'",
        "zoned < '2000-01-01 00:00Z'",
        "point.x IS NULL",
        " OR ".join(f"(id = {n} AND i8 < {n % 99})" for n in range(0, 900, 3)),
    ],
    ids=lambda where: where[:30],
)
def test_only_the_wanted_rows_and_columns_cross(database, path, streams, where):
    register(database, "t", path)
    rows = database.execute(f"SELECT i64 FROM t WHERE {where}").fetchall()
    [scan] = streams
    assert scan.schema.names == ["i64"]
    assert 0 < scan.count() == len(rows) < ROWS


def test_duckdb_filters_a_tiny_table_itself(database, streams):
    register(database, "t", pyarrow_bytes(pa.table({"n": range(5)})))
    assert database.execute("FROM t WHERE n = 3").fetchall() == [(3,)]
    assert [scan.count() for scan in streams] == [5]


def test_a_collation_is_left_to_duckdb(database, path):
    register(database, "t", path)
    database.execute("SET default_collation = nocase")
    found = database.execute("SELECT DISTINCT ascii(s) FROM t WHERE s = 'a' ORDER BY 1").fetchall()
    assert found == [(ord("A"),), (ord("a"),)]


def test_the_planner_knows_the_number_of_rows(database, path):
    register(database, "t", path)
    assert f"~{ROWS} rows" in database.execute("EXPLAIN FROM t").fetchall()[0][1]


@pytest.mark.parametrize(
    "wrap",
    [
        lambda path: lamella.open(path),
        lambda path: lamella.scan(path, ["id", "money"], "id < 1000"),
        lambda path: lamella.scan(path).group_by("id").aggregate(money="max(money)"),
        lambda path: lamella.scan(path).select("id", money="coalesce(money, money)"),
        lambda path: pq.read_table(path, columns=["id", "money"]),
        lambda path: path.read_bytes(),
    ],
)
def test_any_source_serves_a_join_with_itself(database, path, wrap):
    register(database, "t", wrap(path))
    query = "SELECT sum(a.money), count(*) FROM {0} a JOIN {0} b ON a.id = b.id + 1 WHERE b.id > 9"
    expected = database.execute(query.format(f"'{path}'")).fetchall()
    assert database.execute(query.format("t")).fetchall() == expected


def test_a_filter_applies_after_the_limit_of_a_scan(database, path):
    register(database, "t", lamella.scan(path, limit=200))
    assert database.execute("SELECT id FROM t WHERE id > 198").fetchall() == [(199,)]


def test_names_that_repeat_or_differ_in_case(database):
    for names in (["a", "A", "*"], ["a", "a", "b"]):
        register(database, "t", pa.table([range(n, n + ROWS) for n in (1, 3, 5)], names))
        assert database.execute("SELECT #3 FROM t WHERE #2 = 4").fetchall() == [(6,)]


def test_an_unknown_release_reads_everything(database, path, streams, monkeypatch):
    monkeypatch.setattr(duckdb, "__version__", "9.0.0")
    register(database, "t", path)
    assert database.execute("SELECT id FROM t WHERE id = 7").fetchall() == [(7,)]
    assert {(scan.count(), len(scan.schema)) for scan in streams} == {(ROWS, len(COLUMNS) + 1)}


def test_options_and_mistakes(database, tmp_path):
    lamella.write(pa.table({"k": [1, 2, 2], "v": ["a", "b", "c"]}), tmp_path, partition_by=["k"])
    register(database, 'a "view"', tmp_path, row_number_column="n")
    found = database.execute('SELECT v, n FROM "a ""view""" WHERE k = 2').fetchall()
    assert found == [("b", 1), ("c", 2)]
    with pytest.raises(FileNotFoundError):
        register(database, "t", tmp_path / "missing")
    with pytest.raises(TypeError, match="connection"):
        register("t", database, tmp_path)
    with pytest.raises(TypeError, match="always found"):
        register(database, "t", tmp_path, hive_partitioning=True)
    with pytest.raises(TypeError, match="where is no read option"):
        register(database, "t", tmp_path, where="k = 1")


def test_a_relation_as_a_source_leaves_its_connection_free(database):
    scan = lamella.scan(database.sql("SELECT range AS n FROM range(300000)"), where="n % 2 = 0")
    for _ in range(2):
        assert database.execute("SELECT 7").fetchall() == [(7,)]
        assert scan.count() == 150_000


def test_types_that_duckdb_does_not_take_from_arrow(database, tmp_path):
    numbers = [Decimal(n) / 4 for n in range(ROWS)]
    table = pa.table(
        {
            "half": pa.array(map(float, numbers), pa.float16()),
            "wide": pa.array(numbers, pa.decimal256(20, 2)),
            "wider": pa.array(numbers, pa.decimal256(50, 2)),
            "int96": pa.array(range(0, ROWS * 1000, 1000), pa.timestamp("ns")),
        }
    )
    path = tmp_path / "t.parquet"
    pq.write_table(table, path, use_deprecated_int96_timestamps=True)
    register(database, "t", path)
    assert database.table("t").types == database.read_parquet(str(path)).types
    query = "FROM {} WHERE half > 1.1 AND wide < 9 AND wider <> 2 AND int96 < '9999-12-31'"
    expected = database.execute(query.format(f"'{path}'")).fetchall()
    assert database.execute(query.format("t")).fetchall() == expected != []


def check_like_own_reader(database, path):
    """The file has the column x, and also holds it in a list, a struct and a map."""
    register(database, "t", path, batch_rows=7)
    assert database.table("t").types == database.read_parquet(str(path)).types
    for rest in ("", "WHERE x = (SELECT max(x) FROM {0})", "WHERE id > 10 AND x IS NOT NULL"):
        query = f"SELECT columns(*)::TEXT FROM {{0}} {rest} ORDER BY {{0}}.id"
        database.read_parquet(str(path)).create_view("own")
        got, expected = (database.execute(query.format(name)).fetchall() for name in ("t", "own"))
        assert got == expected != []


@pytest.mark.parametrize(
    "value",
    [
        "to_months(n) + to_days(2 * n) + to_milliseconds(n * 1001)",
        "('00:00:00'::TIME + to_microseconds(n * 300000007) || '+02')::TIMETZ",
        "make_timestamp(n * 1000)::TIMESTAMP_MS",
        "n::HUGEINT",
        "md5(n::TEXT)::UUID",
        "to_json(n)",
    ],
)
def test_types_that_duckdb_writes(database, tmp_path, value):
    rows = f"SELECT n id, if(n % 5 = 0, NULL, {value}) x FROM range({ROWS}) t(n)"
    nested = f"SELECT *, [x, x] l, {{'a': x}} s, map([1], [x]) m FROM ({rows})"
    database.sql(nested).write_parquet(str(tmp_path / "t.parquet"))
    check_like_own_reader(database, tmp_path / "t.parquet")


@pytest.mark.parametrize(
    ("kind", "value", "options"),
    [
        (pa.float16(), lambda n: n / 4, {}),
        (pa.decimal256(20, 2), lambda n: Decimal(n - 99) / 4, {}),
        (pa.decimal256(50, 2), lambda n: Decimal(n - 99) / 4, {}),
        (pa.timestamp("s"), int, {}),
        (pa.timestamp("ns", "Asia/Tokyo"), int, {"use_deprecated_int96_timestamps": True}),
        (pa.duration("ns"), int, {}),
        (pa.time32("ms"), int, {"write_time_adjusted_to_utc": True}),
        (pa.time64("ns"), lambda n: n * 1000, {"write_time_adjusted_to_utc": True}),
        (pa.list_(pa.float16(), 2), lambda n: [n / 4, None], {}),
        (pa.bool8(), lambda n: n % 2, {}),
    ],
    ids=lambda each: str(each) if isinstance(each, pa.DataType) else "",
)
def test_types_that_pyarrow_writes(database, tmp_path, kind, value, options):
    x = pa.array([value(n) if n % 5 else None for n in range(ROWS)], kind)
    offsets = range(ROWS + 1)
    columns = {
        "id": range(ROWS),
        "x": x,
        "l": pa.ListArray.from_arrays(offsets, x),
        "s": pa.StructArray.from_arrays([x], ["a"]),
        "m": pa.MapArray.from_arrays(offsets, pa.array(range(ROWS)), x),
    }
    pq.write_table(pa.table(columns), tmp_path / "t.parquet", **options)
    check_like_own_reader(database, tmp_path / "t.parquet")


@pytest.mark.parametrize("unit", [Converted.TIMESTAMP_MILLIS, Converted.TIMESTAMP_MICROS])
def test_a_timestamp_with_only_the_legacy_annotation(database, tmp_path, unit):
    file = written({"id": range(ROWS), "x": range(0, ROWS * 1000, 1000)}, store_schema=False)
    file.footer["schema"][2]["converted_type"] = unit
    (tmp_path / "t.parquet").write_bytes(bytes(file))
    database.execute("SET TimeZone = 'Asia/Kolkata'")
    check_like_own_reader(database, tmp_path / "t.parquet")
    query = "SELECT count(*) FROM {} WHERE x < '1970-01-01 00:00:00.0105'"
    assert len({database.execute(query.format(name)).fetchone() for name in ("t", "own")}) == 1


def test_a_duration_that_is_computed_or_in_memory_is_an_interval(database):
    table = pa.table({"span": pa.array([90], pa.duration("s"))})
    for source in (table, lamella.scan(pyarrow_bytes(table)).select(span="span + span - span")):
        register(database, "t", source)
        assert database.execute("SELECT span::TEXT FROM t").fetchall() == [("00:01:30",)]


def test_a_type_that_duckdb_refuses_is_named(database):
    odd = pa.field("odd", pa.int64(), metadata={"ARROW:extension:name": "arrow.json"})
    with pytest.raises(lamella.Unsupported, match='column "odd"'):
        register(database, "t", pa.table([[1], [2]], pa.schema([("n", pa.int64()), odd])))


def test_a_rewritten_file_fails_the_query(database, tmp_path):
    path = tmp_path / "t.parquet"
    pq.write_table(pa.table({"n": [1] * ROWS}), path)
    register(database, "t", path)
    pq.write_table(pa.table({"n": [7] * ROWS}), path)
    with pytest.raises(duckdb.Error, match="changed after it was opened"):
        database.execute("SELECT max(n) FROM t").fetchall()
