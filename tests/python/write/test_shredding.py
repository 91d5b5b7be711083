"""The writer shreds Variants by a sample, and every rewrite keeps their values."""

import json
import random
from functools import partial

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lamella
from support import command, lakes
from support.reading import read, rows_left
from support.variants import MISSING, convert, decoded, table_of, untidy

VALUES = [untidy(random.Random(n), n) for n in range(1000)]
# JSON's null is SQL's where it is a whole column's value.
STORED = [MISSING if value is None else value for value in VALUES]


def typed_leaves(path):
    columns = pq.ParquetFile(path).schema
    return {
        column.path.replace(".typed_value", ""): column.physical_type
        for column in columns
        if column.name == "typed_value"
    }


def seen_by_duckdb(source):
    texts = duckdb.sql(f"SELECT v::JSON FROM '{source}' ORDER BY id").fetchall()
    return [MISSING if text is None else json.loads(text) for (text,) in texts]


@pytest.fixture
def events(tmp_path):
    return convert(VALUES, tmp_path / "events.parquet")


def test_common_paths_are_shredded_as_their_common_types(events):
    assert typed_leaves(events) == {
        "v.ok": "BOOLEAN",
        "v.score": "DOUBLE",
        "v.tags.list.element": "BYTE_ARRAY",
        "v.user.id": "INT64",
        "v.user.name": "BYTE_ARRAY",
        "v.value": "INT64",
    }
    assert decoded(read(events)["v"]) == seen_by_duckdb(events) == STORED
    assert lamella.verify(events).ok


def test_what_duckdb_shreds_is_read(events, tmp_path):
    rows = f"read_json_objects('{events.with_suffix('.jsonl')}')"
    duckdb.sql(f"SELECT (json -> 'v')::VARIANT AS v FROM {rows}").write_parquet(f"{tmp_path}/d.pq")
    assert typed_leaves(tmp_path / "d.pq")
    assert decoded(read(tmp_path / "d.pq")["v"]) == STORED


def test_rows_after_the_sample_may_be_unlike_it(tmp_path):
    values = [{"a": n} for n in range(33_000)] + [{"a": "x", "b": [1]}, 5, {}]
    path = convert(values, tmp_path / "v.parquet", threads=3)
    assert typed_leaves(path) == {"v.a": "INT64"}
    assert decoded(read(path)["v"].slice(32_000)) == values[32_000:]
    assert convert(values, tmp_path / "w.parquet", threads=1).read_bytes() == path.read_bytes()


def test_awkward_keys_and_wide_objects_survive(tmp_path):
    wide = {f"k{n}": n for n in range(400)}
    values = [{"": 1, "a": 2, "A": 3, "a.b": 4, "n\0": 5, "typed_value": 6, "€": wide}] * 3
    path = convert(values, tmp_path / "v.parquet")
    assert 200 < len(typed_leaves(path)) <= 256
    assert decoded(read(path)["v"]) == values


@pytest.mark.parametrize(
    "options", [{"sort_by": "id DESC"}, {"partition_by": ["k"]}, {"max_rows_per_file": 300}]
)
def test_sorted_partitioned_and_sharded_rows_are_shredded(options, tmp_path):
    table = table_of(VALUES).append_column("k", pa.array([n % 3 for n in range(1000)]))
    name = "out.parquet" if "sort_by" in options else "out"
    written = lamella.write(table, tmp_path / name, **options)
    assert all("v.user.id" in typed_leaves(file) for file in written.files)
    assert decoded(lamella.scan(tmp_path / name).order_by("id").to_arrow()["v"]) == VALUES


def test_the_commonest_spelling_of_a_key_is_shredded(tmp_path):
    values = [{"user": n} | ({"User": "x"} if n % 7 == 0 else {}) for n in range(200)]
    assert typed_leaves(convert(values, tmp_path / "v.parquet")) == {"v.user": "INT64"}


@pytest.mark.parametrize("shape", [None, {"user": {"id": int}}])
@pytest.mark.parametrize("options", [{}, {"partition_by": ["k"]}])
def test_rows_are_sorted_by_a_shredded_path(shape, options, tmp_path):
    values = [{"user": {"id": n}} for n in (2, "9", 3, 1)] + [5, MISSING]
    table = table_of(values, shape).add_column(0, "k", pa.array([0] * 6))
    out = tmp_path / ("out" if options else "out.parquet")
    lamella.write(table, out, sort_by=["v.user.id DESC", "id"], **options)
    assert read(out)["id"].to_pylist() == [2, 0, 3, 1, 4, 5]


