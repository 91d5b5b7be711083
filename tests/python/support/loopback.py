"""Gives this process and its children the environment of tests/loopback.env, on import.

Some clients read their endpoints when they are imported, so a fixture would come too late.
"""

import atexit
import os
import shutil
import socket
import tempfile
from pathlib import Path

LINES = (Path(__file__).resolve().parents[2] / "loopback.env").read_text().splitlines()
REMOVED = tuple(line[1:] for line in LINES if line.startswith("-"))
SETTINGS = dict(line.split("=", 1) for line in LINES if line[:1].isalpha())

# What the tests of installing need to reach the user's package index.
FOR_INSTALLING = {
    name: value
    for name, value in os.environ.items()
    if name in ("HOME", "XDG_CONFIG_HOME", "NETRC") or name.lower().endswith("_proxy")
}

_closed = socket.socket()
_closed.bind(("127.0.0.1", 0))
CLOSED = f"127.0.0.1:{_closed.getsockname()[1]}"


def _apply():
    home, owner = tempfile.mkdtemp(prefix="lamella-home-"), os.getpid()
    atexit.register(_closed.close)
    atexit.register(lambda: os.getpid() == owner and shutil.rmtree(home, ignore_errors=True))
    # Even with its statistics off, Ray asks metadata addresses which cloud it is in, unless told.
    Path(home, "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    # The servers that scripts/setup.sh installs stay where they are.
    os.environ.setdefault("XDG_CACHE_HOME", str(Path.home() / ".cache"))
    for name in list(os.environ):
        if name.upper().startswith(REMOVED):
            del os.environ[name]
    for name, value in SETTINGS.items():
        os.environ[name] = value.format(closed=CLOSED, home=home)


_apply()
