// A hash table that numbers distinct byte strings.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

namespace lamella {

/// Open addressing with linear probing, at most half full. Keys are borrowed, not copied.
class KeyTable {
 public:
  /// The number of `key`: as many as there were distinct keys before it first came.
  std::uint32_t insert(std::string_view key);
  /// Uses up a number without a key, for a value such as null.
  std::uint32_t skip_number();

  std::size_t size() const { return keys_.size(); }

 private:
  static constexpr std::uint32_t kVacant = UINT32_MAX;

  /// The hash spares most comparisons of keys, and all hashing when the table grows.
  struct Slot {
    std::uint32_t hash = 0;
    std::uint32_t number = kVacant;
  };

  void grow();

  std::vector<Slot> slots_ = std::vector<Slot>(256);
  std::vector<std::string_view> keys_;
};

}  // namespace lamella
