// Schemas as Arrow IPC messages, which is how Parquet files store "ARROW:schema".
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "lamella/type.h"

namespace lamella {

inline constexpr std::string_view kArrowSchemaKey = "ARROW:schema";

/// Decodes the base64 text of a schema message, or gives nothing if it is damaged. A field of a
/// type that lamella lacks gets the Null type, except that list views become lists.
std::optional<Schema> decode_stored_schema(std::string_view base64);

std::string encode_stored_schema(const Schema& schema);

}  // namespace lamella
