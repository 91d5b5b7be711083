#include "write/sub_batch_splitter.h"

#include <algorithm>
#include <cstring>

namespace lamella::internal::write {
namespace {

/// Levels take a bit or two each where they do not come in runs.
constexpr std::size_t kLevelEntriesPerByte = 8;

/// Adds up in 32 bits, which compilers vectorize far better than `std::count`.
std::size_t count_level(Bytes levels, std::uint8_t level) {
  std::uint32_t found = 0;
  for (const std::uint8_t other : levels) found += other == level ? 1 : 0;
  return found;
}

}  // namespace

std::size_t SubBatchSplitter::plain_bytes(const SubBatch& rows) {
  return rows.values.plain_bytes() + (rows.entry_count / kLevelEntriesPerByte);
}

const SubBatch& SubBatchSplitter::next(std::size_t bytes) {
  const Position first = done_;
  const std::size_t goal = bytes_before(first) + bytes;
  do {
    done_ = next_row(done_);
  } while (has_more() && bytes_before(done_) < goal);

  part_.clear();
  part_.row_count = done_.row - first.row;
  part_.entry_count = done_.entry - first.entry;
  const auto copy_levels = [&](const MutableBuffer& from, MutableBuffer& to) {
    if (from.size() > 0) to.append(from.bytes().subspan(first.entry, part_.entry_count));
  };
  copy_levels(rows_.repetition, part_.repetition);
  copy_levels(rows_.definition, part_.definition);
  if (done_.value > first.value) copy_values(first.value, done_.value - first.value);
  return part_;
}

SubBatchSplitter::Position SubBatchSplitter::next_row(Position from) const {
  std::size_t entries = 1;
  if (rows_.repetition.size() > 0) {
    const std::string_view rest = as_text(rows_.repetition.bytes().subspan(from.entry));
    entries = std::min(rest.find('\0', 1), rest.size());
  }
  const std::size_t values =
      rows_.values.count() == rows_.entry_count
          ? entries
          : count_level(rows_.definition.bytes().subspan(from.entry, entries),
                        leaf_.max_definition);
  return {from.row + 1, from.entry + entries, from.value + values};
}

std::size_t SubBatchSplitter::bytes_before(Position position) const {
  const encoding::PhysicalValues& values = rows_.values;
  const std::size_t value_bytes = values.width() != 0
                                      ? position.value * values.width()
                                      : values.offsets()[position.value] + (4 * position.value);
  return value_bytes + (position.entry / kLevelEntriesPerByte);
}

void SubBatchSplitter::copy_values(std::size_t first, std::size_t count) {
  const encoding::PhysicalValues& values = rows_.values;
  if (values.width() != 0) {
    std::memcpy(part_.values.extend(count), values[first].data(), count * values.width());
    return;
  }
  const std::span offsets(values.offsets() + first, count + 1);
  const std::uint32_t start = offsets.front();
  const Bytes text = values.data().subspan(start, offsets.back() - start);
  const auto room = part_.values.extend(count, text.size());
  std::ranges::copy(text, room.data);
  std::ranges::transform(offsets.subspan(1), room.ends,
                         [start](std::uint32_t end) { return end - start; });
}

}  // namespace lamella::internal::write
