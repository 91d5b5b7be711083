#include "query/aggregate/worker.h"

#include <algorithm>
#include <utility>

#include "arrow/combine.h"
#include "arrow/type_traits.h"
#include "kernels/compare.h"

namespace lamella::internal::query::aggregate {
namespace {

constexpr std::size_t kLeastBlockRows = 16;
/// A new group takes about this many times the bytes of its row, in slots, states and spare room.
constexpr std::size_t kGroupBytesPerRowByte = 4;

/// Returns about how many bytes one row of a column may add to what the aggregation holds.
std::size_t bytes_per_row(const Column& column, const Array& input) {
  const Array& values = input.type().id == TypeId::Dictionary ? input.data().children[0] : input;
  const std::size_t text_bytes =
      is_text(column.form) && values.size() != 0 ? retained_bytes(values) / values.size() : 0;
  return (column.width * kGroupBytesPerRowByte) + text_bytes;
}

/// Returns some rows of a vector whose values have `width` bytes.
Vector select_rows(const Vector& all, std::size_t width, std::span<const std::uint32_t> rows) {
  const auto gather = [=](const Buffer& from, std::size_t size) {
    MutableBuffer values(rows.size() * size);
    copy_rows({.values = from}, size, rows,
              [=, to = values.data()](std::size_t i) { return to + (i * size); });
    return std::move(values).freeze();
  };
  if (all.valid.is_empty()) return {};
  Vector some{.valid = all.valid.is_full()
                           ? Mask(rows.size(), true)
                           : Mask::where(rows.size(),
                                         [&](std::size_t i) { return all.valid.has(rows[i]); }),
              .entry_count = all.entry_count};
  const bool has_codes = all.codes.data() != nullptr;
  some.values = has_codes ? all.values : gather(all.values, width);
  if (has_codes) some.codes = gather(all.codes, sizeof(std::uint32_t));
  return some;
}

}  // namespace

Worker::Worker(const Plan& plan, Workspace& workspace, Partitions& partitions)
    : plan_(plan),
      workspace_(workspace),
      partitions_(partitions),
      table_(std::make_unique<GroupTable>(plan, workspace.budget())),
      gauge_(workspace.spec().local_groups, plan.layout.text_count() != 0),
      patience_(8 * workspace.spec().local_groups) {
  for (const auto& [keys, columns] : plan.feeds) {
    Readers& readers = readers_.emplace_back();
    for (const Column& key : keys) readers.keys.emplace_back(key);
    for (const Column& column : columns) readers.columns.emplace_back(column);
  }
  if (plan.has_keys()) return;
  // The only group exists without any row, and is that of every block.
  auto* groups = room_for<std::uint32_t>(kBlockRows, scratch_.groups);
  std::fill_n(groups, kBlockRows, 0);
  table_->find_groups(pack_keys(1), 1, groups);
}

std::size_t Worker::block_rows(Feed feed, std::span<const Array> inputs) const {
  std::size_t bytes = 1 + (plan_.operands.size() * sizeof(std::uint64_t));
  for (const auto* columns : {&plan_.feeds[feed].keys, &plan_.feeds[feed].columns}) {
    for (const Column& column : *columns) bytes += bytes_per_row(column, inputs[column.input]);
  }
  return std::clamp<std::uint64_t>(workspace_.block_bytes() / bytes, kLeastBlockRows, kBlockRows);
}

void Worker::add(Feed feed, const Block& block) {
  read(feed, block);
  switch (mode_) {
    case Mode::Grow: grow(block.count); break;
    case Mode::Probe: probe(block.count); break;
    case Mode::Bypass: bypass(block.count); break;
  }
  // Every thread may hold a copy of a group, which is no use of scarce memory.
  if (mode_ != Mode::Bypass && plan_.has_keys() && workspace_.is_crowded_by(table_->held_bytes())) {
    enter(Mode::Bypass);
  }
  // The vectors share the inputs' buffers, which the scan should have back while they are in cache.
  keys_.clear();
  columns_.clear();
  operands_.clear();
}

void Worker::read(Feed feed, const Block& block) {
  for (ColumnReader& reader : readers_[feed].keys) keys_.push_back(reader.read(block));
  for (ColumnReader& reader : readers_[feed].columns) columns_.push_back(reader.read(block));
  for (const Operand& operand : plan_.operands) {
    operands_.push_back(operand.feed == feed ? make_operand(operand, block) : Vector());
  }
}

Vector Worker::make_operand(const Operand& operand, const Block& block) const {
  Vector vector = operand.columns.size() == 1 ? columns_[operand.columns[0]]
                                              : Vector{.valid = Mask(block.count, true)};
  if (operand.filter) vector.valid &= block.rows_where(*operand.filter);
  if (!operand.is_record()) return vector;
  for (const std::size_t column : operand.required) vector.valid &= columns_[column].valid;
  std::vector<Vector> parts;
  parts.reserve(operand.columns.size());
  for (const std::size_t column : operand.columns) parts.push_back(columns_[column]);
  MutableBuffer records(block.count * operand.width);
  operand.layout.pack(parts, block.count, records.as<std::uint64_t>());
  vector.values = std::move(records).freeze();
  return vector;
}

const std::uint64_t* Worker::pack_keys(std::size_t count) {
  auto* keys = room_for<std::uint64_t>(count * plan_.layout.words(), scratch_.keys);
  plan_.layout.pack(keys_, count, keys);
  return keys;
}

const std::uint64_t* Worker::pack_keys(std::span<const std::uint32_t> rows) {
  auto* keys = room_for<std::uint64_t>(rows.size() * plan_.layout.words(), scratch_.keys);
  plan_.layout.pack(keys_, rows, keys);
  return keys;
}

std::span<const std::uint32_t> Worker::find_groups(std::size_t count) {
  if (keys_.empty()) return {scratch_.groups.as<std::uint32_t>(), count};
  auto* groups = room_for<std::uint32_t>(count, scratch_.groups);
  const auto look_up = [this](const std::uint64_t* keys, std::size_t size, std::uint32_t* found) {
    mode_ == Mode::Grow ? table_->find_groups(keys, size, found)
                        : table_->find_known_groups(keys, size, found);
  };
  const auto resolve = [&](std::span<const std::uint32_t> rows, std::uint32_t* found) {
    look_up(pack_keys(rows), rows.size(), found);
  };
  if (!code_map_.find_groups(plan_.feeds[0].keys, keys_, resolve, groups)) {
    look_up(pack_keys(count), count, groups);
  }
  return {groups, count};
}

void Worker::grow(std::size_t count) {
  const std::span<const std::uint32_t> groups = find_groups(count);
  table_->add(groups, operands_, scratch_);
  if (!plan_.has_keys()) return;
  const std::uint64_t bytes = table_->held_bytes();
  const Growth growth = gauge_.note(groups, table_->size(), bytes);
  if (growth == Growth::Scatters) enter(Mode::Probe);
  // Replaced tables may repeat each other's groups, so only so many are kept.
  if (growth == Growth::MovesOn && !workspace_.is_scarce() &&
      replaced_bytes_ + bytes <= workspace_.pending_bytes()) {
    replace_table();
  }
}

void Worker::probe(std::size_t count) {
  const std::span<const std::uint32_t> groups = find_groups(count);
  Mask hits(count, false);
  kernels::in_range(groups.data(), sizeof(groups[0]), count, 0, KeyIndex::kAbsent - 1,
                    hits.words());
  auto* end = room_for<std::uint32_t>(count, scratch_.missed_rows);
  (~hits).for_each([&](std::size_t row) { *end++ = row; });
  const std::span<const std::uint32_t> misses(scratch_.missed_rows.as<std::uint32_t>(), end);
  if (!misses.empty()) {
    std::vector<Vector> missed;
    for (Vector& values : operands_) {
      missed.push_back(select_rows(values, plan_.operands[missed.size()].width, misses));
      if (values.size() != 0) values.valid &= hits;
    }
    pending_->add({pack_keys(misses), missed, misses.size()});
  }
  table_->add(groups, operands_, scratch_);

  recent_misses_ += misses.size();
  if ((recent_rows_ += count) < std::min(workspace_.spec().local_groups, kBlockRows)) return;
  enter(recent_misses_ * 3 > recent_rows_ * 2 ? Mode::Bypass : Mode::Probe);
}

void Worker::bypass(std::size_t count) {
  pending_->add({pack_keys(count), operands_, count});
  if ((recent_rows_ += count) < patience_ || workspace_.is_scarce()) return;
  patience_ *= 2;
  replace_table();
}

void Worker::enter(Mode mode) {
  if (!pending_) pending_ = std::make_unique<PendingRows>(plan_, workspace_);
  mode_ = mode;
  recent_rows_ = 0;
  recent_misses_ = 0;
}

void Worker::replace_table() {
  replaced_bytes_ += table_->held_bytes();
  auto fresh = std::make_unique<GroupTable>(plan_, workspace_.budget());
  fresh->reserve(table_->size());
  partitions_.adopt(std::exchange(table_, std::move(fresh)), nullptr);
  code_map_ = {};
  gauge_ = GrowthGauge(workspace_.spec().local_groups, plan_.layout.text_count() != 0);
  enter(Mode::Grow);
}

}  // namespace lamella::internal::query::aggregate
