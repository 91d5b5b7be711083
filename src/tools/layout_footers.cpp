// The part of a Layout that footers give.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <tuple>
#include <utility>

#include "base/interruption.h"
#include "crypto/errors.h"
#include "format/file_values.h"
#include "format/geo_metadata.h"
#include "format/names.h"
#include "format/thrift_reader.h"
#include "tools/keep_encryption.h"
#include "tools/layout.h"
#include "tools/layout_geometry.h"
#include "variant/type.h"

namespace lamella::internal::tools {
namespace {

struct Bounds {
  Bytes min;
  Bytes max;
};

/// The deprecated pair stands in where the other is missing.
std::optional<Bounds> stated_bounds(const format::Statistics& statistics) {
  if (statistics.min && statistics.max) return Bounds{*statistics.min, *statistics.max};
  if (!statistics.signed_min || !statistics.signed_max) return std::nullopt;
  return Bounds{*statistics.signed_min, *statistics.signed_max};
}

std::optional<std::uint64_t> stated_count(std::optional<std::int64_t> count) {
  return count >= 0 ? std::optional<std::uint64_t>(count) : std::nullopt;
}

void add_once(std::string name, std::vector<std::string>& names) {
  if (std::ranges::find(names, name) == names.end()) names.push_back(std::move(name));
}

/// `encodings` are those that the footer lists for the chunk, which has a dictionary.
std::optional<bool> fell_back(const format::ColumnChunk& chunk,
                              std::span<const format::Encoding> encodings, bool counts_pages) {
  if (counts_pages) return !chunk.all_dictionary_coded;
  const bool lists_other = std::ranges::any_of(encodings, [](format::Encoding encoding) {
    return !format::is_dictionary_encoding(encoding) && encoding != format::Encoding::Rle &&
           encoding != format::Encoding::BitPacked && encoding != format::Encoding::Plain;
  });
  // PLAIN may be the encoding of the dictionary page itself.
  if (!lists_other && std::ranges::count(encodings, format::Encoding::Plain) > 0)
    return std::nullopt;
  return lists_other;
}

Layout::Chunk describe_chunk(const format::ColumnChunk& chunk,
                             std::span<const format::Encoding> encodings, bool has_dictionary) {
  const std::vector<format::PageKindCount> kinds = chunk.page_kinds();
  Layout::Chunk described{
      .codec = format::name_of(chunk.codec),
      .bytes = chunk.pages,
      .uncompressed_bytes = chunk.uncompressed_bytes,
      .value_count = chunk.entry_count,
      .dictionary_bytes = chunk.dictionary_bytes,
      .fell_back = has_dictionary ? fell_back(chunk, encodings, !kinds.empty()) : false,
      .column_index = chunk.column_index,
      .offset_index = chunk.offset_index,
      .bloom_filter = chunk.bloom_filter};
  for (const format::Encoding encoding : encodings)
    add_once(format::name_of(encoding), described.encodings);
  for (const format::PageKindCount& pages : kinds) {
    if (pages.type != format::PageType::Data && pages.type != format::PageType::DataV2) continue;
    described.page_count = described.page_count.value_or(0) + stated_count(pages.count).value_or(0);
  }
  return described;
}

std::vector<std::string> describe_sorting(const file::ParquetFile& file, std::size_t row_group) {
  std::vector<std::string> keys;
  for (const format::SortingColumn& key : file.footer().row_groups()[row_group].sorting) {
    if (static_cast<std::size_t>(key.leaf) >= file.leaves().size()) break;
    keys.push_back(file.leaves()[key.leaf].name + (key.is_descending ? " DESC" : "") +
                   (key.nulls_first ? " NULLS FIRST" : ""));
  }
  return keys;
}

/// No reader heeds the version, so a Footer does not keep it.
std::uint64_t stated_version(const format::Footer& footer) {
  std::int32_t version = 0;
  format::ThriftReader(footer.bytes()).read_fields(version);
  return std::max(version, 0);
}

void describe_logical_type(const format::LogicalType& type, Layout::Column& column) {
  using enum format::LogicalKind;
  constexpr std::array kNames{"",        "STRING",  "MAP",      "LIST",      "ENUM",
                              "DECIMAL", "DATE",    "TIME",     "TIMESTAMP", "INTERVAL",
                              "INTEGER", "UNKNOWN", "JSON",     "BSON",      "UUID",
                              "FLOAT16", "VARIANT", "GEOMETRY", "GEOGRAPHY", "FILE"};
  constexpr std::array kUnits{"", "MILLIS", "MICROS", "NANOS"};
  const auto number = static_cast<std::size_t>(type.kind);
  column.logical_type = number < kNames.size() ? kNames.at(number) : "UNDEFINED";
  const auto add = [&](const char* name, const auto& value) {
    column.logical_parameters.emplace_back(name, fmt::to_string(value));
  };
  if (type.kind == Decimal) {
    add("precision", type.precision);
    add("scale", type.scale);
  } else if (type.kind == Integer) {
    add("bitWidth", type.bit_width);
    add("isSigned", type.is_signed);
  } else if (type.kind == Time || type.kind == Timestamp) {
    add("isAdjustedToUTC", type.adjusted_to_utc);
    if (type.unit) add("unit", kUnits.at(static_cast<std::size_t>(*type.unit)));
  }
}

/// Where a leaf stands among the groups above it.
struct LeafRole {
  bool is_in_file_value = false;
  bool is_in_variant = false;
};

/// Sets the role of each leaf under the nodes. `role` is that of a leaf among the nodes themselves.
void find_roles(std::span<const format::SchemaNode> nodes, std::span<const Field> fields,
                LeafRole role, std::vector<LeafRole>& leaves) {
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    if (nodes[i].is_leaf()) leaves[nodes[i].leaf] = role;
    find_roles(nodes[i].children, fields[i].type.children,
               {.is_in_file_value = format::is_file_type(fields[i]),
                .is_in_variant = role.is_in_variant || variant::is_variant(fields[i])},
               leaves);
  }
}

/// Returns an encrypted chunk whose key is missing as far as the footer shows it.
format::ColumnChunk chunk_as_visible(const format::Footer& footer, std::size_t row_group,
                                     std::size_t leaf) {
  try {
    return footer.column_chunk(row_group, leaf);
  } catch (const crypto::MissingKey&) {
    return footer.locked_chunk(row_group, leaf);
  }
}

/// One column's chunks, added up.
class ColumnTotal {
 public:
  ColumnTotal(Layout::Column column, const StoredType& type)
      : column_(std::move(column)), type_(type) {
    column_.statistics = {.null_count = 0, .nan_count = 0, .is_trusted = true};
    column_.has_total_order = type.has_total_order();
  }

