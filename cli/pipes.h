// Standard input and named pipes, which can be read only once.
#pragma once

#include <optional>
#include <string>

#include "lamella/convert.h"
#include "lamella/options.h"

namespace lamella::cli {

/// Whether the argument is "-", or names a pipe as the shell's <(...) does.
bool is_pipe(const std::string& argument);

/// Reading throws IoError, or Cancelled when a signal is waiting.
InputStream open_pipe(const std::string& argument);

/// All of the pipe's bytes, with random access. Unless they are a file already, they are copied to
/// one that has no name, in the temporary directory.
Source spool(const std::string& argument, const ReadOptions& how);

/// As `spool`, but Arrow IPC becomes Parquet on its way, up to `row_limit` rows of it. The argument
/// may also be an Arrow file.
Source spool_as_parquet(const std::string& argument, const ReadOptions& how,
                        std::optional<std::uint64_t> row_limit);

}  // namespace lamella::cli
