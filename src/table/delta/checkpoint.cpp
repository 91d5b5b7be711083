#include "table/delta/checkpoint.h"

#include <algorithm>
#include <array>
#include <span>
#include <utility>

#include "arrow/type_traits.h"
#include "base/fail.h"
#include "base/thread_pool.h"
#include "expr/binder.h"
#include "expr/bound/conditions.h"
#include "table/lake/read_rows.h"

namespace lamella::internal::table::delta {
namespace {

using Names = std::vector<std::string_view>;

constexpr std::size_t kCheckpointBatchRows = 16'384;
constexpr std::size_t kActionsPerTask = 1024;

std::optional<sql::FieldPath> find_path(const Schema& schema, const Names& names) {
  sql::FieldPath path;
  const Field* parent = nullptr;
  for (const std::string_view name : names) {
    if (parent != nullptr && parent->type.id != TypeId::Struct) return std::nullopt;
    const std::vector<Field>& fields = parent != nullptr ? parent->type.children : schema.fields;
    const auto found = std::ranges::find(fields, name, &Field::name);
    if (found == fields.end()) return std::nullopt;
    path.push_back(found - fields.begin());
    parent = &*found;
  }
  return path;
}

/// Returns a string, or an empty one for a null or a column that the checkpoint lacks.
std::string_view text_at(const std::optional<Array>& texts, std::size_t row) {
  if (!texts || texts->is_null(row)) return {};
  if (!is_string_like(value_type(texts->type()).id)) {
    fail<CorruptData>("the checkpoint has {} where a string belongs", to_string(texts->type()));
  }
  return texts->bytes(row);
}

JsonValue to_json(const Array& values, std::size_t row) {
  const Type& type = values.type();
  if (values.is_null(row)) return {};
  if (is_string_like(value_type(type).id)) return JsonValue::string(values.bytes(row));
  if (!is_nested(type.id)) {
    const std::optional<std::uint64_t> count = count_at(values, row);
    return count ? JsonValue{.text = std::to_string(*count)} : JsonValue();
  }
  if (type.id == TypeId::Struct) {
    JsonValue object = JsonValue::object();
    for (std::size_t i = 0; i < type.children.size(); ++i) {
      object.items.emplace_back(to_json(values.child(i), row)).key = type.children[i].name;
    }
    return object;
  }
  const bool is_map = type.id == TypeId::Map;
  JsonValue items = is_map ? JsonValue::object() : JsonValue::array();
  const Array elements = values.child();
  for (auto [i, end] = values.elements(row); i < end; ++i) {
    items.items.push_back(to_json(is_map ? elements.child(1) : elements, i));
    if (is_map) items.items.back().key = text_at(elements.child(0), i);
  }
  return items;
}

/// The column `partitionValues` of one batch.
class PartitionMaps {
 public:
  explicit PartitionMaps(std::optional<Array> maps) : maps_(std::move(maps)) {
    if (!maps_) return;
    if (maps_->type().id != TypeId::Map) fail<CorruptData>("partitionValues is not a map");
    keys_ = maps_->child().child(0);
    values_ = maps_->child().child(1);
  }

  void tell(std::size_t row, AddEvidence& evidence) const {
    if (!maps_) return;
    for (auto [i, end] = maps_->elements(row); i < end; ++i) {
      evidence.set_partition_value(text_at(keys_, i), text_at(values_, i));
    }
  }

 private:
  std::optional<Array> maps_;
  std::optional<Array> keys_;
  std::optional<Array> values_;
};

/// Returns the names of a field's entry in one of the parsed statistics, such as "minValues".
Names statistic_names(std::string_view statistic, const Definition& table,
                      const sql::FieldPath& path) {
  Names names = {"stats_parsed", statistic};
  const std::vector<scan::FieldMapping>* siblings = &table.columns.mapping->columns;
  for (const std::size_t position : path) {
    names.emplace_back((*siblings)[position].names[0]);
    siblings = &(*siblings)[position].children;
  }
  return names;
}

}  // namespace

/// Some fields of the add actions, any of which a checkpoint may lack.
class CheckpointFile::Projection {
 public:
  /// A field's position among the columns that are scanned, if the checkpoint has it.
  using Slot = std::optional<std::size_t>;

