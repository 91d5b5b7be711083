#include "kernels/text.h"

#include <string>

#include "kernels/harness.h"

namespace lamella::kernels {
namespace {

std::string random_text(std::size_t size, std::string_view alphabet) {
  std::string text(size, ' ');
  for (char& c : text) c = alphabet[random_up_to(alphabet.size() - 1)];
  return text;
}

void expect_found_as_by_find(const std::string& text, const std::string& needle) {
  const Fenced fenced_text = Fenced::copy_of(text, 0);
  const Fenced fenced_needle = Fenced::copy_of(needle, 0);
  EXPECT_EQ(find_substring({fenced_text.data<char>(), text.size()},
                           {fenced_needle.data<char>(), needle.size()}),
            text.find(needle))
      << needle << " in " << text;
}

TEST(Text, notices_a_high_byte_anywhere) {
  for_each_count([](std::size_t size) {
    const Fenced bytes = Fenced::copy_of(random_text(size, "a\x7F "), 0);
    const std::string_view text(bytes.data<char>(), size);
    EXPECT_TRUE(is_ascii(text));
    EXPECT_TRUE(is_utf8(text));
    for (std::size_t i = 0; i < size; ++i) {
      bytes.data()[i] ^= 0x80;
      ASSERT_FALSE(is_ascii(text)) << "at " << i;
      ASSERT_FALSE(is_utf8(text)) << "at " << i;
      bytes.data()[i] ^= 0x80;
    }
  });
}

TEST(Text, tells_utf8_from_malformed_sequences) {
  for_each_count([](std::size_t size) {
    const auto accepts = [&](const std::string& sequence) {
      const std::string text =
          std::string(size, 'a') + sequence + random_text(random_up_to(1), "z");
      return is_utf8({Fenced::copy_of(text, 0).data<char>(), text.size()});
    };
    for (const char* valid : {"\xC2\x80", "\xE0\xA0\x80", "\xED\x9F\xBF", "\xF4\x8F\xBF\xBF"}) {
      EXPECT_TRUE(accepts(valid)) << testing::PrintToString(valid);
    }
    // Cut short, overlong, a surrogate, beyond U+10FFFF, and a stray continuation.
    for (const char* malformed : {"\xE2\x82", "\xC0\xAF", "\xE0\x9F\xBF", "\xED\xA0\x80",
                                  "\xF4\x90\x80\x80", "\xC3\xA9\xA9"}) {
      EXPECT_FALSE(accepts(malformed)) << testing::PrintToString(malformed);
    }
  });
}

TEST(Text, finds_the_first_occurrence) {
  using namespace std::string_view_literals;
  for_each_count(
      [](std::size_t size) {
        for (const auto alphabet : {"ab"sv, "\0\xFFxy"sv, "abcdefghijklmnopqrstuvwxyz"sv}) {
          const std::string text = random_text(size + random_up_to(1), alphabet);
          const std::size_t length = random_up_to(random_up_to(3) == 0 ? text.size() : 9);
          expect_found_as_by_find(text, random_text(length, alphabet));
          expect_found_as_by_find(text, text.substr(random_up_to(text.size()), length));
          expect_found_as_by_find(text, text.substr(text.size() - std::min(length, text.size())));
        }
      },
      10);
}

TEST(Text, finds_a_needle_where_every_position_is_a_candidate) {
  for_each_count([](std::size_t size) {
    for (const std::size_t side : {1, 20, 300}) {
      const std::string needle = std::string(side, 'a') + 'b' + std::string(side, 'a');
      expect_found_as_by_find(std::string(size, 'a'), needle);
      expect_found_as_by_find(std::string(size, 'a') + needle + random_text(size, "a"), needle);
    }
  });
}

}  // namespace
}  // namespace lamella::kernels
