// The parts of the module lamella._core. It is a thin layer: the package around it checks what
// users pass, and lamella/_core.pyi lists what is bound.
#pragma once

#include <nanobind/nanobind.h>

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lamella/batch.h"

namespace lamella {
struct WriteResult;
}

namespace lamella::python {

namespace nb = nanobind;

void bind_arrow(nb::module_& module);
void bind_array(nb::module_& module);
void bind_convert(nb::module_& module);
void bind_duckdb(nb::module_& module);
void bind_encryption(nb::module_& module);
void bind_loader(nb::module_& module);
void bind_options(nb::module_& module);
void bind_pandas(nb::module_& module);
void bind_polars(nb::module_& module);
void bind_recast(nb::module_& module);
void bind_row_selection(nb::module_& module);
void bind_scan(nb::module_& module);
void bind_source(nb::module_& module);
void bind_staged_write(nb::module_& module);
void bind_tools(nb::module_& module);
void bind_write(nb::module_& module);
void translate_errors();

/// Returns the result's files, rows and bytes.
nb::tuple to_tuple(const WriteResult& result);

/// Returns a capsule that owns the Arrow struct filled by `fill`, until a consumer moves it out.
template <class Struct, class Fill>
nb::capsule make_capsule(const char* name, const Fill& fill) {
  auto* exported = new Struct{};
  nb::capsule capsule(exported, name, [](void* pointer) noexcept {
    const std::unique_ptr<Struct> owned(static_cast<Struct*>(pointer));
    if (owned->release != nullptr) owned->release(owned.get());
  });
  fill(exported);
  return capsule;
}

/// A stream read to its end. Whatever can fail has done so here, as our own exception, before
/// another library sees the batches.
struct Table {
  std::shared_ptr<const Schema> schema;
  std::vector<Batch> batches;
};

/// Returns a reader that any thread may read or destroy, whether or not it holds the GIL.
BatchReader for_python(BatchReader reader);

/// Converts text that may come from a file, and so may not be UTF-8. Stray bytes become U+FFFD.
inline nb::str to_str(std::string_view text) {
  PyObject* decoded =
      PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "replace");
  if (decoded == nullptr) throw nb::python_error();
  return nb::steal<nb::str>(decoded);
}

inline nb::bytes to_bytes(std::string_view bytes) { return nb::bytes(bytes.data(), bytes.size()); }

inline std::string_view view_of(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

/// Many integers cross from Python packed in one bytes object, whose data CPython aligns.
inline std::span<const std::uint64_t> words_of(const nb::bytes& bytes) {
  return {static_cast<const std::uint64_t*>(bytes.data()), bytes.size() / sizeof(std::uint64_t)};
}

}  // namespace lamella::python
