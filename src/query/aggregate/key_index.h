// A hash table that numbers packed keys.
#pragma once

#include <cstddef>
#include <cstdint>

#include "query/aggregate/counted_memory.h"
#include "query/aggregate/record_layout.h"

namespace lamella::internal::query::aggregate {

/// Keys are numbered from zero as they first come, and stored in that order with their strings.
/// The slots hold only numbers, so they can be sparse, and collisions rare, and still fit in cache.
class KeyIndex {
 public:
  /// The number that `find` gives for a key that is not there.
  static constexpr std::uint32_t kAbsent = INT32_MAX;

  KeyIndex(const RecordLayout& layout, Account& account);

  std::size_t size() const { return size_; }
  const std::uint64_t* key(std::size_t number) const {
    return keys_.data() + ((number + 1) * layout_.words());
  }

  void reserve(std::size_t size);
  /// Writes the number of each key, and adds the keys that are new. With `borrows_texts`, their
  /// strings outlive the index and are not copied.
  void insert(const std::uint64_t* keys, std::size_t count, std::uint32_t* numbers,
              bool borrows_texts);
  /// Writes the number of each key. The index is not empty.
  void find(const std::uint64_t* keys, std::size_t count, std::uint32_t* numbers) const;
  /// Stores different keys in an empty index without hashing them, so none can be found.
  void assign(const std::uint64_t* keys, std::size_t count);

 private:
  struct Run;

  template <class Shape>
  void start_run(Shape shape, const std::uint64_t* keys, std::size_t count, Run& run) const;
  template <class Shape>
  void settle_first_slots(Shape shape, const std::uint64_t* keys, Run& run,
                          std::uint32_t* numbers) const;
  template <class Shape>
  void insert_run(Shape shape, const std::uint64_t* keys, std::size_t count,
                  std::uint32_t* numbers);
  void keep_texts(std::size_t first_number);

  const RecordLayout& layout_;
  Account& account_;
  /// A key's number plus one, or zero for none. Probed linearly.
  CountedVector<std::uint32_t> slots_;
  /// Starts with a key of zeros, so that a vacant slot can be compared like any other.
  CountedVector<std::uint64_t> keys_;
  Arena texts_;
  std::size_t size_ = 0;
  /// Whether nearly all keys of the last run were new.
  bool expects_new_keys_ = false;
};

}  // namespace lamella::internal::query::aggregate
