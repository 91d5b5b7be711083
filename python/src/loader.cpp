// Loaders. Their position in an epoch is kept in lamella/_loader.py.
#include "lamella/loader.h"

#include <nanobind/stl/optional.h>

#include "bindings.h"
#include "interpreter.h"

namespace lamella::python {
namespace {

void init_loader(Loader* self, const Dataset& dataset, const ScanOptions& what,
                 std::size_t batch_rows, bool shuffle, std::uint64_t seed, std::uint32_t rank,
                 std::uint32_t world_size, bool equal_shares, bool drop_last,
                 std::optional<std::uint64_t> shuffle_bytes) {
  const LoaderOptions options{.batch_rows = batch_rows,
                              .columns = what.columns,
                              .where = what.where,
                              .params = what.params,
                              .shuffle = shuffle,
                              .seed = seed,
                              .rank = rank,
                              .world_size = world_size,
                              .equal_shares = equal_shares,
                              .drop_last = drop_last,
                              .shuffle_bytes = shuffle_bytes};
  new (self) Loader(without_gil([&] { return dataset.loader(options); }));
}

BatchReader pass_batches(const Loader& loader, std::uint64_t epoch, std::uint64_t batches_done,
                         std::uint32_t worker, std::uint32_t workers) {
  const LoaderPass pass{epoch, batches_done, worker, workers};
  return without_gil([&] { return for_python(loader.batches(pass)); });
}

}  // namespace

void bind_loader(nb::module_& module) {
  nb::class_<Loader>(module, "Loader")
      .def("__init__", init_loader, nb::arg("dataset"), nb::arg("what"), nb::arg("batch_rows"),
           nb::arg("shuffle"), nb::arg("seed"), nb::arg("rank"), nb::arg("world_size"),
           nb::arg("equal_shares"), nb::arg("drop_last"), nb::arg("shuffle_bytes").none())
      .def("schema", &Loader::schema, nb::rv_policy::copy)
      .def("row_count", &Loader::row_count)
      .def("batch_count", &Loader::batch_count)
      .def("table_hash", &Loader::table_hash)
      .def("settings_hash", &Loader::settings_hash)
      .def("batches", pass_batches);
}

}  // namespace lamella::python
