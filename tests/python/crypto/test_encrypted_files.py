"""Encrypted files go both ways between lamella and pyarrow, prune, and resist changes."""

import io
import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pyarrow.parquet.encryption as pe
import pytest

import lamella
import lamella.parquet as our_pq
import lamella.parquet.encryption as our_pe
from support.clouds import ranged
from support.encryption import (
    ALGORITHMS,
    BY_COLUMN,
    FACTORY,
    KEYS,
    MARK,
    Service,
    encrypted,
    read_by_pyarrow,
    sample,
)
from support.proxy import Proxy, Reply
from support.random_data import pick, seeds
from support.random_scans import check_scan, random_options, random_request
from support.reading import read, read_every_way, report

TABLE = sample()
SMALL = {"page_bytes": 1000, "sub_batch_rows": 100, "row_group_rows": 1000}
WAYS = [(name, is_plain) for name in ALGORITHMS for is_plain in (False, True)]


def by_pyarrow(path, **configuration):
    config = pe.EncryptionConfiguration(
        "kf", column_keys={"k1": ["name"], "k2": ["kind"]}, **configuration
    )
    properties = FACTORY.file_encryption_properties(pe.KmsConnectionConfig(), config, path)
    pq.write_table(TABLE, path, encryption_properties=properties, row_group_size=1000)
    return path


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize(("algorithm", "is_plain"), WAYS)
def test_pyarrow_reads_what_lamella_writes(algorithm, is_plain, version):
    how = {"algorithm": algorithm, "plaintext_footer": is_plain}
    layout = SMALL | {"page_version": version, "bloom_filter": ["name"], "compression": "none"}
    uniform = encrypted(TABLE, {"footer": "k2", **how}, **layout)
    assert read_by_pyarrow(uniform, KEYS["k2"]) == TABLE
    files = [uniform]
    for wrapping in ("single", "double"):
        files.append(encrypted(TABLE, BY_COLUMN | how | {"wrapping": wrapping}, **layout))
        assert read_by_pyarrow(files[-1]) == TABLE
    for data in files:
        assert data[:4] == data[-4:] == (b"PAR1" if is_plain else b"PARE")
        assert MARK.encode() not in data and (b"point" in data) == is_plain
        assert read(data, keys=KEYS) == TABLE
        assert lamella.verify(data, keys=KEYS).faults == []


@pytest.mark.parametrize("version", ["1.0", "2.0"])
@pytest.mark.parametrize(("algorithm", "is_plain"), WAYS)
@pytest.mark.parametrize("is_indexed", [False, True])
def test_lamella_reads_what_pyarrow_writes(algorithm, is_plain, version, is_indexed):
    sink = io.BytesIO()
    properties = pe.create_encryption_properties(
        KEYS["k1"], encryption_algorithm=algorithm, plaintext_footer=is_plain
    )
    layout = {"max_rows_per_page": 200, "row_group_size": 2000, "write_page_index": is_indexed}
    pq.write_table(
        TABLE,
        sink,
        encryption_properties=properties,
        data_page_version=version,
        write_page_checksum=True,
        **layout,
    )
    data, keys = sink.getvalue(), {"any": KEYS["k1"]}
    assert read(data, keys=keys) == TABLE
    assert read(data, keys=keys, where="id BETWEEN 1390 AND 1410") == TABLE[1390:1411]
    assert report(data, keys=keys, where="id = 1500")["rows_after_pruning"] <= 200


@pytest.mark.parametrize("is_double", [False, True])
@pytest.mark.parametrize("is_internal", [False, True])
def test_key_material_is_unwrapped_by_a_service_or_by_master_keys(tmp_path, is_double, is_internal):
    for name in "ab":
        path = tmp_path / f"{name}.parquet"
        by_pyarrow(path, double_wrapping=is_double, internal_key_material=is_internal)
    assert len(list(tmp_path.iterdir())) == (2 if is_internal else 4)

    def data_key(metadata):
        material = json.loads(metadata)
        return Service().unwrap_key(material["wrappedDEK"], material["masterKeyID"])

    ways = [KEYS, Service(), lambda name: KEYS[name.decode()], *[data_key][is_double:]]
    for keys in ways:
        assert read(tmp_path, keys=keys) == pa.concat_tables([TABLE, TABLE])


