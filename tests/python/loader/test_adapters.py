"""lamella.torch and lamella.ray, with real workers and a real cluster."""

import io
import itertools

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lamella
from support.clouds import ranged
from support.files import pyarrow_bytes
from support.proxy import Proxy

pytestmark = pytest.mark.slow

ROWS = 5003
IDS = np.arange(ROWS)
TABLE = pa.table(
    {
        "id": IDS,
        "e": pa.FixedSizeListArray.from_arrays(np.repeat(IDS, 4).astype("f4"), 4),
        "text": IDS.astype(str),
    }
)


@pytest.fixture
def path(tmp_path):
    pq.write_table(TABLE, tmp_path / "t.parquet", row_group_size=700)
    return tmp_path / "t.parquet"


def data_loader(source, **options):
    loader = lamella.open(source).loader(64, where="id > 2", shuffle_bytes=40_000)
    return lamella.torch.DataLoader(loader, **options)


def batch_ids(batches):
    found = []
    for batch in batches:
        assert batch["e"].tolist() == [[float(text)] * 4 for text in batch["text"]]
        assert batch["id"].tolist() == list(map(int, batch["text"]))
        found.append(batch["id"].tolist())
    return found


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"num_workers": 3, "multiprocessing_context": "fork"},
        {"num_workers": 3, "multiprocessing_context": "fork", "persistent_workers": True},
        {"num_workers": 2, "multiprocessing_context": "spawn", "persistent_workers": True},
    ],
    ids=["no workers", "forked", "forked and kept", "spawned and kept"],
)
def test_workers_give_each_row_once_and_resume_at_the_next(torch, path, options):
    batches = data_loader(path, **options)
    assert isinstance(batches, torch.utils.data.DataLoader)
    first = batch_ids(batches)
    batches.set_epoch(1)
    second = batch_ids(batches)
    for epoch in (first, second):
        assert sorted(itertools.chain(*epoch)) == list(range(3, ROWS))
        assert [len(batch) for batch in epoch] == [64] * (len(batches) - 1) + [8]
    assert first != second

    assert batch_ids(itertools.islice(batches, 11)) == second[:11]
    state = batches.state_dict()
    batches.set_epoch(5)
    batches.load_state_dict(state)
    assert batch_ids(batches) == second[11:]


def test_iterators_that_overlap_keep_their_own_epochs(torch, path):
    options = {"num_workers": 2, "multiprocessing_context": "fork"}
    expected = batch_ids(data_loader(path, **options))
    has_moved_on = torch.multiprocessing.Event()
    batches = data_loader(path, worker_init_fn=lambda _: has_moved_on.wait(), **options)
    first = iter(batches)
    batches.set_epoch(1)
    second = iter(batches)
    has_moved_on.set()
    assert batch_ids(first) == expected != batch_ids(second)


def test_forked_workers_read_from_a_server_that_their_parent_has_used(torch):
    data = pyarrow_bytes(TABLE.append_column("x", [[np.random.bytes(200) for _ in IDS]]))
    with Proxy() as server:
        server.answer = lambda request: ranged(data, request.headers["range"])
        batches = data_loader(server.url + "/t", num_workers=2, multiprocessing_context="fork")
        assert sorted(itertools.chain(*batch_ids(batches))) == list(range(3, ROWS))


def test_tensors_share_their_batchs_memory(torch):
    table = TABLE[:2].append_column("flag", [[True, False]]).append_column("hole", [[1, None]])
    table = table.append_column("time", pa.array([5, 6], pa.timestamp("ms")))
    (batch,) = lamella.scan(pyarrow_bytes(table)).batches()
    tensors = lamella.torch.to_tensors(batch)
    address = batch.to_arrow()["e"].values.buffers()[1].address
    assert tensors["e"].data_ptr() == torch.from_dlpack(batch.column("e")).data_ptr() == address
    assert (tensors["e"].shape, tensors["flag"].dtype) == ((2, 4), torch.bool)
    assert (tensors["time"].tolist(), tensors["hole"]) == ([5, 6], [1, None])


def test_a_transform_gets_each_batch(torch, path):
    assert sum(data_loader(path, transform=len)) == ROWS - 3
    with pytest.raises(lamella.InvalidArgument, match="in_order"):
        data_loader(path, in_order=False)


def test_a_ray_cluster_reads_every_row_once(ray_cluster, path):
    rows = lamella.ray.read_parquet(path, splits=5).materialize()
    assert pa.concat_tables(ray_cluster.get(rows.to_arrow_refs())).sort_by("id") == TABLE
    assert rows.num_blocks() == 5 and lamella.ray.read_parquet(path).count() == ROWS

    some = lamella.ray.read_parquet(path, ["text"], "id % ? = 0", [1000])
    assert sorted(int(row["text"]) for row in some.take_all()) == list(range(0, ROWS, 1000))
    none = lamella.ray.read_parquet(path, ["text"], "id < 0")
    assert (none.count(), none.schema().names) == (0, ["text"])
    with pytest.raises(lamella.Unsupported, match="serialized"):
        lamella.ray.read_parquet(io.BytesIO(path.read_bytes()))


def test_the_cluster_stays_on_loopback(ray_cluster):
    sockets = [
        socket
        for process in [psutil.Process(), *psutil.Process().children(recursive=True)]
        if process.status() != psutil.STATUS_ZOMBIE
        for socket in process.net_connections()
    ]
    addresses = {end.ip for socket in sockets for end in (socket.laddr, socket.raddr) if end}
    assert addresses and addresses <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
