#include "kernels/instruction_set.h"

#include <gtest/gtest.h>

#include <cstdlib>

#include "kernels/vector_kernels.h"

namespace lamella::kernels {
namespace {

TEST(InstructionSet, is_chosen_by_name_or_else_is_the_fastest) {
  const auto supported = supported_instruction_sets();
  EXPECT_EQ(supported.front(), InstructionSet::Portable);
  for (const InstructionSet set : supported) EXPECT_EQ(choose_instruction_set(name_of(set)), set);
  EXPECT_EQ(choose_instruction_set(""), supported.back());
  EXPECT_EQ(choose_instruction_set("mmx"), supported.back());
}

TEST(InstructionSet, fills_the_table_unless_portable) {
  const InstructionSet original = active_instruction_set();
  for (const InstructionSet set : supported_instruction_sets()) {
    use_instruction_set(set);
    EXPECT_EQ(active_instruction_set(), set);
    EXPECT_EQ(vector_kernels.unpack_bits_32 == nullptr, set == InstructionSet::Portable);
  }
  use_instruction_set(original);
}

TEST(InstructionSetDeathTest, is_forced_by_the_environment) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");  // which loads the program afresh
  setenv("LAMELLA_SIMD", "portable", 1);
  EXPECT_EXIT(std::_Exit(active_instruction_set() == InstructionSet::Portable ? 0 : 1),
              testing::ExitedWithCode(0), "");
  unsetenv("LAMELLA_SIMD");
}

}  // namespace
}  // namespace lamella::kernels
