"""The typed keywords and the command's flags agree with the core's tables of options."""

import datetime as dt
import pickle
import re
import typing
from collections.abc import Iterable, Mapping

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lamella
from lamella import _core, _keywords
from support.command import error, ids, output

# Each class of keywords, its tables, and its keywords that no table has.
TYPED = [
    (
        _keywords.ReadOptions,
        [_core.ReadOptions, _core.InputOptions],
        {"storage_options", "limits", "progress", "keys", "aad_prefix"},
    ),
    (_keywords.WriteOptions, [_core.WriteOptions], {"storage_options", "keys", "encrypt"}),
    (
        _keywords.ConvertOptions,
        [_core.InputOptions, _core.WriteOptions],
        {
            "storage_options",
            "limits",
            "keys",
            "encrypt",
            "aad_prefix",
            "require_encryption",
            "binary_as_text",
        },
    ),
    (_keywords.StorageOptions, [_core.StorageOptions], {"credentials"}),
    (_keywords.Limits, [_core.Limits], set()),
]
KINDS_BY_TYPE = {
    bool: "switch",
    int: "integer size",
    float: "seconds",
    str: "character text path choice column_choice",
    Iterable: "choices column_names texts",
    Mapping: "headers key_values type_names types",
    lamella._checks.HasArrowSchema: "table_schema",
}


def literals(hint):
    if typing.get_origin(hint) is typing.Literal:
        return set(typing.get_args(hint))
    return {value for part in typing.get_args(hint) for value in literals(part)}


def first_type(hint):
    first = typing.get_args(hint)[0]
    if typing.get_origin(first) is typing.Literal:
        return type(typing.get_args(first)[0])
    return typing.get_origin(first) or first


@pytest.mark.parametrize(("typed", "natives", "others"), TYPED)
def test_typed_keywords_have_the_names_kinds_and_choices_of_the_table(typed, natives, others):
    hints = typing.get_type_hints(typed)
    options = [option for native in natives for option in native.table()]
    assert hints.keys() == {option.name for option in options} | others
    for option in options:
        hint = hints[option.name]
        assert type(None) in typing.get_args(hint), option.name
        assert option.kind.name in KINDS_BY_TYPE[first_type(hint)].split(), option.name
        if option.kind.name == "size":
            assert str in typing.get_args(hint), option.name
        few_numbers = range(option.least, option.most + 1) if option.most < 10 else []
        assert literals(hint) == {*option.choices, *option.column_choices, *few_numbers}


def test_every_option_has_one_flag():
    flags = re.findall(r"^  (?:-\w, )?--([\w-]+)", output("convert", "--help"), re.MULTILINE)
    assert len(flags) == len(set(flags))
    natives = [_core.ReadOptions, _core.WriteOptions, _core.InputOptions, _core.StorageOptions]
    names = {option.name.replace("_", "-") for native in natives for option in native.table()}
    assert names - set(flags) == {"null-values", "types", "version"}
    assert {"null", "type", "write-strategy", "write-batch-rows", "no-header"} <= set(flags)


@pytest.mark.parametrize(
    "phrase",
    [
        "gzip, lz4, brotli, zstd or auto (default: auto)",
        "stored size of a row group (default: 128MiB)",
        "by one request (default: 512KiB)",
        "without progress (default: 30)",
        "decimal mark: '.' or ','",
    ],
)
def test_the_help_shows_choices_and_defaults(phrase):
    assert phrase in " ".join(output("convert", "--help").split())


@pytest.fixture
def path(tmp_path):
    table = pa.table({"id": [1, 2, 3], "t": [dt.datetime(2020, 1, 1, 0, 0, 7, 500)] * 3})
    pq.write_table(table, tmp_path / "t.parquet", use_deprecated_int96_timestamps=True)
    return tmp_path / "t.parquet"


@pytest.mark.parametrize("flags", ["-n 2", "-n2", "--limit 2", "--limit=2 --int96-unit auto"])
def test_a_value_may_be_attached_to_its_flag(path, flags):
    assert ids("scan", *flags.split(), path) == [1, 2]


def test_help_wins_over_an_unknown_flag():
    assert output("scan", "--colums", "a", "--help") == output("help", "scan")
    assert "hush" not in error(2, "scan", "t", "--secret-kye=hush")


@pytest.mark.parametrize(("text", "size"), [("7", 7), ("0.01kB", 10), ("0.0625 KiB", 64)])
def test_a_size_may_be_text(path, text, size):
    with pytest.raises(lamella.LimitExceeded, match=f"footer_bytes is {size}"):
        lamella.scan(path, memory_limit="64MiB", limits={"footer_bytes": text}).to_arrow()


def test_a_schema_may_be_a_dict(path):
    types = {"t": pa.timestamp("ns"), "id": "bigint", "key": "uuid", "other": pa.uuid()}
    expected = pa.schema(types | {"id": pa.int64(), "key": pa.uuid()})
    table = lamella.scan(path, schema=types).to_arrow()
    assert table.schema == expected
    assert table["id"].to_pylist() == [1, 2, 3]
    with lamella.Writer(path.with_name("copy.parquet"), types, row_group_bytes="1MiB") as writer:
        writer.write(table)
    assert pq.read_table(path.with_name("copy.parquet")) == table


def test_a_pickled_scan_keeps_its_options(path):
    scan = lamella.scan(path, int96_unit="s", batch_rows=2, row_number_column="n", pruning=[])
    copy = pickle.loads(pickle.dumps(scan))
    assert [len(pa.record_batch(batch)) for batch in copy.batches()] == [2, 1]
    assert copy.to_arrow().to_pylist()[2] == {
        "id": 3,
        "t": dt.datetime(2020, 1, 1, 0, 0, 7),
        "n": 2,
    }
    limited = pickle.loads(pickle.dumps(lamella.scan(path, limits={"page_bytes": 1})))
    with pytest.raises(lamella.LimitExceeded, match="page_bytes is 1"):
        limited.to_arrow()
