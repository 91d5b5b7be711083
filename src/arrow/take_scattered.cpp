// Scattered rows are mostly cache misses. Each loop here is short and free of dependent branches,
// so that many of those are in flight at once.

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>
#include <utility>
#include <vector>

#include "arrow/splice.h"
#include "arrow/type_traits.h"
#include "base/fail.h"
#include "kernels/bitmap.h"
#include "kernels/fixed_width.h"

namespace lamella {
namespace {

constexpr std::size_t kPrefetchDistance = 16;
/// Lists count as short if their mean length is at most this.
constexpr std::uint32_t kShortList = 4;
/// Most strings are copied by moving a fixed number of bytes, which suits their mean length.
constexpr std::size_t kMostMovedBytes = 96;
constexpr std::array<std::uint8_t, kMostMovedBytes> kNoString{};

bool is_filler(const RowRef& ref) { return ref.array == RowRef::kNull; }

/// Has no early exit, so that it runs in vectors.
bool has_filler(std::span<const RowRef> rows) {
  std::uint32_t found = 0;
  for (const RowRef& ref : rows) found |= is_filler(ref) ? 1 : 0;
  return found != 0;
}

void take_validity(std::span<const Array> arrays, std::span<const RowRef> rows, ArrayData& out) {
  const auto has_nulls = [](const Array& array) { return array.null_count() != 0; };
  if (std::ranges::none_of(arrays, has_nulls) && !has_filler(rows)) return;

  struct Validity {
    /// Null if `all` tells every row's bit.
    const std::uint8_t* bits;
    std::size_t offset;
    bool all;
  };
  std::vector<Validity> sources;
  sources.reserve(arrays.size());
  for (const Array& array : arrays) {
    const ArrayData& data = array.data();
    const bool is_mixed = data.null_count != 0 && data.null_count != data.length;
    sources.push_back(
        {is_mixed ? data.validity.data() : nullptr, data.offset, data.null_count == 0});
  }

  MutableBuffer bits(kernels::words_for(rows.size()) * sizeof(std::uint64_t));
  auto* words = bits.as<std::uint64_t>();
  for (std::size_t first = 0; first < rows.size(); first += 64) {
    std::uint64_t word = 0;
    for (std::size_t i = first; i < std::min(rows.size(), first + 64); ++i) {
      if (is_filler(rows[i])) continue;
      const Validity& from = sources[rows[i].array];
      const std::size_t slot = from.offset + rows[i].row;
      const std::uint64_t bit =
          from.bits == nullptr ? (from.all ? 1 : 0) : (from.bits[slot / 8] >> (slot % 8)) & 1;
      word |= bit << (i - first);
    }
    words[first / 64] = word;
  }
  out.null_count = rows.size() - kernels::count_bits(words, 0, rows.size());
  if (out.null_count != 0) out.validity = std::move(bits).freeze();
}

/// Where the first row of each array lies, in a buffer of `width` bytes to a slot.
std::vector<const std::uint8_t*> first_slots(std::span<const Array> arrays, std::size_t width) {
  std::vector<const std::uint8_t*> starts;
  starts.reserve(arrays.size());
  for (const Array& array : arrays) {
    starts.push_back(array.data().values.data() + (array.data().offset * width));
  }
  return starts;
}

void take_slots(std::span<const Array> arrays, std::span<const RowRef> rows, ArrayData& out) {
  const std::size_t bytes = slot_width(*out.type);
  const std::vector<const std::uint8_t*> starts = first_slots(arrays, bytes);
  MutableBuffer slots(rows.size() * bytes);
  kernels::with_fixed_width(bytes, [rows, from = starts.data(), first = slots.data()](auto width) {
    std::uint8_t* to = first;
    for (const RowRef ref : rows) {
      if (is_filler(ref)) {
        std::memset(to, 0, width);
      } else {
        std::memcpy(to, from[ref.array] + (ref.row * std::size_t{width}), width);
      }
      to += width;
    }
  });
  out.values = std::move(slots).freeze();
}

/// Copies string i from `sources[i]`, where `kMoved` bytes can be read, to `heap + starts[i]`.
template <std::size_t kMoved, class Offset>
void move_strings(const std::uint8_t* const* sources, const Offset* starts, std::size_t count,
                  std::uint8_t* heap) {
  for (std::size_t i = 0; i < count; ++i) {
    std::uint8_t* const to = heap + starts[i];
    __builtin_prefetch(sources[i + kPrefetchDistance]);
    if constexpr (kMoved > 32) {
      __builtin_prefetch(sources[i + kPrefetchDistance] + (kMoved * 3 / 4));
      __builtin_prefetch(heap + starts[i + kPrefetchDistance], 1);
      __builtin_prefetch(heap + starts[i + kPrefetchDistance] + (kMoved / 2), 1);
    }
    const std::size_t length = starts[i + 1] - starts[i];
    length <= kMoved ? std::memcpy(to, sources[i], kMoved) : std::memcpy(to, sources[i], length);
  }
}

template <class Offset>
void take_strings(std::span<const Array> arrays, std::span<const RowRef> rows, ArrayData& out) {
  struct Source {
    const std::uint8_t* offsets;
    Bytes heap;
  };
  std::vector<Source> from;
  from.reserve(arrays.size());
  for (const Array& array : arrays) {
    const ArrayData& data = array.data();
    from.push_back({data.values.data() + (data.offset * sizeof(Offset)), data.heaps[0].bytes()});
  }

  const std::size_t count = rows.size();
  MutableBuffer offsets((count + 1 + kPrefetchDistance) * sizeof(Offset));
  MutableBuffer places((count + kPrefetchDistance) * sizeof(const std::uint8_t*));
  auto* ends = offsets.as<Offset>();
  auto* sources = places.as<const std::uint8_t*>();
  // A move of fixed size would read past the heap from a string near its end, so `last_strings`
  // lists such strings, to be copied exactly afterwards.
  std::vector<std::pair<std::size_t, const std::uint8_t*>> last_strings;
  std::size_t total = 0;
  ends[0] = 0;
  for (std::size_t i = 0; i < count; ++i) {
    const RowRef ref = rows[i];
    const std::uint8_t* string = kNoString.data();
    if (!is_filler(ref)) {
      const Source& source = from[ref.array];
      const auto [begin, end] =
          load<std::array<Offset, 2>>(source.offsets + (ref.row * sizeof(Offset)));
      total += end - begin;
      if (begin + kMostMovedBytes <= source.heap.size()) [[likely]] {
        string = source.heap.data() + begin;
      } else if (begin != end) {
        last_strings.emplace_back(std::size_t{i}, source.heap.data() + begin);
      }
    }
    sources[i] = string;
    ends[i + 1] = static_cast<Offset>(total);
  }
  if (total > std::numeric_limits<Offset>::max() / 2) {
    fail<ArrayTooLarge>("{} rows of {} overflow its offsets", count, to_string(*out.type));
  }

  std::fill_n(sources + count, kPrefetchDistance, kNoString.data());
  std::fill_n(ends + count + 1, kPrefetchDistance, ends[count]);
  MutableBuffer heap(total + kMostMovedBytes);
  const auto move = total <= count * 20   ? move_strings<32, Offset>
                    : total <= count * 48 ? move_strings<64, Offset>
                                          : move_strings<kMostMovedBytes, Offset>;
  move(sources, ends, count, heap.data());
  for (const auto& [i, string] : last_strings) {
    std::memcpy(heap.data() + ends[i], string, ends[i + 1] - ends[i]);
  }
  heap.resize(total);
  offsets.resize((count + 1) * sizeof(Offset));
  out.values = std::move(offsets).freeze();
  out.heaps.push_back(std::move(heap).freeze());
}

/// Returns false if some struct is a slice, whose rows are not those of its fields.
bool take_fields(std::span<const Array> arrays, std::span<const RowRef> rows, ArrayData& out) {
  const auto has_offset = [](const Array& array) { return array.data().offset != 0; };
  if (std::ranges::any_of(arrays, has_offset)) return false;
  for (std::size_t i = 0; i < out.type->children.size(); ++i) {
    out.children.push_back(take(children_at(arrays, i), rows));
  }
  return true;
}

/// Takes the lists' elements one by one. Returns false if they are so many that copying them in
/// runs is quicker.
bool take_short_lists(std::span<const Array> arrays, std::span<const RowRef> rows, ArrayData& out) {
  const std::vector<const std::uint8_t*> starts = first_slots(arrays, sizeof(std::uint32_t));
  MutableBuffer offsets((rows.size() + 1) * sizeof(std::uint32_t));
  MutableBuffer places(rows.size() * sizeof(std::uint32_t));
  auto* ends = offsets.as<std::uint32_t>();
  auto* firsts = places.as<std::uint32_t>();
  std::size_t total = 0;
  ends[0] = 0;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const std::uint8_t* pair = starts[rows[i].array] + (rows[i].row * sizeof(std::uint32_t));
    firsts[i] = load<std::uint32_t>(pair);
    total += load<std::uint32_t>(pair + sizeof(std::uint32_t)) - firsts[i];
    ends[i + 1] = static_cast<std::uint32_t>(total);
  }
  if (total > std::min<std::size_t>(kShortList * rows.size(), INT32_MAX)) return false;

