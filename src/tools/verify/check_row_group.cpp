#include <algorithm>
#include <utility>
#include <vector>

#include "format/file_values.h"
#include "kernels/bitmap.h"
#include "table/table_scan.h"
#include "tools/verify/checks.h"
#include "tools/verify/geometry_check.h"
#include "tools/verify/value_summary.h"

namespace lamella::internal::tools {
namespace {

/// Checks one sort key after another, keeping only a bit for each row between them.
class OrderCheck {
 public:
  OrderCheck(const file::ParquetFile& file, std::size_t row_group, const ReadOptions& options,
             Progress& progress, Findings& findings)
      : file_(file),
        row_group_(row_group),
        options_(options),
        progress_(progress),
        findings_(findings) {}

  /// Returns whether later keys can be checked.
  bool check(const format::SortingColumn& key) {
    const auto leaf = static_cast<std::size_t>(key.leaf);
    if (leaf >= file_.leaves().size()) {
      findings_.fault(Check::Sorting, "the rows are said to be sorted by column {} of {}", key.leaf,
                      file_.leaves().size());
      return false;
    }
    findings_.place.column = file_.leaves()[leaf].name;
    const StoredType type(file_, leaf);
    if (type.order() == format::SortOrder::None || file_.leaves()[leaf].levels.repetition > 0) {
      findings_.note(Check::Sorting, "the rows are said to be sorted by a column with no order");
      return false;
    }
    row_ = 0;
    decode_chunk(file_, row_group_, leaf, options_,
                 [&](const scan::Window& window, const StoredValues& values) {
                   progress_.poll();
                   check_window(key, type, window, values);
                 });
    return is_sorted_;
  }

 private:
  using Cell = std::optional<Bytes>;

  void check_window(const format::SortingColumn& key, const StoredType& type,
                    const scan::Window& window, const StoredValues& values) {
    if (!is_sorted_) return;
    ties_.resize(std::max(ties_.size(), row_ + window.size), true);
    Cell last = last_ ? Cell(bytes_of(*last_)) : std::nullopt;
    for (std::size_t entry = 0, next = 0; entry < window.size && is_sorted_; ++entry, ++row_) {
      const bool is_present = window.present == nullptr || kernels::get_bit(window.present, entry);
      const Cell cell = is_present ? Cell(values[next++]) : std::nullopt;
      if (row_ > 0 && ties_[row_]) compare_rows(key, type, last, cell);
      last = cell;
    }
    last_ = last ? std::optional(std::string(as_text(*last))) : std::nullopt;
  }

  void compare_rows(const format::SortingColumn& key, const StoredType& type, Cell last,
                    Cell cell) {
    if (!last || !cell) {
      ties_[row_] = !last && !cell;
      is_sorted_ = ties_[row_] || !last == key.nulls_first;
    } else {
      // The format leaves open where NaN goes, and whether the two zeros are one value.
      ties_[row_] = std::ranges::equal(*last, *cell);
      if (ties_[row_] || type.is_nan(*last) || type.is_nan(*cell)) return;
      const std::weak_ordering order = type.compare(*last, *cell);
      is_sorted_ = key.is_descending ? order >= 0 : order <= 0;
    }
    if (is_sorted_) return;
    const auto text = [&](Cell value) { return value ? quote(type, *value) : "null"; };
    findings_.fault(Check::Sorting, "row {} breaks the declared order: {} follows {}", row_,
                    text(cell), text(last));
  }

  const file::ParquetFile& file_;
  const std::size_t row_group_;
  const ReadOptions& options_;
  Progress& progress_;
  Findings& findings_;

  /// Whether each row equals the one before it in all keys so far.
  std::vector<bool> ties_;
  bool is_sorted_ = true;
  std::size_t row_ = 0;
  std::optional<std::string> last_;
};

/// Whether any levels that one leaf may hold make up values of this type.
bool is_simple(const Type& type) {
  return !is_nested(type.id) || (type.children.size() == 1 && type.id != TypeId::FixedList &&
                                 !is_nested(type.children[0].type.id));
}

/// Assembling the columns is the check. A scan also knows which unknown annotations it can ignore.
void check_nesting(const InputFile& file, std::size_t row_group, const ReadOptions& options,
                   Progress& progress, Findings& findings) {
  const std::vector<Field>& fields = file->schema().fields;
  const bool is_understood =
      std::ranges::all_of(file->leaves(), &format::LeafColumn::is_understood);
  scan::TableRequest request{.validates_variants = true};
  for (std::size_t i = 0; i < fields.size(); ++i) {
    if (!is_understood || !is_simple(fields[i].type) || format::is_file_type(fields[i])) {
      request.columns.push_back({{i}});
    }
  }
  if (request.columns.empty()) return;
  scan_row_group(file, row_group, std::move(request), options, [&](const Batch& batch) {
    check_file_values(*file.file, batch, findings);
    progress.poll();
  });
}

}  // namespace

void scan_row_group(const InputFile& file, std::size_t row_group, scan::TableRequest request,
                    const ReadOptions& options, const std::function<void(const Batch&)>& visit) {
  const format::Footer::RowGroup& group = file->footer().row_groups()[row_group];
  request.rows = RowSelection::from_ranges({{group.first_row, group.first_row + group.row_count}},
                                           file->footer().row_count());
  const ReadOptions how{.threads = 1,
                        .memory_limit = options.memory_limit,
                        .strings = Strings::View,
                        .pruning = {},
                        .int96_unit = TimeUnit::Micro,
                        .legacy_calendar = LegacyCalendar::Ignore,
                        .verify_checksums = false,
                        .text_as_binary = true,
                        .limits = options.limits};
  const table::TableScan scan(table::Table::of_files({scan::TableFile::of(file.file)}, how),
                              request, how);
  for (const Batch& batch : scan.batches()) visit(batch);
}

void check_row_group(const InputFile& file, std::size_t row_group, const ReadOptions& options,
                     Progress& progress, Findings& findings) {
  findings.attempt(Check::Data,
                   [&] { check_nesting(file, row_group, options, progress, findings); });
  findings.attempt(Check::Data,
                   [&] { check_coverings(file, row_group, options, progress, findings); });
  findings.attempt(Check::Data, [&] {
    OrderCheck order(file, row_group, options, progress, findings);
    for (const format::SortingColumn& key : file->footer().row_groups()[row_group].sorting) {
      if (!order.check(key)) break;
    }
  });
}

}  // namespace lamella::internal::tools
