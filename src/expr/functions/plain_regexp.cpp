#include "expr/functions/plain_regexp.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <span>
#include <utility>

#include "base/utf8.h"
#include "kernels/text.h"

namespace lamella::internal::expr {
namespace {

using ByteSet = std::array<bool, 256>;

/// Parsing recurses at most once for each byte of the pattern.
constexpr std::size_t kLongestPlainPattern = 256;
/// A try passes over the text at most once, and this many take about as long as RE2 does.
constexpr int kMostTries = 64;
constexpr std::size_t kUnbounded = SIZE_MAX;

constexpr bool is_printable_ascii(char c) { return c >= ' ' && c <= '~'; }

/// Adds the bytes from `ranges[0]` to `ranges[1]`, from `ranges[2]` to `ranges[3]`, and so on.
void add_byte_ranges(std::string_view ranges, ByteSet& set) {
  for (; !ranges.empty(); ranges.remove_prefix(2)) {
    std::fill(set.begin() + ranges[0], set.begin() + ranges[1] + 1, true);
  }
}

}  // namespace

class PlainRegexp::Parser {
 public:
  using Steps = std::vector<Step>;

  explicit Parser(std::string_view pattern) : rest_(pattern) {}

  /// Returns whether all of the pattern has been parsed, and is plain.
  bool has_succeeded() const { return is_plain_ && rest_.empty(); }

  Steps alternatives() {
    Steps steps;
    // Literals join only their neighbours, and never the end of a group.
    for (bool follows_literal = false; is_plain_ && !rest_.empty() && !is_among("|)");) {
      Steps next = item();
      const bool is_literal = next.size() == 1 && next[0].kind == Step::Kind::Literal;
      if (std::exchange(follows_literal, is_literal) && is_literal) {
        steps.back().literal += next[0].literal;
      } else {
        steps.insert(steps.end(), next.begin(), next.end());
      }
    }
    if (!take("|")) return steps;
    const Steps others = alternatives();
    steps.push_back({Step::Kind::Skip, others.size()});
    steps.insert(steps.begin(), {Step::Kind::Fork, steps.size()});
    steps.insert(steps.end(), others.begin(), others.end());
    return steps;
  }

 private:
  bool is_among(std::string_view letters) const {
    return !rest_.empty() && letters.find(rest_[0]) != std::string_view::npos;
  }
  bool take(std::string_view text) {
    const bool is_next = rest_.starts_with(text);
    if (is_next) rest_.remove_prefix(text.size());
    return is_next;
  }
  void require(bool condition) { is_plain_ = is_plain_ && condition; }

  // Whatever follows an item and is no item, such as the mark of a lazy repeat, is refused as a
  // character.
  Steps item() {
    if (take("^")) return {{Step::Kind::AtStart}};
    if (take("$")) return {{Step::Kind::AtEnd}};
    if (take("(")) return group();
    Step step{Step::Kind::Repeat};
    if (take(".")) {
      step.allows.fill(true);
      step.allows['\n'] = false;
    } else if (take("[")) {
      step.allows = bracketed_class();
    } else if (!take_named_class(step.allows)) {
      require(!is_among("*+?{"));
      const char letter = character();
      if (!is_among("*+?{")) return {{.kind = Step::Kind::Literal, .literal = {letter}}};
      step.allows[letter] = true;
    }
    read_counts(step);
    if (std::ranges::count(step.allows, false) == 1) {
      step.only_stop = std::ranges::find(step.allows, false) - step.allows.begin();
    }
    return {step};
  }

  Steps group() {
    const std::size_t number = take("?:") ? 0 : ++group_count_;
    require(number < Groups().size());
    Steps steps = alternatives();
    require(take(")"));
    if (number != 0) {
      steps.insert(steps.begin(), {Step::Kind::Mark, 2 * number});
      steps.push_back({Step::Kind::Mark, (2 * number) + 1});
    }
    if (take("?")) steps.insert(steps.begin(), {Step::Kind::Fork, steps.size()});
    return steps;
  }

  /// Takes a character that stands for itself, or escaped punctuation.
  char character() {
    const bool is_escaped = take("\\");
    require(!rest_.empty() && is_printable_ascii(rest_[0]) &&
            (!is_escaped || std::ispunct(rest_[0]) != 0));
    if (!is_plain_) return ' ';
    return std::exchange(rest_, rest_.substr(1))[0];
  }

  bool take_named_class(ByteSet& set) {
    const std::string_view ranges = take("\\d")   ? "09"
                                    : take("\\w") ? "09AZ__az"
                                    : take("\\s") ? "\t\n\f\r  "
                                                  : "";
    add_byte_ranges(ranges, set);
    return !ranges.empty();
  }

  ByteSet bracketed_class() {
    const bool is_negated = take("^");
    ByteSet set{};
    require(!is_among("]"));
    while (is_plain_ && !take("]")) {
      if (take_named_class(set)) continue;
      require(!is_among("["));
      const char low = character();
      const char high = !rest_.starts_with("-]") && take("-") ? character() : low;
      require(low <= high);
      if (is_plain_) add_byte_ranges(std::string{low, high}, set);
    }
    for (bool& is_allowed : set) is_allowed = is_allowed != is_negated;
    return set;
  }

