#include "faults/allocations.h"

#include <pthread.h>

#include <array>
#include <atomic>
#include <cstdlib>
#include <new>
#include <string_view>
#include <thread>

namespace lamella::faults {
namespace {

constexpr std::string_view kSparedName = "spared";

std::atomic<std::int64_t> next_number{0};
std::atomic<std::int64_t> first_failure{0};
std::atomic<std::int64_t> end_of_failures{0};
std::atomic<std::int64_t> live_count{0};

/// A thread inherits its name.
bool is_spared() {
  thread_local const bool spared = [] {
    std::array<char, 16> name{};
    pthread_getname_np(pthread_self(), name.data(), name.size());
    return name.data() == kSparedName;
  }();
  return spared;
}

// The counts are relaxed, or they would order the threads and hide races from ThreadSanitizer.
void* try_to_allocate(std::size_t size, std::align_val_t alignment = std::align_val_t{16}) {
  if (!is_spared()) {
    const std::int64_t number = next_number.fetch_add(1, std::memory_order_relaxed);
    if (number < end_of_failures.load(std::memory_order_relaxed) &&
        number >= first_failure.load(std::memory_order_relaxed)) {
      return nullptr;
    }
    live_count.fetch_add(1, std::memory_order_relaxed);
  }
  void* memory = nullptr;
  return posix_memalign(&memory, static_cast<std::size_t>(alignment), size) == 0 ? memory : nullptr;
}

void* or_throw(void* memory) { return memory != nullptr ? memory : throw std::bad_alloc(); }

void deallocate(void* memory) {
  if (memory != nullptr && !is_spared()) live_count.fetch_sub(1, std::memory_order_relaxed);
  std::free(memory);
}

}  // namespace

FailingAllocations::FailingAllocations(std::int64_t first, std::int64_t end) {
  next_number = 0;
  first_failure = first;
  end_of_failures = end;
}

FailingAllocations::~FailingAllocations() { end_of_failures = 0; }

std::int64_t FailingAllocations::count() { return next_number; }

std::int64_t live_allocations() { return live_count; }

void run_spared(const std::function<void()>& work) {
  std::thread([&] {
    pthread_setname_np(pthread_self(), kSparedName.data());
    work();
  }).join();
}

}  // namespace lamella::faults

// A sanitizer has each of these forms too, so none may be left to fall back on another.
using lamella::faults::deallocate;
using lamella::faults::or_throw;
using lamella::faults::try_to_allocate;

void* operator new(std::size_t size) { return or_throw(try_to_allocate(size)); }
void* operator new[](std::size_t size) { return or_throw(try_to_allocate(size)); }
void* operator new(std::size_t size, std::align_val_t alignment) {
  return or_throw(try_to_allocate(size, alignment));
}
void* operator new(std::size_t size, const std::nothrow_t&) noexcept {
  return try_to_allocate(size);
}
void* operator new[](std::size_t size, const std::nothrow_t&) noexcept {
  return try_to_allocate(size);
}

void operator delete(void* memory) noexcept { deallocate(memory); }
void operator delete[](void* memory) noexcept { deallocate(memory); }
void operator delete(void* memory, std::size_t) noexcept { deallocate(memory); }
void operator delete[](void* memory, std::size_t) noexcept { deallocate(memory); }
void operator delete(void* memory, std::align_val_t) noexcept { deallocate(memory); }
void operator delete(void* memory, std::size_t, std::align_val_t) noexcept { deallocate(memory); }
