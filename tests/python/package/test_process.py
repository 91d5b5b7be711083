"""The binding and the interpreter: imports, the GIL, signals, fork and exit.

Each program runs in its own process, where a hang or a crash shows.
"""

import os
import subprocess
import sys
import textwrap
import time

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import csv

import lamella
from support.craft import data_page, one_column, text
from support.files import written
from support.handles import files_open_in
from support.spec import REQUIRED, Encoding
from support.thrift import varint, zigzag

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


@pytest.mark.parametrize(
    "scan",
    [
        "lamella.scan(path)",
        "slow_scan()",
        "lamella.scan(open(path, 'rb'), threads=4)",
        "slow_scan().group_by('name').aggregate(n='sum(id)').order_by('n')",
        "lamella.scan(path, strings='dictionary').order_by('name').limit(5)",
    ],
)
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


def test_exit_while_a_daemon_thread_makes_an_exception(path):
    program = """
        started = threading.Event()
        def dawdle(*arguments):
            started.set()
            while True:
                time.sleep(0.001)
        class Late:
            def __del__(self, sleep=time.sleep):
                sleep(0.2)
        sys.modules["late"] = Late()
        lamella._errors.from_native = dawdle
        threading.Thread(target=lambda: lamella.scan(path, ["absent"]), daemon=True).start()
        print(started.wait())
    """
    assert run(path, program) == "True"


@pytest.mark.parametrize(
    "call",
    [
        "lamella.scan(path).write(out, threads=4, row_group_rows=500, sort_by='name')",
        "lamella.convert(path, out + '.csv')",
        "lamella.verify(Slow(path))",
    ],
)
def test_exit_while_a_daemon_thread_writes_or_verifies(path, tmp_path, call):
    program = f"""
        out = {str(tmp_path / "out")!r}
        started = threading.Event()
        def work():
            try:
                while True:
                    {call}
                    started.set()
            except lamella.Cancelled:
                pass
        threading.Thread(target=work, daemon=True).start()
        print(started.wait())
    """
    assert run(path, program) == "True"
    for output in tmp_path.glob("out*"):
        rows = csv.read_csv(output) if output.suffix else pq.read_table(output)
        assert len(rows) == ROWS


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


