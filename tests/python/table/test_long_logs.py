"""Tables of many files or many commits, of which a query should touch few."""

import json
from urllib.parse import parse_qs, urlsplit

import deltalake
import numpy as np
import pyarrow as pa
import pytest

import lamella
from support import command, lakes
from support.datasets import column, files_in

FILES, ROWS = 300, 20


def write_many_files(format_, root):
    """Returns the live rows. `id` ascends, and the files have their ranges of `x` in no order."""
    places = np.random.default_rng(1).permutation(FILES)
    parts = [
        pa.table(
            {
                "id": np.arange(ROWS) + number * ROWS,
                "k": np.full(ROWS, number // 10),
                "x": pa.array(np.arange(ROWS) // 2 + place * 7, mask=np.arange(ROWS) == number),
            }
        )
        for number, place in enumerate(places)
    ]
    writer = format_(root, parts[0].schema)
    files = [writer.add(rows) for rows in parts]
    writer.commit()
    for number, count in ((0, ROWS), (places.argmax(), ROWS - 1), (FILES - 1, ROWS - 2)):
        writer.delete(files[number], np.arange(ROWS - count, ROWS))
        parts[number] = parts[number][: ROWS - count]
    writer.commit()
    return pa.concat_tables(parts)


@pytest.mark.parametrize("format_", [lakes.Delta, lakes.Iceberg, lakes.IcebergWithEqualityDeletes])
def test_top_k_skips_files_by_the_log(format_, tmp_path):
    written = write_many_files(format_, tmp_path / "t")
    # Ties follow the order of the files, which a Delta log changes when it deletes rows.
    live = lamella.scan(tmp_path / "t").to_arrow()
    assert live.sort_by("id").to_pydict() == written.to_pydict()
    for ending, is_narrow in [
        ("ORDER BY id DESC LIMIT 5", True),
        ("ORDER BY id LIMIT 30 OFFSET 25", True),
        ("ORDER BY x DESC LIMIT 7", True),
        ("WHERE id % 3 = 0 ORDER BY x, id DESC LIMIT 4", True),
        ("ORDER BY k DESC LIMIT 3", True),
        ("ORDER BY x NULLS FIRST LIMIT 25", False),
        ("WHERE id % 1000 = 777 ORDER BY id DESC LIMIT 5", False),
    ]:
        scan = lamella.query(f"FROM t {ending}", tables={"t": tmp_path / "t"})
        expected = lamella.query(f"FROM t {ending}", tables={"t": live}).to_arrow()
        assert scan.to_arrow().to_pydict() == expected.to_pydict(), ending
        assert not is_narrow or scan.explain().to_dict()["files_skipped_by_log"] > 170, ending
    numbered = lamella.scan(tmp_path / "t", row_number_column="n").order_by("id DESC").limit(1)
    assert numbered.to_arrow()["n"].to_pylist() == [np.argmax(live["id"])]


def test_top_k_opens_few_files(tmp_path):
    write_many_files(lakes.Delta, tmp_path / "t")
    for number in range(10, 30):
        (tmp_path / f"t/{number}.parquet").unlink()
    scan = lamella.scan(tmp_path / "t")
    assert scan.order_by("id DESC").limit(1).to_arrow()["id"][0].as_py() == 299 * ROWS + 1
    with pytest.raises(FileNotFoundError, match=r"10\.parquet: .*may have been vacuumed"):
        scan.to_arrow()


def write_commits(root, count, checkpointed):
    writer = lakes.Delta(root, pa.schema({"k": pa.int64(), "x": pa.int64()}), features=[])
    for version in range(count):
        if version < 2 or version >= checkpointed:
            writer.add(pa.table({"k": [0], "x": [version]}))
        writer.commit()
    deltalake.DeltaTable(root, version=checkpointed).create_checkpoint()
    return {f"t/{path}": (root / path).read_bytes() for path in files_in(root)}


def test_a_long_remote_log_is_listed_from_its_last_checkpoint(google, tmp_path):
    for key, data in write_commits(tmp_path / "t", 40, 38).items():
        google.put(key, data)

    def read(**options):
        google.forget()
        rows = column(google.location + "t/", storage_options=google.options, **options)
        return sorted(rows), sum("pageToken" in request.target for request in google.requests)

    assert read() == ([0, 1, 38, 39], 1)
    assert read(version=38) == ([0, 1, 38], 1)
    assert read(version=37)[0] == [0, 1]
    assert lamella.history(google.location + "t/", storage_options=google.options).count() == 40
    for hint in (json.dumps({"version": 20}), json.dumps({"version": 99}), '{"vers', "{}"):
        google.put("t/_delta_log/_last_checkpoint", hint.encode())
        assert read()[0] == [0, 1, 38, 39]


def test_s3_lists_a_log_from_its_last_checkpoint(bucket, s3_proxy, tmp_path):
    others = {f"t/_delta_log/{0:020}.{number}.crc": b"" for number in range(1000)}
    bucket.put_all(write_commits(tmp_path / "t", 5, 3) | others)
    options = bucket.options | {"endpoint": s3_proxy.url}
    assert sorted(column(bucket.url("t/"), storage_options=options)) == [0, 1, 3, 4]
    queries = [parse_qs(urlsplit(request.target).query) for request in s3_proxy.requests]
    assert not any("continuation-token" in query for query in queries)
    assert [q["start-after"] for q in queries if "start-after" in q] == [[f"t/_delta_log/{3:020}"]]


def test_mistakes_point_to_the_way_out(tmp_path):
    root = tmp_path / "tables/t"
    lakes.Delta(root, pa.schema({"k": pa.int64()})).commit()
    for clause in ("VERSION AS OF 1", "t FOR TIMESTAMP AS OF '2024-01-01'", "AT (VERSION => 1)"):
        with pytest.raises(lamella.Unsupported, match="version or as_of"):
            lamella.query(f"SELECT * FROM '{root}' {clause}")
    with pytest.raises(TypeError, match="a datetime, a date or a string"):
        lamella.scan(root, as_of=1798702057000)
    with pytest.raises(TypeError, match="tag or branch"):
        lamella.scan(root, version="first")
    with pytest.raises(lamella.Unsupported, match=r"tables/t/ is a Delta table.*--table-format"):
        lamella.scan(root.parent)
    assert "mean --table-version" in command.run("count", root, "--version", "1").stderr
