#include "tools/optimize/workload.h"

#include <array>
#include <unordered_set>

#include "base/bytes.h"
#include "expr/predicate.h"
#include "lamella/error.h"
#include "tools/optimize/row_digest.h"

namespace lamella::tools {
namespace {

/// A pattern such as '%x%' rules out no range of strings. Any test that rules out some, rules out
/// one at either end.
bool is_judged_by_bounds(const ValueTest& test, const Type& type) {
  if (!is_string_like(type.id)) return true;
  const auto rules_out = [&](std::string_view low, std::string_view high) {
    const std::array<StringView, 2 + (kPadding / sizeof(StringView))> bounds = {
        StringView::of(low, 0, 0), StringView::of(high, 0, 0)};
    return test.judge({bounds.data(), 2}) == Verdict::Never;
  };
  return rules_out("\x01x", "\x01y") || rules_out("\xfex", "\xfey");
}

class Profiler {
 public:
  Profiler(const Dataset& table, const std::string& filter)
      : table_(table), filter_(filter), schema_(table.schema()) {}

  FilterProfile profile() {
    FilterProfile profile{.text = filter_, .rows_passed = table_.scan({.where = filter_}).count()};
    add_conditions(bind_filter(sql(filter_), schema_), true, profile.conditions);
    return profile;
  }

 private:
  void add_conditions(const Predicate& predicate, bool is_required, std::vector<Condition>& out) {
    for (const Predicate& child : predicate.children) {
      add_conditions(child, is_required && predicate.kind == Predicate::Kind::And, out);
    }
    if (predicate.test == nullptr) return;
    const FieldPath& path = predicate.fields[0];
    const Field& field = field_at(schema_, path);
    const bool is_list = predicate.kind == Predicate::Kind::General;
    const Type& type = value_type(is_list ? field.type.children[0].type : field.type);
    const auto sought = predicate.test->passing_values();
    Condition condition{
        .column = dotted_name(schema_, path),
        .is_required = is_required,
        .is_lookup = sought && !sought->empty() && !predicate.passes_null &&
                     type.id != TypeId::Boolean && type.id != TypeId::Float16,
        .favours_order = !is_nested(field.type.id) && is_judged_by_bounds(*predicate.test, type)};
    measure(filter_for(predicate), condition);
    out.push_back(std::move(condition));
  }

  /// A long predicate's text is cut short, and then the whole filter must stand in for it.
  const std::string& filter_for(const Predicate& predicate) const {
    try {
      bind_filter(sql(predicate.text), schema_);
      return predicate.text;
    } catch (const InvalidArgument&) {
      return filter_;
    }
  }

  void measure(const std::string& text, Condition& condition) const {
    const ScanOptions what{.columns = std::vector<std::string>(), .where = text};
    ReadOptions by_bounds = table_.options();
    by_bounds.pruning = {Pruning::Statistics, Pruning::PageIndex};
    condition.rows_passed = table_.scan(what).count();
    condition.rows_in_bounds = table_.scan(what, by_bounds).explain(false).rows_after_pruning;
    condition.distinct_values = count_distinct(condition.column);
  }

  std::uint64_t count_distinct(const std::string& column) const {
    std::unordered_set<std::uint64_t> seen;
    for (const Batch& batch : table_.scan({.columns = {column}}).batches()) {
      const Array& values = batch.columns()[0];
      for (const std::uint64_t hash :
           hash_values(is_list_like(values.type().id) ? values.child() : values)) {
        seen.insert(hash);
        if (seen.size() > kFewValues) return seen.size();
      }
    }
    return seen.size();
  }

  const Dataset& table_;
  const std::string& filter_;
  const Schema schema_;
};

}  // namespace

FilterProfile profile_filter(const Dataset& table, const std::string& filter) {
  return Profiler(table, filter).profile();
}

}  // namespace lamella::tools
