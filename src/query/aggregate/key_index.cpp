#include "query/aggregate/key_index.h"

#include <algorithm>
#include <array>
#include <bit>

#include "query/aggregate/key_shape.h"

namespace lamella::aggregate {
namespace {

/// Keys are hashed, and their slots prefetched, this many at a time.
constexpr std::size_t kRunKeys = 128;
/// Larger tables do not stay in a core's own cache.
constexpr std::size_t kCachedSlots = std::size_t{1} << 16;

std::size_t slots_for(std::size_t keys) {
  const std::size_t sparse = std::bit_ceil(keys * 4);
  return sparse <= kCachedSlots ? sparse : std::bit_ceil(keys * 2);
}

}  // namespace

KeyIndex::KeyIndex(const KeyLayout& layout, MemoryBudget& budget)
    : layout_(layout), budget_(budget), slots_(budget), keys_(budget), texts_(budget) {
  keys_.resize(layout.words(), 0);
}

void KeyIndex::reserve(std::size_t size) {
  keys_.reserve((size + 1) * layout_.words());
  if (slots_for(size) <= slots_.size()) return;
  slots_ = CountedVector<std::uint32_t>(budget_);
  slots_.resize(slots_for(size), 0);
  const std::size_t mask = slots_.size() - 1;
  with_key_shape(layout_, [&](auto shape) {
    for (std::size_t number = 0; number < size_; ++number) {
      std::size_t place = shape.hash(key(number)) & mask;
      while (slots_[place] != 0) place = (place + 1) & mask;
      slots_[place] = number + 1;
    }
  });
}

void KeyIndex::insert(const std::uint64_t* keys, std::size_t count, std::uint32_t* numbers) {
  const std::size_t words = layout_.words();
  for (std::size_t first = 0; first < count; first += kRunKeys) {
    const std::size_t run = std::min(kRunKeys, count - first);
    const std::size_t old_size = size_;
    reserve(size_ + run);
    with_key_shape(layout_, [&](auto shape) {
      insert_run(shape, keys + (first * words), run, numbers + first);
    });
    keys_.resize((size_ + 1) * words);
    keep_texts(old_size);
  }
}

// Whether a key is new is as hard to predict as anything, so only a collision takes a branch: every
// key is written after the last, and stays there if its slot was vacant.
template <class Shape>
void KeyIndex::insert_run(Shape shape, const std::uint64_t* keys, std::size_t count,
                          std::uint32_t* numbers) {
  std::uint32_t* slots = slots_.data();
  std::uint64_t* stored = keys_.data();
  const std::size_t mask = slots_.size() - 1;
  std::array<std::size_t, kRunKeys> places;
  for (std::size_t i = 0; i < count; ++i) {
    places[i] = shape.hash(keys + (i * shape.words)) & mask;
    __builtin_prefetch(slots + places[i]);
  }
  if (slots_.size() > kCachedSlots) {
    for (std::size_t i = 0; i < count; ++i) {
      __builtin_prefetch(stored + (slots[places[i]] * shape.words));
    }
  }
  std::uint64_t size = size_;
  for (std::size_t i = 0; i < count; ++i, keys += shape.words) {
    std::size_t place = places[i];
    std::uint64_t found = slots[place];
    while (std::min(found, shape.difference(stored + (found * shape.words), keys)) != 0) {
      place = (place + 1) & mask;
      found = slots[place];
    }
    shape.copy(keys, stored + ((size + 1) * shape.words));
    const std::uint64_t is_new = found == 0 ? 1 : 0;
    size += is_new;
    found |= size & -is_new;
    slots[place] = found;
    numbers[i] = found - 1;
  }
  size_ = size;
}

void KeyIndex::keep_texts(std::size_t first_number) {
  for (std::size_t text = 0; text < layout_.text_count(); ++text) {
    for (std::size_t number = first_number; number < size_; ++number) {
      keep_text(&keys_[((number + 1) * layout_.words()) + (2 * text)], texts_);
    }
  }
}

}  // namespace lamella::aggregate
