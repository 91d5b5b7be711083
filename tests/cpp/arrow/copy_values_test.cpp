#include "lamella/copy_values.h"

#include <gtest/gtest.h>

#include <array>

#include "arrow/sample_arrays.h"
#include "lamella/error.h"

namespace lamella {
namespace {

using namespace samples;

TEST(CopyValues, writes_the_low_bits_for_each_null_of_a_slice) {
  const Batch batch = batch_of({{"a", fixed<std::int16_t>({TypeId::Int16}, {1, 2, {}, 4, {}})}});
  std::array<std::int16_t, 4> out = {9, 9, 9, 9};
  const ValueCopy copy{batch.slice(1, 3).columns()[0], out.data(), 0x1234'0007};
  copy_values({&copy, 1}, reader_of({batch}));
  EXPECT_EQ(out, (std::array<std::int16_t, 4>{2, 7, 4, 9}));
}

TEST(CopyValues, refuses_a_column_of_another_type) {
  std::mt19937 random(1);
  for (const Type& type : {Type{TypeId::Null}, Type{TypeId::Boolean}, Type{TypeId::String},
                           Type{TypeId::StringView}, dictionary_of({TypeId::String})}) {
    const ValueCopy copy{random_array(type, 3, random)};
    EXPECT_THROW(copy_values({&copy, 1}, reader_of({batch_of({{"a", copy.column}})})),
                 InvalidArgument);
  }
}

}  // namespace
}  // namespace lamella
