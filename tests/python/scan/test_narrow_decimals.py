"""`narrow_decimals` changes the width of decimals, and none of their values."""

from decimal import Decimal

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

import lamella
from support.files import pyarrow_bytes

NARROW = {4: pa.decimal32, 9: pa.decimal32, 10: pa.decimal64, 18: pa.decimal64, 19: pa.decimal128}


@pytest.mark.parametrize("as_integer", [False, True])
@pytest.mark.parametrize("digits", NARROW)
def test_values_and_filters(digits, as_integer):
    most = Decimal(10**digits - 1).scaleb(-2)
    values = pa.array(
        [-most, Decimal("-0.01"), None, Decimal("1.50"), most], pa.decimal128(digits, 2)
    )
    table = pa.table({"d": values, "s": pa.StructArray.from_arrays([values], ["d"])})
    file = pyarrow_bytes(
        table,
        store_decimal_as_integer=as_integer,
        row_group_size=2,
        bloom_filter_options={"d": True},
    )
    for source in (file, table):
        scan = lamella.scan(source, narrow_decimals=True)
        got = scan.to_arrow()
        assert got["d"].type == got["s"].type["d"].type == NARROW[digits](digits, 2)
        assert got.to_pylist() == table.to_pylist()
        for value in values.drop_null():
            for sql, test in [("=", pc.equal), ("<", pc.less)]:
                kept = scan.filter(f"d {sql} ?", [value]).to_arrow()["d"]
                assert kept.to_pylist() == values.filter(test(values, value)).to_pylist()


def test_partitions_and_files_of_different_precision(tmp_path):
    for key, kind in [("-1.50", pa.decimal128(5, 1)), ("2.25", pa.decimal128(12, 2))]:
        (tmp_path / f"k={key}").mkdir()
        table = pa.table({"d": pa.array([Decimal("-3.5")], kind)})
        pq.write_table(table, tmp_path / f"k={key}" / "part.parquet")
    options = {"partition_types": {"k": "decimal(4,2)"}, "narrow_decimals": True}
    got = lamella.scan(tmp_path, where="k < 0", **options).to_arrow()
    assert got.to_pylist() == [{"d": Decimal("-3.5"), "k": Decimal("-1.5")}]
    got = lamella.scan(tmp_path, **options).to_arrow()
    assert got.schema.types == [pa.decimal64(12, 2), pa.decimal32(4, 2)]
    assert got["d"].to_pylist() == [Decimal("-3.5")] * 2


@pytest.mark.parametrize("digits", [9, 15])
@pytest.mark.parametrize("narrow", [False, True])
def test_a_large_dictionary_of_integers_is_widened_row_by_row(digits, narrow):
    cents = [None if i % 50 == 0 else i * 7919 % 20_011 - 10_000 for i in range(30_000)]
    values = pa.array(cents, pa.int32()).cast(pa.decimal128(12, 0)).cast(pa.decimal128(digits, 0))
    file = pyarrow_bytes(pa.table({"d": values}), store_decimal_as_integer=True)
    scan = lamella.scan(file, narrow_decimals=narrow)
    assert scan.to_arrow()["d"].to_pylist() == cents
    kept = scan.filter("d < -9990").to_arrow()["d"]
    assert kept.to_pylist() == [c for c in cents if c is not None and c < -9990]
    members = scan.filter("d IN (-2081, 5838)").to_arrow()["d"]
    assert members.to_pylist() == [c for c in cents if c in (-2081, 5838)]
