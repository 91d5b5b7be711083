"""Rows by number: right whatever the cache holds, and cheap the second time."""

import errno
import os
import pickle
from concurrent.futures import ThreadPoolExecutor

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lamella
from support.compare import assert_same_values
from support.files import File, pyarrow_bytes
from support.proxy import s3_error
from support.random_data import COMMON_TYPES, pick, random_field, random_table, seeds
from support.random_files import by_pyarrow
from support.random_scans import take
from support.reading import Recording
from support.remote import is_read

ROWS = 120_000


def make_table():
    rng = np.random.default_rng(0)
    offsets = np.concatenate([[0], np.cumsum(rng.integers(0, 4, ROWS))]).astype(np.int32)
    return pa.table(
        {
            "id": np.arange(ROWS),
            "hash": rng.integers(0, 2**63, ROWS),
            "x": pa.array(rng.random(ROWS), mask=rng.random(ROWS) < 0.1),
            "s": pa.array([f"a word of some length {i}" for i in range(900)]).take(
                rng.integers(0, 900, ROWS)
            ),
            "tags": pa.ListArray.from_arrays(offsets, rng.integers(0, 2**40, offsets[-1])),
        }
    )


TABLE = make_table()
WRITERS = {
    "lamella": lambda path: lamella.write(TABLE, path, row_group_rows=50_000),
    "lamella v2": lambda path: lamella.write(TABLE, path, page_version=2),
    "pyarrow": lambda path: pq.write_table(TABLE, path, row_group_size=50_000),
    "small pages": lambda path: pq.write_table(TABLE, path, data_page_size=4096),
}


