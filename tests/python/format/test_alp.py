"""ALP is read as the specification and the public files have it, and pyarrow reads ours."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq
import pytest

import lamella
from support import alp
from support.craft import data_page, leaf, one_column
from support.encodings import double, int32
from support.random_data import pick, seeds
from support.reading import matches, read, read_every_way
from support.spec import REQUIRED, Encoding, Type
from support.writing import random_options, rechunk, write

FLOAT, DOUBLE = np.dtype("float32"), np.dtype("float64")
both_widths = pytest.mark.parametrize("dtype", [FLOAT, DOUBLE], ids=str)


def file_of(page, count, dtype=DOUBLE):
    physical = Type.FLOAT if dtype == FLOAT else Type.DOUBLE
    return one_column(leaf("x", physical, REQUIRED), data_page(page, count, Encoding.ALP))


def assert_same_bits(column, expected):
    if isinstance(expected, pa.ChunkedArray):
        assert column.is_null().equals(expected.is_null())
        column, expected = column.drop_null(), expected.drop_null().to_numpy()
    unsigned = f"u{expected.itemsize}"
    np.testing.assert_array_equal(column.to_numpy().view(unsigned), expected.view(unsigned))


def test_the_public_files_have_their_values(corpus):
    paths = sorted((corpus / "alp").glob("*.parquet"))
    assert len(paths) >= 8
    for path in paths:
        table = read(path)
        twin = path.with_name(path.stem.replace("_java", "") + "_expect.csv")
        types = pyarrow.csv.ConvertOptions(column_types=table.schema)
        expected = pyarrow.csv.read_csv(twin, convert_options=types)
        for column, wanted in zip(table.columns, expected.columns, strict=True):
            assert_same_bits(column, wanted)
        assert "ALP" in lamella.inspect(path).to_dict()["columns"][0]["encodings"]
        assert lamella.verify(path).ok


def test_the_example_of_the_specification():
    vector = alp.Vector([11665, 11665, 21665, 0], 15, 3335, 4, 3, {1: double(np.nan)})
    assert len(vector.encoded(DOUBLE)) == 31
    column = read(file_of(alp.page([vector], DOUBLE), 4))["x"]
    assert_same_bits(column, np.array([1500, np.nan, 2500, 333.5]))


@both_widths
def test_every_bit_width(dtype):
    rng = np.random.default_rng(1)
    vectors = [alp.random_vector(rng, dtype, 64, w) for w in range(8 * dtype.itemsize + 1)]
    expected = np.concatenate([vector.values(dtype) for vector in vectors])
    assert_same_bits(
        read(file_of(alp.page(vectors, dtype, 6), len(expected), dtype))["x"], expected
    )


@both_widths
@pytest.mark.parametrize("log_size", [3, 5, 10, 13, 15])
def test_any_selection_of_vectors_of_any_size(dtype, log_size):
    rng, count = np.random.default_rng(log_size), 4500
    vectors = alp.random_vectors(rng, dtype, count, log_size)
    file = bytes(file_of(alp.page(vectors, dtype, log_size), count, dtype))
    expected = np.concatenate([vector.values(dtype) for vector in vectors])
    assert_same_bits(read(file)["x"], expected)
    in_runs = np.arange(count) // rng.integers(3, 700) % 3 == 1
    for mask in (rng.random(count) < 0.002, rng.random(count) < 0.5, in_runs):
        rows = np.flatnonzero(mask)
        for selection in ("runs", "bitmap"):
            assert_same_bits(read(file, rows=rows, selection=selection)["x"], expected[rows])


@pytest.mark.parametrize("selection", ["runs", "bitmap"])
def test_a_vector_without_a_selected_row_is_not_looked_at(selection):
    vectors = [alp.Vector(list(range(8)), 3, 10 * i, exponent=99 * (i == 1)) for i in range(3)]
    file = file_of(alp.page(vectors, DOUBLE, 3), 24)
    assert read(file, rows=[1, 7, 16, 18], selection=selection)["x"].to_pylist() == [1, 7, 20, 22]
    with pytest.raises(lamella.CorruptData, match="ALP vector 1 cannot have exponent 99"):
        read(file, rows=[1, 8], selection=selection)


@pytest.mark.parametrize(
    ("at", "replacement", "error", "words"),
    [
        (0, b"\1", lamella.Unsupported, "unknown ALP mode 1"),
        (1, b"\1", lamella.Unsupported, "unknown integer encoding 1"),
        (2, b"\2", lamella.CorruptData, "cannot hold 2^2 values"),
        (2, b"\x10", lamella.CorruptData, "cannot hold 2^16 values"),
        (3, int32(-1), lamella.CorruptData, "counts -1 values"),
        (3, int32(2**31 - 1), lamella.CorruptData, "counts 2147483647 values"),
        (3, int32(9), lamella.CorruptData, "end before the last value"),
        (7, int32(4), lamella.CorruptData, "cannot lie from offset 4"),
        (11, int32(-1), lamella.CorruptData, "cannot lie from offset 8 to 4294967295"),
        (11, int32(35), lamella.CorruptData, "needs 26 bytes, but has 27"),
        (15, b"\x13", lamella.CorruptData, "exponent 19"),
        (16, b"\1", lamella.CorruptData, "exponent 0 and factor 1"),
        (17, b"\x09", lamella.CorruptData, "with 9 exceptions"),
        (27, b"\x41", lamella.CorruptData, "of 65 bits"),
        (31, b"\x08", lamella.CorruptData, "an exception at position 8"),
        (53, b"\x40", lamella.CorruptData, "vector 1 needs 29 bytes, but has 14"),
    ],
)
def test_a_damaged_page_is_refused(at, replacement, error, words):
    vectors = [alp.Vector([1] * 8, 3, exceptions={2: double(0.5)}), alp.Vector([0, 1], 1)]
    page = bytearray(alp.page(vectors, DOUBLE, 3))
    assert len(read(file_of(bytes(page), 10))) == 10
    page[at : at + len(replacement)] = replacement
    with pytest.raises(error) as raised:
        read(file_of(bytes(page), 10))
    assert words in str(raised.value)
    assert (raised.value.column, raised.value.page) == ("x", 0)
    assert words in lamella.verify(bytes(file_of(bytes(page), 10))).faults[0].message


def test_a_page_that_is_cut_anywhere_is_refused():
    page = alp.page(
        [alp.Vector([1] * 8, 3), alp.Vector([0], 1, exceptions={0: bytes(8)})], DOUBLE, 3
    )
    for size in range(len(page)):
        with pytest.raises(lamella.CorruptData):
            read(file_of(page[:size], 9))


def test_only_floats_and_doubles_can_be_alp(tmp_path):
    page = data_page(alp.page([alp.Vector([0], 0)], DOUBLE), 1, Encoding.ALP)
    with pytest.raises(lamella.CorruptData, match="cannot hold"):
        read(one_column(leaf("x", Type.INT64, REQUIRED), page))
    for type_ in ("int64", "float16"):
        with pytest.raises(lamella.InvalidArgument, match="float32 and float64"):
            write({"x": np.zeros(1, type_)}, tmp_path / "f.parquet", encodings={"x": "alp"})


def random_floats(rng, dtype, count):
    """Stretches of decimals of any scale, of any bits, and of values that no integer stands for."""
    info = np.finfo(dtype)
    edges = [np.nan, np.inf, -np.inf, -0.0, 0.0, info.max, info.min, info.smallest_subnormal]
    edges += [sign * 2.0**power for sign in (1, -1) for power in (23, 31, 52, 53, 63)]
    edges += [2.0**52 + 1, 2.0**31 - 128, 2.0**63 - 1024]
    kinds = [
        lambda n: rng.integers(-(10 ** rng.integers(1, 16)), 1000, n) / 10 ** rng.integers(8),
        lambda n: np.sort(rng.integers(10**5, size=n)) / 100,
        lambda n: np.frombuffer(rng.bytes(n * dtype.itemsize), dtype),
        lambda n: rng.choice(edges, n),
        lambda n: np.full(n, pick(rng, edges)),
    ]
    lengths = np.diff(np.sort([0, count, *rng.integers(count, size=5)]))
    return np.concatenate([pick(rng, kinds)(int(n)).astype(dtype) for n in lengths])


@both_widths
@pytest.mark.parametrize("seed", seeds(6))
def test_what_is_written_keeps_every_bit_and_prunes_rightly(dtype, seed, tmp_path):
    rng, path = np.random.default_rng(seed), tmp_path / "f.parquet"
    count = pick(rng, [9, 1024, 5000])
    numbers = random_floats(rng, dtype, count)
    is_null = rng.random(count) < pick(rng, [0, 0.1, 0.999])
    table = pa.table({"x": pa.array(numbers, mask=is_null)})
    options = random_options(rng, count) | {"encodings": {"x": "alp"}}
    file = write(rechunk(rng, table), path, **options, float_order=pick(rng, ["type", "total"]))
    assert all(Encoding.ALP in chunk.meta["encodings"] for chunk in file.chunks)
    assert_same_bits(pq.read_table(path)["x"], table["x"])
    assert_same_bits(read_every_way(path)["x"], table["x"])
    assert lamella.verify(path).ok

    pivot = pick(rng, [0.0, *numbers[np.isfinite(numbers)].tolist()])
    with np.errstate(invalid="ignore"):
        truths = {"<": numbers < pivot, "=": numbers == pivot, ">=": ~(numbers < pivot)}
    for operator, truth in truths.items():
        assert matches(path, f"x {operator} ?", pivot) == np.flatnonzero(truth & ~is_null).tolist()


@pytest.mark.parametrize(("dtype", "most_bits"), [(FLOAT, 22), (DOUBLE, 18)])
def test_decimals_take_little_more_than_their_digits(dtype, most_bits, tmp_path):
    """A hundred thousand values need 17 bits. The number of decimal places changes on the way."""
    rng, path = np.random.default_rng(1), tmp_path / "f.parquet"
    numbers = rng.integers(10**5, size=60 * 1024) / np.repeat([100, 10**5, 1], 20 * 1024)
    file = write({"x": numbers.astype(dtype)}, path, encodings={"x": "alp"}, compression="none")
    assert 8 * file.chunk().meta["total_compressed_size"] / len(numbers) < most_bits


def test_the_elements_of_lists(tmp_path):
    table = pa.table({"x": [[i / 4] * (i % 5) if i % 7 else None for i in range(3000)]})
    path = tmp_path / "f.parquet"
    write(table, path, encodings={"x": "alp"})
    assert pq.read_table(path)["x"].to_pylist() == table["x"].to_pylist()
    wanted = pc.take(table["x"], [3, 1499, 2998]).to_pylist()
    assert read_every_way(path, rows=[3, 1499, 2998])["x"].to_pylist() == wanted