def test_only_the_needed_keys_are_asked_for_and_each_once(tmp_path):
    writing = Service()
    lamella.write(TABLE, tmp_path, keys=writing, encrypt=BY_COLUMN, max_rows_per_file=500)
    assert sorted(writing.asked) == ["k1", "k2", "kf"]
    reading = Service()
    assert read(tmp_path, columns=["id", "name"], keys=reading) == TABLE.select(["id", "name"])
    assert sorted(reading.asked) == ["k1", "kf"]
    with pytest.raises(lamella.Unsupported, match=r'column "tags".*the key "k2"'):
        read(tmp_path, keys=Service({"kf": KEYS["kf"], "k1": KEYS["k1"]}))


def test_what_a_key_function_raises_reaches_the_caller():
    def find(name):
        if name != b"kf":
            raise TimeoutError("the vault is down")
        return KEYS["kf"]

    with pytest.raises(TimeoutError, match="the vault is down"):
        read(encrypted(TABLE, BY_COLUMN), keys=find, threads=2)


def test_a_plaintext_footer_leaves_other_columns_readable_and_hides_statistics():
    data = encrypted(TABLE, BY_COLUMN | {"plaintext_footer": True})
    clear = TABLE.select(["id", "kind"])
    assert read(data, columns=clear.column_names) == clear
    assert pq.read_table(io.BytesIO(data), columns=clear.column_names) == clear
    assert lamella.scan(data).count() == len(TABLE)
    with pytest.raises(lamella.Unsupported, match="no keys"):
        read(data, columns=["id"], where="name IS NULL")
    with pytest.raises(lamella.Unsupported, match='the key "kf"'):
        read(data, columns=["name"], keys={"k1": KEYS["k1"]})


@pytest.mark.parametrize("is_stored", [False, True])
def test_an_aad_prefix_names_the_file(is_stored):
    prefix = b"trips-\xff-2024"
    data = encrypted(TABLE, {"footer": "kf", "aad_prefix": prefix, "store_aad_prefix": is_stored})
    assert (prefix in data) == is_stored
    assert read_by_pyarrow(data, KEYS["kf"], aad_prefix=prefix) == TABLE
    assert read(data, keys=KEYS, aad_prefix=prefix) == TABLE
    for other in (data, encrypted(TABLE), encrypted(TABLE, False)):
        with pytest.raises(lamella.CorruptData, match="aad_prefix"):
            read(other, keys=KEYS, aad_prefix="trips-2023")


def test_a_plain_file_is_refused_only_on_request():
    data = encrypted(TABLE, False)
    assert read(data, keys=KEYS) == TABLE
    with pytest.raises(lamella.CorruptData, match="require_encryption"):
        read(data, keys=KEYS, require_encryption=True)


@pytest.mark.parametrize("seed", seeds(6))
def test_pruning_changes_no_row(seed):
    rng = np.random.default_rng(seed)
    table = sample(int(rng.integers(500, 2000)), seed)
    algorithm, is_plain = pick(rng, WAYS)
    how = pick(rng, [BY_COLUMN, {"footer": "k1"}])
    data = encrypted(
        table,
        how | {"algorithm": algorithm, "plaintext_footer": is_plain},
        page_bytes=int(rng.integers(100, 3000)),
        sub_batch_rows=50,
        row_group_rows=int(rng.integers(200, 2000)),
        page_version=pick(rng, [1, 2]),
        bloom_filter=["name", "id"],
    )
    row = int(rng.integers(len(table)))
    name, rows = table["name"][row].as_py(), table.to_pylist()
    filters = {
        f"name IN ('{name}', '{MARK}-1')": lambda one: one["name"] == name,
        f"point.x >= {row / 4} AND kind = 2": lambda one: one["id"] >= row and one["kind"] == 2,
        f"id < {row // 9} OR kind IS NULL": lambda one: one["id"] < row // 9 or one["kind"] is None,
    }
    for where, passes in filters.items():
        found = read_every_way(data, where=where, keys=KEYS)
        assert found.to_pylist() == list(filter(passes, rows))
    for _ in range(4):
        options = random_options(rng, len(table)) | {"keys": KEYS}
        check_scan(data, table, random_request(rng, table), options)


