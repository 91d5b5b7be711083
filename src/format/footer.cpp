#include "format/footer.h"

#include <utility>

#include "base/fail.h"
#include "base/limit_checks.h"
#include "format/thrift_reader.h"

namespace lamella::internal::format {
namespace {

/// Consumes the descendants of `*next`.
void add_paths(const SchemaElement*& next, std::vector<std::string>& path,
               std::vector<std::vector<std::string>>& paths) {
  for (std::int32_t left = next->child_count; left > 0; --left) {
    path.push_back((++next)->name);
    next->type ? paths.push_back(path) : add_paths(next, path, paths);
    path.pop_back();
  }
}

}  // namespace

Footer::Footer(Buffer bytes, const Limits& limits) : bytes_(std::move(bytes)) {
  ThriftReader in(bytes_.bytes());
  std::optional<std::int64_t> declared_rows;
  std::string signing_key;
  in.read_struct([&](int field) {
    switch (field) {
      case 2: return read_schema(in, limits);
      case 3: return in.read(declared_rows);
      case 4: return in.read_list([&] { read_row_group(in); });
      case 5:
        return in.read_list([&] {
          auto& pair = key_values_.emplace_back();
          in.read_fields(pair.first, pair.second);
        });
      case 6: return in.read(created_by_);
      case 7:
        return in.read_list(
            [&] { column_orders_.push_back(static_cast<ColumnOrder>(in.read_union_tag())); });
      case 8: return read_algorithm(in, signing_.emplace());
      case 9: return in.read(signing_key);
      default: return in.skip();
    }
  });
  if (signing_) signing_->key_metadata = std::move(signing_key);
  if (schema_.empty()) fail<CorruptData>("the footer has no schema");
  // One stray byte can end the footer after its schema, which must not pass for an empty table.
  if (!declared_rows && row_groups_.empty()) fail<CorruptData>("the footer ends after its schema");
  if (declared_rows > 0 && row_groups_.empty()) {
    fail<CorruptData>("the footer promises {} rows but lists no row group", *declared_rows);
  }
  declared_rows_ = declared_rows.value_or(0);
  trailing_bytes_ = bytes_.size() - in.position();
}

void Footer::read_schema(ThriftReader& in, const Limits& limits) {
  std::uint64_t count = schema_.size();
  in.read_list([&] {
    // The root is no field. Those past the limit are only counted.
    count++ <= limits.schema_fields ? schema_.push_back(read_schema_element(in)) : in.skip();
  });
  if (count > 0) check_limit(limits, &Limits::schema_fields, "the schema has {} fields", count - 1);
}

void Footer::read_row_group(ThriftReader& in) {
  const std::size_t first_chunk = chunk_offsets_.size();
  std::int64_t rows = -1;
  std::vector<SortingColumn> sorting;
  ThriftShape shape;
  in.read_struct([&](int field) {
    switch (field) {
      case 1:
        return in.read_list([&] {
          chunk_offsets_.push_back(static_cast<std::uint32_t>(in.position()));
          in.skip_like_last(shape);
        });
      case 3: return in.read(rows);
      case 4:
        return in.read_list([&] {
          SortingColumn& column = sorting.emplace_back();
          in.read_fields(column.leaf, column.is_descending, column.nulls_first);
        });
      default: return in.skip();
    }
  });
  if (rows < 0 || row_count_ + rows > INT64_MAX) {
    fail<CorruptData>("row group {} has no valid row count", row_groups_.size());
  }
  row_groups_.push_back({.first_row = row_count_,
                         .row_count = static_cast<std::uint64_t>(rows),
                         .first_chunk = first_chunk,
                         .chunk_count = chunk_offsets_.size() - first_chunk,
                         .sorting = std::move(sorting)});
  row_count_ += rows;
}

ColumnChunk Footer::locked_chunk(std::size_t row_group, std::size_t leaf) const {
  return read_column_chunk(
      bytes().subspan(chunk_offsets_[row_groups_[row_group].first_chunk + leaf]));
}

ColumnChunk Footer::column_chunk(std::size_t row_group, std::size_t leaf) const {
  ColumnChunk chunk = locked_chunk(row_group, leaf);
  if (!chunk.crypto) return chunk;
  if (!unlocker_) fail<CorruptData>("the column is encrypted, but the footer names no algorithm");
  const auto [cipher, metadata] = unlocker_->unlock(*this, row_group, leaf, *chunk.crypto);
  chunk.cipher = cipher;
  if (!chunk.crypto->encrypted_metadata.empty()) read_decrypted_metadata(metadata, chunk);
  return chunk;
}

std::vector<std::vector<std::string>> Footer::leaf_paths() const {
  std::vector<std::vector<std::string>> paths;
  std::vector<std::string> path;
  const SchemaElement* next = schema_.data();
  add_paths(next, path, paths);
  return paths;
}

}  // namespace lamella::internal::format