  void add(format::ColumnOrder order) {
    column_.has_total_order &= order == format::ColumnOrder::Ieee754Total;
  }

  void add(const Layout::Chunk& chunk, bool has_dictionary) {
    add_once(chunk.codec, column_.codecs);
    for (const std::string& encoding : chunk.encodings) add_once(encoding, column_.encodings);
    column_.bytes += chunk.bytes.length;
    column_.uncompressed_bytes += chunk.uncompressed_bytes;
    column_.dictionary_bytes += chunk.dictionary_bytes;
    column_.value_count += chunk.value_count;
    ++column_.chunk_count;
    column_.with_dictionary += has_dictionary ? 1 : 0;
    column_.with_fallback += chunk.fell_back == true ? 1 : 0;
    column_.with_page_index += chunk.offset_index.length > 0 ? 1 : 0;
    column_.with_bloom_filter += chunk.bloom_filter.offset > 0 ? 1 : 0;
  }

  void add(const format::Statistics& statistics, std::uint64_t entry_count,
           const format::StatisticsTrust& trust) {
    add_count(statistics.null_count, column_.statistics.null_count);
    add_count(statistics.nan_count, column_.statistics.nan_count);
    const std::optional<Bounds> bounds = stated_bounds(statistics);
    if (!bounds && stated_count(statistics.null_count) != entry_count) {
      lacks_bounds_ = true;
      return;
    }
    ++column_.with_statistics;
    if (!bounds) return;
    const format::Summary summary = trust.summarize(statistics, entry_count);
    if (!summary.may_have_ordered) return;  // its values are all NaN
    column_.statistics.is_trusted &= summary.has_bounds;
    widen(*bounds);
  }

  void count_encryption(bool is_encrypted, bool is_locked) {
    column_.with_encryption += is_encrypted ? 1 : 0;
    column_.locked_chunks += is_locked ? 1 : 0;
  }