@pytest.fixture(scope="module", params=WRITERS)
def path(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("take") / "t.parquet"
    WRITERS[request.param](path)
    return path


def check(dataset, rows, columns=None):
    expected = TABLE.select(columns or TABLE.column_names).take(rows)
    assert_same_values(dataset.take(rows, columns).to_arrow(), expected)


@pytest.mark.parametrize("cache_bytes", [None, 0, 300_000])
def test_one_take_after_another(path, cache_bytes):
    rng = np.random.default_rng(1)
    dataset = lamella.open(path, page_cache_bytes=cache_bytes)
    for count in [1, 1, 40, 1, 3, 300, 1]:
        check(dataset, rng.integers(0, ROWS, count), pick(rng, [None, None, ["tags", "s"], ["x"]]))
    check(dataset, [0, 49_999, 50_000, ROWS - 1])


@pytest.mark.parametrize("seed", seeds(25))
def test_random_tables_under_random_options(seed):
    rng = np.random.default_rng([seed, 25])
    fields = [random_field(rng, f"c{i}", COMMON_TYPES, pick(rng, [0, 0, 2])) for i in range(3)]
    table = random_table(rng, fields, pick(rng, [1, 70, 3000]))
    dataset = lamella.open(
        by_pyarrow(rng, table),
        page_cache_bytes=pick(rng, [None, 5000]),
        strings=pick(rng, ["plain", "view", "dictionary"]),
        batch_rows=pick(rng, [None, 7]),
        threads=pick(rng, [1, 3]),
    )
    for count in (1, 5, 100, 2):
        rows = rng.integers(len(table), size=count)
        rows = np.unique(rows) if rng.random() < 0.5 else rows
        found = dataset.take(rows).to_arrow()
        found.validate(full=True)
        assert_same_values(found, take(table, rows))


def test_too_many_rows_for_a_lookup(path):
    check(lamella.open(path), np.random.default_rng(2).permutation(ROWS)[:70_000])
    check(lamella.open(path, memory_limit="8MiB"), np.arange(60_000, 0, -2))


def test_a_directory_with_partitions_and_missing_columns(tmp_path):
    for key, columns in enumerate([{"a": [1, 2], "b": ["x", "y"]}, {"a": []}, {"a": [3, 4, 5]}]):
        (tmp_path / f"k={key}").mkdir()
        table = pa.table(columns | {"a": pa.array(columns["a"], pa.int64())})
        pq.write_table(table, tmp_path / f"k={key}" / "t.parquet")
    dataset = lamella.open(tmp_path, row_number_column="n")
    for _ in range(2):
        assert dataset.take([4, 1, 2, 1]).to_arrow().to_pydict() == {
            "a": [5, 2, 3, 2],
            "b": [None, "y", None, "y"],
            "k": [2, 0, 2, 0],
            "n": [4, 1, 2, 1],
        }
    assert dataset.take([3, 0], ["k"]).to_arrow().to_pydict() == {"k": [2, 0], "n": [3, 0]}


@pytest.mark.parametrize("columns", [["n"], ["a", "n"], ["n", "a"], ["b", "n", "a"]], ids=str)
def test_the_row_numbers_stand_where_they_are_named(columns):
    table = pa.table({"a": [5, 6, 7], "b": ["x", "y", "z"]})
    dataset = lamella.open(pyarrow_bytes(table), row_number_column="n")
    expected = table.append_column("n", [[0, 1, 2]]).select(columns)
    assert_same_values(dataset.take([2, 0, 2], columns).to_arrow(), expected.take([2, 0, 2]))
    assert_same_values(dataset.scan(columns, "a > 5").to_arrow(), expected[1:])


def test_indices_with_nulls_or_of_two_dimensions_are_refused():
    dataset = lamella.open(pyarrow_bytes(TABLE[:3]))
    for indices in (pa.array([1, None]), pa.chunked_array([[1], [None, 2]])):
        with pytest.raises(lamella.InvalidArgument, match="indices must not hold nulls"):
            dataset.take(indices)
    with pytest.raises(TypeError, match="one dimension"):
        dataset.take(np.array([[1, 2]]))


def test_a_shredded_variant(tmp_path):
    path = tmp_path / "t.parquet"
    rows = "SELECT {'a': i, 'b': 'x' || i}::VARIANT AS v FROM range(5000) t(i)"
    duckdb.sql(f"COPY ({rows}) TO '{path}'")
    dataset = lamella.open(path)
    for numbers in ([4000, 3, 3], [17]):
        found = lamella.scan(dataset.take(numbers)).select(["v.a::BIGINT AS a"]).to_arrow()
        assert found["a"].to_pylist() == numbers


def test_an_unknown_column_is_refused_at_once(path):
    with pytest.raises(lamella.InvalidArgument, match="missing"):
        lamella.open(path).take([0], ["missing"])


class TestCache:
    def test_rows_that_were_taken_cost_no_read(self, path):
        file, rows = Recording(path.read_bytes()), [77_777, 5, 100_000]
        dataset = file.opened()
        for _ in range(2):  # The first call may stop decompressing at its rows.
            check(dataset, rows)
        assert file.bytes_read > 0
        file.reads.clear()
        check(dataset, rows)
        check(dataset, rows, ["s"])
        assert file.bytes_read == 0

    @pytest.mark.parametrize("limit", [{"page_cache_bytes": "1MiB"}, {"memory_limit": "4MiB"}])
    def test_pages_are_dropped_before_indexes_and_dictionaries(self, limit):
        data = pyarrow_bytes(
            TABLE, data_page_size=16_384, use_dictionary=["s"], write_page_index=True
        )
        chunk, file = File.parse(data).chunk(3), Recording(data)
        dataset = file.opened(**limit)
        for row in range(0, ROWS, 1500):
            check(dataset, [row])
        file.reads.clear()
        check(dataset, np.arange(0, ROWS, 1500))
        dictionary = range(chunk.extent.start, chunk.pages[0].start)
        indexes = range(File.parse(data).chunk(4).extent.stop, len(data))
        assert file.bytes_read > len(data) / 2
        assert file.touched([dictionary, indexes]) == []

    def test_going_round_more_pages_than_fit_still_finds_many(self):
        layout = {"data_page_size": 16_384, "use_dictionary": False, "compression": "none"}
        file = Recording(pyarrow_bytes(TABLE.select(["id", "hash"]), **layout))
        size = len(file.getvalue())
        dataset = file.opened(page_cache_bytes=size * 3 // 4, threads=1)
        for _ in range(4):
            file.reads.clear()
            check(dataset, np.arange(0, ROWS, 1500), ["id", "hash"])
        assert 0 < file.bytes_read < size / 2

    def test_a_file_that_is_rewritten_gives_no_old_rows(self, tmp_path):
        path = tmp_path / "t.parquet"
        pq.write_table(pa.table({"a": [1] * 200}), path)
        dataset = lamella.open(path)
        assert dataset.take([199]).to_arrow()["a"].to_pylist() == [1]
        pq.write_table(pa.table({"a": [7] * 200}), path)
        with pytest.raises(lamella.IoError, match="changed after it was opened") as raised:
            dataset.take([199]).to_arrow()
        assert raised.value.errno == errno.ESTALE

    def test_a_damaged_page_fails_every_time_and_alone(self, tmp_path):
        path = tmp_path / "t.parquet"
        lamella.write(TABLE.select(["hash"]), path)
        data = bytearray(path.read_bytes())
        data[File.parse(bytes(data)).chunk().pages[0].stop - 1] ^= 1
        dataset = lamella.open(bytes(data))
        for _ in range(2):
            with pytest.raises(lamella.CorruptData, match=r'"hash", page 0.*checksum'):
                dataset.take([0]).to_arrow()
            check(dataset, [ROWS - 1], ["hash"])

    def test_threads_share_it(self, path):
        dataset = lamella.open(path, page_cache_bytes="2MiB")
        draws = [np.random.default_rng(seed).integers(0, ROWS, 1 + seed % 5) for seed in range(40)]
        with ThreadPoolExecutor(4) as pool:
            found = list(pool.map(lambda rows: dataset.take(rows).to_arrow(), draws))
        assert_same_values(pa.concat_tables(found), TABLE.take(np.concatenate(draws)))

    @pytest.mark.filterwarnings("ignore:.*fork")
    def test_other_processes_start_afresh(self, path):
        dataset = lamella.open(path)
        check(dataset, np.arange(0, ROWS, 999))
        check(pickle.loads(pickle.dumps(dataset)), [9, 0])
        if (child := os.fork()) == 0:
            try:
                ids = next(dataset.take(range(ROWS - 1, 0, -999)).batches()).to_numpy()["id"]
                os._exit(ids.tolist() != list(range(ROWS - 1, 0, -999)))
            finally:
                os._exit(2)
        assert os.waitpid(child, 0)[1] == 0


class TestRemote:
    @pytest.fixture
    def urls(self, nginx, web_proxy, path):
        return [web_proxy.url + nginx.put(path.read_bytes()) for _ in range(2)]

    def test_requests_go_out_together_and_once(self, web_proxy, urls):
        dataset = lamella.open(urls)
        rows = np.array([ROWS + 20_123, 70_123, 7, 2 * ROWS - 50])
        web_proxy.forget()
        # Long enough for requests that were sent together to arrive before any is answered.
        web_proxy.latency = 0.25
        assert_same_values(dataset.take(rows).to_arrow(), TABLE.take(rows % ROWS))
        assert web_proxy.round_trips == 1
        web_proxy.forget()
        assert_same_values(dataset.take(rows).to_arrow(), TABLE.take(rows % ROWS))
        assert not web_proxy.requests

    def test_a_failure_is_not_remembered(self, web_proxy, urls):
        dataset = lamella.open(urls, storage_options={"retries": 0})
        web_proxy.tamper(lambda request: s3_error(403, "AccessDenied"), when=is_read, times=1)
        with pytest.raises(lamella.IoError):
            dataset.take([5]).to_arrow()
        check(dataset, [5])