  explicit Projection(const Schema& schema) : schema_(schema) {}

  Slot add(Names names) {
    names.insert(names.begin(), "add");
    const std::optional<sql::FieldPath> path = find_path(schema_, names);
    if (!path) return std::nullopt;
    const auto found = std::ranges::find(columns_, *path, &scan::TableColumn::path);
    if (found != columns_.end()) return found - columns_.begin();
    columns_.push_back({*path, std::to_string(columns_.size())});
    return columns_.size() - 1;
  }

  Slot add_partition_values(const Definition& table) {
    if (table.partitions.empty()) return std::nullopt;
    const Slot slot = add({"partitionValues"});
    if (!slot) fail<CorruptData>("the checkpoint has no partitionValues");
    return slot;
  }

  const std::vector<scan::TableColumn>& columns() const { return columns_; }

  static std::optional<Array> in(const Batch& batch, Slot slot) {
    return slot ? std::optional(batch.columns()[*slot]) : std::nullopt;
  }

 private:
  const Schema& schema_;
  std::vector<scan::TableColumn> columns_;
};

CheckpointFile::CheckpointFile(const lake::TableStorage& storage, scan::TableFile file,
                               const ReadOptions& options, unsigned threads)
    : storage_(storage), options_(lake::inner_options(options)), file_(std::move(file)) {
  options_.threads = threads;
  options_.batch_rows = kCheckpointBatchRows;
  // Only bounds hold dates and times here, and early ones are not used.
  options_.legacy_calendar = LegacyCalendar::Ignore;
  options_.int96_unit = TimeUnit::Micro;
  schema_ = file_.file->schema(options_.int96_unit);
}

/// Returns null if the checkpoint has no column for this kind of action.
expr::BoundPtr CheckpointFile::is_present(Kind kind) const {
  const std::optional<sql::FieldPath> path = find_path(*schema_, {kind.name, kind.member});
  if (!path) return nullptr;
  return expr::bind_condition(Expr(sql::reference_to(*schema_, *path)).is_not_null().node(),
                              *schema_);
}

std::vector<std::vector<JsonValue>> CheckpointFile::find_actions(
    std::initializer_list<Kind> kinds) const {
  std::vector<std::vector<JsonValue>> actions(kinds.size());
  std::vector<const Kind*> scanned;
  std::vector<expr::BoundPtr> conditions;
  scan::TableRequest request;
  for (const Kind& kind : kinds) {
    expr::BoundPtr condition = is_present(kind);
    if (!condition) continue;
    scanned.push_back(&kind);
    conditions.push_back(std::move(condition));
    request.columns.push_back({*find_path(*schema_, {kind.name})});
  }
  if (scanned.empty()) return actions;
  request.where = expr::any_of(*conditions[0]->source, conditions);
  file_.file->naming_errors([&] {
    lake::for_each_batch(file_, {schema_}, request, options_, [&](const Batch& batch) {
      for (std::size_t column = 0; column < scanned.size(); ++column) {
        for (std::size_t row = 0; row < batch.row_count(); ++row) {
          JsonValue action = to_json(batch.columns()[column], row);
          if (std::as_const(action)[scanned[column]->member].is_null()) continue;
          actions[scanned[column] - kinds.begin()].push_back(std::move(action));
        }
      }
    });
  });
  return actions;
}

/// Returns the rows of the add actions that the filter leaves, and counts them all.
RowSelection CheckpointFile::judge_files(const Definition& table, const lake::FileFilter& filter,
                                         std::uint64_t& count) const {
  Projection fields(*schema_);
  const Projection::Slot partitions = fields.add_partition_values(table);
  Projection::Slot json;
  Projection::Slot record_count;
  std::vector<std::array<Projection::Slot, 3>> statistics(filter.tests().size());
  for (const lake::FieldTest& test : filter.tests()) {
    if (table.find_partition(test.path())) continue;
    json = fields.add({"stats"});
    record_count = fields.add({"stats_parsed", "numRecords"});
    statistics[test.position] = {fields.add(statistic_names("minValues", table, test.path())),
                                 fields.add(statistic_names("maxValues", table, test.path())),
                                 fields.add(statistic_names("nullCount", table, test.path()))};
  }

  std::vector<std::uint64_t> survivors;
  const scan::TableRequest request{.columns = fields.columns(),
                                   .where = is_present({"add", "path"}),
                                   .row_number_column = "row"};
  lake::for_each_batch(file_, {schema_}, request, options_, [&](const Batch& batch) {
    const PartitionMaps maps(Projection::in(batch, partitions));
    const std::optional<Array> texts = Projection::in(batch, json);
    ParsedStatistics parsed{Projection::in(batch, record_count), {}};
    for (const auto& [min, max, nulls] : statistics) {
      parsed.fields.push_back(
          {Projection::in(batch, min), Projection::in(batch, max), Projection::in(batch, nulls)});
    }
    std::vector<std::uint8_t> verdicts(batch.row_count());
    parallel_for(divide_up(verdicts.size(), kActionsPerTask), options_.threads, [&](std::size_t i) {
      AddEvidence evidence(table);
      const std::size_t end = std::min(verdicts.size(), (i + 1) * kActionsPerTask);
      for (std::size_t row = i * kActionsPerTask; row < end; ++row) {
        evidence.start(text_at(texts, row), &parsed, row);
        maps.tell(row, evidence);
        verdicts[row] = filter.may_pass(evidence) ? 1 : 0;
      }
    });
    const std::span numbers = batch.columns().back().values<std::int64_t>();
    for (std::size_t row = 0; row < verdicts.size(); ++row) {
      if (verdicts[row] != 0) survivors.push_back(numbers[row]);
    }
    count += verdicts.size();
  });
  return RowSelection::from_rows(survivors, file_.row_count);
}

CheckpointedFiles CheckpointFile::read_files(const Definition& table,
                                             const lake::FileFilter& filter) const try {
  CheckpointedFiles found;
  scan::TableRequest request{.where = is_present({"add", "path"})};
  if (!request.where) return found;
  if (!filter.is_empty()) request.rows = judge_files(table, filter, found.count);

  Projection fields(*schema_);
  const Projection::Slot path = fields.add({"path"});
  const Projection::Slot partitions = fields.add_partition_values(table);
  const Projection::Slot json = fields.add({"stats"});
  const Projection::Slot record_count = fields.add({"stats_parsed", "numRecords"});
  std::vector<Projection::Slot> vector;
  for (const char* name :
       {"storageType", "pathOrInlineDv", "offset", "sizeInBytes", "cardinality"}) {
    vector.push_back(fields.add({"deletionVector", name}));
  }
  request.columns = fields.columns();

  AddEvidence evidence(table);
  lake::for_each_batch(file_, {schema_}, request, options_, [&](const Batch& batch) {
    const auto column = [&](Projection::Slot slot) { return Projection::in(batch, slot); };
    const PartitionMaps maps(column(partitions));
    const ParsedStatistics parsed{column(record_count), {}};
    const std::optional<Array> paths = column(path);
    const std::optional<Array> texts = column(json);
    const std::optional<Array> storage_types = column(vector[0]);
    for (std::size_t row = 0; row < batch.row_count(); ++row) {
      evidence.start(text_at(texts, row), &parsed, row);
      maps.tell(row, evidence);
      AddedFile& file = found.files.emplace_back(evidence.to_file());
      file.location = resolve_path(text_at(paths, row), storage_.root());
      // Some writers give an absent vector empty members.
      if (text_at(storage_types, row).empty()) continue;
      file.deletion_vector = std::make_shared<const DeletionVector>(
          DeletionVector{.storage_type = std::string(text_at(storage_types, row)),
                         .path_or_inline = std::string(text_at(column(vector[1]), row)),
                         .offset = count_at(column(vector[2]), row),
                         .size = count_at(column(vector[3]), row).value_or(0),
                         .cardinality = count_at(column(vector[4]), row).value_or(0)});
    }
  });
  if (filter.is_empty()) found.count = found.files.size();
  return found;
} catch (Error& error) {
  error.set_file(file_.name());
  throw;
}

}  // namespace lamella::internal::table::delta
