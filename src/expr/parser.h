// The grammar of expressions.
#pragma once

#include "expr/expr_node.h"
#include "expr/token_stream.h"

namespace lamella {

/// Takes the longest expression that `tokens` begin with. Parameters and casts become literals.
NodePtr parse_expression(TokenStream& tokens);

}  // namespace lamella
