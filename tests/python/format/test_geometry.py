"""Geometries are printed, described, checked and written so that other programs agree."""

import io
import json
import math

import duckdb
import geopandas
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import shapely

import lamella
import lamella.duckdb
from support import command
from support.files import File, pyarrow_bytes, written
from support.geometry import (
    geometry_field,
    geometry_table,
    geoparquet_table,
    in_box,
    line,
    point,
    random_geometries,
    state_statistics,
    wkb,
)
from support.reading import report, scan


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out.parquet"


@pytest.fixture
def folder(corpus):
    return corpus / "parquet-testing/data/geospatial"


def texts(source, expression):
    return scan(source).select(text=expression).to_arrow()["text"].to_pylist()


def statistics(path, column=0):
    """Returns pyarrow's reading of each row group's geospatial statistics."""
    footer = pq.read_metadata(path)
    chunks = (footer.row_group(group).column(column) for group in range(footer.num_row_groups))
    return [chunk.geo_statistics and chunk.geo_statistics.to_dict() for chunk in chunks]


def geo_of(path):
    return json.loads(pq.read_metadata(path).metadata[b"geo"])["columns"]


def described(source, name="g"):
    field = pa.schema(scan(source).schema).field(name)
    assert field.metadata[b"ARROW:extension:name"] == b"geoarrow.wkb"
    return json.loads(field.metadata[b"ARROW:extension:metadata"])


def test_every_file_of_the_corpus_is_sound_and_prints_as_in_duckdb(folder):
    paths = sorted(folder.glob("*.parquet"))
    assert len(paths) == 10
    for path in paths:
        name = pq.read_schema(path).names[-1]
        expected = [
            text for (text,) in duckdb.sql(f"SELECT st_astext({name}) FROM '{path}'").fetchall()
        ]
        assert texts(path, f"st_astext({name})") == texts(path, f"{name}::VARCHAR") == expected
        assert [row[name] for row in command.rows("scan", path)] == expected
        assert lamella.verify(path).ok


@pytest.mark.parametrize(
    "text",
    [
        "POINT (1e-05 1.2345678901234568e+17)",
        "POINT (-0 1000000000000000)",
        "POINT (inf -inf)",
        "POINT Z (nan nan 1)",
        "MULTIPOINT (1 2, EMPTY, 3 4)",
        "MULTIPOLYGON (EMPTY, ((0 0, 1 1, 1 0, 0 0), (0 0, 1 1, 1 0, 0 0)))",
        "GEOMETRYCOLLECTION (GEOMETRYCOLLECTION EMPTY, MULTIPOINT (1 2), POINT (3 4))",
    ],
)
def test_wkt_is_spelled_as_in_duckdb(text):
    ((value,),) = duckdb.execute("SELECT st_aswkb(?::GEOMETRY)", [text]).fetchall()
    assert texts(geometry_table([value]), "st_astext(g)") == [text]


def test_wkt_of_either_byte_order_and_dialect_reads_back_the_same():
    values = random_geometries(np.random.default_rng(0), 200)
    values.append(shapely.to_wkb(shapely.set_srid(shapely.Point(1, 2), 4326), include_srid=True))
    printed = shapely.from_wkt(texts(geometry_table(values), "st_astext(g)"))
    assert list(shapely.to_wkb(printed)) == list(shapely.to_wkb(shapely.from_wkb(values)))


def test_an_envelope_is_a_geometry():
    one = geometry_table([point(0, 0)])
    assert texts(one, "st_astext(st_makeenvelope(1, 4, 3, 2))") == [
        "POLYGON ((1 2, 1 4, 3 4, 3 2, 1 2))"
    ]
    (wrapped,) = texts(one, "st_makeenvelope(170, 0, -170, 1)")
    assert shapely.from_wkb(wrapped).area == 20
    with pytest.raises(lamella.InvalidArgument, match="needs a geometry"):
        texts(one, "st_astext('POINT (1 2)')")


