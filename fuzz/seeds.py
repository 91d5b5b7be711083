"""Writes the fuzzer's first inputs with the tests' generators: seeds.py FOLDER.

Each target gets FOLDER/<target>/, and some a dictionary of tokens, FOLDER/<target>.dict.
FOLDER/files/ holds the bare Parquet files, for the mutation test.
"""

import io
import json
import random
import re
import struct
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pyarrow.parquet.encryption as pe

PROJECT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(PROJECT / "tests" / "python"))

from support import alp, craft, encodings, lakes, random_files, random_queries, variants  # noqa: E402
from support.encryption import Service, sample  # noqa: E402
from support.files import written  # noqa: E402
from support.geometry import random_geometries  # noqa: E402
from support.random_data import (  # noqa: E402
    COMMON_TYPES,
    FLAT_TYPES,
    pick,
    random_field,
    random_table,
    random_values,
)
from support.random_expressions import (  # noqa: E402
    COLUMNS,
    KINDS,
    expression_table,
    random_expression,
)
from support.random_filters import random_filter  # noqa: E402
from support.random_regexps import random_regexp, random_subject  # noqa: E402
from support.spec import OPTIONAL, REPEATED, Converted, Type  # noqa: E402

CHOICE_BYTES = 48  # as kChoiceBytes in targets/targets.h
LARGEST_SEED = 6000
NESTINGS = ("struct", "list", "large_list", "fixed_list", "map")
SPELLINGS = [
    ["1,234.5", "-12,345,678", "1e-3", "NaN"],
    ["1.234,5", "1'234", "0,5", "NA"],
    ["31.01.2024", "1.2.24", "29.02.2024"],
    ["1/31/2024 1:05 PM", "12/1/2024 13:05:09.123456789"],
    ["31-Jan-2024", "January 31, 2024"],
    ["2024-01-31T13:05:09+02:00", "2024-01-31 13:05 UTC"],
    ["13:05:09.25", "1:05 AM"],
    ["TRUE", "false", ""],
    ["18446744073709551615", "123456789012345678901234567890.12"],
    ["$5", "00501", 'a "b"\nc', "Straße"],
]
NESTABLE_SQL = {
    "SELECT i8 FROM t": [
        "SELECT i8 // 2 + i8 // 3 AS i8 FROM ({})",
        "WITH a AS ({}) FROM a UNION ALL FROM a",
        "SELECT i8 FROM t WHERE i8 IN ({})",
        "SELECT DISTINCT ON (i8) * FROM ({})",
    ],
    "i32": [
        "nullif({}, 1)",
        "CASE {} WHEN 1 THEN 2 WHEN i8 THEN 3 END",
        "coalesce({}, 1)",
        "greatest({}, i8)",
        "round({}, 1)",
        "-({})",
        "CAST({} AS INT)",
        "if(b, {}, 2)",
        "({} + 1.5)",
        "coalesce(NULL, {}, 1.5)",
        "l[{}]",
    ],
    "1": ["nullif({}, 2)", "CASE {} WHEN 1 THEN 2 WHEN 2 THEN 1 END", "({} + 1)", "least({}, 1.5)"],
    "b": [
        "({} BETWEEN b AND true)",
        "({} IN (b, true, NOT b))",
        "({} IS DISTINCT FROM b)",
        "({} = b)",
        "({} = true)",
        "(NOT ({} AND b))",
        "({} IS NOT TRUE)",
        "({} OR b) AND b",
        "({} IS NULL)",
        "if({}, b, true)",
        "({} IN (true))",
        "(CAST({} AS TEXT) ILIKE 't%')",
    ],
    "s": [
        "replace({}, '1', '1111')",
        "regexp_replace({}, '.', '\\0\\0', 'g')",
        "trim({}, 'a')",
        "m[{}].l[1]",
        "string_split({}, 'a')[1]",
        "({} || s)",
        "substring({} FROM 1)",
        "CAST(CAST({} AS BLOB) AS TEXT)",
    ],
    "'é'": ["replace({}, 'é', 'éé')", "CAST(CAST({} AS BLOB) AS TEXT)"],
    "ts": ["date_trunc('day', {})", "({} + INTERVAL 1 MONTH)"],
}

rng = np.random.default_rng(0)


