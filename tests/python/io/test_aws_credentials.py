"""Whose keys sign a request to S3. botocore is the oracle, of the choice and of the signature."""

import hashlib
import json
import pickle
import re
import time
from dataclasses import replace
from datetime import datetime, timedelta, timezone
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import botocore.auth
import botocore.awsrequest
import botocore.credentials
import botocore.session
import numpy as np
import pyarrow as pa
import pytest

import lamella
from support.clouds import as_json, form_of, md5, path_and_query, ranged
from support.proxy import Proxy, Reply, s3_error
from support.reading import read
from support.remote import sample

TABLE, DATA = sample()
URL = "s3://box/t.parquet"


def signer_of(request, base):
    """The access key, once botocore has confirmed the signature. Each secret is its key and "!"."""
    if "authorization" not in request.headers:
        return None
    pattern = r"Credential=(.+)/\d+/(.+)/(.+)/aws4_request, SignedHeaders=(.+), Signature=(.+)"
    key, region, service, names, signature = re.search(
        pattern, request.headers["authorization"]
    ).groups()
    headers = {name: request.headers[name] for name in names.split(";")}
    copy = botocore.awsrequest.AWSRequest(
        request.method, base + request.target, headers, request.body
    )
    copy.context["timestamp"] = request.headers["x-amz-date"]
    kind = botocore.auth.SigV4Auth if service == "sts" else botocore.auth.S3SigV4Auth
    auth = kind(botocore.credentials.Credentials(key, key + "!"), service, region)
    assert (
        auth.signature(auth.string_to_sign(copy, auth.canonical_request(copy)), copy) == signature
    )
    return key


def expiry(seconds=3600):
    return (datetime.now(timezone.utc) + timedelta(seconds=seconds)).strftime("%Y-%m-%dT%H:%M:%SZ")


def temporary(key, token="Token"):
    return {
        "AccessKeyId": key,
        "SecretAccessKey": key + "!",
        token: key + "?",
        "Expiration": expiry(),
    }


def answer_as_aws(request, base):
    """STS, SSO, a container and an instance. A key's name tells how it was obtained."""
    path, query = path_and_query(request)
    if path.endswith("/federation/credentials"):
        key = f"sso.{query['role_name']}.{request.headers['x-amz-sso_bearer_token']}"
        keys = {"accessKeyId": key, "secretAccessKey": key + "!", "sessionToken": key + "?"}
        return as_json({"roleCredentials": keys | {"expiration": int(time.time() + 3600) * 1000}})
    if path.endswith("/container"):
        return as_json(temporary(f"container.{request.headers.get('authorization')}"))
    if path.endswith("/latest/api/token"):
        return Reply(200 if request.method == "PUT" else 405, {}, b"session")
    if "/latest/meta-data/" in path:
        if request.headers.get("x-aws-ec2-metadata-token") != "session":
            return Reply(401)
        return as_json(temporary("instance")) if path.endswith("/node") else Reply(200, {}, b"node")
    if path.endswith("/token"):
        renewed = "renewed." + json.loads(request.body)["refreshToken"]
        return as_json({"accessToken": renewed, "expiresIn": 3600, "refreshToken": "next"})
    form = form_of(request)
    source = form.get("WebIdentityToken") or signer_of(request, base)
    key = ".".join([form["RoleArn"].rpartition("/")[2], form.get("ExternalId", "by"), source])
    items = "".join(f"<{n}>{v}</{n}>" for n, v in temporary(key, "SessionToken").items())
    text = "<{0}Response><{0}Result><Credentials>{1}</Credentials></{0}Result></{0}Response>"
    return Reply(200, {}, text.format(form["Action"], items).encode())


@pytest.fixture
def s3(monkeypatch):
    """Serves one file, to anyone who signs. `signers` has each key with its token."""

    def answer(request):
        if not (key := signer_of(request, mock.url)):
            return s3_error(403, "AccessDenied")
        mock.signers.append((key, request.headers.get("x-amz-security-token")))
        return ranged(DATA, request.headers["range"])

    with Proxy() as mock:
        mock.answer, mock.signers = answer, []
        monkeypatch.setenv("AWS_ENDPOINT_URL_S3", mock.url)
        yield mock


