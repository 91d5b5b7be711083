#include "query/aggregate/contenders.h"

#include <algorithm>

#include "arrow/type_traits.h"
#include "base/interruption.h"
#include "kernels/compare.h"
#include "sort/key_words.h"

namespace lamella::internal::query::aggregate {

// A column of strings would cost as much to make as the rest of the result.
bool Contenders::can_rank(const Type& type) { return slot_width(type) != 0; }

void Contenders::tighten(std::vector<std::uint64_t>& words) {
  if (top_.count == 0 || words.size() < top_.count) return;
  const auto last = words.begin() + static_cast<std::ptrdiff_t>(top_.count - 1);
  std::ranges::nth_element(words, last);
  for (std::uint64_t bound = bound_; *last < bound;) bound_.compare_exchange_weak(bound, *last);
}

std::optional<std::vector<std::uint32_t>> Contenders::choose(const GroupTable& table) {
  if (table.size() < kFewGroups) return std::nullopt;
  std::vector<std::uint32_t> chosen;
  std::vector<std::uint64_t> words;
  std::vector<std::uint64_t> better;
  std::vector<std::uint64_t> passing;
  for (std::size_t first = 0; first < table.size(); first += kBatchGroups) {
    check_interruption();
    words.resize(std::min(kBatchGroups, table.size() - first));
    sort::KeyWords({table.column(top_.key.column, first, words.size())}, top_.key)
        .load_leading(words.data());
    const std::size_t first_chosen = chosen.size();
    passing.resize(kernels::words_for(words.size()));
    kernels::in_range(words.data(), sizeof(words[0]), words.size(), 0, bound_, passing.data());
    better.clear();
    kernels::for_each_set_bit(passing.data(), words.size(), [&](std::size_t i) {
      chosen.push_back(first + i);
      if (words[i] < bound_) better.push_back(words[i]);
    });
    tighten(better);
    const auto loses = [&, bound = bound_.load()](std::uint32_t group) {
      return words[group - first] > bound;
    };
    chosen.erase(std::remove_if(chosen.begin() + first_chosen, chosen.end(), loses), chosen.end());
    if (chosen.size() > table.size() / 8) return std::nullopt;
  }
  return chosen;
}

}  // namespace lamella::internal::query::aggregate
