// Describing a writer's encoded chunks to the assembler of their file.
#pragma once

#include <cstdint>
#include <vector>

#include "file/file_assembler.h"
#include "write/page.h"
#include "write/write_plan.h"

namespace lamella::internal::write {

class OutputFile {
 public:
  OutputFile(const WritePlan& table, io::ByteSink& sink);

  /// Adds the next leaf's chunk, whose pages are sealed. The last leaf's ends the row group.
  void add_chunk(EncodedChunk& chunk, std::uint64_t row_count);
  /// Writes the indexes and the footer, and closes the sink.
  void finish();

 private:
  /// What the chunks of one leaf have shown of the dictionaries that readers will build.
  struct Dictionaries {
    /// The most entries that a reader's Arrow dictionary may have now.
    std::uint64_t entry_count = 0;
    /// The stored bytes of the first dictionary page of a categorical column.
    std::optional<Buffer> first_page{};
  };

  void follow_categories(std::size_t leaf, const EncodedChunk& chunk);
  void end_row_group(std::uint64_t row_count);

  const WritePlan& table_;
  file::FileAssembler assembler_;
  std::uint64_t row_count_ = 0;
  /// The dictionaries of each leaf.
  std::vector<Dictionaries> dictionaries_;
  /// What the footer needs to know of each leaf's categories.
  std::vector<Categories> categories_;
  GeometriesByLeaf geometries_;
};

}  // namespace lamella::internal::write
