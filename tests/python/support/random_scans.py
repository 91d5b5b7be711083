"""Seeded requests and read options, and the rows that they must give."""

import numpy as np
import pyarrow as pa

import lamella
from support.compare import assert_same_values
from support.random_data import pick, random_mask
from support.reading import STAGES, read, scan


def random_options(rng, row_count):
    """Read options, none of which may change the rows."""
    batch_rows = pick(rng, [1, 7, 1000, 4096, 65536, 100_003, 10**6])
    return {
        "pruning": [stage for stage in STAGES if rng.random() < 0.7],
        "strategy": pick(rng, ["auto", "pipelined", "parallel", "eager"]),
        "selection": pick(rng, ["auto", "runs", "bitmap"]),
        "strings": pick(rng, ["plain", "view", "dictionary"]),
        "threads": pick(rng, [1, 2, 5]),
        "batch_rows": max(batch_rows, row_count // 40),
        "cache_bytes": pick(rng, [None, None, 0, 50_000]),
        "memory_limit": pick(rng, [None, None, None, 4_000_000 + 40 * row_count]),
    }


def random_request(rng, table):
    """Any of `columns`, `rows`, `offset`, `limit` and `row_number_column`."""
    request, size = {}, len(table)
    if rng.random() < 0.6:
        names = rng.permutation(table.column_names).tolist()
        request["columns"] = names[: rng.integers(1, len(names) + 1)]
    if rng.random() < 0.3:
        request["rows"] = np.flatnonzero(random_mask(rng, size))
    elif rng.random() < 0.2:
        request["rows"] = range(*sorted(rng.integers(size + 1, size=2)))
    for name in ("offset", "limit"):
        if rng.random() < 0.2:
            request[name] = int(size ** rng.random())
    if rng.random() < 0.5:
        request["row_number_column"] = "#"
    return request


def take(table, rows):
    """As `Table.take`, which has no kernel for views."""
    plain = {pa.string_view(): pa.string(), pa.binary_view(): pa.binary()}
    for position, field in enumerate(table.schema):
        if (type_ := plain.get(field.type)) is not None:
            table = table.set_column(position, field.with_type(type_), table[position].cast(type_))
    return table.take(pa.array(rows, pa.int64()))


def check_scan(source, table, request, options, passing=None):
    """Checks a scan of `table`'s file. `passing` says which rows pass the request's filter."""
    rows = np.asarray(request.get("rows", range(len(table))), np.int64)
    if passing is not None:
        rows = rows[passing[rows]]
    rows = rows[request.get("offset", 0) :][: request.get("limit")]
    expected = take(table.select(request.get("columns", table.column_names)), rows)
    if name := request.get("row_number_column"):
        expected = expected.append_column(name, pa.array(rows))
    try:
        assert_same_values(read(source, **request, **options), expected)
        assert scan(source, **request, **options).count() == len(rows)
    except (AssertionError, lamella.Error, pa.ArrowException) as error:
        raise AssertionError(f"{error}\nwith {request}\nand {options}") from error
