#include <algorithm>
#include <bit>
#include <cmath>

#include "format/bloom_filter.h"
#include "format/serialize.h"
#include "format/thrift_writer.h"
#include "kernels/bitmap.h"

namespace lamella {
namespace {

/// The spec's figure for 1% of false positives.
constexpr double kBitsPerValue = 10.5;
/// Arrow C++ refuses a larger bitset, and one that is not a power of two.
constexpr std::size_t kMaxBytes = std::size_t{128} << 20;

/// Linear counting: each hash sets a bit, and the share of bits left clear tells how many differ.
double estimate_distinct(std::span<const std::uint64_t> hashes) {
  const std::size_t size = std::bit_ceil((4 * hashes.size()) + 1024);
  std::vector<std::uint64_t> bits(kernels::words_for(size));
  for (const std::uint64_t hash : hashes) kernels::set_bit(bits.data(), hash & (size - 1));
  const auto set = static_cast<double>(kernels::count_bits(bits.data(), 0, size));
  return -static_cast<double>(size) * std::log1p(-set / static_cast<double>(size));
}

}  // namespace

void serialize_bloom_filter(std::span<const std::uint64_t> hashes, MutableBuffer& out) {
  const auto wanted = static_cast<std::size_t>(estimate_distinct(hashes) * kBitsPerValue / 8);
  const std::size_t size = std::clamp(std::bit_ceil(wanted), bloom::kBlockBytes, kMaxBytes);

  ThriftWriter to(out);
  to.struct_item([&] {
    to.i32(1, size);
    to.choice(2, 1);  // split block
    to.choice(3, 1);  // XXH64
    to.choice(4, 1);  // uncompressed
  });

  std::uint8_t* bitset = out.extend(size);
  std::memset(bitset, 0, size);
  for (const std::uint64_t hash : hashes) {
    const std::size_t block = bloom::block_index(hash, size / bloom::kBlockBytes);
    bloom::block_insert(bitset + (block * bloom::kBlockBytes), hash);
  }
}

}  // namespace lamella
