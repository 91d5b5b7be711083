"""How Parquet's types become Arrow's."""

import base64
import io
import json
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lamella
from support.compare import assert_same_table
from support.craft import build, data_page, group, int_page, leaf, one_column
from support.encodings import int32, prefixed
from support.files import pyarrow_bytes, written
from support.reading import matches, read, read_every_way, scan, values
from support.spec import OPTIONAL, REQUIRED, Codec, Converted, Encoding, Type
from support.thrift import EMPTY_STRUCT


def timestamp(unit, utc):
    return {"TIMESTAMP": {"is_adjusted_to_utc": utc, "unit": {unit: {}}}}


def type_of(source, **options):
    return read(source, **options).schema.field(0).type


def extension_name(field):
    if isinstance(field.type, pa.BaseExtensionType):
        return field.type.extension_name
    return field.metadata[b"ARROW:extension:name"].decode()


@pytest.mark.parametrize(
    ("converted", "logical", "expected"),
    [
        (None, timestamp("MICROS", True), pa.timestamp("us", "UTC")),
        (None, timestamp("NANOS", False), pa.timestamp("ns")),
        (Converted.TIMESTAMP_MILLIS, None, pa.timestamp("ms", "UTC")),
        (Converted.TIMESTAMP_MILLIS, timestamp("MICROS", False), pa.timestamp("us")),
        (Converted.TIME_MICROS, None, pa.time64("us")),
        (Converted.UINT_64, None, pa.uint64()),
        (None, {99: EMPTY_STRUCT}, pa.int64()),
    ],
    ids=str,
)
def test_annotations(converted, logical, expected):
    file = written({"x": [1]}).annotate("x", converted_type=converted, logical_type=logical)
    assert read(file)["x"].chunk(0) == pa.array([1]).view(expected)


def test_times_before_1970_round_down():
    file = written({"t": pa.array([-1, -86_400_000_001, 0], pa.timestamp("us"))}, group_rows=1)
    assert matches(file, "t >= DATE '1969-12-31' AND t < DATE '1970-01-01'") == [0]


@pytest.mark.parametrize(
    "column",
    [
        pa.array([1], pa.timestamp("s")),
        pa.array([1], pa.timestamp("s", "Asia/Tokyo")),
        pa.array([1], pa.timestamp("ns", "+05:30")),
        pa.array([1], pa.time32("s")),
        pa.array([86_400_000], pa.date64()),
        pa.array([1], pa.duration("ms")),
        pa.array([1], pa.decimal32(5, 1)),
        pa.array([1], pa.decimal256(5, 1)),
        pa.array(["a"], pa.large_string()),
        pa.array(["a"], pa.string_view()),
        pa.array(["a"], pa.json_()),
        pa.array(["a", "b", "a"], pa.dictionary(pa.int8(), pa.string(), ordered=True)),
        pa.array([7, 7], pa.dictionary(pa.int32(), pa.int64())),
        pa.array([["a"]], pa.large_list(pa.dictionary(pa.int32(), pa.string()))),
        pa.array([[(1, 2)]], pa.map_(pa.int8(), pa.duration("s"), keys_sorted=True)),
        pa.array([{"t": 1}], pa.struct({"t": pa.timestamp("ms", "Europe/Paris")})),
        pa.FixedShapeTensorArray.from_numpy_ndarray(np.ones((2, 2, 3))),
    ],
    ids=lambda column: str(column.type),
)
@pytest.mark.parametrize("store_schema", [True, False])
def test_the_stored_arrow_schema_is_followed_as_by_pyarrow(column, store_schema):
    data = pyarrow_bytes(pa.table({"x": column}), store_schema=store_schema)
    assert_same_table(read(data), pq.read_table(io.BytesIO(data)))


def test_list_views_are_read_as_lists():
    data = pyarrow_bytes(pa.table({"x": pa.array([[1], None], pa.list_view(pa.int8()))}))
    assert_same_table(read(data), pa.table({"x": pa.array([[1], None], pa.list_(pa.int8()))}))


def hint(**types):
    return base64.b64encode(pa.schema(types).serialize()).decode()


