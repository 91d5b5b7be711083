// Running a check on every instruction set, over memory that catches a kernel overstepping.
#pragma once

#include <gtest/gtest.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "base/bytes.h"

namespace lamella::kernels {

using Bits = std::vector<bool>;
using ByteVector = std::vector<std::uint8_t>;
using Words = std::vector<std::uint64_t>;

/// Calls `check(count)` on each instruction set, for seeded counts on either side of every vector
/// and word size.
void for_each_count(const std::function<void(std::size_t)>& check, int rounds = 1);

/// These draw from the generator that `for_each_count` seeds.
std::uint64_t random_word();
std::size_t random_up_to(std::size_t most);
ByteVector random_bytes(std::size_t size);
/// Of any density from empty to full, scattered or in runs.
Bits random_bits(std::size_t count);

Words words_of(const Bits& bits);
std::size_t count_set(const Bits& bits);

/// Bytes followed by `padding` of junk and then a page that faults when touched. Those without
/// padding may instead follow such a page. Fails the test if the bytes before them change.
class Fenced {
 public:
  /// Holds junk.
  Fenced(std::size_t size, std::size_t padding);
  template <class Container>
  static Fenced copy_of(const Container& values, std::size_t padding) {
    return {values.data(), values.size() * sizeof(*values.data()), padding};
  }
  /// Bitmaps have no padding.
  static Fenced bitmap(const Bits& bits) { return copy_of(words_of(bits), 0); }
  static Fenced bitmap(std::size_t count) { return {8 * divide_up(count, 64), 0}; }

  Fenced(const Fenced&) = delete;
  Fenced& operator=(const Fenced&) = delete;
  ~Fenced();

  template <class T = std::uint8_t>
  T* data() const {
    return reinterpret_cast<T*>(bytes_.data());
  }
  std::uint64_t* words() const { return data<std::uint64_t>(); }
  template <class T = std::uint8_t>
  std::vector<T> contents() const {
    return {data<T>(), data<T>() + (bytes_.size() / sizeof(T))};
  }
  testing::AssertionResult holds(const Bits& expected) const;

 private:
  Fenced(const void* from, std::size_t size, std::size_t padding);

  std::span<std::uint8_t> mapping_;
  std::span<std::uint8_t> before_;
  std::span<std::uint8_t> bytes_;
};

}  // namespace lamella::kernels
