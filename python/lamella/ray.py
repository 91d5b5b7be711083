"""Ray's datasets, read by lamella."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from lamella import _checks
from lamella._conditions import Filters
from lamella._dataset import scan
from lamella._keywords import ReadOptions
from lamella._scan import Scan
from lamella._source import Source

if TYPE_CHECKING:
    import ray.data
    from typing_extensions import Unpack

__all__ = ["read_parquet"]


def read_parquet(
    source: Source,
    columns: Iterable[str] | None = None,
    where: str | None = None,
    params: Iterable[object] | None = None,
    *,
    filters: Filters | None = None,
    splits: int | None = None,
    ray_options: Mapping[str, Any] | None = None,
    **options: Unpack[ReadOptions],
) -> ray.data.Dataset:
    """Reads the footers, prunes, and gives a dataset with a read task for each split of the scan.

    Args:
        source: As for `lamella.scan`, like `columns`, `where`, `params` and `filters`.
        splits: The most read tasks, as for `Scan.splits`.
        ray_options: For `ray.data.read_datasource`, such as `{"concurrency": 8}`.
        options: As for `lamella.scan`. The workers are sent `storage_options`, secrets included.
            By default a task has as many `threads` as Ray gives it CPUs, which is one.
    """
    for package in ("ray", "pyarrow"):
        _checks.require(package, "read_parquet")
    import ray.data

    from lamella._ray import Splits

    for_ray = dict(_checks.mapping("ray_options", ray_options or {}))
    most = None if splits is None else _checks.count("splits", splits, least=1)
    # A Scan has its options already.
    if not isinstance(source, Scan) and options.get("threads") is None:
        options["threads"] = max(1, int(for_ray.get("num_cpus") or 1))
    whole = scan(source, columns, where, params, filters=filters, **options)
    whole._native.serialize()  # Ray would hide why a file object is refused.
    parts = whole.splits(most)
    is_counted = where is None and filters is None and not isinstance(source, Scan)
    for_ray.setdefault("override_num_blocks", len(parts))
    return ray.data.read_datasource(Splits(parts, is_counted), **for_ray)
