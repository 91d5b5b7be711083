"""The manual's pages, and the sample files that their examples name."""

import gzip
import re
import shutil
from datetime import date
from pathlib import Path

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

PROJECT = Path(__file__).resolve().parents[3]
PAGES = {page.name: page for page in [PROJECT / "README.md", *sorted(PROJECT.glob("docs/*.md"))]}

TRIPS = pa.table({"city": ["Oslo", "Lima", "Oslo"], "fare": [12.5, 80, 55], "driver": [7, 8, 7]})
EVENTS = pa.table(
    {
        "day": [date(2024, 2, 29), date(2024, 3, 1), date(2024, 3, 1), date(2024, 3, 2)],
        "time": [4, 3, 2, 1],
        "status": [500, 500, 200, 500],
        "user_id": [42, 7, 42, 9],
        "country": ["NO", "PE", "NO", "SE"],
    }
)


def blocks(page, language):
    fenced = re.findall(r"^```(\w*)\n(.*?)^```$", PAGES[page].read_text(), re.DOTALL | re.MULTILINE)
    return [code for name, code in fenced if name == language]


def lay_out_samples(folder):
    for name in ("examples", "logs", "parts"):
        (folder / name).mkdir()
    for name in ("flights.parquet", "sales.parquet"):
        for place in (folder, folder / "examples"):
            shutil.copy(PROJECT / "examples" / name, place)
    pyarrow.csv.write_csv(pq.read_table(folder / "flights.parquet")[:100], folder / "flights.csv")
    pyarrow.csv.write_csv(TRIPS.append_column("zip", [[150, 151, 152]]), folder / "trips.csv")
    (folder / "trips.csv.gz").write_bytes(gzip.compress((folder / "trips.csv").read_bytes()))
    for name in ("trips.parquet", "parts/a.parquet", "parts/b.parquet"):
        pq.write_table(TRIPS, folder / name)
    for name in ("events.parquet", "logs/a.parquet"):
        pq.write_table(EVENTS, folder / name)
    (folder / "logs" / "a.jsonl").write_text('{"day": "2024-03-01", "status": 200}\n')
