"""Runs lamella, and checks on the way what must hold for every scan."""

import io

import pyarrow as pa

import lamella
from support.compare import assert_same_table
from support.files import File

STAGES = ["statistics", "bloom", "page_index", "dictionary"]
DEFAULT_BATCH_ROWS = 65536

# Each pruning stage alone, and each way to filter and to decode.
_WAYS = [
    {},
    *({"pruning": [stage]} for stage in STAGES),
    {"strategy": "pipelined", "selection": "runs", "threads": 1},
    {"strategy": "pipelined", "selection": "runs", "pruning": []},
    {"strategy": "pipelined", "selection": "bitmap", "cache_bytes": 0},
    {"strategy": "parallel", "threads": 3},
]


def scan(source, **options):
    return lamella.scan(bytes(source) if isinstance(source, File) else source, **options)


def read(source, **options):
    """The scan's table, validated in full and with the sizes of its batches checked."""
    request = scan(source, **options)
    schema, batches = pa.schema(request.schema), [pa.record_batch(b) for b in request.batches()]
    for batch in batches:
        batch.validate(full=True)
    sizes = [batch.num_rows for batch in batches]
    batch_rows = options.get("batch_rows", DEFAULT_BATCH_ROWS)
    assert all(0 < size <= batch_rows for size in sizes), sizes
    ends_with_row_groups = options.get("strings") == "dictionary" or "dictionary<" in "".join(
        str(field.type) for field in schema
    )
    if not ends_with_row_groups and options.get("memory_limit") is None:
        assert all(size == batch_rows for size in sizes[:-1]), sizes
    return pa.Table.from_batches(batches, schema)


def read_every_way(source, **options):
    """As `read`, asserting that neither pruning nor strategy changes the table or the count."""
    source = bytes(source) if isinstance(source, File) else source
    baseline = read(source, **options, pruning=[], strategy="eager")
    for way in _WAYS:
        try:
            assert_same_table(read(source, **options, **way), baseline)
            assert scan(source, **options, **way).count() == baseline.num_rows
        except AssertionError as error:
            raise AssertionError(f"with {way}: {error}") from error
    return baseline


def values(source, **options):
    """The first column as Python objects."""
    return read_every_way(source, **options).column(0).to_pylist()


def matches(source, where, *params, **options):
    """The numbers of the rows that pass."""
    table = read_every_way(source, where=where, params=params, row_number_column="#", **options)
    return table["#"].to_pylist()


def report(source, **options):
    return scan(source, **options).explain().to_dict()


def rows_left(source, where, *params, by):
    """The number of rows that one pruning stage does not rule out."""
    return report(source, where=where, params=params, pruning=[by])["rows_after_pruning"]


def total(explained, counter, column):
    """One of a column's counters, summed over the filter and output stages."""
    return sum(entry[counter] for entry in explained["columns"] if entry["name"] == column)


class Recording(io.BytesIO):
    """A seekable file that remembers which of its bytes were read."""

    def __init__(self, file):
        super().__init__(bytes(file))
        self.reads = []

    def read(self, size=-1):
        start, data = self.tell(), super().read(size)
        self.reads.append(range(start, start + len(data)))
        return data

    def opened(self, **options):
        """A Dataset of this file. Reads of the footer are forgotten."""
        dataset = lamella.open(self, **options)
        self.reads.clear()
        return dataset

    @property
    def bytes_read(self):
        return sum(map(len, self.reads))

    def touched(self, extents):
        """The positions in `extents` of those of which any byte was read."""
        return [
            position
            for position, extent in enumerate(extents)
            if any(r.start < extent.stop and extent.start < r.stop for r in self.reads)
        ]