  // Each list writes as many references as a short one may need, whatever its length.
  MutableBuffer room((total + kShortList) * sizeof(RowRef));
  auto* elements = room.as<RowRef>();
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const RowRef first{rows[i].array, firsts[i]};
    const std::uint32_t length = ends[i + 1] - ends[i];
    RowRef* to = elements + ends[i];
    for (std::uint32_t k = 0; k < kShortList; ++k) to[k] = {first.array, first.row + k};
    for (std::uint32_t k = kShortList; k < length; ++k) to[k] = {first.array, first.row + k};
  }
  out.children.push_back(take(children_at(arrays, 0), {elements, total}));
  out.values = std::move(offsets).freeze();
  return true;
}

}  // namespace

std::vector<Array> children_at(std::span<const Array> arrays, std::size_t position) {
  std::vector<Array> children;
  children.reserve(arrays.size());
  for (const Array& array : arrays) children.push_back(array.data().children[position]);
  return children;
}

std::optional<Array> take_scattered(std::span<const Array> arrays, std::span<const RowRef> rows) {
  const Type& type = arrays[0].type();
  if (is_view(type.id) || type.id == TypeId::Dictionary) return std::nullopt;
  ArrayData out{.type = arrays[0].data().type, .length = rows.size()};
  if (slot_width(type) != 0) {
    take_slots(arrays, rows, out);
  } else if (type.id == TypeId::Struct || type.id == TypeId::List) {
    const auto take_children = type.id == TypeId::Struct ? take_fields : take_short_lists;
    if (has_filler(rows) || !take_children(arrays, rows, out)) return std::nullopt;
  } else if (!is_string_like(type.id)) {
    return std::nullopt;
  } else if (offset_width(type.id) == 4) {
    take_strings<std::uint32_t>(arrays, rows, out);
  } else {
    take_strings<std::uint64_t>(arrays, rows, out);
  }
  take_validity(arrays, rows, out);
  return make_array(std::move(out));
}

}  // namespace lamella
