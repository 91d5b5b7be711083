// Choosing how to shred a Variant, by what some of its values show.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "lamella/batch.h"

namespace lamella::internal::variant {

/// A writer samples at most this many of its first rows.
inline constexpr std::size_t kSampleRows = 32768;

/// Counts the paths and types of values. Its memory is bounded, however many keys those have.
class Sample {
 public:
  Sample();
  Sample(Sample&& other) noexcept;
  Sample& operator=(Sample&& other) noexcept;
  ~Sample();

  /// Takes Variants in any shredding. Throws CorruptData for a malformed value.
  void add(const Array& variants);

  /// Returns the type that shreds each common path as its most common type, or std::nullopt if no
  /// path is worth it. A rare path counts as common if one of the `named` starts with it, as
  /// "user.id" and "user.id DESC" do.
  std::optional<Type> shredded_type(std::span<const std::string_view> named = {}) const;

 private:
  struct Path;

  std::unique_ptr<Path> root_;
  std::size_t path_count_ = 0;
};

}  // namespace lamella::internal::variant
