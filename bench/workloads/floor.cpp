// Times reading some pages, decompressing them with the system's codecs, and filling a result once.
//
//     floor FILE THREADS ROUNDS RESULT_BYTES < PAGES
//
// A line of PAGES has the members of one Page. Prints the milliseconds of each round. Every thread
// reuses two buffers, which stay in its caches.
#include <fcntl.h>
#include <snappy.h>
#include <unistd.h>
#include <zstd.h>

#include <algorithm>
#include <atomic>
#include <barrier>
#include <chrono>
#include <cstdlib>
#include <iostream>
#include <memory>
#include <string>
#include <thread>
#include <utility>
#include <vector>

namespace {

struct Page {
  std::string codec;
  off_t offset = 0;
  std::size_t stored_bytes = 0;
  std::size_t uncompressed_bytes = 0;
  /// These come first, are never compressed, and count in both sizes.
  std::size_t level_bytes = 0;
};

std::istream& operator>>(std::istream& in, Page& page) {
  return in >> page.codec >> page.offset >> page.stored_bytes >> page.uncompressed_bytes >>
         page.level_bytes;
}

class PageReader {
 public:
  explicit PageReader(int file) : file_(file) {}

  bool read(const Page& page) {
    if (stored_.size() < page.stored_bytes) stored_.resize(page.stored_bytes);
    if (plain_.size() < page.uncompressed_bytes) plain_.resize(page.uncompressed_bytes);
    const ssize_t got = pread(file_, stored_.data(), page.stored_bytes, page.offset);
    if (std::cmp_not_equal(got, page.stored_bytes)) return false;
    const char* values = stored_.data() + page.level_bytes;
    const std::size_t size = page.stored_bytes - page.level_bytes;
    if (page.codec == "SNAPPY") return snappy::RawUncompress(values, size, plain_.data());
    if (page.codec != "ZSTD") return page.codec == "UNCOMPRESSED";
    return ZSTD_decompressDCtx(zstd_.get(), plain_.data(), plain_.size(), values, size) ==
           page.uncompressed_bytes - page.level_bytes;
  }

 private:
  int file_;
  std::vector<char> stored_;
  std::vector<char> plain_;
  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> zstd_{ZSTD_createDCtx(), ZSTD_freeDCtx};
};

}  // namespace

int main(int argc, char** argv) {
  if (argc != 5) return EXIT_FAILURE;
  const int file = open(argv[1], O_RDONLY);
  const int threads = std::stoi(argv[2]);
  const int rounds = std::stoi(argv[3]);
  std::vector<char> result(std::stoull(argv[4]));
  std::vector<Page> pages;
  for (Page page; std::cin >> page;) pages.push_back(page);

  using Clock = std::chrono::steady_clock;
  std::atomic<std::size_t> next = 0;
  std::atomic<bool> failed = false;
  Clock::time_point start = Clock::now();
  std::barrier end_of_round(threads, [&]() noexcept {
    std::cout << std::chrono::duration<double, std::milli>(Clock::now() - start).count() << '\n';
    next = 0;
    start = Clock::now();
  });
  std::vector<std::jthread> workers;
  const std::size_t share = result.size() / threads;
  for (int thread = 0; thread < threads; ++thread) {
    workers.emplace_back([&, thread] {
      PageReader reader(file);
      for (int round = 0; round < rounds; ++round) {
        std::fill_n(result.data() + thread * share, share, static_cast<char>(round));
        for (std::size_t i = next++; i < pages.size(); i = next++) {
          if (!reader.read(pages[i])) failed = true;
        }
        end_of_round.arrive_and_wait();
      }
    });
  }
  workers.clear();
  return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
