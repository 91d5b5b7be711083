// Readers of batches that are made from functions and lists.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "lamella/batch.h"

namespace lamella {

/// A reader whose batches come from `next`, which is not called again once it has given nothing.
BatchReader reader_of(std::shared_ptr<const Schema> schema,
                      std::function<std::optional<Batch>()> next);
/// A reader that calls `start` when it is first read, and then passes that one's batches on.
BatchReader deferred(std::shared_ptr<const Schema> schema, std::function<BatchReader()> start);
/// A reader of `batches`, which lets go of each as it gives it.
BatchReader reader_of(std::shared_ptr<const Schema> schema, std::vector<Batch> batches);

}  // namespace lamella
