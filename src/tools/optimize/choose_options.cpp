// A filter whose rows lie together reads the footer, and then of each column one dictionary, one
// page index, and its rows rounded out to whole pages. The choices keep each of these small.
#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "text/quantities.h"
#include "tools/optimize/advice.h"

namespace lamella::internal::tools {
namespace {

/// What the footer spends on a column chunk.
constexpr double kFooterBytesPerChunk = 120;
/// Where row groups are all that can be skipped, they may be as small as pages.
constexpr std::uint64_t kLeastSpatialRows = 2048;
/// Smaller row groups and pages than these cost full scans and compression too much.
constexpr std::uint64_t kLeastRowGroupRows = 1 << 16;
constexpr std::uint64_t kLeastPageBytes = 16 << 10;
constexpr std::uint64_t kMostLookupDictionaryBytes = 4 * kLeastPageBytes;
/// From here on the writer's own page size is as good.
constexpr std::uint64_t kUsualPageBytes = 32 << 10;
/// Rows by number are wanted one by one, and smaller pages than this no longer come sooner.
constexpr std::uint64_t kTakePageBytes = 8 << 10;
/// A later sort key is of use only if rows that tie on the earlier ones fill several pages.
constexpr std::uint64_t kLeastTiedRows = 8192;

class Chooser {
 public:
  Chooser(const Layout& layout, const Schema& schema, std::span<const FilterProfile> filters,
          bool serves_take, std::span<const std::string> kept, WriteOptions& options)
      : layout_(layout),
        schema_(schema),
        serves_take_(serves_take),
        kept_(kept),
        options_(options) {
    for (const FilterProfile& filter : filters) {
      if (layout.row_count > 0 && is_selective(filter.rows_passed, layout_))
        filters_.push_back(&filter);
    }
  }

  std::vector<OptimizeReport::Choice> run() && {
    choose_order();
    choose_bloom_filters();
    if (serves_take_) {
      choose_pages_for_take();
    } else if (const std::optional<std::uint64_t> rows = fewest_rows_served()) {
      is_sorted_for_row_groups() ? choose_spatial_row_groups(*rows) : choose_row_groups(*rows);
      choose_pages(*rows);
    }
    choose_encodings();
    choose_compression();
    return std::move(choices_);
  }

 private:
  bool is_free(std::string_view option) const { return std::ranges::count(kept_, option) == 0; }

  static bool has(const std::vector<std::string>& names, const std::string& name) {
    return std::ranges::count(names, name) > 0;
  }

  void record(const char* option, std::string value, std::string reason) {
    choices_.push_back({option, std::move(value), std::move(reason)});
  }

  /// Equalities on few values come first, as they leave room for further keys; then whatever lets
  /// the fewest rows pass.
  std::vector<const Condition*> sort_candidates(const FilterProfile& filter) const {
    std::vector<const Condition*> found;
    for (const Condition& condition : filter.conditions) {
      const bool narrows = condition.rows_passed * 2 <= layout_.row_count;
      if (condition.favours_order && condition.is_required && narrows) found.push_back(&condition);
    }
    std::ranges::stable_sort(found, {}, [](const Condition* condition) {
      const bool is_coarse = condition->is_lookup && condition->has_few_values() &&
                             condition->rows_passed >= kLeastTiedRows;
      return std::pair(!is_coarse, condition->rows_passed);
    });
    return found;
  }

  void choose_order() {
    if (!is_free("sort_by") || serves_take_) return;
    std::uint64_t tied_rows = UINT64_MAX;
    for (const FilterProfile* filter : filters_) {
      for (const Condition* key : sort_candidates(*filter)) {
        if (tied_rows < kLeastTiedRows || has(options_.sort_by, key->column)) continue;
        options_.sort_by.push_back(key->column);
        tied_rows = key->has_few_values()
                        ? std::min(tied_rows, layout_.row_count) / key->distinct_values
                        : 0;
      }
    }
    if (options_.sort_by.empty()) return;
    record("sort_by", fmt::to_string(fmt::join(options_.sort_by, ",")),
           fmt::format("The rows that pass then lie together{}, and bounds lead straight to them.",
                       is_sorted_by_geometry() ? " along a Hilbert curve" : ""));
  }

  bool is_sorted_by_geometry() const {
    return std::ranges::any_of(layout_.columns, [&](const Layout::Column& column) {
      return !column.edges.empty() && has(options_.sort_by, column.name);
    });
  }

  /// Returns whether the order serves a box that can skip row groups but no pages.
  bool is_sorted_for_row_groups() const {
    return std::ranges::any_of(filters_, [&](const FilterProfile* filter) {
      return std::ranges::any_of(filter->conditions, [&](const Condition& condition) {
        return condition.skips_only_row_groups && has(options_.sort_by, condition.column);
      });
    });
  }

