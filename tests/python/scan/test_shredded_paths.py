"""A typed path reads its own leaf, and prunes by it wherever the remainder is null."""

import random

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lamella
from support.reading import read, read_every_way, report, rows_left
from support.variants import MISSING, convert, decoded, encode, table_of, untidy

ROWS = 4000
LEAF = "v.typed_value.user.typed_value.id.typed_value"
SMALL = {"row_group_rows": 1000, "page_bytes": 800, "sub_batch_rows": 100}


@pytest.fixture(scope="module")
def tidy(tmp_path_factory):
    values = [
        untidy(random.Random(0), n, mess=0) | {"key": n * 7919 % ROWS * 2} for n in range(ROWS)
    ]
    values[5]["user"]["id"] = None
    path = tmp_path_factory.mktemp("tidy") / "events.parquet"
    return convert(values, path, bloom_filter=["v.key"], **SMALL)


def leaves_read(explained):
    return {column["name"] for column in explained["columns"] if column["bytes_read"]}


@pytest.mark.parametrize("cast", ["::BIGINT", "::INT", "::DOUBLE", "::DECIMAL(30, 2)", ""])
def test_a_typed_path_reads_and_prunes_by_its_leaf_alone(tidy, cast):
    where = f"v.user.id{cast} = 2500"
    assert read(tidy, columns=["id"], where=where)["id"].to_pylist() == [2500]
    assert leaves_read(report(tidy, columns=["id"], where=where)) == {"id", LEAF}
    assert rows_left(tidy, where, by="statistics") == 1000
    assert report(tidy, columns=["id"], where=where)["rows_after_pruning"] <= 200


def test_a_bloom_filter_is_named_by_its_path(tidy):
    assert rows_left(tidy, "v.key::BIGINT = 4001", by="statistics") == ROWS
    found = report(tidy, where="v.key::BIGINT = 4001", pruning=["statistics", "bloom"])
    assert found["rows_after_pruning"] == 0


def test_values_and_aggregates_read_only_their_leaves(tidy):
    for statement in ["SELECT v.user.id::BIGINT FROM t", "SELECT sum(v.user.id::INT) FROM t"]:
        assert leaves_read(lamella.query(statement, tables={"t": tidy}).explain().to_dict()) == {
            LEAF
        }


def test_a_remainder_keeps_only_its_own_pages_from_being_skipped(tmp_path):
    values = [{"n": "3500" if n == 10 else n} for n in range(ROWS)]
    path = convert(values, tmp_path / "v.parquet", **SMALL)
    where = "v.n::BIGINT = 3500"
    assert read_every_way(path, columns=["id"], where=where)["id"].to_pylist() == [10, 3500]
    assert rows_left(path, where, by="statistics") == 2000
    assert report(path, where=where)["rows_after_pruning"] <= 1200
    assert rows_left(path, "v.other::BIGINT = 1", by="statistics") == 0


def test_an_overflow_is_not_pruned_away(tmp_path):
    path = convert([{"n": 1}, {"n": 1 << 40}], tmp_path / "v.parquet")
    with pytest.raises(lamella.InvalidArgument, match="1099511627776"):
        read(path, where="v.n::INT = 1")
    assert read(path, where="TRY_CAST(v.n AS INT) IS NULL")["id"].to_pylist() == [1]


@pytest.mark.parametrize(
    ("wanted", "other", "literal"), [(7, 8, "7"), ("a", "b", "'a'"), (True, False, "true")]
)
def test_a_remainder_may_have_values_that_its_leaf_could_hold(wanted, other, literal, tmp_path):
    table = table_of([{"k": wanted}, {"k": other}] * 2, {"k": type(wanted)})
    rows = table.to_pylist()
    for row, value in zip(rows[2:], (wanted, other), strict=True):
        row["v"]["typed_value"]["k"] = {"value": encode([], value)}
    table = pa.Table.from_pylist(rows, table.schema)
    pq.write_table(table, path := tmp_path / "v.parquet")
    for where, ids in {"=": [0, 2], "<>": [1, 3]}.items():
        found = read_every_way(path, columns=["id"], where=f"v.k {where} {literal}")
        assert found["id"].to_pylist() == ids


