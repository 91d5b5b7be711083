// Pages and column chunks in memory, between encoding and the file.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>

#include "base/buffer.h"
#include "base/scheduler.h"
#include "encoding/value_encoder.h"
#include "format/records.h"
#include "write/settings.h"

namespace lamella::internal::write {

/// What makes a page's stream for its codec.
enum class Compressor : std::uint8_t {
  /// The codec's library, at the level that is given.
  Usual,
  /// `codec::compress_numbers` for numbers, and the library's first level for byte arrays. Where
  /// values are noisy, these also do better, since they are not misled by chance matches.
  Quick,
  /// Whichever of the two does better. Sealing puts that one in its place.
  Better,
};

/// An encoder fills `record`, but for what depends on compression, and `encoded`.
struct Page {
  format::PageRecord record{};
  encoding::EncodedBytes encoded{};
  Compressor compressor = Compressor::Usual;
  /// The bytes of each value, or 0 for byte arrays. Only the quick compressor needs this.
  std::size_t value_width = 0;

  MutableBuffer header{};
  Buffer stored{};

  /// Turns `encoded` into `header` and `stored`.
  /// If the codec saves less than `least_saving` bytes, the page is sealed as if it had none.
  void seal(codec::Codec codec, int level, std::size_t least_saving = 0);
  /// Undoes a `seal` that did not compress.
  void unseal();
  /// Turns `header` and `stored` of a sealed page into modules. `ordinal` is that of a data page.
  void encrypt(const format::ModuleCipher& cipher, std::size_t ordinal);
  /// Returns the stored size of a sealed page.
  std::size_t size() const { return header.size() + stored.size(); }
};

struct EncodedChunk {
  codec::Codec codec = codec::Codec::Uncompressed;
  std::optional<Page> dictionary{};
  std::deque<Page> pages{};
  std::optional<format::SizeRecord> sizes{};
  std::optional<geo::Statistics> geospatial{};
  /// The Bloom filter with its header, or empty if the chunk has none.
  MutableBuffer bloom_filter{};
  /// The tasks that seal the pages.
  TaskQueue::Group sealing{};

  /// Returns the bytes of the pages, once all are sealed.
  std::uint64_t size() const;
};

std::size_t compressed_size(const encoding::EncodedBytes& encoded, const Settings& settings);

}  // namespace lamella::internal::write
