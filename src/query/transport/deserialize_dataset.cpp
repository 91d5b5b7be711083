// A dataset from the bytes of one of its scans, which pin its files.
#include "base/fail.h"
#include "query/planned_query.h"

namespace lamella {

Dataset Dataset::deserialize(std::string_view bytes, const ReadOptions& callbacks) {
  const Scan whole = Scan::deserialize(bytes, callbacks);
  const internal::query::LogicalQuery& query = whole.planned_->query;
  if (!query.table()) fail<InvalidArgument>("the bytes are not those of a scan of one table");
  return {query.table(), query.options()};
}

}  // namespace lamella
