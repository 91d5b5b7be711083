#include "kernels/bitmap.h"

#include <algorithm>

#include "kernels/harness.h"

namespace lamella::kernels {
namespace {

constexpr int kRounds = 12;

Bits concatenate(Bits front, const Bits& back) {
  front.insert(front.end(), back.begin(), back.end());
  return front;
}

Bits part(const Bits& bits, std::size_t from, std::size_t end) {
  return {bits.begin() + from, bits.begin() + end};
}

void for_each_bitmap(const std::function<void(const Bits&, const Fenced&)>& check) {
  for_each_count(
      [&](std::size_t count) {
        const Bits bits = random_bits(count);
        check(bits, Fenced::bitmap(bits));
      },
      kRounds);
}

TEST(Bitmap, finds_and_counts_within_a_range) {
  for_each_bitmap([](const Bits& bits, const Fenced& bitmap) {
    for (const std::size_t end : {bits.size(), random_up_to(bits.size())}) {
      const std::size_t from = random_up_to(end);
      EXPECT_EQ(count_bits(bitmap.words(), from, end), count_set(part(bits, from, end)));
      for (const bool value : {false, true}) {
        const std::size_t expected =
            std::find(bits.begin() + from, bits.begin() + end, value) - bits.begin();
        EXPECT_EQ(find_bit(bitmap.words(), from, end, value), expected);
      }
    }
  });
}

TEST(Bitmap, locates_its_set_bits) {
  for_each_bitmap([](const Bits& bits, const Fenced& bitmap) {
    std::vector<std::size_t> positions;
    std::size_t runs = 0;
    for (std::size_t i = 0; i < bits.size(); ++i) {
      if (!bits[i]) continue;
      ASSERT_EQ(find_set_bit_by_rank(bitmap.words(), bits.size(), positions.size()), i);
      positions.push_back(i);
      if (i == 0 || !bits[i - 1]) ++runs;
    }
    std::vector<std::size_t> visited;
    for_each_set_bit(bitmap.words(), bits.size(), [&](std::size_t i) { visited.push_back(i); });
    EXPECT_EQ(visited, positions);
    std::vector<std::uint16_t> listed(positions.size() + (kPadding / 2));
    listed.resize(list_set_bits(bitmap.words(), bits.size(), listed.data()));
    EXPECT_TRUE(std::ranges::equal(listed, positions));
    EXPECT_EQ(find_set_bit_by_rank(bitmap.words(), bits.size(), positions.size()), bits.size());
    EXPECT_EQ(end_of_set_bits(bitmap.words(), bits.size()),
              positions.empty() ? 0 : positions.back() + 1);
    EXPECT_EQ(count_set_runs(bitmap.words(), bits.size()), runs);
  });
}

TEST(Bitmap, appends_a_repeated_bit_over_junk) {
  for_each_bitmap([](const Bits& front, const Fenced&) {
    const bool value = random_up_to(1) == 0;
    for (const std::size_t count : {std::size_t{0}, random_up_to(64), random_up_to(300)}) {
      Bits junk(round_up(front.size() + count, 64) - front.size(), !value);
      const Fenced out = Fenced::bitmap(concatenate(front, junk));
      append_bits(out.words(), front.size(), value, count);
      EXPECT_TRUE(out.holds(concatenate(front, Bits(count, value))));
    }
  });
}

TEST(Bitmap, appends_bits_reading_only_their_bytes) {
  for_each_bitmap([](const Bits& back, const Fenced&) {
    for (std::size_t from = 0; from < 8; ++from) {
      const Words source =
          words_of(concatenate(concatenate(Bits(from, true), back), Bits(8, true)));
      const Bytes bytes(reinterpret_cast<const std::uint8_t*>(source.data()),
                        divide_up(from + back.size(), 8));
      const Fenced in = Fenced::copy_of(bytes, 0);
      const std::size_t skipped_bytes = random_up_to(20);
      const Bits front = random_bits(random_up_to(2) == 0 ? 64 : random_up_to(130));
      const Bits junk(round_up(front.size() + back.size(), 64) - front.size(), true);
      const Fenced out = Fenced::bitmap(concatenate(front, junk));
      append_bits(out.words(), front.size(), in.data() - skipped_bytes, from + (8 * skipped_bytes),
                  back.size());
      ASSERT_TRUE(out.holds(concatenate(front, back))) << "from " << from;
    }
  });
}

TEST(Bitmap, sets_a_range_and_leaves_the_rest) {
  for_each_bitmap([](Bits bits, const Fenced& bitmap) {
    const std::size_t end = random_up_to(bits.size());
    const std::size_t from = random_up_to(end);
    set_bits(bitmap.words(), from, end);
    std::fill(bits.begin() + from, bits.begin() + end, true);
    EXPECT_TRUE(bitmap.holds(bits));
  });
}

TEST(Bitmap, combines_with_another) {
  for_each_bitmap([](Bits bits, const Fenced& bitmap) {
    const auto combine = [&](auto kernel, bool (*expected)(bool, bool)) {
      const Bits other = random_bits(bits.size());
      kernel(bitmap.words(), Fenced::bitmap(other).words(), bits.size());
      for (std::size_t i = 0; i < bits.size(); ++i) bits[i] = expected(bits[i], other[i]);
      return bitmap.holds(bits);
    };
    EXPECT_TRUE(combine(or_bits, [](bool a, bool b) { return a || b; }));
    EXPECT_TRUE(combine(and_not_bits, [](bool a, bool b) { return a && !b; }));
    invert_bits(bitmap.words(), bits.size());
    bits.flip();
    EXPECT_TRUE(bitmap.holds(bits));
    EXPECT_TRUE(combine(and_bits, [](bool a, bool b) { return a && b; }));
  });
}

TEST(Bitmap, extracts_under_a_mask_and_deposits_back) {
  for_each_bitmap([](const Bits& mask, const Fenced& slots) {
    const std::size_t count = mask.size();
    const Bits bits = random_bits(count);
    Bits packed;
    Bits masked;
    for (std::size_t i = 0; i < count; ++i) {
      if (mask[i]) packed.push_back(bits[i]);
      masked.push_back(mask[i] && bits[i]);
    }
    const Fenced extracted = Fenced::bitmap(packed.size());
    EXPECT_EQ(extract_bits(Fenced::bitmap(bits).words(), slots.words(), count, extracted.words()),
              packed.size());
    EXPECT_TRUE(extracted.holds(packed));
    const Fenced deposited = Fenced::bitmap(count);
    for (const Fenced* out : {&deposited, &slots}) {
      deposit_bits(Fenced::bitmap(packed).words(), slots.words(), count, out->words());
      EXPECT_TRUE(out->holds(masked));
    }
  });
}

TEST(Bitmap, expands_groups_to_their_members) {
  for_each_bitmap([](const Bits& starts, const Fenced& bitmap) {
    const Bits chosen = random_bits(count_set(starts));
    for (const bool open_chosen : {false, true}) {
      Bits expected;
      std::size_t opened = 0;
      for (const bool start : starts) {
        if (start) ++opened;
        expected.push_back(opened == 0 ? open_chosen : chosen[opened - 1]);
      }
      const Fenced out = Fenced::bitmap(starts.size());
      expand_groups(Fenced::bitmap(chosen).words(), bitmap.words(), starts.size(), open_chosen,
                    out.words());
      EXPECT_TRUE(out.holds(expected));
    }
  });
}

TEST(Bitmap, ranks_starts_among_members) {
  for_each_bitmap([](const Bits& starts, const Fenced& bitmap) {
    const Bits members = random_bits(starts.size());
    const auto base = static_cast<std::uint32_t>(random_word());
    std::vector<std::uint32_t> expected;
    std::uint32_t rank = base;
    for (std::size_t i = 0; i < starts.size(); ++i) {
      if (starts[i]) expected.push_back(rank);
      if (members[i]) ++rank;
    }
    const Fenced out(4 * expected.size(), kPadding);
    EXPECT_EQ(rank_set_bits(bitmap.words(), Fenced::bitmap(members).words(), starts.size(), base,
                            out.data<std::uint32_t>()),
              expected.size());
    EXPECT_EQ(out.contents<std::uint32_t>(), expected);
  });
}

}  // namespace
}  // namespace lamella::kernels
