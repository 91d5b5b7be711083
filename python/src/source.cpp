// Paths, buffers and Python's files as sources.
#include "lamella/source.h"

#include <nanobind/stl/string.h>

#include <cstring>
#include <memory>
#include <string>
#include <utility>

#include "bindings.h"
#include "interpreter.h"
#include "lamella/error.h"

namespace lamella::python {
namespace {

/// Reads through a Python function `read(offset, length) -> bytes`. The bytes are copied, since a
/// view of our memory could be kept by the function, or by a traceback, after we free it.
class CallbackSource : public ByteSource {
 public:
  CallbackSource(std::string name, std::uint64_t size, nb::handle read)
      : name_(std::move(name)), size_(size), read_(share(read)) {}

  std::string name() const override { return name_; }
  std::uint64_t size() const override { return size_; }

  void read(std::uint64_t offset, std::span<std::byte> out) const override {
    if (out.empty()) return;
    if (!with_gil([&] { call(offset, out); })) throw Cancelled("Python is exiting");
  }

 private:
  void call(std::uint64_t offset, std::span<std::byte> out) const {
    try {
      const nb::bytes bytes(nb::handle(read_.get())(offset, out.size()));
      if (bytes.size() != out.size()) {
        throw IoError("reading " + std::to_string(out.size()) + " bytes at offset " +
                      std::to_string(offset) + " gave " + std::to_string(bytes.size()));
      }
      std::memcpy(out.data(), bytes.data(), out.size());
    } catch (const nb::python_error& error) {
      throw PythonException(error);
    }
  }

  std::string name_;
  std::uint64_t size_;
  std::shared_ptr<PyObject> read_;
};

/// `view` is a contiguous memoryview that nobody else holds; while it lives, the memory stays put.
Source from_memory(nb::handle view) {
  Py_buffer buffer;
  if (PyObject_GetBuffer(view.ptr(), &buffer, PyBUF_SIMPLE) != 0) throw nb::python_error();
  const std::span bytes(static_cast<const std::byte*>(buffer.buf),
                        static_cast<std::size_t>(buffer.len));
  PyBuffer_Release(&buffer);
  return Source::memory(bytes, share(view));
}

}  // namespace

void bind_source(nb::module_& module) {
  nb::class_<Source>(module, "Source")
      .def_static("path", [](const nb::bytes& path) { return Source(std::string(view_of(path))); })
      .def_static("memory", from_memory)
      .def_static("callback", [](const nb::bytes& name, std::uint64_t size, nb::handle read) {
        return Source(std::make_shared<CallbackSource>(std::string(view_of(name)), size, read));
      });
}

}  // namespace lamella::python
