"""Columns and queries for a log of page views: ours, or those of a checkout of ClickBench."""

import re
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from harness import clicks


@dataclass(frozen=True)
class Suite:
    name: str
    columns: list[clicks.Column]
    #: Statements in DuckDB's SQL that read `FROM t`, by name.
    queries: dict[str, str]


def own_suite() -> Suite:
    sums = ", ".join(f"sum(screen_x + {3 * step})" for step in range(90))
    text = Path(__file__).with_name("clicks.sql").read_text().format(shifted_sums=sums)
    found = re.findall(r"^-- (\w+)\n(.+?);", text, re.MULTILINE | re.DOTALL)
    return Suite("clicks", clicks.COLUMNS, {name: " ".join(sql.split()) for name, sql in found})


# For each SQL type, how it is stored, and the first role whose pattern is in a column's name.
ROLES = {
    "DATE": (pa.uint16(), {"": "day"}),
    "TIMESTAMP": (pa.int64(), {"": "time"}),
    "BIGINT": (
        pa.int64(),
        {"user|uniq": "visitor", "refer": "referrer_hash", "hash": "page_hash", "": "unique"},
    ),
    "INTEGER": (
        pa.int32(),
        {"counter": "site", "ip$": "address", "region": "region", "": "duration"},
    ),
    "SMALLINT": (
        pa.int16(),
        {
            "^is|^has|^dont": "flag",
            "width|height": "size",
            "^adv": "rare_code",
            "engine": "engine",
            "source": "channel",
            "": "trait",
        },
    ),
    "CHAR": (pa.binary(), {"": "label"}),
    "VARCHAR": (pa.binary(), {"": "label"}),
    "TEXT": (
        pa.binary(),
        {
            "^url": "page",
            "^refer": "referrer",
            "title": "title",
            "phrase": "phrase",
            "browser|charset": "label",
            "": "rare_label",
        },
    ),
}


def _column(name: str, sql_type: str) -> clicks.Column:
    stored, roles = ROLES[sql_type.upper()]
    role = next(role for word, role in roles.items() if re.search(word, name, re.IGNORECASE))
    return clicks.Column(name, role, stored)


def checkout_suite(checkout: Path) -> Suite:
    """Reads the columns and queries that the checkout has for DuckDB, and expands their macros."""
    table = (checkout / "duckdb/create.sql").read_text()
    columns = [_column(*found) for found in re.findall(r"^ +(\w+) (\w+)", table, re.MULTILINE)]
    view = (checkout / "duckdb-parquet/create.sql").read_text()
    text = (checkout / "duckdb-parquet/queries.sql").read_text()
    for name, parameter, body in re.findall(r"CREATE MACRO (\w+)\((\w+)\) AS (.+);", view):
        text = re.sub(rf"\b{name}\((\w+)\)", re.sub(rf"\b{parameter}\b", r"\\1", body), text)
    (source,) = re.findall(r"CREATE VIEW (\w+)", view)
    statements = re.sub(rf"\bFROM {source}\b", "FROM t", text).split(";")[:-1]
    return Suite("clickbench", columns, {f"q{i}": sql.strip() for i, sql in enumerate(statements)})
