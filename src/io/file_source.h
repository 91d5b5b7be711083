// Reading a local file.
#pragma once

#include <memory>
#include <string>

#include "lamella/source.h"

namespace lamella {

enum class Descriptors : bool {
  /// A source keeps its file open, and so outlasts its removal, unless many others do so already.
  Kept,
  /// Each read opens the file, and fails unless it is still the same.
  Reopened,
};

/// `name` is for errors and reports. Throws IoError.
std::shared_ptr<const ByteSource> open_file(std::string name, std::string path,
                                            Descriptors descriptors);

}  // namespace lamella
