"""Builds Parquet files by hand, page by page."""

from dataclasses import dataclass

from support import thrift
from support.encodings import int32, prefixed, rle
from support.files import File
from support.spec import OPTIONAL, REPEATED, REQUIRED, Codec, Converted, Encoding, PageType, Type


def leaf(name, type_=Type.INT32, repetition=OPTIONAL, **fields):
    """A schema element. The keywords are more of its fields."""
    return {"name": name, "type": type_, "repetition_type": repetition, **fields}


def text(name, repetition=OPTIONAL):
    return leaf(name, Type.BYTE_ARRAY, repetition, converted_type=Converted.UTF8)


def group(name, repetition, *children, **fields):
    return {"name": name, "repetition_type": repetition, "children": children, **fields}


def int_list(name):
    """A required list of required INT32, so that both levels are 0 or 1."""
    elements = group("list", REPEATED, leaf("element", repetition=REQUIRED))
    return group(name, REQUIRED, elements, converted_type=Converted.LIST)


@dataclass
class Page:
    header: dict
    body: bytes
    value_count: int = 0
    row_count: int = 0

    def __bytes__(self):
        sizes = {"uncompressed_page_size": len(self.body), "compressed_page_size": len(self.body)}
        return thrift.encode("PageHeader", sizes | self.header) + self.body


def dictionary_page(values, count, encoding=Encoding.PLAIN):
    details = {"num_values": count, "encoding": encoding}
    return Page({"type": PageType.DICTIONARY_PAGE, "dictionary_page_header": details}, values)


def data_page(
    values,
    count=None,
    encoding=Encoding.PLAIN,
    *,
    definitions=(),
    repetitions=(),
    max_definition=1,
    max_repetition=1,
    version=1,
    compress=bytes,
    **fields,
):
    """A page of encoded `values`. The other keywords replace fields of its data page header."""
    count = len(definitions) if count is None else count
    row_count = list(repetitions).count(0) if repetitions else count
    repeated = rle(repetitions, max_repetition.bit_length())
    defined = rle(definitions, max_definition.bit_length())
    details = {"num_values": count, "encoding": encoding}
    if version == 1:
        details["definition_level_encoding"] = details["repetition_level_encoding"] = Encoding.RLE
        header = {"type": PageType.DATA_PAGE, "data_page_header": details | fields}
        plain = prefixed(*filter(None, [repeated, defined])) + values
        body = compress(plain)
    else:
        details["num_nulls"] = sum(level < max_definition for level in definitions)
        details["num_rows"] = row_count
        details["definition_levels_byte_length"] = len(defined)
        details["repetition_levels_byte_length"] = len(repeated)
        header = {"type": PageType.DATA_PAGE_V2, "data_page_header_v2": details | fields}
        plain = repeated + defined + values
        body = repeated + defined + compress(values)
    return Page(header | {"uncompressed_page_size": len(plain)}, body, count, row_count)


def int_page(values, **options):
    """A PLAIN page of an optional INT32 column; None is null."""
    present = [value for value in values if value is not None]
    return data_page(int32(*present), definitions=[int(v is not None) for v in values], **options)


def list_page(values, repetitions, **options):
    """A page of an `int_list` column without empty lists."""
    levels = {"definitions": [1] * len(values), "repetitions": repetitions}
    return data_page(int32(*values), **levels, **options)


def build(fields, *row_groups, codec=Codec.UNCOMPRESSED, offset_index=False, **footer):
    """A file without statistics. A row group is a list of pages for each leaf."""
    root = group("schema", None, *fields)
    leaves = [found for field in fields for found in _leaves(field, [])]
    body, groups, locations = bytearray(b"PAR1"), [], []
    for chunks in row_groups:
        start, columns = len(body), []
        for (path, type_), pages in zip(leaves, chunks, strict=True):
            meta, located = _append_chunk(body, pages)
            meta |= {"type": type_, "path_in_schema": path, "codec": codec}
            columns.append({"file_offset": 0, "meta_data": meta})
            locations.append(located)
        rows = sum(page.row_count for page in chunks[0])
        groups.append({"columns": columns, "total_byte_size": len(body) - start, "num_rows": rows})
    defaults = {
        "version": 1,
        "schema": list(_elements(root)),
        "num_rows": sum(row_group["num_rows"] for row_group in groups),
        "row_groups": groups,
        "created_by": "crafted version 1.0.0",
        "column_orders": [{"TYPE_ORDER": {}} for _ in leaves],
    }
    file = File(bytes(body), defaults | footer)
    if offset_index:
        for chunk, located in zip(file.chunks, locations, strict=True):
            chunk.offset_index = {"page_locations": located}
    return file


def one_column(field, *pages, **options):
    """A file of one row group and one leaf."""
    return build([field], [pages], **options)


def _elements(node):
    element = dict(node)
    children = element.pop("children", None)
    yield element if children is None else element | {"num_children": len(children)}
    for child in children or ():
        yield from _elements(child)


def _leaves(node, parents):
    path = [*parents, node["name"]]
    if "children" not in node:
        yield path, node["type"]
    for child in node.get("children", ()):
        yield from _leaves(child, path)


def _append_chunk(body, pages):
    start, row, saved, locations, encodings, meta = len(body), 0, 0, [], {Encoding.RLE}, {}
    for page in pages:
        stored = bytes(page)
        if page.header["type"] == PageType.DICTIONARY_PAGE:
            meta["dictionary_page_offset"] = len(body)
        elif details := page.header.get("data_page_header", page.header.get("data_page_header_v2")):
            encodings.add(details["encoding"])
            locations.append(
                {"offset": len(body), "compressed_page_size": len(stored), "first_row_index": row}
            )
        row += page.row_count
        saved += page.header.get("uncompressed_page_size", len(page.body)) - len(page.body)
        body += stored
    meta["encodings"] = sorted(encodings)
    meta["num_values"] = sum(page.value_count for page in pages)
    meta["total_compressed_size"] = len(body) - start
    meta["total_uncompressed_size"] = len(body) - start + saved
    meta["data_page_offset"] = locations[0]["offset"] if locations else 0
    return meta, locations
