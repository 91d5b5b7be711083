"""The figures of one run, and their form in JSON. Times are in milliseconds."""

import json
import platform
import re
import statistics
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from importlib import metadata
from pathlib import Path
from typing import Any

PEER_PACKAGES = ["duckdb", "polars", "pyarrow", "datafusion", "chdb-core"]


@dataclass
class Result:
    """Of one workload. The dictionaries are by engine."""

    times: dict[str, float]
    megabytes: dict[str, float] = field(default_factory=dict)
    #: Why a peer has no time, unless it cannot express the workload.
    left_out: dict[str, str] = field(default_factory=dict)
    first_call: dict[str, float] = field(default_factory=dict)
    plain_strings: float | None = None
    one_thread: float | None = None
    floor: float | None = None

    @property
    def fastest_peer(self) -> str | None:
        peers = [name for name in self.times if name != "lamella"]
        return min(peers, key=lambda name: self.times[name], default=None)

    @property
    def speedup(self) -> float | None:
        peer = self.fastest_peer
        return self.times[peer] / self.times["lamella"] if peer else None


Group = dict[str, Result]


def speedups(group: Group) -> dict[str, float]:
    return {name: result.speedup for name, result in group.items() if result.speedup}


def mean(ratios: Iterable[float]) -> float:
    return statistics.geometric_mean(ratios)


@dataclass
class Run:
    #: The hardware, the versions and the arguments that shape the figures.
    setting: dict[str, Any]
    groups: dict[str, Group] = field(default_factory=dict)

    def save(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(asdict(self), indent=1) + "\n")

    @staticmethod
    def load(path: Path) -> "Run":
        saved = json.loads(path.read_text())
        groups = {
            group: {name: Result(**result) for name, result in results.items()}
            for group, results in saved["groups"].items()
        }
        return Run(saved["setting"], groups)


def describe_machine() -> dict[str, str]:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return {
        "cpu": model[1] if model else platform.machine(),
        "system": platform.freedesktop_os_release()["PRETTY_NAME"],
        **{
            found.name: found.version
            for package in PEER_PACKAGES
            for found in metadata.distributions(name=package)
        },
    }
