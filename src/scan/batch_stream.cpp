#include "scan/batch_stream.h"

#include <algorithm>
#include <utility>

#include "arrow/combine.h"
#include "base/fail.h"

namespace lamella::internal::scan {
namespace {

/// Leaves are first compared here, when the rows of several row groups may have run together.
Array assemble_in_row_groups(const FieldReading& field, BatchSink::Piece& piece,
                             const Scheduler& scheduler) {
  try {
    return field.assemble(std::span(piece.strands).subspan(field.first, field.count),
                          piece.row_count, &scheduler);
  } catch (CorruptData& error) {
    if (piece.first_row_group != piece.last_row_group) {
      fail<CorruptData>("{}, within row groups {} to {}", error.reason(), piece.first_row_group,
                        piece.last_row_group);
    }
    error.set_row_group(piece.first_row_group);
    throw;
  }
}

}  // namespace

BatchStream::BatchStream(std::shared_ptr<ScanRun> run)
    : run_(std::move(run)), sink_(*run_), pipeline_(*run_, sink_) {}

std::optional<Batch> BatchStream::next() {
  while (ready_.empty()) {
    if (!take_piece()) return std::nullopt;
  }
  const Batch& front = ready_.front();
  const std::size_t count = std::min(sink_.batch_rows(), front.row_count() - rows_returned_);
  Batch batch = front.slice(rows_returned_, count);
  rows_returned_ += count;
  if (rows_returned_ == front.row_count()) {
    ready_.pop_front();
    rows_returned_ = 0;
  }
  return batch;
}

bool BatchStream::take_piece() {
  std::optional<BatchSink::Piece> piece;
  pipeline_.run_until([&] {
    piece = sink_.pop();
    return piece || (sink_.is_empty() && pipeline_.is_finished());
  });
  if (!piece) return false;
  if (piece->failure) std::rethrow_exception(piece->failure);
  if (piece->row_count > 0) pieces_.push_back(assemble(*piece));
  if (piece->ends_batch) join_pieces();
  return true;
}

Batch BatchStream::assemble(BatchSink::Piece& piece) const {
  const ScanSpec& spec = *run_->spec;
  const std::vector<Field>& fields = spec.output_schema->fields;
  std::vector<Array> columns;
  columns.reserve(fields.size());
  const FileSpec& file = piece.file->spec;
  for (const FieldReading& field : file.outputs) {
    try {
      columns.push_back(assemble_in_row_groups(field, piece, run_->context->scheduler()));
    } catch (Error& error) {
      error.set_file(file.file.source().name());
      error.set_column(fields[columns.size()].name);
      throw;
    }
  }
  if (columns.size() < fields.size())
    columns.push_back(make_array(std::move(piece.strands.back()[0])));
  return {spec.output_schema, std::move(columns), piece.row_count};
}

void BatchStream::join_pieces() {
  const std::vector<Batch> pieces = std::exchange(pieces_, {});
  std::optional<Batch> joined;
  if (pieces.size() > 1) joined = join_batches(run_->spec->output_schema, pieces);
  if (joined) {
    ready_.push_back(std::move(*joined));
  } else {
    ready_.insert(ready_.end(), pieces.begin(), pieces.end());
  }
}

}  // namespace lamella::internal::scan
