#include "tools/optimize/row_digest.h"

#include <xxhash.h>

#include <algorithm>
#include <limits>
#include <span>

#include "arrow/array_data.h"
#include "arrow/combine.h"
#include "arrow/type_traits.h"
#include "variant/unshred.h"

namespace lamella::internal::tools {
namespace {

using Hashes = std::vector<std::uint64_t>;

constexpr std::uint64_t kStart = 0x9e3779b97f4a7c15;
constexpr std::uint64_t kNull = 0x6a09e667f3bcc909;

/// One-to-one in either argument, so that a change in a single value always shows.
std::uint64_t chain(std::uint64_t so_far, std::uint64_t next) {
  std::uint64_t mixed = (so_far * kStart) + next;
  mixed = (mixed ^ (mixed >> 30)) * 0xbf58476d1ce4e5b9;
  mixed = (mixed ^ (mixed >> 27)) * 0x94d049bb133111eb;
  return mixed ^ (mixed >> 31);
}

void chain_in(const Array& member, Floats floats, Hashes& hashes) {
  const Hashes members = hash_values(member, floats);
  for (std::size_t row = 0; row < hashes.size(); ++row) {
    hashes[row] = chain(hashes[row], members[row]);
  }
}

/// Sets the hash of each row that is not null.
template <class HashRow>
void hash_each(const Array& array, Hashes& hashes, HashRow hash_row) {
  const bool has_nulls = array.null_count() > 0;
  for (std::size_t row = 0; row < hashes.size(); ++row) {
    hashes[row] = has_nulls && array.is_null(row) ? kNull : hash_row(row);
  }
}

template <class Word>
void hash_words(const Array& array, Hashes& hashes) {
  const std::span<const Word> words = array.raw_values<Word>();
  hash_each(array, hashes, [&](std::size_t row) { return chain(kStart, words[row]); });
}

/// Seconds and nanoseconds are hashed apart, since a count of nanoseconds can overflow: the least
/// timestamp, which pandas takes for none, would become 1970.
void hash_timestamps(const Array& array, Hashes& hashes) {
  const std::span<const std::int64_t> ticks = array.raw_values<std::int64_t>();
  const std::int64_t per_second = ticks_per_second(array.type().unit);
  hash_each(array, hashes, [&, tick = 1'000'000'000 / per_second](std::size_t row) {
    return chain(chain(kStart, ticks[row] / per_second), (ticks[row] % per_second) * tick);
  });
}

/// `infinity` is the bits of that value in a float as wide as `Word`.
template <class Word>
void hash_float_values(const Array& array, Word infinity, Hashes& hashes) {
  const std::span<const Word> words = array.raw_values<Word>();
  hash_each(array, hashes, [&](std::size_t row) {
    const Word magnitude = words[row] & (std::numeric_limits<Word>::max() >> 1);
    return chain(kStart, magnitude > infinity ? UINT64_MAX : magnitude == 0 ? 0 : words[row]);
  });
}

void hash_flat(const Array& array, Floats floats, Hashes& hashes) {
  const Type& type = array.type();
  if (floats == Floats::ByValue && is_floating(type.id)) {
    if (type.id == TypeId::Float16) return hash_float_values<std::uint16_t>(array, 0x7C00, hashes);
    if (type.id == TypeId::Float32)
      return hash_float_values<std::uint32_t>(array, 0x7F80'0000, hashes);
    return hash_float_values<std::uint64_t>(array, std::uint64_t{0x7FF} << 52, hashes);
  }
  if (type.id == TypeId::Timestamp) return hash_timestamps(array, hashes);
  if (slot_width(type) == 8) return hash_words<std::uint64_t>(array, hashes);
  if (slot_width(type) == 4) return hash_words<std::uint32_t>(array, hashes);
  hash_each(array, hashes, [&](std::size_t row) {
    if (type.id == TypeId::Boolean) return chain(kStart, array.boolean(row) ? 1 : 0);
    const std::string_view bytes = array.bytes(row);
    return std::uint64_t{XXH3_64bits(bytes.data(), bytes.size())};
  });
}

void hash_lists(const Array& array, Floats floats, Hashes& hashes) {
  if (hashes.empty()) return;
  const std::size_t start = array.elements(0).first;
  const Hashes elements = hash_values(elements_of(array), floats);
  hash_each(array, hashes, [&](std::size_t row) {
    const auto [first, end] = array.elements(row);
    std::uint64_t hash = chain(kStart, end - first);
    for (std::size_t i = first; i < end; ++i) hash = chain(hash, elements[i - start]);
    return hash;
  });
}

}  // namespace

Hashes hash_values(const Array& array, Floats floats) {
  const Type& type = array.type();
  Hashes hashes(array.size(), type.id == TypeId::Null ? kNull : kStart);
  if (type.id == TypeId::Dictionary) {
    const Hashes entries = hash_values(array.child(), floats);
    hash_each(array, hashes, [&](std::size_t row) { return entries[array.dictionary_index(row)]; });
  } else if (type.id == TypeId::Struct) {
    for (std::size_t i = 0; i < type.children.size(); ++i) chain_in(array.child(i), floats, hashes);
    hash_each(array, hashes, [&](std::size_t row) { return hashes[row]; });
  } else if (is_list_like(type.id)) {
    hash_lists(array, floats, hashes);
  } else if (type.id != TypeId::Null) {
    hash_flat(array, floats, hashes);
  }
  return hashes;
}

Hashes hash_rows(std::span<const Array> columns, std::size_t row_count, Floats floats) {
  Hashes hashes(row_count, kStart);
  for (const Array& column : columns) chain_in(column, floats, hashes);
  return hashes;
}

void RowDigest::add(const Batch& batch) {
  // Shredding keeps the value of a Variant, but not its bytes.
  std::vector<Array> columns = batch.columns();
  for (std::size_t i = 0; i < columns.size(); ++i) {
    columns[i] = variant::normalized(batch.schema().fields[i], columns[i]);
  }
  for (const std::uint64_t hash : hash_rows(columns, batch.row_count(), Floats::ByBits))
    sum_ += hash;
  row_count_ += batch.row_count();
}

}  // namespace lamella::internal::tools
