#include "expr/monotonic.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "base/calendar.h"
#include "expr/bound/conditions.h"
#include "expr/bound/program.h"
#include "expr/vector/arrays.h"
#include "text/time_zone.h"

namespace lamella::internal::expr {
namespace {

/// Each constant takes two searches, so a long list is better left to a hash table.
constexpr std::size_t kMaxSearchedConstants = 32;

/// A function that reads the clocks of an unknown zone cannot be bound, so such a zone is ignored.
text::TimeZonePtr known_zone(const Type& type) {
  try {
    return text::TimeZone::find(type.timezone);
  } catch (const InvalidArgument&) {
    return nullptr;
  }
}

/// Finds by bisection where the function reaches a constant.
class Thresholds {
 public:
  Thresholds(BoundPtr function, const Type& type)
      : function_(std::move(function)), type_(std::make_shared<const Type>(type)) {
    for (const BoundExpr* node = function_.get();; node = &node->operand()) {
      if (!zone_) zone_ = known_zone(node->type());
      if (!node->is_monotonic) break;
      is_falling_ = is_falling_ != node->is_falling;
    }
  }

  filter::KeySet keys(sql::Comparison comparison, const Value& constant) const {
    return keys_if_rising(directed(comparison), constant);
  }

 private:
  /// A falling function is searched as its negation, which rises.
  sql::Comparison directed(sql::Comparison comparison) const {
    return is_falling_ ? sql::mirrored(comparison) : comparison;
  }

  filter::KeySet keys_if_rising(sql::Comparison comparison, const Value& constant) const {
    switch (comparison) {
      case sql::Comparison::Greater:
      case sql::Comparison::GreaterEqual: return tail(comparison, constant);
      case sql::Comparison::Less: return ~tail(sql::Comparison::GreaterEqual, constant);
      case sql::Comparison::LessEqual: return ~tail(sql::Comparison::Greater, constant);
      case sql::Comparison::NotEqual: return ~keys(sql::Comparison::Equal, constant);
      case sql::Comparison::Equal: break;
    }
    return filter::KeySet::intersection_of({keys(sql::Comparison::GreaterEqual, constant),
                                            keys(sql::Comparison::LessEqual, constant)});
  }

  filter::KeySet tail(sql::Comparison comparison, const Value& constant) const {
    const Program test(make_test(*function_->source, function_, directed(comparison), constant));
    const Range range(*type_);
    const std::vector<Int128> cuts = cuts_around(first_passing(test, range.min, range.max + 1));
    const auto keys_from = [&](Int128 low) {
      if (low == range.min) return filter::KeySet::all();
      return low > range.max ? filter::KeySet()
                             : filter::KeySet::from(Int256(static_cast<std::int64_t>(low)));
    };
    std::vector<filter::KeySet> sets{keys_from(cuts.back())};
    for (std::size_t i = 1; i < cuts.size(); ++i) {
      sets.push_back(filter::KeySet::intersection_of(
          {keys_from(first_passing(test, cuts[i - 1], cuts[i])), ~keys_from(cuts[i])}));
    }
    return filter::KeySet::union_of(std::move(sets));
  }

  /// Returns a value before `end` that passes while its predecessor does not, or else `end`.
  Int128 first_passing(const Program& test, Int128 low, Int128 end) const {
    while (low < end) {
      const auto middle = static_cast<std::int64_t>((low + end) >> 1);
      if (holds_at(test, middle)) {
        end = middle;
      } else {
        low = Int128{middle} + 1;
      }
    }
    return low;
  }

