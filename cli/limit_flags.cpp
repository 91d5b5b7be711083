// The flag for Limits.
#include <algorithm>
#include <array>

#include "flag_values.h"
#include "flags.h"

namespace lamella::cli {
namespace {

struct NamedLimit {
  std::string_view name;
  std::uint64_t Limits::* member;
};

constexpr std::array kNamedLimits = {
    NamedLimit{"footer_bytes", &Limits::footer_bytes},
    NamedLimit{"schema_depth", &Limits::schema_depth},
    NamedLimit{"schema_fields", &Limits::schema_fields},
    NamedLimit{"values_per_byte", &Limits::values_per_byte},
    NamedLimit{"page_bytes", &Limits::page_bytes},
    NamedLimit{"compression_ratio", &Limits::compression_ratio},
    NamedLimit{"value_bytes", &Limits::value_bytes},
    NamedLimit{"expression_depth", &Limits::expression_depth},
    NamedLimit{"expression_bytes", &Limits::expression_bytes},
    NamedLimit{"record_bytes", &Limits::record_bytes},
};
static_assert(kNamedLimits.size() * sizeof(std::uint64_t) == sizeof(Limits));

void set_limits(Text value, Request& request) {
  std::array<std::string_view, kNamedLimits.size()> names;
  std::ranges::transform(kNamedLimits, names.begin(), &NamedLimit::name);
  for (const std::string& item : parse_list(value)) {
    const auto [name, amount] = parse_pair(item, "NAME=AMOUNT");
    const NamedLimit& limit = kNamedLimits[parse_choice(name, names)];
    request.how.limits.*limit.member =
        name.ends_with("_bytes") ? parse_size(amount) : parse_count(amount, 1);
  }
}

}  // namespace

Flag limits_flag() {
  return {"--limits", "NAME=N,...", "Bounds on untrusted input, such as page_bytes=16MiB",
          set_limits, true};
}

}  // namespace lamella::cli
