// Making Variants of other values.
#include <algorithm>
#include <cstring>
#include <deque>
#include <utility>
#include <vector>

#include "arrow/change_layout.h"
#include "arrow/constant.h"
#include "base/fail.h"
#include "expr/bound/array_call.h"
#include "expr/bound/cast.h"
#include "expr/functions/variant.h"
#include "expr/vector/arrays.h"
#include "format/carried_annotation.h"
#include "text/variant_json.h"
#include "variant/type.h"
#include "variant/unshred.h"

namespace lamella::internal::expr {
namespace {

/// Encodes the rows of one array. A struct becomes an object, and a list or a map an array.
class VariantMaker {
 public:
  /// Throws Unsupported for a type that no Variant holds.
  VariantMaker(const Field& field, const Array& array)
      : key_(field.name),
        array_(array.type().id == TypeId::Dictionary ? look_up_entries(array) : array),
        kind_(variant::kind_of(array_.type())) {
    const Type& type = array_.type();
    if (variant::is_variant(field)) {
      variants_.emplace(variant::unshred(array_));
    } else if (is_nested(type.id)) {
      kind_ = type.id == TypeId::Struct ? variant::Kind::Object : variant::Kind::Array;
      for (std::size_t i = 0; i < type.children.size(); ++i) {
        parts_.emplace_back(type.children[i], array_.child(i));
      }
      std::ranges::stable_sort(parts_, {}, &VariantMaker::key_);
      if (std::ranges::adjacent_find(parts_, {}, &VariantMaker::key_) != parts_.end()) {
        fail<Unsupported>("a Variant cannot hold two fields of one name");
      }
    } else if (format::is_json(field)) {
      is_json_ = true;
    } else if (type.id == TypeId::FixedBinary && !is_uuid(field)) {
      kind_ = variant::Kind::Binary;
    } else if (!kind_ && !is_unsigned_integer(type.id) && type.id != TypeId::Null) {
      fail<Unsupported>("a Variant cannot hold {}; cast it to another type first", to_string(type));
    }
  }

  /// `texts` keeps the keys of JSON alive until the row has ended.
  void add(std::size_t row, variant::ArrayBuilder& out, std::deque<text::JsonTokenizer>& texts,
           std::size_t& texts_used) const {
    if (array_.is_null(row)) return out.value.add(variant::Kind::Null);
    if (variants_) return out.add_normalized(*variants_->value(row), variants_->keys(row));
    if (is_json_) {
      if (texts_used == texts.size()) texts.emplace_back();
      return text::encode_json(texts[texts_used++].tokenize_value(array_.bytes(row)), out);
    }
    if (!kind_) return add_unsigned(array_.bytes(row), out.value);
    if (!is_container(*kind_)) return variant::encode_leaf(array_, *kind_, row, out.value);
    const variant::ValueEncoder::Container container = out.value.open();
    if (kind_ == variant::Kind::Object) {
      for (const VariantMaker& field : parts_) {
        out.value.begin_part(out.keys.id_of(field.key_));
        field.add(row, out, texts, texts_used);
      }
    } else {
      for (auto [element, end] = array_.elements(row); element < end; ++element) {
        out.value.begin_part();
        parts_[0].add(element, out, texts, texts_used);
      }
    }
    out.value.close(container, *kind_);
  }

 private:
  static void add_unsigned(std::string_view bytes, variant::ValueEncoder& out) {
    std::uint64_t value = 0;
    std::memcpy(&value, bytes.data(), bytes.size());
    if (value > INT64_MAX) return out.add_decimal(variant::Kind::Decimal16, value, 0);
    out.add_integer(static_cast<std::int64_t>(value));
  }

  std::string key_;
  Array array_;
  /// The kind of every value. It is empty for unsigned integers, which may need a decimal.
  std::optional<variant::Kind> kind_;
  bool is_json_ = false;
  std::optional<variant::Rows> variants_;
  /// A struct's fields in the order of their names, or a list's elements.
  std::vector<VariantMaker> parts_;
};

Array run_to_variant(const BoundExpr& self, const Frame& frame) {
  const BoundExpr& operand = self.operand();
  if (operand.id() == TypeId::Null) return null_array(variant::unshredded_type(), frame.size());
  const Array values = is_nested(operand.id())
                           ? run_as_array(operand, frame)
                           : to_array(operand.run(frame), cheapest_layout(operand.type()));
  const VariantMaker maker(operand.field, values);
  variant::ArrayBuilder out;
  std::deque<text::JsonTokenizer> texts;
  for (std::size_t row = 0; row < frame.size(); ++row) {
    if (!frame.wanted.has(row) || values.is_null(row)) {
      out.add_null();
      continue;
    }
    std::size_t texts_used = 0;
    maker.add(row, out, texts, texts_used);
    out.end_row();
  }
  return std::move(out).finish();
}

}  // namespace

BoundPtr cast_to_variant(const sql::ExprNode& source, const BoundPtr& value, Failure failure) {
  if (is_variant(*value)) return variant_path(source, value);
  BoundPtr held = value;
  if (is_json(*value) && value->is_column()) {
    held = checked_json(source, value, failure);
  } else if (value->id() == TypeId::Timestamp && value->type().unit < TimeUnit::Micro) {
    Type micros = value->type();
    micros.unit = TimeUnit::Micro;
    held = cast(source, value, {.type = micros}, failure);
  }
  sql::blaming(source.location, [&] {
    return VariantMaker(held->field, null_array(std::make_shared<const Type>(held->type()), 0));
  });
  return make_array_call(source, variant::unshredded_field(), {held}, run_to_variant);
}

}  // namespace lamella::internal::expr
