// Each decoder alone, on a page that ends where its padding does.
#include <algorithm>

#include "arrow/string_view.h"
#include "encoding/rle_decoder.h"
#include "encoding/value_decoder.h"
#include "kernels/bitmap.h"
#include "targets/targets.h"

namespace lamella::fuzz {
namespace {

constexpr std::size_t kLongestRead = 600;

struct PageKind {
  internal::format::Encoding encoding;
  internal::format::PhysicalType type;
  std::size_t width;
};

/// The next values, or those of them that the mask selects.
Rows read_values(internal::encoding::ValueDecoder& decoder, internal::format::PhysicalType type,
                 std::size_t count, const std::uint64_t* mask = nullptr) {
  const std::size_t width = decoder.width();
  const std::size_t kept = mask == nullptr ? count : kernels::count_bits(mask, 0, count);
  MutableBuffer out(kept * width);
  if (mask == nullptr) {
    decoder.read(count, out.data());
  } else {
    decoder.read_masked(count, mask, MutableBuffer(count * width).data(), out.data());
  }
  const Buffer heap = decoder.take_heap();
  const std::uint8_t* heaps = heap.data();
  Rows values;
  for (std::size_t i = 0; i < kept; ++i) {
    values.emplace_back(type == internal::format::PhysicalType::ByteArray
                            ? out.as<StringView>()[i].text(&heaps)
                            : as_text(out.bytes().subspan(i * width, width)));
  }
  return values;
}

/// Skips, reads and masks with the fastest kernels, while portable ones read every value.
void check_decoder(const PageKind& kind, Choices& choices, Bytes bytes) {
  const Buffer page = Buffer::copy_of(bytes);
  const auto plain =
      internal::encoding::make_value_decoder(kind.encoding, kind.type, kind.width, page);
  const auto picky =
      internal::encoding::make_value_decoder(kind.encoding, kind.type, kind.width, page);
  for (int step = 0; step < 8; ++step) {
    const std::size_t count =
        1 + (choices.one_in(3) ? choices.bits(2) % kLongestRead : choices.below(40));
    const std::size_t action = choices.below(3);
    const std::uint64_t pattern = action == 0   ? 0
                                  : action == 1 ? ~0ULL
                                                : Choices::scramble(choices.byte());
    std::vector<std::uint64_t> mask(kernels::words_for(count), pattern);
    mask.back() &= kernels::low_bits(((count - 1) % 64) + 1);

    choose_kernels(false);
    const std::optional<Rows> picked = attempt([&] {
      if (action != 0)
        return read_values(*picky, kind.type, count, action == 1 ? nullptr : mask.data());
      picky->skip(count);
      return Rows();
    });
    choose_kernels(true);
    const Rows all = read_values(*plain, kind.type, count);
    expect(picked.has_value(), "values that can be read can be picked from");
    Rows expected;
    kernels::for_each_set_bit(mask.data(), count,
                              [&](std::size_t i) { expected.push_back(all[i]); });
    expect_same(*picked, expected, "every way of decoding gives the same values");
  }
}

PageKind choose_fixed_width(internal::format::Encoding encoding, Choices& choices) {
  return {encoding, internal::format::PhysicalType::FixedLenByteArray,
          choices.pick<std::size_t>({4, 8, 1, 2, 3, 12, 16, 33})};
}

PageKind byte_arrays(internal::format::Encoding encoding) {
  return {encoding, internal::format::PhysicalType::ByteArray, sizeof(StringView)};
}

/// Levels come out as bytes, bits or a verdict, which must all agree with the 32-bit values.
void check_levels(Bytes runs, unsigned width, Choices& choices) {
  internal::encoding::RleDecoder wide(runs, width);
  internal::encoding::RleDecoder narrow(runs, width);
  for (int step = 0; step < 8; ++step) {
    const std::size_t count = 1 + (choices.bits(2) % kLongestRead);
    MutableBuffer buffer(count * 4);
    const std::span expected(buffer.as<std::uint32_t>(), count);
    wide.read(count, expected.data());
    if (choices.one_in(3) && narrow.skip_repeats(1, count)) {
      expect(std::ranges::count(expected, 1) == std::ssize(expected), "only repeats are skipped");
      continue;
    }
    const bool as_bits = width == 1 && choices.one_in(2);
    MutableBuffer out(as_bits ? divide_up(count, 8) : count);
    as_bits ? narrow.read_bits(count, out.as<std::uint64_t>()) : narrow.read(count, out.data());
    for (std::size_t i = 0; i < count; ++i) {
      const std::uint32_t level =
          as_bits ? kernels::get_bit(out.as<std::uint64_t>(), i) : out.data()[i];
      expect(level == expected[i], "levels are the same at any width");
    }
  }
}

}  // namespace

void fuzz_plain(Choices& choices, Bytes page) {
  check_decoder(
      choices.pick<PageKind>(
          {byte_arrays(internal::format::Encoding::Plain),
           {internal::format::Encoding::Plain, internal::format::PhysicalType::Boolean, 1},
           choose_fixed_width(internal::format::Encoding::Plain, choices)}),
      choices, page);
}

void fuzz_rle(Choices& choices, Bytes page) {
  const unsigned width = choices.one_in(2) ? 1 : 1 + choices.below(8);
  switch (choices.below(4)) {
    case 0:
      return check_decoder(
          {internal::format::Encoding::RleDictionary, internal::format::PhysicalType::Int32, 4},
          choices, page);
    case 1:
      return check_decoder(
          {internal::format::Encoding::Rle, internal::format::PhysicalType::Boolean, 1}, choices,
          page);
    case 2: return check_levels(Buffer::copy_of(page).bytes(), width, choices);
    default:
      return check_levels(
          internal::encoding::hybrid_from_bit_packed(page, width, page.size() * 8 / width).bytes(),
          width, choices);
  }
}

void fuzz_delta_binary_packed(Choices& choices, Bytes page) {
  check_decoder(choices.pick<PageKind>({{internal::format::Encoding::DeltaBinaryPacked,
                                         internal::format::PhysicalType::Int32, 4},
                                        {internal::format::Encoding::DeltaBinaryPacked,
                                         internal::format::PhysicalType::Int64, 8}}),
                choices, page);
}

void fuzz_delta_length_byte_array(Choices& choices, Bytes page) {
  check_decoder(byte_arrays(internal::format::Encoding::DeltaLengthByteArray), choices, page);
}

void fuzz_delta_byte_array(Choices& choices, Bytes page) {
  check_decoder(choices.one_in(3)
                    ? choose_fixed_width(internal::format::Encoding::DeltaByteArray, choices)
                    : byte_arrays(internal::format::Encoding::DeltaByteArray),
                choices, page);
}

void fuzz_byte_stream_split(Choices& choices, Bytes page) {
  check_decoder(choose_fixed_width(internal::format::Encoding::ByteStreamSplit, choices), choices,
                page);
}

void fuzz_alp(Choices& choices, Bytes page) {
  using internal::format::Encoding;
  using internal::format::PhysicalType;
  check_decoder(choices.pick<PageKind>({{Encoding::Alp, PhysicalType::Float, 4},
                                        {Encoding::Alp, PhysicalType::Double, 8}}),
                choices, page);
}

}  // namespace lamella::fuzz
