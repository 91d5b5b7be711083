#include "expr/bound/per_entry.h"

#include <algorithm>
#include <thread>
#include <utility>
#include <vector>

#include "arrow/array_data.h"
#include "arrow/combine.h"
#include "expr/vector/arrays.h"

namespace lamella::internal::expr {
namespace {

/// A dictionary is worked through once it has at most this many entries for each row seen.
constexpr std::size_t kEntriesPerRow = 2;

/// Each thread of a scan is in one column chunk at a time.
std::size_t slot_limit() {
  static const std::size_t kLimit = std::thread::hardware_concurrency() + 4;
  return kLimit;
}

Array followed_by_null(const Array& entries) {
  constexpr RowRef kNullRow{RowRef::kNull, 0};
  return concatenate(std::vector{entries, take({&entries, 1}, {&kNullRow, 1})});
}

}  // namespace

EntryCache::Slot& EntryCache::slot_for(Slots& slots, const Array& entries) {
  const auto found = std::ranges::find(slots, &entries.data(),
                                       [](const Slot& slot) { return &slot.entries.data(); });
  if (found != slots.end()) {
    slots.splice(slots.begin(), slots, found);
  } else {
    // A thread keeps only its last dictionary beside the new one, so memory follows the threads.
    std::size_t own = 0;
    std::erase_if(slots, [&own](const Slot& slot) {
      return slot.user == std::this_thread::get_id() && ++own > 1;
    });
    slots.push_front({entries});
    if (slots.size() > slot_limit()) slots.pop_back();
  }
  slots.front().user = std::this_thread::get_id();
  return slots.front();
}

std::shared_ptr<const EntryCache::Results> EntryCache::find(std::span<const Array> fields) {
  const Array& input = fields[expr_->slot];
  if (input.type().id != TypeId::Dictionary) return nullptr;
  const Array& entries = input.data().children[0];
  std::shared_ptr<const Results> results;
  const bool is_due = slots_.with_lock([&](Slots& slots) {
    Slot& slot = slot_for(slots, entries);
    results = slot.results.value_or(nullptr);
    slot.rows_seen += input.size();
    return !slot.results && slot.rows_seen * kEntriesPerRow >= entries.size();
  });
  if (!is_due) return results;
  results = compute(entries);
  return slots_.with_lock([&](Slots& slots) {
    Slot& slot = slot_for(slots, entries);
    if (!slot.results) slot.results = std::move(results);
    return *slot.results;
  });
}

std::shared_ptr<const EntryCache::Results> EntryCache::compute(const Array& entries) const {
  const std::vector<Array> fields(expr_->slot + 1, followed_by_null(entries));
  try {
    Vector vector = expr_->run({fields, Mask(entries.size() + 1, true)});
    Array array = to_array(vector, cheapest_layout(expr_->type()));
    const bool are_entries_valid = array.slice(0, entries.size()).null_count() == 0;
    return std::make_shared<const Results>(
        Results{std::move(vector), std::move(array), are_entries_valid});
  } catch (const InvalidArgument&) {
    return nullptr;
  }
}

Vector EntryCache::run(const Frame& frame) {
  const auto results = find(frame.fields);
  if (!results) return expr_->run(frame);
  const Buffer codes = codes_of(frame.fields[expr_->slot], results->vector.size() - 1);
  return gather(results->vector, expr_->lane(), codes.as<std::uint32_t>(), frame.size());
}

BoundPtr per_entry(const BoundPtr& expr) {
  BoundExpr cached = *expr;
  cached.body = [cache = std::make_shared<EntryCache>(expr)](
                    const BoundExpr& /*self*/, const Frame& frame) { return cache->run(frame); };
  return std::make_shared<const BoundExpr>(std::move(cached));
}

}  // namespace lamella::internal::expr
