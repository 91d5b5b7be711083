#include "table/take.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "arrow/combine.h"
#include "arrow/readers.h"
#include "base/interruption.h"
#include "lamella/build.h"
#include "scan/lookup/look_up.h"
#include "scan/output/batch_gauge.h"
#include "sort/sorter.h"

namespace lamella::internal::table {
namespace {

/// Reads rows in the table's order and gives them in another. It gathers them from memory if they
/// fit the limit, and otherwise sorts them by their positions in the result.
class Rearranger final : public BatchReader::Producer {
 public:
  /// `source` has the `distinct` rows, with the spec's columns.
  Rearranger(BatchReader source, std::shared_ptr<const scan::ScanSpec> spec,
             std::span<const std::uint64_t> rows, std::vector<std::uint64_t> distinct,
             std::shared_ptr<Context> context)
      : source_(std::move(source)),
        spec_(std::move(spec)),
        rows_(rows.begin(), rows.end()),
        distinct_(std::move(distinct)),
        context_(std::move(context)) {}

  std::optional<Batch> next() override {
    if (done_ == rows_.size()) return std::nullopt;
    if (batches_.empty() && !sorted_) read_distinct_rows();
    if (sorted_) return next_sorted();
    for (std::size_t count = std::min(batch_rows(), rows_.size() - done_);; count /= 2) {
      try {
        Batch batch = gather(std::span(rows_).subspan(done_, count));
        done_ += count;
        return batch;
      } catch (const ArrayTooLarge&) {
        if (count == 1) throw;
      }
    }
  }

 private:
  std::size_t batch_rows() const {
    return spec_->options.batch_rows.value_or(scan::kDefaultBatchRows);
  }

  void read_distinct_rows() {
    BatchReader stream = std::move(source_);
    // Gathering copies each row once for each time that it is asked for.
    const std::uint64_t copies = 1 + divide_up(rows_.size(), distinct_.size());
    const std::uint64_t most_bytes = context_->sort_bytes().value_or(UINT64_MAX) / 2 / copies;
    std::uint64_t bytes = 0;
    for (std::size_t total = 0; std::optional<Batch> batch = stream.next();) {
      batch_starts_.push_back(total);
      total += batch->row_count();
      for (const Array& column : batch->columns()) bytes += retained_bytes(column);
      batches_.push_back(std::move(*batch));
      if (bytes > most_bytes) return sort_rows(stream);
    }
  }

  /// Sorts the batches that have been read, and the rest of `stream`.
  void sort_rows(BatchReader& stream) {
    const InterruptionScope scope(context_->interrupted());
    const auto schema = std::make_shared<Schema>(*spec_->output_schema);
    schema->fields.push_back({.type = {.id = TypeId::UInt64}});
    sort::Sorter sorter(
        schema, {{.column = schema->fields.size() - 1}},
        {context_->scheduler(), context_->sort_bytes(), context_->temp_directory(), batch_rows()});
    std::vector<std::uint64_t> positions(rows_.size());
    std::iota(positions.begin(), positions.end(), 0);
    std::ranges::sort(positions, {}, [&](std::uint64_t position) { return rows_[position]; });

    std::span<const std::uint64_t> left = positions;
    std::size_t first_rank = 0;
    const auto add = [&](const Batch& batch) {
      const std::span held = std::span(distinct_).subspan(first_rank, batch.row_count());
      first_rank += held.size();
      while (!left.empty() && rows_[left[0]] <= held.back()) {
        std::vector<RowRef> places;
        for (const std::uint64_t position : left.first(std::min(left.size(), held.size()))) {
          const auto place = std::ranges::lower_bound(held, rows_[position]);
          if (place == held.end()) break;
          places.push_back({0, static_cast<std::uint32_t>(place - held.begin())});
        }
        std::vector<Array> columns;
        for (const Array& column : batch.columns()) columns.push_back(take({&column, 1}, places));
        columns.push_back(array_of(left.first(places.size())));
        left = left.subspan(places.size());
        sorter.add({schema, std::move(columns), places.size()});
      }
    };
    for (Batch& batch : std::exchange(batches_, {})) add(Batch(std::move(batch)));
    for (const Batch& batch : stream) add(batch);
    sorted_ = sorter.finish();
  }

  std::optional<Batch> next_sorted() {
    const std::optional<Batch> batch = sorted_->next();
    if (!batch) return std::nullopt;
    return Batch(spec_->output_schema, {batch->columns().begin(), batch->columns().end() - 1},
                 batch->row_count());
  }

  Batch gather(std::span<const std::uint64_t> rows) const {
    std::vector<RowRef> places;
    places.reserve(rows.size());
    for (const std::uint64_t row : rows) {
      const std::size_t rank = std::ranges::lower_bound(distinct_, row) - distinct_.begin();
      const auto start = std::ranges::upper_bound(batch_starts_, rank) - 1;
      places.push_back({static_cast<std::uint32_t>(start - batch_starts_.begin()),
                        static_cast<std::uint32_t>(rank - *start)});
    }
    std::vector<Array> columns;
    columns.reserve(spec_->output_schema->fields.size());
    for (std::size_t i = 0; i < spec_->output_schema->fields.size(); ++i) {
      columns.push_back(take(column_of(batches_, i), places));
    }
    return {spec_->output_schema, std::move(columns), rows.size()};
  }