def table(types: list[pa.DataType], depth: int = 2, kinds: tuple[str, ...] = NESTINGS) -> pa.Table:
    fields = [
        random_field(rng, name, types, pick(rng, [0, 0, depth // 2, depth]), kinds)
        for name in "abc"[: rng.integers(1, 4)]
    ]
    return random_table(rng, fields, pick(rng, [3, 12, 40, 150]))


def crafted_files() -> Iterator[object]:
    """What today's writers no longer produce."""
    days = craft.data_page(
        encodings.int96(2_440_588, 5) + encodings.int96(1_800_000), definitions=[1, 1]
    )
    spark = {"org.apache.spark.version": "2.4.0"}
    yield craft.one_column(craft.leaf("a", Type.INT96), days).set_key_values(spark)
    dates = craft.leaf("a", converted_type=Converted.DATE)
    yield craft.one_column(dates, craft.int_page([-200_000, None, 7])).set_key_values(spark)
    lists = [craft.list_page([1, 2, 3], [0, 1, 0]), craft.list_page([4, 5], [1, 0])]
    yield craft.one_column(craft.leaf("a", repetition=REPEATED), *lists)
    yield craft.one_column(craft.int_list("a"), *lists, offset_index=True)
    decimals = craft.leaf(
        "a", Type.BYTE_ARRAY, OPTIONAL, converted_type=Converted.DECIMAL, precision=20, scale=2
    )
    yield craft.one_column(
        decimals, craft.data_page(encodings.prefixed(b"\1\2", b"\xff"), definitions=[1, 1])
    )


def parquet_files() -> Iterator[bytes]:
    yield from map(bytes, crafted_files())
    for type_ in FLAT_TYPES:
        column = random_table(rng, [pa.field("a", type_)], 30)
        yield bytes(written(column, page_rows=8, bloom=type_ != pa.bool_(), store_schema=True))
    nestable = [type_ for type_ in FLAT_TYPES if "view" not in str(type_)]  # by pyarrow
    for number in range(400):
        yield random_files.by_pyarrow(rng, table(nestable), store_schema=number % 2 == 0)
    for _ in range(30):
        common = table(COMMON_TYPES, kinds=("struct", "list"))
        yield random_files.by_duckdb(rng, common)
        yield random_files.by_polars(rng, common)
        numbers = table([pa.int32(), pa.float64(), pa.bool_(), pa.string()], depth=0)
        yield random_files.by_fastparquet(rng, numbers.to_pandas())


def arrow_data() -> bytes:
    rows = table([*FLAT_TYPES, pa.dictionary(pa.int8(), pa.string())], depth=3).slice(0, 20)
    sink = io.BytesIO()
    options = pa.ipc.IpcWriteOptions(compression=pick(rng, [None, None, None, "lz4", "zstd"]))
    with pick(rng, [pa.ipc.new_stream, pa.ipc.new_file])(sink, rows.schema, options=options) as out:
        out.write_table(rows, max_chunksize=12)
    return sink.getvalue()


def text_table() -> pa.Table:
    return pa.table(
        {name: rng.choice(pick(rng, SPELLINGS), 4) for name in "abc"[: rng.integers(1, 4)]}
    )


def encoded(text: str) -> bytes:
    return text.encode(pick(rng, ["utf-8"] * 6 + ["utf-8-sig", "utf-16", "cp1252"]), "replace")


def csv_text() -> bytes:
    plain_types = [type_ for type_ in COMMON_TYPES if type_ != pa.binary()]
    rows = text_table() if rng.random() < 0.6 else table(plain_types, depth=0).slice(0, 6)
    sink = io.BytesIO()
    pyarrow.csv.write_csv(rows, sink, pyarrow.csv.WriteOptions(delimiter=pick(rng, ",,;\t|")))
    text = sink.getvalue().decode().replace("\n", pick(rng, ["\n", "\n", "\r\n", "\r"]))
    if rng.random() < 0.6:
        text = re.sub(r'"([\w .:/+$-]*)"', r"\1", text)
    return encoded(
        pick(rng, ["", "", "", "sep=;\n", "A title\n\n"]) + text + pick(rng, ["", ",,\n"])
    )


def json_text() -> bytes:
    rows = (text_table() if rng.random() < 0.3 else table(COMMON_TYPES, 3)).slice(0, 4).to_pylist()
    if rng.random() < 0.3:
        return encoded(json.dumps(rows, default=str, indent=pick(rng, [None, 1])))
    return encoded("\n".join(json.dumps(row, default=str) for row in rows))


def regexp_and_text() -> bytes:
    choices = random.Random(int(rng.integers(2**32)))
    return f"{random_regexp(choices)}\n{random_subject(choices)}".encode()


def sql_text() -> bytes:
    if rng.random() < 0.5:
        return random_expression(rng, pick(rng, [*KINDS, "boolean", "boolean"])).encode()
    where = random_filter(rng, expression_table(rng, 5, extremes=True), 1)
    if rng.random() < 0.3:
        return where.encode()
    kinds = {name: kind for kind in KINDS if kind != "timestamp" for name in COLUMNS[kind]}
    key, total = (
        random_queries.random_value(rng, kinds)[0],
        random_queries.random_aggregate(rng, kinds)[0],
    )
    order = (
        f"ORDER BY 2{random_queries.random_direction(rng)}{pick(rng, ['', ' LIMIT 3 OFFSET 1'])}"
    )
    forms = [
        f"SELECT {key} AS k, {total} AS n FROM t GROUP BY k HAVING n IS NOT NULL {order}",
        f"SELECT DISTINCT {key}, st.x FROM t WHERE {where} {order}",
        f"SELECT *, {key} FROM t AS u WHERE u.i32 IN ? OR list_contains(l, ?) {order}",
        f"SELECT {total} FROM t WHERE {where}",
        f"WITH a AS (FROM t WHERE {where}) SELECT * EXCLUDE s REPLACE ({key} AS b) FROM a {order}",
        f"SELECT {key} AS k, s FROM t UNION ALL BY NAME FROM t WHERE {where} {order}",
        f"SELECT DISTINCT ON ({key}) s, i32 FROM t {order}",
        f"SELECT row_number() OVER (PARTITION BY {key} ORDER BY ts DESC) n FROM t QUALIFY n <= 2",
        f"SELECT (SELECT {total} FROM t) FROM t WHERE {key} NOT IN (SELECT {key} FROM t LIMIT 3)",
        f"SELECT st.*, items[i8].l[-1], items.x, m[s].x, map_keys(m) FROM t WHERE {where}",
        f"SELECT e.x, unnest(e.l), s FROM (SELECT unnest(items) AS e, s FROM t) {order}",
        f"SELECT s[i8], s[i32:], items[:i8][1].l[2:], i32 IN l FROM t WHERE {where}",
        "SELECT unnest(items, recursive := true), to_json(st).y FROM t WHERE s SIMILAR TO 'a.*'",
        "SELECT to_json(m) -> '$.a.l[#-1]', to_json(items) ->> '/0/x', split(s, 'a')[2] FROM t",
    ]
    return pick(rng, forms).encode()


def nested_sql() -> Iterator[bytes]:
    """Each form within itself, which must not take time or memory that doubles with each level."""
    for innermost, forms in NESTABLE_SQL.items():
        for form in forms:
            text = innermost
            for _ in range(40):
                text = form.format(text)
            yield text.encode()


def integers(most: int = 2**63) -> list[int]:
    return [
        value % most
        for value in random_values(rng, pa.int64(), pick(rng, [9, 140, 300])).to_pylist()
    ]


def strings() -> list[bytes]:
    return random_values(
        rng, pick(rng, [pa.binary(), pa.binary(4)]), pick(rng, [9, 140])
    ).to_pylist()


def runs() -> bytes:
    width = pick(rng, [1, 1, 2, 3, 8, 13, 32])
    hybrid = encodings.rle(integers(2**width), width) + encodings.packed_run(
        integers(2**width), width
    )
    return pick(rng, [hybrid, bytes([width]) + hybrid, encodings.prefixed(hybrid)])


def delta_lengths() -> bytes:
    values = strings()
    return encodings.delta_binary_packed([len(value) for value in values]) + b"".join(values)


def alp_page() -> bytes:
    dtype, log_size = np.dtype(pick(rng, ["float32", "float64"])), int(rng.integers(3, 9))
    vectors = alp.random_vectors(rng, dtype, int(rng.integers(1, 400)), log_size)
    return alp.page(vectors, dtype, log_size)


def snappy_stream() -> bytes:
    data = pick(rng, [encodings.int64(*integers()), encodings.prefixed(*strings()), runs()])
    return pa.compress(data * pick(rng, [1, 1, 30]), "snappy", asbytes=True)


def zstd_frame() -> bytes:
    parts = [encodings.int64(*integers()), encodings.prefixed(*strings()), runs(), sql_text()]
    data = b"".join(pick(rng, parts) * pick(rng, [1, 1, 30]) for _ in range(pick(rng, [1, 5])))
    return pa.Codec("zstd", pick(rng, [-1, 1, 3, 19])).compress(data, asbytes=True)


def lake_files(format_: type) -> dict[str, bytes]:
    """The files of a small table, other than Parquet, as if its root were that of the target."""
    with tempfile.TemporaryDirectory() as folder:
        rows = pa.table({"id": rng.integers(9, size=3), "k": [1] * 3, "s": ["a", None, "c"]})
        writer = format_(folder, rows.schema)
        writer.location, writer.codec = "fuzz://lake", pick(rng, ["null", "null", "deflate"])
        file = writer.add(rows)
        writer.commit()
        writer.delete(file, [int(rng.integers(3))])
        writer.commit()
        paths = sorted(path for path in Path(folder).rglob("*.*") if path.suffix != ".parquet")
        return {str(path.relative_to(folder)): path.read_bytes() for path in paths}


def packed_lakes(format_: type) -> Iterator[bytes]:
    for _ in range(8):
        files = lake_files(format_).items()
        yield b"".join(f"<FILE>{name}\n".encode() + contents for name, contents in files)


def deletion_vector() -> bytes:
    positions = set(rng.integers(pick(rng, [100, 300_000]), size=pick(rng, [1, 40])).tolist())
    if rng.random() < 0.5:
        return len(positions).to_bytes(4, "little") + lakes.roaring(list(positions))
    # One container, which holds one run of ten rows.
    return struct.pack("<IIQIHHBHHHHH", 10, 1681511377, 1, 0, 12347, 0, 1, 0, 9, 1, 5, 9)


CLOUD_TEXTS = [
    b"<ListBucketResult><EncodingType>url</EncodingType><IsTruncated>true</IsTruncated>"
    b"<NextContinuationToken>t</NextContinuationToken><Contents><Key>a+%41</Key><Size>1</Size>"
    b"<ETag>e</ETag><LastModified>2024-01-02T03:04:05.000Z</LastModified></Contents>"
    b"<CommonPrefixes><Prefix>b/</Prefix></CommonPrefixes></ListBucketResult>",
    b"<EnumerationResults><Blobs><Blob><Name Encoded='true'>%41</Name><Properties><Etag>e</Etag>"
    b"<Last-Modified>Fri, 24 May 2013 00:00:00 GMT</Last-Modified></Properties><Metadata>"
    b"<hdi_isfolder>true</hdi_isfolder></Metadata></Blob><BlobPrefix><Name>b/</Name></BlobPrefix>"
    b"</Blobs><NextMarker>t</NextMarker></EnumerationResults>",
    b'{"kind": "storage#objects", "nextPageToken": "t", "prefixes": ["b/"], "items":'
    b' [{"name": "a", "size": "1", "generation": "2", "updated": "2024-01-02T03:04:05+01:00"}]}',
    b'[{"type": "file", "path": "a", "size": 1, "oid": "<?c=%41+&d>; rel=next"}]',
    b'{"access_token": "t", "expires_in": 3600.5, "expires_on": "1700000000"}',
    b'{"error": {"errors": [{"reason": "authError"}]}}',
    b"<ErrorResponse><Error><Code>ExpiredToken</Code></Error></ErrorResponse>",
    b"2024-01-02T03:04:05UTC",
    b"AccountName=a;AccountKey=AA==;BlobEndpoint=http://127.0.0.1/a;SharedAccessSignature=sig=b",
    b"datasets/a/b@refs/pr/1/c",
    b"arn:aws:s3:r:1:accesspoint/a/b",
    b"c@a.dfs.core.windows.net/b",
]


def encrypted_file() -> bytes:
    """A file with key material, whose master keys are those of targets/encryption.cpp."""
    masters = {"footer": b"0123456789012345", "column": b"123456789012345678901234"}
    config = pe.EncryptionConfiguration(
        "footer",
        column_keys={"column": ["name"], "footer": ["kind"]},
        encryption_algorithm=pick(rng, ["AES_GCM_V1", "AES_GCM_CTR_V1"]),
        plaintext_footer=pick(rng, [False, True]),
        double_wrapping=pick(rng, [False, True]),
    )
    factory, sink = pe.CryptoFactory(lambda _: Service(masters)), io.BytesIO()
    pq.write_table(
        sample(int(rng.integers(1, 30))).select(["id", "name", "kind"]),
        sink,
        encryption_properties=factory.file_encryption_properties(pe.KmsConnectionConfig(), config),
        data_page_version=pick(rng, ["1.0", "2.0"]),
        write_page_index=pick(rng, [False, True]),
        store_schema=False,
    )
    return sink.getvalue()


def variant() -> bytes:
    event = variants.untidy(random.Random(int(rng.integers(1 << 30))), 2, mess=0.3)
    keys = ["a", "id", "name", "ok", "rare2", "score", "tags", "user", "value"]
    metadata = variants.metadata_of(keys)
    value = {"a": ["x", "y" if event is variants.MISSING else event]}
    return bytes([len(metadata)]) + metadata + variants.encode(keys, value)


GENERATORS: dict[str, Callable[[], bytes]] = {
    "plain": lambda: encodings.prefixed(*strings()),
    "rle": runs,
    "delta_binary_packed": lambda: encodings.delta_binary_packed(integers()),
    "delta_length_byte_array": delta_lengths,
    "delta_byte_array": lambda: encodings.delta_byte_array(strings()),
    "byte_stream_split": lambda: rng.bytes(48 * rng.integers(1, 100)),
    "alp": alp_page,
    "snappy": snappy_stream,
    "zstd": zstd_frame,
    "compress_numbers": lambda: rng.bytes(2000),
    "ipc": arrow_data,
    "csv": csv_text,
    "json": json_text,
    "sql": sql_text,
    "regexp": regexp_and_text,
    "wkb": lambda: random_geometries(rng, 1, size=100)[0] or b"",
    "variant": variant,
    "commit_record": lambda: b"lamella-commit 1\nadd k=%C3/a\nremove b.parquet\ncommit\n# 1\n",
    "settings": lambda: b"[DEFAULT]\na: 1\n[profile 'b c']\ns3 =\n  d = \"e\\ f\"\n; g\n",
    "clouds": lambda: CLOUD_TEXTS[rng.integers(len(CLOUD_TEXTS))],
    "deletion_vector": deletion_vector,
    "round_trip": lambda: rng.bytes(300),
    "encrypted": encrypted_file,
    "tampering": lambda: rng.bytes(400),
}


def sql_tokens() -> set[str]:
    """The words that the parser and the functions' tables spell out, and extreme literals."""
    sources = [path for name in ("expr", "sql") for path in (PROJECT / "src" / name).rglob("*.cpp")]
    sources.append(PROJECT / "fuzz" / "targets" / "sql.cpp")
    words = {
        word
        for path in sources
        for word in re.findall(r'"([\w|~^*/<>=!:]+)"', path.read_text("utf-8"))
    }
    extremes = [str(2**bits - 1) for bits in (31, 63, 64, 127)]
    return words | {
        *extremes,
        f"-{2**63}",
        "9" * 38,
        "1e308",
        "'9999-12-31'",
        "?",
        "/*",
        "--",
        *"[]",
        "->",
        "->>",
    }


def write_seeds(
    folder: Path,
    seeds: Iterable[bytes],
    choice_bytes: int = CHOICE_BYTES,
    prefix: str = "",
    largest: int = LARGEST_SEED,
) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seed for seed in seeds if len(seed) <= largest):
        (folder / f"{prefix}{number:03}").write_bytes(rng.bytes(choice_bytes) + seed)


def write_tokens(path: Path, tokens: Iterable[str]) -> None:
    escaped = ("".join(f"\\x{byte:02x}" for byte in token.encode()) for token in sorted(tokens))
    path.write_text("".join(f'"{token}"\n' for token in escaped if token))


def main(folder: Path) -> None:
    files = [file for file in parquet_files() if len(file) <= LARGEST_SEED]
    write_seeds(folder / "files", files, choice_bytes=0)
    for target in ("footer", "scan", "indexes", "arrow_schema"):
        write_seeds(
            folder / target, (f for f in files if target != "arrow_schema" or b"ARROW:schema" in f)
        )
    for target, generate in GENERATORS.items():
        write_seeds(folder / target, (generate() for _ in range(600 if target == "sql" else 200)))
    write_seeds(folder / "sql", nested_sql(), prefix="nested")
    write_seeds(folder / "delta_log", packed_lakes(lakes.Delta))
    write_seeds(folder / "iceberg_log", packed_lakes(lakes.IcebergWithVectors), largest=20_000)
    tables = [lake_files(lakes.Iceberg) for _ in range(8)]
    write_seeds(
        folder / "avro", (data for t in tables for name, data in t.items() if ".avro" in name)
    )
    spellings = [spelling for column in SPELLINGS for spelling in column]
    write_tokens(folder / "sql.dict", sql_tokens())
    write_tokens(folder / "csv.dict", [*spellings, "\r\n", '""', "\ufeff", "\u00a0"])
    write_tokens(folder / "json.dict", [*spellings, "null", "true", "{}", "[]", '"a":', "\\ud83d"])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
