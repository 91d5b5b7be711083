// From inputs to files and streams of known formats.
#pragma once

#include <memory>
#include <vector>

#include "io/input_bytes.h"
#include "lamella/convert.h"

namespace lamella {

struct OpenInput {
  FileFormat format;
  /// Null for Parquet.
  std::unique_ptr<InputBytes> bytes{};
  /// Of Parquet: neighbouring inputs, which are read as one table.
  std::vector<Source> sources{};
};

/// Expands globs and directories. A format is the options', else the extension's, else what the
/// first bytes suggest.
std::vector<OpenInput> open_inputs(const std::vector<Input>& inputs, const InputOptions& options);

}  // namespace lamella
