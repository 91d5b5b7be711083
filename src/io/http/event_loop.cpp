#include "io/http/event_loop.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <condition_variable>
#include <csignal>
#include <cstdlib>
#include <list>
#include <mutex>
#include <system_error>
#include <thread>
#include <unordered_map>
#include <utility>
#include <vector>

#include "io/http/libraries.h"
#include "io/http/transfer.h"
#include "io/local/posix.h"
#include "lamella/error.h"

namespace lamella::internal::io::http {
namespace {

using Clock = std::chrono::steady_clock;

/// Keeps the process well within the usual limit of 1,024 descriptors.
constexpr std::size_t kMaxConnections = 256;
/// One socket is read at most this many times in a row.
constexpr int kMaxReadsInTurn = 32;
/// How often calls are checked for stalls, abandonment and the end of a pause.
constexpr std::chrono::milliseconds kTick{10};
constexpr std::chrono::milliseconds kIdleTick{60'000};
/// How long exit and fork wait for the loop, which may be in a callback that waits for them.
constexpr std::chrono::seconds kPatience{1};

/// Ends a poll from another thread. `curl_multi_wakeup` does not go with the socket API, in which
/// libcurl 8.21 takes the signal for its own.
class WakeUp {
 public:
  WakeUp() {
    std::array<int, 2> ends{};
    if (::pipe(ends.data()) != 0) fail_with_errno("make a pipe for remote storage");
    reading_.reset(ends[0]);
    writing_.reset(ends[1]);
    for (const int end : ends) {
      fcntl(end, F_SETFD, FD_CLOEXEC);
      fcntl(end, F_SETFL, O_NONBLOCK);
    }
  }

  pollfd wanted() const { return {reading_.number(), POLLIN, 0}; }

  void send() const noexcept {
    // A pipe that is full ends the poll as it is.
    [[maybe_unused]] const ssize_t count = ::write(writing_.number(), "", 1);
  }

  void clear() const noexcept {
    std::array<char, 256> bytes{};
    [[maybe_unused]] const ssize_t count = ::read(reading_.number(), bytes.data(), bytes.size());
  }

 private:
  Descriptor reading_;
  Descriptor writing_;
};

class EventLoop {
 public:
  EventLoop() : multi_(curl().multi_init()) {
    if (multi_ == nullptr) throw IoError("cannot initialize libcurl");
    curl().multi_setopt(multi_, CURLMOPT_MAXCONNECTS, static_cast<long>(kMaxConnections));
    curl().multi_setopt(multi_, CURLMOPT_SOCKETFUNCTION, &watch);
    curl().multi_setopt(multi_, CURLMOPT_SOCKETDATA, this);
    try {
      std::thread([this] { run(); }).detach();
    } catch (const std::system_error& error) {
      curl().multi_cleanup(multi_);
      throw IoError("cannot start a thread for remote storage", error.code().value());
    }
  }

  void add(std::vector<std::unique_ptr<Call>>& calls) {
    std::list<Job> jobs(calls.size());
    auto call = calls.begin();
    for (Job& job : jobs) job.call = std::move(*call++);
    {
      const std::lock_guard lock(mutex_);
      arrived_.splice(arrived_.end(), jobs);
    }
    wake_up_.send();
  }

  void wake() {
    is_woken_ = true;
    wake_up_.send();
  }

  /// Cancels every call, now and from now on, so that none is inside OpenSSL as that shuts down.
  void close() {
    std::unique_lock lock(mutex_);
    is_closing_ = true;
    wake_up_.send();
    closed_.wait_for(lock, kPatience, [this] { return is_closed_; });
  }

  /// Holds the loop between two rounds of work, where it has none of OpenSSL's locks.
  std::unique_lock<std::timed_mutex> pause() {
    // GCC 12's ThreadSanitizer does not see a lock that is timed by the steady clock.
    return {working_, std::chrono::system_clock::now() + kPatience};
  }

 private:
  struct Job {
    std::unique_ptr<Call> call;
    /// Null between attempts.
    std::unique_ptr<Transfer> transfer;
    Clock::time_point due = Clock::now();
    /// How many transfers started before the job's latest one.
    std::uint64_t turn = 0;
  };
  using Place = std::list<Job>::iterator;

  struct Socket {
    CURL* handle = nullptr;
    std::uint64_t turn = 0;
    pollfd wanted{};
  };

  [[noreturn]] void run() {
    // Signals are for the program's own threads, and a closed socket must not raise SIGPIPE.
    sigset_t signals;
    sigfillset(&signals);
    pthread_sigmask(SIG_BLOCK, &signals, nullptr);
    for (;;) {
      work();
      wait();
    }
  }

  /// Waits for a socket, a wake-up, one of libcurl's timers or the next review.
  void wait() {
    long timer = -1;
    curl().multi_timeout(multi_, &timer);
    long patience = needs_review_ ? 0 : (jobs_.empty() ? kIdleTick : kTick).count();
    if (timer >= 0) patience = std::min(patience, timer);

    polled_.assign(1, wake_up_.wanted());
    for (const Socket& socket : sockets_) polled_.push_back(socket.wanted);
    ::poll(polled_.data(), polled_.size(), static_cast<int>(patience));
    if (polled_.front().revents != 0) wake_up_.clear();
  }

  /// Hears from libcurl what a socket waits for.
  static int watch(CURL* handle, curl_socket_t socket, int what, void* self,
                   void* /*socket_data*/) noexcept try {
    EventLoop& loop = *static_cast<EventLoop*>(self);
    std::erase_if(loop.sockets_, [&](const Socket& known) { return known.wanted.fd == socket; });
    if (what == CURL_POLL_REMOVE) return 0;
    const auto job = loop.running_.find(handle);
    const std::uint64_t turn = job == loop.running_.end() ? 0 : job->second->turn;
    const auto events = static_cast<short>(((what & CURL_POLL_IN) != 0 ? POLLIN : 0) |
                                           ((what & CURL_POLL_OUT) != 0 ? POLLOUT : 0));
    loop.polled_.reserve(loop.sockets_.size() + 2);
    loop.sockets_.insert(std::ranges::upper_bound(loop.sockets_, turn, {}, &Socket::turn),
                         {handle, turn, {socket, events, 0}});
    return 0;
  } catch (const std::bad_alloc&) {
    return 0;  // the transfer will stall, and be tried again
  }

  /// Empties one socket after another, the oldest request's first. If bytes come faster than they
  /// are copied, requests then still end in order and one at a time, and others start in between.
  void work() {
    const std::lock_guard lock(working_);
    // By index, since `watch` may move the elements.
    for (std::size_t i = 1; i < polled_.size(); ++i) {
      if (polled_[i].revents == 0) continue;
      drain(polled_[i].fd);
      if (collect()) attend_to_jobs();
    }
    attend_to_jobs();
  }

  /// Reads until the socket is empty. libcurl reads one buffer in each call, and that buffer stays
  /// in the CPU's cache if the next call follows at once.
  void drain(curl_socket_t socket) {
    const auto known =
        std::ranges::find(sockets_, socket, [](const Socket& s) { return s.wanted.fd; });
    if (known == sockets_.end()) return;
    const auto job = running_.find(known->handle);
    if (job == running_.end()) return act_on(socket);
    const Transfer& transfer = *job->second->transfer;
    for (int reads = 0; reads < kMaxReadsInTurn; ++reads) {
      const std::uint64_t before = transfer.bytes_received();
      act_on(socket);
      if (transfer.bytes_received() == before) return;
    }
  }

  void attend_to_jobs() {
    admit();
    if (needs_review_ || Clock::now() >= reviewed_at_ + kTick) review();
    act_on(CURL_SOCKET_TIMEOUT);
    collect();
  }

  void act_on(curl_socket_t socket) {
    int running = 0;
    curl().multi_socket_action(multi_, socket, 0, &running);
  }

  void admit() {
    std::unique_lock lock(mutex_);
    needs_review_ |= is_woken_.exchange(false) || !arrived_.empty();
    jobs_.splice(jobs_.end(), arrived_);
    if (!is_closing_) return;
    lock.unlock();
    const auto failure = std::make_exception_ptr(Cancelled("the process is exiting"));
    while (!jobs_.empty()) finish(jobs_.begin(), failure);
    lock.lock();
    is_closed_ = true;
    closed_.notify_all();
  }

  void review() {
    needs_review_ = false;
    reviewed_at_ = Clock::now();
    for (auto next = jobs_.begin(); next != jobs_.end();) {
      const auto job = next++;
      try {
        if (job->call->is_abandoned() &&
            !(job->transfer && job->transfer->is_in_grace(reviewed_at_))) {
          throw Cancelled("the request was abandoned");
        }
        if (job->transfer) {
          if (job->transfer->has_stalled(reviewed_at_)) conclude(job, CURLE_OPERATION_TIMEDOUT);
        } else if (job->due <= reviewed_at_ && has_room_for(*job->call) &&
                   job->call->is_ready(job->due)) {
          start(job);
        }
      } catch (...) {
        finish(job, std::current_exception());
      }
    }
  }

  unsigned running_beside(const Call& call) const {
    const auto found = running_by_service_.find(&call.throttle());
    return found == running_by_service_.end() ? 0 : found->second;
  }

  bool has_room_for(const Call& call) const {
    return running_.size() < kMaxConnections &&
           call.throttle().admits_another(running_beside(call));
  }

  void start(Place job) {
    auto transfer = std::make_unique<Transfer>(multi_, *job->call);
    ++running_by_service_[&job->call->throttle()];
    job->transfer = std::move(transfer);
    job->turn = transfers_started_++;
    running_.emplace(job->transfer->handle(), job);
  }

  /// Returns whether any transfer has ended.
  bool collect() {
    const std::size_t before = running_.size();
    int left = 0;
    while (const CURLMsg* message = curl().multi_info_read(multi_, &left)) {
      const Place job = running_.at(message->easy_handle);
      try {
        conclude(job, message->data.result);
      } catch (...) {
        finish(job, std::current_exception());
      }
      needs_review_ |= jobs_.size() > running_.size();
    }
    return running_.size() < before;
  }

  void conclude(Place job, CURLcode result) {
    Outcome outcome = job->transfer->conclude(result);
    stop(job);
    if (const auto pause = job->call->end(std::move(outcome), running_beside(*job->call))) {
      job->due = Clock::now() + std::chrono::duration_cast<Clock::duration>(*pause);
    } else {
      finish(job, nullptr);
    }
  }

  void stop(Place job) {
    if (!job->transfer) return;
    running_.erase(job->transfer->handle());
    const auto count = running_by_service_.find(&job->call->throttle());
    if (--count->second == 0) running_by_service_.erase(count);
    job->transfer.reset();
  }

  void finish(Place job, std::exception_ptr failure) noexcept {
    stop(job);
    job->call->finish(std::move(failure));
    jobs_.erase(job);
  }

  const WakeUp wake_up_;
  CURLM* const multi_;
  std::timed_mutex working_;
  std::atomic<bool> is_woken_{false};

  std::mutex mutex_;
  std::condition_variable closed_;
  std::list<Job> arrived_;
  bool is_closing_ = false;
  bool is_closed_ = false;

  // Only the loop's thread touches these.
  std::list<Job> jobs_;
  std::unordered_map<CURL*, Place> running_;
  std::unordered_map<const Throttle*, unsigned> running_by_service_;
  std::uint64_t transfers_started_ = 0;
  /// The sockets that libcurl waits for, in the order of their turns.
  std::vector<Socket> sockets_;
  /// What the last poll found: first for the wake-up, and then for each socket. `watch` keeps room
  /// in it, so that polling needs no memory.
  std::vector<pollfd> polled_{wake_up_.wanted()};
  Clock::time_point reviewed_at_;
  bool needs_review_ = false;
};

/// Never destroyed, as its thread outlives `main`. A forked child lacks that thread and must leave
/// its parent's connections alone, so it abandons the slot for a new one.
struct Slot {
  std::mutex mutex;
  std::atomic<EventLoop*> loop{nullptr};
};

Slot* slot = nullptr;
thread_local std::unique_lock<std::timed_mutex> pause_for_fork;

void before_fork() {
  if (EventLoop* loop = slot->loop) pause_for_fork = loop->pause();
}
void after_fork_in_parent() { pause_for_fork = {}; }
void after_fork_in_child() {
  pause_for_fork.release();
  slot = new Slot;
}
void before_exit() {
  if (EventLoop* loop = slot->loop) loop->close();
}

EventLoop& event_loop() {
  [[maybe_unused]] static const bool is_set_up = [] {
    curl();  // First, so that the libraries' exit handlers run after ours.
    slot = new Slot;
    pthread_atfork(&before_fork, &after_fork_in_parent, &after_fork_in_child);
    return std::atexit(&before_exit) == 0;
  }();
  const std::lock_guard lock(slot->mutex);
  if (slot->loop == nullptr) slot->loop = new EventLoop;
  return *slot->loop;
}

}  // namespace

void start_calls(std::vector<std::unique_ptr<Call>> calls) {
  try {
    event_loop().add(calls);
  } catch (...) {
    for (const std::unique_ptr<Call>& call : calls) call->finish(std::current_exception());
  }
}

void wake_event_loop() noexcept {
  if (EventLoop* loop = slot->loop) loop->wake();
}

}  // namespace lamella::internal::io::http
