"""A scan's splits give its rows in order, here and after a trip through a pickle."""

import copy
import datetime as dt
import io
import math
import os
import pickle
import shutil
import subprocess
import sys
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lamella
from support.compare import assert_same_table
from support.datasets import NULL, put
from support.random_data import COMMON_TYPES, pick, random_field, random_table, seeds
from support.random_files import by_pyarrow
from support.random_filters import random_filter
from support.random_scans import random_options, random_request


def sent(scan):
    return pickle.loads(pickle.dumps(scan))


def check_splits(scan, n):
    """Returns the splits."""
    expected, splits = scan.to_arrow(), scan.splits(n)
    assert 1 <= len(splits) <= (n or math.inf)
    for pieces in (splits, sent(splits)):
        assert all(piece.schema == scan.schema for piece in pieces)
        batches = [pa.record_batch(batch) for piece in pieces for batch in piece.batches()]
        assert_same_table(pa.Table.from_batches(batches, expected.schema), expected)
        assert sum(piece.count() for piece in pieces) == len(expected)
    return splits


def planned_bytes(scan):
    groups = scan.plan().row_groups
    return sum(part.length for group in groups for leaf in group.columns for part in leaf.bytes)


@pytest.fixture
def days(tmp_path):
    """Four partitions of 100 rows, in row groups of 25. The columns change over time."""
    for day in range(4):
        ids = range(100 * day, 100 * day + 100)
        columns = {"id": pa.array(ids, pa.int16() if day < 2 else pa.int64())}
        columns |= {"note": [f"n{n % 7}" for n in ids]} if day == 3 else {}
        name = "day=x" if day == 3 else f"day={day}"
        put(tmp_path / "days" / name / "t.parquet", columns, row_group_size=25)
    return tmp_path / "days"


@pytest.mark.parametrize("seed", seeds(40))
def test_any_request(seed, tmp_path):
    rng = np.random.default_rng(seed)
    kinds = ["struct", "list"]
    fields = [random_field(rng, f"c{i}", COMMON_TYPES, pick(rng, [0, 0, 1]), kinds) for i in (0, 1)]
    table = random_table(rng, fields, pick(rng, [1, 30, 500, 3000]))
    ends = [0, *sorted(rng.integers(len(table) + 1, size=rng.integers(4))), len(table)]
    for number in range(len(ends) - 1):
        (folder := tmp_path / f"k={number}").mkdir()
        (folder / "t").write_bytes(by_pyarrow(rng, table[ends[number] : ends[number + 1]]))
    for _ in range(3):
        request = random_request(rng, table) | random_options(rng, len(table))
        request["where"] = pick(rng, [None, "k <> 1", random_filter(rng, table, depth=1)])
        request["filename_column"] = pick(rng, [None, "file"])
        scan = lamella.scan(tmp_path, **request)
        splits = check_splits(scan, pick(rng, [None, 1, 2, 3, 7]))
        check_splits(sent(splits[-1]), 2)


