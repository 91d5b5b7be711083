// Batches for training a model: shuffled epochs, in shares for several processes.
//
//     const lamella::Dataset table = lamella::open("train/");
//     const lamella::Loader loader = table.loader({.batch_rows = 256, .seed = 7});
//     for (std::uint64_t epoch = 0; epoch < 10; ++epoch) {
//       for (const lamella::Batch& batch : loader.batches({.epoch = epoch})) train(batch);
//     }
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "lamella/batch.h"
#include "lamella/options.h"
#include "lamella/scan.h"

// Internal, and so outside the region that is exported.
namespace lamella::internal::loader {
struct Plan;
}  // namespace lamella::internal::loader

#pragma GCC visibility push(default)
namespace lamella {

/// What a Loader gives. All ranks of a job must have the same options, apart from `rank`.
struct LoaderOptions {
  /// The rows of every batch but the last.
  std::size_t batch_rows = 1024;
  Columns columns{};
  /// Rows for which this condition is false or null are in no epoch.
  Filter where{};
  /// The values of the question marks in `where`.
  std::vector<Value> params{};
  /// Whether each epoch has a random order. Otherwise the rows are in the table's order.
  bool shuffle = true;
  std::uint64_t seed = 0;
  /// Which of the `world_size` shares of each epoch to give. No row is in two shares.
  std::uint32_t rank = 0;
  std::uint32_t world_size = 1;
  /// Whether all shares have the same number of rows. An epoch then leaves out the remainder, which
  /// is fewer rows than `world_size`. Otherwise the first ranks get one more row each.
  bool equal_shares = true;
  /// Whether a last batch of fewer than `batch_rows` is left out.
  bool drop_last = false;
  /// About how many bytes of decoded rows are shuffled together. A pass holds up to three times as
  /// many. By default it is 128 MiB or two million rows, whichever is less. It is never more than a
  /// quarter of the dataset's `memory_limit`.
  std::optional<std::uint64_t> shuffle_bytes{};
};

/// One pass over a rank's share of an epoch, or over what is left of it.
struct LoaderPass {
  std::uint64_t epoch = 0;
  /// How many of the share's batches an earlier pass with as many `workers` has given.
  std::uint64_t batches_done = 0;
  /// Several workers may take turns, so that batch i of the share is from worker `i % workers`.
  /// Their number changes the order of the share's rows, but not which rows those are.
  std::uint32_t worker = 0;
  std::uint32_t workers = 1;
};

/// A table's rows, ready to be dealt out for any epoch. The order depends only on the table, the
/// options and the pass. A loader is immutable, and safe to share between threads.
class Loader {
 public:
  /// For the library's own use. `Dataset::loader` makes a loader.
  explicit Loader(std::shared_ptr<const internal::loader::Plan> plan) : plan_(std::move(plan)) {}

  const Schema& schema() const;
  /// Returns the number of rows that this rank gets in each epoch.
  std::uint64_t row_count() const;
  /// Returns the number of batches that this rank gets in each epoch.
  std::uint64_t batch_count() const;

  /// Returns a hash of the table's footers and deleted rows, but not of where its files are.
  std::uint64_t table_hash() const;
  /// Returns a hash of all else that decides the batches, apart from the rank. Store both hashes
  /// with a pass, and resume it only with a loader that has the same ones.
  std::uint64_t settings_hash() const;

  /// Streams the pass, reading ahead on the dataset's threads. The reader may outlive the loader.
  /// Throws InvalidArgument for a worker or a number of batches that is out of range.
  BatchReader batches(const LoaderPass& pass = {}) const;

 private:
  std::shared_ptr<const internal::loader::Plan> plan_;
};

}  // namespace lamella
#pragma GCC visibility pop
