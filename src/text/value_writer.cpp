#include "text/value_writer.h"

#include "arrow/array_data.h"
#include "arrow/type_traits.h"
#include "base/immortal.h"
#include "base/json_string.h"
#include "format/carried_annotation.h"
#include "geo/wkt.h"
#include "text/variant_json.h"
#include "variant/type.h"
#include "variant/unshred.h"

namespace lamella::internal::text {
namespace {

Array as_struct(const Batch& batch) {
  static const auto& kType = immortal(std::make_shared<const Type>(Type{.id = TypeId::Struct}));
  return make_array({.type = kType, .length = batch.row_count()});
}

/// Returns null unless the values are written as strings that need no escapes.
PutSlot token_writer(const Field& field) {
  const Type& type = value_type(field.type);
  if (is_uuid(field)) return put_uuid;
  const bool is_interval = type.id == TypeId::FixedBinary && type.fixed_size == 12 &&
                           find_value(field.metadata, format::kAnnotationKey) == "INTERVAL";
  return is_interval ? put_interval : time_writer(type.id);
}

}  // namespace

Notation notation_of(const Field& field) {
  const TypeId id = value_type(field.type).id;
  if (id == TypeId::Boolean || id == TypeId::Null) return Notation::Boolean;
  if (number_writer(id) != nullptr) return Notation::Number;
  if (token_writer(field) != nullptr) return Notation::Token;
  if (is_text(id)) return Notation::Text;
  if (is_geometry(field)) return Notation::Geometry;
  if (variant::is_variant(field)) return Notation::Variant;
  if (id == TypeId::Map) return Notation::Map;
  if (is_list_like(id)) return Notation::List;
  return id == TypeId::Struct ? Notation::Struct : Notation::Binary;
}

ValueWriter::ValueWriter(const Field& field, Array array)
    : array_(std::move(array)),
      notation_(notation_of(field)),
      has_nulls_(array_.null_count() != 0),
      is_dictionary_(field.type.id == TypeId::Dictionary),
      slot_width_(slot_width(field.type)) {
  const std::vector<Field>& fields = field.type.children;
  if (is_dictionary_) {
    children_.emplace_back(Field{.type = fields[0].type, .metadata = field.metadata},
                           array_.child());
  } else if (notation_ == Notation::Number) {
    put_slot_ = number_writer(field.type.id);
  } else if (notation_ == Notation::Token) {
    put_slot_ = token_writer(field);
  } else if (notation_ == Notation::List) {
    children_.emplace_back(fields[0], array_.child());
  } else if (notation_ == Notation::Map) {
    for (std::size_t i = 0; i < 2; ++i) {
      children_.emplace_back(fields[0].type.children[i], array_.child().child(i));
    }
  } else if (notation_ == Notation::Variant) {
    const Array unshredded = variant::unshred(array_);
    for (const Field& part : unshredded.type().children) {
      children_.emplace_back(part, unshredded.child(children_.size()));
    }
  } else if (notation_ == Notation::Struct) {
    for (std::size_t i = 0; i < fields.size(); ++i) add_member(fields[i], array_.child(i));
  }
}

ValueWriter::ValueWriter(const Batch& batch)
    : array_(as_struct(batch)), notation_(Notation::Struct) {
  for (std::size_t i = 0; i < batch.columns().size(); ++i) {
    add_member(batch.schema().fields[i], batch.columns()[i]);
  }
}

void ValueWriter::add_member(const Field& field, const Array& array) {
  TextBuffer prefix;
  if (!children_.empty()) prefix.put(',');
  put_json_string(field.name, prefix);
  prefix.put(':');
  member_prefixes_.emplace_back(prefix.text());
  children_.emplace_back(field, array);
}

bool ValueWriter::put_plain(std::size_t row, TextBuffer& out) const {
  if (is_null(row)) return false;
  if (is_dictionary_) return children_[0].put_plain(array_.dictionary_index(row), out);
  put_unquoted(row, out);
  return true;
}

void ValueWriter::put_json(std::size_t row, TextBuffer& out) const {
  if (is_null(row)) return out.put("null");
  if (is_dictionary_) return children_[0].put_json(array_.dictionary_index(row), out);
  switch (notation_) {
    case Notation::Number: return put_json_number(row, out);
    case Notation::Text: return put_json_string(array_.bytes(row), out);
    case Notation::Binary:
    case Notation::Geometry: return put_json_binary(row, out);
    case Notation::Token:
      out.put('"');
      put_unquoted(row, out);
      return out.put('"');
    default: return put_unquoted(row, out);
  }
}

void ValueWriter::put_unquoted(std::size_t row, TextBuffer& out) const {
  const ArrayData& data = array_.data();
  switch (notation_) {
    case Notation::Boolean: return out.put(array_.boolean(row) ? "true" : "false");
    case Notation::Number:
    case Notation::Token:
      return put_slot_(data.values.data() + ((data.offset + row) * slot_width_), *data.type, out);
    case Notation::Text: return out.put(array_.bytes(row));
    case Notation::Geometry:
      if (geo::put_wkt(array_.bytes(row), out) == nullptr) return;
      [[fallthrough]];
    case Notation::Binary: return put_binary(array_.bytes(row), out);
    case Notation::List: return put_list(row, out);
    case Notation::Map: return put_map(row, out);
    case Notation::Struct: return put_struct(row, out);
    case Notation::Variant: return put_variant(row, out);
  }
}

/// JSON's numbers all end in a digit. NaN and the infinities must be strings.
void ValueWriter::put_json_number(std::size_t row, TextBuffer& out) const {
  const std::size_t start = out.size();
  put_unquoted(row, out);
  if (out.text().back() > '9') put_json_string(out.take_from(start), out);
}

void ValueWriter::put_json_binary(std::size_t row, TextBuffer& out) const {
  const std::size_t start = out.size();
  put_unquoted(row, out);
  put_json_string(out.take_from(start), out);
}

void ValueWriter::put_list(std::size_t row, TextBuffer& out) const {
  const auto [first, end] = array_.elements(row);
  out.put('[');
  for (std::size_t element = first; element < end; ++element) {
    if (element != first) out.put(',');
    children_[0].put_json(element, out);
  }
  out.put(']');
}

void ValueWriter::put_map(std::size_t row, TextBuffer& out) const {
  const bool is_object = children_[0].notation_ == Notation::Text;
  const auto [first, end] = array_.elements(row);
  out.put(is_object ? '{' : '[');
  for (std::size_t entry = first; entry < end; ++entry) {
    if (entry != first) out.put(',');
    if (!is_object) out.put(R"({"key":)");
    children_[0].put_json(entry, out);
    out.put(is_object ? ":" : R"(,"value":)");
    children_[1].put_json(entry, out);
    if (!is_object) out.put('}');
  }
  out.put(is_object ? '}' : ']');
}

void ValueWriter::put_struct(std::size_t row, TextBuffer& out) const {
  out.put('{');
  for (std::size_t i = 0; i < children_.size(); ++i) {
    out.put(member_prefixes_[i]);
    children_[i].put_json(row, out);
  }
  out.put('}');
}

void ValueWriter::put_variant(std::size_t row, TextBuffer& out) const {
  text::put_json(variant::Value(children_[1].array_.bytes(row)),
                 variant::Keys(children_[0].array_.bytes(row)), out);
}

std::vector<ValueWriter> column_writers(const Batch& batch) {
  std::vector<ValueWriter> writers;
  writers.reserve(batch.columns().size());
  for (std::size_t i = 0; i < batch.columns().size(); ++i) {
    writers.emplace_back(batch.schema().fields[i], batch.columns()[i]);
  }
  return writers;
}

}  // namespace lamella::internal::text
