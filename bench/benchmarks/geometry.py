"""Finds a city among 10 million points, before and after `optimize` sorts them for that box."""

import argparse
import json
from functools import partial
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import lamella
from harness.arguments import arguments, generated
from harness.checks import check_rows
from harness.tables import print_header, print_row
from harness.timing import THREADS, median_times

POINTS = 10_000_000
TOWNS = 2000
CITY_DEGREES = 0.3
BOUNDS = ["xmin", "ymin", "xmax", "ymax"]
Box = tuple[float, float, float, float]


def towns(seed: int) -> np.ndarray:
    return np.random.default_rng(seed).uniform((-175, -55), (175, 70), (TOWNS, 2))


def points(args: argparse.Namespace) -> tuple[pa.Array, np.ndarray]:
    """Returns WKB and its coordinates. Half of the points lie in towns, and half anywhere."""
    rng, count = np.random.default_rng(args.seed + 1), int(POINTS * args.scale)
    places = towns(args.seed)[rng.integers(TOWNS, size=count)] + rng.normal(0, 0.1, (count, 2))
    places[::2] = rng.uniform((-180, -60), (180, 75), places[::2].shape)
    values = np.ones(count, [("order", "u1"), ("type", "<u4"), ("place", "<f8", 2)])
    values["place"] = places
    fixed = pa.Array.from_buffers(pa.binary(21), count, [None, pa.py_buffer(values)])
    return fixed.cast(pa.binary()), places


def write_annotated(args: argparse.Namespace, path: Path) -> None:
    values, _ = points(args)
    tags = {
        "ARROW:extension:name": "geoarrow.wkb",
        "ARROW:extension:metadata": '{"crs":"OGC:CRS84"}',
    }
    schema = pa.schema([("id", pa.int64()), pa.field("g", pa.binary(), metadata=tags)])
    lamella.write(pa.table([np.arange(len(values)), values], schema), path)


def write_covered(args: argparse.Namespace, path: Path) -> None:
    values, places = points(args)
    covering = {"bbox": {bound: ["bbox", bound] for bound in BOUNDS}}
    described = {"encoding": "WKB", "geometry_types": ["Point"], "covering": covering}
    geo = {"version": "1.1.0", "primary_column": "g", "columns": {"g": described}}
    boxes = pa.StructArray.from_arrays([*places.T.astype("f4")] * 2, BOUNDS)
    columns = {"id": np.arange(len(values)), "g": values, "bbox": boxes}
    pq.write_table(pa.table(columns, metadata={"geo": json.dumps(geo)}), path, use_dictionary=False)


def condition(box: Box) -> str:
    return "st_intersects_extent(g, st_makeenvelope({:e}, {:e}, {:e}, {:e}))".format(*box)


def by_lamella(path: Path, box: Box) -> pa.Table:
    return lamella.scan(path, columns=["id"], where=condition(box), threads=THREADS).to_arrow()


def by_duckdb(connection: duckdb.DuckDBPyConnection, path: Path, box: Box) -> pa.Table:
    frame = "'LINESTRING ({:e} {:e}, {:e} {:e})'::GEOMETRY".format(*box)
    sql = f"SELECT id FROM '{path}' WHERE st_intersects_extent(g, {frame})"
    return connection.sql(sql).to_arrow_table()


def measure(label: str, path: Path, cities: list[Box], rounds: int) -> None:
    connection = duckdb.connect(config={"threads": THREADS})
    calls = {
        "lamella": partial(by_lamella, path, cities[0]),
        "duckdb": partial(by_duckdb, connection, path, cities[0]),
    }
    check_rows(calls["lamella"](), calls["duckdb"](), label)
    size = path.stat().st_size
    reports = (lamella.scan(path, where=condition(city)).explain().to_dict() for city in cities)
    shares = [report["bytes_read"] / size for report in reports]
    read = [f"{share:.2%}" for share in (np.median(shares), max(shares))]
    print_row(label, size / 1e6, *read, *median_times(calls, rounds).values())


def run(args: argparse.Namespace) -> None:
    corners = towns(args.seed)[:100] - CITY_DEGREES / 2
    cities = [(x, y, x + CITY_DEGREES, y + CITY_DEGREES) for x, y in corners]
    columns = ["size (MB)", "median read", "most read", "lamella (ms)", "DuckDB (ms)"]
    print_header("file", columns)
    for name, write in {"GEOMETRY": write_annotated, "GeoParquet 1.1": write_covered}.items():
        stem = f"points.{write.__name__.removeprefix('write_')}"
        source = generated(stem, args, partial(write, args))
        optimize = partial(lamella.optimize, source, filters=condition(cities[0]))
        measure(f"{name}, as it came", source, cities[:1], args.rounds)
        measure(
            f"{name}, optimized", generated(f"{stem}.sorted", args, optimize), cities, args.rounds
        )


if __name__ == "__main__":
    run(arguments(__doc__, rounds=3).parse_args())
