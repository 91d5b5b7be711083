"""Every check of `verify` fails on a file made to fail it, and none fails on a sound file."""

import io
import zlib

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lamella
from support import craft, writing
from support.craft import data_page, dictionary_page, int_page, leaf, list_page, one_column
from support.encodings import double, indices, int32, int64, prefixed
from support.files import written
from support.random_data import COMMON_TYPES, FLAT_TYPES, pick, random_field, random_table, seeds
from support.random_files import by_duckdb, by_polars, by_pyarrow
from support.reading import Recording
from support.spec import REQUIRED, BoundaryOrder, Converted, Encoding, PageType, Type

NAN = float("nan")


def verify(file, **options):
    return lamella.verify(bytes(file), **options)


def places(file):
    return [(f.check, f.row_group, f.column, f.page) for f in verify(file).faults]


def assert_fault(file, check, words, row_group=0, column="a", page=None):
    """The file has this fault and no other."""
    faults = verify(file).faults
    assert [fault[1:5] for fault in faults] == [(row_group, column, page, check)], faults
    assert words in faults[0].message


def assert_note(file, words):
    result = verify(file)
    assert result.ok, result
    assert any(words in note.message for note in result.notes), result


def numbers(**options):
    """0 to 59 in two row groups of three pages."""
    return written({"a": pa.array(range(60), pa.int64())}, page_rows=10, group_rows=30, **options)


def flip(file, offset):
    file.body[offset] ^= 0x55
    return file


def test_counts_what_it_checked():
    data = bytes(numbers(bloom=True, write_page_checksum=True))
    result = lamella.verify(data)
    counts = {"files": 1, "row_groups": 2, "rows": 60, "pages": 6, "bytes": len(data)}
    counts |= {"checksums": 6, "page_indexes": 2, "bloom_filters": 2}
    assert result.to_dict().items() >= (counts | {"ok": True, "faults": [], "notes": []}).items()
    assert result and "no faults" in str(result)


@pytest.mark.parametrize("seed", seeds(25))
@pytest.mark.parametrize("writer", ["pyarrow", "duckdb", "polars", "lamella"])
def test_no_false_alarm(writer, seed, tmp_path):
    rng = np.random.default_rng([seed, 8])
    types = FLAT_TYPES if writer == "lamella" else COMMON_TYPES
    kinds = ("struct", "list") if writer == "polars" else ("struct", "list", "map")
    depths = enumerate([0, 0, 0, 1, 3])
    fields = [random_field(rng, f"c{i}", types, depth, kinds) for i, depth in depths]
    table = random_table(rng, fields, pick(rng, [0, 1, 300, 5000]))
    if writer == "lamella":
        options = writing.random_options(rng, len(table))
        data = bytes(writing.write(table, tmp_path / "t.parquet", **options))
    else:
        data = {"pyarrow": by_pyarrow, "duckdb": by_duckdb, "polars": by_polars}[writer](rng, table)
    result = lamella.verify(data)
    assert result.faults == []
    assert result.to_dict()["rows"] == len(table)
    if writer in ("pyarrow", "lamella"):
        assert [note for note in result.notes if "do not rely" not in note.message] == []


def test_the_corpus_has_no_faults_but_the_planted_ones(corpus):
    paths = [p for p in (corpus / "parquet-testing").rglob("*.parquet") if "large_" not in p.name]
    result = lamella.verify(paths)
    assert result.to_dict()["files"] == len(paths) > 100
    assert {(fault.file.rpartition("/")[2], fault.check) for fault in result.faults} == {
        ("datapage_v1-corrupt-checksum.parquet", "checksum"),
        ("rle-dict-uncompressed-corrupt-checksum.parquet", "checksum"),
        # The Variants that shredded_variant/cases.json lists as errors or as invalid.
        *((f"case-{n}.parquet", "data") for n in ("040", "042", "087", "128")),
        *((f"case-{n}-INVALID.parquet", "data") for n in ("043", "125")),
        *((f"case-{n}.parquet", "unsupported") for n in ("127", "137")),
    }


