#include "tools/optimize/workload.h"

#include <array>
#include <unordered_set>
#include <utility>

#include "base/bytes.h"
#include "base/interruption.h"
#include "expr/binder.h"
#include "expr/variant_uses.h"
#include "format/covering.h"
#include "sql/analysis.h"
#include "sql/parser.h"
#include "table/table_scan.h"
#include "tools/optimize/row_digest.h"
#include "variant/type.h"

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

/// Returns whether a test looks for particular values, and a Bloom filter can hold them.
bool is_lookup(const expr::Predicate& predicate, const Type& type) {
  const auto sought = predicate.test->passing_values();
  return sought && !sought->empty() && !predicate.passes_null && type.id != TypeId::Boolean &&
         type.id != TypeId::Float16;
}

/// Returns the flat values of a column, of its lists, or of the one extraction that it stands for.
Array flat_values(const Array& column) {
  if (is_list_like(column.type().id)) return column.child();
  if (column.type().id != TypeId::Struct) return column;
  const Array extracted = column.child(0);
  return extracted.child(*variant::find_child(extracted.type(), variant::kTypedName));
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
    if (predicate.shredded) return add_variant_path(predicate, is_required, out);
    if (predicate.test == nullptr) return;
    const sql::FieldPath& path = predicate.fields[0];
    const Field field = sql::projected_field(schema_, path);
    const bool is_list = predicate.kind == expr::Predicate::Kind::General;
    const Type& type = value_type(is_list ? field.type.children[0].type : field.type);
    Condition condition{
        .column = sql::dotted_name(schema_, path),
        .is_required = is_required,
        .is_lookup = is_lookup(predicate, type),
        .favours_order = !is_nested(field.type.id) && is_judged_by_bounds(*predicate.test, type)};
    measure(predicate, condition);
    out.push_back(std::move(condition));
  }

  void add_variant_path(const expr::Predicate& predicate, bool is_required,
                        std::vector<Condition>& out) const {
    const variant::Extraction& extraction = predicate.shredded->path.extraction;
    const expr::Predicate& on_leaf = predicate.shredded->on_leaf;
    Condition condition{.column = sql::dotted_name(schema_, predicate.fields[0]),
                        .is_required = is_required,
                        .is_lookup = is_lookup(on_leaf, *extraction.leaf),
                        .favours_order = !extraction.steps.empty() &&
                                         is_judged_by_bounds(*on_leaf.test, *extraction.leaf),
                        .is_variant_path = !extraction.steps.empty()};
    for (const variant::Step& step : extraction.steps) {
      if (step.index) return;
      condition.column += '.' + step.key;
    }
    measure(predicate, condition);
    // Values of another type than the cast's are all null here, and their leaf would not prune.
    if (condition.distinct_values > 1) out.push_back(std::move(condition));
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
    scan::TableColumn column{leaf.fields[0]};
    if (leaf.shredded) column.extractions = {leaf.shredded->path.extraction};
    condition.distinct_values = count_distinct(column);
  }

  std::uint64_t count_distinct(const scan::TableColumn& column) const {
    std::unordered_set<std::uint64_t> seen;
    const table::TableScan values(table_, {.columns = {column}}, options_);
    for (const Batch& batch : values.batches()) {
      for (const std::uint64_t hash : hash_values(flat_values(batch.columns()[0]))) {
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
