"""Neither keys nor decrypted rows reach a file, a message or a pickle unless that is asked for."""

import json
import os
import pickle
import shutil
import struct
from pathlib import Path

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest

import lamella
from support.command import error, ids, output
from support.encryption import (
    BY_COLUMN,
    KEYS,
    MARK,
    Service,
    encrypted,
    key_file,
    read_by_pyarrow,
    sample,
    shows_a_key,
)
from support.geometry import geoparquet_table, in_box, point
from support.reading import read

TABLE = sample(600)
UNASKED = "encrypt=False or --encrypt none"


@pytest.fixture
def source(tmp_path):
    path = tmp_path / "source.parquet"
    path.write_bytes(encrypted(TABLE, BY_COLUMN, row_group_rows=200))
    return path


def encryption_of(path, **options):
    files = lamella.inspect(path, keys=KEYS, **options).to_dict()["files"]
    return [file["encryption"] for file in files]


def through_a_writer(rows, out, **options):
    keys = KEYS if options else None
    with lamella.Writer(out, rows.schema, keys=keys, **options) as writer:
        writer.write(rows)


def scan(source):
    return lamella.scan(source, keys=KEYS)


COPIES = {
    "convert": lambda source, out, **how: lamella.convert(source, out, keys=KEYS, **how),
    "scan": lambda source, out, **how: scan(source).write(out, **how),
    "split": lambda source, out, **how: scan(source).splits(1)[0].write(out, **how),
    "dataset": lambda source, out, **how: lamella.write(
        lamella.open(source, keys=KEYS), out, **how
    ),
    "take": lambda source, out, **how: lamella.write(
        lamella.open(source, keys=KEYS).take(range(600)), out, **how
    ),
    "scan of a scan": lambda source, out, **how: lamella.query(
        "FROM t ORDER BY id", tables={"t": scan(source)}
    ).write(out, **how),
    "writer": lambda source, out, **how: through_a_writer(scan(source), out, **how),
}


@pytest.mark.parametrize("copy", COPIES.values(), ids=COPIES)
def test_a_copy_is_in_the_clear_only_when_that_is_asked_for(copy, source):
    out = source.with_name("out.parquet")
    with pytest.raises(lamella.InvalidArgument, match=UNASKED):
        copy(source, out)
    assert list(source.parent.iterdir()) == [source]
    copy(source, out, encrypt={"footer": "k2"})
    assert read_by_pyarrow(out, KEYS["k2"]) == TABLE
    copy(source, out, encrypt=False)
    assert pq.read_table(out) == TABLE


@pytest.mark.parametrize("form", [lambda rows: rows, lambda rows: [rows]], ids=["scan", "list"])
def test_the_answer_of_a_subquery_is_a_copy_too(source, form):
    tables = {"secret": form(scan(source)), "plain": form(lamella.scan(encrypted(TABLE, False)))}
    rows = lamella.query("SELECT (SELECT max(name) FROM secret) FROM plain", tables=tables)
    with pytest.raises(lamella.InvalidArgument, match=UNASKED):
        rows.write(source.with_name("out.parquet"))


def test_text_is_a_copy_too(source):
    out, names = source.with_name("out.csv"), scan(source).select(["name"])
    with pytest.raises(lamella.InvalidArgument, match=UNASKED):
        names.write(out)
    with pytest.raises(lamella.InvalidArgument, match="only Parquet output can be encrypted"):
        names.write(out, encrypt="kf")
    assert not out.exists()
    names.write(out, encrypt=False)
    assert pyarrow.csv.read_csv(out) == TABLE.select(["name"])


WAYS = [
    BY_COLUMN | {"plaintext_footer": True, "algorithm": "AES_GCM_CTR_V1"},
    {"footer": "k1", "wrapping": "single", "aad_prefix": "trips", "store_aad_prefix": False},
    BY_COLUMN | {"wrapping": "double"},
]


