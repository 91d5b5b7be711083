// Schemas, batches and streams, and their export by Arrow's PyCapsule interface.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "bindings.h"
#include "interpreter.h"
#include "lamella/batch.h"

namespace lamella::python {
namespace {

nb::capsule schema_capsule(const Schema& schema) {
  return make_capsule<ArrowSchema>("arrow_schema",
                                   [&](ArrowSchema* out) { export_schema(schema, out); });
}

nb::capsule array_capsule(const Batch& batch) {
  return make_capsule<ArrowArray>("arrow_array",
                                  [&](ArrowArray* out) { export_batch(batch, out); });
}

/// Leaves `reader` empty.
nb::capsule stream_capsule(BatchReader& reader) {
  return make_capsule<ArrowArrayStream>(
      "arrow_array_stream", [&](ArrowArrayStream* out) { export_stream(std::move(reader), out); });
}

/// Reading and destroying both wait for workers, which may need the GIL to read a Python file.
class GilFreeProducer : public BatchReader::Producer {
 public:
  explicit GilFreeProducer(BatchReader reader)
      : reader_(std::make_unique<BatchReader>(std::move(reader))) {}

  ~GilFreeProducer() override {
    const GilRelease released;
    reader_.reset();
  }

  std::optional<Batch> next() override {
    return without_gil([this] { return reader_->next(); });
  }

 private:
  std::unique_ptr<BatchReader> reader_;
};

Table read_all(BatchReader& reader) {
  Table table{std::make_shared<Schema>(reader.schema()), {}};
  const GilRelease released;
  while (std::optional<Batch> batch = reader.next()) table.batches.push_back(std::move(*batch));
  return table;
}

class TableProducer : public BatchReader::Producer {
 public:
  explicit TableProducer(std::vector<Batch> batches) : batches_(std::move(batches)) {}

  std::optional<Batch> next() override {
    if (next_ == batches_.size()) return std::nullopt;
    return std::move(batches_[next_++]);
  }

 private:
  std::vector<Batch> batches_;
  std::size_t next_ = 0;
};

BatchReader table_reader(const Table& table) {
  return {table.schema, std::make_unique<TableProducer>(table.batches)};
}

nb::capsule table_capsule(const Table& table, nb::handle /*requested_schema*/) {
  BatchReader reader = table_reader(table);
  return stream_capsule(reader);
}

BatchReader reader_over(const Batch& batch) {
  return {std::make_shared<Schema>(batch.schema()),
          std::make_unique<TableProducer>(std::vector{batch})};
}

BatchReader empty_reader(const Schema& schema) {
  return table_reader({std::make_shared<Schema>(schema), {}});
}

nb::list fields_of(const Schema& schema) {
  nb::list fields;
  for (const Field& field : schema.fields) {
    fields.append(
        nb::make_tuple(to_str(field.name), to_str(to_string(field.type)), field.nullable));
  }
  return fields;
}

nb::list names_of(const Schema& schema) {
  nb::list names;
  for (const Field& field : schema.fields) names.append(to_str(field.name));
  return names;
}

nb::list pairs_of(const Metadata& metadata) {
  nb::list pairs;
  for (const auto& [key, value] : metadata) {
    pairs.append(nb::make_tuple(to_bytes(key), to_bytes(value)));
  }
  return pairs;
}

}  // namespace

BatchReader for_python(BatchReader reader) {
  auto schema = std::make_shared<Schema>(reader.schema());
  auto origin = reader.origin();
  std::shared_ptr<Context> context = reader.context();
  BatchReader wrapped(std::move(schema), std::make_unique<GilFreeProducer>(std::move(reader)));
  wrapped.set_origin(std::move(origin));
  wrapped.set_context(std::move(context));
  return wrapped;
}

void bind_arrow(nb::module_& module) {
  nb::class_<Schema>(module, "Schema")
      .def("fields", fields_of)
      .def("metadata", [](const Schema& schema) { return pairs_of(schema.metadata); })
      .def("field_metadata",
           [](const Schema& schema, std::size_t position) {
             return pairs_of(schema.fields.at(position).metadata);
           })
      .def("reader", empty_reader)
      .def("export", schema_capsule);

  nb::class_<Batch>(module, "Batch")
      .def("schema", &Batch::schema, nb::rv_policy::copy)
      .def("row_count", &Batch::row_count)
      .def("columns", &Batch::columns, nb::rv_policy::copy)
      .def("reader", reader_over)
      .def("export", array_capsule);

  nb::class_<Table>(module, "Table")
      .def("reader", table_reader)
      .def("__arrow_c_stream__", table_capsule, nb::arg("requested_schema") = nb::none());

  nb::class_<BatchReader>(module, "Reader")
      .def("schema", &BatchReader::schema, nb::rv_policy::copy)
      .def("names", [](const BatchReader& reader) { return names_of(reader.schema()); })
      .def("next", &BatchReader::next)
      .def("read_all", read_all)
      .def("export", stream_capsule);
}

}  // namespace lamella::python
