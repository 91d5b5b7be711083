// The verbs whose output is a report: text for people, JSON, or for two of them a page.
#include <chrono>
#include <functional>
#include <string>
#include <utility>

#include "formats.h"
#include "lamella/describe.h"
#include "lamella/history.h"
#include "lamella/lamella.h"
#include "narrow.h"
#include "output.h"
#include "signals.h"
#include "sources.h"
#include "verbs.h"

namespace lamella::cli {
namespace {

template <class Facts>
void print_report(const Facts& facts, Format format, const Request& request,
                  std::string (*as_text)(const Facts&, const Terminal&) = to_string) {
  const Destination destination(request.output_path, request.color);
  destination.print(format == TextFormat::Json ? to_json(facts) + "\n"
                                               : as_text(facts, destination.terminal()));
}

/// A report in a file is not encrypted, so only one on standard output shows decrypted values.
Layout for_report(Layout layout, const Request& request) {
  if (!request.output_path.empty()) drop_secrets(layout);
  return layout;
}

/// Where -o names the Parquet that is written, the report goes to standard output.
Request for_standard_output(Request request) {
  request.output_path.clear();
  return request;
}

/// Throws unless -o can name a Parquet file, since a rewrite would put Parquet even in out.csv.
void check_rewrite_destination(const Request& request) {
  if (request.output_path.empty()) throw Misuse("-o is missing: the Parquet file to write");
  if (format_named_by(request.output_path).value_or(Format::Parquet) != Format::Parquet) {
    throw Misuse("-o names a Parquet file here; convert writes the other formats");
  }
  check_parquet_name(request.output_path);
}

/// Runs the request's scan for its report. Only a statement's plan tells what it reads, and so
/// where the report must not go.
Report explanation(const Scan& rows, const Request& request) {
  if (request.is_statement && !request.output_path.empty()) {
    check_report_path(Source::stream(rows.batches()), request.output_path, request.how);
  }
  return rows.explain(request.run);
}

std::string explanation_page(const Request& request) {
  const ReadOptions how = read_options(request);
  // The files are opened twice, but what is wrong with them is said once.
  ReadOptions again = how;
  again.warn = nullptr;
  if (request.is_statement) {
    const std::string& statement = request.arguments[0];
    const QueryOptions inputs = statement_inputs(request, how);
    const Report report = explanation(query(statement, inputs, how), request);
    return to_html(for_report(inspect_query(statement, inputs, again), request), report);
  }
  const Source source = table_of(request, how);
  const Report report = explanation(scan(source, request.what, how), request);
  return to_html(for_report(inspect_scan(source, request.what, again), request), report);
}

/// A source that is not Parquet is sound if all of its rows can be read.
Verification verify_any_format(const Request& request) {
  const auto start = std::chrono::steady_clock::now();
  const ReadOptions how = read_options(request);
  Verification checked{.files = request.arguments.size()};
  try {
    const Source source = table_of(request, how);
    if (is_parquet(source)) return verify(source, how);
    checked.files = source.parts().size();
    for (const Batch& batch : scan(source, {}, how).batches()) checked.rows += batch.row_count();
  } catch (const CorruptData& error) {
    checked.faults.push_back({error.place(), "data", error.reason()});
  }
  checked.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  return checked;
}

/// Runs a verb that changes its sources, and says what came of it.
Status change_in_place(const Request& request,
                       const std::function<WriteResult(const Source&)>& change,
                       std::string (*as_text)(const WriteResult&, bool is_dry_run)) {
  const bool is_json = report_format(request) == TextFormat::Json;
  for (const std::string& argument : request.arguments) {
    if (argument == "-" || is_pipe(argument)) throw Misuse("a pipe cannot be changed");
  }
  const WriteResult result = deferring_signals([&] { return change(request.arguments); });
  print((is_json ? to_json(result) : as_text(result, !request.run)) + "\n", "");
  return Status::Success;
}

}  // namespace

Status print_summary(const Request& request) {
  const Format format = report_format(request);
  const ReadOptions how = read_options(request);
  const Source source = table_of(request, how);
  if (is_parquet(source) && !has_log(source, how)) {
    print_report(for_report(inspect(source, Depth::RowGroups, how), request), format, request,
                 summary);
    return Status::Success;
  }
  // Other formats have no footers, and those of a table with a log also count deleted rows. So
  // their values are described.
  if (how.keys && !request.output_path.empty()) {
    throw Misuse("this summary would put decrypted values in a file; use describe --encrypt none");
  }
  BatchReader description = scan(source, {}, how).describe().batches();
  const Destination destination(request.output_path, request.color);
  if (format == TextFormat::Json) {
    convert_rows(std::move(description), destination.output(), {.format = FileFormat::Json});
  } else {
    destination.print(description_text(std::move(description), destination.terminal()));
  }
  return Status::Success;
}

Status print_count(const Request& request) {
  const bool is_json = report_format(request) == TextFormat::Json;
  const std::string count = std::to_string(scan_for(request).count());
  print(is_json ? "{\"rows\":" + count + "}\n" : count + "\n", request.output_path);
  return Status::Success;
}

Status print_schema(const Request& request) {
  const Format format = report_format(request);
  print_report(scan_for(request).schema(), format, request);
  return Status::Success;
}

Status explain_scan(const Request& request) {
  if (const Format format = report_format(request, true); format == Format::Html) {
    print(explanation_page(request), request.output_path);
  } else {
    print_report(explanation(scan_for(request), request), format, request);
  }
  return Status::Success;
}

Status inspect_files(const Request& request) {
  const Format format = report_format(request, true);
  const auto& columns = request.what.columns.names();
  // A screen is spared what was not asked for; a program or a page is not.
  Depth depth = format == Format::Html ? Depth::Pages : request.depth;
  if (depth == Depth::RowGroups && (format == TextFormat::Json || columns || request.row_groups)) {
    depth = Depth::Chunks;
  }
  if (format == Format::Html && request.row_groups) throw Misuse("a page shows every row group");

  const ReadOptions how = read_options(request);
  const Source source = table_of(request, how);
  if (!is_parquet(source)) {
    throw Unsupported(
        "only Parquet has a layout to inspect; try lamella schema or lamella describe");
  }
  Layout layout = for_report(inspect(source, depth, how), request);
  if (columns) keep_columns(layout, *columns);
  if (request.row_groups) keep_row_groups(layout, *request.row_groups);
  if (format == Format::Html) {
    print(to_html(layout), request.output_path);
  } else {
    print_report(layout, format, request);
  }
  return Status::Success;
}

Status verify_files(const Request& request) {
  const Format format = report_format(request);
  const Verification verification = verify_any_format(request);
  try {
    print_report(verification, format, request);
  } catch (const PipeClosed&) {
    // The verdict stands, however little of the report was wanted.
    if (verification.ok()) throw;
  }
  return verification.ok() ? Status::Success : Status::Failure;
}

Status merge_files(const Request& request) {
  check_rewrite_destination(request);
  const Request reporting = for_standard_output(request);
  const Format format = report_format(reporting);
  const ReadOptions how = read_options(request);
  const Source source = as_parquet(table_of(request, how), how);
  const MergeOptions options{.method = request.merge_method,
                             .read = how,
                             .write = write_options(request),
                             .keep = request.write_options_given};
  const MergeReport report =
      deferring_signals([&] { return merge(source, parquet_destination(request), options); });
  print_report(report, format, reporting);
  return Status::Success;
}

Status optimize_files(const Request& request) {
  if (request.run) check_rewrite_destination(request);
  if (request.keeps_order && !request.write.sort_by.empty())
    throw Misuse("give --keep-order or --sort-by, not both");
  const Request reporting = for_standard_output(request);
  const Format format = report_format(reporting);
  const ReadOptions how = read_options(request);
  const Source source = as_parquet(table_of(request, how), how);
  OptimizeOptions options{.filters = request.filters,
                          .dry_run = !request.run,
                          .read = how,
                          .write = write_options(request),
                          .keep = request.write_options_given,
                          .take = request.serves_take};
  if (request.keeps_order) options.keep.emplace_back("sort_by");
  const OptimizeReport report =
      deferring_signals([&] { return optimize(source, request.output_path, options); });
  print_report(report, format, reporting);
  return Status::Success;
}

Status delete_from_files(const Request& request) {
  if (std::holds_alternative<std::monostate>(request.what.where.variant())) {
    throw Misuse("--where is missing: the condition of the rows to delete");
  }
  const DeleteOptions options{.params = request.what.params,
                              .dry_run = !request.run,
                              .read = read_options(request),
                              .write = write_options(request),
                              .keep = request.write_options_given};
  return change_in_place(
      request,
      [&](const Source& source) { return delete_rows(source, request.what.where, options); },
      deletion_summary);
}

Status compact_files(const Request& request) {
  const CompactOptions options{.file_bytes = request.file_bytes,
                               .dry_run = !request.run,
                               .read = read_options(request),
                               .write = write_options(request),
                               .keep = request.write_options_given};
  return change_in_place(
      request, [&](const Source& source) { return compact(source, options); }, compaction_summary);
}

}  // namespace lamella::cli
