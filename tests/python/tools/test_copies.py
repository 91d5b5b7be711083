"""A copy means to other readers what its source did, and its metadata is true of its rows."""

import datetime as dt
import json
import struct

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lamella
from support.files import File, pyarrow_bytes, written
from support.spec import Converted
from support.writing import page_headers, write

COPIERS = {
    "scan": lambda source, out: lamella.scan(source).write(out),
    "arrow": lambda source, out: lamella.write(lamella.scan(source).to_arrow(), out),
    "convert": lamella.convert,
    "copy": lamella.merge,
    "compact": lambda source, out: lamella.merge(source, out, "compact"),
    "optimize": lamella.optimize,
}
each_copier = pytest.mark.parametrize("copy", COPIERS.values(), ids=COPIERS)


@pytest.fixture
def source(tmp_path):
    return tmp_path / "source.parquet"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out.parquet"


def folder_of(tmp_path, *files):
    (tmp_path / "in").mkdir()
    for number, file in enumerate(files):
        (tmp_path / "in" / f"{number}.parquet").write_bytes(bytes(file))
    return tmp_path / "in"


def stored_types(path):
    return [
        (c.physical_type, str(c.logical_type), c.converted_type)
        for c in pq.ParquetFile(path).schema
    ]


def seen_by_duckdb(path):
    rows = duckdb.read_parquet(str(path))
    return rows.types, rows.project("COLUMNS(*)::VARCHAR").fetchall()


def key_value(path, key):
    return json.loads(pq.read_metadata(path).metadata[key.encode()])


def extension(name, metadata="", type_=None):
    tags = {"ARROW:extension:name": name, "ARROW:extension:metadata": metadata}
    return pa.field("g", type_ or pa.binary(), metadata=tags)


@each_copier
def test_duckdbs_types_survive_at_any_depth(copy, source, out):
    duckdb.sql(
        """SELECT INTERVAL 3 DAY i, '12:00:00+00'::TIMETZ z, '12:00:00'::TIME t,
        {'a': 1}::VARIANT v, [INTERVAL 1 MONTH] l, {'z': '01:00:00+00'::TIMETZ} s,
        'POINT(1 2)'::GEOMETRY g"""
    ).write_parquet(str(source))
    copy(source, out)
    assert seen_by_duckdb(out) == seen_by_duckdb(source)
    assert b"lamella:stored_as" not in (pq.read_schema(out).field("i").metadata or {})


@each_copier
@pytest.mark.parametrize(
    ("values", "annotation"),
    [
        (pa.array(["a"]), {"logical_type": {"ENUM": {}}, "converted_type": Converted.ENUM}),
        (pa.array([b"\5\0\0\0\0"]), {"converted_type": Converted.BSON}),
        (pa.array([1]), {"converted_type": Converted.TIMESTAMP_MICROS}),
        (pa.array([1], pa.int32()), {"converted_type": Converted.TIME_MILLIS}),
    ],
)
def test_annotations_that_arrow_lacks_survive(copy, values, annotation, source, out):
    source.write_bytes(bytes(written({"a": values}).annotate("a", **annotation)))
    copy(source, out)
    assert stored_types(out) == stored_types(source)
    assert pq.read_table(out) == pq.read_table(source)
    assert pl.read_parquet_schema(out) == pl.read_parquet_schema(source)


INSTANTS = [dt.datetime(1969, 12, 31, 23, 59, 59, 999_999), None, dt.datetime(2024, 5, 6, 7, 8, 9)]


@each_copier
def test_int96_stays_int96(copy, source, out):
    times = pa.array([-1, None, 1_700_000_000_123_456_789], pa.timestamp("ns"))
    table = pa.table({"t": times, "l": pa.ListArray.from_arrays([0, 3, 3, 3], times)})
    pq.write_table(table, source, use_deprecated_int96_timestamps=True, store_schema=False)
    copy(source, out)
    assert stored_types(out) == stored_types(source)
    assert pq.read_table(out) == pq.read_table(source)
    assert seen_by_duckdb(out) == seen_by_duckdb(source)
    assert lamella.verify(out).ok


