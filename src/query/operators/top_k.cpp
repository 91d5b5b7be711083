// The search goes in rounds, each an ordinary scan of the keys in the most promising zones, with
// the k-th best key so far as part of its filter. Each round is several times the last, so there
// are few, and at worst a small part of the reading was in vain. In a table with a log, searches of
// a few files come first, and the log rules out the files that their results beat.
#include "query/operators/top_k.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <optional>
#include <utility>

#include "arrow/readers.h"
#include "expr/binder.h"
#include "expr/bound/conditions.h"
#include "filter/value_at.h"
#include "query/operators/zone_queue.h"
#include "sort/top_rows.h"
#include "table/take.h"

namespace lamella::internal::query {
namespace {

constexpr std::uint64_t kFirstRoundRows = 32'768;
/// A remote round costs some round trips, so it may as well be long.
constexpr std::uint64_t kFirstRemoteRoundRows = 524'288;
constexpr std::uint64_t kGrowth = 8;
constexpr std::uint64_t kFewestSampledFiles = 16;

expr::BoundPtr within(const expr::BoundPtr& bound, const expr::BoundPtr& where) {
  return where ? expr::all_of(*bound->source, {bound, where}) : bound;
}

/// Returns the test for the rows whose key is at least as good as `last`, or null if all are. The
/// value comes from the column itself, so no rule of comparison applies to it.
expr::BoundPtr no_worse_than(const Schema& schema, const TableSortKey& key, const Value& last) {
  const sql::NodePtr name = sql::reference_to(schema, key.path);
  const expr::BoundPtr column = expr::bind_value(*name, schema);
  const expr::BoundPtr is_null =
      expr::is_null(*sql::make_node(sql::ExprNode::Kind::IsNull, {name}), column);
  if (std::holds_alternative<std::monostate>(last.variant())) {
    return key.nulls_first ? is_null : nullptr;
  }
  const sql::Comparison comparison =
      key.descending ? sql::Comparison::GreaterEqual : sql::Comparison::LessEqual;
  const sql::NodePtr shown = sql::make_comparison(comparison, name, sql::make_literal(last));
  const expr::BoundPtr test = expr::make_test(*shown, column, comparison, last);
  return key.nulls_first ? expr::any_of(*shown, {test, is_null}) : test;
}

class Search {
 public:
  Search(std::shared_ptr<const table::Table> table, const scan::TableRequest& request,
         const std::vector<TableSortKey>& keys, ReadOptions options,
         std::shared_ptr<Context> context, scan::ScanRecorder* recorder)
      : table_(std::move(table)),
        request_(request),
        keys_(keys),
        options_(std::move(options)),
        context_(std::move(context)),
        recorder_(recorder) {
    round_.row_number_column = "row";
    options_.progress = nullptr;
    for (const TableSortKey& key : keys) {
      sort_keys_.push_back({round_.columns.size(), key.descending, key.nulls_first});
      round_.columns.push_back({key.path, fmt::format("key {}", round_.columns.size())});
    }
    sort_keys_.push_back({.column = keys.size()});
    round_.where = request.where;
  }

  /// The numbers of the first `count` rows, in order.
  std::vector<std::uint64_t> run(std::uint64_t count) {
    const std::shared_ptr<const Schema> schema = table_->schema(options_);
    sort::TopRows top(table::TableScan(table_, round_, options_).schema(), sort_keys_, count,
                      context_->threads(), context_->sort_bytes(), context_->temp_directory());
    ZoneQueue zones(table_, request_, keys_[0], options_, recorder_);
    std::uint64_t rows =
        std::max(2 * count, table_->is_remote() ? kFirstRemoteRoundRows : kFirstRoundRows);
    std::vector<std::uint64_t> winners;
    const auto note_winners = [&](auto&& batches) {
      winners.clear();
      for (const Batch& batch : batches) {
        const std::span numbers = batch.columns().back().raw_values<std::uint64_t>();
        winners.insert(winners.end(), numbers.begin(), numbers.end());
      }
    };
    for (; !zones.is_empty(); rows = std::min(rows, UINT64_MAX / kGrowth) * kGrowth) {
      scan(zones.take_best(rows), top);
      if (top.has_overflowed()) continue;
      best_ = top.rows();
      note_winners(best_);
      if (winners.size() < count) continue;

      const Array& keys = best_.back().columns()[0];
      const std::size_t last = keys.size() - 1;
      // With one key, a tie goes to the earlier row.
      zones.drop_worse_than(keys, last, keys_.size() == 1 ? winners.back() : UINT64_MAX);
      if (const expr::BoundPtr bound =
              no_worse_than(*schema, keys_[0], filter::value_at(keys, last))) {
        bound_ = bound;
        round_.where = within(bound, request_.where);
      }
    }
    if (!top.has_overflowed()) return winners;
    best_.clear();
    note_winners(top.finish());
    return winners;
  }

  /// Returns the winners from `offset` on, if the run has kept them and their keys are all that
  /// `wanted` asks for. They then need not be read again.
  std::optional<BatchReader> kept_rows(const scan::TableRequest& wanted, std::size_t offset) const {
    if (best_.size() != 1 || offset >= best_[0].row_count()) return std::nullopt;
    const Batch rows = best_[0].slice(offset, best_[0].row_count() - offset);
    std::vector<Array> columns;
    for (const scan::TableColumn& column : wanted.columns) {
      const std::size_t key =
          std::ranges::find(keys_, column.path, &TableSortKey::path) - keys_.begin();
      // Only a scan gives a categorical all of its categories.
      if (key == keys_.size() || rows.columns()[key].type().id == TypeId::Dictionary) {
        return std::nullopt;
      }
      columns.push_back(rows.columns()[key]);
    }
    if (!wanted.row_number_column.empty()) columns.push_back(rows.columns().back());
    const auto schema = table::TableScan(table_, wanted, options_).schema();
    return reader_of(schema, std::vector{Batch(schema, std::move(columns), rows.row_count())});
  }

