// What an encrypted file says of its encryption, in the spec's Thrift structures.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>

#include "base/buffer.h"
#include "lamella/encryption.h"

namespace lamella::internal::format {

class ThriftReader;
class ThriftWriter;

/// A FileCryptoMetaData, or the fields of a plaintext footer that say the same.
struct FileCrypto {
  EncryptionAlgorithm algorithm = EncryptionAlgorithm::AesGcm;
  /// The AAD prefix, if the file stores one.
  std::string aad_prefix{};
  /// Whether the file has an AAD prefix that it does not store.
  bool needs_aad_prefix = false;
  /// Random bytes, by which no part of one file fits another.
  std::string file_id{};
  /// The metadata of the footer's key.
  std::string key_metadata{};
};

/// A ColumnCryptoMetaData, with the encrypted ColumnMetaData beside it. It borrows from the footer.
struct ChunkCrypto {
  bool uses_footer_key = true;
  /// The metadata of the column's own key.
  Bytes key_metadata{};
  /// Empty if the footer is encrypted with the chunk's key, and so holds its metadata as usual.
  Bytes encrypted_metadata{};
};

/// Reads an EncryptionAlgorithm into `out`. Throws Unsupported for one that we do not know.
void read_algorithm(ThriftReader& in, FileCrypto& out);
void write_algorithm(int field, const FileCrypto& crypto, ThriftWriter& to);

/// Parses the FileCryptoMetaData at the start of `stored`, and drops it from there.
FileCrypto take_file_crypto(Bytes& stored);
void serialize_file_crypto(const FileCrypto& crypto, MutableBuffer& out);

/// Reads a ColumnCryptoMetaData into `out`. Throws Unsupported for a kind that we do not know.
void read_chunk_crypto(ThriftReader& in, ChunkCrypto& out);
/// Appends a ColumnChunk that has only the fields of encryption.
void serialize_chunk_crypto(const ChunkCrypto& crypto, std::span<const std::string> path,
                            MutableBuffer& out);
/// Appends as much of a ColumnMetaData as a plaintext footer shows of an encrypted chunk: where the
/// chunk is, and nothing of its values.
void serialize_redacted_metadata(Bytes metadata, MutableBuffer& out);

}  // namespace lamella::internal::format
