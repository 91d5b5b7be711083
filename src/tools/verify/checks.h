// The parts of a file's verification.
#pragma once

#include <cstddef>
#include <functional>

#include "scan/spec/scan_spec.h"
#include "tools/input_file.h"
#include "tools/progress.h"
#include "tools/verify/findings.h"

namespace lamella::internal::tools {

/// Checks the magic number, the footer's counts, and where everything lies.
void check_footer(const file::ParquetFile& file, Findings& findings);

/// Checks every page of the chunk, and all that the file claims of those pages.
void check_chunk(const file::ParquetFile& file, std::size_t row_group, std::size_t leaf,
                 const ReadOptions& options, Progress& progress, Findings& findings);

/// Checks what takes several columns: the declared order, and that the leaves of a nested column
/// fit each other. It means something only if the chunks themselves can be decoded.
void check_row_group(const InputFile& file, std::size_t row_group, const ReadOptions& options,
                     Progress& progress, Findings& findings);

/// Visits the requested columns of one row group, as they are stored and without pruning.
void scan_row_group(const InputFile& file, std::size_t row_group, scan::TableRequest request,
                    const ReadOptions& options, const std::function<void(const Batch&)>& visit);

/// Checks that each FILE value among the file's rows says where its bytes are. It opens no URI.
void check_file_values(const file::ParquetFile& file, const Batch& batch, Findings& findings);

}  // namespace lamella::internal::tools
