#include "loader/row_source.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "arrow/type_traits.h"
#include "loader/digest.h"
#include "query/planned_query.h"
#include "query/result_metadata.h"
#include "scan/column/walk_cache.h"
#include "scan/run/row_numbering.h"
#include "sql/analysis.h"
#include "sql/sql_text.h"
#include "table/table_scan.h"

namespace lamella::internal::loader {
namespace {

/// What a row is taken to need for a column that its file does not store, such as a partition.
constexpr double kUnstoredColumnBytes = 16;
/// This holds the places of about a million pages.
constexpr std::uint64_t kMostWalkBytes = std::uint64_t{32} << 20;
constexpr std::uint64_t kMostDictionaryBytes = std::uint64_t{128} << 20;

query::LogicalQuery bound_query(const Dataset& dataset, const LoaderOptions& options) {
  // With rows that are chosen by number, a table's log leaves out no file. The rows then have the
  // same numbers here as in a deserialized copy of the dataset.
  const Scan asked = dataset.scan({.columns = options.columns,
                                   .where = options.where,
                                   .params = options.params,
                                   .rows = RowSelection()});
  const query::LogicalQuery& query = asked.planned().query;
  const ReadOptions& how = query.options();
  scan::TableView table = query.table()->resolved(how.int96_unit);
  const std::uint64_t limit = how.memory_limit.value_or(UINT64_MAX);
  table.walks = std::make_shared<const scan::WalkCache>(std::min(kMostWalkBytes, limit / 16),
                                                        std::min(kMostDictionaryBytes, limit / 8));
  return {std::make_shared<const table::Table>(std::move(table), how.int96_unit), how, query.rows(),
          query.stages()};
}

/// Each rank would read another time, and so cut shares that overlap the others'.
void refuse_clocks(const sql::ExprNode& condition) {
  const sql::ExprNode* clock = sql::find_node(condition, [](const sql::ExprNode& node) {
    return node.kind == sql::ExprNode::Kind::Call &&
           std::holds_alternative<Timestamp>(node.value.variant());
  });
  if (clock == nullptr) return;
  sql::fail_at(clock->location,
               "a loader's filter must pass the same rows in every process; give the time in "
               "place of {}()",
               clock->name);
}

sql::FieldPath origin_of_column(const query::LogicalQuery& query, std::size_t column) {
  sql::FieldPath path = {column};
  for (const query::QueryStage& stage : std::views::reverse(query.stages())) {
    if (!path.empty()) path = stage.input_path(std::move(path));
  }
  if (!path.empty() && path[0] >= query.table_schema().fields.size()) path.clear();
  return path;
}

void hash_file(const scan::FileSpec& file, Digest& digest) {
  digest.add(file.file.footer().bytes());
  if (!file.live) return;
  for (const RowRange deleted : file.live->positions().complement().ranges()) {
    digest.add(deleted.begin);
    digest.add(deleted.end);
  }
}

}  // namespace

RowSource::RowSource(const Dataset& dataset, const LoaderOptions& options)
    : query_(bound_query(dataset, options)) {
  for (const query::QueryStage& stage : query_.stages()) {
    for (const expr::BoundPtr& condition : stage.conditions)
      conditions_.push_back(condition->source);
  }
  for (const sql::NodePtr& condition : conditions_) refuse_clocks(*condition);
  const Scan model = query::make_scan(query_, false);
  const std::vector<Field>& fields = model.schema().fields;
  for (std::size_t i = 0; i < fields.size(); ++i) origins_.push_back(origin_of_column(query_, i));
  schema_ = std::make_shared<const Schema>(
      Schema{fields, query::taken_metadata(query_.table_schema(), fields, origins_)});
}

std::string RowSource::description() const {
  std::string text;
  for (const Field& field : schema_->fields)
    text += field.name + ' ' + to_string(field.type) + '\n';
  for (const sql::NodePtr& condition : conditions_) text += sql::sql_text(*condition) + '\n';
  return text;
}

Survey RowSource::survey() const {
  scan::TableRequest request;
  for (std::size_t i = 0; i < origins_.size(); ++i) {
    if (!origins_[i].empty()) request.columns.push_back({origins_[i], schema_->fields[i].name});
  }
  Survey survey;
  Digest digest;
  double bytes = 0;
  std::size_t last_file = SIZE_MAX;
  const auto visit = [&](scan::RowGroupScan& group) {
    const scan::FileSpec& file = group.run().spec;
    if (std::exchange(last_file, file.index) != file.index) hash_file(file, digest);
    const RowRange rows{scan::number_at(group, 0), scan::number_at(group, group.row_count())};
    double row_bytes = 0;
    for (std::size_t leaf = 0; leaf < file.leaves.size(); ++leaf) {
      row_bytes += group.bytes_per_row(leaf);
      survey.may_hide_bytes |=
          is_string_like(file.leaves[leaf].type->id) && !group.chunk(leaf).metadata().string_bytes;
    }
    const auto stored = std::ranges::count_if(file.outputs, &scan::FieldReading::is_stored);
    row_bytes += kUnstoredColumnBytes * static_cast<double>(origins_.size() - stored);
    bytes += row_bytes * static_cast<double>(rows.size());
    survey.row_groups.push_back(rows);
  };
  table::TableScan(query_.table(), request, options()).for_each_row_group(false, nullptr, visit);
  if (!survey.row_groups.empty()) {
    survey.row_bytes = bytes / static_cast<double>(survey.row_groups.back().end);
  }
  survey.hash = digest.value();
  return survey;
}

BatchReader RowSource::passing_row_numbers() const {
  ReadOptions how = options();
  how.batch_rows.reset();
  if (how.row_number_column.empty()) how.row_number_column = "row_number";
  query::LogicalQuery numbered(query_.table(), std::move(how));
  for (const sql::NodePtr& condition : conditions_) numbered.filter(condition);
  numbered.select_numbered({});
  return query::make_scan(std::move(numbered), false).batches();
}

BatchReader RowSource::read(std::vector<RowRange> ranges, const Context& run,
                            std::function<bool()> interrupted) const {
  ReadOptions how = options();
  how.batch_rows.reset();
  how.interrupted = std::move(interrupted);
  how.progress = nullptr;
  how.warn = nullptr;
  RowSelection rows = RowSelection::from_ranges(std::move(ranges), query_.table()->row_count());
  BatchReader reader =
      query::make_scan({query_.table(), std::move(how), std::move(rows), query_.stages()}, false)
          .batches();
  reader.context()->join(run);
  return reader;
}

}  // namespace lamella::internal::loader
