"""What the tests of the writer share."""

import itertools

import pyarrow as pa

import lamella
from support import thrift
from support.files import File
from support.random_data import pick

CODECS = ["zstd", "snappy", "gzip", "lz4", "brotli", "none"]


def write(data, path, **options):
    """Writes a table, or a dict of columns, and returns the file parsed."""
    lamella.write(pa.table(data) if isinstance(data, dict) else data, path, **options)
    return File.parse(path.read_bytes())


def page_headers(file, chunk):
    """Walks a chunk, and gives each page's header with its `extent` and `payload` added."""
    headers, offset, body = [], chunk.extent.start, bytes(file.body)
    while offset < chunk.extent.stop:
        header, start = thrift.decode("PageHeader", body, offset)
        end = start + header["compressed_page_size"]
        headers.append(header | {"extent": range(offset, end), "payload": body[start:end]})
        offset = end
    assert offset == chunk.extent.stop
    return headers


def first_rows(chunk):
    return [page["first_row_index"] for page in chunk.offset_index["page_locations"]]


def group_rows(file):
    return [group["num_rows"] for group in file.footer["row_groups"]]


def rechunk(rng, table):
    """The same rows in batches of any length, even none, each a slice of longer arrays."""
    cuts = [0, *sorted(rng.integers(len(table) + 1, size=rng.integers(6))), len(table)]
    return pa.concat_tables(table[start:end] for start, end in itertools.pairwise(cuts))


def random_options(rng, rows):
    """Any mix of the options that suit every table, with at most some hundreds of pages."""
    least = rows // 200 + 1
    choices = {
        "compression": CODECS,
        "page_bytes": [1, 100, 3000, 1 << 20],
        "row_group_bytes": [20 * least, 1 << 16],
        "row_group_rows": [rows // 7 + 1, rows // 2 + 1, rows + 1],
        "batch_rows": [rows // 9 + 1, 4096],
        "sub_batch_rows": [least, least + 7, 1000],
        "strategy": ["single_pass", "two_pass"],
        "encodings": ["compatible", "modern"],
        "page_version": [1, 2],
        "threads": [1, 3],
    }
    return {name: pick(rng, values) for name, values in choices.items() if rng.random() < 0.7}
