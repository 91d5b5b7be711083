#include "arrow/key_table.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <utility>

namespace lamella {

std::uint32_t KeyTable::insert(std::string_view key) {
  if (2 * keys_.size() >= slots_.size()) grow();
  const auto hash = static_cast<std::uint32_t>(XXH3_64bits(key.data(), key.size()));
  const std::size_t mask = slots_.size() - 1;
  for (std::size_t at = hash & mask;; at = (at + 1) & mask) {
    Slot& slot = slots_[at];
    if (slot.number == kVacant) {
      keys_.push_back(key);
      slot = {hash, static_cast<std::uint32_t>(keys_.size() - 1)};
      return slot.number;
    }
    if (slot.hash == hash && keys_[slot.number] == key) return slot.number;
  }
}

std::uint32_t KeyTable::skip_number() {
  keys_.emplace_back();
  return static_cast<std::uint32_t>(keys_.size() - 1);
}

void KeyTable::grow() {
  const std::vector<Slot> old = std::exchange(slots_, std::vector<Slot>(2 * slots_.size()));
  const std::size_t mask = slots_.size() - 1;
  for (const Slot& slot : old) {
    if (slot.number == kVacant) continue;
    std::size_t at = slot.hash & mask;
    while (slots_[at].number != kVacant) at = (at + 1) & mask;
    slots_[at] = slot;
  }
}

}  // namespace lamella
