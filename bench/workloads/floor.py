"""A read's floor: the time to fetch and decompress its pages, and to write its result once.

docs/benchmarks.md defines it.
"""

import bisect
import io
import os
import statistics
import subprocess
import tempfile
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import lamella
from harness.timing import THREADS


class Page(NamedTuple):
    """What follows a page's header, in the order that floor.cpp takes it."""

    codec: str
    offset: int
    stored_bytes: int
    uncompressed_bytes: int = 0
    level_bytes: int = 0


class RecordingFile(io.FileIO):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.ranges: list[tuple[int, int]] = []

    def read(self, size: int | None = -1, /) -> bytes:
        start = self.tell()
        data = super().read(size)
        self.ranges.append((start, start + len(data)))
        return data


def _observe(path: Path, sql: str) -> tuple[list[tuple[int, int]], int]:
    """The stretches that a query reads, ascending and joined, and the bytes of its result."""
    with RecordingFile(path) as file:
        rows = lamella.query(sql, tables={"t": file}, threads=THREADS, strings="view").to_arrow()
    joined: list[tuple[int, int]] = []
    for start, end in sorted(file.ranges):
        if joined and start <= joined[-1][1]:
            joined[-1] = (joined[-1][0], max(joined[-1][1], end))
        else:
            joined.append((start, end))
    return joined, rows.get_total_buffer_size()


def _varint(file: BinaryIO) -> int:
    (byte,) = file.read(1)
    return byte if byte < 0x80 else (byte & 0x7F) | _varint(file) << 7


def _thrift_struct(file: BinaryIO) -> dict[int, Any]:
    """Its fields by number. Knows as much of the compact protocol as page headers use."""
    fields: dict[int, Any] = {}
    number = 0
    while tag := file.read(1)[0]:
        number += tag >> 4
        match tag & 0xF:
            case 1 | 2 as truth:
                fields[number] = truth == 1
            case 8:
                fields[number] = file.read(_varint(file))
            case 12:
                fields[number] = _thrift_struct(file)
            case _:
                fields[number] = _varint(file) >> 1
    return fields


def _page_at(file: BinaryIO, start: int, codec: str) -> Page:
    file.seek(start)
    header = _thrift_struct(file)
    # The second version of data pages never compresses levels, and may leave values so too.
    v2 = header.get(8, {})
    level_bytes = v2.get(5, 0) + v2.get(6, 0)
    if not v2.get(7, True) or level_bytes == header[3]:
        codec = "UNCOMPRESSED"
    return Page(codec, file.tell(), header[3], header[2], level_bytes)


@cache
def _layout(path: Path) -> tuple[Page, list[tuple[str, int, int]]]:
    """The footer, and each page's codec, start and end."""
    (file,) = lamella.inspect(path, "pages").to_dict()["files"]
    footer = Page("UNCOMPRESSED", file["bytes"] - file["footer_bytes"], file["footer_bytes"])
    return footer, [
        (chunk["codec"], page["bytes"]["offset"], page["bytes"]["offset"] + page["bytes"]["length"])
        for group in file["row_groups"]
        for chunk in group["chunks"]
        for page in chunk["pages"]
    ]


def pages_needed(path: Path, stretches: list[tuple[int, int]]) -> list[Page]:
    """The footer, and the pages that lie whole within the stretches."""
    footer, pages = _layout(path)
    needed = [footer]
    with path.open("rb") as file:
        for codec, start, end in pages:
            at = bisect.bisect_right(stretches, start, key=lambda stretch: stretch[0]) - 1
            if at >= 0 and end <= stretches[at][1]:
                needed.append(_page_at(file, start, codec))
    return needed


@cache
def _program() -> tuple[Path, tempfile.TemporaryDirectory[str]]:
    """With its folder, which lasts as long as the cache holds it."""
    folder = tempfile.TemporaryDirectory()
    source, program = Path(__file__).with_suffix(".cpp"), Path(folder.name) / "floor"
    compiler = [os.environ.get("CXX", "c++"), "-std=c++20", "-O2", "-pthread"]
    subprocess.run([*compiler, source, "-o", program, "-lsnappy", "-lzstd"], check=True)
    return program, folder


def measure(path: Path, sql: str, rounds: int) -> float | None:
    """None if a page has a codec that floor.cpp lacks."""
    stretches, result_bytes = _observe(path, sql)
    # The largest go first, so that the threads end together.
    pages = sorted(pages_needed(path, stretches), key=lambda page: -page.stored_bytes)
    if any(page.codec not in ("UNCOMPRESSED", "SNAPPY", "ZSTD") for page in pages):
        return None
    lines = "".join(" ".join(map(str, page)) + "\n" for page in pages)
    command = [str(word) for word in (_program()[0], path, THREADS, 1 + rounds, result_bytes)]
    _cold, *times = map(float, subprocess.check_output(command, input=lines, text=True).split())
    return statistics.median(times)
