// One worker's batches of an epoch.
#pragma once

#include <memory>

#include "loader/plan.h"

namespace lamella::internal::loader {

/// Streams a pass whose numbers are in range. While the caller consumes one window, other threads
/// gather its next rounds and read the next window.
BatchReader read_pass(std::shared_ptr<const Plan> plan, const LoaderPass& pass);

}  // namespace lamella::internal::loader
