// What merging and optimizing share: carrying a table over to a new file without loss.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "io/storage.h"
#include "lamella/options.h"
#include "lamella/source.h"
#include "lamella/write.h"
#include "tools/input_file.h"

namespace lamella::internal::tools {

/// Returns the names of the members that shape the output and differ from their defaults or are in
/// `keep`.
std::vector<std::string> given_options(const WriteOptions& options,
                                       std::span<const std::string> keep);

/// Returns the schema metadata that is true of all the files together. Adds a note for what is left
/// out. Throws InvalidArgument if their geometries are in different reference systems.
Metadata common_metadata(std::span<const InputFile> files, std::vector<std::string>& notes);

/// The source of a rewrite, whose footers are read once for both of its forms.
struct RewriteSource {
  /// Opens the source, and warns of files that are skipped.
  RewriteSource(const Source& source, const ReadOptions& given);

  /// Returns a scan of all rows, which tells the `progress` of `watched` how far it has got.
  Scan rows(const ReadOptions& watched) const;
  /// Returns the options with the files' encryption, unless they say how to encrypt. Throws
  /// InvalidArgument if the files differ in it.
  WriteOptions encrypting_alike(WriteOptions write) const;
  /// Adds a note for each thing that writing the rows again will change.
  void note_losses(std::vector<std::string>& notes) const;

  /// The options under which a scan gives every value and type as it is stored, and is silent.
  ReadOptions options;
  std::shared_ptr<const table::Table> table;
  std::vector<InputFile> files;
};

/// Lets either's `interrupted` stop both.
void share_interruption(ReadOptions& read, WriteOptions& write);

/// `create_file` and `open_written` take the name as it is, whatever a glob would make of it. Their
/// errors name the file. `read_version` is what `check_overlap` returns.
std::unique_ptr<io::ByteSink> create_file(const std::string& destination,
                                          const WriteOptions& options, std::string read_version);
Source open_written(const std::string& location, const WriteOptions& options);

/// Returns whether what each row group costs, whatever its size, is a large part of reading it.
constexpr bool is_small_row_group(std::uint64_t rows, std::uint64_t bytes) {
  return rows < 32768 && bytes < (8 << 20);
}

/// Does what `Origin::refuse_doubling` does, for a tool that may not write through a Writer. If the
/// destination is one of the source's files, this returns its present version, and else "".
std::string check_overlap(const Source& source, const std::string& destination,
                          const ReadOptions& read, const WriteOptions& write);

}  // namespace lamella::internal::tools
