"""Filters on chunks whose large dictionary gives way to plain pages, read by several threads."""

from decimal import Decimal

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lamella

ROWS = 120_000
# Around these, a decimal stops fitting one word.
EDGES = [sign * 2**bits + step for sign in (1, -1) for bits in (63, 64) for step in (-2, -1, 0, 1)]


def decimals(numbers, precision, mask):
    return pa.array(numbers, mask=mask).cast(pa.decimal128(precision, 0))


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(7)

    def nulls(share):
        return rng.random(ROWS) < share

    edges = pa.array([*map(Decimal, [*EDGES, 0, -1, 10**37, -(10**37)]), None], pa.decimal128(38))
    numbers = rng.integers(-90_000, 90_000, ROWS)
    index = np.arange(ROWS)
    rising = np.where(index % 31_001 == 9000, np.nan, index)
    return pa.table(
        {
            "i": index,
            "rising": pa.array(rising, mask=(index % 41_001 == 500) | (index // 14_000 == 3)),
            "line": [f"7 is not the number, {n}" for n in numbers],
            "real": pa.array(np.where(nulls(0.05), np.nan, rng.random(ROWS)), mask=nulls(0.1)),
            "price": decimals(numbers, 19, nulls(0.1)),
            "few": decimals(rng.integers(-5, 50, ROWS), 19, nulls(0.1)),
            "edge": edges.take(rng.integers(0, len(edges), ROWS)),
            "text": pa.array(numbers, mask=nulls(0.3)).cast(pa.string()),
            "pair": pa.StructArray.from_arrays(
                [pa.array(numbers, mask=nulls(0.2))], ["a"], mask=pa.array(nulls(0.2))
            ),
        }
    )


@pytest.fixture(scope="module", params=[("snappy", "1.0", True), ("zstd", "2.0", False)])
def path(request, table, tmp_path_factory):
    codec, version, has_dictionary = request.param
    path = tmp_path_factory.mktemp("fallback") / "t.parquet"
    pq.write_table(
        table,
        path,
        compression=codec,
        data_page_version=version,
        use_dictionary=has_dictionary,
        dictionary_pagesize_limit=300_000,
        max_rows_per_page=7000,
        write_page_index=not has_dictionary,
    )
    return path


@pytest.fixture(scope="module")
def oracle(table):
    connection = duckdb.connect(config={"threads": 1})
    connection.from_arrow(table).create("t")
    return lambda query: connection.sql(query).to_arrow_table()


CONDITIONS = [
    "real > 0.9",
    "price BETWEEN -500 AND 30000",
    "price < -80000 OR real < 0.01",
    "few = 3 AND price > 0",
    "price * few > 100000",
    "price < few",
    "i BETWEEN 30000 AND 70000 AND text LIKE '%77%'",
    "text IS NULL",
    "text IS NOT NULL AND real IS NULL",
    "few < 0 AND pair.a IS NULL",
    "real IS NULL OR few > 48",
    "price IS NULL OR price > 5 AND few < 0",
    "i BETWEEN 30000 AND 70000 OR few = 3",
    "rising > 100000 OR few <> 3 AND real < 0.1",
    "few = 3 OR rising < 25000",
    "rising IS NULL OR (i < 20000 AND few < 9) OR (i > 90000 AND rising < 110000)",
    "line LIKE '%777%'",
    "line LIKE '%7%7%7%' OR line LIKE '%0007%'",
]


@pytest.mark.parametrize("where", CONDITIONS)
def test_rows_match_the_oracle(path, oracle, where):
    for columns in ["i", "i, few, price, text"]:
        expected = oracle(f"SELECT {columns} FROM t WHERE {where} ORDER BY i")
        assert 0 < expected.num_rows < ROWS
        for threads in [1, 4]:
            got = lamella.query(f"SELECT {columns} FROM '{path}' WHERE {where}", threads=threads)
            assert got.to_arrow().cast(expected.schema).equals(expected), (columns, threads)


def test_decimals_compare_exactly_around_the_size_of_a_word(path, table):
    counts = table["edge"].drop_null().value_counts().to_pylist()
    for edge in [*EDGES, 0]:
        for where, low, high in [
            (f"edge <= {edge}", -(10**38), edge),
            (f"edge >= {edge}", edge, 10**38),
            (f"edge BETWEEN {min(edge, -1)} AND {max(edge, -1)}", min(edge, -1), max(edge, -1)),
        ]:
            expected = sum(each["counts"] for each in counts if low <= each["values"] <= high)
            assert lamella.scan(path, where=where).count() == expected, where


def test_an_operand_of_or_reads_only_its_pages_in_doubt(path):
    scan = lamella.scan(path, columns=["few"], where="i BETWEEN 30000 AND 70000 OR few = 3")
    # All of `few` is decoded, and of `i` only the two pages that hold an end of the range.
    assert scan.explain().to_dict()["values_decoded"] <= ROWS + 2 * 7000


def test_a_test_for_nulls_decodes_no_value(path, table):
    scan = lamella.scan(path, columns=["i"], where="text IS NOT NULL")
    passing = ROWS - table["text"].null_count
    assert scan.count() == passing
    # The values of `i` are the only ones that are decoded.
    assert passing <= scan.explain().to_dict()["values_decoded"] <= ROWS