@pytest.mark.parametrize(
    "stored",
    [
        "",
        "not base64!",
        hint(x=pa.duration("s"))[:60],
        hint(x=pa.string()),
        hint(x=pa.list_(pa.int64())),
        hint(x=pa.duration("s"), y=pa.int8()),
        hint(),
    ],
    ids=["empty", "junk", "cut", "other_type", "nested", "more_fields", "no_fields"],
)
def test_a_stored_schema_that_is_damaged_or_does_not_fit_is_dropped(stored):
    file = written({"x": [1, 2]}).set_key_values({"ARROW:schema": stored})
    assert_same_table(read(file), pa.table({"x": [1, 2]}))


def test_a_stored_zone_that_is_not_utf8_is_dropped():
    zoned = pa.timestamp("us", "Europe/Paris")
    stored = base64.b64encode(base64.b64decode(hint(x=zoned)).replace(b"Paris", b"P\xffris"))
    file = written({"x": pa.array([1], zoned)}).set_key_values({"ARROW:schema": stored.decode()})
    assert read(file)["x"].type == pa.timestamp("us", "UTC")


def test_field_ids_and_key_values_are_kept():
    child = pa.field("c", pa.int8(), metadata={"PARQUET:field_id": "8"})
    field = pa.field("s", pa.struct([child]), metadata={"PARQUET:field_id": "7"})
    file = written(pa.table({"s": [{"c": 1}]}, pa.schema([field]))).set_key_values({"k": "v"})
    schema = read(file).schema
    assert schema.field("s").equals(field, check_metadata=True)
    assert schema.metadata == {b"k": b"v"}


@pytest.mark.parametrize(
    ("physical", "length", "precision"),
    [
        (Type.INT32, 4, 9),
        (Type.INT64, 8, 9),
        (Type.FIXED_LEN_BYTE_ARRAY, 3, 6),
        (Type.FIXED_LEN_BYTE_ARRAY, 20, 38),
        (Type.FIXED_LEN_BYTE_ARRAY, 17, 39),
        (Type.BYTE_ARRAY, 3, 38),
        (Type.BYTE_ARRAY, 40, 9),
        (Type.BYTE_ARRAY, 40, 76),
    ],
)
def test_decimals_are_sign_extended_from_any_storage(physical, length, precision):
    numbers = [-123_456, -1, 0, 128]
    order = "little" if physical in (Type.INT32, Type.INT64) else "big"
    stored = [number.to_bytes(length, order, signed=True) for number in numbers]
    page = data_page(prefixed(*stored) if physical == Type.BYTE_ARRAY else b"".join(stored), 4)
    logical = {"DECIMAL": {"precision": precision, "scale": 2}}
    file = one_column(leaf("x", physical, REQUIRED, type_length=length, logical_type=logical), page)
    assert values(file) == [Decimal(number).scaleb(-2) for number in numbers]
    assert type_of(file) == (pa.decimal128 if precision <= 38 else pa.decimal256)(precision, 2)
    assert matches(file, "x < 0") == [0, 1]


@pytest.mark.parametrize(
    ("converted", "big"), [(Converted.UINT_8, 238), (Converted.UINT_16, 65518)]
)
def test_small_unsigned_values_may_be_sign_extended(converted, big):
    file = written({"x": pa.array([-18, 5], pa.int32())}).annotate("x", converted_type=converted)
    assert values(file) == [big, 5]
    assert matches(file, "x > 100") == matches(file, "x = ?", big) == [0]
    assert matches(file, "x = 5") == [1]


@pytest.mark.parametrize("strings", ["plain", "view", "dictionary"])
@pytest.mark.parametrize("encoding", [None, "PLAIN", "DELTA_LENGTH_BYTE_ARRAY", "DELTA_BYTE_ARRAY"])
@pytest.mark.parametrize(
    "stored",
    [[b"\xff"], [b"a\xc3", b"\xa9b"], [b"\xed\xa0\x80"], [b"a" * 99 + b"\xc0\x80"]],
    ids=len,
)
def test_text_that_is_not_utf8_is_refused_but_readable_as_binary(stored, encoding, strings):
    file = written({"s": stored}, column_encoding=encoding, use_dictionary=not encoding)
    file.annotate("s", converted_type=Converted.UTF8)
    with pytest.raises(lamella.CorruptData, match="text_as_binary") as raised:
        read(file, strings=strings)
    assert (raised.value.column, raised.value.row_group) == ("s", 0)
    assert values(file, strings=strings, text_as_binary=True) == stored