@pytest.fixture
def aws(issuer, monkeypatch, tmp_path):
    """Lays out files and variables, in which {tmp}, {base} and {process} are filled in."""
    issuer.answer = lambda request: answer_as_aws(request, issuer.url)
    (tmp_path / "jwt").write_text("token")
    (tmp_path / "the keys").write_text(
        json.dumps(temporary("process", "SessionToken") | {"Version": 1})
    )
    fields = {"tmp": tmp_path, "base": issuer.base, "process": f"cat '{tmp_path}/the keys'"}
    cache = Path.home() / ".aws/sso/cache"
    cache.mkdir(parents=True, exist_ok=True)

    def sign_in(name, **more):
        file = cache / f"{hashlib.sha1(name.encode()).hexdigest()}.json"
        file.write_text(json.dumps({"accessToken": "cached", "expiresAt": expiry(), **more}))
        file.chmod(0o600)
        return file

    def lay_out(config="", credentials="", **variables):
        (tmp_path / "config").write_text(config.format(**fields))
        (tmp_path / "credentials").write_text(credentials.format(**fields))
        usual = {"CONFIG_FILE": "{tmp}/config", "SHARED_CREDENTIALS_FILE": "{tmp}/credentials"}
        usual |= {"ENDPOINT_URL": "{base}", "EC2_METADATA_SERVICE_ENDPOINT": "{base}"}
        for name, value in (usual | {"DEFAULT_REGION": "eu-west-1"} | variables).items():
            monkeypatch.setenv(f"AWS_{name}", value.format(**fields))

    sign_in("work")
    sign_in("start")
    return SimpleNamespace(lay_out=lay_out, sign_in=sign_in)


def keys(name, mark=" = "):
    return f"aws_access_key_id{mark}{name}\naws_secret_access_key{mark}{name}!\n"


def role(name, source):
    return f"role_arn = arn:aws:iam::123456789012:role/{name}\n{source}\n"


ENVIRONMENT = {"ACCESS_KEY_ID": "env", "SECRET_ACCESS_KEY": "env!"}
WEB = {"WEB_IDENTITY_TOKEN_FILE": "{tmp}/jwt", "ROLE_ARN": "arn:aws:iam::123456789012:role/pod"}
CONTAINER = {"CONTAINER_CREDENTIALS_FULL_URI": "{base}/container"}
INSTANCE = {"EC2_METADATA_DISABLED": "false"}
SSO = "sso_account_id = 1\nsso_role_name = reader\n"
PORTAL = "sso_start_url = start\nsso_region = eu-west-1\n"
SESSION = f"[default]\n{SSO}sso_session = work\n[sso-session work]\n{PORTAL}"
FILE = "[default]\n" + keys("file")
PROCESS = "[default]\ncredential_process = {process}\n"

# The key that signs, with the config file, the credentials file and the variables that lead to it.
SETUPS = [
    ("env", "", FILE, ENVIRONMENT | WEB | {"SECURITY_TOKEN": "old", "SESSION_TOKEN": "new"}),
    ("env", "", "[dev]\n" + keys("dev"), ENVIRONMENT | {"PROFILE": "dev"}),
    ("dev", "", FILE + "[dev]\n" + keys("dev"), {"DEFAULT_PROFILE": "dev", "PROFILE": "default"}),
    ("file", "[default]\naws_session_token = elsewhere\n" + keys("config"), FILE, {}),
    ("colon", "", "[default] ; note\n" + keys("colon", ": ").replace("aws_a", "AWS_A"), {}),
    ("quoted", '[profile "my dev"]\n' + keys("quoted"), "", {"PROFILE": "my dev"}),
    ("spaced", "[profile  dev]\ns3 =\n  a = b\n" + keys("spaced"), "", {"PROFILE": "dev"}),
    ("shared", "", "[DEFAULT]\n" + keys("shared") + "[dev]\n", {"PROFILE": "dev"}),
    ("file", "", FILE, {"SECRET_ACCESS_KEY": "alone"}),
    ("file", "", FILE, {"SHARED_CREDENTIALS_FILE": "${{AWS_A}}/$AWS_B", "A": "{tmp}",
                        "B": "credentials"}),
    ("pod.by.token", "", FILE, WEB),
    ("a.by.token", "[default]\n" + role("a", "web_identity_token_file = {tmp}/jwt"), "", {}),
    ("sso.reader.cached", SESSION, FILE, {}),
    ("sso.reader.cached", f"[default]\n{SSO}{PORTAL}", "", {}),
    ("process", PROCESS + keys("config"), "", CONTAINER),
    ("file", PROCESS, FILE, {}),
    ("a.by.file", "[default]\n" + role("a", "source_profile = default"), FILE, WEB),
    (
        "b.id.a.by.process",
        "[profile b]\nexternal_id = id\n" + role("b", "source_profile = a")
        + "[profile a]\n" + role("a", "source_profile = default") + PROCESS,
        "",
        {"PROFILE": "b"},
    ),
    ("a.by.instance", "[default]\n" + role("a", "credential_source = Ec2InstanceMetadata"),
     "", INSTANCE),
    ("container.token", "", "",
     CONTAINER | INSTANCE | {"CONTAINER_AUTHORIZATION_TOKEN_FILE": "{tmp}/jwt"}),
    ("instance", "", "", INSTANCE),
]  # fmt: skip


