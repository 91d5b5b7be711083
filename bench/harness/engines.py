"""One adapter per engine. Every call opens its file afresh and builds its whole result.

An adapter imports its engine, so that a process which times a first call loads no other.
"""

import re
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

import lamella

Reader = Callable[[Path, str], Any]
Writer = Callable[[pa.Table, Path, str], Callable[[], object]]

# All that ClickHouse would otherwise remember of a local file from one query to the next.
CLICKHOUSE_CACHES = [
    "schema_inference_use_cache_for_file",
    "use_cache_for_count_from_files",
    "use_columns_cache",
    "use_page_cache_for_local_disks",
    "use_parquet_metadata_cache",
    "use_query_cache",
    "use_query_condition_cache",
    "use_query_condition_cache_for_top_k",
]


def _from(source: str, sql: str) -> str:
    return re.sub(r"\bFROM t\b", lambda _: f"FROM {source}", sql)


def _quoted(path: Path) -> str:
    return "'" + str(path).replace("'", "''") + "'"


def _clickhouse_file(path: Path) -> str:
    return "file(" + _quoted(path).replace("\\", "\\\\") + ", Parquet)"


@cache
def _clickhouse_session(threads: int) -> Any:
    import chdb.arrow

    session = chdb.arrow.connect()
    # SET refuses a name that it does not know, so a renamed cache cannot stay on unnoticed.
    session.execute("SET " + ", ".join(f"{name} = 0" for name in CLICKHOUSE_CACHES))
    session.execute(f"SET max_threads = {threads}, session_timezone = 'UTC'")
    return session


def datafusion_context(threads: int, late: bool, settings: dict[str, str] | None = None) -> Any:
    import datafusion

    config = datafusion.SessionConfig(settings).with_target_partitions(threads)
    for option in ("pushdown_filters", "reorder_filters"):
        config = config.set(f"datafusion.execution.parquet.{option}", str(late).lower())
    return datafusion.SessionContext(config)


def lamella_reader(threads: int, strings: Any = "view", **options: Any) -> Reader:
    """Strings come back as views by default, as they do from Polars."""
    return lambda path, sql: lamella.query(
        _from(_quoted(path), sql), threads=threads, strings=strings, **options
    ).to_arrow()


def _duckdb_reader(threads: int, string_views: bool) -> Reader:
    import duckdb

    connection = duckdb.connect(config={"threads": threads, "enable_external_file_cache": False})
    if string_views:
        connection.execute("SET arrow_output_version = '1.4'; SET produce_arrow_string_view = true")
    return lambda path, sql: connection.sql(_from(_quoted(path), sql)).to_arrow_table()


def _polars_reader(_threads: int, engine: Any) -> Reader:
    import polars as pl

    return lambda path, sql: (
        pl.SQLContext(t=pl.scan_parquet(path)).execute(sql).collect(engine=engine)
    )


def _pyarrow_reader(threads: int) -> Reader:
    from harness import pyarrow_select

    pa.set_cpu_count(threads)
    return pyarrow_select.select


def _datafusion_reader(threads: int, late: bool) -> Reader:
    import datafusion  # noqa: F401

    def read(path: Path, sql: str) -> Any:
        context = datafusion_context(threads, late)
        context.register_parquet("t", str(path))
        return context.sql(sql).collect()

    return read


def _clickhouse_reader(threads: int) -> Reader:
    session = _clickhouse_session(threads)
    return lambda path, sql: session.query_arrow(_from(_clickhouse_file(path), sql))


READERS: dict[str, Callable[[int], Reader]] = {
    "lamella": lamella_reader,
    "duckdb": partial(_duckdb_reader, string_views=False),
    "duckdb-view": partial(_duckdb_reader, string_views=True),
    "polars": partial(_polars_reader, engine="in-memory"),
    "polars-stream": partial(_polars_reader, engine="streaming"),
    "pyarrow": _pyarrow_reader,
    "datafusion": partial(_datafusion_reader, late=False),
    "datafusion-late": partial(_datafusion_reader, late=True),
    "clickhouse": _clickhouse_reader,
}


def readers(threads: int) -> dict[str, Reader]:
    return {name: make(threads) for name, make in READERS.items()}


def row_count(result: Any) -> int:
    """Counts the rows that any reader returns: a table, a frame or a list of batches."""
    return sum(map(len, result)) if isinstance(result, list) else len(result)


def writers(threads: int) -> dict[str, Writer]:
    """Returns a function for each engine that prepares a write and returns the call to time.

    Polars and ClickHouse convert the table to their own form first. The other engines read the
    Arrow table inside the timed call.
    """

    def by_lamella(table: pa.Table, path: Path, codec: Any) -> Callable[[], object]:
        return lambda: lamella.write(table, path, compression=codec, threads=threads)

    def by_duckdb(table: pa.Table, path: Path, codec: Any) -> Callable[[], object]:
        import duckdb

        relation = duckdb.connect(config={"threads": threads}).from_arrow(table)
        return lambda: relation.write_parquet(str(path), compression=codec)

    def by_polars(table: pa.Table, path: Path, codec: Any) -> Callable[[], object]:
        import polars as pl

        frame = pl.DataFrame(table)
        return lambda: frame.write_parquet(path, compression=codec)

    def by_pyarrow(table: pa.Table, path: Path, codec: Any) -> Callable[[], object]:
        return lambda: pq.write_table(table, path, compression=codec)

    def by_clickhouse(table: pa.Table, path: Path, codec: Any) -> Callable[[], object]:
        session = _clickhouse_session(threads)
        with session.register_arrow(table) as rows:
            session.execute(
                f"CREATE OR REPLACE TABLE held ENGINE = Memory AS SELECT * FROM {rows.sql_expr}"
            )
        # By default it would give every column a Bloom filter, which no other engine here does.
        return lambda: session.execute(
            f"INSERT INTO FUNCTION {_clickhouse_file(path)} SELECT * FROM held SETTINGS "
            "engine_file_truncate_on_insert = 1, output_format_parquet_write_bloom_filter = 0, "
            f"output_format_parquet_compression_method = '{codec}'"
        )

    return {
        "lamella": by_lamella,
        "duckdb": by_duckdb,
        "polars": by_polars,
        "pyarrow": by_pyarrow,
        "clickhouse": by_clickhouse,
    }
