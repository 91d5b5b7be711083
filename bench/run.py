"""Times lamella beside its peers on the same files, and checks its answers against DuckDB's."""

import argparse
import os
import statistics
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

import convert
import datasets
import engines
import optimize
import startup
from harness import THREADS, Calls, arguments, check_rows, print_header, print_row, warm_time

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

HERE = Path(__file__).resolve().parent
SHARED = Path(os.environ.get("LAMELLA_SHARED", HERE.parents[1] / "shared"))
FLIGHTS = SHARED / "corpus" / "real" / "flights-3m.parquet"

Figures = dict[str, float]


def race(calls: Calls, rounds: int) -> Figures:
    """Median times, in turns. A peer that fails is left out; one far behind is timed once."""
    times: dict[str, list[float]] = {}
    for name, call in calls.items():
        try:
            times[name] = [warm_time(call)]
        except Exception as error:
            if name == "lamella":
                raise
            if not isinstance(error, NotImplementedError):
                print(f"{name} is left out: {error!r:.120}", file=sys.stderr)
    best_peer = min((first for name, (first,) in times.items() if name != "lamella"), default=0)
    close = [name for name, (first,) in times.items() if name == "lamella" or first < 2 * best_peer]
    for _ in range(rounds - 1):
        for name in close:
            times[name].append(warm_time(calls[name]))
    return {name: statistics.median(samples) for name, samples in times.items()}


def measure_read(path: Path, sql: str, names: list[str], rounds: int) -> Figures:
    readers = engines.readers(THREADS)
    times = race({name: partial(readers[name], path, sql) for name in names}, rounds)
    # Engines round differently on the way to a mean.
    tolerance = 1e-9 if "avg(" in sql else 0
    check_rows(readers["lamella"](path, sql), readers["duckdb"](path, sql), sql, tolerance)
    return times


def write_durably(write: Callable[[], object], path: Path) -> None:
    write()
    with path.open("rb") as file:
        os.fsync(file.fileno())


def measure_write(path: Path, codec: str, names: list[str], rounds: int) -> tuple[Figures, Figures]:
    """The times, and the megabytes written."""
    table = pq.read_table(path)
    writers = engines.writers(THREADS)
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch)
        calls: Calls = {
            name: partial(write_durably, writers[name](table, out / name, codec), out / name)
            for name in names
        }
        times = race(calls, rounds)
        check_rows(pq.read_table(out / "lamella"), table, f"the file written from {path.name}")
        return times, {name: (out / name).stat().st_size / 1e6 for name in times}


def measure_convert(
    path: Path, codec: str, names: list[str], rounds: int
) -> tuple[Figures, Figures]:
    """Likewise, for the file's rows as CSV."""
    converters = convert.converters(THREADS)
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch)
        csv = out / f"{path.stem}.csv"
        convert.write_csv(path, csv)
        calls: Calls = {
            name: partial(
                write_durably, partial(converters[name], csv, out / name, codec), out / name
            )
            for name in names
        }
        times = race(calls, rounds)
        convert.check_conversion(csv, out / "lamella")
        return times, {name: (out / name).stat().st_size / 1e6 for name in times}


def run_group(group: str, workloads: dict[str, Any], args: argparse.Namespace) -> list[float]:
    """Prints the group's table, and returns each workload's speed-up over its fastest peer."""
    writing: dict[str, Any] = {"write": engines.writers, "convert": convert.converters}
    adapters = writing.get(group, engines.readers)
    names = ["lamella"] if args.only else list(adapters(THREADS))
    print_header(f"{group} (ms)", names if args.only else [*names, "speed-up"])
    speedups = []
    for label, workload in workloads.items():
        is_flights = workload["file"] == "flights"
        path = args.flights if is_flights else datasets.file_for(workload["file"], args)
        cells: dict[str, object]
        if group in writing:
            measure = measure_write if group == "write" else measure_convert
            times, sizes = measure(path, workload["codec"], names, args.rounds)
            cells = {name: f"{times[name]:.1f} ({sizes[name]:.1f} MB)" for name in times}
        else:
            times = measure_read(path, workload["sql"], names, args.rounds)
            cells = dict(times)
        row = [cells.get(name, "") for name in names]
        ours = times.pop("lamella")
        if times:
            speedups.append(min(times.values()) / ours)
            row.append(f"{speedups[-1]:.2f}x")
        print_row(label, *row)
    return speedups


def choose_workloads(args: argparse.Namespace) -> dict[str, dict[str, Any]]:
    groups: dict[str, dict[str, Any]] = tomllib.loads(args.workloads.read_text())
    if args.group:
        if args.group not in groups:
            raise SystemExit(f"no group {args.group}; choose from {', '.join(groups)}")
        known = groups[args.group]
        if unknown := set(args.names) - set(known):
            raise SystemExit(f"no workload {min(unknown)}; choose from {', '.join(known)}")
        groups = {args.group: {name: known[name] for name in args.names or known}}
    if not args.flights.exists():
        print(f"No {args.flights}: its workloads are left out. See --flights.", file=sys.stderr)
        for group, workloads in groups.items():
            groups[group] = {name: w for name, w in workloads.items() if w["file"] != "flights"}
    return groups


def main() -> int:
    parser = arguments(__doc__)
    parser.add_argument("group", nargs="?", help="a group of workloads.toml; all by default")
    parser.add_argument("names", nargs="*", help="only these workloads")
    parser.add_argument("--workloads", type=Path, default=HERE / "workloads.toml")
    parser.add_argument("--flights", type=Path, default=FLIGHTS, help="vega-datasets' 3m file")
    either = parser.add_mutually_exclusive_group()
    either.add_argument("--only", action="store_true", help="time lamella alone")
    either.add_argument("--at-least", type=float, help="fail under this mean, or on any loss")
    args = parser.parse_intermixed_args()

    if args.group == "startup":
        return 0 if startup.measure() else 1
    if args.group == "optimize":
        optimize.run(args)
        return 0
    passed = True
    for group, workloads in choose_workloads(args).items():
        speedups = run_group(group, workloads, args)
        mean, worst = statistics.geometric_mean(speedups or [1]), min(speedups, default=0)
        if speedups:
            print(f"\n{group}: {mean:.2f}x the fastest peer of each workload, worst {worst:.2f}x")
        if args.at_least is not None and (mean < args.at_least or worst < 1):
            passed = False
    if not args.group and startup.find_command():
        passed &= startup.measure() or args.at_least is None
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
