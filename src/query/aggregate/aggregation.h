// Grouping rows by keys and computing aggregates over each group, on several threads.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/int256.h"
#include "base/memory_budget.h"
#include "base/scheduler.h"
#include "lamella/batch.h"
#include "sort/sort_key.h"

namespace lamella::internal::query::aggregate {

/// CountRows, First, Last, ArgMinNull, ArgMaxNull and List keep null values, and the others pass
/// over them. A group without values gives 0 for CountRows, Count and ApproxCountDistinct, and
/// otherwise null.
enum class AggregateFunction : std::uint8_t {
  CountRows,
  Count,
  Sum,
  Avg,
  Min,
  Max,
  StddevSamp,
  StddevPop,
  VarSamp,
  VarPop,
  Median,
  QuantileCont,
  BoolAnd,
  BoolOr,
  CountIf,
  QuantileDisc,
  ApproxQuantile,
  ApproxCountDistinct,
  // From here to ArgMaxNull, a function takes two values.
  Corr,
  CovarPop,
  CovarSamp,
  // From here on, a function follows the order of the rows.
  ArgMin,
  ArgMax,
  ArgMinNull,
  ArgMaxNull,
  First,
  Last,
  AnyValue,
  Mode,
  List,
  StringAgg,
};

/// The function of this lower-case SQL name or synonym. "count" is Count.
std::optional<AggregateFunction> find_aggregate_function(std::string_view name);

/// Returns whether the function's result depends on the order of a group's rows.
bool follows_row_order(AggregateFunction function);
/// Returns whether the function reads a second value of each row.
bool takes_two_values(AggregateFunction function);

/// Returns the type that a key has in the result.
Type group_key_type(const Type& key);

/// Inputs are positions in `AggregationSpec::inputs`. Calls that name the same ones share work.
struct AggregateCall {
  /// The name of the result's field, which errors use too.
  std::string name{};
  AggregateFunction function = AggregateFunction::CountRows;
  /// The input that is aggregated. CountRows ignores it.
  std::size_t argument = 0;
  /// The other input of a function that `takes_two_values`. Those of Corr and the covariances must
  /// not be decimals.
  std::size_t second_argument = 0;
  bool distinct = false;
  /// A boolean input. The call sees only the rows where that is true.
  std::optional<std::size_t> filter{};
  /// The inputs by which a function that `follows_row_order` sorts its rows. Rows that tie keep the
  /// order of their numbers. None of them is nested.
  std::vector<sort::SortKey> order{};
  /// The quantiles to find, each from 0 to 1. There is one, unless the call gives a list.
  std::vector<double> quantiles{0.5};
  bool gives_list = false;
  /// What StringAgg puts between its values.
  std::string separator = ",";
  /// What a Sum or an Avg of integers or decimals adds to each stored value.
  Int256 addend{};
  /// The metadata of the element of a result that is a list.
  Metadata element_metadata{};
};

/// A dictionary counts as the type of its values, and strings of any layout give String or Binary.
/// CountRows ignores `argument`. Throws InvalidArgument if the function does not take that type.
Type aggregate_result_type(const AggregateCall& call, const Type& argument);

struct GroupKey {
  std::string name{};
  std::size_t input = 0;
};

/// Says that only the first `count` groups of an order will be used. `key` is its first key, and
/// refers to a column of the result.
struct Top {
  sort::SortKey key{};
  std::size_t count = 0;
};

/// Without keys there is exactly one group, even of no rows. Without calls this is DISTINCT.
struct AggregationSpec {
  std::vector<Type> inputs{};
  std::vector<GroupKey> keys{};
  std::vector<AggregateCall> calls{};
  /// An Int64 input without nulls that rises from row to row. It is needed if a call
  /// `follows_row_order`, since rows may be added in any order.
  std::optional<std::size_t> row_numbers{};
  /// If set, the result may leave out groups that are not among the first.
  std::optional<Top> top{};
  Scheduler scheduler{1};
  /// The budget that the groups are charged to, which aggregations may share. Without one, the
  /// limit is `default_memory_limit()`.
  std::shared_ptr<MemoryBudget> memory{};
  /// The directory for rows that do not fit the budget: by default TMPDIR, or else /tmp.
  std::string temp_directory{};
  /// If set, it is told the size of each write to that directory, on any thread.
  std::function<void(std::uint64_t bytes)> note_spill{};
  /// Past this many groups of its own, a thread may turn to setting rows aside by partition, about
  /// this many bytes at a time. Tests lower both.
  std::size_t local_groups = std::size_t{1} << 16;
  std::size_t pending_bytes = std::size_t{64} << 20;
};

/// Takes rows by `add`, and is then finished once, in either of two ways. Groups come in no
/// particular order. Nulls form a group, NaN equals itself and -0 equals 0.
///
/// Rows are spilled to a temporary file when memory runs short. Adding and finishing throw IoError
/// if that fails, and LimitExceeded if a single group does not fit the limit. Finishing throws
/// InvalidArgument if a sum does not fit its type. Once `add` has failed, every call fails.
class Aggregation {
 public:
  /// Throws InvalidArgument if the spec is not valid.
  explicit Aggregation(AggregationSpec spec);
  Aggregation(Aggregation&& other) noexcept;
  Aggregation& operator=(Aggregation&& other) noexcept;
  ~Aggregation();

  /// Returns the result's fields: the keys and then the calls.
  const std::shared_ptr<const Schema>& schema() const;

  /// Takes an array of `row_count` rows for each input. `worker` is below the number of threads,
  /// and no two calls at once have the same. Layouts may differ from call to call: strings come in
  /// any, and any flat type may come as a Dictionary, whose entries may repeat or be null. Work on
  /// entries is done once for as long as they are the same array. Padding must follow the buffers.
  void add(unsigned worker, std::span<const Array> inputs, std::size_t row_count);

  /// Hands each batch of groups to `consume` on the thread that made it, and keeps none of them.
  /// `worker` is as for `add`. No batch is empty.
  using Consumer = std::function<void(unsigned worker, const Batch& groups)>;
  void finish(const Consumer& consume) &&;
  /// Returns the batches of groups, which are made in parallel a few at a time as they are read.
  BatchReader finish() &&;

 private:
  class State;

  std::unique_ptr<State> state_;
};

}  // namespace lamella::internal::query::aggregate
