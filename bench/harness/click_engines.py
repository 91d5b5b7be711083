"""One adapter per engine for a log of page views. Every call opens the file afresh.

Each engine reads binary as text and counts of days as dates, and otherwise keeps its default types.
"""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import duckdb
import polars as pl

import lamella
from harness.engines import datafusion_context
from harness.timing import THREADS

Engine = Callable[[str], Any]

SECONDS_AS_TIME = r"epoch_ms\((\w+) \* 1000\)"


def _view(dates: list[str], as_date: str, source: str) -> str:
    replaced = ", ".join(f'{as_date.format(name)} AS "{name}"' for name in dates)
    return f"SELECT * REPLACE ({replaced}) FROM {source}"


def _from_view(view: str, sql: str) -> str:
    return re.sub(r"\bFROM t\b", lambda _: f"FROM ({view}) AS t", sql)


def lamella_engine(path: Path, dates: list[str]) -> Engine:
    view = _view(dates, "make_date({})", "log")
    return lambda sql: lamella.query(
        _from_view(view, sql), tables={"log": path}, binary_as_text=True, threads=THREADS
    ).to_arrow()


def duckdb_connection(path: Path, dates: list[str]) -> duckdb.DuckDBPyConnection:
    """Returns a connection in which `t` is a view of the file."""
    connection = duckdb.connect(config={"threads": THREADS, "enable_external_file_cache": False})
    connection.execute("SET enable_progress_bar = false")
    connection.read_parquet(str(path), binary_as_string=True).create_view("log")
    connection.execute(f"CREATE VIEW t AS {_view(dates, 'make_date({})', 'log')}")
    return connection


def _duckdb_engine(path: Path, dates: list[str]) -> Engine:
    connection = duckdb_connection(path, dates)
    return lambda sql: connection.sql(sql).to_arrow_table()


def _datafusion_engine(path: Path, dates: list[str], late: bool) -> Engine:
    view = _view(dates, "CAST(CAST({} AS INTEGER) AS DATE)", "log")
    settings = {
        "datafusion.execution.parquet.binary_as_string": "true",
        "datafusion.sql_parser.enable_ident_normalization": "false",
    }

    def run(sql: str) -> Any:
        if late and " WHERE " not in sql:
            raise NotImplementedError("there is no filter to push down")
        context = datafusion_context(THREADS, late, settings)
        context.register_parquet("log", str(path))
        sql = re.sub(SECONDS_AS_TIME, r"to_timestamp_seconds(\1)", sql)
        return context.sql(
            _from_view(view, re.sub(r"(?i)\bstrlen\b", "octet_length", sql))
        ).collect()

    return run


def _polars_engine(path: Path, dates: list[str], engine: Any) -> Engine:
    def run(sql: str) -> Any:
        rows = pl.scan_parquet(path).cast({pl.Binary: pl.String})
        rows = rows.with_columns(pl.col(dates).cast(pl.Date))
        sql = re.sub(SECONDS_AS_TIME, r"CAST(\1 * 1000000 AS TIMESTAMP)", sql)
        sql = re.sub(r"(?i)\bstrlen\b", "octet_length", sql)
        return pl.SQLContext(t=rows).execute(sql).collect(engine=engine)

    return run


PEERS: dict[str, Callable[[Path, list[str]], Engine]] = {
    "duckdb": _duckdb_engine,
    "polars": partial(_polars_engine, engine="in-memory"),
    "polars-stream": partial(_polars_engine, engine="streaming"),
    "datafusion": partial(_datafusion_engine, late=False),
    "datafusion-late": partial(_datafusion_engine, late=True),
}