  /// Adds a chunk of which nothing is known.
  void add_unknown() {
    ++column_.chunk_count;
    column_.statistics.null_count = column_.statistics.nan_count = std::nullopt;
    lacks_bounds_ = true;
  }

  /// Adds a chunk of geometries, whose bounds are its geospatial statistics.
  void add(const format::Statistics& statistics, const std::optional<geo::Statistics>& geospatial,
           geo::Edges edges) {
    add_count(statistics.null_count, column_.statistics.null_count);
    column_.statistics.nan_count.reset();
    column_.with_statistics += geospatial ? 1 : 0;
    geospatial_.add(geospatial, edges);
  }

  Layout::Column finish(std::uint64_t all_bytes) && {
    if (!lacks_bounds_) column_.geospatial = geospatial_.result();
    if (all_bytes > 0) {
      column_.share = static_cast<double>(column_.bytes) / static_cast<double>(all_bytes);
    }
    Layout::Statistics& statistics = column_.statistics;
    if (column_.chunk_count == 0) statistics = {};
    if (bounds_ && !lacks_bounds_) {
      statistics.min = type_.text(bounds_->min);
      statistics.max = type_.text(bounds_->max);
    }
    statistics.is_trusted &= statistics.min.has_value();
    return std::move(column_);
  }

 private:
  static void add_count(std::optional<std::int64_t> count, std::optional<std::uint64_t>& sum) {
    sum = sum && count >= 0 ? std::optional(*sum + *count) : std::nullopt;
  }

  void widen(Bounds more) {
    if (!type_.is_ordered(more.min) || !type_.is_ordered(more.max)) {
      lacks_bounds_ = true;
      return;
    }
    if (!bounds_) bounds_ = more;
    if (type_.compare(more.min, bounds_->min) < 0) bounds_->min = more.min;
    if (type_.compare(more.max, bounds_->max) > 0) bounds_->max = more.max;
  }

  Layout::Column column_;
  StoredType type_;
  std::optional<Bounds> bounds_;
  GeospatialTotal geospatial_;
  bool lacks_bounds_ = false;
};

class LayoutBuilder {
 public:
  explicit LayoutBuilder(bool lists_chunks) : lists_chunks_(lists_chunks) {}

  void add_file(const file::ParquetFile& file) {
    const format::Footer& footer = file.footer();
    Layout::File described{.name = file.name(),
                           .bytes = file.size(),
                           .footer_bytes = file.footer_bytes(),
                           .row_count = footer.row_count(),
                           .created_by = footer.created_by(),
                           .key_values = footer.key_values(),
                           .encryption = encryption_of(file),
                           .format_version = stated_version(footer)};
    if (described.encryption && !described.encryption->store_aad_prefix)
      described.encryption->aad_prefix.clear();
    const std::vector<std::size_t> columns = find_columns(file);
    for (const format::Footer::RowGroup& place : footer.row_groups()) {
      const std::size_t index = described.row_groups.size();
      Layout::RowGroup group{.first_row = place.first_row,
                             .row_count = place.row_count,
                             .sorted_by = describe_sorting(file, index)};
      for (std::size_t leaf = 0; leaf < file.chunk_count(index); ++leaf) {
        file.at_chunk(index, leaf, [&] { add_chunk(file, index, leaf, columns[leaf], group); });
      }
      page_bytes_ += group.bytes;
      described.row_groups.push_back(std::move(group));
    }
    layout_.row_count += described.row_count;
    layout_.row_group_count += described.row_groups.size();
    layout_.bytes += described.bytes;
    layout_.footer_bytes += described.footer_bytes;
    layout_.files.push_back(std::move(described));
  }

  Layout finish() && {
    for (ColumnTotal& total : totals_) {
      layout_.columns.push_back(std::move(total).finish(page_bytes_));
    }
    return std::move(layout_);
  }

 private:
  /// A path, the two types, and how many earlier leaves of the file have all three.
  using ColumnKey = std::tuple<std::vector<std::string>, std::string, std::string, std::size_t>;

