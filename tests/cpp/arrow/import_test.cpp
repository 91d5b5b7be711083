#include <gtest/gtest.h>

#include <random>

#include "arrow/sample_arrays.h"
#include "lamella/error.h"

namespace lamella {
namespace {

std::shared_ptr<const Schema> round_trip(const Schema& schema) {
  ArrowSchema exported{};
  export_schema(schema, &exported);
  auto imported = std::make_shared<const Schema>(import_schema(&exported));
  EXPECT_EQ(exported.release, nullptr);
  return imported;
}

void forget_null_counts(ArrowArray& array) {
  array.null_count = -1;
  for (std::int64_t i = 0; i < array.n_children; ++i) forget_null_counts(*array.children[i]);
}

TEST(Import, undoes_export_for_every_type) {
  std::mt19937 random(1);
  for (const Type& type : samples::all_types()) {
    for (const std::size_t length : {0, 1, 70}) {
      const Array array = samples::random_array(type, length, random);
      const Batch batch = batch_of({{"a", array}});
      ArrowArray exported{};
      export_batch(batch, &exported);
      if (length == 70) forget_null_counts(exported);
      const Batch imported = import_batch(&exported, round_trip(batch.schema()));
      ASSERT_EQ(imported.schema(), batch.schema());
      ASSERT_EQ(samples::describe(imported.column("a")), samples::describe(array));
      ASSERT_EQ(imported.column("a").null_count(), array.null_count());
    }
  }
}

TEST(Import, shares_the_values_and_follows_the_offset_of_the_rows) {
  const Batch batch = batch_of({{"a", samples::fixed<int>({TypeId::Int32}, {1, 2, 3})}});
  ArrowArray exported{};
  export_batch(batch, &exported);
  exported.offset = 1;
  exported.length = 2;
  const Batch imported = import_batch(&exported, round_trip(batch.schema()));
  EXPECT_EQ(imported.column("a").values<int>().data(), &batch.column("a").values<int>()[1]);
}

TEST(Import, refuses_and_releases_an_array_that_does_not_fit_its_schema) {
  const Batch batch = batch_of({{"a", samples::fixed<int>({TypeId::Int32}, {1})}});
  ArrowArray exported{};
  export_batch(batch, &exported);
  const auto schema = round_trip({{{"a", {TypeId::String}}}});
  EXPECT_THROW(import_batch(&exported, schema), InvalidArgument);
  EXPECT_EQ(exported.release, nullptr);
  EXPECT_THROW(import_batch(&exported, schema), InvalidArgument);
}

TEST(Import, gives_a_stream_s_failure_its_class_back) {
  struct Failing : BatchReader::Producer {
    std::optional<Batch> next() override { throw CorruptData("bad page"); }
  };
  ArrowArrayStream stream{};
  export_stream({round_trip({}), std::make_unique<Failing>()}, &stream);
  EXPECT_THROW(import_stream(&stream).next(), CorruptData);
}

}  // namespace
}  // namespace lamella
