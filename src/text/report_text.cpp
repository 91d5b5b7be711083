// A scan's report for people: the totals, then a section for each step of the scan.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <initializer_list>
#include <numeric>
#include <utility>

#include "lamella/report.h"
#include "lamella/text.h"
#include "text/grid.h"
#include "text/unicode.h"

namespace lamella {
namespace {

constexpr std::size_t kStripWidth = 32;
constexpr std::size_t kWidestLabel = 48;
constexpr Align kLeft = Align::Left;
constexpr Align kRight = Align::Right;

std::string label(std::string_view text) { return "  " + clip(printable(text), kWidestLabel); }

std::string part_of(const std::string& part, const std::string& whole) {
  return part + " of " + whole;
}

/// Only a slice that was not read at all is a dot, and only one read whole is a full block.
const char* block_for(double share) {
  constexpr std::array kPartial = {"▁", "▂", "▃", "▄", "▅", "▆", "▇"};
  if (share >= 1 - 1e-9) return "█";
  return share > 0 ? kPartial[static_cast<std::size_t>(share * kPartial.size())] : "·";
}

std::string strip_text(const std::vector<double>& shares) {
  std::string text;
  for (std::size_t cell = 0; cell < kStripWidth && !shares.empty(); ++cell) {
    const std::size_t first = cell * shares.size() / kStripWidth;
    const std::size_t end = std::max(first + 1, (cell + 1) * shares.size() / kStripWidth);
    const double sum = std::accumulate(shares.data() + first, shares.data() + end, 0.0);
    text += block_for(sum / static_cast<double>(end - first));
  }
  return text;
}

/// Such as "3 whole, 1 bitmap", without the counts that are zero.
std::string tally(std::initializer_list<std::pair<std::uint64_t, const char*>> counts) {
  std::string text;
  for (const auto& [count, name] : counts) {
    if (count != 0)
      text += fmt::format("{}{} {}", text.empty() ? "" : ", ", count_text(count), name);
  }
  return text;
}

std::string totals(const Report& report) {
  Grid grid({kLeft, kRight, kLeft, kRight, kLeft});
  const auto add = [&](const char* name, std::uint64_t part, std::uint64_t whole,
                       std::string (*text)(std::uint64_t), const std::string& remark = "") {
    grid.add({label(name), text(part), "of " + text(whole), share_text(part, whole), remark});
  };
  if (report.files_total > 1) {
    add("files after pruning", report.files_read, report.files_total, count_text);
  }
  add("row groups after pruning", report.row_groups_read, report.row_groups_total, count_text);
  add("rows after pruning", report.rows_after_pruning, report.rows_total, count_text);
  if (report.ran) add("rows returned", report.rows_out, report.rows_total, count_text);
  add("bytes read", report.bytes_read, report.bytes_total, bytes_text,
      "in " + count_text(report.requests, "request"));
  const std::string time = seconds_text(report.seconds);
  return (report.ran ? fmt::format("Scan: {} in {}\n", count_text(report.rows_out, "row"), time)
                     : fmt::format("Plan: pruned in {}, not run\n", time)) +
         grid.text();
}

std::string pruning(const Report& report) {
  if (report.pruning.empty()) return "";
  Grid grid({kLeft, kRight, kRight, kRight, kRight});
  grid.add({"Pruning", "row groups skipped", "rows skipped", "bytes read", "time"});
  for (const Report::PruningStage& stage : report.pruning) {
    grid.add({label(stage.name), count_text(stage.row_groups_skipped),
              count_text(stage.rows_skipped), bytes_text(stage.bytes_read),
              seconds_text(stage.seconds)});
  }
  return grid.text();
}

std::string predicates(const Report& report) {
  if (report.predicates.empty()) return "";
  Grid grid({kLeft, kRight, kRight, kRight, kRight, kRight});
  const auto add = [&](std::vector<std::string> cells) {
    if (!report.ran) cells.resize(1);
    grid.add(std::move(cells));
  };
  add({"Predicates", "tested", "passed", "selectivity", "proven", "time"});
  std::size_t order = 0;
  for (const Report::Predicate& predicate : report.predicates) {
    add({label(fmt::format("{}. {}", ++order, predicate.text)), count_text(predicate.rows_tested),
         count_text(predicate.rows_passed),
         share_text(predicate.rows_passed, predicate.rows_tested),
         count_text(predicate.rows_proven), seconds_text(predicate.seconds)});
  }
  return grid.text();
}

std::string reading(const Report& report) {
  if (report.columns.empty() || !report.ran) return "";
  Grid grid({kLeft, kLeft, kLeft, kRight, kRight, kRight});
  grid.add({"Reading", "stage", "pages read, first row to last", "pages", "read", "skipped"});
  for (const Report::Column& column : report.columns) {
    grid.add({label(column.name), column.stage, strip_text(column.strip),
              part_of(count_text(column.pages_read),
                      count_text(column.pages_read + column.pages_skipped)),
              bytes_text(column.bytes_read), bytes_text(column.bytes_skipped)});
  }
  return grid.text();
}

std::string decoding(const Report& report) {
  if (report.columns.empty() || !report.ran) return "";
  Grid grid({kLeft, kLeft, kRight, kRight, kRight, kLeft});
  grid.add({"Decoding", "stage", "values", "skipped", "time", "windows"});
  for (const Report::Column& column : report.columns) {
    grid.add({label(column.name), column.stage, count_text(column.values_decoded),
              count_text(column.values_skipped), seconds_text(column.seconds),
              tally({{column.windows_whole, "whole"},
                     {column.windows_runs, "by runs"},
                     {column.windows_bitmap, "by bitmap"},
                     {column.cache_hits, "from cache"}})});
  }
  return grid.text();
}

std::string steps(const Report& report) {
  if (report.steps.empty()) return "";
  Grid grid({kLeft, kRight, kRight, kRight, kRight, kLeft});
  const auto add = [&](std::vector<std::string> cells) {
    if (!report.ran) std::fill(cells.begin() + 1, cells.end() - 1, "");
    grid.add(std::move(cells));
  };
  add({"Steps", "rows in", "rows out", "spilled", "time", ""});
  for (const Report::Step& step : report.steps) {
    add({label(step.name), count_text(step.rows_in), count_text(step.rows_out),
         bytes_text(step.bytes_spilled), seconds_text(step.seconds), step.detail});
  }
  return grid.text();
}

std::string choices(const Report& report) {
  Grid grid({kLeft, kLeft});
  const std::string morsels = tally({{report.morsels_pipelined, "pipelined"},
                                     {report.morsels_parallel, "parallel"},
                                     {report.morsels_eager, "eager"}});
  if (!morsels.empty()) grid.add({"Strategy", "slices of row groups: " + morsels});
  if (const std::uint64_t reads = report.cache_hits + report.cache_misses; reads != 0) {
    grid.add(
        {"Cache", fmt::format("{} in {} of columns already tested",
                              count_text(report.cache_hits, "hit"), count_text(reads, "read"))});
  }
  return grid.text();
}

std::string notes(const Report& report) {
  std::string text = report.notes.empty() ? "" : "Notes\n";
  for (const std::string& note : report.notes) text += "  " + printable(note) + "\n";
  return text;
}

}  // namespace

std::string to_string(const Report& report) {
  std::string text = totals(report);
  for (const auto section : {pruning, predicates, reading, decoding, steps, choices, notes}) {
    if (const std::string lines = section(report); !lines.empty()) text += "\n" + lines;
  }
  return text;
}

}  // namespace lamella
