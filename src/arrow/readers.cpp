#include "arrow/readers.h"

#include <algorithm>
#include <utility>

namespace lamella {
namespace {

class CallingProducer final : public BatchReader::Producer {
 public:
  explicit CallingProducer(std::function<std::optional<Batch>()> next) : next_(std::move(next)) {}
  std::optional<Batch> next() override { return next_(); }

 private:
  std::function<std::optional<Batch>()> next_;
};

}  // namespace

BatchReader reader_of(std::shared_ptr<const Schema> schema,
                      std::function<std::optional<Batch>()> next) {
  return {std::move(schema), std::make_unique<CallingProducer>(std::move(next))};
}

BatchReader reader_of(std::shared_ptr<const Schema> schema, std::vector<Batch> batches) {
  std::ranges::reverse(batches);
  return reader_of(std::move(schema), [left = std::move(batches)]() mutable {
    if (left.empty()) return std::optional<Batch>();
    std::optional<Batch> batch = std::move(left.back());
    left.pop_back();
    return batch;
  });
}

BatchReader deferred(std::shared_ptr<const Schema> schema, std::function<BatchReader()> start) {
  std::shared_ptr<BatchReader> started;
  return reader_of(std::move(schema), [start = std::move(start), started]() mutable {
    if (!started) started = std::make_shared<BatchReader>(start());
    return started->next();
  });
}

}  // namespace lamella
