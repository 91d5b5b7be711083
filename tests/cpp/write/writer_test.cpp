#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <random>

#include "arrow/sample_arrays.h"
#include "base/memory_pool.h"
#include "lamella/lamella.h"

namespace lamella {
namespace {

class Writing : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_NE(mkdtemp(folder_.data()), nullptr);
    path_ = folder_ + "/t.parquet";
  }
  void TearDown() override { std::filesystem::remove_all(folder_); }

  std::vector<std::string> read_back() const {
    std::vector<std::string> rows;
    for (const Batch& batch : scan(path_).batches()) {
      for (std::string& row : samples::describe(batch.column("a"))) rows.push_back(std::move(row));
    }
    return rows;
  }

  std::string folder_ = testing::TempDir() + "lamella-XXXXXX";
  std::string path_;
};

Batch noise(std::size_t rows) {
  std::vector<std::uint64_t> values(rows);
  std::ranges::generate(values, std::mt19937_64(1));
  return batch_of({{"a", array_of(values)}});
}

/// Whether every sample array of the field can be written. Random bytes overflow decimals and
/// times, and a sample dictionary has null entries.
bool is_writable(const Field& field) {
  const Type& type = field.type;
  if (type.id >= TypeId::Decimal32 && type.id <= TypeId::Timestamp) return false;
  if (type.id == TypeId::Struct && type.children.empty()) return false;
  if (type.id == TypeId::FixedBinary && type.fixed_size == 0) return false;
  if (type.id == TypeId::Dictionary && (!field.nullable || is_nested(value_type(type).id))) {
    return false;
  }
  return std::ranges::all_of(type.children, is_writable);
}

TEST_F(Writing, keeps_arrays_with_offsets_and_junk_at_every_level) {
  std::mt19937 random(1);
  for (const Type& type : samples::all_types()) {
    if (!is_writable({.type = type})) continue;
    SCOPED_TRACE(to_string(type));
    const Batch batch = batch_of({{"a", samples::random_array(type, 90, random)}});
    Writer writer(path_, batch.schema(),
                  {.page_bytes = 40,
                   .row_group_rows = 50,
                   .sub_batch_rows = 1 + (random() % 20),
                   .strategy = static_cast<WriteStrategy>(random() % 2),
                   .encodings = static_cast<Encodings>(random() % 2),
                   .page_version = static_cast<int>(1 + (random() % 2))});
    writer.write(batch.slice(0, 33));
    writer.write(batch.slice(33, 57));
    writer.close();
    ASSERT_EQ(read_back(), samples::describe(batch.column("a")));
  }
}

TEST_F(Writing, takes_a_c_stream_of_the_file_that_it_replaces) {
  const Batch batch = noise(1000);
  write(batch, path_, {.row_group_rows = 100});
  ArrowArrayStream stream{};
  export_stream(scan(path_, {.offset = 400}).batches(), &stream);
  const WriteResult result =
      write(&stream, path_, {.encodings = ColumnEncodings{{"a", ColumnEncoding::Dictionary}}});
  EXPECT_EQ(result.files, std::vector{path_});
  EXPECT_EQ(result.bytes, std::filesystem::file_size(path_));
  EXPECT_EQ(read_back(), samples::describe(batch.column("a").slice(400, 600)));
}

TEST_F(Writing, leaves_nothing_wherever_it_is_interrupted) {
  const Batch batch = noise(100'000);
  for (int allowed = 0;; ++allowed) {
    int polls = 0;
    try {
      write(
          batch, folder_ + "/shards",
          {.row_group_rows = 20'000, .max_rows_per_file = 30'000, .threads = 3, .interrupted = [&] {
             return polls++ == allowed;
           }});
      EXPECT_GT(allowed, 5);
      return;
    } catch (const Cancelled&) {
      ASSERT_TRUE(std::filesystem::is_empty(folder_));
    }
  }
}

TEST_F(Writing, is_over_after_a_failure) {
  Writer writer(path_, noise(1).schema());
  writer.write(noise(1));
  EXPECT_THROW(writer.write(batch_of({{"a", array_of(std::vector{1.5})}})), InvalidArgument);
  EXPECT_THROW(writer.close(), InvalidArgument);
  EXPECT_TRUE(std::filesystem::is_empty(folder_));
}

TEST_F(Writing, holds_about_two_row_groups) {
  constexpr std::size_t kRowGroupBytes = 4 << 20;
  const Batch batch = noise(50'000);
  const std::size_t before = memory_pool::bytes_in_use();
  std::size_t peak = 0;
  Writer writer(path_, batch.schema(), {.row_group_bytes = kRowGroupBytes, .threads = 2});
  for (int i = 0; i < 100; ++i) {
    writer.write(batch);
    peak = std::max(peak, memory_pool::bytes_in_use() - before);
  }
  EXPECT_GT(writer.close().bytes, 9 * kRowGroupBytes);
  EXPECT_LT(peak, 3 * kRowGroupBytes);
  EXPECT_EQ(memory_pool::bytes_in_use(), before);
}

}  // namespace
}  // namespace lamella