def test_goes_on_after_a_file_that_is_not_parquet(tmp_path):
    wrong = numbers()
    wrong.chunk().statistics["null_count"] = 1
    for name, data in {"a": bytes(numbers())[:-9], "b": numbers(), "c": wrong}.items():
        (tmp_path / f"{name}.parquet").write_bytes(bytes(data))
    result = lamella.verify(tmp_path)
    assert [(fault.file, fault.check) for fault in result.faults] == [
        (str(tmp_path / "a.parquet"), "structure"),
        (str(tmp_path / "c.parquet"), "statistics"),
    ]
    assert not result and "truncated" in str(result)


def test_a_missing_file_is_an_error(tmp_path):
    with pytest.raises(lamella.IoError):
        lamella.verify(tmp_path / "none.parquet")


def test_what_cannot_be_decoded_does_not_pass():
    file = numbers()
    file.chunk().meta["codec"] = 3
    assert {check for check, *_ in places(file)} == {"unsupported"}


@pytest.mark.parametrize("threads", [1, 4])
def test_every_damaged_page_is_named_once(threads):
    file = numbers(write_page_checksum=True, bloom=True)
    for row_group, page in [(0, 0), (0, 2), (1, 1)]:
        flip(file, file.chunk(0, row_group).pages[page][-1])
    faults = verify(file, threads=threads, verify_checksums=False).faults
    assert [(f.check, f.row_group, f.page) for f in faults] == [
        ("checksum", 0, 0),
        ("checksum", 0, 2),
        ("checksum", 1, 1),
    ]


def test_a_damaged_dictionary_is_one_fault():
    file = numbers(write_page_checksum=True, use_dictionary=True)
    flip(file, file.chunk().meta["data_page_offset"] - 1)
    assert_fault(file, "checksum", "dictionary page")


def test_the_offset_index_leads_past_a_damaged_header():
    file = numbers(write_page_checksum=True)
    file.body[file.chunk().pages[0].start] = 0xFF
    flip(file, file.chunk().pages[2][-1])
    assert places(file) == [("structure", 0, "a", 0), ("checksum", 0, "a", 2)]


def test_faults_of_one_kind_are_limited():
    page = int_page([1])
    page.header["crc"] = (zlib.crc32(page.body) + 1) % 2**31
    result = verify(one_column(leaf("a"), *[page] * 30))
    assert len(result.faults) == 10
    assert "more checksum faults" in result.notes[0].message


@pytest.mark.parametrize("seed", seeds(60))
def test_passes_no_damage_that_stops_a_scan(seed):
    rng = np.random.default_rng([seed, 9])
    fields = [random_field(rng, f"c{i}", COMMON_TYPES, depth) for i, depth in enumerate([0, 2])]
    sound = by_pyarrow(rng, random_table(rng, fields, 40))
    for _ in range(10):
        data = bytearray(sound)
        data[rng.integers(len(data))] = rng.integers(256)
        if lamella.verify(bytes(data)):
            assert sum(map(len, lamella.scan(bytes(data)).batches())) == 40


