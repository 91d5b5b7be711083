// How the parts of a query go over a Wire.
#pragma once

#include "query/logical_query.h"
#include "query/transport/wire.h"

namespace lamella::transport {

void transfer(Wire& wire, Schema& schema);
void transfer(Wire& wire, RowSelection& rows);
void transfer(Wire& wire, StoredFile& file);
/// Callbacks are left as they are, and so is what only serves to find a table's columns.
void transfer(Wire& wire, ReadOptions& options);
/// Its `input` is left to the caller, and so is a `schema` that is the very same. Throws
/// Unsupported for a callback.
void transfer(Wire& wire, QueryStage& stage);

}  // namespace lamella::transport
