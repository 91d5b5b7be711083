#include "write/output_file.h"

#include <algorithm>
#include <array>

#include "format/serialize.h"
#include "write/bounds.h"

namespace lamella::internal::write {
namespace {

void count_page(const format::PageRecord& page, format::ChunkRecord& chunk) {
  chunk.uncompressed_bytes += page.header_bytes + page.uncompressed_bytes;
  chunk.pages.length += page.header_bytes + page.stored_bytes;
  std::vector<format::PageKindCount>& kinds = chunk.page_kinds;
  if (kinds.empty() || kinds.back().type != page.type || kinds.back().encoding != page.encoding) {
    kinds.push_back({page.type, page.encoding, 0});
  }
  ++kinds.back().count;
}

/// Returns an empty buffer if the chunk is better without a column index.
Buffer column_index_of(const LeafStorage& storage, std::span<const format::PageRecord> pages,
                       const format::StatisticsRecord& whole) {
  // Bounds leave out NaN, so a reader that ignores the NaN counts would skip those rows.
  if (whole.nan_count.value_or(0) != 0 && !storage.has_total_order) return {};
  // The index has no way to say that a page's bounds are unknown.
  const auto is_described = [](const format::PageRecord& page) {
    return page.statistics.bounds || page.is_all_null();
  };
  if (!std::ranges::all_of(pages, is_described)) return {};
  MutableBuffer index;
  format::serialize_column_index(pages, find_boundary_order(storage.order, pages), index);
  return std::move(index).freeze();
}

void encrypt_chunk(const format::ModuleCipher& cipher, EncodedChunk& chunk) {
  if (chunk.dictionary) chunk.dictionary->encrypt(cipher, 0);
  for (std::size_t i = 0; i < chunk.pages.size(); ++i) chunk.pages[i].encrypt(cipher, i);
  if (chunk.bloom_filter.size() > 0)
    chunk.bloom_filter = file::encrypt_bloom_filter(cipher, chunk.bloom_filter.bytes());
}

}  // namespace

OutputFile::OutputFile(const WritePlan& table, io::ByteSink& sink)
    : table_(table),
      assembler_(table.record, sink, table.encryption.get()),
      dictionaries_(table.leaves.size()),
      categories_(table.leaves.size()) {}

void OutputFile::add_chunk(EncodedChunk& chunk, std::uint64_t row_count) {
  const std::size_t leaf = assembler_.open_chunks().size();
  follow_categories(leaf, chunk);
  if (const auto cipher = assembler_.next_cipher()) encrypt_chunk(*cipher, chunk);
  format::ChunkRecord record{.codec = chunk.codec, .sizes = std::move(chunk.sizes)};
  if (chunk.geospatial) geometries_[leaf].unite(*chunk.geospatial, *table_.leaves[leaf].edges);
  record.geospatial = std::move(chunk.geospatial);
  std::vector<Bytes> stored;
  file::ChunkParts parts{.pages = [&](io::ByteSink& sink) { sink.append(stored); }};
  const auto add_page = [&](const Page& page) {
    stored.insert(stored.end(), {page.header.bytes(), page.stored.bytes()});
    count_page(page.record, record);
  };
  if (chunk.dictionary) add_page(*chunk.dictionary);
  record.data_offset = record.pages.end();
  std::vector<format::PageRecord> pages;
  std::uint64_t first_row = 0;
  for (Page& page : chunk.pages) {
    parts.locations.push_back({{record.pages.end(), page.size()}, first_row});
    add_page(page);
    first_row += page.record.row_count;
    record.entry_count += page.record.entry_count;
    pages.push_back(std::move(page.record));
  }

  const LeafStorage& storage = table_.leaves[leaf].storage;
  record.statistics = merge_statistics(storage, pages);
  parts.column_index = column_index_of(storage, pages, record.statistics);
  if (chunk.bloom_filter.size() > 0) {
    parts.bloom_filter = [filter = std::move(chunk.bloom_filter).freeze()](io::ByteSink& sink) {
      sink.append(std::array{filter.bytes()});
    };
  }
  assembler_.add_chunk(std::move(record), std::move(parts));
  if (leaf + 1 == table_.leaves.size()) end_row_group(row_count);
}

/// pyarrow begins a dictionary at each dictionary page, and adds to it the values of pages in other
/// encodings, even those of later row groups.
void OutputFile::follow_categories(std::size_t leaf, const EncodedChunk& chunk) {
  auto& [count, first] = dictionaries_[leaf];
  if (chunk.dictionary) count = chunk.dictionary->record.entry_count;
  for (const Page& page : chunk.pages) {
    if (page.record.encoding == format::Encoding::RleDictionary) continue;
    count += page.record.entry_count - page.record.statistics.null_count;
  }
  Categories& all = categories_[leaf];
  all.most_entries = std::max(all.most_entries, count);
  if (!table_.leaves[leaf].is_categorical || !chunk.dictionary) return;
  if (!first) first = chunk.dictionary->stored;
  all.do_dictionaries_differ |=
      !std::ranges::equal(first->bytes(), chunk.dictionary->stored.bytes());
}

void OutputFile::end_row_group(std::uint64_t row_count) {
  std::vector<format::SortingColumn> sorting;
  for (const format::SortingColumn& column : table_.sorting) {
    // Parquet's order has no place for NaN.
    if (assembler_.open_chunks()[column.leaf].statistics.nan_count.value_or(0) != 0) break;
    sorting.push_back(column);
  }
  assembler_.end_row_group(row_count, std::move(sorting));
  row_count_ += row_count;
}

void OutputFile::finish() {
  assembler_.finish(file_key_values(table_, categories_, geometries_, row_count_));
}

}  // namespace lamella::internal::write