@pytest.mark.parametrize("shape", [None, {"user": {"id": int}}])
@pytest.mark.parametrize("option", ["sort_by", "bloom_filter"])
def test_an_option_that_names_no_leaf_is_refused(shape, option, tmp_path):
    table = table_of(VALUES[:9], shape)
    rows = lamella.query("SELECT * FROM t", tables={"t": table})
    for write in (rows.write, partial(lamella.write, table)):
        with pytest.raises(lamella.InvalidArgument, match=f'{option} names "v.user.age"'):
            write(tmp_path / "v.parquet", **{option: ["v.user.age"]})
    assert not list(tmp_path.iterdir())


def test_a_rare_path_is_shredded_if_an_option_names_it(tmp_path):
    values = [{"common": n} for n in range(1000)]
    values[500] |= {"user": {"id": 1}, "tag": "x", "other": 1}
    values[700] |= {"user": {"id": 2}}
    path = tmp_path / "v.parquet"
    lamella.write(table_of(values, None), path, sort_by=["v.user.id DESC"], bloom_filter=["v.tag"])
    assert set(typed_leaves(path)) == {"v.common", "v.user.id", "v.tag"}
    assert read(path)["id"].to_pylist()[:3] == [700, 500, 0]
    filtered = "SELECT path_in_schema FROM parquet_metadata(?) WHERE bloom_filter_offset > 0"
    assert duckdb.execute(filtered, [str(path)]).fetchall() == [
        ("v, typed_value, tag, typed_value",)
    ]


def test_a_path_needs_no_leaf_without_rows_or_if_a_rewrite_inherits_it(tmp_path):
    table, path = table_of([{"a": 1}, {"b": 2}], None), tmp_path / "v.parquet"
    assert lamella.write(table.slice(0, 0), path, sort_by=["v.a"]).rows == 0
    lamella.write(table, path, bloom_filter=["v.a"])
    lamella.delete(path, "id = 0")
    assert read(path)["id"].to_pylist() == [1]


def test_optimize_sorts_by_one_path_and_gives_another_a_bloom_filter(tmp_path):
    values = [{"a": n * 7919 % 6000, "b": f"b{n * 31 % 6000}"} for n in range(6000)]
    path, out = convert(values, tmp_path / "v.parquet"), tmp_path / "out.parquet"
    filters = ["v.a::BIGINT = 7", "v.b = 'b7'"]
    report = lamella.optimize(path, out, filters=filters, row_group_rows=1000).to_dict()
    chosen = {choice["option"]: choice["value"] for choice in report["choices"]}
    assert (chosen["sort_by"], chosen["bloom_filter"]) == ("v.a", "v.b")
    assert rows_left(out, filters[0], by="statistics") == 1000
    found = lamella.scan(out, where=filters[1], pruning=["statistics", "bloom"]).explain()
    assert found.to_dict()["rows_after_pruning"] <= 2000


def test_optimize_passes_over_paths_that_the_first_rows_lack(tmp_path):
    values = [{"a": n * 7919 % 36_000} for n in range(36_000)]
    for n in range(33_000, 36_000):
        values[n] |= {"late": n, "tag": f"t{n}"}
    path, out = convert(values, tmp_path / "v.parquet"), tmp_path / "out.parquet"
    filters = ["v.late::BIGINT = 34000", "v.tag = 't35000'", "v.a::BIGINT = 7"]
    report = lamella.optimize(path, out, filters=filters).to_dict()
    chosen = {choice["option"]: choice["value"] for choice in report["choices"]}
    assert chosen["sort_by"] == "v.a" and "bloom_filter" not in chosen
    notes = [note.split('"')[1] for note in report["diagnosis"] if "not be shredded" in note]
    assert notes == ["v.late", "v.tag"]
    assert read(out, where=filters[0])["id"].to_pylist() == [34_000]
    with pytest.raises(lamella.InvalidArgument, match=r'sort_by names "v\.late"'):
        lamella.optimize(path, tmp_path / "named.parquet", filters=filters, sort_by=["v.late"])


def test_a_variant_in_a_struct_is_shredded(tmp_path):
    table = table_of(VALUES[:50])
    hidden = pa.array([n % 7 == 0 for n in range(50)])
    column = pa.StructArray.from_arrays([table["v"].chunk(0)], fields=[table.field(1)], mask=hidden)
    lamella.write(pa.table({"s": column}).slice(3), path := tmp_path / "s.parquet")
    assert "s.v.user.id" in typed_leaves(path)
    expected = [MISSING if n % 7 == 0 else VALUES[n] for n in range(3, 50)]
    assert decoded(read(path, columns=["s.v"])["v"]) == expected


