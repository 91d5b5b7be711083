#include "verbs.h"

#include <cstdio>
#include <string>

#include "formats.h"
#include "lamella/lamella.h"
#include "output.h"
#include "parquet_output.h"

namespace lamella::cli {
namespace {

Scan scan_for(const Request& request) {
  return request.is_statement ? query(request.input, {.params = request.what.params}, request.how)
                              : scan(request.input, request.what, request.how);
}

void print(const std::string& text, const Request& request) {
  Output output(request.output_path);
  output.write(text);
  output.finish();
}

/// Whether an answer that is not rows is wanted as JSON rather than as text for people.
bool wants_json(const Request& request) {
  const TextFormat format = chosen_format(request).value_or(TextFormat::Table);
  if (format == TextFormat::Csv || format == TextFormat::Tsv) {
    throw Misuse("only rows can be written as CSV or TSV; choose text or JSON");
  }
  return format != TextFormat::Table;
}

}  // namespace

void print_message(const Request& request) { print(request.message, request); }

void print_rows(const Request& request) {
  if (wants_parquet(request)) return write_parquet(request, scan_for);
  const std::optional<TextFormat> format = chosen_format(request);
  const Scan rows = scan_for(request);
  Output output(request.output_path);
  const std::size_t width = output.terminal_width();
  write_text(rows.batches(), [&](std::string_view text) { output.write(text); },
             {.format = format.value_or(width != 0 ? TextFormat::Table : TextFormat::JsonLines),
              .width = width,
              .threads = request.how.threads});
  output.finish();
  if (request.explain_after) std::fputs(to_string(rows.explain()).c_str(), stderr);
}

void print_count(const Request& request) {
  const bool json = wants_json(request);
  const std::string count = std::to_string(scan_for(request).count());
  print(json ? "{\"rows\":" + count + "}\n" : count + "\n", request);
}

void print_schema(const Request& request) {
  const bool json = wants_json(request);
  const Scan rows = scan_for(request);
  print(json ? to_json(rows.schema()) + "\n" : to_string(rows.schema()), request);
}

void print_report(const Request& request) {
  const bool json = wants_json(request);
  const Report report = scan_for(request).explain(request.run);
  print(json ? to_json(report) + "\n" : to_string(report), request);
}

}  // namespace lamella::cli
