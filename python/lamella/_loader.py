"""Batches for training: shuffled epochs that can be shared out and resumed."""

from __future__ import annotations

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
# A state names these settings, so that a refusal can say which one differs.
_NAMED_SETTINGS = ("batch_rows", "shuffle", "seed", "world_size", "equal_shares", "drop_last")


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

    def counting(self, items: Iterable[_Item]) -> Generator[_Item, None, None]:
        for item in items:
            self.batches += 1
            yield item


class Loader:
    """One rank's batches of a table, epoch by epoch. Made by `Dataset.loader`.

    Iterating gives the current epoch from its start, or from where `load_state_dict` has just put
    it. Its `len` is the number of batches in an epoch. Use it from one thread at a time. It can be
    pickled as a Dataset can.
    """

    def __init__(self, dataset: Dataset, selection: Iterable[Any], settings: Settings):
        # `selection` has the columns, the filter and its parameters, which a pickle reads again.
        self._dataset = dataset
        self._selection = [list(part) if isinstance(part, Iterator) else part for part in selection]
        self._settings = settings.checked()
        self._native = self._plan()
        self._position = _Position(0)
        self._resumes = False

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
        epoch = _checks.count("n", n)
        if epoch != self.epoch:
            self._position, self._resumes = _Position(epoch), False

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
        """Makes the next iteration go on from a state, which may be that of another rank.

        Raises InvalidArgument if the state is from another table or from other settings.
        """
        own = self.state_dict()
        if missing := own.keys() - _checks.mapping("state", state).keys():
            raise InvalidArgument(f"state is not that of a loader: it lacks {min(missing)!r}")
        self._check_identity(state)
        self._position = _Position(
            _checks.count("the state's epoch", state["epoch"]),
            _checks.count("the state's batches", state["batches"], most=len(self)),
            _checks.count("the state's workers", state["workers"], least=1, most=_MOST_SHARES),
        )
        self._resumes = True

    def _identity(self) -> dict[str, object]:
        return {
            **{name: getattr(self._settings, name) for name in _NAMED_SETTINGS},
            "table": f"{self._native.table_hash():016x}",
            "settings": f"{self._native.settings_hash():016x}",
        }

    def _check_identity(self, state: Mapping[str, object]) -> None:
        for name, value in self._identity().items():
            if state[name] == value:
                continue
            if name == "table":
                raise InvalidArgument("the state is from another table, or another version of it")
            if name == "settings":
                raise InvalidArgument(
                    "the state is from a loader with other columns, another filter, another "
                    "shuffle_bytes or memory_limit, or another way to order rows"
                )
            raise InvalidArgument(
                f"the state is from a loader with {name}={state[name]!r}, not {value!r}"
            )

    def _begin_pass(self, workers: int) -> _Position:
        """Returns the position at which a pass by this many workers starts, for it to advance."""
        last = self._position
        done = last.batches if self._resumes else 0
        if workers != last.workers and 0 < done < len(self):
            raise InvalidArgument(
                f"an epoch that was begun by {last.workers} workers cannot be resumed by {workers}"
            )
        self._position, self._resumes = _Position(last.epoch, done, workers), False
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
        return position.counting(self._batches(position.epoch, position.batches))

    def __len__(self) -> int:
        return self._native.batch_count()

    def __getstate__(self) -> tuple[object, ...]:
        return self._dataset, self._selection, self._settings, self.state_dict(), self._resumes

    def __setstate__(self, pickled: tuple[Any, ...]) -> None:
        self._dataset, self._selection, self._settings, state, resumes = pickled
        self._native = self._plan()
        self._position = _Position(0)
        self.load_state_dict(state)
        self._resumes = resumes

    def __repr__(self) -> str:
        return f"<lamella.Loader of {len(self)} batches {describe(self.schema)}>"
