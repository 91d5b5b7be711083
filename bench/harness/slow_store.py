"""A folder served on loopback as an S3 bucket, with a delay per request and limited rates.

The store shares its cores with the engines, so it does as little as it can. It runs in a process of
its own, reads only two fields of a request, and sends from the page cache without a copy.
"""

import contextlib
import http.client
import multiprocessing
import os
import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from email.utils import formatdate
from functools import cache
from pathlib import Path
from socketserver import StreamRequestHandler, ThreadingTCPServer

BUCKET = "bench"
CHUNK_BYTES = 512 << 10


class SlowStore(ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 1024

    def __init__(
        self, folder: Path, latency: float, bytes_per_second: float, link_bytes_per_second: float
    ) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.folder, self.latency, self.bytes_per_second = folder, latency, bytes_per_second
        self.link_bytes_per_second = link_bytes_per_second
        self.link_lock, self.link_free_at = threading.Lock(), 0.0
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        context = multiprocessing.get_context("fork")
        self.counts = context.Array("q", 2)
        self.process = context.Process(target=self.serve_forever, daemon=True)

    def __enter__(self) -> "SlowStore":
        self.process.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.join()
        self.server_close()

    def count(self, requests: int, sent: int) -> None:
        with self.counts.get_lock():
            self.counts[0] += requests
            self.counts[1] += sent

    def reserve_link(self, size: int) -> float:
        """Returns when these bytes will have crossed the link that all connections share."""
        with self.link_lock:
            start = max(self.link_free_at, time.perf_counter())
            self.link_free_at = start + size / self.link_bytes_per_second
            return self.link_free_at

    def take_counts(self) -> tuple[int, int]:
        """The requests, and the bytes of bodies, since the last call."""
        with self.counts.get_lock():
            requests, sent = self.counts[:]
            self.counts[:] = [0, 0]
        return requests, sent

    def download(self, path: Path, size: int, request_bytes: int, connections: int = 1) -> None:
        """Fetches the first `size` bytes of a file, and discards them."""

        def fetch(starts: range) -> None:
            connection = http.client.HTTPConnection(*self.server_address)
            scratch = bytearray(CHUNK_BYTES)
            for start in starts:
                wanted = f"bytes={start}-{min(start + request_bytes, size) - 1}"
                connection.request("GET", f"/{BUCKET}/{path.name}", headers={"Range": wanted})
                reply = connection.getresponse()
                while reply.readinto(scratch):
                    pass
            connection.close()

        starts = range(0, size, request_bytes)
        with ThreadPoolExecutor(connections) as pool:
            list(pool.map(fetch, [starts[i::connections] for i in range(connections)]))


def _requested(head: bytes, size: int) -> range | None:
    found = re.search(rb"(?i)\nrange: *bytes=(\d*)-(\d*)", head)
    if not found:
        return None
    first, last = found.groups()
    if not first:
        return range(size)[-int(last) :]
    return range(size)[int(first) : int(last or size) + 1]


@cache
def _open(folder: Path, target: bytes) -> tuple[int, int, str]:
    """Returns a file's descriptor, its size and the headers that tell its version."""
    descriptor = os.open(folder / Path(target.decode()).name, os.O_RDONLY)
    status = os.fstat(descriptor)
    date = formatdate(status.st_mtime, usegmt=True)
    return descriptor, status.st_size, f'ETag: "{status.st_mtime_ns}"\r\nLast-Modified: {date}'


def _sleep_until(due: float) -> None:
    if (left := due - time.perf_counter()) > 0:
        time.sleep(left)


class _Handler(StreamRequestHandler):
    disable_nagle_algorithm = True
    server: SlowStore

    def handle(self) -> None:
        """Answers GET and HEAD. Those have no body, and no engine pipelines its requests."""
        head = b""
        with contextlib.suppress(ConnectionError):
            while received := self.connection.recv(8192):
                head += received
                if head.endswith(b"\r\n\r\n"):
                    self.answer(head)
                    head = b""

    def answer(self, head: bytes) -> None:
        began = time.perf_counter() + self.server.latency
        self.server.count(1, 0)
        method, target, _ = head.split(b" ", 2)
        _sleep_until(began)
        try:
            file, size, version = _open(self.server.folder, target)
        except FileNotFoundError:
            self.connection.sendall(b"HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n")
            return
        if wanted := _requested(head, size):
            status = f"206 Partial Content\r\nContent-Range: bytes {wanted[0]}-{wanted[-1]}/{size}"
        else:
            status, wanted = "200 OK", range(size)
        reply = f"HTTP/1.1 {status}\r\nContent-Length: {len(wanted)}\r\n{version}\r\n\r\n"
        self.connection.sendall(reply.encode())
        if method == b"GET":
            self.send_paced(file, wanted, began)

    def send_paced(self, file: int, wanted: range, began: float) -> None:
        """No byte leaves before both rates allow it."""
        for start in wanted[::CHUNK_BYTES]:
            stop = min(start + CHUNK_BYTES, wanted.stop)
            due = began + (stop - wanted.start) / self.server.bytes_per_second
            _sleep_until(max(due, self.server.reserve_link(stop - start)))
            self.server.count(0, stop - start)
            while start < stop:
                start += os.sendfile(self.connection.fileno(), file, start, stop - start)
