"""Every encrypted public test file gives its rows with its keys, and is refused without them."""

import numpy as np
import pyarrow.compute as pc
import pytest

import lamella
from support.encryption import Service
from support.reading import read, read_every_way, report

KEYS_128 = {"kf": b"0123456789012345", "kc1": b"1234567890123450", "kc2": b"1234567890123451"}
KEYS_256 = {"kf": b"01234567890123456789012345678901"} | {
    f"kc{n}": b"123456789012345678901234567890%d" % (11 + n) for n in range(1, 9)
}
BLOOM = "encrypt_columns_and_footer_bloom_filter.parquet.encrypted"
EXTERNAL = "external_key_material_java.parquet.encrypted"


@pytest.fixture(scope="module")
def data(corpus):
    return corpus / "parquet-testing" / "data"


@pytest.fixture(scope="module")
def paths(data):
    found = sorted(data.rglob("*.encrypted"))
    assert len(found) >= 13
    return found


def options_for(path):
    keys = KEYS_256 if path.parent.name == "aes256" else KEYS_128
    return {"keys": keys, "aad_prefix": "tester" if "disable_aad" in path.name else None}


def test_every_file_gives_its_values(paths, subtests):
    for path in paths:
        with subtests.test(f"{path.parent.name}/{path.name}"):
            table = read(path, int96_unit="us", **options_for(path))
            rows = np.arange({BLOOM: 2000, EXTERNAL: 100}.get(path.name, 50))
            assert len(table) == len(rows)
            if path.name == EXTERNAL:
                assert table["integers"].to_pylist() == list(rows)
            elif path.name != BLOOM:
                assert table["boolean_field"].to_pylist() == list(rows % 2 == 0)
                assert np.allclose(table["float_field"], rows * 1.1)
                assert np.allclose(table["double_field"], rows * 1.1111111)
            assert lamella.verify(path, **options_for(path)).faults == []


def test_missing_and_wrong_keys_and_prefixes_are_refused(paths, subtests):
    for path in paths:
        with subtests.test(f"{path.parent.name}/{path.name}"):
            options = options_for(path)
            with pytest.raises(lamella.Unsupported, match="encrypted"):
                read(path)
            wrong = {name: key[::-1] for name, key in options["keys"].items()}
            with pytest.raises(lamella.CorruptData, match="wrong"):
                read(path, **options | {"keys": wrong})
            with pytest.raises(lamella.CorruptData, match="aad_prefix"):
                read(path, **options | {"aad_prefix": "another"})
            if options["aad_prefix"]:
                with pytest.raises(lamella.Unsupported, match="aad_prefix"):
                    read(path, keys=options["keys"])


def test_a_stored_prefix_may_be_demanded(data):
    path = data / "encrypt_columns_and_footer_aad.parquet.encrypted"
    assert len(read(path, columns=["double_field"], keys=KEYS_128, aad_prefix=b"tester")) == 50


def test_encrypted_bloom_filters_prune(data):
    whole = read(data / BLOOM, keys=KEYS_128)
    present = whole["double_field"][700].as_py()
    asked = {"where": "double_field = ?", "keys": KEYS_128}
    found = read_every_way(data / BLOOM, params=[present], **asked)
    assert found == whole.filter(pc.field("double_field") == present)
    absent = report(data / BLOOM, params=[present + 0.001], pruning=["bloom"], **asked)
    assert absent["rows_after_pruning"] == 0


def test_external_material_serves_a_key_service_but_not_bare_bytes(data):
    assert read(data / EXTERNAL, keys=Service(KEYS_128)) == read(data / EXTERNAL, keys=KEYS_128)
    with pytest.raises(lamella.Unsupported, match="_KEY_MATERIAL_FOR_"):
        read((data / EXTERNAL).read_bytes(), keys=KEYS_128)
