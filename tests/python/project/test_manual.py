"""The manual's examples run as printed, but for their URLs, and do what their pages say."""

import functools
import os
import re
import subprocess
from itertools import filterfalse
from pathlib import Path
from types import SimpleNamespace

import duckdb
import geopandas
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

import lamella
from support import lakes
from support.command import COMMAND
from support.encryption import Service
from support.files import pyarrow_bytes
from support.manual import EVENTS, PAGES, PROJECT, TRIPS, blocks, lay_out_samples

# The tests of installing build and run this page's examples.
INSTALLING = "installing.md"
FLIGHTS = "FROM 'flights.parquet'"
LATE = f"{FLIGHTS} WHERE origin = 'SEA' AND delay > 60"


@pytest.fixture(autouse=True)
def samples(tmp_path, monkeypatch):
    lay_out_samples(tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(COMMAND).parent), prepend=os.pathsep)


@pytest.fixture
def s3(bucket, monkeypatch, tmp_path):
    """A bucket that the environment leads to, as does the profile "work"."""
    keys = {
        "aws_access_key_id": bucket.options["access_key"],
        "aws_secret_access_key": bucket.options["secret_key"],
    }
    profile = tmp_path / "credentials"
    profile.write_text("[work]\n" + "".join(f"{name} = {key}\n" for name, key in keys.items()))
    settings = {
        "aws_endpoint_url": bucket.endpoint,
        "aws_region": bucket.options["region"],
        "aws_shared_credentials_file": str(profile),
    }
    for name, value in (keys | settings).items():
        monkeypatch.setenv(name.upper(), value)
    return bucket


def localized(code, urls):
    """With our own servers' URLs in place of the page's, of which none may be left."""
    return re.sub(r"\w+://[\w.:]+", lambda url: urls[url[0]], code)


class Examples:
    """Runs a page's Python and its uses of the command, and remembers which it has not run."""

    def __init__(self, page):
        commands = [code for code in blocks(page, "sh") if re.search(r"^lamella ", code, re.M)]
        self.code = {"python": "".join(blocks(page, "python")), "sh": "".join(commands)}
        self.not_run = {language for language, code in self.code.items() if code}

    def run_python(self, urls=None, **given):
        self.not_run.discard("python")
        names = {"lamella": lamella, **given}
        exec(localized(self.code["python"], urls), names)
        return SimpleNamespace(**names)

    def run_shell(self, urls=None):
        self.not_run.discard("sh")
        command = ["bash", "-e", "-o", "pipefail", "-c", localized(self.code["sh"], urls)]
        return subprocess.check_output(command, stdin=subprocess.DEVNULL, text=True)


TESTED_PAGES = set()


def examples_of(page):
    """Passes a test the page's `examples`, and fails the test unless it runs all of them."""
    TESTED_PAGES.add(page)

    def decorate(test):
        @functools.wraps(test)
        def run_all(examples, **fixtures):
            test(examples, **fixtures)
            assert not examples.not_run

        return pytest.mark.parametrize("examples", [Examples(page)], ids=[page])(run_all)

    return decorate


def rows(sql):
    return duckdb.sql(sql).order("ALL").fetchall()


def count(source):
    return rows(f"SELECT count(*) {source}")[0][0]


@examples_of("README.md")
def test_readme(examples):
    assert examples.run_shell().count('"destination"') == count(LATE)
    examples.run_python()
    assert rows("FROM 'worst.parquet'") == rows(f"SELECT destination, max(delay) {LATE} GROUP BY 1")


@examples_of("architecture.md")
def test_architecture(examples):
    assert "delay > 300" in examples.run_shell()


@examples_of("lookups.md")
def test_lookups(examples):
    assert "cost in size" in examples.run_shell()
    page = examples.run_python()
    whole = pq.read_table("flights.parquet")
    assert page.rows == whole.select(["origin", "delay"]).take([70_000, 3, 3])
    assert pq.read_table("by_number.parquet") == whole
    usual = lamella.write(whole, "usual.parquet").bytes
    assert page.growth == pytest.approx(os.path.getsize("by_number.parquet") / usual, rel=0.01)


@examples_of("encryption.md")
def test_encryption(examples):
    service = Service({"trips": os.urandom(16)})
    vault = SimpleNamespace(
        encrypt=lambda name, key: service.wrap_key(key, name),
        decrypt=lambda name, wrapped: service.unwrap_key(wrapped, name),
    )
    page = examples.run_python(table=TRIPS, vault=vault)
    assert page.costly == TRIPS.filter(pc.field("fare") > 50) and page.trips == TRIPS
    assert len(examples.run_shell().splitlines()) == 2
    assert count("FROM 'clear.csv'") == 3 and b"Oslo" not in Path("secret.parquet").read_bytes()


