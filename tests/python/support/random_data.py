"""Seeded Arrow data with the extremes, runs and null patterns that break readers."""

import decimal
import os

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

INTEGERS = [pa.type_for_alias(f"{sign}int{bits}") for sign in ("", "u") for bits in (8, 16, 32, 64)]
DECIMALS = [pa.decimal128(*shape) for shape in ((4, 2), (9, 0), (18, 6), (22, 3), (38, 10))]
# The types that DuckDB holds without loss.
COMMON_TYPES = [
    pa.bool_(),
    *INTEGERS,
    pa.float32(),
    pa.float64(),
    *DECIMALS,
    pa.date32(),
    pa.time64("us"),
    pa.timestamp("ms"),
    pa.timestamp("us"),
    pa.timestamp("us", "UTC"),
    pa.timestamp("ns"),
    pa.string(),
    pa.binary(),
]
FLAT_TYPES = [
    *COMMON_TYPES,
    pa.null(),
    pa.float16(),
    pa.decimal32(7, 2),
    pa.decimal64(15, 4),
    pa.decimal256(20, 0),
    pa.decimal256(76, 30),
    pa.date64(),
    pa.time32("s"),
    pa.time32("ms"),
    pa.time64("ns"),
    pa.timestamp("s"),
    pa.timestamp("ns", "Asia/Tokyo"),
    pa.duration("s"),
    pa.duration("ns"),
    pa.large_string(),
    pa.large_binary(),
    pa.string_view(),
    pa.binary_view(),
    *(pa.binary(width) for width in (1, 3, 8, 16, 37)),
    pa.uuid(),
    pa.dictionary(pa.int32(), pa.string()),
]

_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_STEMS = ["", "a", "ab", "az", "aé", "b", "日本", "\U0010ffff", "100%_", "it's", "twelve bytes"]
_STEMS += ["a long shared prefix, " * 4]
_BINARY_STEMS = [b"", b"\0", b"a", b"\x7f", b"\x80", b"\xff", b"\xff" * 20, b"a\xff"]


def seeds(count):
    """The seeds of a property test. LAMELLA_TEST_SCALE multiplies their number."""
    return range(max(1, round(count * float(os.environ.get("LAMELLA_TEST_SCALE", "1")))))


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def random_mask(rng, size):
    """Booleans that are sparse, dense, alternating or in runs, or change from one to another."""
    match rng.integers(8):
        case 0 | 1 | 2:
            return rng.random(size) < pick(rng, [0.001, 0.02, 0.3, 0.5, 0.9, 0.999])
        case 3:
            return np.arange(size) % pick(rng, [2, 3, 64, 4096]) == rng.integers(2)
        case 4 | 5:
            return np.cumsum(rng.random(size) < pick(rng, [0.2, 0.02, 5 / (size + 1)])) % 2 == 1
        case 6:
            return np.full(size, rng.random() < 0.3)
    cut = rng.integers(size + 1)
    return np.concatenate([random_mask(rng, cut), random_mask(rng, size - cut)])


def random_values(rng, type_, size):
    """Ascending values without nulls, perhaps with the type's extremes among them."""
    if pa.types.is_boolean(type_):
        return pa.array(np.sort(rng.random(size) < 0.5))
    if pa.types.is_integer(type_):
        limits = np.iinfo(type_.to_pandas_dtype())
        return pa.array(_integers(rng, limits.min, limits.max, size, limits.dtype))
    if pa.types.is_floating(type_):
        return pa.array(_floats(rng, type_.to_pandas_dtype(), size))
    if pa.types.is_decimal(type_):
        return _decimals(rng, type_, size)
    if pa.types.is_temporal(type_):
        return _temporal(rng, type_, size)
    if pa.types.is_fixed_size_binary(type_):
        stored = pa.py_buffer(rng.bytes(size * type_.byte_width))
        return pa.Array.from_buffers(type_, size, [None, stored]).sort()
    return _strings(rng, type_, size)


def random_array(rng, field, size):
    """An array for a field of any type, nested or not."""
    type_ = field.type
    if pa.types.is_null(type_):
        return pa.nulls(size)
    nulls = random_mask(rng, size) if field.nullable and rng.random() < 0.7 else None
    if pa.types.is_nested(type_):
        return _nested(rng, type_, size, None if nulls is None else pa.array(nulls))
    if isinstance(type_, pa.BaseExtensionType):
        storage = random_array(rng, field.with_type(type_.storage_type), size)
        return pa.ExtensionArray.from_storage(type_, storage)
    distinct = pick(rng, [1, 2, 5, 40, 300, size + 1])
    positions = pa.array(_positions(rng, distinct, size), mask=nulls)
    stored = type_.value_type if pa.types.is_dictionary(type_) else type_
    return random_values(rng, stored, distinct).take(positions).cast(type_)


