#pragma once

#include "lamella/error.h"

namespace lamella {

/// Owns an Arrow C struct, which it moves out of the place that it is given.
template <class Struct>
class Imported {
 public:
  explicit Imported(Struct* from) {
    if (from == nullptr || from->release == nullptr) {
      throw InvalidArgument("the Arrow data has already been consumed");
    }
    value_ = *from;
    from->release = nullptr;
  }
  Imported(const Imported&) = delete;
  Imported& operator=(const Imported&) = delete;
  ~Imported() { value_.release(&value_); }

  const Struct& operator*() const { return value_; }
  Struct* get() { return &value_; }

 private:
  Struct value_;
};

}  // namespace lamella
