#pragma once

#include "lamella/error.h"

namespace lamella {

/// Owns an Arrow C struct, which it moves out of the place that it is given. Make it on the stack
/// first, so that the struct is released even if there is no memory for a lasting owner.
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
  Imported(Imported&& other) noexcept : value_(other.value_) { other.value_.release = nullptr; }
  Imported& operator=(Imported&&) = delete;
  ~Imported() {
    if (value_.release != nullptr) value_.release(&value_);
  }

  const Struct& operator*() const { return value_; }
  Struct* get() { return &value_; }

 private:
  Struct value_;
};

}  // namespace lamella
