"""A scan of the core in the form in which it is pickled."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from lamella import _core
from lamella._keys import for_unpickling


class Serialized(NamedTuple):
    description: bytes
    # The core cannot serialize a function, so the pickler gets it as it is.
    credentials: Callable[[], tuple[list[str], float | None]] | None

    @staticmethod
    def of(scan: _core.Scan) -> Serialized:
        return Serialized(scan.serialize(), _core.credentials_of(scan))

    def to_scan(self) -> _core.Scan:
        return _core.Scan.deserialize(self.description, self._callbacks())

    def to_dataset(self) -> _core.Dataset:
        return _core.Dataset.deserialize(self.description, self._callbacks())

    def _callbacks(self) -> _core.ReadOptions:
        options = for_unpickling()
        if self.credentials is not None:
            _core.set_credentials(options.storage_options, self.credentials)
        return options
