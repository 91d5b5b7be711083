// A number's low bytes are stored, and its high bytes are copied from an earlier number. The
// libraries also take the longer matches that chance offers, whose distances cost more than they
// save.
#include "codec/compress_numbers.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <utility>

#include "base/write_varint.h"
#include "codec/zstd_encoder.h"

namespace lamella::internal::codec {
namespace {

constexpr std::size_t kLeastNumberBytes = std::size_t{1} << 10;

// Snappy has a copy of two bytes for these lengths and distances, and one of three for the others.
constexpr std::uint32_t kShortestSnappyCopy = 4;
constexpr std::uint32_t kLongestNearCopy = 11;
constexpr std::uint32_t kFarthestNearCopy = 2047;
constexpr std::uint32_t kLongestSnappyCopy = 64;

/// Returns how many low bytes hold all the bits in which two numbers differ, and at least one.
std::uint32_t differing_bytes(std::uint64_t a, std::uint64_t b) {
  return ((63 - std::countl_zero((a ^ b) | 1)) / 8) + 1;
}

template <class T>
class RepeatFinder {
 public:
  explicit RepeatFinder(Bytes in) : in_(in) {
    auto* const changes = changes_.extend<std::uint32_t>((in.size() / kWidth) + 1);
    std::size_t count = 0;
    for (std::uint32_t at = (in.size() % kWidth) + kWidth; at < in.size(); at += kWidth) {
      changes[count] = at;
      count += number_at(at) != number_at(at - kWidth) ? 1 : 0;
    }
    changes[count] = in.size();
    change_count_ = count;
  }

  /// Returns copies from the number before. They tend to one length, even where a number shares
  /// more, since Zstandard stores next to nothing for a length or a distance that is always the
  /// same.
  std::span<const Repeat> for_zstd() {
    return find(zstd::kShortestRepeat, [this, usual = usual_bytes()](auto at, auto end) {
      const std::uint32_t stored = differing_bytes(number_at(at), number_at(at - kWidth));
      return Repeat{at + std::max(stored, usual), end, kWidth};
    });
  }

  /// Returns copies from the number before, or from the last one that had the same value in the
  /// highest byte that usually changes. Snappy stores any short distance at the same cost.
  std::span<const Repeat> for_snappy() {
    std::array<std::uint32_t, 256> last_with_byte;
    last_with_byte.fill(in_.size() % kWidth);
    return find(kShortestSnappyCopy, [&, top = usual_bytes() - 1](auto at, auto end) {
      const std::uint32_t alike = std::exchange(last_with_byte[in_[at + top]], at);
      const bool is_useful = (top != 0) & (end == at + kWidth) & (at - alike <= kFarthestNearCopy);
      const std::uint32_t distance = kWidth + ((at - alike - kWidth) * std::uint32_t{is_useful});
      return Repeat{at + differing_bytes(number_at(at), number_at(at - distance)), end, distance};
    });
  }

 private:
  static constexpr std::uint32_t kWidth = sizeof(T);

  T number_at(std::uint32_t at) const { return load<T>(in_.data() + at); }

  /// Returns the median of the bytes that a change affects, by a sample.
  std::uint32_t usual_bytes() const {
    std::array<std::uint32_t, 31> sample{1};
    const std::size_t count = std::min(sample.size(), change_count_);
    for (std::size_t i = 0; i < count; ++i) {
      const std::uint32_t at = changes_.as<std::uint32_t>()[i * change_count_ / count];
      sample[i] = differing_bytes(number_at(at), number_at(at - kWidth));
    }
    std::sort(sample.begin(), sample.begin() + count);
    return sample[count / 2];
  }

  /// `repeat_of(at, end)` is given each run of equal numbers but the first.
  template <class RepeatOf>
  std::span<const Repeat> find(std::size_t shortest, RepeatOf repeat_of) {
    const std::uint32_t* const changes = changes_.as<std::uint32_t>();
    auto* const repeats = repeats_.extend<Repeat>(change_count_ + 1);
    repeats[0] = {static_cast<std::uint32_t>(in_.size() % kWidth) + kWidth, changes[0], kWidth};
    std::size_t count = repeats[0].end != repeats[0].begin ? 1 : 0;
    for (std::size_t i = 0, changed = change_count_; i < changed; ++i) {
      const Repeat repeat = repeat_of(changes[i], changes[i + 1]);
      repeats[count] = repeat;
      count += repeat.end - repeat.begin >= shortest ? 1 : 0;
    }
    return {repeats, count};
  }

  Bytes in_;
  /// Where each number lies that differs from the one before, and then where the input ends.
  MutableBuffer changes_;
  std::size_t change_count_;
  MutableBuffer repeats_;
};

std::uint8_t* put_snappy_literal(Bytes bytes, std::uint8_t* to) {
  constexpr std::size_t kLongestInTag = 60;
  constexpr std::uint32_t kTagOfThreeByteLength = 62 << 2;
  const auto length = static_cast<std::uint32_t>(bytes.size() - 1);
  const bool is_short = bytes.size() <= kLongestInTag;
  store(to, is_short ? length << 2 : kTagOfThreeByteLength | (length << 8));
  to += is_short ? 1 : 4;
  copy_padded(to, bytes.data(), bytes.size());
  return to + bytes.size();
}

/// The distance is at most `kFarthestNearCopy`.
std::uint8_t* put_snappy_copy(const Repeat& repeat, std::uint8_t* to) {
  const std::uint32_t distance = repeat.distance;
  const auto far = [=](std::uint32_t length) { return 2 | ((length - 1) << 2) | (distance << 8); };
  std::uint32_t length = repeat.end - repeat.begin;
  for (; length > kLongestSnappyCopy; length -= kLongestSnappyCopy, to += 3) {
    store(to, far(kLongestSnappyCopy));
  }
  const std::uint32_t near =
      1 | ((length - kShortestSnappyCopy) << 2) | (distance >> 8 << 5) | (distance << 8);
  const bool is_near = length - kShortestSnappyCopy <= kLongestNearCopy - kShortestSnappyCopy;
  store(to, is_near ? near : far(length));
  return to + 3 - std::size_t{is_near};
}

void encode_snappy(Bytes in, std::span<const Repeat> repeats, MutableBuffer& out) {
  write_varint(in.size(), out);
  std::uint8_t* to = out.extend(2 * in.size());
  std::uint32_t done = 0;
  for (const Repeat repeat : repeats) {
    to = put_snappy_copy(repeat, put_snappy_literal(in.subspan(done, repeat.begin - done), to));
    done = repeat.end;
  }
  if (done < in.size()) to = put_snappy_literal(in.subspan(done), to);
  out.resize(to - out.data());
}

template <class T>
bool compress_as(Codec codec, Bytes in, MutableBuffer& out) {
  RepeatFinder<T> finder(in);
  const auto repeats = codec == Codec::Zstd ? finder.for_zstd() : finder.for_snappy();
  if (repeats.empty()) return false;
  codec == Codec::Zstd ? zstd::encode_frame(in, repeats, out) : encode_snappy(in, repeats, out);
  return true;
}

}  // namespace

bool compress_numbers(Codec codec, Bytes in, std::size_t width, MutableBuffer& out) {
  if (codec != Codec::Zstd && codec != Codec::Snappy) return false;
  if (in.size() < kLeastNumberBytes || in.size() > zstd::kMostEncodedBytes) return false;
  if (width == 4) return compress_as<std::uint32_t>(codec, in, out);
  return width == 8 && compress_as<std::uint64_t>(codec, in, out);
}

}  // namespace lamella::internal::codec
