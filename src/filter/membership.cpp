#include "filter/membership.h"

#include <cmath>
#include <utility>

#include "filter/match_numbers.h"
#include "filter/match_strings.h"
#include "sql/literal.h"

namespace lamella::internal::filter {
namespace {

class Membership : public ValueTest {
 public:
  void evaluate(const ValueSpan& values, std::uint64_t* passed) const final {
    matcher_.run(values, passed);
    if (is_inverted_) kernels::invert_bits(passed, values.count);
  }

  Verdict verdict_on_all() const override {
    if (keys_.is_empty()) return Verdict::Never;
    return keys_.is_all() ? Verdict::Always : Verdict::Maybe;
  }

  double nanoseconds_per_value() const final { return matcher_.nanoseconds; }
  double likely_pass_rate() const final { return is_inverted_ ? 1 - match_rate_ : match_rate_; }

 protected:
  // A set that reaches the greatest key is matched by its gaps. That turns <> and NOT IN into
  // equalities, and keeps NaN out of the ranges.
  explicit Membership(KeySet keys) : keys_(std::move(keys)), is_inverted_(keys_.has_greatest()) {}

  const KeySet& keys() const { return keys_; }
  KeySet matched_keys() const { return is_inverted_ ? ~keys_ : keys_; }

  /// `listed` is the number of matched values, if they are a list.
  void set_matcher(Matcher matcher, std::optional<std::size_t> listed) {
    matcher_ = std::move(matcher);
    if (listed) {
      match_rate_ = 0.5 * (1 - std::pow(0.9, static_cast<double>(*listed)));
    } else {
      match_rate_ = keys_.has_least() == keys_.has_greatest() ? 0.25 : 0.5;
    }
  }

 private:
  KeySet keys_;
  bool is_inverted_;
  Matcher matcher_;
  double match_rate_ = 0;
};

class NumberMembership final : public Membership {
 public:
  NumberMembership(const Type& type, KeySet keys) : Membership(std::move(keys)), domain_(type) {
    const KeySet matched = matched_keys();
    set_matcher(number_matcher(matched, domain_),
                type.id == TypeId::Boolean ? std::nullopt : list_length(matched));
  }

  Verdict judge(const ValueSpan& bounds) const override {
    const auto* low = static_cast<const std::uint8_t*>(bounds.data);
    return keys().judge(domain_.key_of(low), domain_.key_of(low + domain_.width));
  }

  std::optional<std::vector<std::string>> passing_values() const override {
    if (domain_.is_float && keys().has_greatest()) return std::nullopt;
    if (keys().range_count() > kMaxPassingValues) return std::nullopt;
    const auto listed = listed_keys(keys(), domain_);
    if (!listed) return std::nullopt;
    std::vector<std::string> values;
    for (const Int256& key : *listed) {
      for (std::string& value : domain_.values_of(key)) values.push_back(std::move(value));
    }
    return values;
  }

 private:
  /// Only a list gives very many ranges, and its exact length then makes no difference.
  std::optional<std::size_t> list_length(const KeySet& keys) const {
    constexpr std::size_t kManyRanges = 100;
    if (keys.range_count() > kManyRanges) return keys.range_count();
    const auto listed = listed_keys(keys, domain_);
    return listed ? std::optional(listed->size()) : std::nullopt;
  }

  NumberDomain domain_;
};

class StringMembership final : public Membership {
 public:
  StringMembership(const Type& type, KeySet keys) : Membership(std::move(keys)) {
    const std::vector<KeyRange> ranges = matched_keys().ranges();
    Matcher matcher = string_matcher(ranges);
    if (type.id == TypeId::FixedBinary) {
      fixed_size_ = type.fixed_size;
      matcher = fixed_binary_matcher(std::move(matcher), type.fixed_size);
    }
    set_matcher(std::move(matcher),
                listed_strings(ranges) ? std::optional(ranges.size()) : std::nullopt);
  }

  Verdict judge(const ValueSpan& bounds) const override {
    const auto* views = static_cast<const StringView*>(bounds.data);
    return keys().judge(std::string(views[0].text(bounds.heaps)),
                        std::string(views[1].text(bounds.heaps)));
  }

  std::optional<std::vector<std::string>> passing_values() const override {
    if (keys().range_count() > kMaxPassingValues) return std::nullopt;
    std::optional<std::vector<std::string>> values = listed_strings(keys().ranges());
    if (values && fixed_size_) {
      std::erase_if(*values,
                    [&](const std::string& value) { return value.size() != *fixed_size_; });
    }
    return values;
  }

 private:
  std::optional<std::size_t> fixed_size_;
};

}  // namespace

std::shared_ptr<const ValueTest> make_membership_test(const Type& type, KeySet keys) {
  if (sql::is_bytes(sql::family_of(type))) {
    return std::make_shared<StringMembership>(value_type(type), std::move(keys));
  }
  return std::make_shared<NumberMembership>(value_type(type), std::move(keys));
}

}  // namespace lamella::internal::filter
