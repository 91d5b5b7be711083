"""Variant's encoding and shredding, written from the specification, and untidy values for them."""

import json
import struct
from itertools import pairwise

import pyarrow as pa

import lamella

EXTENSION = {"ARROW:extension:name": "arrow.parquet.variant", "ARROW:extension:metadata": ""}
_WIDTHS = {3: 1, 4: 2, 5: 4, 6: 8, 7: 8, 8: 5, 9: 9, 10: 17, 11: 4, 14: 4, 20: 16}
_WIDTHS |= dict.fromkeys([12, 13, 17, 18, 19], 8)
_LEAVES = {int: pa.int64(), float: pa.float64(), str: pa.string(), bool: pa.bool_()}
MISSING = object()


def _numbers(data, start, width, count):
    places = range(start, start + width * count, width)
    return [int.from_bytes(data[at : at + width], "little") for at in places]


def split(data):
    """Returns the keys of the metadata at the start of the bytes, and the bytes after it."""
    width = (data[0] >> 6) + 1
    (count,) = _numbers(data, 1, width, 1)
    offsets, text = _numbers(data, 1 + width, width, count + 1), data[1 + width * (count + 2) :]
    keys = [text[a:b].decode() for a, b in pairwise(offsets)]
    return keys, text[offsets[-1] :]


def decode(keys, data, exact=False):
    """Returns JSON's types as Python's. Others, and numbers if `exact`, are (type id, bytes)."""
    basic, header = data[0] & 3, data[0] >> 2
    if basic == 1:
        return data[1 : 1 + header].decode()
    if basic == 0:
        if header < 3:
            return [None, True, False][header]
        if header in (15, 16):
            text = data[5 : 5 + _numbers(data, 1, 4, 1)[0]]
            return text if header == 15 else text.decode()
        payload = data[1 : 1 + _WIDTHS[header]]
        if exact or header > 7:
            return header, payload
        if header == 7:
            return struct.unpack("<d", payload)[0]
        return int.from_bytes(payload, "little", signed=True)
    width, id_width = (header & 3) + 1, (header >> 2 & 3) + 1 if basic == 2 else 0
    start = 5 if header & (16 if basic == 2 else 4) else 2
    (count,) = _numbers(data, 1, start - 1, 1)
    offsets = _numbers(data, start + count * id_width, width, count)
    first = start + count * (id_width + width) + width
    parts = [decode(keys, data[first + offset :], exact) for offset in offsets]
    if basic == 3:
        return parts
    names = [keys[number] for number in _numbers(data, start, id_width, count)]
    assert names == sorted(set(names), key=str.encode)
    return dict(zip(names, parts, strict=True))


def decoded(column, exact=False):
    """Returns the values of an unshredded column, with MISSING for SQL's null."""
    return [
        MISSING if row is None else decode(split(row["metadata"])[0], row["value"], exact)
        for row in column.to_pylist()
    ]


def _keys_of(value):
    if isinstance(value, dict):
        return set(value).union(*map(_keys_of, value.values()))
    return set().union(*map(_keys_of, value)) if isinstance(value, list) else set()


def _words(numbers):
    return b"".join(struct.pack("<I", number) for number in numbers)


def _offsets(parts):
    ends = [0]
    for part in parts:
        ends.append(ends[-1] + len(part))
    return _words(ends) + b"".join(parts)


def metadata_of(keys):
    return b"\xc1" + _words([len(keys)]) + _offsets([key.encode() for key in keys])


def encode(keys, value):
    """Uses the widest counts, ids and offsets, and the narrowest integers."""
    if value is None or isinstance(value, bool):
        return bytes([[None, True, False].index(value) << 2])
    if isinstance(value, int):
        header = next(h for h in (3, 4, 5, 6) if value.bit_length() < 8 * _WIDTHS[h])
        return bytes([header << 2]) + value.to_bytes(_WIDTHS[header], "little", signed=True)
    if isinstance(value, float):
        return b"\x1c" + struct.pack("<d", value)
    if isinstance(value, str):
        return b"\x40" + _words([len(value.encode())]) + value.encode()
    if isinstance(value, list):
        return b"\x1f" + _words([len(value)]) + _offsets([encode(keys, each) for each in value])
    names = sorted(value, key=str.encode)
    header = b"\x7e" + _words([len(names), *map(keys.index, names)])
    return header + _offsets([encode(keys, value[name]) for name in names])


def _group_fields(shape):
    if shape is None:
        return [("value", pa.binary())]
    if isinstance(shape, dict):
        typed = pa.struct([(k, pa.struct(_group_fields(v)), False) for k, v in shape.items()])
    elif isinstance(shape, list):
        typed = pa.list_(pa.field("element", pa.struct(_group_fields(shape[0])), False))
    else:
        typed = _LEAVES[shape]
    return [("value", pa.binary()), ("typed_value", typed)]


def _shred(keys, value, shape):
    if value is MISSING:
        return {}
    if isinstance(shape, dict) and isinstance(value, dict):
        rest = {key: each for key, each in value.items() if key not in shape}
        typed = {key: _shred(keys, value.get(key, MISSING), shape[key]) for key in shape}
        return {"value": encode(keys, rest) if rest else None, "typed_value": typed}
    if isinstance(shape, list) and isinstance(value, list):
        return {"typed_value": [_shred(keys, each, shape[0]) for each in value]}
    return {"typed_value": value} if type(value) is shape else {"value": encode(keys, value)}


def table_of(values, shape=None, first_id=0):
    """Returns the columns `id` and `v`. A shape is a type, or a dict or a list of shapes."""
    rows = []
    for value in values:
        keys = sorted(_keys_of(value), reverse=True)
        group = {"metadata": metadata_of(keys)} | _shred(keys, value, shape)
        rows.append(None if value is MISSING else group)
    storage = pa.struct([("metadata", pa.binary(), False), *_group_fields(shape)])
    schema = pa.schema([("id", pa.int64()), pa.field("v", storage, metadata=EXTENSION)])
    return pa.table([range(first_id, first_id + len(rows)), pa.array(rows, storage)], schema)


def untidy(rng, n, mess=0.05):
    """Returns event `n`, in which each part is something unexpected with the chance `mess`."""

    def usually(value):
        oddities = [None, MISSING, "7", "x", 2.5, 3 << 40, True, [1], {"id": 1}]
        return rng.choice(oddities) if rng.random() < mess else value

    def without_missing(fields):
        return {key: value for key, value in fields.items() if value is not MISSING}

    user = without_missing({"id": usually(n), "name": usually(f"é{n // 7:04}")})
    tags = [usually(f"t{n % 5}") for _ in range(n % 3)]
    fields = {"user": usually(user), "score": usually(n / 4), "ok": usually(n % 2 == 0)}
    fields |= {"tags": usually([tag for tag in tags if tag is not MISSING]), f"rare{n % 499}": n}
    return usually(without_missing(fields | {"value": usually(n % 10)}))


def convert(values, path, **options):
    """Writes the values by way of JSON Lines, where a null that is a whole value is SQL's."""
    rows = [{"id": n} if v is MISSING else {"id": n, "v": v} for n, v in enumerate(values)]
    text = path.with_suffix(".jsonl")
    text.write_text("".join(json.dumps(row) + "\n" for row in rows))
    lamella.convert(text, path, types={"v": "variant"}, **options)
    return path
