#include "report/sections.h"

#include <algorithm>
#include <charconv>
#include <iterator>

#include "lamella/text.h"
#include "text/quantities.h"
#include "text/unicode.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace lamella::internal::report {
namespace {

std::string cut(std::string_view text, std::size_t width) {
  return text::clip(printable(text), width);
}

std::string count_or_nothing(std::optional<std::uint64_t> count) {
  return count ? text::count_text(*count) : "";
}

std::string bytes_or_nothing(std::uint64_t bytes) {
  return bytes != 0 ? text::bytes_text(bytes) : "";
}

/// Cutting a float would hide its exponent, so a long one is rounded.
std::string short_float(const std::string& text) {
  double number = 0;
  const char* end = text.data() + text.size();
  const bool rounds =
      text.size() > kLeastCut && std::from_chars(text.data(), end, number).ptr == end;
  return rounds ? fmt::format("≈{:.5g}", number) : text;
}

/// Bounds that scans do not believe are followed by a question mark.
Cell bound_cell(const Layout::Column& column, const Layout::Statistics& statistics,
                std::optional<std::string> bound) {
  if (bound && (column.physical_type == "FLOAT" || column.physical_type == "DOUBLE"))
    bound = short_float(*bound);
  if (!bound || statistics.is_trusted) return bound_text(bound);
  return {bound_text(bound) + " (?)", Tone::Doubtful};
}

/// Returns the cells of a column's or a chunk's bounds. Those of geometries are a box's corners.
template <class Part>
std::pair<Cell, Cell> bound_cells(const Layout::Column& column, const Part& part) {
  if (const std::optional<Layout::Geospatial>& box = part.geospatial; box && box->xmin) {
    return {fmt::format("{:.7g} {:.7g}", *box->xmin, *box->ymin),
            fmt::format("{:.7g} {:.7g}", *box->xmax, *box->ymax)};
  }
  return {bound_cell(column, part.statistics, part.statistics.min),
          bound_cell(column, part.statistics, part.statistics.max)};
}

Cell coverage(std::uint64_t chunks, const Layout::Column& column) {
  if (chunks == 0) return {"no", Tone::Faint};
  if (chunks == column.chunk_count) return {"yes", Tone::Good};
  return {text::count_text(chunks) + " of " + text::count_text(column.chunk_count), Tone::Doubtful};
}

std::string indexes_of(const Layout::Chunk& chunk) {
  std::vector<std::string> names;
  if (chunk.column_index.length != 0) names.emplace_back("column");
  if (chunk.offset_index.length != 0) names.emplace_back("offset");
  if (chunk.bloom_filter.offset != 0) names.emplace_back("Bloom");
  return joined(names);
}

Cell dictionary_of(const Layout::Chunk& chunk) {
  const std::string size = bytes_or_nothing(chunk.dictionary_bytes);
  return chunk.fell_back.value_or(false) ? Cell("fell back, " + size, Tone::Doubtful) : Cell(size);
}

std::string fate_of(Layout::Fate fate) {
  return fate == Layout::Fate::Unused ? "" : std::string(to_string(fate));
}

Grid chunk_list(const Layout& layout, const Layout::RowGroup& group, const std::string& place) {
  Grid grid({Align::Cut, Align::Left, Align::Right, Align::Right, Align::Right, Align::Cut,
             Align::Cut, Align::Right, Align::Left, Align::Right, Align::Wrap});
  grid.titled(fmt::format("{}: {} from row {}, {}{}", place,
                          text::count_text(group.row_count, "row"),
                          text::count_text(group.first_row), text::bytes_text(group.bytes),
                          group.sorted_by.empty() ? "" : ", sorted by " + joined(group.sorted_by)));
  grid.labelled({"column", "fate", "size", "pages", "nulls", "min", "max", "dictionary", "indexes",
                 "offset", "encodings"});
  for (const Layout::Chunk& chunk : group.chunks) {
    const Layout::Column& column = layout.columns[chunk.column];
    const Layout::Statistics& statistics = chunk.statistics;
    const auto [min, max] = bound_cells(column, chunk);
    grid.add({name_of(column), chunk.is_locked ? "locked" : fate_of(chunk.fate),
              text::bytes_text(chunk.bytes.length), count_or_nothing(chunk.page_count),
              count_or_nothing(statistics.null_count), min, max, dictionary_of(chunk),
              indexes_of(chunk), text::count_text(chunk.bytes.offset), joined(chunk.encodings)});
  }
  return grid;
}

Grid page_list(const Layout::Column& column, const Layout::Chunk& chunk, const std::string& place) {
  Grid grid({Align::Left, Align::Left, Align::Left, Align::Right, Align::Right, Align::Cut,
             Align::Cut, Align::Right, Align::Right, Align::Right, Align::Right, Align::Left});
  grid.titled(fmt::format("{}, column \"{}\"", place, column.name));
  grid.labelled({"page", "fate", "encoding", "values", "size", "min", "max", "nulls", "first row",
                 "uncompressed", "offset", "checksum"});
  std::uint64_t number = 0;
  for (const Layout::Page& page : chunk.pages) {
    const Layout::Statistics& statistics = page.statistics;
    const std::string name = !page.type.starts_with("data")
                                 ? page.type
                                 : std::to_string(number++) + (page.type == "data" ? "" : " (v2)");
    grid.add({name,
              fate_of(page.fate),
              {page.encoding, Tone::Accent},
              text::count_text(page.value_count),
              text::bytes_text(page.bytes.length),
              bound_cell(column, statistics, statistics.min),
              bound_cell(column, statistics, statistics.max),
              count_or_nothing(statistics.null_count),
              page.rows ? text::count_text(page.rows->begin) : "",
              text::bytes_text(page.uncompressed_bytes),
              text::count_text(page.bytes.offset),
              page.has_checksum ? "yes" : ""});
  }
  return grid;
}

/// A section for each row group that lists its chunks, and for each chunk that lists its pages.
std::vector<Grid> details(const Layout& layout) {
  std::vector<Grid> sections;
  const std::size_t shared = shared_directory_size(layout);
  for (const Layout::File& file : layout.files) {
    const std::string of_file = layout.files.size() == 1 ? "" : " of " + file.name.substr(shared);
    for (std::size_t index = 0; index < file.row_groups.size(); ++index) {
      const Layout::RowGroup& group = file.row_groups[index];
      if (group.chunks.empty()) continue;
      const std::string place = fmt::format("Row group {}{}", index, of_file);
      sections.push_back(chunk_list(layout, group, place));
      for (const Layout::Chunk& chunk : group.chunks) {
        if (chunk.pages.empty()) continue;
        sections.push_back(page_list(layout.columns[chunk.column], chunk, place));
      }
    }
  }
  return sections;
}

}  // namespace

