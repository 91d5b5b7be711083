#include "scan/output/piece_sink.h"

#include <algorithm>
#include <utility>

#include "arrow/combine.h"
#include "scan/output/row_numbers.h"

namespace lamella::internal::scan {
namespace {

/// A few columns of this many codes or numbers, and what is computed from them, fit in L2.
constexpr std::size_t kPieceRows = 8192;
/// Smaller pieces would decompress the pages of a wide table again and again.
constexpr std::size_t kFewestPieceRows = 1024;

/// Returns the rows of a piece, which are fewer where very many columns meet a memory limit.
std::size_t rows_per_piece(const ScanRun& run) {
  const std::size_t row_bytes = sizeof(std::uint64_t) * (run.spec->outputs.size() + 1);
  return std::clamp<std::size_t>(run.task_bytes / row_bytes, kFewestPieceRows, kPieceRows);
}

}  // namespace

PieceSink::PieceSink(const ScanRun& run, const PieceConsumer& consume)
    : run_(run), consume_(consume), places_(run.threads) {
  for (unsigned worker = run.threads; worker-- > 0;) idle_workers_.push_back(worker);
}

void PieceSink::add(Survivors survivors) { waiting_.push_back(std::move(survivors)); }

bool PieceSink::is_done() const {
  if (failure_) std::rethrow_exception(failure_);
  return waiting_.empty() && idle_workers_.size() == places_.size();
}

std::optional<Task> PieceSink::next_task() {
  if (waiting_.empty() || idle_workers_.empty() || failure_) return std::nullopt;
  Survivors survivors = std::move(waiting_.front());
  waiting_.pop_front();
  const unsigned worker = idle_workers_.back();
  idle_workers_.pop_back();
  // The pages before the oldest task of a row group are done with, and those of its pieces in turn.
  const Place own = places_[worker] = {survivors.group.get(), survivors.rows.range().begin};
  std::uint64_t settled = own.first_row;
  for (const Place& place : places_) {
    if (place.group == own.group) settled = std::min(settled, place.first_row);
  }
  return Task{[this, survivors = std::move(survivors), is_oldest = settled == own.first_row,
               settled, worker]() mutable {
                for (RowMask rest = std::move(survivors.rows); !rest.empty();) {
                  const std::uint64_t done = is_oldest ? rest.range().begin : settled;
                  consume_rows(survivors, rest.take_front(rows_per_piece(run_)), done, worker);
                }
                survivors.held.clear();  // here, and not under the scheduler's lock
              },
              [this, worker](const std::exception_ptr& failure) {
                if (!failure_) failure_ = failure;
                places_[worker] = {};
                idle_workers_.push_back(worker);
              }};
}

void PieceSink::consume_rows(const Survivors& survivors, RowMask rows, std::uint64_t settled_before,
                             unsigned worker) const {
  std::vector<Array> columns;
  try {
    columns = decode(survivors, rows, settled_before);
  } catch (const ArrayTooLarge&) {
    if (rows.count() == 1) throw;
    consume_rows(survivors, rows.take_front(rows.count() / 2), settled_before, worker);
    return consume_rows(survivors, std::move(rows), settled_before, worker);
  }
  consume_(worker, columns, rows.count());
}

std::vector<Array> PieceSink::decode(const Survivors& survivors, const RowMask& rows,
                                     std::uint64_t settled_before) const {
  RowGroupScan& group = *survivors.group;
  const ScanSpec& spec = *run_.spec;
  std::vector<Array> columns;
  columns.reserve(spec.output_schema->fields.size());
  // Codes keep their dictionaries alive, so only the first of very many columns have them.
  std::uint64_t dictionary_bytes = 0;
  for (const FieldReading& field : group.run().spec.outputs) {
    const bool has_room = dictionary_bytes / 2 <= run_.page_memory.limit();
    const BuildLimits limits{.expected_slots = rows.count(),
                             .max_bytes = 2 * run_.task_bytes,
                             .keeps_codes = has_room && !is_nested(field.type->id)};
    columns.push_back(field.is_stored() ? group.read_field(Stage::Output, field, rows,
                                                           survivors.held, settled_before, limits)
                                        : field.assemble_encoded({}, rows.count()));
    if (run_.memory && columns.back().type().id == TypeId::Dictionary) {
      dictionary_bytes += retained_bytes(columns.back().child());
    }
  }
  if (spec.has_row_numbers()) {
    MutableBuffer numbers;
    append_row_numbers(group, rows, numbers);
    columns.push_back(make_array(row_number_array(spec, std::move(numbers))));
  }
  return columns;
}

}  // namespace lamella::internal::scan
