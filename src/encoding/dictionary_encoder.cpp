// Values are looked up in two passes, keys first, so that the second can prefetch its slots.
#include "encoding/dictionary_encoder.h"

#include <algorithm>
#include <array>
#include <bit>

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace lamella {
namespace {

constexpr std::uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
constexpr std::size_t kPrefetchDistance = 16;

/// A byte array this short is its own key, with its length in the top byte. Hashes set that byte.
constexpr std::size_t kLongestKey = 7;
constexpr std::uint64_t kHashed = std::uint64_t{0xFF} << 56;

/// Values up to this long are hashed and compared as a fixed number of words, without branching on
/// their length.
constexpr std::size_t kShortBytes = 24;

/// The word at `at` of a padded value, with zeros past the value's end.
std::uint64_t word_of(Bytes value, std::size_t at) {
  static constexpr auto kOnesThenZeros = [] {
    std::array<std::uint8_t, 2 * kShortBytes> bytes{};
    std::fill_n(bytes.begin(), kShortBytes, 0xFF);
    return bytes;
  }();
  return load<std::uint64_t>(value.data() + at) &
         load<std::uint64_t>(kOnesThenZeros.data() + kShortBytes - value.size() + at);
}

std::uint64_t fold_multiply(std::uint64_t a, std::uint64_t b) {
  const __uint128_t product = __uint128_t{a} * b;
  return static_cast<std::uint64_t>(product) ^ static_cast<std::uint64_t>(product >> 64);
}

std::uint64_t short_key(Bytes value) { return word_of(value, 0) | (value.size() << 56); }

std::uint64_t key_of(Bytes value) {
  if (value.size() > kShortBytes) return XXH3_64bits(value.data(), value.size()) | kHashed;
  const std::uint64_t hash = fold_multiply(word_of(value, 0) + value.size(), kGoldenRatio) ^
                             fold_multiply(word_of(value, 8), 0xC2B2AE3D27D4EB4F) ^
                             fold_multiply(word_of(value, 16), 0xD6E8FEB86659FD93);
  const std::uint64_t if_short = value.size() <= kLongestKey ? UINT64_MAX : 0;
  return (short_key(value) & if_short) | ((hash | kHashed) & ~if_short);
}

bool equal(Bytes a, Bytes b) {
  if (a.size() != b.size()) return false;
  if (a.size() > kShortBytes) return std::memcmp(a.data(), b.data(), a.size()) == 0;
  return ((word_of(a, 0) ^ word_of(b, 0)) | (word_of(a, 8) ^ word_of(b, 8)) |
          (word_of(a, 16) ^ word_of(b, 16))) == 0;
}

/// One multiplication alone crowds keys that are evenly spaced by an unlucky step.
std::size_t home_slot(std::uint64_t key, unsigned table_bits) {
  return (fold_multiply(key, kGoldenRatio) * kGoldenRatio) >> (64 - table_bits);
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
  compute_keys(values);
  last_codes_.resize(values.count());
  const auto is_hashed = [](std::uint64_t key) { return key >= kHashed; };
  if (values.width() == 4 || values.width() == 8 || std::ranges::none_of(keys_, is_hashed)) {
    probe<true>(values);
  } else {
    probe<false>(values);
  }
  return last_codes_;
}

void DictionaryEncoder::compute_keys(const PhysicalValues& values) {
  const std::size_t count = values.count();
  keys_.resize(count);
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

template <bool kKeysAreValues>
void DictionaryEncoder::probe(const PhysicalValues& values) {
  const std::size_t count = values.count();
  const std::uint64_t* const keys = keys_.data();
  std::uint32_t* const codes = last_codes_.data();
  Slot* slots = table_.as<Slot>();
  unsigned bits = table_bits_;
  const bool prefetches = bits > 14;
  for (std::size_t i = 0; i < count; ++i) {
    if (prefetches && i + kPrefetchDistance < count) {
      __builtin_prefetch(&slots[home_slot(keys[i + kPrefetchDistance], bits)]);
    }
    const std::uint64_t key = keys[i];
    for (std::size_t at = home_slot(key, bits);; at = (at + 1) & ((std::size_t{1} << bits) - 1)) {
      Slot& slot = slots[at];
      if (slot.code == kVacant) [[unlikely]] {
        codes[i] = insert(slot, key, values[i]);
        slots = table_.as<Slot>();
        bits = table_bits_;
        break;
      }
      if (slot.key == key && (kKeysAreValues || equal(entries_[slot.code], values[i]))) [[likely]] {
        codes[i] = slot.code;
        break;
      }
    }
  }
}

std::uint32_t DictionaryEncoder::insert(Slot& vacant, std::uint64_t key, Bytes value) {
  const auto code = static_cast<std::uint32_t>(entries_.count());
  vacant = {key, code};
  entries_.append(value);
  if (entries_.count() > capacity_of(table_bits_)) {
    resize_table(table_bits_ + (table_bits_ < 14 ? 2 : 1));
  }
  return code;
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
  return entries_.plain_bytes() + (entries_.count() * 4 * sizeof(Slot)) + (page_.count() * 4);
}

void DictionaryEncoder::write(EncodedBytes& out) const {
  *out.bytes.extend(1) = static_cast<std::uint8_t>(code_width());
  page_.write(code_width(), out.bytes);
}

}  // namespace lamella
