// The writer, and the import of Arrow's PyCapsules. Every call that may wait does so without the
// GIL.
#include "lamella/write.h"

#include <nanobind/stl/string.h>

#include <memory>

#include "bindings.h"
#include "interpreter.h"
#include "lamella/convert.h"
#include "lamella/text.h"

namespace lamella::python {
namespace {

template <class Struct>
Struct* struct_in(nb::handle capsule, const char* name) {
  if (PyCapsule_IsValid(capsule.ptr(), name) == 0) {
    throw InvalidArgument(std::string("the data did not give a capsule named ") + name);
  }
  return static_cast<Struct*>(PyCapsule_GetPointer(capsule.ptr(), name));
}

Schema schema_from(nb::handle capsule) {
  return import_schema(struct_in<ArrowSchema>(capsule, "arrow_schema"));
}

/// The capsule stays the caller's. Only a table's schema can be imported, so it is put in one.
Field field_from(nb::handle capsule) {
  auto* column = struct_in<ArrowSchema>(capsule, "arrow_schema");
  ArrowSchema table{};
  table.format = "+s";
  table.n_children = 1;
  table.children = &column;
  table.release = [](ArrowSchema* self) { self->release = nullptr; };
  if (column->release == nullptr) throw InvalidArgument("the type's capsule has been used up");
  return import_schema(&table).fields[0];
}

/// Each column's type is the name of a SQL type or a capsule. Whole fields are made of them, since
/// a type such as UUID is told by its field's metadata.
Schema schema_of(const nb::dict& types) {
  Schema schema;
  for (const auto& [name, type] : types) {
    schema.fields.push_back(nb::isinstance<nb::str>(type)
                                ? parse_field("", nb::cast<std::string>(type))
                                : field_from(type));
    schema.fields.back().name = nb::cast<std::string>(name);
  }
  return schema;
}

/// The capsule stays the caller's.
std::int64_t field_count(nb::handle capsule) {
  const auto* schema = struct_in<ArrowSchema>(capsule, "arrow_schema");
  if (schema->release == nullptr) throw InvalidArgument("the schema's capsule has been used up");
  return schema->n_children;
}

Batch batch_from(nb::handle schema, nb::handle array) {
  return import_batch(struct_in<ArrowArray>(array, "arrow_array"),
                      std::make_shared<const Schema>(schema_from(schema)));
}

BatchReader stream_from(nb::handle capsule) {
  auto* stream = struct_in<ArrowArrayStream>(capsule, "arrow_array_stream");
  return without_gil([&] { return for_python(import_stream(stream)); });
}

/// Returns a stream that calls the Python function `write(bytes)`. Each piece is copied, since the
/// function could keep a view of our memory after we free it.
Output python_output(const nb::bytes& name, nb::handle write) {
  const auto call = [write = share(write)](std::string_view piece) {
    const auto work = [&] {
      try {
        const nb::handle function = write.get();
        function(to_bytes(piece));
      } catch (const nb::python_error& error) {
        throw PythonException(error);
      }
    };
    if (!with_gil(work)) throw Cancelled("Python is exiting");
  };
  return OutputStream{.name = std::string(view_of(name)), .write = call};
}

/// `destination` is a path, or else the name of the stream that `write` takes.
Output output_of(const nb::bytes& destination, nb::handle write) {
  if (!write.is_none()) return python_output(destination, write);
  std::string path(view_of(destination));
  check_parquet_name(path);
  return path;
}

class GilFreeWriter {
 public:
  GilFreeWriter(const nb::bytes& destination, nb::handle write, const Schema& schema,
                const WriteOptions& options)
      : writer_(without_gil([&, output = output_of(destination, write)] {
          return std::make_unique<Writer>(output, schema, options);
        })) {}
  GilFreeWriter(const GilFreeWriter&) = delete;
  GilFreeWriter& operator=(const GilFreeWriter&) = delete;

  ~GilFreeWriter() {
    const GilRelease released;
    writer_.reset();
  }

  void write(const Batch& batch) {
    without_gil([&] { writer_->write(batch); });
  }

  void write_all(BatchReader& batches) {
    without_gil([&] { writer_->write(batches); });
  }

  void end_row_group() {
    without_gil([&] { writer_->end_row_group(); });
  }

  nb::tuple close() {
    return to_tuple(without_gil([&] { return writer_->close(); }));
  }

  void abort() {
    without_gil([&] { writer_->abort(); });
  }

 private:
  std::unique_ptr<Writer> writer_;
};

/// Leaves `rows` empty.
nb::tuple write_rows(BatchReader& rows, const nb::bytes& destination, nb::handle write,
                     const WriteOptions& how) {
  const Output output = output_of(destination, write);
  return to_tuple(without_gil([&] {
    return convert_rows(std::move(rows), output, {.format = FileFormat::Parquet, .write = how});
  }));
}

}  // namespace

nb::tuple to_tuple(const WriteResult& result) {
  const auto paths = [](const std::vector<std::string>& files) {
    nb::list list;
    for (const std::string& file : files) list.append(to_bytes(file));
    return list;
  };
  return nb::make_tuple(paths(result.files), result.rows, result.bytes, paths(result.removed_files),
                        result.removed_rows);
}

void bind_write(nb::module_& module) {
  nb::class_<GilFreeWriter>(module, "Writer")
      .def(nb::init<const nb::bytes&, nb::handle, const Schema&, const WriteOptions&>(), nb::arg(),
           nb::arg().none(), nb::arg(), nb::arg())
      .def("write", &GilFreeWriter::write)
      .def("write_all", &GilFreeWriter::write_all)
      .def("end_row_group", &GilFreeWriter::end_row_group)
      .def("close", &GilFreeWriter::close)
      .def("abort", &GilFreeWriter::abort);
  module.def("write_rows", write_rows, nb::arg(), nb::arg(), nb::arg().none(), nb::arg());

  nb::class_<Type>(module, "Type")
      .def_static("parse", [](const std::string& sql) { return parse_field("", sql).type; })
      .def_static(
          "from_arrow", [](nb::handle capsule) { return field_from(capsule).type; },
          nb::arg().none());

  module.def("import_schema", schema_from, nb::arg().none())
      .def("schema_of", schema_of)
      .def("field_count", field_count)
      .def("import_batch", batch_from, nb::arg().none(), nb::arg().none())
      .def("import_stream", stream_from, nb::arg().none());
}

}  // namespace lamella::python
