// Strings as offsets and bytes.
//
// A window takes two passes: one adds up the lengths, and one moves the bytes and writes the
// offsets. Codes are looked up as they are met. While all strings are equally long, as countries,
// flags and hashes are, no offsets are written, and arrays share theirs.
#include <algorithm>
#include <array>
#include <bit>
#include <span>
#include <utility>

#include "file/page.h"
#include "kernels/bitmap.h"
#include "scan/arrays/value_builder.h"

namespace lamella::internal::scan {
namespace {

const std::uint8_t* inline_bytes(const StringView& view) {
  return reinterpret_cast<const std::uint8_t*>(&view) + sizeof(view.length);
}

struct Lengths {
  std::size_t total = 0;
  std::size_t longest = 0;
};

template <class ViewAt>
Lengths measure_strings(ViewAt view_at, std::size_t count) {
  std::size_t total = 0;
  std::uint32_t longest = 0;
#pragma GCC unroll 4
  for (std::size_t i = 0; i < count; ++i) {
    total += view_at(i).length;
    longest = std::max(longest, view_at(i).length);
  }
  return {total, longest};
}

/// Copies a string, without a branch that depends on its length if that is at most `kUsual`. It
/// reads and writes up to `kPadding` bytes too many.
template <std::size_t kUsual>
void move_string(std::uint8_t* to, const std::uint8_t* from, std::size_t length) {
  if constexpr (kUsual <= kPadding) {
    copy_padded<kUsual>(to, from, length);
  } else if (length <= 2 * kPadding) {
    const std::size_t last = std::max(length, kPadding) - kPadding;
    std::memcpy(to, from, kPadding);
    std::memcpy(to + last, from + last, kPadding);
  } else {
    std::memcpy(to, from, length);
  }
}

/// Appends strings to the `size` bytes that there are, and writes where each ends. Unless `kUsual`
/// is above `StringView::kInlineBytes`, none may be longer than it.
template <std::size_t kUsual, class ViewAt, class Offset>
void move_strings(ViewAt view_at, std::size_t count, const std::uint8_t* heap, std::uint8_t* bytes,
                  std::size_t size, Offset* ends) {
#pragma GCC unroll 2
  for (std::size_t i = 0; i < count; ++i) {
    const StringView& view = view_at(i);
    const std::size_t length = view.length;
    if constexpr (kUsual <= StringView::kInlineBytes) {
      std::memcpy(bytes + size, inline_bytes(view), std::bit_ceil(kUsual));
    } else {
      // A table makes the choice, since the compiler would branch.
      const std::array<std::uintptr_t, 2> places = {
          reinterpret_cast<std::uintptr_t>(heap) + view.offset,
          reinterpret_cast<std::uintptr_t>(inline_bytes(view))};
      const auto* text = reinterpret_cast<const std::uint8_t*>(places[view.is_inline() ? 1 : 0]);
      // The CPU's own prefetcher does not keep up with these stores.
      const std::uintptr_t ahead = reinterpret_cast<std::uintptr_t>(bytes) + size + 2048;
      for (std::size_t line = 0; line < kUsual; line += 64) {
        __builtin_prefetch(reinterpret_cast<const void*>(ahead + line), 1);
      }
      move_string<kUsual>(bytes + size, text, length);
    }
    size += length;
    ends[i] = static_cast<Offset>(size);
  }
}

/// Writes inline strings that all have the same length, of at most `kMove` bytes.
template <std::size_t kMove, class ViewAt>
void move_even_strings(ViewAt view_at, std::size_t count, std::size_t length, std::uint8_t* to) {
#pragma GCC unroll 8
  for (std::size_t i = 0; i < count; ++i, to += length) {
    std::memcpy(to, inline_bytes(view_at(i)), kMove);
  }
}

template <class Offset>
void write_even_offsets(std::size_t length, std::size_t count, MutableBuffer& offsets) {
  Offset* out = offsets.extend<Offset>(count + 1);
  for (std::size_t i = 0; i <= count; ++i) out[i] = static_cast<Offset>(i * length);
}

/// Returns the offsets of `count` strings of one length. They are those of an earlier array if
/// that is still in use, and not much longer.
template <class Offset>
Buffer even_offsets(std::size_t length, std::size_t count) {
  struct Shared {
    std::size_t length = 0;
    std::weak_ptr<const Buffer> offsets;
  };
  thread_local std::array<Shared, 61> by_length;
  Shared& shared = by_length[length % by_length.size()];
  const std::size_t size = (count + 1) * sizeof(Offset);
  std::shared_ptr<const Buffer> buffer = shared.length == length ? shared.offsets.lock() : nullptr;
  if (!buffer || buffer->size() < size || buffer->size() > 2 * size) {
    MutableBuffer offsets;
    write_even_offsets<Offset>(length, count, offsets);
    buffer = std::make_shared<const Buffer>(std::move(offsets).freeze());
    shared = {length, buffer};
  }
  return {buffer, buffer->bytes().first(size)};
}

template <class Offset>
class OffsetsBuilder final : public ValueBuilder {
 public:
  OffsetsBuilder(std::shared_ptr<const Type> type, const BuildLimits& limits)
      : type_(std::move(type)), limits_(limits) {
    if (sizeof(Offset) == 4) limits_.max_bytes = std::min<std::size_t>(limits.max_bytes, INT32_MAX);
  }

