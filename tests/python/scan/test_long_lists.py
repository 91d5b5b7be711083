"""Long lists, such as embeddings: finding their rows, writing them, and giving them to NumPy."""

import io

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lamella
from support.files import pyarrow_bytes

ROWS, WIDTH = 3000, 300
MATRIX = np.random.default_rng(0).random((ROWS, WIDTH), "f4")
FIXED = pa.FixedSizeListArray.from_arrays(MATRIX.ravel(), WIDTH)
HOLES = pa.array(np.arange(ROWS) % 700 == 3)


def lists_of(lengths, **options):
    offsets = np.r_[0, np.cumsum(lengths)].astype("i4")
    return pa.ListArray.from_arrays(offsets, MATRIX.ravel()[: offsets[-1]], **options)


COLUMNS = {
    "fixed": FIXED,
    "fixed with nulls": pa.FixedSizeListArray.from_arrays(MATRIX.ravel(), WIDTH, mask=HOLES),
    "fixed of fixed": pa.FixedSizeListArray.from_arrays(
        pa.FixedSizeListArray.from_arrays(MATRIX.ravel(), 100), 3
    ),
    "fixed in a struct": pa.StructArray.from_arrays([np.arange(ROWS), FIXED], ["n", "e"]),
    "equal": lists_of([WIDTH] * ROWS),
    "equal on average": lists_of([WIDTH - 100] * (ROWS // 2) + [WIDTH + 100] * (ROWS // 2)),
    "ragged": lists_of(np.arange(ROWS) % 500),
}
LAYOUTS = [
    {"compression": "none"},
    {"compression": "snappy"},
    {"compression": "zstd", "data_page_size": 400_000},
    {"compression": "snappy", "data_page_version": "2.0"},
]


@pytest.mark.parametrize("layout", LAYOUTS, ids=str)
@pytest.mark.parametrize("name", COLUMNS)
def test_rows_are_found_in_pages_that_do_not_count_them(name, layout):
    table = pa.table({"e": COLUMNS[name]})
    data = pyarrow_bytes(table, use_dictionary=False, **{"data_page_size": 200_000} | layout)
    assert lamella.scan(data, threads=4, memory_limit="16MiB").to_arrow() == table
    for rows in ([ROWS - 1], range(1, ROWS, 599), range(2000, 2700)):
        assert lamella.scan(data, rows=rows).to_arrow() == table.take(list(rows))


@pytest.mark.parametrize(("name", "share"), [("fixed", 0.1), ("equal", 0.2), ("ragged", 0.25)])
def test_earlier_pages_are_not_read_whole(name, share):
    layout = {"compression": "none", "use_dictionary": False, "data_page_size": 200_000}
    data = pyarrow_bytes(pa.table({"e": COLUMNS[name]}), **layout)
    report = lamella.scan(data, rows=[ROWS - 1]).explain().to_dict()
    assert report["bytes_read"] < share * len(data)


@pytest.mark.parametrize("name", COLUMNS)
def test_pyarrow_reads_what_is_written_from_slices(name):
    column = COLUMNS[name]
    table = pa.table({"e": pa.chunked_array([column[5:900], column[1201:]])})
    lamella.write(table, file := io.BytesIO())
    assert pq.read_table(file) == table


@pytest.mark.parametrize("name", ["fixed", "equal", "fixed of fixed"])
def test_lists_of_one_length_are_a_matrix_without_a_copy(name):
    scan = lamella.scan(pyarrow_bytes(pa.table({"e": COLUMNS[name]})), batch_rows=1000)
    _, batch, _ = scan.batches()
    expected = MATRIX[1000:2000].reshape((1000, 3, 100) if name == "fixed of fixed" else (1000, -1))
    elements = batch.to_arrow()["e"].flatten(recursive=True).to_numpy()
    column = batch.column("e")
    for matrix in (batch.to_numpy()["e"], np.asarray(column), np.from_dlpack(column)):
        assert np.array_equal(matrix, expected) and matrix.dtype == "f4"
        assert np.shares_memory(matrix, elements) and not matrix.flags.writeable


@pytest.mark.parametrize("axes", [(0, 1, 2, 3), (0, 3, 1, 2)], ids=["in order", "permuted"])
def test_a_fixed_shape_tensor_keeps_its_shape(axes):
    expected = MATRIX[:4].reshape(4, 3, 10, 10).transpose(axes)
    layout = pa.fixed_shape_tensor(pa.float32(), [3, 10, 10], permutation=np.array(axes[1:]) - 1)
    holed = pa.FixedSizeListArray.from_arrays(MATRIX[:4].ravel(), WIDTH, mask=HOLES[:4])
    table = pa.table({"e": layout.wrap_array(FIXED[:4]), "holed": layout.wrap_array(holed)})
    (batch,) = lamella.scan(pyarrow_bytes(table)).batches()
    for tensor in (batch.to_numpy()["e"], np.from_dlpack(batch.column("e"))):
        assert np.array_equal(tensor, expected)
        assert np.shares_memory(tensor, batch.to_arrow()["e"].storage.values.to_numpy())
    rows = batch.column(-1).to_numpy()
    assert np.array_equal(np.stack(rows[:3]), expected[:3]) and rows[3] is np.ma.masked


@pytest.mark.parametrize("layout", ['{"shape": [7]}', '{"shape": 300}', "[]", "{"])
def test_a_tensor_of_a_false_shape_is_refused(layout):
    notes = {"ARROW:extension:name": "arrow.fixed_shape_tensor", "ARROW:extension:metadata": layout}
    table = pa.table([FIXED[:2]], pa.schema([pa.field("e", FIXED.type, metadata=notes)]))
    (batch,) = lamella.scan(pyarrow_bytes(table)).batches()
    with pytest.raises(lamella.Unsupported, match="does not fit its metadata"):
        batch.to_numpy()


def test_other_columns_are_no_tensors():
    reasons = {"ragged": "differ in length", "texts": "neither numbers"}
    columns = {
        "ragged": [[1], [2, 3]],
        "null list": [[1], None],
        "null element": [[1, None], [2, 3]],
        "texts": [["a"], ["b"]],
    }
    _, batch = lamella.scan([pyarrow_bytes(pa.table(columns))] * 2, batch_rows=2).batches()
    for name, values in columns.items():
        array = batch.to_numpy()[name]
        assert [None if row is np.ma.masked else row.tolist() for row in array] == values
        assert array.ndim == (2 if name == "null element" else 1)
        with pytest.raises(BufferError, match=f"{name}.*{reasons.get(name, 'holds a null')}"):
            np.from_dlpack(batch.column(name))
    with pytest.raises(lamella.InvalidArgument, match="has nulls"):
        np.asarray(batch.column(2))


def test_a_consumer_of_early_dlpack_is_served():
    class Early:
        def __dlpack__(self, **request):
            return batch.column(0).__dlpack__()

    (batch,) = lamella.scan(pyarrow_bytes(pa.table({"e": FIXED[:3]}))).batches()
    assert np.array_equal(np.from_dlpack(Early()), MATRIX[:3])
