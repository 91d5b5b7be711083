"""Variants are decoded, unshredded and printed as the specification and its corpus say."""

import json
import re

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lamella
from support import command
from support.reading import read
from support.variants import EXTENSION, MISSING, decode, decoded, metadata_of, split, table_of

UNSHREDDED = pa.struct([pa.field(name, pa.binary(), False) for name in ("metadata", "value")])


def raw(*values, metadata=b"\1\0\0"):
    rows = [{"metadata": metadata, "value": value} for value in values]
    return pa.table([rows], pa.schema([pa.field("v", UNSHREDDED, metadata=EXTENSION)]))


def as_json(source, column="v"):
    return lamella.scan(source).select(text=f"{column}::JSON").to_arrow()["text"].to_pylist()


@pytest.fixture(scope="module")
def cases(corpus):
    folder = corpus / "parquet-testing/shredded_variant"
    listed = [c for c in json.loads((folder / "cases.json").read_text()) if "parquet_file" in c]
    assert len(listed) == len(list(folder.glob("*.parquet"))) == 137
    return folder, listed


def expected_of(folder, case):
    names = case.get("variant_files", [case.get("variant_file")])
    return [decode(*split((folder / n).read_bytes()), exact=True) if n else MISSING for n in names]


def test_each_shredded_case_has_its_value_or_is_refused(cases, subtests):
    folder, listed = cases
    for case in listed:
        path = folder / case["parquet_file"]
        with subtests.test(path.name):
            if "error_message" in case:
                with pytest.raises(
                    (lamella.CorruptData, lamella.Unsupported), match="Variant"
                ) as e:
                    read(path)
                assert e.value.column.startswith("var")
                with pytest.raises((lamella.CorruptData, lamella.Unsupported), match="Variant"):
                    as_json(path, "var")
                assert read(path, columns=["id"]).num_rows == 1
                assert not lamella.verify(path).ok
                continue
            column = read(path)["var"]
            assert column.type == UNSHREDDED
            assert decoded(column, exact=True) == expected_of(folder, case)
            assert lamella.verify(path).ok == (case["case_number"] not in (43, 125))


def test_the_cases_are_one_table_and_survive_being_written(cases, tmp_path):
    folder, listed = cases
    sound = [case for case in listed if "error_message" not in case]
    paths = [folder / case["parquet_file"] for case in sound]
    expected = [value for case in sound for value in expected_of(folder, case)]
    assert decoded(lamella.scan(paths).to_arrow()["var"], exact=True) == expected
    for number, (path, case) in enumerate(zip(paths, sound, strict=True)):
        lamella.scan(path).write(out := tmp_path / f"{number}.parquet")
        assert as_json(out, "var") == as_json(path, "var"), path.name
        if "variant_file" in case:
            assert decoded(read(out)["var"], exact=True) == expected_of(folder, case), path.name


TEXTS = {
    "primitive_binary": r'"\\x03\\x137\\xDE\\xAD\\xBE\\xEF\\xCA\\xFE"',
    "primitive_date": '"2025-04-16"',
    "primitive_decimal16": "12345678912345678.90",
    "primitive_decimal8": "12345678.90",
    "primitive_float": "1234568000.0",
    "primitive_null": None,
    "primitive_time": '"12:33:54.123456"',
    "primitive_timestamp": '"2025-04-16T16:34:56.780Z"',
    "primitive_timestamp_nanos": '"2024-11-07T12:33:54.123456789Z"',
    "primitive_timestampntz": '"2025-04-16T12:34:56.780"',
    "primitive_timestampntz_nanos": '"2024-11-07T12:33:54.123456789"',
}


def test_each_encoded_case_prints_as_json(corpus, subtests):
    folder = corpus / "parquet-testing/variant"
    listed = json.loads(re.sub(r",\s*}\s*$", "}", (folder / "data_dictionary.json").read_text()))
    paths = sorted(folder.glob("*.value"))
    assert len(paths) == 29
    for path in paths:
        with subtests.test(path.stem):
            value, metadata = path.read_bytes(), path.with_suffix(".metadata").read_bytes()
            (text,) = as_json(raw(value, metadata=metadata))
            if path.stem in TEXTS:
                assert text == TEXTS[path.stem]
            else:
                want = listed[path.stem] if path.stem != "long_string" else value[5:].decode()
                assert json.loads(text) == want


def test_the_command_prints_json(tmp_path):
    values = [{"b": [1, None], "a": "x,y"}, "text", None, MISSING]
    pq.write_table(table_of(values, {"a": str}), path := tmp_path / "v.parquet")
    lines = command.output("scan", path, "-f", "jsonl").splitlines()
    assert [json.loads(line)["v"] for line in lines] == [*values[:3], None]
    csv = command.output("scan", path, "-f", "csv")
    assert csv.splitlines()[1:] == [
        '0,"{""a"":""x,y"",""b"":[1,null]}"',
        '1,"""text"""',
        "2,null",
        "3,",
    ]
    table = command.output("scan", path, "-f", "table")
    assert "variant" in table and '{"a":"x,y","b":[1,null]}' in table


