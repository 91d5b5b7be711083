// Hashing what decides a loader's batches.
#pragma once

#include <cstdint>

#include "base/bytes.h"

namespace lamella::internal::loader {

/// A hash of all that has been added, in its order. It is the same on every machine.
class Digest {
 public:
  void add(Bytes bytes);
  void add(std::uint64_t number);
  std::uint64_t value() const { return value_; }

 private:
  std::uint64_t value_ = 0;
};

}  // namespace lamella::internal::loader