  /// Bounds serve the first key, and dictionaries a column of few values.
  bool wants_bloom_filter(const Condition& condition) const {
    const bool is_first_key = !options_.sort_by.empty() && options_.sort_by[0] == condition.column;
    return condition.is_lookup && !is_first_key && !condition.has_few_values() &&
           is_selective(condition.rows_passed, layout_);
  }

  void choose_bloom_filters() {
    if (!is_free("bloom_filter")) return;
    std::vector<std::string>& names = options_.bloom_filter;
    for (const FilterProfile* filter : filters_) {
      for (const Condition& condition : filter->conditions) {
        if (wants_bloom_filter(condition) && !has(names, condition.column)) {
          names.push_back(condition.column);
        }
      }
    }
    const std::size_t wanted = names.size();
    for (const Layout::Column& column : layout_.columns) {
      if (had_useful_bloom_filter(column) && !has(names, column.name)) names.push_back(column.name);
    }
    if (names.empty()) return;
    record(
        "bloom_filter", fmt::to_string(fmt::join(names, ",")),
        fmt::format("{}{}", wanted > 0 ? "Lookups skip the row groups that lack their value" : "",
                    wanted == 0             ? "The table has these now."
                    : wanted < names.size() ? "; the table has the others now."
                                            : "."));
  }

  bool is_in_schema(const Layout::Column& column) const {
    return std::ranges::any_of(schema_.fields, [&](const Field& field) {
      return column.name == field.name || column.name.starts_with(field.name + '.');
    });
  }

  /// Some writers add one to every dictionary, which tells as much.
  bool had_useful_bloom_filter(const Layout::Column& column) const {
    const bool has_small_dictionaries =
        column.with_dictionary == column.chunk_count && column.with_fallback == 0 &&
        column.dictionary_bytes <= column.chunk_count * kLeastPageBytes;
    return column.with_bloom_filter > 0 && is_in_schema(column) && !has_small_dictionaries &&
           column.physical_type != "BOOLEAN" && column.type != "halffloat";
  }

  /// The rows of the most selective filter, among those that have something to skip by or are so
  /// few that returning them skips most pages anyway.
  std::optional<std::uint64_t> fewest_rows_served() const {
    std::optional<std::uint64_t> fewest;
    for (const FilterProfile* filter : filters_) {
      const bool is_served = std::ranges::any_of(filter->conditions, [&](const Condition& part) {
        return std::ranges::any_of(options_.sort_by, [&](const std::string& key) {
          return key == part.column || key.starts_with(part.column + ' ');
        });
      });
      if (is_served || filter->rows_passed * kLeastTiedRows <= layout_.row_count) {
        fewest = std::min(fewest.value_or(UINT64_MAX), filter->rows_passed);
      }
    }
    return fewest;
  }

  /// With r rows a group, the footer takes N / r * f bytes and the dictionaries r * d, so their sum
  /// is least at r = sqrt(N * f / d). A filter that returns more rows than that gains nothing.
  void choose_row_groups(std::uint64_t rows_passed) {
    if (!is_free("row_group_rows") || !is_free("row_group_bytes")) return;
    const auto rows = static_cast<double>(layout_.row_count);
    // A table that has no dictionaries yet will get some.
    double dictionary_bytes = static_cast<double>(layout_.bytes) / 50;
    double present = 0;
    for (const Layout::Column& column : layout_.columns) {
      present += static_cast<double>(column.dictionary_bytes);
    }
    dictionary_bytes = std::max(dictionary_bytes, present);
    const double footer_bytes = kFooterBytesPerChunk * static_cast<double>(layout_.columns.size());
    const double balanced = std::sqrt(rows * footer_bytes / (dictionary_bytes / rows));
    const std::uint64_t chosen = std::bit_ceil(std::max(
        {static_cast<std::uint64_t>(std::min(balanced, rows)), rows_passed, kLeastRowGroupRows}));
    if (chosen >= std::min(options_.row_group_rows, layout_.row_count)) return;
    options_.row_group_rows = chosen;
    record("row_group_rows", std::to_string(chosen),
           "A lookup reads the whole footer but one row group's dictionaries, and this size "
           "balances the two.");
  }

