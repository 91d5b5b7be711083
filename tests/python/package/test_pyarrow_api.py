"""The same scripts give equal results with `pyarrow.parquet` and with `lamella.parquet`."""

import datetime as dt
import inspect
import io
import json
import math
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet
import pytest

import lamella
import lamella.parquet

ROWS = 100
TABLE = pa.table(
    {
        "id": range(ROWS),
        "city": [["Oslo", "Lima", None, 'é,"\\x'][n % 4] for n in range(ROWS)],
        "fare": pa.array([None if n % 7 == 0 else n / 10 for n in range(ROWS)], pa.float32()),
        "flag": [n > 70 for n in range(ROWS)],
        "big": pa.array([2**64 - 1 - n for n in range(ROWS)], pa.uint64()),
        "money": pa.array([Decimal(n - 50) / 4 for n in range(ROWS)], pa.decimal128(9, 2)),
        "day": [dt.date(1969, 12, 1) + dt.timedelta(n) for n in range(ROWS)],
        "at": pa.array([n * 10**15 + 1 for n in range(ROWS)], pa.timestamp("ns", "Asia/Tokyo")),
        "local": pa.array([n * 1000 for n in range(ROWS)], pa.timestamp("us")),
        "clock": pa.array([n * 1500 for n in range(ROWS)], pa.time32("ms")),
        "span": pa.array([(n - 9) * 10**7 + 1 for n in range(ROWS)], pa.duration("ms")),
        "raw": [bytes([n * 2, 92, 255]) for n in range(ROWS)],
        "tags": [[n, None][: n % 3] for n in range(ROWS)],
        "point": [{"x": -float(n), "y": str(n)} for n in range(ROWS)],
    },
    metadata={"origin": "tests"},
)
FRAME = pd.DataFrame({"a": [3, 1, 2], "b": list("xyz")}, index=pd.Index([9, 8, 7], name="key"))
SCRIPTS = []


def script(function):
    SCRIPTS.append(function)
    return function


def sample(path, table=TABLE):
    """Writes with pyarrow, for the scripts that only read."""
    pyarrow.parquet.write_table(table, path, row_group_size=30)
    return path


def chunks(path, *attributes):
    footer = pyarrow.parquet.read_metadata(path)
    groups = map(footer.row_group, range(footer.num_row_groups))
    return [
        [group.num_rows, *(getattr(group.column(i), name) for name in attributes for i in (0, 1))]
        for group in groups
    ]


@script
def reading(pq, path):
    sample(path)
    yield pq.read_table(path)
    yield pq.read_table(str(path), columns=["point.x", "tags", "id"], use_threads=False)
    yield pq.read_table(path, columns=[]).num_rows
    yield pq.read_table(path, memory_map=True), pq.ParquetFile(path, memory_map=True).read()
    yield pq.read_table(pa.BufferReader(path.read_bytes()), columns=["city"])
    yield pq.read_table(
        [path, sample(path.with_suffix(".2"))], columns=["id"], page_checksum_verification=True
    )
    yield pq.read_table(path, schema=pa.schema({"id": pa.int32(), "absent": pa.string()}))
    coded = pq.read_table(path, read_dictionary=["city", "id"])
    yield coded.schema, coded.to_pylist()
    yield pq.read_schema(path), pq.read_schema(path).metadata, pq.read_table(path).schema.metadata


@script
def dictionaries(pq, path):
    words = pa.array(["b", None, "a"], pa.large_string())
    sample(path, pa.table({"large": words, "coded": words.cast(pa.string()).dictionary_encode()}))
    yield pq.read_table(path, read_dictionary=["large"])
    bounds = pq.read_metadata(path).row_group(0).column(1).statistics
    yield bounds.min, bounds.max


@script
def doubles_are_not_rounded(pq, path):
    sample(path, pa.table({"x": [0.1, pa.scalar(0.1, pa.float32()).as_py(), None]}))
    for operator in ("in", "not in"):
        yield pq.read_table(path, filters=[("x", operator, [0.1])])


