#include "faults/workshop.h"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <stdexcept>

#include "lamella/build.h"

namespace lamella::faults {
namespace {

std::string new_folder() {
  std::string folder = testing::TempDir() + "lamella-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) throw std::runtime_error("cannot make a folder");
  return folder + "/";
}

class Inputs {
 public:
  Inputs() {
    const Batch rows = sample_rows(0, kTableRows);
    const std::string table = folder + "table.parquet";
    WriteOptions how{
        .page_bytes = 1000, .row_group_rows = 200, .sub_batch_rows = 50, .bloom_filter = {"id"}};
    write(rows, table, how);
    how.metadata = {{"padding", std::string(600'000, ' ')}};
    write(rows, folder + "padded.parquet", how);
    write(rows, folder + "parts", {.partition_by = {"key"}});
    write(rows, folder + "plain.parquet", {.compression = Compression::None});
    write(sample_rows(-5, 5), folder + "old.parquet");
    for (const char* name : {"table.csv", "table.jsonl", "table.arrows"}) {
      convert({table}, folder + name);
    }
  }
  ~Inputs() {
    if (getpid() == process_) std::filesystem::remove_all(folder);
  }

  const std::string folder = new_folder();

 private:
  pid_t process_ = getpid();
};

class DistantFile final : public ByteSource {
 public:
  std::string name() const override { return "distant"; }
  std::uint64_t size() const override { return file_->size(); }
  void read(std::uint64_t offset, std::span<std::byte> out) const override {
    file_->read(offset, out);
  }
  std::optional<RequestCost> request_cost() const override { return RequestCost{}; }

 private:
  std::shared_ptr<const ByteSource> file_ = Source(input("padded.parquet")).open();
};

}  // namespace

std::int64_t scaled(std::int64_t count) {
  const char* text = std::getenv("LAMELLA_TEST_SCALE");
  const double scale = (text != nullptr ? std::stod(text) : 1) / (kIsSanitized ? 10 : 1);
  return std::max<std::int64_t>(1, std::llround(static_cast<double>(count) * scale));
}

Batch sample_rows(std::int64_t first, std::int64_t count) {
  std::vector<std::int64_t> ids;
  std::vector<std::string> keys;
  std::vector<std::optional<std::string>> texts;
  std::vector<std::int32_t> offsets{0};
  for (std::int64_t id = first; id < first + count; ++id) {
    ids.push_back(id);
    keys.emplace_back(1, static_cast<char>('a' + (std::abs(id) % 3)));
    texts.emplace_back("a text too long to be inline " + std::to_string(id * 7919 % 1000));
    if (id % 10 == 0) texts.back().reset();
    offsets.push_back(static_cast<std::int32_t>(ids.size() / 2 * 2));
  }
  return batch_of({{"id", array_of(ids)},
                   {"key", array_of(keys)},
                   {"text", array_of(texts)},
                   {"tags", list_of(array_of(ids), offsets)}});
}

std::string input(const std::string& name) {
  static const Inputs inputs;
  return inputs.folder + name;
}

Source distant_table() { return std::make_shared<DistantFile>(); }

std::string text_of(BatchReader rows) {
  std::string text;
  write_text(std::move(rows), [&](std::string_view piece) { text += piece; },
             {.format = TextFormat::JsonLines, .threads = 1});
  return text;
}

Files files_in(const std::string& folder) {
  Files files;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    std::ostringstream contents;
    if (entry.is_regular_file()) contents << std::ifstream(entry.path()).rdbuf();
    files[entry.path().string().substr(folder.size())] = contents.str();
  }
  return files;
}

std::size_t count_entries(const std::string& folder) {
  return std::distance(std::filesystem::directory_iterator(folder), {});
}

int status_of_child(const std::function<void()>& work) {
  std::fflush(stdout);
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    EXPECT_NO_THROW(work());
    std::fflush(stdout);
    _exit(testing::Test::HasFailure() ? 1 : 0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  return status;
}

Workshop::Workshop() : folder_(new_folder()) { tidy(); }
Workshop::~Workshop() { std::filesystem::remove_all(folder_); }

void Workshop::tidy() const {
  std::filesystem::remove_all(folder_);
  std::filesystem::create_directory(folder_);
  std::filesystem::copy_file(input("old.parquet"), folder_ + "old.parquet");
}

void EachOperation::SetUp() {
  before_ = files_in(folder_);
  expected_ = run({.threads = 1});
  after_ = files_in(folder_);
  ASSERT_TRUE(!expected_.empty() || after_ != before_);
  tidy();
}

testing::AssertionResult EachOperation::is_all_or_nothing(bool must_be_all) const {
  const Files found = files_in(folder_);
  if (found != before_) tidy();
  if (found == after_ || (!must_be_all && found == before_)) return testing::AssertionSuccess();
  testing::AssertionResult failure = testing::AssertionFailure() << "the folder holds";
  for (const auto& [path, contents] : found) failure << " " << path << ":" << contents.size();
  return failure;
}

}  // namespace lamella::faults
