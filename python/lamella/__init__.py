"""A Parquet engine that reads only what a query needs.

Example:
    late = lamella.scan("flights.parquet", ["date", "delay"], where="delay > ?", params=[60])
    table = late.to_arrow()
"""

from lamella import _core
from lamella import dask as dask
from lamella import duckdb as duckdb
from lamella import polars as polars
from lamella import ray as ray
from lamella._batch import Batch, Column, Field, Schema
from lamella._convert import convert
from lamella._dataset import Dataset, FileMetadata, open, query, scan
from lamella._diff import ColumnChange, Diff, diff
from lamella._errors import (
    Cancelled,
    Conflict,
    CorruptData,
    DataWarning,
    Error,
    InvalidArgument,
    IoError,
    LimitExceeded,
    Unsupported,
)
from lamella._history import history
from lamella._keys import provide_keys
from lamella._loader import Loader
from lamella._report import ByteRange, ColumnPlan, ReadPlan, Report, RowGroupPlan
from lamella._row_selection import RowSelection
from lamella._scan import GroupedScan, Rows, Scan
from lamella._tool_reports import Finding, Layout, MergeReport, OptimizeReport, Verification
from lamella._tools import compact, delete, inspect, merge, optimize, verify
from lamella._write import Writer, WriteResult, write

__version__: str = _core.version

__all__ = [
    "Batch",
    "ByteRange",
    "Cancelled",
    "Column",
    "ColumnChange",
    "ColumnPlan",
    "Conflict",
    "CorruptData",
    "DataWarning",
    "Dataset",
    "Diff",
    "Error",
    "Field",
    "FileMetadata",
    "Finding",
    "GroupedScan",
    "InvalidArgument",
    "IoError",
    "Layout",
    "LimitExceeded",
    "Loader",
    "MergeReport",
    "OptimizeReport",
    "ReadPlan",
    "Report",
    "RowGroupPlan",
    "RowSelection",
    "Rows",
    "Scan",
    "Schema",
    "Unsupported",
    "Verification",
    "WriteResult",
    "Writer",
    "compact",
    "convert",
    "delete",
    "diff",
    "history",
    "inspect",
    "merge",
    "open",
    "optimize",
    "provide_keys",
    "query",
    "scan",
    "verify",
    "write",
]

# Tracebacks, help() and pickles then show the public names, not the private modules.
for _name in __all__:
    globals()[_name].__module__ = __name__
