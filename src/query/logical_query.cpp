#include "query/logical_query.h"

#include <algorithm>
#include <map>
#include <utility>

#include "arrow/type_traits.h"
#include "expr/binder.h"
#include "scan/spec/string_options.h"
#include "sql/analysis.h"
#include "variant/type.h"

namespace lamella::internal::query {
namespace {

/// Each stage adds to the depth of calls while the query runs.
constexpr std::size_t kMaxStages = 256;

/// Binds what a step says of a stage's result in terms of the stage's input, so that the step can
/// join the stage. The stage outlives the binder, and keeps its outputs and its schema.
class StageBinder {
 public:
  explicit StageBinder(const QueryStage& stage)
      : stage_(stage), shown_(*stage.schema), input_(*stage.input) {}

  /// A callback names its columns itself, so they must mean the same in the stage's input.
  bool can_absorb(const sql::ExprNode& node) const {
    const auto is_moved = [&](const std::string& name) {
      const sql::FieldPath shown = sql::resolve_name(shown_, name);
      return is_changed(shown[0]) || sql::resolve_name(input_, name) != stage_.input_path(shown);
    };
    return sql::find_node(node, [&](const sql::ExprNode& part) {
             return part.callback && std::ranges::any_of(part.callback->columns, is_moved);
           }) == nullptr;
  }

  /// Tells whether the expression computes with a column that the stage computes.
  bool builds_on_computed(const sql::ExprNode& node) const {
    return !sql::is_reference(node) &&
           reads(node, [&](std::size_t column) { return !stage_.outputs[column]->is_column(); });
  }

  expr::BoundPtr condition(const sql::NodePtr& node) const {
    return expr::bind_condition(*merged(node), input_);
  }

  /// Returns the bound value, and the field that the user is promised for it.
  std::pair<expr::BoundPtr, Field> value(const sql::NodePtr& node) const {
    const expr::BoundPtr shown = reads_changed(*node) ? expr::bind_value(*node, shown_) : nullptr;
    const bool is_output = shown && shown->is_column() && stage_.input_path(shown->path).empty();
    expr::BoundPtr value =
        is_output ? stage_.output(shown->path) : expr::bind_value(*merged(node), input_);
    Field field = expr::result_field(shown ? *shown : *value);
    if (is_output && shown->path.size() > 1) field.type = value->type();
    if (!shown && !sql::is_reference(*node) && value->source != node)
      field.name = sql::result_name(*node);
    return {std::move(value), std::move(field)};
  }

  Ranking ranking(const sql::NodePtr& row_number) const {
    return bind_ranking(*merged(row_number), input_);
  }

  BoundAggregate aggregate(const sql::NodePtr& call) const {
    if (!reads_changed(*call)) return bind_aggregate(*merged(call), input_);
    Metadata metadata = bind_aggregate(*call, shown_).metadata;
    BoundAggregate bound = bind_aggregate(*merged(call), input_);
    bound.metadata = std::move(metadata);
    return bound;
  }

 private:
  /// Tells whether a column of the result is anything but a column of the input under its own name.
  bool is_changed(std::size_t column) const {
    if (stage_.passes_through()) return false;
    const expr::BoundExpr& output = *stage_.outputs[column];
    return !output.is_column() || output.path.size() > 1 ||
           output.field.name != stage_.schema->fields[column].name;
  }

  template <class Test>
  bool reads(const sql::ExprNode& node, Test is_wanted) const {
    const auto names_one = [&](const sql::ExprNode& part) {
      return part.kind == sql::ExprNode::Kind::Column &&
             is_wanted(sql::resolve_reference(shown_, Expr(part.shared_from_this()))[0]);
    };
    return !stage_.passes_through() && sql::find_node(node, names_one) != nullptr;
  }

  /// An expression that reads a changed column is first checked against the result, so that its
  /// errors and its field speak of the columns as the user sees them.
  bool reads_changed(const sql::ExprNode& node) const {
    return reads(node, [&](std::size_t column) { return is_changed(column); });
  }

