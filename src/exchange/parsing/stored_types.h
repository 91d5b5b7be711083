// The types of a dataset to which text is added.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "lamella/type.h"

namespace lamella::internal::exchange {

/// The types of columns, or of a struct's fields, by name.
using StoredTypes = std::map<std::string, Type, std::less<>>;

/// Leaves out fields of the Null type, which any values may join.
StoredTypes types_by_name(std::span<const Field> fields);

/// Returns null if no column has the name.
const Type* find_type(const StoredTypes& types, std::string_view name);

/// Returns whether the type is that of a Variant, which no text gives a column unless it is asked.
bool is_variant_type(const Type& type);

/// Returns the flat type or Variant that text can be parsed into and that is stored as `stored` is.
std::optional<Type> parsed_type(const Type& stored);

}  // namespace lamella::internal::exchange
