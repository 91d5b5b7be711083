// What fixed-size lists tell of a column chunk's level entries before any is read.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "file/parquet_file.h"

namespace lamella::internal::file {

/// Returns the number of level entries that every row of a chunk has, if the metadata proves it.
/// That is so if all lists above the leaf have a fixed size, and the chunk has as many entries as
/// it would without a null list.
std::optional<std::uint64_t> fixed_entries_per_row(const ParquetFile& file, std::size_t row_group,
                                                   std::size_t leaf,
                                                   const format::ColumnChunk& chunk);

}  // namespace lamella::internal::file
