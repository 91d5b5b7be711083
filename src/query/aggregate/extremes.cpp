// min and max, which on booleans are bool_and and bool_or.
#include "base/int128.h"
#include "base/int256.h"
#include "query/aggregate/accumulator.h"
#include "query/aggregate/counted_memory.h"
#include "query/aggregate/text.h"

namespace lamella::internal::query::aggregate {
namespace {

template <class T, bool kGreatest>
class NumberExtreme final : public Accumulator {
 public:
  NumberExtreme(Form form, Account& account) : form_(form), best_(account) {}

  void resize(std::size_t group_count) override {
    const Int256 worst = kGreatest ? Int256::min(sizeof(T)) : Int256::max(sizeof(T));
    best_.resize(group_count, load<T>(&worst));
  }

  void add(const Assignment& rows, const Vector& values) override {
    with_values<T>(values, [best = best_.data(), groups = rows.groups](auto value) {
      for (std::size_t i = 0; i < groups.size(); ++i) offer(best[groups[i]], value(i));
    });
  }

  void merge(const Accumulator& other, std::span<const std::uint32_t> from,
             const std::uint32_t* to) override {
    const auto& best = static_cast<const NumberExtreme&>(other).best_;
    for (std::size_t i = 0; i < from.size(); ++i) offer(best_[to[i]], best[from[i]]);
  }

  Array result(const Output& output, GroupRange groups) const override {
    return to_array(output.type, form_, {&best_[groups.first], sizeof(T), groups.counts.size()},
                    groups_with_values(groups));
  }

 private:
  static void offer(T& best, const T& value) {
    if (kGreatest ? best < value : value < best) best = value;
  }

  Form form_;
  CountedVector<T> best_;
};

class TextExtreme final : public Accumulator {
 public:
  TextExtreme(bool greatest, Account& account)
      : greatest_(greatest), best_(account), texts_(account) {}

  void resize(std::size_t group_count) override { best_.resize(group_count, {}); }

  void add(const Assignment& rows, const Vector& values) override {
    with_values<Text>(values, [&, best = best_.data(), groups = rows.groups](auto value) {
      // Most rows lose by their first four bytes, or repeat the best.
      const std::uint32_t inversion = greatest_ ? UINT32_MAX : 0;
      for (std::size_t i = 0; i < groups.size(); ++i) {
        Best& known = best[groups[i]];
        const Text text = value(i);
        const bool loses = (text.start() ^ inversion) > (known.text.start() ^ inversion);
        const std::uint64_t change = (text.head ^ known.text.head) | (text.tail ^ known.text.tail);
        if (std::min<std::uint64_t>(change, loses ? 0 : 1) != 0 || !known.is_set)
          offer(known, text);
      }
    });
  }

  void merge(const Accumulator& other, std::span<const std::uint32_t> from,
             const std::uint32_t* to) override {
    const auto& best = static_cast<const TextExtreme&>(other).best_;
    for (std::size_t i = 0; i < from.size(); ++i) {
      if (best[from[i]].is_set) offer(best_[to[i]], best[from[i]].text);
    }
  }

  Array result(const Output& output, GroupRange groups) const override {
    return to_array(output.type, Form::Text,
                    {&best_[groups.first].text, sizeof(Best), groups.counts.size()},
                    groups_with_values(groups));
  }

 private:
  struct Best {
    Text text;
    TextRoom room;
    bool is_set = false;
  };

  void offer(Best& best, Text text) {
    if (best.is_set && !(greatest_ ? best.text < text : text < best.text)) return;
    best.text = best.room.keep(text, texts_);
    best.is_set = true;
  }

  bool greatest_;
  CountedVector<Best> best_;
  Arena texts_;
};

template <class T>
std::unique_ptr<Accumulator> make_number_extreme(Form form, bool greatest, Account& account) {
  if (greatest) return std::make_unique<NumberExtreme<T, true>>(form, account);
  return std::make_unique<NumberExtreme<T, false>>(form, account);
}

}  // namespace

std::unique_ptr<Accumulator> make_extreme(Form form, bool greatest, Account& account) {
  switch (form) {
    case Form::Text: return std::make_unique<TextExtreme>(greatest, account);
    case Form::Wide: return make_number_extreme<Int128>(form, greatest, account);
    case Form::Int256: return make_number_extreme<Int256>(form, greatest, account);
    default: return make_number_extreme<std::int64_t>(form, greatest, account);
  }
}

}  // namespace lamella::internal::query::aggregate
