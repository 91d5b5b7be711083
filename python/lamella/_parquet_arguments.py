"""The arguments of pyarrow.parquet as lamella's options, or else refused by name."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import pyarrow

from lamella import _checks, _core
from lamella._errors import InvalidArgument, Unsupported, WrongType

# These arguments are honoured only with the value that says what lamella does anyway.
_FIXED_FOR_READING = {
    "arrow_extensions_enabled": True,
    "binary_type": None,
    "buffer_size": 0,
    "common_metadata": None,
    "ignore_prefixes": None,
    "list_type": None,
    "memory_pool": None,
    "metadata": None,
    "pre_buffer": True,
    "schema_depth_limit": None,
    "thrift_container_size_limit": None,
    "thrift_string_size_limit": None,
}
_FIXED_FOR_WRITING = {
    "basename_template": None,
    "dictionary_pagesize_limit": None,
    "file_visitor": None,
    "flavor": None,
    "max_rows_per_page": None,
    "metadata_collector": None,
    "min_compression_savings": None,
    "partitioning": None,
    "sorting_columns": None,
    "store_decimal_as_integer": True,
    "store_schema": True,
    "use_compliant_nested_type": True,
    "use_content_defined_chunking": False,
    "use_deprecated_int96_timestamps": False,
    "version": "2.6",
    "write_page_checksum": True,
    "write_page_index": True,
    "write_statistics": True,
    "write_time_adjusted_to_utc": False,
    "writer_engine_version": None,
}
_RENAMED_FOR_READING = {
    "aad_prefix": "aad_prefix",
    "keys": "keys",
    "require_encryption": "require_encryption",
    "coerce_int96_timestamp_unit": "int96_unit",
    "page_checksum_verification": "verify_checksums",
}
_RENAMED_FOR_WRITING = {
    "encrypt": "encrypt",
    "keys": "keys",
    "coerce_timestamps": "timestamp_unit",
    "compression_level": "compression_level",
    "data_page_size": "page_bytes",
    "write_batch_size": "sub_batch_rows",
}
_PAGE_VERSIONS = {"1.0": 1, "2.0": 2}
# pyarrow ends a row group by its rows alone, so lamella's bound on its bytes is raised.
_ROW_GROUP_BYTES = 1 << 30


class Properties:
    """How to encrypt or decrypt files. It shows no key, and cannot be pickled."""

    def __init__(self, keys: _core.Keys, **options: object) -> None:
        self._options = {"keys": keys, **options}


def refuse(name: str, reason: str) -> Unsupported:
    return Unsupported(f"lamella.parquet cannot honour {name}: {reason}")


def threads(use_threads: object) -> int:
    return 0 if use_threads is None or _checks.flag("use_threads", use_threads) else 1


def read_options(arguments: Mapping[str, Any]) -> dict[str, Any]:
    rest = _with_properties(arguments, "decryption_properties")
    # This chooses how pyarrow gets a file's bytes, and so cannot change a result.
    if (is_mapped := rest.pop("memory_map", None)) is not None:
        _checks.flag("memory_map", is_mapped)
    return _renamed(rest, _RENAMED_FOR_READING, _FIXED_FOR_READING)


def write_options(schema: pyarrow.Schema, arguments: Mapping[str, Any]) -> dict[str, Any]:
    rest = _with_properties(arguments, "encryption_properties")
    options = {
        "compression": _codec(rest.pop("compression", "snappy")),
        "encodings": _encodings(schema, rest) or None,
        "bloom_filter": _bloom_filters(rest.pop("bloom_filter_options", None)),
        "row_group_bytes": _ROW_GROUP_BYTES,
    }
    if (version := rest.pop("data_page_version", None)) is not None:
        choice = _checks.one_of("data_page_version", version, _PAGE_VERSIONS)
        options["page_version"] = _PAGE_VERSIONS[choice]
    return options | _renamed(rest, _RENAMED_FOR_WRITING, _FIXED_FOR_WRITING)


def _with_properties(arguments: Mapping[str, Any], name: str) -> dict[str, Any]:
    """Returns the arguments with the options of the named properties in their place."""
    rest = dict(arguments)
    if (properties := rest.pop(name, None)) is None:
        return rest
    if not isinstance(properties, Properties):
        raise refuse(name, "pyarrow's hide their keys, so make them by lamella.parquet.encryption")
    return rest | properties._options


def _renamed(
    arguments: Mapping[str, Any], names: Mapping[str, str], fixed: Mapping[str, object]
) -> dict[str, Any]:
    for name, value in arguments.items():
        if name == "filesystem":
            if value is not None and not _checks.is_instance(
                value, "pyarrow.fs", "LocalFileSystem"
            ):
                raise refuse(name, "give a URL or an open file instead")
        elif name in fixed:
            if value is not None and value != fixed[name]:
                raise refuse(name, f"leave it out, or give {fixed[name]!r}")
        elif name not in names:
            raise WrongType(f"lamella.parquet has no argument {name!r} here")
    if isinstance(arguments.get("compression_level"), Mapping):
        raise refuse("compression_level", "all columns have one level")
    return {names[name]: value for name, value in arguments.items() if name in names}


def _codec(compression: object) -> str:
    if isinstance(compression, Mapping):
        raise refuse("compression", "all columns have one codec")
    name = "none" if compression is None else _checks.text("compression", compression).lower()
    return {"uncompressed": "none", "lz4_raw": "lz4"}.get(name, name)


def _encodings(schema: pyarrow.Schema, arguments: dict[str, Any]) -> dict[str, str]:
    """Takes its arguments out. lamella chooses for the columns that may have a dictionary."""
    coded = _columns("use_dictionary", arguments.pop("use_dictionary", True), schema.names)
    floats = [field.name for field in schema if pyarrow.types.is_floating(field.type)]
    split = _columns("use_byte_stream_split", arguments.pop("use_byte_stream_split", False), floats)
    named = arguments.pop("column_encoding", None) or {}
    if isinstance(named, str):
        named = dict.fromkeys(schema.names, named)
    named = _checks.mapping("column_encoding", named)
    if not set(coded).isdisjoint(named):
        raise InvalidArgument("to use column_encoding for a column, leave it out of use_dictionary")
    if not set(coded) <= set(schema.names):
        raise refuse("use_dictionary", "it can name only whole columns of the table")
    encodings = {
        name: "byte_stream_split" if name in split else "plain"
        for name in schema.names
        if name not in coded
    }
    return encodings | {
        name: _checks.text("column_encoding", named[name]).lower() for name in named
    }


def _columns(name: str, value: object, everything: list[str]) -> list[str]:
    if isinstance(value, bool):
        return everything if value else []
    return _checks.names(name, value)


def _bloom_filters(by_column: object) -> list[str] | None:
    if by_column is None:
        return None
    wishes = _checks.mapping("bloom_filter_options", by_column)
    if not all(isinstance(wish, bool) for wish in wishes.values()):
        raise refuse("bloom_filter_options", "filters size themselves, so give True for a column")
    return [name for name, wish in wishes.items() if wish]
