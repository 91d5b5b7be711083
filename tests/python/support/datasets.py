"""What the tests of datasets share."""

import os

import pyarrow as pa
import pyarrow.parquet as pq

from support.reading import read

NULL = "__HIVE_DEFAULT_PARTITION__"


def put(path, columns=None, **options):
    """Has pyarrow write a table, a dict of columns, or a list as the column x."""
    path.parent.mkdir(parents=True, exist_ok=True)
    columns = {"x": columns} if isinstance(columns, list) else columns
    pq.write_table(pa.table(columns), path, **options)
    return path


def tree(root, *names):
    """A file for each name, whose one row has the name's position as x."""
    for position, name in enumerate(names):
        put(root / name, [position])
    return root


def files_in(root):
    """Hidden ones too."""
    found = (os.path.join(folder, name) for folder, _, names in os.walk(root) for name in names)
    return sorted(os.path.relpath(path, root) for path in found)


def column(source, name="x", **options):
    return read(source, **options)[name].to_pylist()
