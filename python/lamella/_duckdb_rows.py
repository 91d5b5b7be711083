"""A scan in the types that DuckDB's own Parquet reader gives."""

from __future__ import annotations

from dataclasses import dataclass, replace

from lamella import _core
from lamella._scan import Scan


@dataclass(frozen=True)
class DuckdbRows:
    scan: Scan
    # Whether a type that only a file's Arrow schema tells, such as a duration, is given as stored.
    ignores_hints: bool

    def like(self, scan: Scan) -> DuckdbRows:
        """Returns the rows of another scan, under the same rules."""
        return replace(self, scan=scan)

    def __arrow_c_schema__(self) -> object:
        return _core.duckdb_rows(
            self.scan.schema._native.reader(), self.ignores_hints
        ).export_schema()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return _core.duckdb_rows(self.scan._start(), self.ignores_hints).__arrow_c_stream__()
