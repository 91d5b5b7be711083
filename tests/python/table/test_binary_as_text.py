"""`binary_as_text` makes a table the one that it would be if its strings had been annotated."""

import pickle

import duckdb
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lamella
import lamella.duckdb
import lamella.polars
from support import command
from support.files import pyarrow_bytes

TEXT = {"binary_as_text": True}
WORDS = [f"{word}{i:02}" for word in ("apple", "fig", "äpfelé") for i in range(20)]
STRINGS = pa.table({"id": range(61), "s": [*WORDS, None]})
BYTES = STRINGS.cast(pa.schema({"id": pa.int64(), "s": pa.binary()}))


@pytest.fixture
def path(tmp_path):
    pq.write_table(BYTES, tmp_path / "t.parquet", row_group_size=20, store_schema=False)
    return tmp_path / "t.parquet"


@pytest.mark.parametrize("strings", ["plain", "view", "dictionary"])
@pytest.mark.parametrize(
    "sql",
    [
        "SELECT * FROM t",
        "SELECT upper(s) AS u, length(s) AS n FROM t WHERE s ILIKE 'ÄPF_LÉ1%'",
        "SELECT min(s) AS least, max(s) AS greatest FROM t",
        "SELECT left(s, 2) AS k, count(*) AS n FROM t GROUP BY k ORDER BY k",
        "SELECT s FROM t WHERE s < 'g' ORDER BY s DESC LIMIT 3",
        "SELECT id FROM t WHERE s IN (SELECT lower(s) FROM u WHERE id < 3) ORDER BY id",
    ],
)
def test_queries_have_the_answers_of_duckdb(path, sql, strings):
    got = lamella.query(sql, tables={"t": path, "u": path}, strings=strings, **TEXT).to_arrow()
    expected = duckdb.connect().register("t", STRINGS).register("u", STRINGS).sql(sql)
    assert got.to_pylist() == expected.to_arrow_table().to_pylist()


@pytest.mark.parametrize("where", ["s = 'fig07'", "s LIKE 'äpf%'", "upper(s) = 'FIG07'"])
def test_filters_prune(path, where):
    assert len(lamella.scan(path, where=where, **TEXT).plan().row_groups) == 1


def test_every_layout_and_depth_becomes_text_and_other_bytes_do_not():
    def table(plain, large, view):
        return pa.table(
            {
                "large": pa.array(["é"], large),
                "view": pa.array(["é"], view),
                "coded": pa.array(["é"], plain).dictionary_encode(),
                "items": pa.array(
                    [[{"s": "é"}]], pa.list_(pa.field("element", pa.struct({"s": plain})))
                ),
                "pairs": pa.array([[("k", "v")]], pa.map_(plain, plain)),
                "fixed": pa.array([b"\xff"], pa.binary(1)),
                "opaque": pa.array([b"\xff"]).cast(pa.opaque(pa.binary(), "image", "us")),
            }
        )

    stored = table(pa.binary(), pa.large_binary(), pa.binary_view())
    expected = table(pa.string(), pa.large_string(), pa.string_view())
    for source in (pyarrow_bytes(stored), stored):
        got = lamella.scan(source, **TEXT).to_arrow()
        assert got.to_pylist() == expected.to_pylist()
        assert got.schema.types[:4] == expected.schema.types[:4]


def test_variants_and_geometries_keep_their_bytes(tmp_path):
    file = tmp_path / "t.parquet"
    duckdb.sql("SELECT {'a': 200}::VARIANT AS v, 'POINT(1 2)'::GEOMETRY AS g").write_parquet(
        str(file)
    )
    assert lamella.scan(file, **TEXT).to_arrow() == lamella.scan(file).to_arrow()


def test_annotated_files_join_the_others_and_a_declared_type_wins(path):
    pq.write_table(STRINGS, path.with_name("u.parquet"))
    for strict in (False, True):
        got = lamella.scan(path.parent, strict_schema=strict, **TEXT).to_arrow()
        assert got == pa.concat_tables([STRINGS, STRINGS])
    assert lamella.scan(path, schema=BYTES.schema, **TEXT).to_arrow() == BYTES