def test_the_rows_that_differ_are_still_variants(tmp_path):
    for n in (1, 2):
        lamella.write(table_of([{"a": n}]), tmp_path / f"{n}.parquet")
    rows = lamella.diff(tmp_path / "1.parquet", tmp_path / "2.parquet").rows
    texts = rows.select(text="v::JSON").to_arrow()["text"].to_pylist()
    assert sorted(texts) == ['{"a":1}', '{"a":2}']


def test_inspect_counts_the_shredded_values_and_the_remainder_of_each_path(tmp_path):
    values = [{"a": {"b": 1}, "l": ["x", "y", 3]}, {"a": {"b": "2"}, "c": 1}, {"a": {"b": 3}}]
    lamella.write(table_of(values, {"a": {"b": int}, "l": [str]}), path := tmp_path / "v.parquet")
    layout = lamella.inspect(path)
    assert [column["is_in_variant"] for column in layout.to_dict()["columns"]] == [False] + [
        True
    ] * 8
    section = str(layout).split("\nVariant ")[1].split("\n\n")[0]
    assert [line.split() for line in section.splitlines()[1:]] == [
        ["v", "1"],
        ["v.a", "0"],
        ["v.a.b", "int64", "2", "1"],
        ["v.l", "0"],
        ["v.l[]", "string", "2", "1"],
    ]


@pytest.mark.parametrize("strings", ["plain", "view", "dictionary"])
def test_variants_within_structs_lists_and_maps_are_unshredded(strings, tmp_path):
    field = table_of([], {"a": int}).schema.field("v")
    one, two = table_of([{"a": 1, "b": 2}, "x"], {"a": int})["v"].to_pylist()
    types = {"s": pa.struct([field]), "l": pa.list_(field), "m": pa.map_(pa.string(), field)}
    rows = [{"s": {"v": one}, "l": [two, None, one], "m": [("k", one)]}, {"s": {"v": two}}, {}]
    lamella.write(pa.Table.from_pylist(rows, pa.schema(types)), path := tmp_path / "n.parquet")
    scan = lamella.scan(path, strings=strings)
    assert scan.to_arrow().schema.field("l").type.value_type == UNSHREDDED
    paths = scan.select(
        a="s.v.b::INT", b="l[3].a::INT", c="m['k'].b::INT", d="to_json(l)", e="len(l)"
    )
    assert paths.to_arrow().to_pylist()[0] == {
        "a": 2, "b": 1, "c": 2, "d": '["x",null,{"a":1,"b":2}]', "e": 3
    }  # fmt: skip
    assert scan.filter("s.v.a::BIGINT = 1").count() == 1


def nested(depth):
    value = b"\0"
    for _ in range(depth):
        value = b"\x0f\1" + bytes(4) + len(value).to_bytes(4, "little") + value
    return value


def doubling(depth):
    """Returns arrays whose two elements are the same bytes."""
    value = b"\0"
    for _ in range(depth):
        value = b"\x07\2" + bytes(4) + len(value).to_bytes(2, "little") + value
    return value


@pytest.mark.parametrize(
    ("value", "metadata", "failure", "reason"),
    [
        (b"", b"\1\0\0", lamella.CorruptData, "needs 1 bytes"),
        (b"\x18\1", b"\1\0\0", lamella.CorruptData, "needs 9 bytes"),
        (b"\x40\xff\xff\xff\xffa", b"\1\0\0", lamella.CorruptData, "needs 4294967300 bytes"),
        (b"\x13\xff\xff\xff\xff", b"\1\0\0", lamella.CorruptData, "value needs"),
        (b"\x20\x27\1\0\0\0", b"\1\0\0", lamella.CorruptData, "scale 39"),
        (b"\2\1\5\0\1\0", metadata_of(["a"]), lamella.CorruptData, "uses key 5"),
        (b"\2\1\0\0\1\0", b"\1\1\0\7a", lamella.CorruptData, "outside its metadata"),
        (b"\4", b"\2\0\0", lamella.Unsupported, "version 2"),
        (b"\xfc", b"\1\0\0", lamella.Unsupported, "type 63"),
        (nested(5000), b"\1\0\0", lamella.LimitExceeded, "nested"),
        (doubling(100), b"\1\0\0", lamella.CorruptData, "overlap"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_malformed_variant_is_refused(value, metadata, failure, reason, tmp_path):
    pq.write_table(raw(value, metadata=metadata), path := tmp_path / "bad.parquet")
    with pytest.raises(failure, match=reason):
        as_json(path)
    assert re.search(
        reason, command.run("verify", path).stdout + command.run("verify", path).stderr
    )


def test_verify_finds_an_object_that_a_path_would_miss(tmp_path):
    shredded, whole = table_of([{"a": 1}], {"a": int}), table_of([{"a": 1}])
    rows = pa.array(whole["v"].to_pylist(), shredded["v"].type)
    pq.write_table(shredded.set_column(1, shredded.field(1), rows), path := tmp_path / "v.parquet")
    assert as_json(path) == ['{"a":1}']
    assert "stores an object whole" in str(lamella.verify(path))