class TestStructure:
    def test_the_first_magic_number(self):
        assert_fault(flip(numbers(), 0), "structure", "PAR1", None, None)

    def test_a_footer_that_ends_early(self):
        data = bytearray(bytes(numbers()))
        data[data.index(b"parquet-cpp") - 2] = 0
        assert_fault(data, "structure", "before its length", None, None)

    def test_the_footers_row_count(self):
        file = numbers()
        file.footer["num_rows"] = 61
        assert_fault(file, "structure", "61 rows", None, None)
        file.footer["num_rows"] = 0
        assert_note(file, "counts no rows")

    def test_the_number_of_column_orders(self):
        file = numbers()
        file.footer["column_orders"] *= 2
        assert_fault(file, "structure", "2 column orders", None, None)

    @pytest.mark.parametrize("rows", [0, 29, 31])
    def test_a_row_groups_row_count(self, rows):
        file = numbers()
        file.footer["row_groups"][1]["num_rows"] = rows
        file.footer["num_rows"] = 30 + rows
        assert_fault(file, "structure", f"{rows or 'no'} rows", row_group=1)

    @pytest.mark.parametrize("count", [20, 29, 31])
    def test_a_chunks_value_count(self, count):
        file = numbers()
        file.chunk().meta["num_values"] = count
        assert_fault(file, "structure", f"counts {count} values")

    @pytest.mark.parametrize("field", ["data_page_offset", "bloom_filter_offset"])
    def test_a_range_outside_the_file(self, field):
        file = numbers(bloom=True)
        file.chunk().meta[field] = 2**40
        assert_fault(file, "structure", "outside the file")

    def test_overlapping_chunks(self):
        file = written({"a": [1, 2], "b": [1, 2]}, write_page_index=False)
        file.chunk(1).meta["data_page_offset"] = file.chunk(0).meta["data_page_offset"]
        assert_fault(file, "structure", 'overlaps the column chunk of "a"', column="b")

    def test_a_page_that_overruns_its_chunk(self):
        file = numbers()
        file.chunk().meta["total_compressed_size"] -= 1
        assert_fault(file, "structure", "overruns", page=2)

    @pytest.mark.parametrize(
        ("field", "value", "words"),
        [("type", Type.DOUBLE, "DOUBLE"), ("path_in_schema", ["b"], "path")],
    )
    def test_a_chunk_unlike_its_column(self, field, value, words):
        file = numbers()
        file.chunk().meta[field] = value
        assert_fault(file, "structure", words)

    def test_a_chunk_without_metadata(self):
        file = numbers()
        del file.chunk().entry["meta_data"]
        assert_fault(file, "structure", "no metadata")

    def test_a_late_dictionary(self):
        file = one_column(leaf("a"), int_page([1]), dictionary_page(int32(1), 1), int_page([1]))
        assert_fault(file, "structure", "not the first")

    def fallen_back(self):
        coded = data_page(indices([0]), encoding=Encoding.RLE_DICTIONARY, definitions=[1])
        return one_column(leaf("a"), dictionary_page(int32(7), 1), coded, int_page([8]))

    def test_encoding_statistics_that_hide_a_fallback(self):
        file = self.fallen_back()
        file.chunk().meta["encoding_stats"] = [
            {"page_type": PageType.DICTIONARY_PAGE, "encoding": Encoding.PLAIN, "count": 1},
            {"page_type": PageType.DATA_PAGE, "encoding": Encoding.RLE_DICTIONARY, "count": 2},
        ]
        assert_fault(file, "structure", "encoding statistics")

    def test_encodings_that_hide_a_fallback(self):
        file = self.fallen_back()
        file.chunk().meta["encodings"] = [Encoding.PLAIN_DICTIONARY, Encoding.RLE]
        assert_fault(file, "structure", "leave out PLAIN")

    @pytest.mark.parametrize(("field", "words"), [("num_rows", "3 rows"), ("num_nulls", "null")])
    def test_the_counts_of_a_v2_header(self, field, words):
        file = one_column(leaf("a"), int_page([1, None], version=2, **{field: 3}))
        assert_fault(file, "structure", words, page=0)

    @pytest.mark.parametrize(
        ("version", "indexed", "check"), [(2, False, "structure"), (1, True, "offset_index")]
    )
    def test_a_row_across_pages(self, version, indexed, check):
        def file(version, indexed):
            pages = [list_page([1, 2], levels, version=version) for levels in ([0, 1], [1, 0])]
            return one_column(craft.int_list("a"), *pages, offset_index=indexed)

        assert verify(file(1, False))
        assert_fault(file(version, indexed), check, "middle of a row", page=1)

    def test_harmless_sizes_are_notes(self):
        file = numbers()
        file.chunk().meta["total_uncompressed_size"] += 1
        assert_note(file, "uncompressed size")
        file = one_column(leaf("a"), int_page([1]))
        file.append(bytes(3))
        file.chunk().meta["total_compressed_size"] += 3
        assert_note(file, "after its last page")


