#include "recast.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <memory>
#include <new>
#include <utility>

#include "bindings.h"
#include "lamella/error.h"

namespace lamella::python {
namespace {

/// Owns an exported array whose values have been replaced.
struct RecastArray {
  ArrowArray original;
  std::vector<std::byte> values;
  std::array<const void*, 2> buffers;
};

void apply_recast(const Recast& recast, ArrowSchema& schema) { schema.format = recast.format; }

void apply_recast(const Recast& recast, ArrowArray& array) {
  if (!recast.values) return;
  auto held = std::make_unique<RecastArray>(RecastArray{array, recast.values(array), {}});
  held->buffers = {array.buffers[0], held->values.data()};
  array.n_buffers = 2;
  array.buffers = held->buffers.data();
  array.private_data = held.release();
  array.release = [](ArrowArray* self) noexcept {
    const std::unique_ptr<RecastArray> owned(static_cast<RecastArray*>(self->private_data));
    owned->original.release(&owned->original);
    self->release = nullptr;
  };
}

/// `parent` is the ArrowSchema or ArrowArray that was exported with `fields` as its children.
template <class Struct>
void recast_children(const std::vector<Field>& fields, const RecastRule& rule, Struct& parent) {
  for (std::size_t i = 0; i < fields.size(); ++i) {
    Struct& child = parent.dictionary != nullptr ? *parent.dictionary : *parent.children[i];
    recast_children(fields[i].type.children, rule, child);
    if (const std::optional<Recast> recast = rule(fields[i])) apply_recast(*recast, child);
  }
}

/// Passes on the calls of an exported stream, and recasts what they give.
class RecastStream {
 public:
  explicit RecastStream(RecastRows source)
      : fields_(source.rows.schema().fields), rule_(std::move(source.rule)) {
    export_stream(std::move(source.rows), &inner_);
  }
  RecastStream(const RecastStream&) = delete;
  RecastStream& operator=(const RecastStream&) = delete;
  ~RecastStream() { inner_.release(&inner_); }

  static RecastStream& of(ArrowArrayStream* stream) {
    return *static_cast<RecastStream*>(stream->private_data);
  }

  int get_schema(ArrowSchema* out) noexcept { return get(inner_.get_schema, out); }
  int get_next(ArrowArray* out) noexcept { return get(inner_.get_next, out); }
  const char* last_error() noexcept {
    return has_failed_ ? "out of memory" : inner_.get_last_error(&inner_);
  }

 private:
  /// A batch is lost with a failure, so nothing follows one.
  template <class Struct>
  int get(int (*from_inner)(ArrowArrayStream*, Struct*), Struct* out) noexcept {
    if (has_failed_) return ENOMEM;
    const int code = from_inner(&inner_, out);
    if (code != 0 || out->release == nullptr) return code;
    try {
      recast_children(fields_, rule_, *out);
      return 0;
    } catch (const std::bad_alloc&) {
      out->release(out);
      has_failed_ = true;
      return ENOMEM;
    }
  }

  std::vector<Field> fields_;
  RecastRule rule_;
  ArrowArrayStream inner_{};
  bool has_failed_ = false;
};

void check_unread(const RecastRows& source) {
  if (!source.rule) throw InvalidArgument("these rows have been read already");
}

nb::capsule recast_schema_capsule(const RecastRows& source) {
  check_unread(source);
  return make_capsule<ArrowSchema>("arrow_schema", [&](ArrowSchema* out) {
    export_schema(source.rows.schema(), out);
    recast_children(source.rows.schema().fields, source.rule, *out);
  });
}

nb::capsule recast_stream_capsule(RecastRows& source, nb::handle /*requested_schema*/) {
  check_unread(source);
  return make_capsule<ArrowArrayStream>("arrow_array_stream", [&](ArrowArrayStream* out) {
    out->private_data =
        new RecastStream({std::move(source.rows), std::exchange(source.rule, nullptr)});
    out->get_schema = [](ArrowArrayStream* self, ArrowSchema* schema) noexcept {
      return RecastStream::of(self).get_schema(schema);
    };
    out->get_next = [](ArrowArrayStream* self, ArrowArray* array) noexcept {
      return RecastStream::of(self).get_next(array);
    };
    out->get_last_error = [](ArrowArrayStream* self) noexcept {
      return RecastStream::of(self).last_error();
    };
    out->release = [](ArrowArrayStream* self) noexcept {
      delete &RecastStream::of(self);
      self->release = nullptr;
    };
  });
}

}  // namespace

Recast without_zone(const Type& timestamp) {
  constexpr std::array kFormatsByUnit{"tss:", "tsm:", "tsu:", "tsn:"};
  return {kFormatsByUnit.at(static_cast<std::size_t>(timestamp.unit))};
}

std::string_view metadata_value(const Field& field, std::string_view key) {
  const auto pair = std::ranges::find(field.metadata, key, &Metadata::value_type::first);
  return pair == field.metadata.end() ? std::string_view() : std::string_view(pair->second);
}

void bind_recast(nb::module_& module) {
  nb::class_<RecastRows>(module, "RecastRows")
      .def("export_schema", recast_schema_capsule)
      .def("__arrow_c_stream__", recast_stream_capsule, nb::arg("requested_schema") = nb::none());
}

}  // namespace lamella::python
