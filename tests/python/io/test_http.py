"""Reading from nginx, directly and through a proxy that misbehaves: right rows or a clear error."""

import base64
import errno
import gzip
import os
import subprocess
import sys
import textwrap
import time
from dataclasses import replace

import pytest

import lamella
from support.compare import assert_same_table
from support.proxy import Proxy, Reply
from support.reading import read
from support.remote import is_opening, is_read, parquet_bytes, sample

TABLE, DATA = sample()


@pytest.fixture(scope="module")
def path(nginx):
    return nginx.put(DATA)


@pytest.fixture
def url(web_proxy, path):
    return web_proxy.url + path


def check(url, **options):
    assert_same_table(read(url, storage_options=options), TABLE)


def failure(url, match, **options):
    with pytest.raises(lamella.IoError, match=match) as raised:
        read(url, storage_options={"retries": 1} | options)
    assert raised.value.file == url
    return raised.value


def with_headers(reply, **changes):
    """None removes a header."""
    return replace(
        reply, headers=reply.headers | {n.replace("_", "-"): v for n, v in changes.items()}
    )


@pytest.mark.parametrize("folder", ["", "/whole", "/untagged"])
def test_nginx(nginx, path, folder):
    check(nginx.url + folder + path)


@pytest.mark.parametrize("folder", ["", "/whole"])
def test_small_and_empty_files(nginx, folder):
    assert read(nginx.url + folder + nginx.put(parquet_bytes(TABLE[:3]))) == TABLE[:3]
    with pytest.raises(lamella.CorruptData):
        read(nginx.url + folder + nginx.put(b""))


def test_footer_longer_than_the_tail(nginx):
    table = TABLE[:3].replace_schema_metadata({"long": "x" * 3_000_000})
    assert read(nginx.url + nginx.put(parquet_bytes(table))) == TABLE[:3]


def test_tls_is_verified(nginx, path, monkeypatch):
    url = nginx.tls_url + path
    check(url, ca_file=nginx.certificate)
    failure(url, "certificate")
    monkeypatch.setenv("SSL_CERT_FILE", nginx.certificate)
    check(url)


def test_tls_checks_the_host_name(nginx, path):
    url = nginx.tls_url.replace("127.0.0.1", "127.0.0.2") + path
    failure(url, "does not match|no alternative", ca_file=nginx.certificate)


def test_what_is_sent(web_proxy, url):
    check(url.replace("//", "//me:p%40ss@") + "?a=%2f+b&a", headers={"X-Token": "t"})
    first, *rest = web_proxy.requests
    assert is_opening(first)
    assert rest and all(request.headers["if-match"] for request in rest)
    for request in web_proxy.requests:
        assert request.method == "GET" and request.target.endswith(".parquet?a=%2f+b&a")
        assert request.headers["accept-encoding"] == "identity"
        assert request.headers["x-token"] == "t"
        assert request.headers["authorization"] == "Basic " + base64.b64encode(b"me:p@ss").decode()


def test_connections_outlast_a_scan(web_proxy, url):
    for _ in range(3):
        lamella.open(url)
    assert len({request.port for request in web_proxy.requests}) == 1


@pytest.mark.parametrize(
    "options",
    [
        {"headers": {"X-A": "secret\r\nX-B: b"}},
        {"headers": {"X-A\nX-B": "secret"}},
        {"headers": {"Range": "bytes=0-1"}},
        {"timeout_seconds": 0},
        {"ca_file": "missing.pem"},
    ],
)
def test_bad_options(web_proxy, url, options):
    with pytest.raises(lamella.InvalidArgument) as raised:
        read(url, storage_options=options)
    assert "secret" not in str(raised.value)
    assert not web_proxy.requests


