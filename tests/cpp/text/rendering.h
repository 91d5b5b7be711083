// Shorthands for the tests of text output.
#pragma once

#include <string>
#include <vector>

#include "arrow/sample_arrays.h"
#include "lamella/text.h"

namespace lamella::samples {

inline std::string render(const std::vector<Batch>& batches, const TextOptions& options) {
  std::string text;
  write_text(reader_of(batches), [&](std::string_view piece) { text += piece; }, options);
  return text;
}

inline std::vector<std::string> lines_of(std::string_view text) {
  std::vector<std::string> lines;
  for (std::size_t end = 0; (end = text.find('\n')) != std::string_view::npos;) {
    lines.emplace_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  return lines;
}

inline Array counting(std::int64_t first, std::int64_t count) {
  std::vector<std::optional<std::int64_t>> values;
  values.reserve(count);
  for (std::int64_t i = 0; i < count; ++i) values.emplace_back(first + i);
  return fixed({TypeId::Int64}, values);
}

}  // namespace lamella::samples