@pytest.mark.parametrize(
    ("key", "config", "credentials", "variables"), SETUPS, ids=[s[0] for s in SETUPS]
)
def test_the_identity_is_botocores(s3, aws, key, config, credentials, variables):
    aws.lay_out(config, credentials, **variables)
    assert lamella.scan(URL).count() == len(TABLE)
    theirs = botocore.session.Session().get_credentials().get_frozen_credentials()
    assert set(s3.signers) == {(theirs.access_key, theirs.token)} and theirs.access_key == key


def test_a_profile_in_the_options_outranks_the_environment(s3, aws):
    aws.lay_out("", FILE, **ENVIRONMENT, **WEB)
    lamella.scan(URL, storage_options={"profile": "default"}).count()
    theirs = botocore.session.Session(profile="default").get_credentials()
    assert s3.signers == [(theirs.access_key, None)] == [("file", None)]


@pytest.mark.parametrize(
    ("config", "variables", "message"),
    [
        ("[default]\nhunter2\n", {}, "config, line 2 is neither"),
        ("[default]\n" + role("a", "source_profile = default"), {}, "is its own source"),
        ("[default]\n" + role("a", "source_profile = none"), {}, "does not exist"),
        ("[default]\n" + role("a", "mfa_serial = 1"), {}, "needs an MFA code"),
        ("[default]\n" + role("a", ""), {}, "either source_profile or credential_source"),
        (f"[default]\n{SSO}sso_start_url = other\nsso_region = r", {}, "run `aws sso login`"),
        ("[default]\ncredential_process = false hunter2", {}, "false ended with status 1"),
        ("[default]\ncredential_process = echo hunter2", {}, "not a JSON object"),
        ("[default]\ncredential_process = /none hunter2", {}, "cannot run /none"),
        ("", WEB | {"WEB_IDENTITY_TOKEN_FILE": "{tmp}/none"}, "none is missing"),
        ("", {"ACCESS_KEY_ID": "hunter2"}, "the environment has only one"),
        ("", {"ACCESS_KEY_ID": "a", "CREDENTIAL_EXPIRATION": "2001-01-01T00:00:00Z"}, "are past"),
        ("[default]\nregion = a\n[default]\nregion = b", {}, "appears twice"),
    ],
)
def test_a_provider_that_fails_is_not_passed_over(s3, aws, config, variables, message):
    aws.lay_out(config, **variables, **INSTANCE)
    with pytest.raises(lamella.Error, match=message) as raised:
        read(URL)
    assert "hunter2" not in str(raised.value) and not s3.requests


def test_a_refusal_by_the_issuer_is_not_taken_for_a_missing_file(s3, aws, issuer):
    aws.lay_out(**WEB)
    body = b"<ErrorResponse><Error><Code>InvalidIdentityToken</Code></Error></ErrorResponse>"
    issuer.answer = lambda request: Reply(404, {}, body)
    with pytest.raises(PermissionError, match=r"the role .*pod.*404 InvalidIdentityToken"):
        read(URL)


def test_scans_share_a_roles_keys(s3, aws, issuer):
    aws.lay_out(**WEB)
    assert read(URL) == read(URL) == TABLE
    assert len(issuer.requests) == 1


def test_a_program_is_run_again_for_other_variables_or_after_a_refusal(s3, aws, tmp_path):
    for key in "abc":
        lasting = {"Version": 1, "AccessKeyId": key, "SecretAccessKey": key + "!"}
        (tmp_path / key).write_text(json.dumps(lasting))
    for who in "ab":
        aws.lay_out("[default]\ncredential_process = sh -c 'cat {tmp}/$AWS_WHO'", WHO=who)
        lamella.scan(URL).count()
        assert s3.signers[-1][0] == who
    (tmp_path / "c").replace(tmp_path / "b")
    lamella.scan(URL).count()
    assert s3.signers[-1][0] == "b"
    usual, revoked = s3.answer, s3_error(403, "InvalidAccessKeyId")
    s3.answer = lambda request: revoked if signer_of(request, s3.url) == "b" else usual(request)
    lamella.scan(URL).count()
    assert s3.signers[-1][0] == "c"


