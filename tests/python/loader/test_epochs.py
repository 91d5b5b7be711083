"""A loader gives every row once, in an order that only the table and its arguments decide."""

import itertools
import json
import pickle
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

import lamella
from support import lakes
from support.clouds import ranged
from support.compare import assert_same_values
from support.files import pyarrow_bytes
from support.proxy import Proxy
from support.random_data import COMMON_TYPES, pick, random_field, random_table, seeds

ROWS = 20_011
TABLE = pa.table({"id": np.arange(ROWS), "text": [f"row {i}" for i in range(ROWS)]})
DATA = pyarrow_bytes(TABLE, row_group_size=7000, max_rows_per_page=300)
# An epoch has about eight windows.
SMALL = {"shuffle_bytes": 100_000}
FILTERS = {
    None: range(ROWS),
    "id % 3 = 1": range(1, ROWS, 3),
    "id BETWEEN 6500 AND 7600": range(6500, 7601),
    "id < 0": [],
}


def loader(batch_rows=100, source=DATA, **arguments):
    return lamella.open(source).loader(batch_rows, **SMALL | arguments)


def batch_ids(batches):
    return [batch.column("id").to_numpy().tolist() for batch in batches]


def ids(batches):
    return list(itertools.chain(*batch_ids(batches)))


def table_of(batches):
    return pa.Table.from_batches([batch.to_arrow() for batch in batches])


@pytest.mark.parametrize("where", FILTERS)
def test_an_epoch_has_each_passing_row_once_in_full_batches(where):
    epoch, passing = loader(where=where), list(FILTERS[where])
    batches = batch_ids(epoch)
    assert sorted(itertools.chain(*batches)) == passing
    assert (len(epoch), epoch.row_count) == (len(batches), len(passing))
    assert all(len(batch) == 100 for batch in batches[:-1])
    assert ids(loader(where=where, shuffle=False)) == passing


@pytest.mark.parametrize("seed", seeds(25))
def test_rows_of_any_type_stay_whole(seed):
    rng = np.random.default_rng(seed)
    size = int(pick(rng, [1, 70, 1500]))
    fields = [random_field(rng, f"c{i}", COMMON_TYPES, rng.integers(3)) for i in range(4)]
    table = random_table(rng, fields, size).append_column("id", [np.arange(size)])
    data = pyarrow_bytes(table, row_group_size=pick(rng, [33, 5000]), max_rows_per_page=50)
    dataset = lamella.open(data, strings=pick(rng, ["plain", "view", "dictionary"]))
    rows = table_of(
        dataset.loader(pick(rng, [1, 7, 64]), seed=seed, shuffle_bytes=pick(rng, [20_000, None]))
    )
    assert sorted(rows["id"].to_pylist()) == list(range(size))
    assert_same_values(rows, pq.read_table(pa.BufferReader(data)).take(rows["id"]))


def test_the_order_follows_the_seed_and_the_epoch_but_not_the_threads():
    first = ids(loader(seed=5))
    for options in ({"threads": 1}, {"threads": 7, "batch_rows": 37, "strategy": "eager"}):
        assert ids(lamella.open(DATA, **options).loader(100, seed=5, **SMALL)) == first
    again = loader(seed=5)
    assert ids(again) == ids(again) == first != ids(loader(seed=6))
    again.set_epoch(1)
    assert first != ids(again) != ids(loader(seed=6))


