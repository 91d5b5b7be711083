"""Bloom filters and dictionaries rule out only values that are absent."""

import datetime
from decimal import Decimal
from math import nan

import numpy as np
import pyarrow as pa
import pytest

import lamella
from support import thrift
from support.encodings import bloom_bitset
from support.files import written
from support.reading import matches, rows_left
from support.spec import Converted

STANDARD = {"STANDARD": {}}


def with_bloom_filter(numbers, bitset, **header):
    file = written({"x": numbers})
    choices = dict.fromkeys(["algorithm", "hash", "compression"], STANDARD)
    stored = thrift.encode("BloomFilterHeader", {"num_bytes": len(bitset)} | choices | header)
    file.chunk().meta["bloom_filter_offset"] = file.append(stored + bitset)
    return file


@pytest.mark.parametrize("stage", ["bloom", "dictionary"])
@pytest.mark.parametrize(
    ("type_", "present", "absent"),
    [
        (pa.int8(), -3, 4),
        (pa.int16(), -300, 4),
        (pa.uint8(), 238, 4),
        (pa.uint32(), 4_000_000_000, 4),
        (pa.uint64(), 2**64 - 1, 4),
        (pa.float32(), 1.5, 2.5),
        (pa.float64(), 0.1, 0.2),
        (pa.float16(), 1.5, 2.5),
        (pa.decimal128(4, 2), Decimal("-1.25"), 1),
        (pa.decimal128(15, 2), Decimal("-1.25"), 1),
        (pa.decimal128(22, 2), Decimal("-1.25"), 1),
        (pa.decimal256(50, 2), Decimal("-1.25"), 1),
        (pa.date64(), datetime.date(1969, 7, 20), datetime.date(2000, 1, 1)),
        (pa.timestamp("s"), datetime.datetime(1969, 7, 20), datetime.datetime(2000, 1, 1)),
        (pa.time32("ms"), datetime.time(12), datetime.time(13)),
        (pa.string(), "", "a"),
        (pa.string(), "longer than a view holds", "longer than a view"),
        (pa.binary(3), b"abc", b"abd"),
    ],
    ids=str,
)
def test_a_probe_is_of_the_stored_value(type_, present, absent, stage):
    for as_integer in {False, pa.types.is_decimal(type_)}:
        options = {"store_decimal_as_integer": as_integer, "store_schema": True}
        column = pa.array([None, present], type_)
        file = written({"x": column}, bloom=True, use_dictionary=True, **options)
        assert matches(file, "x = ?", present) == [1]
        assert rows_left(file, "x = ?", absent, by=stage) == 0


def test_padded_byte_array_decimals_are_not_probed():
    file = written({"x": [b"\x00\x00\x05", b"\xff\xff"]}, bloom=True, write_statistics=False)
    file.annotate("x", converted_type=Converted.DECIMAL, precision=9, scale=0)
    assert matches(file, "x = 5") == [0]
    assert matches(file, "x = -1") == [1]


def test_sign_extended_unsigned_values_are_found():
    file = written({"x": pa.array([-18], pa.int32())}, bloom=True, use_dictionary=True)
    assert matches(file.annotate("x", converted_type=Converted.UINT_8), "x = 238") == [0]


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_both_zeros_and_every_nan_are_found(dtype):
    column = np.array([0.0, -0.0, nan, -nan], dtype)
    file = written({"x": column}, bloom=True, use_dictionary=True, group_rows=1)
    assert matches(file, "x = 0") == matches(file, "x IN (-0.0, 7)") == [0, 1]
    assert matches(file, "x = 'nan'") == matches(file, "x IN ?", [nan, 7.0]) == [2, 3]


@pytest.mark.parametrize("stage", ["bloom", "dictionary"])
def test_absence_says_nothing_of_nulls_and_inequality(stage):
    file = written({"x": [1, None, 9]}, bloom=True, use_dictionary=True)
    assert matches(file, "x IS NULL") == matches(file, "x = 5 OR x IS NULL") == [1]
    for where in ("x != 5", "x NOT IN (4, 5)", "NOT (x = 5)", "x IN (1, 9)"):
        assert matches(file, where) == [0, 2]
    assert matches(file, "x IN (4, 9)") == [2]
    assert rows_left(file, "x IN (4, 5)", by=stage) == 0
    assert rows_left(file, "x = 4 OR x = 5", by=stage) == 0


