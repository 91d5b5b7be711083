"""Times TPC-H's 22 queries in DuckDB and Polars, through lamella and through their own readers."""

import os
import re
import statistics
import subprocess
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import duckdb
import polars as pl
import pyarrow as pa

import lamella
from harness.arguments import arguments, generated
from harness.checks import check_rows
from harness.tables import print_header, print_row

TABLES = ["customer", "lineitem", "nation", "orders", "part", "partsupp", "region", "supplier"]
SQL = (Path(__file__).parents[1] / "workloads" / "tpch.sql").read_text()
QUERIES = dict(enumerate(re.sub(r"--.*", "", SQL).split(";")[:-1], 1))

Paths = dict[str, Path]
Engine = Callable[[str], pa.Table | pl.DataFrame]


def write_table(table: str, scale: float, path: Path) -> None:
    command = ["tpchgen-cli", "parquet", f"--tables={table}", f"--scale-factor={scale}", "--stdout"]
    with path.open("wb") as file:
        subprocess.run(command, stdout=file, check=True)


def in_duckdb(paths: Paths, reader: str) -> Engine:
    """Like lamella, DuckDB's own reader keeps the footers between queries."""
    settings = {"autoinstall_known_extensions": False}
    connection = duckdb.connect(config=settings)
    connection.execute("SET parquet_metadata_cache = true")
    if reader == "blind":
        connection.execute(
            "SET disabled_optimizers = 'statistics_propagation,join_filter_pushdown'"
        )
    for table, path in paths.items():
        if reader == "lamella":
            lamella.duckdb.register(connection, table, path)
        elif reader in ("own", "blind"):
            connection.read_parquet(str(path)).create_view(table)
        else:
            connection.register(table, lamella.scan(path, narrow_decimals=True).to_arrow())
    return lambda query: connection.sql(query).to_arrow_table()


def in_polars(paths: Paths, reader: str) -> Engine:
    """Polars filters only its own Parquet scans by the keys of joins, and `blind` ends that."""
    open_table = {
        "lamella": lamella.polars.scan_parquet,
        "own": pl.scan_parquet,
        "blind": pl.scan_parquet,
        "memory": lambda path: pl.read_parquet(path).lazy(),
    }[reader]
    context = pl.SQLContext({table: open_table(path) for table, path in paths.items()})

    def run(query: str) -> pl.DataFrame:
        os.environ["POLARS_JOIN_RUNTIME_FILTERS"] = "0" if reader == "blind" else "1"
        pl.Config.reload_env_vars()
        return context.execute(query).collect()

    return run


def measure(engine: Engine, query: str) -> tuple[float, float]:
    """Returns the elapsed and the CPU time, in milliseconds."""
    elapsed, used = time.perf_counter(), time.process_time()
    engine(query)
    return (time.perf_counter() - elapsed) * 1000, (time.process_time() - used) * 1000


def compare(host: str, engines: dict[str, Engine], numbers: list[int], rounds: int) -> None:
    print_header(f"{host} (ms)", [*engines, "speed-up", "by CPU time"])
    speedups, against_others = [], []
    for number in numbers:
        query = QUERIES[number]
        got, expected = (pa.table(engines[reader](query)) for reader in ("lamella", "own"))
        check_rows(got, expected, f"query {number} in {host}", tolerance=1e-9)
        samples = [[measure(engine, query) for engine in engines.values()] for _ in range(rounds)]
        own, ours, *others = (
            [statistics.median(times) for times in zip(*turns, strict=True)]
            for turns in zip(*samples, strict=True)
        )
        speedups.append((own[0] / ours[0], own[1] / ours[1]))
        against_others.append([times[0] / ours[0] for times in others])
        elapsed = [times[0] for times in (own, ours, *others)]
        print_row(number, *elapsed, *(f"{ratio:.2f}x" for ratio in speedups[-1]))
    mean, by_cpu = (statistics.geometric_mean(ratios) for ratios in zip(*speedups, strict=True))
    print(f"\n{host}: {mean:.2f}x its own reader, and {by_cpu:.2f}x by CPU time")
    for reader, ratios in zip(list(engines)[2:], zip(*against_others, strict=True), strict=True):
        print(f"{host}: {statistics.geometric_mean(ratios):.2f}x {reader}")


def main() -> None:
    hosts = {"duckdb": in_duckdb, "polars": in_polars}
    parser = arguments(__doc__, rounds=3)
    parser.add_argument("--hosts", nargs="+", choices=hosts, default=list(hosts))
    parser.add_argument("--queries", nargs="+", type=int, choices=QUERIES, default=list(QUERIES))
    parser.add_argument(
        "--memory", action="store_true", help="also time tables that are decoded beforehand"
    )
    parser.add_argument(
        "--blind",
        action="store_true",
        help="also time each host's reader without the optimizations that it denies to others",
    )
    args = parser.parse_args()
    paths = {
        table: generated(f"tpch.{table}", args, partial(write_table, table, args.scale))
        for table in TABLES
    }
    readers = [
        "own",
        "lamella",
        *(reader for reader in ("memory", "blind") if getattr(args, reader)),
    ]
    for host in args.hosts:
        engines = {reader: hosts[host](paths, reader) for reader in readers}
        compare(host, engines, args.queries, args.rounds)


if __name__ == "__main__":
    main()
