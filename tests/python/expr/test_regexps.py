"""Groups of regular expressions are those that RE2 finds, here through DuckDB."""

import random

import duckdb
import pyarrow as pa
import pytest

import lamella
from support.random_regexps import random_regexp, random_subject


def check(texts, pattern):
    groups = min(pattern.count("(") - pattern.count("(?"), 9)
    rewrite = "<" + "|".join(f"\\{group}" for group in range(groups + 1)) + ">"
    sql = "SELECT regexp_replace(s, ?, ?) AS replaced, regexp_extract(s, ?) AS found FROM t"
    params, t = [pattern, rewrite, pattern], pa.table({"s": texts})
    got = lamella.query(sql, params, {"t": t}).to_arrow()
    expected = duckdb.execute(sql, params).fetchall()
    assert [tuple(row.values()) for row in got.to_pylist()] == expected, pattern


@pytest.mark.parametrize("seed", range(3))
def test_random_patterns(seed):
    rng = random.Random(seed)
    texts = pa.array([random_subject(rng) for _ in range(60)])
    for _ in range(150):
        check(texts, random_regexp(rng))


def test_hosts_of_urls():
    urls = ["http://www.a.b/c", "https://www./", "http://é.b/\n", "http://a", "ftp://a/", ""]
    check(pa.array(urls), r"^https?://(?:www\.)?([^/]+)/.*$")


def test_a_pattern_that_would_backtrack_for_ever_is_answered():
    check(pa.array(["a" * 5000, "a" * 5000 + "cab", "aab"]), "(a*)" * 9 + "a*a*a*b")
