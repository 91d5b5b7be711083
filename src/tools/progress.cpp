#include "tools/progress.h"

#include <algorithm>
#include <utility>

#include "base/interruption.h"

namespace lamella::tools {

void Progress::advance(std::uint64_t amount) {
  const std::uint64_t done = amount == 0 ? done_.load() : done_ += amount;
  if (std::this_thread::get_id() == owner_ && options_.progress &&
      std::exchange(reported_, done) != done) {
    options_.progress(done, total_);
  }
  check_interruption();
}

ReadOptions as_step(ReadOptions options, std::size_t index, std::size_t count) {
  constexpr std::uint64_t kTicks = 1000;
  if (!options.progress) return options;
  options.progress = [=, tell = std::move(options.progress)](std::uint64_t done,
                                                             std::uint64_t total) {
    const double share = total == 0 ? 1 : static_cast<double>(done) / static_cast<double>(total);
    tell((index * kTicks) + static_cast<std::uint64_t>(std::min(share, 1.0) * kTicks),
         count * kTicks);
  };
  return options;
}

}  // namespace lamella::tools
