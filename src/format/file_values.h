// Values of the FILE type, whose bytes lie in the value, in another file, or in its own file.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "lamella/batch.h"

namespace lamella::internal::format {

/// Where a FILE value says that its bytes are. A member of the wrong type counts as absent.
struct FileValue {
  bool has_inline_bytes = false;
  /// Whether the value has a URI that is not empty.
  bool has_uri = false;
  std::optional<std::int64_t> offset{};
  std::optional<std::int64_t> size{};

  /// Returns whether the bytes are a range of the Parquet file that holds the value.
  bool is_self_reference() const { return !has_inline_bytes && !has_uri && offset; }
};

/// Returns whether the field is a struct that is stored as a FILE.
bool is_file_type(const Field& field);
/// Returns whether the field is a FILE, or has one at any depth.
bool holds_file_type(const Field& field);

/// Calls `visit` for each FILE value that is not null, at any depth of an array of this field.
void for_each_file_value(const Field& field, const Array& array,
                         const std::function<void(const FileValue&)>& visit);

}  // namespace lamella::internal::format
