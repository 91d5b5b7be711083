"""Times calls, in milliseconds."""

import os
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

Calls = dict[str, Callable[[], Any]]

THREADS = len(os.sched_getaffinity(0))


def time_once(call: Callable[[], Any]) -> float:
    """Times one call, without the freeing of its result."""
    start = time.perf_counter()
    result = call()
    elapsed = time.perf_counter() - start
    del result
    return elapsed * 1000


def warm_page_cache(location: Path) -> None:
    """Reads a file, or all the files of a directory, so that no engine waits for the disk."""
    for path in [location, *location.rglob("*")]:
        if path.is_file():
            with path.open("rb") as file:
                while file.read(1 << 24):
                    pass


def warm_time(call: Callable[[], Any]) -> float:
    """Times the second of two calls, so that every engine starts with a warm allocator."""
    call()
    return time_once(call)


def median_times(calls: Calls, rounds: int) -> dict[str, float]:
    """The calls take turns, so that a drift in the machine's speed favours none."""
    samples = [{name: warm_time(call) for name, call in calls.items()} for _ in range(rounds)]
    return {name: statistics.median(sample[name] for sample in samples) for name in calls}