@script
def filtering(pq, path):
    sample(path)
    for filters in [
        [("id", ">=", 40), ("city", "in", ["Oslo", None])],
        [[("fare", "<", 1)], [("day", "=", dt.date(1970, 2, 1)), ("money", "!=", Decimal(1))]],
        (pc.field("id") > 90) | pc.field("point", "y").isin(["3", "4"]),
        (pc.field("id") < 50) & (pc.utf8_length(pc.field("city")) == 4),
        pc.field("id") > 1000,
        [("fare", "in", [0.1, 0.5, 1e300])],
        [("fare", "not in", [0.1, None])],
        ~pc.field("fare").isin([0.3]),
        [("id", "in", [3.0])],
    ]:
        yield pq.read_table(path, columns=["at", "id"], filters=filters)


@script
def footers(pq, path):
    footer = pq.read_metadata(sample(path))
    names = ["num_rows", "num_columns", "num_row_groups", "created_by", "serialized_size"]
    yield [getattr(footer, name) for name in names], footer.metadata
    yield footer.schema.names, footer.schema.to_arrow_schema(), footer.schema.column(12).path
    for group in map(footer.row_group, range(footer.num_row_groups)):
        yield group.num_rows, group.num_columns, group.total_byte_size
        for chunk in map(group.column, range(group.num_columns)):
            described = vars(lamella.parquet.read_metadata(path).row_group(0).column(0))
            yield {name: getattr(chunk, name) for name in described if name != "statistics"}
            bounds = chunk.statistics
            yield bounds.has_min_max, bounds.null_count, bounds.num_values, bounds.physical_type
            yield [(type(bound), bound) for bound in (bounds.min, bounds.max)]
    with pytest.raises(IndexError):
        footer.row_group(4)


@script
def annotations(pq, path):
    kinds = [pa.uint8(), pa.uuid(), pa.json_(), pa.float16(), pa.null(), pa.time64("ns")]
    sample(path, pa.schema(zip("abcdef", kinds, strict=True)).empty_table())
    for column in pq.read_metadata(path).schema:
        yield column.logical_type.type, str(column.logical_type), column.logical_type.to_json()
    footer = pq.read_metadata(sample(path))
    for i, column in enumerate(footer.schema):
        logical = column.logical_type
        yield logical.type, footer.row_group(0).column(i).statistics.logical_type.type
        # pyarrow adds two flags of its own to a timestamp's parameters.
        yield str(logical).partition(", is_from")[0].rstrip(")")
        yield list(json.loads(logical.to_json()).items())[:3]
    for version in ("1.0", "2.4", "2.6"):
        pyarrow.parquet.write_table(TABLE.select(["id"]), path, version=version)
        yield pq.read_metadata(path).format_version


@script
def row_groups(pq, path):
    with pq.ParquetFile(sample(path)) as file:
        yield file.num_row_groups, file.schema_arrow, file.metadata.num_rows, file.closed
        yield file.read(), file.read(["fare", "id"])
        yield file.read_row_group(3), file.read_row_group(1, columns=["city"])
        yield file.read_row_groups([2, 0, 1, 1], ["id"]), file.read_row_groups([], ["id"])
        yield list(file.iter_batches(batch_size=45))
        yield list(file.iter_batches(25, row_groups=[1, 3], columns=["tags"]))
    yield file.closed


@script
def frames(pq, path):
    pq.write_table(pa.Table.from_pandas(FRAME), path)
    for table in [
        pq.read_table(path),
        pq.read_table(path, columns=["b"]),
        pq.read_pandas(path, ["b"], filters=[("a", "<", 3)]),
        pq.ParquetFile(path).read_row_group(0, ["a"], use_pandas_metadata=True),
    ]:
        yield table, table.to_pandas().to_dict("tight")


@script
def writing(pq, path):
    for arguments in [
        {},
        {"row_group_size": 33, "compression": "ZSTD", "compression_level": 5},
        {"compression": None, "data_page_version": "1.0", "write_page_index": True},
    ]:
        pq.write_table(TABLE, path, **arguments)
        yield pyarrow.parquet.read_table(path), chunks(path, "compression", "num_values")
        yield pyarrow.parquet.read_schema(path).metadata
    encodings = {"id": "DELTA_BINARY_PACKED"}
    pq.write_table(TABLE, path, use_dictionary=False, column_encoding=encodings)
    yield [set(listed) - {"RLE"} for listed in chunks(path, "encodings")[0][1:]]
    pq.write_table(TABLE, path, coerce_timestamps="ms", allow_truncated_timestamps=True)
    yield pyarrow.parquet.read_table(path)
    with pytest.raises(ValueError):
        pq.write_table(TABLE, path, coerce_timestamps="ms")
    pq.write_table(TABLE[:0], path)
    yield pq.read_table(path)