  /// Returns the syntax with each reference replaced by what it stands for in the input.
  sql::NodePtr merged(const sql::NodePtr& node) const {
    if (stage_.passes_through()) return node;
    return sql::rewrite(node, [&](const sql::ExprNode& part) -> sql::NodePtr {
      if (!sql::is_reference(part)) return nullptr;
      const sql::FieldPath shown = sql::resolve_reference(shown_, Expr(part.shared_from_this()));
      const sql::FieldPath path = stage_.input_path(shown);
      if (!path.empty()) return sql::reference_to(*stage_.input, path, part.location);
      const Type& type = stage_.schema->fields[shown[0]].type;
      return sql::member_at(in_place_of_column(stage_.outputs[shown[0]]->source, type), type,
                            std::span(shown).subspan(1));
    });
  }

  const QueryStage& stage_;
  sql::Scope shown_;
  sql::Scope input_;
};

void check_flat(const char* verb, const Field& key, const sql::Location& location) {
  if (variant::is_variant(key)) {
    sql::fail_at<Unsupported>(location, "a Variant needs a type here; cast it to {} by it", verb);
  }
  if (is_nested(value_type(key.type).id)) {
    sql::fail_at<Unsupported>(location, "cannot {} by \"{}\", which is {}", verb, key.name,
                              to_string(key.type));
  }
}

/// Two fields of one name from different structs are told apart by their paths.
void name_fields(const std::vector<ResultItem>& items, const Schema& input, Schema& output) {
  std::map<std::string, int> uses;
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (items[i].alias) output.fields[i].name = *items[i].alias;
    ++uses[output.fields[i].name];
  }
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (items[i].alias || items[i].value->kind != sql::ExprNode::Kind::Field) continue;
    if (uses[output.fields[i].name] > 1) {
      output.fields[i].name = sql::dotted_name(input, sql::path_of(*items[i].value));
    }
  }
}

}  // namespace

Ranking bind_ranking(const sql::ExprNode& row_number, const sql::Scope& scope) {
  const auto bind_key = [&](const char* verb, const sql::NodePtr& key) {
    expr::BoundPtr value = expr::bind_value(*key, scope);
    check_flat(verb, expr::result_field(*value), key->location);
    return value;
  };
  Ranking ranking{.source = row_number.shared_from_this()};
  for (const sql::NodePtr& key : row_number.arguments()) {
    ranking.keys.push_back(bind_key("partition", key));
  }
  for (const auto& [descending, nulls_first] : row_number.directions) {
    const sql::NodePtr& key = row_number.order_keys()[ranking.order.size()];
    ranking.order.push_back({bind_key("sort", key), descending, nulls_first});
  }
  return ranking;
}

expr::BoundPtr QueryStage::output(const sql::FieldPath& path) const {
  if (passes_through()) return expr::bind_value(*sql::reference_to(*input, path), *input);
  const expr::BoundPtr& whole = outputs[path[0]];
  if (path.size() == 1) return whole;
  return expr::bind_value(*sql::member_at(whole->source, whole->type(), std::span(path).subspan(1)),
                          *input);
}

sql::FieldPath QueryStage::input_path(sql::FieldPath path) const {
  if (passes_through()) return path;
  if (path[0] >= outputs.size() || !outputs[path[0]]->is_column()) return {};
  return expr::path_below(*outputs[path[0]], std::span(path).subspan(1));
}

std::vector<ResultItem> leading_columns(const Schema& schema, std::size_t count) {
  std::vector<ResultItem> items(count);
  for (std::size_t i = 0; i < count; ++i) items[i].value = sql::reference_to(schema, {i});
  return items;
}

sql::NodePtr in_place_of_column(const sql::NodePtr& value, const Type& type) {
  return is_integer(type.id) && sql::is_constant(*value) ? sql::make_cast(value, type) : value;
}

