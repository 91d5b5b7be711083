"""Parquet files whose metadata can be inspected and edited."""

from dataclasses import dataclass

import pyarrow as pa
import pyarrow.parquet as pq

from support import thrift
from support.encodings import int32

_INDEXES = {"column_index": "ColumnIndex", "offset_index": "OffsetIndex"}


@dataclass
class Chunk:
    """A column chunk: its entry in the footer, and its page indexes."""

    entry: dict
    column_index: dict | None = None
    offset_index: dict | None = None

    @property
    def meta(self):
        return self.entry["meta_data"]

    @property
    def statistics(self):
        return self.meta.setdefault("statistics", {})

    @property
    def extent(self):
        """The offsets of its bytes."""
        start = self.meta.get("dictionary_page_offset") or self.meta["data_page_offset"]
        return range(start, start + self.meta["total_compressed_size"])

    @property
    def pages(self):
        """The offsets of each data page's bytes, by the offset index."""
        return [
            range(page["offset"], page["offset"] + page["compressed_page_size"])
            for page in self.offset_index["page_locations"]
        ]

    def set_bounds(self, low, high):
        """Claims these bounds for the chunk and for each of its indexed pages."""
        self.statistics.update(min_value=low, max_value=high, min=None, max=None)
        if self.column_index:
            page_count = len(self.column_index["null_pages"])
            self.column_index.update(min_values=[low] * page_count, max_values=[high] * page_count)


class File:
    """`bytes(file)` is the body as it stands, followed by the indexes and the footer as edited."""

    def __init__(self, body, footer):
        self.body = bytearray(body)
        self.footer = footer
        self.chunks = [Chunk(entry) for group in footer["row_groups"] for entry in group["columns"]]

    @classmethod
    def parse(cls, data):
        start = len(data) - 8 - int.from_bytes(data[-8:-4], "little")
        file = cls(data[:start], thrift.decode("FileMetaData", data, start)[0])
        for chunk in file.chunks:
            for name, struct in _INDEXES.items():
                if offset := chunk.entry.get(f"{name}_offset"):
                    setattr(chunk, name, thrift.decode(struct, data, offset)[0])
        return file

    def chunk(self, column=0, row_group=0):
        return self.chunks[row_group * len(self.footer["row_groups"][0]["columns"]) + column]

    def annotate(self, name, **fields):
        """Replaces the annotations of the schema element of this name."""
        (element,) = (element for element in self.footer["schema"] if element["name"] == name)
        element.update({"converted_type": None, "logical_type": None} | fields)
        return self

    def set_key_values(self, pairs):
        self.footer["key_value_metadata"] = [{"key": k, "value": v} for k, v in pairs.items()]
        return self

    def append(self, data):
        """Adds bytes to the body and returns their offset."""
        self.body += data
        return len(self.body) - len(data)

    def __bytes__(self):
        out = bytearray(self.body)
        for name, struct in _INDEXES.items():
            for chunk in self.chunks:
                offset = length = None
                if (index := getattr(chunk, name)) is not None:
                    encoded = thrift.encode(struct, index)
                    offset, length = len(out), len(encoded)
                    out += encoded
                chunk.entry.update({f"{name}_offset": offset, f"{name}_length": length})
        footer = thrift.encode("FileMetaData", self.footer)
        return bytes(out) + footer + int32(len(footer)) + b"PAR1"


def pyarrow_bytes(table, **options):
    sink = pa.BufferOutputStream()
    pq.write_table(table, sink, **options)
    return sink.getvalue().to_pybytes()


def written(columns, *, page_rows=None, group_rows=None, bloom=False, **options):
    """Written by pyarrow: by default PLAIN, uncompressed, indexed and without `ARROW:schema`."""
    table = pa.table(columns)
    defaults = {
        "row_group_size": group_rows,
        "max_rows_per_page": page_rows,
        "compression": "none",
        "use_dictionary": False,
        "data_page_version": "1.0",
        "write_page_index": True,
        "store_schema": False,
    }
    if bloom:
        sizing = {"ndv": max(len(table), 100), "fpp": 0.0001}
        defaults["bloom_filter_options"] = dict.fromkeys(table.column_names, sizing)
    return File.parse(pyarrow_bytes(table, **defaults | options))