class TestWhatIsDivided:
    @pytest.mark.parametrize(
        "make",
        [
            lambda scan: (
                scan.select("id", twice="id * 2").select(more="twice + 1").filter("more>9")
            ),
            lambda scan: scan.limit(300, 30).filter("id % 3 = 0"),
            lambda scan: scan.select(a="id + 1").select(b="a * a").limit(300, 30).limit(None, 5),
            lambda scan: scan.filter("row % 2 = 0 AND file LIKE '%day=%'"),
            lambda scan: scan.select("day"),
            lambda scan: scan.select(),
        ],
    )
    def test_steps_that_go_row_by_row(self, days, make):
        scan = make(lamella.scan(days, row_number_column="row", filename_column="file"))
        assert len(check_splits(scan, 5)) == 5

    def test_sql(self, days):
        sql = "SELECT id + ? AS n, upper(note) FROM t WHERE day IN ? AND id % 2 = 0"
        scan = lamella.query(sql, [1, ["1", "x"]], {"t": days})
        assert len(check_splits(scan, 4)) == 4

    @pytest.mark.parametrize(
        "make",
        [
            lambda scan: scan.aggregate("count(DISTINCT note)", "sum(id) FILTER (WHERE id > 9)"),
            lambda scan: scan.group_by("day").aggregate(n="count(*)").order_by("day"),
            lambda scan: scan.select("note").distinct().order_by("note NULLS FIRST"),
            lambda scan: scan.order_by("id DESC"),
            lambda scan: scan.order_by("note").limit(7, 2),
            lambda scan: scan.filter("id % 2 = 0").limit(150),
            lambda scan: scan.filter("id % 2 = 0").select(a="-id").select(b="-a").limit(None, 9),
        ],
    )
    def test_others_stay_in_one_piece(self, days, make):
        assert len(check_splits(make(lamella.scan(days)), 5)) == 1

    def test_a_split_takes_further_steps(self, days):
        splits = lamella.scan(days, row_number_column="row").splits(3)
        for split in splits:
            ids = split.to_arrow()["id"].to_pylist()
            top = sent(split.order_by("id DESC").limit(2)).to_arrow()
            assert top["id"].to_pylist() == top["row"].to_pylist() == ids[:-3:-1]
            sums = sent(split.aggregate(n="count(*)", low="min(id)", high="max(id)"))
            assert sums.to_arrow().to_pylist() == [{"n": len(ids), "low": ids[0], "high": ids[-1]}]

    def test_no_rows_give_one_split_with_the_columns(self, days):
        [split] = check_splits(lamella.scan(days, where="id < 0"), 3)
        assert split.schema.names == ["id", "note", "day"]

    @pytest.mark.parametrize("n", [0, -1, 1.5, True])
    def test_a_bad_count(self, days, n):
        with pytest.raises(lamella.InvalidArgument, match="n must be"):
            lamella.scan(days).splits(n)


class TestBalance:
    def test_by_the_bytes_of_the_columns_that_are_read(self, tmp_path):
        rng = np.random.default_rng(0)
        for number in range(12):
            sizes = {"a": 1000 if number < 4 else 10, "b": 10 if number < 8 else 1000}
            columns = {name: [rng.bytes(size) for _ in range(400)] for name, size in sizes.items()}
            lamella.write(pa.table(columns), tmp_path / f"{number:02}", **self.SMALL_PAGES)
        for name in "ab":
            scan = lamella.scan(tmp_path, [name])
            for n in (2, 3, 7):
                shares = [planned_bytes(split) for split in check_splits(scan, n)]
                assert len(shares) == n and max(shares) < 1.35 * min(shares), shares
                assert sum(shares) < 1.1 * planned_bytes(scan)

    SMALL_PAGES = {"page_bytes": 8000, "sub_batch_rows": 8}  # noqa: RUF012

    def test_only_what_pruning_leaves(self, days):
        splits = lamella.scan(days, where="id BETWEEN 150 AND 249").splits(4)
        assert [split.count() for split in splits] == [25] * 4

    def test_by_default_row_groups_stay_whole(self, days):
        assert [split.count() for split in lamella.scan(days, ["day"]).splits()] == [25] * 16
        assert len(lamella.scan(days, limit=25).splits()) == 1

    def test_never_more_splits_than_rows(self, days):
        assert len(check_splits(lamella.scan(days, rows=[3, 4, 399]), 2**40)) == 3

    def test_a_remote_chunk_without_an_index_is_not_cut(self, bucket):
        for has_index in (False, True):
            sink = io.BytesIO()
            pq.write_table(pa.table({"x": range(100)}), sink, write_page_index=has_index)
            url = bucket.put("t", sink.getvalue())
            scan = lamella.scan(url, storage_options=bucket.options)
            assert len(check_splits(scan, 4)) == (4 if has_index else 1)


