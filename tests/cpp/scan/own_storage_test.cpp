// Scans of a remote ByteSource of the user's own, which answers late and in any order.
#include <gtest/gtest.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <cstdio>
#include <mutex>
#include <random>
#include <thread>

#include "lamella/build.h"
#include "lamella/lamella.h"

namespace lamella {
namespace {

constexpr std::int64_t kStoredRows = 240'000;
constexpr std::int64_t kGroupRows = 20'000;

std::int64_t key_of(std::int64_t id) { return id * 7919 % kStoredRows; }

/// Answers requests on a thread of its own.
class SlowStorage {
 public:
  struct Log {
    std::vector<ByteRange> requests;
    std::size_t most_in_flight = 0;
    std::uint64_t most_bytes_in_flight = 0;
    std::uint64_t bytes = 0;
  };

  explicit SlowStorage(const std::string& path)
      : file_(Source(path).open()), server_([this] { serve(); }) {}
  SlowStorage(const SlowStorage&) = delete;
  SlowStorage& operator=(const SlowStorage&) = delete;
  ~SlowStorage() {
    change([this] { is_closing_ = true; });
    server_.join();
  }

  Source source() { return std::make_shared<Bytes>(*this); }
  std::uint64_t size() const { return file_->size(); }

  Log take_log() {
    const std::scoped_lock lock(mutex_);
    return std::exchange(log_, {});
  }
  /// No request is answered until this many wait at once.
  void hold_back(std::size_t count) {
    change([&] { quorum_ = count; });
  }
  void fail_at(std::uint64_t offset) {
    change([&] { bad_offset_ = offset; });
  }
  bool are_all_abandoned() {
    const std::scoped_lock lock(mutex_);
    return !waiting_.empty() &&
           std::ranges::all_of(waiting_, [](const ReadRequest& r) { return r.is_abandoned(); });
  }

 private:
  class Bytes final : public ByteSource {
   public:
    explicit Bytes(SlowStorage& storage) : storage_(storage) {}

    std::string name() const override { return "slow"; }
    std::uint64_t size() const override { return storage_.size(); }
    void read(std::uint64_t offset, std::span<std::byte> out) const override {
      storage_.file_->read(offset, out);
    }
    /// So short a round trip is worth making for little.
    std::optional<RequestCost> request_cost() const override {
      return RequestCost{.latency_seconds = 0.001};
    }
    void start_reads(std::vector<ReadRequest> requests) const override {
      storage_.change([&] { storage_.enqueue(requests); });
    }

   private:
    SlowStorage& storage_;
  };

  void change(const std::function<void()>& action) {
    const std::scoped_lock lock(mutex_);
    action();
    changed_.notify_all();
  }

  void enqueue(std::vector<ReadRequest>& requests) {
    for (ReadRequest& request : requests) {
      log_.requests.push_back({request.offset, request.out.size()});
      log_.bytes += request.out.size();
      waiting_.push_back(std::move(request));
    }
    std::uint64_t bytes = 0;
    for (const ReadRequest& request : waiting_) bytes += request.out.size();
    log_.most_in_flight = std::max(log_.most_in_flight, waiting_.size());
    log_.most_bytes_in_flight = std::max(log_.most_bytes_in_flight, bytes);
  }

  void serve() {
    std::mt19937 random(1);
    for (;;) {
      std::unique_lock lock(mutex_);
      changed_.wait(lock, [this] { return is_closing_ || waiting_.size() >= quorum_; });
      if (waiting_.empty()) return;
      quorum_ = 1;
      std::swap(waiting_[random() % waiting_.size()], waiting_.back());
      const ReadRequest request = std::move(waiting_.back());
      waiting_.pop_back();
      const bool fails = bad_offset_ - request.offset < request.out.size();
      lock.unlock();
      file_->read(request.offset, request.out);
      request.done(fails ? std::make_exception_ptr(IoError("the disk is on fire")) : nullptr);
    }
  }

  std::shared_ptr<const ByteSource> file_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<ReadRequest> waiting_;
  std::size_t quorum_ = 1;
  std::uint64_t bad_offset_ = UINT64_MAX;
  bool is_closing_ = false;
  Log log_;
  std::thread server_;
};

class OwnStorage : public testing::Test {
 protected:
  static std::string path() {
    return testing::TempDir() + "own_storage_" + std::to_string(getpid()) + ".parquet";
  }

  static void SetUpTestSuite() {
    std::vector<std::int64_t> ids;
    std::vector<std::int64_t> keys;
    std::vector<std::string> texts;
    for (std::int64_t id = 0; id < kStoredRows; ++id) {
      ids.push_back(id);
      keys.push_back(key_of(id));
      texts.push_back(std::string(60, 'x') + std::to_string(id));
    }
    write(batch_of({{"id", array_of(ids)}, {"key", array_of(keys)}, {"text", array_of(texts)}}),
          path(),
          {.compression = Compression::None, .page_bytes = 16 << 10, .row_group_rows = kGroupRows});
  }
  static void TearDownTestSuite() { std::remove(path().c_str()); }

  static std::vector<std::int64_t> ids_of(const Scan& scan) {
    std::vector<std::int64_t> ids;
    for (const Batch& batch : scan.batches()) {
      for (std::size_t row = 0; row < batch.row_count(); ++row) {
        ids.push_back(batch.column("id").values<std::int64_t>()[row]);
        if (batch.column("text").bytes(row).substr(60) != std::to_string(ids.back()))
          ADD_FAILURE() << ids.back();
      }
    }
    return ids;
  }

