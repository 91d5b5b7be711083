#include "tools/stored_type.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "base/float16.h"
#include "kernels/text.h"
#include "text/value_writer.h"

namespace lamella::internal::tools {
namespace {

format::SortOrder order_of(const format::LeafColumn& column, format::ColumnOrder declared) {
  if (!column.is_understood) return format::SortOrder::None;
  return format::sort_order(*column.element->type, column.element->logical, declared);
}

template <class Narrow, class Wide>
Wide load_number(Bytes value) {
  return value.size() == sizeof(Narrow) ? load<Narrow>(value.data()) : load<Wide>(value.data());
}

/// The Julian day, then the nanoseconds within it.
std::pair<std::int32_t, std::int64_t> load_int96(Bytes value) {
  return {load<std::int32_t>(value.data() + 8), load<std::int64_t>(value.data())};
}

/// Big-endian signed numbers, of any lengths.
std::weak_ordering compare_decimals(Bytes a, Bytes b) {
  const auto is_negative = [](Bytes value) { return !value.empty() && value[0] >= 0x80; };
  if (is_negative(a) != is_negative(b)) return is_negative(b) <=> is_negative(a);
  const std::uint8_t sign = is_negative(a) ? 0xff : 0;
  for (; a.size() > b.size(); a = a.subspan(1)) {
    if (a[0] != sign) return a[0] <=> sign;
  }
  for (; b.size() > a.size(); b = b.subspan(1)) {
    if (b[0] != sign) return sign <=> b[0];
  }
  return as_text(a) <=> as_text(b);
}

}  // namespace

StoredType::StoredType(const file::ParquetFile& file, std::size_t leaf)
    : field_(file.field(leaf)),
      converter_(*file.leaves()[leaf].element, field_.type),
      order_(order_of(file.leaves()[leaf], file.column_order(leaf))),
      has_total_order_(order_ == format::SortOrder::Float &&
                       file.column_order(leaf) == format::ColumnOrder::Ieee754Total) {}

bool StoredType::fits(Bytes value) const {
  switch (order_) {
    case format::SortOrder::None: return false;
    case format::SortOrder::Decimal: return !value.empty();
    case format::SortOrder::Bytes: return true;
    default: return value.size() == converter_.stored_width();
  }
}

bool StoredType::is_nan(Bytes value) const {
  return order_ == format::SortOrder::Float && std::isnan(load_float(value.data(), value.size()));
}

std::weak_ordering StoredType::compare(Bytes a, Bytes b) const {
  switch (order_) {
    case format::SortOrder::Signed:
      return load_number<std::int32_t, std::int64_t>(a) <=>
             load_number<std::int32_t, std::int64_t>(b);
    case format::SortOrder::Unsigned:
      return load_number<std::uint32_t, std::uint64_t>(a) <=>
             load_number<std::uint32_t, std::uint64_t>(b);
    case format::SortOrder::Float: {
      const double x = load_float(a.data(), a.size());
      const double y = load_float(b.data(), b.size());
      return (x > y) <=> (x < y);
    }
    case format::SortOrder::Decimal: return compare_decimals(a, b);
    case format::SortOrder::Int96: return load_int96(a) <=> load_int96(b);
    default: return as_text(a) <=> as_text(b);
  }
}

std::string StoredType::text(Bytes value) const {
  const Type& type = value_type(field_.type);
  const text::Notation notation = text::notation_of(field_);
  if (notation == text::Notation::Text && kernels::is_utf8(as_text(value))) {
    return std::string(as_text(value));
  }
  TextBuffer out;
  std::array<std::uint8_t, 32 + kPadding> slot{};
  if (notation >= text::Notation::Text || type.id == TypeId::Null ||
      !converter_.convert_bound(value, slot.data())) {
    text::put_binary(as_text(value), out);
  } else if (notation == text::Notation::Boolean) {
    out.put(slot[0] != 0 ? "true" : "false");
  } else if (type.id == TypeId::FixedBinary) {
    text::put_uuid(slot.data(), type, out);
  } else {
    (notation == text::Notation::Number ? text::number_writer : text::time_writer)(type.id)(
        slot.data(), type, out);
  }
  return std::string(out.text());
}

}  // namespace lamella::internal::tools
