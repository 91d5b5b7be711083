// What verify, merge, optimize and a write came to, for people. The verdict is last, where the eye
// rests when a long report has scrolled by.
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "lamella/maintain.h"
#include "lamella/merge.h"
#include "lamella/optimize.h"
#include "lamella/option_table.h"
#include "lamella/verify.h"
#include "report/grid.h"
#include "text/quantities.h"

namespace lamella {

using namespace internal;
using namespace internal::report;

namespace {

/// Spelled as errors are.
std::string with_place(const Verification::Finding& finding) {
  Error error(finding.message);
  const Place& place = finding.place;
  error.set_file(place.file);
  if (place.row_group) error.set_row_group(*place.row_group);
  error.set_column(place.column);
  if (place.page) error.set_page(*place.page);
  return error.what();
}

Grid findings(const char* label, const std::vector<Verification::Finding>& all, Tone tone) {
  Grid grid({Align::Left, Align::Wrap});
  grid.labelled({label});
  for (const Verification::Finding& finding : all)
    grid.add({{finding.check, tone}, with_place(finding)});
  return grid;
}

Grid verdict(const Verification& checked) {
  Grid grid({Align::Left, Align::Wrap});
  const std::string files = text::count_text(checked.files, "file");
  if (checked.ok()) {
    grid.titled("OK: no faults in " + files, Tone::Good);
  } else {
    grid.titled(
        fmt::format("FAILED: {} in {}", text::count_text(checked.faults.size(), "fault"), files),
        Tone::Bad);
  }
  grid.add({{"decoded", Tone::Faint},
            fmt::format("{}, {}, {}: {} in {}", text::count_text(checked.rows, "row"),
                        text::count_text(checked.row_groups, "row group"),
                        text::count_text(checked.pages, "page"), text::bytes_text(checked.bytes),
                        text::seconds_text(checked.seconds))});
  grid.add(
      {{"compared", Tone::Faint},
       fmt::format("{}, {} page index{}, {}", text::count_text(checked.checksums, "checksum"),
                   text::count_text(checked.page_indexes), checked.page_indexes == 1 ? "" : "es",
                   text::count_text(checked.bloom_filters, "Bloom filter"))});
  return grid;
}

std::string destination_of(const std::vector<std::string>& files) {
  return files.size() == 1 ? files[0] : text::count_text(files.size(), "file");
}

std::string flag_for(const OptimizeReport::Choice& choice) {
  std::string flag = choice.option;
  for (const OptionInfo& option : option_table(WriteOptions())) {
    if (option.name == choice.option && !option.flag.empty()) flag = option.flag;
  }
  std::ranges::replace(flag, '_', '-');
  return "--" + flag + " " + choice.value;
}

Grid choices(const OptimizeReport& report) {
  Grid grid({Align::Cut, Align::Wrap});
  grid.labelled({"Choices"});
  for (const OptimizeReport::Choice& choice : report.choices) {
    grid.add({{flag_for(choice), Tone::Accent}, choice.reason});
  }
  if (report.take) {
    grid.add({{"cost in size", Tone::Doubtful},
              fmt::format(
                  "These choices make a sample of the rows {} the size that it has without them.",
                  text::ratio_text(report.take->size_ratio, 1))});
  }
  return grid;
}

/// For figures of which less is better.
Cell change(double before, double after, const char* better, const char* worse) {
  constexpr double kNoticeable = 1.02;
  if (after > before * kNoticeable) {
    return {before > 0 ? text::ratio_text(after, before) + " " + worse : worse, Tone::Doubtful};
  }
  if (before > after * kNoticeable) {
    return {after > 0 ? text::ratio_text(before, after) + " " + better : better, Tone::Good};
  }
  return {"about the same", Tone::Faint};
}

Grid measurements(const OptimizeReport& report) {
  Grid grid({Align::Cut, Align::Right, Align::Right, Align::Left});
  grid.labelled({"Measured", report.after ? "before" : "now", "after"});
  // A dry run has nothing to compare with.
  const auto add = [&](Grid::Row row) {
    if (!report.after) row.resize(2);
    grid.add(std::move(row));
  };
  const auto add_count = [&](const char* name, std::uint64_t before, std::uint64_t after,
                             std::string (*text)(std::uint64_t), const char* better,
                             const char* worse) {
    add({name, text(before), text(after),
         change(static_cast<double>(before), static_cast<double>(after), better, worse)});
  };
  const OptimizeReport::Size size = report.after.value_or(report.before);
  add_count("size", report.before.bytes, size.bytes, text::bytes_text, "smaller", "larger");
  add({"row groups", text::count_text(report.before.row_groups),
       text::count_text(size.row_groups)});
  const auto add_cost = [&](const OptimizeReport::Cost& before, const OptimizeReport::Cost& after) {
    add_count("  bytes read", before.bytes_read, after.bytes_read, text::bytes_text, "fewer",
              "more");
    add_count("  requests", before.requests, after.requests, text::count_text, "fewer", "more");
    add({"  time", text::seconds_text(before.seconds), text::seconds_text(after.seconds),
         change(before.seconds, after.seconds, "faster", "slower")});
  };
  for (const OptimizeReport::Filter& filter : report.filters) {
    add({{filter.text, Tone::Accent}});
    add({"  rows", text::count_text(filter.rows), text::count_text(filter.rows)});
    add_cost(filter.before, filter.after.value_or(filter.before));
  }
  if (report.take) {
    add({{"one row by number", Tone::Accent}});
    add_cost(report.take->before, report.take->after.value_or(report.take->before));
  }
  return grid;
}

Grid verdict(const OptimizeReport& report) {
  Grid grid({Align::Left});
  if (!report.after) return grid.titled("Dry run: nothing was written");
  return grid.titled(fmt::format("Wrote {} in {}; it holds the same {}",
                                 destination_of(report.files), text::seconds_text(report.seconds),
                                 text::count_text(report.rows, "row")));
}

}  // namespace

std::string to_string(const Verification& verification) {
  return to_string(verification, Terminal());
}

std::string to_string(const Verification& verification, const Terminal& terminal) {
  const std::array sections = {findings("Notes", verification.notes, Tone::Doubtful),
                               findings("Faults", verification.faults, Tone::Bad),
                               verdict(verification)};
  return to_string(sections, terminal);
}

std::string to_string(const MergeReport& report) { return to_string(report, Terminal()); }

std::string to_string(const MergeReport& report, const Terminal& terminal) {
  const WriteResult& written = report.written;
  Grid totals({Align::Left, Align::Right, Align::Right});
  totals
      .titled(fmt::format("Merged {} into {} by {} in {}", text::count_text(written.rows, "row"),
                          destination_of(written.files),
                          report.method == MergeMethod::Copy ? "copying" : "re-encoding",
                          text::seconds_text(report.seconds)))
      .labelled({"", "before", "after"})
      .add({"files", text::count_text(report.files_in), text::count_text(written.files.size())})
      .add({"row groups", text::count_text(report.row_groups_in),
            text::count_text(report.row_groups_out)})
      .add({"size", text::bytes_text(report.bytes_in), text::bytes_text(written.bytes)});
  return to_string(std::array{sentences("Notes", report.notes), totals}, terminal);
}

std::string to_string(const OptimizeReport& report) { return to_string(report, Terminal()); }

std::string to_string(const OptimizeReport& report, const Terminal& terminal) {
  const std::array sections = {sentences("Diagnosis", report.diagnosis), choices(report),
                               measurements(report), verdict(report)};
  return to_string(sections, terminal);
}

std::string summary(const WriteResult& written, const Terminal& terminal) {
  std::string text = fmt::format("Wrote {} to {} ({})", text::count_text(written.rows, "row"),
                                 destination_of(written.files), text::bytes_text(written.bytes));
  if (!written.removed_files.empty()) {
    text += fmt::format(" in place of {} in {}", text::count_text(written.removed_rows, "row"),
                        text::count_text(written.removed_files.size(), "file"));
  }
  return Grid({Align::Left}).titled(text, Tone::Faint).text(terminal);
}

std::string deletion_summary(const WriteResult& result, bool is_dry_run) {
  if (result.removed_files.empty()) return "No row passes the filter";
  const std::string what = fmt::format("{} from {}", text::count_text(result.removed_rows, "row"),
                                       text::count_text(result.removed_files.size(), "file"));
  if (is_dry_run) return "Would delete " + what;
  return fmt::format("Deleted {}, and wrote the rest to {} ({})", what,
                     text::count_text(result.files.size(), "file"), text::bytes_text(result.bytes));
}

std::string compaction_summary(const WriteResult& result, bool is_dry_run) {
  if (result.removed_files.empty()) return "No partition has two small files to join";
  const std::string what =
      fmt::format("{} with {}", text::count_text(result.removed_files.size(), "file"),
                  text::count_text(result.removed_rows, "row"));
  if (is_dry_run) return "Would join " + what;
  return fmt::format("Joined {} into {} ({})", what, text::count_text(result.files.size(), "file"),
                     text::bytes_text(result.bytes));
}

}  // namespace lamella
