#include "base/limit_checks.h"

#include <algorithm>
#include <array>

#include "base/fail.h"

namespace lamella {
namespace {

struct LimitRule {
  Limit limit;
  const char* name;
  std::uint64_t ceiling = UINT64_MAX;
};

/// The depths keep recursion within any thread's stack, and a schema's levels within a byte.
constexpr std::array kLimitRules = {
    LimitRule{&Limits::footer_bytes, "footer_bytes"},
    LimitRule{&Limits::schema_depth, "schema_depth", Limits{}.schema_depth},
    LimitRule{&Limits::schema_fields, "schema_fields"},
    LimitRule{&Limits::values_per_byte, "values_per_byte"},
    LimitRule{&Limits::page_bytes, "page_bytes"},
    LimitRule{&Limits::compression_ratio, "compression_ratio"},
    LimitRule{&Limits::value_bytes, "value_bytes"},
    LimitRule{&Limits::expression_depth, "expression_depth", Limits{}.expression_depth},
    LimitRule{&Limits::expression_bytes, "expression_bytes"},
    LimitRule{&Limits::record_bytes, "record_bytes", std::uint64_t{1} << 30},
};
static_assert(kLimitRules.size() * sizeof(std::uint64_t) == sizeof(Limits));

}  // namespace

void validate(const Limits& limits) {
  for (const auto& [limit, name, ceiling] : kLimitRules) {
    if (limits.*limit == 0) fail<InvalidArgument>("limits.{} must be at least 1", name);
    if (limits.*limit > ceiling) {
      fail<InvalidArgument>("limits.{} must be at most {}", name, ceiling);
    }
  }
}

Limits loosest_limits() {
  Limits limits;
  for (const LimitRule& rule : kLimitRules) limits.*rule.limit = rule.ceiling;
  return limits;
}

std::string describe_excess(std::string_view finding, const Limits& limits, Limit limit) {
  const LimitRule& rule = *std::ranges::find(kLimitRules, limit, &LimitRule::limit);
  return fmt::format("{}, but limits.{} is {}", finding, rule.name, limits.*limit);
}

void exceed(const Limits& limits, Limit limit, std::string_view finding, std::uint64_t found,
            std::uint64_t bytes) {
  throw LimitExceeded(
      describe_excess(fmt::vformat(finding, fmt::make_format_args(found, bytes)), limits, limit));
}

}  // namespace lamella
