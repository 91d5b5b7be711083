"""The serial share of scans, and their speed-up on 16 and 64 simulated cores.

harness/virtual_cores.cpp is the simulator. The speed-up is also measured on the real cores and
simulated for as many, which shows how far to trust the simulation. Simulated threads share one
core's caches, so they work longer than one thread does. That lowers the serial share, which is of
their work, and not the speed-up, which is over one thread.
"""

import argparse
import ctypes
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import lamella
from harness import datasets
from harness.arguments import arguments
from harness.checks import check_rows
from harness.tables import print_header, print_row
from harness.timing import THREADS, median_times, warm_page_cache

BENCH = Path(__file__).resolve().parents[1]
WORKLOADS = {
    "full read": "SELECT * FROM t",
    "filter": """
        SELECT price, discount FROM t
        WHERE shipdate >= DATE '1994-01-01' AND shipdate < DATE '1995-01-01'
        AND discount BETWEEN 0.05 AND 0.07 AND quantity < 24""",
    "aggregation": """
        SELECT returnflag, linestatus, sum(quantity), sum(price), avg(discount), count(*) FROM t
        WHERE shipdate <= DATE '1998-09-02' GROUP BY 1, 2 ORDER BY 1, 2""",
}
CORES = 16, 64

Run = Callable[[int], Any]


class Measures(ctypes.Structure):
    """The struct of this name in the simulator, in nanoseconds."""

    _fields_ = tuple((name, ctypes.c_int64) for name in ("elapsed", "work", "alone", "locked"))


def run_with_simulator() -> None:
    """Runs this program again, with the simulator between it and the C library."""
    with tempfile.TemporaryDirectory() as folder:
        library = Path(folder) / "virtual_cores.so"
        compiler = [os.environ.get("CXX", "c++"), "-std=c++20", "-O2", "-shared", "-fPIC"]
        subprocess.run([*compiler, BENCH / "harness/virtual_cores.cpp", "-o", library], check=True)
        preloading = os.environ | {"LD_PRELOAD": str(library)}
        sys.exit(subprocess.call([sys.executable, *sys.argv], env=preloading))


def runs(args: argparse.Namespace) -> dict[str, Run]:
    """Returns a function of the number of threads for each workload."""
    path = datasets.file_for("lineitem.default", args)
    warm_page_cache(path)
    tables = {"t": [path] * args.files}

    def run(sql: str, threads: int) -> Any:
        return lamella.query(sql, tables=tables, threads=threads, strings="view").to_arrow()

    return {name: partial(run, sql) for name, sql in WORKLOADS.items()}


def real_speed_up(run: Run, rounds: int) -> float:
    times = median_times({"one": partial(run, 1), "all": partial(run, THREADS)}, rounds)
    return times["one"] / times["all"]


def simulate(simulator: ctypes.CDLL, run: Run, cores: int, rounds: int) -> dict[str, float]:
    """Returns the median of each measure in milliseconds, after a call that starts the threads."""
    samples = []
    for _ in range(1 + rounds):
        simulator.virtual_cores_measure()
        result = run(cores)
        samples.append(simulator.virtual_cores_measure())
        del result
    return {
        name: statistics.median(getattr(sample, name) for sample in samples[1:]) / 1e6
        for name, _ in Measures._fields_
    }


def main() -> None:
    parser = arguments(__doc__, rounds=3)
    parser.add_argument("--files", type=int, default=1, help="how often the table lists its file")
    args = parser.parse_args()
    simulator = ctypes.CDLL(None)
    if not hasattr(simulator, "virtual_cores_start"):
        run_with_simulator()
    simulator.virtual_cores_measure.restype = Measures

    run_of = runs(args)
    for name, run in run_of.items():
        check_rows(run(max(CORES)), run(1), name, tolerance=1e-9)
    real = {name: real_speed_up(run, args.rounds) for name, run in run_of.items()}
    # A child starts without threads, so all of its threads are simulated. They share one real core.
    if child := os.fork():
        sys.exit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    simulator.virtual_cores_start()
    simulated = {
        name: {n: simulate(simulator, run, n, args.rounds) for n in sorted({1, THREADS, *CORES})}
        for name, run in run_of.items()
    }

    times = [f"{name} (ms)" for name in ("work of one thread", "work", "alone", "locked")]
    columns = [*times, "serial share", "busy cores"]
    print_header(f"On {max(CORES)} cores", columns + [f"Amdahl's limit on {n}" for n in CORES])
    for name, by_cores in simulated.items():
        elapsed, work, alone, locked = by_cores[max(CORES)].values()
        serial = (alone + locked) / work
        limits = (1 / (serial + (1 - serial) / n) for n in CORES)
        one = by_cores[1]["work"]
        print_row(name, one, work, alone, locked, f"{serial:.1%}", work / elapsed, *limits)

    counts = [THREADS, *CORES]
    print_header("Speed-up", [f"{THREADS} real cores", *(f"{n} simulated" for n in counts)])
    for name, by_cores in simulated.items():
        speed_ups = (by_cores[1]["elapsed"] / by_cores[n]["elapsed"] for n in counts)
        print_row(name, real[name], *speed_ups)
    os._exit(0)  # since a simulated thread that ends the process would wait for the others' locks


if __name__ == "__main__":
    main()