  /// For each leaf, its position in `totals_`.
  std::vector<std::size_t> find_columns(const file::ParquetFile& file) {
    std::vector<std::size_t> columns;
    std::map<ColumnKey, std::size_t> repeats;
    const std::vector<std::vector<std::string>> paths = file.footer().leaf_paths();
    std::vector<LeafRole> roles(paths.size());
    find_roles(file.nodes(), file.stored_schema().fields, {}, roles);
    for (std::size_t leaf = 0; leaf < file.leaves().size(); ++leaf) {
      Layout::Column column{.name = file.leaves()[leaf].name,
                            .path = fmt::to_string(fmt::join(paths[leaf], ".")),
                            .type = to_string(value_type(file.field(leaf).type)),
                            .physical_type = format::name_of(*file.leaves()[leaf].element->type),
                            .is_in_file_value = roles[leaf].is_in_file_value,
                            .is_in_variant = roles[leaf].is_in_variant};
      describe_logical_type(file.leaves()[leaf].element->logical, column);
      describe_geometry(file, leaf, column);
      ColumnKey key{paths[leaf], column.type + column.edges + column.crs, column.physical_type, 0};
      const std::size_t earlier = repeats[key]++;
      std::get<3>(key) = earlier;
      const auto [entry, is_new] = positions_.try_emplace(std::move(key), totals_.size());
      if (is_new) totals_.emplace_back(std::move(column), StoredType(file, leaf));
      totals_[entry->second].add(file.column_order(leaf));
      columns.push_back(entry->second);
    }
    return columns;
  }

  void add_chunk(const file::ParquetFile& file, std::size_t row_group, std::size_t leaf,
                 std::size_t column, Layout::RowGroup& group) {
    const format::ColumnChunk chunk = chunk_as_visible(file.footer(), row_group, leaf);
    const bool is_locked = chunk.crypto && chunk.cipher == nullptr;
    totals_[column].count_encryption(chunk.crypto.has_value(), is_locked);
    if (chunk.stored_metadata.empty()) {
      totals_[column].add_unknown();
      if (lists_chunks_) group.chunks.push_back({.column = column, .is_locked = true});
      return;
    }
    const std::vector<format::Encoding> encodings = chunk.encodings();
    const bool has_dictionary = chunk.dictionary_bytes > 0 ||
                                std::ranges::any_of(encodings, format::is_dictionary_encoding);
    const format::StatisticsTrust trust = file.trust(leaf, chunk);
    Layout::Chunk described = describe_chunk(chunk, encodings, has_dictionary);
    totals_[column].add(described, has_dictionary);
    if (const std::optional<geo::Edges> edges = format::edges_of(file.field(leaf))) {
      const std::optional<geo::Statistics> geospatial = chunk.geospatial_statistics();
      totals_[column].add(chunk.statistics, geospatial, *edges);
      if (geospatial) described.geospatial = describe_geospatial(*geospatial);
    } else {
      totals_[column].add(chunk.statistics, chunk.entry_count, trust);
    }
    group.bytes += chunk.pages.length;
    group.uncompressed_bytes += chunk.uncompressed_bytes;
    layout_.page_index_bytes += chunk.column_index.length + chunk.offset_index.length;
    layout_.bloom_filter_bytes += chunk.bloom_filter.length;
    if (!lists_chunks_) return;
    described.column = column;
    described.is_locked = is_locked;
    described.statistics =
        describe_statistics(chunk.statistics, chunk.entry_count, StoredType(file, leaf), trust);
    group.chunks.push_back(std::move(described));
  }

  bool lists_chunks_;
  Layout layout_;
  std::uint64_t page_bytes_ = 0;
  std::vector<ColumnTotal> totals_;
  std::map<ColumnKey, std::size_t> positions_;
};

}  // namespace

Layout::Statistics describe_statistics(const format::Statistics& statistics,
                                       std::uint64_t entry_count, const StoredType& type,
                                       const format::StatisticsTrust& trust) {
  Layout::Statistics described{.null_count = stated_count(statistics.null_count),
                               .nan_count = stated_count(statistics.nan_count),
                               .is_trusted = trust.summarize(statistics, entry_count).has_bounds};
  if (const std::optional<Bounds> bounds = stated_bounds(statistics)) {
    described.min = type.text(bounds->min);
    described.max = type.text(bounds->max);
  }
  return described;
}

Layout describe_footers(std::span<const InputFile> files, bool lists_chunks) {
  LayoutBuilder builder(lists_chunks);
  for (const file::ParquetFile& file : files) {
    check_interruption();
    builder.add_file(file);
  }
  return std::move(builder).finish();
}

}  // namespace lamella::internal::tools