@pytest.mark.parametrize("use_dictionary", [False, True])
@pytest.mark.parametrize("item", ["s", "upper(s)", "max(s)", "DISTINCT s"])
def test_bytes_that_are_not_utf8_are_an_error_that_names_the_place(tmp_path, item, use_dictionary):
    file = tmp_path / "bad.parquet"
    pq.write_table(pa.table({"s": [b"a", b"\xff"]}), file, use_dictionary=use_dictionary)
    with pytest.raises(lamella.CorruptData, match=r'bad.parquet.*column "s".*not valid UTF-8'):
        lamella.query(f"SELECT {item} FROM t", tables={"t": file}, **TEXT).to_arrow()
    assert lamella.scan(file, where="s < 'b'", **TEXT).to_arrow()["s"].to_pylist() == ["a"]


def test_takes_splits_and_pickles(path):
    dataset = lamella.open(path, **TEXT)
    for each in (dataset, pickle.loads(pickle.dumps(dataset))):
        assert each.take([45, 2]).to_arrow() == STRINGS.take([45, 2])
        splits = pickle.loads(pickle.dumps(each.scan(where="length(s) > 5").splits(2)))
        found = [s for split in splits for s in split.to_arrow()["s"].to_pylist()]
        assert found == [word for word in WORDS if len(word) > 5]


def test_frames_and_hosts(path):
    frame = pd.DataFrame({"s": [b"a", b"b"]}).to_parquet()
    assert list(lamella.scan(frame, **TEXT).to_pandas()["s"]) == ["a", "b"]
    assert lamella.scan(path, **TEXT).to_polars()["s"][0] == "apple00"
    assert lamella.polars.scan_parquet(path, **TEXT).filter(s="fig07").collect()["id"][0] == 27
    connection = duckdb.connect()
    lamella.duckdb.register(connection, "t", path, **TEXT)
    assert connection.sql("FROM t WHERE s = 'fig07'").fetchall() == [(27, "fig07")]


def test_the_command(path):
    found = command.rows("cat", path, "--binary-as-text", "-w", "upper(s) = 'ÄPFELÉ03'")
    assert found == [{"id": 43, "s": "äpfelé03"}]


def test_tools_that_make_a_new_table_annotate_it(path, tmp_path):
    out = {name: tmp_path / f"{name}.parquet" for name in ("merge", "optimize", "convert", "ipc")}
    lamella.merge(path, out["merge"], read_options=TEXT)
    lamella.optimize(path, out["optimize"], "lower(s) = 'fig07'", read_options=TEXT)
    lamella.convert(path, out["convert"], **TEXT)
    lamella.convert(path, tmp_path / "t.arrow")
    lamella.convert(tmp_path / "t.arrow", out["ipc"], **TEXT)
    for file in out.values():
        assert pq.read_table(file).sort_by("id") == STRINGS
    assert not lamella.diff(path, out["merge"], **TEXT)
    with pytest.raises(lamella.Error, match="binary_as_text"):
        lamella.merge(path, tmp_path / "copy.parquet", "copy", read_options=TEXT)


def test_tools_that_change_a_table_keep_its_types(path):
    pq.write_table(BYTES, path.with_name("u.parquet"))
    assert lamella.delete(path.parent, "length(s) = 8", read_options=TEXT).removed_rows == 40
    lamella.compact(path.parent, read_options=TEXT)
    (file,) = path.parent.glob("*.parquet")
    assert (pq.read_schema(file).types, pq.read_metadata(file).num_rows) == (BYTES.schema.types, 82)


@pytest.mark.parametrize(
    ("where", "remedy"),
    [("lower(s) = 'a'", "binary_as_text"), ("id::DATE > '2020-01-01'", r"make_date\(days\)")],
)
def test_an_error_on_an_unmarked_column_names_the_remedy(path, where, remedy):
    with pytest.raises(lamella.InvalidArgument, match=remedy):
        lamella.scan(path, where=where).count()
