// One leaf column's chunks, from Arrow rows to pages.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "geo/statistics_builder.h"
#include "write/chunk_encoder.h"

namespace lamella::internal::write {

/// Gathers rows into sub-batches, keeps the first of each chunk until they show which encoding to
/// use, and keeps all if there is to be a second pass. One thread uses it at a time.
class ColumnWriter {
 public:
  ColumnWriter(const Leaf& leaf, const Settings& settings, TaskQueue& queue);

  const Leaf& leaf() const { return leaf_; }
  /// Returns the number of the open chunk's pages that have ended.
  std::size_t page_count() const { return encoder_ ? encoder_->page_count() : 0; }

  /// Says how many rows the next chunks will probably have.
  void expect_rows(std::uint64_t count) { expected_rows_ = count; }
  /// Copies `count` rows of the batch's column, from row `first`.
  void append(const ArrayData& column, std::size_t first, std::size_t count);
  /// Ends a chunk of at least one row. Its pages may still be being sealed.
  std::unique_ptr<EncodedChunk> finish_chunk();

  /// The next three return what ChunkEncoder's do, plus the rows that have not reached the encoder.
  std::uint64_t size_bound() const;
  std::uint64_t estimate_size();
  std::uint64_t held_bytes() const;

 private:
  void declare_categories(const ArrayData& array);
  void end_sub_batch();
  void start_encoding(bool is_whole_chunk);
  void hash_values(const encoding::PhysicalValues& values);

  const Leaf& leaf_;
  const Settings& settings_;
  TaskQueue& queue_;
  Shredder shredder_;
  std::uint64_t expected_rows_ = 0;

  std::uint64_t row_count_ = 0;
  SubBatch open_;
  /// The sample, or every sub-batch for a second pass.
  std::vector<SubBatch> kept_;
  std::uint64_t kept_bytes_ = 0;
  std::size_t kept_values_ = 0;
  std::optional<ChunkEncoder> encoder_;
  bool has_second_pass_ = false;
  /// What the last second pass left of the first one's size.
  double second_pass_share_ = 1;

  /// The Arrow dictionary that was last declared to the encoder.
  std::optional<Array> categories_;
  std::vector<std::uint64_t> hashes_;
  /// Follows the open chunk, if its values are geometries.
  std::optional<geo::StatisticsBuilder> geometries_;
};

}  // namespace lamella::internal::write
