"""Whatever answers from metadata respects the rows that a Delta or Iceberg table has deleted."""

import pickle
from types import SimpleNamespace

import deltalake
import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from pyiceberg.table import StaticTable

import lamella
import lamella.dask
import lamella.polars
from support import command, lakes
from support.compare import assert_same_values
from support.datasets import files_in
from support.servers import REGION

FORMATS = [lakes.Delta, lakes.Iceberg, lakes.IcebergWithVectors, lakes.IcebergWithEqualityDeletes]
ROWS = 600
LAYOUT = {"row_group_size": 200, "max_rows_per_page": 40, "write_page_index": True}
# The first file loses nothing, the second its least values, the third everything, the fourth a row
# group and a page, and the last its greatest values.
DELETED = [
    [],
    [*range(3), *range(5, ROWS, 7)],
    list(range(ROWS)),
    [*range(200, 440), 599],
    list(range(530, ROWS)),
]


def rows_of_file(key):
    ids = np.arange(ROWS) + key * ROWS
    return pa.table(
        {
            "id": ids,
            "k": np.full(ROWS, key),
            "x": pa.array(ids * 37 % 1009 / 4, mask=ids % 11 == 0),
            "s": [f"text {number % 53:02}" for number in ids],
        }
    )


def write_lake(format_, root):
    parts = [rows_of_file(key) for key in range(len(DELETED))]
    writer = format_(root, parts[0].schema, **LAYOUT)
    files = [writer.add(rows) for rows in parts]
    writer.commit()
    for file, positions in zip(files, DELETED, strict=True):
        if positions:
            writer.delete(file, positions)
    writer.commit()
    live = [
        rows.filter(~np.isin(np.arange(ROWS), positions))
        for rows, positions in zip(parts, DELETED, strict=True)
    ]
    return SimpleNamespace(root=root, stored=pa.concat_tables(parts), live=pa.concat_tables(live))


@pytest.fixture(scope="module", params=FORMATS)
def lake(request, tmp_path_factory):
    return write_lake(request.param, tmp_path_factory.mktemp("lake") / "t")


def test_one_take_after_another(lake):
    dataset, rng = lamella.open(lake.root), np.random.default_rng(0)
    for count in (1, 50, 1, len(lake.live)):
        rows = rng.integers(len(lake.live), size=count)
        assert_same_values(dataset.take(rows).to_arrow(), lake.live.take(rows))


def test_take_counts_past_many_deleted_rows(tmp_path):
    ids = np.arange(200_000)
    deleted = [*range(0, 60_000, 3), *range(65_000, 140_000), 199_999]
    table = pa.table({"id": ids, "k": np.zeros_like(ids)})
    writer = lakes.Iceberg(tmp_path / "t", table.schema)
    writer.delete(writer.add(table), deleted)
    writer.commit()
    live = np.delete(ids, deleted)
    rows = [0, 1, 44_999, 45_000, 45_001, 101_607, 101_608, len(live) - 1]
    assert lamella.open(tmp_path / "t").take(rows).to_arrow()["id"].to_pylist() == list(live[rows])


def test_each_version_has_its_rows(lake):
    assert_same_values(lamella.scan(lake.root).to_arrow(), lake.live)
    assert_same_values(lamella.scan(lake.root, version=0).to_arrow(), lake.stored)
    assert lamella.scan(lake.root).count() == len(lake.live)
    assert lamella.open(lake.root).metadata.row_count == len(lake.live)
    assert lamella.history(lake.root).to_arrow()["version"].to_pylist() == [1, 0]
    with pytest.raises(lamella.InvalidArgument, match="7"):
        lamella.scan(lake.root, version=7)


