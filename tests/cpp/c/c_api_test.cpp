#include <gtest/gtest.h>
#include <unistd.h>
#include <algorithm>
#include <array>

#include <cerrno>
#include <filesystem>
#include <fstream>
#include <memory>
#include <numeric>
#include <utility>

#include "lamella/c.h"
#include "lamella/lamella.h"

namespace lamella {
namespace {

using Ids = std::vector<std::int64_t>;
using OwnedError = std::unique_ptr<lamella_error, decltype(&lamella_error_free)>;

/// Frees the error, and returns its kind and message as one text. Success is the empty string.
std::string outcome(lamella_error* error) {
  const OwnedError owned(error, lamella_error_free);
  if (!owned) return "";
  return std::to_string(lamella_error_get_kind(error)) + " " + lamella_error_message(error);
}

Ids ids_of(ArrowArrayStream& stream) {
  Ids ids;
  for (const Batch& batch : import_stream(&stream)) {
    for (const std::int64_t id : batch.columns()[0].values<std::int64_t>()) ids.push_back(id);
  }
  return ids;
}

/// Reads up to the stream's end or failure, releases it, and returns its error.
OwnedError drain(ArrowArrayStream& stream) {
  ArrowArray batch{};
  while (stream.get_next(&stream, &batch) == 0 && batch.release != nullptr) batch.release(&batch);
  OwnedError error(lamella_stream_error(&stream), lamella_error_free);
  stream.release(&stream);
  return error;
}

class CApi : public testing::Test {
 protected:
  CApi() {
    std::filesystem::create_directories(folder);
    Ids ids(10'000);
    std::iota(ids.begin(), ids.end(), 0);
    write(batch_of({{"id", array_of(ids)}}), path, {.row_group_rows = 1000});
  }
  ~CApi() override {
    lamella_options_free(options);
    std::filesystem::remove_all(folder);
  }

  const std::string folder = testing::TempDir() + "lamella-c-" + std::to_string(getpid());
  const std::string path = folder + "/ids.parquet";
  lamella_options* options = lamella_options_new();
  ArrowArrayStream rows{};
};

TEST_F(CApi, writes_and_reads_an_encrypted_file) {
  static constexpr std::array<std::uint8_t, 16> kKey = {1, 2, 3};
  const std::string locked = folder + "/locked.parquet";
  export_stream(scan(path).batches(), &rows);
  lamella_options_add_key(options, "k", kKey.data(), kKey.size());
  lamella_options_set_text(options, "encrypt", R"({"footer": "k"})");
  const std::string written = outcome(lamella_write(&rows, locked.c_str(), options, nullptr));
  if (written.find("without LAMELLA_REMOTE") != std::string::npos) GTEST_SKIP() << written;
  ASSERT_EQ(written, "");

  const std::string statement = "SELECT id FROM '" + locked + "' WHERE id = 4321";
  EXPECT_NE(outcome(lamella_query(statement.c_str(), nullptr, &rows)).find("no keys"),
            std::string::npos);
  lamella_options_free(std::exchange(options, lamella_options_new()));
  const auto find = [](void*, const std::uint8_t* id, std::size_t size, std::uint8_t* key) {
    std::ranges::copy(kKey, key);
    return size == 1 && *id == 'k' ? kKey.size() : 0;
  };
  lamella_options_set_key_function(options, find, nullptr);
  ASSERT_EQ(outcome(lamella_query(statement.c_str(), options, &rows)), "");
  EXPECT_EQ(ids_of(rows), Ids{4321});
}

TEST_F(CApi, scans_and_counts_with_parameters_and_outlives_the_dataset) {
  const char* paths[] = {path.c_str()};
  lamella_dataset* dataset = nullptr;
  ASSERT_EQ(outcome(lamella_open(paths, 1, nullptr, &dataset)), "");
  ArrowSchema schema;
  ASSERT_EQ(outcome(lamella_dataset_schema(dataset, &schema)), "");
  EXPECT_EQ(import_schema(&schema).fields[0].name, "id");

  ASSERT_EQ(outcome(lamella_query(("SELECT id * 3 FROM '" + path + "'").c_str(), nullptr, &rows)),
            "");
  lamella_options_set_text(options, "where", "id IN ? AND id > ? AND id < ?");
  lamella_options_add_list(options, &rows);
  lamella_options_add_double(options, 2.5);
  lamella_options_add_text(options, "13");
  lamella_options_set_integer(options, "offset", 1);
  lamella_options_set_integer(options, "verify_checksums", 0);
  std::uint64_t count = 0;
  EXPECT_EQ(outcome(lamella_count(dataset, options, &count)), "");
  EXPECT_EQ(count, 3U);
  ASSERT_EQ(outcome(lamella_scan(dataset, options, &rows)), "");

  lamella_options_set_integer(options, "skip_damaged", 1);
  EXPECT_EQ(outcome(lamella_count(dataset, options, &count)),
            "1 skip_damaged is for lamella_open, not for a scan of the dataset");
  lamella_dataset_free(dataset);
  EXPECT_EQ(ids_of(rows), (Ids{6, 9, 12}));
}

TEST_F(CApi, writes_a_stream_of_any_library_with_options_by_name) {
  const char* keys[] = {"id DESC"};
  lamella_options_set_list(options, "sort_by", keys, 1);
  lamella_options_set_pairs(options, "metadata", keys, keys, 1);
  export_stream(scan(path, {.limit = 3}).batches(), &rows);
  lamella_write_result result;
  ASSERT_EQ(outcome(lamella_write(&rows, path.c_str(), options, &result)), "");
  EXPECT_EQ(rows.release, nullptr);
  EXPECT_EQ(result.rows, 3U);
  EXPECT_EQ(result.bytes, std::filesystem::file_size(path));
  EXPECT_EQ(scan(path).schema().metadata, (Metadata{{"id DESC", "id DESC"}}));
  ASSERT_EQ(outcome(lamella_scan_path(path.c_str(), nullptr, &rows)), "");
  EXPECT_EQ(ids_of(rows), (Ids{2, 1, 0}));
}

TEST_F(CApi, reports_bad_options_at_the_call_and_still_releases_the_stream) {
  lamella_options_set_text(options, "compresion", "zstd");
  ASSERT_EQ(outcome(lamella_scan_path(path.c_str(), nullptr, &rows)), "");
  EXPECT_EQ(outcome(lamella_write(&rows, path.c_str(), options, nullptr)),
            "1 lamella_write has no option \"compresion\"");
  EXPECT_EQ(rows.release, nullptr);

  lamella_options_set_text(options, "where", nullptr);
  EXPECT_EQ(outcome(lamella_scan_path(path.c_str(), options, &rows)), "1 an option's text is NULL");
  EXPECT_EQ(outcome(lamella_scan(nullptr, nullptr, &rows)), "1 the dataset is NULL");
}

TEST_F(CApi, gives_errors_their_kind_and_place) {
  const std::string absent = folder + "/absent.parquet";
  const OwnedError missing(lamella_scan_path(absent.c_str(), nullptr, &rows), lamella_error_free);
  EXPECT_EQ(lamella_error_get_kind(missing.get()), LAMELLA_IO_ERROR);
  EXPECT_EQ(lamella_error_errno(missing.get()), ENOENT);
  EXPECT_EQ(lamella_error_place(missing.get()).row_group, -1);

  std::fstream(path).seekp(4) << std::string(64, '\xff');
  ASSERT_EQ(outcome(lamella_scan_path(path.c_str(), nullptr, &rows)), "");
  EXPECT_EQ(lamella_stream_error(&rows), nullptr);
  const OwnedError damaged = drain(rows);
  ASSERT_NE(damaged, nullptr);
  EXPECT_EQ(lamella_error_get_kind(damaged.get()), LAMELLA_CORRUPT_DATA);
  const lamella_place place = lamella_error_place(damaged.get());
  EXPECT_EQ(place.file, path);
  EXPECT_STREQ(place.column, "id");
  EXPECT_EQ(place.row_group, 0);

  lamella_options_set_integer(options, "limits.footer_bytes", 16);
  EXPECT_EQ(outcome(lamella_scan_path(path.c_str(), options, &rows))[0], '5');
}

TEST_F(CApi, cancels_a_running_stream) {
  lamella_cancellation* cancellation = lamella_cancellation_new();
  lamella_options_set_cancellation(options, cancellation);
  lamella_options_set_integer(options, "batch_rows", 10);
  ASSERT_EQ(outcome(lamella_scan_path(path.c_str(), options, &rows)), "");
  lamella_cancel(cancellation);
  lamella_cancellation_free(cancellation);
  const OwnedError error = drain(rows);
  ASSERT_NE(error, nullptr);
  EXPECT_EQ(lamella_error_get_kind(error.get()), LAMELLA_CANCELLED);
}

TEST_F(CApi, warns_of_a_skipped_file) {
  std::ofstream(folder + "/damaged.parquet") << "no footer here";
  std::string heard;
  const auto warn = [](void* text, const char* message) {
    *static_cast<std::string*>(text) += message;
  };
  lamella_options_set_warn(options, warn, &heard);
  lamella_options_set_integer(options, "skip_damaged", 1);
  ASSERT_EQ(outcome(lamella_scan_path(folder.c_str(), options, &rows)), "");
  EXPECT_EQ(ids_of(rows).size(), 10'000U);
  EXPECT_NE(heard.find("damaged.parquet"), std::string::npos);
}

}  // namespace
}  // namespace lamella