@pytest.mark.parametrize(("status", "kind"), [(404, FileNotFoundError), (403, PermissionError)])
def test_refusals_are_final_and_keep_secrets(web_proxy, url, status, kind):
    web_proxy.answer = lambda request: Reply(status, body=request.target.encode())
    with pytest.raises(kind, match=f"HTTP {status}") as raised:
        read(url.replace("//", "//me:secret@") + "?signature=secret")
    assert raised.value.file == url
    assert "secret" not in str(raised.value)
    assert len(web_proxy.requests) == 1


def test_reports_keep_secrets(url):
    report = lamella.scan(url + "?signature=secret", where="id = 5").explain()
    assert "secret" not in f"{report} {report.to_dict()}"
    assert (
        read(url + "?signature=secret", filename_column="file", limit=1)["file"][0].as_py() == url
    )


PASSING_FAULTS = {
    **{str(s): lambda reply, s=s: Reply(s) for s in (408, 429, 500, 502, 503, 504)},
    "hang-up": lambda reply: Reply(None),
    "cut": lambda reply: replace(reply, cut_at=1000),
    "cut without a length": lambda reply: with_headers(
        replace(reply, cut_at=1000), content_length=None
    ),
    "stall": lambda reply: Reply(None, stalls=True),
    "stall in the body": lambda reply: replace(reply, cut_at=1000, stalls=True),
}


@pytest.mark.parametrize("when", [is_opening, is_read])
@pytest.mark.parametrize("name", PASSING_FAULTS)
def test_faults_that_pass(web_proxy, url, name, when):
    web_proxy.tamper(lambda request: PASSING_FAULTS[name](web_proxy.forward(request)), when, 2)
    check(url, timeout_seconds=0.3 if "stall" in name else 30)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("503", "HTTP 503"),
        ("hang-up", "Empty reply"),
        ("cut", "remaining"),
        ("stall", "no progress"),
    ],
)
def test_faults_that_last(web_proxy, url, name, message):
    dataset = lamella.open(
        url, storage_options={"retries": 2, "timeout_seconds": 0.3 if name == "stall" else 30}
    )
    web_proxy.tamper(lambda request: PASSING_FAULTS[name](web_proxy.forward(request)))
    with pytest.raises(lamella.IoError, match=rf"{message}.*\(3 attempts\)") as raised:
        dataset.scan().to_arrow()
    assert raised.value.file == url


def test_a_cut_read_resumes_however_often_it_makes_headway(web_proxy, url):
    check(url)
    needed = web_proxy.bytes_sent
    web_proxy.forget()
    web_proxy.tamper(lambda request: replace(web_proxy.forward(request), cut_at=300_000), is_read)
    check(url, retries=1)
    assert web_proxy.bytes_sent == needed


def test_a_slow_reply_is_no_stall(web_proxy, url):
    web_proxy.bytes_per_second = 600_000
    options = {"timeout_seconds": 1, "retries": 0}
    assert read(url, rows=range(50_000), storage_options=options) == TABLE[:50_000]


def test_retry_after_is_heeded(web_proxy, url):
    web_proxy.tamper(lambda request: Reply(429, {"retry-after": "1"}), times=1)
    check(url)
    assert web_proxy.requests[1].time - web_proxy.requests[0].time >= 1


def without_range(request):
    return replace(request, headers={n: v for n, v in request.headers.items() if n != "range"})


def test_a_whole_file_in_mid_scan_is_not_taken_for_the_range(web_proxy, url):
    web_proxy.tamper(lambda request: web_proxy.forward(without_range(request)), is_read)
    assert read(url, request_bytes=500_000) == TABLE


@pytest.mark.parametrize("status", [200, 400, 416, 501])
def test_servers_without_suffix_ranges(web_proxy, url, status):
    web_proxy.tamper(lambda request: Reply(status, body=DATA if status == 200 else b""), is_opening)
    check(url)
    assert any(map(is_read, web_proxy.requests))


def test_a_large_file_without_ranges_is_refused(nginx):
    path = nginx.put(b"")
    os.truncate(nginx.root / path[1:], 1 << 30)
    failure(f"{nginx.url}/whole{path}", "does not serve byte ranges")


