// Short bounds for long byte arrays, which would otherwise bloat the footer and the page index.
#pragma once

#include <cstddef>
#include <string_view>

#include "format/records.h"

namespace lamella::writing {

inline constexpr std::size_t kBoundBytes = 128;

/// At most, and at least, `value`. Text stays valid UTF-8. A max that nothing short exceeds is kept
/// whole.
RecordedBound shorten_min(std::string_view value, bool is_text);
RecordedBound shorten_max(std::string_view value, bool is_text);

}  // namespace lamella::writing
