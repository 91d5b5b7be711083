// The verbs whose output is rows.
#include <unistd.h>

#include <algorithm>
#include <functional>
#include <string>

#include "console.h"
#include "formats.h"
#include "lamella/describe.h"
#include "lamella/diff.h"
#include "lamella/history.h"
#include "lamella/lamella.h"
#include "output.h"
#include "progress.h"
#include "signals.h"
#include "sources.h"
#include "verbs.h"

namespace lamella::cli {
namespace {

/// CSV holds text as it is stored, which a terminal would act on. Pieces are whole rows.
OutputStream without_controls(OutputStream stream) {
  stream.write = [write = stream.write](std::string_view rows) {
    std::string text;
    while (!rows.empty()) {
      const std::size_t end = std::min(rows.find_first_of("\t\n"), rows.size());
      (text += printable(rows.substr(0, end))) += rows.substr(end, 1);
      rows.remove_prefix(std::min(end + 1, rows.size()));
    }
    write(text);
  };
  return stream;
}

/// Tells a person, and no program, what was written.
void announce(const WriteResult& written, const Request& request) {
  end_progress();
  const Terminal terminal = terminal_of(STDERR_FILENO, request.color);
  if (terminal.width != 0) say(summary(written, terminal));
}

/// Opens the output of -o, and has `write` fill it in the chosen format or else the usual one.
void write_rows(std::optional<Format> chosen, const Request& request, bool announces_any_file,
                const std::function<WriteResult(const Output&, ConvertOptions&)>& write) {
  ConvertOptions options{.write = write_options(request),
                         .escape_formulas = request.escape_formulas};
  if (chosen == Format::Parquet) {
    const DeferredSignals deferred;
    options.format = FileFormat::Parquet;
    return announce(write(parquet_destination(request), options), request);
  }
  const Destination destination(request.output_path, request.color);
  const bool is_terminal = destination.terminal().width != 0;
  const Format format = chosen.value_or(is_terminal ? TextFormat::Table : TextFormat::JsonLines);
  if (is_terminal && format == Format::Arrow) {
    throw Misuse("Arrow is not text; send it to a pipe or a file");
  }
  options.format = file_format(format, request.output_path);
  if (!options.format) {
    options.table = destination.terminal();
    options.table_style = format.text;
  }
  Output output = destination.output();
  if (is_terminal && (format == TextFormat::Csv || format == TextFormat::Tsv)) {
    output = without_controls(std::get<OutputStream>(output));
  }
  const WriteResult written = write(output, options);
  if (announces_any_file && destination.is_file() && options.format) announce(written, request);
}

constexpr std::uint64_t kUsualRows = 10;

void write_scan(const Scan& rows, std::optional<Format> format, const Request& request) {
  write_rows(format, request, false, [&](const Output& output, const ConvertOptions& options) {
    return convert_rows(rows.batches(), output, options);
  });
  if (request.explain_after)
    say(to_string(rows.explain(), terminal_of(STDERR_FILENO, request.color)));
}

/// A scan that opens its sources itself reads no more of a text than its limit needs, but cannot
/// read a stream a second time for --explain.
Scan rows_for(const Request& request) {
  if (request.is_statement || request.explain_after || !request.what.limit)
    return scan_for(request);
  std::ranges::for_each(request.arguments, refuse_terminal);
  return scan(request.arguments, request.what, read_options(request));
}

/// Prints what `choose(rows, count)` leaves of all rows, where `count` is that of -n.
Status print_some(const Request& request,
                  const std::function<Scan(const Scan&, std::uint64_t)>& choose) {
  const std::optional<Format> format = row_format(request);
  Request all = request;
  all.what.limit.reset();
  write_scan(choose(scan_for(all), request.what.limit.value_or(kUsualRows)), format, request);
  return Status::Success;
}

/// For people, the findings are followed by the first rows that differ. For a program, those are
/// the output, and the findings go to standard error.
void report_diff(const Diff& found, std::optional<Format> format, const Request& request) {
  constexpr std::uint64_t kShownRows = 20;
  const std::uint64_t count = found.removed + found.added + (2 * found.changed);
  if (format) {
    write_scan(found.rows.limit(request.what.limit), format, request);
    end_progress();
    return say(to_string(found));
  }
  print(to_string(found));
  const std::uint64_t shown = std::min(count, request.what.limit.value_or(kShownRows));
  if (shown == 0) return;
  print("\n");
  write_scan(found.rows.head(shown), TextFormat::Table, request);
  if (shown < count) print("More rows differ; -n shows more, and -f or -o all.\n");
}

}  // namespace

Status print_rows(const Request& request) {
  const std::optional<Format> format = row_format(request);
  write_scan(rows_for(request), format, request);
  return Status::Success;
}

Status print_head(const Request& request) {
  Request first = request;
  first.what.limit = request.what.limit.value_or(kUsualRows);
  return print_rows(first);
}

Status print_tail(const Request& request) { return print_some(request, &Scan::tail); }

Status print_sample(const Request& request) {
  return print_some(request, [&](const Scan& rows, std::uint64_t count) {
    return rows.sample(count, request.seed);
  });
}

Status print_description(const Request& request) {
  const std::optional<Format> format = row_format(request);
  const Scan description = scan_for(request).describe();
  if (!request.output_path.empty())
    check_report_path(Source::stream(description.batches()), request.output_path, request.how);
  if (format ? format != TextFormat::Table : isatty(STDOUT_FILENO) == 0) {
    write_scan(description, format, request);
    return Status::Success;
  }
  const Destination destination(request.output_path, request.color);
  destination.print(description_text(description.batches(), destination.terminal()));
  return Status::Success;
}

Status print_history(const Request& request) {
  const std::optional<Format> format = row_format(request);
  const ReadOptions how = read_options(request);
  write_scan(history(table_of(request, how), how), format, request);
  return Status::Success;
}

Status print_diff(const Request& request) {
  if (request.arguments.size() != 2)
    throw Misuse("expected two sources: the old one and the new one");
  const std::optional<Format> format = row_format(request);
  std::ranges::for_each(request.arguments, refuse_terminal);
  bool is_same = false;
  try {
    const DiffOptions options{request.key,         request.what.columns, request.what.where,
                              request.what.params, request.schema_only,  read_options(request)};
    for (const std::string& argument : request.arguments) {
      if (argument != "-" && !request.output_path.empty())
        check_report_path(argument, request.output_path, request.how);
    }
    const Diff found = diff(request.arguments[0], request.arguments[1], options);
    is_same = found.is_same();
    report_diff(found, format, request);
  } catch (const PipeClosed&) {
    // The verdict stands, however little of the report was wanted.
    if (is_same) throw;
  } catch (const Error& error) {
    throw Trouble(error.what());
  }
  return is_same ? Status::Success : Status::Failure;
}

Status convert_inputs(const Request& request) {
  write_rows(row_format(request), request, true,
             [&](const Output& output, ConvertOptions& options) {
               options.input = request.input;
               options.input.read = read_options(request);
               return convert(inputs_of(request), output, options);
             });
  return Status::Success;
}

}  // namespace lamella::cli