def test_timestamps_computed_from_int96_stay_instants(source, out):
    pq.write_table(pa.table({"t": INSTANTS}), source, use_deprecated_int96_timestamps=True)
    kept = ["date_trunc('day', t)", "t + INTERVAL 1 HOUR", "t - INTERVAL 1 MONTH"]
    kept += ["coalesce(t, '2000-01-01')", "CASE WHEN year(t) > 2000 THEN t END"]
    names = ", ".join(f"{each} AS c{i}" for i, each in enumerate([*kept, "t::TIMESTAMP"]))
    query = f"SELECT {names} FROM '{source}'"
    lamella.query(query).write(out)
    assert [types[0] for types in stored_types(out)] == ["INT96"] * len(kept) + ["INT64"]
    assert duckdb.read_parquet(str(out)).fetchall() == duckdb.sql(query).fetchall()


def test_intervals_are_durations_in_text(source, tmp_path):
    duckdb.sql("SELECT INTERVAL '14 months 3 days 90.5 seconds' i").write_parquet(str(source))
    lamella.convert(source, tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == "i\nP14M3DT90.500S\n"


def test_int96_beyond_nanoseconds_and_in_a_chosen_unit(source, out):
    times = pa.array([*INSTANTS, dt.datetime(9999, 12, 31), dt.datetime(1, 1, 1)])
    pq.write_table(pa.table({"t": times}), source, use_deprecated_int96_timestamps=True)
    lamella.scan(source).write(out, bloom_filter="t")
    assert seen_by_duckdb(out) == seen_by_duckdb(source)
    assert lamella.scan(out, where="t = '9999-12-31'").count() == 1
    lamella.scan(source).write(out, timestamp_unit="us")
    assert pq.read_table(out)["t"].combine_chunks() == times.cast(pa.timestamp("us", "UTC"))


@pytest.mark.parametrize("has_hint", [False, True])
def test_int96_has_the_type_that_it_had_in_polars_and_in_a_scan(has_hint, source, out):
    table = pa.table({"t": pa.array(INSTANTS, pa.timestamp("us", "Asia/Tokyo"))})
    file = written(table, use_deprecated_int96_timestamps=True, store_schema=has_hint)
    if not has_hint:
        file.set_key_values({"org.apache.spark.version": "3.5.1"})
    source.write_bytes(bytes(file))
    lamella.scan(source).write(out)
    assert pl.read_parquet_schema(out) == pl.read_parquet_schema(source)
    assert pl.read_parquet(out).equals(pl.read_parquet(source))
    assert (
        lamella.scan(out).to_arrow().equals(lamella.scan(source).to_arrow(), check_metadata=False)
    )


def test_annotations_follow_renamed_sorted_and_partitioned_columns(source, tmp_path):
    duckdb.sql("SELECT n % 2 k, -n n, {'i': INTERVAL (n) DAY} s FROM range(4) t(n)").write_parquet(
        str(source)
    )
    rows = lamella.query(f"SELECT k, n + 1 AS m, s.i AS span FROM '{source}'")
    rows.write(tmp_path / "t", partition_by="k", sort_by="m")
    found = duckdb.sql(f"SELECT span FROM '{tmp_path}/t/k=1/*.parquet'").fetchall()
    assert found == [(dt.timedelta(3),), (dt.timedelta(1),)]


def point(x):
    return struct.pack("<BIdd", 1, 1, x, x)


def geoparquet(x, field=None, **column):
    described = {"encoding": "WKB", "geometry_types": ["Point"], "bbox": [x] * 4} | column
    geo = {"version": "1.1.0", "primary_column": "g", "columns": {"g": described}}
    schema = pa.schema([field or ("g", pa.binary()), ("x", pa.int64())], {"geo": json.dumps(geo)})
    return pyarrow_bytes(pa.table([[point(x)], [x]], schema))


def projjson(code, name="a system"):
    return {"name": name, "id": {"authority": "EPSG", "code": code}}


@each_copier
def test_geoparquet_stays_plain_and_its_extents_are_united(copy, tmp_path, out):
    tagged = extension("geoarrow.wkb", "{}")
    other = geoparquet(
        50, crs=projjson(4326), geometry_types=["Point Z"], orientation="counterclockwise"
    )
    copy(folder_of(tmp_path, geoparquet(-1, tagged), geoparquet(7, tagged), other), out)
    assert stored_types(out)[0] == ("BYTE_ARRAY", "None", "NONE")
    assert key_value(out, "geo")["columns"] == {
        "g": {"encoding": "WKB", "geometry_types": ["Point", "Point Z"], "bbox": [-1, -1, 50, 50]}
    }
    assert len(pl.read_parquet(out)) == 3


@pytest.mark.parametrize("box", [[170, 0, -170, 1], [0, 0, 0, 1, 1, 1], None])
def test_boxes_that_cannot_be_joined_are_left_out(box, tmp_path, out):
    lamella.merge(folder_of(tmp_path, geoparquet(1), geoparquet(2, bbox=box)), out)
    assert "bbox" not in key_value(out, "geo")["columns"]["g"]


def test_geo_follows_the_columns_and_rows_of_a_query(source, out):
    covering = {"bbox": {"xmin": ["x"]}}
    source.write_bytes(geoparquet(1, crs=projjson(3857), covering=covering))
    lamella.query(f"SELECT g AS shape, x + 1 AS x FROM '{source}' WHERE x = 1").write(out)
    assert key_value(out, "geo") == {
        "version": "1.1.0",
        "primary_column": "shape",
        "columns": {"shape": {"encoding": "WKB", "geometry_types": [], "crs": projjson(3857)}},
    }
    lamella.query(f"SELECT g, x AS y FROM '{source}'").write(out)
    assert key_value(out, "geo")["columns"]["g"]["covering"] == {"bbox": {"xmin": ["y"]}}
    lamella.query(f"SELECT x AS g FROM '{source}'").write(out)
    assert b"geo" not in pq.read_metadata(out).metadata


@pytest.mark.parametrize("options", [{"partition_by": "x"}, {"max_rows_per_file": 1}])
def test_a_part_does_not_claim_the_extents_of_the_whole(options, tmp_path):
    rows = lamella.scan(folder_of(tmp_path, geoparquet(1), geoparquet(2)))
    first, _ = rows.write(tmp_path / "t", **options).files
    assert key_value(first, "geo")["columns"]["g"] == {"encoding": "WKB", "geometry_types": []}


@each_copier
@pytest.mark.parametrize("name", ["default", "geography", "projjson", "srid", "arbitrary-value"])
def test_geometry_keeps_its_crs(copy, name, corpus, out):
    source = corpus / f"parquet-testing/data/geospatial/crs-{name}.parquet"
    copy(source, out)
    assert stored_types(out) == stored_types(source)
    if name == "projjson":
        assert key_value(out, "projjson_epsg_5070")["id"]["code"] == 5070


def test_a_crs_whose_key_is_gone_is_spelled_out(corpus, out):
    table = lamella.scan(corpus / "parquet-testing/data/geospatial/crs-projjson.parquet").to_arrow()
    lamella.write(table.replace_schema_metadata(), out)
    crs = File.parse(out.read_bytes()).footer["schema"][2]["logical_type"]["GEOMETRY"]["crs"]
    assert json.loads(crs)["id"]["code"] == 5070


def geometry(crs, kind="GEOMETRY"):
    return written({"g": [point(1)]}).annotate("g", logical_type={kind: {"crs": crs}})


def periods(frequency):
    return pd.DataFrame({"g": pd.period_range("2024", periods=1, freq=frequency)}).to_parquet()


def in_struct(field):
    return pyarrow_bytes(pa.table({"g": pa.array([{"g": point(1)}], pa.struct([field]))}))


TWELVE = {"g": pa.array([bytes(12)], pa.binary(12))}
CLASHES = {
    "crs": (geometry("EPSG:3857"), geometry("srid:5070")),
    "edges": (geometry(None), geometry(None, "GEOGRAPHY")),
    "geo": (geoparquet(1), geoparquet(1, crs=projjson(3857))),
    "unknown crs": (geoparquet(1), geoparquet(1, crs=None)),
    "both forms": (geometry("EPSG:3857"), geoparquet(1)),
    "plain": (geoparquet(1), written({"g": [b""]})),
    "nested": tuple(in_struct(extension("geoarrow.wkb", f'{{"crs": "{c}"}}')) for c in "ab"),
    "periods": (periods("M"), periods("D")),
    "period and integer": (written({"g": [1]}), periods("D")),
    "interval": (written(TWELVE), written(TWELVE).annotate("g", converted_type=Converted.INTERVAL)),
}


@each_copier
@pytest.mark.parametrize("files", CLASHES.values(), ids=CLASHES)
def test_columns_of_different_meanings_are_not_mixed(copy, files, tmp_path, out):
    with pytest.raises(lamella.InvalidArgument, match=r'1\.parquet.*column "g.*this file has'):
        copy(folder_of(tmp_path, *files), out)
    assert not out.exists()


def test_one_crs_may_be_spelled_in_two_ways(tmp_path, out):
    files = geometry(json.dumps(projjson(3857))), geometry("EPSG:3857")
    lamella.merge(folder_of(tmp_path, *files), out)
    assert "3857" in stored_types(out)[0][1]


def variant(rows, **types):
    members = pa.struct({"metadata": pa.binary(), "value": pa.binary()} | types)
    return pa.table([rows], pa.schema([extension("arrow.parquet.variant", "", members)]))


def test_a_variant_has_a_required_metadata(out):
    file = write(variant([{"metadata": b"\1\0\0", "value": b"\x0c\5"}, None]), out)
    assert [element["repetition_type"] for element in file.footer["schema"][1:]] == [1, 0, 1, 1]
    assert seen_by_duckdb(out)[1] == [("5",), (None,)]
    with pytest.raises(lamella.InvalidArgument, match=r"g\.metadata.*null"):
        write(variant([{"value": b"\0"}]), out)
    with pytest.raises(lamella.InvalidArgument, match="must be binary"):
        write(variant([], value=pa.string()), out)


def test_a_variant_keeps_its_version(out):
    file = written({"v": [{"metadata": b"\1\0\0", "value": b"\0"}]})
    annotation = {"VARIANT": {"specification_version": 2}}
    lamella.scan(bytes(file.annotate("v", logical_type=annotation))).write(out)
    assert File.parse(out.read_bytes()).footer["schema"][1]["logical_type"] == annotation


def test_variants_that_are_shredded_differently_are_written_together(tmp_path, out):
    for name in "ab":
        duckdb.sql(f"SELECT 1 n, {{'{name}': 1}}::VARIANT v").write_parquet(f"{tmp_path}/{name}.pq")
    lamella.merge(f"{tmp_path}/*.pq", out)
    assert duckdb.sql(f"SELECT v FROM '{out}'").fetchall() == [({"a": 1},), ({"b": 1},)]


@each_copier
@pytest.mark.parametrize("is_nested", [False, True])
def test_a_file_value_is_copied_unless_it_refers_to_its_own_file(copy, is_nested, source, out):
    def make(uri):
        value = {"f": {"uri": uri, "offset": 4, "size": 2}}
        file = written({"a": [[value], None]} if is_nested else {"f": [value["f"], None]})
        source.write_bytes(bytes(file.annotate("f", logical_type={"FILE": {}})))

    make("")
    with pytest.raises(lamella.Unsupported, match="FILE value"):
        copy(source, out)
    make("s3://bucket/blob")
    copy(source, out)
    schema = File.parse(out.read_bytes()).footer["schema"]
    assert [node["name"] for node in schema if node.get("logical_type") == {"FILE": {}}] == ["f"]


@pytest.mark.parametrize("labels", [[0, 1], pd.MultiIndex.from_tuples([("a", 1), ("b", 2)])])
def test_pandas_reads_odd_labels_beside_an_added_column(labels, source, out):
    pd.DataFrame([[7, 8]], columns=labels).to_parquet(source)
    lamella.scan(source).write(out)
    pd.testing.assert_frame_equal(pd.read_parquet(out), pd.read_parquet(source))
    lamella.scan(source, row_number_column="n").write(out)
    assert pd.read_parquet(out).to_numpy().tolist() == [[7, 8, 0]]


def test_pandas_dtypes_follow_renamed_and_widened_columns(tmp_path, out):
    frames = [pd.DataFrame({"a": pd.array([n, None], f"Int{n}")}) for n in (8, 64)]
    frames[1]["a"] **= 9
    folder = folder_of(tmp_path, *(frame.to_parquet() for frame in frames))
    lamella.query(f"SELECT a AS b, 1 AS one FROM '{folder}'").write(out)
    expected = pd.concat(frames, ignore_index=True)["a"].rename("b")
    pd.testing.assert_series_equal(pd.read_parquet(out)["b"], expected)


def test_a_range_index_is_kept_only_for_its_very_rows(source, out, tmp_path):
    frame = pd.DataFrame({"a": [1, 2, 3]}, index=pd.RangeIndex(9, 3, -2))
    frame.attrs = {"missing": float("nan"), "large": 10**30}
    frame.to_parquet(source)
    lamella.scan(source).write(out)
    pd.testing.assert_frame_equal(pd.read_parquet(out), frame)
    lamella.scan(source, limit=2).write(out)
    shards = lamella.scan(source).write(tmp_path / "t", max_rows_per_file=2).files
    for path in (out, *shards):
        notes = key_value(path, "pandas")
        assert (notes["index_columns"], notes["attributes"]["large"]) == ([], 10**30)


def test_categories_that_differ_between_chunks_are_read_rightly(source, out, tmp_path):
    fastparquet = pytest.importorskip("fastparquet")
    frame = pd.DataFrame({"c": pd.Categorical(np.repeat(list("abcd"), 500))})
    frame.to_parquet(source)
    lamella.scan(source, where="c <> ''", batch_rows=1000).write(out, row_group_rows=1000)
    shards = lamella.write(frame, tmp_path / "t", max_rows_per_file=1000).files
    parts = [frame[n : n + 1000].astype(str).astype("category").to_parquet() for n in (0, 1000)]
    lamella.merge(parts, tmp_path / "merged.parquet", "copy")
    for paths in (str(out), shards, str(tmp_path / "merged.parquet")):
        assert fastparquet.ParquetFile(paths).to_pandas()["c"].tolist() == frame["c"].tolist()
        assert pq.read_table(paths).to_pandas()["c"].dtype == frame["c"].dtype


def test_a_scan_of_many_files_has_the_metadata_that_they_agree_on(tmp_path):
    files = (pyarrow_bytes(pa.table({"a": [1]}, metadata={"same": "1", "part": n})) for n in "01")
    assert lamella.scan(folder_of(tmp_path, *files)).to_arrow().schema.metadata == {b"same": b"1"}


SPARK_SCHEMA = "org.apache.spark.sql.parquet.row.metadata"


def test_sparks_schema_is_kept_where_it_alone_tells_a_type(source, out):
    def field(name, type_):
        return {"name": name, "type": type_, "nullable": True, "metadata": {}}

    schema = {
        "type": "struct",
        "fields": [field("a", "interval day to second"), field("b", "long")],
    }
    pairs = {SPARK_SCHEMA: json.dumps(schema), "org.apache.spark.version": "3.5.1"}
    source.write_bytes(bytes(written({"a": [1], "b": [2]}).set_key_values(pairs)))
    lamella.query(f"SELECT 'x' AS s, a AS span FROM '{source}'").write(out)
    expected = [field("s", "string"), field("span", "interval day to second")]
    assert key_value(out, SPARK_SCHEMA)["fields"] == expected
    lamella.query(f"SELECT b AS a FROM '{source}'").write(out)
    assert list(pq.read_metadata(out).metadata) == [b"ARROW:schema"]


@pytest.mark.parametrize("seed", range(4))
def test_damaged_descriptions_never_cost_a_row(seed, out):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"g": [point(1)], "x": pd.array([1], "Int8")})
    spark = {"fields": [{"name": "x", "type": {"type": "udt", "sqlType": "long"}}]}
    sound = {
        "geo": pq.read_schema(pa.BufferReader(geoparquet(1))).metadata[b"geo"].decode(),
        "pandas": pa.Table.from_pandas(frame).schema.metadata[b"pandas"].decode(),
        "huggingface": json.dumps({"info": {"features": {"g": {}, "x": {}}}}),
        SPARK_SCHEMA: json.dumps(spark),
    }

    def damage(text):
        start = rng.integers(len(text))
        filler = rng.choice(
            ["", "[", "]", "{", "}", '"', ",", ":", "\\", "null", "[" * 200, "-1e999"]
        )
        return text[:start] + filler + text[start + rng.integers(12) :]

    for _ in range(50):
        pairs = {key: damage(text) for key, text in sound.items()}
        file = bytes(written({"g": [point(1)], "x": [1]}).set_key_values(pairs))
        lamella.scan([file, file], columns=["x"], where="x > 0").write(out)
        assert duckdb.read_parquet(str(out)).fetchall() == [(1,), (1,)], pairs


