// Runs a program as if each of its threads had a core, by simulation in virtual time. Preload it.
//
// After `virtual_cores_start`, the calling thread and those that it starts run one at a time. Each
// has a clock, which advances by the time that its own code really takes. At every lock, the thread
// whose clock is earliest goes on, so threads meet at mutexes and condition variables in the order
// in which they would on their own cores. Memory bandwidth and the kernel's locks are not modelled,
// and all threads share the caches of one real core, which slows their code.
#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <ctime>
#include <list>
#include <unordered_map>
#include <utility>
#include <vector>

namespace {

using Nanoseconds = std::int64_t;

constexpr Nanoseconds kNever = INT64_MAX;
/// Waking a thread costs the waker a system call, and the sleeper's core takes longer to start.
constexpr Nanoseconds kWakeCost = 2'000;
constexpr Nanoseconds kWakeDelay = 10'000;

/// Returns the C library's function, which the one of that name in this file hides.
#define LAMELLA_HIDDEN(name)                                                                 \
  [] {                                                                                       \
    static const auto hidden = reinterpret_cast<decltype(&(name))>(dlsym(RTLD_NEXT, #name)); \
    return hidden;                                                                           \
  }()

Nanoseconds nanoseconds_in(const timespec& time) {
  return (time.tv_sec * 1'000'000'000) + time.tv_nsec;
}

Nanoseconds read_clock(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return nanoseconds_in(time);
}

struct Thread {
  Nanoseconds now = 0;
  /// When the thread goes on, unless `awaited` wakes it before.
  Nanoseconds due = 0;
  const void* awaited = nullptr;
  /// The real time at which the thread last returned to the program's code.
  Nanoseconds resumed = 0;
  sem_t turn{};
  void* (*routine)(void*) = nullptr;
  void* argument = nullptr;
};

struct Mutex {
  const Thread* owner = nullptr;
  /// How often the owner has locked a recursive mutex.
  int depth = 0;
  Nanoseconds taken_at = 0;
  Nanoseconds free_at = 0;
  Nanoseconds time_held = 0;
  std::int64_t times_taken = 0;
  bool has_condition = false;
};

/// Only the thread whose turn it is touches the simulation.
struct Simulation {
  std::list<Thread> threads;
  std::unordered_map<const void*, Mutex> mutexes;
  /// The times at which the number of running threads rose or fell, and by how much.
  std::vector<std::pair<Nanoseconds, int>> changes;
  Nanoseconds measured_from = 0;
};

Simulation* simulation = nullptr;
/// Null on a thread that is not simulated.
[[gnu::tls_model("initial-exec")]] thread_local Thread* self = nullptr;

/// Charges the thread for the program's code so far, and keeps the simulation's own off its clock.
struct Pause {
  Pause() {
    const Nanoseconds spent = read_clock(CLOCK_MONOTONIC) - self->resumed;
    simulation->changes.emplace_back(self->now, 1);
    simulation->changes.emplace_back(self->now += spent, -1);
  }
  Pause(const Pause&) = delete;
  Pause& operator=(const Pause&) = delete;
  ~Pause() { self->resumed = read_clock(CLOCK_MONOTONIC); }
};

Thread& add_thread(Nanoseconds due) {
  Thread& thread = simulation->threads.emplace_back(Thread{.now = due, .due = due});
  sem_init(&thread.turn, 0, 0);
  return thread;
}

void pass_turn() {
  sem_post(&std::ranges::min_element(simulation->threads, {}, &Thread::due)->turn);
}

void await_turn() {
  while (sem_wait(&self->turn) != 0) {
  }
  self->now = self->due;
}

/// Lets earlier threads run. Returns whether `awaited` ended the sleep before it was due.
bool sleep_until(Nanoseconds due, const void* awaited = nullptr) {
  self->due = due;
  self->awaited = awaited;
  pass_turn();
  await_turn();
  return std::exchange(self->awaited, nullptr) != awaited;
}

void wake(const void* awaited, int most) {
  for (Thread& thread : simulation->threads) {
    if (thread.awaited != awaited || most-- <= 0) continue;
    self->now += kWakeCost;
    thread.due = std::max(thread.now, self->now + kWakeDelay);
    thread.awaited = nullptr;
  }
}

void take(Mutex& mutex) {
  if (mutex.depth++ > 0) return;
  mutex.owner = self;
  mutex.taken_at = self->now;
  ++mutex.times_taken;
}

int lock(pthread_mutex_t* address) {
  Mutex& mutex = simulation->mutexes[address];
  sleep_until(self->now);
  while (mutex.owner != self && (mutex.owner != nullptr || mutex.free_at > self->now)) {
    mutex.owner != nullptr ? sleep_until(kNever, address) : sleep_until(mutex.free_at + kWakeDelay);
  }
  take(mutex);
  return LAMELLA_HIDDEN(pthread_mutex_lock)(address);
}

int unlock(pthread_mutex_t* address) {
  if (Mutex& mutex = simulation->mutexes[address]; --mutex.depth == 0) {
    mutex.owner = nullptr;
    mutex.free_at = self->now;
    mutex.time_held += self->now - mutex.taken_at;
    wake(address, 1);
  }
  return LAMELLA_HIDDEN(pthread_mutex_unlock)(address);
}

int wait_until(pthread_cond_t* condition, pthread_mutex_t* mutex, Nanoseconds due) {
  simulation->mutexes[mutex].has_condition = true;
  unlock(mutex);
  const bool was_woken = sleep_until(std::max(due, self->now), condition);
  lock(mutex);
  return was_woken ? 0 : ETIMEDOUT;
}

void* run_thread(void* thread) {
  self = static_cast<Thread*>(thread);
  await_turn();
  self->resumed = read_clock(CLOCK_MONOTONIC);
  void* const result = self->routine(self->argument);
  std::exchange(self, nullptr)->due = kNever;
  pass_turn();
  return result;
}

}  // namespace

extern "C" {

/// What happened between two calls of `virtual_cores_measure`.
struct Measures {
  Nanoseconds elapsed;
  /// The time that all threads together spent running.
  Nanoseconds work;
  /// The time in which no two threads ran.
  Nanoseconds alone;
  /// The time under the mutexes of condition variables and under the most often taken one. In
  /// lamella, those are the locks of the scheduler, the thread pool and the memory pool.
  Nanoseconds locked;
};

void virtual_cores_start() {
  simulation = new Simulation;
  self = &add_thread(0);
  self->resumed = read_clock(CLOCK_MONOTONIC);
}

Measures virtual_cores_measure() {
  const Pause pause;
  Nanoseconds before = std::exchange(simulation->measured_from, self->now);
  Measures measures{.elapsed = self->now - before, .work = 0, .alone = 0, .locked = 0};
  std::ranges::sort(simulation->changes);
  int running = 0;
  for (const auto& [time, change] : std::exchange(simulation->changes, {})) {
    const Nanoseconds span = std::clamp(time, before, self->now) - before;
    measures.work += running * span;
    if (running <= 1) measures.alone += span;
    before += span;
    running += change;
  }

  const auto times_taken = [](const auto& entry) { return entry.second.times_taken; };
  const auto busiest = std::ranges::max_element(simulation->mutexes, {}, times_taken);
  for (auto& [address, mutex] : simulation->mutexes) {
    if (mutex.has_condition || address == busiest->first) measures.locked += mutex.time_held;
    mutex.times_taken = mutex.time_held = 0;
    mutex.has_condition = false;
  }
  return measures;
}

int pthread_create(pthread_t* id, const pthread_attr_t* attributes, void* (*routine)(void*),
                   void* argument) noexcept {
  const auto create = LAMELLA_HIDDEN(pthread_create);
  if (self == nullptr) return create(id, attributes, routine, argument);
  Thread& thread = add_thread(kNever);
  thread.routine = routine;
  thread.argument = argument;
  const int error = create(id, attributes, &run_thread, &thread);
  const Pause pause;
  if (error == 0) thread.due = self->now + kWakeDelay;
  return error;
}

int pthread_mutex_lock(pthread_mutex_t* mutex) noexcept {
  if (self == nullptr) return LAMELLA_HIDDEN(pthread_mutex_lock)(mutex);
  const Pause pause;
  return lock(mutex);
}

int pthread_mutex_trylock(pthread_mutex_t* mutex) noexcept {
  const int error = LAMELLA_HIDDEN(pthread_mutex_trylock)(mutex);
  if (self == nullptr || error != 0) return error;
  const Pause pause;
  take(simulation->mutexes[mutex]);
  return 0;
}

int pthread_mutex_unlock(pthread_mutex_t* mutex) noexcept {
  if (self == nullptr) return LAMELLA_HIDDEN(pthread_mutex_unlock)(mutex);
  const Pause pause;
  return unlock(mutex);
}

int pthread_cond_wait(pthread_cond_t* condition, pthread_mutex_t* mutex) {
  if (self == nullptr) return LAMELLA_HIDDEN(pthread_cond_wait)(condition, mutex);
  const Pause pause;
  return wait_until(condition, mutex, kNever);
}

int pthread_cond_clockwait(pthread_cond_t* condition, pthread_mutex_t* mutex, clockid_t clock,
                           const timespec* end) {
  if (self == nullptr) return LAMELLA_HIDDEN(pthread_cond_clockwait)(condition, mutex, clock, end);
  const Pause pause;
  return wait_until(condition, mutex, self->now + nanoseconds_in(*end) - read_clock(clock));
}

int pthread_cond_signal(pthread_cond_t* condition) noexcept {
  if (self != nullptr) {
    const Pause pause;
    wake(condition, 1);
  }
  return LAMELLA_HIDDEN(pthread_cond_signal)(condition);
}

int pthread_cond_broadcast(pthread_cond_t* condition) noexcept {
  if (self != nullptr) {
    const Pause pause;
    wake(condition, INT32_MAX);
  }
  return LAMELLA_HIDDEN(pthread_cond_broadcast)(condition);
}

int nanosleep(const timespec* length, timespec* left) {
  if (self == nullptr) return LAMELLA_HIDDEN(nanosleep)(length, left);
  const Pause pause;
  sleep_until(self->now + nanoseconds_in(*length));
  return 0;
}

}  // extern "C"
