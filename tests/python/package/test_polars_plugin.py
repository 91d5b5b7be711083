"""Polars and DuckDB answer through lamella as they do through their own readers."""

import datetime as dt
import json
import math
import operator
import random
from decimal import Decimal
from zoneinfo import ZoneInfo

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from polars.testing import assert_frame_equal

import lamella
from lamella.polars import scan_parquet
from support.files import pyarrow_bytes, written
from support.spec import Converted

ROWS = 240
FLOATS = [-math.inf, -1.5, -0.0, 0.0, 0.1, 7.038531e-26, 2.0**24, 2.0**53, math.inf, math.nan]
TEXTS = [
    "",
    "a",
    "A",
    "ab",
    "it's",
    "a%",
    "?",
    "é",
    "' OR 1=1 --",
    "more than twelve bytes",
    "a\nb",
]
PATTERNS = ["a", "^a$", "b$", "a.*b", "(?s)a.*b", "(?s)^a.*", "it's", "a%", "", "^$", "a|é"]
INSTANTS = [-1, 0, 1, 999, 1000, 1001, 1_600_000_000_123]
COLUMNS = {
    "i8": (pa.int8(), [-128, -1, 0, 1, 127]),
    "i64": (pa.int64(), [-(2**63), 0, 1, 2**53, 2**53 + 1, 2**63 - 1]),
    "u64": (pa.uint64(), [0, 1, 2**63, 2**64 - 1]),
    "f32": (pa.float32(), FLOATS),
    "f64": (pa.float64(), FLOATS),
    "flag": (pa.bool_(), [False, True]),
    "s": (pa.string(), TEXTS),
    "S": (pa.large_string(), TEXTS),
    'a "b".c?': (pa.string(), TEXTS),
    "category": (pa.dictionary(pa.int32(), pa.string()), TEXTS),
    "bytes": (pa.binary(), [b"", b"a", b"\x00", b"\xff"]),
    "money": (pa.decimal128(9, 2), [Decimal(text) for text in ("-1.50", "0.00", "0.10", "1.00")]),
    "day": (pa.date32(), [-1, 0, 1, 19_000]),
    "naive": (pa.timestamp("ms"), INSTANTS),
    "zoned": (pa.timestamp("ns", "Asia/Kolkata"), INSTANTS),
    "span": (pa.duration("us"), INSTANTS),
    "clock": (pa.time64("ns"), [0, 1, 1000, 86_399_999_999_999]),
}
NUMBERS = ["i8", "i64", "u64", "f32", "f64", "money"]
ODD_NUMBERS = [0, 1, -1, 300, 0.1, 1.5, -0.5, 2**24 + 1, 2**53 + 1, 2.0**53, Decimal("0.105")]
ORDERINGS = [operator.lt, operator.le, operator.gt, operator.ge]
COMPARISONS = [operator.eq, operator.ne, pl.Expr.eq_missing, pl.Expr.ne_missing, *ORDERINGS]


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    rng = random.Random(0)
    columns = {"id": pa.array(range(ROWS))}
    for name, (kind, values) in COLUMNS.items():
        # Runs of few values, so that statistics and dictionaries have something to prune.
        pools = [rng.choices([*values, None], k=rng.choice([1, 2, 9])) for _ in range(ROWS // 20)]
        columns[name] = pa.array([rng.choice(pools[row // 20]) for row in range(ROWS)], kind)
        columns[f"{name} shifted"] = pa.concat_arrays([columns[name][7:], columns[name][:7]])
    columns["nested"] = pa.array([[{"x": row}] if row % 3 else None for row in range(ROWS)])
    path = tmp_path_factory.mktemp("polars") / "t.parquet"
    pq.write_table(pa.table(columns), path, row_group_size=20, write_page_index=True)
    return path


@pytest.fixture
def unknown_release(monkeypatch):
    """Leaves only Polars' public interfaces."""
    monkeypatch.setattr(pl, "__version__", "9.0.0")


@pytest.fixture(params=["known release", "unknown release"])
def either_release(request):
    if request.param == "unknown release":
        request.getfixturevalue("unknown_release")


@pytest.fixture
def pushed(monkeypatch):
    """The conditions that lamella accepted."""
    conditions, original = [], lamella.Scan.filter

    def record(scan, where, params):
        filtered = original(scan, where, params)
        conditions.append(where)
        return filtered

    monkeypatch.setattr(lamella.Scan, "filter", record)
    return conditions


def random_test(rng, frame):
    name = rng.choice(list(COLUMNS))
    column, values = pl.col(name), frame[name]
    if name == "category":
        values = values.cast(pl.String)

    def constant():
        if name in NUMBERS and rng.random() < 0.3:
            return pl.lit(rng.choice(ODD_NUMBERS))
        row = rng.randrange(ROWS)
        if values.dtype.is_temporal():
            return pl.lit(values.to_physical()[row]).cast(values.dtype)
        return pl.lit(values[row], values.dtype)

    match rng.randrange(9):
        case 0:
            return rng.choice([column.is_null(), pl.col("nested").is_not_null(), pl.col("flag")])
        case 1 | 2:
            listed = values.gather(rng.sample(range(ROWS), rng.randrange(5)))
            return column.is_in(listed.implode(), nulls_equal=rng.random() < 0.2)
        case 3 if name != "flag":
            closed = rng.choice(["both", "left", "right", "none"])
            return column.is_between(constant(), constant(), closed)
        case 4:
            text, part = pl.col("s").str, rng.choice(TEXTS)
            tests = [text.starts_with(part), text.ends_with(part), text.contains("^a.")]
            tests.append(text.contains(rng.choice(PATTERNS)))
            return rng.choice([*tests, text.contains(part, literal=True), pl.col("id") % 3 == 0])
        case 5:
            return rng.choice(COMPARISONS)(column, pl.col(f"{name} shifted"))
    sides = [column, constant()]
    return rng.choice(COMPARISONS)(*(sides if rng.random() < 0.8 else sides[::-1]))


def random_predicate(rng, frame, depth):
    if depth == 0 or rng.random() < 0.3:
        return random_test(rng, frame)
    left = random_predicate(rng, frame, depth - 1)
    if rng.random() < 0.3:
        return ~left
    combine = rng.choice([operator.and_, operator.and_, operator.or_, operator.or_, operator.xor])
    return combine(left, random_predicate(rng, frame, depth - 1))


@pytest.mark.parametrize("seed", range(3))
def test_polars_gives_the_same_answers(path, seed, pushed, either_release):
    rng, frame = random.Random(seed), pl.read_parquet(path)
    # Parquet's bounds leave NaN out, so the oracle does without them.
    ours, theirs = scan_parquet(path), pl.scan_parquet(path, use_statistics=False)
    for _ in range(120):
        predicate = random_predicate(rng, frame, rng.randrange(3))
        names = rng.sample(frame.columns, rng.randint(1, 3))
        before, after = (rng.choice([None, None, None, 0, 7, 150]) for _ in range(2))
        queries = [
            lazy.slice(0, before).filter(predicate).select(names).slice(0, after)
            for lazy in (ours, theirs)
        ]
        got, expected = (query.collect() for query in queries)
        assert got.schema == expected.schema and got.equals(expected), str(predicate)
    assert len(pushed) > 30


@pytest.mark.parametrize("seed", range(2))
def test_duckdb_gives_the_same_answers(path, seed):
    rng, database = (
        random.Random(seed),
        duckdb.connect(config={"autoinstall_known_extensions": False}),
    )
    names = [*NUMBERS, "flag", "s", "category", "bytes", "day", "naive"]
    database.register("ours", lamella.scan(path, ["id", *names]))
    table = pq.read_table(path)
    for _ in range(40):
        tested, key = rng.sample(names, 2)
        comparison = rng.choice(["=", "<>", "<", ">=", "IS DISTINCT FROM"])
        value = table[tested][rng.randrange(ROWS)].as_py()
        got, expected = (
            database.execute(
                # Each row's own key, since DuckDB names the group of both zeros after either.
                f"SELECT list((id, {key}) ORDER BY id) FROM {source} "
                f"WHERE {tested} {comparison} ? GROUP BY {key} ORDER BY {key}",
                [value],
            ).fetchall()
            for source in ("ours", f"'{path}'")
        )
        assert repr(got) == repr(expected), (tested, comparison, value)


@pytest.mark.parametrize(
    ("predicate", "sql"),
    [
        (pl.col("i8") > 0, '"i8" > ?'),
        (pl.lit(0) <= pl.col("i8"), '"i8" >= ?'),
        (pl.col("f32") == 0.1, '"f32" = ?'),
        (pl.col("f64") == math.nan, '"f64" = ?'),
        (pl.col('a "b".c?') == "' OR 1=1 --", '"a ""b"".c?" = ?'),
        (pl.col("category") == "a", '"category" = ?'),
        (pl.col("money") > Decimal("0.1"), '"money" > ?'),
        (pl.col("day") < dt.date(2000, 1, 1), '"day" < ?'),
        (pl.col("naive") < dt.datetime(2000, 1, 1), '"naive" < ?'),
        (pl.col("s").str.starts_with("a"), 'starts_with("s", ?)'),
        (pl.col("s").str.contains("(?s)^a.*b"), '"s" LIKE ?'),
        (pl.col("s").str.contains("a.*b"), 'regexp_matches("s", ?)'),
        (pl.col("s").str.contains(r"\w"), None),
        (pl.col("s").str.slice(0, 2).is_in(["a", "it"]), 'substring("s", 1, 2) IN ?'),
        (pl.col("s").str.slice(1, 3) > "b", 'substring("s", 2, 3) > ?'),
        (pl.col("s").str.slice(-1, 3) == "b", None),
        (pl.col("s").str.slice(1) == "b", None),
        (pl.col("f64") < pl.col("f64 shifted"), '"f64" < "f64 shifted"'),
        (pl.col("f64") < pl.col("i64"), None),
        (pl.col("i64").is_in([0, 1, 2**53, None]), '"i64" IN ?'),
        ((pl.col("id") % 2 == 0) & (pl.col("u64") > 0), '"u64" > ?'),
        ((pl.col("id") % 2 == 0) | (pl.col("u64") > 0), None),
        (pl.col("category") > "a", None),
        (pl.col("i8").cast(pl.String) == "1", None),
    ],
    ids=str,
)
def test_what_is_pushed_down(path, pushed, predicate, sql):
    got = scan_parquet(path).filter(predicate).collect()
    assert pushed == ([sql] if sql else [])
    assert_frame_equal(got, pl.read_parquet(path).filter(predicate), check_exact=True)


EPOCH = dt.datetime(1970, 1, 1)


@pytest.mark.parametrize(
    "predicate",
    [
        pl.col("f32").is_in([math.nan, 0.0]),
        pl.col("f32") == 2**24 + 1,
        pl.col("f64") > math.inf,
        ~pl.col("i8").is_between(5, 0),
        ~pl.col("i8").is_in([]),
        ~pl.col("i8").is_in([None, 1]),
        pl.col("i8").cast(pl.UInt8, strict=False) > 0,
        (pl.col("i8") & 1) == 1,
        pl.col("money") > Decimal("0.105"),
        pl.col("money") < Decimal("1e30"),
        pl.col("naive") >= EPOCH + dt.timedelta(microseconds=500),
        pl.col("zoned") > EPOCH.replace(tzinfo=ZoneInfo("Asia/Kolkata")),
        pl.col("day") > EPOCH + dt.timedelta(hours=1),
        pl.col("category") != "in no row",
        pl.col("flag") | pl.lit(None),
    ],
    ids=str,
)
def test_edges_before_and_after_a_limit(path, predicate):
    for query in (
        lambda rows: rows.filter(predicate).head(90),
        lambda rows: rows.head(150).filter(predicate),
        lambda rows: rows.head(150).filter(predicate).head(20),
    ):
        assert query(scan_parquet(path)).collect().equals(query(pl.read_parquet(path)))


def test_dates_that_polars_cannot_print():
    lazy = scan_parquet(pyarrow_bytes(pa.table({"d": pa.array([0, 2**31 - 1], pa.date32())})))
    is_last = pl.col("d") == pl.lit(2**31 - 1, pl.Int32).cast(pl.Date)
    for predicate, days in (is_last, 2**31 - 1), (~is_last, 0):
        assert lazy.filter(predicate).collect()["d"].to_physical().to_list() == [days]


def test_slices_of_text(pushed):
    texts = ["", "a", "éa", "aé😀b", "e\u0301a", "more than twelve bytes", None]
    file = pyarrow_bytes(pa.table({"s": texts}))
    ours, frame = scan_parquet(file), pl.read_parquet(file)
    places = [(0, 0), (0, 1), (1, 1), (2, 2), (30, 1), (1, 2**31 - 1)]
    for part in (pl.col("s").str.slice(*place) for place in places):
        for value in frame.select(part.drop_nulls().unique()).to_series():
            pushed.clear()
            assert_frame_equal(ours.filter(part != value).collect(), frame.filter(part != value))
            assert len(pushed) == 1


@pytest.mark.parametrize("text", ["not JSON", "[]", json.dumps({"BinaryExpr": {"op": "Gt"}})])
def test_an_unknown_format_pushes_nothing_down(path, pushed, monkeypatch, text):
    monkeypatch.setattr(type(pl.col("id").meta), "serialize", lambda *_, **__: text)
    assert scan_parquet(path).filter(pl.col("id") > 9).collect().height == ROWS - 10
    assert pushed == []


def test_unwanted_rows_and_columns_are_not_read(path, tmp_path):
    damaged, footer = bytearray(path.read_bytes()), pq.read_metadata(path)
    for group, column in [(0, 1), (1, 0)]:
        chunk = footer.row_group(group).column(column)
        damaged[chunk.data_page_offset : chunk.data_page_offset + 8] = b"\xff" * 8
    lazy = scan_parquet(damaged).select("id")
    assert lazy.head(3).collect()["id"].to_list() == [0, 1, 2]
    assert lazy.filter(pl.col("id") < 2).collect()["id"].to_list() == [0, 1]
    with pytest.raises(Exception, match="row group 1"):
        lazy.collect()


@pytest.mark.parametrize("engine", ["in-memory", "streaming"])
@pytest.mark.parametrize(
    "query",
    [
        lambda lazy: lazy,
        lambda lazy: lazy.select(pl.len()),
        lambda lazy: lazy.filter(pl.col("id") < 0),
        lambda lazy: lazy.filter(pl.col("id") > 9).select(pl.len()),
        lambda lazy: lazy.filter(pl.col("id") > pl.col("id").mean()),
        lambda lazy: lazy.filter(pl.col("flag")).sort("id", descending=True).head(3),
        lambda lazy: lazy.sort("i64", "id", nulls_last=True).head(3),
        lambda lazy: lazy.tail(7).filter(pl.col("id") % 2 == 0),
        lambda lazy: lazy.slice(-30, 9).select(pl.len()),
        lambda lazy: lazy.filter(pl.col("money") * 2 + 1 > pl.col("id")).select(pl.len()),
        lambda lazy: lazy.select(pl.col("i64").min(), pl.col("f64").max(), pl.col("day").count()),
        lambda lazy: lazy.with_row_index().filter(pl.col("i8") > 0).slice(5, 9),
        lambda lazy: lazy.filter(pl.any_horizontal(pl.col("id") == n for n in range(0, 300, 3))),
        lambda lazy: lazy.join(lazy.filter(pl.col("i8") == 1).select("id"), on="id").sort("id"),
    ],
)
def test_whole_queries(path, query, engine, either_release):
    got = query(scan_parquet(path, batch_rows=50)).collect(engine=engine)
    assert_frame_equal(got, query(pl.scan_parquet(path)).collect())


def test_a_column_that_only_the_filter_needs_is_not_returned(path, monkeypatch, unknown_release):
    names, select = [], lamella.Scan.select
    monkeypatch.setattr(
        lamella.Scan, "select", lambda *call: names.extend(call[1]) or select(*call)
    )
    query = scan_parquet(path).filter(pl.col("s") == "a", pl.col("i8") % 2 == 0).select("id")
    assert query.collect().height > 0
    assert set(names) == {"id", "i8"}


@pytest.mark.parametrize("joins", [False, True])
def test_a_column_that_only_the_filter_needs_is_decoded_once(monkeypatch, either_release, joins):
    """A dataset must return that column, and does so from the values that its filter tested."""
    rows = 300_000
    table = pa.table({"id": range(rows), "tested": [n % 10 / 2 for n in range(rows)]})
    lazy = scan_parquet(pyarrow_bytes(table, use_dictionary=False))
    query = lazy.filter(pl.col("tested") == 1.5).select("id")
    if joins:
        query = query.join(pl.LazyFrame({"id": range(rows)}), on="id")
    scans, select = [], lamella.Scan.select
    monkeypatch.setattr(
        lamella.Scan, "select", lambda *call: scans.append(select(*call)) or scans[-1]
    )
    assert query.collect().height == rows // 10
    work = scans[-1].explain().to_dict()["columns"]
    assert sum(part["values_decoded"] for part in work if part["name"] == "tested") == rows


def test_without_the_resolvers_of_polars_2(path, pushed, monkeypatch, unknown_release):
    monkeypatch.delattr(pl.LazyFrame, "from_lazyframe_resolver")
    query = scan_parquet(path).filter(pl.col("id") < 5, pl.col("id") % 2 == 0).select("id")
    assert (query.collect()["id"].to_list(), pushed) == ([0, 2, 4], ['"id" < ?'])


def test_joins_are_planned_by_row_counts(path):
    large, small = scan_parquet(path), scan_parquet(pyarrow_bytes(pa.table({"id": [5]})))
    assert "BUILD SIDE: PreferRight" in large.join(small, on="id").explain()
    assert "BUILD SIDE: PreferLeft" in small.join(large, on="id").explain()


@pytest.mark.parametrize("name", COLUMNS)
def test_the_bounds_that_a_join_asks_for_lose_no_row(path, name):
    values, column = pl.read_parquet(path)[name].drop_nulls().sort(), pl.col(name)
    tests = [column.is_null(), column.is_not_null()]
    tests += [column == pl.lit(end).first() for end in (values[:1], values[-1:])]
    for test in tests:
        got, expected = (
            lazy.filter(test).join(lazy.select("id", "i8"), on="id").select("id").sort("id")
            for lazy in (scan_parquet(path), pl.read_parquet(path).lazy())
        )
        assert_frame_equal(got.collect(), expected.collect())


@pytest.mark.parametrize(
    "test",
    [
        pl.col("s").struct.field("a") == 1,
        pl.col("s").struct.field("a").is_null(),
        pl.col("s").struct.field("t").struct.field("b").is_not_null(),
        pl.col("s").is_null(),
        pl.col("s").is_not_null(),
        pl.col("l").is_null(),
        pl.col("l").list.len() > 0,
    ],
)
def test_a_join_after_a_filter_on_a_nested_column(test):
    structs = [{"a": 1, "t": {"b": "x"}}, {"a": None, "t": None}, None]
    file = pyarrow_bytes(pa.table({"id": range(3), "s": structs, "l": [None, [], structs]}))
    got, expected = (
        lazy.filter(test).join(lazy.select("id"), on="id").sort("id").collect()
        for lazy in (scan_parquet(file), pl.read_parquet(file).lazy())
    )
    assert got.height > 0
    assert_frame_equal(got, expected)


@pytest.mark.parametrize(
    "narrow",
    [
        lambda scan: scan.filter("id > 9"),
        lambda scan: scan.limit(9, 3),
        lambda scan: scan.sample(9),
        lambda scan: scan.splits(2)[1],
        lambda scan: scan.select(id="id // 2").distinct(),
        lambda scan: scan.select(id="id + 1000").order_by("id DESC"),
    ],
)
def test_a_scan_is_not_given_the_count_or_bounds_of_its_files(path, narrow):
    scan = narrow(lamella.scan(path, ["id"]))
    lazy, frame = scan_parquet(scan), scan.to_polars()
    assert lazy.select(pl.len()).collect().item() == frame.height
    last = frame["id"].max()
    assert lazy.filter(pl.col("id") == last).join(lazy, on="id").collect().rows() == [(last,)]


def test_tables_of_one_shape_stay_apart():
    tables = [scan_parquet(pyarrow_bytes(pa.table({"n": [n]}))) for n in (1, 2)]
    assert pl.concat(tables).collect()["n"].to_list() == [1, 2]


def test_a_tail_reads_only_its_rows(path):
    damaged, chunk = bytearray(path.read_bytes()), pq.read_metadata(path).row_group(0).column(0)
    damaged[chunk.data_page_offset : chunk.data_page_offset + 8] = b"\xff" * 8
    assert scan_parquet(damaged).tail(2).collect()["id"].to_list() == [ROWS - 2, ROWS - 1]


@pytest.mark.parametrize(("kind", "least"), [(pl.Int128, -(2**127)), (pl.UInt128, 0)])
def test_integers_of_128_bits(tmp_path, kind, least, either_release):
    frame = pl.DataFrame(
        {"a": [least, None, 2**100, 1], "b": [1, 2, 3, least]}, {"a": kind, "b": kind}
    )
    frame = frame.with_columns(l=pl.concat_list("a", "b"), s=pl.struct("a"))
    frame.write_parquet(tmp_path / "t")
    assert_frame_equal(lamella.scan(tmp_path / "t").to_polars(), frame)
    for test in (pl.col("a") < pl.col("b"), pl.col("a") == 1, pl.col("a").is_null()):
        got = scan_parquet(tmp_path / "t", batch_rows=3).filter(test).collect()
        assert_frame_equal(got, frame.filter(test))


def test_a_timestamp_with_only_the_legacy_annotation(either_release):
    file = written({"x": [1, 2000]}, store_schema=False)
    file.footer["schema"][1]["converted_type"] = Converted.TIMESTAMP_MILLIS
    got, expected = (
        lazy.filter(pl.col("x") > dt.datetime(1970, 1, 1, 0, 0, 1)).collect()
        for lazy in (scan_parquet(bytes(file)), pl.scan_parquet(bytes(file)))
    )
    assert got.height == 1
    assert_frame_equal(got, expected)


def test_names_that_polars_treats_specially(tmp_path, either_release):
    lamella.write(pa.table({"": [1, 2], "*": [3, 4], "^a$": [5, 6], "b": [7, 8]}), tmp_path / "t")
    lazy = scan_parquet(tmp_path / "t")
    assert lazy.collect().columns == ["", "*", "^a$", "b"]
    for place in range(3):
        assert lazy.filter(pl.nth(place) == 2 * place + 2).select("b").collect().rows() == [(8,)]


def test_datasets_and_options(tmp_path):
    lamella.write(pa.table({"k": [1, 2, 2], "v": ["a", "b", "c"]}), tmp_path, partition_by=["k"])
    lazy = lamella.polars.scan_parquet(tmp_path, row_number_column="row")
    assert lazy.filter(pl.col("k") == 2).collect().rows() == [("b", 2, 1), ("c", 2, 2)]
    with pytest.raises(FileNotFoundError):
        scan_parquet(tmp_path / "missing")
