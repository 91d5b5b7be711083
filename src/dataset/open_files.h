// Reading the footers of those of a table's files that a filter leaves.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "lamella/options.h"
#include "scan/table_view.h"

namespace lamella {

struct OpenFiles {
  /// At least one: where the filter leaves none, the first stands in for their schema.
  std::vector<TableFile> files;
  /// A row for each of those.
  Batch partitions;
  std::size_t found_count = 0;
  /// Whether the filter ruled none out.
  bool is_whole = true;
  /// Why each file that `skip_damaged` left out is damaged.
  std::vector<std::string> damage{};
  /// What opening cost.
  std::uint64_t requests = 0;
  std::uint64_t bytes_read = 0;
};

OpenFiles open_files(const Source& source, const ReadOptions& options,
                     const std::optional<Expr>& where);

}  // namespace lamella
