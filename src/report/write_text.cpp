// The formats with a line per row: CSV, TSV, JSON Lines and JSON.
#include <algorithm>
#include <array>
#include <vector>

#include "arrow/distinct_names.h"
#include "base/context.h"
#include "base/text_buffer.h"
#include "lamella/text.h"
#include "report/records.h"
#include "report/table.h"
#include "text/value_writer.h"

namespace lamella {

using namespace internal;
using namespace internal::report;

namespace {

using Sink = std::function<void(std::string_view)>;

struct Dialect {
  char separator;
  bool escapes_formulas;
  /// A lone column has no separators that would show a reader which one is meant.
  bool is_lone_column = false;
  bool quotes_all = false;
};

/// Spreadsheets look past leading spaces, and take full-width signs for the plain ones.
bool starts_formula(std::string_view text) {
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(' ')));
  constexpr std::array<std::string_view, 11> kSigns = {
      "=", "+", "-", "@", "\t", "\r", "\n", "\uFF1D", "\uFF0B", "\uFF0D", "\uFF20"};
  return std::ranges::any_of(kSigns, [&](std::string_view sign) { return text.starts_with(sign); });
}

/// Readers trim spaces, and a spreadsheet that splits at semicolons could find a formula after one.
bool needs_quotes(std::string_view text, Dialect dialect) {
  const auto is_special = [&](char c) {
    return c == dialect.separator || c == '"' || c == '\n' || c == '\r' ||
           ((dialect.escapes_formulas || dialect.is_lone_column) &&
            (c == ';' || c == ',' || c == '\t' || c == '|'));
  };
  const auto is_space = [](char c) { return c == ' ' || c == '\t'; };
  return dialect.quotes_all || text.empty() || is_space(text.front()) || is_space(text.back()) ||
         std::ranges::any_of(text, is_special);
}

/// Makes a field of the text from `start` on. Returns whether its lines could pass for rows of
/// tab-separated text that is never quoted.
bool escape_field(std::size_t start, Dialect dialect, TextBuffer& out) {
  if (dialect.escapes_formulas && starts_formula(out.text().substr(start))) {
    out.put('\'' + out.take_from(start));
  }
  if (!needs_quotes(out.text().substr(start), dialect)) return false;
  const std::string text = out.take_from(start);
  char* to = out.room((2 * text.size()) + 2);
  *to++ = '"';
  for (const char c : text) {
    if (c == '"') *to++ = '"';
    *to++ = c;
  }
  *to++ = '"';
  out.commit(to);
  return dialect.separator == '\t' && text.find('\t') != std::string::npos &&
         text.find_first_of("\r\n") != std::string::npos;
}

/// Returns whether `escape_field` doubted any value.
bool put_fields(const std::vector<text::ValueWriter>& columns, std::size_t row, Dialect dialect,
                TextBuffer& out) {
  bool is_doubtful = false;
  for (const text::ValueWriter& column : columns) {
    if (&column != columns.data()) out.put(dialect.separator);
    const std::size_t start = out.size();
    if (!column.put_plain(row, out)) continue;
    if (column.is_free_text()) {
      is_doubtful |= escape_field(start, dialect, out);
    } else if (dialect.quotes_all) {
      out.put('"' + out.take_from(start) + '"');
    }
  }
  return is_doubtful;
}

/// Turns rows into text on the threads of their run, and hands it to the sink in order. The text
/// that it holds is bounded, however long the rows are.
class LineWriter {
 public:
  LineWriter(const Sink& sink, std::shared_ptr<Context> context)
      : sink_(sink), context_(std::move(context)) {}

  /// Calls `put_row(row, out)` for each row below `count`, and for some of them more than once.
  template <class PutRow>
  void write(std::size_t count, PutRow put_row) {
    for (std::size_t first = 0; first < count;) {
      const std::size_t slice_count =
          std::min(kSlicesPerThread * context_->threads(), divide_up(count - first, slice_rows_));
      if (slices_.size() < slice_count) slices_.resize(slice_count);
      context_->scheduler().for_each(slice_count, [&](std::size_t index) {
        // On this thread's stack, since neighbours in `slices_` share a cache line.
        TextBuffer out = std::move(slices_[index].text);
        out.clear();
        const std::size_t begin = first + (index * slice_rows_);
        const std::size_t end = std::min(count, begin + slice_rows_);
        std::size_t row = begin;
        while (row < end && out.size() < kSliceBytes) put_row(row++, out);
        slices_[index] = {std::move(out), row - begin, row < end};
      });
      first += send(std::span(slices_).first(slice_count));
    }
  }