  void read_counts(Step& step) {
    if (is_among("*+?")) {
      step.least = is_among("+") ? 1 : 0;
      step.most = is_among("?") ? 1 : kUnbounded;
      rest_.remove_prefix(1);
    } else if (take("{")) {
      step.most = step.least = count();
      if (take(",")) step.most = is_among("}") ? kUnbounded : count();
      require(take("}"));
    }
  }

  /// To RE2, braces around a number with a leading zero or of many digits are literals.
  std::size_t count() {
    std::uint8_t number = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), number);
    require(error == std::errc() && (rest_[0] != '0' || end == rest_.data() + 1));
    rest_.remove_prefix(end - rest_.data());
    return number;
  }

  std::string_view rest_;
  std::size_t group_count_ = 0;
  bool is_plain_ = true;
};

/// The search of one text.
class PlainRegexp::Attempt {
 public:
  Attempt(std::span<const Step> steps, std::string_view text) : steps_(steps), text_(text) {}

  bool has_given_up() const { return tries_ > kMostTries; }

  bool matches_at(std::size_t start) {
    bounds_[0] = start;
    return run(0, start);
  }

  std::string_view group(std::size_t number) const {
    return {text_.data() + bounds_[2 * number], bounds_[(2 * number) + 1] - bounds_[2 * number]};
  }

 private:
  /// Tries the steps from `index` on.
  bool run(std::size_t index, std::size_t at) {
    if (++tries_ > kMostTries) return false;
    for (; index < steps_.size(); ++index) {
      const Step& step = steps_[index];
      switch (step.kind) {
        case Step::Kind::Literal:
          for (const char letter : step.literal) {
            if (at == text_.size() || text_[at] != letter) return false;
            ++at;
          }
          break;
        case Step::Kind::Repeat: return repeat(index, at);
        case Step::Kind::AtStart:
        case Step::Kind::AtEnd:
          if (at != (step.kind == Step::Kind::AtStart ? 0 : text_.size())) return false;
          break;
        case Step::Kind::Mark:
          bounds_[step.number] = at;
          if (run(index + 1, at)) return true;
          bounds_[step.number] = 0;
          return false;
        case Step::Kind::Fork:
          if (run(index + 1, at)) return true;
          [[fallthrough]];
        case Step::Kind::Skip: index += step.number; break;
      }
    }
    bounds_[1] = at;
    return true;
  }

  /// Takes as many characters as the step allows, and gives them back one by one.
  bool repeat(std::size_t index, std::size_t start) {
    const Step& step = steps_[index];
    const auto allows = [&](std::size_t at) {
      return at < text_.size() && step.allows[static_cast<std::uint8_t>(text_[at])];
    };
    std::size_t end = start;
    std::size_t count = 0;
    for (; count < step.least && allows(end); ++count) end = next_character(text_, end);
    const std::size_t shortest = end;
    if (count < step.least) return false;
    if (step.most != kUnbounded) {
      for (; count < step.most && allows(end); ++count) end = next_character(text_, end);
    } else if (step.only_stop) {
      end = std::min(text_.find(*step.only_stop, end), text_.size());
    } else {
      while (allows(end)) ++end;
    }
    while (!run(index + 1, end)) {
      if (end <= shortest || has_given_up()) return false;
      end = std::max(shortest, previous_character(text_, end));
    }
    return true;
  }

  std::span<const Step> steps_;
  std::string_view text_;
  int tries_ = 0;
  /// Where each group begins and ends. No text is longer than 2 GiB.
  std::array<std::uint32_t, 2 * Groups().size()> bounds_{};
};

std::optional<PlainRegexp> PlainRegexp::compile(std::string_view pattern) {
  if (pattern.size() > kLongestPlainPattern) return std::nullopt;
  Parser parser(pattern);
  PlainRegexp regexp;
  regexp.steps_ = parser.alternatives();
  return parser.has_succeeded() ? std::optional(std::move(regexp)) : std::nullopt;
}

std::optional<bool> PlainRegexp::search(std::string_view text, Groups& groups) const {
  // RE2 takes some malformed sequences for characters, and matches no others.
  if (!kernels::is_utf8(text)) return std::nullopt;
  const bool is_anchored = !steps_.empty() && steps_[0].kind == Step::Kind::AtStart;
  Attempt attempt(steps_, text);
  for (std::size_t start = 0;; start = next_character(text, start)) {
    const bool has_matched = attempt.matches_at(start);
    // A choice that was given up may have been the one to prefer.
    if (attempt.has_given_up()) return std::nullopt;
    if (has_matched) break;
    if (is_anchored || start == text.size()) return false;
  }
  for (std::size_t i = 0; i < groups.size(); ++i) groups[i] = attempt.group(i);
  return true;
}

}  // namespace lamella::internal::expr
