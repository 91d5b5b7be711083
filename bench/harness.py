"""What the benchmarks share: arguments, generated files, timing, checking and tables."""

import argparse
import os
import statistics
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

Calls = dict[str, Callable[[], Any]]

THREADS = len(os.sched_getaffinity(0))


def arguments(description: str | None, rounds: int = 5) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    folder = Path(tempfile.gettempdir()) / "lamella-yardstick"
    parser.add_argument("--data", type=Path, default=folder, help="where generated files are kept")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--scale", type=float, default=1, help="multiplies the data's size")
    parser.add_argument("--rounds", type=int, default=rounds)
    return parser


def generated(name: str, args: argparse.Namespace, write: Callable[[Path], object]) -> Path:
    """The file of this name, seed and scale, which `write` makes on first use."""
    path: Path = args.data / f"{name}.seed{args.seed}.x{args.scale:g}.parquet"
    if not path.exists():
        args.data.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(".partial")
        write(partial)
        partial.rename(path)
    return path


def time_once(call: Callable[[], Any]) -> float:
    """In milliseconds, without the freeing of the result."""
    start = time.perf_counter()
    result = call()
    elapsed = time.perf_counter() - start
    del result
    return elapsed * 1000


def warm_time(call: Callable[[], Any]) -> float:
    """Of the second of two calls, so that every engine meets its allocator warm."""
    call()
    return time_once(call)


def median_times(calls: Calls, rounds: int) -> dict[str, float]:
    """The calls take turns, so that a drift in the machine's speed favours none."""
    samples = [{name: warm_time(call) for name, call in calls.items()} for _ in range(rounds)]
    return {name: statistics.median(sample[name] for sample in samples) for name in calls}


def _is_text(kind: pa.DataType) -> bool:
    values = kind.value_type if pa.types.is_dictionary(kind) else kind
    return values in (pa.string(), pa.large_string(), pa.string_view())


def _same_column(ours: pa.ChunkedArray, theirs: pa.ChunkedArray, tolerance: float) -> bool:
    if _is_text(ours.type) != _is_text(theirs.type) or not ours.is_null().equals(theirs.is_null()):
        return False
    ours = ours.cast(theirs.type)
    if pa.types.is_floating(theirs.type):
        return np.allclose(ours.to_numpy(), theirs.to_numpy(), tolerance, atol=0, equal_nan=True)
    return bool(ours.equals(theirs))


def check_rows(got: pa.Table, want: pa.Table, what: str, tolerance: float = 0) -> None:
    """Stops the run unless values and nulls are equal, in order.

    Types may differ in width, and floats by the relative `tolerance`.
    """
    same_shape = got.num_rows == want.num_rows and got.column_names == want.column_names
    pairs = zip(got.columns, want.columns, strict=True)
    if not same_shape or not all(_same_column(*pair, tolerance) for pair in pairs):
        raise SystemExit(f"wrong result: {what}")


def print_row(*cells: object) -> None:
    texts = (f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print(f"| {' | '.join(texts)} |", flush=True)


def print_header(label: str, columns: Iterable[str]) -> None:
    """Starts a Markdown table of a label and columns of figures."""
    names = list(columns)
    print()
    print_row(label, *names)
    print(f"|---|{'--:|' * len(names)}")
