// Holding pages, and the values in them, to the limits. Each function throws LimitExceeded.
#pragma once

#include <cstddef>
#include <cstdint>

#include "format/page_header.h"
#include "scan/column/page.h"

namespace lamella {

/// `bytes` include the header.
void check_page_bytes(std::uint64_t bytes, const ReadEnvironment& environment);

/// Of a column chunk, or of its first pages.
void check_entry_count(std::uint64_t count, const ReadEnvironment& environment);

/// Throws CorruptData instead if the codec cannot expand `stored` bytes that far.
void check_expansion(Codec codec, std::size_t stored, std::size_t size, const Limits& limits);

/// No value is longer than its page, so these cost nothing unless the page is over the limit.
void check_strings(const DataPage& page, const LeafReading& leaf, const Limits& limits);
void check_strings(const Buffer& dictionary_page, std::size_t count, const Limits& limits);

/// Measures a repeated column's rows, which may go on from page to page.
class ListGauge {
 public:
  ListGauge(const LeafReading& leaf, const Limits& limits);

  /// `starts` has a bit for each of `count` entries, set where a row starts.
  void add(const std::uint64_t* starts, std::size_t count);

 private:
  const Limits& limits_;
  std::uint64_t width_;
  std::uint64_t open_entries_ = 0;  // of the last row so far
};

}  // namespace lamella
