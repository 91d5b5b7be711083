"""An HTTP proxy on loopback that logs requests, slows them down and injects faults."""

import contextlib
import http.client
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

CHUNK_BYTES = 64 << 10


@dataclass
class Request:
    """Headers are named in lower case, here and in a Reply."""

    method: str
    target: str
    headers: dict
    body: bytes
    port: int
    # One more than that of any request that had been answered when this one came.
    round_trip: int = 0
    bytes_sent: int = 0
    time: float = field(default_factory=time.monotonic)


@dataclass
class Reply:
    """Without a status, the connection is closed before any byte."""

    status: int | None = 200
    headers: dict = field(default_factory=dict)
    body: bytes = b""
    # Sends only this much of the body, then closes or, with `stalls`, waits for the client to.
    cut_at: int | None = None
    stalls: bool = False


def s3_error(status, code, **headers):
    body = f"<Error><Code>{code}</Code><Message>said the mock</Message></Error>".encode()
    return Reply(status, {name.replace("_", "-"): value for name, value in headers.items()}, body)


class Proxy(ThreadingHTTPServer):
    """Set `answer` to a function from Request to Reply, which may call `forward`."""

    request_queue_size = 512

    def __init__(self, upstream=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.upstream, self.url = upstream, f"http://127.0.0.1:{self.server_port}"
        self.answer = self.forward
        self.latency, self.bytes_per_second = 0, float("inf")
        self.lock = threading.Lock()
        self.forget()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def forget(self):
        self.requests, self.round_trips = [], 0

    @property
    def bytes_sent(self):
        return sum(request.bytes_sent for request in self.requests)

    def forward(self, request):
        connection = http.client.HTTPConnection(urlsplit(self.upstream).netloc)
        with contextlib.closing(connection):
            connection.request(request.method, request.target, request.body, request.headers)
            reply = connection.getresponse()
            headers = {name.lower(): value for name, value in reply.getheaders()}
            for name in ("connection", "content-length", "transfer-encoding"):
                headers.pop(name, None)
            return Reply(reply.status, headers, reply.read())

    def tamper(self, change, when=lambda request: True, times=float("inf")):
        """Replaces the replies to the first `times` such requests with `change(request)`."""

        def answer(request):
            nonlocal times
            with self.lock:
                is_due = times > 0 and when(request)
                times -= is_due
            return change(request) if is_due else self.forward(request)

        self.answer = answer


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with contextlib.suppress(ConnectionError):
            super().handle()

    def serve(self):
        proxy, headers = self.server, {name.lower(): value for name, value in self.headers.items()}
        body = self.rfile.read(int(headers.get("content-length", 0)))
        request = Request(self.command, self.path, headers, body, self.client_address[1])
        with proxy.lock:
            request.round_trip = proxy.round_trips + 1
            proxy.requests.append(request)
        reply = proxy.answer(request)
        time.sleep(proxy.latency)
        with proxy.lock:
            proxy.round_trips = max(proxy.round_trips, request.round_trip)
        if reply.status:
            self.send(request, reply)
        if reply.stalls:
            self.rfile.read()
        self.close_connection |= not reply.status or reply.cut_at is not None

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = serve

    def send(self, request, reply):
        self.send_response_only(reply.status)
        for name, value in ({"content-length": len(reply.body)} | reply.headers).items():
            if value is not None:
                self.send_header(name, value)
        self.end_headers()
        body = memoryview(reply.body)[: reply.cut_at]
        for start in range(0, len(body), CHUNK_BYTES):
            chunk = body[start : start + CHUNK_BYTES]
            time.sleep(len(chunk) / self.server.bytes_per_second)
            request.bytes_sent += len(chunk)
            self.wfile.write(chunk)
