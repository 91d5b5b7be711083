// Words that help with the command line.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "grammar.h"

namespace lamella::cli {

/// What the help calls the verb's arguments.
const char* input_name(const Verb& verb);

/// "; did you mean x?" if one of `known` is close to `word`, else nothing.
std::string suggestion(std::string_view word, std::span<const std::string> known);

}  // namespace lamella::cli