@pytest.mark.parametrize(
    ("stage", "where"),
    [
        ("statistics", "id < 1000"),
        ("page_index", "id = 1500"),
        ("bloom", f"name = '{MARK}-1'"),
        ("dictionary", "kind = 7"),
    ],
)
def test_each_stage_prunes_as_in_a_plain_file(stage, where):
    left = [
        report(data, where=where, pruning=[stage], keys=KEYS)["rows_after_pruning"]
        for how in (False, "kf")
        for data in [encrypted(TABLE, how, bloom_filter=["name"], **SMALL)]
    ]
    assert left[0] == left[1] <= 1000


def test_a_remote_lookup_fetches_and_decrypts_few_pages():
    table = pa.table({"id": np.arange(400_000), "v": np.random.default_rng(0).random(400_000)})
    files = {how: encrypted(table, how, bloom_filter=["v"]) for how in (False, "kf")}
    with Proxy() as server:
        costs = {}
        for how, data in files.items():
            server.answer = lambda request, data=data: ranged(data, request.headers["range"])
            before = len(server.requests), server.bytes_sent
            assert read(server.url + "/t", where="id = 5000", keys=KEYS) == table[5000:5001]
            costs[how] = len(server.requests) - before[0], server.bytes_sent - before[1]
        wanted = [table["v"][9].as_py()]
        assert read(server.url + "/t", where="v = ?", params=wanted, keys=KEYS) == table[9:10]
    assert costs["kf"][0] == costs[False][0]
    assert costs["kf"][1] < min(1.05 * costs[False][1], len(files["kf"]) / 2)


def test_external_material_is_found_beside_a_url(tmp_path):
    by_pyarrow(tmp_path / "t.parquet", internal_key_material=False)

    def answer(request):
        name, _, query = request.target[1:].partition("?")
        if query != "token=1" or not (tmp_path / name).is_file():
            return Reply(404)
        return ranged((tmp_path / name).read_bytes(), request.headers["range"])

    with Proxy() as server:
        server.answer = answer
        assert read(server.url + "/t.parquet?token=1", keys=KEYS) == TABLE


def test_a_dataset_looks_rows_up_again_and_again():
    dataset = lamella.open(encrypted(TABLE, BY_COLUMN, bloom_filter=["name"], **SMALL), keys=KEYS)
    rows, name = [2999, 5, 1500, 5], TABLE["name"][77].as_py()
    for _ in range(3):
        assert dataset.take(rows).to_arrow() == TABLE.take(rows)
        assert dataset.scan(where="name = ?", params=[name]).to_arrow() == TABLE[77:78]


@pytest.mark.parametrize("is_plain", [False, True])
def test_no_changed_byte_gives_other_rows(is_plain):
    table = pa.table({"a": [1, 2, 2, 2], "b": ["x", "y", "z", None]})
    how = {"footer": "kf", "columns": {"a": "kf", "b": "k1"}, "plaintext_footer": is_plain}
    data = encrypted(
        table, how, compression="none", bloom_filter=["b"], encodings={"a": "dictionary"}
    )
    unnoticed = []
    for at in range(len(data)):
        changed = data[:at] + bytes([data[at] ^ (1 << at % 8)]) + data[at + 1 :]
        try:
            assert lamella.scan(changed, keys=KEYS, threads=1).to_arrow() == table
        except lamella.Error:
            continue
        if lamella.verify(changed, keys=KEYS, threads=1).ok:
            unnoticed.append(at)
    # Only the few bytes that come before an encrypted footer are not authenticated.
    footer = len(data) - 8 - int.from_bytes(data[-8:-4], "little")
    assert all(footer <= at < footer + 38 and not is_plain for at in unnoticed)


