"""Top-k and aggregates from statistics read little, and doubtful statistics never change them."""

import struct
from math import nan

import numpy as np
import pyarrow as pa
import pytest

import lamella
from support.files import written
from support.reading import total

ROWS = 400_000


def run(file, sql, **options):
    return lamella.query(sql, tables={"t": bytes(file)}, **options)


def column(file, sql, **options):
    """The first column, which pruning must not change."""
    found = run(file, sql, **options).to_arrow().column(0)
    assert str(found.to_pylist()) == str(run(file, sql, pruning=[]).to_arrow()[0].to_pylist())
    return found.to_pylist()


@pytest.fixture(scope="module")
def events():
    ids = np.arange(ROWS)
    columns = {"id": ids, "noise": np.random.default_rng(1).permutation(ROWS), "kind": ids % 3}
    return bytes(written(columns, page_rows=1000, group_rows=50_000, use_dictionary=False))


@pytest.mark.parametrize("order", ["id", "id DESC", "noise", "noise DESC", "kind"])
def test_few_pages_of_the_key_and_only_the_winners_of_the_rest_are_read(events, order):
    sql = f"SELECT * FROM t ORDER BY {order} LIMIT 5 OFFSET 2"
    key, *direction = order.split()
    table = lamella.scan(events).to_arrow()
    expected = table.sort_by([(key, "descending" if direction else "ascending")]).slice(2, 5)
    assert run(events, sql).to_arrow() == expected
    explained = run(events, sql).explain().to_dict()
    assert total(explained, "pages_read", key) <= 40  # of 400
    assert all(total(explained, "pages_read", name) <= 5 for name in {*table.schema.names} - {key})
    assert [step["name"] for step in explained["steps"]] == ["top_k"]


def test_winners_that_have_only_their_keys_are_not_read_again(events):
    def pages(items):
        scan = run(events, f"SELECT {items} FROM t ORDER BY noise DESC LIMIT 5 OFFSET 2")
        return total(scan.explain().to_dict(), "pages_read", "noise")

    assert pages("noise") == pages("id") < pages("id, noise")
    sql = "SELECT noise AS a, noise AS b FROM t ORDER BY noise DESC LIMIT 2 OFFSET 2"
    assert run(events, sql).to_arrow().to_pylist() == [{"a": n, "b": n} for n in (399_997, 399_996)]


def test_the_search_goes_on_until_the_filter_has_passed_enough(events):
    sql = "SELECT id FROM t WHERE noise < 3 ORDER BY id DESC LIMIT 10"
    noise = lamella.scan(events).to_arrow()["noise"].to_numpy()
    assert column(events, sql) == np.flatnonzero(noise < 3)[::-1].tolist()


def test_ties_on_the_first_key_are_all_compared_by_the_second(events):
    assert column(events, "SELECT id FROM t ORDER BY kind, id DESC LIMIT 2") == [399_999, 399_996]


@pytest.mark.parametrize(
    ("order", "expected"),
    [
        ("x DESC", [70_000, 99_999]),
        ("x DESC NULLS FIRST", [40_000, 70_000]),
        ("x NULLS FIRST", [40_000, 0]),
        ("x", [0, 1]),
    ],
)
def test_nan_and_null_are_found_although_bounds_leave_them_out(order, expected):
    x = [float(i) for i in range(100_000)]
    x[40_000], x[70_000] = None, nan
    file = written({"id": range(100_000), "x": x}, page_rows=1000, group_rows=10_000)
    assert column(file, f"SELECT id FROM t ORDER BY {order} LIMIT 2") == expected


def test_reversed_bounds_are_not_believed():
    file = written({"x": [*range(100_000), 10**9]}, group_rows=50_000, write_page_index=False)
    file.chunk(row_group=2).set_bounds(struct.pack("<q", 5), struct.pack("<q", -5))
    assert column(file, "SELECT x FROM t ORDER BY x DESC LIMIT 1") == [10**9]
    assert column(file, "SELECT max(x) FROM t") == [10**9]


def test_count_min_and_max_need_no_page():
    file = written({"x": [5, None, -2, 9, None, 4], "s": list("qwerty")}, group_rows=2)
    scan = run(file, "SELECT count(*) a, count(x) b, min(x) c, max(x) d, min(s) e, max(s) f FROM t")
    assert scan.to_arrow().to_pylist() == [{"a": 6, "b": 4, "c": -2, "d": 9, "e": "e", "f": "y"}]
    assert scan.explain().to_dict()["pages_read"] == 0


def test_a_filter_that_settles_whole_row_groups_needs_no_page_either():
    file = written({"x": range(100), "y": range(100, 0, -1)}, group_rows=10)
    assert run(file, "SELECT max(y) FROM t WHERE x >= 30").explain().to_dict()["pages_read"] == 0
    assert column(file, "SELECT max(y) FROM t WHERE x >= 30") == [70]
    assert column(file, "SELECT max(y) FROM t WHERE x >= 35") == [65]
    assert column(file, "SELECT max(y) FROM t WHERE x < 0") == [None]


@pytest.mark.parametrize("is_exact", [None, False])
def test_a_bound_that_is_not_said_to_be_exact_is_no_answer(is_exact):
    file = written({"s": ["apple", "pear"]})
    file.chunk().set_bounds(b"a", b"q")
    file.chunk().statistics.update(is_min_value_exact=is_exact, is_max_value_exact=is_exact)
    assert column(file, "SELECT min(s) FROM t") == ["apple"]
    assert column(file, "SELECT max(s) FROM t") == ["pear"]


def test_float_bounds_hide_nan_and_the_sign_of_zero():
    file = written({"x": pa.array([0.0, nan, 3.0])})
    assert str(column(file, "SELECT max(x) FROM t")) == "[nan]"
    assert str(column(file, "SELECT min(x) FROM t")) == "[0.0]"
