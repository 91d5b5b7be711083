// Damaging one part of a Parquet file while the rest stays true.
//
// A flipped byte seldom gets past the offsets, checksums and codecs around it. So the file is taken
// apart and laid out again, with all of those made to fit the change.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "harness/choices.h"

namespace lamella::fuzz {

enum class Part : std::uint8_t {
  PageHeader,
  /// The levels and values of a page, before compression.
  PageContents,
  /// The same, after it.
  StoredPage,
  BloomFilter,
  ColumnIndex,
  OffsetIndex,
  /// The message under the key "ARROW:schema", before base64.
  ArrowSchema,
  Schema,
  Footer,
  /// Any bytes, with nothing made to fit.
  File,
};

struct Damaged {
  std::string file{};
  Part part = Part::File;
  /// Of a page or an index.
  std::optional<std::uint64_t> row_group{};
};

/// Picks one of `parts` that the file has. Gives nothing if it has none, or cannot be taken apart.
std::optional<Damaged> damage(std::string_view file, std::span<const Part> parts, Choices& choices);

}  // namespace lamella::fuzz
