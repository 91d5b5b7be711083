"""Parquet's encodings, written plainly from the specification."""

import itertools
import struct

from support.thrift import varint, zigzag


def int32(*values):
    return b"".join((value % 2**32).to_bytes(4, "little") for value in values)


def int64(*values):
    return b"".join((value % 2**64).to_bytes(8, "little") for value in values)


def double(*values):
    return struct.pack(f"<{len(values)}d", *values)


def int96(julian_day, nanoseconds=0):
    return int64(nanoseconds) + int32(julian_day)


def prefixed(*strings):
    """Each after its length: PLAIN byte arrays, the levels of a V1 page, or RLE booleans."""
    return b"".join(int32(len(string)) + string for string in strings)


def bits(values, width):
    """Packed from the low bit, in as few bytes as hold them."""
    packed = sum(value << i * width for i, value in enumerate(values))
    return packed.to_bytes((len(values) * width + 7) // 8, "little")


def repeated_run(value, count, width):
    return varint(count << 1) + value.to_bytes((width + 7) // 8, "little")


def packed_run(values, width, padded=True):
    groups = (len(values) + 7) // 8
    return varint(groups << 1 | 1) + bits(values, width).ljust(groups * width * padded, b"\0")


def rle(values, width):
    runs = itertools.groupby(values)
    return b"".join(repeated_run(value, len(list(run)), width) for value, run in runs)


def indices(values, width=8):
    return bytes([width]) + packed_run(values, width)


def delta_binary_packed(values, wrap_bits=64, junk=False):
    """Blocks of 128 in 4 miniblocks. `junk` sets the bits of all padding and unused widths."""
    half = 1 << wrap_bits - 1
    deltas = [(b - a + half) % (2 * half) - half for a, b in itertools.pairwise(values)]
    out = varint(128) + varint(4) + varint(len(values)) + zigzag(values[0])
    for start in range(0, len(deltas), 128):
        block = deltas[start : start + 128]
        least = min(block)
        miniblocks = [[d - least for d in block[i : i + 32]] for i in range(0, len(block), 32)]
        widths = [max(miniblock).bit_length() for miniblock in miniblocks]
        out += zigzag(least) + bytes(widths).ljust(4, b"\xff" if junk else b"\0")
        for miniblock, width in zip(miniblocks, widths, strict=True):
            out += bits(miniblock + [(2**width - 1) * junk] * (32 - len(miniblock)), width)
    return out


def delta_byte_array(strings, previous=b""):
    shared = [_shared_length(*pair) for pair in itertools.pairwise([previous, *strings])]
    suffixes = [string[length:] for string, length in zip(strings, shared, strict=True)]
    lengths = [len(suffix) for suffix in suffixes]
    return delta_binary_packed(shared) + delta_binary_packed(lengths) + b"".join(suffixes)


def bloom_bitset(int64_values, block_count):
    """A split-block Bloom filter."""
    salts = (0x47B6137B, 0x44974D91, 0x8824AD5B, 0xA2B7289D)
    salts += (0x705495C7, 0x2DF1424B, 0x9EFC4947, 0x5C6BFB31)
    words = [0] * (8 * block_count)
    for hashed in map(_xxh64_of_int64, int64_values):
        block = (hashed >> 32) * block_count >> 32
        for i, salt in enumerate(salts):
            words[8 * block + i] |= 1 << (hashed * salt % 2**32 >> 27)
    return int32(*words)


def _shared_length(left, right):
    return max(size for size in range(len(left) + 1) if right.startswith(left[:size]))


def _xxh64_of_int64(value):
    p1, p2, p3 = 0x9E3779B185EBCA87, 0xC2B2AE3D27D4EB4F, 0x165667B19E3779F9
    p4, p5 = 0x85EBCA77C2B2AE63, 0x27D4EB2F165667C5

    def rotate(word, count):
        word %= 2**64
        return (word << count | word >> 64 - count) % 2**64

    state = (rotate(p5 + 8 ^ rotate(value * p2, 31) * p1, 27) * p1 + p4) % 2**64
    state = (state ^ state >> 33) * p2 % 2**64
    state = (state ^ state >> 29) * p3 % 2**64
    return state ^ state >> 32
