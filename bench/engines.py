"""One adapter per engine. Every call opens its file afresh and builds its whole result."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import datafusion
import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

import lamella

Reader = Callable[[Path, str], Any]
Writer = Callable[[pa.Table, Path, str], Callable[[], object]]


def _naming_file(path: Path, sql: str) -> str:
    quoted = str(path).replace("'", "''")
    return re.sub(r"\bFROM t\b", lambda _: f"FROM '{quoted}'", sql)


def _duckdb(threads: int, string_views: bool) -> Reader:
    connection = duckdb.connect(config={"threads": threads, "enable_external_file_cache": False})
    if string_views:
        connection.execute("SET arrow_output_version = '1.4'; SET produce_arrow_string_view = true")
    return lambda path, sql: connection.sql(_naming_file(path, sql)).to_arrow_table()


def _polars(engine: Any) -> Reader:
    return lambda path, sql: (
        pl.SQLContext(t=pl.scan_parquet(path)).execute(sql).collect(engine=engine)
    )


def _pyarrow(path: Path, sql: str) -> pa.Table:
    projection = re.fullmatch(r"SELECT ([\w, *]+) FROM t", sql)
    if not projection:
        raise NotImplementedError("pyarrow takes no SQL")
    return pq.read_table(path, columns=None if projection[1] == "*" else projection[1].split(", "))


def datafusion_context(threads: int, late: bool) -> datafusion.SessionContext:
    config = datafusion.SessionConfig().with_target_partitions(threads)
    for option in ("pushdown_filters", "reorder_filters"):
        config = config.set(f"datafusion.execution.parquet.{option}", str(late).lower())
    return datafusion.SessionContext(config)


def _datafusion(threads: int, late: bool) -> Reader:
    def read(path: Path, sql: str) -> Any:
        context = datafusion_context(threads, late)
        context.register_parquet("t", str(path))
        return context.sql(sql).collect()

    return read


def lamella_reader(threads: int, **options: Any) -> Reader:
    return lambda path, sql: lamella.query(
        _naming_file(path, sql), threads=threads, strings="view", **options
    ).to_arrow()


def readers(threads: int) -> dict[str, Reader]:
    """Strings may come back as views, as they do from Polars."""
    pa.set_cpu_count(threads)
    return {
        "lamella": lamella_reader(threads),
        "duckdb": _duckdb(threads, string_views=False),
        "duckdb-view": _duckdb(threads, string_views=True),
        "polars": _polars("in-memory"),
        "polars-stream": _polars("streaming"),
        "pyarrow": _pyarrow,
        "datafusion": _datafusion(threads, late=False),
        "datafusion-late": _datafusion(threads, late=True),
    }


def writers(threads: int) -> dict[str, Writer]:
    """Each takes the table in its own in-memory form first, and returns the call to time."""

    def by_polars(table: pa.Table, path: Path, codec: Any) -> Callable[[], object]:
        frame = pl.DataFrame(table)
        return lambda: frame.write_parquet(path, compression=codec)

    def by_duckdb(table: pa.Table, path: Path, codec: Any) -> Callable[[], object]:
        relation = duckdb.connect(config={"threads": threads}).from_arrow(table)
        return lambda: relation.write_parquet(str(path), compression=codec)

    def by_lamella(table: pa.Table, path: Path, codec: Any) -> Callable[[], object]:
        return lambda: lamella.write(table, path, compression=codec, threads=threads)

    return {
        "lamella": by_lamella,
        "duckdb": by_duckdb,
        "polars": by_polars,
        "pyarrow": lambda table, path, codec: (
            lambda: pq.write_table(table, path, compression=codec)
        ),
    }
