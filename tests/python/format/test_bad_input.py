"""Bad files and bad requests end in one clear error that names the place."""

import numpy as np
import pyarrow as pa
import pytest

import lamella
from support.craft import (
    build,
    data_page,
    dictionary_page,
    group,
    int_list,
    int_page,
    leaf,
    list_page,
    one_column,
    text,
)
from support.encodings import indices, int32, prefixed
from support.files import written
from support.random_data import pick, random_field, random_table, seeds
from support.random_files import by_pyarrow
from support.random_scans import random_options
from support.reading import read, scan
from support.spec import OPTIONAL, REPEATED, REQUIRED, Codec, Encoding, PageType


@pytest.fixture(scope="module")
def data():
    return bytes(written({"origin": ["SEA", "LAX"], "delay": [1, 2]}))


def test_a_missing_file(tmp_path):
    with pytest.raises(lamella.Error, match=r"absent\.parquet") as raised:
        read(tmp_path / "absent.parquet")
    assert isinstance(raised.value, FileNotFoundError)


@pytest.mark.parametrize("content", [b"", b"PAR1", b"PAR1PAR1", b"a,b\n1,2\n" * 9], ids=len)
def test_a_file_that_is_not_parquet(tmp_path, content):
    path = tmp_path / "other.parquet"
    path.write_bytes(content)
    with pytest.raises(lamella.CorruptData, match="Parquet") as raised:
        read(path)
    assert raised.value.file == str(path)


def test_a_file_cut_anywhere(data):
    for size in range(len(data)):
        with pytest.raises(lamella.CorruptData):
            read(data[:size])


def test_a_file_that_shrinks_after_it_is_opened(tmp_path):
    path = tmp_path / "shrinking.parquet"
    path.write_bytes(bytes(written({"x": np.arange(100_000)})))
    request = scan(path)
    path.write_bytes(b"PAR1")
    with pytest.raises(lamella.Error):
        request.to_arrow()


@pytest.mark.parametrize("length", [0, 2**31 - 1, 2**32 - 1])
def test_an_impossible_footer_length(data, length):
    with pytest.raises(lamella.CorruptData):
        read(data[:-8] + int32(length) + b"PAR1")


def test_a_plaintext_footer_that_is_said_to_be_encrypted(data):
    with pytest.raises(lamella.Unsupported, match="encrypted by the unknown algorithm"):
        read(b"PARE" + data[4:-4] + b"PARE")


@pytest.mark.parametrize("request_", [{"columns": ["dealy"]}, {"where": "dealy > 1"}], ids=str)
def test_an_unknown_column_suggests_the_nearest(data, request_):
    with pytest.raises(lamella.InvalidArgument, match=r"(?s)dealy.*delay"):
        scan(data, **request_)


@pytest.mark.parametrize(
    "where",
    ["delay >", "delay > > 1", "(delay > 1", "origin = 'SEA", "delay = 'soon'", "delay = ?"],
)
def test_a_malformed_filter_is_pointed_at(data, where):
    with pytest.raises(lamella.InvalidArgument, match=r"\^"):
        scan(data, where=where)


def test_rows_past_the_end(data):
    with pytest.raises(lamella.InvalidArgument):
        read(data, rows=[2])
    with pytest.raises(lamella.InvalidArgument):
        lamella.open(data).take([0, 2]).to_arrow()


def with_header(page, **fields):
    page.header.update(fields)
    return page


CODED_PAGE = data_page(indices([0]), 1, Encoding.RLE_DICTIONARY)
DAMAGED_PAGES = {
    "index": data_page(indices([0, 2]), encoding=Encoding.RLE_DICTIONARY, definitions=[1, 1]),
    "index_width": data_page(
        b"\x21\4\0\0\0\0\0", encoding=Encoding.RLE_DICTIONARY, definitions=[1, 1]
    ),
    "level": data_page(int32(1, 2), definitions=[1, 2]),
    "few_levels": data_page(int32(1, 2), 2, definitions=[1]),
    "levels_length": data_page(int32(2**31) + bytes(8), 2),
    "few_values": data_page(int32(1), definitions=[1, 1]),
    "checksum": with_header(int_page([1, 2]), crc=1),
    "long_page": with_header(int_page([1, 2]), compressed_page_size=2**31 - 1),
    "negative_size": with_header(int_page([1, 2]), compressed_page_size=-9),
    "negative_count": int_page([1, 2], num_values=-2),
    "no_data_header": with_header(int_page([1, 2]), type=PageType.DATA_PAGE_V2),
    "v2_levels_length": int_page([1, 2], version=2, definition_levels_byte_length=999),
}


@pytest.mark.parametrize("where", [None, "x > 0"])
@pytest.mark.parametrize("damage", DAMAGED_PAGES)
def test_damage_is_placed(tmp_path, damage, where):
    sound = [dictionary_page(int32(7, 8), 2), int_page([1, 2])]
    path = tmp_path / "damaged.parquet"
    path.write_bytes(bytes(build([leaf("x")], [sound], [[*sound, DAMAGED_PAGES[damage]]])))
    with pytest.raises(lamella.CorruptData) as raised:
        read(path, where=where)
    error = raised.value
    assert (error.file, error.row_group, error.column, error.page) == (str(path), 1, "x", 1)


def test_damage_in_a_dictionary_says_so():
    file = one_column(
        leaf("x", repetition=REQUIRED), with_header(dictionary_page(int32(7), 1), crc=1), CODED_PAGE
    )
    with pytest.raises(lamella.CorruptData, match=r'"x": in the dictionary page, .* checksum'):
        read(file)