@examples_of("exploring.md")
def test_exploring(examples):
    shown = examples.run_shell()
    assert "The rows are the same: 3." in shown
    assert "| origin | n |" in shown
    assert examples.run_python().some["origin"].to_pylist() == ["SEA"] * 100


@examples_of("geometry.md")
def test_geometry(examples):
    points = geopandas.points_from_xy([10.75, 10.1, -77], [59.91, 59.1, -12], crs=4326)
    places = geopandas.GeoDataFrame({"name": ["Oslo", "Larvik", "Lima"]}, geometry=points)
    places.to_parquet("places.parquet")
    shown = examples.run_shell()
    assert "POINT (10.1 59.1)" in shown
    assert "Lima" not in shown
    assert examples.run_python().inside["name"].tolist() == ["Oslo"]


@examples_of("getting-started.md")
def test_getting_started(examples):
    totals = rows(f"SELECT destination, count(*), max(delay) {LATE} GROUP BY 1")
    (shown,) = blocks("getting-started.md", "")
    assert shown in examples.run_shell()
    assert rows("FROM 'late.parquet'") == totals
    os.remove("late.parquet")
    assert examples.run_python().table.num_rows == count(LATE)
    assert rows("FROM 'late.parquet'") == totals


@examples_of("recipes.md")
def test_recipes(examples):
    page = examples.run_python()
    assert len(page.frame) == count(f"{FLIGHTS} WHERE delay > 300") > 0
    march = "origin IN ('SEA', 'PDX') AND month(date) = 3"
    assert page.march.count() == count(f"{FLIGHTS} WHERE {march}") > 0
    airports = "origin IN ('SEA', 'PDX', 'SFO')"
    assert page.departures == dict(
        rows(f"SELECT origin, count(*) {FLIGHTS} WHERE {airports} GROUP BY 1")
    )
    whole = pq.read_table("flights.parquet")
    assert page.sample == whole.take(page.numbers)
    assert page.miles == pc.sum(whole["distance"]).as_py()
    assert page.outliers["delay"] == whole["delay"].take(page.outliers["row"])
    assert set(page.outliers["file"].to_pylist()) == {"examples/flights.parquet"}
    assert page.worst["delay"].to_pylist() == sorted(whole["delay"].to_pylist(), reverse=True)[:10]
    months = rows("SELECT date_trunc('month', day), sum(amount) FROM 'sales.parquet' GROUP BY 1")
    assert page.monthly["total"].to_pylist() == [total for _, total in months]
    repeated = f"SELECT date, origin {FLIGHTS} GROUP BY ALL HAVING count(*) > 1"
    assert len(page.duplicates) == len(rows(repeated)) > 0
    assert sorted(page.both_ways) == rows(
        f"SELECT destination {FLIGHTS} WHERE origin = 'SEA' "
        f"INTERSECT SELECT origin {FLIGHTS} WHERE destination = 'SEA'"
    )

    assert pq.read_schema("metric.parquet").names == ["date", "delay", "airport", "km"]
    assert rows("FROM 'routes.parquet'") == rows(f"SELECT DISTINCT origin, destination {FLIGHTS}")
    assert pq.read_schema("for_spark.parquet").field("date").type == pa.timestamp("us")
    assert rows("FROM 'small.parquet'") == rows("FROM 'sales.parquet'")
    assert os.path.getsize("small.parquet") < os.path.getsize("sales.parquet")
    assert pq.read_table("tuned.parquet") == whole.sort_by("date")

    assert "Notes" in examples.run_shell()
    late = rows(f"{FLIGHTS} WHERE delay > 300")
    assert rows("FROM 'late.csv'") == rows("FROM 'late.parquet'") == late
    assert count("FROM 'late.jsonl'") == len(late)
    assert pq.read_schema("late.parquet").field("delay").type == pa.int32()
    assert pq.read_table("by_date.parquet") == whole.sort_by("date")
    assert rows("SELECT day, product, amount FROM 'by_product/*/*.parquet'") == rows(
        "FROM 'sales.parquet'"
    )
    assert Path("by_product/product=oak").is_dir() and len(os.listdir("shards")) == 3
    assert pq.read_table("combined.parquet") == whole
    assert pq.read_table("by_destination.parquet") == whole.sort_by("destination")


@examples_of("reading.md")
def test_reading(examples):
    page = examples.run_python()
    expected = count(f"{FLIGHTS} WHERE origin = 'SEA'")
    assert page.late.count() == len(examples.run_shell().splitlines()) == expected
    assert len(page.frugal.to_arrow()) == count(FLIGHTS)


