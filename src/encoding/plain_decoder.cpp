// PLAIN: values back to back; booleans as bits; byte arrays each after a 4-byte length.
#include <algorithm>
#include <array>
#include <utility>

#include "arrow/string_view.h"
#include "base/fail.h"
#include "encoding/decoders.h"
#include "kernels/bitmap.h"
#include "kernels/text.h"

namespace lamella::internal::encoding {
namespace {

[[noreturn]] void page_ends_early() { fail<CorruptData>("the page ends before its last value"); }

class PlainDecoder final : public ValueDecoder {
 public:
  PlainDecoder(const Buffer& bytes, std::size_t width)
      : ValueDecoder(width), rest_(bytes.bytes()) {}

  void skip(std::size_t count) override { take(count); }
  void read(std::size_t count, std::uint8_t* out) override {
    std::memcpy(out, take(count), count * width());
  }
  const std::uint8_t* view(std::size_t count, std::uint8_t* /*out*/) override {
    return take(count);
  }

 private:
  const std::uint8_t* take(std::size_t count) {
    if (count * width() > rest_.size()) page_ends_early();
    const std::uint8_t* values = rest_.data();
    rest_ = rest_.subspan(count * width());
    return values;
  }

  Bytes rest_;
};

class PlainBooleanDecoder final : public ValueDecoder {
 public:
  explicit PlainBooleanDecoder(const Buffer& bytes) : ValueDecoder(1), bits_(bytes.bytes()) {}

  void skip(std::size_t count) override {
    position_ += count;
    if (position_ > bits_.size() * 8) page_ends_early();
  }

  void read(std::size_t count, std::uint8_t* out) override {
    const std::size_t first = position_;
    skip(count);
    for (std::size_t i = 0; i < count; i += 8) {
      const std::uint64_t eight =
          (load<std::uint16_t>(bits_.data() + ((first + i) / 8)) >> (first % 8)) & 0xff;
      // Copy the bits to every byte, keep bit k in byte k, and carry it to the top of that byte.
      const std::uint64_t kept = (eight * 0x0101010101010101) & 0x8040201008040201;
      store(out + i, ((kept + 0x7f7f7f7f7f7f7f7f) >> 7) & 0x0101010101010101);
    }
  }

 private:
  Bytes bits_;
  std::size_t position_ = 0;
};

/// Writes the view of the value whose bytes start at `offset`. A length followed by bytes is nearly
/// a view already: a mask clears what lies beyond a short string or a long one's prefix. The offset
/// of a short string goes to the four bytes after the view, so that no branch is taken.
void write_plain_view(const std::uint8_t* page, std::size_t offset, std::uint32_t length,
                      std::uint8_t* out) {
  using ViewBytes [[gnu::vector_size(sizeof(StringView))]] = std::uint8_t;
  struct alignas(32) Shape {
    std::array<std::uint8_t, sizeof(StringView)> mask;
    std::size_t offset_place;
  };
  static constexpr std::size_t kLong = StringView::kInlineBytes + 1;
  static constexpr std::array<Shape, kLong + 1> kShapes = [] {
    std::array<Shape, kLong + 1> shapes{};
    for (std::size_t n = 0; n <= kLong; ++n) {
      std::fill_n(shapes[n].mask.begin(), n < kLong ? 4 + n : 8, 0xff);
      shapes[n].offset_place = n < kLong ? sizeof(StringView) : offsetof(StringView, offset);
    }
    return shapes;
  }();
  const Shape& shape = kShapes[std::min<std::size_t>(length, kLong)];
  store(out, load<ViewBytes>(page + offset - 4) & load<ViewBytes>(shape.mask.data()));
  store(out + shape.offset_place, static_cast<std::uint32_t>(offset));
}

class PlainByteArrayDecoder final : public ValueDecoder {
 public:
  explicit PlainByteArrayDecoder(Buffer bytes)
      : ValueDecoder(sizeof(StringView)), page_(std::move(bytes)) {}

  void skip(std::size_t count) override {
    walk(count, [](std::size_t, std::size_t, std::uint32_t) {});
  }

  void read(std::size_t count, std::uint8_t* out) override {
    first_read_ = std::min(first_read_, position_);
    walk(count,
         [heap = page_.data(), out](std::size_t i, std::size_t offset, std::uint32_t length) {
           write_plain_view(heap, offset, length, out + (i * sizeof(StringView)));
         });
  }

  /// Every length must be passed to find the next, but only the chosen values need views.
  void read_masked(std::size_t count, const std::uint64_t* mask, std::uint8_t* spare,
                   std::uint8_t* out) override {
    first_read_ = std::min(first_read_, position_);
    auto* offsets = reinterpret_cast<std::uint32_t*>(spare);
    walk(count,
         [offsets](std::size_t i, std::size_t offset, std::uint32_t) { offsets[i] = offset; });
    kernels::for_each_set_bit(mask, count, [&out, offsets, heap = page_.data()](std::size_t i) {
      write_plain_view(heap, offsets[i], load<std::uint32_t>(heap + offsets[i] - 4), out);
      out += sizeof(StringView);
    });
  }

  Buffer take_heap() override {
    const std::size_t first = std::min(std::exchange(first_read_, SIZE_MAX), position_);
    last_read_ = page_.bytes().subspan(first, position_ - first);
    return page_;
  }

  /// Lengths below 128 are ASCII too.
  bool has_read_ascii() const override { return kernels::is_ascii(as_text(last_read_)); }

 private:
  /// Calls `visit(i, offset, length)` for each of the next values.
  template <class Visit>
  void walk(std::size_t count, Visit visit) {
    const std::uint8_t* const page = page_.data();
    const std::size_t size = page_.size();
    const std::uintptr_t ahead = reinterpret_cast<std::uintptr_t>(page) + 1024;
    std::size_t position = position_;
#pragma GCC unroll 4
    for (std::size_t i = 0; i < count; ++i) {
      const auto length = load<std::uint32_t>(page + position);  // at worst from the padding
      // Each length waits for the one before, so a cache miss would stop everything.
      __builtin_prefetch(reinterpret_cast<const void*>(ahead + position));
      const std::size_t offset = position + 4;
      position = offset + length;
      if (position > size) page_ends_early();
      visit(i, offset, length);
    }
    position_ = position;
  }

  Buffer page_;
  std::size_t position_ = 0;
  /// Where the first value since `take_heap` starts, and the stretch that it last stood for.
  std::size_t first_read_ = SIZE_MAX;
  Bytes last_read_;
};

}  // namespace

DecoderPointer make_plain_decoder(const Buffer& bytes, format::PhysicalType type,
                                  std::size_t width) {
  if (type == format::PhysicalType::Boolean) return std::make_unique<PlainBooleanDecoder>(bytes);
  if (type == format::PhysicalType::ByteArray)
    return std::make_unique<PlainByteArrayDecoder>(bytes);
  return std::make_unique<PlainDecoder>(bytes, width);
}

}  // namespace lamella::internal::encoding
