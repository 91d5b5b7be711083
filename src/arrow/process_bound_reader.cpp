#include "arrow/process_bound_reader.h"

#include <tuple>
#include <utility>

#include "base/per_process.h"
#include "lamella/error.h"

namespace lamella {
namespace {

class ProcessBoundProducer final : public BatchReader::Producer {
 public:
  explicit ProcessBoundProducer(BatchReader reader)
      : reader_(std::make_unique<BatchReader>(std::move(reader))) {}

  ~ProcessBoundProducer() override {
    if (!birthplace_.is_here()) std::ignore = reader_.release();
  }

  std::optional<Batch> next() override {
    if (!birthplace_.is_here()) throw InvalidArgument("a stream cannot be read on after a fork");
    return reader_->next();
  }

 private:
  std::unique_ptr<BatchReader> reader_;
  Birthplace birthplace_;
};

}  // namespace

BatchReader bound_to_process(BatchReader reader) {
  auto schema = std::make_shared<const Schema>(reader.schema());
  return {std::move(schema), std::make_unique<ProcessBoundProducer>(std::move(reader))};
}

}  // namespace lamella