def test_paths_are_found_where_duckdb_stores_them(tmp_path):
    events = """SELECT id, ('{"k":' || id || '}')::JSON::VARIANT AS v FROM range(10) t(id)"""
    duckdb.sql(events).write_parquet(path := str(tmp_path / "v.parquet"))
    for where in ["v.k = 7", "v.k <> 7", "v.k IN (7, 8)", "v.k::INT > 7"]:
        expected = duckdb.sql(f"SELECT id FROM '{path}' WHERE {where}").to_arrow_table()
        assert read_every_way(path, columns=["id"], where=where)["id"].equals(expected["id"])


SHAPES = [
    None,
    int,
    {"user": {"id": int, "name": str}, "score": float, "ok": bool, "tags": [str], "value": int},
    {"user": {"id": str}, "score": int, "tags": [None], "value": None},
    {"user": None, "tags": str},
]


def at(value, path):
    for step in path:
        is_there = isinstance(value, dict) and step in value
        is_there |= isinstance(value, list) and isinstance(step, int) and step < len(value)
        value = value[step] if is_there else None
    return None if value is MISSING else value


def as_number(value, whole):
    if isinstance(value, str):
        value = int(value) if value.isdigit() else None
    if not isinstance(value, int | float):
        return None
    return round(value) if whole else float(value)


def random_test(rng):
    """Returns SQL, and a function that gives its three-valued verdict on a Variant."""
    n, name = rng.randrange(1500), f"é{rng.randrange(200):04}"

    def on(path, convert, test):
        return lambda v: None if (x := convert(at(v, path))) is None else test(x)

    def whole(x):
        return as_number(x, True)

    def narrow(x):
        return whole(x) if abs(whole(x) or 0) < 2**31 else None

    user_id = ("user", "id")
    return rng.choice(
        [
            (f"TRY_CAST(v.user.id AS BIGINT) = {n}", on(user_id, whole, lambda x: x == n)),
            (f"TRY_CAST(v.user.id AS INT) > {n}", on(user_id, narrow, lambda x: x > n)),
            ("TRY_CAST(v.user.id AS BIGINT) IN (2, 7)", on(user_id, whole, lambda x: x in (2, 7))),
            ("TRY_CAST(v.user.id AS BIGINT) IS NULL", lambda v: whole(at(v, user_id)) is None),
            (
                f"TRY_CAST(v.score AS DOUBLE) BETWEEN {n // 4} AND {n // 4 + 9}",
                on(["score"], lambda x: as_number(x, False), lambda x: 0 <= x - n // 4 <= 9),
            ),
            (f"v.user.name = '{name}'", on(("user", "name"), lambda x: x, lambda x: x == name)),
            ("v.ok = true", on(["ok"], lambda x: x, lambda x: x is True)),
            ("v.tags[2] = 't2'", on(("tags", 1), lambda x: x, lambda x: x == "t2")),
            (f"v.rare{n % 499}::INT >= 0", on([f"rare{n % 499}"], whole, lambda x: True)),
            ("v.value IS NULL", lambda v: at(v, ["value"]) is None),
        ]
    )


@pytest.mark.parametrize("seed", range(2))
def test_files_that_are_shredded_differently_give_the_same_rows_however_pruned(seed, tmp_path):
    rng, values = random.Random(seed), []
    for number, shape in enumerate(rng.sample(SHAPES, len(SHAPES)) + SHAPES[2:3]):
        first, mess = len(values), [rng.choice([0, 0, 0.01, 0.2]) for _ in range(5)]
        values += [untidy(rng, first + n, mess[n // 50]) for n in range(250)]
        table, path = table_of(values[first:], shape, first), tmp_path / f"{number}.parquet"
        if rng.random() < 0.5:
            lamella.write(table, path, row_group_rows=100, sub_batch_rows=10, page_bytes=64)
        else:
            options = {"write_page_index": True, "write_batch_size": 10, "data_page_size": 64}
            pq.write_table(table, path, row_group_size=100, use_dictionary=False, **options)
    assert decoded(read(tmp_path)["v"]) == values
    for _ in range(10):
        (a, first), (b, second) = random_test(rng), random_test(rng)
        where, passes = rng.choice(
            [
                (a, lambda x, _: x),
                (f"NOT ({a})", lambda x, _: x is False),
                (f"({a}) IS NOT TRUE", lambda x, _: not x),
                (f"{a} OR {b}", lambda x, y: x or y),
                (f"{a} AND NOT ({b})", lambda x, y: x and y is False),
            ]
        )
        expected = [n for n, value in enumerate(values) if passes(first(value), second(value))]
        found = read_every_way(tmp_path, columns=["id"], where=where)
        assert found["id"].to_pylist() == expected, where