std::shared_ptr<const Schema> with_string_layout(std::shared_ptr<Schema> schema, Strings layout) {
  const std::shared_ptr<const Schema> changed =
      scan::with_string_options(schema, {.strings = layout});
  for (std::size_t i = 0; changed != schema && i < schema->fields.size(); ++i) {
    if (!is_nested(schema->fields[i].type.id)) schema->fields[i] = changed->fields[i];
  }
  return schema;
}

std::string unused_name(const Schema& schema, const std::string& name) {
  std::string candidate = name;
  for (int number = 1; std::ranges::count(schema.fields, candidate, &Field::name) != 0; ++number) {
    candidate = name + "_" + std::to_string(number);
  }
  return candidate;
}

LogicalQuery::LogicalQuery(std::shared_ptr<const table::Table> table, ReadOptions options,
                           std::optional<RowSelection> rows)
    : table_(std::move(table)),
      options_(std::move(options)),
      rows_(std::move(rows)),
      table_schema_(table_->schema(options_)) {
  begin_first_stage();
}

LogicalQuery::LogicalQuery(std::shared_ptr<const table::BatchTable> table, ReadOptions options,
                           std::optional<RowSelection> rows)
    : batch_table_(std::move(table)),
      options_(std::move(options)),
      rows_(std::move(rows)),
      table_schema_(scan::with_string_options(batch_table_->schema(), options_)) {
  begin_first_stage();
}

LogicalQuery::LogicalQuery(std::vector<LogicalQuery> branches, Schema schema, ReadOptions options)
    : branches_(std::make_shared<const std::vector<LogicalQuery>>(std::move(branches))),
      options_(std::move(options)),
      table_schema_(std::make_shared<const Schema>(std::move(schema))) {
  for (const LogicalQuery& branch : *branches_) {
    branch_stages_ = std::max(branch_stages_, branch.branch_stages_ + branch.stages_.size());
  }
  options_.row_number_column.clear();
  begin_first_stage();
}

LogicalQuery LogicalQuery::with_stages(std::vector<QueryStage> stages) const {
  LogicalQuery changed = *this;
  changed.stages_ = std::move(stages);
  return changed;
}

std::span<const LogicalQuery> LogicalQuery::branches() const {
  return branches_ ? std::span(*branches_) : std::span<const LogicalQuery>();
}

void LogicalQuery::begin_first_stage() {
  std::shared_ptr<const Schema> input = table_schema_;
  if (!options_.row_number_column.empty()) {
    auto numbered = std::make_shared<Schema>(*input);
    numbered->fields.push_back(
        {unused_name(*input, options_.row_number_column), {.id = TypeId::Int64}, false});
    input = std::move(numbered);
  }
  stages_.push_back({.input = input, .schema = input});
}

LogicalQuery::LogicalQuery(std::shared_ptr<const table::Table> table, ReadOptions options,
                           std::optional<RowSelection> rows, std::vector<QueryStage> stages)
    : table_(std::move(table)),
      options_(std::move(options)),
      rows_(std::move(rows)),
      table_schema_(table_->schema(options_)),
      stages_(std::move(stages)) {}

void LogicalQuery::begin_stage() {
  if (branch_stages_ + stages_.size() >= kMaxStages) {
    fail<InvalidArgument>("a query has more than {} steps that cannot be merged", kMaxStages);
  }
  stages_.push_back({.input = schema(), .schema = schema()});
}

void LogicalQuery::end_stage_with(std::vector<Field> fields) {
  QueryStage& stage = stages_.back();
  for (std::size_t i = 0; stage.passes_through() && i < stage.input->fields.size(); ++i) {
    stage.outputs.push_back(stage.output({i}));
  }
  auto longer = std::make_shared<Schema>(*stage.schema);
  for (Field& field : fields) {
    field.name = unused_name(*longer, field.name);
    longer->fields.push_back(std::move(field));
  }
  stage.schema = std::move(longer);
  begin_stage();
}

