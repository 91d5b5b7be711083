// The tools that look into files and rewrite them. Reports cross as their text and their JSON.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <optional>
#include <utility>

#include "bindings.h"
#include "interpreter.h"
#include "lamella/convert.h"
#include "lamella/diff.h"
#include "lamella/inspect.h"
#include "lamella/maintain.h"
#include "lamella/merge.h"
#include "lamella/optimize.h"
#include "lamella/verify.h"

namespace lamella::python {
namespace {

/// A layout may be large, so each of its forms is made only when it is asked for.
struct Inspection {
  Layout layout;
  std::optional<Report> scan{};
};

/// Compares two sources, and returns the differing columns, the counts of rows, the differing rows
/// and a summary. It uses only the columns, the filter and the parameters in `what`.
nb::tuple diff_sources(const Source& old_rows, const Source& new_rows, std::vector<std::string> key,
                       const ScanOptions& what, bool schema_only, const ReadOptions& how) {
  const DiffOptions options{std::move(key), what.columns, what.where,
                            what.params,    schema_only,  how};
  const Diff found = without_gil([&] { return diff(old_rows, new_rows, options); });
  const auto spelled = [](const std::optional<Type>& type) -> nb::object {
    if (!type) return nb::none();
    return to_str(to_string(*type));
  };
  nb::list columns;
  for (const auto& [name, old_type, new_type, is_compared] : found.columns) {
    columns.append(nb::make_tuple(to_str(name), spelled(old_type), spelled(new_type), is_compared));
  }
  return nb::make_tuple(columns,
                        nb::make_tuple(found.removed, found.added, found.changed, found.unchanged),
                        Scan(found.rows), to_str(to_string(found)));
}

nb::str html_of(const Inspection& self) {
  return to_str(self.scan ? to_html(self.layout, *self.scan) : to_html(self.layout));
}

Inspection inspect_source(const Source& source, Depth depth, const ReadOptions& how) {
  return without_gil([&] { return Inspection{inspect(source, depth, how)}; });
}

Inspection inspect_for(const Source& source, const ScanOptions& what, const ReadOptions& how) {
  return without_gil([&] {
    const Scan rows = scan(source, what, how);
    return Inspection{inspect_scan(source, rows), rows.explain(false)};
  });
}

template <class Work>
nb::tuple report_of(const Work& work) {
  const auto report = without_gil(work);
  return nb::make_tuple(to_str(to_string(report)), to_str(to_json(report)));
}

nb::tuple verify_source(const Source& source, const ReadOptions& how) {
  return report_of([&] { return verify(source, how); });
}

nb::tuple merge_source(const Source& source, const nb::bytes& destination, MergeMethod method,
                       const ReadOptions& read, const WriteOptions& write,
                       std::vector<std::string> keep) {
  const std::string path(view_of(destination));
  check_parquet_name(path);
  const MergeOptions options{method, read, write, std::move(keep)};
  return report_of([&] { return merge(source, path, options); });
}

nb::tuple optimize_source(const Source& source, const nb::bytes& destination,
                          std::vector<std::string> filters, bool dry_run, const ReadOptions& read,
                          const WriteOptions& write, std::vector<std::string> keep, bool take) {
  const std::string path(view_of(destination));
  check_parquet_name(path);
  const OptimizeOptions options{std::move(filters), dry_run, read, write, std::move(keep), take};
  return report_of([&] { return optimize(source, path, options); });
}

nb::tuple delete_from(const Source& source, const ScanOptions& what, bool dry_run,
                      const ReadOptions& read, const WriteOptions& write,
                      std::vector<std::string> keep) {
  const DeleteOptions options{what.params, dry_run, read, write, std::move(keep)};
  return to_tuple(without_gil([&] { return delete_rows(source, what.where, options); }));
}

nb::tuple compact_source(const Source& source, std::optional<std::uint64_t> file_bytes,
                         bool dry_run, const ReadOptions& read, const WriteOptions& write,
                         std::vector<std::string> keep) {
  CompactOptions options{.dry_run = dry_run, .read = read, .write = write, .keep = std::move(keep)};
  options.file_bytes = file_bytes.value_or(options.file_bytes);
  return to_tuple(without_gil([&] { return compact(source, options); }));
}

}  // namespace

void bind_tools(nb::module_& module) {
  nb::enum_<Depth>(module, "Depth")
      .value("row_groups", Depth::RowGroups)
      .value("chunks", Depth::Chunks)
      .value("pages", Depth::Pages);
  nb::enum_<MergeMethod>(module, "MergeMethod")
      .value("auto", MergeMethod::Auto)
      .value("copy", MergeMethod::Copy)
      .value("compact", MergeMethod::Compact);

  nb::class_<Inspection>(module, "Inspection")
      .def("text", [](const Inspection& self) { return to_str(to_string(self.layout)); })
      .def("json", [](const Inspection& self) { return to_str(to_json(self.layout)); })
      .def("html", html_of);

  module.def("inspect", inspect_source)
      .def("inspect_scan", inspect_for)
      .def("diff", diff_sources)
      .def("verify", verify_source)
      .def("merge", merge_source)
      .def("optimize", optimize_source)
      .def("delete_rows", delete_from)
      .def("compact", compact_source, nb::arg(), nb::arg().none(), nb::arg(), nb::arg(), nb::arg(),
           nb::arg());
}

}  // namespace lamella::python