  /// Returns ascending values between which the function is monotonic. A test that turns true at
  /// `turn` fails before the first of them, and passes from the last on.
  std::vector<Int128> cuts_around(Int128 turn) const {
    // Clocks have gone back by up to a day, and a truncated time may move forward by as much.
    constexpr std::int64_t kReach = 4 * kSecondsPerDay;
    if (!zone_) return {turn};
    const std::int64_t ticks = ticks_per_second(type_->unit);
    const Int128 second = turn / ticks;
    std::vector<Int128> cuts;
    for (const Int128 change : zone_->transitions_between(second - kReach, second + kReach)) {
      // The minute and the hour that a change cuts into began under another offset.
      const auto clock = static_cast<std::int64_t>((change + zone_->offset_at(change)) % 3600);
      for (const std::int64_t length : {1, 60, 3600}) {
        cuts.push_back(change + floor_modulo(-clock, length));
      }
      // A repeated midnight is placed before the times around it.
      for (const std::int32_t offset : {zone_->offset_at(change - 1), zone_->offset_at(change)}) {
        const auto since = static_cast<std::int64_t>((change + offset) % kSecondsPerDay);
        const Int128 midnight = change - floor_modulo(since, kSecondsPerDay);
        cuts.insert(cuts.end(), {midnight, midnight + kSecondsPerDay});
      }
    }
    if (cuts.empty()) return {turn};
    cuts.insert(cuts.end(), {second - kReach, second + kReach + 3600});
    std::ranges::sort(cuts);
    const Range range(*type_);
    for (Int128& cut : cuts) cut = std::clamp(cut * ticks, range.min, range.max + 1);
    return cuts;
  }

  bool holds_at(const Program& test, std::int64_t value) const {
    Vector single = tabulate<std::int64_t>(1, [=](std::size_t /*row*/) { return value; });
    single.valid = Mask(1, true);
    const Array array = to_array(single, type_);
    try {
      return test.run({&array, 1}, 1).truth.has(0);
    } catch (const InvalidArgument&) {
      // What overflows is hundreds of thousands of years away, on the side that its sign tells.
      return value > 0;
    }
  }

  BoundPtr function_;
  std::shared_ptr<const Type> type_;
  /// The zone whose clocks the function reads, or null. It is the last one that the column is
  /// given.
  text::TimeZonePtr zone_;
  bool is_falling_ = false;
};

}  // namespace

const BoundExpr* monotonic_column(const BoundExpr& test) {
  if (test.test->parts.size() > kMaxSearchedConstants) return nullptr;
  const BoundExpr* node = &test.operand();
  bool casts_instant = false;
  bool is_temporal = false;
  while (node->is_monotonic) {
    is_temporal = is_temporal || node->id() == TypeId::Date32 || node->id() == TypeId::Timestamp;
    const BoundExpr& outer = *std::exchange(node, &node->operand());
    const bool is_cast = node->source->kind == sql::ExprNode::Kind::Cast;
    casts_instant = casts_instant || (is_cast && !node->type().timezone.empty());
    // The local time of a bucket falls where a bucket begins, and not where the clocks change.
    if (node->is_monotonic && node->source != outer.source && node->source->name == "time_bucket" &&
        !text::TimeZone::is_utc(node->type().timezone)) {
      return nullptr;
    }
  }
  if (!node->is_column()) return nullptr;
  const Type& type = value_type(*node->stored);
  if (is_integer(type.id)) return is_temporal && node->lane() == Lane::Narrow ? node : nullptr;
  if (type.id != TypeId::Date32 && type.id != TypeId::Timestamp) return nullptr;
  // Rounding nanoseconds may carry an instant over a change of the clocks.
  const bool may_carry =
      casts_instant && type.unit == TimeUnit::Nano && !text::TimeZone::is_utc(type.timezone);
  return may_carry ? nullptr : node;
}

BoundPtr counting_column(const BoundExpr& time) {
  if (!time.is_monotonic || (time.id() != TypeId::Date32 && time.id() != TypeId::Timestamp)) {
    return nullptr;
  }
  // All that is monotonic from integers to integers is a cast to a wider type.
  BoundPtr count = time.operands[0];
  while (count->is_monotonic && is_integer(count->id())) count = count->operands[0];
  return count->is_column() && is_integer(count->id()) ? count : nullptr;
}

filter::KeySet monotonic_keys(const BoundExpr& test, const BoundExpr& column) {
  const Thresholds thresholds(test.operands[0], column.type());
  return test.test->keys_by([&](const ConstantTest::Part& part) {
    return thresholds.keys(part.comparison, part.constant);
  });
}

}  // namespace lamella::internal::expr
