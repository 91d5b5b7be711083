"""Seeded tables for whole queries, the files that hold them, and DuckDB's answers."""

import datetime
import decimal
import math

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from support.random_data import pick, random_mask

# Columns by what can be done with them. Floats are quarters, so their sums are exact in any order.
KINDS = {
    "id": "integer",
    "few": "integer",
    "many": "integer",
    "rising": "integer",
    "real": "float",
    "price": "decimal",
    "word": "text",
    "phrase": "text",
    "day": "date",
    "flag": "boolean",
    "part": "integer",
}
_WORDS = ["", "a", "ab", "Ab", "aé", "日本", "it's", "a long shared prefix", "a long shared suffix"]
_SPECIAL_FLOATS = [math.nan, -math.nan, math.inf, -math.inf, -0.0, 0.0]

_EXPRESSIONS = {
    "integer": [("{} % 7", "integer"), ("{} + 1", "integer"), ("coalesce({}, -1)", "integer")],
    "float": [("-{}", "float"), ("{} > 0", "boolean")],
    "decimal": [("-{}", "decimal"), ("{} < 10", "boolean")],
    "text": [("length({})", "integer"), ("lower({})", "text"), ("substr({}, 1, 2)", "text")],
    "date": [("extract(month FROM {})", "integer")],
    "boolean": [("CASE WHEN {} THEN 'yes' ELSE 'no' END", "text"), ("NOT {}", "boolean")],
}
_CONDITIONS = {
    "integer": ["{} > 2", "{} % 3 = 1", "{} BETWEEN 1 AND 700", "{} < -1000000"],
    "float": ["{} >= 0", "{} <> 'NaN'"],
    "inexact": [],
    "decimal": ["{} > 3.5"],
    "text": ["{} LIKE 'a%'", "{} <> 'ab'"],
    "date": ["{} < '2024-06-01'"],
    "boolean": ["{}", "NOT {}"],
}