  SlowStorage storage{path()};
};

TEST_F(OwnStorage, gives_the_rows_of_a_local_scan_under_any_options) {
  const std::array filters = {"key < 5", "key > 100000 AND id BETWEEN 30000 AND 41000",
                              "text LIKE '%77777' OR id = 5", "key < 900 AND text LIKE '%1'"};
  const std::array strategies = {Strategy::Auto, Strategy::Pipelined, Strategy::Parallel,
                                 Strategy::Eager};
  for (unsigned seed = 0; seed < 16; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const auto pick = [&](std::initializer_list<unsigned> choices) {
      return choices.begin()[random() % choices.size()];
    };
    const ScanOptions what{.where = filters[seed % 4], .limit = pick({3, 1'000'000})};
    const ReadOptions how{.threads = pick({1, 2, 5}),
                          .memory_limit = pick({4U << 20, 1U << 30}),
                          .strategy = strategies[seed / 4],
                          .request_gap_bytes = pick({0, 1U << 20}),
                          .request_bytes = pick({5000, 1U << 20}),
                          .concurrent_requests = pick({1, 64})};
    const std::vector<std::int64_t> expected = ids_of(scan(path(), what));
    EXPECT_FALSE(expected.empty());
    EXPECT_EQ(ids_of(scan(storage.source(), what, how)), expected);
  }
}

TEST_F(OwnStorage, fills_but_never_passes_the_cap_on_requests_with_one_thread) {
  storage.hold_back(40);
  const Report report = scan(storage.source(), {},
                             {.threads = 1, .request_bytes = 100'000, .concurrent_requests = 40})
                            .explain();
  const SlowStorage::Log log = storage.take_log();
  EXPECT_EQ(report.rows_out, kStoredRows);
  EXPECT_EQ(log.most_in_flight, 40);
  EXPECT_LE(std::ranges::max(log.requests, {}, &ByteRange::length).length, 100'000);
  // The report also counts the one request for the footer, and no byte comes twice.
  EXPECT_EQ(report.requests, log.requests.size() + 1);
  EXPECT_LE(report.bytes_read, storage.size());
}

TEST_F(OwnStorage, merges_neighbouring_row_groups_into_one_request) {
  EXPECT_EQ(scan(storage.source(), {}, {.request_bytes = 1U << 30}).explain().requests, 2);
}

TEST_F(OwnStorage, auto_fetches_other_columns_only_for_the_survivors) {
  const Dataset table = open(storage.source());
  const ScanOptions what{.where = "key = 123456"};
  const Report late = table.scan(what, {.pruning = {}, .request_gap_bytes = 0}).explain();
  const Report early = table.scan(what, {.strategy = Strategy::Eager, .pruning = {}}).explain();
  EXPECT_EQ(late.rows_out, 1);
  EXPECT_EQ(late.predicates.at(0).rows_tested, kStoredRows);
  EXPECT_EQ(late.predicates.at(0).rows_proven, 0);
  EXPECT_LT(late.bytes_read * 5, early.bytes_read);
}

TEST_F(OwnStorage, streams_row_groups_that_exceed_the_memory_limit) {
  constexpr std::uint64_t kLimit = 4 << 20;
  EXPECT_EQ(scan(storage.source(), {}, {.threads = 1, .memory_limit = kLimit}).explain().rows_out,
            kStoredRows);
  const SlowStorage::Log log = storage.take_log();
  EXPECT_LT(log.most_bytes_in_flight, kLimit / 2);
  EXPECT_LT(log.bytes, storage.size() * 5 / 4);
}

TEST_F(OwnStorage, a_limit_spares_later_row_groups) {
  EXPECT_EQ(ids_of(scan(storage.source(), {.where = "key > 10", .limit = 5})).size(), 5);
  EXPECT_LT(storage.take_log().bytes, storage.size() / 3);
}

TEST_F(OwnStorage, a_failed_request_ends_the_scan_at_its_place) {
  storage.fail_at(storage.size() / 2);
  std::uint64_t rows = 0;
  try {
    for (const Batch& batch :
         scan(storage.source(), {}, {.batch_rows = 1000, .request_bytes = 50'000}).batches()) {
      rows += batch.row_count();
    }
    FAIL() << "the scan ended as if whole";
  } catch (const IoError& error) {
    EXPECT_EQ(error.reason(), "the disk is on fire");
    EXPECT_EQ(error.place().file, "slow");
    EXPECT_TRUE(error.place().row_group);
  }
  EXPECT_LT(rows, kStoredRows);
}

TEST_F(OwnStorage, cancelling_abandons_requests_that_never_end) {
  storage.hold_back(SIZE_MAX);
  int polls = 0;
  // Under this limit the row groups are streamed, so tasks are left waiting for their bytes.
  const ReadOptions how{.threads = 3, .memory_limit = 4 << 20, .interrupted = [&] {
                          polls += storage.take_log().bytes > 0 || polls > 0 ? 1 : 0;
                          return polls > 5;
                        }};
  EXPECT_THROW(scan(storage.source(), {}, how).explain(), Cancelled);
  EXPECT_TRUE(storage.are_all_abandoned());
}

}  // namespace
}  // namespace lamella
