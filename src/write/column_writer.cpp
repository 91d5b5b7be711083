#include "write/column_writer.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "arrow/combine.h"
#include "arrow/splice.h"
#include "format/bloom_filter.h"
#include "write/choose_encoding.h"

namespace lamella::internal::write {
namespace {

/// A sample ends at either.
constexpr std::size_t kSampleValues = 16384;
constexpr std::size_t kSampleBytes = std::size_t{1} << 20;

/// An Arrow dictionary is stored whole up to these sizes, and an ordered one at any.
constexpr std::size_t kMaxCategories = 32768;

std::uint64_t max_category_bytes(const Settings& settings) {
  return std::clamp<std::uint64_t>(settings.row_group_bytes / 8, 4 << 10, 1 << 20);
}

/// Adds the values that equal a float but hash differently: the other zero, or the usual NaN.
template <class Float>
void hash_equal_floats(const encoding::PhysicalValues& values, std::vector<std::uint64_t>& hashes) {
  bool has_zero = false;
  bool has_nan = false;
  for (const Float value : std::span(values.as<Float>(), values.count())) {
    has_zero = has_zero || value == 0;
    has_nan = has_nan || std::isnan(value);
  }
  const auto add = [&](Float value) {
    hashes.push_back(
        format::bloom::hash({reinterpret_cast<const std::uint8_t*>(&value), sizeof(value)}));
  };
  if (has_zero) std::ranges::for_each(std::array<Float, 2>{0.0, -0.0}, add);
  if (has_nan) add(NAN);
}

}  // namespace

ColumnWriter::ColumnWriter(const Leaf& leaf, const Settings& settings, TaskQueue& queue)
    : leaf_(leaf), settings_(settings), queue_(queue), shredder_(leaf), open_(leaf.storage.width) {}

void ColumnWriter::append(const ArrayData& column, std::size_t first, std::size_t count) {
  if (row_count_ == 0) {
    has_second_pass_ = settings_.is_two_pass && !leaf_.encoding;
    if (leaf_.edges) geometries_.emplace(*leaf_.edges);
  }
  declare_categories(leaf_array(leaf_, column));
  const std::size_t sub_batch_rows = settings_.sub_batch_rows;
  for (const std::size_t end = first + count; first < end; first += count) {
    count = std::min(end - first, sub_batch_rows - (row_count_ % sub_batch_rows));
    shredder_.shred(column, first, count, open_);
    row_count_ += count;
    if (row_count_ % sub_batch_rows == 0 || open_.bytes() >= settings_.sub_batch_bytes)
      end_sub_batch();
  }
}

/// Readers rebuild an Arrow dictionary of strings from the dictionary page, so the entries' order,
/// and those that no row uses, survive only if they are stored there.
void ColumnWriter::declare_categories(const ArrayData& array) {
  if (array.type->id != TypeId::Dictionary ||
      leaf_.storage.type != format::PhysicalType::ByteArray ||
      leaf_.encoding.value_or(format::Encoding::RleDictionary) != format::Encoding::RleDictionary) {
    return;
  }
  const ArrayData& entries = array.children[0].data();
  if (row_count_ != 0 && (!categories_ || is_same_memory(*categories_, array.children[0]))) return;
  const SlotRange all{entries.offset, entries.offset + entries.length};
  const bool is_ordered = array.type->ordered && !leaf_.has_lost_order;
  // A partition or shard must not hold the values of another. An ordered dictionary is a scale that
  // all must share, since readers could not put the files' parts of it in order again.
  if (!is_ordered && (entries.length > kMaxCategories || settings_.has_many_files)) return;
  const std::uint64_t max_bytes = is_ordered ? kMaxPageBytes : max_category_bytes(settings_);
  if (encoder_ && encoder_->declared_bytes() > max_bytes) return;
  if (byte_array_bytes(entries, all) > max_bytes) return;

  if (!encoder_) {
    has_second_pass_ = false;
    const ChunkPlan plan{.uses_dictionary = true, .is_tentative = !is_ordered && !leaf_.encoding};
    encoder_.emplace(leaf_, settings_, plan, &queue_);
  }
  Slots valid;
  for (std::size_t slot = all.begin; slot < all.end; ++slot) {
    if (is_valid_slot(entries, slot)) valid.push_back({slot, slot + 1});
  }
  encoding::PhysicalValues values(0);
  ValueGatherer(leaf_.storage).gather(entries, valid, values);
  encoder_->declare(values);
  categories_ = array.children[0];
}

void ColumnWriter::end_sub_batch() {
  if (leaf_.has_bloom_filter) hash_values(open_.values);
  for (std::size_t i = 0; geometries_ && i < open_.values.count(); ++i) {
    geometries_->add(as_text(open_.values[i]));
  }
  if (encoder_) encoder_->put(open_);
  if (encoder_ && !has_second_pass_) return open_.clear();

  kept_bytes_ += open_.bytes() + sizeof(SubBatch);
  kept_values_ += open_.values.count();
  kept_.push_back(std::exchange(open_, SubBatch(leaf_.storage.width)));
  if (!encoder_ && (kept_values_ >= kSampleValues || kept_bytes_ >= kSampleBytes)) {
    start_encoding(false);
  }
}

void ColumnWriter::start_encoding(bool is_whole_chunk) {
  const auto sampled_rows = static_cast<double>(row_count_ - open_.row_count);
  const double growth =
      is_whole_chunk ? 1 : std::max(1.0, static_cast<double>(expected_rows_) / sampled_rows);
  // A second pass needs the first one's size, and runs within a task itself.
  encoder_.emplace(leaf_, settings_, plan_from_sample(leaf_, settings_, kept_, growth),
                   has_second_pass_ ? nullptr : &queue_);
  for (const SubBatch& rows : kept_) encoder_->put(rows);
  if (has_second_pass_) return;
  kept_.clear();
  kept_bytes_ = 0;
}

void ColumnWriter::hash_values(const encoding::PhysicalValues& values) {
  for (std::size_t i = 0; i < values.count(); ++i) {
    const std::uint64_t hash = format::bloom::hash(values[i]);
    if (hashes_.empty() || hashes_.back() != hash) hashes_.push_back(hash);
  }
  // Some readers probe only for the bits of the value that they were asked for.
  if (leaf_.storage.type == format::PhysicalType::Float) hash_equal_floats<float>(values, hashes_);
  if (leaf_.storage.type == format::PhysicalType::Double)
    hash_equal_floats<double>(values, hashes_);
}

std::unique_ptr<EncodedChunk> ColumnWriter::finish_chunk() {
  if (open_.row_count != 0) end_sub_batch();
  if (!encoder_) start_encoding(true);
  // Nothing may throw while tasks refer to a chunk that only this function holds.
  MutableBuffer bloom_filter;
  if (leaf_.has_bloom_filter) format::bloom::serialize(hashes_, bloom_filter);
  std::optional<geo::Statistics> geospatial;
  if (geometries_) geospatial = geometries_->result();
  std::unique_ptr<EncodedChunk> chunk = encoder_->finish();
  if (has_second_pass_) {
    const auto first_size = static_cast<double>(chunk->size());
    chunk = second_pass(leaf_, settings_, kept_, encoder_->plan(), std::move(chunk));
    second_pass_share_ = static_cast<double>(chunk->size()) / first_size;
  }
  chunk->bloom_filter = std::move(bloom_filter);
  chunk->geospatial = std::move(geospatial);
  encoder_.reset();
  row_count_ = kept_bytes_ = kept_values_ = 0;
  kept_.clear();
  hashes_.clear();
  categories_.reset();
  return chunk;
}

std::uint64_t ColumnWriter::size_bound() const {
  return open_.bytes() + (encoder_ ? encoder_->size_bound() : kept_bytes_);
}

std::uint64_t ColumnWriter::estimate_size() {
  if (!encoder_ && !kept_.empty()) start_encoding(false);
  if (!encoder_ || row_count_ == open_.row_count) return open_.bytes();
  // The open sub-batch is taken to cost as much a row as those before it.
  const double scale =
      static_cast<double>(row_count_) / static_cast<double>(row_count_ - open_.row_count);
  return static_cast<std::uint64_t>(static_cast<double>(encoder_->estimate_size()) * scale *
                                    second_pass_share_);
}

std::uint64_t ColumnWriter::held_bytes() const {
  return open_.bytes() + kept_bytes_ + (hashes_.size() * sizeof(std::uint64_t)) +
         (encoder_ ? encoder_->held_bytes() : 0);
}

}  // namespace lamella::internal::write
