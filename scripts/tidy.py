"""Runs clang-tidy on C++ files of the dev build, skipping those that passed before unchanged.

Files that are compiled as one unit are checked as one. A pass is remembered outside the checkout,
under a hash of all that it depends on: the preprocessed source, the flags, .clang-tidy and the
tool's version. Paths in the hash are relative to the project, so other clones share the results.
"""

import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[1]
BUILD = PROJECT / "build" / "dev"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "lamella" / "clang-tidy"
# The flags are GCC's, whose warnings the build has already enforced.
EXTRA_FLAGS = ["-w"]
# Clang cannot read GCC's precompiled header. Without it, a missing include is also found.
PRECOMPILED_HEADER = re.compile(r' -include ("[^"]*|\S*)cmake_pch\.hxx"?')
GCC_ONLY_FLAGS = ("-mtls-dialect=", "--param=")


def compile_commands() -> dict[Path, list[str]]:
    """The compiler and its flags for each source file, without the input and output."""
    commands = {}
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        words = shlex.split(PRECOMPILED_HEADER.sub("", entry["command"]))
        commands[Path(entry["file"]).resolve()] = words[: words.index("-o")]
    return commands


def units_by_source(units: Iterable[Path]) -> dict[Path, Path]:
    """The file that the compiler is given for each source: itself, or one that includes it."""
    found = {}
    for unit in units:
        included = re.findall(r'^#include "(.*\.cpp)"', unit.read_text(), re.MULTILINE)
        found.update({Path(source).resolve(): unit for source in included or [unit]})
    return found


def fingerprint(source: Path, command: list[str], settings: bytes) -> str:
    # This keeps comments and macros, which checks and NOLINT marks depend on.
    preprocess = [*command, "-E", "-fdirectives-only", str(source)]
    text = subprocess.run(preprocess, cwd=BUILD, capture_output=True, check=False).stdout
    inputs = shlex.join(preprocess).encode() + text
    return hashlib.sha256(settings + inputs.replace(bytes(PROJECT), b"")).hexdigest()


def check(source: Path, command: list[str], settings: bytes) -> bool:
    passed = CACHE / fingerprint(source, command, settings)
    if passed.exists():
        return True
    flags = [word for word in command if not word.startswith(GCC_ONLY_FLAGS)][1:]
    tidy = [
        "clang-tidy",
        "--quiet",
        "--experimental-custom-checks",
        str(source),
        "--",
        *flags,
        *EXTRA_FLAGS,
    ]
    result = subprocess.run(tidy, cwd=BUILD, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        print(result.stdout or result.stderr, end="", flush=True)
        return False
    passed.touch()
    return True


def main(names: list[str]) -> int:
    commands = compile_commands()
    units = units_by_source(commands)
    wanted = [Path(name).resolve() for name in names]
    for source in wanted:
        if source not in units:
            print(f"clang-tidy: skipping {source}, which this build does not compile")
    sources = sorted({units[source] for source in wanted if source in units})

    CACHE.mkdir(parents=True, exist_ok=True)
    settings = subprocess.check_output(["clang-tidy", "--version"])
    settings += (PROJECT / ".clang-tidy").read_bytes() + Path(__file__).read_bytes()
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(lambda source: check(source, commands[source], settings), sources))
    print(f"clang-tidy: findings in {results.count(False)} of {len(results)} units")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
