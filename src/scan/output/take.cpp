#include "scan/output/take.h"

#include <algorithm>
#include <utility>

#include "arrow/combine.h"
#include "scan/output/batch_stream.h"

namespace lamella {
namespace {

class Rearranger final : public BatchReader::Producer {
 public:
  Rearranger(std::shared_ptr<const ScanSpec> spec, std::span<const std::uint64_t> rows,
             std::vector<std::uint64_t> distinct)
      : spec_(std::move(spec)), rows_(rows.begin(), rows.end()), distinct_(std::move(distinct)) {}

  std::optional<Batch> next() override {
    if (done_ == rows_.size()) return std::nullopt;
    if (batches_.empty()) read_distinct_rows();
    const std::size_t most = spec_->options.batch_rows.value_or(kDefaultBatchRows);
    for (std::size_t count = std::min(most, rows_.size() - done_);; count /= 2) {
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
  void read_distinct_rows() {
    BatchStream stream(std::make_shared<ScanRun>(spec_, true));
    for (std::size_t total = 0; std::optional<Batch> batch = stream.next();) {
      batch_starts_.push_back(total);
      total += batch->row_count();
      batches_.push_back(std::move(*batch));
    }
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

  std::shared_ptr<const ScanSpec> spec_;
  std::vector<std::uint64_t> rows_;
  std::vector<std::uint64_t> distinct_;
  std::vector<Batch> batches_;
  std::vector<std::size_t> batch_starts_;
  std::size_t done_ = 0;
};

}  // namespace

BatchReader take_rows(const std::shared_ptr<const ParquetFile>& file,
                      std::shared_ptr<const Schema> table, ScanRequest request,
                      const ReadOptions& options, std::span<const std::uint64_t> rows) {
  std::vector<std::uint64_t> distinct(rows.begin(), rows.end());
  std::ranges::sort(distinct);
  distinct.erase(std::ranges::unique(distinct).begin(), distinct.end());
  const std::uint64_t row_count = file->footer().row_count();
  if (!distinct.empty()) check_row_exists(distinct.back(), row_count);
  request.rows = RowSelection::from_rows(distinct, row_count);

  const auto spec = std::make_shared<const ScanSpec>(file, std::move(table), request, options);
  if (std::ranges::equal(rows, distinct)) {
    return {spec->output_schema,
            std::make_unique<BatchStream>(std::make_shared<ScanRun>(spec, true))};
  }
  return {spec->output_schema, std::make_unique<Rearranger>(spec, rows, std::move(distinct))};
}

}  // namespace lamella