@pytest.mark.parametrize(
    "statement",
    [
        "SELECT count(*) FROM t",
        "SELECT count(*), count(x), min(id), max(id), min(k), max(k), max(s) FROM t",
        "SELECT count(*), min(id), max(id) FROM t WHERE k = 1",
        "SELECT count(*), min(id), max(id) FROM t WHERE k = 2",
        "SELECT count(*), min(id) FROM t WHERE k > 99",
        "SELECT count(*) FROM t WHERE id >= 1900",
        "SELECT k, count(*), sum(id) FROM t GROUP BY k ORDER BY k",
        "SELECT * FROM t WHERE k > 0 ORDER BY id LIMIT 5",
        "SELECT * FROM t ORDER BY id DESC LIMIT 5 OFFSET 3",
        "SELECT * FROM t WHERE k >= 2 ORDER BY id LIMIT 300",
        "SELECT * FROM t WHERE k > 99 ORDER BY id LIMIT 3",
        "SELECT * FROM t ORDER BY x NULLS FIRST, id LIMIT 250",
        "SELECT * FROM t ORDER BY k DESC, x DESC NULLS LAST, id LIMIT 9",
        "SELECT * FROM t LIMIT 700 OFFSET 1000",
        "SELECT id FROM t WHERE s = 'text 07' OR x IS NULL LIMIT 40 OFFSET 90",
        "SELECT * FROM (SELECT * FROM t LIMIT 700) WHERE k = 1",
        "SELECT count(*) FROM (SELECT * FROM t OFFSET 700)",
        "SELECT * FROM t WHERE id IN (SELECT id + 1200 FROM t WHERE k = 1) ORDER BY id",
    ],
)
def test_a_statement_sees_only_live_rows(lake, statement):
    expected = duckdb.connect().register("t", lake.live).sql(statement).fetchall()
    for pruning in (None, []):
        rows = lamella.query(statement, tables={"t": lake.root}, pruning=pruning).to_arrow()
        assert list(zip(*(column.to_pylist() for column in rows), strict=True)) == expected


def test_row_numbers_count_live_rows(lake):
    numbered = lake.live.append_column("n", [np.arange(len(lake.live))])
    wanted = np.random.default_rng(0).integers(len(lake.live), size=200)
    table = lamella.open(lake.root, row_number_column="n")
    assert_same_values(table.scan().to_arrow(), numbered)
    assert_same_values(table.take(wanted).to_arrow(), numbered.take(wanted))
    assert_same_values(table.scan(rows=range(500, 1500)).to_arrow(), numbered.slice(500, 1000))
    assert_same_values(table.scan(where="k = 3").to_arrow(), numbered.filter(pc.field("k") == 3))
    chosen = lamella.scan(lake.root, where="k = 1", rows=range(700))
    assert_same_values(chosen.to_arrow(), lake.live.slice(0, 700).filter(pc.field("k") == 1))
    with pytest.raises(lamella.InvalidArgument, match=f"has {len(lake.live)} rows"):
        table.take([len(lake.live)]).to_arrow()


@pytest.mark.parametrize(
    "what", [{}, {"where": "k <> 1 AND x < 100"}, {"offset": 450, "limit": 900}, {"where": "k = 9"}]
)
def test_splits_and_pickles_have_the_rows_of_their_scan(lake, what):
    scan = lamella.scan(lake.root, **what)
    expected = lamella.scan(lake.live, **what).to_arrow()
    assert_same_values(pickle.loads(pickle.dumps(scan)).to_arrow(), expected)
    for count in (1, 7):
        parts = [pickle.loads(pickle.dumps(split)).to_arrow() for split in scan.splits(count)]
        assert_same_values(pa.concat_tables(parts), expected)


def test_other_engines_get_live_rows(lake):
    expected = lake.live.filter(pc.field("k") >= 3)["id"].to_pylist()
    in_duckdb = duckdb.connect().register("t", lamella.scan(lake.root))
    assert [id_ for (id_,) in in_duckdb.sql("SELECT id FROM t WHERE k >= 3").fetchall()] == expected
    frame = lamella.dask.read_parquet(lake.root, npartitions=3).compute(scheduler="synchronous")
    assert frame["id"].tolist() == lake.live["id"].to_pylist()
    lazy = lamella.polars.scan_parquet(lake.root)
    assert lazy.filter(pl.col("k") >= 3).collect()["id"].to_list() == expected


