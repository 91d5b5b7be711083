"""What a remote scan costs in requests, round trips and bytes, and that it changes no row."""

import threading

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lamella
from support.random_data import COMMON_TYPES, pick, random_field, random_table, seeds
from support.random_files import by_pyarrow
from support.random_filters import Oracle, random_filter
from support.random_scans import check_scan, random_options, random_request
from support.reading import read
from support.remote import is_opening, is_read, sample

ROWS = 4_000_000
TABLE, DATA = sample()


def rows_of(numbers):
    return pa.table({name: numbers * (i + 1) for i, name in enumerate(["key", "a", "b", "c", "d"])})


@pytest.fixture(scope="module")
def sorted_file(nginx):
    """160 MB in five plain columns, with a page index."""
    file = nginx.root / "sorted.parquet"
    layout = {"compression": "none", "use_dictionary": False, "write_page_index": True}
    pq.write_table(rows_of(np.arange(ROWS)), file, **layout)
    yield file
    file.unlink()


@pytest.mark.parametrize("first", [1_234_567, 2_117_100])  # The second crosses a page's end.
@pytest.mark.parametrize("by", ["where", "rows"])
def test_a_hundred_adjacent_rows(web_proxy, sorted_file, by, first):
    wanted = {"where": f"key >= {first} AND key < {first + 100}", "rows": range(first, first + 100)}
    # Long enough for requests that were sent together to arrive before any is answered.
    web_proxy.latency = 0.25
    found = read(f"{web_proxy.url}/{sorted_file.name}", **{by: wanted[by]})
    assert found == rows_of(np.arange(first, first + 100))
    assert len(web_proxy.requests) <= 10
    assert web_proxy.round_trips <= 3
    assert web_proxy.bytes_sent <= 0.03 * sorted_file.stat().st_size


def test_the_report_counts_what_the_server_saw(nginx, web_proxy):
    scan = lamella.scan(web_proxy.url + nginx.put(DATA), where="value < 0.1", request_bytes=300_000)
    report = scan.explain().to_dict()
    assert report["requests"] == len(web_proxy.requests)
    assert report["bytes_read"] == web_proxy.bytes_sent


def test_an_open_dataset_fetches_no_footer_again(nginx, web_proxy):
    dataset = lamella.open([web_proxy.url + nginx.put(DATA) for _ in range(3)])
    assert len(web_proxy.requests) == 3 and all(map(is_opening, web_proxy.requests))
    web_proxy.forget()
    assert dataset.scan().count() == 3 * len(TABLE)
    assert not web_proxy.requests

    footer_start = len(DATA) - 8 - int.from_bytes(DATA[-8:-4], "little")
    for _ in range(2):
        assert dataset.scan().to_arrow() == pa.concat_tables([TABLE] * 3)
    for request in web_proxy.requests:
        assert is_read(request) and int(request.headers["range"].split("-")[1]) < footer_start


def test_ranges_are_merged_under_the_gap_and_the_cap(nginx, web_proxy):
    dataset = lamella.open(web_proxy.url + nginx.put(DATA))

    def sizes(**options):
        web_proxy.forget()
        assert dataset.scan(**options).to_arrow() == TABLE.select(options.get("columns", [0, 1]))
        return [request.bytes_sent for request in web_proxy.requests]

    assert len(sizes()) <= 4
    assert max(sizes(request_bytes=100_000)) <= 100_000
    assert sum(sizes(columns=["id"], request_gap_bytes=0)) <= 0.51 * len(DATA)


def test_scattered_pages_are_spread_over_connections(web_proxy, sorted_file):
    """Two columns of one row group have 8 MB each, and 24 MB between them."""
    dataset = lamella.open(f"{web_proxy.url}/{sorted_file.name}")
    web_proxy.forget()
    scan = dataset.scan(columns=["key", "d"], rows=range(1_000_000), request_bytes=64 << 20)
    assert scan.to_arrow() == rows_of(np.arange(1_000_000)).select(["key", "d"])
    assert [request.bytes_sent // 1_000_000 for request in web_proxy.requests] == [4] * 4


@pytest.mark.parametrize("limit", [3, 24])
def test_requests_in_flight_depend_on_the_option_and_not_on_threads(nginx, web_proxy, limit):
    """The first requests are held back until `limit` of them have come."""
    gate, lock, in_flight, peak = threading.Barrier(limit), threading.Lock(), 0, 0

    def answer(request):
        nonlocal in_flight, peak
        with lock:
            in_flight += 1
            peak = max(peak, in_flight)
        if request in web_proxy.requests[:limit]:
            gate.wait(20)
        reply = web_proxy.forward(request)
        with lock:
            in_flight -= 1
        return reply

    dataset = lamella.open(web_proxy.url + nginx.put(DATA), storage_options={"retries": 0})
    web_proxy.forget()
    web_proxy.answer = answer
    scan = dataset.scan(threads=1, request_bytes=50_000, concurrent_requests=limit)
    assert scan.to_arrow() == TABLE
    assert peak == limit


@pytest.mark.parametrize("seed", seeds(16))
def test_random_filters(nginx, seed):
    rng = np.random.default_rng([seed, 5])
    fields = [
        random_field(rng, f"c{i}", COMMON_TYPES, pick(rng, [0, 0, 0, 1]), ["struct", "list"])
        for i in range(3)
    ]
    table = random_table(rng, fields, pick(rng, [500, 13_000, 13_000, 140_000]))
    # Unused bytes before the footer keep the data out of the tail that opening fetches.
    data = by_pyarrow(rng, table)
    footer = len(data) - 8 - int.from_bytes(data[-8:-4], "little")
    url = nginx.url + nginx.put(
        data[:footer] + bytes(pick(rng, [0, 1 << 20, 1 << 20])) + data[footer:]
    )
    oracle = Oracle(table)
    for strategy in ("auto", "pipelined", "parallel", "eager"):
        where = random_filter(rng, table, depth=pick(rng, [0, 1, 2]))
        options = random_options(rng, len(table)) | {
            "strategy": strategy,
            "request_bytes": pick(rng, [max(len(data) // 300, 7), 50_000, 4 << 20]),
            "request_gap_bytes": pick(rng, [0, 1000, 1 << 20]),
            "concurrent_requests": pick(rng, [1, 3, 64]),
        }
        request = random_request(rng, table) | {"where": where}
        check_scan(url, table, request, options, oracle.passing(where))
