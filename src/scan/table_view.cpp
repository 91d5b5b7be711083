#include "scan/table_view.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <string>

#include "base/ascii.h"

namespace lamella {
namespace {

std::vector<std::size_t> in_order(std::size_t count) {
  std::vector<std::size_t> positions(count);
  std::iota(positions.begin(), positions.end(), 0);
  return positions;
}

}  // namespace

std::vector<std::size_t> match_fields(std::span<const Field> wanted, std::span<const Field> present,
                                      std::span<const std::optional<Array>> constants) {
  if (std::ranges::equal(wanted, present, {}, &Field::name, &Field::name)) {
    return in_order(wanted.size());
  }
  std::multimap<std::string_view, std::size_t> unmatched;
  for (std::size_t i = 0; i < present.size(); ++i) unmatched.emplace(present[i].name, i);

  struct Namesakes {
    std::vector<std::size_t> wanted;
    std::vector<std::size_t> present;
  };
  std::map<std::string, Namesakes> leftovers;
  std::vector<std::size_t> matches(wanted.size(), kNoMatch);
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    const auto found = unmatched.lower_bound(wanted[i].name);
    if (found != unmatched.end() && found->first == wanted[i].name) {
      matches[i] = unmatched.extract(found).mapped();
    } else if (i >= constants.size() || !constants[i]) {
      leftovers[to_lower(wanted[i].name)].wanted.push_back(i);
    }
  }
  for (const auto& [name, i] : unmatched) {
    leftovers[to_lower(present[i].name)].present.push_back(i);
  }
  for (const auto& [name, fields] : leftovers) {
    if (fields.wanted.size() == 1 && fields.present.size() == 1) {
      matches[fields.wanted[0]] = fields.present[0];
    }
  }
  return matches;
}

std::vector<std::size_t> match_children(const Type& wanted, const Type& present,
                                        bool is_map_entry) {
  if (wanted.id == TypeId::Struct && !is_map_entry) {
    return match_fields(wanted.children, present.children);
  }
  std::vector<std::size_t> matches =
      in_order(std::min(wanted.children.size(), present.children.size()));
  matches.resize(wanted.children.size(), kNoMatch);
  return matches;
}

}  // namespace lamella