  BatchReader source_;
  std::shared_ptr<const scan::ScanSpec> spec_;
  std::vector<std::uint64_t> rows_;
  std::vector<std::uint64_t> distinct_;
  std::shared_ptr<Context> context_;
  std::optional<BatchReader> sorted_;
  std::vector<Batch> batches_;
  std::vector<std::size_t> batch_starts_;
  std::size_t done_ = 0;
};

/// Returns the rows in ascending order and without repeats. Throws InvalidArgument.
std::vector<std::uint64_t> distinct_rows(std::span<const std::uint64_t> rows,
                                         std::uint64_t row_count) {
  std::vector<std::uint64_t> distinct(rows.begin(), rows.end());
  std::ranges::sort(distinct);
  distinct.erase(std::ranges::unique(distinct).begin(), distinct.end());
  if (!distinct.empty()) scan::check_row_exists(distinct.back(), row_count);
  return distinct;
}

TableScan scan_of_rows(const std::shared_ptr<const Table>& table, scan::TableRequest request,
                       const ReadOptions& options, std::span<const std::uint64_t> distinct) {
  request.rows = RowSelection::from_rows(distinct, table->row_count());
  return {table, request, options};
}

/// Makes of the parts that were looked up the batches that a scan would have returned.
std::vector<Batch> as_scanned(std::vector<Batch> parts, const scan::ScanSpec& spec) {
  if (parts.size() > 1 && spec.options.strings != Strings::Dictionary) {
    if (std::optional<Batch> joined = join_batches(spec.output_schema, parts)) parts = {*joined};
  }
  const std::size_t batch_rows = spec.options.batch_rows.value_or(scan::kDefaultBatchRows);
  std::vector<Batch> batches;
  for (const Batch& part : parts) {
    for (std::size_t done = 0; done < part.row_count(); done += batch_rows) {
      batches.push_back(part.slice(done, std::min(batch_rows, part.row_count() - done)));
    }
  }
  return batches;
}

}  // namespace

BatchReader take_rows(const std::shared_ptr<const Table>& table, scan::TableRequest request,
                      const ReadOptions& options, std::span<const std::uint64_t> rows,
                      scan::ScanRecorder* recorder, std::shared_ptr<Context> context) {
  if (!context) context = std::make_shared<Context>(options, MemoryUsers{.sorts = 1});
  std::vector<std::uint64_t> distinct = distinct_rows(rows, table->row_count());
  const TableScan scan = scan_of_rows(table, std::move(request), options, distinct);
  BatchReader source = scan.batches(recorder, context);
  if (std::ranges::equal(rows, distinct)) return source;
  return {scan.schema(), std::make_unique<Rearranger>(std::move(source), scan.spec(), rows,
                                                      std::move(distinct), std::move(context))};
}

PreparedTake::PreparedTake(const std::shared_ptr<const Table>& table, scan::TableRequest request,
                           const ReadOptions& options)
    : request_(std::make_shared<const scan::TableRequest>(std::move(request))),
      no_rows_(std::make_shared<const TableScan>(scan_of_rows(table, *request_, options, {}))) {
  no_rows_->spec()->refuse_conflicts(no_rows_->spec()->table.conflicts, true);
}

BatchReader PreparedTake::rows(std::span<const std::uint64_t> numbers,
                               std::shared_ptr<scan::LookupCache> cache) const {
  const std::shared_ptr<const scan::ScanSpec>& spec = no_rows_->spec();
  std::vector<std::uint64_t> distinct = distinct_rows(numbers, spec->table.row_count());
  const bool is_in_order = std::ranges::equal(numbers, distinct);
  auto context = std::make_shared<Context>(spec->options, MemoryUsers{.sorts = 1});

  BatchReader source =
      deferred(schema(), [*this, distinct, is_in_order, context, cache = std::move(cache)] {
        const scan::ScanSpec& own = *no_rows_->spec();
        const InterruptionScope scope(own.options.interrupted);
        if (std::optional<std::vector<Batch>> parts = look_up(no_rows_->spec(), distinct, *cache)) {
          context->report_progress(own.table.row_count(), own.table.row_count());
          return reader_of(schema(),
                           is_in_order ? as_scanned(std::move(*parts), own) : std::move(*parts));
        }
        // A scan and a sort divide the whole of the limit between them.
        if (own.options.memory_limit) cache->clear();
        return scan_of_rows(no_rows_->table(), *request_, own.options, distinct)
            .batches(nullptr, context);
      });
  if (is_in_order) return source;
  return {schema(), std::make_unique<Rearranger>(std::move(source), spec, numbers,
                                                 std::move(distinct), std::move(context))};
}

}  // namespace lamella::internal::table