def shifted(reply):
    first, rest = reply.headers["content-range"].removeprefix("bytes ").split("-")
    cut = replace(reply, body=reply.body[1:])
    return with_headers(cut, content_range=f"bytes {int(first) + 1}-{rest}")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (shifted, "another range"),
        (lambda reply: with_headers(reply, content_range=None), "no valid Content-Range"),
        (lambda reply: replace(reply, body=reply.body[1:]), "contradicts"),
        (
            lambda reply: with_headers(
                replace(reply, body=gzip.compress(reply.body, 1)), content_encoding="gzip"
            ),
            "compressed",
        ),
        (lambda reply: Reply(204), "HTTP 204"),
    ],
)
def test_wrong_replies(web_proxy, url, change, message):
    web_proxy.tamper(lambda request: change(web_proxy.forward(request)), is_read)
    failure(url, message)


def weakened(proxy, request):
    reply = proxy.forward(request)
    return with_headers(reply, etag=f"W/{reply.headers['etag']}")


def unconditional(proxy, request):
    request.headers.pop("if-match", None)
    return proxy.forward(request)


@pytest.mark.parametrize(
    ("folder", "answer"),
    [("", Proxy.forward), ("", weakened), ("", unconditional), ("/untagged", Proxy.forward)],
)
def test_a_replaced_file_is_noticed(nginx, web_proxy, folder, answer):
    web_proxy.answer = lambda request: answer(web_proxy, request)
    path = nginx.put(DATA)
    dataset = lamella.open(web_proxy.url + folder + path)
    assert dataset.scan().to_arrow() == TABLE

    file, other = nginx.root / path[1:], sample(1)[1]
    assert len(other) == len(DATA)
    file.write_bytes(other)
    os.utime(file, (0, 1_000_000_000))
    with pytest.raises(lamella.IoError, match="the file changed") as raised:
        dataset.scan().to_arrow()
    assert raised.value.errno == errno.ESTALE and raised.value.file.endswith(path)


def test_a_redirect_keeps_the_range_and_leaves_secrets_behind(web_proxy, url):
    with Proxy() as front:
        front.answer = lambda request: Reply(302, {"location": url})
        check(front.url.replace("//", "//me:secret@") + "/f", headers={"X-Token": "secret"})
    assert len(front.requests) == 1
    for request in web_proxy.requests:
        assert "range" in request.headers
        assert not {"authorization", "x-token"} & set(request.headers)


def test_an_expired_redirect_is_renewed(web_proxy, path):
    def answer(request):
        if request.target == "/start":
            return Reply(307, {"location": f"{path}?{ticket}"})
        assert request.headers["x-token"] == "same host"
        return web_proxy.forward(request) if request.target.endswith(ticket) else Reply(403)

    web_proxy.answer, ticket = answer, "first"
    options = {"headers": {"X-Token": "same host"}}
    dataset = lamella.open(web_proxy.url + "/start", storage_options=options)
    ticket = "second"
    assert dataset.scan().to_arrow() == TABLE


def test_bad_redirects(nginx, web_proxy, url, path):
    web_proxy.answer = lambda request: Reply(302, {"location": url})
    failure(url, "too many redirects")
    web_proxy.answer = lambda request: Reply(302, {"location": f"file://{nginx.root}{path}"})
    failure(url, "cannot follow a redirect")
    failure(f"{nginx.tls_url}/insecure{path}", "from https to http", ca_file=nginx.certificate)


def test_writing_is_refused(url):
    with pytest.raises(lamella.Unsupported, match="only paths and object stores' URLs can be"):
        lamella.write(TABLE, url)


def run(program, *arguments):
    prelude = "import os, signal, sys, threading, lamella\nurl = sys.argv[1]\n"
    command = [sys.executable, "-c", prelude + textwrap.dedent(program), *arguments]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout.split()


def test_libcurl_is_loaded_only_for_a_url(nginx, path):
    program = """
        for source in sys.argv[2], url:
            lamella.scan(source).count()
            print("libcurl" in open("/proc/self/maps").read())
    """
    assert run(program, nginx.url + path, f"{nginx.root}{path}") == ["False", "True"]