def test_rewrites_keep_the_values_of_files_that_are_shredded_differently(tmp_path):
    (folder := tmp_path / "table").mkdir()
    for number, shape in enumerate([{"user": {"id": int}}, {"user": str}, None, [int]]):
        table = table_of(STORED[number * 250 : number * 250 + 250], shape, number * 250)
        lamella.write(
            table, folder / f"{number}.parquet", bloom_filter=["id"] + ["v"] * (number == 2)
        )
    lamella.merge(folder, tmp_path / "merged.parquet")
    lamella.optimize(folder, tmp_path / "optimized.parquet", filters=["v.user.id = 20"])
    lamella.convert(folder, tmp_path / "converted.parquet")
    for name in ("merged", "optimized", "converted"):
        assert "v.user.id" in typed_leaves(path := tmp_path / f"{name}.parquet")
        assert decoded(read(path).sort_by("id")["v"]) == seen_by_duckdb(path) == STORED
    assert lamella.delete(folder, "v.user.id IN (20, 700)").removed_files
    lamella.compact(folder)
    rest = lamella.scan(folder).order_by("id").to_arrow()
    assert decoded(rest["v"]) == [value for n, value in enumerate(STORED) if n not in (20, 700)]


def test_text_and_shredded_rows_are_appended(events, tmp_path):
    lamella.convert(events, folder := f"{tmp_path}/table/", mode="append")
    (text := tmp_path / "more.jsonl").write_text('{"id": 1000, "v": {"user": "nobody"}}\n')
    lamella.convert(text, folder, mode="append")
    lamella.write(table_of([[1]], [int], 1001), folder, mode="append")
    rows = lamella.scan(folder).order_by("id").to_arrow()
    assert decoded(rows["v"]) == [*STORED, {"user": "nobody"}, [1]]


def test_csv_holds_variants_as_json(events, tmp_path):
    lamella.convert(events, text := tmp_path / "events.csv")
    command.output("convert", text, "-o", out := tmp_path / "out.parquet", "--type", "v=variant")
    assert decoded(read(out)["v"]) == STORED
    text.write_text("id,v\n1,[1]\n2,{oops\n")
    assert "line 3" in command.error(1, "convert", text, "-o", out, "--type", "v=variant")


def test_a_key_for_any_part_encrypts_the_whole_variant(tmp_path):
    keys = {"f": b"f" * 16, "c": b"c" * 16}
    encrypt = {"footer": "f", "columns": {"v.value": "c"}}
    values = [{"value": "confidential"}] * 3
    path = convert(values, tmp_path / "v.parquet", keys=keys, encrypt=encrypt, compression="none")
    assert b"confidential" not in path.read_bytes()
    assert lamella.scan(path, keys=keys, where="v.value = 'confidential'").count() == 3


@pytest.mark.parametrize("kind", [lakes.Delta, lakes.Iceberg])
def test_a_lake_says_what_is_a_variant(kind, tmp_path, monkeypatch):
    """The files neither annotate the column nor shred it alike."""
    monkeypatch.setitem(lakes.TYPE_NAMES, pa.null(), "variant")
    monkeypatch.setattr(lakes.Iceberg, "format_version", 3)
    monkeypatch.setattr(lakes, "bounds", lambda _: (0, 1000))
    schema = pa.schema({"id": pa.int64(), "v": pa.null(), "k": pa.int64()})
    features = {"features": ["variantType", "variantShredding"]} if kind is lakes.Delta else {}
    lake = kind(tmp_path, schema, store_schema=False, **features)
    for number, shape in enumerate([{"user": {"id": int}}, None, {"tags": [str]}]):
        table = table_of(VALUES[number * 100 : number * 100 + 100], shape, number * 100)
        lake.add(table.append_column("k", pa.array([0] * 100)))
    lake.commit()
    source = tmp_path if kind is lakes.Delta else lake.metadata_file
    assert decoded(lamella.scan(source).order_by("id").to_arrow()["v"]) == VALUES[:300]
    found = lamella.scan(source, where="v.user.id IN (20, 120, 220)").order_by("id").to_arrow()
    assert found["id"].to_pylist() == [20, 120, 220]
