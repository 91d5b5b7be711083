// A write that is killed, or whose disk fails, before each of its changes to the disk in turn.
#include <sys/wait.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <filesystem>
#include <set>

#include "faults/disk_changes.h"
#include "faults/workshop.h"

namespace lamella::faults {
namespace {

using Ids = std::multiset<std::int64_t>;

/// What a scan of the path finds. A torn file would fail it.
Ids ids_at(const std::string& path) {
  Ids ids;
  const bool has_data =
      std::filesystem::is_directory(path)
          ? std::ranges::any_of(files_in(path + "/"),
                                [](const auto& file) { return file.first.ends_with(".parquet"); })
          : std::filesystem::exists(path);
  if (!has_data) return ids;
  for (const Batch& batch : scan(path, {}, {.threads = 1}).batches()) {
    for (const std::int64_t id : batch.column("id").values<std::int64_t>()) ids.insert(id);
  }
  return ids;
}

struct Scenario {
  const char* name;
  const char* destination;
  bool has_old_data;
  WriteOptions options;

  bool is_directory() const { return !std::string_view(destination).ends_with(".parquet"); }
};

void PrintTo(const Scenario& scenario, std::ostream* out) { *out << scenario.name; }

class StoppedWrite : public Workshop, public testing::WithParamInterface<Scenario> {
 protected:
  void SetUp() override {
    start_afresh();
    old_ = ids_at(path_);
    write_new_rows();
    final_ = ids_at(path_);
    ASSERT_NE(old_, final_);
  }

  void write_rows(const Batch& rows) const {
    WriteOptions options = GetParam().options;
    options.threads = 1;
    options.row_group_rows = 10;
    write(rows, path_, options);
  }
  void start_afresh() const {
    tidy();
    if (GetParam().has_old_data) write_rows(sample_rows(-6, 6));
  }
  /// They are in two of the old rows' three partitions.
  void write_new_rows() const {
    write_rows(sample_rows(3, GetParam().options.partition_by.empty() ? 25 : 2));
  }

  /// Either no old row has gone or every new row has come, and none is there twice.
  testing::AssertionResult has_lost_nothing() const {
    const Ids found = ids_at(path_);
    Ids either;
    std::ranges::set_union(old_, final_, std::inserter(either, either.end()));
    const bool is_sound = GetParam().is_directory() ? std::ranges::includes(either, found) &&
                                                          (std::ranges::includes(found, old_) ||
                                                           std::ranges::includes(found, final_))
                                                    : found == old_ || found == final_;
    return testing::AssertionResult(is_sound) << testing::PrintToString(found);
  }

  const std::string path_ = folder_ + GetParam().destination;
  Ids old_;
  Ids final_;
};

TEST_P(StoppedWrite, by_a_kill) {
  const WriteMode mode = GetParam().options.mode;
  for (int step = 0;; ++step) {
    start_afresh();
    const int status = status_of_child([&] {
      const DiskHook hook([left = step]() mutable { return left-- == 0 ? raise(SIGKILL) : 0; });
      write_new_rows();
    });
    if (status == 0) {
      EXPECT_GT(step, 3);
      break;
    }
    ASSERT_EQ(WTERMSIG(status), SIGKILL);
    ASSERT_TRUE(has_lost_nothing()) << "at step " << step;
    if (GetParam().is_directory() && (mode == WriteMode::Create || mode == WriteMode::Append))
      continue;
    write_new_rows();
    ASSERT_EQ(ids_at(path_), final_) << "written again after step " << step;
  }
}

TEST_P(StoppedWrite, by_a_failing_disk) {
  int failures = 0;
  for (int step = 0, calls = 1; calls > step - 1; ++step) {
    SCOPED_TRACE("at step " + std::to_string(step));
    start_afresh();
    const Files before = files_in(folder_);
    calls = 0;
    try {
      const DiskHook hook([&] { return calls++ == step ? EIO : 0; });
      write_new_rows();
    } catch (const IoError& error) {
      ++failures;
      EXPECT_EQ(error.code(), EIO);
      ASSERT_TRUE(has_lost_nothing());
      ASSERT_TRUE(files_in(folder_) == before || std::ranges::includes(ids_at(path_), final_));
      continue;
    }
    ASSERT_EQ(ids_at(path_), final_);
  }
  EXPECT_GT(failures, 3);
}

INSTANTIATE_TEST_SUITE_P(
    , StoppedWrite,
    testing::Values(Scenario{"new_file", "t.parquet", false, {}},
                    Scenario{"replaced_file", "t.parquet", true, {}},
                    Scenario{"new_shards", "a/t", false, {.max_rows_per_file = 10}},
                    Scenario{"overwritten_shards",
                             "t",
                             true,
                             {.max_rows_per_file = 5, .mode = WriteMode::Overwrite}},
                    Scenario{"new_partitions", "t", false, WriteOptions{.partition_by = {"key"}}},
                    Scenario{"append", "t", true,
                             WriteOptions{.partition_by = {"key"}, .mode = WriteMode::Append}},
                    Scenario{"replace_partitions", "t", true,
                             WriteOptions{.partition_by = {"key"},
                                          .mode = WriteMode::ReplacePartitions}},
                    Scenario{"overwrite", "t", true,
                             WriteOptions{.partition_by = {"key"}, .mode = WriteMode::Overwrite}}),
    testing::PrintToStringParamName());

TEST_F(Workshop, a_write_fails_if_a_flush_on_the_way_did) {
  const Files before = files_in(folder_);
  const Batch rows = sample_rows(0, 5000);
  Writer writer(folder_ + "t.parquet", rows.schema(),
                {.compression = Compression::None, .row_group_rows = 5000, .threads = 1});
  flush_failure = EIO;
  for (int written = 0; flush_failure != 0; ++written) {
    ASSERT_LT(written, 10'000) << "nothing was flushed";
    writer.write(rows);
  }
  EXPECT_THROW(writer.close(), IoError);
  EXPECT_EQ(files_in(folder_), before);
}

}  // namespace
}  // namespace lamella::faults
