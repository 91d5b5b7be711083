// Between Variant values and JSON.
#pragma once

#include "base/text_buffer.h"
#include "text/json_tokens.h"
#include "variant/arrays.h"

namespace lamella::internal::text {

/// Writes a value as JSON, with primitives as columns of their types are written. Throws
/// CorruptData for a malformed value, and LimitExceeded for one that is too deep or would be too
/// long.
void put_json(const variant::Value& value, const variant::Keys& keys, TextBuffer& out);

/// Adds a JSON value to the row that `out` is building, which borrows its keys. Whole numbers stay
/// exact up to 38 digits, and other numbers become doubles. Of equal keys, the last counts.
void encode_json(const JsonToken& value, variant::ArrayBuilder& out);

}  // namespace lamella::internal::text
