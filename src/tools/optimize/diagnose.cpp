#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "text/quantities.h"
#include "tools/optimize/advice.h"
#include "tools/rewriting.h"

namespace lamella::internal::tools {
namespace {

constexpr std::uint64_t kLargeRowGroupBytes = 512 << 20;
constexpr std::uint64_t kLargeRowGroupRows = 8 << 20;
/// Before compression.
constexpr std::uint64_t kLargePageBytes = 4 << 20;
constexpr std::uint64_t kLargeLookupPageBytes = 128 << 10;
constexpr std::uint64_t kSmallPageBytes = 2 << 10;
constexpr std::uint64_t kLargeDictionaryBytes = 256 << 10;
/// Bounds serve a condition if they leave little more than the rows that pass and a page or two.
constexpr std::uint64_t kAffordableRows = 4096;

/// Such as `column "a"`, or `columns "a", "b", "c" and 2 more`.
std::string columns_text(const std::vector<std::string>& names) {
  constexpr std::size_t kMostNamed = 3;
  const std::size_t named = std::min(names.size(), kMostNamed);
  return fmt::format("column{} \"{}\"{}", names.size() == 1 ? "" : "s",
                     fmt::join(names.begin(), names.begin() + named, "\", \""),
                     named < names.size() ? fmt::format(" and {} more", names.size() - named) : "");
}

class Diagnosis {
 public:
  Diagnosis(const Layout& layout, std::span<const FilterProfile> filters, bool serves_take)
      : layout_(layout), filters_(filters), serves_take_(serves_take) {}

  std::vector<std::string> run() && {
    if (layout_.row_count == 0) return {};
    for (const FilterProfile& filter : filters_) judge_filter(filter);
    judge_row_groups();
    judge_pages();
    judge_indexes();
    judge_dictionaries();
    judge_codecs();
    return std::move(sentences_);
  }

 private:
  template <class... Args>
  void say(fmt::format_string<Args...> sentence, Args&&... args) {
    std::string text = fmt::format(sentence, std::forward<Args>(args)...);
    if (std::ranges::count(sentences_, text) == 0) sentences_.push_back(std::move(text));
  }

  template <class Test>
  std::vector<std::string> columns_where(Test test) const {
    std::vector<std::string> names;
    for (const Layout::Column& column : layout_.columns) {
      if (test(column) && std::ranges::count(names, column.name) == 0) names.push_back(column.name);
    }
    return names;
  }

  void judge_filter(const FilterProfile& filter) {
    if (!is_selective(filter.rows_passed, layout_)) {
      return say("{} of the rows pass {}, so no layout lets it skip much.",
                 text::share_text(filter.rows_passed, layout_.row_count), filter.text);
    }
    const auto can_be_served = [](const Condition& condition) {
      return condition.favours_order || condition.is_lookup;
    };
    if (std::ranges::none_of(filter.conditions, can_be_served)) {
      say("Neither sorting nor a Bloom filter can serve {}.", filter.text);
    }
    for (const Condition& condition : filter.conditions) judge_condition(condition);
  }

  void judge_condition(const Condition& condition) {
    if (!is_selective(condition.rows_passed, layout_) ||
        is_selective(condition.rows_in_bounds, layout_) ||
        condition.rows_in_bounds <= (2 * condition.rows_passed) + kAffordableRows) {
      return;
    }
    const auto lacking = [&](std::uint64_t Layout::Column::* feature) {
      return std::ranges::any_of(layout_.columns, [&](const Layout::Column& column) {
        return column.name == condition.column && column.*feature < column.chunk_count &&
               column.covering.empty();
      });
    };
    if (condition.favours_order && !lacking(&Layout::Column::with_statistics)) {
      say("Column \"{}\" is not sorted finely enough: its bounds leave {} of the rows to be read, "
          "though {} pass.",
          condition.column, text::share_text(condition.rows_in_bounds, layout_.row_count),
          text::count_text(condition.rows_passed));
    }
    if (condition.is_lookup && !condition.has_few_values() &&
        lacking(&Layout::Column::with_bloom_filter)) {
      say("Column \"{}\" has no Bloom filters to rule out the row groups that lack a value.",
          condition.column);
    }
  }

  void judge_row_groups() {
    const std::uint64_t rows = layout_.row_count / layout_.row_group_count;
    const std::uint64_t bytes = layout_.bytes / layout_.row_group_count;
    const bool are_small_ones_wanted =
        std::ranges::any_of(filters_, [](const FilterProfile& filter) {
          return std::ranges::any_of(filter.conditions, &Condition::skips_only_row_groups);
        });
    if (layout_.row_group_count > 1 && is_small_row_group(rows, bytes) && !are_small_ones_wanted) {
      say("Row groups are small, at {} and {} each. Every one costs metadata, requests and "
          "dictionaries of its own; the footers take {}.",
          text::count_text(rows, "row"), text::bytes_text(bytes),
          text::bytes_text(layout_.footer_bytes));
    } else if (rows > kLargeRowGroupRows || bytes > kLargeRowGroupBytes) {
      say("Row groups are large, at {} and {} each. Their statistics rule out little, and many "
          "readers hold a whole one in memory.",
          text::count_text(rows, "row"), text::bytes_text(bytes));
    }
  }

