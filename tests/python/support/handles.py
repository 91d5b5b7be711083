"""The files that this process holds open."""

import contextlib
import os


def files_open_in(directory):
    """Their paths. Another thread may close any of them meanwhile."""
    paths = set()
    for descriptor in os.listdir("/proc/self/fd"):
        with contextlib.suppress(FileNotFoundError):
            paths.add(os.readlink(f"/proc/self/fd/{descriptor}"))
    return {path for path in paths if path.startswith(str(directory.resolve()))}
