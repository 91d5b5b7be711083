// Paths, buffers, Python's files and Arrow data as sources.
#include "lamella/source.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <cstring>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <cmath>

#include "bindings.h"
#include "interpreter.h"
#include "lamella/error.h"
#include "lamella/scan.h"

namespace lamella::python {
namespace {

/// A file of an unknown kind counts as local unless its first read shows otherwise.
enum class Distance : std::uint8_t { Local, Remote, Unknown };

constexpr std::chrono::milliseconds kRemoteLatency{5};

/// Reads through a Python function `read(offset, length) -> bytes`. The bytes are copied, since a
/// view of our memory could be kept by the function, or by a traceback, after we free it.
class CallbackSource : public ByteSource {
 public:
  CallbackSource(std::string name, std::uint64_t size, nb::handle read, Distance distance)
      : name_(std::move(name)), size_(size), read_(share(read)), distance_(distance) {}

  std::string name() const override { return name_; }
  std::uint64_t size() const override { return size_; }
  std::optional<RequestCost> request_cost() const override {
    return distance_ == Distance::Remote ? std::optional(RequestCost{}) : std::nullopt;
  }

  void read(std::uint64_t offset, std::span<std::byte> out) const override {
    if (out.empty()) return;
    const auto work = [&] {
      distance_ == Distance::Unknown ? measure(offset, out) : call(offset, out);
    };
    if (!with_gil(work)) throw Cancelled("Python is exiting");
  }

 private:
  /// One slow read may be a hiccup, so a second must confirm it.
  void measure(std::uint64_t offset, std::span<std::byte> out) const {
    std::array<std::byte, 1> first_byte{};
    const bool is_remote = is_slow_to_read(offset, out) && is_slow_to_read(0, first_byte);
    distance_ = is_remote ? Distance::Remote : Distance::Local;
  }

  bool is_slow_to_read(std::uint64_t offset, std::span<std::byte> out) const {
    const auto start = std::chrono::steady_clock::now();
    call(offset, out);
    return std::chrono::steady_clock::now() - start >= kRemoteLatency;
  }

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
  mutable std::atomic<Distance> distance_;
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

Source from_table(BatchReader& rows, const std::string& name) {
  std::vector<Batch> batches;
  for (const Batch& batch : rows) batches.push_back(batch);
  return Source::batches(rows.schema(), std::move(batches), name);
}

/// `start` is a Python function that returns a Reader.
Source from_readers(nb::handle start, const std::string& name) {
  const auto call = [start = share(start)] {
    std::optional<BatchReader> rows;
    const auto work = [&] {
      try {
        rows = std::move(nb::cast<BatchReader&>(nb::handle(start.get())()));
      } catch (const nb::python_error& error) {
        throw PythonException(error);
      }
    };
    if (!with_gil(work)) throw Cancelled("Python is exiting");
    return std::move(*rows);
  };
  return without_gil([&] { return Source::batches(call, name); });
}

/// Leaves `rows` empty.
Source from_stream(BatchReader& rows, const std::string& name) {
  return Source::stream(std::move(rows), name);
}

/// The last reference may be dropped by the thread that moves all remote bytes, which must not wait
/// for the GIL. The interpreter's main thread drops it instead.
std::shared_ptr<PyObject> share_with_network(nb::handle object) {
  return {object.inc_ref().ptr(), [](PyObject* held) {
            const auto drop = [](void* pending) {
              Py_DECREF(static_cast<PyObject*>(pending));
              return 0;
            };
            if (Py_IsInitialized() != 0) Py_AddPendingCall(drop, held);
          }};
}

/// Calls a Python function that returns the texts of Credentials in their order, and the seconds of
/// the expiry.
struct CredentialsCall {
  std::shared_ptr<PyObject> held;

  Credentials operator()() const {
    std::pair<std::vector<std::string>, std::optional<double>> result;
    const bool has_run = with_gil([&] {
      try {
        result = nb::cast<decltype(result)>(nb::handle(held.get())());
      } catch (const nb::python_error& error) {
        throw PythonException(error);
      }
    });
    if (!has_run) throw Cancelled("Python is exiting");
    const auto& [texts, expiry] = result;
    Credentials credentials{texts.at(0), texts.at(1), texts.at(2),
                            texts.at(3), texts.at(4), texts.at(5)};
    if (expiry)
      credentials.expires_at.emplace(std::chrono::milliseconds(std::llround(*expiry * 1000)));
    return credentials;
  }
};

void set_credentials(StorageOptions& options, nb::handle function) {
  options.credentials = CredentialsCall{share_with_network(function)};
}

nb::object credentials_of(const Scan& scan) {
  const std::function<Credentials()> function = without_gil([&] { return scan.credentials(); });
  const auto* call = function.target<CredentialsCall>();
  return call != nullptr ? nb::borrow(call->held.get()) : nb::none();
}

void give_for(StorageOptions& options, const Source& source, const nb::bytes& destination) {
  std::vector<std::string> locations;
  for (const Source::Part& part : source.parts()) locations.push_back(part.path);
  locations.emplace_back(view_of(destination));
  options = given_for(options, locations);
}

}  // namespace

void bind_source(nb::module_& module) {
  module.def("set_credentials", set_credentials).def("give_for", give_for);
  module.def("credentials_of", credentials_of);
  nb::enum_<Distance>(module, "Distance")
      .value("local", Distance::Local)
      .value("remote", Distance::Remote)
      .value("unknown", Distance::Unknown);

  nb::class_<Source>(module, "Source")
      .def_static("of", [](const std::vector<Source>& parts) { return Source(parts); })
      .def_static("path", [](const nb::bytes& path) { return Source(std::string(view_of(path))); })
      .def_static("memory", from_memory)
      .def_static("table", from_table)
      .def_static("readers", from_readers)
      .def_static("stream", from_stream)
      .def_static("callback", [](const nb::bytes& name, std::uint64_t size, nb::handle read,
                                 Distance distance) {
        return Source(
            std::make_shared<CallbackSource>(std::string(view_of(name)), size, read, distance));
      });
}

}  // namespace lamella::python
