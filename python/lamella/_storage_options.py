"""Takes `storage_options` as fsspec's file systems and Polars spell them."""

from __future__ import annotations

import datetime
import importlib
import json
import os
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any, TypeAlias

from lamella import _checks
from lamella._errors import InvalidArgument
from lamella._option_values import secret

_Pairs: TypeAlias = Iterator[tuple[str, object]]

# Polars puts these before most names.
_PREFIXES = ("aws_", "azure_storage_", "azure_", "google_", "hf_")
_OTHER_NAMES = {
    "access_key": "key access_key_id accesskeyid",
    "secret_key": "secret secret_access_key secretaccesskey",
    "session_token": "aws_token sessiontoken",
    "endpoint": "endpoint_url endpoint_override base_url",
    "region": "region_name default_region",
    "profile": "profile_name",
    "anonymous": "anon skip_signature",
    "ca_file": "verify",
    "retries": "max_retries",
    "timeout_seconds": "read_timeout",
    "token": "bearer_token",
    "credentials": "credential_provider",
    "addressing": "addressing_style",
    "requester_pays": "request_payer",
    "server_side_encryption": "serversideencryption",
    "kms_key": "sse_kms_key_id ssekmskeyid",
    "customer_key": "sse_customer_key_base64",
    "service_account": "service_account_path service_account_key application_credentials",
    "account_key": "azure_storage_access_key master_key",
    "sas_token": "sas_key",
    "tenant_id": "authority_id",
    "expires_at": "expiration expiry expiry_time expires expires_on",
}
_NAMES = {other: name for name, others in _OTHER_NAMES.items() for other in others.split()}
# These hold further options.
_GROUPS = {"client_kwargs", "config_kwargs", "s3_additional_kwargs", "s3"}
# These tune or permit what lamella does by itself.
_NEEDLESS = {
    *("allow_http", "default_block_size", "default_cache_type", "default_fill_cache"),
    *("max_pool_connections", "project", "skip_instance_cache", "use_listings_cache"),
    *("connect_timeout", "use_ssl"),
}
_HEADERS = {"acl": "x-amz-acl", "storageclass": "x-amz-storage-class"}
_SWITCHES = {"true": True, "1": True, "false": False, "0": False}
_CREDENTIALS = ("access_key", "secret_key", "session_token", "token", "account_key", "sas_token")


def respelled(options: Mapping[Any, object], known: Mapping[str, object]) -> dict[str, object]:
    """Returns the options by lamella's names. A name that is unknown stays as it is."""
    found: dict[str, object] = {}
    headers: dict[object, object] = {}
    for name, value in _translated(options, known):
        if name == "headers":
            headers |= _checks.mapping(name, value)
        elif found.setdefault(name, value) != value:
            raise InvalidArgument(f"storage_options gives {name} twice, by different names")
    _settle_token(found)
    if found.get("access_key") == "" == found.get("secret_key") and not found.get("anonymous"):
        raise InvalidArgument("the keys are empty; leave them out, or give anonymous=True")
    if found.get("requester_pays") is True and isinstance(options.get("project"), str):
        found.setdefault("billing_project", options["project"])
    return found | ({"headers": headers} if headers else {})


def _translated(options: Mapping[Any, object], known: Mapping[str, object]) -> _Pairs:
    for given, value in options.items():
        name = _own_name(secret("each key of storage_options", given))
        if name in _GROUPS and value is not None:
            yield from _translated(_checks.mapping(given, value), known)
        elif name not in _NEEDLESS and value is not None:
            for own, converted in _converted(name, value):
                yield own if own in known or own == "credentials" else given, converted
        elif value is None and name not in {*known, *_GROUPS, *_NEEDLESS, "credentials"}:
            yield given, None


def _own_name(given: str) -> str:
    name = given.lower()
    if name not in _NAMES:
        name = next((name.removeprefix(p) for p in _PREFIXES if name.startswith(p)), name)
    return _NAMES.get(name, name)


