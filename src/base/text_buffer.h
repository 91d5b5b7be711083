// Text under construction.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "base/buffer.h"

namespace lamella {

/// Unlike a std::string, it lets a formatter write in place without clearing the space first.
class TextBuffer {
 public:
  std::size_t size() const { return bytes_.size(); }
  std::string_view text() const { return as_text(bytes_.bytes()); }

  void put(char character) { *bytes_.extend<char>(1) = character; }
  void put(std::string_view text) { bytes_.append(bytes_of(text)); }

  /// Space for up to `count` more characters. `commit` takes the end of those written.
  char* room(std::size_t count) {
    bytes_.reserve(size() + count);
    return bytes_.as<char>() + size();
  }
  void commit(const char* end) { bytes_.resize(end - bytes_.as<char>()); }

  /// Removes and returns all that follows the first `size` characters.
  std::string take_from(std::size_t size) {
    std::string rest(text().substr(size));
    bytes_.resize(size);
    return rest;
  }
  void clear() { bytes_.clear(); }

 private:
  MutableBuffer bytes_;
};

}  // namespace lamella
