// The text of --help.
#pragma once

#include <span>
#include <string>

#include "grammar.h"

namespace lamella::cli {

std::string help_for(std::span<const Verb> verbs);
std::string help_for(const Verb& verb);

/// What the help calls the verb's argument.
const char* input_name(const Verb& verb);

}  // namespace lamella::cli
