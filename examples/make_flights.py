"""Makes flights.parquet from the full flights-3m.parquet: python make_flights.py SOURCE."""

import sys
from pathlib import Path

import pyarrow.parquet as pq

every_twentieth = pq.read_table(sys.argv[1])[::20]
pq.write_table(
    every_twentieth.sort_by(
        [("origin", "ascending"), ("date", "ascending")]
    ).replace_schema_metadata(),
    Path(__file__).with_name("flights.parquet"),
    row_group_size=25_000,
    max_rows_per_page=2_500,
    compression="zstd",
    compression_level=19,
    use_dictionary=["delay", "distance", "origin", "destination"],
    column_encoding={"date": "DELTA_BINARY_PACKED"},
    write_page_index=True,
    store_schema=False,
)