def test_the_command_prints_wkt(out):
    pq.write_table(geoparquet_table([line((1, 2), (3, 4.5)), None, b"\1x"]), out)
    lines = command.output("scan", out, "-f", "csv").splitlines()
    assert (lines[1], lines[3]) == ('"LINESTRING (1 2, 3 4.5)"', r"\x01x")
    assert command.rows("query", f"SELECT first(g) AS g FROM '{out}'") == [
        {"g": "LINESTRING (1 2, 3 4.5)"}
    ]
    assert command.rows("query", f"SELECT g::BLOB AS g FROM '{out}'")[0]["g"].startswith(r"\x01")


@pytest.mark.parametrize(
    ("name", "crs", "edges"),
    [
        ("default", "OGC:CRS84", "planar"),
        ("geography", "OGC:CRS84", "spherical"),
        ("projjson", "EPSG:5070", "planar"),
        ("arbitrary-value", "EPSG:5070", "planar"),
        ("srid", "srid:5070", "planar"),
    ],
)
def test_the_crs_of_the_corpus(folder, name, crs, edges):
    layout = lamella.inspect(folder / f"crs-{name}.parquet")
    column = layout.to_dict()["columns"][-1]
    assert (column["crs"], column["edges"]) == (crs, edges)
    assert crs in str(layout)
    assert crs in layout.to_html()


@pytest.mark.parametrize(
    ("stated", "expected"),
    [
        ({}, {"crs": "OGC:CRS84"}),
        ({"crs": None}, {}),
        (
            {"crs": {"name": "a"}, "edges": "spherical"},
            {"crs": {"name": "a"}, "edges": "spherical"},
        ),
    ],
)
def test_geoparquet_tells_the_crs_and_a_copy_stays_as_it_was(stated, expected, out):
    source = pyarrow_bytes(geoparquet_table([point(1, 2)], **stated))
    assert described(source) == expected
    assert scan(source).to_polars().schema == pl.read_parquet(source).schema
    scan(source).write(out)
    assert pq.read_schema(out).equals(pq.read_schema(io.BytesIO(source)), check_metadata=True)
    assert duckdb.sql(f"SELECT st_astext(g) FROM '{out}'").fetchall() == [("POINT (1 2)",)]


def test_the_annotation_overrules_the_arrow_schema():
    file = File.parse(pyarrow_bytes(geometry_table([point(1, 2)], crs="EPSG:3857")))
    file.annotate("g", logical_type={"GEOGRAPHY": {}})
    assert described(file) == {"crs": "OGC:CRS84", "edges": "spherical"}


def test_geoparquet_2_is_annotated(out):
    lamella.write(geoparquet_table([point(1, 2)], version="2.0.0"), out)
    assert str(pq.read_metadata(out).schema.column(0).logical_type) == "Geometry(crs=)"


@pytest.mark.parametrize("strategy", ["single_pass", "two_pass"])
@pytest.mark.parametrize("name", ["geospatial", "geospatial-with-nan"])
def test_the_statistics_are_those_of_the_corpus(folder, name, strategy, out):
    source = folder / f"{name}.parquet"
    dataset, first = lamella.open(source), 0
    for group, expected in enumerate(statistics(source, 2)):
        count = pq.read_metadata(source).row_group(group).num_rows
        dataset.scan(offset=first, limit=count).write(out, strategy=strategy)
        assert statistics(out, 2) == [expected]
        first += count


@pytest.mark.parametrize("name", ["points", "lines", "polygons"])
def test_the_latitudes_of_geographies_are_those_of_s2(folder, name, out):
    source = folder / f"geography-{name}.parquet"
    lamella.scan(source).write(out, row_group_rows=10)
    expected = statistics(source, 1)
    if name == "polygons":
        # This box reaches the north pole, though its ten small polygons all lie near New Zealand.
        expected[28]["ymax"] = -7.181107
    for ours, theirs in zip(statistics(out, 1), expected, strict=True):
        for bound in ("ymin", "ymax"):
            assert ours[bound] == pytest.approx(theirs[bound], abs=1e-6)
    assert any(ours["xmin"] > ours["xmax"] for ours in statistics(out, 1))


