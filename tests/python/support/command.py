"""Running the lamella command. LAMELLA_COMMAND names the binary; by default it is on PATH."""

import fcntl
import json
import os
import re
import select
import shutil
import struct
import subprocess
import termios
import unicodedata
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

COMMAND = os.environ.get("LAMELLA_COMMAND") or shutil.which("lamella") or "lamella"
if os.sep in COMMAND:
    COMMAND = os.path.abspath(COMMAND)
FLIGHTS = Path(__file__).resolve().parents[3] / "examples" / "flights.parquet"


def run(*args, **options):
    options.setdefault("stdout", subprocess.PIPE)
    result = subprocess.run(
        [COMMAND, *map(str, args)], stderr=subprocess.PIPE, check=False, **options
    )
    # Decoded here, as text mode would turn a carriage return in a value into a line feed.
    result.stdout = (result.stdout or b"").decode()
    result.stderr = result.stderr.decode()
    return result


def output(*args, **options):
    result = run(*args, **options)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def strict_json(text):
    def refuse(constant):
        raise ValueError(f"{constant} is not JSON")

    return json.loads(text, parse_float=Decimal, parse_constant=refuse)


def rows(*args):
    return [strict_json(line) for line in output(*args).split("\n")[:-1]]


def ids(*args):
    return [row["id"] for row in rows(*args)]


def error(status, *args, **options):
    result = run(*args, **options)
    assert (result.returncode, result.stdout) == (status, "")
    assert result.stderr.startswith("lamella: ")
    return result.stderr


class Screen:
    """A pseudo-terminal, with the command's standard output and standard error on it."""

    def __init__(self, *args, width=80, height=24, env=None, **options):
        self.controller, terminal = os.openpty()
        fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("HHHH", height, width, 0, 0))
        environment = os.environ | {"TERM": "xterm", "NO_COLOR": ""} | (env or {})
        options = {"stdin": subprocess.DEVNULL, "stdout": terminal, "stderr": terminal} | options
        self.process = subprocess.Popen([COMMAND, *map(str, args)], env=environment, **options)
        os.close(terminal)
        self.shown = b""

    def poll(self, seconds=None):
        """Takes in what has been written, and returns False at the end."""
        if not select.select([self.controller], [], [], seconds)[0]:
            return True
        try:
            chunk = os.read(self.controller, 65536)
        except OSError:  # Linux reports the end as EIO.
            return False
        self.shown += chunk
        return bool(chunk)

    def finish(self, status=0):
        """All that was written, escape sequences included."""
        while self.poll():
            pass
        os.close(self.controller)
        self.process.communicate()
        assert self.process.returncode == status, self.shown
        return self.shown.decode().replace("\r\n", "\n")


def plain(text):
    """What stays on the screen: no colours, and no line that was drawn over."""
    return re.sub(r"\x1b\[[0-9;]*[mK]|[^\r\n]*\r", "", text)


def width_of(line):
    return sum(1 + (unicodedata.east_asian_width(c) == "W") for c in line)


def on_terminal(width, *args, status=0, **options):
    """The lines of a terminal that wants no colour."""
    shown = Screen(*args, "--no-progress", width=width, env={"NO_COLOR": "1"}, **options)
    return shown.finish(status).split("\n")[:-1]


def written(path, columns, **options):
    pq.write_table(pa.table(columns), path, **options)
    return path
