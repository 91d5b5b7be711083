// The part of a Layout that page headers and page indexes give.
#include <algorithm>
#include <mutex>
#include <utility>

#include "base/thread_pool.h"
#include "file/chunk_index.h"
#include "file/page_walker.h"
#include "format/names.h"
#include "tools/layout.h"
#include "tools/progress.h"

namespace lamella::internal::tools {
namespace {

const char* page_type_name(format::PageType type) {
  switch (type) {
    case format::PageType::Data: return "data";
    case format::PageType::DataV2: return "data_v2";
    case format::PageType::Dictionary: return "dictionary";
    default: return "other";
  }
}

class PageLister {
 public:
  PageLister(const file::ParquetFile& file, std::size_t row_group, std::size_t leaf)
      : file_(file),
        levels_(file.leaves()[leaf].levels),
        row_count_(file.footer().row_groups()[row_group].row_count),
        chunk_(file.footer().column_chunk(row_group, leaf)),
        type_(file, leaf),
        trust_(file.trust(leaf, chunk_)),
        index_(file, row_group, leaf, chunk_, file.reader()) {}

  void list(Progress& progress, Layout::Chunk& out) {
    std::uint64_t tally = 0;
    locations_ = index_.locations(tally);
    indexed_ = index_.statistics(tally);
    file::PageWalker walker(file_, chunk_, file::PageWalker::Need::Headers);
    bool has_other_pages = false;
    out.page_count = out.dictionary_bytes = 0;
    while (!walker.has_all_values()) {
      const std::optional<file::WalkedPage> page = walker.next();
      if (!page) break;
      progress.poll();
      out.pages.push_back(describe(*page));
      if (page->header.type == format::PageType::Dictionary)
        out.dictionary_bytes += page->bytes.length;
      if (page->header.is_data()) ++*out.page_count;
      has_other_pages |=
          page->holds_values() && !format::is_dictionary_encoding(page->header.encoding);
    }
    out.fell_back = out.dictionary_bytes > 0 && has_other_pages;
  }

 private:
  Layout::Page describe(const file::WalkedPage& page) {
    const format::PageHeader& header = page.header;
    Layout::Page described{.type = page_type_name(header.type),
                           .encoding = format::name_of(header.encoding),
                           .bytes = page.bytes,
                           .uncompressed_bytes = header.header_bytes + header.uncompressed_bytes,
                           .value_count = header.entry_count,
                           .has_checksum = header.crc.has_value()};
    if (!page.holds_values()) return described;
    const bool is_listed =
        page.ordinal < locations_.size() && locations_[page.ordinal].bytes == page.bytes;
    described.rows = rows_of(page, is_listed);
    next_row_ = described.rows ? std::optional(described.rows->end) : std::nullopt;
    described.statistics = describe_statistics(
        is_listed && !indexed_.empty() ? indexed_[page.ordinal].statistics : header.statistics,
        header.entry_count, type_, trust_);
    return described;
  }

  std::optional<RowRange> rows_of(const file::WalkedPage& page, bool is_listed) const {
    if (levels_.repetition == 0) return RowRange{*next_row_, *next_row_ + page.header.entry_count};
    if (is_listed) {
      const std::size_t next = page.ordinal + 1;
      return RowRange{locations_[page.ordinal].first_row,
                      next < locations_.size() ? locations_[next].first_row : row_count_};
    }
    if (page.header.entry_count == chunk_.entry_count) return RowRange{0, row_count_};
    if (!next_row_ || page.header.row_count <= 0) return std::nullopt;
    return RowRange{*next_row_, *next_row_ + page.header.row_count};
  }

  const file::ParquetFile& file_;
  format::FieldLevels levels_;
  std::uint64_t row_count_;
  format::ColumnChunk chunk_;
  StoredType type_;
  format::StatisticsTrust trust_;
  file::PageIndex index_;
  std::span<const PageLocation> locations_;
  std::vector<format::PageStatistics> indexed_;
  std::optional<std::uint64_t> next_row_ = 0;
};

struct ChunkTask {
  const file::ParquetFile* file;
  std::size_t row_group;
  std::size_t leaf;
  Layout::Chunk* chunk;
  std::uint64_t rows;
};

/// Headers know better than footers what became of a dictionary.
void count_dictionaries(const Layout::Chunk& before, const Layout::Chunk& after,
                        Layout::Column& column) {
  column.dictionary_bytes += after.dictionary_bytes - before.dictionary_bytes;
  column.with_fallback += (after.fell_back == true ? 1 : 0) - (before.fell_back == true ? 1 : 0);
}

}  // namespace

void describe_pages(std::span<const InputFile> files,
                    const std::function<bool(const Layout::Chunk&)>& is_wanted,
                    const ReadOptions& options, Layout& layout) {
  std::vector<ChunkTask> tasks;
  std::uint64_t rows = 0;
  for (std::size_t i = 0; i < files.size(); ++i) {
    for (std::size_t index = 0; index < layout.files[i].row_groups.size(); ++index) {
      Layout::RowGroup& group = layout.files[i].row_groups[index];
      for (std::size_t leaf = 0; leaf < group.chunks.size(); ++leaf) {
        if (group.chunks[leaf].is_locked || !is_wanted(group.chunks[leaf])) continue;
        tasks.push_back({files[i].file.get(), index, leaf, &group.chunks[leaf],
                         share_of(group.row_count, leaf, group.chunks.size())});
        rows += tasks.back().rows;
      }
    }
  }

  Progress progress(options, rows);
  std::mutex totals_mutex;
  const bool is_remote = files.front()->source().request_cost().has_value();
  parallel_for(tasks.size(), fetching_thread_count(options, is_remote), [&](std::size_t i) {
    const ChunkTask& task = tasks[i];
    const Layout::Chunk before = *task.chunk;
    task.file->at_chunk(task.row_group, task.leaf, [&] {
      PageLister(*task.file, task.row_group, task.leaf).list(progress, *task.chunk);
    });
    progress.advance(task.rows);
    const std::scoped_lock lock(totals_mutex);
    count_dictionaries(before, *task.chunk, layout.columns[before.column]);
  });
  progress.poll();
}

}  // namespace lamella::internal::tools
