// A cache-sized stretch of one leaf column, decoded: the unit that readers hand to sinks.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "arrow/string_view.h"
#include "arrow/value_span.h"
#include "base/buffer.h"

namespace lamella::internal::file {

struct Dictionary;

}  // namespace lamella::internal::file

namespace lamella::internal::scan {

inline constexpr std::size_t kWindowSize = 4096;

using WindowBits = std::array<std::uint64_t, kWindowSize / 64>;
using WindowLevels = std::array<std::uint8_t, kWindowSize + kPadding>;

/// Up to `kWindowSize` level entries, all of selected rows; in a column that is not repeated,
/// entries are rows. Every pointer is borrowed for one call, and null where it would say nothing.
struct Window {
  std::size_t size = 0;
  /// A bit for each entry that has a value. Null if all do.
  const std::uint64_t* present = nullptr;
  /// The definition levels. Null if `present` tells them: all are at the maximum, or that is 1.
  const std::uint8_t* definition_levels = nullptr;
  /// A bit for each entry that starts a row. Null if the column is not repeated.
  const std::uint64_t* row_starts = nullptr;
  /// The repetition levels. Null unless lists are nested in lists.
  const std::uint8_t* repetition_levels = nullptr;

  /// The present values, packed together: valid codes if there is a dictionary, else values in
  /// their working form.
  std::size_t value_count = 0;
  const std::uint8_t* values = nullptr;
  const std::shared_ptr<const file::Dictionary>* dictionary = nullptr;
  /// Heap 0 of the values' views, or of the dictionary's. Never null, though it may be empty.
  const Buffer* heap = nullptr;
  /// Whether the values are known to be valid text.
  bool is_utf8 = false;

  const std::uint32_t* codes() const { return reinterpret_cast<const std::uint32_t*>(values); }
  /// Writes the window's values, of `width` bytes, to `out`, looking codes up.
  void copy_values(std::size_t width, std::uint8_t* out) const;
  /// Returns the present values, copied to `spare` only if they are codes.
  const std::uint8_t* plain_values(std::size_t width, MutableBuffer& spare) const;
};

/// Takes the windows of one leaf column, in order.
class WindowSink {
 public:
  virtual ~WindowSink() = default;
  virtual void consume(const Window& window) = 0;
  /// If this returns false, windows may have only their levels and their `value_count`. All the
  /// sinks of one ChunkReader must then agree on it.
  virtual bool needs_values() const { return true; }
};

/// Narrows windows to some of their entries, and holds the result until the next call.
class WindowSelector {
 public:
  /// Narrows the levels and the value count, and leaves the values to the caller.
  Window select_levels(const Window& window, const std::uint64_t* entries);
  /// Returns which of the values the last call chose.
  const std::uint64_t* value_mask() const { return value_mask_.data(); }

  /// Narrows the values too; `width` is that of their working form.
  Window select(const Window& window, const std::uint64_t* entries, std::size_t width);

 private:
  WindowBits present_;
  WindowBits row_starts_;
  WindowBits value_mask_;
  WindowLevels definition_levels_;
  WindowLevels repetition_levels_;
  MutableBuffer values_;
};

/// Copies the strings that are not inline, `bytes` in all, from `heap` to a new one, and points the
/// views there.
Buffer copy_long_strings(std::span<StringView> views, const Buffer& heap, std::size_t bytes);

/// Returns room for `bytes` in a buffer whose contents no longer matter.
inline std::uint8_t* scratch_space(MutableBuffer& buffer, std::size_t bytes) {
  buffer.clear();
  buffer.resize(bytes);
  return buffer.data();
}

}  // namespace lamella::internal::scan