  void append(const Window& window, Slots slots) override {
    if (limits_.validates_text && is_text(type_->id)) validate_text(window);
    const std::size_t count = window.value_count;
    if (window.dictionary == nullptr) {
      const auto* views = reinterpret_cast<const StringView*>(window.values);
      const auto view_at = [=](std::size_t i) -> const StringView& { return views[i]; };
      return append(view_at, measure_strings(view_at, count), window, slots);
    }
    const std::span entries((*window.dictionary)->values.as<StringView>(),
                            (*window.dictionary)->size);
    const auto view_at = [entries, codes = window.codes()](std::size_t i) -> const StringView& {
      return entries[codes[i]];
    };
    // Looking at a few entries can spare looking at many values.
    const bool is_even =
        entries.size() * 4 < count && std::ranges::all_of(entries, [&](const StringView& entry) {
          return entry.length == entries[0].length;
        });
    const std::size_t length = is_even ? view_at(0).length : 0;
    append(view_at, is_even ? Lengths{count * length, length} : measure_strings(view_at, count),
           window, slots);
  }

  ArrayData finish() override {
    ArrayData array{.type = type_,
                    .values = has_offsets() ? std::move(offsets_).freeze()
                                            : even_offsets<Offset>(even_length_, validity_.size()),
                    .heaps = {std::move(bytes_).freeze()}};
    validity_.finish(array);
    return array;
  }

 private:
  bool has_offsets() const { return offsets_.size() > 0; }

  template <class ViewAt>
  void append(ViewAt view_at, Lengths lengths, const Window& window, Slots slots) {
    if (validity_.size() == 0) even_length_ = lengths.longest;
    if (!has_offsets() &&
        (lengths.longest != even_length_ || lengths.total != slots.count * even_length_)) {
      offsets_.reserve((limits_.expected_slots + 1) * sizeof(Offset));
      write_even_offsets<Offset>(even_length_, validity_.size(), offsets_);
    }
    validity_.append(slots.valid, slots.count);
    const std::size_t size = bytes_.size();
    make_room(size + lengths.total);

    if (!has_offsets() && even_length_ <= StringView::kInlineBytes) {
      const auto move =
          even_length_ <= 4 ? move_even_strings<4, ViewAt> : move_even_strings<16, ViewAt>;
      return move(view_at, window.value_count, even_length_, bytes_.data() + size);
    }

    thread_local MutableBuffer spare;
    Offset* const offsets = has_offsets() ? offsets_.extend<Offset>(slots.count) : nullptr;
    const std::size_t count = window.value_count;
    const bool is_staged = offsets == nullptr || slots.valid != nullptr;
    Offset* const ends =
        is_staged
            ? reinterpret_cast<Offset*>(scratch_space(spare, (count + 1) * sizeof(Offset))) + 1
            : offsets;
    mover_for<ViewAt>(lengths, count)(view_at, count, window.heap->data(), bytes_.data(), size,
                                      ends);
    if (offsets == nullptr || !is_staged) return;

    // A null ends where the string before it does.
    Offset* end = ends - 1;
    *end = static_cast<Offset>(size);
    for (std::size_t slot = 0; slot < slots.count; ++slot) {
      end += kernels::get_bit(slots.valid, slot) ? 1 : 0;
      offsets[slot] = *end;
    }
  }

  /// Chooses a move that covers nearly all of the strings.
  template <class ViewAt>
  static auto mover_for(Lengths lengths, std::size_t count) {
    if (lengths.longest <= 4) return move_strings<4, ViewAt, Offset>;
    if (lengths.longest <= StringView::kInlineBytes) return move_strings<12, ViewAt, Offset>;
    const std::size_t usual = std::min(lengths.longest, 2 * lengths.total / count);
    if (usual <= 32) return move_strings<32, ViewAt, Offset>;
    return usual <= 64 ? move_strings<64, ViewAt, Offset> : move_strings<128, ViewAt, Offset>;
  }

  /// The first window predicts the rest, so that the bytes are seldom moved.
  void make_room(std::size_t total) {
    limits_.check(total);
    if (bytes_.size() == 0 && total > 0) {
      const std::size_t likely = total * limits_.expected_slots / validity_.size();
      const std::size_t predicted = has_offsets() ? likely + (likely / 8) : likely;
      bytes_.reserve(std::min({predicted, total * 64, limits_.max_bytes}));
    }
    bytes_.resize(total);
  }

  std::shared_ptr<const Type> type_;
  BuildLimits limits_;
  /// The offsets are empty for as long as every slot has `even_length_` bytes.
  MutableBuffer offsets_;
  std::size_t even_length_ = 0;
  MutableBuffer bytes_;
  ValidityBuilder validity_;
};

}  // namespace

std::unique_ptr<ValueBuilder> make_offsets_builder(std::shared_ptr<const Type> type,
                                                   const BuildLimits& limits) {
  if (offset_width(type->id) == 4) {
    return std::make_unique<OffsetsBuilder<std::uint32_t>>(std::move(type), limits);
  }
  return std::make_unique<OffsetsBuilder<std::uint64_t>>(std::move(type), limits);
}

}  // namespace lamella::internal::scan