@pytest.mark.parametrize("strategy", ["single_pass", "two_pass"])
def test_large_values_after_small_ones_do_not_swell_a_page(strategy, out):
    texts = ["x", None] * 1500 + [f"{n:04}" * 25_000 for n in range(30)]
    numbers = [[1], None, []] * 1000 + [[n, None] * 10_000 for n in range(30)]
    table = pa.table({"s": texts, "l": [[text, "y"] for text in texts], "n": numbers})
    file = write(table, out, encodings=dict.fromkeys("sln", "plain"), strategy=strategy)
    sizes = [h["uncompressed_page_size"] for c in file.chunks for h in page_headers(file, c)]
    assert max(sizes) < 800_000
    assert pq.read_table(out).to_pydict() == table.to_pydict()
    assert lamella.verify(out).ok


def test_datafusion_finds_the_rows_that_hold_nan(out):
    datafusion = pytest.importorskip("datafusion")
    values = np.repeat([1.0, np.nan, 1.0, 100.0], [5, 1, 70_000, 10])
    write({"x": values}, out)
    context = datafusion.SessionContext()
    context.register_parquet("t", str(out))
    assert context.sql("SELECT count(*) AS n FROM t WHERE x > 50").to_pydict() == {"n": [11]}


def test_wide_integers_of_polars_stay_integers(tmp_path):
    frame = pl.DataFrame(
        {"i": [-(2**100), None, 1], "u": [2**127, 1, None], "l": [[-1], [], None]},
        {"i": pl.Int128, "u": pl.UInt128, "l": pl.List(pl.Int128)},
    )
    frame.write_parquet(tmp_path / "a.parquet")
    lamella.scan(tmp_path / "a.parquet", limit=2).write(tmp_path / "b.parquet")
    found = pl.read_parquet(tmp_path / "b.parquet")
    assert (found.schema, found.rows()) == (frame.schema, frame.rows()[:2])


def test_files_in_two_zones_merge_to_utc_for_pandas_too(tmp_path):
    files = [tmp_path / "a.parquet", tmp_path / "b.parquet"]
    for file, zone in zip(files, ("Asia/Tokyo", "Europe/Oslo"), strict=True):
        pd.DataFrame({"t": [pd.Timestamp(0, tz=zone)]}).to_parquet(file)
    lamella.merge(files, tmp_path / "c.parquet")
    for frame in (pd.read_parquet(tmp_path / "c.parquet"), lamella.scan(files).to_pandas()):
        assert frame["t"].astype(str).tolist() == ["1970-01-01 00:00:00+00:00"] * 2
