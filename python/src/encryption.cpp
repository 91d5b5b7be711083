// Keys, and the options that hold them. Nothing here hands a key back to Python.
#include "lamella/encryption.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string_view.h>

#include "bindings.h"
#include "interpreter.h"
#include "lamella/error.h"
#include "lamella/scan.h"

namespace lamella::python {
namespace {

/// Calls a Python function of bytes from any thread. It returns bytes or None.
template <class... Texts>
std::optional<std::string> call_with_bytes(nb::handle function, const Texts&... arguments) {
  std::optional<std::string> result;
  const bool has_run = with_gil([&] {
    try {
      const nb::object answer = function(to_bytes(arguments)...);
      if (!answer.is_none()) result = view_of(nb::cast<nb::bytes>(answer));
    } catch (const nb::python_error& error) {
      throw PythonException(error);
    }
  });
  if (!has_run) throw Cancelled("Python is exiting");
  return result;
}

Keys keys_by_id(const nb::dict& given) {
  std::map<std::string, std::string> by_id;
  for (const auto& [id, key] : given)
    by_id.emplace(view_of(nb::cast<nb::bytes>(id)), view_of(nb::cast<nb::bytes>(key)));
  return by_id;
}

Keys keys_in_file(const nb::bytes& path) {
  return without_gil([name = std::string(view_of(path))] { return Keys::from_file(name); });
}

Keys keys_of_function(nb::handle function) {
  return Keys::from_function([held = share(function)](const std::string& metadata) {
    return call_with_bytes(held.get(), metadata);
  });
}

Keys keys_of_service(nb::handle unwrap, nb::handle wrap) {
  KeyService service;
  service.unwrap = [held = share(unwrap)](const std::string& wrapped, const std::string& id) {
    return call_with_bytes(held.get(), wrapped, id);
  };
  service.wrap = [held = share(wrap)](const std::string& key, const std::string& id) {
    return call_with_bytes(held.get(), key, id).value();
  };
  return Keys::from_service(std::move(service));
}

/// The AAD prefix comes apart from the text, since it need not be UTF-8.
void set_encrypt(WriteOptions& options, std::string_view text, const nb::bytes& aad_prefix) {
  options.encrypt = parse_encrypt(text);
  auto* encryption = std::get_if<Encryption>(&options.encrypt);
  if (encryption != nullptr && aad_prefix.size() != 0) encryption->aad_prefix = view_of(aad_prefix);
}

}  // namespace

void bind_encryption(nb::module_& module) {
  nb::class_<Keys>(module, "Keys")
      .def_static("by_id", keys_by_id)
      .def_static("file", keys_in_file)
      .def_static("function", keys_of_function)
      .def_static("service", keys_of_service);
  module.def("set_keys", [](ReadOptions& options, const Keys& keys) { options.keys = keys; })
      .def("set_keys", [](WriteOptions& options, const Keys& keys) { options.keys = keys; })
      .def("set_aad_prefix", [](ReadOptions& options,
                                const nb::bytes& prefix) { options.aad_prefix = view_of(prefix); })
      .def("set_encrypt", set_encrypt)
      .def("has_keys", [](const Scan& rows) { return rows.has_keys(); });
}

}  // namespace lamella::python