  std::uint64_t rows_offered() const { return rows_offered_; }
  /// Returns a test that the first rows pass, or null if the run has found none.
  const expr::BoundPtr& bound() const { return bound_; }

 private:
  void scan(const RowSelection& rows, sort::TopRows& top) {
    round_.rows = request_.rows ? rows.intersection(*request_.rows) : rows;
    table::TableScan(table_, round_, options_)
        .for_each_piece(
            [&](unsigned worker, std::span<const Array> columns, std::size_t row_count) {
              rows_offered_ += row_count;
              top.offer(worker, columns, row_count);
            },
            recorder_, context_);
  }

  std::shared_ptr<const table::Table> table_;
  const scan::TableRequest& request_;
  const std::vector<TableSortKey>& keys_;
  ReadOptions options_;
  std::shared_ptr<Context> context_;
  scan::ScanRecorder* recorder_;

  scan::TableRequest round_;
  /// The keys, then the row number.
  std::vector<sort::SortKey> sort_keys_;
  /// The keys and numbers of the first rows so far, unless those passed the memory limit.
  std::vector<Batch> best_;
  expr::BoundPtr bound_;
  std::atomic<std::uint64_t> rows_offered_{0};
};

/// Returns the rows of a small share of the files, several times `count` in all, or no value if the
/// table is too small for that. Half of the files are spread evenly. The others lie at the ends,
/// where a table that grows in the key's order has its best rows.
std::optional<RowSelection> sample_of(const table::Table& table, std::uint64_t count) {
  const std::uint64_t file_count = table.files().size();
  if (file_count < kGrowth * kFewestSampledFiles || table.row_count() == 0) return std::nullopt;
  const std::uint64_t wanted = std::max(
      kFewestSampledFiles, divide_up(kGrowth * count, divide_up(table.row_count(), file_count)));
  if (file_count < kGrowth * wanted) return std::nullopt;
  const std::uint64_t step = 2 * file_count / wanted;
  const std::vector<scan::TableFile>& files = table.counted().files();
  std::vector<RowRange> rows;
  for (std::size_t i = 0; i < file_count; ++i) {
    const bool is_chosen =
        std::min<std::uint64_t>(i, file_count - 1 - i) < wanted / 4 || i % step == 0;
    if (is_chosen && files[i].row_count != 0) rows.push_back(files[i].rows());
  }
  return RowSelection::from_ranges(std::move(rows), table.row_count());
}

/// A table, and a request whose first rows in it are those that were asked for.
struct NarrowedTable {
  std::shared_ptr<const table::Table> table;
  scan::TableRequest request;
  std::uint64_t rows_compared = 0;
};

/// The k-th key of any sample bounds that of the table, and the log drops the files beyond that
/// bound unopened. This is repeated on the files that are left, for as long as it halves them.
NarrowedTable narrow_by_log(const std::shared_ptr<const table::Table>& table,
                            const scan::TableRequest& request,
                            const std::vector<TableSortKey>& keys, const ReadOptions& options,
                            const std::shared_ptr<Context>& context) {
  NarrowedTable left{table, request};
  // Row numbers count every file.
  if (!table->has_log() || request.rows || !request.row_number_column.empty() ||
      request.offset > kMostTopRows || request.limit.value_or(UINT64_MAX) > kMostTopRows ||
      request.limit == 0) {
    return left;
  }
  const std::uint64_t count = request.offset + *request.limit;
  for (bool has_halved = true; has_halved;) {
    const scan::TableRequest sample{.where = left.request.where,
                                    .rows = sample_of(*left.table, count)};
    if (!sample.rows) break;
    Search search(left.table, sample, keys, options, context, nullptr);
    search.run(count);
    left.rows_compared += search.rows_offered();
    if (!search.bound()) break;
    const std::size_t file_count = left.table->files().size();
    left.table = table::Table::narrowed(table, search.bound(), options);
    left.request.where = within(search.bound(), request.where);
    has_halved = 2 * left.table->files().size() <= file_count;
  }
  return left;
}

}  // namespace

TopK top_k(const std::shared_ptr<const table::Table>& table, const scan::TableRequest& request,
           const std::vector<TableSortKey>& keys, const ReadOptions& options,
           const std::shared_ptr<Context>& context, scan::ScanRecorder* recorder) {
  const NarrowedTable left = narrow_by_log(table, request, keys, options, context);
  const std::uint64_t row_count = left.table->row_count();
  const std::uint64_t offset = std::min(request.offset, row_count);
  const std::uint64_t limit = std::min(request.limit.value_or(row_count), row_count - offset);

  Search search(left.table, left.request, keys, options, context, recorder);
  const std::vector<std::uint64_t> first =
      limit == 0 ? std::vector<std::uint64_t>() : search.run(offset + limit);
  const std::span winners = std::span(first).subspan(std::min<std::size_t>(offset, first.size()));
  const scan::TableRequest columns{.columns = request.columns,
                                   .row_number_column = request.row_number_column};
  // Progress is that of reading the winners.
  std::optional<BatchReader> rows =
      options.progress ? std::nullopt : search.kept_rows(columns, offset);
  if (!rows) rows = table::take_rows(left.table, columns, options, winners, recorder, context);
  return {std::move(*rows), left.rows_compared + search.rows_offered()};
}

}  // namespace lamella::internal::query
