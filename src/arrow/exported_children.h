// Ownership for the structs that lamella hands out through Arrow's C interfaces.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

namespace lamella {

/// Makes `out` the owner of `held`, until the consumer releases it.
template <class Held, class Struct>
void hand_over(std::unique_ptr<Held> held, Struct& out) noexcept {
  out.private_data = held.release();
  out.release = [](Struct* self) noexcept {
    delete static_cast<Held*>(self->private_data);
    self->release = nullptr;
  };
}

/// The children of an ArrowSchema or ArrowArray. Each owns its contents alone, so a consumer may
/// move one out and release it at any time, on any thread. The rest are released with this.
template <class Struct>
class ExportedChildren {
 public:
  explicit ExportedChildren(std::size_t count) : structs_(count) {
    pointers_.reserve(count);
    for (Struct& child : structs_) pointers_.push_back(&child);
  }
  ExportedChildren(ExportedChildren&&) noexcept = default;
  ~ExportedChildren() {
    for (Struct& child : structs_) {
      if (child.release != nullptr) child.release(&child);
    }
  }

  Struct* operator[](std::size_t index) { return &structs_[index]; }

  /// The interface has a member of its own for a dictionary's entries.
  void attach_to(Struct& parent, bool is_dictionary) {
    if (is_dictionary) {
      parent.dictionary = structs_.data();
    } else {
      parent.n_children = static_cast<std::int64_t>(structs_.size());
      parent.children = pointers_.data();
    }
  }

 private:
  std::vector<Struct> structs_;
  std::vector<Struct*> pointers_;
};

}  // namespace lamella
