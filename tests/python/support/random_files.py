"""Writes a table with seeded choices, by each of four writers."""

import io
import tempfile
from pathlib import Path

import duckdb
import fastparquet
import polars as pl
import pyarrow.parquet as pq

from support.files import pyarrow_bytes
from support.random_data import pick

CODECS = ["none", "snappy", "gzip", "brotli", "lz4", "zstd"]
ENCODINGS = {
    "BOOLEAN": ["PLAIN", "RLE"],
    "INT32": ["PLAIN", "DELTA_BINARY_PACKED", "BYTE_STREAM_SPLIT"],
    "INT64": ["PLAIN", "DELTA_BINARY_PACKED", "BYTE_STREAM_SPLIT"],
    "FLOAT": ["PLAIN", "BYTE_STREAM_SPLIT"],
    "DOUBLE": ["PLAIN", "BYTE_STREAM_SPLIT"],
    "BYTE_ARRAY": ["PLAIN", "DELTA_LENGTH_BYTE_ARRAY", "DELTA_BYTE_ARRAY"],
    "FIXED_LEN_BYTE_ARRAY": ["PLAIN", "DELTA_BYTE_ARRAY", "BYTE_STREAM_SPLIT"],
}


def physical_types(table, **options):
    """The physical type that pyarrow gives each leaf, by its path."""
    schema = pq.read_metadata(io.BytesIO(pyarrow_bytes(table.slice(0, 0), **options))).schema
    return {column.path: column.physical_type for column in schema}


def in_pyarrow_types(table, data):
    """The table that was written, in the types that pyarrow gives its file."""
    return table.cast(pq.ParquetFile(io.BytesIO(data)).schema_arrow)


def by_pyarrow(rng, table, **options):
    decimals = {"store_decimal_as_integer": bool(rng.integers(2))}
    leaves = physical_types(table, **decimals)
    encodings = {p: pick(rng, ENCODINGS[type_]) for p, type_ in leaves.items() if rng.integers(2)}
    blooms = [p for p, type_ in leaves.items() if type_ != "BOOLEAN" and rng.random() < 0.4]
    codec, group_rows = pick(rng, CODECS), _group_rows(rng, len(table))
    return pyarrow_bytes(
        table,
        **decimals,
        **options,
        column_encoding=encodings,
        use_dictionary=[path for path in leaves if path not in encodings],
        dictionary_pagesize_limit=pick(rng, [64, 2000, None, None]),
        compression=codec,
        compression_level=1 if codec in ("gzip", "brotli") else None,
        data_page_version=pick(rng, ["1.0", "2.0"]),
        data_page_size=pick(rng, [None, None, 100 + len(table) // 50]),
        max_rows_per_page=max(pick(rng, [1, 7, 100, 4096, 5003, 10**6]), len(table) // 300),
        write_batch_size=pick(rng, [13, 1024]) if len(table) < 50_000 else 1000,
        row_group_size=group_rows,
        write_statistics=rng.random() < 0.9,
        write_page_index=rng.random() < 0.7,
        write_page_checksum=rng.random() < 0.3,
        bloom_filter_options={path: {"ndv": min(group_rows, 5000)} for path in blooms},
    )


def by_duckdb(rng, table):
    options = f"""
        COMPRESSION {pick(rng, ["uncompressed", "snappy", "gzip", "zstd", "lz4_raw"])},
        ROW_GROUP_SIZE {_group_rows(rng, len(table))},
        PARQUET_VERSION {pick(rng, ["V1", "V2"])}"""
    with tempfile.TemporaryDirectory() as directory, duckdb.connect() as database:
        path = Path(directory, "table.parquet")
        database.register("source", table)
        database.execute(f"COPY source TO ? (FORMAT parquet, {options})", [str(path)])
        return path.read_bytes()


def by_polars(rng, table):
    sink = io.BytesIO()
    pl.from_arrow(table).write_parquet(
        sink,
        compression=pick(rng, ["uncompressed", "snappy", "lz4", "zstd"]),
        row_group_size=_group_rows(rng, len(table)),
        data_page_size=pick(rng, [None, 100 + len(table) // 10]),
        statistics=bool(rng.random() < 0.9),
    )
    return sink.getvalue()


def by_fastparquet(rng, frame):
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "table.parquet")
        fastparquet.write(
            str(path),
            frame,
            row_group_offsets=_group_rows(rng, len(frame)),
            compression=pick(rng, [None, "SNAPPY", "GZIP", "ZSTD", "LZ4"]),
            stats=True,
            write_index=False,
        )
        return path.read_bytes()


def _group_rows(rng, row_count):
    return int(row_count / pick(rng, [1, 1, 1, 1.1, 1.1, 2.3, 2.3, 7, 7, 90])) + 1