  /// A small box meets about two row groups, of r rows of b bytes each, and the footer takes
  /// N / r * f bytes. Their sum is least at r = sqrt(N * f / 2b).
  void choose_spatial_row_groups(std::uint64_t rows_passed) {
    if (!is_free("row_group_rows") || !is_free("row_group_bytes")) return;
    const auto rows = static_cast<double>(layout_.row_count);
    const double footer_bytes = kFooterBytesPerChunk * static_cast<double>(layout_.columns.size());
    const double row_bytes = static_cast<double>(layout_.bytes) / rows;
    const double balanced = std::min(std::sqrt(rows * footer_bytes / (2 * row_bytes)), rows);
    const std::uint64_t chosen = std::bit_ceil(
        std::max({static_cast<std::uint64_t>(balanced), rows_passed / 8, kLeastSpatialRows}));
    if (chosen >= std::min(options_.row_group_rows, layout_.row_count)) return;
    options_.row_group_rows = chosen;
    record("row_group_rows", std::to_string(chosen),
           "Geometries have bounds only for whole row groups, and this size balances those that a "
           "box meets against the footer.");
  }

  /// Rounding out to pages adds about one page a column, which should be a small part of the rest.
  void choose_pages(std::uint64_t rows_passed) {
    if (!is_free("page_bytes") || layout_.columns.empty()) return;
    std::uint64_t all_bytes = 0;
    for (const Layout::Column& column : layout_.columns) {
      all_bytes += column.uncompressed_bytes / layout_.row_count + 1;
    }
    const std::uint64_t column_bytes = rows_passed * all_bytes / layout_.columns.size();
    const std::uint64_t chosen = std::bit_floor(std::max(column_bytes / 4, kLeastPageBytes));
    if (chosen >= kUsualPageBytes) return;
    options_.page_bytes = chosen;
    record("page_bytes", std::to_string(chosen),
           fmt::format("Each column gives up a whole page for as few as {}.",
                       text::count_text(std::max<std::uint64_t>(rows_passed, 1), "row")));
  }

  void choose_pages_for_take() {
    if (!is_free("page_bytes")) return;
    options_.page_bytes = kTakePageBytes;
    record("page_bytes", std::to_string(kTakePageBytes),
           "Each row that is taken costs a whole page of each column.");
  }

  /// Newer encodings are chosen only where the table's readers are known to cope with them.
  void choose_encodings() {
    if (!is_free("encodings")) return;
    const bool is_modern = std::ranges::any_of(layout_.columns, [](const Layout::Column& column) {
      return std::ranges::any_of(column.encodings, [](const std::string& encoding) {
        return encoding.starts_with("DELTA_") || encoding == "BYTE_STREAM_SPLIT";
      });
    });
    if (is_modern) options_.encodings = Encodings::Modern;
    if (!is_modern && avoid_large_dictionaries()) return;
    record("encodings", is_modern ? "modern" : "compatible",
           is_modern
               ? "The table uses the newer encodings already."
               : "Every reader knows these; \"modern\" is often smaller, sorted keys above all.");
  }

  /// A lookup that is down to one small page of a column must still read its whole dictionary.
  bool avoid_large_dictionaries() {
    if (options_.page_bytes != kLeastPageBytes && !serves_take_) return false;
    ColumnEncodings plain;
    std::vector<std::string> choices;
    for (const Layout::Column& column : layout_.columns) {
      const bool is_one_leaf =
          std::ranges::count(layout_.columns, column.name, &Layout::Column::name) == 1;
      if (column.dictionary_bytes <= column.with_dictionary * kMostLookupDictionaryBytes ||
          !is_one_leaf || !is_in_schema(column)) {
        continue;
      }
      plain[column.name] = ColumnEncoding::Plain;
      choices.push_back(column.name + "=plain");
    }
    if (plain.empty()) return false;
    options_.encodings = std::move(plain);
    record("encodings", fmt::to_string(fmt::join(choices, ",")),
           "Their dictionaries would be most of what a lookup reads.");
    return true;
  }

  void choose_compression() {
    if (is_free("compression")) {
      record("compression", "auto",
             "Zstandard stores little and is quick to decompress, and is left out where it saves "
             "little.");
    }
    // The smallest chunk may be one with a large dictionary, which is the worst for a lookup.
    if (!filters_.empty() || serves_take_ || !is_free("strategy")) return;
    options_.strategy = WriteStrategy::TwoPass;
    record("strategy", "two_pass",
           "Each column chunk then gets the encoding that stores it smallest.");
  }

  const Layout& layout_;
  const Schema& schema_;
  bool serves_take_;
  std::span<const std::string> kept_;
  WriteOptions& options_;
  /// The selective ones.
  std::vector<const FilterProfile*> filters_;
  std::vector<OptimizeReport::Choice> choices_;
};

}  // namespace

std::vector<OptimizeReport::Choice> choose_options(const Layout& layout, const Schema& schema,
                                                   std::span<const FilterProfile> filters,
                                                   bool serves_take,
                                                   std::span<const std::string> kept,
                                                   WriteOptions& options) {
  return Chooser(layout, schema, filters, serves_take, kept, options).run();
}

}  // namespace lamella::internal::tools
