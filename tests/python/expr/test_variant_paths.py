"""Paths into Variants, and casts to and from them, mean what they do in DuckDB."""

import json
import random

import duckdb
import pyarrow as pa
import pytest

import lamella
from support.variants import MISSING, convert, decoded, table_of, untidy

VALUES = [untidy(random.Random(n), n, mess=0.25) for n in range(300)]


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return convert(VALUES, tmp_path_factory.mktemp("variant") / "events.parquet")


@pytest.fixture(scope="module")
def oracle():
    """DuckDB makes its own Variants of the same JSON."""
    connection = duckdb.connect()
    texts = pa.table(
        {"id": range(300), "j": [None if v is MISSING else json.dumps(v) for v in VALUES]}
    )
    connection.register("texts", texts)
    connection.sql("CREATE TABLE t AS SELECT id, j::JSON::VARIANT AS v FROM texts")
    return connection


def rows(statement, source):
    return [
        tuple(row.values())
        for row in lamella.query(statement, tables={"t": source}).to_arrow().to_pylist()
    ]


TYPES = ["BIGINT", "INT", "UTINYINT", "DOUBLE", "FLOAT", "BOOLEAN", "DECIMAL(9, 2)", "DATE"]
VALUE_LISTS = [
    ", ".join(f"TRY_CAST(v.user.id AS {name}) AS c{i}" for i, name in enumerate(TYPES)),
    ", ".join(f"TRY_CAST(v.score AS {name}) AS c{i}" for i, name in enumerate(TYPES)),
    "v::JSON, v.user::JSON, v['tags'][1]::JSON, v.tags[2].id::JSON, to_json(v.user.name)",
    "v.value::JSON, v.metadata::JSON, v.USER::JSON, v.rare7::INT, v.user.id.id::INT, v[1]::INT",
    "v IS NULL, v.ok IS NULL, v.user.name IS NOT NULL, variant_extract(v, 'ok')::JSON",
    "v.user.id = 7, v.user.id <> 8, v.user.name = 'x', 'x' = v.score, v.ok = true",
    "v.user.name LIKE 'é001%', v.tags[1] NOT IN ('t1', '')",
    "v.value IN (0, 1), v.ok IS DISTINCT FROM false",
]


@pytest.mark.parametrize(
    "statement",
    [
        *(f"SELECT id, {values} FROM t ORDER BY id" for values in VALUE_LISTS),
        "SELECT count(v), count(v.ok), count(DISTINCT v.value) FROM t",
        "SELECT list(v.ok ORDER BY id)[2]::JSON, list(v.ok ORDER BY id)::JSON FROM t",
        "SELECT sum(TRY_CAST(v.value AS INT)) FROM t",
        "SELECT k::JSON::VARCHAR AS j, n"
        " FROM (SELECT v.value AS k, count(*) AS n FROM t GROUP BY 1) ORDER BY j",
        "SELECT u.id::JSON FROM (SELECT id, v.user AS u FROM t ORDER BY id LIMIT 50) ORDER BY id",
        "SELECT id, v.ok::JSON FROM t ORDER BY TRY_CAST(v.score AS DOUBLE) DESC, id LIMIT 9",
        "SELECT id FROM t WHERE v.value = 3 OR v.user.id IN (5, 6) ORDER BY id",
        "SELECT id, v.user.name::JSON FROM t ORDER BY id DESC LIMIT 3",
        "SELECT id FROM t WHERE CASE WHEN v.ok IN (true) THEN v.ok AND id > 9 END ORDER BY id",
    ],
)
def test_a_statement_gives_what_duckdb_does(statement, path, oracle):
    expected = oracle.sql(statement).fetchall()
    assert rows(statement, path) == expected
    assert rows(statement, table_of(VALUES, {"user": {"id": int}, "tags": [str]})) == expected


@pytest.mark.parametrize(
    "value",
    [
        "1::TINYINT", "1.50", "1.5::FLOAT", "'a'", "true", "DATE '2020-01-02'", "NULL",
        "TIMESTAMP '2020-01-02 03:04:05.5'", "TIME '01:02:03'", "'\\x01a'::BLOB",
        "'ed56dd62-cc90-46da-9f09-ae6c94008e0c'::UUID", "18446744073709551615::UBIGINT",
        "'1e3'::JSON", "'\"12\"'::JSON",
    ],
)  # fmt: skip
def test_a_value_is_cast_through_a_variant(value, path, oracle):
    targets = ["VARCHAR", "BIGINT", "DOUBLE", "DATE", "TIMESTAMP"]
    casts = ", ".join(f"TRY_CAST(({value})::VARIANT AS {name})" for name in targets)
    statement = f"SELECT {casts} FROM t LIMIT 1"
    assert rows(statement, path) == oracle.sql(statement).fetchall()


