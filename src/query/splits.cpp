// Dividing a scan. A split is the same query over some of the table's files and rows.
#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

#include "arrow/combine.h"
#include "base/fail.h"
#include "base/interruption.h"
#include "kernels/bitmap.h"
#include "query/planned_query.h"
#include "query/result_metadata.h"
#include "query/subqueries.h"

namespace lamella {

using namespace internal;
using namespace internal::query;

namespace {

constexpr double kSplitBytes = 64 << 20;
/// So that a table of few bytes, which may still be many rows, keeps a machine's cores busy.
constexpr std::size_t kLeastSplits = 16;

/// Returns the query with its offsets and limits turned into rows of the table, or `std::nullopt`
/// if any row of its result depends on other rows than its own. Arrow batches have no known number
/// of rows.
std::optional<LogicalQuery> row_by_row(const LogicalQuery& query) {
  if (!query.table()) return {};
  RowSelection rows = query.rows().value_or(RowSelection::all(query.table()->row_count()));
  std::vector<QueryStage> stages = query.stages();
  bool is_filtered = false;
  for (QueryStage& stage : stages) {
    is_filtered |= !stage.conditions.empty();
    if (!stage.is_row_by_row() || (is_filtered && stage.has_offset_or_limit())) return {};
    is_filtered |= !stage.unnested.empty();
    rows = rows.offset(std::exchange(stage.offset, 0))
               .limit(std::exchange(stage.limit, std::nullopt).value_or(UINT64_MAX));
  }
  // Each split gets the answers of the subqueries, which so run only once.
  return with_answers(
      LogicalQuery(query.table(), query.options(), std::move(rows), std::move(stages)));
}

/// Rows of one row group.
struct Stint {
  std::uint32_t file;
  std::uint64_t first_row;
  /// Counted from `first_row`. At least one.
  RowSelection rows;
  double bytes;
  bool may_be_cut;

  /// Gives up its first rows, about `share` of the whole. It has at least two.
  Stint cut_front(double share) {
    const std::uint64_t count = rows.selected_count();
    const std::uint64_t given =
        std::clamp<std::uint64_t>(std::llround(share * count), 1, count - 1);
    Stint front{file, first_row, rows.limit(given), bytes * given / count, may_be_cut};
    rows = rows.offset(given);
    bytes -= front.bytes;
    return front;
  }
};

/// Where no column is read, or runs hold a million rows in a few bytes, the rows are the work.
double bytes_to_read(const ReadPlan::RowGroup& group) {
  std::uint64_t bytes = 0;
  for (const ReadPlan::Column& column : group.columns) {
    for (const ByteRange& range : column.bytes) bytes += range.length;
  }
  return std::max<double>(bytes, group.rows.selected_count() / 8.0);
}

/// Without an offset index, a remote chunk is fetched whole for any of its rows. A table that drops
/// footers has row groups enough to leave them uncut.
bool is_read_in_parts(const scan::TableFile& entry, const ReadPlan::RowGroup& group) {
  return !entry.is_remote() || group.columns.empty() ||
         (entry.file && entry.file->footer().locked_chunk(group.index, 0).offset_index.length != 0);
}

/// Returns the rows that may pass, as the table numbers them.
RowSelection numbered_rows(const ReadPlan::RowGroup& group) {
  if (group.deleted.selected_count() == 0) return group.rows;
  const std::vector<std::uint64_t> live = group.deleted.complement().bitmap();
  std::vector<std::uint64_t> packed(live.size() + 1);
  const std::size_t count = kernels::extract_bits(group.rows.bitmap().data(), live.data(),
                                                  group.rows.row_count(), packed.data());
  return RowSelection::from_bitmap(std::move(packed), count);
}

std::vector<Stint> stints_of(const LogicalQuery& query, std::span<const scan::TableFile> files,
                             double least_bytes_to_cut) {
  QueryRun run(query.options());
  std::vector<Stint> stints;
  std::uint32_t file = 0;
  for (const ReadPlan::RowGroup& group : plan_query(query, Wanted::Rows)->plan(run).row_groups) {
    while (files[file].rows().end <= group.first_row) ++file;
    const double bytes = bytes_to_read(group);
    const bool may_be_cut = bytes > least_bytes_to_cut && is_read_in_parts(files[file], group);
    stints.push_back({file, group.first_row, numbered_rows(group), bytes, may_be_cut});
  }
  return stints;
}

/// Deals stints out in order, each split getting an equal share of what is left.
class Dealer {
 public:
  explicit Dealer(std::vector<Stint> stints) : stints_(std::move(stints)) {
    for (const Stint& stint : stints_) bytes_left_ += stint.bytes;
  }

