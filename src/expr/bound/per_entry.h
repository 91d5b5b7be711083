// Running a function of one field on a dictionary's entries rather than on its rows.
#pragma once

#include <cstddef>
#include <list>
#include <memory>
#include <optional>
#include <thread>

#include "base/per_process.h"
#include "expr/bound/bound_expr.h"

namespace lamella::internal::expr {

/// A compiled expression's results for the dictionaries that it has lately met. Threads share it.
class EntryCache {
 public:
  /// The result for each entry and then for null, both as a vector and as an array.
  struct Results {
    Vector vector;
    Array array;
    /// Whether no entry's result is null, so that a row's can be only if the row is null.
    bool are_entries_valid;
  };

  /// `expr` reads one field.
  explicit EntryCache(BoundPtr expr) : expr_(std::move(expr)) {}

  /// Returns null where the expression is to run on rows: the input is no Dictionary, too few of
  /// its rows have come to pay for its entries, or an entry fails, which perhaps no row uses.
  std::shared_ptr<const Results> find(std::span<const Array> fields);
  /// Runs the expression, on entries where `find` has them and else on rows.
  Vector run(const Frame& frame);

 private:
  struct Slot {
    /// The array's address is the key, which holding it keeps unique.
    Array entries;
    std::size_t rows_seen = 0;
    /// The thread that used the slot last.
    std::thread::id user{};
    /// This is set once the entries have been tried, and null if that failed.
    std::optional<std::shared_ptr<const Results>> results{};
  };

  /// The slots are kept with the latest first.
  using Slots = std::list<Slot>;

  static Slot& slot_for(Slots& slots, const Array& entries);
  std::shared_ptr<const Results> compute(const Array& entries) const;

  BoundPtr expr_;
  SharedCache<Slots> slots_;
};

/// Returns a compiled expression of one field, made to run by way of an EntryCache.
BoundPtr per_entry(const BoundPtr& expr);

}  // namespace lamella::internal::expr
