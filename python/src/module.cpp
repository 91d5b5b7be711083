#include <nanobind/stl/optional.h>

#include "bindings.h"
#include "interpreter.h"
#include "lamella/version.h"

NB_MODULE(_core, module) {
  using namespace lamella::python;

  // A daemon thread may rightly hold our objects at exit.
  nb::set_leak_warnings(false);
  watch_interpreter();
  translate_errors();

  module.attr("version") = to_str(lamella::version());
  module.def("set_deadline", set_deadline, nb::arg().none());
  bind_array(module);
  bind_arrow(module);
  bind_row_selection(module);
  bind_options(module);
  bind_encryption(module);
  bind_source(module);
  bind_scan(module);
  bind_loader(module);
  bind_write(module);
  bind_staged_write(module);
  bind_tools(module);
  bind_convert(module);
  bind_recast(module);
  bind_pandas(module);
  bind_duckdb(module);
  bind_polars(module);
}
