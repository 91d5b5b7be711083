#include "variant/sample.h"

#include <algorithm>
#include <functional>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "base/ascii.h"
#include "kernels/text.h"
#include "variant/arrays.h"
#include "variant/type.h"
#include "variant/unshred.h"

namespace lamella::internal::variant {
namespace {

/// A field is shredded if it comes more than once in this many values. Rarer keys are often data.
constexpr std::size_t kRowsPerUse = 100;
/// Every shredded field costs each row group two column chunks, and each row two levels.
constexpr std::size_t kMostShreddedFields = 256;
constexpr unsigned kMostShreddedDepth = 8;
constexpr std::size_t kLongestShreddedKey = 256;

/// A sample follows at most this many keys of one object, which bounds its memory.
constexpr std::size_t kMostKeysOfObject = 2048;
/// A sample follows at most this many paths in all.
constexpr std::size_t kMostPaths = 32768;

/// Other readers and Arrow's C interface cannot take every key as the name of a field.
bool can_name_field(std::string_view key) {
  return !key.empty() && key.size() <= kLongestShreddedKey &&
         key.find('\0') == std::string_view::npos && kernels::is_utf8(key);
}

Type group_of(Field typed) {
  typed.name = kTypedName;
  return {.id = TypeId::Struct,
          .children = {Field{kValueName, Type{.id = TypeId::Binary}}, std::move(typed)}};
}

/// Returns what follows `key` in each of the dotted names that start with it.
std::vector<std::string_view> names_under(std::span<const std::string_view> names,
                                          std::string_view key) {
  std::vector<std::string_view> rests;
  for (std::string_view name : names) {
    if (!name.starts_with(key)) continue;
    name.remove_prefix(key.size());
    if (name.empty() || is_space(name[0])) rests.emplace_back();
    if (name.starts_with('.')) rests.push_back(name.substr(1));
  }
  return rests;
}

}  // namespace

/// The values that were seen at one path.
struct Sample::Path {
  /// The values that one `typed_value` could hold, and the narrowest kind that holds them all.
  struct Family {
    Kind kind = Kind::Null;
    std::size_t count = 0;
  };

  void add(const Value& value, const Keys& keys, unsigned depth, std::size_t& path_count) {
    ++count;
    if (value.kind() != Kind::Null) add_to_family(value);
    if (!is_container(value.kind()) || depth == kMostShreddedDepth) return;
    value.for_each([&](std::uint32_t position, const Value& inner) {
      if (value.kind() == Kind::Array && !elements) elements = std::make_unique<Path>();
      Path* path = value.kind() == Kind::Array ? elements.get()
                                               : field(keys[value.key_id(position)], path_count);
      if (path != nullptr) path->add(inner, keys, depth + 1, path_count);
    });
  }

  void add_to_family(const Value& value) {
    const Kind kind = value.kind() == Kind::False ? Kind::True : value.kind();
    const Kind widest = is_integer(kind) ? Kind::Int64 : is_decimal(kind) ? Kind::Decimal16 : kind;
    Family& family = families[{widest, value.scale()}];
    // Integers of several widths were each made as narrow as could be, so wider ones may follow.
    const bool is_mixed = family.count++ != 0 && family.kind != kind;
    family.kind = is_mixed && is_integer(kind) ? widest : std::max(family.kind, kind);
  }

  /// Returns null for a key that is not followed.
  Path* field(std::string_view key, std::size_t& path_count) {
    if (const auto found = fields.find(key); found != fields.end()) return found->second.get();
    if (fields.size() == kMostKeysOfObject || path_count == kMostPaths || !can_name_field(key)) {
      return nullptr;
    }
    ++path_count;
    return fields.emplace(key, std::make_unique<Path>()).first->second.get();
  }

  void list_field_counts(std::vector<std::size_t>& counts) const {
    if (elements) elements->list_field_counts(counts);
    for (const auto& [key, path] : fields) {
      counts.push_back(path->count);
      path->list_field_counts(counts);
    }
  }

  /// Returns the `typed_value`, with fields that were seen `least` times while there is `room`,
  /// and with those that are `named`.
  std::optional<Field> choose(std::size_t least, std::size_t& room,
                              std::span<const std::string_view> named) const {
    if (families.empty()) return std::nullopt;
    const auto& [name, family] =
        *std::ranges::max_element(families, {}, [](const auto& each) { return each.second.count; });
    if (!is_container(family.kind)) return leaf_for(family.kind, name.second);
    Type type{.id = family.kind == Kind::Object ? TypeId::Struct : TypeId::List};
    const auto add_part = [&](const std::string& key, const Path& path,
                              std::span<const std::string_view> inner) {
      std::optional<Field> typed = path.choose(least, room, inner);
      if (typed) type.children.push_back({key, group_of(std::move(*typed)), false});
    };
    if (family.kind == Kind::Array && elements) add_part("element", *elements, named);
    // Readers that match names without case would take two such keys for one.
    std::map<std::string, const Path*> commonest_spellings;
    for (const auto& [key, path] : fields) {
      const Path*& commonest = commonest_spellings[to_lower(key)];
      if (commonest == nullptr || path->count > commonest->count) commonest = path.get();
    }
    for (const auto& [key, path] : fields) {
      if (family.kind != Kind::Object) break;
      if (commonest_spellings[to_lower(key)] != path.get()) continue;
      const std::vector<std::string_view> inner = names_under(named, key);
      if (inner.empty() && (path->count < least || room == 0)) continue;
      room -= std::min<std::size_t>(room, 1);
      add_part(key, *path, inner);
    }
    if (type.children.empty()) return std::nullopt;
    return Field{.type = std::move(type)};
  }

  std::size_t count = 0;
  /// The families, by their widest kind and their scale.
  std::map<std::pair<Kind, std::int32_t>, Family> families;
  std::map<std::string, std::unique_ptr<Path>, std::less<>> fields;
  std::unique_ptr<Path> elements;
};

Sample::Sample() : root_(std::make_unique<Path>()) {}
Sample::Sample(Sample&& other) noexcept = default;
Sample& Sample::operator=(Sample&& other) noexcept = default;
Sample::~Sample() = default;

void Sample::add(const Array& variants) {
  const Rows rows(unshred(variants));
  for (std::size_t row = 0; row < variants.size(); ++row) {
    if (const auto value = rows.value(row)) root_->add(*value, rows.keys(row), 0, path_count_);
  }
}

std::optional<Type> Sample::shredded_type(std::span<const std::string_view> named) const {
  std::vector<std::size_t> counts;
  root_->list_field_counts(counts);
  std::ranges::sort(counts, std::greater());
  std::size_t least = (root_->count / kRowsPerUse) + 1;
  if (counts.size() > kMostShreddedFields) least = std::max(least, counts[kMostShreddedFields - 1]);
  std::size_t room = kMostShreddedFields;
  std::optional<Field> typed = root_->choose(least, room, named);
  if (!typed) return std::nullopt;
  Type type = group_of(std::move(*typed));
  type.children.insert(type.children.begin(), unshredded_type()->children[0]);
  return type;
}

}  // namespace lamella::internal::variant
