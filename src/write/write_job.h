// What all files of one write share.
#pragma once

#include <functional>

#include "write/destination.h"
#include "write/settings.h"
#include "write/table_plan.h"
#include "write/task_queue.h"

namespace lamella::writing {

struct WriteJob {
  Settings settings;
  TablePlan table;
  Destination destination;
  TaskQueue queue;
  std::function<bool()> interrupted;
};

/// Takes rows on their way to files. The job's tasks may refer to it until `close` has returned, or
/// else until the queue has been cancelled.
class RowWriter {
 public:
  virtual ~RowWriter() = default;

  /// Copies the values.
  virtual void write(const Batch& batch) = 0;
  /// Closes the files, but does not publish them.
  virtual void close() = 0;
};

}  // namespace lamella::writing