def random_table(rng):
    """`id` numbers the rows, and `part` rises, so that partitions keep their order."""
    size = pick(rng, [0, 1, 40, 700, 700, 3000, 9000])
    reals = rng.integers(-40, 40, size) / 4
    special = rng.random(size) < pick(rng, [0, 0.002, 0.2])
    reals[special] = rng.choice(_SPECIAL_FLOATS, special.sum())
    words = np.array(_WORDS, object)
    values = {
        "few": pa.array(rng.integers(-1, pick(rng, [0, 4, 30]), size), pa.int32()),
        "many": pa.array(rng.integers(-size, size + 1, size) * pick(rng, [1, 1000003])),
        "rising": pa.array(np.sort(rng.integers(0, size // 3 + 1, size))[:: pick(rng, [1, -1])]),
        "real": pa.array(reals),
        "price": pa.array(
            [decimal.Decimal(int(cents)).scaleb(-2) for cents in rng.integers(-999, 9999, size)],
            pa.decimal128(pick(rng, [6, 15, 24]), 2),
        ),
        "word": pa.array(rng.choice(words, size), pa.string()),
        "phrase": pa.array(
            [f"{word} {rng.integers(size)}" for word in rng.choice(words, size)], pa.string()
        ),
        "day": pa.array(rng.integers(19_700, 20_000, size, np.int32), pa.date32()),
        "flag": pa.array(rng.random(size) < 0.3),
    }
    for name, column in values.items():
        if rng.random() < 0.6:
            values[name] = column.take(pa.array(np.arange(size), mask=random_mask(rng, size)))
    parts = np.sort(rng.integers(0, pick(rng, [1, 2, 5]), size))
    return pa.table({"id": np.arange(size), **values, "part": parts})


def stored(rng, table, directory):
    """The source of the table: one file, or a Hive directory of files that differ in layout."""

    def write(rows, path):
        path.parent.mkdir(exist_ok=True)
        pq.write_table(
            rows,
            path,
            use_dictionary=[name for name in rows.column_names if rng.random() < 0.7],
            dictionary_pagesize_limit=pick(rng, [200, None, None]),
            row_group_size=int(len(rows) / pick(rng, [1, 2.5, 12])) + 1,
            max_rows_per_page=max(pick(rng, [10, 300, 10**6]), len(rows) // 50),
            write_statistics=rng.random() < 0.9,
            write_page_index=rng.random() < 0.7,
            store_decimal_as_integer=rng.random() < 0.5,
        )
        return path

    if len(table) == 0 or rng.random() < 0.6:
        return write(table, directory / "table.parquet")
    parts = table["part"].to_numpy()
    for part in np.unique(parts):
        rows = table.filter(parts == part).drop_columns("part")
        write(rows, directory / f"part={part}" / "rows.parquet")
    return directory


def random_value(rng, kinds):
    """A column or an expression of one, and its kind."""
    name = pick(rng, [name for name, kind in kinds.items() if kind != "inexact"])
    if rng.random() < 0.7:
        return name, kinds[name]
    template, kind = pick(rng, _EXPRESSIONS[kinds[name]])
    return template.format(name), kind


def random_condition(rng, kinds):
    name = pick(rng, list(kinds))
    return pick(rng, [*_CONDITIONS[kinds[name]], "{} IS NOT NULL"]).format(name)


def random_aggregate(rng, kinds):
    """A call and its kind. An inexact result is fit for neither a key nor a condition."""
    value, kind = random_value(rng, kinds)
    calls = [("count(*)", "integer"), ("count({})", "integer"), ("count(DISTINCT {})", "integer")]
    calls += [("min({})", kind), ("max({})", kind)]
    if kind in ("integer", "float", "decimal"):
        calls += [("sum({})", kind), ("sum({})", kind), ("avg({})", "inexact")]
    if kind == "integer":
        calls += [(call, "inexact") for call in ("stddev({})", "median({})", "var_pop({})")]
        calls += [("quantile_cont({}, 0.3)", "inexact"), ("sum(DISTINCT {})", kind)]
    template, kind = pick(rng, calls)
    only = f" FILTER (WHERE {random_condition(rng, kinds)})" if rng.random() < 0.15 else ""
    return template.format(value) + only, kind


def random_direction(rng):
    return pick(rng, ["", " DESC", " DESC", " NULLS FIRST", " DESC NULLS FIRST"])


def random_read_options(rng):
    return {
        "threads": pick(rng, [1, 2, 5]),
        "strings": pick(rng, ["plain", "plain", "view", "dictionary"]),
        "batch_rows": pick(rng, [100, 1000, 65536]),
    }


def loaded(table):
    """A database whose table t holds the rows."""
    database = duckdb.connect(config={"threads": 1})
    database.register("source", table)
    database.execute("CREATE TABLE t AS FROM source")
    return database


def rows_of(scan, batch_rows=None):
    """The rows as tuples. Batches are validated, and all but the last must have `batch_rows`."""
    batches = [pa.record_batch(batch) for batch in scan.batches()]
    rows = []
    for batch in batches:
        batch.validate(full=True)
        assert batch.schema == pa.schema(scan.schema)
        assert len(batch) > 0
        assert batch_rows in (None, len(batch)) or (
            batch is batches[-1] and len(batch) < batch_rows
        )
        rows += zip(*(column.to_pylist() for column in batch.columns), strict=True)
    return rows


def assert_same_rows(actual, expected, ordered=True):
    if not ordered:
        actual, expected = sorted(actual, key=_rank), sorted(expected, key=_rank)
    assert len(actual) == len(expected)
    for number, (ours, theirs) in enumerate(zip(actual, expected, strict=True)):
        same = ours == theirs or (len(ours) == len(theirs) and all(map(_same, ours, theirs)))
        assert same, f"row {number} is {ours}, not {theirs}"


def _same(ours, theirs):
    if isinstance(ours, float) and isinstance(theirs, float):
        both_nan = math.isnan(ours) and math.isnan(theirs)
        return both_nan or math.isclose(ours, theirs, rel_tol=1e-9, abs_tol=1e-9)
    return ours == theirs


def _rank(row):
    def rank(value):
        if value is None or value != value:
            return (1 if value is None else 2, 0)
        return (0, value.toordinal() if isinstance(value, datetime.date) else value)

    return [rank(value) for value in row]
