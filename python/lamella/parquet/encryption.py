"""The calls of pyarrow.parquet.encryption, whose results suit lamella.parquet.

pyarrow's own properties do not show their keys to another library, so they cannot be used.

Example:
    import lamella.parquet.encryption as pe

    properties = pe.create_decryption_properties(key)
    table = lamella.parquet.read_table("locked.parquet", decryption_properties=properties)
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from pyarrow.parquet.encryption import (
    DecryptionConfiguration,
    EncryptionConfiguration,
    KmsClient,
    KmsConnectionConfig,
)

from lamella import _keys
from lamella._errors import InvalidArgument
from lamella._parquet_arguments import Properties, refuse

__all__ = [
    "CryptoFactory",
    "DecryptionConfiguration",
    "EncryptionConfiguration",
    "KmsClient",
    "KmsConnectionConfig",
    "create_decryption_properties",
    "create_encryption_properties",
]


def create_encryption_properties(
    footer_key: bytes,
    *,
    aad_prefix: bytes | None = None,
    store_aad_prefix: bool = True,
    encryption_algorithm: str = "AES_GCM_V1",
    plaintext_footer: bool = False,
) -> Properties:
    """Encrypts the footer and every column with one key, of which the file stores no id."""
    encrypt = {
        "footer": "",
        "algorithm": encryption_algorithm,
        "plaintext_footer": plaintext_footer,
        "aad_prefix": aad_prefix,
        "store_aad_prefix": store_aad_prefix or not aad_prefix,
    }
    return Properties(_keys.to_native({"": footer_key}), encrypt=encrypt)


def create_decryption_properties(
    footer_key: bytes,
    *,
    aad_prefix: bytes | None = None,
    check_footer_integrity: bool = True,
    allow_plaintext_files: bool = False,
) -> Properties:
    """Opens files that are encrypted with one key, whatever id they give it."""
    if not check_footer_integrity:
        raise refuse("check_footer_integrity", "a footer's signature is always checked")
    _keys.to_native({"": footer_key})  # A faulty key is refused now, and not at the first file.
    keys = _keys.to_native(lambda _: footer_key)
    return Properties(keys, aad_prefix=aad_prefix, require_encryption=not allow_plaintext_files)


class CryptoFactory:
    """Makes properties whose keys are wrapped by the KmsClient that a function returns."""

    def __init__(self, kms_client_factory: Callable[[KmsConnectionConfig], KmsClient]) -> None:
        self._make_client = kms_client_factory

    def file_encryption_properties(
        self,
        kms_connection_config: KmsConnectionConfig,
        encryption_config: EncryptionConfiguration,
        parquet_file_path: Any = None,
        filesystem: Any = None,
    ) -> Properties:
        """The last two arguments locate external key material, which lamella does not write."""
        config = encryption_config
        if not config.internal_key_material:
            raise refuse("internal_key_material", "key material is written into the file")
        columns = {name: key for key, names in (config.column_keys or {}).items() for name in names}
        if bool(columns) == bool(config.uniform_encryption):
            raise InvalidArgument("give either column_keys or uniform_encryption")
        encrypt = {
            "footer": config.footer_key,
            "columns": columns,
            "algorithm": config.encryption_algorithm,
            "plaintext_footer": config.plaintext_footer,
            "wrapping": "double" if config.double_wrapping else "single",
        }
        keys = _keys.to_native(self._make_client(kms_connection_config))
        return Properties(keys, encrypt=encrypt)

    def file_decryption_properties(
        self,
        kms_connection_config: KmsConnectionConfig,
        decryption_config: DecryptionConfiguration | None = None,
        parquet_file_path: Any = None,
        filesystem: Any = None,
    ) -> Properties:
        """Keys last as long as the result. External material is found beside each file."""
        return Properties(_keys.to_native(self._make_client(kms_connection_config)))