@pytest.mark.parametrize("block_count", [1, 3, 8, 1000])
def test_a_bloom_filter_needs_no_length_and_any_number_of_blocks(block_count):
    numbers = [0, 10, 20, 30, -40]
    file = with_bloom_filter(numbers, bloom_bitset(numbers, block_count))
    for row, number in enumerate(numbers):
        assert matches(file, "x = ?", number) == [row]
    assert rows_left(file, "x = 15", by="bloom") == 0


@pytest.mark.parametrize("choice", ["algorithm", "hash", "compression"])
def test_an_unknown_kind_of_bloom_filter_is_no_filter(choice):
    file = with_bloom_filter([1, 2], bytes(32), **{choice: {2: thrift.EMPTY_STRUCT}})
    assert matches(file, "x = 2") == [1]


@pytest.mark.parametrize("size", [0, -32, 31, 2**30])
def test_a_bloom_filter_of_an_impossible_size_is_no_filter(size):
    assert matches(with_bloom_filter([1, 2], bytes(32), num_bytes=size), "x = 2") == [1]


@pytest.mark.parametrize("offset", [-5, 0, 4, 2**40])
def test_a_misplaced_bloom_filter_is_no_filter(offset):
    file = written({"x": [1, 2]}, bloom=True)
    file.chunk().meta["bloom_filter_offset"] = offset
    assert matches(file, "x = 2") == [1]


def test_a_dictionary_prunes_by_any_test_of_its_entries():
    file = written({"s": ["a", "z", "a", "mm"]}, use_dictionary=True, group_rows=2)
    assert matches(file, "s LIKE '%m'") == [3]
    assert rows_left(file, "s LIKE '%m'", by="dictionary") == 2


@pytest.mark.parametrize("digits", [9, 18])
def test_a_dictionary_that_is_too_large_to_widen_still_prunes(digits):
    entries, rows = 17_000, 51_000
    evens = 2 * (np.arange(rows, dtype=np.int32) % entries) - 1000
    numbers = pa.array(np.concatenate([evens, evens + 1])).cast(pa.decimal128(12, 0))
    column = {"d": numbers.cast(pa.decimal128(digits, 0))}
    file = written(column, use_dictionary=True, store_decimal_as_integer=True, group_rows=rows)
    for entry in [0, 1023, 1024, entries - 1]:
        even = 2 * entry - 1000
        assert matches(file, f"d = {even}") == list(range(entry, rows, entries))
        assert rows_left(file, f"d = {even}", by="dictionary") == rows
    assert rows_left(file, "d = 40000", by="dictionary") == 0
    # Whole batches of entries pass, and the others fail.
    for where, each in [("d < 1048", 1024), ("d >= 1048", entries - 1024), ("d > -2000", entries)]:
        assert lamella.scan(bytes(file), where=where, pruning=["dictionary"]).count() == 6 * each


def test_a_dictionary_with_nulls_prunes_by_a_computed_distinction():
    file = written({"s": ["a", None, "c", "B", None, "d"]}, use_dictionary=True, group_rows=3)
    assert matches(file, "lower(s) IS DISTINCT FROM s") == [3]
    assert matches(file, "lower(s) IS NOT DISTINCT FROM s") == [0, 1, 2, 4, 5]
    assert rows_left(file, "lower(s) IS DISTINCT FROM s", by="dictionary") == 3


@pytest.mark.parametrize("has_encoding_stats", [True, False])
def test_a_dictionary_does_not_speak_for_plain_pages(has_encoding_stats):
    column = {"s": [f"value {i}" for i in range(300)]}
    file = written(column, use_dictionary=True, dictionary_pagesize_limit=100, write_batch_size=20)
    assert len({stat["encoding"] for stat in file.chunk().meta["encoding_stats"]}) == 2
    if not has_encoding_stats:
        del file.chunk().meta["encoding_stats"]
    assert matches(file, "s = 'value 299'") == [299]
    assert matches(file, "s IN ('value 1', 'value 250')") == [1, 250]
