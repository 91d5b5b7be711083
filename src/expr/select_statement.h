// The SELECT statement.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lamella/expression.h"

namespace lamella {

struct SelectStatement {
  struct Item {
    /// A column or struct field; empty for `*`.
    std::optional<Expr> column{};
    std::optional<std::string> alias{};
  };

  std::vector<Item> items{};
  /// A path in single quotes, or else a table's name.
  std::string from{};
  bool from_is_path = false;
  std::optional<Expr> where{};
  std::optional<std::uint64_t> limit{};
  std::uint64_t offset = 0;
};

/// Throws InvalidArgument for malformed text, and Unsupported, by name, for SQL beyond the above.
/// Both point at the place.
SelectStatement parse_select(std::string_view text, const std::vector<Value>& params);

}  // namespace lamella
