#include "lamella/optimize.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "base/fail.h"
#include "base/interruption.h"
#include "base/limit_checks.h"
#include "base/stopwatch.h"
#include "lamella/option_table.h"
#include "tools/keep_encryption.h"
#include "tools/layout.h"
#include "tools/optimize/advice.h"
#include "tools/optimize/checked_write.h"
#include "tools/progress.h"
#include "tools/rewriting.h"
#include "variant/sample.h"
#include "variant/type.h"
#include "write/settings.h"

namespace lamella {

using namespace internal;
using namespace internal::tools;

namespace {

/// The layout with the pages of its first row groups, which stand for all.
Layout sample_layout(std::span<const InputFile> files, const ReadOptions& how) {
  constexpr std::size_t kSampledChunks = 64;
  Layout layout = describe_footers(files, true);
  const std::size_t wanted = std::max(kSampledChunks, layout.columns.size());
  std::size_t seen = 0;
  const auto is_wanted = [&](const Layout::Chunk&) { return ++seen <= wanted; };
  describe_pages(files, is_wanted, how, layout);
  return layout;
}

/// A quick scan is timed a few times, and the best is taken, since the first may find caches cold.
OptimizeReport::Cost measure(const Source& source, const ScanOptions& what,
                             const ReadOptions& how) {
  constexpr int kMostRuns = 3;
  constexpr double kEnoughSeconds = 1;
  OptimizeReport::Cost cost;
  const Stopwatch all_runs;
  for (int run = 0; run < kMostRuns && all_runs.seconds() < kEnoughSeconds; ++run) {
    const Stopwatch stopwatch;
    const Report report = lamella::scan(source, what, how).explain();
    const double seconds = stopwatch.seconds();
    if (run == 0 || seconds < cost.seconds) cost = {report.bytes_read, report.requests, seconds};
  }
  return cost;
}

ScanOptions middle_row(const Layout& layout) {
  return {.offset = layout.row_count / 2, .limit = 1};
}

/// Returns how many rows show what options cost: a row group's, or fewer if they are wide.
std::uint64_t sample_rows(const Layout& layout) {
  const WriteOptions usual;
  const std::uint64_t row_bytes = divide_up(layout.bytes, layout.row_count);
  return std::clamp<std::uint64_t>(usual.row_group_bytes / row_bytes, 1, usual.row_group_rows);
}

/// Returns the size of a file of these rows, without storing it.
double written_bytes(const Scan& scan, const WriteOptions& options) {
  BatchReader rows = scan.batches();
  const OutputStream nowhere{.name = "a sample", .write = [](std::string_view /*piece*/) {}};
  Writer writer(nowhere, rows.schema(), options, rows);
  for (const Batch& batch : rows) writer.write(batch);
  return static_cast<double>(writer.close().bytes);
}

/// Returns whether a write that starts with these rows gives a Variant's path a leaf to sort by.
bool gets_leaf(const Scan& first_rows, const std::string& path, WriteOptions options) {
  options.sort_by = {path};
  options.bloom_filter.clear();
  options.encodings = Encodings::Compatible;
  try {
    written_bytes(first_rows, options);
  } catch (const InvalidArgument&) {
    return false;
  }
  return true;
}

/// Drops the conditions on paths that the writer would refuse in an option, and notes each.
void drop_unshredded_paths(const Scan& first_rows, const WriteOptions& options,
                           std::span<FilterProfile> profiles, std::vector<std::string>& notes) {
  std::map<std::string, bool> has_leaf;
  const auto is_unshredded = [&](const Condition& condition) {
    if (!condition.is_variant_path) return false;
    const auto [known, is_new] = has_leaf.try_emplace(condition.column);
    if (is_new) known->second = gets_leaf(first_rows, condition.column, options);
    return !known->second;
  };
  for (FilterProfile& profile : profiles) std::erase_if(profile.conditions, is_unshredded);
  for (const auto& [path, is_shredded] : has_leaf) {
    if (is_shredded) continue;
    notes.push_back(fmt::format(
        "Path \"{}\" gets no order and no Bloom filter, since it will not be shredded: the "
        "table's first rows have no numbers, text or the like there, or the Variant is encrypted.",
        path));
  }
}

void note_int96_columns(const file::ParquetFile& file, std::vector<std::string>& notes) {
  for (const format::LeafColumn& leaf : file.leaves()) {
    if (leaf.element->type != format::PhysicalType::Int96) continue;
    notes.push_back(fmt::format(
        "Column \"{}\" stays INT96, which has no bounds to skip rows by. With timestamp_unit it "
        "becomes 64-bit timestamps in UTC.",
        leaf.name));
  }
}

/// Returns `options` with progress that runs over phase `index` of `count` equal ones.
ReadOptions as_phase(ReadOptions options, std::size_t index, std::size_t count) {
  constexpr std::uint64_t kTicks = 1000;
  if (!options.progress) return options;
  options.progress = [=, tell = std::move(options.progress)](std::uint64_t done,
                                                             std::uint64_t total) {
    const double share = total == 0 ? 1 : static_cast<double>(done) / static_cast<double>(total);
    tell((index * kTicks) + static_cast<std::uint64_t>(std::min(share, 1.0) * kTicks),
         count * kTicks);
  };
  return options;
}

void check_request(const OptimizeOptions& options) {
  const WriteOptions& write = options.write;
  write::check_options(write);
  if (!write.partition_by.empty() || write.max_rows_per_file || write.mode != WriteMode::Create) {
    fail<InvalidArgument>(
        "optimize writes one file; for partition_by, max_rows_per_file or mode, give the choices "
        "of a dry run to a write");
  }
}

/// Returns the options for reading the new file: those of `how`, less all that describe the source.
ReadOptions for_output(ReadOptions how, const WriteOptions& write) {
  for (const Option<ReadOptions>& option : option_table(how)) {
    if (option.group == OptionGroup::Table || option.group == OptionGroup::Columns)
      option.set(how, option.get(ReadOptions()));
  }
  how.storage_options = write.storage_options;
  how.limits = loosest_limits();
  return with_keys_for(write, std::move(how));
}

}  // namespace

OptimizeReport optimize(const Source& source, const std::string& destination,
                        const OptimizeOptions& given) {
  const Stopwatch stopwatch;
  check_request(given);
  ReadOptions how = without_progress(given.read);
  WriteOptions write = given.write;
  share_interruption(how, write);
  share_keys(how, write);
  const InterruptionScope scope(write.interrupted);
  std::optional<CheckedWrite> output;
  if (!given.dry_run)
    output.emplace(destination, write, check_overlap(source, destination, how, write));

  const RewriteSource input(source, how);
  const auto& [reading, table, files] = input;
  how = reading;
  if (output) write = input.encrypting_alike(write);
  std::vector<std::string> notes;
  input.note_losses(notes);
  const Metadata metadata = common_metadata(files, notes);

  const Layout layout = sample_layout(files, how);

  OptimizeReport report{.rows = layout.row_count, .before = {layout.bytes, layout.row_group_count}};
  std::vector<FilterProfile> profiles;
  for (const std::string& filter : given.filters) {
    profiles.push_back(profile_filter(table, how, filter));
    report.filters.push_back(
        {filter, profiles.back().rows_passed, measure(source, {.where = filter}, how)});
  }
  if (!write.timestamp_unit) note_int96_columns(files[0], notes);
  report.diagnosis = diagnose(layout, profiles, given.take);
  if (layout.row_count > 0 && variant::holds_variant(table->schema(how)->fields)) {
    const std::uint64_t rows = std::min<std::uint64_t>(sample_rows(layout), variant::kSampleRows);
    drop_unshredded_paths(input.rows(how).head(rows), write, profiles, notes);
  }
  report.diagnosis.insert(report.diagnosis.end(), notes.begin(), notes.end());
  const std::vector<std::string> kept = given_options(write, given.keep);
  const WriteOptions untuned = write;
  report.choices = choose_options(layout, *table->schema(how), profiles, given.take, kept, write);
  if (given.take && layout.row_count > 0) {
    const Scan sample = input.rows(how).head(sample_rows(layout));
    report.take = {.before = measure(source, middle_row(layout), how),
                   .size_ratio = written_bytes(sample, write) / written_bytes(sample, untuned)};
  }

  if (output) {
    ReadOptions watched = how;
    watched.progress = given.read.progress;
    const Scan rows = input.rows(as_phase(watched, 0, 2));
    const RowDigest digest = output->write(rows.batches(), {rows.schema().fields, metadata}, write);
    output->check(digest, with_keys_for(write, as_phase(watched, 1, 2)));
    output->publish();
    report.files = {io::display_name(destination)};
    const Source written = open_written(destination, write);
    const FileMetadata after =
        Dataset(written, with_keys_for(write, {.limits = loosest_limits()})).metadata();
    report.after = {after.bytes, after.row_group_count};
    const Source result = io::is_url(destination) ? destination : written;
    for (OptimizeReport::Filter& filter : report.filters) {
      filter.after = measure(result, {.where = filter.text}, for_output(how, write));
    }
    if (report.take)
      report.take->after = measure(result, middle_row(layout), for_output(how, write));
  }
  report.seconds = stopwatch.seconds();
  return report;
}

}  // namespace lamella