@pytest.mark.parametrize("how", WAYS)
def test_rewrites_keep_the_encryption_of_their_sources(tmp_path, how):
    folder, out = tmp_path / "parts", tmp_path / "out.parquet"
    reading = {"aad_prefix": how.get("aad_prefix")}
    given = {
        "keys": Service() if how.get("wrapping") == "double" else KEYS,
        "read_options": reading,
    }
    lamella.write(TABLE, folder, keys=KEYS, encrypt=how, max_rows_per_file=200)
    model = encryption_of(folder, **reading)[0]

    def check(path, rows):
        assert all(one == model for one in encryption_of(path, **reading))
        assert read(path, keys=KEYS, **reading).sort_by("id") == rows

    lamella.merge(folder, out, **given)
    check(out, TABLE)
    lamella.optimize(folder, out, "kind = 1", **given)
    check(out, TABLE)
    assert lamella.delete(folder, "id < 50", **given).removed_rows == 50
    check(folder, TABLE[50:])
    assert len(lamella.compact(folder, **given).files) == 1
    check(folder, TABLE[50:])
    lamella.merge(folder, out, encrypt=False, **given)
    assert pq.read_table(out).sort_by("id") == TABLE[50:]


def test_a_rewrite_keeps_each_key_within_a_list_or_a_map(tmp_path):
    pairs = pa.array([[("a", 1)]], pa.map_(pa.string(), pa.int64()))
    table = pa.table({"visits": [[{"day": 1, "cause": MARK}]], "pairs": pairs})
    columns = {"visits.day": "k1", "visits.cause": "k2", "pairs.key": "k2", "pairs.value": "k1"}
    out = tmp_path / "out.parquet"
    lamella.merge([encrypted(table, {"footer": "kf", "columns": columns})], out, keys=KEYS)
    layout = lamella.inspect(out, keys={name: KEYS[name] for name in ("kf", "k1")}).to_dict()
    locked = [one["name"] for one in layout["columns"] if one["locked_chunks"]]
    assert locked == ["visits.cause", "pairs.key"]
    assert layout["files"][0]["encryption"]["columns"] == columns
    assert read(out, keys=KEYS) == table


def test_a_merge_puts_no_encrypted_value_in_a_path_unasked(tmp_path):
    sources, out = [encrypted(TABLE[:3])], tmp_path / "out"
    with pytest.raises(lamella.InvalidArgument, match=r'"name" is encrypted.* in paths'):
        lamella.merge(sources, out, keys=KEYS, partition_by=["name"])
    assert not out.exists()
    lamella.merge(sources, out, keys=KEYS, partition_by=["name"], encrypt="kf")
    assert len(list(out.iterdir())) == 3


def test_a_name_that_fits_two_columns_leaves_neither_in_the_clear():
    twice = pa.Table.from_arrays([TABLE["name"]] * 2, ["name", "name"])
    with pytest.raises(lamella.InvalidArgument, match="two have the same name"):
        encrypted(twice, {"footer": "kf", "columns": {"name": "k1"}})
    assert MARK.encode() not in encrypted(twice, compression="none")


def test_a_covering_is_as_secret_as_its_geometries():
    table = geoparquet_table([point(12.25, 12.25)], [(12.25,) * 4])
    data = encrypted(table, {"footer": "kf", "columns": {"g": "k1"}}, compression="none")
    assert struct.pack("<d", 12.25) not in data
    with pytest.raises(lamella.Unsupported, match='the key "k1"'):
        read(data, columns=["bbox"], keys={"kf": KEYS["kf"]})
    assert lamella.scan(data, where=in_box(12, 12, 13, 13), keys=KEYS).count() == 1


def test_the_extent_of_encrypted_geoarrow_points_is_left_out():
    described = {"encoding": "point", "geometry_types": ["Point"], "bbox": [12.25] * 4}
    geo = {"version": "1.1.0", "primary_column": "g", "columns": {"g": described}}
    table = pa.table({"g": [{"x": 12.25, "y": 12.25}]}, metadata={"geo": json.dumps(geo)})
    assert b"12.25" in encrypted(table, False)
    assert b"12.25" not in encrypted(table, {"footer": "kf", "plaintext_footer": True})


