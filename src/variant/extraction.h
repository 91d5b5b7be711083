// The parts of Variants that a query names.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "lamella/type.h"

namespace lamella::internal::variant {

/// A step to an array's element if it has an index, which counts from 0, and else to a field.
struct Step {
  std::string key{};
  std::optional<std::uint32_t> index{};

  bool operator==(const Step& other) const = default;
};

/// A request for the value at one path. Its result is a struct of `metadata` and `value`, which
/// are null where the path leads nowhere. If a `leaf` is asked for, the values that it holds are in
/// a third field, `typed_value`, instead.
struct Extraction {
  std::vector<Step> steps{};
  /// A type that `kind_of` accepts, in its plain layout.
  std::optional<Type> leaf{};

  std::shared_ptr<const Type> result_type() const;
  /// Returns a name that no other extraction and no field of a Variant has.
  std::string label() const;

  bool operator==(const Extraction& other) const = default;
};

/// Returns the struct that has the result of each extraction, under its label. Expressions take it
/// in the place of a Variant of which they use nothing else.
Type extracts_type(std::span<const Extraction> extractions);

}  // namespace lamella::internal::variant
