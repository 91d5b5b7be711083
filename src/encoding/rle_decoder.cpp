#include "encoding/rle_decoder.h"

#include <algorithm>
#include <array>

#include "base/fail.h"
#include "base/varint.h"
#include "base/write_varint.h"
#include "kernels/bitmap.h"
#include "kernels/unpack_bits.h"

namespace lamella::internal::encoding {
namespace {

/// Wider values seldom repeat often enough to make many short runs.
constexpr unsigned kWidestOfShortRuns = 4;

[[noreturn]] void runs_end_early() { fail<CorruptData>("run-length encoded data ends too early"); }

/// Most runs are short, so this writes whole blocks and spills into the padding.
template <class T>
void fill(T* out, std::size_t count, T value) {
  std::array<T, 32 / sizeof(T)> block;
  block.fill(value);
  for (std::size_t i = 0; i < count; i += block.size()) store(out + i, block);
}

}  // namespace

void RleDecoder::start_run() {
  std::uint64_t header = 0;
  if (!read_varint(next_, end_, header)) runs_end_early();
  const std::size_t count = std::min<std::uint64_t>(header >> 1, UINT32_MAX);
  const auto bytes_left = static_cast<std::size_t>(end_ - next_);
  position_ = 0;
  repeated_ = 0;
  packed_ = nullptr;
  if ((header & 1) != 0) {
    left_ = count * 8;
    if (width_ == 0) return;
    packed_ = next_;
    // The last run may lack its padding.
    if (count * width_ > bytes_left) left_ = bytes_left * 8 / width_;
    next_ += std::min(count * width_, bytes_left);
    return;
  }
  const std::size_t value_bytes = (width_ + 7) / 8;
  if (value_bytes > bytes_left) runs_end_early();
  repeated_ = load<std::uint32_t>(next_) & kernels::low_bits(value_bytes * 8);
  if (repeated_ > kernels::low_bits(width_)) {
    fail<CorruptData>("a run of the value {} does not fit {} bits", repeated_, width_);
  }
  next_ += value_bytes;
  left_ = count;
}

std::size_t RleDecoder::available(std::size_t wanted) {
  while (left_ == 0) start_run();
  return std::min(wanted, left_);
}

/// Passes whole runs for as long as their headers are one byte, as most are where there are many.
std::size_t RleDecoder::skip_short_runs(std::size_t count) {
  const std::size_t width = width_;
  const std::size_t value_bytes = (width + 7) / 8;
  const std::uint8_t* next = next_;
  while (next < end_ && *next < 0x80) {
    const std::size_t number = *next >> 1;
    const std::size_t if_packed = 0 - std::size_t{*next & 1U};
    const std::size_t length = number + ((7 * number) & if_packed);
    const std::size_t bytes = 1 + ((number * width) & if_packed) + (value_bytes & ~if_packed);
    if (length > count || bytes > static_cast<std::size_t>(end_ - next)) break;
    count -= length;
    next += bytes;
  }
  next_ = next;
  return count;
}

/// Scattered nulls and skewed codes make a run for every dozen values or two. Both kinds of run
/// take the same few steps here, which cost far less than starting a kernel for each.
std::size_t RleDecoder::pack_short_runs(std::size_t count, std::uint8_t* out,
                                        std::size_t first_bit) {
  // A step holds whole values of each width.
  constexpr std::size_t kStepBits = 48;
  constexpr std::size_t kLongestRunBits = 4 * kStepBits;
  static constexpr std::array<std::uint64_t, kWidestOfShortRuns + 1> kOneInEachSlot = {
      0, 0xFFFF'FFFF'FFFF, 0x5555'5555'5555, 0x2492'4924'9249, 0x1111'1111'1111};
  const std::size_t width = width_;
  if (left_ > 0 || width == 0 || width > kWidestOfShortRuns) return 0;

  const std::uint8_t* next = next_;
  const std::uint8_t* const end = end_;
  std::size_t bit = first_bit;
  std::size_t done = 0;
  std::uint64_t pending = bit % 8 == 0 ? 0 : out[bit / 8] & kernels::low_bits(bit % 8);
  while (next < end) {
    const std::size_t number = *next >> 1;
    const std::uint64_t if_packed = 0 - std::uint64_t{*next & 1U};
    const std::size_t length = number + ((7 * number) & if_packed);
    const std::size_t bytes = 2 + (((number * width) - 1) & if_packed);
    const std::uint64_t repeated = next[1] & ~if_packed;
    if (*next >= 0x80 || length * width > kLongestRunBits || length > count - done ||
        bytes > static_cast<std::size_t>(end - next) || repeated >> width != 0) {
      break;
    }
    const std::uint8_t* packed = next + 1;
    for (std::size_t left = length * width; left > 0; packed += kStepBits / 8) {
      const std::size_t taken = std::min(left, kStepBits);
      const std::uint64_t values =
          (load<std::uint64_t>(packed) & if_packed) | (repeated * kOneInEachSlot[width]);
      pending |= (values & ((std::uint64_t{1} << taken) - 1)) << (bit % 8);
      store(out + (bit / 8), pending);
      pending >>= ((bit % 8) + taken) / 8 * 8;
      bit += taken;
      left -= taken;
    }
    next += bytes;
    done += length;
  }
  next_ = next;
  return done;
}

void RleDecoder::skip(std::size_t count) {
  while (count > 0) {
    if (left_ == 0 && (count = skip_short_runs(count)) == 0) return;
    const std::size_t taken = available(count);
    consume(taken);
    count -= taken;
  }
}

bool RleDecoder::skip_repeats(std::uint32_t value, std::size_t count) {
  if (available(count) < count || packed_ != nullptr || repeated_ != value) return false;
  consume(count);
  return true;
}

std::uint32_t RleDecoder::packed_at(std::size_t position) const {
  const std::size_t bit = position * width_;
  return (load<std::uint64_t>(packed_ + (bit / 8)) >> (bit % 8)) &
         ((std::uint64_t{1} << width_) - 1);
}

void RleDecoder::read_at(std::span<const std::uint16_t> positions, std::size_t count,
                         std::uint32_t* out) {
  std::size_t passed = 0;
  for (auto next = positions.begin(); next != positions.end();) {
    skip(*next - passed);
    const std::size_t first = *next;
    const std::size_t taken = available(count - first);
    for (passed = first + taken; next != positions.end() && *next < passed; ++next) {
      *out++ = packed_ == nullptr ? repeated_ : packed_at(position_ + *next - first);
    }
    consume(taken);
  }
  skip(count - passed);
}

template <class T>
void RleDecoder::read_values(std::size_t count, T* out) {
  constexpr std::size_t kMostStaged = 2048;
  std::array<std::uint8_t, (kMostStaged * kWidestOfShortRuns / 8) + kPadding> staged;
  while (count > 0) {
    std::size_t taken = pack_short_runs(std::min(count, kMostStaged), staged.data(), 0);
    if (taken > 0) {
      kernels::unpack_bits(staged.data(), width_, taken, out);
      out += taken;
      count -= taken;
      continue;
    }
    taken = available(count);
    if (packed_ == nullptr) {
      fill(out, taken, static_cast<T>(repeated_));
    } else if (position_ % 8 == 0 && taken >= 8) {
      kernels::unpack_bits(packed_ + (position_ / 8 * width_), width_, taken, out);
    } else {
      // The kernel starts at a whole group, and is not worth calling for less than one.
      taken = std::min(taken, 8 - (position_ % 8));
      for (std::size_t i = 0; i < taken; ++i) out[i] = static_cast<T>(packed_at(position_ + i));
    }
    consume(taken);
    out += taken;
    count -= taken;
  }
}

void RleDecoder::read(std::size_t count, std::uint32_t* out) { read_values(count, out); }
void RleDecoder::read(std::size_t count, std::uint8_t* out) { read_values(count, out); }

void RleDecoder::read_bits(std::size_t count, std::uint64_t* out) {
  for (std::size_t done = 0; done < count;) {
    // A bitmap has no padding, so its last word is left to the code below.
    if (done + 64 < count) {
      done += pack_short_runs(count - done - 64, reinterpret_cast<std::uint8_t*>(out), done);
    }
    const std::size_t taken = available(count - done);
    if (packed_ == nullptr) {
      kernels::append_bits(out, done, repeated_ != 0, taken);
    } else {
      kernels::append_bits(out, done, packed_, position_, taken);
    }
    consume(taken);
    done += taken;
  }
}

Buffer hybrid_from_bit_packed(Bytes bytes, unsigned width, std::size_t count) {
  const std::size_t groups = divide_up(count, 8);
  MutableBuffer hybrid;
  write_varint((groups << 1) | 1, hybrid);
  std::uint8_t* packed = hybrid.extend(groups * width);
  std::memset(packed, 0, groups * width);
  for (std::size_t from = 0; from < count * width; ++from) {
    const std::size_t to = (from / width * width) + (width - 1 - (from % width));
    packed[to / 8] |= ((bytes[from / 8] >> (7 - (from % 8))) & 1) << (to % 8);
  }
  return std::move(hybrid).freeze();
}

}  // namespace lamella::internal::encoding
