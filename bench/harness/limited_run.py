"""Runs a statement under a memory limit in a fresh process, and measures its memory and spills."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from harness.timing import THREADS

# The peak is VmHWM, because ru_maxrss starts from that of the parent process. Whatever the process
# writes meanwhile is spilled.
_PROGRAM = """
import json, sys, time
import numpy as np
import pyarrow as pa
import {engine}

def counter(file, name):
    return next(int(line.split()[1]) for line in open(file) if line.startswith(name))

statement, folder, limit, threads = sys.argv[1], sys.argv[2], int(sys.argv[3]), int(sys.argv[4])
pa.array([0]).to_numpy()  # Imports whatever the check needs.
before, written = counter("/proc/self/status", "VmRSS"), counter("/proc/self/io", "wchar")
start, cpu_start = time.perf_counter(), time.process_time()
{start}
{check}
print(json.dumps({{
    "answer": answer,
    "seconds": time.perf_counter() - start,
    "cpu": time.process_time() - cpu_start,
    "before": before * 1024,
    "peak": counter("/proc/self/status", "VmHWM") * 1024,
    "spilled": counter("/proc/self/io", "wchar") - written,
}}))
"""
_STARTS = {
    "lamella": """
scan = lamella.query(statement, memory_limit=limit, temp_directory=folder, threads=threads)
batches = pa.RecordBatchReader.from_stream(scan)
""",
    "duckdb": """
config = {"memory_limit": f"{limit}B", "temp_directory": folder, "threads": threads}
database = duckdb.connect(config=config | {"preserve_insertion_order": "ORDER BY" in statement})
database.sql("SET enable_progress_bar = false")
batches = database.sql(statement).to_arrow_reader(65536)
""",
}
ENGINES = list(_STARTS)


def quoted(path: Path) -> str:
    """Returns the path as a string of SQL."""
    return "'{}'".format(str(path).replace("'", "''"))


def run_limited(
    engine: str, statement: str, check: str, limit: int, data: Path
) -> dict[str, Any] | None:
    """Returns the figures of one run, or None if a peer fails. It spills into `data`.

    `check` is Python source that streams the result from `batches`, and sets `answer`.
    """
    program = _PROGRAM.format(engine=engine, start=_STARTS[engine], check=check)
    with tempfile.TemporaryDirectory(dir=data) as folder:
        command = [sys.executable, "-c", program, statement, folder, str(limit), str(THREADS)]
        done = subprocess.run(command, stdout=subprocess.PIPE, check=engine == "lamella")
    return json.loads(done.stdout) if done.returncode == 0 else None
