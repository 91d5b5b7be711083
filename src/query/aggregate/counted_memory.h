// Containers whose memory is charged to a budget before it is taken.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "base/buffer.h"
#include "base/memory_budget.h"

namespace lamella::internal::query::aggregate {

/// An account counts what one owner holds of a budget. It must outlive its charges.
class Account {
 public:
  struct Charge {
    MemoryBudget::Charge shared;
    MemoryBudget::Charge own;
  };

  explicit Account(MemoryBudget& budget) : budget_(budget) {}

  /// Throws LimitExceeded if the budget does not allow the bytes.
  Charge charge(std::size_t bytes);
  std::uint64_t held_bytes() const { return own_.used(); }

 private:
  MemoryBudget& budget_;
  MemoryBudget own_{UINT64_MAX};
};

/// Uninitialized bytes from the pool.
class CountedBlock {
 public:
  CountedBlock() = default;
  /// Throws LimitExceeded.
  CountedBlock(Account& account, std::size_t size) : charge_(account.charge(size)), bytes_(size) {}

  std::uint8_t* data() { return bytes_.data(); }
  const std::uint8_t* data() const { return bytes_.data(); }
  std::size_t size() const { return bytes_.size(); }

 private:
  Account::Charge charge_;
  MutableBuffer bytes_;
};

/// A vector of trivially copyable values that is charged to a budget.
template <class T>
class CountedVector {
 public:
  explicit CountedVector(Account& account) : account_(&account) {}

  T* data() { return reinterpret_cast<T*>(block_.data()); }
  const T* data() const { return reinterpret_cast<const T*>(block_.data()); }
  std::size_t size() const { return size_; }
  T& operator[](std::size_t index) { return data()[index]; }
  const T& operator[](std::size_t index) const { return data()[index]; }

  void reserve(std::size_t size) {
    if (size * sizeof(T) <= block_.size()) return;
    CountedBlock larger(*account_, std::max(size * sizeof(T), 2 * block_.size()));
    std::copy_n(block_.data(), size_ * sizeof(T), larger.data());
    block_ = std::move(larger);
  }
  /// Leaves new values uninitialized.
  void resize(std::size_t size) {
    reserve(size);
    size_ = size;
  }
  void resize(std::size_t size, const T& value) {
    reserve(size);
    if (size > size_) std::fill(data() + size_, data() + size, value);
    size_ = size;
  }

 private:
  Account* account_;
  CountedBlock block_;
  std::size_t size_ = 0;
};

/// Small allocations that never move and are freed together.
class Arena {
 public:
  explicit Arena(Account& account) : account_(&account) {}

  /// Returns `size` bytes, aligned to 8.
  std::uint8_t* allocate(std::size_t size) {
    size = round_up(size, 8);
    if (size > room_) add_block(size);
    room_ -= size;
    return std::exchange(next_, next_ + size);
  }
  /// Prepares the cache for the next allocations, up to about `distance` bytes ahead.
  void prefetch(std::size_t distance) const {
    __builtin_prefetch(next_ + std::min(distance / 2, room_), 1);
    __builtin_prefetch(next_ + std::min(distance, room_), 1);
  }
  void clear() { *this = Arena(*account_); }

 private:
  void add_block(std::size_t size);

  Account* account_;
  std::vector<CountedBlock> blocks_;
  std::uint8_t* next_ = nullptr;
  std::size_t room_ = 0;
  std::size_t held_bytes_ = 0;
};

}  // namespace lamella::internal::query::aggregate
