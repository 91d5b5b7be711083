// Decodes ALP, whose layout alp.h describes. A vector is looked at only if a value of it is read.
#include <algorithm>
#include <array>

#include "base/fail.h"
#include "encoding/alp.h"
#include "encoding/decoders.h"
#include "kernels/bitmap.h"
#include "kernels/compact.h"
#include "kernels/unpack_bits.h"

namespace lamella::internal::encoding {
namespace {

template <class T>
class AlpDecoder final : public ValueDecoder {
 public:
  AlpDecoder(Bytes page, std::size_t most_values) : ValueDecoder(sizeof(T)) {
    if (page.empty()) return;  // a page of nulls needs no header
    if (page.size() < kAlpPageHeaderBytes) fail<CorruptData>("the ALP header is cut short");
    if (page[0] != 0) fail<Unsupported>("unknown ALP mode {}", page[0]);
    if (page[1] != 0) fail<Unsupported>("unknown integer encoding {} within ALP", page[1]);
    if (page[2] < 3 || page[2] > 15) {
      fail<CorruptData>("ALP vectors cannot hold 2^{} values", page[2]);
    }
    vector_size_ = std::size_t{1} << page[2];
    const auto count = load<std::int32_t>(&page[3]);
    value_count_ = static_cast<std::size_t>(count);
    if (count < 0 || value_count_ > most_values) {
      fail<CorruptData>("the ALP header counts {} values, which the page does not have", count);
    }
    body_ = page.subspan(kAlpPageHeaderBytes);
    vector_count_ = divide_up(value_count_, vector_size_);
    if (4 * vector_count_ > body_.size()) {
      fail<CorruptData>("the offsets of {} ALP vectors are cut short", vector_count_);
    }
  }

  void skip(std::size_t count) override {
    if (count > value_count_ - position_) {
      fail<CorruptData>("the ALP vectors end before the last value");
    }
    position_ += count;
  }

  void read(std::size_t count, std::uint8_t* out) override { decode(count, nullptr, out); }

  void read_masked(std::size_t count, const std::uint64_t* mask, std::uint8_t* spare,
                   std::uint8_t* out) override {
    decode(count, mask, spare);
    kernels::compact(spare, sizeof(T), mask, count, out);
  }

 private:
  using Delta = typename kernels::AlpScale<T>::Delta;

  /// A vector whose header and exception positions have been checked.
  struct Vector {
    /// The position in the page of the vector's first value, and of the value after its last.
    std::size_t begin = 0;
    std::size_t end = 0;
    kernels::AlpScale<T> scale{};
    unsigned bit_width = 0;
    const std::uint8_t* deltas = nullptr;
    std::size_t exception_count = 0;
    const std::uint8_t* exception_positions = nullptr;

    std::size_t exception_position(std::size_t i) const {
      return load<std::uint16_t>(exception_positions + (2 * i));
    }
    const std::uint8_t* exception_value(std::size_t i) const {
      return exception_positions + (2 * exception_count) + (i * sizeof(T));
    }
  };

  /// Decodes the next values, but leaves a gap for each vector of which `mask` selects nothing.
  void decode(std::size_t count, const std::uint64_t* mask, std::uint8_t* out) {
    const std::size_t start = position_;
    skip(count);
    for (std::size_t from = 0, to = 0; from < count; from = to) {
      const std::size_t position = start + from;
      to = std::min(count, (position | (vector_size_ - 1)) + 1 - start);
      if (mask != nullptr && kernels::find_bit(mask, from, to, true) == to) continue;
      if (position >= vector_.end) vector_ = open_vector(position / vector_size_);
      decode_part(position - vector_.begin, to - from, out + (from * sizeof(T)));
    }
  }

