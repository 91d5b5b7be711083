// Reading selected rows of one column chunk.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

#include "scan/column/page_cache.h"
#include "scan/column/page_cursor.h"
#include "scan/column/page_directory.h"
#include "scan/column/row_mask.h"

namespace lamella::internal::scan {

/// Several threads read different rows of a chunk at once. They share what would otherwise be done
/// twice: the directory, the dictionary, and each page that straddles the end of someone's rows.
class ChunkReader {
 public:
  ChunkReader(std::size_t row_group, const LeafReading& leaf, const ReadEnvironment& environment);
  /// Makes a reader of a chunk that other readers have known, under the same environment. It takes
  /// pages and the dictionary from `cache` and leaves them there, unless that is null.
  ChunkReader(std::size_t row_group, const LeafReading& leaf, const ReadEnvironment& environment,
              std::shared_ptr<LocatedChunk> chunk, const PageCache* cache);

  const format::ColumnChunk& metadata() const { return metadata_; }
  PageDirectory& directory() { return directory_; }

  /// Hands the selected rows to `sink`, fetching only the pages that hold them. No later call is
  /// expected to want a row outside `live`.
  void read(const RowMask& rows, RowRange live, WindowSink& sink, ReadTally& tally);

  /// Returns a dictionary without entries if the chunk has none.
  std::shared_ptr<const file::Dictionary> dictionary(ReadTally& tally);

 private:
  /// A page that one reader loads while others may wait for it.
  struct SharedPage {
    std::uint64_t offset = 0;
    std::mutex mutex;
    std::shared_ptr<const file::DataPage> page;
    /// The page's end, unknown until it is loaded. The chunk's mutex guards it and `parked`.
    std::uint64_t end_row = UINT64_MAX;
    /// Where the last reader stopped, so that the next need not skip there again.
    std::unique_ptr<PageCursor> parked;
  };
  using PagePointer = std::shared_ptr<const file::DataPage>;

  /// How much of a page's values a read has to decompress.
  enum class Reach : std::uint8_t {
    /// None, since levels are all that is needed.
    Levels,
    /// Those up to the last selected row.
    LastRow,
    /// Those up to the last selected row, or all if the page also holds another reader's rows.
    SharedPage,
    WholePage,
  };

  void read_flat(const RowMask& rows, Reach reach, WindowSink& sink, ReadTally& tally);
  void read_repeated(const RowMask& rows, WindowSink& sink, ReadTally& tally);
  void read_entries(const PagePointer& page, const EntryMask& wanted, WindowSink& sink,
                    ReadTally& tally);

  /// Loads the page in which `row` starts. No other reader will want a row in the range of `rows`.
  PagePointer page_with_row(std::uint64_t row, const RowMask& rows, Reach reach, ReadTally& tally);
  /// Returns how many entries of a page must be readable.
  static std::size_t entries_wanted(const PageEntry& page, const RowMask& rows, Reach reach);
  /// Returns whether decoding a page now would mean waiting for another reader's dictionary.
  bool awaits_dictionary(const file::DataPage& page);
  /// Counts the rows of a page that seems to end before `row`, without decompressing its values.
  /// Returns false if the page has to be loaded instead.
  bool count_in_passing(const PageEntry& entry, std::uint64_t row, ReadTally& tally);
  /// Returns the next page, if the last row of `page` goes on there.
  PagePointer continuation(const file::DataPage& page, RowRange own_rows, ReadTally& tally);
  /// Loads a page, of which at least the first `wanted_count` entries will be readable.
  PagePointer load(const PageEntry& entry, std::size_t wanted_count, RowRange own_rows,
                   ReadTally& tally);
  /// Opens a page as `load` needs it, unless the cache has it. `earlier` is null, or an opening of
  /// the page that will not do.
  PagePointer open(const PageEntry& entry, std::size_t wanted_count, PagePointer earlier,
                   ReadTally& tally);
  Buffer fetch(const PageEntry& entry, ReadTally& tally);

  /// Needs `mutex_`.
  SharedPage* find_shared(std::uint64_t offset);

  const LeafReading& leaf_;
  const ReadEnvironment& environment_;
  const std::shared_ptr<LocatedChunk> chunk_;
  const PageCache* const cache_;
  const format::ColumnChunk& metadata_;
  const std::uint64_t row_count_;
  const file::PageOpener opener_;
  PageDirectory& directory_;

  std::mutex mutex_;
  std::vector<std::shared_ptr<SharedPage>> shared_pages_;

  std::mutex dictionary_mutex_;
  std::weak_ptr<const file::Dictionary> dictionary_;
  std::shared_ptr<const file::Dictionary> kept_dictionary_;  // unless memory is short
};

}  // namespace lamella::internal::scan
