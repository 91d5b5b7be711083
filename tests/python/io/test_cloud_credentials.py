"""Tokens for Google and Azure, asked for as their libraries ask, and the options' spellings."""

import json
import time
from pathlib import Path
from types import SimpleNamespace

import botocore
import pyarrow as pa
import pytest
from azure.core.credentials import AzureNamedKeyCredential, AzureSasCredential
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

import lamella
from lamella._options import _NESTED
from lamella._storage_options import respelled
from support.clouds import as_json, form_of, path_and_query
from support.command import run
from support.datasets import column
from support.remote import parquet_bytes

ROW = parquet_bytes(pa.table({"x": [1]}))
SCOPE = "https://storage.azure.com/.default"


@pytest.fixture
def tokens(issuer):
    answer = {"access_token": "good", "token_type": "Bearer", "expires_in": 3600, "resource": "r"}
    issuer.answer = lambda request: as_json(answer | {"expires_on": int(time.time()) + 3600})
    return issuer


def read_from(store, **options):
    options = {"endpoint": store.options["endpoint"]} | options
    assert column(store.put("t.parquet", ROW), storage_options=options) == [1]


def test_a_service_account_signs_as_googles_library_does(google, tokens, monkeypatch, tmp_path):
    from google.auth import crypt, jwt
    from google.auth.transport.requests import Request
    from google.oauth2.service_account import Credentials

    key = rsa.generate_private_key(65537, 2048)
    pem = serialization.Encoding.PEM
    private = key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    account = {"type": "service_account", "client_email": "me@p", "private_key": private.decode()}
    account |= {"private_key_id": "7", "token_uri": f"{tokens.base}/token"}
    (tmp_path / "key.json").write_text(json.dumps(account))
    monkeypatch.delenv("CLOUDSDK_AUTH_TOKEN_HOST")
    read_from(google, service_account=tmp_path / "key.json")
    read_from(google, token=account)
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(tmp_path / "key.json"))
    read_from(google)
    (ours,) = map(form_of, tokens.requests)

    public = key.public_key().public_bytes(pem, serialization.PublicFormat.SubjectPublicKeyInfo)
    claims = jwt.decode(ours["assertion"], public, clock_skew_in_seconds=5)
    Credentials.from_service_account_info(account, scopes=[claims["scope"]]).refresh(Request())
    theirs = form_of(tokens.requests[1])
    assert theirs["grant_type"] == ours["grant_type"]
    times = {"iat": 0, "exp": 0}
    assert (
        jwt.decode(theirs["assertion"], public, clock_skew_in_seconds=5) | times == claims | times
    )
    assert jwt.decode_header(theirs["assertion"]) == jwt.decode_header(ours["assertion"])
    text, _, signature = ours["assertion"].rpartition(".")
    signed = crypt.RSASigner.from_string(private).sign(text)
    assert jwt._helpers.unpadded_urlsafe_b64encode(signed).decode() == signature


def test_a_users_default_credentials(google, tokens, monkeypatch, tmp_path):
    from google.auth.transport.requests import Request
    from google.oauth2.credentials import Credentials

    user = {"client_id": "id", "client_secret": "a&b", "refresh_token": "1//x+y"}
    file = tmp_path / ".config/gcloud/application_default_credentials.json"
    file.parent.mkdir(parents=True)
    file.write_text(json.dumps({"type": "authorized_user", **user}))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("CLOUDSDK_AUTH_TOKEN_HOST", f"{tokens.base}/token")
    read_from(google)
    Credentials(None, token_uri=f"{tokens.base}/token", **user).refresh(Request())
    assert form_of(tokens.requests[0]) == form_of(tokens.requests[1])

    file.write_text(json.dumps({"type": "authorized_user", **user, "refresh_token": "hunter2"}))
    tokens.answer = lambda _: as_json(
        {"error": "invalid_grant", "error_description": "hunter2"}, 400
    )
    with pytest.raises(PermissionError, match=r"400 invalid_grant; [a-z, ]+ was revoked$"):
        read_from(google)