@pytest.mark.parametrize(
    ("how", "is_shredded"),
    [
        ({}, True),
        ({"columns": {"id": "k1"}, "plaintext_footer": True}, True),
        ({"columns": {"v": "k1"}}, False),
        ({"plaintext_footer": True}, False),
    ],
)
def test_a_footer_names_no_field_of_a_variant_that_is_more_secret(how, is_shredded):
    texts = pa.table({"id": [1, 2], "text": [json.dumps({MARK: n}) for n in (1, 2)]})
    rows = lamella.query("SELECT id, text::JSON::VARIANT AS v FROM t", tables={"t": texts})
    data = encrypted(rows, {"footer": "kf", **how})
    names = [one["name"] for one in lamella.inspect(data, keys=KEYS).to_dict()["columns"]]
    assert any(MARK in name for name in names) == is_shredded
    assert read(data, keys=KEYS, where=f"v.{MARK}::BIGINT = 2")["id"].to_pylist() == [2]


def test_a_variant_gets_one_key_and_the_right_one(tmp_path):
    texts = pa.table({"day": [1], "text": [json.dumps({"a": MARK})]})
    sql = """SELECT day, '1'::JSON::VARIANT AS "v", text::JSON::VARIANT AS "V" FROM t"""
    rows = lamella.query(sql, tables={"t": texts})
    with pytest.raises(lamella.InvalidArgument, match="only one"):
        encrypted(rows, {"footer": "kf", "columns": {"v.a": "k1", "v.b": "k2"}})
    how = {"footer": "kf", "columns": {"V.a": "k1"}}
    written = rows.write(tmp_path, keys=KEYS, encrypt=how, partition_by=["day"], compression="none")
    assert MARK.encode() not in Path(written.files[0]).read_bytes()


def test_an_append_under_another_key_of_the_same_id_is_refused(tmp_path):
    lamella.write(TABLE, tmp_path, mode="append", keys=KEYS, encrypt="kf")
    with pytest.raises(
        lamella.InvalidArgument, match=r"cannot add.*the key or aad_prefix is wrong"
    ):
        lamella.write(TABLE, tmp_path, mode="append", keys={"kf": KEYS["k1"]}, encrypt="kf")
    lamella.write(TABLE, tmp_path, mode="append", keys={"k1": KEYS["k1"]}, encrypt="k1")
    assert len(read(tmp_path, keys=KEYS)) == 2 * len(TABLE)


def test_files_that_are_encrypted_differently_are_not_joined(tmp_path):
    folder, out = tmp_path / "parts", tmp_path / "out.parquet"
    folder.mkdir()
    for number, how in enumerate(["kf", False, "k1"] * 2):
        (folder / f"{number}.parquet").write_bytes(encrypted(TABLE, how))
    for rewrite in (lamella.merge, lamella.optimize):
        with pytest.raises(lamella.InvalidArgument, match="not encrypted alike"):
            rewrite(folder, out, keys=KEYS)
    lamella.compact(folder, keys=KEYS)
    assert [one and one["footer"] for one in encryption_of(folder)] == ["kf", None, "k1"]
    assert scan(folder).count() == 6 * len(TABLE)


def test_a_merge_of_plain_files_is_encrypted_when_that_is_asked_for(tmp_path):
    plain, out = encrypted(TABLE, False), tmp_path / "out.parquet"
    lamella.merge([plain], out, keys=KEYS, encrypt="kf")
    assert read_by_pyarrow(out, KEYS["kf"]) == TABLE
    with pytest.raises(lamella.InvalidArgument, match="is encrypted"):
        lamella.merge(out, tmp_path / "copy.parquet", "copy", keys=KEYS)


