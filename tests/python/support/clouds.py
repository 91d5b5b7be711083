"""Mocks of Google Cloud Storage, Azure and the Hub, which the vendors' own clients also accept.

No package has a server for Azure or the Hub, and Google's emulator checks no token or condition.
"""

import base64
import hashlib
import itertools
import json
import re
from dataclasses import dataclass, field
from types import SimpleNamespace
from urllib.parse import parse_qsl, quote, unquote, urlencode, urlsplit
from xml.sax.saxutils import escape

import pytest

from support.proxy import Proxy, Reply, s3_error

PAGE = 3
MODIFIED = "Fri, 24 May 2013 00:00:00 GMT"
_versions = itertools.count(1)


def as_json(value, status=200, **headers):
    headers = {"content-type": "application/json", **headers}
    return Reply(status, headers, json.dumps(value).encode())


def path_and_query(request):
    url = urlsplit(request.target)
    return unquote(url.path), dict(parse_qsl(url.query, keep_blank_values=True))


def md5(data):
    return base64.b64encode(hashlib.md5(data).digest()).decode()


def ranged(data, wanted, headers=None):
    """What a server with ranges answers."""
    headers = headers or {}
    if not wanted:
        return Reply(200, headers, data)
    first, last = wanted.removeprefix("bytes=").split("-")
    part = range(len(data))
    part = part[int(first) : int(last or len(data)) + 1] if first else part[-int(last) :]
    if not part:
        return Reply(416, {"content-range": f"bytes */{len(data)}"})
    span = {"content-range": f"bytes {part[0]}-{part[-1]}/{len(data)}"}
    return Reply(206, headers | span, data[part.start : part.stop])


def page_of(names, prefix, delimiter, after):
    """The next few (name, is a prefix) of a listing, and the token for the rest."""
    entries = set()
    for name in (name for name in names if name.startswith(prefix)):
        head, slash, _ = name[len(prefix) :].partition("/")
        entries.add((prefix + head + slash, True) if delimiter and slash else (name, False))
    left = [entry for entry in sorted(entries) if entry[0] > after]
    return left[:PAGE], left[PAGE - 1][0] if len(left) > PAGE else ""


@dataclass
class Stored:
    data: bytes
    is_folder: bool = False
    version: int = field(default_factory=lambda: next(_versions))


class _Store(Proxy):
    """Has one bucket, named "box". `tokens` are the bearer tokens that it accepts."""

    def __init__(self):
        super().__init__()
        self.objects, self.uploads, self.tokens = {}, {}, {"good"}
        self.is_public = False

    def forward(self, request):
        with self.lock:
            return self.serve(request, *path_and_query(request))

    def put(self, key, data):
        self.objects[key] = Stored(data)
        return self.location + key

    def files(self):
        return sorted(key for key in self.objects if "_lamella_files_" not in key)

    def has_token(self, request):
        return request.headers.get("authorization", "").removeprefix("Bearer ") in self.tokens


class Google(_Store):
    location = "gs://box/"

    @property
    def options(self):
        return {"endpoint": self.url, "token": "good"}

    def serve(self, request, path, query):
        if not self.has_token(request) and not (self.is_public and request.method == "GET"):
            return self.error(401, "authError")
        if path == "/storage/v1/b/box/o":
            return self.list(query)
        if path == "/upload/storage/v1/b/box/o":
            return self.upload(request, query)
        match = re.fullmatch(r"(?:/download)?/storage/v1/b/box/o/(.+)", path, re.DOTALL)
        name, _, copy = match[1].partition("/rewriteTo/b/box/o/") if match else ("", "", "")
        if name not in self.objects:
            return self.error(404, "notFound")
        if self.is_unmet(copy or name, query):
            return self.error(412, "conditionNotMet")
        stored = self.objects[name]
        if copy and "rewriteToken" not in query:
            return as_json({"done": False, "rewriteToken": "half"})
        if copy:
            return as_json({"done": True, "resource": self.store(copy, stored.data)})
        if request.method == "DELETE":
            del self.objects[name]
            return Reply(204)
        if query.get("alt") != "media":
            return as_json(self.describe(name))
        headers = {"x-goog-generation": str(stored.version), "etag": '"not the generation"'}
        return ranged(stored.data, request.headers.get("range"), headers)

    @staticmethod
    def error(status, reason):
        return as_json({"error": {"code": status, "errors": [{"reason": reason}]}}, status)

    def is_unmet(self, name, query):
        version = str(self.objects[name].version if name in self.objects else 0)
        return query.get("ifGenerationMatch", version) != version

    def describe(self, name):
        stored = self.objects[name]
        sizes = {"size": str(len(stored.data)), "generation": str(stored.version)}
        return {
            "name": name,
            "md5Hash": md5(stored.data),
            "updated": "2013-05-24T00:00:00.000Z",
            **sizes,
        }

    def store(self, name, data):
        self.put(name, data)
        return self.describe(name)

    def list(self, query):
        prefix, after = query.get("prefix", ""), query.get("pageToken", "")
        names = [name for name in self.objects if name >= query.get("startOffset", "")]
        entries, token = page_of(names, prefix, query.get("delimiter"), after)
        page = {
            "kind": "storage#objects",
            "items": [self.describe(name) for name, is_prefix in entries if not is_prefix],
            "prefixes": [name for name, is_prefix in entries if is_prefix],
            "nextPageToken": token,
        }
        return as_json({name: value for name, value in page.items() if value})

    def upload(self, request, query):
        if "upload_id" in query:
            return self.resume(request, query["upload_id"])
        if query["uploadType"] == "resumable":
            name = query.get("name") or json.loads(request.body)["name"]
            self.uploads[key := f"id {next(_versions)}"] = name, bytearray()
            more = urlencode({"upload_id": key})
            return Reply(200, {"location": f"{self.url}{request.target}&{more}"})
        boundary = b"--" + request.headers["content-type"].split('"')[1].encode()
        described, data = (
            p.partition(b"\r\n\r\n")[2][:-2] for p in request.body.split(boundary)[1:3]
        )
        described = json.loads(described)
        if described["md5Hash"] != md5(data):
            return self.error(400, "invalid")
        if self.is_unmet(described["name"], query):
            return self.error(412, "conditionNotMet")
        return as_json(self.store(described["name"], data))

    def resume(self, request, key):
        if request.method == "DELETE":
            self.uploads.pop(key, None)
            return Reply(499)
        name, data = self.uploads[key]
        first, total = re.fullmatch(
            r"bytes (\d*)\S*/(\S+)", request.headers["content-range"]
        ).groups()
        if int(first or 0) > len(data) or (total == "*" and len(request.body) % (256 << 10)):
            return self.error(400, "invalid")
        # The service may keep only the start of a chunk.
        data += request.body[len(data) - int(first or len(data)) :][: 5 << 20]
        if total != str(len(data)):
            return Reply(308, {"range": f"bytes=0-{len(data) - 1}"})
        if request.headers["x-goog-hash"] != f"md5={md5(data)}":
            return self.error(400, "invalid")
        del self.uploads[key]
        return as_json(self.store(name, bytes(data)))