  struct PageSizes {
    std::uint64_t largest = 0;
    /// Of the pages that did not end for want of rows.
    std::uint64_t full_count = 0;
    std::uint64_t full_bytes = 0;

    void add(const Layout::Chunk& chunk) {
      for (const Layout::Page& page : chunk.pages) {
        if (!page.type.starts_with("data")) continue;
        largest = std::max(largest, page.uncompressed_bytes);
        if (&page == &chunk.pages.back()) continue;
        ++full_count;
        full_bytes += page.uncompressed_bytes;
      }
    }
  };

  void judge_pages() {
    PageSizes sizes;
    for (const Layout::File& file : layout_.files) {
      for (const Layout::RowGroup& group : file.row_groups) {
        for (const Layout::Chunk& chunk : group.chunks) sizes.add(chunk);
      }
    }
    if (sizes.largest > (has_lookups() ? kLargeLookupPageBytes : kLargePageBytes)) {
      say("Pages are large, at up to {}. A whole one is read and decompressed for any row in it.",
          text::bytes_text(sizes.largest));
    } else if (!has_lookups() && sizes.full_bytes < sizes.full_count * kSmallPageBytes) {
      say("Pages are small, at {} each. They compress badly, and each costs a header.",
          text::bytes_text(sizes.full_bytes / sizes.full_count));
    }
  }

  bool has_lookups() const {
    return serves_take_ || std::ranges::any_of(filters_, [&](const FilterProfile& filter) {
             return filter.rows_passed <= kAffordableRows &&
                    is_selective(filter.rows_passed, layout_);
           });
  }

  void judge_indexes() {
    const auto unindexed = columns_where(
        [](const Layout::Column& column) { return column.with_page_index < column.chunk_count; });
    if (!unindexed.empty()) {
      say("There is no page index for {}, so readers must pass every page to find a row.",
          columns_text(unindexed));
    }
    const auto unbounded = columns_where([](const Layout::Column& column) {
      return (column.with_statistics < column.chunk_count && column.covering.empty()) ||
             (column.statistics.min && !column.statistics.is_trusted);
    });
    if (!unbounded.empty()) {
      say("There are no statistics to rely on for {}, so no range of values can skip a row group.",
          columns_text(unbounded));
    }
  }

  void judge_dictionaries() {
    std::uint64_t bytes = 0;
    const auto large = columns_where([&](const Layout::Column& column) {
      if (column.dictionary_bytes <= column.with_dictionary * kLargeDictionaryBytes) return false;
      bytes += column.dictionary_bytes / column.chunk_count;
      return true;
    });
    if (!large.empty() && has_lookups()) {
      say("The dictionaries of {} take {} a row group, which a lookup reads whole for one value.",
          columns_text(large), text::bytes_text(bytes));
    }
    const auto abandoned =
        columns_where([](const Layout::Column& column) { return column.with_fallback > 0; });
    if (!abandoned.empty()) {
      say("The dictionaries of {} overflowed: they take space, but cannot rule a value out.",
          columns_text(abandoned));
    }
  }

  void judge_codecs() {
    const auto uses = [&](std::string_view codec) {
      return std::ranges::any_of(layout_.columns, [&](const Layout::Column& column) {
        return std::ranges::count(column.codecs, codec) > 0 && column.share * 100 >= 1;
      });
    };
    // Beside Zstandard, a column without a codec is one that would gain nothing by it.
    const bool has_zstd = std::ranges::any_of(layout_.columns, [](const Layout::Column& column) {
      return std::ranges::count(column.codecs, "ZSTD") > 0;
    });
    if (uses("UNCOMPRESSED") && !has_zstd) {
      say("Pages are not compressed, so more bytes are stored and read.");
    }
    for (const char* codec : {"SNAPPY", "LZ4", "LZ4_RAW"}) {
      if (uses(codec)) say("The codec {} is quick but weak; ZSTD usually stores less.", codec);
    }
    for (const char* codec : {"GZIP", "BROTLI"}) {
      if (uses(codec)) say("The codec {} is slow to decompress; ZSTD is faster.", codec);
    }
  }

  const Layout& layout_;
  std::span<const FilterProfile> filters_;
  bool serves_take_;
  std::vector<std::string> sentences_;
};

}  // namespace

std::vector<std::string> diagnose(const Layout& layout, std::span<const FilterProfile> filters,
                                  bool serves_take) {
  return Diagnosis(layout, filters, serves_take).run();
}

}  // namespace lamella::internal::tools