@pytest.mark.parametrize("is_plain", [False, True])
def test_an_append_is_checked_against_an_encrypted_dataset(tmp_path, is_plain):
    how = {"keys": KEYS, "encrypt": {"footer": "kf", "plaintext_footer": is_plain}}
    lamella.write(TABLE, tmp_path, mode="append", **how)
    for mode in ("append", "overwrite"):
        with pytest.raises(lamella.InvalidArgument, match=UNASKED):
            lamella.write(TABLE, tmp_path, mode=mode)
    with pytest.raises(lamella.InvalidArgument, match='"id"'):
        lamella.write(TABLE.set_column(0, "id", TABLE["name"]), tmp_path, mode="append", **how)
    lamella.write(TABLE, tmp_path, mode="append", **how)
    assert lamella.write(TABLE, tmp_path, mode="overwrite", **how).removed_rows == 2 * len(TABLE)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"keys": KEYS}, UNASKED),
        ({"keys": KEYS, "encrypt": "kf", "aad_prefix": "trips"}, "put it in encrypt"),
        ({"keys": KEYS, "encrypt": {"footer": "kf", "columns": {"k1": ["id"]}}}, "by column name"),
        ({"encrypt": "kf"}, "encrypt needs keys"),
        ({"keys": KEYS, "encrypt": KEYS["kf"].decode()}, "has the id .* the footer"),
        ({"keys": KEYS, "encrypt": {"footer": KEYS["kf"]}}, "has the id .* the footer"),
        ({"keys": KEYS, "encrypt": {"footer": "kf", "columns": {"id": KEYS["k1"]}}}, 'column "id"'),
        ({"keys": KEYS, "encrypt": {"footer": "kf", "columns": {"nome": "k1"}}}, "not a column"),
        ({"keys": KEYS, "encrypt": {"footer": "kf", "colums": {}}}, "each name must be"),
        ({"keys": KEYS, "encrypt": {"columns": {"id": "kf"}}}, "footer must be given"),
        ({"keys": KEYS, "encrypt": BY_COLUMN, "partition_by": ["name"]}, "in paths"),
        ({"keys": {"kf": KEYS["kf"] + b"!"}, "encrypt": "kf"}, "16, 24 or 32 bytes"),
        ({"keys": {"kf": KEYS["kf"].hex()}, "encrypt": "kf"}, "must be bytes"),
        ({"keys": KEYS["kf"], "encrypt": "kf"}, "keys must be a dict"),
        ({"keys": KEYS["kf"].hex(), "encrypt": "kf"}, "cannot read the file of keys"),
    ],
)
def test_faulty_options_write_nothing_and_show_no_key(tmp_path, options, message):
    with pytest.raises(lamella.Error, match=message) as raised:
        lamella.write(TABLE, tmp_path / "out.parquet", **options)
    assert not shows_a_key(repr(raised.value)) and not list(tmp_path.iterdir())


def test_no_report_shows_a_key(source):
    dataset, rows = lamella.open(source, keys=KEYS), scan(source).filter("id > 5")
    layout = lamella.inspect(source, "pages", keys=KEYS)
    for shown in (dataset, rows, rows.explain(), layout, layout.to_dict(), vars(dataset)):
        assert not shows_a_key(f"{shown} {shown!r}")


def test_a_pickle_holds_no_key(source):
    pickles = [pickle.dumps(one) for one in (scan(source), lamella.open(source, keys=KEYS))]
    assert not any(map(shows_a_key, pickles))
    for pickled in pickles:
        with pytest.raises(lamella.Unsupported, match="no keys"):
            lamella.scan(pickle.loads(pickled)).to_arrow()
    lamella.provide_keys(KEYS)
    try:
        for pickled in pickles:
            assert lamella.scan(pickle.loads(pickled)).to_arrow() == TABLE
        plain = pickle.loads(pickle.dumps(lamella.scan(encrypted(TABLE, False))))
        assert plain.write(source.with_name("plain.parquet")).rows == len(TABLE)
    finally:
        lamella.provide_keys(None)


def test_the_splits_of_a_pickle_find_a_file_of_keys(source):
    splits = lamella.scan(source, keys=key_file(source.parent)).splits(3)
    copies = pickle.loads(pickle.dumps(splits))
    assert len(copies) == 3 and pa.concat_tables(one.to_arrow() for one in copies) == TABLE
    with pytest.raises(lamella.InvalidArgument, match=UNASKED):
        copies[1].write(source.with_name("out.parquet"))


