"""The options as typed keywords, for editors and type checkers.

The core's tables decide what is accepted, and a test holds these classes to them.
"""

from __future__ import annotations

import datetime
from collections.abc import Callable, Iterable, Mapping
from typing import Literal, TypedDict

from lamella import _checks
from lamella._keys import Encryption, Keys

Format = Literal["parquet", "csv", "tsv", "jsonl", "json", "arrow", "feather"]
ColumnEncoding = Literal[
    "plain",
    "dictionary",
    "rle",
    "delta_binary_packed",
    "delta_length_byte_array",
    "delta_byte_array",
    "byte_stream_split",
    "alp",
]


class StorageOptions(TypedDict, total=False):
    """Described in docs/remote.md and docs/clouds.md. None stands for an option's default."""

    endpoint: str | None
    region: str | None
    access_key: str | None
    secret_key: str | None
    session_token: str | None
    profile: str | None
    anonymous: bool | None
    headers: Mapping[str, str] | None
    ca_file: _checks.Path | None
    retries: int | None
    timeout_seconds: float | None
    origins: Iterable[str] | None
    credentials: Callable[[], object] | None
    token: str | None
    addressing: Literal["auto", "path", "virtual"] | None
    requester_pays: bool | None
    server_side_encryption: str | None
    kms_key: str | None
    customer_key: str | None
    service_account: _checks.Path | None
    billing_project: str | None
    account_name: str | None
    account_key: str | None
    sas_token: str | None
    connection_string: str | None
    tenant_id: str | None
    client_id: str | None
    client_secret: str | None


class Limits(TypedDict, total=False):
    """Described in docs/safety.md. None leaves a limit as it is."""

    footer_bytes: int | str | None
    schema_depth: int | None
    schema_fields: int | None
    values_per_byte: int | None
    page_bytes: int | str | None
    compression_ratio: int | None
    value_bytes: int | str | None
    expression_depth: int | None
    expression_bytes: int | str | None
    record_bytes: int | str | None


class InputOptions(TypedDict, total=False):
    """Described in docs/converting.md. None stands for an option's default."""

    input_format: Format | None
    separator: str | None
    header: bool | None
    quotes: bool | None
    skip_rows: int | None
    decimal: Literal[".", ","] | None
    null_values: Iterable[str] | None
    keep_empty_rows: bool | None
    encoding: str | None
    date_order: Literal["dmy", "mdy", "ymd"] | None
    types: Mapping[str, str] | None
    all_text: bool | None
    max_record_bytes: int | str | None
    rejects: _checks.Path | None


class ReadOptions(InputOptions, total=False):
    """Described in docs/reading.md. None stands for an option's default."""

    threads: int | None
    batch_rows: int | None
    memory_limit: int | str | None
    cache_bytes: int | str | None
    page_cache_bytes: int | str | None
    strings: Literal["plain", "view", "dictionary"] | None
    strategy: Literal["auto", "pipelined", "parallel", "eager"] | None
    selection: Literal["auto", "runs", "bitmap"] | None
    pruning: Iterable[Literal["statistics", "bloom", "page_index", "dictionary"]] | None
    int96_unit: Literal["s", "ms", "us", "ns"] | None
    legacy_calendar: Literal["auto", "error", "rebase", "ignore"] | None
    verify_checksums: bool | None
    text_as_binary: bool | None
    narrow_decimals: bool | None
    row_number_column: str | None
    temp_directory: _checks.Path | None
    schema: _checks.HasArrowSchema | Mapping[str, str | _checks.HasArrowSchema] | None
    strict_schema: bool | None
    binary_as_text: bool | None
    partition_types: Mapping[str, str | _checks.HasArrowSchema] | None
    partition_null: str | None
    filename_column: str | None
    skip_damaged: bool | None
    table_format: Literal["auto", "none"] | None
    version: int | None
    as_of: str | datetime.date | None
    storage_options: StorageOptions | None
    keys: Keys | None
    aad_prefix: str | bytes | None
    require_encryption: bool | None
    request_gap_bytes: int | str | None
    request_bytes: int | str | None
    concurrent_requests: int | None
    limits: Limits | None
    progress: Callable[[int, int], object] | None


class WriteOptions(TypedDict, total=False):
    """Described in docs/writing.md. None stands for an option's default."""

    compression: Literal["auto", "zstd", "snappy", "gzip", "lz4", "brotli", "none"] | None
    compression_level: int | None
    page_bytes: int | str | None
    row_group_bytes: int | str | None
    row_group_rows: int | None
    batch_rows: int | None
    sub_batch_rows: int | None
    strategy: Literal["single_pass", "two_pass"] | None
    encodings: Literal["compatible", "modern"] | Mapping[str, ColumnEncoding] | None
    bloom_filter: Iterable[str] | None
    page_version: Literal[1, 2] | None
    float_order: Literal["type", "total"] | None
    timestamp_unit: Literal["ms", "us", "ns"] | None
    metadata: Mapping[str, str | bytes] | Mapping[bytes, str | bytes] | None
    max_rows_per_file: int | None
    threads: int | None
    memory_limit: int | str | None
    partition_by: Iterable[str] | None
    mode: Literal["create", "append", "replace_partitions", "overwrite"] | None
    max_open_files: int | None
    sort_by: Iterable[str] | None
    temp_directory: _checks.Path | None
    storage_options: StorageOptions | None
    keys: Keys | None
    encrypt: Encryption | str | Literal[False] | None


class ConvertOptions(InputOptions, WriteOptions, total=False):
    """Described in docs/converting.md. None stands for an option's default."""

    limits: Limits | None
    aad_prefix: str | bytes | None
    require_encryption: bool | None
    binary_as_text: bool | None
