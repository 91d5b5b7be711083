#include "base/interruption.h"

#include <utility>

#include "lamella/error.h"

namespace lamella {

InterruptionScope::InterruptionScope(const std::function<bool()>& interrupted)
    : interrupted_(interrupted), outer_(std::exchange(current(), this)) {}

InterruptionScope::~InterruptionScope() { current() = outer_; }

InterruptionScope*& InterruptionScope::current() {
  thread_local InterruptionScope* scope = nullptr;
  return scope;
}

bool InterruptionScope::is_interrupted() {
  if (!has_fired_ && interrupted_ && std::this_thread::get_id() == owner_ && interrupted_())
    has_fired_ = true;
  return has_fired_;
}

bool is_interrupted() {
  InterruptionScope* scope = InterruptionScope::current();
  return scope != nullptr && scope->is_interrupted();
}

void check_interruption() {
  if (is_interrupted()) throw Cancelled("interrupted");
}

}  // namespace lamella