def test_json_text_and_nested_values_become_variants():
    texts = ['{"b": 1, "a": [null, 1e999], "b": 123456789012345678901234567890}', "{", None]
    table = pa.table({"j": texts, "s": [{"z": [1, None], "a": "x"}, None, {}]})
    assert rows("SELECT TRY_CAST(j AS JSON)::VARIANT::JSON, s::VARIANT::JSON FROM t", table) == [
        ('{"a":[null,"Infinity"],"b":123456789012345678901234567890}', '{"a":"x","z":[1,null]}'),
        (None, None),
        (None, '{"a":null,"z":null}'),
    ]
    with pytest.raises(lamella.InvalidArgument, match="JSON is not valid"):
        rows("SELECT j::JSON::VARIANT FROM t", table)


def test_a_path_is_a_variant_with_only_its_own_keys():
    table = table_of([{"secret": 1, "a": {"b": 2}}, {"a": None}])
    result = lamella.query(
        "SELECT v.a, variant_typeof(v.a) AS kind FROM t", tables={"t": table}
    ).to_arrow()
    assert decoded(result["a"]) == [{"b": 2}, MISSING]
    assert b"secret" not in result["a"][0]["metadata"].as_py()
    assert result["kind"].to_pylist() == ["OBJECT(b)", "VARIANT_NULL"]


def test_equal_variants_are_one_group_however_they_are_encoded(tmp_path):
    lamella.write(table_of([{"a": 1, "b": "x"}], {"b": str}), tmp_path / "a.parquet")
    convert([{"b": "x", "a": 1}], tmp_path / "b.parquet")
    source = f"{tmp_path}/*.parquet"
    assert rows("SELECT v::JSON, count(*) FROM t GROUP BY v", source) == [('{"a":1,"b":"x"}', 2)]
    assert lamella.diff(tmp_path / "a.parquet", tmp_path / "b.parquet").is_same


@pytest.mark.parametrize(
    ("value", "failure", "reason"),
    [
        ("v.user.name::BIGINT", lamella.InvalidArgument, 'Variant "é0000" to int64.*TRY_CAST'),
        ("v.user.id::TINYINT", lamella.InvalidArgument, "cannot cast the Variant"),
        ("v.tags[0]", lamella.InvalidArgument, "counted from 1"),
        ("v.tags[id]", lamella.Unsupported, "constant"),
        ("v.score > 1", lamella.Unsupported, "needs a type here; cast it"),
        ("v.score = 1.5", lamella.Unsupported, "needs a type here; cast it"),
        ("unnest(v.tags)", lamella.InvalidArgument, "Variant"),
        ("v.*", lamella.InvalidArgument, "Variant"),
        ("v.score + 1", lamella.Unsupported, "needs a type here; cast it"),
        ("sum(v.score)", lamella.Unsupported, "needs a type here; cast it"),
        ("list(id ORDER BY v.score)", lamella.Unsupported, "needs a type here; cast it"),
        ("row_number() OVER (ORDER BY v.ok)", lamella.Unsupported, "needs a type here; cast it"),
        ("len(v.tags)", lamella.Unsupported, "cannot take a Variant"),
    ],
)
def test_what_has_no_answer_is_refused(value, failure, reason, path):
    with pytest.raises(failure, match=reason):
        rows(f"SELECT {value} FROM t", path)


@pytest.mark.parametrize(
    "inner",
    [
        "SELECT j -> 'a' AS x FROM t",
        "SELECT j -> 'a' AS x FROM t ORDER BY j LIMIT 5",
        "SELECT j -> 'a' AS x FROM t GROUP BY 1",
        "SELECT first(j -> 'a') AS x FROM t",
        "SELECT list(j -> 'a')[1] AS x FROM t",
        "SELECT coalesce(j -> 'a', '[]') AS x FROM t LIMIT 5",
        "SELECT j -> 'a' AS x FROM t UNION ALL SELECT j -> 'a' FROM t",
    ],
)
def test_computed_json_stays_json_in_a_subquery(inner):
    t = pa.table({"j": ['{"a": [10, {"b": "7"}]}']})
    statement = f"SELECT x[0], x[1].b, x[1].b::INT, x.c FROM ({inner})"
    assert rows(statement, t) == duckdb.sql(statement).fetchall()


def test_a_filter_on_a_union_of_json_and_text_sees_text():
    t = pa.table({"j": ['{"a": [10, 20]}']})
    union = "SELECT j -> 'a' AS x FROM t UNION ALL SELECT '[5]' FROM t"
    assert rows(f"SELECT x[1] FROM ({union})", t) == [("[",), ("[",)]
    assert rows(f"SELECT x FROM ({union}) WHERE x[1] = '['", t) == [("[10,20]",), ("[5]",)]
