#include "variant/arrays.h"

#include <algorithm>
#include <cstring>
#include <utility>
#include <vector>

#include "arrow/combine.h"
#include "arrow/type_traits.h"
#include "base/fail.h"
#include "kernels/text.h"
#include "variant/type.h"

namespace lamella::internal::variant {
namespace {

bool has_length(Kind kind) { return kind == Kind::String || kind == Kind::Binary; }

Kind narrowest_decimal(Int128 unscaled, std::int32_t scale) {
  const auto fits = [&](std::int64_t limit, TypeId id) {
    return unscaled > -limit && unscaled < limit && scale <= max_precision(id);
  };
  if (fits(1'000'000'000, TypeId::Decimal32)) return Kind::Decimal4;
  return fits(1'000'000'000'000'000'000, TypeId::Decimal64) ? Kind::Decimal8 : Kind::Decimal16;
}

}  // namespace

ArrayData BitBuilder::start_array(std::shared_ptr<const Type> type) && {
  ArrayData array{.type = std::move(type), .length = size_, .null_count = zeros_};
  if (zeros_ != 0) array.validity = std::move(bytes_).freeze();
  return array;
}

LeafBuilder::LeafBuilder(std::shared_ptr<const Type> type)
    : type_(std::move(type)), kind_(*kind_of(*type_)), width_(slot_width(*type_)) {
  for (std::int32_t digit = 0; digit < type_->precision; ++digit) decimal_limit_ *= 10;
  if (has_length(kind_)) *values_.extend<std::uint32_t>(1) = 0;
}

bool LeafBuilder::holds(const Value& value) const {
  if (is_integer(kind_) && is_integer(value.kind())) {
    const Int128 limit = Int128{1} << ((8 * width_) - 1);
    return value.unscaled() >= -limit && value.unscaled() < limit;
  }
  if (is_decimal(kind_) && is_decimal(value.kind())) {
    return value.scale() == type_->scale && value.unscaled() > -decimal_limit_ &&
           value.unscaled() < decimal_limit_;
  }
  return value.kind() == kind_ || (kind_ == Kind::True && value.kind() == Kind::False);
}

bool LeafBuilder::add(const Value& value) {
  if (!holds(value)) {
    add_null();
    return false;
  }
  if (has_length(kind_)) {
    if (kind_ == Kind::String && !kernels::is_utf8(value.payload())) {
      fail<CorruptData>("a Variant holds text that is not UTF-8");
    }
    add_bytes(value.payload());
    return true;
  }
  validity_.add(true);
  if (kind_ == Kind::True) {
    truths_.add(value.kind() == Kind::True);
  } else if (is_integer(kind_) || is_decimal(kind_)) {
    store(values_.extend(width_), value.unscaled());  // the rest falls into the padding
  } else {
    values_.append(bytes_of(value.payload()));
  }
  return true;
}

void LeafBuilder::add_bytes(std::string_view bytes) {
  if (heap_.size() + bytes.size() > INT32_MAX) {
    fail<ArrayTooLarge>("Variants of over 2 GiB overflow one array");
  }
  validity_.add(true);
  heap_.append(bytes_of(bytes));
  *values_.extend<std::uint32_t>(1) = heap_.size();
}

void LeafBuilder::add_null() {
  validity_.add(false);
  if (has_length(kind_)) {
    *values_.extend<std::uint32_t>(1) = heap_.size();
  } else if (kind_ == Kind::True) {
    truths_.add(false);
  } else {
    store(values_.extend(width_), Int128{0});
  }
}

Array LeafBuilder::finish() && {
  ArrayData array = std::move(validity_).start_array(type_);
  array.values = kind_ == Kind::True ? std::move(truths_).finish() : std::move(values_).freeze();
  if (has_length(kind_)) array.heaps = {std::move(heap_).freeze()};
  return make_array(std::move(array));
}

void encode_leaf(const Array& leaf, Kind kind, std::size_t row, ValueEncoder& out) {
  if (kind == Kind::True) return out.add(leaf.boolean(row) ? Kind::True : Kind::False);
  const std::string_view bytes = leaf.bytes(row);
  if (!is_decimal(kind)) return out.add(kind, bytes);
  Int128 unscaled = (bytes.back() & 0x80) != 0 ? -1 : 0;
  std::memcpy(&unscaled, bytes.data(), std::min(bytes.size(), sizeof(unscaled)));
  out.add_decimal(kind, unscaled, value_type(leaf.type()).scale);
}

ArrayBuilder::ArrayBuilder()
    : metadata_(child_type(unshredded_type(), 0)), values_(child_type(unshredded_type(), 1)) {}

void ArrayBuilder::add_normalized(const Value& given, const Keys& given_keys, unsigned depth) {
  const Kind kind = given.kind();
  if (is_integer(kind)) return value.add_integer(static_cast<std::int64_t>(given.unscaled()));
  if (is_decimal(kind)) {
    return value.add_decimal(narrowest_decimal(given.unscaled(), given.scale()), given.unscaled(),
                             given.scale());
  }
  if (!is_container(kind)) return value.add(kind, given.payload());
  check_depth(depth);
  using Part = std::pair<std::string_view, Value>;
  std::vector<Part> parts;
  given.for_each([&](std::uint32_t position, const Value& inner) {
    parts.emplace_back(kind == Kind::Object ? given_keys[given.key_id(position)] : "", inner);
  });
  if (!std::ranges::is_sorted(parts, {}, &Part::first)) {
    std::ranges::stable_sort(parts, {}, &Part::first);
  }
  const ValueEncoder::Container container = value.open();
  for (const auto& [key, inner] : parts) {
    value.begin_part(kind == Kind::Object ? keys.id_of(key) : 0);
    add_normalized(inner, given_keys, depth + 1);
  }
  value.close(container, kind);
}

void ArrayBuilder::end_row() {
  validity_.add(true);
  metadata_.add_bytes(keys.take());
  values_.add_bytes(value.bytes());
  value.clear();
}

void ArrayBuilder::add_null() {
  validity_.add(false);
  metadata_.add_bytes({});
  values_.add_bytes({});
}

Array ArrayBuilder::finish() && {
  ArrayData array = std::move(validity_).start_array(unshredded_type());
  array.children = {std::move(metadata_).finish(), std::move(values_).finish()};
  return make_array(std::move(array));
}

}  // namespace lamella::internal::variant
