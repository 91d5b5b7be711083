"""`optimize` keeps every row, reads less for its filters, and says truly what it did."""

import os

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lamella
from support.compare import assert_same_table
from support.files import pyarrow_bytes, written
from support.random_data import FLAT_TYPES, pick, random_field, random_table, seeds
from support.reading import Recording, read

ROWS = 200_000


@pytest.fixture(scope="module")
def events():
    rng = np.random.default_rng(0)
    names = np.array([f"name {n}" for n in range(5000)])
    columns = {
        "time": np.arange(ROWS),
        "user": rng.permutation(ROWS) * 1_000_003,
        "order": rng.permutation(ROWS),
        "kind": rng.integers(5, size=ROWS),
        "name": rng.choice(names, ROWS),
    }
    return pa.table(columns | {"device": pa.StructArray.from_arrays([columns["order"]], ["id"])})


@pytest.fixture(scope="module")
def source(events):
    return pyarrow_bytes(events)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out.parquet"


def advice(source, *filters, **options):
    return lamella.optimize(bytes(source), None, filters, dry_run=True, **options).to_dict()


def choices(source, *filters, **options):
    return {c["option"]: c["value"] for c in advice(source, *filters, **options)["choices"]}


def diagnosis(source, *filters):
    return "\n".join(advice(source, *filters)["diagnosis"])


def bytes_read(data, where):
    recording = Recording(data)
    lamella.scan(recording, where=where).to_arrow()
    return recording.bytes_read


def test_a_lookup_reads_far_less(events, source, out):
    where = f"user = {777 * 1_000_003}"
    result = lamella.optimize(source, out, [where, '"order" = 5'])
    report = result.to_dict()
    assert_same_table(pq.read_table(out), events.sort_by("user"))
    assert lamella.verify(out).faults == []
    assert os.listdir(out.parent) == [out.name] and report["files"] == [str(out)]

    assert (report["rows"], report["before"]["bytes"]) == (ROWS, len(source))
    row_groups = pq.read_metadata(out).num_row_groups
    assert report["after"] == {"bytes": out.stat().st_size, "row_groups": row_groups}
    first, second = report["filters"]
    before, after = bytes_read(source, where), bytes_read(out.read_bytes(), where)
    assert (first["rows"], first["before"]["bytes_read"], first["after"]["bytes_read"]) == (
        1,
        before,
        after,
    )
    assert before > 20 * after
    assert second["before"]["bytes_read"] > 4 * second["after"]["bytes_read"]
    assert where in str(result)


@pytest.mark.parametrize(
    ("filters", "sort_by", "bloom_filter"),
    [
        ([], None, None),
        (["user = 0"], "user", None),
        (["user IN (1, 2)", "name = 'name 7'"], "user", "name"),
        (["time < 1000 AND kind = 2"], "kind,time", None),
        (["kind = 2", "user < 1000000000"], "kind,user", None),
        (["time < 90000 AND user < 1000000000"], "user", None),
        (["user = 0 OR name = 'name 7'"], None, "user,name"),
        (["device.id = 5"], "device.id", None),
        (["name LIKE 'name 77%'"], "name", None),
        (["name LIKE '%777%'"], None, None),
        (["user <> 0"], None, None),
        ([f"user IN {tuple(range(0, 3000, 3))}"], "user", None),
        (["NOT (time > 100 OR time < 50) AND kind + 1 > 0"], "time", None),
        (["name IS NULL"], "name", None),
    ],
)
def test_the_order_and_bloom_filters(source, filters, sort_by, bloom_filter):
    chosen = choices(source, *filters)
    assert (chosen.get("sort_by"), chosen.get("bloom_filter")) == (sort_by, bloom_filter)


def test_sizes_follow_the_rows_that_pass(source):
    lookup, wide = choices(source, "user = 0"), choices(source, "time < 49000")
    assert int(lookup["page_bytes"]) < int(wide.get("page_bytes", 2**18))
    assert int(lookup["row_group_rows"]) < ROWS
    assert not {"page_bytes", "row_group_rows"} & choices(source).keys()


def test_lookups_do_without_large_dictionaries(source):
    plain = choices(source, "user = 0")["encodings"].split(",")
    assert "user=plain" in plain and "kind=plain" not in plain
    assert choices(source)["encodings"] == "compatible"


def test_what_the_table_has_is_kept():
    file = written({"a": np.arange(100)}, bloom=True, column_encoding="DELTA_BINARY_PACKED")
    assert choices(file).items() >= {"bloom_filter": "a", "encodings": "modern"}.items()


def test_given_options_override_choices(events, source, out):
    given = {"sort_by": [], "compression": "snappy", "row_group_rows": 2**20}
    report = lamella.optimize(source, out, "user = 0", **given).to_dict()
    chosen = {choice["option"]: choice["value"] for choice in report["choices"]}
    assert not given.keys() & chosen.keys() and chosen["bloom_filter"] == "user"
    assert_same_table(pq.read_table(out), events)
    metadata = pq.read_metadata(out)
    assert (metadata.num_row_groups, metadata.row_group(0).column(0).compression) == (1, "SNAPPY")


def test_a_worse_outcome_is_reported(out):
    data = pyarrow_bytes(
        pa.table({"a": np.arange(20_000)}), compression="zstd", use_dictionary=False
    )
    result = lamella.optimize(data, out, "a = 5", compression="none", page_bytes=2**20)
    (measured,) = result.to_dict()["filters"]
    assert measured["after"]["bytes_read"] > measured["before"]["bytes_read"]
    assert "larger" in str(result)