void LogicalQuery::make_room_for(std::span<const sql::NodePtr> nodes) {
  const StageBinder binder(stages_.back());
  const auto fits = [&](const sql::NodePtr& node) { return binder.can_absorb(*node); };
  if (!std::ranges::all_of(nodes, fits)) begin_stage();
}

void LogicalQuery::filter(const sql::NodePtr& typed) {
  const sql::NodePtr condition = sql::clarified(typed, *schema());
  stages_.back().has_offset_or_limit() ? begin_stage() : make_room_for({&condition, 1});
  stages_.back().conditions.push_back(StageBinder(stages_.back()).condition(condition));
  // Rows that are chosen or shown by number count every file, and a subquery has no answer yet.
  if (!table_ || stages_.size() > 1 || rows_ || !options_.row_number_column.empty()) return;
  const expr::BoundPtr& bound = stages_[0].conditions.back();
  const auto is_subquery = [](const sql::ExprNode& node) { return node.subquery != nullptr; };
  if (table_->has_log() && sql::find_node(*bound->source, is_subquery) == nullptr) {
    table_ = table::Table::narrowed(table_, bound, options_);
  }
}

void LogicalQuery::select(const std::vector<ResultItem>& items) {
  // Expressions put into expressions again and again would grow without bound.
  const auto needs_stage = [binder = StageBinder(stages_.back())](const ResultItem& item) {
    return binder.builds_on_computed(*item.value) || !binder.can_absorb(*item.value);
  };
  if (std::ranges::any_of(items, needs_stage)) begin_stage();

  const StageBinder binder(stages_.back());
  auto output = std::make_shared<Schema>(Schema{.metadata = schema()->metadata});
  std::vector<expr::BoundPtr> outputs;
  for (const ResultItem& item : items) {
    auto [value, field] = binder.value(item.value);
    outputs.push_back(std::move(value));
    output->fields.push_back(std::move(field));
    // Metadata such as that of pandas describes the stored columns.
    if (!sql::is_reference(*item.value)) output->metadata.clear();
  }
  name_fields(items, *schema(), *output);
  stages_.back().outputs = std::move(outputs);
  stages_.back().schema = with_string_layout(std::move(output), options_.strings);
}

void LogicalQuery::select_numbered(std::vector<ResultItem> items) {
  const std::string& name = options_.row_number_column;
  const sql::FieldPath numbers = {table_schema_->fields.size()};
  const auto is_numbers = [&](const ResultItem& item) {
    return sql::path_of(*item.value) == numbers;
  };
  if (!name.empty() && std::ranges::none_of(items, is_numbers)) {
    for (const ResultItem& item : items) {
      if (item.alias.value_or(sql::result_name(*item.value)) == name) {
        fail<InvalidArgument>("row_number_column \"{}\" is already the name of a column", name);
      }
    }
    items.push_back({sql::reference_to(*schema(), numbers), name});
  }
  select(items);
}