@pytest.mark.parametrize("format_", FORMATS)
def test_nothing_is_opened_for_the_files_that_the_log_rules_out(format_, tmp_path):
    lake = write_lake(format_, tmp_path / "t")
    for path in lake.root.rglob("*.*"):
        if path.suffix in (".parquet", ".bin", ".puffin") and path.name != "1.parquet":
            path.unlink()
    for where in ("k = 0", "id < 600"):
        scan = lamella.scan(lake.root).filter(where)
        assert_same_values(scan.to_arrow(), rows_of_file(0))
        report = scan.explain()
        assert report.to_dict()["files_skipped_by_log"] == 4
        assert "files after the log" in str(report)
    for statement in (
        "SELECT max(id) FROM t WHERE k = 0",
        "SELECT id FROM t WHERE k = 0 ORDER BY id DESC LIMIT 1",
        "SELECT id FROM t WHERE id < 600 QUALIFY row_number() OVER (ORDER BY id DESC) = 1",
        "SELECT DISTINCT ON (k) id FROM t WHERE id < 600 ORDER BY k, id DESC",
        "SELECT id FROM t WHERE id = (SELECT max(id) FROM t WHERE k = 0)",
        "SELECT id FROM t WHERE k = 0 AND id IN (SELECT 599)",
    ):
        rows = lamella.query(statement, tables={"t": lake.root}).to_arrow()
        assert rows[0].to_pylist() == [599], statement
    assert len(lamella.scan(lake.root, where="k = 0").describe().to_arrow()) == 4
    assert lamella.scan(lake.root, version=0).count() == len(lake.stored)
    with pytest.raises(lamella.IoError, match="parquet"):
        lamella.scan(lake.root).to_arrow()


def test_no_tool_changes_or_misreads_a_table(lake, tmp_path):
    before = {path: (lake.root / path).read_bytes() for path in files_in(lake.root)}
    out = tmp_path / "out.parquet"
    for change in (
        lambda: lamella.delete(lake.root, "k = 1"),
        lambda: lamella.delete(lake.root, "k = 99"),
        lambda: lamella.compact(lake.root),
        lambda: lamella.scan(lake.root).write(f"{lake.root}/", mode="overwrite"),
        lambda: lamella.scan(lake.root).write(f"{lake.root}/", mode="append"),
        lambda: lamella.merge(lake.root, out),
        lambda: lamella.optimize(lake.root, out),
        lambda: lamella.scan([lake.root, lake.root]),
    ):
        with pytest.raises((lamella.InvalidArgument, lamella.Unsupported), match=r"Delta|Iceberg"):
            change()
    assert {path: (lake.root / path).read_bytes() for path in files_in(lake.root)} == before

    lamella.convert(lake.root, out)
    assert_same_values(pq.read_table(out), lake.live)
    for look in (lamella.inspect, lamella.verify):
        with pytest.warns(Warning, match="the log deletes rows from 4 of the 5 files"):
            look(lake.root)


def test_the_command_reads_versions(lake):
    assert command.output("count", lake.root) == f"{len(lake.live)}\n"
    assert command.output("count", lake.root, "--table-version", "0") == f"{len(lake.stored)}\n"
    assert command.ids("head", lake.root, "-n", "2", "-w", "k = 1") == [603, 604]
    assert [row["is_current"] for row in command.rows("history", lake.root)] == [True, False]
    assert f"{len(lake.live):,}" in command.output(lake.root)


@pytest.mark.parametrize("format_", FORMATS[1:])
def test_a_table_is_read_from_s3(format_, bucket, tmp_path):
    lake = write_lake(format_, tmp_path / "t")
    bucket.put_all({f"t/{path}": (lake.root / path).read_bytes() for path in files_in(lake.root)})
    for name in ("t", "t/", "t/metadata/v2.metadata.json"):
        scan = lamella.scan(bucket.url(name), storage_options=bucket.options)
        assert_same_values(scan.to_arrow(), lake.live)