def test_fork_and_exit_in_mid_scan(nginx, path):
    program = """
        dataset = lamella.open(url, storage_options={"ca_file": sys.argv[2]})
        count = lambda: dataset.scan(where="value >= 0.5").count()
        def begin_scan():
            batches = dataset.scan(request_bytes=100_000, batch_rows=10).batches()
            return next(batches) and batches
        print(count(), flush=True)
        first = begin_scan()
        if child := os.fork():
            assert os.waitpid(child, 0)[1] == 0
        print(count(), flush=True)
        second = begin_scan()
    """
    expected = str((TABLE["value"].to_numpy() >= 0.5).sum())
    assert run(program, nginx.tls_url + path, nginx.certificate) == [expected] * 3


def test_connections_may_take_most_of_the_descriptors(web_proxy, url):
    program = """
        import resource
        resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))
        dataset = lamella.open(url, storage_options={"retries": 0, "timeout_seconds": 5})
        scan = dataset.scan(where="value >= 0.5", request_bytes=20_000, concurrent_requests=40)
        print(scan.count())
    """
    web_proxy.latency = 0.25
    assert run(program, url) == [str((TABLE["value"].to_numpy() >= 0.5).sum())]
    assert len({request.port for request in web_proxy.requests}) > 32


def test_a_host_name_is_looked_up(nginx, path):
    check(nginx.url.replace("127.0.0.1", "localhost") + path, retries=0)


def test_whole_dropped_and_failed_scans_leave_few_connections_and_threads(nginx, path):
    program = """
        options = {"threads": 2, "concurrent_requests": 4, "request_bytes": 20_000}
        for turn in range(300):
            scan = lamella.scan(url, ["value"], batch_rows=10, limit=20_000, **options)
            next(scan.batches()) if turn % 2 else scan.filter("value > 0.5").count()
            try:
                lamella.scan(url + ".missing")
            except FileNotFoundError:
                pass
        print(len(os.listdir("/proc/self/fd")), len(os.listdir("/proc/self/task")))
    """
    handles, threads = map(int, run(program, nginx.url + path))
    assert handles < 40
    assert threads < 40


@pytest.mark.parametrize("when", [is_opening, is_read])
def test_ctrl_c_ends_a_stall(web_proxy, url, when):
    web_proxy.tamper(lambda request: Reply(None, stalls=True), when)
    program = """
        signal.signal(signal.SIGINT, signal.default_int_handler)
        scan = lambda: lamella.scan(url, storage_options={"timeout_seconds": 600}).batches()
        try:
            threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()
            next(scan())
        except KeyboardInterrupt:
            print("interrupted")
    """
    assert run(program, url) == ["interrupted"]


def test_ctrl_c_ends_a_stall_on_another_thread(web_proxy, url):
    def answer(request):
        if "stall" in request.target:
            return Reply(None, stalls=True)
        time.sleep(0.2)  # so that the caller's thread is not the one to take the second file
        return web_proxy.forward(request)

    web_proxy.answer = answer
    program = """
        signal.signal(signal.SIGINT, signal.default_int_handler)
        try:
            threading.Timer(0.7, os.kill, [os.getpid(), signal.SIGINT]).start()
            lamella.scan([url, url + "stall"], storage_options={"timeout_seconds": 600})
        except KeyboardInterrupt:
            print("interrupted")
    """
    assert run(program, url) == ["interrupted"]


def test_a_password_is_no_partition(nginx, web_proxy):
    def serve(request):
        return web_proxy.forward(replace(request, target=small))

    small = nginx.put(parquet_bytes(TABLE[:3]))
    with Proxy() as first, Proxy() as second:
        first.answer = second.answer = serve
        urls = [p.url.replace("//", "//bob:c2VjcmV0cw==@") + "/t.parquet" for p in (first, second)]
        assert read(urls).schema == TABLE.schema
