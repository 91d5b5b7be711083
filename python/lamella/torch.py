"""PyTorch's DataLoader over a lamella Loader. Importing this module needs PyTorch and NumPy."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
import torch
import torch.utils.data

from lamella import _checks
from lamella._batch import Batch
from lamella._errors import InvalidArgument
from lamella._loader import Loader
from lamella._numpy import Tensor, is_tensor

__all__ = ["DataLoader", "to_tensors"]


def to_tensors(batch: Batch) -> dict[str, Any]:
    """A tensor for each column of numbers, booleans or times, or of such lists of equal length.

    Numbers are not copied. Times become integers in their column's unit. Any other column, and any
    that has a null in this batch, is a list of the values that `Batch.to_numpy` gives.
    """
    columns = {}
    for name, values in batch.to_numpy().items():
        if values.dtype.kind in "mM":
            values = values.view(np.int64)
        columns[name] = torch.from_dlpack(Tensor(values)) if is_tensor(values) else values.tolist()
    return columns


class _Turns(torch.utils.data.IterableDataset):
    """Gives each worker the batches of its own turns."""

    def __init__(self, loader: Loader, transform: Callable[[Batch], Any]) -> None:
        self._loader = loader
        self._transform = transform
        # The epoch and the batches done are a tensor, to be shared with workers that outlive both.
        self.start = torch.zeros(2, dtype=torch.int64)

    def __iter__(self) -> Iterator[Any]:
        epoch, done = self.start.tolist()
        info = torch.utils.data.get_worker_info()
        place, workers = (0, 1) if info is None else (info.id, info.num_workers)
        # PyTorch asks its first worker first, so that one stands in for whose turn it is.
        worker = (done + place) % workers
        return map(self._transform, self._loader._batches(epoch, done, worker, workers))

    def __len__(self) -> int:
        return len(self._loader)


def _unchanged(item: object) -> object:
    return item


class DataLoader(torch.utils.data.DataLoader):
    """A `torch.utils.data.DataLoader` of a loader's batches, which its workers share out.

    Args:
        loader: What `Dataset.loader` returned. It decides the batches, the shuffle and the rank.
        transform: Turns each Batch into what the training loop gets. It runs in the workers.
        options: For PyTorch, such as num_workers, multiprocessing_context, persistent_workers,
            prefetch_factor and pin_memory.
    """

    def __init__(
        self, loader: Loader, transform: Callable[[Batch], Any] = to_tensors, **options: Any
    ) -> None:
        if not isinstance(loader, Loader):
            raise _checks.wrong_type("loader", "a lamella.Loader", loader)
        if not options.get("in_order", True):
            raise InvalidArgument("in_order=False would make the order, and any state, unreliable")
        self._loader = loader
        turns = _Turns(loader, transform)
        super().__init__(turns, batch_size=None, collate_fn=_unchanged, **options)

    @property
    def epoch(self) -> int:
        """The loader's current epoch."""
        return self._loader.epoch

    def set_epoch(self, n: int) -> None:
        """Chooses the epoch, as `Loader.set_epoch` does."""
        self._loader.set_epoch(n)

    def state_dict(self) -> dict[str, Any]:
        """The position after the last batch that was given, whatever workers have read ahead."""
        return self._loader.state_dict()

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Resumes as `Loader.load_state_dict` does. Within an epoch, keep `num_workers`."""
        self._loader.load_state_dict(state)

    def __iter__(self) -> Iterator[Any]:
        position = self._loader._begin_pass(max(1, self.num_workers))
        start = torch.tensor([position.epoch, position.batches])
        if self.persistent_workers:
            self.dataset.start.share_memory_().copy_(start)
        else:
            # The workers of an earlier iterator may not have read theirs yet.
            self.dataset.start = start
        return position.counting(super().__iter__(), len(self))
