// The FileMetaData. The numbers are the field ids of parquet.thrift.
#include <algorithm>
#include <bit>
#include <set>

#include "format/geospatial_statistics.h"
#include "format/serialize.h"
#include "format/thrift_writer.h"

namespace lamella::internal::format {
namespace {

/// What older readers need beside the LogicalType.
std::optional<ConvertedType> converted_type_of(const LogicalType& logical) {
  using enum ConvertedType;
  const auto by_unit = [&](ConvertedType millis, ConvertedType micros) {
    if (logical.unit == TimeUnit::Nano) return std::optional<ConvertedType>();
    return std::optional(logical.unit == TimeUnit::Milli ? millis : micros);
  };
  switch (logical.kind) {
    case LogicalKind::String: return Utf8;
    case LogicalKind::Map: return Map;
    case LogicalKind::List: return List;
    case LogicalKind::Decimal: return Decimal;
    case LogicalKind::Date: return Date;
    case LogicalKind::Time: return by_unit(TimeMillis, TimeMicros);
    case LogicalKind::Timestamp: return by_unit(TimestampMillis, TimestampMicros);
    case LogicalKind::Enum: return Enum;
    case LogicalKind::Json: return Json;
    case LogicalKind::Bson: return Bson;
    case LogicalKind::Interval: return Interval;
    case LogicalKind::Integer:
      return ConvertedType{static_cast<int>(logical.is_signed ? Int8 : Uint8) +
                           std::countr_zero(static_cast<unsigned>(logical.bit_width / 8))};
    default: return std::nullopt;
  }
}

void write_logical_parameters(const LogicalType& logical, ThriftWriter& to) {
  switch (logical.kind) {
    case LogicalKind::Decimal:
      to.i32(1, logical.scale);
      to.i32(2, logical.precision);
      break;
    case LogicalKind::Time:
    case LogicalKind::Timestamp:
      to.boolean(1, logical.adjusted_to_utc);
      to.choice(2, static_cast<int>(*logical.unit));
      break;
    case LogicalKind::Integer:
      to.i8(1, static_cast<std::int8_t>(logical.bit_width));
      to.boolean(2, logical.is_signed);
      break;
    case LogicalKind::Variant: to.i8(1, static_cast<std::int8_t>(logical.version)); break;
    case LogicalKind::Geometry:
    case LogicalKind::Geography:
      if (!logical.crs.empty()) to.binary(1, logical.crs);
      if (logical.kind == LogicalKind::Geography) to.i32(2, logical.edge_algorithm);
      break;
    default: break;
  }
}

void write_schema_element(const SchemaElement& element, bool is_root, ThriftWriter& to) {
  const LogicalType& logical = element.logical;
  if (element.type) to.i32(1, *element.type);
  if (element.type == PhysicalType::FixedLenByteArray) to.i32(2, element.type_length);
  if (!is_root) to.i32(3, element.repetition);
  to.binary(4, element.name);
  if (!element.type) to.i32(5, element.child_count);
  if (const auto converted = converted_type_of(logical)) to.i32(6, *converted);
  if (logical.kind == LogicalKind::Decimal) {
    to.i32(7, logical.scale);
    to.i32(8, logical.precision);
  }
  if (element.field_id) to.i32(9, *element.field_id);
  if (logical.kind == LogicalKind::None || logical.kind == LogicalKind::Interval ||
      logical.is_converted_only) {
    return;
  }
  to.structure(10, [&] {
    to.structure(static_cast<int>(logical.kind), [&] { write_logical_parameters(logical, to); });
  });
}

void write_statistics(const StatisticsRecord& statistics, ThriftWriter& to) {
  to.i64(3, statistics.null_count);
  if (const auto& bounds = statistics.bounds) {
    to.binary(5, bounds->max.bytes);
    to.binary(6, bounds->min.bytes);
    to.boolean(7, bounds->max.is_exact);
    to.boolean(8, bounds->min.is_exact);
  }
  if (statistics.nan_count) to.i64(9, *statistics.nan_count);
}

void write_sizes(const SizeRecord& sizes, ThriftWriter& to) {
  const auto write_count = [&](std::uint64_t count) { to.integer_item(count); };
  to.i64(1, sizes.byte_array_bytes);
  to.list(2, ThriftType::I64, sizes.repetition_histogram, write_count);
  to.list(3, ThriftType::I64, sizes.definition_histogram, write_count);
}

/// Writes an offset and a length as the fields `id` and `id + 1`, unless the range is empty.
void write_range(int id, ByteRange range, ThriftWriter& to) {
  if (range.length == 0) return;
  to.i64(id, range.offset);
  to.i32(id + 1, range.length);
}

void write_path(const TableRecord::Leaf& leaf, ThriftWriter& to) {
  to.list(3, ThriftType::Binary, leaf.path, [&](const std::string& name) { to.binary_item(name); });
}

void write_page_offsets(const ChunkRecord& chunk, ThriftWriter& to) {
  to.i64(9, chunk.data_offset);
  if (chunk.data_offset != chunk.pages.offset) to.i64(11, chunk.pages.offset);
}

/// Fields that the format has yet to define might hold offsets, and are left behind.
void write_copied_metadata(const ChunkRecord& chunk, const TableRecord::Leaf& leaf,
                           ThriftWriter& to) {
  const StoredStruct old(chunk.copied_metadata);
  old.copy({1, 2}, to);
  write_path(leaf, to);
  old.copy({4, 5, 6, 7, 8}, to);
  write_page_offsets(chunk, to);
  if (chunk.copies_statistics) old.copy({12}, to);
  old.copy({13}, to);
  write_range(14, chunk.bloom_filter, to);
  old.copy({16, 17}, to);
}

void write_column_metadata(const ChunkRecord& chunk, const TableRecord::Leaf& leaf,
                           ThriftWriter& to) {
  if (!chunk.copied_metadata.empty()) return write_copied_metadata(chunk, leaf, to);
  std::set<Encoding> encodings = {Encoding::Rle};  // of the levels
  for (const PageKindCount& kind : chunk.page_kinds) encodings.insert(kind.encoding);

  to.i32(1, leaf.type);
  to.list(2, ThriftType::I32, encodings, [&](Encoding encoding) { to.integer_item(encoding); });
  write_path(leaf, to);
  to.i32(4, chunk.codec);
  to.i64(5, chunk.entry_count);
  to.i64(6, chunk.uncompressed_bytes);
  to.i64(7, chunk.pages.length);
  write_page_offsets(chunk, to);
  to.structure(12, [&] { write_statistics(chunk.statistics, to); });
  to.struct_list(13, chunk.page_kinds, [&](const PageKindCount& kind) {
    to.i32(1, kind.type);
    to.i32(2, kind.encoding);
    to.i32(3, kind.count);
  });
  write_range(14, chunk.bloom_filter, to);
  if (chunk.sizes) to.structure(16, [&] { write_sizes(*chunk.sizes, to); });
  if (chunk.geospatial)
    to.structure(17, [&] { write_geospatial_statistics(*chunk.geospatial, to); });
}

/// Moves `next` past the row group's indexes.
void write_row_group(const RowGroupRecord& group, std::optional<std::int16_t> ordinal,
                     IndexOffsets& next, ThriftWriter& to) {
  Bytes metadata = group.metadata.bytes();
  to.struct_list(1, group.chunks, [&](const RowGroupRecord::ChunkSizes& sizes) {
    to.i64(2, 0);  // file_offset is deprecated, but required
    if (sizes.metadata != 0) to.stored(3, ThriftType::Struct, metadata.first(sizes.metadata));
    write_range(4, {next.offset_indexes, sizes.offset_index}, to);
    write_range(6, {next.column_indexes, sizes.column_index}, to);
    if (sizes.encryption != 0) StoredStruct(metadata.subspan(sizes.metadata)).copy({8, 9}, to);
    metadata = metadata.subspan(sizes.metadata + sizes.encryption);
    next.offset_indexes += sizes.offset_index;
    next.column_indexes += sizes.column_index;
  });
  to.i64(2, group.uncompressed_bytes);
  to.i64(3, group.row_count);
  if (!group.sorting.empty()) {
    to.struct_list(4, group.sorting, [&](const SortingColumn& column) {
      to.i32(1, column.leaf);
      to.boolean(2, column.is_descending);
      to.boolean(3, column.nulls_first);
    });
  }
  if (!group.chunks.empty()) to.i64(5, group.offset);
  to.i64(6, group.stored_bytes);
  if (ordinal) to.i16(7, *ordinal);
}

}  // namespace

void serialize_column_metadata(const ChunkRecord& chunk, const TableRecord::Leaf& leaf,
                               MutableBuffer& out) {
  ThriftWriter to(out);
  to.struct_item([&] { write_column_metadata(chunk, leaf, to); });
}

void serialize_footer(const TableRecord& table, const Metadata& key_values,
                      std::span<const RowGroupRecord> row_groups, IndexOffsets indexes,
                      const FileCrypto* signing, MutableBuffer& out,
                      const std::function<void()>& drain) {
  std::uint64_t row_count = 0;
  for (const RowGroupRecord& group : row_groups) row_count += group.row_count;

  ThriftWriter to(out);
  to.struct_item([&] {
    if (table.copied_footer.empty()) {
      to.i32(1, 1);
      to.struct_list(2, table.schema, [&](const SchemaElement& element) {
        write_schema_element(element, &element == table.schema.data(), to);
      });
    } else {
      StoredStruct(table.copied_footer).copy({1, 2}, to);
    }
    to.i64(3, row_count);
    to.struct_list(4, row_groups, [&](const RowGroupRecord& group) {
      // Some readers want an ordinal on every row group or on none.
      std::optional<std::int16_t> ordinal;
      if (row_groups.size() <= INT16_MAX) ordinal = &group - row_groups.data();
      write_row_group(group, ordinal, indexes, to);
      drain();
    });
    to.struct_list(5, key_values, [&](const auto& pair) {
      to.binary(1, pair.first);
      to.binary(2, pair.second);
    });
    if (!table.created_by.empty()) to.binary(6, table.created_by);
    if (std::ranges::count(table.leaves, ColumnOrder::Undefined, &TableRecord::Leaf::order) == 0) {
      to.struct_list(7, table.leaves, [&](const TableRecord::Leaf& leaf) {
        to.empty_structure(static_cast<int>(leaf.order));
      });
    }
    if (signing == nullptr) return;
    write_algorithm(8, *signing, to);
    if (!signing->key_metadata.empty()) to.binary(9, signing->key_metadata);
  });
}

}  // namespace lamella::internal::format
