// Any rows as a Parquet file, for the tools that need one.
#include <algorithm>

#include "arrow/batch_source.h"
#include "base/fail.h"
#include "base/temporary_directory.h"
#include "io/local/file_source.h"
#include "io/local/posix.h"
#include "lamella/convert.h"
#include "lamella/scan.h"
#include "table/inputs/sources.h"

namespace lamella {

using namespace internal;

Source as_parquet(const Source& source, const ReadOptions& how) {
  Source opened = table::with_formats(source, how);
  const auto foreign = std::ranges::find_if(
      opened.parts(), [](const Source::Part& part) { return part.batches != nullptr; });
  if (foreign == opened.parts().end()) return opened;

  if (how.keys) {
    fail<Unsupported>(
        "a job with keys cannot put {} in a temporary Parquet file, which would not "
        "be encrypted; use convert",
        foreign->batches->name);
  }
  // What these options add or change is left to those who read the copy.
  ReadOptions plain = how;
  plain.row_number_column = plain.filename_column = "";
  const std::string directory = temporary_directory(how.temp_directory);
  io::Descriptor copy(io::open_nameless(directory));
  if (!copy) io::fail_with_errno("create a temporary file", directory);
  ConvertOptions options{.format = FileFormat::Parquet};
  options.input.read = how;
  options.write.memory_limit = how.memory_limit;
  convert_rows(scan(opened, {}, plain).batches(), descriptor_output(copy.number(), directory),
               options);
  return io::adopt_file(foreign->batches->name + " as Parquet", copy);
}

}  // namespace lamella