def pages_of(data):
    [file] = lamella.inspect(data, "pages", keys=KEYS).to_dict()["files"]
    return [
        slice(page["bytes"]["offset"], page["bytes"]["offset"] + page["bytes"]["length"])
        for group in file["row_groups"]
        for chunk in group["chunks"]
        for page in chunk["pages"]
    ]


def test_a_page_fits_no_other_place_or_file():
    table = pa.table({"a": np.arange(400), "b": np.arange(400)})
    layout = {"compression": "none", "page_bytes": 800, "sub_batch_rows": 100}
    data, twin = (encrypted(table, row_group_rows=200, **layout) for _ in range(2))
    first, *others = pages_of(data)
    assert len(others) == 7
    for page in [twin[first], *(data[other] for other in others)]:
        changed = bytearray(data)
        changed[first] = page[: first.stop - first.start].ljust(first.stop - first.start)
        with pytest.raises(lamella.CorruptData, match=r'column "a", page 0.*cannot be decrypted'):
            read(bytes(changed), keys=KEYS)
        assert read(bytes(changed), keys=KEYS, where="a >= 100") == table[100:]


def as_ctr(data):
    """The file, with the other algorithm named before its encrypted footer."""
    algorithm = len(data) - 8 - int.from_bytes(data[-8:-4], "little") + 1
    assert data[algorithm] == 0x1C
    return data[:algorithm] + b"\x2c" + data[algorithm + 1 :]


def test_gcm_pages_cannot_be_passed_off_as_ctr():
    with pytest.raises(lamella.CorruptData, match="encrypted by AES_GCM_V1, but says"):
        lamella.open(as_ctr(encrypted(TABLE)), keys=KEYS)
    sink, properties = io.BytesIO(), pe.create_encryption_properties(KEYS["kf"])
    pq.write_table(TABLE.select(["id"]), sink, compression="none", encryption_properties=properties)
    with pytest.raises(lamella.CorruptData, match="decrypts to"):
        read(as_ctr(sink.getvalue()), keys={"kf": KEYS["kf"]})


def test_an_aad_prefix_cannot_be_shortened():
    """The prefix and the file's id are authenticated only as the two together."""
    data = encrypted(TABLE, {"footer": "kf", "aad_prefix": "part-10"})
    at = data.rindex(b"\x07part-10\x18")
    changed = data[:at] + b"\x06part-1\x18" + bytes([data[at + 9] + 1]) + b"0" + data[at + 10 :]
    with pytest.raises(lamella.CorruptData, match="had another AAD prefix"):
        read(changed, keys=KEYS, aad_prefix="part-1")


def test_no_nonce_comes_twice():
    files = [encrypted(TABLE, **SMALL) for _ in range(2)]
    nonces = []
    for data in files:
        for page in pages_of(data):
            body = page.start + 4 + int.from_bytes(data[page.start : page.start + 4], "little")
            nonces += [data[module + 4 : module + 16] for module in (page.start, body)]
    assert len(set(nonces)) == len(nonces) > 100


def test_a_checksum_catches_an_accident_in_a_ctr_page():
    data = bytearray(encrypted(TABLE, {"footer": "kf", "algorithm": "AES_GCM_CTR_V1"}))
    data[pages_of(bytes(data))[0].stop - 1] ^= 1
    with pytest.raises(lamella.CorruptData, match="checksum"):
        read(bytes(data), keys=KEYS)


def test_a_wrong_key_is_no_damage_to_skip(tmp_path):
    (tmp_path / "a.parquet").write_bytes(encrypted(TABLE))
    (tmp_path / "b.parquet").write_bytes(encrypted(TABLE, keys={"kf": KEYS["k1"]}))
    for call in (lamella.scan, lamella.inspect):
        with pytest.raises(lamella.CorruptData, match=r"b\.parquet.*wrong"):
            call(tmp_path, keys=KEYS, skip_damaged=True)


