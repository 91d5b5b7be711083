#include "report/table.h"

#include <algorithm>
#include <array>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "lamella/text.h"
#include "report/grid.h"
#include "text/quantities.h"
#include "text/unicode.h"
#include "text/value_writer.h"
#include "variant/type.h"

namespace lamella::internal::report {
namespace {

using Sink = std::function<void(std::string_view)>;

/// Rows are measured and written this many at a time, or as many as have this much text.
constexpr std::size_t kPageRows = 1000;
constexpr std::size_t kPageTextBytes = std::size_t{4} << 20;
/// A longer value is written whole, but the other rows are not padded to match it.
constexpr std::size_t kWidestColumn = 10'000;
/// A type's name keeps its column at least, and alone makes it at most, this wide.
constexpr std::size_t kNarrowestType = 6;
constexpr std::size_t kWidestType = 24;

struct Column {
  std::string name;
  std::string type;
  text::Notation notation;
  std::size_t widest_value = 1;

  bool may_cut() const { return notation >= text::Notation::Text; }
  std::size_t wanted_width() const {
    return std::max({text::display_width(name), std::min(text::display_width(type), kWidestType),
                     widest_value});
  }
  std::size_t least_width() const {
    return std::max({std::min(text::display_width(name), kLeastCut),
                     std::min(text::display_width(type), kNarrowestType),
                     may_cut() ? std::min(widest_value, kLeastCut) : widest_value});
  }
};

std::vector<std::size_t> fit(std::span<const Column> columns, std::size_t limit) {
  std::vector<WidthRange> ranges;
  for (const Column& column : columns)
    ranges.push_back({column.least_width(), column.wanted_width()});
  return fit_widths(ranges, limit);
}

std::string rule(std::size_t width) {
  std::string line;
  for (std::size_t i = 0; i < width; ++i) line += "─";
  return line;
}

class TerminalTable {
 public:
  TerminalTable(const Schema& schema, const Sink& sink, const TextOptions& options)
      : sink_(sink), limit_(options.width), color_(options.color) {
    for (const Field& field : schema.fields) {
      const std::string type = variant::is_variant(field) ? "variant" : to_string(field.type);
      columns_.push_back({printable(field.name), printable(type), text::notation_of(field)});
      aligns_.push_back(columns_.back().notation == text::Notation::Number ? Align::Right
                                                                           : Align::Left);
    }
    // No values are formatted for columns that cannot fit however narrow they are.
    candidates_ = fit(columns_, limit_).size();
  }

  void add(const Batch& batch) {
    row_count_ += batch.row_count();
    if (columns_.empty()) return;
    const std::vector<text::ValueWriter> writers = text::column_writers(batch);
    for (std::size_t row = 0; row < batch.row_count(); ++row) {
      Grid::Row& cells = page_.emplace_back();
      cells.reserve(candidates_);
      for (std::size_t i = 0; i < candidates_; ++i) {
        cells.push_back(measure_cell(writers[i], row, columns_[i]));
        page_bytes_ += cells.back().text.size();
      }
      if (page_.size() == kPageRows || page_bytes_ >= kPageTextBytes) write_page();
    }
  }

  void finish() {
    if (!columns_.empty()) write_page();
    std::string footer = text::count_text(row_count_, "row");
    if (widths_.size() < columns_.size()) {
      footer += ", " + text::count_text(columns_.size() - widths_.size(), "more column") + ":";
      for (const Column& column : std::span(columns_).subspan(widths_.size())) {
        footer += " " + column.name + ",";
      }
      footer.pop_back();
      footer = text::clip(footer, std::max(limit_, footer.find(", ") + 2));
    }
    std::string text;
    if (!columns_.empty()) text += toned({rule(line_width(widths_)), Tone::Faint}, color_) + "\n";
    sink_(text + toned({footer, Tone::Faint}, color_) + "\n");
  }

 private:
  Cell measure_cell(const text::ValueWriter& writer, std::size_t row, Column& column) {
    scratch_.clear();
    const bool is_null = !writer.put_plain(row, scratch_);
    std::string cell = is_null ? "NULL" : printable(scratch_.text());
    if (limit_ != 0 && column.may_cut() && cell.size() > limit_) cell = text::clip(cell, limit_);
    column.widest_value = std::clamp(text::display_width(cell), column.widest_value, kWidestColumn);
    return {std::move(cell), is_null ? Tone::Faint : Tone::Plain};
  }

  void write_page() {
    std::string text;
    if (std::vector<std::size_t> widths = fit(columns_, limit_); widths != widths_) {
      if (!widths_.empty()) text += '\n';
      widths_ = std::move(widths);
      append_heading(text);
    }
    for (const Grid::Row& cells : page_) {
      append_row(cells, text);
      if (text.size() >= kPageTextBytes) sink_(std::exchange(text, {}));
    }
    page_.clear();
    page_bytes_ = 0;
    if (!text.empty()) sink_(text);
  }

  void append_row(const Grid::Row& cells, std::string& text) const {
    if (limit_ != 0 || std::ranges::max(widths_) < kWidestColumn) {
      return append_line(cells, widths_, aligns_, color_, text);
    }
    std::vector<std::size_t> widths = widths_;
    for (std::size_t i = 0; i < widths.size(); ++i) {
      widths[i] = std::max(widths[i], text::display_width(cells[i].text));
    }
    append_line(cells, widths, aligns_, color_, text);
  }

  void append_heading(std::string& text) const {
    std::array<Grid::Row, 3> lines;
    for (std::size_t i = 0; i < widths_.size(); ++i) {
      lines[0].emplace_back(columns_[i].name, Tone::Strong);
      lines[1].emplace_back(columns_[i].type, Tone::Accent);
      lines[2].emplace_back(rule(widths_[i]), Tone::Faint);
    }
    for (const Grid::Row& line : lines) append_line(line, widths_, aligns_, color_, text);
    if (widths_.size() < columns_.size()) mark_hidden_columns(text);
  }

  const Sink& sink_;
  std::size_t limit_;
  bool color_;
  std::vector<Column> columns_;
  std::vector<Align> aligns_;
  std::size_t candidates_ = 0;
  std::vector<std::size_t> widths_;  // under the latest heading
  std::vector<Grid::Row> page_;
  std::size_t page_bytes_ = 0;
  std::uint64_t row_count_ = 0;
  TextBuffer scratch_;
};

}  // namespace

void write_table(BatchReader& rows, const Sink& sink, const TextOptions& options) {
  TerminalTable table(rows.schema(), sink, options);
  for (const Batch& batch : rows) table.add(batch);
  table.finish();
}

}  // namespace lamella::internal::report