void LogicalQuery::group(const std::vector<sql::NodePtr>& keys,
                         const std::vector<sql::NodePtr>& calls) {
  make_room_for(keys);
  make_room_for(calls);
  QueryStage& stage = stages_.back();
  const StageBinder binder(stage);
  auto groups = std::make_shared<Schema>();
  std::map<std::string, int> last_numbers;  // of each name that is taken
  const auto take_name = [&](const std::string& name) {
    std::string candidate = name;
    while (!last_numbers.emplace(candidate, 0).second) {
      candidate = name + "_" + std::to_string(++last_numbers[name]);
    }
    return candidate;
  };
  std::vector<expr::BoundPtr> outputs;
  for (const sql::NodePtr& key : keys) {
    auto [value, field] = binder.value(key);
    // Groups are told apart by their bytes, which for equal Variants are equal only in normal form.
    if (variant::is_variant(field)) {
      value = binder.value(sql::make_call("variant_normalize", {key}, key->location)).first;
      field.metadata = value->field.metadata;
    }
    // Operators compute the merged expressions, whose types can be narrower: a column of nothing
    // but NULL is an INTEGER, while the expression that made it has no type.
    field.type = aggregate::group_key_type(value->is_column() ? field.type : value->type());
    field.name = take_name(field.name);
    field.nullable = true;
    groups->fields.push_back(std::move(field));
    outputs.push_back(std::move(value));
  }
  for (const sql::NodePtr& call : calls) {
    const BoundAggregate& bound = stage.calls.emplace_back(binder.aggregate(call));
    groups->fields.push_back({.name = take_name(sql::result_name(*call)),
                              .type = bound.type,
                              .metadata = bound.metadata});
  }
  stage.outputs = std::move(outputs);
  stage.is_grouped = true;
  stage.schema = std::move(groups);
  begin_stage();
}

void LogicalQuery::rank(const sql::NodePtr& row_number) {
  if (stages_.back().has_offset_or_limit() || !stages_.back().order.empty()) begin_stage();
  stages_.back().ranking = StageBinder(stages_.back()).ranking(row_number);
  end_stage_with({{sql::result_name(*row_number), {.id = TypeId::Int64}, false}});
}

void LogicalQuery::unnest(const std::vector<sql::NodePtr>& calls) {
  std::vector<Field> elements;
  for (const sql::NodePtr& call : calls) {
    auto [lists, field] = StageBinder(stages_.back()).value(call->operands[0]);
    if (!is_list_like(field.type.id) || field.type.id == TypeId::Map) {
      sql::fail_at(call->location, "unnest() needs a list, but \"{}\" is {}{}", field.name,
                   to_string(field.type),
                   field.type.id == TypeId::Map ? "; unnest its map_keys() and map_values()" : "");
    }
    Field& element = elements.emplace_back(field.type.children[0]);
    element.name = sql::result_name(*call);
    element.nullable = true;
    stages_.back().unnested.push_back(std::move(lists));
  }
  end_stage_with(std::move(elements));
}

void LogicalQuery::distinct() {
  const std::size_t count = schema()->fields.size();
  if (count == 0) return limit(1, 0);
  std::vector<sql::NodePtr> keys;
  for (ResultItem& item : leading_columns(*schema(), count)) keys.push_back(std::move(item.value));
  group(keys, {});
  std::vector<ResultItem> items = leading_columns(*schema(), count);
  for (std::size_t i = 0; i < count; ++i) items[i].alias = keys[i]->name;
  select(items);
}

void LogicalQuery::order_by(const std::vector<Ordering<sql::NodePtr>>& keys) {
  std::vector<sql::NodePtr> values(keys.size());
  std::ranges::transform(keys, values.begin(), &Ordering<sql::NodePtr>::value);
  stages_.back().has_offset_or_limit() ? begin_stage() : make_room_for(values);
  const StageBinder binder(stages_.back());
  std::vector<Ordering<expr::BoundPtr>> bound;
  for (const auto& [key, descending, nulls_first] : keys) {
    auto [value, field] = binder.value(key);
    check_flat("sort", field, key->location);
    bound.push_back({std::move(value), descending, nulls_first});
  }
  // An earlier order survives among the rows that tie in this one.
  std::vector<Ordering<expr::BoundPtr>>& order = stages_.back().order;
  order.insert(order.begin(), bound.begin(), bound.end());
}

void LogicalQuery::limit(std::optional<std::uint64_t> count, std::uint64_t offset) {
  QueryStage& stage = stages_.back();
  if (stage.limit) {
    count = std::min(count.value_or(UINT64_MAX), *stage.limit - std::min(*stage.limit, offset));
  }
  stage.limit = count;
  stage.offset += std::min(offset, UINT64_MAX - stage.offset);
}

}  // namespace lamella::internal::query
