// Datasets and scans. Every call that may read does so without the GIL.
#include "lamella/scan.h"

#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <utility>

#include "bindings.h"
#include "interpreter.h"
#include "lamella/history.h"

namespace lamella::python {
namespace {

nb::list columns_of(const ReadPlan::RowGroup& group) {
  nb::list columns;
  for (const ReadPlan::Column& column : group.columns) {
    nb::list ranges;
    for (const ByteRange& bytes : column.bytes) {
      ranges.append(nb::make_tuple(bytes.offset, bytes.length));
    }
    columns.append(nb::make_tuple(to_str(column.name), ranges));
  }
  return columns;
}

nb::list plan(const Scan& scan) {
  ReadPlan planned = without_gil([&] { return scan.plan(); });
  nb::list groups;
  for (ReadPlan::RowGroup& group : planned.row_groups) {
    const nb::list columns = columns_of(group);
    groups.append(nb::make_tuple(group.index, group.first_row, std::move(group.rows), columns,
                                 to_bytes(group.file)));
  }
  return groups;
}

nb::tuple explain(const Scan& scan, bool run) {
  const Report report = without_gil([&] { return scan.explain(run); });
  return nb::make_tuple(to_str(to_string(report)), to_str(to_json(report)));
}

std::uint64_t count(const Scan& scan) {
  return without_gil([&] { return scan.count(); });
}

std::optional<Batch> known_bounds(const Scan& scan, std::size_t column) {
  return without_gil([&] { return scan.known_bounds(column); });
}

std::vector<Scan> splits(const Scan& scan, std::optional<std::size_t> count) {
  return without_gil([&] { return scan.splits(count); });
}

Scan preferring(const Scan& scan, const ReadOptions& layout) {
  return without_gil([&] { return scan.preferring(layout); });
}

nb::bytes serialize(const Scan& scan) {
  return to_bytes(without_gil([&] { return scan.serialize(); }));
}

Scan deserialize(const nb::bytes& bytes, const ReadOptions& callbacks) {
  return without_gil([&, view = view_of(bytes)] { return Scan::deserialize(view, callbacks); });
}

BatchReader batches(const Scan& scan) {
  return without_gil([&] { return for_python(scan.batches()); });
}

/// Each column's name, if it is given one, and its text.
using NamedTexts = std::vector<std::pair<std::optional<std::string>, std::string>>;

std::vector<ResultColumn> result_columns(const NamedTexts& texts) {
  std::vector<ResultColumn> columns;
  columns.reserve(texts.size());
  for (const auto& [name, text] : texts) {
    columns.push_back(name ? ResultColumn(*name, text) : ResultColumn(text));
  }
  return columns;
}

Scan filter(const Scan& scan, const std::string& where, const std::vector<Value>& params) {
  return without_gil([&] { return scan.filter(where, params); });
}

Scan select_columns(const Scan& scan, const NamedTexts& columns) {
  return without_gil([&] { return scan.select(result_columns(columns)); });
}

GroupedScan group_by(const Scan& scan, const NamedTexts& keys) {
  return scan.group_by(result_columns(keys));
}

Scan aggregate(const GroupedScan& groups, const NamedTexts& columns) {
  return without_gil([&] { return groups.aggregate(result_columns(columns)); });
}

nb::tuple metadata(const Dataset& dataset) {
  const FileMetadata file = dataset.metadata();
  nb::dict key_values;
  for (const auto& [key, value] : file.key_values) key_values[to_str(key)] = to_bytes(value);
  return nb::make_tuple(file.row_count, file.row_group_count, file.bytes, to_str(file.created_by),
                        key_values);
}

Scan scan_dataset(const Dataset& dataset, const ScanOptions& what, const ReadOptions& how) {
  return without_gil([&] { return dataset.scan(what, how); });
}

Dataset deserialize_dataset(const nb::bytes& bytes, const ReadOptions& callbacks) {
  return without_gil([&, view = view_of(bytes)] { return Dataset::deserialize(view, callbacks); });
}

BatchReader take(const Dataset& dataset, const nb::bytes& packed, const ScanOptions& what) {
  const std::span<const std::uint64_t> rows = words_of(packed);
  return without_gil([&] { return for_python(dataset.take(rows, what.columns)); });
}

Dataset open_source(const Source& source, const ReadOptions& how) {
  return without_gil([&] { return lamella::open(source, how); });
}

Scan scan_source(const Source& source, const ScanOptions& what, const ReadOptions& how) {
  return without_gil([&] { return lamella::scan(source, what, how); });
}

Scan table_history(const Source& table, const ReadOptions& how) {
  return without_gil([&] { return lamella::history(table, how); });
}

Scan run_query(const std::string& statement, std::vector<Value> params,
               std::map<std::string, Source> tables, std::map<std::string, Scan> views,
               const ReadOptions& how) {
  const QueryOptions inputs{
      .params = std::move(params), .tables = std::move(tables), .views = std::move(views)};
  return without_gil([&] { return lamella::query(statement, inputs, how); });
}

}  // namespace

void bind_scan(nb::module_& module) {
  nb::class_<Scan>(module, "Scan")
      .def("schema", &Scan::schema, nb::rv_policy::copy)
      .def("frame_schema", &Scan::frame_schema)
      .def("filter", filter)
      .def("select", select_columns)
      .def("group_by", group_by)
      .def("distinct", &Scan::distinct)
      .def("order_by", &Scan::order_by)
      .def("limit", &Scan::limit, nb::arg().none(), nb::arg())
      .def("tail", &Scan::tail)
      .def("sample", &Scan::sample)
      .def("describe", &Scan::describe)
      .def("preferring", preferring)
      .def("splits", splits, nb::arg().none())
      .def("serialize", serialize)
      .def_static("deserialize", deserialize)
      .def("batches", batches)
      .def("count", count)
      .def("known_count", &Scan::known_count)
      .def("known_bounds", known_bounds)
      .def("plan", plan)
      .def("explain", explain);

  nb::class_<GroupedScan>(module, "GroupedScan").def("aggregate", aggregate);

  nb::class_<Dataset>(module, "Dataset")
      .def("schema", &Dataset::schema)
      .def("metadata", metadata)
      .def("options", &Dataset::options, nb::rv_policy::copy)
      .def_static("deserialize", deserialize_dataset)
      .def("scan", scan_dataset)
      .def("take", take);

  module.def("open", open_source).def("scan", scan_source).def("query", run_query);
  module.def("history", table_history);
}

}  // namespace lamella::python
