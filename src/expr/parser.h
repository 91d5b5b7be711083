// The grammar of expressions.
#pragma once

#include <optional>
#include <string_view>

#include "expr/expr_node.h"
#include "expr/token_stream.h"

namespace lamella {

/// Takes the longest expression that `tokens` begin with. Parameters become literals.
NodePtr parse_expression(TokenStream& tokens);

/// How tightly a binary operator binds, from 0 up; nothing for any other text.
std::optional<int> operator_level(std::string_view symbol);

}  // namespace lamella
