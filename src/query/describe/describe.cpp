// Scan::describe: a row about each column, from statistics where they prove it and else from one
// pass.
#include <algorithm>
#include <array>
#include <bit>
#include <string>
#include <utility>
#include <vector>

#include "arrow/constant.h"
#include "arrow/readers.h"
#include "arrow/type_traits.h"
#include "base/interruption.h"
#include "lamella/build.h"
#include "query/describe/profile.h"
#include "query/from_statistics.h"
#include "query/planned_query.h"
#include "scan/prune/zone.h"
#include "variant/type.h"

namespace lamella::internal::query::describe {
namespace {

/// A column of the scan, or a field of a struct among them.
struct Subject {
  sql::FieldPath path;
  std::string name;
  Field field;
  Findings found{};
  bool is_known = false;

  bool is_flat() const { return !is_nested(value_type(field.type).id); }
};

void add_subjects(const Schema& schema, const sql::FieldPath& parent,
                  const std::vector<Field>& fields, std::vector<Subject>& subjects) {
  for (std::size_t i = 0; i < fields.size(); ++i) {
    sql::FieldPath path = parent;
    path.push_back(i);
    subjects.push_back({path, sql::dotted_name(schema, path), fields[i]});
    if (fields[i].type.id == TypeId::Struct && !variant::is_variant(fields[i]))
      add_subjects(schema, path, fields[i].type.children, subjects);
  }
}

/// Returns, for each column of the request, whether every row group's bounds are one value or none.
std::vector<bool> find_narrow_columns(const LogicalQuery& query,
                                      const scan::TableRequest& request) {
  std::vector<bool> is_narrow(request.columns.size(), true);
  table::TableScan(query.table(), request, query.options())
      .for_each_row_group(false, nullptr, [&](scan::RowGroupScan& group) {
        for (std::size_t i = 0; i < is_narrow.size(); ++i) {
          if (!std::as_const(is_narrow)[i]) continue;
          const scan::Zone zone = scan::chunk_zone(group, group.run().spec.outputs[i]);
          is_narrow[i] = !zone.may_have_ordered ||
                         (zone.min && zone.max && zone.min->bytes == zone.max->bytes);
        }
      });
  return is_narrow;
}

void describe_if_constant(const LogicalQuery& query, const sql::FieldPath& path, Subject& subject) {
  using enum ColumnAggregate::Function;
  const auto known = aggregate_from_statistics(
      query.table(), {.rows = query.rows()}, {{CountRows}, {Count, path}, {Min, path}, {Max, path}},
      query.options(), nullptr);
  if (!known) return;
  const auto count_at = [&](std::size_t index) {
    return (*known)[index].values<std::int64_t>()[0];
  };
  const Array& least = (*known)[2];
  constexpr std::size_t kFewValues = 16;
  const std::unique_ptr<Profile> bounds = Profile::make(subject.field, kFewValues);
  bounds->add(least, 1);
  bounds->add((*known)[3], 1);
  if (bounds->finish().distinct_count > 1) return;
  const std::unique_ptr<Profile> profile = Profile::make(subject.field, kFewValues);
  profile->add(least, count_at(1));
  profile->add(null_array(std::make_shared<const Type>(least.type()), 1),
               count_at(0) - count_at(1));
  subject.found = profile->finish();
  subject.is_known = true;
}

/// Describes the columns that statistics prove to have one value or none, besides nulls.
void consult_statistics(const LogicalQuery& query, std::vector<Subject>& subjects) {
  const QueryStage& stage = query.stages()[0];
  if (!query.table() || query.stages().size() > 1 || !stage.conditions.empty() ||
      stage.has_offset_or_limit())
    return;
  scan::TableRequest request{.rows = query.rows()};
  std::vector<Subject*> stored;
  for (Subject& subject : subjects) {
    const sql::FieldPath path = stage.input_path(subject.path);
    if (!subject.is_flat() || path.empty() || path[0] >= query.table_schema().fields.size())
      continue;
    request.columns.push_back({path});
    stored.push_back(&subject);
  }
  const std::vector<bool> is_narrow = find_narrow_columns(query, request);
  for (std::size_t i = 0; i < stored.size(); ++i) {
    if (is_narrow[i]) describe_if_constant(query, request.columns[i].path, *stored[i]);
  }
}

/// Returns the subject's values. Those of a list, map or struct say only whether it is null.
sql::NodePtr values_of(const Subject& subject, const Schema& schema) {
  sql::NodePtr reference = sql::reference_to(schema, subject.path);
  if (subject.is_flat()) return reference;
  return sql::make_call("nullif", {sql::make_node(sql::ExprNode::Kind::IsNull, {reference}),
                                   sql::make_literal(true)});
}

/// Returns how many distinct values each of so many profiles can afford to count.
std::size_t affordable_values(std::size_t profile_count, const ReadOptions& options) {
  constexpr std::uint64_t kUsualBytes = std::uint64_t{512} << 20;
  constexpr std::uint64_t kLeast = 64;
  constexpr std::uint64_t kMost = 4096;
  const std::uint64_t bytes = options.memory_limit ? *options.memory_limit / 2 : kUsualBytes;
  return std::bit_floor(std::clamp(bytes / Profile::kBytesPerValue / profile_count, kLeast, kMost));
}

void read_values(LogicalQuery query, std::vector<Subject>& subjects) {
  std::vector<Subject*> unknown;
  std::vector<ResultItem> items;
  for (Subject& subject : subjects) {
    if (subject.is_known) continue;
    unknown.push_back(&subject);
    items.push_back({values_of(subject, *query.schema()), std::to_string(items.size())});
  }
  if (unknown.empty()) return;
  query.select(items);
  const OperatorPtr rows = plan_query(query, Wanted::Rows);
  MemoryUsers users = rows->memory_users();
  ++users.aggregations;
  QueryRun run(query.options(), nullptr, users);

  const std::size_t most_values =
      affordable_values(unknown.size() * run.context()->threads(), query.options());
  std::vector<std::vector<std::unique_ptr<Profile>>> profiles(run.context()->threads());
  for (auto& own : profiles) {
    for (const Field& field : query.schema()->fields)
      own.push_back(Profile::make(field, most_values));
  }
  rows->for_each_piece(
      run, [&](unsigned worker, std::span<const Array> columns, std::size_t /*row_count*/) {
        for (std::size_t i = 0; i < unknown.size(); ++i) profiles[worker][i]->add(columns[i], 1);
      });
  run.context()->scheduler().for_each(unknown.size(), [&](std::size_t i) {
    for (auto& other : std::span(profiles).subspan(1))
      profiles[0][i]->merge(*std::exchange(other[i], nullptr));
    const Findings found = profiles[0][i]->finish();
    unknown[i]->found = unknown[i]->is_flat() ? found : Findings{found.row_count, found.null_count};
  });
}

Batch findings_as_rows(const std::vector<Subject>& subjects) {
  const auto column = [&](auto value_of) {
    std::vector<decltype(value_of(subjects[0]))> values(subjects.size());
    std::ranges::transform(subjects, values.begin(), value_of);
    return array_of(values);
  };
  const auto finding = [&](auto member) {
    return column([=](const Subject& each) { return each.found.*member; });
  };
  const auto quartile = [&](std::size_t i) {
    return column([=](const Subject& each) { return each.found.quartiles[i]; });
  };

  std::vector<std::int64_t> bins, counts;
  std::vector<std::string> values;
  std::vector<std::int32_t> bin_ends{0}, value_ends{0};
  std::vector<bool> has_bins, has_values, is_exact;
  for (const Subject& subject : subjects) {
    bins.insert(bins.end(), subject.found.histogram.begin(), subject.found.histogram.end());
    bin_ends.push_back(bins.size());
    has_bins.push_back(!subject.found.histogram.empty());
    for (const auto& [value, count] : subject.found.commonest) {
      values.push_back(value);
      counts.push_back(count);
    }
    value_ends.push_back(values.size());
    // An empty list says that no value is repeated, which only exact counts can show.
    has_values.push_back(subject.is_flat() &&
                         (subject.found.is_exact || !subject.found.commonest.empty()));
    is_exact.push_back(subject.found.is_exact);
  }
  const Array common = struct_of({{"value", array_of(values)}, {"count", array_of(counts)}});
  return batch_of(
      {{"column_name", column([](const Subject& each) { return each.name; })},
       {"column_type", column([](const Subject& each) { return to_string(each.field.type); })},
       {"count", finding(&Findings::row_count)},
       {"null_count", finding(&Findings::null_count)},
       {"approx_unique", finding(&Findings::distinct_count)},
       {"min", finding(&Findings::min)},
       {"max", finding(&Findings::max)},
       {"avg", finding(&Findings::mean)},
       {"std", finding(&Findings::deviation)},
       {"q25", quartile(0)},
       {"q50", quartile(1)},
       {"q75", quartile(2)},
       {"histogram", list_of(array_of(bins), bin_ends, has_bins)},
       {"commonest", list_of(common, value_ends, has_values)},
       {"is_exact", array_of(is_exact)}});
}

Batch describe_rows(const LogicalQuery& query) {
  const InterruptionScope scope(query.options().interrupted);
  std::vector<Subject> subjects;
  add_subjects(*query.schema(), {}, query.schema()->fields, subjects);
  consult_statistics(query, subjects);
  read_values(query, subjects);
  return findings_as_rows(subjects);
}

}  // namespace
}  // namespace lamella::internal::query::describe

namespace lamella {

using namespace internal::query::describe;

Scan Scan::describe() const {
  const auto columns = std::make_shared<const Schema>(findings_as_rows({}).schema());
  const auto start = [planned = planned_, columns, origin = batches().origin()] {
    BatchReader rows = deferred(
        columns, [=] { return reader_of(columns, std::vector{describe_rows(planned->query)}); });
    rows.set_origin(origin);
    return rows;
  };
  const ReadOptions& how = planned_->query.options();
  return scan(Source::batches(start, "describe"), {},
              {.threads = how.threads, .interrupted = how.interrupted});
}

}  // namespace lamella