def test_dask_neither_sends_keys_nor_drops_encryption(source):
    pytest.importorskip("dask.dataframe")
    frame, out = lamella.dask.read_parquet(source, ["id", "name"], keys=KEYS), source.parent / "out"
    with pytest.raises(lamella.InvalidArgument, match="encrypt=False"):
        lamella.dask.to_parquet(frame[frame["id"] > 5], out)
    staged = []

    def look(part):
        staged.extend(path.read_bytes() for path in out.rglob("schema"))
        return part

    lamella.dask.to_parquet(frame.map_partitions(look, meta=frame), out, keys=KEYS, encrypt="kf")
    assert staged and all(marker.startswith(b"PARE") for marker in staged)
    assert (
        read(out, keys=KEYS, require_encryption=True)["name"].to_pylist()
        == TABLE["name"].to_pylist()
    )
    assert not shows_a_key(pickle.dumps(lamella.dask._Stage(b"", TABLE.schema, {"keys": KEYS})))


def nameless_files(folder):
    """The contents of the files that this process has open in the folder."""
    links = [link for link in Path("/proc/self/fd").iterdir() if link.is_symlink()]
    return [link.read_bytes() for link in links if os.readlink(link).startswith(f"{folder}/")]


@pytest.mark.parametrize("sql", ["FROM t ORDER BY name", "SELECT DISTINCT name FROM t"])
def test_spills_are_encrypted(tmp_path, sql):
    names = pa.table({"name": [f"{MARK}-{n * 7919 % 60_000:0150}" for n in range(60_000)]})
    limits = {"memory_limit": "8MiB", "temp_directory": tmp_path, "threads": 1, "batch_rows": 1000}
    batches = iter(
        lamella.query(sql, tables={"t": encrypted(names)}, keys=KEYS, **limits).batches()
    )
    first = next(batches)
    spilled = b"".join(nameless_files(tmp_path))
    assert len(spilled) > 1_000_000 and MARK.encode() not in spilled
    found = pa.Table.from_batches(map(pa.record_batch, [first, *batches]))
    assert found.sort_by("name") == names.sort_by("name")


def test_the_command(source, tmp_path):
    keys, out = ("--keys", key_file(tmp_path)), tmp_path / "out.parquet"
    assert ids("scan", source, *keys, "-w", "id < 2") == [0, 1]
    assert "AES_GCM_V1 with an encrypted footer" in output(source, *keys)
    output("verify", source, *keys)
    assert 'the key "kf"' in error(1, "count", source)
    for verb, name in [("scan", "out.parquet"), ("convert", "out.jsonl"), ("describe", "out.json")]:
        assert UNASKED in error(1, verb, source, *keys, "-o", tmp_path / name)
        assert not (tmp_path / name).exists()
        output(verb, source, *keys, "-o", tmp_path / name, "--encrypt", "none")
    assert pq.read_table(out) == TABLE

    how = json.dumps(BY_COLUMN | {"wrapping": "double", "aad_prefix": "trips"})
    output("convert", shutil.copy(out, tmp_path / "in.parquet"), *keys, "-o", out, "--encrypt", how)
    output("delete", out, *keys, "-w", "id >= 100", "--aad-prefix", "trips")
    assert read_by_pyarrow(out) == TABLE[:100]
    assert ids("scan", tmp_path / "out.jsonl", *keys, "-n", "1") == [0]
    piped = output("count", "-", *keys, "-w", "kind IS NULL", input=out.read_bytes())
    assert int(piped) == TABLE[:100]["kind"].null_count


@pytest.mark.parametrize(
    ("verb", "name"),
    [("summary", "r.json"), ("inspect", "r.json"), ("inspect", "r.html"), ("explain", "r.html")],
)
def test_a_report_in_a_file_holds_no_decrypted_value(source, verb, name):
    keys, out = ("--keys", key_file(source.parent)), source.with_name(name)
    assert MARK in output(verb, source, *keys, "-f", out.suffix[1:])
    output(verb, source, *keys, "-o", out)
    assert MARK not in out.read_text() and "599" in out.read_text()


def test_the_command_repeats_no_key(source, tmp_path):
    key, path = KEYS["kf"].hex(), tmp_path / "keys.json"
    said = [error(1, "scan", source, "--keys", key)]
    for text in (
        key,
        f'{{"kf": "{key}0"}}',
        f'{{"{key}": "kf"}}',
        f'{{"a": "{key}", "a": "{key}"}}',
    ):
        path.write_text(text)
        said.append(error(1, "scan", source, "--keys", path))
    assert all("file of keys" in message and not shows_a_key(message) for message in said)
