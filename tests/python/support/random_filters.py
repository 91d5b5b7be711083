"""Seeded SQL filters, and DuckDB's verdict on them."""

import decimal
import functools
import math

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from support.random_data import pick, random_values

_COMPARISONS = ["=", "=", "!=", "<", "<=", ">", ">="]


class Oracle:
    """Evaluates filters on a DuckDB table, as its Arrow and Parquet scans treat NaN otherwise."""

    def __init__(self, table):
        self._database = _database().cursor()
        self._database.execute("SET TimeZone = 'UTC'; PRAGMA disable_optimizer")
        self._database.register("source", table)
        self._database.execute("CREATE TEMPORARY TABLE t AS FROM source")

    def passing(self, where):
        """A boolean for each row. The filter is projected, so nothing is pruned."""
        result = self._database.execute(f"SELECT coalesce({where}, false) AS passes FROM t")
        return result.fetchnumpy()["passes"]


def random_filter(rng, table, depth=2):
    if depth == 0 or rng.random() < 0.3:
        return _predicate(rng, dict(_operands(table.column_names, table.columns)))
    operands = [random_filter(rng, table, depth - 1) for _ in range(rng.integers(2, 4))]
    joined = pick(rng, [" AND ", " AND ", " OR "]).join(operands)
    return f"{pick(rng, ['', '', '', 'NOT '])}({joined})"


@functools.cache
def _database():
    return duckdb.connect(config={"threads": 1})


def _operands(names, columns):
    for name, column in zip(names, columns, strict=True):
        yield name, column
        if pa.types.is_struct(column.type):
            yield from _operands([f"{name}.{f.name}" for f in column.type], column.flatten())


def _predicate(rng, operands):
    name = pick(rng, list(operands))
    column, negated = operands[name], pick(rng, ["", "", "NOT "])
    kind = rng.integers(10)
    if isinstance(column.type, pa.ListType | pa.LargeListType) and kind > 1:
        if kind > 4 and not pa.types.is_nested(column.type.value_type):
            return f"{negated}list_contains({name}, {_literal(rng, pc.list_flatten(column))})"
        return f"len({name}) {pick(rng, _COMPARISONS)} {rng.integers(4)}"
    if kind == 0 or pa.types.is_nested(column.type):
        return f"{name} IS {negated}NULL"
    if kind == 1:
        return f"{name} {negated}BETWEEN {_literal(rng, column)} AND {_literal(rng, column)}"
    if kind in (2, 3):
        members = [_literal(rng, column) for _ in range(pick(rng, [1, 2, 5, 40]))]
        return f"{name} {negated}IN ({', '.join(members + ['NULL'] * (rng.random() < 0.1))})"
    if kind == 4:
        other = pick(rng, [n for n, c in operands.items() if _comparable(c.type, column.type)])
        return f"{name} {pick(rng, _COMPARISONS)} {other}"
    if kind in (5, 6) and column.type in (pa.string(), pa.large_string()):
        return f"{name} {negated}LIKE {_quoted(_pattern(rng, _sample(rng, column).as_py()))}"
    return f"{negated}{name} {pick(rng, _COMPARISONS)} {_literal(rng, column)}"


def _comparable(left, right):
    return left == right or (pa.types.is_integer(left) and pa.types.is_integer(right))


def _sample(rng, column):
    """Mostly one of the column's values, else any of its type."""
    if len(column) and rng.random() < 0.8 and (value := pick(rng, column)).is_valid:
        return value
    return pick(rng, random_values(rng, column.type, 4))


def _pattern(rng, text):
    cut = rng.integers(len(text) + 1)
    head, tail = text[:cut], text[cut:]
    return pick(rng, [f"{head}%", f"{head}%", f"%{tail}", f"%{tail[:3]}%", f"{head}_{tail[1:]}"])


def _quoted(text):
    return "'" + text.replace("'", "''") + "'"


def _literal(rng, column):
    scalar = _sample(rng, column)
    if pa.types.is_temporal(column.type):
        return _quoted(scalar.cast(pa.string()).as_py())
    match value := scalar.as_py():
        case bool():
            return str(value).lower()
        case int():
            return f"{value + pick(rng, [0, 0, 0, 1, -1])}{pick(rng, ['', '', '', '', '.5'])}"
        case float() if not math.isfinite(value):
            return f"'{value}'"
        case float():
            return f"{value:.17e}" if abs(value) > 1e6 or rng.random() < 0.3 else f"{value:.2f}"
        case decimal.Decimal():
            return f"{value:f}"
        case bytes():
            return "'" + "".join(f"\\x{byte:02X}" for byte in value) + "'"
    return _quoted(value)