@pytest.fixture(params=["google", "azure"])
def store(request):
    return request.getfixturevalue(request.param)


def upload(root, store, prefix):
    for path in files_in(root):
        store.put(f"{prefix}/{path}", (root / path).read_bytes())
    return store.location + prefix


@pytest.mark.parametrize("format_", FORMATS[:2])
def test_a_remote_root_is_not_listed_in_full(format_, store, tmp_path):
    lake = write_lake(format_, tmp_path / "t")
    root = upload(lake.root, store, "t.parquet")

    def requests_to_read():
        store.forget()
        scan = lamella.scan(root, version=0, storage_options=store.options)
        assert_same_values(scan.to_arrow(), lake.stored)
        return len(store.requests)

    few = requests_to_read()
    for number in range(90):
        store.put(f"t.parquet/0/{number}.parquet", b"x")
    assert requests_to_read() <= few + 3
    assert lamella.history(root, storage_options=store.options).count() == 2


@pytest.mark.parametrize("cloud", ["bucket", "google", "azure"])
def test_a_table_object_lends_its_credentials(cloud, request, tmp_path):
    store, lake = request.getfixturevalue(cloud), write_lake(lakes.Iceberg, tmp_path / "t")
    own = store.options
    if cloud == "bucket":
        store.put_all({f"t/{p}": (lake.root / p).read_bytes() for p in files_in(lake.root)})
        root = store.url("t")
        given = {"s3.endpoint": own["endpoint"], "s3.access-key-id": own["access_key"]}
        given |= {"s3.secret-access-key": own["secret_key"], "s3.connect-timeout": "9"}
    elif cloud == "google":
        root = upload(lake.root, store, "t")
        given = {"gcs.service.host": own["endpoint"], "gcs.oauth2.token": own["token"]}
    else:
        root = upload(lake.root, store, "t")
        text = f"AccountName=acct;AccountKey={store.KEY};BlobEndpoint={store.endpoint}"
        given = {"adls.connection-string": text}
    table = StaticTable.from_metadata(str(lake.root / "metadata/v2.metadata.json"))
    table.metadata_location = f"{root}/metadata/v2.metadata.json"
    table.io.properties = given

    assert_same_values(lamella.scan(table).to_arrow(), lake.live)
    both = lamella.query("FROM a UNION ALL FROM b", tables={"a": lake.live, "b": table})
    assert both.count() == 2 * len(lake.live)
    assert lamella.diff(table, lake.live).rows.count() == 0
    lamella.convert(table, tmp_path / "out.parquet")
    assert_same_values(pq.read_table(tmp_path / "out.parquet"), lake.live)


def test_a_delta_table_object_lends_its_keys(bucket, tmp_path):
    lake, own = write_lake(lakes.Delta, tmp_path / "t"), bucket.options
    bucket.put_all({f"t/{path}": (lake.root / path).read_bytes() for path in files_in(lake.root)})
    given = {"AWS_ENDPOINT_URL": own["endpoint"], "AWS_ACCESS_KEY_ID": own["access_key"]}
    given |= {"AWS_SECRET_ACCESS_KEY": own["secret_key"], "AWS_REGION": REGION}
    given |= {"AWS_ALLOW_HTTP": "true", "AWS_S3_ALLOW_UNSAFE_RENAME": "true"}
    table = deltalake.DeltaTable(bucket.url("t"), version=0, storage_options=given)
    assert_same_values(lamella.scan(table).to_arrow(), lake.stored)


