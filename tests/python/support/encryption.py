"""Keys, a key service and a table for the tests of encryption."""

import base64
import io
import json
import os

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pyarrow.parquet.encryption as pe
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

import lamella

KEYS = {
    "kf": b"footer-secret-16",
    "k1": b"the-first-column-key-24b",
    "k2": b"a-second-column-key-of-32-bytes!",
}
BY_COLUMN = {"footer": "kf", "columns": {"name": "k1", "tags": "k2", "point.x": "kf"}}
ALGORITHMS = ["AES_GCM_V1", "AES_GCM_CTR_V1"]
MARK = "classified"


class Service(pe.KmsClient):
    """Wraps by AES-GCM with the master key's id as the AAD, and notes which ids it uses."""

    def __init__(self, masters=KEYS):
        super().__init__()
        self.masters, self.asked = masters, []

    def wrap_key(self, key, master_key_id):
        self.asked.append(master_key_id)
        nonce = os.urandom(12)
        sealed = AESGCM(self.masters[master_key_id]).encrypt(nonce, key, master_key_id.encode())
        return base64.b64encode(nonce + sealed)

    def unwrap_key(self, wrapped, master_key_id):
        self.asked.append(master_key_id)
        stored = base64.b64decode(wrapped)
        cipher = AESGCM(self.masters[master_key_id])
        return cipher.decrypt(stored[:12], stored[12:], master_key_id.encode())


FACTORY = pe.CryptoFactory(lambda _: Service())


def sample(rows=3000, seed=0):
    rng = np.random.default_rng(seed)
    return pa.table(
        {
            "id": np.arange(rows),
            "name": [f"{MARK}-{n}" for n in rng.permutation(rows) * 2],
            "kind": pa.array(rng.integers(0, 5, rows), mask=rng.random(rows) < 0.2),
            "tags": [[None, [], [n, None], [n] * 3][n % 4] for n in range(rows)],
            "point": [{"x": n / 4, "y": n % 7 or None} for n in range(rows)],
        }
    )


def encrypted(table, encrypt="kf", keys=KEYS, **options):
    """The bytes of a file that lamella writes."""
    sink = io.BytesIO()
    lamella.write(table, sink, keys=keys, encrypt=encrypt, **options)
    return sink.getvalue()


def read_by_pyarrow(source, key=None, **options):
    """With one key, or else through the key service."""
    if key is None:
        properties = FACTORY.file_decryption_properties(pe.KmsConnectionConfig())
    else:
        properties = pe.create_decryption_properties(key, **options)
    source = io.BytesIO(source) if isinstance(source, bytes) else source
    return pq.ParquetFile(
        source, decryption_properties=properties, page_checksum_verification=True
    ).read()


def key_file(folder):
    path = folder / "keys.json"
    texts = {name: key.hex() for name, key in KEYS.items()}
    path.write_text(json.dumps(texts | {"k1": base64.b64encode(KEYS["k1"]).decode()}))
    return path


def shows_a_key(text):
    data = text.encode() if isinstance(text, str) else text
    forms = (
        lambda key: key,
        lambda key: key.hex().encode(),
        lambda key: base64.b64encode(key)[:20],
    )
    return any(form(key) in data for key in KEYS.values() for form in forms)
