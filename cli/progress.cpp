#include "progress.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <tuple>

#include "console.h"

namespace lamella::cli {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

constexpr std::chrono::milliseconds kDelay{500};
constexpr std::chrono::milliseconds kInterval{100};
constexpr std::size_t kWidestBar = 30;

std::atomic<bool> is_visible = false;
std::atomic<bool> has_ended = false;

/// A bar that cannot be drawn is no failure.
void put(std::string_view text) { std::ignore = ::write(STDERR_FILENO, text.data(), text.size()); }

/// A job that was sent to the background leaves the screen to the shell.
bool is_in_foreground() {
  const pid_t group = tcgetpgrp(STDERR_FILENO);
  return group <= 0 || group == getpgrp();
}

std::string clock_text(Seconds time) {
  constexpr double kLongest = 1e6;
  const auto seconds = static_cast<int>(std::min(time.count() + 0.5, kLongest));
  std::array<char, 32> text{};
  std::snprintf(text.data(), text.size(), "%d:%02d", seconds / 60, seconds % 60);
  return text.data();
}

std::string bar(double share, std::size_t width) {
  const auto full = static_cast<std::size_t>(share * static_cast<double>(width));
  std::string text;
  for (std::size_t i = 0; i < width; ++i) text += i < full ? "█" : "░";
  return text;
}

class Bar {
 public:
  explicit Bar(const char* activity) : activity_(activity) {}

  void update(std::uint64_t done, std::uint64_t total) {
    const std::scoped_lock lock(mutex_);
    const Clock::time_point now = Clock::now();
    if (done < done_ || total != total_) pass_start_ = latest_;
    std::tie(done_, total_, latest_) = std::tie(done, total, now);
    if (has_ended || now < next_drawing_ || !is_in_foreground()) return;
    next_drawing_ = now + kInterval;
    is_visible = true;
    // The last column stays free, as writing there makes some terminals start a new line.
    put("\r" + line(terminal_of(STDERR_FILENO, When::Never).width - 1) + "\x1b[K");
  }

 private:
  std::string line(std::size_t width) const {
    const std::string head = activity_ + " ";
    if (total_ == 0) {
      return (head + std::to_string(done_ >> 20) + " MiB in " + clock_text(latest_ - start_))
          .substr(0, width);
    }
    const double share = std::min(1.0, static_cast<double>(done_) / static_cast<double>(total_));
    std::string tail = " " + std::to_string(static_cast<int>(share * 100)) + "%";
    if (share > 0)
      tail += ", " + clock_text(Seconds(latest_ - pass_start_) * (1 - share) / share) + " left";
    const std::size_t words = head.size() + tail.size();
    if (words >= width) return (activity_ + tail).substr(0, width);
    return head + bar(share, std::min(width - words, kWidestBar)) + tail;
  }

  std::string activity_;
  std::mutex mutex_;
  Clock::time_point start_ = Clock::now();
  Clock::time_point pass_start_ = start_;  // work may count up from zero several times
  Clock::time_point latest_ = start_;
  Clock::time_point next_drawing_ = start_ + kDelay;
  std::uint64_t done_ = 0;
  std::uint64_t total_ = 0;
};

}  // namespace

Progress start_progress(const char* activity) {
  if (!takes_escape_sequences(STDERR_FILENO)) return {};
  return [bar = std::make_shared<Bar>(activity)](std::uint64_t done, std::uint64_t total) {
    bar->update(done, total);
  };
}

void erase_progress() {
  if (is_visible.exchange(false)) put("\r\x1b[K");
}

void end_progress() {
  has_ended = true;
  erase_progress();
}

}  // namespace lamella::cli