@pytest.mark.parametrize("row_group_size", [100, 200_000])
@pytest.mark.parametrize("world_size", [1, 4])
def test_each_batch_of_a_sorted_table_draws_from_all_over_it(row_group_size, world_size):
    size = 200_000
    data = pyarrow_bytes(pa.table({"id": np.arange(size)}), row_group_size=row_group_size)
    epoch = loader(250, data, shuffle_bytes=300_000, world_size=world_size, rank=world_size - 1)
    order = np.array(batch_ids(epoch))
    assert min(len(set(batch * 10 // size)) for batch in order) == 10
    assert abs(np.corrcoef(np.arange(order.size), order.ravel())[0, 1]) < 0.03
    assert np.mean(np.diff(np.sort(order), axis=1) == 1) < 0.07


def test_any_row_of_a_small_table_is_as_likely_to_come_first():
    epoch, counts = loader(4, pyarrow_bytes(TABLE[:12])), np.zeros(12)
    for number in range(600):
        epoch.set_epoch(number)
        counts[ids(epoch)[0]] += 1
    assert np.sum((counts - 50) ** 2 / 50) < 31.3  # The chi-square test, at 0.1%.


@pytest.mark.parametrize("where", FILTERS)
@pytest.mark.parametrize("shuffle", [True, False])
def test_shares_are_disjoint_and_equal_but_for_the_remainder(where, shuffle):
    passing = list(FILTERS[where])
    shared = {"where": where, "shuffle": shuffle, "world_size": 7}
    equal = [ids(loader(rank=rank, **shared)) for rank in range(7)]
    assert {len(share) for share in equal} == {len(passing) // 7}
    assert len(set(passing) - set(itertools.chain(*equal))) == len(passing) % 7

    whole = [ids(loader(rank=rank, equal_shares=False, **shared)) for rank in range(7)]
    assert [len(share) for share in whole] == [len(passing[rank::7]) for rank in range(7)]
    assert sorted(itertools.chain(*whole)) == passing


def test_each_epoch_has_other_shares_and_another_remainder():
    ranks, left_out, firsts = [loader(rank=rank, world_size=3) for rank in range(3)], set(), set()
    for number in range(4):
        for rank in ranks:
            rank.set_epoch(number)
        shares = [frozenset(ids(rank)) for rank in ranks]
        left_out |= set(range(ROWS)).difference(*shares)
        firsts.add(shares[0])
    assert len(left_out) > ROWS % 3 and len(firsts) == 4


def test_drop_last_leaves_only_full_batches():
    assert [len(batch) for batch in loader(1000, drop_last=True)] == [1000] * 20


@pytest.mark.parametrize("workers", [2, 5, 40])
@pytest.mark.parametrize("where", [None, "id % 3 = 1"])
def test_workers_take_turns_at_their_ranks_share(workers, where):
    """This is what lamella.torch relies on, whose own tests are slow ones."""
    epoch = loader(300, where=where, rank=1, world_size=2)

    def turns(done):
        parts = [
            batch_ids(epoch._batches(0, done, (done + place) % workers, workers))
            for place in range(workers)
        ]
        return [batch for turn in itertools.zip_longest(*parts) for batch in turn if batch]

    batches = turns(0)
    assert [len(batch) for batch in batches] == [len(batch) for batch in epoch]
    assert sorted(itertools.chain(*batches)) == sorted(ids(epoch))
    assert turns(7) == batches[7:]


@pytest.mark.parametrize("where", [None, "id % 3 = 1"])
@pytest.mark.parametrize("batch_rows", [13, 500])
def test_a_state_resumes_at_the_very_next_row(where, batch_rows):
    epoch = loader(batch_rows, where=where, seed=3)
    epoch.set_epoch(2)
    states, batches = [epoch.state_dict()], []
    for batch in epoch:
        batches += batch_ids([batch])
        states.append(epoch.state_dict())
    for done in {0, 1, 5, len(batches) // 2, len(batches) - 1, len(batches)}:
        text = json.dumps(states[done])
        resumed = loader(batch_rows, where=where, seed=3)
        resumed.load_state_dict(json.loads(text))
        resumed.set_epoch(2)
        assert len(text) < 300 and resumed.state_dict() == states[done]
        assert batch_ids(resumed) == batches[done:]
        assert resumed.state_dict() == states[-1]
    assert batch_ids(resumed) == batches


def test_one_ranks_state_serves_the_others_and_a_table_that_has_moved(tmp_path):
    (tmp_path / "moved.parquet").write_bytes(DATA)
    first, second = loader(world_size=2), loader(100, tmp_path, rank=1, world_size=2)
    next(iter(first))
    whole = batch_ids(second)
    second.load_state_dict(first.state_dict())
    assert batch_ids(second) == whole[1:]
    second.load_state_dict(first.state_dict())
    second.set_epoch(1)
    assert len(batch_ids(second)) == len(whole)


def test_a_loaded_place_outlasts_a_peek_and_ends_with_its_epoch():
    first, resumed = loader(), loader()
    whole = batch_ids(first)
    next(iter(first))
    resumed.load_state_dict(first.state_dict())
    iter(resumed)
    assert batch_ids([next(iter(resumed))]) == whole[1:2]
    assert batch_ids(pickle.loads(pickle.dumps(resumed))) == whole[1:]
    assert batch_ids(itertools.islice(resumed, len(whole) - 1)) == whole[1:]
    assert batch_ids(resumed) == whole


def test_the_last_state_of_a_longer_share_ends_a_shorter_one():
    shared = {"source": pyarrow_bytes(TABLE[:100]), "world_size": 3, "equal_shares": False}
    longer, shorter = loader(3, rank=0, **shared), loader(3, rank=2, **shared)
    assert (len(list(longer)), len(shorter)) == (12, 11)
    shorter.load_state_dict(longer.state_dict())
    assert (len(ids(shorter)), len(ids(shorter))) == (0, 33)


@pytest.mark.parametrize(("name", "value"), [("world_size", 4), ("drop_last", True)])
def test_too_few_rows_for_any_batch_draw_a_warning(name, value):
    with pytest.warns(lamella.DataWarning, match="3 rows are too few"):
        assert len(loader(where="id < 3", **{name: value})) == 0


def test_a_write_of_an_epoch_knows_the_tables_files(tmp_path):
    """C++ can hand the batches to a writer, which must know their files and keys."""
    (tmp_path / "t.parquet").write_bytes(DATA)
    epoch = loader(source=tmp_path)._native
    rows = lamella.Rows(lambda: epoch, lambda: epoch.batches(0, 0, 0, 1))
    with pytest.raises(lamella.InvalidArgument, match="twice"):
        rows.write(tmp_path / "copy.parquet")


@pytest.mark.parametrize(
    ("other", "message"),
    [
        ({"seed": 1}, "seed=0, not 1"),
        ({"batch_rows": 50}, "batch_rows=100, not 50"),
        ({"world_size": 2}, "world_size=1, not 2"),
        ({"shuffle": False}, "shuffle=True, not False"),
        ({"columns": ["id"]}, "other columns"),
        ({"params": [-2]}, "another filter"),
        ({"shuffle_bytes": "1MiB"}, "shuffle_bytes=100000, not 1048576"),
        ({"source": DATA.replace(b"row 9999", b"row 9998")}, "another table"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_state_from_another_loader_is_refused(other, message):
    same = {"where": "id > ?", "params": [-1]}
    with pytest.raises(lamella.InvalidArgument, match=message):
        loader(**same | other).load_state_dict(loader(**same).state_dict())


def test_bad_arguments_and_states_are_refused():
    for name, value in {"batch_rows": 0, "rank": 1, "world_size": 0, "shuffle_bytes": 0}.items():
        with pytest.raises(lamella.InvalidArgument, match=name):
            loader(**{name: value})
    with pytest.raises(lamella.InvalidArgument, match="nope"):
        loader(columns=["nope"])
    for clock in ("now()", "current_date"):
        with pytest.raises(lamella.InvalidArgument, match="same rows in every process"):
            loader(where=f"id < year({clock})")
    epoch = loader()
    state = epoch.state_dict()
    for bad in ({}, state | {"batches": len(epoch) + 1}, state | {"epoch": -1}):
        with pytest.raises(lamella.InvalidArgument, match="state"):
            epoch.load_state_dict(bad)
    epoch.load_state_dict(state | {"batches": 3, "workers": 2})
    with pytest.raises(lamella.InvalidArgument, match="begun by 2 workers"):
        iter(epoch)


def test_partitions_row_numbers_and_file_names_go_with_their_rows(tmp_path):
    pq.write_to_dataset(TABLE.append_column("k", [np.arange(ROWS) % 3]), tmp_path, ["k"])
    dataset = lamella.open(tmp_path, row_number_column="n", filename_column="file")
    epoch = dataset.loader(100, iter(["k", "id"]), "k > 0 AND n % 2 = 0", **SMALL)
    expected = dataset.scan(["k", "id"], "k > 0 AND n % 2 = 0").to_arrow()
    assert table_of(epoch).sort_by("n") == expected and len(expected) > ROWS // 4
    assert ids(pickle.loads(pickle.dumps(epoch))) == ids(epoch)
    named = table_of(dataset.loader(100, ["n", "k", "id"], "k > 0 AND n % 2 = 0", **SMALL))
    assert named.sort_by("n") == expected.select(["n", "k", "id", "file"])


@pytest.mark.parametrize("format_", [lakes.Delta, lakes.Iceberg, lakes.IcebergWithEqualityDeletes])
def test_deleted_rows_of_a_lake_table_are_in_no_share(format_, tmp_path):
    rows = pa.table({"id": np.arange(3000), "k": np.arange(3000) // 1000})
    lake = format_(tmp_path / "t", rows.schema, row_group_size=300)
    files = [lake.add(rows[first : first + 1000]) for first in (0, 1000, 2000)]
    lake.commit()
    lake.delete(files[0], list(range(0, 1000, 3)))
    lake.delete(files[2], list(range(250, 650)))
    lake.commit()
    live = sorted(set(range(3000)) - set(range(0, 1000, 3)) - set(range(2250, 2650)))
    shared = {"source": tmp_path / "t", "shuffle_bytes": 8000, "world_size": 2}
    for where, passing in {None: live, "k <> 1": [i for i in live if i // 1000 != 1]}.items():
        ranks = [loader(50, where=where, rank=rank, **shared) for rank in range(2)]
        assert sorted(ids(ranks[0]) + ids(ranks[1])) == passing
        assert ids(pickle.loads(pickle.dumps(ranks[1]))) == ids(ranks[1])
    earlier = lamella.open(tmp_path / "t", version=0).loader(50, world_size=2)
    with pytest.raises(lamella.InvalidArgument, match="another version"):
        earlier.load_state_dict(ranks[0].state_dict())


@pytest.mark.parametrize("has_index", [True, False])
@pytest.mark.parametrize("where", [None, "id % 5 > 0"])
def test_a_remote_epoch_fetches_a_large_row_group_about_once(has_index, where):
    rng, size = np.random.default_rng(0), 16_000
    ends = np.cumsum(rng.integers(0, 200, size), dtype="i4")
    lists = pa.ListArray.from_arrays(np.r_[0, ends].astype("i4"), rng.random(ends[-1], "f4"))
    table = pa.table({"id": np.arange(size), "x": lists})
    layout = {"data_page_size": 8192, "use_dictionary": False, "write_page_index": has_index}
    data = pyarrow_bytes(table, write_batch_size=64, **layout)
    with Proxy() as server:
        server.answer = lambda request: ranged(data, request.headers["range"])
        dataset = lamella.open(server.url + "/t", request_gap_bytes=0)
        epoch = dataset.loader(100, where=where, shuffle_bytes=len(data) // 6)
        rows = table_of(epoch)
        assert rows == table.take(rows["id"])
        assert pc.count_distinct(rows["id"]).as_py() == len(rows) == dataset.scan([], where).count()
        assert server.bytes_sent < 3.5 * len(data)
        server.forget()
        epoch.set_epoch(1)
        assert len(ids(epoch)) == len(rows) and server.bytes_sent < 1.6 * len(data)


def test_damage_ends_the_epoch_with_its_place():
    data = bytearray(pyarrow_bytes(TABLE, max_rows_per_page=300, write_page_checksum=True))
    data[50_000] ^= 1
    with pytest.raises(lamella.CorruptData, match=r'column "id".*checksum'):
        ids(loader(source=bytes(data)))


@pytest.mark.parametrize("where", [None, "id % 3 = 1", "id % 5000 < 1500"])
@pytest.mark.parametrize("shuffle", [True, False])
def test_shares_do_not_depend_on_the_memory_limit(where, shuffle):
    rows = np.arange(60_001)
    table = pa.table({"id": rows, "text": pa.repeat("x" * 1000, len(rows))})
    data = pyarrow_bytes(table, row_group_size=7000)
    arguments = {"where": where, "shuffle": shuffle, "world_size": 2, "equal_shares": False}

    def share(rank, limit):
        return ids(lamella.open(data, memory_limit=limit).loader(50, rank=rank, **arguments))

    usual, frugal = ([share(rank, limit) for rank in (0, 1)] for limit in (None, "2MiB"))
    assert list(map(sorted, frugal)) == list(map(sorted, usual))
    passing = lamella.scan(data, ["id"], where=where).to_arrow()["id"].to_pylist()
    assert sorted(usual[0] + frugal[1]) == passing
    if shuffle:
        assert len({row * 10 // len(rows) for row in frugal[1][:200]}) >= 8


def test_windows_share_a_large_dictionary():
    rng = np.random.default_rng(0)
    words = pa.array([rng.bytes(50).hex() for _ in range(4000)])
    table = pa.table({"id": np.arange(40_000), "word": words.take(rng.integers(0, 4000, 40_000))})
    data = pyarrow_bytes(table, use_dictionary=["word"])
    epoch = lamella.open(data).loader(100, shuffle_bytes=500_000)
    for _ in range(2):
        assert table_of(epoch).sort_by("id").equals(table)


def test_a_batch_that_passes_the_memory_limit_is_refused():
    data = pyarrow_bytes(pa.table({"text": ["x" * 1000] * 20_000}))
    with pytest.raises(lamella.LimitExceeded, match="lower shuffle_bytes or batch_rows"):
        next(iter(lamella.open(data, memory_limit="8MiB").loader(20_000)))


def rows_and_mebibytes(path, batches):
    """Returns the rows of the batches that this expression gives, and their peak of memory."""
    program = f"""if True:
        import lamella, sys
        def peak():
            return int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) >> 10
        path, before = sys.argv[1], peak()
        print(sum(map(len, {batches})), peak() - before)
    """
    return map(int, subprocess.check_output([sys.executable, "-c", program, path]).split())


def test_dictionaries_in_use_count_against_the_limit_though_they_were_cached(tmp_path):
    """Each dictionary fits the loader's cache, and together they take 120 MB."""
    rng, path = np.random.default_rng(0), tmp_path / "t.parquet"
    words = pa.array([rng.bytes(40).hex().ljust(400) for _ in range(2000)]).dictionary_encode()
    table = pa.table({f"c{n}": words for n in range(150)})
    pq.write_table(table, path, store_schema=False, write_statistics=False)
    first = "[next(iter(lamella.open(path, threads=1, memory_limit='16MiB').loader(8)))]"
    count, mebibytes = rows_and_mebibytes(path, first)
    assert count == 8 and mebibytes < 80


def test_memory_is_bounded_though_one_row_group_hides_its_size(tmp_path):
    """The rows take 400 MB, which neither their dictionary codes nor the footer show."""
    import duckdb

    path = tmp_path / "t.parquet"
    rows = "SELECT repeat((i % 9)::TEXT, 2000) AS text FROM range(200000) t(i)"
    duckdb.sql(rows).write_parquet(str(path), row_group_size=1_000_000)
    epoch = "lamella.open(path, threads=2).loader(100, shuffle_bytes='8MiB')"
    count, mebibytes = rows_and_mebibytes(path, epoch)
    assert count == 200_000 and mebibytes < 80