@pytest.mark.filterwarnings("ignore:The load_credentials_from_file method is deprecated")
@pytest.mark.parametrize("variable", ["", "other"])
def test_a_quota_project_is_sent_as_googles_library_sends_it(
    google, tokens, monkeypatch, tmp_path, variable
):
    from google.auth import load_credentials_from_file

    user = {"type": "authorized_user", "client_id": "i", "client_secret": "s", "refresh_token": "r"}
    (tmp_path / "user.json").write_text(json.dumps(user | {"quota_project_id": "mine"}))
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(tmp_path / "user.json"))
    monkeypatch.setenv("GOOGLE_CLOUD_QUOTA_PROJECT", variable)
    monkeypatch.setenv("CLOUDSDK_AUTH_TOKEN_HOST", f"{tokens.base}/token")
    read_from(google)
    theirs = {}
    load_credentials_from_file(str(tmp_path / "user.json"))[0].apply(theirs, token="good")
    name = "x-goog-user-project"
    assert google.requests[-1].headers[name] == theirs[name] == (variable or "mine")
    read_from(google, billing_project="payer")
    assert name not in google.requests[-1].headers


def test_the_machines_identity_can_be_asked_for(google, tokens, monkeypatch):
    monkeypatch.setenv("GCE_METADATA_HOST", tokens.base.removeprefix("http://"))
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", "none.json")
    read_from(google, token="cloud")
    assert [request.headers["metadata-flavor"] for request in tokens.requests] == ["Google"]
    with pytest.raises(lamella.InvalidArgument, match="or token names is missing"):
        read_from(google, token="none.json")


def test_googles_metadata_server(google, tokens, monkeypatch):
    monkeypatch.setenv("GCE_METADATA_HOST", tokens.base.removeprefix("http://"))
    monkeypatch.delenv("NO_GCE_CHECK")
    google.is_public = True
    read_from(google)
    assert not tokens.requests
    google.is_public = False
    read_from(google)
    (asked,) = tokens.requests
    assert asked.target.endswith("/computeMetadata/v1/instance/service-accounts/default/token")
    assert asked.headers["metadata-flavor"] == "Google"


@pytest.mark.parametrize(
    "account",
    [
        "hunter2",
        '{"hunter2',
        '{"type": "external_account", "client_secret": "hunter2"}',
        '{"type": "service_account", "client_email": "a", "private_key": "hunter2"}',
    ],
)
def test_a_bad_service_account_is_not_shown(google, account):
    with pytest.raises(lamella.Error, match="service_account") as raised:
        read_from(google, service_account=account)
    assert "hunter2" not in str(raised.value) and not google.requests


def test_a_token_that_is_refused_is_fetched_again(google):
    issued = iter(["revoked", "good"])
    read_from(google, credentials=lambda: next(issued))


def test_azures_keys_and_signatures(azure, monkeypatch):
    read_from(azure, sas_token="?" + azure.SAS)
    read_from(azure, account_name="acct", access_key=azure.KEY)
    read_from(azure, token="good")
    issued = SimpleNamespace(token="good", expires_on=int(time.time()) + 600)
    read_from(azure, credential=SimpleNamespace(get_token={SCOPE: issued}.get))
    text = f"AccountName=acct;AccountKey={azure.KEY};BlobEndpoint={azure.endpoint};"
    read_from(azure, endpoint=None, connection_string=text)
    monkeypatch.setenv("AZURE_STORAGE_CONNECTION_STRING", text)
    read_from(azure, endpoint=None)
    with pytest.raises(PermissionError, match="403 AuthenticationFailed"):
        read_from(azure, account_name="acct", account_key="d3Jvbmc=")


def test_an_accounts_secrets_do_not_go_to_another(azure, monkeypatch):
    monkeypatch.setenv("AZURE_STORAGE_ENDPOINT", azure.endpoint)
    monkeypatch.setenv("AZURE_STORAGE_ACCOUNT", "acct")
    monkeypatch.setenv("AZURE_STORAGE_SAS_TOKEN", azure.SAS)
    azure.put("t.parquet", ROW)
    with pytest.raises(PermissionError, match=r"box@other\.dfs.*no credentials were found"):
        column("abfss://box@other.dfs.core.windows.net/t.parquet")
    assert not any("sig=" in request.target for request in azure.requests)
    assert column("abfss://box@acct.dfs.core.windows.net/t.parquet") == [1]
    with pytest.raises(lamella.InvalidArgument, match="sas_token") as raised:
        column("az://box/t.parquet?sv=1&sig=hunter2")
    assert "hunter2" not in str(raised.value)


