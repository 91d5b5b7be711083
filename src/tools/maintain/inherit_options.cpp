#include "tools/maintain/inherit_options.h"

#include <algorithm>
#include <set>

#include "arrow/type_traits.h"
#include "tools/keep_encryption.h"

namespace lamella::internal::tools {
namespace {

Compression compression_of(codec::Codec codec) {
  switch (codec) {
    case codec::Codec::Uncompressed: return Compression::None;
    case codec::Codec::Snappy: return Compression::Snappy;
    case codec::Codec::Gzip: return Compression::Gzip;
    case codec::Codec::Brotli: return Compression::Brotli;
    case codec::Codec::Lz4:
    case codec::Codec::Lz4Raw: return Compression::Lz4;
    default: return Compression::Zstd;
  }
}

/// Goes by the first compressed chunk of the first row group.
Compression compression_of(const file::ParquetFile& file) {
  std::vector<codec::Codec> codecs;
  codecs.reserve(file.leaves().size());
  for (std::size_t leaf = 0; leaf < file.leaves().size(); ++leaf) {
    codecs.push_back(file.footer().column_chunk(0, leaf).codec);
  }
  const bool has_uncompressed = std::erase(codecs, codec::Codec::Uncompressed) > 0;
  if (codecs.empty()) return Compression::None;
  const Compression first = compression_of(codecs.front());
  return first == Compression::Zstd && has_uncompressed ? Compression::Auto : first;
}

bool has_total_order(const file::ParquetFile* file) {
  return std::ranges::count(file->footer().column_orders(), format::ColumnOrder::Ieee754Total) != 0;
}

/// Adds the names of the flat columns and struct fields that have a Bloom filter.
void find_bloom_filters(const file::ParquetFile& file, std::span<const format::SchemaNode> nodes,
                        std::span<const Field> fields, std::set<std::string>& names) {
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    const TypeId id = fields[i].type.id;
    if (id == TypeId::Struct)
      find_bloom_filters(file, nodes[i].children, fields[i].type.children, names);
    if (is_nested(id) || id == TypeId::Boolean || id == TypeId::Float16 || id == TypeId::Null)
      continue;
    if (file.footer().column_chunk(0, nodes[i].leaf).bloom_filter.offset == 0) continue;
    names.insert(file.leaves()[nodes[i].leaf].name);
  }
}

}  // namespace

WriteOptions inherit_options(std::span<const scan::TableFile> files, WriteOptions options,
                             std::span<const std::string> given) {
  const auto is_open = [&](const char* name) { return std::ranges::count(given, name) == 0; };
  std::vector<const file::ParquetFile*> all;
  all.reserve(files.size());
  for (const scan::TableFile& entry : files) all.push_back(entry.file.get());
  keep_encryption(all, options);
  if (is_open("float_order") && !all.empty() && std::ranges::all_of(all, has_total_order)) {
    options.float_order = FloatOrder::Total;
  }
  std::set<std::string> bloom_filters;
  std::uint64_t most_bytes = 0;
  for (const scan::TableFile& entry : files) {
    const file::ParquetFile& file = *entry.file;
    const auto& groups = file.footer().row_groups();
    if (groups.empty() || groups.front().row_count == 0 || file.leaves().empty()) continue;
    file.naming_errors([&] {
      find_bloom_filters(file, file.nodes(), file.stored_schema().fields, bloom_filters);
      if (file.source().size() > most_bytes && is_open("compression") &&
          is_open("compression_level")) {
        options.compression = compression_of(file);
      }
    });
    most_bytes = std::max(most_bytes, file.source().size());
    if (files.size() == 1 && groups.size() > 1 && is_open("row_group_rows")) {
      options.row_group_rows =
          std::ranges::max(groups, {}, [](const auto& group) { return group.row_count; }).row_count;
    }
  }
  if (is_open("bloom_filter"))
    options.bloom_filter.assign(bloom_filters.begin(), bloom_filters.end());
  return options;
}

}  // namespace lamella::internal::tools
