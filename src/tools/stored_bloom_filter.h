#pragma once

#include <optional>

#include "format/bloom_filter.h"
#include "tools/page_walker.h"

namespace lamella::tools {

struct BloomFilterPlace {
  /// The header and the bitset, by the header's account.
  ByteRange whole;
  ByteRange bitset;
};

/// Nothing if there is no filter of a kind that we know at this offset, within the file's body.
inline std::optional<BloomFilterPlace> locate_bloom_filter(const InputFile& file,
                                                           std::uint64_t offset) {
  const ByteRange probe{offset, bloom::kBlockBytes};
  if (!file.holds(probe)) return std::nullopt;
  const std::optional<bloom::Header> header = bloom::parse_header(fetch(file, probe).bytes());
  if (!header) return std::nullopt;
  const ByteRange bitset{offset + header->header_bytes, header->block_count * bloom::kBlockBytes};
  if (!file.holds(bitset)) return std::nullopt;
  return BloomFilterPlace{{offset, bitset.end() - offset}, bitset};
}

}  // namespace lamella::tools