def test_a_key_for_none_of_a_calls_accounts_is_refused(azure):
    azure.put("t.parquet", ROW)
    url = "abfss://box@acct.dfs.core.windows.net/t.parquet"
    options = {"endpoint": azure.endpoint, "account_key": azure.KEY}
    with pytest.raises(lamella.InvalidArgument, match="no URL names that account"):
        column(url, storage_options=options | {"account_name": "other"})
    assert not azure.requests
    assert column(url, storage_options=options | {"account_name": "acct"}) == [1]


def test_entras_number_for_a_refusal_is_shown(azure, issuer, monkeypatch):
    monkeypatch.setenv("AZURE_AUTHORITY_HOST", issuer.base)
    refusal = {"error": "invalid_client", "error_description": "hunter2", "error_codes": [7000215]}
    issuer.answer = lambda _: as_json(refusal, 401)
    with pytest.raises(PermissionError, match=r"401 invalid_client \(AADSTS7000215\)$"):
        read_from(azure, tenant_id="t", client_id="c", client_secret="hunter2")


def test_errors_name_what_is_wrong(bucket):
    with pytest.raises(FileNotFoundError, match=r"s3://absent/t\.parquet: not found.*NoSuchBucket"):
        column("s3://absent/t.parquet", storage_options=bucket.options)
    encrypted = bucket.options | {"server_side_encryption": "AES256"}
    with pytest.raises(lamella.IoError, match=r"501.*server_side_encryption"):
        lamella.write(pa.table({"x": [1]}), bucket.url("t.parquet"), storage_options=encrypted)
    with pytest.raises(lamella.Unsupported, match="wasbs://box@acct"):
        column("wasbs://box@acct.blob.core.windows.net/t.parquet")
    with pytest.raises(lamella.InvalidArgument, match="@REVISION"):
        column("hf://datasets/o/n/t.parquet", storage_options={"revision": "r"})


def test_a_url_cannot_lead_a_token_to_a_host_that_is_not_azures(monkeypatch):
    monkeypatch.delenv("AZURE_STORAGE_ENDPOINT")
    with pytest.raises(lamella.InvalidArgument, match="not one of Azure's"):
        column("abfss://box@127.0.0.1/t.parquet", storage_options={"token": "good"})


@pytest.mark.parametrize("kind", ["secret", "workload"])
def test_an_application_asks_as_azures_library_does(azure, tokens, monkeypatch, tmp_path, kind):
    from azure.identity._internal import AadClient

    (tmp_path / "jwt").write_text("jwt")
    settings = {"AUTHORITY_HOST": tokens.base, "TENANT_ID": "tenant", "CLIENT_ID": "app"}
    settings |= {"FEDERATED_TOKEN_FILE": str(tmp_path / "jwt")}
    for name, value in (settings | ({"CLIENT_SECRET": "a&b"} if kind == "secret" else {})).items():
        monkeypatch.setenv(f"AZURE_{name}", value)
    read_from(azure)
    (ours,) = tokens.requests
    # The library sends only over TLS, so it is asked for its request.
    client = AadClient("tenant", "app", authority=tokens.base.replace("http:", "https:"))
    theirs = (
        client._get_client_secret_request([SCOPE], "a&b")
        if kind == "secret"
        else client._get_jwt_assertion_request([SCOPE], "jwt")
    )
    assert theirs.url.endswith(ours.target) and form_of(ours) == theirs.data


@pytest.mark.parametrize("kind", ["machine", "app service"])
def test_a_managed_identity_asks_as_azures_library_does(azure, tokens, monkeypatch, kind):
    from azure.identity import ManagedIdentityCredential

    monkeypatch.setenv("AZURE_POD_IDENTITY_AUTHORITY_HOST", tokens.base)
    if kind == "app service":
        monkeypatch.setenv("IDENTITY_ENDPOINT", f"{tokens.base}/msi")
        monkeypatch.setenv("IDENTITY_HEADER", "secret")
    read_from(azure, client_id="app")
    assert ManagedIdentityCredential(client_id="app").get_token(SCOPE).token == "good"
    ours, *_, theirs = tokens.requests
    assert path_and_query(ours) == path_and_query(theirs)
    name = "metadata" if kind == "machine" else "x-identity-header"
    assert ours.headers[name] == theirs.headers[name]


