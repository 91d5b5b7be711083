// How a table lies in its files: row groups, column chunks and pages.
//
//     for (const auto& column : lamella::inspect("trips.parquet").columns) {
//       show(column.name, column.share);
//     }
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lamella/encryption.h"
#include "lamella/options.h"
#include "lamella/report.h"
#include "lamella/scan.h"
#include "lamella/source.h"
#include "lamella/type.h"

#pragma GCC visibility push(default)
namespace lamella {

/// What the files say of themselves; `verify` finds out whether it is true. Physical types, codecs
/// and encodings have the format's names, such as "BYTE_ARRAY", "ZSTD" and "RLE_DICTIONARY". Names
/// and key-values are as stored, and may hold any bytes.
struct Layout {
  struct Statistics {
    /// The bounds, in the column's logical type, as `write_text` writes it in CSV but without
    /// quotes.
    std::optional<std::string> min{};
    std::optional<std::string> max{};
    std::optional<std::uint64_t> null_count{};
    std::optional<std::uint64_t> nan_count{};
    /// Whether scans believe `min` and `max`, given the type and the writer.
    bool is_trusted = false;
  };

  /// The geospatial statistics of geometries. A box whose `xmin` exceeds its `xmax` crosses the
  /// antimeridian.
  struct Geospatial {
    std::optional<double> xmin{};
    std::optional<double> xmax{};
    std::optional<double> ymin{};
    std::optional<double> ymax{};
    std::optional<double> zmin{};
    std::optional<double> zmax{};
    std::optional<double> mmin{};
    std::optional<double> mmax{};
    /// The types of the geometries, such as "Polygon" and "Point Z". Empty if they are unknown.
    std::vector<std::string> types{};
  };

  /// What a scan does about a page or chunk: leave it unused, read it, or skip it for the reason
  /// given.
  enum class Fate : std::uint8_t {
    Unused,
    Read,
    Partition,
    /// The row selection, the offset or the limit.
    Rows,
    Statistics,
    Bloom,
    PageIndex,
    Dictionary,
  };

  struct Page {
    /// "dictionary", "data", "data_v2" or "other".
    std::string type{};
    std::string encoding{};
    /// `bytes` and `uncompressed_bytes` include the page's header.
    ByteRange bytes{};
    std::uint64_t uncompressed_bytes = 0;
    /// The number of values, nulls included, or of a dictionary page's entries.
    std::uint64_t value_count = 0;
    /// The page's rows, counted within the row group. For a list they are unknown without an offset
    /// index or V2 headers.
    std::optional<RowRange> rows{};
    bool has_checksum = false;
    /// The statistics come from the column index, or else from the page's header.
    Statistics statistics{};
    Fate fate = Fate::Unused;
  };

  struct Chunk {
    /// The position in `Layout::columns`.
    std::size_t column = 0;
    std::string codec{};
    /// The encodings as the footer lists them, including those of levels.
    std::vector<std::string> encodings{};
    /// All pages, with their headers.
    ByteRange bytes{};
    std::uint64_t uncompressed_bytes = 0;
    std::uint64_t value_count = 0;
    /// The stored size of the dictionary page; 0 if there is none.
    std::uint64_t dictionary_bytes = 0;
    /// Whether the chunk has a dictionary that some data pages do not use. This and the count of
    /// data pages may be unknown until the pages are inspected.
    std::optional<bool> fell_back{};
    std::optional<std::uint64_t> page_count{};
    Statistics statistics{};
    std::optional<Geospatial> geospatial{};
    /// The ranges of the indexes and the Bloom filter are empty where absent. Old writers give a
    /// Bloom filter's offset but no length.
    ByteRange column_index{};
    ByteRange offset_index{};
    ByteRange bloom_filter{};
    std::vector<Page> pages{};
    /// A chunk's fate is Read if any of its pages is read.
    Fate fate = Fate::Unused;
    /// Whether the chunk is encrypted with a key that was not given. Only what the footer shows in
    /// the clear is then known of it, and it lists no pages.
    bool is_locked = false;
  };

  struct RowGroup {
    /// The number of the row group's first row within its file.
    std::uint64_t first_row = 0;
    std::uint64_t row_count = 0;
    /// The sizes are summed over the chunks.
    std::uint64_t bytes = 0;
    std::uint64_t uncompressed_bytes = 0;
    /// The order that it declares, such as {"day", "fare DESC NULLS FIRST"}.
    std::vector<std::string> sorted_by{};
    std::vector<Chunk> chunks{};
  };

