"""The programs in examples/ and the code in docs/python.md run, and say what DuckDB says."""

import os
import re
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest

PROJECT = Path(__file__).resolve().parents[2]
FLIGHTS = PROJECT / "examples" / "flights.parquet"


def check_example(*command):
    late = duckdb.read_parquet(str(FLIGHTS)).filter("origin = 'SEA' AND delay > 60")
    [(flights, minutes)] = late.aggregate("count(*), sum(delay)").fetchall()
    output = subprocess.check_output([*command, FLIGHTS], text=True)
    assert output.splitlines()[0] == f"{flights} flights, {minutes} minutes late in all"


def test_python_example():
    check_example(sys.executable, PROJECT / "examples" / "scan.py")


def test_cpp_example():
    command = os.environ.get("LAMELLA_COMMAND", PROJECT / "build" / "dev" / "bin" / "lamella")
    program = Path(command).with_name("scan_example")
    if not program.exists():
        pytest.skip(f"{program} is not built")
    check_example(program)


def test_code_in_the_manual(monkeypatch):
    monkeypatch.chdir(PROJECT)
    page = (PROJECT / "docs" / "python.md").read_text()
    names = {}
    exec("".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), names)
    assert names["table"].num_rows == names["late"].count() > 0