class TestData:
    def test_too_few_values(self):
        short = data_page(int32(1), definitions=[1, 1])
        assert places(one_column(leaf("a"), int_page([1]), short)) == [("data", 0, "a", 1)]

    def test_a_code_outside_the_dictionary(self):
        coded = data_page(indices([1]), encoding=Encoding.RLE_DICTIONARY, definitions=[1])
        file = one_column(leaf("a"), dictionary_page(int32(7), 1), coded)
        assert_fault(file, "data", "out of range", page=0)

    def test_text_that_is_not_utf8(self):
        file = one_column(craft.text("a"), data_page(prefixed(b"ok", b"\xff"), definitions=[1, 1]))
        assert_fault(file, "data", "not UTF-8", page=0)
        assert verify(file, text_as_binary=True)

    def test_a_decimal_that_is_too_wide(self):
        field = leaf("a", Type.BYTE_ARRAY, converted_type=Converted.DECIMAL, precision=5, scale=0)
        file = one_column(field, data_page(prefixed(b"\1" * 17), definitions=[1]))
        assert_fault(file, "data", "too large", page=0)

    @pytest.mark.parametrize(
        ("converted", "least", "most"),
        [
            (Converted.INT_8, -128, 127),
            (Converted.UINT_8, -128, 255),
            (Converted.INT_16, -32768, 32767),
        ],
    )
    def test_an_integer_that_is_too_wide(self, converted, least, most):
        def holding(value):
            page = data_page(value.to_bytes(4, "little", signed=True), definitions=[1])
            return one_column(leaf("a", Type.INT32, converted_type=converted), page)

        assert verify(holding(least)) and verify(holding(most))
        for value in (least - 1, most + 1):
            assert_fault(holding(value), "data", f"{value} does not fit", page=0)

    def test_a_chunk_that_starts_inside_a_row(self):
        file = one_column(craft.int_list("a"), list_page([1, 2], [1, 0]))
        assert_fault(file, "data", "middle of a row", page=0)

    def test_a_column_that_no_scan_takes(self):
        unknown = {"is_adjusted_to_utc": True, "unit": {}}
        file = numbers().annotate("a", logical_type={"TIMESTAMP": unknown})
        assert {check for check, *_ in places(file)} == {"unsupported"}

    def test_leaves_that_disagree_on_their_list(self):
        members = (leaf(name, repetition=REQUIRED) for name in "xy")
        field = craft.group("a", craft.REPEATED, *members)
        file = craft.build([field], [[list_page([1, 2], [0, 1])], [list_page([1], [0])]])
        assert [check for check, *_ in places(file)] == ["data"]

    def test_leaves_that_disagree_on_two_lists_but_not_on_their_total(self):
        members = (leaf(name, repetition=REQUIRED) for name in "xy")
        field = craft.group("a", craft.REPEATED, *members)
        pages = [list_page([1, 2, 3], levels) for levels in ([0, 1, 0], [0, 0, 1])]
        file = craft.build([field], [[page] for page in pages])
        assert_fault(file, "data", '"y" has 1 values where its siblings have 2')


