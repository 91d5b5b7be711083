#include "kernels/harness.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <new>
#include <random>

#include "kernels/instruction_set.h"

namespace lamella::kernels {
namespace {

constexpr std::uint8_t kUntouched = 0xA5;

std::mt19937_64& generator() {
  static std::mt19937_64 instance;
  return instance;
}

}  // namespace

void for_each_count(const std::function<void(std::size_t)>& check, int rounds) {
  constexpr std::array<std::size_t, 28> kCounts = {0,   1,   2,   3,   4,   5,   7,   8,   9,  15,
                                                   16,  17,  31,  32,  33,  47,  63,  64,  65, 96,
                                                   127, 128, 129, 191, 256, 504, 577, 1091};
  const InstructionSet original = active_instruction_set();
  for (const InstructionSet set : supported_instruction_sets()) {
    use_instruction_set(set);
    for (std::size_t seed = 0; seed < rounds * kCounts.size(); ++seed) {
      if (testing::Test::HasFailure()) break;
      const std::size_t count = kCounts[seed % kCounts.size()];
      SCOPED_TRACE(testing::Message() << name_of(set) << ", seed " << seed << ", count " << count);
      generator().seed(seed);
      check(count);
    }
  }
  use_instruction_set(original);
}

std::uint64_t random_word() { return generator()(); }

std::size_t random_up_to(std::size_t most) { return random_word() % (most + 1); }

ByteVector random_bytes(std::size_t size) {
  ByteVector bytes(round_up(size, 8));
  for (std::size_t i = 0; i < size; i += 8) store(&bytes[i], random_word());
  bytes.resize(size);
  return bytes;
}

Bits random_bits(std::size_t count) {
  constexpr std::array<std::size_t, 9> kPerThousand = {0, 3, 16, 60, 200, 500, 850, 990, 1000};
  const std::size_t density = kPerThousand[random_up_to(kPerThousand.size() - 1)];
  const std::size_t longest_run = random_up_to(3) == 0 ? 150 : 1;
  Bits bits;
  while (bits.size() < count) {
    const std::size_t run = 1 + random_up_to(longest_run - 1);
    bits.resize(std::min(count, bits.size() + run), random_up_to(999) < density);
  }
  return bits;
}

Words words_of(const Bits& bits) {
  Words words(divide_up(bits.size(), 64));
  for (std::size_t i = 0; i < bits.size(); ++i) {
    if (bits[i]) words[i / 64] |= std::uint64_t{1} << (i % 64);
  }
  return words;
}

std::size_t count_set(const Bits& bits) { return std::count(bits.begin(), bits.end(), true); }

Fenced::Fenced(std::size_t size, std::size_t padding) : Fenced(nullptr, size, padding) {}

Fenced::Fenced(const void* from, std::size_t size, std::size_t padding) {
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  const std::size_t open = round_up(size + padding + 1, page);
  void* start = mmap(nullptr, open + (2 * page), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) throw std::bad_alloc();
  mapping_ = {static_cast<std::uint8_t*>(start), open + (2 * page)};
  EXPECT_EQ(mprotect(&mapping_[page], open, PROT_READ | PROT_WRITE), 0);

  const std::size_t lead = padding == 0 && random_up_to(3) == 0 ? 0 : open - size - padding;
  before_ = mapping_.subspan(page, lead).last(std::min<std::size_t>(lead, 64));
  bytes_ = mapping_.subspan(page + lead, size);
  std::ranges::fill(before_, kUntouched);
  std::ranges::copy(random_bytes(size + padding), bytes_.data());
  if (from != nullptr) std::memcpy(bytes_.data(), from, size);
}

Fenced::~Fenced() {
  EXPECT_EQ(std::ranges::count(before_, kUntouched), std::ssize(before_)) << "wrote too early";
  munmap(mapping_.data(), mapping_.size());
}

testing::AssertionResult Fenced::holds(const Bits& expected) const {
  const Words actual = contents<std::uint64_t>();
  if (actual == words_of(expected)) return testing::AssertionSuccess();
  return testing::AssertionFailure() << testing::PrintToString(actual) << " should be "
                                     << testing::PrintToString(words_of(expected));
}

}  // namespace lamella::kernels
