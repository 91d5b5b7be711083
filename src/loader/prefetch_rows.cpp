#include "loader/prefetch_rows.h"

#include <algorithm>
#include <vector>

#include "arrow/splice.h"
#include "arrow/type_traits.h"

namespace lamella::internal::loader {
namespace {

constexpr std::size_t kLineBytes = 64;
/// The copy of a longer value is followed by the CPU's own prefetcher.
constexpr std::size_t kMostRunBytes = 4096;

/// Unless this is inlined, GCC finds that it has no effect and drops its calls.
[[gnu::always_inline]] inline void prefetch_bytes(const Buffer& buffer, std::size_t begin,
                                                  std::size_t end) {
  if (begin == end || end - begin > kMostRunBytes) return;
  for (std::size_t at = begin; at < end; at += kLineBytes) __builtin_prefetch(buffer.data() + at);
  __builtin_prefetch(buffer.data() + end - 1);
}

/// Returns the runs of bytes or of child rows that lie under the runs.
std::vector<RowRun> runs_below(std::span<const Array> arrays, std::span<const RowRun> runs) {
  const bool has_offsets = offset_width(arrays[0].type().id) != 0;
  std::vector<RowRun> below(runs.begin(), runs.end());
  for (RowRun& run : below) {
    const ArrayData& data = arrays[run.first.array].data();
    if (!has_offsets) {
      run.first.row += data.offset;
      continue;
    }
    const std::uint32_t* offsets = data.values.as<std::uint32_t>() + data.offset + run.first.row;
    run.first.row = offsets[0];
    run.count = offsets[run.count] - offsets[0];
  }
  return below;
}

}  // namespace

void prefetch_rows(std::span<const Array> arrays, std::span<const RowRun> runs) {
  const Type& type = arrays[0].type();
  const bool has_offsets = offset_width(type.id) == sizeof(std::uint32_t);
  if (const std::size_t width = has_offsets ? sizeof(std::uint32_t) : slot_width(type);
      width != 0) {
    for (const auto [first, count] : runs) {
      const ArrayData& data = arrays[first.array].data();
      const std::size_t slot = data.offset + first.row;
      prefetch_bytes(data.values, slot * width, (slot + count + (has_offsets ? 1 : 0)) * width);
    }
  }
  if (type.id != TypeId::Struct && !has_offsets) return;
  const std::vector<RowRun> below = runs_below(arrays, runs);
  if (is_string_like(type.id)) {
    for (const auto [first, count] : below) {
      prefetch_bytes(arrays[first.array].data().heaps[0], first.row,
                     std::size_t{first.row} + count);
    }
    return;
  }
  for (std::size_t i = 0; i < type.children.size(); ++i) {
    prefetch_rows(children_at(arrays, i), below);
  }
}

}  // namespace lamella::internal::loader