class TestStatistics:
    @pytest.mark.parametrize(
        ("claim", "words"),
        [
            ({"min_value": int64(31)}, "minimum is 31, but the data holds 30"),
            ({"max_value": int64(58)}, "maximum is 58, but the data holds 59"),
            ({"max": int64(58)}, "maximum is 58"),
            ({"min_value": int32(30)}, "4 bytes"),
            ({"max_value": int64(60), "is_max_value_exact": True}, "marked as exact"),
            ({"null_count": 1}, "null count is 1, but the data holds 0"),
        ],
    )
    def test_an_untrue_claim(self, claim, words):
        file = numbers()
        file.chunk(0, 1).statistics.update(claim)
        assert_fault(file, "statistics", words, row_group=1)

    def test_loose_bounds_are_no_fault(self):
        file = numbers()
        file.chunk().statistics.update(max_value=int64(99), is_max_value_exact=False)
        assert verify(file)

    @pytest.mark.parametrize("use_dictionary", [False, True])
    @pytest.mark.parametrize(
        "values",
        [
            pa.array([False, True]),
            pa.array([-1, 1], pa.int8()),
            pa.array([1, 2**32 - 1], pa.uint32()),
            pa.array([1, 2**64 - 1], pa.uint64()),
            pa.array([-1.5, 1.5], pa.float32()),
            pa.array([-1.5, 1.5], pa.float16()),
            pa.array([-np.inf, np.inf]),
            pa.array([-1, 1], pa.decimal128(30, 0)),
            pa.array(["az", "aé"]),
            pa.array([b"\x7f", b"\x80"], pa.binary(1)),
        ],
        ids=lambda values: str(values.type),
    )
    def test_each_order(self, values, use_dictionary):
        file = written({"a": values}, use_dictionary=use_dictionary)
        assert verify(file)
        statistics = file.chunk().statistics
        statistics["max_value"] = statistics["min_value"]
        assert_fault(file, "statistics", "the maximum is")

    def test_decimals_of_different_lengths(self):
        field = leaf("a", Type.BYTE_ARRAY, converted_type=Converted.DECIMAL, precision=9, scale=0)
        values = prefixed(b"\xff\x00", b"\x80", b"\x7f", b"\x00\x80")
        file = one_column(field, data_page(values, definitions=[1] * 4))
        file.chunk().set_bounds(b"\xff\xff\x00", b"\x00\x00\x80")
        assert verify(file)
        file.chunk().set_bounds(b"\x80", b"\x00\x80")
        assert_fault(file, "statistics", "minimum is -128, but the data holds -256")

    @pytest.mark.parametrize("use_dictionary", [False, True])
    def test_nans(self, use_dictionary):
        file = written({"a": [NAN, 0.0, NAN, -0.0]}, use_dictionary=use_dictionary)
        file.chunk().statistics.update(nan_count=2, min_value=double(0.0), max_value=double(-0.0))
        assert verify(file)
        file.chunk().statistics.update(max_value=double(NAN))
        assert_note(file, "NaN")
        file.chunk().statistics.update(nan_count=0)
        assert_fault(file, "statistics", "NaN count is 0, but the data holds 2")

    def test_nulls_under_a_null_parent_may_count_or_not(self):
        file = written({"a": [None, {"x": None}, {"x": 1}]}, write_page_index=False)
        for count, is_true in enumerate([False, True, True, False]):
            file.chunk().statistics["null_count"] = count
            assert verify(file).ok == is_true

    def test_in_a_page_header(self):
        wrong = int_page([1, 5], statistics={"min_value": int32(1), "max_value": int32(4)})
        assert_fault(one_column(leaf("a"), int_page([9]), wrong), "statistics", "maximum", page=1)

    def test_an_old_writers_bounds_are_a_note_unless_they_are_wrong(self):
        file = written({"a": ["aé", "az", "b"]}, write_page_index=False)
        file.footer["created_by"] = "parquet-mr version 1.8.1 (build 4aba4dae)"
        assert_note(file, "do not rely")
        file.chunk().statistics["min_value"] = "aé".encode()
        assert_fault(file, "statistics", 'minimum is "aé", but the data holds "az"')

    def test_values_in_messages_are_short_and_printable(self):
        file = written({"a": ["\x1b[2J" + "é" * 500]}, write_page_index=False)
        file.chunk().statistics["min_value"] = b"z"
        (fault,) = verify(file).faults
        assert len(fault.message) < 120 and fault.message.isprintable()


class TestPageIndex:
    @pytest.mark.parametrize(
        ("name", "value", "words"),
        [
            ("min_values", int64(11), "minimum is 11"),
            ("max_values", int64(18), "maximum is 18"),
            ("null_counts", 2, "null count is 2"),
            ("null_pages", True, "all null"),
        ],
    )
    def test_an_untrue_entry(self, name, value, words):
        file = numbers()
        file.chunk().column_index[name][1] = value
        assert_fault(file, "column_index", words, page=1)

    def test_a_nan_count(self):
        file = written({"a": [1.0, NAN]})
        file.chunk().column_index["nan_counts"] = [0]
        assert_fault(file, "column_index", "NaN count", page=0)

    def test_the_boundary_order(self):
        file = numbers()
        file.chunk().column_index["boundary_order"] = BoundaryOrder.DESCENDING
        assert_fault(file, "column_index", "descending", page=1)
        file = written({"a": [1, 2, None, None, 3, 4, 0, 5]}, page_rows=2)
        file.chunk().column_index["boundary_order"] = BoundaryOrder.ASCENDING
        assert_fault(file, "column_index", "ascending", page=3)

    def test_lists_of_other_lengths(self):
        file = numbers()
        file.chunk().column_index["max_values"].pop()
        assert_fault(file, "column_index", "3 pages")

    @pytest.mark.parametrize("field", ["offset", "compressed_page_size", "first_row_index"])
    def test_an_untrue_location(self, field):
        file = numbers()
        file.chunk().offset_index["page_locations"][1][field] += 1
        assert_fault(file, "offset_index", "the index", page=1)

    def test_a_missing_page(self):
        file = numbers()
        file.chunk().column_index = None
        file.chunk().offset_index["page_locations"].pop()
        assert_fault(file, "offset_index", "lists 2 pages")

    @pytest.mark.parametrize("index", ["offset_index", "column_index"])
    def test_an_index_that_cannot_be_parsed(self, index):
        file = numbers()
        data = bytearray(bytes(file))
        data[file.chunk().entry[f"{index}_offset"]] = 0xFF
        assert_fault(data, index, "Thrift")


