// The keys of one type, and where literals fall among them.
//
// The key of a string or binary value is its bytes. That of an integer, decimal, boolean or
// temporal value is the stored integer. That of a float is its `float_key`.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/float_order.h"
#include "filter/key_set.h"
#include "lamella/expression.h"
#include "sql/expr_node.h"

namespace lamella::internal::filter {

/// How a type other than strings and binary is stored.
struct NumberDomain {
  explicit NumberDomain(const Type& type);

  /// Returns the key of a value in its working form.
  Int256 key_of(const void* value) const;
  /// Returns the working forms of a key other than NaN's: two for the zero of floats, else one.
  std::vector<std::string> values_of(const Int256& key) const;
  /// Returns the distance from the least key to the greatest, for a type of up to 64 bits.
  std::uint64_t last_rank() const { return max.low_word() - min.low_word(); }

  std::size_t width = 0;
  bool is_float = false;
  /// The least and the greatest key of the type.
  Int256 min;
  Int256 max;
};

/// Returns the float of `width` bytes that has this key.
double float_of_key(std::int64_t key, std::size_t width);

/// Returns the keys of a flat type's values for which `value <comparison> literal` holds. The
/// literal has been through `adapt_literal`.
KeySet keys_comparing(const Type& type, sql::Comparison comparison, const Value& literal);
/// Returns the keys of a flat type's values that equal one of `count` literals, which are as for
/// `keys_comparing`.
KeySet keys_among(const Type& type, std::size_t count,
                  const std::function<const Value&(std::size_t)>& literal);
/// Returns the keys of the strings that start with `prefix`.
KeySet keys_with_prefix(std::string_view prefix);

}  // namespace lamella::internal::filter
