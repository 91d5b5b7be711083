// The numbers are the field ids of parquet.thrift.
#include "format/crypto_metadata.h"

#include "base/fail.h"
#include "format/thrift_writer.h"

namespace lamella::internal::format {

void read_algorithm(ThriftReader& in, FileCrypto& out) {
  int member = 0;
  in.read_struct([&](int field) {
    member = field;
    in.read_fields(out.aad_prefix, out.file_id, out.needs_aad_prefix);
  });
  if (member != 1 && member != 2) {
    fail<Unsupported>("the file is encrypted by the unknown algorithm {}", member);
  }
  out.algorithm = member == 1 ? EncryptionAlgorithm::AesGcm : EncryptionAlgorithm::AesGcmCtr;
}

void write_algorithm(int field, const FileCrypto& crypto, ThriftWriter& to) {
  to.structure(field, [&] {
    to.structure(crypto.algorithm == EncryptionAlgorithm::AesGcm ? 1 : 2, [&] {
      if (!crypto.aad_prefix.empty()) to.binary(1, crypto.aad_prefix);
      to.binary(2, crypto.file_id);
      to.boolean(3, crypto.needs_aad_prefix);
    });
  });
}

FileCrypto take_file_crypto(Bytes& stored) {
  ThriftReader in(stored);
  FileCrypto crypto;
  bool has_algorithm = false;
  in.read_struct([&](int field) {
    has_algorithm |= field == 1;
    switch (field) {
      case 1: return read_algorithm(in, crypto);
      case 2: return in.read(crypto.key_metadata);
      default: return in.skip();
    }
  });
  if (!has_algorithm) fail<CorruptData>("the encrypted footer names no algorithm");
  stored = stored.subspan(in.position());
  return crypto;
}

void serialize_file_crypto(const FileCrypto& crypto, MutableBuffer& out) {
  ThriftWriter to(out);
  to.struct_item([&] {
    write_algorithm(1, crypto, to);
    if (!crypto.key_metadata.empty()) to.binary(2, crypto.key_metadata);
  });
}

void read_chunk_crypto(ThriftReader& in, ChunkCrypto& out) {
  int member = 0;
  in.read_struct([&](int field) {
    member = field;
    in.read_struct([&](int inner) { inner == 2 ? in.read(out.key_metadata) : in.skip(); });
  });
  if (member != 1 && member != 2) {
    fail<Unsupported>("the column is encrypted with the unknown kind of key {}", member);
  }
  out.uses_footer_key = member == 1;
}

void serialize_chunk_crypto(const ChunkCrypto& crypto, std::span<const std::string> path,
                            MutableBuffer& out) {
  ThriftWriter to(out);
  const auto write_column_key = [&] {
    to.list(1, ThriftType::Binary, path, [&](const std::string& name) { to.binary_item(name); });
    to.binary(2, as_text(crypto.key_metadata));
  };
  to.struct_item([&] {
    to.structure(8, [&] {
      crypto.uses_footer_key ? to.empty_structure(1) : to.structure(2, write_column_key);
    });
    if (!crypto.encrypted_metadata.empty()) to.binary(9, as_text(crypto.encrypted_metadata));
  });
}

void serialize_redacted_metadata(Bytes metadata, MutableBuffer& out) {
  ThriftWriter to(out);
  to.struct_item([&] { StoredStruct(metadata).copy({1, 2, 3, 4, 5, 6, 7, 9, 11, 14, 15}, to); });
}

}  // namespace lamella::internal::format