class TestBloomFilter:
    @pytest.mark.parametrize("use_dictionary", [False, True])
    def test_a_missing_value(self, use_dictionary):
        file = numbers(bloom=True, use_dictionary=use_dictionary)
        meta = file.chunk(0, 1).meta
        end = meta["bloom_filter_offset"] + meta["bloom_filter_length"]
        file.body[end - 32 : end] = bytes(32)
        assert [place[:3] for place in places(file)] == [("bloom_filter", 1, "a")]
        assert "rules out" in verify(file).faults[0].message

    def test_a_damaged_header(self):
        file = numbers(bloom=True)
        file.body[file.chunk().meta["bloom_filter_offset"]] = 0
        assert_fault(file, "bloom_filter", "damaged")

    def test_its_length(self):
        file = numbers(bloom=True)
        file.chunk().meta["bloom_filter_length"] -= 32
        assert_fault(file, "bloom_filter", "the footer gives")
        del file.chunk().meta["bloom_filter_length"]
        assert verify(file).to_dict().items() >= {"ok": True, "bloom_filters": 2}.items()


class TestSorting:
    def file(self, columns, *keys, **options):
        return written(columns, sorting_columns=[pq.SortingColumn(*key) for key in keys], **options)

    @pytest.mark.parametrize(
        ("values", "descending", "nulls_first", "row"),
        [
            ([1, 1, 2, None], False, False, None),
            ([None, 2, 1, 1], True, True, None),
            ([1.0, -0.0, 0.0, NAN], True, False, None),
            ([1, 3, 2], False, False, 2),
            (["b", "a", "c"], True, False, 2),
            ([None, 1], False, False, 1),
            ([1, None], False, True, 1),
            ([*range(4096), 0], False, False, 4096),
        ],
    )
    def test_one_key(self, values, descending, nulls_first, row):
        file = self.file({"a": values}, (0, descending, nulls_first))
        if row is None:
            assert verify(file)
        else:
            assert_fault(file, "sorting", f"row {row} breaks")

    def test_later_keys_order_only_ties(self):
        keys = [(1,), (0, True)]
        assert verify(self.file({"a": [2, 1, 9, 8], "b": [0, 0, 1, 1]}, *keys, page_rows=3))
        wrong = self.file({"a": [2, 1, 8, 9], "b": [0, 0, 1, 1]}, *keys, page_rows=3)
        assert_fault(wrong, "sorting", "9 follows 8")

    def test_a_key_that_is_no_column(self):
        assert_fault(self.file({"a": [1]}, (5,)), "sorting", "column 5", column=None)


def test_reads_each_byte_about_once():
    class Counting(io.BytesIO):
        count = 0

        def read(self, size=-1):
            self.count += size
            return super().read(size)

    data = bytes(written({"a": np.arange(300_000)}, group_rows=100_000))
    source = Counting(data)
    assert lamella.verify(source)
    assert source.count < 1.01 * len(data)


def test_reads_the_footer_once_though_it_scans_nested_columns():
    data = bytes(written({"a": [{"x": 1, "y": [2]}] * 4}, group_rows=2))
    source = Recording(data)
    assert lamella.verify(source)
    assert sum(len(data) - 9 in read for read in source.reads) == 1
