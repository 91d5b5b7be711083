// The write options that name columns.

#include <algorithm>
#include <array>
#include <functional>
#include <utility>
#include <vector>

#include "base/ascii.h"
#include "base/fail.h"
#include "encoding/value_encoder.h"
#include "write/write_plan.h"

namespace lamella::internal::write {
namespace {

struct NamedEncoding {
  format::Encoding encoding;
  const char* name;
  const char* suits;
};

/// By ColumnEncoding.
constexpr auto kEncodings = std::to_array<NamedEncoding>({
    {format::Encoding::Plain, "plain", ""},
    {format::Encoding::RleDictionary, "dictionary", "types other than boolean"},
    {format::Encoding::Rle, "rle", "booleans"},
    {format::Encoding::DeltaBinaryPacked, "delta_binary_packed",
     "integers, times and short decimals"},
    {format::Encoding::DeltaLengthByteArray, "delta_length_byte_array", "strings and binary"},
    {format::Encoding::DeltaByteArray, "delta_byte_array", "strings, binary and long decimals"},
    {format::Encoding::ByteStreamSplit, "byte_stream_split",
     "numbers and other fixed-width values"},
    {format::Encoding::Alp, "alp", "float32 and float64"},
});

/// DuckDB loses rows when it probes a float16 column's filter.
bool suits_bloom_filter(const Leaf* leaf) {
  return leaf->storage.type != format::PhysicalType::Boolean &&
         leaf->storage.logical.kind != format::LogicalKind::Float16;
}

}  // namespace

std::vector<Leaf*> find_leaves(std::span<Leaf> leaves, const std::string& name,
                               const char* option) {
  const auto stem = [&](const Leaf* leaf) {
    return std::string_view(leaf->name).substr(0, name.size());
  };
  const auto is_same_letter = [](char a, char b) { return to_upper(a) == to_upper(b); };
  std::vector<Leaf*> found;
  for (Leaf& leaf : leaves) {
    const bool ends_there = leaf.name.size() <= name.size() || leaf.name[name.size()] == '.';
    if (ends_there && std::ranges::equal(stem(&leaf), name, is_same_letter)) {
      found.push_back(&leaf);
    }
  }
  if (found.empty()) fail<InvalidArgument>("{} names \"{}\", which is not a column", option, name);
  const bool has_exact = std::ranges::count(found, name, stem) != 0;
  const std::string_view spelling = has_exact ? name : stem(found[0]);
  const auto dropped = std::erase_if(found, [&](Leaf* leaf) { return stem(leaf) != spelling; });
  if (dropped != 0 && !has_exact) {
    fail<InvalidArgument>("{} names \"{}\", which fits several columns but for case", option, name);
  }
  return found;
}

void apply_column_options(const WriteOptions& options, std::span<Leaf> leaves) {
  if (const auto* encodings = std::get_if<ColumnEncodings>(&options.encodings)) {
    // A struct goes before its fields, so that the more precise name wins.
    std::vector<std::pair<std::string, ColumnEncoding>> choices(encodings->begin(),
                                                                encodings->end());
    std::ranges::stable_sort(choices, {}, [](const auto& named) { return named.first.size(); });
    for (const auto& [name, choice] : choices) {
      const NamedEncoding& chosen = kEncodings.at(static_cast<std::size_t>(choice));
      for (Leaf* leaf : find_leaves(leaves, name, "encodings")) {
        leaf->encoding = chosen.encoding;
        if (format::can_encode(chosen.encoding, leaf->storage.type)) continue;
        fail<InvalidArgument>("column \"{}\" cannot have the encoding {}, which is for {}",
                              leaf->name, chosen.name, chosen.suits);
      }
    }
  }
  for (const std::string& name : options.bloom_filter) {
    std::vector<Leaf*> found = find_leaves(leaves, name, "bloom_filter");
    std::erase_if(found, std::not_fn(suits_bloom_filter));
    if (found.empty()) {
      fail<InvalidArgument>("boolean or float16 column \"{}\" cannot have a Bloom filter", name);
    }
    for (Leaf* leaf : found) leaf->has_bloom_filter = true;
  }
}

}  // namespace lamella::internal::write
