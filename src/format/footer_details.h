// The parts of a footer that scans have no use for, as the writer states them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "format/footer.h"
#include "format/records.h"

namespace lamella {

struct FooterDetails {
  std::int64_t row_count = 0;
  /// What follows the FileMetaData, within the footer's length.
  std::size_t trailing_bytes = 0;
  /// For each row group.
  std::vector<std::vector<SortingColumn>> sorting{};
};

struct ChunkDetails {
  /// The spec's PageEncodingStats.
  struct PageCount {
    PageType type = PageType::Data;
    Encoding encoding = Encoding::Plain;
    std::int32_t count = 0;
  };

  std::optional<PhysicalType> type{};
  std::vector<Encoding> encodings{};
  std::vector<std::string> path{};
  std::int64_t data_offset = 0;
  std::vector<PageCount> page_counts{};
};

FooterDetails read_footer_details(const Footer& footer);
ChunkDetails read_chunk_details(const Footer& footer, std::size_t row_group, std::size_t leaf);

/// For each leaf, the names of the elements from below the root down to it. `schema` is a tree.
std::vector<std::vector<std::string>> leaf_paths(const std::vector<SchemaElement>& schema);

}  // namespace lamella
