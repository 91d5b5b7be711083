#include "base/interruption.h"

#include <utility>

#include "lamella/error.h"

namespace lamella {
namespace {

thread_local InterruptionScope* innermost_scope = nullptr;

}  // namespace

InterruptionScope::InterruptionScope(const std::function<bool()>* interrupted, StopFlag& flag)
    : flag_(flag),
      interrupted_(interrupted != nullptr && *interrupted ? interrupted : nullptr),
      outer_(std::exchange(innermost_scope, this)) {}

InterruptionScope::~InterruptionScope() { innermost_scope = outer_; }

StopFlag* InterruptionScope::current_flag() {
  return innermost_scope != nullptr ? &innermost_scope->flag_ : nullptr;
}

void check_interruption() {
  const InterruptionScope* scope = innermost_scope;
  if (scope == nullptr) return;
  if (!scope->flag_ && scope->interrupted_ != nullptr && (*scope->interrupted_)()) {
    scope->flag_ = true;
  }
  if (scope->flag_) throw Cancelled("interrupted");
}

}  // namespace lamella
