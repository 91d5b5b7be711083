// A string as two words, which can sit in a key or in a group's state.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "arrow/string_view.h"
#include "query/aggregate/counted_memory.h"

namespace lamella::internal::query::aggregate {

/// `head` is the length and four more bytes. Up to 12 bytes lie in those and in `tail`, padded with
/// zeros. A longer string's `tail` is its address, and the four bytes are its start or, in a key,
/// its hash. Strings with different heads therefore differ. An inline Text has the bits of Arrow's
/// StringView; a longer one cannot, since a group outlives the list of heaps that a view refers to.
struct Text {
  static constexpr std::size_t kInlineBytes = StringView::kInlineBytes;

  std::uint64_t head = 0;
  std::uint64_t tail = 0;

  std::uint32_t size() const { return static_cast<std::uint32_t>(head); }
  bool is_inline() const { return size() <= kInlineBytes; }
  /// Returns the first four bytes as a number in their order, unless they are a hash.
  std::uint32_t start() const { return __builtin_bswap32(head >> 32); }
  /// An inline result points into this object.
  std::string_view view() const {
    return {is_inline() ? reinterpret_cast<const char*>(this) + sizeof(std::uint32_t)
                        : reinterpret_cast<const char*>(tail),
            size()};
  }

  /// Copies the bytes of a string that is not inline to `storage`, and points there.
  void move_to(std::uint8_t* storage) {
    std::memcpy(storage, reinterpret_cast<const void*>(tail), size());
    tail = reinterpret_cast<std::uintptr_t>(storage);
  }
};

/// Orders texts that have their first bytes, and not hashes.
inline bool operator<(const Text& left, const Text& right) {
  if (left.start() != right.start()) return left.start() < right.start();
  if (left.head == right.head && left.tail == right.tail) return false;
  return left.view() < right.view();
}

/// Storage for one string at a time. It is reused, since in sorted input every row is a new best.
class TextRoom {
 public:
  /// Returns a copy of `text`, which takes the place of the last.
  Text keep(Text text, Arena& arena) {
    if (text.is_inline()) return text;
    if (text.size() > capacity_) {
      capacity_ = std::max<std::size_t>(text.size(), 2 * capacity_);
      storage_ = arena.allocate(capacity_);
    }
    text.move_to(storage_);
    return text;
  }

 private:
  std::uint8_t* storage_ = nullptr;
  std::size_t capacity_ = 0;
};

/// Makes the Text at `place` independent of the array that it came from.
inline void keep_text(void* place, Arena& arena) {
  auto text = load<Text>(place);
  if (text.is_inline()) return;
  text.move_to(arena.allocate(text.size()));
  store(place, text);
}

}  // namespace lamella::internal::query::aggregate
