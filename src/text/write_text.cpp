// The formats with a line per row: CSV, TSV, JSON Lines and JSON.
#include <algorithm>
#include <vector>

#include "base/thread_pool.h"
#include "lamella/text.h"
#include "text/table.h"
#include "text/text_buffer.h"
#include "text/value_writer.h"

namespace lamella {
namespace {

using Sink = std::function<void(std::string_view)>;

/// Quotes the text from `start` on, unless it reads back the same without.
void quote_if_needed(std::size_t start, char separator, TextBuffer& out) {
  const auto is_special = [&](char c) {
    return c == separator || c == '"' || c == '\n' || c == '\r';
  };
  if (out.size() != start && std::ranges::none_of(out.text().substr(start), is_special)) return;
  const std::string text = out.take_from(start);
  char* to = out.room((2 * text.size()) + 2);
  *to++ = '"';
  for (const char c : text) {
    if (c == '"') *to++ = '"';
    *to++ = c;
  }
  *to++ = '"';
  out.commit(to);
}

/// Turns rows into text on several threads, and hands it to the sink in order.
class LineWriter {
 public:
  LineWriter(const Sink& sink, unsigned threads)
      : sink_(sink), threads_(threads == 0 ? usable_cores() : threads) {}

  /// `put_row(row, out)` is called for each row below `count`.
  template <class PutRow>
  void write(std::size_t count, PutRow put_row) {
    const std::size_t round_rows = kSliceRows * kSlicesPerThread * threads_;
    for (std::size_t first = 0; first < count; first += round_rows) {
      const std::size_t end = std::min(count, first + round_rows);
      const std::size_t slice_count = divide_up(end - first, kSliceRows);
      if (slices_.size() < slice_count) slices_.resize(slice_count);
      parallel_for(slice_count, threads_, [&](std::size_t slice) {
        // On this thread's stack, since neighbours in `slices_` share a cache line.
        TextBuffer out = std::move(slices_[slice]);
        out.clear();
        const std::size_t from = first + (slice * kSliceRows);
        const std::size_t to = std::min(end, from + kSliceRows);
        for (std::size_t row = from; row < to; ++row) put_row(row, out);
        slices_[slice] = std::move(out);
      });
      for (std::size_t slice = 0; slice < slice_count; ++slice) sink_(slices_[slice].text());
    }
  }

 private:
  static constexpr std::size_t kSliceRows = 2048;
  static constexpr std::size_t kSlicesPerThread = 4;

  const Sink& sink_;
  unsigned threads_;
  std::vector<TextBuffer> slices_;
};

void write_header(const Schema& schema, char separator, const Sink& sink) {
  TextBuffer out;
  for (const Field& field : schema.fields) {
    if (out.size() != 0) out.put(separator);
    const std::size_t start = out.size();
    out.put(field.name);
    quote_if_needed(start, separator, out);
  }
  out.put('\n');
  sink(out.text());
}

void write_separated(BatchReader& rows, char separator, const Sink& sink, unsigned threads) {
  // A header alone is a whole, empty result, so it waits for the first read to succeed.
  BatchReader::Iterator batch = rows.begin();
  write_header(rows.schema(), separator, sink);
  LineWriter lines(sink, threads);
  for (; batch != BatchReader::end(); ++batch) {
    const std::vector<ValueWriter> columns = column_writers(*batch);
    lines.write((*batch).row_count(), [&](std::size_t row, TextBuffer& out) {
      for (const ValueWriter& column : columns) {
        if (&column != columns.data()) out.put(separator);
        const std::size_t start = out.size();
        if (column.put_plain(row, out) && column.is_free_text()) {
          quote_if_needed(start, separator, out);
        }
      }
      out.put('\n');
    });
  }
}

void write_json_lines(BatchReader& rows, const Sink& sink, unsigned threads) {
  LineWriter lines(sink, threads);
  for (const Batch& batch : rows) {
    const ValueWriter objects(batch);
    lines.write(batch.row_count(), [&](std::size_t row, TextBuffer& out) {
      objects.put_json(row, out);
      out.put('\n');
    });
  }
}

void write_json_array(BatchReader& rows, const Sink& sink, unsigned threads) {
  LineWriter lines(sink, threads);
  std::uint64_t written = 0;
  for (const Batch& batch : rows) {
    const ValueWriter objects(batch);
    lines.write(batch.row_count(), [&](std::size_t row, TextBuffer& out) {
      out.put(written + row == 0 ? "[\n" : ",\n");
      objects.put_json(row, out);
    });
    written += batch.row_count();
  }
  sink(written == 0 ? "[]\n" : "\n]\n");
}

}  // namespace

void write_text(BatchReader rows, const Sink& sink, const TextOptions& options) {
  switch (options.format) {
    case TextFormat::Table: return write_table(rows, sink, options.width);
    case TextFormat::Csv: return write_separated(rows, ',', sink, options.threads);
    case TextFormat::Tsv: return write_separated(rows, '\t', sink, options.threads);
    case TextFormat::JsonLines: return write_json_lines(rows, sink, options.threads);
    case TextFormat::Json: return write_json_array(rows, sink, options.threads);
  }
}

}  // namespace lamella
