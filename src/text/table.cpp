#include "text/table.h"

#include <algorithm>
#include <numeric>
#include <span>
#include <string>
#include <vector>

#include "lamella/text.h"
#include "text/grid.h"
#include "text/unicode.h"
#include "text/value_writer.h"

namespace lamella {
namespace {

using Sink = std::function<void(std::string_view)>;

/// Rows are measured and written this many at a time.
constexpr std::size_t kPageRows = 1000;
/// Rather than cut text or a name to less than this, a table leaves out its last columns.
constexpr std::size_t kLeastCut = 12;
/// A type's name keeps its column at least, and alone makes it at most, this wide.
constexpr std::size_t kNarrowestType = 6;
constexpr std::size_t kWidestType = 24;
/// What the ellipsis that stands for columns left out adds to a line.
constexpr std::size_t kEllipsisWidth = kColumnGap + 1;

struct Column {
  std::string name;
  std::string type;
  Notation notation;
  std::size_t widest_value = 1;

  bool may_cut() const { return notation >= Notation::Text; }
  std::size_t wanted_width() const {
    return std::max(
        {display_width(name), std::min(display_width(type), kWidestType), widest_value});
  }
  std::size_t least_width() const {
    return std::max({std::min(display_width(name), kLeastCut),
                     std::min(display_width(type), kNarrowestType),
                     may_cut() ? std::min(widest_value, kLeastCut) : widest_value});
  }
};

std::size_t line_width(std::span<const std::size_t> widths) {
  const std::size_t gaps = widths.empty() ? 0 : kColumnGap * (widths.size() - 1);
  return std::accumulate(widths.begin(), widths.end(), gaps);
}

/// The widths of as many leading columns as fit `limit`, and of the first in any case.
std::vector<std::size_t> fit(std::span<const Column> columns, std::size_t limit) {
  std::vector<std::size_t> widths;
  if (limit == 0) {
    for (const Column& column : columns) widths.push_back(column.wanted_width());
    return widths;
  }
  const auto used = [&] {
    return line_width(widths) + (widths.size() < columns.size() ? kEllipsisWidth : 0);
  };
  while (widths.size() < columns.size() && line_width(widths) <= limit) {
    widths.push_back(columns[widths.size()].least_width());
  }
  while (widths.size() > 1 && used() > limit) widths.pop_back();

  // The room that is left goes to the columns that want more, in turns.
  std::size_t room = limit - std::min(limit, used());
  for (std::size_t before = 0; room != before;) {
    before = room;
    for (std::size_t i = 0; i < widths.size() && room > 0; ++i) {
      if (widths[i] >= columns[i].wanted_width()) continue;
      ++widths[i];
      --room;
    }
  }
  return widths;
}

std::string rule(std::size_t width) {
  std::string line;
  for (std::size_t i = 0; i < width; ++i) line += "─";
  return line;
}

class Table {
 public:
  Table(const Schema& schema, const Sink& sink, std::size_t limit) : sink_(sink), limit_(limit) {
    for (const Field& field : schema.fields) {
      columns_.push_back(
          {printable(field.name), printable(to_string(field.type)), notation_of(field)});
      aligns_.push_back(columns_.back().notation == Notation::Number ? Align::Right : Align::Left);
    }
    // No values are formatted for columns that cannot fit however narrow they are.
    candidates_ = limit == 0 ? columns_.size() : fit(columns_, limit).size();
  }

  void add(const Batch& batch) {
    row_count_ += batch.row_count();
    if (columns_.empty()) return;
    const std::vector<ValueWriter> writers = column_writers(batch);
    for (std::size_t row = 0; row < batch.row_count(); ++row) {
      std::vector<std::string>& cells = page_.emplace_back();
      cells.reserve(candidates_);
      for (std::size_t i = 0; i < candidates_; ++i) {
        cells.push_back(measure_cell(writers[i], row, columns_[i]));
      }
      if (page_.size() == kPageRows) write_page();
    }
  }

  void finish() {
    if (!columns_.empty()) write_page();
    std::string footer = count_text(row_count_, "row");
    if (widths_.size() < columns_.size()) {
      footer += ", " + count_text(columns_.size() - widths_.size(), "more column") + ":";
      for (const Column& column : std::span(columns_).subspan(widths_.size())) {
        footer += " " + column.name + ",";
      }
      footer.pop_back();
      footer = clip(footer, std::max(limit_, footer.find(", ") + 2));
    }
    sink_((columns_.empty() ? "" : rule(line_width(widths_)) + "\n") + footer + "\n");
  }

 private:
  std::string measure_cell(const ValueWriter& writer, std::size_t row, Column& column) {
    scratch_.clear();
    std::string cell = writer.put_plain(row, scratch_) ? printable(scratch_.text()) : "NULL";
    if (limit_ != 0 && column.may_cut() && cell.size() > limit_) cell = clip(cell, limit_);
    column.widest_value = std::max(column.widest_value, display_width(cell));
    return cell;
  }

  void write_page() {
    std::string text;
    if (std::vector<std::size_t> widths = fit(columns_, limit_); widths != widths_) {
      if (!widths_.empty()) text += '\n';
      widths_ = std::move(widths);
      append_heading(text);
    }
    for (std::vector<std::string>& cells : page_) append_row(std::move(cells), text);
    page_.clear();
    if (!text.empty()) sink_(text);
  }

  void append_heading(std::string& text) const {
    std::vector<std::string> names;
    std::vector<std::string> types;
    std::vector<std::string> rules;
    for (std::size_t i = 0; i < widths_.size(); ++i) {
      names.push_back(columns_[i].name);
      types.push_back(columns_[i].type);
      rules.push_back(rule(widths_[i]));
    }
    append_row(std::move(names), text);
    append_row(std::move(types), text);
    append_row(std::move(rules), text);
    if (widths_.size() < columns_.size()) mark_hidden_columns(text);
  }

  /// Puts an ellipsis after the rule that ends `text`.
  static void mark_hidden_columns(std::string& text) {
    text.insert(text.size() - 1, std::string(kColumnGap, ' ') + "…");
  }

  void append_row(std::vector<std::string> cells, std::string& text) const {
    cells.resize(widths_.size());
    for (std::size_t i = 0; i < cells.size(); ++i) {
      if (cells[i].size() > widths_[i]) cells[i] = clip(cells[i], widths_[i]);
    }
    append_line(cells, widths_, aligns_, text);
  }

  const Sink& sink_;
  std::size_t limit_;
  std::vector<Column> columns_;
  std::vector<Align> aligns_;
  std::size_t candidates_ = 0;
  std::vector<std::size_t> widths_;  // under the latest heading
  std::vector<std::vector<std::string>> page_;
  std::uint64_t row_count_ = 0;
  TextBuffer scratch_;
};

}  // namespace

void write_table(BatchReader& rows, const Sink& sink, std::size_t width) {
  Table table(rows.schema(), sink, width);
  for (const Batch& batch : rows) table.add(batch);
  table.finish();
}

}  // namespace lamella
