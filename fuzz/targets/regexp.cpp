// A regular expression and a text, which PlainRegexp must match as RE2 does.
#include <re2/re2.h>

#include "expr/functions/plain_regexp.h"
#include "targets/targets.h"

namespace lamella::fuzz {

void fuzz_regexp(Choices& /*choices*/, Bytes data) {
  using internal::expr::PlainRegexp;
  const std::string_view pattern = as_text(data).substr(0, as_text(data).find('\n'));
  const std::string_view text = as_text(data).substr(std::min(pattern.size() + 1, data.size()));
  const std::optional<PlainRegexp> plain = PlainRegexp::compile(pattern);
  if (!plain) return;
  const RE2 reference({pattern.data(), pattern.size()}, RE2::Quiet);
  PlainRegexp::Groups groups;
  const std::optional<bool> has_match = plain->search(text, groups);
  if (!has_match || !reference.ok()) return;

  std::array<re2::StringPiece, groups.size()> wanted;
  expect(*has_match == reference.Match({text.data(), text.size()}, 0, text.size(), RE2::UNANCHORED,
                                       wanted.data(), wanted.size()),
         "a plain pattern matches where RE2 does");
  for (std::size_t i = 0; *has_match && i < groups.size(); ++i) {
    const bool is_placed = i == 0 || !groups[i].empty();
    expect(groups[i].size() == wanted[i].size() &&
               (!is_placed || groups[i].data() == wanted[i].data()),
           "a plain pattern has the groups that RE2 finds");
  }
}

}  // namespace lamella::fuzz
