"""The keywords that say how a file is written."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import partial
from typing import Literal, TypedDict

from lamella import _checks, _core
from lamella._storage_options import StorageOptions, storage_options

ColumnEncoding = Literal[
    "plain",
    "dictionary",
    "rle",
    "delta_binary_packed",
    "delta_length_byte_array",
    "delta_byte_array",
    "byte_stream_split",
]


class WriteOptions(TypedDict, total=False):
    """Described in docs/writing.md. None stands for an option's default."""

    compression: Literal["zstd", "snappy", "gzip", "lz4", "brotli", "none"] | None
    compression_level: int | None
    page_bytes: int | None
    row_group_bytes: int | None
    row_group_rows: int | None
    batch_rows: int | None
    sub_batch_rows: int | None
    strategy: Literal["single_pass", "two_pass"] | None
    encodings: Literal["compatible", "modern"] | Mapping[str, ColumnEncoding] | None
    bloom_filter: Iterable[str] | None
    page_version: Literal[1, 2] | None
    timestamp_unit: Literal["ms", "us", "ns"] | None
    metadata: Mapping[str, str | bytes] | Mapping[bytes, str | bytes] | None
    max_rows_per_file: int | None
    threads: int | None
    memory_limit: int | None
    partition_by: Iterable[str] | None
    mode: Literal["create", "append", "replace_partitions", "overwrite"] | None
    max_open_files: int | None
    sort_by: Iterable[str] | None
    temp_directory: _checks.Path | None
    storage_options: StorageOptions | None


def _encodings(name: str, value: object) -> _core.Encodings | dict[str, _core.ColumnEncoding]:
    if not isinstance(value, Mapping):
        return _checks.choice(f"{name}, if not a dict by column,", value, _core.Encodings)
    return {
        _checks.text(f"each key of {name}", column): _checks.choice(
            f"{name}[{column!r}]", encoding, _core.ColumnEncoding
        )
        for column, encoding in value.items()
    }


def _metadata(name: str, value: object) -> dict[bytes, bytes]:
    def encode(item: object) -> bytes:
        if isinstance(item, bytes):
            return item
        return _checks.text(f"each key and value of {name}", item).encode()

    return {encode(key): encode(item) for key, item in _checks.mapping(name, value).items()}


_positive = partial(_checks.count, least=1)

_WRITE_CHECKS: dict[str, _checks.Check] = {
    "compression": partial(_checks.choice, choices=_core.Compression),
    "compression_level": partial(_checks.count, least=-(2**31), most=2**31 - 1),
    "page_bytes": _positive,
    "row_group_bytes": _positive,
    "row_group_rows": _positive,
    "batch_rows": _positive,
    "sub_batch_rows": _positive,
    "strategy": partial(_checks.choice, choices=_core.WriteStrategy),
    "encodings": _encodings,
    "bloom_filter": _checks.names,
    "page_version": partial(_checks.count, least=1, most=2),
    "timestamp_unit": partial(
        _checks.choice, choices=(_core.TimeUnit.ms, _core.TimeUnit.us, _core.TimeUnit.ns)
    ),
    "metadata": _metadata,
    "max_rows_per_file": _positive,
    "threads": partial(_checks.count, most=2**31 - 1),
    "memory_limit": _checks.count,
    "partition_by": _checks.names,
    "mode": partial(_checks.choice, choices=_core.WriteMode),
    "max_open_files": partial(_checks.count, least=1, most=2**31 - 1),
    "sort_by": _checks.names,
    "temp_directory": _checks.path,
    "storage_options": storage_options,
}


def write_options(options: Mapping[str, object]) -> _core.WriteOptions:
    native = _core.WriteOptions()
    _checks.assign(native, options, _WRITE_CHECKS)
    return native
