#include "format/bloom_filter.h"

#include <xxhash.h>

#include <array>

#include "format/thrift_reader.h"

namespace lamella::bloom {
namespace {

constexpr std::array<std::uint32_t, 8> kSalts = {0x47b6137b, 0x44974d91, 0x8824ad5b, 0xa2b7289d,
                                                 0x705495c7, 0x2df1424b, 0x9efc4947, 0x5c6bfb31};

std::uint32_t bit_in_word(std::uint64_t hash, std::size_t word) {
  return std::uint32_t{1} << ((static_cast<std::uint32_t>(hash) * kSalts[word]) >> 27);
}

}  // namespace

std::optional<Header> parse_header(Bytes bytes) {
  ThriftReader in(bytes);
  std::int32_t bitset_bytes = 0;
  std::array<int, 3> choices{};  // of algorithm, hash and compression
  try {
    in.read_struct([&](int field) {
      if (field == 1) return in.read(bitset_bytes);
      if (field < 2 || field > 4) return in.skip();
      choices[field - 2] = in.read_union_tag();
    });
  } catch (const CorruptData&) {
    return std::nullopt;
  }
  if (choices != std::array{1, 1, 1} || bitset_bytes <= 0 || bitset_bytes % kBlockBytes != 0) {
    return std::nullopt;
  }
  return Header{in.position(), bitset_bytes / kBlockBytes};
}

std::uint64_t hash(Bytes value) { return XXH64(value.data(), value.size(), 0); }

bool block_contains(const std::uint8_t* block, std::uint64_t hash) {
  for (std::size_t word = 0; word < kSalts.size(); ++word) {
    if ((load<std::uint32_t>(block + (4 * word)) & bit_in_word(hash, word)) == 0) return false;
  }
  return true;
}

void block_insert(std::uint8_t* block, std::uint64_t hash) {
  for (std::size_t word = 0; word < kSalts.size(); ++word) {
    store(block + (4 * word), load<std::uint32_t>(block + (4 * word)) | bit_in_word(hash, word));
  }
}

}  // namespace lamella::bloom
