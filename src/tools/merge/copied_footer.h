// The metadata of copied column chunks. Whatever holds no offset is carried over as it is stored,
// so that it may say more than our own writer would.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "lamella/row_selection.h"
#include "tools/merge/copy_plan.h"

namespace lamella::tools {

/// Where a chunk's parts lie now. Those that were left behind are empty.
struct CopiedChunk {
  ByteRange pages{};
  /// Later than the start of `pages` if a dictionary page comes first.
  std::uint64_t data_offset = 0;
  std::uint64_t uncompressed_bytes = 0;
  bool has_statistics = true;
  ByteRange bloom_filter{};
  ByteRange column_index{};
  ByteRange offset_index{};
};

struct CopiedRowGroup {
  const InputFile* file = nullptr;
  /// In that file.
  std::size_t index = 0;
  std::vector<CopiedChunk> chunks{};
};

/// Both append to `out`. `pages` replace those of the index that is `stored`.
void serialize_moved_offset_index(Bytes stored, std::span<const PageLocation> pages,
                                  MutableBuffer& out);
/// The schema is that of `first`.
void serialize_copied_footer(const InputFile& first, const CopyPlan& plan,
                             const Metadata& key_values, std::span<const CopiedRowGroup> row_groups,
                             MutableBuffer& out);

}  // namespace lamella::tools
