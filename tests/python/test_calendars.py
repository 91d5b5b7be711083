"""INT96 timestamps, and the Julian dates of Spark's legacy files."""

from datetime import date, datetime

import pyarrow as pa
import pytest

import lamella
from support.craft import data_page, leaf, one_column
from support.encodings import int96
from support.files import written
from support.reading import matches, read, values
from support.spec import REQUIRED, Type

LEGACY = {"org.apache.spark.version": "3.5.0", "org.apache.spark.legacyDateTime": ""}
LEGACY_INT96 = {"org.apache.spark.version": "3.5.0", "org.apache.spark.legacyINT96": ""}
SPARK_2 = {"org.apache.spark.version": "2.4.8"}
SPARK_3 = {"org.apache.spark.version": "3.5.0"}

# Each day that Spark meant, and the Gregorian name of the day that it stored.
STORED_AS = {
    date(1, 1, 3): date(1, 1, 1),
    date(1000, 1, 1): date(1000, 1, 6),
    date(1500, 2, 28): date(1500, 3, 9),
    date(1500, 3, 1): date(1500, 3, 11),
    date(1582, 10, 4): date(1582, 10, 14),
    date(1582, 10, 15): date(1582, 10, 15),
    date(2024, 2, 29): date(2024, 2, 29),
}


def int96_file(*moments):
    stored = [int96(t.toordinal() + 1721425, (t.hour * 3600 + t.second) * 10**9) for t in moments]
    return one_column(leaf("t", Type.INT96, REQUIRED), data_page(b"".join(stored), len(moments)))


def test_int96_reaches_every_year_in_microseconds():
    moments = [datetime(1, 1, 1), datetime(1969, 12, 31, 23, 0, 59), datetime(9999, 12, 31)]
    file = int96_file(*moments)
    assert read(file).schema.types == [pa.timestamp("us")]
    assert values(file) == values(file, int96_unit="ms") == moments
    assert matches(file, "t > '9000-01-01'") == [2]


@pytest.mark.parametrize("year", [1, 1677, 2263, 9999])
def test_int96_never_wraps_silently(year):
    with pytest.raises(lamella.Error, match="int96_unit") as raised:
        read(int96_file(datetime(year, 1, 1)), int96_unit="ns")
    assert raised.value.column == "t"


@pytest.mark.parametrize("use_dictionary", [False, True])
def test_int96_in_rows_that_are_not_returned_need_not_fit(use_dictionary):
    moments = pa.array([datetime(9999, 12, 31), datetime(2000, 1, 1), None] * 2)
    options = {"use_deprecated_int96_timestamps": True, "use_dictionary": use_dictionary}
    file = written({"t": moments, "n": range(6)}, **options)
    assert values(file, where="n IN (1, 2)", int96_unit="ns") == [datetime(2000, 1, 1), None]
    assert matches(file, "t > '1999-01-01'", rows=[1, 2, 4], int96_unit="ns") == [1, 4]


@pytest.mark.parametrize("unit", ["ns", "us", "ms"])
def test_int96_rounds_down(unit):
    page = data_page(int96(2440587, 86_400 * 10**9 - 1), 1)
    table = read(one_column(leaf("t", Type.INT96, REQUIRED), page), int96_unit=unit)
    assert table["t"].chunk(0) == pa.array([-1], pa.timestamp(unit))


@pytest.mark.parametrize("keys", [LEGACY, SPARK_2], ids=["legacy_mode", "spark_2"])
def test_julian_dates_are_refused_rebased_or_left(keys):
    meant, stored = list(STORED_AS), list(STORED_AS.values())
    file = written({"d": stored, "n": range(7)}, group_rows=1, bloom=True).set_key_values(keys)
    for request in ({}, {"columns": ["n"], "where": "d = '1000-01-01'"}):
        with pytest.raises(lamella.Unsupported, match="legacy_calendar"):
            read(file, **request)
    assert values(file, columns=["n"]) == list(range(7))
    assert values(file, rows=[5, 6]) == meant[5:]
    assert values(file, legacy_calendar="ignore") == stored
    assert values(file, legacy_calendar="rebase") == meant
    for row, day in enumerate(meant):
        assert matches(file, "d = ?", day, legacy_calendar="rebase") == [row]


@pytest.mark.parametrize("use_dictionary", [False, True])
def test_julian_dates_in_rows_that_are_not_returned_are_no_error(use_dictionary):
    days = [date(1000, 1, 6), date(2000, 1, 1)] * 50
    file = written({"d": days, "n": [0, 1] * 50}, use_dictionary=use_dictionary)
    assert values(file.set_key_values(LEGACY), where="n = 1") == days[1::2]


@pytest.mark.parametrize("physical", ["int64", "int96"])
def test_julian_timestamps(physical):
    def file_of(moment):
        if physical == "int96":
            return int96_file(moment).set_key_values(LEGACY_INT96)
        return written({"t": [moment]}).set_key_values(LEGACY)

    assert values(file_of(datetime(1900, 1, 1))) == [datetime(1900, 1, 1)]
    with pytest.raises(lamella.Unsupported, match="legacy_calendar"):
        read(file_of(datetime(1899, 12, 31, 23)))
    early = file_of(datetime(1000, 1, 6, 12))
    assert values(early, legacy_calendar="rebase") == [datetime(1000, 1, 1, 12)]
    assert values(early, legacy_calendar="ignore") == [datetime(1000, 1, 6, 12)]


def test_other_files_are_gregorian():
    file = written({"d": [date(1000, 1, 6)]}).set_key_values(SPARK_3)
    assert values(file) == values(file, legacy_calendar="rebase") == [date(1000, 1, 6)]