  struct File {
    std::string name{};
    std::uint64_t bytes = 0;
    std::uint64_t footer_bytes = 0;
    std::uint64_t row_count = 0;
    std::string created_by{};
    Metadata key_values{};
    std::vector<RowGroup> row_groups{};
    /// How the file is encrypted, if it is. An AAD prefix that it does not store is left out.
    std::optional<Encryption> encryption{};
    /// The version that the footer states. It is 1 or 2, and says little of the features in use.
    std::uint64_t format_version = 0;
  };

  /// A leaf column, summed over all files in which it has this path and these types.
  struct Column {
    /// The name that filters use: "device.os", or "tags" for the elements of that list.
    std::string name{};
    /// The name in the file, such as "tags.list.element".
    std::string path{};
    /// The Arrow type of its values.
    std::string type{};
    std::string physical_type{};
    /// The annotation in the first such file, such as "DECIMAL", or empty for none. The parameters
    /// of a number or a time, such as "scale", have the format's names too.
    std::string logical_type{};
    Metadata logical_parameters{};
    /// Whether the leaf is a member of a FILE value.
    bool is_in_file_value = false;
    /// Whether the leaf is a float whose bounds follow the total order of IEEE 754, in every file.
    bool has_total_order = false;
    /// Whether the leaf holds a part of a Variant: its metadata, a remainder or shredded values.
    bool is_in_variant = false;
    /// The edges of geometries, such as "planar" or "spherical". Empty for any other column.
    std::string edges{};
    /// The coordinate reference system of geometries, such as "EPSG:5070", or "unknown".
    std::string crs{};
    /// The column that GeoParquet names as having the geometries' boxes, or empty for none.
    std::string covering{};
    std::vector<std::string> codecs{};
    std::vector<std::string> encodings{};
    std::uint64_t bytes = 0;
    std::uint64_t uncompressed_bytes = 0;
    std::uint64_t dictionary_bytes = 0;
    /// The column's share of the bytes of all columns, from 0 to 1.
    double share = 0;
    std::uint64_t value_count = 0;
    /// A statistic is present only if every chunk gives it.
    Statistics statistics{};
    std::optional<Geospatial> geospatial{};
    /// The number of the column's chunks, and of those that have each feature.
    std::uint64_t chunk_count = 0;
    std::uint64_t with_statistics = 0;
    std::uint64_t with_dictionary = 0;
    std::uint64_t with_fallback = 0;
    std::uint64_t with_page_index = 0;
    std::uint64_t with_bloom_filter = 0;
    std::uint64_t with_encryption = 0;
    /// The number of encrypted chunks whose key was not given.
    std::uint64_t locked_chunks = 0;
  };

  std::uint64_t row_count = 0;
  std::uint64_t row_group_count = 0;
  /// The total size of the files, followed by the sizes of their parts other than pages.
  std::uint64_t bytes = 0;
  std::uint64_t footer_bytes = 0;
  std::uint64_t page_index_bytes = 0;
  std::uint64_t bloom_filter_bytes = 0;
  std::vector<Column> columns{};
  std::vector<File> files{};
};

/// The finest part that `inspect` lists.
enum class Depth : std::uint8_t {
  /// RowGroups and Chunks read nothing but footers.
  RowGroups,
  Chunks,
  /// Also reads the page indexes and every page's header.
  Pages,
};

/// `how` gives the storage options, threads, limits, `skip_damaged` and callbacks. Progress counts
/// files, or rows at the depth of pages.
Layout inspect(const Source& source, Depth depth = Depth::Chunks, const ReadOptions& how = {});

/// Returns the layout with the fate of each chunk and page under a scan, as far as pruning settles
/// it: the scan may read less. Only the columns that it tests or returns have their pages listed,
/// and in remote files only the chunks that it reads.
Layout inspect_scan(const Source& source, const ScanOptions& what, const ReadOptions& how = {});
/// Returns that layout for `rows`, which is a scan of `source`, without reading its footers again.
Layout inspect_scan(const Source& source, const Scan& rows);
/// Returns the layout that `inspect_scan` gives for the scan behind a SELECT statement.
Layout inspect_query(std::string_view statement, const QueryOptions& inputs = {},
                     const ReadOptions& how = {});

/// Returns "unused", "read", "partition", "rows", "statistics", "bloom", "page_index" or
/// "dictionary".
std::string_view to_string(Layout::Fate fate);
/// Returns the layout for people, as deep as it goes.
std::string to_string(const Layout& layout);
/// Returns one JSON object whose keys are the members' names. What is unknown is null.
std::string to_json(const Layout& layout);
/// Returns a self-contained page that maps the layout, coloured by size.
std::string to_html(const Layout& layout);
/// Returns a self-contained page that maps a scan's layout and report, coloured by fate.
std::string to_html(const Layout& layout, const Report& report);

}  // namespace lamella
#pragma GCC visibility pop
