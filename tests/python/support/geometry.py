"""Geometries as WKB, files that hold them, and their extents as independent code finds them."""

import json
import math
import struct

import numpy as np
import pyarrow as pa
import shapely

from support.thrift import DOUBLE, LIST, STRUCT, Raw

BOUNDS = ["xmin", "ymin", "xmax", "ymax"]


def wkb(text):
    return shapely.to_wkb(shapely.from_wkt(text), flavor="iso")


def point(x, y):
    return struct.pack("<BIdd", 1, 1, x, y)


def line(*vertices):
    return struct.pack(f"<BII{2 * len(vertices)}d", 1, 2, len(vertices), *np.ravel(vertices))


def in_box(xmin, ymin, xmax, ymax, column="g"):
    numbers = ", ".join(f"'{float(bound)!r}'::DOUBLE" for bound in (xmin, ymin, xmax, ymax))
    return f"st_intersects_extent({column}, st_makeenvelope({numbers}))"


def geometry_field(name="g", **described):
    metadata = json.dumps({"crs": "OGC:CRS84"} | described)
    tags = {"ARROW:extension:name": "geoarrow.wkb", "ARROW:extension:metadata": metadata}
    return pa.field(name, pa.binary(), metadata=tags)


def geometry_table(values, **described):
    return pa.table([values], pa.schema([geometry_field(**described)]))


def geoparquet_table(values, boxes=None, kind="double", version="1.1.0", **described):
    """Returns plain binary with a "geo" key, and with `boxes` also a covering."""
    columns = {"g": pa.array(values, pa.binary())}
    described = {"encoding": "WKB", "geometry_types": []} | described
    if boxes is not None:
        rows = [None if box is None else dict(zip(BOUNDS, box, strict=True)) for box in boxes]
        columns["bbox"] = pa.array(rows, pa.struct(dict.fromkeys(BOUNDS, pa.type_for_alias(kind))))
        described["covering"] = {"bbox": {bound: ["bbox", bound] for bound in BOUNDS}}
    geo = {"version": version, "primary_column": "g", "columns": {"g": described}}
    return pa.table(columns, metadata={"geo": json.dumps(geo)})


def state_statistics(chunk, bounds, types=()):
    """Sets a chunk's geospatial statistics. `bounds` are xmin, xmax, ymin, ymax, and so on."""
    box = b"".join(bytes([0x10 | DOUBLE]) + struct.pack("<d", bound) for bound in bounds)
    codes = b"".join(bytes([code * 2 % 128 + 128, code * 2 // 128]) for code in types)
    listed = bytes([0x10 | LIST, len(types) << 4 | 5]) + codes
    chunk.meta[17] = Raw(STRUCT, bytes([0x10 | STRUCT]) + box + b"\0" + listed + b"\0")


def planar_bounds(values):
    """Returns shapely's bounds of each value, which are NaN for a null or an empty one."""
    return shapely.bounds(shapely.from_wkb(values))


def meets(bounds, box):
    """Returns which of the rows of `bounds` meet a box that may wrap."""
    xmin, ymin, xmax, ymax = box
    east, west = bounds[:, 2] >= xmin, bounds[:, 0] <= xmax
    in_x = east | west if xmin > xmax else east & west
    return in_x & (bounds[:, 3] >= ymin) & (bounds[:, 1] <= ymax)


def random_box(rng):
    x, y = rng.uniform(-180, 180), rng.uniform(-100, 90)
    width, height = 10 ** rng.uniform(0, 2.3, 2)
    return x, y, math.remainder(x + width, 360), y + height


def random_geometries(rng, count, size=3):
    """Returns WKB of every type, with nulls and empty ones, along a walk over the whole map."""
    xs = (rng.uniform(0, 360) + np.linspace(0, 700, count)) % 360 - 180
    ys = 89 * np.sin(rng.uniform(0, 7) + np.linspace(0, 9, count))

    def near(x, y, vertices):
        offsets = rng.uniform(-size, size, (vertices, 2))
        return np.c_[(x + offsets[:, 0] + 180) % 360 - 180, np.clip(y + offsets[:, 1], -90, 90)]

    def one(x, y):
        shapes = [
            lambda: shapely.points(near(x, y, 1)[0]),
            lambda: shapely.linestrings(near(x, y, 3)),
            lambda: shapely.polygons(near(x, y, 3)),
            lambda: shapely.multipoints(near(x, y, 2)),
            lambda: shapely.GeometryCollection(
                [shapely.Point(), shapely.linestrings(near(x, y, 2))]
            ),
        ]
        if rng.random() < 0.02:
            return [None, wkb("POINT EMPTY"), wkb("POLYGON EMPTY")][rng.integers(3)]
        shape = shapes[rng.integers(len(shapes))]()
        shape = shapely.force_3d(shape, 7) if rng.random() < 0.1 else shape
        flavor = ["iso", "extended"][rng.integers(2)]
        return shapely.to_wkb(shape, byte_order=int(rng.integers(2)), flavor=flavor)

    return [one(x, y) for x, y in zip(xs, ys, strict=True)]
