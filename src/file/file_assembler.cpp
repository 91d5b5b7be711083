#include "file/file_assembler.h"

#include <array>
#include <utility>

#include "base/fail.h"
#include "format/serialize.h"

namespace lamella::internal::file {

namespace {

/// The footer goes to the sink in pieces of about this size.
constexpr std::size_t kFooterPieceBytes = std::size_t{1} << 20;

/// Returns a size that the footer states in 32 bits.
std::uint32_t stated_size(std::uint64_t bytes) {
  if (bytes > INT32_MAX) fail<LimitExceeded>("the footer or an index would take over 2 GiB");
  return static_cast<std::uint32_t>(bytes);
}

/// Appends an index, unless it is empty, and returns its stored size.
std::uint32_t append_index(Bytes index, format::Module kind,
                           const std::optional<format::ModuleCipher>& cipher, MutableBuffer& out) {
  const std::size_t start = out.size();
  cipher && !index.empty() ? cipher->encrypt(kind, index, out) : out.append(index);
  return stated_size(out.size() - start);
}

}  // namespace

FileAssembler::FileAssembler(const format::TableRecord& table, io::ByteSink& sink,
                             const EncryptionPlan* encryption)
    : table_(table), sink_(sink) {
  if (encryption != nullptr) encryptor_.emplace(*encryption);
  sink_.append(std::array{bytes_of(magic())});
}

std::string_view FileAssembler::magic() const {
  const bool hides_footer = encryptor_ && encryptor_->signing() == nullptr;
  return hides_footer ? format::kEncryptedMagic : format::kParquetMagic;
}

std::optional<format::ModuleCipher> FileAssembler::next_cipher() const {
  return encryptor_ ? encryptor_->cipher(row_groups_.size(), open_chunks_.size()) : std::nullopt;
}

void FileAssembler::add_chunk(format::ChunkRecord record, ChunkParts parts) {
  const std::uint64_t shift = sink_.size() - record.pages.offset;  // which may wrap around
  parts.pages(sink_);
  record.pages.offset += shift;
  record.data_offset += shift;
  MutableBuffer offset_index;
  if (!parts.locations.empty()) {
    for (PageLocation& page : parts.locations) page.bytes.offset += shift;
    format::serialize_offset_index(parts.locations, parts.copied_offset_index.bytes(),
                                   offset_index);
  }
  if (open_chunks_.empty()) open_group_.offset = record.pages.offset;
  open_group_.stored_bytes += record.pages.length;
  open_group_.uncompressed_bytes += record.uncompressed_bytes;
  const std::optional<format::ModuleCipher> cipher = next_cipher();
  open_group_.chunks.push_back(
      {.column_index = append_index(parts.column_index.bytes(), format::Module::ColumnIndex, cipher,
                                    column_indexes_),
       .offset_index = append_index(offset_index.bytes(), format::Module::OffsetIndex, cipher,
                                    offset_indexes_)});
  open_chunks_.push_back(std::move(record));
  bloom_filters_.push_back(std::move(parts.bloom_filter));
}

void FileAssembler::end_row_group(std::uint64_t row_count,
                                  std::vector<format::SortingColumn> sorting) {
  MutableBuffer metadata;
  for (std::size_t leaf = 0; leaf < open_chunks_.size(); ++leaf) {
    format::ChunkRecord& chunk = open_chunks_[leaf];
    if (bloom_filters_[leaf]) {
      const std::uint64_t start = sink_.size();
      bloom_filters_[leaf](sink_);
      chunk.bloom_filter = {start, sink_.size() - start};
    }
    const std::size_t before = metadata.size();
    format::serialize_column_metadata(chunk, table_.leaves[leaf], metadata);
    open_group_.chunks[leaf].metadata = stated_size(metadata.size() - before);
    if (!encryptor_ || !encryptor_->encrypts(leaf)) continue;
    const Buffer plain = Buffer::copy_of(metadata.bytes().subspan(before));
    metadata.resize(before);
    encryptor_->add_metadata(row_groups_.size(), leaf, table_.leaves[leaf].path, plain.bytes(),
                             open_group_.chunks[leaf], metadata);
  }
  open_group_.row_count = row_count;
  open_group_.sorting = std::move(sorting);
  open_group_.metadata = std::move(metadata).freeze();
  row_groups_.push_back(std::exchange(open_group_, {}));
  open_chunks_.clear();
  bloom_filters_.clear();
}

std::uint64_t FileAssembler::finish(const Metadata& key_values) {
  const format::IndexOffsets indexes{sink_.size(), sink_.size() + column_indexes_.size()};
  const std::uint64_t start = indexes.offset_indexes + offset_indexes_.size();
  MutableBuffer footer;
  // A small file's end takes one write.
  const auto flush = [&] {
    sink_.append(std::array{column_indexes_.bytes(), offset_indexes_.bytes(), footer.bytes()});
    column_indexes_.clear();
    offset_indexes_.clear();
    footer.clear();
  };
  const format::FileCrypto* signing = encryptor_ ? encryptor_->signing() : nullptr;
  format::serialize_footer(table_, key_values, row_groups_, indexes, signing, footer, [&] {
    if (footer.size() >= kFooterPieceBytes && !encryptor_) flush();
  });
  if (encryptor_) encryptor_->protect_footer(footer);
  const std::uint64_t end =
      sink_.size() + column_indexes_.size() + offset_indexes_.size() + footer.size();
  store(footer.extend(4), stated_size(end - start));
  footer.append(bytes_of(magic()));
  flush();
  const std::uint64_t size = sink_.size();
  sink_.close();
  return size;
}

}  // namespace lamella::internal::file
