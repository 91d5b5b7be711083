#include "tools/merge/copy_plan.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "file/chunk_index.h"
#include "file/file_assembler.h"
#include "file/page_walker.h"
#include "io/open/storage_for.h"
#include "io/storage.h"
#include "table/writing/old_footers.h"
#include "tools/progress.h"
#include "tools/rewriting.h"
#include "write/plan_encryption.h"

namespace lamella::internal::tools {
namespace {

constexpr std::uint64_t kIndexBlockBytes = 256 << 10;

/// Copies the row groups of one file.
class ChunkCopier {
 public:
  ChunkCopier(const file::ParquetFile& file, const CopyPlan& plan, file::FileAssembler& assembler,
              std::set<std::string>& notes)
      : file_(file), plan_(plan), assembler_(assembler), notes_(notes) {}

  void run(Progress& progress) {
    for (std::size_t index = 0; index < file_.footer().row_groups().size(); ++index) {
      const format::Footer::RowGroup& group = file_.footer().row_groups()[index];
      if (group.row_count == 0) continue;
      for (std::size_t leaf = 0; leaf < file_.leaves().size(); ++leaf) {
        file_.at_chunk(index, leaf, [&] { add_chunk(index, leaf); });
      }
      assembler_.end_row_group(group.row_count, group.sorting);
      progress.advance(group.row_count);
    }
  }

 private:
  void add_chunk(std::size_t row_group, std::size_t leaf) {
    const format::ColumnChunk chunk = file_.footer().column_chunk(row_group, leaf);
    file::check_chunk_range(file_, chunk);
    format::ChunkRecord record{.pages = chunk.pages,
                               .uncompressed_bytes = chunk.uncompressed_bytes,
                               .data_offset = chunk.pages.offset + dictionary_bytes(chunk),
                               .copied_metadata = chunk.stored_metadata,
                               .copies_statistics = plan_.keeps_statistics(file_, leaf, chunk)};
    if (!record.copies_statistics) leave_out("Statistics");

    file::ChunkParts parts{.pages = [&](io::ByteSink& sink) { pages_.copy(chunk.pages, sink); },
                           .bloom_filter = bloom_filter(chunk)};
    if (file_.holds(chunk.offset_index) && plan_.keeps_offset_index(file_, leaf)) {
      parts.copied_offset_index = offset_indexes_.fetch(chunk.offset_index);
      parts.locations =
          format::parse_offset_index(parts.copied_offset_index.bytes(), chunk.pages,
                                     file_.footer().row_groups()[row_group].row_count);
    }
    if (parts.locations.empty()) {
      if (chunk.offset_index.length > 0) leave_out("Page indexes");
    } else if (record.copies_statistics && file_.holds(chunk.column_index)) {
      parts.column_index = column_indexes_.fetch(chunk.column_index);
    }
    assembler_.add_chunk(std::move(record), std::move(parts));
  }

  /// Footers are often wrong about where a dictionary ends, so its header is asked.
  std::uint64_t dictionary_bytes(const format::ColumnChunk& chunk) {
    const ByteRange front{chunk.pages.offset,
                          std::min(chunk.pages.length, file::ReadAhead::kCopyBlockBytes)};
    const format::PageHeader first = format::parse_page_header(pages_.fetch(front).bytes());
    return first.type == format::PageType::Dictionary ? first.header_bytes + first.stored_bytes : 0;
  }

  file::ChunkParts::Append bloom_filter(const format::ColumnChunk& chunk) {
    if (chunk.bloom_filter.offset == 0) return nullptr;
    std::uint64_t tally = 0;
    const auto place = file::locate_bloom_filter(file_, chunk, file_.reader(), tally);
    if (!place || !place->is_stated_by(chunk) || !plan_.keeps_bloom_filter(file_, chunk)) {
      leave_out("Bloom filters");
      return nullptr;
    }
    return [this, whole = place->whole](io::ByteSink& sink) {
      file::ReadAhead(file_.reader()).copy(whole, sink);
    };
  }

  void leave_out(const char* what) {
    notes_.insert(
        fmt::format("{} of {} that readers should doubt are left out.", what, file_.name()));
  }

  const file::ParquetFile& file_;
  const CopyPlan& plan_;
  file::FileAssembler& assembler_;
  std::set<std::string>& notes_;
  // A file's chunks, its column indexes and its offset indexes each come in order.
  file::ReadAhead pages_{file_.reader(), file::ReadAhead::kCopyBlockBytes, file_.body().end()};
  file::ReadAhead column_indexes_{file_.reader(), kIndexBlockBytes, file_.body().end()};
  file::ReadAhead offset_indexes_ = column_indexes_;
};

}  // namespace

void copy_chunks(std::span<const InputFile> files, const CopyPlan& plan,
                 const std::string& destination, const std::string& read_version,
                 const MergeOptions& options, MergeReport& report) {
  std::uint64_t rows = 0;
  for (const file::ParquetFile& file : files) rows += file.footer().row_count();
  Progress progress(options.read, rows);
  const format::TableRecord table = plan.table_record();
  const Metadata key_values = plan.key_values(options.write.metadata, report.notes);
  const std::unique_ptr<io::ByteSink> sink = create_file(destination, options.write, read_version);
  file::FileAssembler assembler(table, *sink);
  std::set<std::string> notes;
  for (const file::ParquetFile& file : files)
    ChunkCopier(file, plan, assembler, notes).run(progress);
  const std::uint64_t bytes = assembler.finish(key_values);
  progress.poll();
  report.written = {{io::display_name(destination)}, rows, bytes};
  const auto storage = io::storage_for(destination, options.write.storage_options);
  table::note_replaced_file({*storage, write::decryption_for(options.write)}, report.written);
  sink->publish();
  report.row_groups_out = assembler.row_group_count();
  report.notes.insert(report.notes.end(), notes.begin(), notes.end());
}

}  // namespace lamella::internal::tools
