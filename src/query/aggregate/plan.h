// What one grouping reads, keeps for each group and returns.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "query/aggregate/aggregation.h"
#include "query/aggregate/column_reader.h"
#include "query/aggregate/record_layout.h"

namespace lamella::internal::query::aggregate {

/// Where rows come from. Feed 0 is the caller's inputs. Feed i is the result of the i-th of
/// `distinct_plans`, which has each combination of the keys and of one call's arguments once.
using Feed = std::size_t;

/// What is read of one feed.
struct FeedColumns {
  std::vector<Column> keys{};
  /// The columns that operands are made from.
  std::vector<Column> columns{};
};

/// The values that accumulators take: those of one column, or records of several, or for count(*)
/// none. Each group counts its values.
struct Operand {
  bool is_record() const { return columns.size() > 1; }

  Feed feed = 0;
  /// A boolean input. Only the rows where that is true have a value.
  std::optional<std::size_t> filter{};
  /// Positions among the feed's columns. A row has no value where a required column is null.
  std::vector<std::size_t> columns{};
  std::vector<std::size_t> required{};
  RecordLayout layout{};
  /// The form of the first column.
  Form form = Form::None;
  /// The bytes of a value.
  std::size_t width = 0;
  /// The positions of the states that take the values.
  std::vector<std::size_t> states{};
};

enum class StateKind : std::uint8_t {
  Sum,
  Least,
  Greatest,
  Moments,
  Comoments,
  Samples,
  Sketch,
  FirstRow,
  AllRows,
};

struct State {
  StateKind kind;
  std::size_t operand;
  /// The order of FirstRow and AllRows, by the parts of the operand's records.
  std::vector<sort::SortKey> order{};
};

struct Output {
  /// Returns the type of the result, or of its elements if it is a list.
  const Type& element_type() const {
    return type->id == TypeId::List ? type->children[0].type : *type;
  }

  AggregateCall call{};
  Type argument{};
  std::shared_ptr<const Type> type{};
  std::size_t operand = 0;
  /// The position of the aggregate's state. Empty for a count.
  std::optional<std::size_t> state{};
  /// Whether this counts the distinct values of a key, of which a group has one at most.
  bool counts_a_key = false;
};

struct Plan {
  std::size_t key_count() const { return feeds[0].keys.size(); }
  bool has_keys() const { return key_count() != 0; }
  /// Returns whether a state has all of its group's values, which merging links and does not copy.
  bool keeps_values() const {
    return std::ranges::any_of(states, [](const State& state) {
      return state.kind == StateKind::Samples || state.kind == StateKind::AllRows;
    });
  }

  std::shared_ptr<const Schema> schema{};
  std::vector<FeedColumns> feeds{};
  /// The layout of the keys.
  RecordLayout layout{};
  std::vector<Operand> operands{};
  std::vector<State> states{};
  std::vector<Output> outputs{};
  std::vector<Plan> distinct_plans{};
};

/// Calls share operands and states where they can. Throws InvalidArgument.
Plan make_plan(const AggregationSpec& spec);

}  // namespace lamella::internal::query::aggregate
