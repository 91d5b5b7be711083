"""The binding and the interpreter: imports, the GIL, signals, fork and exit.

Each program runs in its own process, where a hang or a crash shows.
"""

import subprocess
import sys
import textwrap

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

ROWS = 10_000
PRELUDE = """
import io, os, signal, sys, threading, time
import lamella

path = sys.argv[1]

class Slow(io.FileIO):
    def read(self, size):
        time.sleep(0.01)
        return super().read(size)

def slow_scan(file=Slow):
    return lamella.scan(file(path), threads=4, batch_rows=10)
"""


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    path = tmp_path_factory.mktemp("process") / "table.parquet"
    table = pa.table({"id": range(ROWS), "name": [f"name {row % 7}" for row in range(ROWS)]})
    pq.write_table(table, path, row_group_size=1000)
    return path


def run(path, program):
    command = [sys.executable, "-c", PRELUDE + textwrap.dedent(program), path]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout.strip()


def test_import_loads_no_optional_package(path):
    program = (
        "print([name for name in ('numpy', 'pandas', 'polars', 'pyarrow') if name in sys.modules])"
    )
    assert run(path, program) == "[]"


def test_polars_needs_no_pyarrow(path):
    program = """
        sys.modules["pyarrow"] = None
        print(lamella.scan(path).to_polars().shape)
        try:
            lamella.scan(path).to_arrow()
        except lamella.Unsupported as error:
            print(error)
    """
    assert run(path, program) == "(10000, 2)\nto_arrow needs pyarrow: pip install pyarrow"


@pytest.mark.parametrize(
    "start",
    [
        "stream = slow_scan().batches(); next(stream)",
        "stream = slow_scan().__arrow_c_stream__()",
        "import pyarrow; stream = pyarrow.RecordBatchReader.from_stream(slow_scan()); next(stream)",
    ],
    ids=["batches", "capsule", "pyarrow"],
)
@pytest.mark.parametrize("end", ["del stream", "pass"], ids=["dropped", "left at exit"])
def test_a_half_read_stream(path, start, end):
    assert run(path, f"{start}\n{end}\nprint('done')") == "done"


@pytest.mark.parametrize("scan", ["lamella.scan(path)", "slow_scan()"])
def test_exit_while_a_daemon_thread_scans(path, scan):
    program = f"""
        started = threading.Event()
        def work():
            try:
                while True:
                    for batch in {scan}.batches():
                        started.set()
            except lamella.Cancelled:
                pass
        threading.Thread(target=work, daemon=True).start()
        print(started.wait())
    """
    assert run(path, program) == "True"


def test_ctrl_c_stops_a_scan_that_never_returns_to_python(path):
    program = """
        def stop(*_):
            raise KeyboardInterrupt
        signal.signal(signal.SIGALRM, stop)
        # This loop is all in C, so only lamella can run the handler.
        import collections, itertools
        scan = lamella.scan(path, where="name LIKE '%3'")
        signal.setitimer(signal.ITIMER_REAL, 0.1)
        try:
            collections.deque(map(scan._native.explain, itertools.repeat(True)), 0)
        except KeyboardInterrupt:
            print(scan.count())
    """
    assert run(path, program) == str(len(range(3, ROWS, 7)))


def test_a_forked_child_scans_but_cannot_continue_a_stream(path):
    program = """
        import warnings
        warnings.simplefilter("ignore", DeprecationWarning)
        scan = lamella.scan(path, threads=4, batch_rows=10)
        stream = scan.batches()
        next(stream)
        if os.fork() == 0:
            print(sum(map(len, scan.batches())))
            try:
                next(stream)
            except lamella.InvalidArgument as error:
                print(error)
            sys.exit()
        print(os.wait()[1], sum(map(len, stream)))
    """
    assert run(path, program) == "10000\na stream cannot be read on after a fork\n0 9990"
