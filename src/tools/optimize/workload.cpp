#include "tools/optimize/workload.h"

#include <array>
#include <unordered_set>
#include <utility>

#include "base/bytes.h"
#include "base/interruption.h"
#include "expr/binder.h"
#include "format/covering.h"
#include "sql/analysis.h"
#include "sql/parser.h"
#include "table/table_scan.h"
#include "tools/optimize/row_digest.h"

namespace lamella::internal::tools {
namespace {

/// A pattern such as '%x%' rules out no range of strings. Any test that rules out some, rules out
/// one at either end.
bool is_judged_by_bounds(const filter::ValueTest& test, const Type& type) {
  if (!is_string_like(type.id)) return true;
  const auto rules_out = [&](std::string_view low, std::string_view high) {
    const std::array<StringView, 2 + (kPadding / sizeof(StringView))> bounds = {
        StringView::of(low, 0, 0), StringView::of(high, 0, 0)};
    return test.judge({bounds.data(), 2}) == filter::Verdict::Never;
  };
  return rules_out("\x01x", "\x01y") || rules_out("\xfex", "\xfey");
}

class Profiler {
 public:
  Profiler(std::shared_ptr<const table::Table> table, const ReadOptions& options)
      : table_(std::move(table)), options_(options), schema_(*table_->schema(options)) {}

  FilterProfile profile(const std::string& filter) {
    const sql::NodePtr typed = sql::parse_expression(filter, {}, &options_.limits);
    const expr::BoundPtr where = expr::bind_condition(*sql::clarified(typed, schema_), schema_);
    const table::TableScan rows(table_, {.where = where}, options_);
    FilterProfile profile{.text = filter, .rows_passed = rows.count()};
    add_conditions(rows.spec()->predicate, true, profile.conditions);
    return profile;
  }

 private:
  void add_conditions(const expr::Predicate& predicate, bool is_required,
                      std::vector<Condition>& out) {
    for (const expr::Predicate& child : predicate.children) {
      add_conditions(child, is_required && predicate.kind == expr::Predicate::Kind::And, out);
    }
    if (predicate.box && !predicate.passes_outside) out.push_back(of_box(predicate, is_required));
    if (predicate.test == nullptr) return;
    const sql::FieldPath& path = predicate.fields[0];
    const Field field = sql::projected_field(schema_, path);
    const bool is_list = predicate.kind == expr::Predicate::Kind::General;
    const Type& type = value_type(is_list ? field.type.children[0].type : field.type);
    const auto sought = predicate.test->passing_values();
    Condition condition{
        .column = sql::dotted_name(schema_, path),
        .is_required = is_required,
        .is_lookup = sought && !sought->empty() && !predicate.passes_null &&
                     type.id != TypeId::Boolean && type.id != TypeId::Float16,
        .favours_order = !is_nested(field.type.id) && is_judged_by_bounds(*predicate.test, type)};
    measure(predicate, condition);
    out.push_back(std::move(condition));
  }

  Condition of_box(const expr::Predicate& predicate, bool is_required) const {
    const sql::FieldPath& path = predicate.fields[0];
    Condition condition{.column = sql::dotted_name(schema_, path),
                        .is_required = is_required,
                        .favours_order = is_geometry(sql::field_at(schema_, path))};
    const auto covering = format::find_covering(schema_, condition.column);
    condition.skips_only_row_groups = !covering || !covering->holds_for(predicate.box->edges);
    measure(predicate, condition);
    return condition;
  }

  void measure(const expr::Predicate& leaf, Condition& condition) const {
    const scan::TableRequest request{.where = leaf.condition};
    condition.rows_passed = table::TableScan(table_, request, options_).count();
    ReadOptions by_bounds = options_;
    by_bounds.pruning = {Pruning::Statistics, Pruning::PageIndex};
    scan::ScanRecorder recorder;
    table::TableScan(table_, request, by_bounds).plan(&recorder);
    condition.rows_in_bounds = recorder.report().rows_after_pruning;
    condition.distinct_values = count_distinct(leaf.fields[0]);
  }

  std::uint64_t count_distinct(const sql::FieldPath& path) const {
    std::unordered_set<std::uint64_t> seen;
    const table::TableScan column(table_, {.columns = {scan::TableColumn{path}}}, options_);
    for (const Batch& batch : column.batches()) {
      const Array& values = batch.columns()[0];
      for (const std::uint64_t hash :
           hash_values(is_list_like(values.type().id) ? values.child() : values)) {
        seen.insert(hash);
        if (seen.size() > kFewValues) return seen.size();
      }
    }
    return seen.size();
  }

  std::shared_ptr<const table::Table> table_;
  const ReadOptions& options_;
  const Schema schema_;
};

}  // namespace

FilterProfile profile_filter(const std::shared_ptr<const table::Table>& table,
                             const ReadOptions& options, const std::string& filter) {
  const InterruptionScope scope(options.interrupted);
  return Profiler(table, options).profile(filter);
}

}  // namespace lamella::internal::tools