  bool is_done() const { return next_ == stints_.size(); }
  std::size_t usual_count() const {
    return std::max<std::size_t>(std::ceil(bytes_left_ / kSplitBytes),
                                 std::clamp<std::size_t>(stints_.size(), 1, kLeastSplits));
  }

  /// At least one row, unless none is left; all that are left for the last of `splits_left`.
  std::vector<Stint> deal(std::size_t splits_left) {
    const double share = bytes_left_ / static_cast<double>(splits_left);
    // Both sides of a cut read the dictionaries and the pages there, so a near miss is better.
    const double slack = share / 8;
    std::vector<Stint> hand;
    double wanted = share;
    while (!is_done() && (splits_left == 1 || wanted > slack || hand.empty())) {
      Stint& stint = stints_[next_];
      const bool is_too_large = splits_left > 1 && stint.bytes > wanted + slack;
      if (is_too_large && stint.may_be_cut && stint.rows.selected_count() > 1) {
        hand.push_back(stint.cut_front(wanted / stint.bytes));
      } else if (is_too_large && !hand.empty() && stint.bytes > 2 * wanted) {
        break;
      } else {
        hand.push_back(std::move(stints_[next_++]));
      }
      wanted -= hand.back().bytes;
      if (is_too_large) break;
    }
    bytes_left_ -= share - wanted;
    return hand;
  }

 private:
  std::vector<Stint> stints_;
  std::size_t next_ = 0;
  double bytes_left_ = 0;
};

/// With no stints, the first file stands in for the table, if it has one.
scan::TableView files_of(std::span<const Stint> stints, const scan::TableView& whole) {
  std::vector<RowRef> kept;
  for (const Stint& stint : stints) {
    if (kept.empty() || kept.back().row != stint.file) kept.push_back({0, stint.file});
  }
  if (kept.empty() && !whole.files->empty()) kept.push_back({0, 0});

  auto files = std::make_shared<std::vector<scan::TableFile>>();
  for (const RowRef& place : kept) files->push_back((*whole.files)[place.row]);
  scan::TableView part{whole.schema, std::move(files), whole.constants, whole.conflicts};
  part.mapping = whole.mapping;
  for (std::optional<Array>& values : part.constants) {
    if (values) values = take({&*values, 1}, kept);
  }
  return part;
}

Scan split_of(std::span<const Stint> stints, const LogicalQuery& query,
              const scan::TableView& whole) {
  auto table =
      std::make_shared<const table::Table>(files_of(stints, whole), query.options().int96_unit);
  std::vector<RowRange> ranges;
  for (const Stint& stint : stints) {
    for (const RowRange range : stint.rows.ranges()) {
      ranges.push_back({stint.first_row + range.begin, stint.first_row + range.end});
    }
  }
  RowSelection rows = RowSelection::from_ranges(std::move(ranges), table->row_count());
  LogicalQuery split(std::move(table), query.options(), std::move(rows), query.stages());
  split.set_split_of_filtered(query.split_of_filtered());
  return make_scan(std::move(split), false);
}

}  // namespace

std::vector<Scan> Scan::splits(std::optional<std::size_t> count) const {
  if (count == 0) fail<InvalidArgument>("the number of splits must be at least 1");
  std::optional<LogicalQuery> query = row_by_row(planned_->query);
  if (!query) return {*this};
  query->set_split_of_filtered(left_out_by(planned_->query) != LeftOut::Nothing);

  const InterruptionScope scope(query->options().interrupted);
  const scan::TableView whole = query->table()->resolved(query->options().int96_unit);
  Dealer dealer(stints_of(*query, *whole.files, count ? 0 : kSplitBytes));
  std::size_t splits_left = count.value_or(dealer.usual_count());
  std::vector<Scan> splits;
  do {
    check_interruption();
    splits.push_back(split_of(dealer.deal(splits_left--), *query, whole));
  } while (!dealer.is_done());
  return splits;
}

}  // namespace lamella