class TestPickles:
    def test_a_split_needs_no_other_file(self, days):
        scan = lamella.scan(days, row_number_column="row", filename_column="file")
        pickled, expected = pickle.dumps(scan.splits(16)[5]), scan.to_arrow()
        for name in ("day=0", "day=2", "day=x"):
            shutil.rmtree(days / name)
        (days / "day=1" / "new.parquet").write_bytes(b"damaged")
        got = pickle.loads(pickled).to_arrow()
        assert len(got) > 0 and got.equals(expected.slice(got["id"][0].as_py(), len(got)))

    def test_its_size_does_not_grow_with_the_table(self, tmp_path):
        lamella.write(pa.table({"k": range(300), "x": range(300)}), tmp_path, partition_by=["k"])
        assert max(len(pickle.dumps(split)) for split in lamella.scan(tmp_path).splits(300)) < 600

    def test_another_process_in_another_directory(self, days, monkeypatch):
        monkeypatch.chdir(days.parent)
        scan = lamella.scan("days", ["id"], "id % 50 = 0", filename_column="file")
        code = (
            "import pickle, sys\n"
            "for split in pickle.load(sys.stdin.buffer):\n"
            "    for batch in split.batches(): print(*batch.to_numpy()['file'])"
        )
        monkeypatch.setenv("PYTHONPATH", os.path.dirname(lamella.__path__[0]))
        pickled = pickle.dumps(scan.splits(3))
        printed = subprocess.check_output([sys.executable, "-c", code], input=pickled, cwd="/")
        assert printed.decode().split() == scan.to_arrow()["file"].to_pylist()

    def test_nothing_is_opened_before_its_first_use(self, days):
        pickled = pickle.dumps(lamella.scan(days))
        shutil.rmtree(days)
        scan = pickle.loads(pickled)
        assert pickle.dumps(scan) == pickled and "not opened" in repr(scan)
        with pytest.raises(FileNotFoundError, match="day="):
            scan.count()

    @pytest.mark.parametrize(
        "value",
        [
            *(None, True, -5, 2**63, 0.1, -math.inf, Decimal("-1.50"), "é'", b"\xff"),
            *(dt.date(1900, 1, 2), dt.time(1, 2, 3), dt.datetime(1960, 1, 2, 3), dt.timedelta(-3)),
        ],
        ids=repr,
    )
    def test_parameters(self, days, value):
        sql = "SELECT ? AS v, CAST(id AS DECIMAL(9,2)), DATE '2020-01-31' + INTERVAL 1 MONTH FROM t"
        check_splits(lamella.query(sql, [value], {"t": days}), 1)

    @pytest.mark.parametrize(
        ("kind", "text"),
        [
            (pa.bool_(), "true"),
            (pa.float32(), "-0.5"),
            (pa.decimal128(9, 2), "1.25"),
            (pa.timestamp("ms", "UTC"), "2024-01-02 03%3A04%3A05"),
            (pa.string_view(), "more than twelve bytes"),
            (pa.binary(2), "ab"),
            (pa.dictionary(pa.int8(), pa.string()), "a"),
        ],
        ids=str,
    )
    def test_partition_values(self, tmp_path, kind, text):
        for name in (text, NULL):
            put(tmp_path / f"k={name}" / "t", [1])
        scan = lamella.scan(tmp_path, partition_types={"k": kind})
        read_as = kind.value_type if pa.types.is_dictionary(kind) else kind
        assert len(check_splits(scan, 2)) == 2 and scan.to_arrow()["k"].type == read_as

    def test_a_long_chain_of_conditions(self, days):
        check_splits(
            lamella.scan(days, where=" OR ".join(f"id = {n}" for n in range(0, 9000, 7))), 2
        )

    def test_an_error_still_points_at_its_place(self, days):
        scan = sent(lamella.scan(days, where="id >= 0 AND CAST(note AS INT) > 0"))
        with pytest.raises(lamella.Error, match=r"AND CAST\(note AS INT\) > 0\n +\^"):
            scan.count()

    def test_options_go_along_but_progress_does_not(self, days):
        scan = sent(lamella.scan(days, batch_rows=7, progress=lambda done, total: done / 0))
        assert len(next(scan.batches())) == 7 and scan.count() == 400

    def test_bytes_go_along(self, days):
        files = sorted(days.glob("*/*"))
        check_splits(lamella.scan([files[0].read_bytes(), files[1], files[2].read_bytes()]), 5)

    def test_a_file_object_is_refused(self, days):
        with (days / "day=0" / "t.parquet").open("rb") as file:
            scan = lamella.scan(file)
            assert sum(split.count() for split in copy.deepcopy(scan).splits(3)) == 100
            with pytest.raises(lamella.Unsupported, match="scan its path"):
                pickle.dumps(scan)

    def test_damage_and_other_versions_are_refused(self, days):
        revive, [serialized] = lamella.scan(days, where="id > 5").__reduce__()
        data = serialized.description

        def make(description):
            return revive(serialized._replace(description=description))

        for place in range(len(data)):
            flipped = data[:place] + bytes([data[place] ^ 1]) + data[place + 1 :]
            for damaged in (flipped, data[:place]):
                with pytest.raises(lamella.InvalidArgument, match="serialized"):
                    make(damaged).count()
        with pytest.raises(lamella.InvalidArgument, match="another version"):
            make(data.replace(lamella.__version__.encode(), b"0.0.0", 1)).count()