  /// Decodes `count` values of the open vector, from its value `first` on.
  void decode_part(std::size_t first, std::size_t count, std::uint8_t* out) const {
    const Vector& vector = vector_;
    const std::uint8_t* group = vector.deltas + (first / 8 * vector.bit_width);
    // Unpacking starts at a whole byte, as every eighth delta does.
    const std::size_t leading = std::min(count, round_up(first, 8) - first);
    if (leading != 0) {
      std::array<Delta, 8 + (kPadding / sizeof(T))> deltas;
      kernels::unpack_bits(group, vector.bit_width, (first % 8) + leading, deltas.data());
      std::memcpy(out, &deltas[first % 8], leading * sizeof(T));
      group += vector.bit_width;
    }
    if (leading < count) {
      kernels::unpack_bits(group, vector.bit_width, count - leading,
                           reinterpret_cast<Delta*>(out) + leading);
    }
    kernels::scale_alp(vector.scale, count, out);
    for (std::size_t i = 0; i < vector.exception_count; ++i) {
      const std::size_t slot = vector.exception_position(i) - first;  // wraps if it is earlier
      if (slot < count) std::memcpy(out + (slot * sizeof(T)), vector.exception_value(i), sizeof(T));
    }
  }

  /// Returns the bytes between a vector's offset and the next one, or the end of the page.
  Bytes bytes_of_vector(std::size_t index) const {
    const auto offset = [&](std::size_t i) -> std::size_t {
      return i == vector_count_ ? body_.size() : load<std::uint32_t>(&body_[4 * i]);
    };
    const std::size_t begin = offset(index);
    const std::size_t end = offset(index + 1);
    if (begin < 4 * vector_count_ || begin + kAlpVectorHeaderBytes<T> > end || end > body_.size()) {
      fail<CorruptData>("ALP vector {} cannot lie from offset {} to {}", index, begin, end);
    }
    return body_.subspan(begin, end - begin);
  }

  Vector open_vector(std::size_t index) const {
    const Bytes bytes = bytes_of_vector(index);
    const AlpExponents exponents{bytes[0], bytes[1]};
    if (exponents.exponent >= AlpPowers<T>::kDown.size() || exponents.factor > exponents.exponent) {
      fail<CorruptData>("ALP vector {} cannot have exponent {} and factor {}", index,
                        exponents.exponent, exponents.factor);
    }
    Vector vector{.begin = index * vector_size_,
                  .end = std::min(value_count_, (index + 1) * vector_size_),
                  .scale = exponents.scale<T>(load<Delta>(&bytes[4])),
                  .bit_width = bytes[4 + sizeof(T)],
                  .deltas = bytes.data() + kAlpVectorHeaderBytes<T>,
                  .exception_count = load<std::uint16_t>(&bytes[2])};
    const std::size_t count = vector.end - vector.begin;
    if (vector.bit_width > 8 * sizeof(T) || vector.exception_count > count) {
      fail<CorruptData>("ALP vector {} cannot have {} values of {} bits with {} exceptions", index,
                        count, vector.bit_width, vector.exception_count);
    }
    const std::size_t packed_bytes = divide_up(count * vector.bit_width, 8);
    const std::size_t size =
        kAlpVectorHeaderBytes<T> + packed_bytes + (vector.exception_count * kAlpExceptionBytes<T>);
    // A page may be padded, but nothing lies between its vectors.
    if (index + 1 == vector_count_ ? size > bytes.size() : size != bytes.size()) {
      fail<CorruptData>("ALP vector {} needs {} bytes, but has {}", index, size, bytes.size());
    }
    vector.exception_positions = vector.deltas + packed_bytes;
    for (std::size_t i = 0; i < vector.exception_count; ++i) {
      if (vector.exception_position(i) < count) continue;
      fail<CorruptData>("ALP vector {} has {} values, but an exception at position {}", index,
                        count, vector.exception_position(i));
    }
    return vector;
  }

  /// The offsets and the vectors.
  Bytes body_;
  std::size_t value_count_ = 0;
  std::size_t vector_size_ = 0;
  std::size_t vector_count_ = 0;
  std::size_t position_ = 0;
  Vector vector_;
};

}  // namespace

DecoderPointer make_alp_decoder(const Buffer& bytes, std::size_t width, std::size_t most_values) {
  if (width == sizeof(float))
    return std::make_unique<AlpDecoder<float>>(bytes.bytes(), most_values);
  return std::make_unique<AlpDecoder<double>>(bytes.bytes(), most_values);
}

}  // namespace lamella::internal::encoding