def test_an_instance_signs_where_an_unsigned_request_is_called_invalid(s3, aws):
    aws.lay_out(**INSTANCE)
    usual, invalid = s3.answer, s3_error(400, "InvalidArgument")
    s3.answer = lambda request: usual(request) if "authorization" in request.headers else invalid
    assert read(URL) == TABLE


def test_an_expired_sign_in_is_renewed_in_its_file(s3, aws):
    aws.lay_out(SESSION)
    client = {"clientId": "id", "clientSecret": "secret", "refreshToken": "first"}
    file = aws.sign_in("work", expiresAt=expiry(-5), **client)
    lamella.scan(URL).count()
    assert s3.signers[0][0] == "sso.reader.renewed.first"
    assert (json.loads(file.read_text())["refreshToken"], file.stat().st_mode & 0o777) == (
        "next",
        0o600,
    )
    assert botocore.session.Session().get_credentials().access_key == s3.signers[0][0]


def test_a_public_bucket_does_not_wait_for_a_metadata_service(s3, aws, issuer):
    aws.lay_out(**INSTANCE)
    s3.answer = lambda request: ranged(DATA, request.headers["range"])
    assert read(URL) == TABLE
    assert not issuer.requests


def test_a_silent_metadata_service_is_given_up(s3, aws, issuer):
    aws.lay_out(**INSTANCE)
    issuer.answer = lambda request: Reply(None, stalls=True)
    for _ in range(2):
        with pytest.raises(PermissionError, match="no credentials were found"):
            read(URL)
    assert len(issuer.requests) == 1


def test_a_role_from_moto(s3, aws, moto):
    config = "[default]\n" + role("a", "source_profile = default")
    aws.lay_out(config, FILE, ENDPOINT_URL_STS=moto)
    s3.answer = lambda request: ranged(DATA, request.headers["range"])
    assert read(URL) == TABLE
    aws.lay_out(ENDPOINT_URL_STS=moto, **WEB)
    assert read(URL) == TABLE
    signers = {re.search(r"Credential=(\w+)", r.headers["authorization"])[1] for r in s3.requests}
    assert len(signers) == 2 and all(key.startswith("ASIA") for key in signers)


def test_keys_are_renewed_before_they_expire_in_a_scan(s3):
    ends = {}

    def credentials():
        key = f"key{len(ends)}"
        ends[key] = time.time() + 1.2
        return {"access_key": key, "secret_key": key + "!", "expires_at": ends[key]}

    s3.latency = 0.1
    options = {"request_bytes": 150_000, "concurrent_requests": 1}
    scan = lamella.scan(URL, storage_options={"credentials": credentials}, **options)
    assert scan.to_arrow() == TABLE
    assert 2 <= len({key for key, _ in s3.signers}) <= len(ends) < len(s3.requests) / 2


def test_keys_that_the_service_calls_expired_are_fetched_once_more(s3):
    names, serve = iter(["old", "new"]), s3.answer

    def credentials():  # as Polars' providers answer
        key = next(names)
        return {"aws_access_key_id": key, "aws_secret_access_key": key + "!"}, None

    dataset = lamella.open(URL, storage_options={"credentials": credentials})
    s3.answer = lambda r: (
        s3_error(400, "ExpiredToken") if "=old/" in r.headers["authorization"] else serve(r)
    )
    assert dataset.scan(request_bytes=200_000).to_arrow() == TABLE
    with pytest.raises((AttributeError, pickle.PicklingError), match="credentials"):
        pickle.dumps(dataset.scan())


