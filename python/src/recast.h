// Rows in types that a consumer has and lamella lacks. The change is made to Arrow's C structs, as
// they are exported.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "lamella/batch.h"

namespace lamella::python {

/// What becomes of a field. It keeps its nulls and its children.
struct Recast {
  /// Returns the buffer that follows the validity bitmap of an exported array.
  using Values = std::function<std::vector<std::byte>(const ArrowArray& array)>;

  /// The new type's format in Arrow's C interface, in static storage.
  const char* format = nullptr;
  /// If this is empty, the values keep their bits.
  Values values{};
};

/// Says what becomes of a field at any depth, or `std::nullopt` if it stays.
using RecastRule = std::function<std::optional<Recast>(const Field& field)>;

/// Rows that can be exported once, with a rule for their fields.
struct RecastRows {
  BatchReader rows;
  RecastRule rule;
};

/// Returns the recast of a timestamp to the time that it is in UTC.
Recast without_zone(const Type& timestamp);

/// Returns the value of a key in the field's metadata, which is empty if the key is absent.
std::string_view metadata_value(const Field& field, std::string_view key);

/// Returns how Parquet stores a field whose Arrow type does not tell, such as "INTERVAL".
inline std::string_view stored_as(const Field& field) {
  return metadata_value(field, "lamella:stored_as");
}

}  // namespace lamella::python
