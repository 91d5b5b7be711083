// Text as a JSON string.
#pragma once

#include <string_view>

#include "base/text_buffer.h"

namespace lamella {

/// Writes a quoted string. Bytes that are not UTF-8 become U+FFFD, so the result is always valid.
void put_json_string(std::string_view text, TextBuffer& out);

}  // namespace lamella