@pytest.mark.parametrize("edges", ["planar", "spherical"])
def test_duckdb_finds_the_same_rows_in_what_we_write(edges, out):
    x = np.linspace(150, 210, 120)
    values = shapely.to_wkb(shapely.points((x + 180) % 360 - 180, x / 10))
    lamella.write(geometry_table(values, edges=edges), out, row_group_rows=25)
    for west, east in [(175, 180), (-180, -175)]:
        frame = f"'LINESTRING ({west} 0, {east} 90)'::GEOMETRY"
        sql = f"SELECT st_aswkb(g) FROM '{out}' WHERE st_intersects_extent(g, {frame})"
        ours = lamella.scan(out, where=in_box(west, 0, east, 90)).to_arrow()["g"].to_pylist()
        assert [value for (value,) in duckdb.sql(sql).fetchall()] == ours != []


def test_duckdb_takes_geometries_and_geographies_from_a_view(folder, out):
    nested = pa.struct([geometry_field(edges="karney")])
    lamella.write(pa.table({"s": pa.array([{"g": point(1, 2)}], nested)}), out)
    plain = out.with_name("plain.parquet")
    pq.write_table(geoparquet_table([point(1, 2)], edges="spherical"), plain)
    columns = {path: pq.read_schema(path).names[-1] for path in folder.glob("*.parquet")}
    with duckdb.connect() as connection:
        for path, name in (columns | {out: "s.g", plain: "g"}).items():
            lamella.duckdb.register(connection, "t", path)
            ours, theirs = (
                connection.sql(f"SELECT st_astext({name}) FROM {table}").fetchall()
                for table in ("t", f"'{path}'")
            )
            assert ours == theirs


def test_extents_that_the_rows_belie_are_left_out(out):
    claims = {"bbox": [0, 0, 5, 5], "geometry_types": ["Point"]}
    lamella.write(geoparquet_table([point(1, 2)], **claims), out)
    assert geo_of(out)["g"] == {"encoding": "WKB"} | claims
    stale = geoparquet_table([line((1, 2), (9, 9))], **claims)
    assert "leave geometries out" in lamella.verify(pyarrow_bytes(stale)).notes[0].message
    lamella.write(stale, out)
    assert geo_of(out)["g"] == {"encoding": "WKB", "geometry_types": []}


def test_a_covering_that_some_files_lack_is_left_out(tmp_path, out):
    sources = [tmp_path / "a.parquet", tmp_path / "b.parquet"]
    lamella.write(geometry_table([point(1, 1)]), sources[0])
    pq.write_table(geoparquet_table([point(5, 5)], [(5,) * 4]), sources[1])
    lamella.merge(sources, out)
    assert "covering" not in geo_of(out)["g"]


def test_a_plaintext_footer_does_not_tell_where_encrypted_geometries_are(out):
    table = geoparquet_table([point(12.25, 12.25)], bbox=[12.25] * 4)
    keys = {"k": bytes(16)}
    lamella.write(table, out, keys=keys, encrypt={"footer": "k", "plaintext_footer": True})
    assert b"12.25" not in out.read_bytes()
    assert np.float64(12.25).tobytes() not in out.read_bytes()
    assert report(out, where=in_box(0, 0, 1, 1), keys=keys)["rows_after_pruning"] == 0


def test_sorting_follows_a_hilbert_curve(out):
    cell, origin = (360 / 64, 180 / 64), (-180, -90)
    cells = np.random.default_rng(0).permutation(np.indices((64, 64)).reshape(2, -1).T)
    values = [
        None,
        wkb("POINT EMPTY"),
        *shapely.to_wkb(shapely.points((cells + 0.5) * cell + origin)),
    ]
    table = geometry_table(values).append_column("id", [np.arange(-2, len(cells))])
    lamella.write(table, out, sort_by="g")
    *order, null, empty = pq.read_table(out)["id"].to_pylist()
    assert (null, empty, sorted(order)) == (-2, -1, list(range(len(cells))))
    assert (np.abs(np.diff(cells[order], axis=0)).sum(axis=1) == 1).all()
    assert not pq.read_metadata(out).row_group(0).sorting_columns


