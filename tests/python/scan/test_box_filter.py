"""A box finds the same geometries as shapely and GeographicLib, however the file is pruned."""

import io
import itertools
import math
import struct

import duckdb
import geopandas
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import shapely
from geographiclib.geodesic import Geodesic

import lamella
from support.files import File, pyarrow_bytes, written
from support.geometry import (
    geometry_field,
    geometry_table,
    geoparquet_table,
    in_box,
    line,
    meets,
    planar_bounds,
    point,
    random_box,
    random_geometries,
    state_statistics,
    wkb,
)
from support.random_data import seeds
from support.reading import matches, report, rows_left, scan

NAN = math.nan


def by_lamella(table, **options):
    sink = io.BytesIO()
    lamella.write(table, sink, **options)
    return sink.getvalue()


def numbers(source, where, **options):
    rows = scan(source, where=where, row_number_column="#", **options).select("#")
    return rows.to_arrow()["#"].to_pylist()


def covered(values, boxes=None, *, options=None, **described):
    if boxes is None:
        boxes = [
            None if v is None else b for v, b in zip(values, planar_bounds(values), strict=True)
        ]
    table = geoparquet_table(values, boxes, **described)
    return pyarrow_bytes(table, use_dictionary=False, **options or {})


PAGES = {"max_rows_per_page": 10, "write_page_index": True}
HEADERS = {"max_rows_per_page": 10, "write_page_index": False}
LAYOUTS = {
    "statistics": lambda values: by_lamella(geometry_table(values), row_group_rows=20),
    "plain": lambda values: by_lamella(geoparquet_table(values), row_group_rows=20),
    "covering": lambda values: covered(values, options={"row_group_size": 20}),
    "page index": lambda values: covered(values, options=PAGES),
    "page headers": lambda values: covered(values, options=HEADERS),
    "floats": lambda values: covered(values, options=PAGES, kind="float"),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("seed", seeds(2))
def test_random_boxes_on_a_plane(layout, seed):
    rng = np.random.default_rng(seed)
    values = random_geometries(rng, 400)
    file, bounds = LAYOUTS[layout](values), planar_bounds(values)
    is_null = np.array([value is None for value in values])
    left = 0
    for _ in range(5):
        box, other = random_box(rng), random_box(rng)
        hit = meets(bounds, box)
        conditions = {
            in_box(*box): hit,
            f"NOT {in_box(*box)}": ~hit & ~is_null,
            f"{in_box(*box)} IS NOT TRUE": ~hit,
            f"{in_box(*box)} IS NOT FALSE": hit | is_null,
            f"{in_box(*box)} OR {in_box(*other)}": hit | meets(bounds, other),
            f"{in_box(*box)} AND NOT {in_box(*other)}": hit & ~meets(bounds, other),
        }
        for where, passes in conditions.items():
            expected = np.flatnonzero(passes).tolist()
            assert numbers(file, where) == numbers(file, where, pruning=[]) == expected, where
        left += report(file, where=in_box(*box))["rows_after_pruning"]
    assert matches(file, in_box(*box)) == np.flatnonzero(hit).tolist()
    assert left < 0.6 * 5 * len(values)
    assert lamella.verify(file).ok


@pytest.mark.parametrize("edges", ["spherical", "karney"])
@pytest.mark.parametrize("seed", seeds(3))
def test_random_boxes_on_the_globe(edges, seed):
    rng = np.random.default_rng(seed)
    values = random_geometries(rng, 300, size=[2, 20, 100][seed % 3])
    file = by_lamella(geometry_table(values, edges=edges), row_group_rows=4)
    vertices, owners = shapely.get_coordinates(shapely.from_wkb(values), return_index=True)
    left = 0
    for _ in range(10):
        box = random_box(rng)
        found = numbers(file, in_box(*box))
        assert found == numbers(file, in_box(*box), pruning=[])
        assert set(owners[meets(np.c_[vertices, vertices], box)]) <= set(found)
        others = [row for row, value in enumerate(values) if value and row not in found]
        assert numbers(file, f"NOT {in_box(*box)}") == others
        left += rows_left(file, in_box(*box), by="statistics")
    assert left < 0.8 * 10 * len(values)
    assert lamella.verify(file).ok


@pytest.mark.parametrize(
    ("edges", "earth"), [("spherical", Geodesic(1, 0)), ("karney", Geodesic.WGS84)]
)
def test_an_edge_is_bounded_as_it_curves(edges, earth):
    rng = np.random.default_rng(0)
    for _ in range(25):
        x, width = rng.uniform(-180, 180), rng.uniform(1, 178)
        ends = [(x, rng.uniform(-85, 85)), (math.remainder(x + width, 360), rng.uniform(-85, 85))]
        path = earth.InverseLine(*ends[0][::-1], *ends[1][::-1])
        places = [path.Position(path.s13 * step / 400) for step in range(401)]
        file = by_lamella(geometry_table([line(*ends)], edges=edges))
        stated = pq.read_metadata(pa.BufferReader(file)).row_group(0).column(0).geo_statistics
        assert (stated.xmin, stated.xmax) == (ends[0][0], ends[1][0])
        for pick, bound in [(min, stated.ymin), (max, stated.ymax)]:
            place = pick(places, key=lambda place: place["lat2"])
            x, y = place["lon2"], place["lat2"]
            assert numbers(file, in_box(x - 1e-9, y - 1e-9, x + 1e-9, y + 1e-9)) == [0]
            # On an ellipsoid the edge is stretched by 1/289, which raises it by at most this.
            excess = width / 289 * math.tan(math.radians(width / 2)) / 3 * (edges == "karney")
            assert bound == pytest.approx(y, abs=0.02 + excess)


CAP = "(0 80, 120 80, -120 80, 0 80)"
GEOGRAPHIES = [
    ("LINESTRING (-60 50, 60 50)", (-1, 67, 1, 68), True),
    ("LINESTRING (-60 50, 60 50)", (-1, 67.3, 1, 68), False),
    ("LINESTRING (170 0, -170 0)", (179, -1, 180, 1), True),
    ("LINESTRING (170 0, -170 0)", (-160, -1, 160, 1), False),
    ("LINESTRING (0 80, 180 80)", (90, 89.9, 91, 90), True),
    ("POINT (180 0)", (-180, -1, -179, 1), True),
    ("POINT (-175 0)", (170, -1, 190, 1), True),
    ("POINT (190 0)", (-171, -1, -169, 1), True),
    ("POINT (0 90)", (100, 80, 110, 90), True),
    ("POINT (0 89)", (100, 80, 110, 90), False),
    ("POINT (0 0)", (-math.inf, -math.inf, math.inf, math.inf), True),
    ("MULTIPOINT (-100 0, 0 0, 100 0)", (40, -1, 60, 1), False),
    (f"POLYGON ({CAP})", (10, 88, 11, 89), True),
    ("POLYGON ((0 80, -120 80, 120 80, 0 80))", (10, 88, 11, 89), True),
    (f"POLYGON ({CAP})", (10, -89, 11, 79), False),
    ("POLYGON ((0 -80, 120 -80, -120 -80, 0 -80))", (10, -89, 11, -88), True),
    (f"POLYGON ((0 40, 120 40, -120 40, 0 40), {CAP})", (10, 70, 11, 71), True),
    (f"POLYGON ((0 40, 120 40, -120 40, 0 40), {CAP})", (10, 88, 11, 89), False),
    ("POLYGON ((170 0, -170 0, -170 9, 170 9, 170 0))", (0, 1, 1, 2), False),
]


@pytest.mark.parametrize(("text", "box", "is_met"), GEOGRAPHIES)
def test_the_extent_of_a_geography(text, box, is_met):
    file = by_lamella(geometry_table([wkb(text)], edges="spherical"))
    assert numbers(file, in_box(*box)) == numbers(file, in_box(*box), pruning=[]) == [0] * is_met


ORIENTED = {"edges": "spherical", "orientation": "counterclockwise"}
CLOCKWISE = wkb("POLYGON ((0 0, 0 9, 9 9, 9 0, 0 0))")
FAR = in_box(100, -50, 101, -49)


@pytest.mark.parametrize(
    ("rings", "latitudes"),
    [
        ("(0 0, 9 0, 9 9, 0 9, 0 0)", []),
        ("(0 0, 9 0, 9 9, 0 9, 0 0), (1 1, 1 2, 2 2, 1 1)", []),
        ("(0 0, 9 0, 9 9, 0 9, 0 0), (1 1, 2 2, 1 2, 1 1)", []),
        ("(0 0, 0 9, 9 9, 9 0, 0 0)", [-89, -50, 30, 89]),
        (CAP, [89]),
        ("(0 80, -120 80, 120 80, 0 80)", [-89, -50, 30]),
        ("(0 0, 0 9, 9 9, 9 0, 0 0), (0 -80, 120 -80, -120 -80, 0 -80)", [-50, 30, 89]),
        ("(0 -10, 120 -10, -120 -10, 0 -10), (0 80, -120 80, 120 80, 0 80)", [30]),
    ],
)
def test_an_oriented_polygon_lies_to_the_left_of_its_rings(rings, latitudes):
    file = by_lamella(geoparquet_table([wkb(f"POLYGON ({rings})")], **ORIENTED))
    for y in (-89, -50, 30, 89):
        where = in_box(100, y, 101, y)
        assert numbers(file, where) == numbers(file, where, pruning=[]) == [0] * (y in latitudes)
    assert lamella.verify(file).ok


def test_the_orientation_stays_with_the_values(tmp_path):
    oriented = geoparquet_table([CLOCKWISE], **ORIENTED)
    first = lamella.query("SELECT first(g) AS g FROM t", tables={"t": by_lamella(oriented)})
    assert matches(by_lamella(first), FAR) == [0]
    pq.write_table(geoparquet_table([point(0, 0)], edges="spherical"), tmp_path / "a.parquet")
    pq.write_table(oriented, tmp_path / "b.parquet")
    assert lamella.scan(tmp_path, where=FAR).count() == 1
    far = by_lamella(geoparquet_table([point(100, -50)], **ORIENTED))
    assert matches(far, "st_intersects_extent(g, ?)", CLOCKWISE) == []


@pytest.mark.parametrize(
    "rows",
    [
        "SELECT g FROM b UNION ALL SELECT g FROM a WHERE g IS NULL",
        "SELECT coalesce(g, ''::BLOB) AS g FROM a",
        "SELECT l[1] AS g FROM (SELECT list(g) AS l FROM a)",
    ],
)
def test_a_query_keeps_curved_edges(rows):
    arc = [line((-60, 50), (60, 50))]
    tables = {
        "a": by_lamella(geometry_table(arc, edges="spherical")),
        "b": by_lamella(geometry_table(arc, edges="spherical", crs="EPSG:4326")),
    }
    statement = f"SELECT g FROM ({rows}) WHERE {in_box(-1, 60, 1, 70)}"
    assert lamella.query(statement, tables=tables).to_arrow()["g"].to_pylist() == arc


def test_a_union_does_not_mix_reference_systems():
    tables = {
        name: geometry_table([point(1, 1)], crs=f"EPSG:{name[1:]}") for name in ("t4326", "t3857")
    }
    union = "SELECT {0} FROM t4326 UNION ALL SELECT {0} FROM t3857"
    with pytest.raises(lamella.InvalidArgument, match=r"UNION cannot mix .*CRS84.*EPSG:3857"):
        lamella.query(union.format("g"), tables=tables).count()
    for plain in ("st_aswkb(g)", "g::BLOB"):
        assert lamella.query(union.format(plain), tables=tables).count() == 2


def test_wkt_is_not_compared_with_wkb():
    file = by_lamella(geometry_table([point(1, 2)]))
    for where in ("g = 'POINT (1 2)'", "g IN ('POINT (1 2)', '')", "g LIKE 'POINT%'"):
        with pytest.raises(lamella.InvalidArgument, match="st_astext"):
            matches(file, where)
    escaped = "".join(rf"\x{byte:02X}" for byte in point(1, 2))
    assert matches(file, f"g = '{escaped}'") == matches(file, "g = ?", point(1, 2)) == [0]
    with pytest.raises(lamella.Unsupported, match="compares extents"):
        matches(file, "st_intersects(g, g)")


@pytest.mark.parametrize("name", ["points", "lines", "polygons"])
def test_the_corpus_of_geographies(corpus, name):
    """Its boxes come from S2, and some of them wrap or hold a pole."""
    path = corpus / f"parquet-testing/data/geospatial/geography-{name}.parquet"
    values = pq.read_table(path)["geometry"].to_pylist()
    vertices, owners = shapely.get_coordinates(shapely.from_wkb(values), return_index=True)
    rng = np.random.default_rng(0)
    boxes = [(170, -30, -170, 30), (0, 89, 1, 90), (0, -90, 1, -89)]
    for box in boxes + [random_box(rng) for _ in range(10)]:
        where = in_box(*box, "geometry")
        assert numbers(path, where) == numbers(path, where, pruning=[])
        assert set(owners[meets(np.c_[vertices, vertices], box)]) <= set(numbers(path, where))
    assert rows_left(path, in_box(*boxes[0], "geometry"), by="statistics") <= 100


def test_the_corpus_of_geometries(corpus):
    path = corpus / "parquet-testing/data/geospatial/geospatial.parquet"
    for x, y in itertools.product([5, 20, 40], [10, 45]):
        frame = f"'LINESTRING ({x} {y}, {x + 9} {y + 9})'::GEOMETRY"
        sql = f"SELECT file_row_number FROM '{path}' WHERE st_intersects_extent(geometry, {frame})"
        expected = [row for (row,) in duckdb.sql(sql).fetchall()]
        assert numbers(path, in_box(x, y, x + 9, y + 9, "geometry")) == expected


def test_nan_is_passed_over_and_empty_geometries_meet_nothing():
    values = [
        point(1, NAN),
        line((NAN, NAN), (1, 1)),
        line((1, NAN), (NAN, 1)),
        line(),
        wkb("GEOMETRYCOLLECTION (POINT EMPTY)"),
        None,
    ]
    file = by_lamella(geometry_table(values), row_group_rows=2)
    assert matches(file, in_box(0, 0, 2, 2)) == [1, 2]
    # The box holds all of the stated bounds, and yet not every geometry.
    assert matches(file, f"NOT {in_box(0, 0, 2, 2)}") == [0, 3, 4]
    assert matches(file, in_box(NAN, 0, 2, 2)) == []
    assert matches(file, "st_intersects_extent(g, st_makeenvelope(NULL, 0, 2, 2))") == []


def test_geometries_outside_the_box_pass_its_negation_unread():
    file = by_lamella(geometry_table([point(x, 0) for x in range(100)]), row_group_rows=10)
    (predicate,) = report(file, columns=[], where=f"NOT {in_box(0, 0, 4, 0)}")["predicates"]
    assert (predicate["rows_proven"], predicate["rows_tested"]) == (90, 10)


def stated(values, bounds, types=(), kind="GEOMETRY"):
    file = written({"g": values}).annotate("g", logical_type={kind: {}})
    state_statistics(file.chunk(), bounds, types)
    return bytes(file)


def test_stated_boxes_that_wrap():
    middle, points = in_box(0, -1, 1, 1), [point(175, 0), point(-175, 0)]
    file = stated(points, (175, -175, 0, 0), [1])
    assert rows_left(file, middle, by="statistics") == 0
    assert matches(file, in_box(-176, -1, -170, 1)) == [1]
    # On a plane, the envelope of both points spans the gap that the box leaves.
    file = stated([wkb("MULTIPOINT (175 0, -175 0)")], (175, -175, 0, 0), [4])
    assert matches(file, middle) == [0]
    assert rows_left(file, in_box(0, 5, 1, 6), by="statistics") == 0


@pytest.mark.parametrize(
    "bounds", [(NAN, 9, 8, 9), (8, 9, 8, NAN), (8, 9, 9, 8), (8, 9), (math.inf, -math.inf, 8, 9)]
)
def test_a_faulty_box_is_ignored(bounds):
    assert matches(stated([point(1, 1)], bounds), in_box(0, 0, 2, 2)) == [0]


def test_a_declared_schema_does_not_prune_a_geography_as_a_plane():
    file = by_lamella(geometry_table([line((170, 0), (-170, 0))], edges="spherical"))
    plain = pa.schema({"g": pa.binary()})
    assert matches(file, in_box(0, 0, 1, 1)) == []
    assert matches(file, in_box(0, 0, 1, 1), schema=plain) == [0]


def test_rows_in_memory_have_the_edges_that_their_metadata_states():
    table = geoparquet_table([line((-60, 50), (60, 50))], edges="spherical")
    assert numbers(table, in_box(-1, 60, 1, 70)) == [0]


def test_rows_that_lack_their_box_are_still_found():
    values = [point(1, 1), point(50, 50), point(50, 50), point(50, 50)]
    for options in ({"row_group_size": 2}, PAGES | {"max_rows_per_page": 2}):
        file = covered(values, [(1, 1, 1, 1), None, None, None], options=options)
        assert matches(file, in_box(49, 49, 51, 51)) == [1, 2, 3]
    file = covered([point(1, 1), None, None, None], options={"row_group_size": 2})
    assert rows_left(file, in_box(49, 49, 51, 51), by="statistics") == 0


def test_a_rows_box_may_cross_the_antimeridian():
    fiji = wkb("MULTIPOINT (177 0, 180 0, -178 0)")
    boxes = [(-179, 0, -179, 0), (177, 0, -178, 0), (178, 0, 178, 0)]
    file = covered([point(-179, 0), fiji, point(178, 0)], boxes)
    assert matches(file, in_box(179, -1, 180, 1)) == [1]


def test_a_covering_may_be_rounded_to_the_nearest_float():
    assert float(np.float32(0.1)) > 0.1
    assert matches(covered([point(0.1, 0.1)], kind="float"), in_box(0, 0, 0.1, 0.1)) == [0]


def test_the_covering_of_curved_edges_is_not_believed():
    file = covered([line((-60, 50), (60, 50))], edges="spherical")
    assert matches(file, in_box(-1, 60, 1, 70)) == [0]
    file = covered([point(0, 50)], edges="spherical", geometry_types=["Point"])
    assert rows_left(file, in_box(-1, 60, 1, 70), by="statistics") == 0


@pytest.mark.parametrize("has_index", [True, False])
def test_a_file_of_geopandas_is_pruned_by_pages_without_reading_its_boxes(tmp_path, has_index):
    frame = geopandas.GeoDataFrame(geometry=shapely.points(np.arange(1000) / 10, 0), crs=4326)
    path = tmp_path / "points.parquet"
    layout = {"max_rows_per_page": 100, "write_page_index": has_index}
    frame.to_parquet(path, write_covering_bbox=True, **layout)
    where = in_box(21, -1, 22, 1, "geometry")
    assert matches(path, where) == frame.cx[21:22, -1:1].index.tolist()
    assert matches(path, f"{where} AND bbox.xmin > 21.85") == [219, 220]
    explained = report(path, columns=["geometry"], where=where)
    assert explained["rows_after_pruning"] == 100
    assert {column["name"] for column in explained["columns"]} == {"geometry"}


def test_a_remote_file_is_pruned_by_pages(nginx, web_proxy):
    x = np.arange(100_000) / 1000
    values = shapely.to_wkb(shapely.points(x, x))
    options = {"max_rows_per_page": 1000, "write_page_index": True, "compression": "none"}
    file = covered(values, np.c_[x, x, x, x], options=options)
    url = web_proxy.url + nginx.put(file)
    assert numbers(url, in_box(5, 5, 5.0025, 6)) == [5000, 5001, 5002]
    assert web_proxy.bytes_sent < len(file) / 5


def test_the_key_of_a_covering_is_not_needed():
    keys = {"footer": bytes(16), "boxes": bytes(range(16))}
    table = geoparquet_table([point(1, 1), point(5, 5)], [(1,) * 4, (5,) * 4])
    file = by_lamella(table, keys=keys, encrypt={"footer": "footer", "columns": {"bbox": "boxes"}})
    assert numbers(file, in_box(4, 4, 6, 6), keys={"footer": keys["footer"]}) == [1]


def test_a_geometry_within_a_struct_is_pruned():
    kind = pa.struct([geometry_field()])
    table = pa.table({"s": pa.array([{"g": point(1, 1)}, None, {"g": point(5, 5)}], kind)})
    file = by_lamella(table, row_group_rows=1)
    assert matches(file, in_box(4, 4, 6, 6, "s.g")) == [2]
    assert rows_left(file, in_box(4, 4, 6, 6, "s.g"), by="statistics") == 1


def test_any_geometry_may_stand_for_the_box():
    table = geometry_table([point(1, 1), point(5, 5)]).append_column("x", [[0.0, 0.0]])
    file = by_lamella(table, row_group_rows=1)
    frame = line((4, 6), (6, 4))
    for where in ("st_intersects_extent(g, ?)", "st_intersects_extent(?, g)"):
        assert matches(file, where, frame) == [1]
        assert rows_left(file, where, frame, by="statistics") == 1
    assert matches(file, "st_intersects_extent(g, st_makeenvelope(x, x, x + 2, x + 2))") == [0]
    assert matches(file, "st_intersects_extent(st_makeenvelope(x + 4, 0, x, 9), g)") == [1]
    assert matches(file, "st_intersects_extent(g, g)") == [0, 1]


def nested(depth):
    return struct.pack("<BII", 1, 7, 1) * depth + point(1, 1)


MALFORMED = {
    "ends too early": [b"", point(1, 1)[:-1], struct.pack("<BII", 1, 2, 2**32 - 1), nested(3)[:27]],
    "byte order": [b"\2" + point(1, 1)[1:]],
    "its type": [struct.pack("<BII", 1, 8, 0)],
    "does not fit": [struct.pack("<BII", 1, 4, 1) + line()],
    "follow its end": [point(1, 1) + b"\0"],
    "64 levels": [nested(65), nested(100_000)],
}


@pytest.mark.parametrize("words", MALFORMED)
def test_malformed_wkb_is_an_error_and_no_missing_row(words):
    for value in MALFORMED[words]:
        table = geometry_table([nested(64), value]).append_column("id", [[0, 1]])
        file = by_lamella(table)
        assert 17 not in File.parse(file).chunk().meta
        for where in (in_box(7, 7, 8, 8), "st_astext(g) = ''"):
            with pytest.raises(lamella.InvalidArgument, match=f"malformed WKB .*{words}"):
                numbers(file, where)
        assert numbers(file, f"{in_box(0, 0, 2, 2)} AND id = 0") == [0]
        assert words in lamella.verify(file).faults[0].message
