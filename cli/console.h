// What is behind a descriptor, and words on standard error.
#pragma once

#include <string>
#include <string_view>

#include "lamella/terminal.h"
#include "request.h"

namespace lamella::cli {

bool is_regular_file(int descriptor);
/// Whether it is a terminal whose TERM is set, and is not "dumb".
bool takes_escape_sequences(int descriptor);
/// Without a size if it is no terminal. When::Auto gives colour where escape sequences are taken
/// and NO_COLOR is not set.
Terminal terminal_of(int descriptor, When color);

/// Writes printable lines on standard error, in the place of any progress bar.
void say(std::string_view lines);
/// Takes untrusted text.
void warn(const std::string& message);

}  // namespace lamella::cli
