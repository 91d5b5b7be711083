#include "scan/scan_spec.h"

#include <algorithm>
#include <map>
#include <utility>

#include "base/fail.h"
#include "format/bloom_filter.h"
#include "format/legacy_calendar.h"

namespace lamella {
namespace {

/// Beyond this, some member of a list of values passes any Bloom filter by chance.
constexpr std::size_t kMaxBloomProbes = 100'000;

void check_options(const ReadOptions& options) {
  if (options.batch_rows && (*options.batch_rows == 0 || *options.batch_rows > INT32_MAX)) {
    fail<InvalidArgument>("batch_rows must be from 1 to {}", INT32_MAX);
  }
  if (options.threads > 4096) fail<InvalidArgument>("threads must be at most 4096");
}

RowSelection rows_of(const ScanRequest& request, std::uint64_t row_count) {
  if (!request.rows) return RowSelection::all(row_count);
  RowSelection rows = request.rows->slice({0, row_count});
  if (rows.selected_count() != request.rows->selected_count()) {
    check_row_exists(request.rows->ranges().back().end - 1, row_count);
  }
  return rows;
}

std::optional<std::vector<std::uint64_t>> bloom_hashes(const ValueTest& test,
                                                       const ValueConverter& converter) {
  const auto values = test.passing_values();
  if (!values || values->size() > kMaxBloomProbes) return std::nullopt;
  std::vector<std::uint64_t> hashes;
  for (const std::string& value : *values) {
    const std::vector<std::string> forms = converter.stored_forms(value);
    if (forms.empty()) return std::nullopt;
    for (const std::string& form : forms) hashes.push_back(bloom::hash(bytes_of(form)));
  }
  return hashes;
}

/// Fills a spec's leaves, strands, outputs and steps.
class Resolver {
 public:
  explicit Resolver(ScanSpec& spec)
      : spec_(spec), file_(*spec.file), positions_(file_.leaves().size(), SIZE_MAX) {}

  void add_outputs(const std::vector<OutputColumn>& columns) {
    const std::shared_ptr<const Schema> schema = spec_.output_schema = output_schema(columns);
    for (std::size_t i = 0; i < columns.size(); ++i) {
      spec_.outputs.push_back(add_field(columns[i].path, field_type(schema, i)));
    }
    spec_.output_strand_count = spec_.strands.size();
    for (LeafReading& leaf : spec_.leaves) leaf.is_returned = true;
  }

  void add_steps(const Predicate& filter) {
    if (filter.kind == Predicate::Kind::Constant) return;
    const bool is_and = filter.kind == Predicate::Kind::And;
    for (const Predicate& operand : is_and ? std::span(filter.children) : std::span(&filter, 1)) {
      FilterStep step;
      step.root = add_node(operand, step);
      spec_.steps.push_back(std::move(step));
    }
    // The order in which they were typed must not matter, even between equals.
    std::ranges::stable_sort(spec_.steps, {}, [](const FilterStep& step) -> const std::string& {
      return step.root.predicate->text;
    });
  }

 private:
  [[noreturn]] void refuse(std::string_view column, const char* reason) const {
    Unsupported error(reason);
    error.set_file(file_.source().name());
    error.set_column(column);
    throw std::move(error);
  }

  const SchemaNode& node_at(const FieldPath& path) const {
    const SchemaNode* node = &file_.nodes()[path[0]];
    for (std::size_t i = 1; i < path.size(); ++i) node = &node->children[path[i]];
    return *node;
  }

  std::shared_ptr<const Schema> output_schema(const std::vector<OutputColumn>& columns) const {
    const Schema& table = *spec_.table;
    auto schema = std::make_shared<Schema>(Schema{.metadata = table.metadata});
    std::map<std::string_view, int> uses;
    for (const auto& [path, alias] : columns) ++uses[alias ? *alias : field_at(table, path).name];
    for (const auto& [path, alias] : columns) {
      Field& field = schema->fields.emplace_back(field_at(table, path));
      field.nullable |= node_at(path).levels.defined > 0;
      if (alias) {
        field.name = *alias;
      } else if (uses[field.name] > 1) {
        field.name = dotted_name(table, path);
      }
    }
    if (const std::string& name = spec_.options.row_number_column; !name.empty()) {
      if (uses.contains(name)) {
        fail<InvalidArgument>("row_number_column \"{}\" is already the name of a column", name);
      }
      schema->fields.push_back({.name = name, .type = {.id = TypeId::Int64}, .nullable = false});
    }
    return schema;
  }