class TestChangedFiles:
    """Each would otherwise lose or repeat rows."""

    PLAIN = {"compression": "none", "use_dictionary": False}  # noqa: RUF012

    def test_other_rows_under_the_same_footer(self, tmp_path):
        path = put(tmp_path / "t", [1, 2, 3, 4], **self.PLAIN)
        os.utime(path, (0, 0))
        split = sent(lamella.scan(path).splits(2)[1])
        put(path, [4, 3, 2, 1], **self.PLAIN)
        with pytest.raises(lamella.IoError, match="changed since the scan was planned") as raised:
            split.to_arrow()
        assert raised.value.file == str(path)

    @pytest.mark.parametrize("rows", [[1, 2, 3, 5], [1, 2, 3]])
    def test_another_footer_with_the_same_time(self, tmp_path, rows):
        path = put(tmp_path / "t", [1, 2, 3, 4], **self.PLAIN)
        os.utime(path, (0, 0))
        scan = sent(lamella.scan(path))
        os.utime(put(path, rows, **self.PLAIN), (0, 0))
        with pytest.raises(lamella.IoError, match="changed since"):
            scan.count()

    def test_an_object(self, bucket, tmp_path):
        url = bucket.put("t", put(tmp_path / "t", [1, 2, 3, 4], **self.PLAIN).read_bytes())
        scan = sent(lamella.scan(url, storage_options=bucket.options))
        bucket.put("t", put(tmp_path / "t", [4, 3, 2, 1], **self.PLAIN).read_bytes())
        with pytest.raises(lamella.IoError, match="changed since"):
            scan.count()


class TestRemote:
    def test_one_request_opens_a_split(self, bucket, s3_proxy):
        options = bucket.options | {"endpoint": s3_proxy.url}
        table = pa.table({"k": [1, 2, 3], "x": [4, 5, 6]})
        lamella.write(table, bucket.url("t/"), partition_by=["k"], storage_options=options)
        split = sent(lamella.scan(bucket.url("t/"), storage_options=options).splits(3)[1])
        s3_proxy.forget()
        assert split.to_arrow().to_pylist() == [{"x": 5, "k": 2}]
        assert [request.target.count("k%3D2") for request in s3_proxy.requests] == [1]

    def test_keys_from_the_environment_stay_behind(self, bucket, monkeypatch):
        options = bucket.options
        lamella.write(pa.table({"x": [1]}), bucket.url("t"), storage_options=options)
        with monkeypatch.context() as patch:
            patch.setenv("AWS_ACCESS_KEY_ID", options.pop("access_key"))
            patch.setenv("AWS_SECRET_ACCESS_KEY", options.pop("secret_key"))
            pickled = pickle.dumps(lamella.scan(bucket.url("t"), storage_options=options))
            assert pickle.loads(pickled).count() == 1
        with pytest.raises(PermissionError, match="no credentials"):
            pickle.loads(pickled).count()
