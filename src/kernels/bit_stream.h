// Writing numbers of any width back to back, from the lowest bit of each byte up.
#pragma once

#include <cstdint>

#include "base/bytes.h"

namespace lamella::kernels {

/// Appends bits without a branch, by storing a whole word each time. The output is padded.
class BitStream {
 public:
  /// The most bits that fit a word beside those of an unfinished byte.
  static constexpr unsigned kMaxWidth = 56;

  explicit BitStream(std::uint8_t* out) : out_(out) {}

  void put(std::uint64_t bits, unsigned width) {
    add(bits, width);
    flush();
  }
  /// Works as `put` does, but leaves the bits to a `flush`. `kMaxWidth` bits can wait for that.
  void add(std::uint64_t bits, unsigned width) {
    word_ |= bits << filled_;
    filled_ += width;
  }
  void flush() {
    store(out_, word_);
    out_ += filled_ / 8;
    word_ >>= filled_ & ~7U;
    filled_ %= 8;
  }

  /// Returns the end of the bytes that hold the flushed bits.
  std::uint8_t* end() const { return out_ + (filled_ != 0 ? 1 : 0); }

 private:
  std::uint8_t* out_;
  std::uint64_t word_ = 0;
  unsigned filled_ = 0;
};

}  // namespace lamella::kernels