def test_a_version_is_for_the_table_of_a_statement_that_has_a_log(lake, tmp_path):
    pq.write_table(pa.table({"id": [600, 601, 603]}), tmp_path / "plain.parquet")
    tables = {"t": lake.root, "again": lake.root, "p": tmp_path / "plain.parquet"}
    for statement, then, now in [
        ("SELECT id FROM t UNION ALL SELECT id FROM p", len(lake.stored) + 3, len(lake.live) + 3),
        ("FROM p WHERE id IN (SELECT id FROM t)", 3, 1),
        ("FROM t WHERE id IN (SELECT id FROM p)", 3, 1),
    ]:
        assert lamella.query(statement, tables=tables, version=0).count() == then
        assert lamella.query(statement, tables=tables, as_of="2200-01-01").count() == now
    for statement, reason in [("FROM p", "Delta or"), ("FROM t UNION ALL FROM again", "second")]:
        with pytest.raises(lamella.InvalidArgument, match=reason):
            lamella.query(statement, tables=tables, version=0)


def test_a_file_url_names_a_table(tmp_path):
    for format_, below in [(lakes.Delta, ""), (lakes.Iceberg, "/metadata/v2.metadata.json")]:
        lake = write_lake(format_, tmp_path / f"a {format_.__name__}")
        for root in (lake.root.as_uri(), f"file:{lake.root}"):
            assert lamella.scan(root + below).count() == len(lake.live)


def test_files_that_a_shell_has_listed_bring_a_warning(lake):
    files = sorted(lake.root.rglob("[1-5].parquet"))
    with pytest.warns(Warning, match="deleted"):
        assert lamella.scan(files).count() == len(lake.stored)
    assert lamella.scan(files, table_format="none").count() == len(lake.stored)


def test_position_deletes_apply_though_their_bounds_were_cut(tmp_path):
    writer = lakes.Iceberg(tmp_path, rows_of_file(0).schema)
    writer.delete(writer.add(rows_of_file(0)), [1, 2])
    bounds = writer.pending[-1]["upper_bounds"]
    bounds.update({id_: bound[:16] for id_, bound in bounds.items()})
    writer.commit()
    assert lamella.scan(tmp_path).count() == ROWS - 2


def test_a_remote_log_may_not_name_a_local_file(bucket, tmp_path):
    lake = write_lake(lakes.Delta, tmp_path / "t")
    bucket.put_all({f"t/{path}": (lake.root / path).read_bytes() for path in files_in(lake.root)})
    given = {"storage_options": bucket.options}
    assert_same_values(lamella.scan(bucket.url("t"), version=0, **given).to_arrow(), lake.stored)
    with pytest.raises(lamella.Unsupported, match=r"parquet\.bin"):
        lamella.scan(bucket.url("t"), **given).to_arrow()


def test_an_unknown_feature_is_refused_by_name(tmp_path):
    lakes.Delta(tmp_path, rows_of_file(0).schema, features=["timeLoops"]).commit()
    with pytest.raises(lamella.Unsupported, match="timeLoops"):
        lamella.scan(tmp_path)


def test_a_damaged_deletion_vector_is_an_error(tmp_path):
    vector = write_lake(lakes.Delta, tmp_path / "t").root / "2.parquet.bin"
    data = bytearray(vector.read_bytes())
    data[-9] ^= 1
    vector.write_bytes(data)
    with pytest.raises(lamella.CorruptData, match="checksum"):
        lamella.scan(tmp_path / "t").to_arrow()


def test_a_log_is_held_to_the_limits(lake):
    with pytest.raises(lamella.LimitExceeded):
        lamella.scan(lake.root, limits={"footer_bytes": 300, "record_bytes": 300}).count()


def test_options_that_do_not_suit_the_source_are_refused(lake, tmp_path):
    with pytest.raises(lamella.InvalidArgument, match="log states its types"):
        lamella.scan(lake.root, schema=lake.live.schema)
    with pytest.raises(lamella.InvalidArgument, match="as_of"):
        lamella.scan(lake.root, version=0, as_of="2030-01-01")
    pq.write_table(lake.live, tmp_path / "plain.parquet")
    for travel in ({"version": 0}, {"as_of": "2030-01-01"}):
        for source in (tmp_path, lake.live):
            with pytest.raises(lamella.InvalidArgument, match="Delta or Iceberg"):
                lamella.scan(source, **travel)
