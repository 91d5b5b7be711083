// The progress bar: one line of standard error, for the whole process.
#pragma once

#include <cstdint>
#include <functional>

namespace lamella::cli {

using Progress = std::function<void(std::uint64_t done, std::uint64_t total)>;

/// Draws the bar once the work has taken half a second. A total of 0 is unknown, and `done` then
/// counts bytes. Empty unless standard error is a terminal that can erase a line.
Progress start_progress(const char* activity);

/// The bar comes back with the next news of progress. Both may be called by a signal handler.
void erase_progress();
/// The bar stays away.
void end_progress();

}  // namespace lamella::cli