def test_a_scan_pickles_with_its_credentials_function(s3, tmp_path):
    keys = partial(dict, access_key="mine", secret_key="mine!")
    options = {"storage_options": {"credentials": keys}}
    scan, dataset = lamella.scan(URL, **options), lamella.open(URL, **options)
    union = lamella.query(f"FROM '{URL}' UNION ALL FROM '{URL}'", **options)

    def sent(value):
        return pickle.loads(pickle.dumps(value))

    assert sent(sent(scan).filter("true")).to_arrow() == sent(dataset).scan().to_arrow() == TABLE
    assert sum(sent(split).count() for split in scan.splits(2)) == len(TABLE)
    assert sent(union).count() == 2 * len(TABLE)
    assert {key for key, _ in s3.signers} == {"mine"}
    bare = scan.__reduce__()[1][0]._replace(credentials=None)
    with pytest.raises(lamella.InvalidArgument, match="must be given it again"):
        bare.to_scan()
    (tmp_path / "t.parquet").write_bytes(DATA)
    local = lamella.scan(tmp_path / "t.parquet", storage_options={"credentials": lambda: keys})
    assert sent(local).count() == len(TABLE)


def test_a_union_of_scans_never_signs_with_one_function_for_all(s3):
    def scan_as(name):
        keys = partial(dict, access_key=name, secret_key=f"{name}!")
        return lamella.scan(URL, storage_options={"credentials": keys})

    union = lamella.query("FROM a UNION ALL FROM b", tables={name: scan_as(name) for name in "ab"})
    assert union.count() == 2 * len(TABLE)
    with pytest.raises(lamella.Unsupported, match="cannot be serialized"):
        pickle.dumps(union)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"token": "hunter2"}, "no bearer token"),
        ({"key": "", "secret": ""}, "the keys are empty"),
        ({"key": "hunter2\n", "secret": "s"}, "the access key has a line break"),
    ],
)
def test_options_that_name_an_identity_are_not_dropped(s3, aws, options, message):
    aws.lay_out("", FILE)
    with pytest.raises(lamella.InvalidArgument, match=message) as raised:
        read(URL, storage_options=options)
    assert "hunter2" not in str(raised.value) and not s3.requests


def test_what_a_credentials_function_gets_wrong(s3):
    with pytest.raises(ZeroDivisionError):
        read(URL, storage_options={"credentials": lambda: 1 / 0})
    for result in (
        {},
        1,
        {"access_key": "hunter2"},
        {"access_key": "a\nhunter2", "secret_key": "s"},
    ):
        with pytest.raises(lamella.Error) as raised:
            read(URL, storage_options={"credentials": lambda result=result: result})
        assert "hunter2" not in str(raised.value)
    assert not s3.requests


def test_each_operation_gets_the_headers_that_its_model_has(bucket, s3_proxy):
    def without_encryption(request):  # MinIO has no key service here, and no TLS.
        path, query = path_and_query(request)
        url = bucket.presigned(path.removeprefix(f"/{bucket.name}")[1:], request.method, query)
        kept = {
            n: v for n, v in request.headers.items() if not n.startswith(("x-", "auth", "host"))
        }
        return s3_proxy.forward(
            replace(request, target=url.removeprefix(bucket.endpoint), headers=kept)
        )

    def operation_of(request):
        query = path_and_query(request)[1]
        if request.method == "POST":
            return "CreateMultipartUpload" if "uploads" in query else "CompleteMultipartUpload"
        if request.method == "PUT":
            return "UploadPart" if query else "PutObject"
        return (
            "DeleteObject"
            if request.method == "DELETE"
            else "ListObjectsV2"
            if query
            else "GetObject"
        )

    s3_proxy.answer = without_encryption
    model = botocore.session.Session().get_service_model("s3")
    table = pa.table({"x": np.random.default_rng(0).integers(2**62, size=1_100_000)})
    prefix = "x-amz-server-side-encryption"
    for number, (given, names) in enumerate(
        [
            ({"kms_key": "alias/k"}, {prefix, f"{prefix}-aws-kms-key-id"}),
            (
                {"customer_key": "A" * 43 + "="},
                {f"{prefix}-customer-{n}" for n in ("algorithm", "key", "key-md5")},
            ),
        ]
    ):
        s3_proxy.forget()
        options = bucket.options | given | {"endpoint": s3_proxy.url, "requester_pays": True}
        lamella.write(table, bucket.url(f"{number}/"), compression="none", storage_options=options)
        assert lamella.scan(bucket.url(f"{number}/"), storage_options=options).count() == len(table)
        assert len(set(map(operation_of, s3_proxy.requests))) == 7
        for request in s3_proxy.requests:
            members = model.operation_model(operation_of(request)).input_shape.members.values()
            taken = {member.serialization.get("name", "").lower() for member in members}
            assert {name for name in request.headers if name.startswith(prefix)} == names & taken
            assert request.headers["x-amz-request-payer"] == "requester"
            assert request.method != "PUT" or request.headers["content-md5"] == md5(request.body)