def random_field(rng, name, types, depth=0, kinds=("struct", "list", "list", "map")):
    """A field nested up to `depth` levels, whose leaves have the given types."""

    def child(name):
        return random_field(rng, name, types, rng.integers(depth), kinds)

    match pick(rng, kinds) if depth else "leaf":
        case "struct":
            type_ = pa.struct([child(f"f{i}") for i in range(rng.integers(1, 4))])
        case "list":
            type_ = pa.list_(child("element"))
        case "large_list":
            type_ = pa.large_list(child("element"))
        case "fixed_list":
            type_ = pa.list_(child("element"), int(rng.integers(1, 4)))
        case "map":
            type_ = pa.map_(pick(rng, [pa.int32(), pa.string()]), child("value"))
        case _:
            type_ = pick(rng, types)
    return pa.field(name, type_, nullable=pa.types.is_null(type_) or rng.random() < 0.75)


def random_table(rng, fields, size):
    return pa.table([random_array(rng, field, size) for field in fields], pa.schema(fields))


def _positions(rng, distinct, size):
    scattered = rng.integers(distinct, size=size)
    match rng.integers(5):
        case 0:
            return np.sort(scattered)
        case 1:
            return np.sort(scattered)[::-1].copy()
        case 2:
            return scattered[np.arange(size) // pick(rng, [3, 50, 5000])]
    return scattered


def _integers(rng, least, most, size, dtype=np.int64):
    reach = 2 ** int(rng.integers(1, 80))
    numbers = rng.integers(max(least, -reach), min(most, reach), size, dtype, endpoint=True)
    if rng.random() < 0.5:
        extremes = np.array([least, most, 0, most // 2 + 1], dtype)
        numbers[:4] = rng.permutation(extremes)[:size]
    return np.sort(numbers)


def _floats(rng, dtype, size):
    numbers = np.round(rng.normal(pick(rng, [0, 100]), 30, size), pick(rng, [0, 1, 2])).astype(
        dtype
    )
    special = [np.nan, np.nan, 0.0, -0.0, np.inf, -np.inf, 0.1, np.finfo(dtype).max]
    count = min(size, rng.integers(len(special) + 1))
    numbers[:count] = rng.permutation(np.array(special, dtype))[:count]
    return numbers[np.argsort(numbers)]


def _decimals(rng, type_, size):
    most, size_drawn = 10**type_.precision - 1, min(size, 2000)
    reach = min(most, 10 ** int(rng.integers(1, type_.precision + 4)))
    numbers = [
        int.from_bytes(rng.bytes(32), "big") % (2 * reach) - reach for _ in range(size_drawn)
    ]
    if rng.random() < 0.5:
        numbers[:4] = [most, -most, -1, 0][:size]
    drawn = pa.array([decimal.Decimal(f"{n}e-{type_.scale}") for n in sorted(numbers)], type_)
    return drawn.take(np.arange(size) * size_drawn // size)


def _temporal(rng, type_, size):
    if pa.types.is_date(type_):
        days = _integers(rng, -719162, 2932896, size, np.int32)  # years 1 to 9999
        return pa.array(days).view(pa.date32()).cast(type_)
    unit = _PER_SECOND[type_.unit]
    least, most = (
        (0, 86400 * unit - 1) if pa.types.is_time(type_) else (-(2**33) * unit, 2**33 * unit)
    )
    return pa.array(_integers(rng, least, most, size, f"int{type_.bit_width}")).view(type_)


def _strings(rng, type_, size):
    is_text = "string" in str(type_)
    stems = pa.array(_STEMS if is_text else _BINARY_STEMS)
    stems = stems.take(rng.integers(len(stems), size=rng.integers(1, 8)))
    heads = stems.take(rng.integers(len(stems), size=size))
    numbers = pa.array(rng.integers(10 * size, size=size), mask=rng.random(size) < 0.2)
    tails = numbers.cast(pa.string()).fill_null("").cast(stems.type)
    return pc.binary_join_element_wise(heads, tails, pa.scalar("", stems.type)).sort()


def _nested(rng, type_, size, nulls):
    if pa.types.is_struct(type_):
        children = [random_array(rng, field, size) for field in type_]
        return pa.StructArray.from_arrays(children, fields=list(type_), mask=nulls)
    if pa.types.is_fixed_size_list(type_):
        elements = random_array(rng, type_.value_field, size * type_.list_size)
        return pa.FixedSizeListArray.from_arrays(elements, type=type_, mask=nulls)
    lengths = rng.poisson(pick(rng, [0.3, 1, 3] if size < 50_000 else [0.3, 1.2]), size)
    if size and rng.random() < 0.3:
        lengths[rng.integers(size)] = pick(rng, [100, 5000])
    if nulls is not None:
        lengths[nulls.to_numpy(zero_copy_only=False)] = 0
    offsets = np.concatenate([[0], np.cumsum(lengths)])
    if pa.types.is_map(type_):
        keys = pa.array(np.arange(offsets[-1]) % 6000).cast(type_.key_type)
        items = random_array(rng, type_.item_field, offsets[-1])
        return pa.MapArray.from_arrays(offsets, keys, items, type_, mask=nulls)
    elements = random_array(rng, type_.value_field, offsets[-1])
    kind = pa.LargeListArray if pa.types.is_large_list(type_) else pa.ListArray
    return kind.from_arrays(offsets, elements, type_, mask=nulls)