def test_a_dry_run_writes_nothing(source, out):
    report = lamella.optimize(source, out, "user = 0", dry_run=True).to_dict()
    assert (report["after"], report["filters"][0]["after"], report["files"]) == (None, None, [])
    assert os.listdir(out.parent) == []


class TestDiagnosis:
    def test_a_lookup(self, source):
        said = diagnosis(source, "user = 1000003000")
        for words in [
            "not sorted",
            "no Bloom",
            "no page index",
            "reads whole",
            "overflowed",
            "SNAPPY",
        ]:
            assert words in said

    def test_a_tuned_file_has_none(self, source, out):
        lamella.optimize(source, out, "user = 1000003000")
        assert diagnosis(out.read_bytes(), "user = 1000003000") == ""

    @pytest.mark.parametrize(
        ("where", "words"), [("kind < 4", "no layout"), ("name LIKE '%777%'", "Neither sorting")]
    )
    def test_filters_beyond_help(self, source, where, words):
        assert words in diagnosis(source, where)

    @pytest.mark.parametrize(
        ("options", "words"),
        [
            ({"group_rows": 100}, "Row groups are small"),
            ({"page_rows": 10}, "Pages are small"),
            ({"write_statistics": False}, "no statistics"),
            ({"compression": "none"}, "not compressed"),
            ({"compression": "gzip"}, "slow to decompress"),
        ],
    )
    def test_layouts(self, options, words):
        columns, sound = {"a": np.arange(1000)}, {"compression": "zstd"}
        assert diagnosis(written(columns, **sound)) == ""
        assert words in diagnosis(written(columns, **sound | options))

    def test_large_pages_and_row_groups(self):
        assert "Pages are large" in diagnosis(
            written({"a": [b"x" * 5_000_000]}, compression="zstd")
        )
        nulls = written({"a": pa.nulls(9_000_000)}, group_rows=9_000_000)
        assert "Row groups are large" in diagnosis(nulls)


@pytest.mark.parametrize("seed", seeds(25))
def test_every_type_survives(seed, out):
    rng = np.random.default_rng([seed, 5])
    fields = [random_field(rng, f"c{i}", FLAT_TYPES, depth) for i, depth in enumerate([0, 0, 1, 3])]
    size = pick(rng, [0, 1, 500])
    table = random_table(rng, fields, size).append_column("key", pa.array(rng.permutation(size)))
    lamella.write(table, out)
    expected = read(out)
    lamella.optimize(out, out, "key = 7")
    found = read(out)
    assert found.schema == expected.schema
    for row, key in list(enumerate(expected["key"].to_pylist()))[:20]:
        assert_same_table(found.slice(key, 1), expected.slice(row, 1))
    assert len(found) == size


def test_many_files_become_one(tmp_path, out):
    table = pa.table({"a": [3, 1, 2, 0], "k": list("xxyy")})
    pq.write_to_dataset(table, tmp_path / "in", ["k"])
    lamella.optimize(tmp_path / "in", out, "a = 1")
    assert duckdb.read_parquet(str(out)).fetchall() == [(0, "y"), (1, "x"), (2, "y"), (3, "x")]


def test_a_coerced_unit_is_no_mismatch(out):
    table = pa.table({"a": pa.array([2000, None], pa.timestamp("ns"))})
    lamella.optimize(pyarrow_bytes(table), out, timestamp_unit="us")
    assert pq.read_table(out)["a"].cast(pa.int64()).to_pylist() == [2, None]


def test_a_failure_leaves_the_input_alone(out):
    file = written({"a": range(100)}, write_page_checksum=True)
    file.body[file.chunk().extent[-1]] ^= 1
    out.write_bytes(bytes(file))
    with pytest.raises(lamella.CorruptData, match="checksum"):
        lamella.optimize(out, out)
    assert os.listdir(out.parent) == [out.name] and out.read_bytes() == bytes(file)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"filters": "usr = 1"}, "user"),
        ({"filters": "user ="}, "expected"),
        ({"partition_by": ["kind"]}, "one file"),
        ({"page_bytes": 2**40}, "page_bytes"),
        ({"destination": None}, "destination"),
    ],
)
def test_bad_requests(source, out, options, words):
    with pytest.raises(lamella.InvalidArgument, match=words):
        lamella.optimize(source, **{"destination": out} | options)
    assert os.listdir(out.parent) == []


def test_tuning_for_rows_by_number(source, events, out, tmp_path):
    report = lamella.optimize(source, out, "user = 5", take=True).to_dict()
    assert_same_table(pq.read_table(out), events)
    cost = report["take"]
    assert cost["after"]["bytes_read"] * 10 < cost["before"]["bytes_read"]
    recording = Recording(out.read_bytes())
    assert recording.opened().take([123_456]).to_arrow() == events.take([123_456])
    assert recording.bytes_read < 100_000
    usual = lamella.write(events, tmp_path / "usual.parquet").bytes
    assert cost["size_ratio"] == pytest.approx(out.stat().st_size / usual, rel=0.01)
    assert advice(source)["take"] is None
    assert advice(pyarrow_bytes(events[:0]), take=True)["take"] is None
