"""By default, a file's pages, codecs and dictionaries keep a row cheap to find."""

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lamella
from support.compare import assert_same_values
from support.writing import page_headers, write

RNG = np.random.default_rng(0)
HASHES = RNG.integers(-(2**63), 2**63, 200_000)
VECTORS = pa.FixedSizeListArray.from_arrays(RNG.standard_normal(768 * 1500, np.float32), 768)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "t.parquet"


def chunks(path):
    group = pq.read_metadata(path).row_group(0)
    return [group.column(i) for i in range(group.num_columns)]


def codecs(path):
    return [chunk.compression for chunk in chunks(path)]


def ragged(values, longest):
    lengths = RNG.integers(0, longest, 2 * len(values) // longest - 300)
    offsets = np.minimum(np.concatenate([[0], np.cumsum(lengths)]), len(values))
    mask = pa.array(lengths == 0)
    return pa.ListArray.from_arrays(pa.array(offsets, pa.int32()), values, mask=mask)


WIDE = {
    "vectors": (VECTORS, 3072),
    "blobs": (pa.array([RNG.bytes(i % 2000) if i % 9 else None for i in range(3000)]), 2004),
    "lists": (ragged(pa.array(HASHES, mask=HASHES % 7 == 0), 200), 1600),
    "codes": (ragged(pa.array(RNG.integers(0, 4000, 1_000_000, np.int32)), 1000), 1500),
}


@pytest.mark.parametrize("page_bytes", [None, 20_000])
@pytest.mark.parametrize("name", WIDE)
def test_pages_keep_to_their_bytes(path, name, page_bytes):
    column, row_bytes = WIDE[name]
    file = write({"a": column}, path, page_bytes=page_bytes)
    headers = [page for page in page_headers(file, file.chunk()) if "data_page_header" in page]
    *sizes, _ = (page["uncompressed_page_size"] for page in headers)
    target = page_bytes or 32_768
    assert 0.9 * target <= min(sizes) and max(sizes) <= 1.1 * target + row_bytes
    assert_same_values(pq.read_table(path), pa.table({"a": column}))


@pytest.mark.parametrize("page_version", [1, 2])
def test_what_does_not_compress_is_not_compressed(path, page_version):
    table = pa.table({"id": np.arange(1500), "hash": HASHES[:1500], "vector": VECTORS})
    lamella.write(table, path, page_version=page_version)
    assert codecs(path) == ["ZSTD", "UNCOMPRESSED", "UNCOMPRESSED"]
    assert lamella.verify(path).ok
    assert_same_values(pq.read_table(path), table)
    assert pl.read_parquet(path).equals(pl.DataFrame(table))
    assert duckdb.sql(f"SELECT hash, vector[768] FROM '{path}' OFFSET 1499").fetchall() == [
        (HASHES[1499], VECTORS[1499][767].as_py())
    ]


def test_narrow_values_are_compressed_for_a_small_gain(path):
    write({"a": RNG.random(50_000)}, path)
    assert codecs(path) == ["ZSTD"]


@pytest.mark.parametrize(
    "options", [{"compression": "zstd"}, {"compression_level": 1}, {"strategy": "two_pass"}]
)
def test_a_codec_that_is_asked_for_is_used(path, options):
    write({"a": HASHES[:20_000]}, path, **options)
    assert codecs(path) == ["ZSTD"]


@pytest.mark.parametrize("page_version", [1, 2])
def test_a_chunk_that_compresses_only_later(path, page_version):
    values = np.concatenate([HASHES[:30_000], np.zeros(170_000, np.int64)])
    write({"a": values}, path, page_version=page_version, threads=1)
    assert codecs(path) == ["ZSTD"] and path.stat().st_size < 260_000
    assert pq.read_table(path, page_checksum_verification=True)["a"].to_pylist() == values.tolist()
    alone = path.read_bytes()
    write({"a": values}, path, page_version=page_version, threads=3)
    assert path.read_bytes() == alone


def test_a_rewrite_keeps_compressing_beside_an_uncompressed_column(path):
    write({"hash": HASHES[:20_000], "id": np.arange(20_000)}, path)
    lamella.delete(path, "id = 5")
    assert codecs(path) == ["UNCOMPRESSED", "ZSTD"]


def test_a_large_dictionary_earns_its_cost(path):
    picks = RNG.integers(0, 1_000_000, 600_000)
    texts = pa.array([RNG.bytes(30).hex() for _ in range(30_000)])
    write(
        {"seldom": RNG.integers(0, 2**62, 1_000_000)[picks], "often": texts.take(picks % 30_000)},
        path,
    )
    assert [chunk.has_dictionary_page for chunk in chunks(path)] == [False, True]
