// Cutting one column chunk's sub-batches into pages, under a given encoding.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "encoding/dictionary_encoder.h"
#include "write/bounds.h"
#include "write/page.h"
#include "write/shredder.h"

namespace lamella::internal::write {

struct ChunkPlan {
  bool uses_dictionary = false;
  /// The encoding of the values that no dictionary takes.
  format::Encoding encoding = format::Encoding::Plain;
  /// Whether the dictionary is a guess, to be given up once it is large or has stopped paying.
  bool is_tentative = false;
  bool aligns_codes = false;
};

/// Encodes one column chunk. Its sizes do not depend on how far background tasks have come, so
/// neither does anything decided from them.
class ChunkEncoder {
 public:
  /// Pages are sealed by tasks of `queue`, which must end before this or its result is destroyed;
  /// or at once if there is no queue.
  ChunkEncoder(const Leaf& leaf, const Settings& settings, ChunkPlan plan, TaskQueue* queue);

  const ChunkPlan& plan() const { return plan_; }
  std::size_t page_count() const { return chunk_->pages.size(); }

  /// Puts values in the dictionary, if there still is one, whether or not a row will use them.
  /// Every chunk pays for them anew, so `size_bound` and `estimate_size` leave them out.
  void declare(const encoding::PhysicalValues& entries);
  void put(const SubBatch& rows);
  std::unique_ptr<EncodedChunk> finish();

  /// Returns the plain size of the entries that `declare` has added.
  std::size_t declared_bytes() const { return declared_bytes_; }
  /// Returns the stored bytes so far, taking no gain from compression since the last
  /// `estimate_size`.
  std::uint64_t size_bound() const;
  /// Returns the stored bytes, were the chunk to end now. Waits for its pages to be sealed.
  std::uint64_t estimate_size();
  /// Returns the memory in use, counting pages as `size_bound` does.
  std::uint64_t held_bytes() const;

 private:
  /// How well something that keeps growing compresses, measured anew when it has doubled.
  struct Compressibility {
    std::size_t measured_at = 0;
    double ratio = 1;

    template <class Write>
    double estimate(std::size_t size, const Settings& settings, Write write);
  };

  std::size_t room_for(const SubBatch& rows, std::size_t page_bytes) const;
  void put_whole(const SubBatch& rows);
  void put_levels(const SubBatch& rows);
  void track_bounds(const encoding::PhysicalValues& values);
  bool is_dictionary_spent(std::size_t new_values);
  void end_dictionary();
  void end_page();
  void write_page(format::PageRecord& record, encoding::EncodedBytes& out) const;
  void seal_data(Page& page);
  void try_codec(Page& page);
  void seal(Page& page);
  bool has_quick_compressor() const;
  bool has_text_pages() const;
  int level() const;
  std::size_t page_target() const;
  std::size_t page_size() const;
  std::size_t dictionary_size() const;

  const Leaf& leaf_;
  const Settings& settings_;
  ChunkPlan plan_;
  TaskQueue* queue_;
  std::unique_ptr<EncodedChunk> chunk_ = std::make_unique<EncodedChunk>();

  /// The open page.
  format::PageRecord page_;
  std::size_t value_count_ = 0;
  encoding::RleEncoder<std::uint8_t> repetition_;
  encoding::RleEncoder<std::uint8_t> definition_;
  std::unique_ptr<encoding::ValueEncoder> values_;
  BoundsTracker bounds_;
  /// What the last trial chose.
  Compressor compressor_ = Compressor::Usual;

  /// This points to `values_`, for as long as that is a dictionary.
  encoding::DictionaryEncoder* dictionary_ = nullptr;
  std::size_t declared_bytes_ = 0;
  /// For each code, one more than the number of the last page that used it.
  std::vector<std::uint32_t> last_page_of_code_;
  std::size_t codes_in_page_ = 0;
  std::vector<std::uint32_t> first_uses_;
  /// The dictionary's size when it was last judged, and the values that have come since.
  std::size_t judged_entries_ = 0;
  std::size_t unjudged_values_ = 0;

  /// The pages ended: the first `counted_pages_` by their stored size, the rest as encoded.
  std::uint64_t ended_bytes_ = 0;
  std::size_t counted_pages_ = 0;
  std::uint64_t counted_bytes_ = 0;
  Compressibility page_compressibility_;
  Compressibility dictionary_compressibility_;
};

}  // namespace lamella::internal::write
