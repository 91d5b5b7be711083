"""The file that the tests of remote storage read."""

import io
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq


def parquet_bytes(table, **options):
    sink = io.BytesIO()
    pq.write_table(table, sink, **options)
    return sink.getvalue()


@cache
def sample(seed=0):
    """A table and its file of 3 MB, most of which lies outside the tail. All have the same size."""
    rng = np.random.default_rng(seed)
    table = pa.table({"id": np.arange(200_000), "value": rng.random(200_000)})
    layout = {"compression": "none", "use_dictionary": False, "row_group_size": 50_000}
    return table, parquet_bytes(table, **layout)


def is_opening(request):
    return request.headers.get("range", "").startswith("bytes=-")


def is_read(request):
    return "range" in request.headers and not is_opening(request)
