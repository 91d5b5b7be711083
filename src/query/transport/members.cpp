// Where a type is likely to gain members, they are all bound by name, so that one which is not yet
// transferred fails to compile.
#include "query/transport/members.h"

#include <cstdint>
#include <utility>
#include <vector>

#include "lamella/option_table.h"

namespace lamella::internal::query::transport {

// The functions below are static, since `Wire` would not find them in an unnamed namespace.

static void transfer(Wire& wire, Type& type) {
  auto& [id, precision, scale, unit, timezone, fixed_size, index, ordered, children] = type;
  wire(id, precision, scale, unit, timezone, fixed_size, index, ordered, children);
}

static void transfer(Wire& wire, Field& field) {
  wire(field.name, field.nullable, field.metadata, field.type);
}

void transfer(Wire& wire, Schema& schema) { wire(schema.fields, schema.metadata); }

static void transfer(Wire& wire, RowSelection::Run& run) { wire(run.selected, run.length); }

void transfer(Wire& wire, RowSelection& rows) {
  std::vector<RowSelection::Run> runs = rows.runs();
  wire(runs);
  if (wire.is_reading()) rows = RowSelection::from_runs(runs);
}

void transfer(Wire& wire, io::StoredFile& file) { wire(file.location, file.size, file.version); }

/// Only the options that differ from their defaults are stored, which keeps a split small.
template <class Options>
static void transfer_options(Wire& wire, Options& options) {
  const Options defaults;
  for (const Option<Options>& option : option_table(options)) {
    if (option.group == OptionGroup::Table) continue;
    OptionValue value = option.get(options);
    if (wire.number(value != option.get(defaults)) == 0) continue;
    wire(value);
    if (wire.is_reading()) option.set(options, value);
  }
}

void transfer(Wire& wire, ReadOptions& options) {
  transfer_options(wire, options);
  transfer_options(wire, options.storage_options);
  transfer_options(wire, options.limits);
  wire(options.aad_prefix);
}

static void transfer(Wire& wire, Decimal& value) { wire(value.digits); }
static void transfer(Wire& wire, Blob& value) { wire(value.bytes); }
static void transfer(Wire& wire, Date& value) { wire(value.days); }
static void transfer(Wire& wire, Time& value) { wire(value.nanoseconds); }
static void transfer(Wire& wire, Timestamp& value) {
  wire(value.count, value.unit, value.is_local);
}
static void transfer(Wire& wire, Duration& value) { wire(value.count, value.unit); }

static void transfer(Wire& wire, Value& value) {
  Value::Variant variant = value.variant();
  wire(variant);
  if (wire.is_reading()) value = std::move(variant);
}

static void transfer(Wire& wire, sql::Location& location) {
  wire.shared_text(location.text);
  wire(location.offset);
}

static void transfer(Wire& wire, sql::Direction& direction) {
  wire(direction.descending, direction.nulls_first);
}

static void transfer(Wire& wire, sql::NodeLabel& label) {
  auto& [kind, location, comparison, value, type, name, position, interval, is_distinct, has_filter,
         directions, callback, subquery] = label;
  if (callback) fail<Unsupported>("a scan with a callback cannot be serialized");
  wire(kind, location, comparison, value, type, name, position, is_distinct, has_filter,
       directions);
  wire(interval.months, interval.days, interval.microseconds);
}

/// A chain of ANDs or ORs may be too deep a tree to recurse over.
static std::vector<sql::NodePtr> flat_operands(const sql::ExprNode& node) {
  if (node.kind != sql::ExprNode::Kind::And && node.kind != sql::ExprNode::Kind::Or)
    return node.operands;
  std::vector<sql::NodePtr> operands;
  for (const sql::ExprNode* operand : sql::chained_operands(node)) {
    operands.push_back(operand->shared_from_this());
  }
  return operands;
}

static void transfer(Wire& wire, sql::NodePtr& node) {
  if (wire.number(node != nullptr) == 0) return;
  sql::NodeLabel label = node ? static_cast<const sql::NodeLabel&>(*node) : sql::NodeLabel();
  std::vector<sql::NodePtr> operands = node ? flat_operands(*node) : std::vector<sql::NodePtr>();
  wire(label, operands);
  if (wire.is_reading()) node = sql::make_node(std::move(label), std::move(operands));
}

static void transfer(Wire& wire, Pick& pick) { wire(pick.count, pick.seed); }

static void transfer(Wire& wire, Ordering<sql::NodePtr>& key) {
  wire(key.value, key.descending, key.nulls_first);
}

void transfer(Wire& wire, StageSyntax& stage) {
  auto& [conditions, order, offset, limit, pick, outputs, is_grouped, calls, ranking, unnested,
         schema] = stage;
  wire(conditions, order, offset, limit, pick, outputs, is_grouped, calls, ranking, unnested,
       schema);
}

}  // namespace lamella::internal::query::transport
