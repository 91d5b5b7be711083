"""Times one workload in each engine, and checks the answers."""

import argparse
import re
import statistics
import time
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

from harness import converters, engines
from harness.checks import check_rows
from harness.timing import THREADS, Calls, time_once, warm_time
from workloads import first_call, floor
from workloads.results import Result
from workloads.workload import Workload, rows_of

# A peer runs again only while its best time is within this factor of the leading peer's median.
CONTENDING = 1.5
# After this many seconds, a workload makes do with this many rounds.
PATIENCE, FEWEST_ROUNDS = 10, 3
# lamella's other ways of running, named as `Result` has them.
VARIANTS = ("plain_strings", "one_thread")

Samples = dict[str, list[float]]


def _check_lamella(workload: Workload, name: str, answer: Any, out: Path) -> int:
    """Stops the run if the answer or the file is wrong. Returns its rows."""
    if workload.sql:
        # DuckDB turns a long IN list into a join, which loses the file's order.
        is_joined = re.search(r"IN \((.*?,){4}", workload.sql) and "ORDER BY" not in workload.sql
        want = workload.prepare("polars" if is_joined else "duckdb", THREADS, out)()
        want = want.to_arrow() if is_joined else want
        # Engines round differently on the way to a mean, or to the one sum of floats.
        tolerance = 1e-9 if "avg(" in workload.sql or "sum(score)" in workload.sql else 0
        check_rows(answer, want, f"{workload.sql} ({name})", tolerance)
    elif workload.is_conversion:
        converters.check_conversion(workload.source, out)
    else:
        what = f"the file written from {workload.source.name} ({name})"
        check_rows(pq.read_table(out), rows_of(workload.source), what)
    return _row_count(workload, answer, out)


def _row_count(workload: Workload, answer: Any, out: Path) -> int:
    return engines.row_count(answer) if workload.sql else pq.read_metadata(out).num_rows


def _lamella_calls(workload: Workload, args: argparse.Namespace, scratch: Path) -> Calls:
    calls = {"lamella": workload.prepare("lamella", THREADS, scratch / "lamella")}
    if "plain-strings" in args.also and workload.sql:
        read = engines.lamella_reader(THREADS, strings="plain")
        calls["plain_strings"] = partial(read, workload.source, workload.sql)
    if "one-thread" in args.also:
        calls["one_thread"] = workload.prepare("lamella", 1, scratch / "one_thread")
    return calls


def _contenders(peers: Samples) -> list[str]:
    """The peers that may yet turn out to be the fastest."""
    leading = min(map(statistics.median, peers.values()), default=0)
    return [name for name, times in peers.items() if min(times) < CONTENDING * leading]


def race(
    ours: Calls,
    peers: Iterable[str],
    prepare: Callable[[str], Callable[[], Any]],
    check: Callable[[str, Any], None],
    rounds: int,
) -> tuple[dict[str, float], dict[str, str]]:
    """Returns median times of warm calls made in turns, and why any peers failed their check."""
    calls, left_out = dict(ours), {}
    theirs: Samples = {}
    for peer in peers:
        try:
            calls[peer] = prepare(peer)
            check(peer, calls[peer]())
            theirs[peer] = [time_once(calls[peer])]
        except Exception as error:
            if type(error) is not NotImplementedError:
                left_out[peer] = " ".join(str(error).split())[:120]

    samples = {name: [warm_time(call)] for name, call in ours.items()} | theirs
    deadline = time.monotonic() + PATIENCE
    for finished in range(1, rounds):
        if finished >= FEWEST_ROUNDS and time.monotonic() > deadline:
            break
        for name in [*ours, *_contenders(theirs)]:
            samples[name].append(warm_time(calls[name]))
    return {name: statistics.median(times) for name, times in samples.items()}, left_out


def require_rows(found: int, rows: int) -> None:
    if found != rows:
        raise ValueError(f"{found} rows, not {rows}")


def measure(workload: Workload, args: argparse.Namespace, scratch: Path) -> Result:
    ours = _lamella_calls(workload, args, scratch)
    rows, *_ = (_check_lamella(workload, name, ours[name](), scratch / name) for name in ours)
    times, left_out = race(
        ours,
        [] if args.only else workload.engine_names()[1:],
        lambda peer: workload.prepare(peer, THREADS, scratch / peer),
        lambda peer, answer: require_rows(_row_count(workload, answer, scratch / peer), rows),
        args.rounds,
    )
    variants = {name: times.pop(name) for name in VARIANTS if name in times}
    result = Result(times, left_out=left_out, **variants)
    if not workload.sql:
        result.megabytes = {name: (scratch / name).stat().st_size / 1e6 for name in times}
    elif "floor" in args.also:
        result.floor = floor.measure(workload.source, workload.sql, args.rounds)
    if "first-call" in args.also:
        for name in filter(None, ["lamella", result.fastest_peer]):
            result.first_call[name] = first_call.measure(workload, name, scratch / name)
    return result
