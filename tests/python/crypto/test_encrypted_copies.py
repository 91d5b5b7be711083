"""Neither keys nor decrypted rows reach a file, a message or a pickle unless that is asked for."""

import json
import os
import pickle
import shutil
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
    with pytest.raises(lamella.InvalidArgument, match=UNASKED):
        lamella.write(TABLE, tmp_path, mode="append")
    with pytest.raises(lamella.InvalidArgument, match='"id"'):
        lamella.write(TABLE.set_column(0, "id", TABLE["name"]), tmp_path, mode="append", **how)
    lamella.write(TABLE, tmp_path, mode="append", **how)
    assert lamella.write(TABLE, tmp_path, mode="overwrite", **how).removed_rows == 2 * len(TABLE)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"keys": KEYS}, UNASKED),
        ({"encrypt": "kf"}, "encrypt needs keys"),
        ({"keys": KEYS, "encrypt": KEYS["kf"].decode()}, "lacks the key .* the footer"),
        ({"keys": KEYS, "encrypt": {"footer": KEYS["kf"]}}, "lacks the key .* the footer"),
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