@pytest.mark.parametrize("selection", ["runs", "bitmap"])
@pytest.mark.parametrize("kept", [1, 40, 99])
@pytest.mark.parametrize("bad_row", [0, 4100, 9900])
def test_one_bad_text_is_refused_only_if_it_is_returned(bad_row, kept, selection):
    stored = [b"\xff" if row == bad_row else b"fine" for row in range(10_000)]
    file = written({"s": stored, "n": np.arange(10_000) % 100})
    file.annotate("s", converted_type=Converted.UTF8)
    with pytest.raises(lamella.CorruptData, match="text_as_binary"):
        read(file, where=f"n < {kept}", selection=selection)
    assert len(read(file, where=f"n >= {kept}", selection=selection)) == 100 * (100 - kept)


def test_five_kinds_of_nothing_stay_apart():
    type_ = pa.struct({"l": pa.list_(pa.int8()), "n": pa.int8()})
    rows = [None, {"l": None, "n": None}, {"l": [], "n": 1}, {"l": [None], "n": None}]
    file = written({"s": pa.array(rows, type_)})
    assert values(file) == rows
    assert values(file, columns=["s.l"]) == [None, None, [], [None]]
    assert values(file, columns=["s.n"], where="s IS NOT NULL") == [None, 1, None]


def test_a_projected_field_is_named_by_its_path_only_when_names_clash():
    type_ = pa.struct([pa.field("os", pa.string(), nullable=False)])
    file = written({"device": pa.array([{"os": "a"}, None], type_), "os": [1, 2]})
    assert_same_table(read(file, columns=["device.os"]), pa.table({"os": ["a", None]}))
    assert read(file, columns=["device.os", "os"]).column_names == ["device.os", "os"]


def test_a_null_fixed_size_list_has_slots():
    table = pa.table({"l": pa.array([[1, 2], None, [3, 4]], pa.list_(pa.int32(), 2))})
    assert_same_table(read_every_way(pyarrow_bytes(table)), table)
    assert values(pyarrow_bytes(table), rows=[1, 2]) == [None, [3, 4]]


def test_lists_that_do_not_have_their_fixed_size_are_refused():
    file = written({"l": [[1, 2], [3]]}).set_key_values(
        {"ARROW:schema": hint(l=pa.list_(pa.int64(), 2))}
    )
    with pytest.raises(lamella.CorruptData):
        read(file)


def test_dictionaries_of_many_row_groups_do_not_overflow_a_narrow_index():
    type_ = pa.dictionary(pa.int8(), pa.string())
    chunks = [pa.array([f"{group} {i}" for i in range(100)], type_) for group in range(3)]
    table = pa.table({"s": pa.chunked_array(chunks)})
    data = pyarrow_bytes(table, row_group_size=100)
    assert values(data) == table["s"].to_pylist()
    taken = lamella.open(data).take(range(299, -1, -1)).to_arrow()
    taken.validate(full=True)
    assert taken["s"].to_pylist() == table["s"].to_pylist()[::-1]


def test_a_plain_chunk_does_not_overflow_a_narrow_index():
    strings = [str(i) for i in range(1000)]
    stored = hint(s=pa.dictionary(pa.int8(), pa.string()))
    assert values(written({"s": strings}).set_key_values({"ARROW:schema": stored})) == strings


@pytest.mark.parametrize("fault", ["alp_mode", "encoding", "lzo", "codec", "time_unit"])
def test_an_unknown_feature_fails_only_its_column(fault):
    encoding = {"alp_mode": Encoding.ALP, "encoding": 77}.get(fault, Encoding.PLAIN)
    physical = Type.INT64 if fault == "time_unit" else Type.DOUBLE
    fields = [leaf("good"), leaf("bad", physical, REQUIRED)]
    file = build(fields, [[int_page([1])], [data_page(b"\1" + bytes(7), 1, encoding)]])
    file.chunk(1).meta["codec"] = {"lzo": Codec.LZO, "codec": 77}.get(fault, Codec.UNCOMPRESSED)
    if fault == "time_unit":
        unknown = {"is_adjusted_to_utc": True, "unit": {9: EMPTY_STRUCT}}
        file.annotate("bad", logical_type={"TIMESTAMP": unknown})
    assert values(file, columns=["good"]) == [1]
    with pytest.raises(lamella.Unsupported) as raised:
        read(file)
    assert raised.value.column == "bad"


