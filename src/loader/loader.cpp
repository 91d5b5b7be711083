#include "lamella/loader.h"

#include "arrow/process_bound_reader.h"
#include "base/fail.h"
#include "base/interruption.h"
#include "loader/pass_reader.h"
#include "table/table.h"

namespace lamella {

using namespace internal;

Loader Dataset::loader(const LoaderOptions& options) const {
  const InterruptionScope scope(options_.interrupted);
  return Loader(std::make_shared<const loader::Plan>(
      *this, table::with_keys(table_->origin(), options_.keys), options));
}

const Schema& Loader::schema() const { return *plan_->source.schema(); }

std::uint64_t Loader::row_count() const { return plan_->share.size(); }

std::uint64_t Loader::batch_count() const { return plan_->batch_count(); }

std::uint64_t Loader::table_hash() const { return plan_->table_hash; }

std::uint64_t Loader::settings_hash() const { return plan_->settings_hash; }

BatchReader Loader::batches(const LoaderPass& pass) const {
  if (pass.worker >= pass.workers) {
    fail<InvalidArgument>("worker must be below workers, which is {}, but it is {}", pass.workers,
                          pass.worker);
  }
  if (pass.batches_done > batch_count()) {
    fail<InvalidArgument>("{} batches cannot be done, since an epoch has {}", pass.batches_done,
                          batch_count());
  }
  BatchReader reader = bound_to_process(loader::read_pass(plan_, pass));
  reader.set_origin(plan_->origin);
  return reader;
}

}  // namespace lamella