class Azure(_Store):
    """The account "acct", at a path as Azurite has it. Azure's own library checks signatures."""

    location = "az://box/"
    KEY = base64.b64encode(b"the key of the tests' account").decode()
    SAS = "sv=2021-12-02&sp=racwdl&sig=a%2Bb%3D"

    @property
    def endpoint(self):
        return f"{self.url}/acct"

    @property
    def options(self):
        return {"endpoint": self.endpoint, "account_name": "acct", "account_key": self.KEY}

    def is_signed(self, request):
        from azure.core.pipeline.transport import HttpRequest
        from azure.storage.blob._shared.authentication import SharedKeyCredentialPolicy

        copy = HttpRequest(request.method, self.url + request.target, dict(request.headers))
        message = SimpleNamespace(http_request=copy, context=SimpleNamespace(transport=None))
        SharedKeyCredentialPolicy("acct", self.KEY).on_request(message)
        return copy.headers["Authorization"] == request.headers.get("authorization")

    def serve(self, request, path, query):
        is_allowed = (
            self.has_token(request) or query.get("sig") == "a+b=" or self.is_signed(request)
        )
        if not is_allowed and not (self.is_public and request.method == "GET"):
            is_keyed = request.headers.get("authorization", "").startswith("SharedKey")
            return s3_error(403 if is_keyed else 401, "AuthenticationFailed")
        if path == "/acct/box":
            return self.list(query)
        name = path.removeprefix("/acct/box/")
        if name.endswith("/"):  # as with a hierarchical namespace
            return s3_error(400, "InvalidUri")
        stored = self.objects.get(name)
        if stored and request.headers.get("if-none-match") == "*":
            return s3_error(409, "BlobAlreadyExists")
        if not stored and request.method != "PUT":
            return s3_error(404, "BlobNotFound")
        etag = stored and f'"0x{stored.version}"'
        if request.headers.get("if-match", etag) != etag:
            return s3_error(412, "ConditionNotMet")
        if request.method == "PUT":
            return self.upload(request, name, query)
        if request.method == "DELETE":
            del self.objects[name]
            return Reply(202)
        headers = {"etag": etag, "last-modified": MODIFIED, "x-ms-blob-type": "BlockBlob"}
        if request.method == "HEAD":
            status = {"content-length": len(stored.data), "x-ms-copy-status": "success"}
            return Reply(200, headers | status)
        wanted = request.headers.get("x-ms-range", "")
        return ranged(stored.data, "" if wanted.startswith("bytes=-") else wanted, headers)

    def upload(self, request, name, query):
        data, headers = request.body, {}
        if request.headers.get("content-md5", md5(data)) != md5(data):
            return s3_error(400, "Md5Mismatch")
        if query.get("comp") == "block":
            self.uploads[name, query["blockid"]] = data
            return Reply(201)
        if query.get("comp") == "blocklist":
            ids = re.findall(r"<Latest>(.*?)</Latest>", data.decode())
            data = b"".join(self.uploads.pop((name, block)) for block in ids)
        elif source := request.headers.get("x-ms-copy-source"):
            if "sig" in query and not source.endswith(self.SAS):
                return s3_error(401, "CannotVerifyCopySource")
            data = self.objects[unquote(urlsplit(source).path).removeprefix("/acct/box/")].data
            headers["x-ms-copy-status"] = "pending"
        elif request.headers.get("x-ms-blob-type") != "BlockBlob":
            return s3_error(400, "MissingRequiredHeader")
        stored = self.objects[name] = Stored(data, "x-ms-meta-hdi_isfolder" in request.headers)
        return Reply(201, headers | {"etag": f'"0x{stored.version}"', "last-modified": MODIFIED})

    def describe(self, name):
        stored = self.objects[name]
        marks = "<hdi_isfolder>true</hdi_isfolder>" if stored.is_folder else ""
        return (
            f"<Blob><Name>{escape(name)}</Name><Properties><Etag>0x{stored.version}</Etag>"
            f"<Last-Modified>{MODIFIED}</Last-Modified><BlobType>BlockBlob</BlobType>"
            f"<Content-Length>{len(stored.data)}</Content-Length></Properties>"
            f"<Metadata>{marks}</Metadata></Blob>"
        )

    def list(self, query):
        prefix, after = query.get("prefix", ""), unquote(query.get("marker", ""))
        entries, token = page_of(self.objects, prefix, query.get("delimiter"), after)
        folder = '<BlobPrefix><Name Encoded="true">{}</Name></BlobPrefix>'.format
        items = (
            folder(quote(name)) if is_prefix else self.describe(name) for name, is_prefix in entries
        )
        text = (
            '\ufeff<?xml version="1.0" encoding="utf-8"?><EnumerationResults ContainerName="box">'
            f"<Blobs>{''.join(items)}</Blobs><NextMarker>{quote(token)}</NextMarker></EnumerationResults>"
        )
        return Reply(200, {"content-type": "application/xml"}, text.encode())