@pytest.mark.parametrize(
    ("stored", "annotation", "expected"),
    [
        (bytes(range(16)), {"logical_type": {"UUID": {}}}, pa.array([bytes(range(16))], pa.uuid())),
        (b"\x00\x3e", {"logical_type": {"FLOAT16": {}}}, pa.array(np.array([1.5], "float16"))),
        (
            int32(1, 2, 2**32 - 1),
            {"converted_type": Converted.INTERVAL},
            pa.array([int32(1, 2, 2**32 - 1)], pa.binary(12)),
        ),
    ],
    ids=["uuid", "float16", "interval"],
)
def test_fixed_length_annotations(stored, annotation, expected):
    file = written({"x": pa.array([stored], pa.binary(len(stored)))}).annotate("x", **annotation)
    assert_same_table(read(file), pa.table({"x": expected}))


@pytest.mark.parametrize(
    ("name", "expected"), [("ENUM", pa.string()), ("JSON", pa.json_()), ("BSON", pa.binary())]
)
def test_byte_array_annotations(name, expected):
    assert type_of(written({"x": [b"{}"]}).annotate("x", logical_type={name: {}})) == expected
    assert (
        type_of(written({"x": [b"{}"]}).annotate("x", converted_type=Converted[name])) == expected
    )


def test_unknown_is_null():
    file = one_column(leaf("x", logical_type={"UNKNOWN": {}}), int_page([None, None]))
    assert read(file) == pa.table({"x": pa.nulls(2)})
    assert matches(file, "x IS NULL") == [0, 1]


def test_an_unshredded_variant_keeps_its_bytes():
    parts = {"value": b"\x0c\x07", "metadata": b"\1\0\0"}
    children = [leaf(name, Type.BYTE_ARRAY, REQUIRED) for name in parts]
    pages = [[data_page(prefixed(part), definitions=[1])] for part in parts.values()]
    file = build([group("v", OPTIONAL, *children, logical_type={"VARIANT": {}})], pages)
    assert extension_name(read(file).schema.field("v")) == "arrow.parquet.variant"
    assert values(file) == [parts]


@pytest.mark.parametrize("kind", ["GEOMETRY", "GEOGRAPHY"])
@pytest.mark.parametrize("crs", [None, "srid:5070", 'a "quoted" name'])
def test_geometry_is_wkb_with_its_crs(kind, crs):
    file = written({"g": [b"\1\1\0\0\0" + bytes(16)]}).annotate(
        "g", logical_type={kind: {"crs": crs}}
    )
    field = pa.schema(scan(file).schema).field("g")
    assert (field.type, extension_name(field)) == (pa.binary(), "geoarrow.wkb")
    metadata = json.loads(field.metadata[b"ARROW:extension:metadata"])
    expected = ("5070", "srid") if crs == "srid:5070" else (crs or "OGC:CRS84", None)
    assert (metadata["crs"], metadata.get("crs_type")) == expected
    assert metadata.get("edges") == ("spherical" if kind == "GEOGRAPHY" else None)


@pytest.mark.slow
@pytest.mark.parametrize("in_list", [False, True])
def test_batches_end_before_offsets_overflow(in_list):
    megabyte = "x" * 2**20
    column = pa.DictionaryArray.from_arrays(np.zeros(2500, np.int32), [megabyte])
    if in_list:
        column = pa.ListArray.from_arrays(np.arange(0, 2501, 2), column)
    file = written({"s": column}, use_dictionary=True, dictionary_pagesize_limit=2**21)
    rows = 0
    for batch in map(pa.record_batch, scan(file, batch_rows=10_000).batches()):
        batch.validate(full=True)
        assert batch["s"][-1].as_py() == ([megabyte] * 2 if in_list else megabyte)
        rows += len(batch)
    assert rows == len(column)


@pytest.mark.parametrize("use_dictionary", [False, True])
def test_a_value_that_another_predicate_rules_out_is_no_error(use_dictionary):
    times = pa.array([1_700_000_000, 253_402_214_400] * 50, pa.timestamp("s"))
    options = {"use_deprecated_int96_timestamps": True, "use_dictionary": use_dictionary}
    file = written({"at": times, "z": [1, 0] * 50}, **options)
    found = matches(file, "\"at\" > '2021-01-01' AND z = 1", int96_unit="ns")
    assert found == list(range(0, 100, 2))