@pytest.mark.parametrize("has_covering", [False, True])
@pytest.mark.parametrize(("crs", "unit"), [(4326, 1), (3857, 100_000)])
def test_optimizing_for_a_box_keeps_a_file_of_geopandas(has_covering, crs, unit, tmp_path, out):
    places = np.random.default_rng(0).uniform(-80, 80, (60_000, 2)) * unit
    frame = geopandas.GeoDataFrame(
        {"id": range(len(places))}, geometry=shapely.points(places), crs=crs
    )
    source = tmp_path / "source.parquet"
    frame.to_parquet(source, write_covering_bbox=has_covering)
    box = np.array([10, 50, 12, 52]) * unit
    result = lamella.optimize(source, out, in_box(*box, "geometry")).to_dict()
    choices = {choice["option"]: choice["value"] for choice in result["choices"]}
    assert choices["sort_by"] == "geometry"
    (measured,) = result["filters"]
    assert measured["rows"] == len(frame.cx[box[0] : box[2], box[1] : box[3]]) > 0
    assert measured["after"]["bytes_read"] < result["after"]["bytes"] / 5
    assert geo_of(out) == geo_of(source)
    assert lamella.verify(out).ok
    back = geopandas.read_parquet(out)
    assert back.crs == frame.crs
    assert back.sort_values("id").geometry.to_wkb().tolist() == frame.geometry.to_wkb().tolist()


def test_inspect_lists_the_statistics(folder):
    path = folder / "geospatial.parquet"
    layout = lamella.inspect(path).to_dict()
    listed = [group["chunks"][2]["geospatial"] for group in layout["files"][0]["row_groups"]]
    for ours, theirs in zip(listed, statistics(path, 2), strict=True):
        assert len(ours.pop("types")) == len(theirs.pop("geospatial_types") or [])
        assert ours == theirs
    whole = layout["columns"][2]["geospatial"]
    assert whole["xmax"] == max(each["xmax"] or -math.inf for each in listed)
    assert "MultiPolygon ZM" in whole["types"]
    assert layout["columns"][0]["geospatial"] is None


@pytest.mark.parametrize(
    ("kind", "text", "bounds", "types", "words"),
    [
        ("GEOMETRY", "POINT (1 2)", (0, 5, 3, 5), [], "the bounding box is (0 3, 5 5)"),
        ("GEOMETRY", "POINT (1 2)", (5, 0, 0, 5), [1], "the bounding box"),
        ("GEOGRAPHY", "LINESTRING (-60 50, 60 50)", (-60, 60, 50, 50), [], "the bounding box"),
        ("GEOMETRY", "POINT Z (1 2 9)", (0, 5, 0, 5, 0, 5), [], "the bounds of z"),
        ("GEOMETRY", "POINT Z (1 2 9)", (0, 5, 0, 5), [1], "leave out Point Z"),
    ],
)
def test_verify_finds_false_statistics(kind, text, bounds, types, words):
    file = written({"g": [wkb(text)]}).annotate("g", logical_type={kind: {}})
    state_statistics(file.chunk(), bounds, types)
    (fault,) = lamella.verify(bytes(file)).faults
    assert (fault.check, fault.column) == ("statistics", "g")
    assert words in fault.message


@pytest.mark.parametrize("box", [(0, 0, 1, 1), None])
def test_verify_finds_a_false_covering(box):
    file = pyarrow_bytes(geoparquet_table([point(1, 1), point(5, 5)], [(1,) * 4, box]))
    (fault,) = lamella.verify(file).faults
    assert "the covering of row 1" in fault.message