class Hub(Proxy):
    """The dataset me/data. Its files are behind redirects to `cdn`, which is another origin."""

    def __init__(self, cdn):
        super().__init__()
        self.cdn, self.commits, self.branches, self.token = cdn, {}, {}, None
        cdn.answer = self.deliver

    def commit(self, files, branch="main"):
        name = self.branches[branch] = f"{next(_versions):040x}"
        self.commits[name] = files
        return name

    def forward(self, request):
        if self.token and request.headers.get("authorization") != f"Bearer {self.token}":
            return Reply(401, {"x-error-code": "GatedRepo"})
        pattern = r"(?:/api)?/datasets/me/data(?:/(revision|tree|resolve)/([^/]+)/?(.*))?"
        if not (match := re.fullmatch(pattern, urlsplit(request.target).path)):
            return Reply(404, {"x-error-code": "RepoNotFound"})
        action, revision, path = (unquote(part or "") for part in match.groups())
        commit = self.branches.get(revision or "main", revision)
        if commit not in self.commits:
            return Reply(404, {"x-error-code": "RevisionNotFound"})
        if action == "tree":
            return self.tree(request, self.commits[commit], path and path + "/")
        if action != "resolve":
            return as_json({"id": "me/data", "sha": commit})
        if path not in self.commits[commit]:
            return Reply(404, {"x-error-code": "EntryNotFound"})
        return Reply(302, {"location": f"{self.cdn.url}/{commit}/{quote(path)}?signed"})

    def tree(self, request, files, prefix):
        query = path_and_query(request)[1]
        is_flat = query["recursive"].lower() == "false"
        folders = {name[: slash.end()] for name in files for slash in re.finditer("/", name)}
        names = (folders | set(files)) - {prefix}
        entries, token = page_of(names, prefix, is_flat, query.get("cursor", ""))
        if not entries:
            return Reply(404, {"x-error-code": "EntryNotFound"})
        items = [
            {
                "type": "directory" if name in folders else "file",
                "path": name.rstrip("/"),
                "oid": "0",
            }
            | {"size": len(files.get(name, b""))}
            for name, _ in entries
        ]
        rest = f"{self.url}{urlsplit(request.target).path}?{urlencode(query | {'cursor': token})}"
        return as_json(items, link=f'<{rest}>; rel="next"' if token else None)

    def deliver(self, request):
        commit, _, path = path_and_query(request)[0][1:].partition("/")
        data = self.commits[commit][path]
        return ranged(data, request.headers.get("range"), {"etag": f'"{md5(data)}"'})


class Issuer(Proxy):
    """Set `answer`. lamella remembers credentials by issuer, so each has its own `base`."""

    def __init__(self):
        super().__init__()
        self.base = f"{self.url}/{next(_versions)}"


def form_of(request):
    return dict(parse_qsl(request.body.decode()))


@pytest.fixture
def google():
    with Google() as mock:
        yield mock


@pytest.fixture
def azure():
    with Azure() as mock:
        yield mock


@pytest.fixture
def hub(monkeypatch):
    with Proxy() as cdn, Hub(cdn) as mock:
        monkeypatch.setenv("HF_ENDPOINT", mock.url)
        yield mock


@pytest.fixture
def issuer():
    with Issuer() as mock:
        yield mock
