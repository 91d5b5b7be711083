#include "query/aggregate/key_index.h"

#include <algorithm>
#include <array>
#include <bit>

#include "kernels/bitmap.h"
#include "kernels/pack_tests.h"
#include "query/aggregate/key_shape.h"

namespace lamella::internal::query::aggregate {
namespace {

/// Keys are hashed, and their slots prefetched, this many at a time.
constexpr std::size_t kRunKeys = 256;
/// Larger tables do not stay in a core's own cache.
constexpr std::size_t kCachedSlots = std::size_t{1} << 16;
constexpr std::size_t kCachedKeys = std::size_t{1} << 13;

std::size_t slots_for(std::size_t keys) {
  const std::size_t sparse = std::bit_ceil(keys * 4);
  return sparse <= kCachedSlots ? sparse : std::bit_ceil(keys * 2);
}

}  // namespace

/// The first slot of each of some keys, and the keys that are still to be settled.
struct KeyIndex::Run {
  template <class Visit>
  void for_each_open(Visit visit) const {
    kernels::for_each_set_bit(open.data(), count, visit);
  }

  std::size_t count;
  std::array<std::uint32_t, kRunKeys> places;
  std::array<std::uint64_t, kRunKeys / 64> open;
};

KeyIndex::KeyIndex(const RecordLayout& layout, Account& account)
    : layout_(layout), account_(account), slots_(account), keys_(account), texts_(account) {
  keys_.resize(layout.words(), 0);
}

void KeyIndex::reserve(std::size_t size) {
  keys_.reserve((size + 1) * layout_.words());
  if (slots_for(size) <= slots_.size()) return;
  slots_ = CountedVector<std::uint32_t>(account_);
  slots_.resize(slots_for(size), 0);
  const std::size_t mask = slots_.size() - 1;
  with_key_shape(layout_, [&](auto shape) {
    for (std::size_t number = 0; number < size_; ++number) {
      std::size_t place = slot_of(shape.hash(key(number)), mask);
      while (slots_[place] != 0) place = (place + 1) & mask;
      slots_[place] = number + 1;
    }
  });
}

void KeyIndex::insert(const std::uint64_t* keys, std::size_t count, std::uint32_t* numbers,
                      bool borrows_texts) {
  const std::size_t words = layout_.words();
  for (std::size_t first = 0; first < count; first += kRunKeys) {
    const std::size_t run = std::min(kRunKeys, count - first);
    const std::size_t old_size = size_;
    reserve(size_ + run);
    with_key_shape(layout_, [&](auto shape) {
      insert_run(shape, keys + (first * words), run, numbers + first);
    });
    keys_.resize((size_ + 1) * words);
    if (!borrows_texts) keep_texts(old_size);
    expects_new_keys_ = (size_ - old_size) * 8 > run * 7;
  }
}

template <class Shape>
void KeyIndex::start_run(Shape shape, const std::uint64_t* keys, std::size_t count,
                         Run& run) const {
  const std::uint32_t* slots = slots_.data();
  const std::size_t mask = slots_.size() - 1;
  for (std::size_t i = 0; i < count; ++i) {
    run.places[i] = slot_of(shape.hash(keys + (i * shape.words)), mask);
    __builtin_prefetch(slots + run.places[i]);
  }
  run.count = count;
  run.open = {};
  kernels::set_bits(run.open.data(), 0, count);
}

// Whether a key is known is as hard to predict as anything. So a pass without branches, whose loads
// overlap, settles the keys that are in their first slot.
template <class Shape>
void KeyIndex::settle_first_slots(Shape shape, const std::uint64_t* keys, Run& run,
                                  std::uint32_t* numbers) const {
  const std::uint32_t* slots = slots_.data();
  const std::size_t count = run.count;
  const auto stored_at = [=, stored = keys_.data(), places = run.places.data()](std::size_t i) {
    return stored + (slots[places[i]] * shape.words);
  };
  if (size_ > kCachedKeys) {
    for (std::size_t i = 0; i < count; ++i) __builtin_prefetch(stored_at(i));
    if (shape.texts != 0) {
      for (std::size_t i = 0; i < count; ++i) shape.prefetch_texts(stored_at(i));
    }
  }
  kernels::pack_tests(count, run.open.data(), [=, places = run.places.data()](std::size_t i) {
    const std::uint32_t found = slots[places[i]];
    numbers[i] = found - 1;
    const std::uint64_t difference = shape.difference(stored_at(i), keys + (i * shape.words));
    return (difference | std::uint64_t{found == 0}) != 0;
  });
}

void KeyIndex::find(const std::uint64_t* keys, std::size_t count, std::uint32_t* numbers) const {
  const std::uint32_t* slots = slots_.data();
  const std::size_t mask = slots_.size() - 1;
  with_key_shape(layout_, [&](auto shape) {
    for (std::size_t first = 0; first < count; first += kRunKeys) {
      const std::uint64_t* wanted = keys + (first * shape.words);
      Run run;
      start_run(shape, wanted, std::min(kRunKeys, count - first), run);
      settle_first_slots(shape, wanted, run, numbers + first);
      run.for_each_open([&](std::size_t i) {
        std::size_t place = run.places[i];
        while (slots[place] != 0 &&
               shape.difference(key(slots[place] - 1), wanted + (i * shape.words)) != 0) {
          place = (place + 1) & mask;
        }
        numbers[first + i] = (slots[place] - 1) & kAbsent;
      });
    }
  });
}

template <class Shape>
void KeyIndex::insert_run(Shape shape, const std::uint64_t* keys, std::size_t count,
                          std::uint32_t* numbers) {
  Run run;
  start_run(shape, keys, count, run);
  if (!expects_new_keys_) settle_first_slots(shape, keys, run, numbers);

  std::uint32_t* slots = slots_.data();
  std::uint64_t* stored = keys_.data();
  const std::size_t mask = slots_.size() - 1;
  const auto key_at = [=](auto* first, std::size_t index) { return first + (index * shape.words); };
  std::uint64_t size = size_;
  run.for_each_open([&](std::size_t i) {
    const std::uint64_t* key = key_at(keys, i);
    std::size_t place = run.places[i];
    std::uint32_t found = slots[place];
    while (found != 0 && shape.difference(key_at(stored, found), key) != 0) {
      place = (place + 1) & mask;
      found = slots[place];
    }
    if (found == 0) {
      slots[place] = found = ++size;
      shape.copy(key, key_at(stored, found));
    }
    numbers[i] = found - 1;
  });
  size_ = size;
}

void KeyIndex::assign(const std::uint64_t* keys, std::size_t count) {
  const std::size_t words = layout_.words();
  keys_.resize((count + 1) * words);
  std::copy_n(keys, count * words, &keys_[words]);
  size_ = count;
  keep_texts(0);
}

void KeyIndex::keep_texts(std::size_t first_number) {
  for (std::size_t text = 0; text < layout_.text_count(); ++text) {
    for (std::size_t number = first_number; number < size_; ++number) {
      keep_text(&keys_[((number + 1) * layout_.words()) + (2 * text)], texts_);
    }
  }
}

}  // namespace lamella::internal::query::aggregate