@examples_of("python.md")
def test_python(examples):
    page = examples.run_python()
    assert page.table.num_rows == page.late.count() == sum(page.counts) > 0


@examples_of("integrations.md")
def test_integrations(examples):
    page = examples.run_python()
    assert page.worst.rows() == page.same
    assert len(page.frame) == page.worst["len"].sum() == page.written.rows > 0
    assert len(page.written.files) >= len(page.worst) and page.longest > 300


@examples_of("pyarrow.md")
def test_pyarrow(examples):
    page = examples.run_python()
    assert (
        page.late.num_rows == count("FROM 'late.parquet'") == count(f"{FLIGHTS} WHERE delay > 300")
    )
    assert page.longest == max(page.first["delay"].to_pylist()) and len(page.first) == 10


@examples_of("format.md")
def test_format(examples):
    assert "timestamp[us]" in examples.run_shell()


@examples_of("lakes.md")
def test_lakes(examples):
    rows = pa.table({"id": [1, 2, 3], "k": [1, 1, 1]})
    orders = lakes.Delta(Path("orders").absolute(), rows.schema)
    file = orders.add(rows)
    orders.commit()
    orders.delete(file, [1])
    orders.commit()
    shown = examples.run_python()
    assert (shown.late["id"].to_pylist(), shown.first, shown.then) == ([1, 3], 3, 2)
    assert "\n3\n2\n" in examples.run_shell()


@examples_of("commit-record.md")
def test_commit_record(examples):
    lamella.write(EVENTS, "events/")
    pq.write_table(EVENTS, "events/void.parquet")
    Path("events/_lamella_commit").write_text("lamella-commit 1\nadd void.parquet\n")
    examples.run_shell()
    assert os.listdir("events") == ["part-00000.parquet"]


@examples_of("command.md")
def test_command(examples, s3):
    assert examples.run_shell({"s3://lake": f"s3://{s3.name}"})
    assert count("FROM 'delays.csv'") == count(
        "FROM (SELECT DISTINCT origin FROM 'examples/flights.parquet')"
    )
    assert "<html" in Path("scan.html").read_text()
    assert len(s3.files()) == len(EVENTS["day"].unique())


@examples_of("converting.md")
def test_converting(examples):
    examples.run_shell()
    assert pq.read_table("trips.parquet")["zip"].to_pylist() == ["150", "151", "152"]
    assert rows("SELECT status FROM 'events/day=2024-03-01/*.parquet'") == [(200,)]
    examples.run_python()
    assert pq.read_table("trips.parquet")["zip"].to_pylist() == [150, 151, 152]


@examples_of("datasets.md")
def test_datasets(examples, s3):
    s3.put("events/a.parquet", pyarrow_bytes(EVENTS))
    today = EVENTS[3:].set_column(2, "status", [[200]])
    page = examples.run_python({"s3://logs": f"s3://{s3.name}"}, events=EVENTS, today=today)
    assert page.errors.to_arrow()["time"].to_pylist() == [3, 1]
    assert page.logs.scan().count() == EVENTS.num_rows
    assert (page.result.rows, page.result.removed_rows) == (1, 2)
    left = duckdb.read_parquet("events/*/*", union_by_name=True).select("user_id, status, channel")
    assert left.order("ALL").fetchall() == [(7, 500, None), (9, 200, "web"), (9, 200, None)]
    assert len(list(Path("events").glob("*/*"))) == 2
    assert examples.run_shell().startswith("1\nNo row")


@examples_of("filters.md")
def test_filters(examples):
    condition = "origin IN ('SEA', 'PDX') AND delay > 60 AND date >= '2001-03-01'"
    expected = count(f"FROM 'flights.parquet' WHERE {condition}")
    assert examples.run_python().late.count() == int(examples.run_shell()) == expected > 0


def test_errors_in_filters():
    flight = {"origin": ["SEA"], "delay": [1200], "distance": [2_000_000]}
    kinds = pa.schema({"origin": pa.string(), "delay": pa.int32(), "distance": pa.int32()})
    unknown, overflow = blocks("filters.md", "")
    for shown in (unknown, overflow):
        with pytest.raises(lamella.InvalidArgument) as error:
            where = shown.splitlines()[1].strip()
            lamella.scan(pyarrow_bytes(pa.table(flight, kinds)), where=where).to_arrow()
        assert shown.strip() in str(error.value)


@examples_of("queries.md")
def test_queries(examples):
    page = examples.run_python()
    assert page.best.to_arrow() == page.same.to_arrow()
    assert len(page.ranked) == page.totals.count() > 0
    examples.run_shell()
    expected = rows("SELECT product, sum(amount) FROM 'sales.parquet' GROUP BY 1")
    assert rows("FROM 'totals.parquet'") == expected


