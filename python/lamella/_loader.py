"""Batches for training: shuffled epochs that can be shared out and resumed."""

from __future__ import annotations

import zlib
from collections.abc import Generator, Iterable, Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from lamella import _checks, _core
from lamella._batch import Batch, Schema, describe
from lamella._errors import InvalidArgument

if TYPE_CHECKING:
    from lamella._dataset import Dataset

_Item = TypeVar("_Item")

_MOST_SHARES = 2**32 - 1
# A state has only hashes of these, so a refusal cannot show their values.
_HASHED = {
    "table": "another table, or another version of it",
    "columns": "a loader with other columns",
    "settings": "a loader with another filter, another memory_limit or another way to order rows",
}


class Settings(NamedTuple):
    """The arguments of `Dataset.loader`, apart from those that choose columns and rows."""

    batch_rows: int
    shuffle: bool
    seed: int
    rank: int
    world_size: int
    equal_shares: bool
    drop_last: bool
    shuffle_bytes: int | str | None

    def checked(self) -> Settings:
        size = self.shuffle_bytes
        return Settings(
            _checks.count("batch_rows", self.batch_rows, least=1),
            _checks.flag("shuffle", self.shuffle),
            _checks.count("seed", self.seed, most=2**64 - 1),
            _checks.count("rank", self.rank, most=_MOST_SHARES),
            _checks.count("world_size", self.world_size, least=1, most=_MOST_SHARES),
            _checks.flag("equal_shares", self.equal_shares),
            _checks.flag("drop_last", self.drop_last),
            None if size is None else _checks.size("shuffle_bytes", size, least=1),
        )


class _Position:
    """How far a pass over an epoch has come. Each pass counts in one of its own."""

    def __init__(self, epoch: int, batches: int = 0, workers: int = 1) -> None:
        self.epoch = epoch
        self.batches = batches
        self.workers = workers
        self.has_ended = False

    def counting(self, items: Iterable[_Item], batch_count: int) -> Generator[_Item, None, None]:
        for item in items:
            self.batches += 1
            # The caller may take the last batch and never ask for another.
            self.has_ended = self.batches == batch_count
            yield item
        self.has_ended = True


class Loader:
    """One rank's batches of a table, epoch by epoch. Made by `Dataset.loader`.

    Iterating gives the current epoch from its start, or from where `load_state_dict` has put it.
    Its `len` is the number of batches in an epoch. Use it from one thread at a time. It can be
    pickled as a Dataset can.
    """

    def __init__(self, dataset: Dataset, selection: Iterable[Any], settings: Settings):
        # `selection` has the columns, the filter and its parameters, which a pickle reads again.
        self._dataset = dataset
        self._selection = [list(part) if isinstance(part, Iterator) else part for part in selection]
        self._settings = settings.checked()
        self._native = self._plan()
        # Passes begin at `_start`, and `_position` is that of the latest.
        self._start = self._position = _Position(0)

    def _plan(self) -> _core.Loader:
        from lamella._dataset import request

        what = request(*self._selection).native()
        return _core.Loader(self._dataset._native, what, **self._settings._asdict())

    @cached_property
    def schema(self) -> Schema:
        """The columns' names and types."""
        return Schema(self._native.schema())

    @property
    def row_count(self) -> int:
        """The number of rows that this rank gets in each epoch."""
        return self._native.row_count()

    @property
    def epoch(self) -> int:
        """The current epoch, which is 0 until `set_epoch` or `load_state_dict` changes it."""
        return self._position.epoch

    def set_epoch(self, n: int) -> None:
        """Chooses the epoch, and so the order. Naming the current one keeps a loaded position."""
        epoch = _checks.count("the epoch", n)
        if epoch != self.epoch:
            self._start = self._position = _Position(epoch)

    def state_dict(self) -> dict[str, Any]:
        """The position after the last batch that was given, as a few numbers and strings."""
        position = self._position
        return {
            "epoch": position.epoch,
            "batches": position.batches,
            "workers": position.workers,
            **self._identity(),
        }

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Makes iterations go on from a state, until one of them has finished its epoch.

        The state may be that of another rank.

        Raises InvalidArgument if the state is from another table or from other settings.
        """
        own = self.state_dict()
        if missing := own.keys() - _checks.mapping("state", state).keys():
            raise InvalidArgument(f"state is not that of a loader: it lacks {min(missing)!r}")
        self._check_identity(state)
        # Another rank may have one more batch than this one.
        most = len(self) + (0 if self._settings.equal_shares else 1)
        self._start = self._position = _Position(
            _checks.count("the state's epoch", state["epoch"]),
            min(_checks.count("the state's batches", state["batches"], most=most), len(self)),
            _checks.count("the state's workers", state["workers"], least=1, most=_MOST_SHARES),
        )

    def _identity(self) -> dict[str, object]:
        return {
            "table": f"{self._native.table_hash():016x}",
            **{name: value for name, value in self._settings._asdict().items() if name != "rank"},
            "columns": f"{zlib.crc32(ascii(self.schema.names).encode()):08x}",
            "settings": f"{self._native.settings_hash():016x}",
        }

    def _check_identity(self, state: Mapping[str, object]) -> None:
        for name, value in self._identity().items():
            if state[name] == value:
                continue
            other = _HASHED.get(name, f"a loader with {name}={state[name]!r}, not {value!r}")
            raise InvalidArgument(f"the state is from {other}")

    def _begin_pass(self, workers: int) -> _Position:
        """Returns the position at which a pass by this many workers starts, for it to advance."""
        if self._position.has_ended:
            self._start = _Position(self.epoch)
        start = self._start
        if workers != start.workers and 0 < start.batches < len(self):
            raise InvalidArgument(
                f"an epoch that was begun by {start.workers} workers cannot be resumed by {workers}"
            )
        self._position = _Position(start.epoch, start.batches, workers)
        return self._position

    def _batches(
        self, epoch: int, done: int, worker: int = 0, workers: int = 1
    ) -> Generator[Batch, None, None]:
        reader = self._native.batches(epoch, done, worker, workers)
        while (batch := reader.next()) is not None:
            yield Batch(batch)

    def __iter__(self) -> Generator[Batch, None, None]:
        """Streams the epoch. Closing or dropping the iterator stops the work behind it."""
        position = self._begin_pass(1)
        return position.counting(self._batches(position.epoch, position.batches), len(self))

    def __len__(self) -> int:
        return self._native.batch_count()

    def __getstate__(self) -> tuple[object, ...]:
        arguments = self._dataset, self._selection, self._settings
        return arguments, self._identity(), self._start, self._position

    def __setstate__(self, pickled: tuple[Any, ...]) -> None:
        arguments, identity, self._start, self._position = pickled
        self._dataset, self._selection, self._settings = arguments
        self._native = self._plan()
        self._check_identity(identity)

    def __repr__(self) -> str:
        return f"<lamella.Loader of {len(self)} batches {describe(self.schema)}>"
