// Statics that outlast `exit`, during which other threads may still be scanning.
#pragma once

#include <utility>

namespace lamella {

/// For `static const auto& kName = immortal(...)`, which is never destroyed.
template <class Value>
const Value& immortal(Value value) {
  return *new Value(std::move(value));
}

}  // namespace lamella