@examples_of("remote.md")
def test_remote(examples, s3, nginx):
    (nginx.root / "trips.parquet").write_bytes(pyarrow_bytes(TRIPS))
    s3.put("trips/a.parquet", pyarrow_bytes(TRIPS))
    urls = {
        "https://example.com": nginx.url,
        "http://localhost:9000": s3.endpoint,
        "s3://bucket": f"s3://{s3.name}",
    }
    page = examples.run_python(urls, table=TRIPS)
    assert page.fares.to_arrow() == TRIPS.filter(pc.field("city") == "Oslo").select(["fare"])
    assert page.trips.to_arrow() == lamella.scan(s3.get("out.parquet")).to_arrow() == TRIPS


@examples_of("clouds.md")
def test_clouds(examples, s3, monkeypatch):
    s3.put("trips/a.parquet", pyarrow_bytes(TRIPS))
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "outranked")
    lease = SimpleNamespace(
        key=s3.options["access_key"], secret=s3.options["secret_key"], end=2**32
    )
    vault = SimpleNamespace(lease=lambda role: lease)
    page = examples.run_python({"s3://bucket": f"s3://{s3.name}"}, vault=vault)
    assert page.trips.to_arrow() == TRIPS


@examples_of("safety.md")
def test_safety(examples):
    examples.run_python(upload="flights.parquet")
    with pytest.raises(lamella.LimitExceeded, match="footer_bytes"):
        large = TRIPS.replace_schema_metadata({"padding": "x" * (8 << 20)})
        examples.run_python(upload=pyarrow_bytes(large))


@examples_of("tools.md")
def test_tools(examples):
    copies = {"all.parquet": "parts/*.parquet", "by_user.parquet": "events.parquet"}
    for run in (examples.run_shell, examples.run_python):
        run()
        for copy, source in copies.items():
            assert rows(f"FROM '{copy}'") == rows(f"FROM '{source}'")
            os.remove(copy)


def test_training_without_torch_or_ray():
    needs_more = re.compile(r"^import lamella\.(torch|ray)$", re.MULTILINE)
    names = {}
    exec("".join(filterfalse(needs_more.search, blocks("training.md", "python"))), names)
    page = SimpleNamespace(**names)
    assert page.row_count == count(f"{FLIGHTS} WHERE distance > 100")
    assert page.matrix.shape == (32, 8) and (page.matrix == page.tensor).all()
    assert [share.row_count for share in page.shares] == [count(FLIGHTS) // 4] * 4


@pytest.mark.slow
@pytest.mark.usefixtures("torch", "ray_cluster")
@examples_of("training.md")
def test_training(examples):
    page = examples.run_python()
    assert [(page.total_delay,)] == rows(f"SELECT sum(delay) {FLIGHTS}")
    assert page.late_count == count(f"{FLIGHTS} WHERE delay > 300")


@examples_of("variant.md")
def test_variant(examples):
    users = ['{"id": 7, "name": "Ada"}, "tags": ["new"]', '{"id": 8}', '"nobody"']
    Path("events.jsonl").write_text("".join(f'{{"payload": {{"user": {u}}}}}\n' for u in users))
    assert re.search("Ada.*new", examples.run_shell())
    assert examples.run_python().users["id"].to_pylist() == [7, 8, None]


@examples_of("writing.md")
def test_writing(examples):
    costly = TRIPS.filter(pc.field("fare") > 50)
    examples.run_shell()
    assert pq.read_table("costly.parquet") == costly
    os.remove("costly.parquet")
    examples.run_python(table=TRIPS, schema=TRIPS.schema, batches=TRIPS.to_batches(1))
    assert pq.read_table("costly.parquet") == costly
    assert pq.read_table("log.parquet") == TRIPS


@pytest.mark.parametrize("page", sorted(PAGES.keys() - {INSTALLING}))
def test_no_example_is_left_out(page):
    assert page in TESTED_PAGES or not Examples(page).not_run

    # The C++ ones are run by a test that holds a copy of each.
    copies = "".join((PROJECT / "tests/cpp/manual/examples_test.cpp").read_text().split())
    for code in blocks(page, "cpp"):
        for paragraph in re.sub(r"#include .*", "", code).split("\n\n"):
            assert "".join(paragraph.split()) in copies


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("name", PAGES)
def test_links_lead_somewhere(name):
    page = PAGES[name]
    assert name == "README.md" or f"(docs/{name})" in PAGES["README.md"].read_text()
    for path, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"