def test_a_row_group_ends_before_a_chunk_has_too_many_pages():
    table = pa.table({"a": np.arange(40_000, dtype="i4")})
    layout = {"page_bytes": 1, "sub_batch_rows": 1, "compression": "none"}
    sink = io.BytesIO()
    with lamella.Writer(sink, table.schema, keys=KEYS, encrypt="kf", **layout) as writer:
        for batch in table.to_batches(10_000):
            writer.write(batch)
    assert read_by_pyarrow(sink.getvalue(), KEYS["kf"]) == table


def test_encrypted_int96_is_sampled_for_its_unit():
    table, sink = pa.table({"t": np.array(["9999-12-31"], "M8[us]")}), io.BytesIO()
    layout = {"use_deprecated_int96_timestamps": True, "store_schema": False}
    properties = pe.create_encryption_properties(KEYS["kf"])
    pq.write_table(table, sink, encryption_properties=properties, **layout)
    assert read(sink.getvalue(), keys={"kf": KEYS["kf"]}) == table


def test_a_table_without_rows():
    assert read_by_pyarrow(encrypted(TABLE[:0]), KEYS["kf"]).schema == TABLE.schema
    assert read(encrypted(TABLE[:0], BY_COLUMN), keys=KEYS) == TABLE[:0]


@pytest.mark.parametrize("is_plain", [False, True])
def test_inspect_and_verify_tell_what_is_locked(is_plain):
    data = encrypted(TABLE, BY_COLUMN | {"plaintext_footer": is_plain})
    some = {name: KEYS[name] for name in ("kf", "k2")}
    layout = lamella.inspect(data, "pages", keys=some)
    [file], columns = (layout.to_dict()[part] for part in ("files", "columns"))
    assert file["encryption"] == BY_COLUMN | {
        "algorithm": "AES_GCM_V1",
        "plaintext_footer": is_plain,
        "aad_prefix": "",
        "store_aad_prefix": True,
        "wrapping": "none",
    }
    assert [one["name"] for one in columns if one["with_encryption"]] == ["name", "tags", "point.x"]
    assert [one["name"] for one in columns if one["locked_chunks"]] == ["name"]
    assert "no key for 1 column" in str(layout) and MARK not in str(layout)
    assert MARK in str(lamella.inspect(data, keys=KEYS))
    [fault] = lamella.verify(data, keys=some).faults
    assert (fault.check, fault.column) == ("unsupported", "name")
    assert not lamella.verify(data).ok


def test_lamella_parquet_trades_files_with_pyarrow(tmp_path):
    path, connection = tmp_path / "t.parquet", pe.KmsConnectionConfig()
    factory = our_pe.CryptoFactory(lambda _: Service())
    config = our_pe.EncryptionConfiguration("kf", column_keys={"k1": ["name"]})
    properties = factory.file_encryption_properties(connection, config)
    our_pq.write_table(TABLE, path, encryption_properties=properties)
    assert read_by_pyarrow(path) == TABLE

    properties = factory.file_decryption_properties(connection)
    assert our_pq.read_table(by_pyarrow(path), decryption_properties=properties) == TABLE
    assert our_pq.read_metadata(path, decryption_properties=properties).num_row_groups == 3

    key = KEYS["kf"]
    our_pq.write_table(TABLE, path, encryption_properties=our_pe.create_encryption_properties(key))
    assert read_by_pyarrow(path, key) == TABLE
    properties = our_pe.create_decryption_properties(key)
    assert our_pq.ParquetFile(path, decryption_properties=properties).read() == TABLE
    with pytest.raises(lamella.Unsupported, match=r"lamella\.parquet\.encryption"):
        our_pq.read_table(path, decryption_properties=pe.create_decryption_properties(key))
    pq.write_table(TABLE, path)
    with pytest.raises(lamella.CorruptData, match="not encrypted"):
        our_pq.read_table(path, decryption_properties=properties)
