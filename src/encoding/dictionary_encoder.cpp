// Values are looked up in passes without unpredictable branches, so that their cache misses
// overlap.
#include "encoding/dictionary_encoder.h"

#include <algorithm>
#include <array>
#include <bit>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "kernels/bitmap.h"
#include "kernels/compare.h"

namespace lamella::internal::encoding {
namespace {

constexpr std::uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;

/// A larger table, and the entries that it leads to, are worth prefetching.
constexpr unsigned kCachedTableBits = 16;

/// A byte array this short is its own key, with its length in the top byte. Hashes set that byte.
constexpr std::size_t kLongestKey = 7;
constexpr std::uint64_t kHashed = std::uint64_t{0xFF} << 56;

/// Values up to this long are hashed and compared as a fixed number of words, without branching on
/// their length.
constexpr std::size_t kShortBytes = 24;

/// Three words that together hold all of a short, padded value, and nothing else.
struct Words {
  std::uint64_t first;
  std::uint64_t middle;
  std::uint64_t last;
};

/// By a short value's size: the bytes of a word that belong to it, and where its last word starts.
struct Shapes {
  std::array<std::uint64_t, kShortBytes + 1> mask{};
  std::array<std::uint8_t, kShortBytes + 1> last{};
};
constexpr Shapes kShapes = [] {
  Shapes shapes;
  for (std::size_t size = 0; size <= kShortBytes; ++size) {
    shapes.mask[size] = size < 8 ? (std::uint64_t{1} << (8 * size)) - 1 : UINT64_MAX;
    shapes.last[size] = size < 8 ? 0 : size - 8;
  }
  return shapes;
}();

[[gnu::always_inline]] inline Words words_of(const std::uint8_t* value, std::size_t size) {
  const std::uint64_t mask = kShapes.mask[size];
  const std::size_t last = kShapes.last[size];
  return {load<std::uint64_t>(value) & mask, load<std::uint64_t>(value + (last / 2)) & mask,
          load<std::uint64_t>(value + last) & mask};
}

std::uint64_t fold_multiply(std::uint64_t a, std::uint64_t b) {
  // GCC takes a product that is used in two halves through memory.
  return (a * b) ^ static_cast<std::uint64_t>((__uint128_t{a} * b) >> 64);
}

std::uint64_t short_key(Bytes value) {
  return (load<std::uint64_t>(value.data()) & kShapes.mask[value.size()]) | (value.size() << 56);
}

[[gnu::noinline]] std::uint64_t long_key(Bytes value) {
  return XXH3_64bits(value.data(), value.size()) | kHashed;
}

[[gnu::always_inline]] inline std::uint64_t key_of(Bytes value) {
  if (value.size() > kShortBytes) return long_key(value);
  const auto [first, middle, last] = words_of(value.data(), value.size());
  const std::uint64_t hash = fold_multiply(first ^ 0xC2B2AE3D27D4EB4F, last ^ 0xD6E8FEB86659FD93) ^
                             fold_multiply(middle + value.size(), kGoldenRatio);
  const std::uint64_t if_short = value.size() <= kLongestKey ? UINT64_MAX : 0;
  return ((first | (value.size() << 56)) & if_short) | ((hash | kHashed) & ~if_short);
}

[[gnu::always_inline]] inline bool equal(Bytes a, Bytes b) {
  if (a.size() != b.size()) return false;
  if (a.size() > kShortBytes) return std::memcmp(a.data(), b.data(), a.size()) == 0;
  const Words x = words_of(a.data(), a.size());
  const Words y = words_of(b.data(), a.size());
  return ((x.first ^ y.first) | (x.middle ^ y.middle) | (x.last ^ y.last)) == 0;
}

bool is_number_width(std::size_t width) { return width == 4 || width == 8; }

/// One multiplication alone crowds keys that are evenly spaced by an unlucky step.
std::size_t home_slot(std::uint64_t key, unsigned table_bits) {
  const std::size_t last_slot = (std::size_t{1} << table_bits) - 1;
  return ((fold_multiply(key, kGoldenRatio) * kGoldenRatio) >> 32) & last_slot;
}

/// Every collision is a mispredicted branch, so a table is kept sparse while it fits the cache.
std::size_t capacity_of(unsigned table_bits) {
  const std::size_t slots = std::size_t{1} << table_bits;
  if (table_bits <= 12) return slots / 32;
  return table_bits <= 16 ? slots / 8 : slots / 2;
}

}  // namespace

DictionaryEncoder::DictionaryEncoder(std::size_t width, bool aligns_codes)
    : aligns_codes_(aligns_codes), entries_(width) {
  resize_table(8);
}

std::span<const std::uint32_t> DictionaryEncoder::look_up(const PhysicalValues& values) {
  last_codes_.reserve(values.count() + (kPadding / sizeof(std::uint32_t)));
  last_codes_.resize(values.count());
  const bool are_numbers = is_number_width(values.width());
  if (are_numbers && direct_.look_up(values, entries_, last_codes_.data())) return last_codes_;
  hash_new_entries();
  compute_keys(values);
  find_by_keys(values);
  if (!are_numbers) verify_hashed(values);
  return last_codes_;
}

void DictionaryEncoder::put(const PhysicalValues& values) {
  // New entries may widen the codes, so the width is asked for afterwards.
  const std::span<const std::uint32_t> codes = look_up(values);
  page_.put(codes, code_width());
}

void DictionaryEncoder::compute_keys(const PhysicalValues& values) {
  const std::size_t count = values.count();
  keys_.resize(count + (kPadding / sizeof(std::uint64_t)));
  std::uint64_t* const keys = keys_.data();
  if (values.width() == 4) {
    std::copy_n(values.as<std::uint32_t>(), count, keys);
  } else if (values.width() == 8) {
    std::copy_n(values.as<std::uint64_t>(), count, keys);
  } else if (values.width() != 0) {
    for (std::size_t i = 0; i < count; ++i) keys[i] = key_of(values[i]);
  } else {
    const std::uint8_t* const data = values.data().data();
    const std::uint32_t* const offsets = values.offsets();
    const auto value = [=](std::size_t i) {
      return Bytes(data + offsets[i], offsets[i + 1] - offsets[i]);
    };
    std::uint32_t length_bits = 0;
    for (std::size_t i = 0; i < count; ++i) length_bits |= offsets[i + 1] - offsets[i];
    if (length_bits <= kLongestKey) {
      for (std::size_t i = 0; i < count; ++i) keys[i] = short_key(value(i));
    } else {
      for (std::size_t i = 0; i < count; ++i) keys[i] = key_of(value(i));
    }
  }
}

/// Most keys are in their home slots. The rest are then looked for in order, which numbers new
/// ones.
void DictionaryEncoder::find_by_keys(const PhysicalValues& values) {
  const std::size_t count = values.count();
  const std::uint64_t* const keys = keys_.data();
  std::uint32_t* const codes = last_codes_.data();
  const Slot* const slots = table_.as<Slot>();
  const unsigned bits = table_bits_;
  for (std::size_t i = 0; i < count && bits > kCachedTableBits; ++i) {
    __builtin_prefetch(&slots[home_slot(keys[i], bits)]);
  }
#pragma GCC unroll 4
  for (std::size_t i = 0; i < count; ++i) {
    const Slot& slot = slots[home_slot(keys[i], bits)];
    codes[i] = slot.code | (0 - std::uint32_t{slot.key != keys[i]});  // or else kVacant
  }
  marks_.resize(kernels::words_for(count));
  kernels::in_range(codes, sizeof(*codes), count, kVacant, kVacant, marks_.data());
  kernels::for_each_set_bit(marks_.data(), count, [&](std::size_t i) {
    codes[i] = probe(keys[i], values[i], [](std::uint32_t /*code*/) { return true; });
  });
}

/// A hashed key found an entry that is all but certain to be the value.
void DictionaryEncoder::verify_hashed(const PhysicalValues& values) {
  const std::size_t count = values.count();
  const std::uint64_t* const keys = keys_.data();
  std::uint32_t* const codes = last_codes_.data();
  kernels::in_range(keys, sizeof(*keys), count, kHashed, UINT64_MAX, marks_.data());
  // GCC drops the calls of a function that only prefetches, so this loop is written out.
  for (std::size_t i = 0; i < count && table_bits_ > kCachedTableBits; ++i) {
    const Bytes entry = entries_[codes[i]];
    __builtin_prefetch(entry.data());
    __builtin_prefetch(entry.data() + entry.size());
  }
  kernels::for_each_set_bit(marks_.data(), count, [&](std::size_t i) {
    const Bytes value = values[i];
    if (equal(entries_[codes[i]], value)) [[likely]]
      return;
    codes[i] =
        probe(keys[i], value, [&](std::uint32_t code) { return equal(entries_[code], value); });
  });
}

template <class Matches>
std::uint32_t DictionaryEncoder::probe(std::uint64_t key, Bytes value, Matches matches) {
  Slot* const slots = table_.as<Slot>();
  std::size_t at = home_slot(key, table_bits_);
  for (; slots[at].code != kVacant; at = (at + 1) & ((std::size_t{1} << table_bits_) - 1)) {
    if (slots[at].key == key && matches(slots[at].code)) return slots[at].code;
  }
  const auto code = static_cast<std::uint32_t>(hashed_count_++);
  slots[at] = {key, code};
  if (code == entries_.count()) entries_.append(value);
  if (hashed_count_ > capacity_of(table_bits_)) {
    resize_table(table_bits_ + (table_bits_ < 14 ? 2 : 1));
  }
  return code;
}

/// Those are numbers that `direct_` has added.
void DictionaryEncoder::hash_new_entries() {
  while (hashed_count_ < entries_.count()) {
    const Bytes entry = entries_[hashed_count_];
    probe(load<std::uint64_t>(entry.data()) & kShapes.mask[entry.size()], entry,
          [](std::uint32_t /*code*/) { return false; });
  }
}

void DictionaryEncoder::resize_table(unsigned bits) {
  const std::size_t size = std::size_t{1} << bits;
  MutableBuffer table(size * sizeof(Slot));
  std::memset(table.data(), 0xFF, table.size());
  Slot* const slots = table.as<Slot>();
  for (const Slot& slot : std::span(table_.as<Slot>(), table_.size() / sizeof(Slot))) {
    if (slot.code == kVacant) continue;
    std::size_t at = home_slot(slot.key, bits);
    while (slots[at].code != kVacant) at = (at + 1) & (size - 1);
    slots[at] = slot;
  }
  table_ = std::move(table);
  table_bits_ = bits;
}

unsigned DictionaryEncoder::code_width() const {
  // Not every reader takes a width of zero.
  const unsigned width = std::bit_width(std::max<std::size_t>(entries_.count(), 2) - 1);
  if (!aligns_codes_) return width;
  return width <= 8 ? std::bit_ceil(width) : round_up(width, 8);
}

std::size_t DictionaryEncoder::held_bytes() const {
  return entries_.plain_bytes() + (entries_.count() * 4 * sizeof(Slot)) + direct_.held_bytes() +
         (page_.count() * 4);
}

void DictionaryEncoder::write(EncodedBytes& out) const {
  *out.bytes.extend(1) = static_cast<std::uint8_t>(code_width());
  page_.write(code_width(), out.bytes);
}

}  // namespace lamella::internal::encoding