  void write(std::string_view text) const { sink_(text); }

 private:
  static constexpr std::size_t kMostSliceRows = 2048;
  static constexpr std::size_t kSliceBytes = std::size_t{512} << 10;
  static constexpr std::size_t kSlicesPerThread = 4;

  struct Slice {
    TextBuffer text{};
    std::size_t row_count = 0;
    /// Whether the text reached its bound before the slice's last row.
    bool is_cut_short = false;
  };

  /// Sends the slices up to the first that was cut short, and returns the number of their rows. The
  /// next slices get fewer rows if one was, and more if all had room to spare.
  std::size_t send(std::span<const Slice> slices) {
    std::size_t rows = 0;
    std::size_t most_bytes = 0;
    for (const Slice& slice : slices) {
      sink_(slice.text.text());
      rows += slice.row_count;
      most_bytes = std::max(most_bytes, slice.text.size());
      if (!slice.is_cut_short) continue;
      slice_rows_ = divide_up(slice.row_count, 2);
      return rows;
    }
    if (most_bytes < kSliceBytes / 4) slice_rows_ = std::min(kMostSliceRows, 2 * slice_rows_);
    return rows;
  }

  const Sink& sink_;
  const std::shared_ptr<Context> context_;
  std::size_t slice_rows_ = kMostSliceRows;
  std::vector<Slice> slices_;
};

void write_header(const Schema& schema, Dialect dialect, const LineWriter& lines) {
  TextBuffer out;
  for (const Field& field : schema.fields) {
    if (out.size() != 0) out.put(dialect.separator);
    const std::size_t start = out.size();
    out.put(field.name);
    escape_field(start, dialect, out);
  }
  out.put('\n');
  lines.write(out.text());
}

void write_separated(BatchReader& rows, Dialect dialect, LineWriter& lines) {
  dialect.is_lone_column = rows.schema().fields.size() == 1;
  // A header alone is a whole, empty result, so it waits for the first read to succeed.
  BatchReader::Iterator batch = rows.begin();
  write_header(with_distinct_names(rows.schema()), dialect, lines);
  for (; batch != BatchReader::end(); ++batch) {
    const std::vector<text::ValueWriter> columns = text::column_writers(*batch);
    lines.write((*batch).row_count(), [&](std::size_t row, TextBuffer& out) {
      const std::size_t start = out.size();
      if (put_fields(columns, row, dialect, out)) {
        // Quotes around the row's other values show a reader that quotes are meant.
        out.take_from(start);
        Dialect quoting = dialect;
        quoting.quotes_all = true;
        put_fields(columns, row, quoting, out);
      }
      out.put('\n');
    });
  }
}

void write_json_lines(BatchReader& rows, LineWriter& lines) {
  for (const Batch& given : rows) {
    const Batch batch = with_distinct_names(given);
    const text::ValueWriter objects(batch);
    lines.write(batch.row_count(), [&](std::size_t row, TextBuffer& out) {
      objects.put_json(row, out);
      out.put('\n');
    });
  }
}

void write_json_array(BatchReader& rows, LineWriter& lines) {
  std::uint64_t written = 0;
  for (const Batch& given : rows) {
    const Batch batch = with_distinct_names(given);
    const text::ValueWriter objects(batch);
    lines.write(batch.row_count(), [&](std::size_t row, TextBuffer& out) {
      out.put(written + row == 0 ? "[\n" : ",\n");
      objects.put_json(row, out);
    });
    written += batch.row_count();
  }
  lines.write(written == 0 ? "[]\n" : "\n]\n");
}

}  // namespace

void write_text(BatchReader rows, const Sink& sink, const TextOptions& options) {
  LineWriter lines(sink, writing_context(rows.context(), options.threads));
  switch (options.format) {
    case TextFormat::Table: return write_table(rows, sink, options);
    case TextFormat::Csv: return write_separated(rows, {',', options.escape_formulas}, lines);
    case TextFormat::Tsv: return write_separated(rows, {'\t', options.escape_formulas}, lines);
    case TextFormat::JsonLines: return write_json_lines(rows, lines);
    case TextFormat::Json: return write_json_array(rows, lines);
    case TextFormat::Vertical: return write_vertical(rows, sink, options);
    case TextFormat::Markdown: return write_markdown(rows, sink);
  }
}

}  // namespace lamella
