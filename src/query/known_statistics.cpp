// What the footers in hand tell of a scan, for the planner of another engine.
#include <utility>

#include "base/fail.h"
#include "lamella/build.h"
#include "query/from_statistics.h"
#include "query/planned_query.h"

namespace lamella {

using namespace internal;
using namespace internal::query;

std::optional<std::uint64_t> Scan::known_count() const {
  const LogicalQuery& query = planned_->query;
  const QueryStage& stage = query.stages()[0];
  const bool has_every_row = query.stages().size() == 1 && !query.rows() &&
                             stage.conditions.empty() && !stage.has_offset_or_limit();
  const std::shared_ptr<const table::Table>& table = query.table();
  if (!has_every_row || !table || table->has_log() || !table->has_counts()) return std::nullopt;
  return table->row_count();
}

std::optional<Batch> Scan::known_bounds(std::size_t column) const {
  if (column >= schema().fields.size()) {
    fail<InvalidArgument>("there is no column {}; there are {}", column, schema().fields.size());
  }
  const LogicalQuery& query = planned_->query;
  if (!known_count()) return std::nullopt;
  const sql::FieldPath path = query.stages()[0].input_path({column});
  if (path.empty() || path[0] >= query.table_schema().fields.size()) return std::nullopt;
  using enum ColumnAggregate::Function;
  const std::optional<std::vector<Array>> found = aggregate_from_statistics(
      query.table(), {}, {{Min, path}, {Max, path}, {Count, path}}, query.options(), nullptr);
  if (!found) return std::nullopt;
  return batch_of({{"min", (*found)[0]}, {"max", (*found)[1]}, {"count", (*found)[2]}});
}

}  // namespace lamella