KEYS = {"access_key": "a", "secret_key": "s", "session_token": "t", "endpoint": "e", "region": "r"}


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        (
            {
                "key": "a",
                "secret": "s",
                "token": "t",
                "client_kwargs": {"endpoint_url": "e", "region_name": "r"},
            },
            KEYS,
        ),
        (
            {"aws_access_key_id": "a", "AWS_SECRET_ACCESS_KEY": "s", "aws_session_token": "t"}
            | {"aws_endpoint_url": "e", "aws_region": "r", "aws_allow_http": "true"},
            KEYS,
        ),
        ({"anon": True, "max_retries": "2"}, {"anonymous": True, "retries": 2}),
        (
            {"skip_signature": "true", "aws_request_payer": "true"},
            {"anonymous": True, "requester_pays": True},
        ),
        ({"config_kwargs": {"s3": {"addressing_style": "virtual"}}}, {"addressing": "virtual"}),
        ({"aws_virtual_hosted_style_request": "false"}, {"addressing": "path"}),
        (
            {"s3_additional_kwargs": {"SSEKMSKeyId": "k", "ACL": "private"}},
            {"kms_key": "k", "headers": {"x-amz-acl": "private"}},
        ),
        (
            {"use_ssl": False, "config_kwargs": {"signature_version": "s3v4"}}
            | {"retries": {"max_attempts": 3, "mode": "standard"}},
            {"retries": 3},
        ),
        ({"config_kwargs": {"signature_version": botocore.UNSIGNED}}, {"anonymous": True}),
        ({"credential": AzureSasCredential("s")}, {"sas_token": "s"}),
        (
            {"credential": AzureNamedKeyCredential("n", "k")},
            {"account_name": "n", "account_key": "k"},
        ),
        ({"token": ' {"private_key": "k"}'}, {"service_account": ' {"private_key": "k"}'}),
        ({"token": "/run/key"}, {"service_account": "/run/key"}),
        ({"token": Path("k")}, {"service_account": Path("k")}),
        ({"token": "anon"}, {"anonymous": True}),
        ({"token": "google_default", "project": "p"}, {}),
        (
            {"requester_pays": True, "project": "p"},
            {"requester_pays": True, "billing_project": "p"},
        ),
        ({"google_service_account": Path("k")}, {"service_account": Path("k")}),
        (
            {"azure_storage_account_name": "n", "azure_storage_access_key": "k"},
            {"account_name": "n", "account_key": "k"},
        ),
        ({"azure_tenant_id": "t", "sas_key": "s"}, {"tenant_id": "t", "sas_token": "s"}),
    ],
)
def test_the_spellings_of_fsspec_and_polars(theirs, ours):
    assert respelled(theirs, _NESTED["storage_options"]) == ours


def test_googles_credentials_serve_as_a_token(google):
    from google.oauth2.credentials import Credentials

    options = google.options | {"token": Credentials("good")}
    assert column(google.put("t.parquet", ROW), storage_options=options) == [1]


def test_a_key_is_never_sent_as_a_token(google):
    url, key = google.put("t.parquet", ROW), '{"private_key": "k"}'
    assert "as service_account" in run(url, "--endpoint", google.url, "--token", key).stderr
    assert not google.requests


def test_a_certificate_is_not_passed_over_for_the_machines_identity(azure, monkeypatch):
    for name in ("TENANT_ID", "CLIENT_ID", "CLIENT_CERTIFICATE_PATH"):
        monkeypatch.setenv(f"AZURE_{name}", "given")
    with pytest.raises(lamella.Unsupported, match="AZURE_CLIENT_CERTIFICATE_PATH"):
        column(azure.put("t.parquet", ROW), storage_options={"endpoint": azure.endpoint})


def test_other_spellings_reach_the_store_and_mistakes_are_named(bucket):
    url, given = bucket.put("t.parquet", ROW), bucket.options
    options = {"key": given["access_key"], "secret": given["secret_key"]}
    options["client_kwargs"] = {"endpoint_url": bucket.endpoint, "region_name": given["region"]}
    assert column(url, storage_options=options) == [1]
    for more, message in [
        ({"endpoint": "other"}, "gives endpoint twice"),
        ({"aws_regoin": "r"}, "unknown option 'aws_regoin'"),
        ({"verify": False}, "always verified"),
    ]:
        with pytest.raises(lamella.InvalidArgument, match=message):
            column(url, storage_options=options | more)