def _converted(name: str, value: object) -> _Pairs:
    """Polars gives switches and numbers as text."""
    switch = _SWITCHES.get(value.lower(), value) if isinstance(value, str) else value
    if name == "virtual_hosted_style_request":
        yield "addressing", "virtual" if _checks.flag(name, switch) else "path"
    elif name == "requester_pays" and isinstance(switch, str) and switch != "requester":
        yield from [(name, True), ("billing_project", value)]
    elif name in ("anonymous", "requester_pays"):
        yield name, True if (name, switch) == ("requester_pays", "requester") else switch
    elif name == "retries" and isinstance(value, str) and value.isdecimal():
        yield name, int(value)
    elif name == "retries" and isinstance(value, Mapping):  # as botocore takes them
        if isinstance(total := value.get("total_max_attempts"), int):
            yield name, total - 1
        elif "max_attempts" in value:
            yield name, value["max_attempts"]
    elif name == "signature_version" and type(value).__name__ == "UNSIGNED":
        yield "anonymous", True
    elif name in _HEADERS:
        yield "headers", {_HEADERS[name]: value}
    elif name == "service_account" and isinstance(value, Mapping):
        yield name, json.dumps(dict(value))
    elif name == "credential":
        yield from _azure_credential(value)
    elif name == "ca_file" and value is False:
        raise InvalidArgument("certificates are always verified; give yours as ca_file")
    elif (name, value) not in (("ca_file", True), ("signature_version", "s3v4")):
        yield name, value


def _azure_token(credential: Any) -> dict[str, object]:
    issued = credential.get_token("https://storage.azure.com/.default")
    return {"token": issued.token, "expires_at": issued.expires_on}


def _azure_credential(value: Any) -> _Pairs:
    """adlfs takes a key, a shared access signature or one of Azure's credential objects."""
    if hasattr(value, "get_token"):
        yield "credentials", partial(_azure_token, value)
    elif hasattr(value, "named_key"):
        yield from zip(("account_name", "account_key"), value.named_key, strict=True)
    elif hasattr(value, "signature"):
        yield "sas_token", value.signature
    else:
        yield "sas_token" if "sig=" in secret("credential", value) else "account_key", value


def _google_token(credentials: Any) -> dict[str, object]:
    if not credentials.valid:
        credentials.refresh(importlib.import_module("google.auth.transport.requests").Request())
    return {"token": credentials.token, "expires_at": credentials.expiry}


def _settle_token(options: dict[str, object]) -> None:
    """s3fs, gcsfs and huggingface_hub each mean something else by `token`."""
    match token := options.pop("token", None):
        case None | True | "google_default":
            pass
        case "cloud":
            options["service_account"] = "default"
        case False | "anon":
            options["anonymous"] = True
        case _ if "secret_key" in options:
            options.setdefault("session_token", token)
        case Mapping():
            options["service_account"] = json.dumps(dict(token))
        case "cache" | "browser":
            raise InvalidArgument(f"token={token!r} is gcsfs's own; give its credentials as token")
        case os.PathLike():
            options["service_account"] = token
        case str() if token.endswith(".json") or token.lstrip().startswith(("{", "/", "~", ".")):
            options["service_account"] = token
        case str() if os.path.isfile(token):
            options["service_account"] = token
        case _ if hasattr(token, "refresh"):
            options["credentials"] = partial(_google_token, token)
        case _:
            options["token"] = token


def credentials_function(function: object) -> Callable[[], tuple[list[str], float | None]]:
    """Returns a function that gives the parts of the user's credentials, and their expiry."""
    if not callable(function):
        raise _checks.wrong_type("credentials", "a function", function)
    return partial(_fetch_credentials, function)


def _fetch_credentials(function: Callable[[], object]) -> tuple[list[str], float | None]:
    result, expiry = function(), None
    if isinstance(result, tuple) and len(result) == 2:  # as Polars' providers return
        result, expiry = result
    what = "the result of credentials"
    given = {"token": result} if isinstance(result, str) else _checks.mapping(what, result)
    parts = {_own_name(secret(f"each key of {what}", k)): v for k, v in given.items()}
    if "secret_key" in parts and "token" in parts:
        parts.setdefault("session_token", parts.pop("token"))
    texts = [secret(f"{name} in {what}", parts.get(name) or "") for name in _CREDENTIALS]
    if not any(texts):
        raise InvalidArgument(f"{what} has none of {', '.join(_CREDENTIALS)} set")
    return texts, _seconds_since_1970(parts.get("expires_at", expiry))


def _seconds_since_1970(time: object) -> float | None:
    if isinstance(time, str):
        time = datetime.datetime.fromisoformat(time.replace("Z", "+00:00"))
    if isinstance(time, datetime.datetime):
        # Google's library gives times in UTC without a zone.
        time = time.replace(tzinfo=time.tzinfo or datetime.timezone.utc).timestamp()
    if time is None or isinstance(time, int | float):
        return None if time is None else max(0.0, min(float(time), 2.0**32))
    raise _checks.wrong_type("expires_at", "a datetime or seconds since 1970", time)