@script
def writing_to_memory(pq, path):
    file, sink = io.BytesIO(), pa.BufferOutputStream()
    pq.write_table(TABLE, file)
    pq.write_table(TABLE, sink)
    yield (
        pq.read_table(file),
        pq.read_table(sink.getvalue()),
        pq.ParquetFile(file).metadata.num_rows,
    )


@script
def writing_in_parts(pq, path):
    with pq.ParquetWriter(path, TABLE.schema, compression="gzip") as writer:
        writer.write_table(TABLE[:10])
        writer.write_batch(TABLE.to_batches()[0], row_group_size=60)
        with pytest.raises(ValueError):
            writer.write_table(TABLE.select(["id"]))
        writer.write(TABLE[95:])
    yield writer.is_open, pyarrow.parquet.read_table(path), chunks(path, "compression")


@script
def partitions(pq, path):
    rows = pa.table({"n": range(6), "year": [2023, 2024] * 3, "city": ["a b", "a/c", "z"] * 2})
    pq.write_to_dataset(rows, path, partition_cols=["year", "city"])
    yield sorted(str(file.parent.relative_to(path)) for file in path.rglob("*.parquet"))
    yield pq.read_table(path), pq.read_table(path, partitioning=None)
    for year in (2024, 1900):
        found = pq.read_table(path, columns=["city", "n"], filters=[("year", "=", year)])
        yield found.schema, found.to_pylist()
    pq.write_to_dataset(rows, path, ["year", "city"])
    pq.write_to_dataset(rows[:1], path, ["year", "city"], existing_data_behavior="delete_matching")
    yield sorted(pq.read_table(path)["n"].to_pylist())
    with pytest.raises((ValueError, OSError)):
        pq.write_to_dataset(rows, path, ["year", "city"], existing_data_behavior="error")
    for behavior in ("error", None, "delete_matching"):
        pq.write_to_dataset(
            rows, path.with_name(f"{path.name}-flat"), existing_data_behavior=behavior
        )
        yield pq.read_table(path.with_name(f"{path.name}-flat"))


@pytest.mark.parametrize("run", SCRIPTS, ids=lambda run: run.__name__)
def test_a_script_gives_equal_results(run, tmp_path):
    expected = list(run(pyarrow.parquet, tmp_path / "theirs"))
    got = list(run(lamella.parquet, tmp_path / "ours"))
    assert expected
    for step, pair in enumerate(zip(got, expected, strict=True)):
        assert pair[0] == pair[1], step


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("version", "1.0"),
        ("flavor", "spark"),
        ("compression", {"id": "gzip"}),
        ("compression_level", {"id": 3}),
        ("write_statistics", False),
        ("write_page_index", False),
        ("use_dictionary", ["point.x"]),
        ("use_deprecated_int96_timestamps", True),
        ("bloom_filter_options", {"id": {"fpp": 0.5}}),
        ("filesystem", object()),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(tmp_path, name, value):
    with pytest.raises(lamella.Unsupported, match=f"honour {name}:"):
        lamella.parquet.write_table(TABLE, tmp_path / "t", **{name: value})
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("call", ["read_table", "ParquetFile", "write_table", "write_to_dataset"])
def test_no_argument_of_pyarrow_is_ignored(tmp_path, call):
    """Each argument gets a value that cannot be right, and must raise."""
    source = sample(tmp_path / "t")
    given = [source] if call in ("read_table", "ParquetFile") else [TABLE, tmp_path / "out"]
    parameters = list(inspect.signature(getattr(pyarrow.parquet, call)).parameters.values())
    for parameter in parameters[len(given) :]:
        with pytest.raises(lamella.Error):
            getattr(lamella.parquet, call)(*given, **{parameter.name: math.pi})
