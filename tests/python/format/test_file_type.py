"""FILE values are read, inspected and verified, and no rewrite loses the bytes of one."""

import pyarrow as pa
import pytest

import lamella
from support.files import File, written
from support.reading import matches, values

MEMBERS = pa.struct(
    {"inline": pa.binary(), "size": pa.int64(), "offset": pa.int64(), "uri": pa.string()}
)
OWN = {"offset": 4, "size": 2}
OUTSIDE = {"uri": "photos/1.png", "offset": 10**12, "size": 2}
INLINE = {"inline": b"ab", "offset": 4}


def file_of(*rows, type_=MEMBERS):
    columns = {"n": range(len(rows)), "f": pa.array(rows, type_)}
    return bytes(written(columns).annotate("f", logical_type={"FILE": {}}))


def test_a_file_column_is_a_struct_that_filters_can_test():
    file = file_of(OWN, OUTSIDE, None, INLINE)
    assert (
        values(file, columns=["f"]) == pa.array([OWN, OUTSIDE, None, INLINE], MEMBERS).to_pylist()
    )
    assert matches(file, "f.uri LIKE 'photos/%'") == [1]
    layout = lamella.inspect(file)
    assert [column["is_in_file_value"] for column in layout.to_dict()["columns"]] == [False] + [
        True
    ] * 4
    assert "INT64 in FILE" in str(layout)
    result = lamella.verify(file)
    assert (result.ok, result.notes) == (True, [])


@pytest.mark.parametrize(
    ("value", "words"),
    [
        ({"uri": "", "size": 1}, "no inline bytes, URI or offset"),
        ({"uri": "a", "offset": 1}, "an offset but no size"),
        ({"uri": "a", "size": -1}, "negative"),
        ({"offset": -1, "size": 1}, "negative"),
        ({"offset": 4, "size": 10**6}, "beyond the end"),
        ({"offset": 2**63 - 1, "size": 2**63 - 1}, "beyond the end"),
    ],
)
def test_verify_finds_a_value_that_leads_to_no_bytes(value, words):
    (fault,) = lamella.verify(file_of(OUTSIDE, value)).faults
    assert (fault.check, fault.row_group, fault.column) == ("data", 0, "f")
    assert words in fault.message


def test_a_uri_of_another_type_does_not_hide_a_reference(tmp_path):
    file = file_of(OWN | {"uri": 5}, type_=None)
    assert "does not define" in lamella.verify(file).notes[0].message
    with pytest.raises(lamella.Unsupported, match="FILE value"):
        lamella.scan(file).write(tmp_path / "out.parquet")


@pytest.mark.parametrize("strings", ["plain", "view"])
@pytest.mark.parametrize(
    "statement",
    [
        "SELECT f AS g FROM t ORDER BY n DESC",
        "SELECT DISTINCT f FROM t",
        "SELECT first(f) FROM t",
        "SELECT arg_max(f, n) FROM t",
        "SELECT list(f) FROM t",
        "SELECT l[1] FROM (SELECT list(f) l FROM t)",
        "SELECT f FROM t UNION ALL SELECT first(f) FROM t",
    ],
)
def test_a_query_does_not_hide_a_reference(statement, strings, tmp_path):
    out = tmp_path / "out.parquet"
    with pytest.raises(lamella.Unsupported, match="FILE value"):
        lamella.query(statement, tables={"t": file_of(OWN)}, strings=strings).write(out)
    assert not out.exists()
    lamella.query(statement, tables={"t": file_of(INLINE)}, strings=strings).write(out)
    schema = File.parse(out.read_bytes()).footer["schema"]
    assert [node.get("logical_type") for node in schema].count({"FILE": {}}) == 1


@pytest.mark.parametrize(
    "change",
    [
        lambda folder: lamella.delete(folder, "n = 1"),
        lamella.compact,
        lambda folder: lamella.scan(folder).write(f"{folder}/", mode="overwrite"),
    ],
    ids=["delete", "compact", "overwrite"],
)
def test_a_dataset_keeps_files_that_hold_their_own_bytes(change, tmp_path):
    files = {tmp_path / name: file_of(OWN, INLINE) for name in ("a.parquet", "b.parquet")}
    for path, contents in files.items():
        path.write_bytes(contents)
    with pytest.raises(lamella.Unsupported, match="FILE value"):
        change(tmp_path)
    assert {path: path.read_bytes() for path in tmp_path.glob("*.parquet")} == files


def test_an_append_to_plain_structs_does_not_hide_a_reference(tmp_path):
    lamella.write(pa.table({"n": [0], "f": pa.array([OUTSIDE], MEMBERS)}), tmp_path / "a.parquet")
    with pytest.raises(lamella.Error, match="FILE"):
        lamella.scan(file_of(OWN)).write(f"{tmp_path}/", mode="append")


def test_a_declared_schema_does_not_hide_a_reference(tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.parquet").write_bytes(file_of(OWN))
    rows = lamella.scan(tmp_path, schema=pa.schema({"n": pa.int64(), "f": MEMBERS}))
    with pytest.raises(lamella.Unsupported, match="FILE value"):
        rows.write(f"{tmp_path}/", mode="overwrite")