  FieldStrands add_field(const FieldPath& path, const std::shared_ptr<const Type>& type) {
    const std::size_t first = spec_.strands.size();
    Strand open;
    add_strands(path, node_at(path), type, open);
    return {first, spec_.strands.size() - first};
  }

  /// `open` gathers the ancestors that no strand builds yet.
  void add_strands(const FieldPath& path, const SchemaNode& node,
                   const std::shared_ptr<const Type>& type, Strand& open) {
    open.parts.push_back({type, node.levels});
    if (node.is_leaf()) {
      open.leaf = add_leaf(node.leaf, *type);
      spec_.strands.push_back(std::exchange(open, {}));
    } else if (node.children.empty()) {
      refuse(dotted_name(*spec_.table, path), "a group has no fields");
    }
    for (std::size_t i = 0; i < node.children.size(); ++i) {
      add_strands(path, node.children[i], child_type(type, i), open);
    }
  }

  std::size_t add_leaf(std::size_t index, const Type& type) {
    if (positions_[index] != SIZE_MAX) return positions_[index];
    const LeafColumn& column = file_.leaves()[index];
    const SchemaElement& element = *column.element;
    const LogicalKind kind = element.logical.kind;
    if ((kind == LogicalKind::Time || kind == LogicalKind::Timestamp) && !element.logical.unit) {
      refuse(column.name, "the time unit is unknown");
    }
    const LegacyCalendar calendar = has_legacy_calendar(element, file_.footer().key_values())
                                        ? spec_.options.legacy_calendar
                                        : LegacyCalendar::Ignore;
    spec_.leaves.push_back({index, &column, &type, ValueConverter(element, type, calendar)});
    return positions_[index] = spec_.leaves.size() - 1;
  }

  FilterNode add_node(const Predicate& predicate, FilterStep& step) {
    FilterNode node{.predicate = &predicate};
    for (const Predicate& child : predicate.children)
      node.children.push_back(add_node(child, step));
    for (const FieldPath& path : predicate.fields) {
      const FieldStrands field = node.fields.emplace_back(
          add_field(path, {spec_.table, &field_at(*spec_.table, path).type}));
      for (const Strand& strand : std::span(spec_.strands).subspan(field.first, field.count)) {
        ++spec_.leaves[strand.leaf].test_count;
        step.may_fail |= spec_.leaves[strand.leaf].converter.may_refuse();
        if (std::ranges::count(step.leaves, strand.leaf) == 0) step.leaves.push_back(strand.leaf);
      }
    }
    if (predicate.test) {
      const std::size_t leaf = spec_.strands[node.fields[0].first].leaf;
      const bool is_exact = predicate.kind == Predicate::Kind::Column;
      node.test = spec_.tests.size();
      step.tests.push_back(node.test);
      spec_.tests.push_back({leaf, predicate.test.get(), is_exact && predicate.passes_null,
                             is_exact,
                             bloom_hashes(*predicate.test, spec_.leaves[leaf].converter)});
    }
    return node;
  }

  ScanSpec& spec_;
  const ParquetFile& file_;
  std::vector<std::size_t> positions_;  // in `spec_.leaves`, of each of the file's leaves
};

}  // namespace

ScanSpec::ScanSpec(std::shared_ptr<const ParquetFile> file, std::shared_ptr<const Schema> table,
                   const ScanRequest& request, ReadOptions options)
    : file(std::move(file)),
      table(std::move(table)),
      options(std::move(options)),
      opened_file(request.opened_file),
      rows(rows_of(request, this->file->footer().row_count())),
      offset(request.offset),
      limit(request.limit.value_or(UINT64_MAX)) {
  check_options(this->options);
  if (request.where) predicate = bind_filter(*request.where, *this->table);
  Resolver resolver(*this);
  resolver.add_outputs(request.columns);
  resolver.add_steps(predicate);
  if (limit == 0 || (steps.empty() && !predicate.value)) rows = rows.limit(0);
  if (steps.empty()) rows = rows.offset(std::exchange(offset, 0)).limit(limit);
}

bool ScanSpec::prunes_by(Pruning evidence) const {
  return std::ranges::count(options.pruning, evidence) > 0;
}

void check_row_exists(std::uint64_t row, std::uint64_t row_count) {
  if (row >= row_count) {
    fail<InvalidArgument>("row {} is asked for, but the table has {} rows", row, row_count);
  }
}

std::vector<OutputColumn> all_columns(const Schema& table) {
  std::vector<OutputColumn> columns;
  columns.reserve(table.fields.size());
  for (std::size_t i = 0; i < table.fields.size(); ++i) columns.push_back({{i}});
  return columns;
}

}  // namespace lamella