@pytest.mark.parametrize(
    "file",
    [
        one_column(text("s", REQUIRED), data_page(int32(2**31 - 1) + b"abc", 1)),
        one_column(text("s", REQUIRED), CODED_PAGE),
        one_column(text("s", REQUIRED), dictionary_page(prefixed(b"a"), 2**31 - 1), CODED_PAGE),
        one_column(leaf("x"), int_page([1, 2]), codec=Codec.SNAPPY),
        one_column(int_list("l"), list_page([1, 2], [1, 0])),
        build([leaf("a"), leaf("b")], [[int_page([1, 2])], [int_page([1])]]),
        build([leaf("a"), int_list("l")], [[int_page([1, 2])], [list_page([1, 2], [0, 1])]]),
    ],
    ids=[
        "string_length",
        "no_dictionary",
        "dictionary_count",
        "not_compressed",
        "starts_inside_a_row",
        "short_column",
        "short_list_column",
    ],
)
def test_damaged_chunks(file):
    with pytest.raises(lamella.CorruptData) as raised:
        read(file)
    assert raised.value.column


@pytest.mark.parametrize(
    ("groups", "place"), [(1, 'row group 0, column "l"'), (3, 'column "l".*row groups 0 to 2')]
)
def test_leaves_that_disagree_on_their_lists(groups, place):
    lists = [[{"a": 1, "b": 1}] * 3, [{"a": 1, "b": 1}]] * groups
    file = written({"l": lists}, group_rows=2, write_page_index=False)
    other = written({"l": [[{"a": 1, "b": 1}], [{"a": 1, "b": 1}]]}, write_page_index=False)
    extent = other.chunk(1).extent
    offset = file.append(other.body[extent.start : extent.stop])
    file.chunk(1).meta.update(other.chunk(1).meta, data_page_offset=offset)
    with pytest.raises(lamella.CorruptData, match=place):
        read(file)


def pairs(count):
    return [{"a": 1, "b": 1}] * count


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ([pairs(3), pairs(1)], [pairs(1), pairs(3)]),
        ([pairs(0), pairs(2)], [pairs(1), pairs(1)]),
        ([[pairs(2), pairs(1)]], [[pairs(1), pairs(2)]]),
        ([[pairs(1)] * 2, [pairs(1)]], [[pairs(1)], [pairs(1)] * 2]),
        ([{"s": pairs(2)}, {"s": pairs(1)}], [{"s": pairs(1)}, {"s": pairs(2)}]),
    ],
    ids=["list", "empty", "inner", "outer", "in_a_struct"],
)
def test_leaves_that_agree_only_on_their_total(first, second):
    file, other = (written({"l": rows}, write_page_index=False) for rows in (first, second))
    extent = other.chunk(1).extent
    offset = file.append(other.body[extent.start : extent.stop])
    file.chunk(1).meta.update(other.chunk(1).meta, data_page_offset=offset)
    with pytest.raises(lamella.CorruptData, match=r'"b" has . values where its siblings have'):
        read(file)


@pytest.mark.parametrize("rows_before", [0, 1, 63, 4095])
def test_an_element_of_an_inner_list_that_has_not_begun(rows_before):
    field = group("outer", REPEATED, leaf("inner", repetition=REPEATED))
    repetitions, definitions = [0] * rows_before + [0, 2, 0], [2] * rows_before + [0, 2, 2]
    page = data_page(
        int32(*range(rows_before + 2)),
        repetitions=repetitions,
        definitions=definitions,
        max_definition=2,
        max_repetition=2,
    )
    with pytest.raises(lamella.CorruptData, match="a list that has not begun"):
        read(build([field], [[page]]))


def test_a_schema_of_absurd_depth():
    file = build([leaf("x")])
    nested = group("g", OPTIONAL, num_children=1)
    del nested["children"]
    file.footer["schema"][1:1] = [nested] * 20_000
    with pytest.raises(lamella.Error, match="deep"):
        read(file)


def test_an_error_does_not_look_like_the_end_of_an_arrow_stream():
    file = build([leaf("x")], [[int_page([1, 2])]], [[DAMAGED_PAGES["few_values"]]])
    with pytest.raises((pa.ArrowException, OSError), match='row group 1, column "x"'):
        pa.RecordBatchReader.from_stream(scan(file, batch_rows=1)).read_all()


def mutated(rng, data):
    damaged = bytearray(data)
    for position in rng.integers(4, len(data) - 4, size=pick(rng, [1, 1, 2, 6])):
        flipped, stepped = damaged[position] ^ 1 << rng.integers(8), (damaged[position] + 2) % 256
        damaged[position] = pick(rng, [0, 0x7F, 0xFF, flipped, flipped, stepped])
    return bytes(damaged)


@pytest.mark.parametrize("seed", seeds(40))
def test_mutated_files_give_rows_or_an_error(seed):
    rng = np.random.default_rng(seed)
    # Any bits are a valid value of these types, so whatever is returned must validate.
    types = [pa.bool_(), pa.int16(), pa.int64(), pa.float32(), pa.string(), pa.binary(3)]
    fields = [
        pa.field("n", pa.int32()),
        pa.field("s", pa.string()),
        random_field(rng, "x", types, 2),
    ]
    data = by_pyarrow(rng, random_table(rng, fields, 40), store_schema=seed % 4 == 0)
    refused = 0
    for _ in range(100):
        where = pick(rng, [None, "n > 0", "s >= 'a' AND n != 1", "x IS NULL OR n = 0"])
        try:
            read(mutated(rng, data), where=where, **random_options(rng, 1000))
        except lamella.Error:
            refused += 1
    assert 0 < refused < 100
