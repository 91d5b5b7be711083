"""Groups of regular expressions are those that RE2 finds, here through DuckDB."""

import random

import duckdb
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import lamella
from support.files import pyarrow_bytes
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


def test_a_group_that_is_optional_gives_way_to_the_rest():
    names = ["re: a@b.c", "re: @b", "é@b\n", "re: a", "@", ""]
    check(pa.array(names), r"^(?:re: )?([^@]+)@(.*)$")


@pytest.mark.parametrize("pattern", ["^a(.*)b", "a([^/]+)", "(.)$", "(.{2})b"])
def test_a_filter_matches_malformed_text_as_re2_does(pattern):
    texts = [b"a\xffb", b"a\x80b", b"a\xc3", b"a\xed\xa0\x80b", b"a\xc3\xa9b"]
    file = pyarrow_bytes(pa.table({"s": texts, "id": range(5)}), use_dictionary=False)
    sql = "SELECT id FROM t WHERE regexp_extract(s, ?, 1) <> ''"
    got = lamella.query(sql, [pattern], {"t": file}, binary_as_text=True).to_arrow()
    matches = pc.match_substring_regex(pa.array(texts).view(pa.string()), pattern)
    assert got["id"].to_pylist() == pc.indices_nonzero(matches).to_pylist()


def test_texts_after_many_that_needed_re2():
    check(pa.array([f"{'word ' * 30}{i}@b" for i in range(40)] + ["a@b", "a"]), r"(\w+)@(\w+)")


def test_a_pattern_that_would_backtrack_for_ever_is_answered():
    check(pa.array(["a" * 5000, "a" * 5000 + "cab", "aab"]), "(a*)" * 9 + "a*a*a*b")