@pytest.mark.parametrize(
    ("count", "growth", "options"),
    [(2**22, 1, "limit=1, limits={'value_bytes': 2**22}"), (2**31 - 1, 0, "rows=[2**31 - 2]")],
    ids=["measuring", "skipping"],
)
def test_ctrl_c_stops_work_within_one_page(tmp_path, count, growth, options):
    def progression(first, step):
        header = varint(2**30) + varint(1) + varint(count) + zigzag(first)
        return header + (zigzag(step) + b"\0") * -(-count // 2**30)

    # Each string is the last and `growth` bytes more.
    strings = progression(0, growth) + progression(growth, 0) + b"a" * (growth * count)
    file = one_column(text("s", REQUIRED), data_page(strings, count, Encoding.DELTA_BYTE_ARRAY))
    (tmp_path / "long.parquet").write_bytes(bytes(file))
    program = f"""
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        scan = lamella.scan(path, threads=1, {options})
        try:
            signal.setitimer(signal.ITIMER_REAL, 0.2)
            next(scan.batches())
        except KeyboardInterrupt:
            print(time.process_time() < 3)
    """
    assert run(tmp_path / "long.parquet", program) == "True"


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


def test_a_forked_child_reads_a_file_object_that_a_thread_is_in(path):
    program = """
        import warnings
        warnings.simplefilter("ignore", DeprecationWarning)
        parent, is_inside, has_forked = os.getpid(), threading.Event(), threading.Event()
        class Stuck(io.BytesIO):
            def read(self, size):
                if os.getpid() == parent and threading.current_thread() is not main:
                    is_inside.set()
                    has_forked.wait()
                return super().read(size)
        main = threading.main_thread()
        scan = lamella.scan(Stuck(open(path, "rb").read()), where="id % 2 = 0")
        threading.Thread(target=scan.count).start()
        is_inside.wait()
        if os.fork() == 0:
            signal.alarm(60)
            print(scan.count())
            sys.exit()
        has_forked.set()
        print(os.wait()[1])
    """
    assert run(path, program) == "5000\n0"


def test_scanning_an_open_file_leaves_its_position_which_forks_share(path):
    with open(path, "rb") as file:
        scan = lamella.scan(file)
        os.lseek(file.fileno(), 7, os.SEEK_SET)
        assert scan.to_arrow() == pq.read_table(path)
        assert os.lseek(file.fileno(), 0, os.SEEK_CUR) == 7


def test_running_out_of_memory_is_an_error_that_passes(path):
    program = """
        import resource
        scan = lamella.scan([open(path, "rb").read()] * 2000, threads=2).order_by("name")
        size = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (size + (100 << 20), resource.RLIM_INFINITY))
        try:
            next(scan.batches())
        except lamella.Error as error:
            print(isinstance(error, MemoryError), error)
        resource.setrlimit(resource.RLIMIT_AS, (resource.RLIM_INFINITY,) * 2)
        print(sum(map(len, lamella.scan(path).order_by("name").batches())))
    """
    assert run(path, program) == "True out of memory\n10000"


@pytest.mark.slow
def test_memory_that_is_freed_while_idle_is_offered_to_the_system_and_used_again(path):
    program = """
        def is_offered(megabytes):
            for _ in range(300):
                counters = open("/proc/self/smaps_rollup").read()
                if int(counters.split("LazyFree:")[1].split()[0]) >> 10 >= megabytes:
                    return True
                time.sleep(0.1)
            return False

        scan = lamella.scan([open(path, "rb").read()] * 1000, columns=["id"], threads=2)
        first, second = list(scan.batches()), list(scan.batches())  # 80 MB each
        del first
        print(is_offered(50))
        del second
        print(is_offered(110))
        print(sum(batch.to_numpy()["id"].sum() for batch in list(scan.batches())))
    """
    assert run(path, program).split() == ["True", "True", str(1000 * sum(range(ROWS)))]


@pytest.mark.parametrize("where", ["s > 'a'", "s || s > s"])
def test_a_filter_holds_no_more_strings_than_the_limit_allows(tmp_path, where):
    strings = pa.chunked_array([["x" * 16_000 + str(row) for row in range(100)]] * 200)
    file = written({"s": strings}, use_dictionary=False, column_encoding="DELTA_BYTE_ARRAY")
    file.chunk().meta["size_statistics"] = None  # which alone tells of their 320 MB
    (tmp_path / "long.parquet").write_bytes(bytes(file))
    program = f"""
        rows = lamella.scan(path, where={where!r}, memory_limit=32 << 20, threads=1, pruning=[])
        print(sum(map(len, rows.batches())))
        print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
    """
    rows, peak_kilobytes = map(int, run(tmp_path / "long.parquet", program).split())
    assert rows == 20_000
    assert peak_kilobytes < 160_000


def test_ten_thousand_scans_leak_no_objects_or_handles(path):
    program = """
        import gc
        data = open(path, "rb").read()
        class Failing(io.BytesIO):
            def read(self, size):
                return super().read(size) if self.is_sound else 1 / 0
        def fail():
            file = Failing(data)
            file.is_sound = True
            scan = lamella.scan(file, where="id % 7 = 1", rows=range(9))
            file.is_sound = False
            try:
                scan.count()
            except ZeroDivisionError:
                return
            raise AssertionError
        def scan(source):
            return lamella.scan(source, ["id"], rows=range(995, 1005), batch_rows=5, threads=2)
        kinds = [
            lambda: list(scan(path).batches()),
            lambda: next(scan(bytearray(data)).batches()),
            lambda: next(scan(open(path, "rb")).batches()),
            lambda: scan(path).__arrow_c_stream__(),
            fail,
        ]
        def holdings_after(rounds):
            for kind in kinds * rounds:
                kind()
            gc.collect()
            return sys.getallocatedblocks(), len(os.listdir("/proc/self/fd"))
        before, after = holdings_after(20), holdings_after(2000)
        print(after[0] - before[0], after[1] - before[1])
    """
    objects, handles = map(int, run(path, program).split())
    assert objects < 500
    assert handles == 0


def assert_all_get_closed(directory):
    deadline = time.monotonic() + 60
    while files_open_in(directory) and time.monotonic() < deadline:
        time.sleep(0.01)
    assert not files_open_in(directory)


def test_a_large_replaced_file_loses_its_handle(tmp_path):
    for first in range(2):
        table = pa.table({"x": np.arange(first, 2_000_000)})
        lamella.write(table, tmp_path / "t", compression="none")
    assert lamella.scan(tmp_path / "t").to_arrow() == table
    assert_all_get_closed(tmp_path)


def test_many_aborted_partitions_lose_their_names_at_once_and_then_their_handles(tmp_path):
    table = pa.table({"key": np.arange(200), "x": np.arange(200)})
    with (
        pytest.raises(KeyError),
        lamella.Writer(tmp_path / "t", table.schema, partition_by="key") as writer,
    ):
        writer.write(table)
        assert len(list((tmp_path / "t").iterdir())) > 100
        raise KeyError
    assert list(tmp_path.iterdir()) == []
    assert_all_get_closed(tmp_path)


def test_a_large_aborted_file_loses_its_name_at_once_and_then_its_handle(tmp_path):
    table = pa.table({"x": np.arange(4_000_000)})
    options = {"compression": "none", "row_group_rows": 500_000}
    with pytest.raises(KeyError), lamella.Writer(tmp_path / "t", table.schema, **options) as writer:
        writer.write(table)
        assert os.path.getsize(*files_open_in(tmp_path)) > 8 << 20
        raise KeyError
    assert list(tmp_path.iterdir()) == []
    assert_all_get_closed(tmp_path)
