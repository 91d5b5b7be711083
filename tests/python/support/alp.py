"""ALP pages and their values, written plainly from the specification."""

import itertools
import struct
from dataclasses import dataclass, field

import numpy as np

from support.encodings import bits, int32


@dataclass
class Vector:
    """`exceptions` maps positions to the bytes of their values."""

    deltas: list
    width: int
    frame: int = 0
    exponent: int = 0
    factor: int = 0
    exceptions: dict = field(default_factory=dict)

    def encoded(self, dtype):
        header = struct.pack("<BBH", self.exponent, self.factor, len(self.exceptions))
        header += self.frame.to_bytes(dtype.itemsize, "little", signed=True) + bytes([self.width])
        positions = struct.pack(f"<{len(self.exceptions)}H", *self.exceptions)
        values = b"".join(self.exceptions.values())
        return header + bits(self.deltas, self.width) + positions + values

    def values(self, dtype):
        size = dtype.itemsize
        wrapped = [(self.frame + delta) % 256**size for delta in self.deltas]
        integers = np.array(wrapped, f"u{size}").view(f"i{size}")
        up, down = dtype.type(f"1e{self.factor}"), dtype.type(f"1e-{self.exponent}")
        values = integers.astype(dtype) * up * down
        for position, value in self.exceptions.items():
            values.view(f"u{size}")[position] = int.from_bytes(value, "little")
        return values


def page(vectors, dtype, log_size=10):
    encoded = [vector.encoded(dtype) for vector in vectors]
    offsets = itertools.accumulate(map(len, encoded[:-1]), initial=4 * len(encoded))
    count = sum(len(vector.deltas) for vector in vectors)
    return bytes([0, 0, log_size]) + int32(count, *offsets) + b"".join(encoded)


def random_vector(rng, dtype, count, width=None):
    """Any frame, exponents and exceptions. Sums may wrap, and the exceptions are in no order."""
    size = dtype.itemsize
    width = int(rng.integers(8 * size + 1)) if width is None else width
    deltas = [int.from_bytes(rng.bytes(8), "little") % 2**width for _ in range(count)]
    frame = int.from_bytes(rng.bytes(size), "little", signed=True) >> int(rng.integers(8 * size))
    exponent = int(rng.integers(11 if size == 4 else 19))
    positions = rng.permutation(count)[: rng.choice([0, 0, 1, count // 10, count])]
    exceptions = {int(position): rng.bytes(size) for position in positions}
    return Vector(deltas, width, frame, exponent, int(rng.integers(exponent + 1)), exceptions)


def random_vectors(rng, dtype, count, log_size):
    size = 1 << log_size
    return [random_vector(rng, dtype, min(size, count - at)) for at in range(0, count, size)]
