// The numbers are the field ids of parquet.thrift. Fields that we do not know might hold offsets,
// and are left behind.
#include "tools/merge/copied_footer.h"

#include <initializer_list>
#include <map>

#include "format/thrift_reader.h"
#include "format/thrift_writer.h"

namespace lamella::tools {
namespace {

class StoredStruct {
 public:
  explicit StoredStruct(Bytes bytes) {
    ThriftReader in(bytes);
    in.read_struct([&](int id) { fields_.insert_or_assign(id, in.read_stored()); });
  }

  /// The field exists, and is a struct.
  StoredStruct child(int id) const { return StoredStruct(fields_.at(id).bytes); }

  /// Passes over those that are absent.
  void copy(std::initializer_list<int> ids, ThriftWriter& to) const {
    for (const int id : ids) {
      const auto field = fields_.find(id);
      if (field != fields_.end()) to.stored(id, field->second.type, field->second.bytes);
    }
  }

 private:
  std::map<int, ThriftReader::Stored> fields_;
};

/// Writes an offset and a length as fields `id` and `id + 1`.
void write_range(int id, ByteRange range, ThriftWriter& to) {
  if (range.length == 0) return;
  to.i64(id, range.offset);
  to.i32(id + 1, range.length);
}

void write_column_metadata(const CopiedRowGroup& group, std::size_t leaf, ThriftWriter& to) {
  const CopiedChunk& chunk = group.chunks[leaf];
  const InputFile& file = *group.file;
  const StoredStruct old =
      StoredStruct(file.footer().column_chunk_bytes(group.index, leaf)).child(3);
  old.copy({1, 2}, to);
  to.list(3, ThriftType::Binary, file.path(leaf),
          [&](const std::string& name) { to.binary_item(name); });
  old.copy({4, 5, 6, 7, 8}, to);
  to.i64(9, chunk.data_offset);
  if (chunk.data_offset != chunk.pages.offset) to.i64(11, chunk.pages.offset);
  if (chunk.has_statistics) old.copy({12}, to);
  old.copy({13}, to);
  write_range(14, chunk.bloom_filter, to);
  old.copy({16, 17}, to);
}

std::uint64_t row_count_of(const CopiedRowGroup& group) {
  return group.file->footer().row_groups()[group.index].row_count;
}

void write_row_group(const CopiedRowGroup& group, ThriftWriter& to) {
  std::uint64_t stored_bytes = 0;
  std::uint64_t uncompressed_bytes = 0;
  to.struct_list(1, group.chunks, [&](const CopiedChunk& chunk) {
    stored_bytes += chunk.pages.length;
    uncompressed_bytes += chunk.uncompressed_bytes;
    to.i64(2, 0);  // file_offset is deprecated, but required
    to.structure(3, [&] { write_column_metadata(group, &chunk - group.chunks.data(), to); });
    write_range(4, chunk.offset_index, to);
    write_range(6, chunk.column_index, to);
  });
  to.i64(2, uncompressed_bytes);
  to.i64(3, row_count_of(group));
  if (const auto& keys = group.file->details().sorting[group.index]; !keys.empty()) {
    to.struct_list(4, keys, [&](const SortingColumn& key) {
      to.i32(1, key.leaf);
      to.boolean(2, key.is_descending);
      to.boolean(3, key.nulls_first);
    });
  }
  if (!group.chunks.empty()) to.i64(5, group.chunks.front().pages.offset);
  to.i64(6, stored_bytes);
}

}  // namespace

void serialize_moved_offset_index(Bytes stored, std::span<const PageLocation> pages,
                                  MutableBuffer& out) {
  ThriftWriter to(out);
  to.struct_item([&] {
    to.struct_list(1, pages, [&](const PageLocation& page) {
      write_range(1, page.bytes, to);
      to.i64(3, page.first_row);
    });
    StoredStruct(stored).copy({2}, to);
  });
}

void serialize_copied_footer(const InputFile& first, const CopyPlan& plan,
                             const Metadata& key_values, std::span<const CopiedRowGroup> row_groups,
                             MutableBuffer& out) {
  std::uint64_t row_count = 0;
  for (const CopiedRowGroup& group : row_groups) row_count += row_count_of(group);

  ThriftWriter to(out);
  to.struct_item([&] {
    StoredStruct(first.footer().bytes()).copy({1, 2}, to);
    to.i64(3, row_count);
    to.struct_list(4, row_groups, [&](const CopiedRowGroup& group) { write_row_group(group, to); });
    to.struct_list(5, key_values, [&](const auto& pair) {
      to.binary(1, pair.first);
      to.binary(2, pair.second);
    });
    if (!plan.created_by().empty()) to.binary(6, plan.created_by());
    if (plan.column_orders().empty()) return;
    to.struct_list(7, plan.column_orders(),
                   [&](ColumnOrder order) { to.empty_structure(static_cast<int>(order)); });
  });
}

}  // namespace lamella::tools
