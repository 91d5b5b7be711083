// From an Arrow schema to a Parquet schema and its leaves.
#pragma once

#include <vector>

#include "format/records.h"
#include "lamella/write.h"
#include "write/leaf.h"

namespace lamella::writing {

struct TablePlan {
  TableRecord record{};
  std::vector<Leaf> leaves{};
};

/// Throws Unsupported for a type that Parquet cannot hold, and InvalidArgument for options that do
/// not fit the columns.
TablePlan plan_table(const Schema& schema, const WriteOptions& options, Codec codec);

/// Throws InvalidArgument unless the batch has the schema's names and types. Metadata, the names
/// of list elements and whether fields are declared nullable do not matter.
void check_batch_schema(const Schema& batch, const Schema& schema);

}  // namespace lamella::writing
