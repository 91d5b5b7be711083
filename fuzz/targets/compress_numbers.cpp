// Our compressor of numbers, whose streams the libraries and our own decoders must both restore.
#include "codec/compress_numbers.h"

#include <snappy.h>
#include <zstd.h>

#include <array>
#include <string>

#include "targets/targets.h"

namespace lamella::fuzz {
namespace {

/// Returns `size` bytes that end in runs of equal numbers. Each run has other low bytes than the
/// last, and `habits` decides how many, how skewed they are, and how long the runs tend to be.
MutableBuffer runs_of_numbers(std::size_t size, std::size_t width, Choices& habits,
                              Choices changes) {
  const std::size_t usual_bytes = 1 + habits.below(width);
  const bool is_steady = habits.one_in(2);
  const std::size_t skew = 1 + habits.below(8);
  const std::uint8_t flipped = habits.byte();
  const std::size_t changes_per_run = habits.pick({1, 2, 64, 5000});
  const std::size_t longest_run = std::size_t{1} << habits.below(16);

  MutableBuffer bytes;
  for (std::size_t i = 0; i < size % width; ++i) *bytes.extend(1) = changes.byte();
  std::array<std::uint8_t, 8> number{};
  while (bytes.size() < size) {
    const std::size_t count =
        is_steady || !changes.one_in(4) ? usual_bytes : 1 + changes.below(width);
    for (std::size_t i = 0; i < count; ++i) {
      const std::size_t shift = changes.below(skew);
      number[i] = (changes.byte() >> shift) ^ flipped;
    }
    std::size_t run = 1 + (changes.one_in(changes_per_run) ? changes.below(longest_run) : 0);
    for (; run > 0 && bytes.size() < size; --run) bytes.append({number.data(), width});
  }
  return bytes;
}

}  // namespace

void fuzz_compress_numbers(Choices& choices, Bytes data) {
  using internal::codec::Codec;
  const std::size_t width = choices.pick({4, 8});
  const std::size_t most = std::size_t{1024} << choices.below(8);
  const std::size_t size = choices.one_in(4) ? most : most + 16 - choices.below(most / 2);
  const MutableBuffer numbers = runs_of_numbers(size, width, choices, Choices(data, data.size()));
  const std::string_view expected = as_text(numbers.bytes());

  for (const Codec codec : {Codec::Snappy, Codec::Zstd}) {
    MutableBuffer stream;
    if (!internal::codec::compress_numbers(codec, numbers.bytes(), width, stream)) {
      expect(stream.size() == 0, "nothing is appended for numbers that are declined");
      continue;
    }
    std::string found(size, '\0');
    const bool is_valid =
        codec == Codec::Snappy
            ? snappy::Uncompress(as_text(stream.bytes()).data(), stream.size(), &found)
            : ZSTD_decompress(found.data(), size, stream.data(), stream.size()) == size;
    expect(is_valid && found == expected, "the library restores the numbers");
    MutableBuffer restored(size);
    internal::codec::decompress(codec, stream.bytes(), {restored.data(), size});
    expect(as_text(restored.bytes()) == expected, "lamella restores the numbers");
  }
}

}  // namespace lamella::fuzz
