"""Strings of every length come back whole, under offsets and as views."""

import io
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lamella

ROWS = 10_000
LENGTHS = {
    "empty": [0],
    "even": [3],
    "even and long": [36],
    "tiny": range(5),
    "inline": range(13),
    "short": range(33),
    "medium": range(20, 65),
    "long": range(129),
    "longer": range(100, 300),
    "with outliers": [2] * 30 + [500],
}


def strings(lengths, rng):
    pool = ["".join(rng.choices("abcdefgh", k=rng.choice(lengths))) for _ in range(200)]
    return rng.choices(pool, k=ROWS)


@pytest.fixture(scope="module")
def table():
    rng, columns = random.Random(1), {}
    for name, lengths in LENGTHS.items():
        values = columns[name] = strings(lengths, rng)
        columns[f"{name}, nulls"] = [None if rng.random() < 0.2 else value for value in values]
        columns[f"{name}, late null"] = [*values[:-1], None]
        columns[f"{name}, late change"] = [*values[:5000], "x" * 7, *values[5001:]]
        columns[f"{name}, nulls first"] = [None] * 4500 + values[4500:]
    return pa.table(columns)


@pytest.mark.parametrize("use_dictionary", [False, True])
@pytest.mark.parametrize("kind", [pa.string(), pa.large_string()])
def test_lengths_and_nulls(table, kind, use_dictionary):
    table, sink = table.cast(pa.schema((name, kind) for name in table.column_names)), io.BytesIO()
    pq.write_table(table, sink, use_dictionary=use_dictionary, row_group_size=7000)
    for options in ({}, {"batch_rows": 6000}, {"strings": "view"}):
        found = lamella.scan(sink.getvalue(), **options).to_arrow()
        found.validate(full=True)
        assert found.cast(table.schema).equals(table), options


def test_batches_of_equally_long_strings_share_their_offsets():
    table, sink = pa.table({"code": ["SEA", "LAX", "JFK", "ORD"] * 60_000}), io.BytesIO()
    pq.write_table(table, sink)
    found = lamella.scan(sink.getvalue(), threads=1).to_arrow()
    assert found.equals(table)
    assert found["code"].num_chunks == 4
    assert len({chunk.buffers()[1].address for chunk in found["code"].chunks}) == 1