std::string joined(std::span<const std::string> words) {
  return fmt::to_string(fmt::join(words, ", "));
}

std::string name_of(const Layout::Column& column) { return cut(column.name, 64); }

std::string bound_text(const std::optional<std::string>& bound) {
  if (!bound) return "";
  return bound->empty() ? "\"\"" : cut(*bound, 40);
}

Grid column_values(const Layout& layout, std::size_t count) {
  constexpr std::size_t kBarWidth = 5;
  Grid grid(
      {Align::Cut, Align::Cut, Align::Right, Align::Left, Align::Right, Align::Cut, Align::Cut});
  grid.labelled({"Columns", "type", "size", "", "nulls", "min", "max"});
  std::uint64_t largest = 0;
  for (const Layout::Column& column : layout.columns) largest = std::max(largest, column.bytes);
  for (const Layout::Column& column : std::span(layout.columns).first(count)) {
    const Layout::Statistics& statistics = column.statistics;
    const auto [min, max] = bound_cells(column, column);
    grid.add({name_of(column),
              {column.type, Tone::Accent},
              column.locked_chunks != 0 ? Cell("locked", Tone::Faint)
                                        : Cell(text::bytes_text(column.bytes)),
              {text::bar_text(column.bytes, largest, kBarWidth), Tone::Accent},
              {count_or_nothing(statistics.null_count),
               statistics.null_count > 0 ? Tone::Plain : Tone::Faint},
              min,
              max});
  }
  return grid;
}

Grid column_storage(const Layout& layout) {
  constexpr double kParts = 1e9;
  Grid grid({Align::Cut, Align::Right, Align::Left, Align::Left, Align::Right, Align::Wrap});
  grid.labelled({"Storage", "share", "physical type", "codec", "ratio", "encodings"});
  for (const Layout::Column& column : layout.columns) {
    grid.add({name_of(column),
              text::share_text(static_cast<std::uint64_t>(column.share * kParts),
                               static_cast<std::uint64_t>(kParts)),
              {column.physical_type + (column.is_in_file_value ? " in FILE" : "") +
                   (column.has_total_order ? " in total order" : ""),
               Tone::Accent},
              joined(column.codecs),
              text::ratio_text(static_cast<double>(column.uncompressed_bytes),
                               static_cast<double>(column.bytes)),
              joined(column.encodings)});
  }
  return grid;
}

