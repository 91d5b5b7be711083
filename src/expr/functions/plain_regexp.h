// A quick way to find the groups of the plainest regular expressions.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace lamella::internal::expr {

/// Matches by backtracking, which finds the groups that RE2 finds, and several times sooner
/// where it has few choices to try. It takes ASCII literals, greedy repeats of one character,
/// anchors, alternatives, and groups that occur at most once. It is immutable, so threads may share
/// it.
class PlainRegexp {
 public:
  /// The whole match and then the groups, of which those that took no part are empty.
  using Groups = std::array<std::string_view, 10>;

  /// Returns no value unless the pattern is plain. RE2 must accept it under its default options.
  static std::optional<PlainRegexp> compile(std::string_view pattern);

  /// Returns whether the text has a match, and if so sets `groups` to the first. Returns no value
  /// if the text is not UTF-8, or after a fixed number of tries, so the time is linear in its size.
  std::optional<bool> search(std::string_view text, Groups& groups) const;

 private:
  struct Step {
    enum class Kind : std::uint8_t { Literal, Repeat, AtStart, AtEnd, Mark, Fork, Skip };

    Kind kind;
    /// The bound of a group that a Mark sets, or the steps that a Skip passes over. A Fork passes
    /// over them if they fail.
    std::size_t number = 0;
    std::string literal{};
    /// A Repeat takes from `least` to `most` of the characters whose bytes it allows.
    std::array<bool, 256> allows{};
    std::size_t least = 1;
    std::size_t most = 1;
    /// The byte that a Repeat does not allow, if there is just one.
    std::optional<char> only_stop{};
  };
  class Parser;
  class Attempt;

  std::vector<Step> steps_;
};

}  // namespace lamella::internal::expr
