"""Finds the flights from Seattle that were over an hour late: python scan.py flights.parquet."""

import sys

import lamella

late = lamella.scan(
    sys.argv[1],
    columns=["date", "delay", "destination"],
    where="origin = ? AND delay > ?",
    params=["SEA", 60],
)

flights = minutes = 0
for batch in late.batches():
    flights += len(batch)
    minutes += batch.to_numpy()["delay"].sum()
print(f"{flights} flights, {minutes} minutes late in all")
print(late.explain())