Grid column_evidence(const Layout& layout) {
  Grid grid({Align::Cut, Align::Left, Align::Left, Align::Left, Align::Left, Align::Left});
  grid.labelled(
      {"Skipping", "statistics", "page index", "Bloom filter", "dictionary", "fell back"});
  for (const Layout::Column& column : layout.columns) {
    Cell fell_back = column.with_dictionary == 0 ? Cell() : coverage(column.with_fallback, column);
    if (column.with_fallback != 0) fell_back.tone = Tone::Doubtful;
    grid.add({name_of(column), coverage(column.with_statistics, column),
              coverage(column.with_page_index, column), coverage(column.with_bloom_filter, column),
              coverage(column.with_dictionary, column), fell_back});
  }
  return grid;
}

Grid column_geometry(const Layout& layout) {
  Grid grid({Align::Cut, Align::Cut, Align::Cut, Align::Cut, Align::Wrap});
  grid.labelled({"Geometry", "CRS", "edges", "covering", "types"});
  for (const Layout::Column& column : layout.columns) {
    if (column.edges.empty()) continue;
    grid.add({name_of(column), cut(column.crs, 40), cut(column.edges, 40), cut(column.covering, 64),
              column.geospatial ? joined(column.geospatial->types) : ""});
  }
  return grid;
}

Grid file_list(const Layout& layout) {
  Grid grid({Align::Cut, Align::Right, Align::Right, Align::Right, Align::Right});
  grid.labelled({"Files", "rows", "row groups", "size", "footer"});
  if (layout.files.size() == 1) return grid;
  const std::size_t shared = shared_directory_size(layout);
  for (const Layout::File& file : layout.files) {
    grid.add({file.name.substr(shared), text::count_text(file.row_count),
              text::count_text(file.row_groups.size()), text::bytes_text(file.bytes),
              text::bytes_text(file.footer_bytes)});
  }
  return grid;
}

Grid row_group_list(const Layout& layout) {
  Grid grid({Align::Left, Align::Cut, Align::Right, Align::Right, Align::Right, Align::Right,
             Align::Cut});
  grid.labelled({"Row groups", "file", "first row", "rows", "size", "uncompressed", "sorted by"});
  const std::size_t shared = shared_directory_size(layout);
  for (const Layout::File& file : layout.files) {
    for (std::size_t index = 0; index < file.row_groups.size(); ++index) {
      const Layout::RowGroup& group = file.row_groups[index];
      grid.add({std::to_string(index), layout.files.size() == 1 ? "" : file.name.substr(shared),
                text::count_text(group.first_row), text::count_text(group.row_count),
                text::bytes_text(group.bytes), text::bytes_text(group.uncompressed_bytes),
                joined(group.sorted_by)});
    }
  }
  return grid;
}

Grid key_values(const Layout& layout) {
  Grid grid({Align::Cut, Align::Right, Align::Cut});
  if (layout.files.empty()) return grid;
  grid.labelled(
      {"Key-values", "size", layout.files.size() == 1 ? "value" : "value in the first file"});
  for (const auto& [key, value] : layout.files[0].key_values) {
    grid.add({cut(key, 64), text::bytes_text(value.size()), cut(value, 80)});
  }
  return grid;
}

}  // namespace lamella::internal::report

namespace lamella {

using namespace internal::report;

std::string to_string(const Layout& layout) { return to_string(layout, Terminal()); }

std::string to_string(const Layout& layout, const Terminal& terminal) {
  std::vector<Grid> sections = {facts(layout, Align::Wrap).titled(title_of(layout)),
                                column_values(layout, layout.columns.size()),
                                column_storage(layout),
                                column_evidence(layout),
                                column_geometry(layout),
                                variant_paths(layout),
                                key_values(layout),
                                file_list(layout)};
  std::vector<Grid> deeper = details(layout);
  if (deeper.empty()) sections.push_back(row_group_list(layout));
  std::ranges::move(deeper, std::back_inserter(sections));
  return to_string(sections, terminal);
}

}  // namespace lamella
