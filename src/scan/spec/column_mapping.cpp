#include "scan/spec/column_mapping.h"

#include <algorithm>
#include <array>
#include <string_view>
#include <unordered_map>

#include "arrow/array_data.h"
#include "arrow/combine.h"
#include "arrow/constant.h"
#include "arrow/type_traits.h"
#include "base/ascii.h"
#include "base/fail.h"
#include "lamella/build.h"
#include "variant/type.h"

namespace lamella::internal::scan {
namespace {

std::optional<std::int64_t> field_id_of(const Field& field) {
  const std::optional<std::string_view> text = find_value(field.metadata, kFieldIdKey);
  return text ? parse_unsigned(*text) : std::nullopt;
}

bool has_field_ids(const Field& field) {
  return field_id_of(field) || std::ranges::any_of(field.type.children, has_field_ids);
}

/// Lists of any layout are stored alike.
bool have_same_shape(const Type& a, const Type& b) {
  if (!is_nested(a.id) || !is_nested(b.id)) return is_nested(a.id) == is_nested(b.id);
  const auto is_list = [](TypeId id) { return is_list_like(id) && id != TypeId::Map; };
  return a.id == b.id || (is_list(a.id) && is_list(b.id));
}

void set_fallbacks(std::vector<FieldMapping>& fields, const FileConstants& constants) {
  for (FieldMapping& field : fields) {
    for (const auto& [id, value] : constants) {
      if (field.id == id) field.fallback = value;
    }
    set_fallbacks(field.children, constants);
  }
}

/// Finds the mappings of one struct's fields, each at most once.
class MappingIndex {
 public:
  MappingIndex(std::span<const FieldMapping> mappings, bool ignores_case)
      : mappings_(mappings), ignores_case_(ignores_case), is_taken_(mappings.size()) {
    for (std::size_t i = 0; i < mappings.size(); ++i) {
      if (mappings[i].id) by_id_.emplace(*mappings[i].id, i);
      for (const std::string& name : mappings[i].names) by_name_.emplace(key_of(name), i);
    }
  }

  std::optional<std::size_t> take(const Field& stored) {
    const std::optional<std::size_t> found = find(stored);
    if (!found || is_taken_[*found]) return std::nullopt;
    is_taken_[*found] = true;
    return found;
  }

 private:
  std::string key_of(const std::string& name) const {
    return ignores_case_ ? to_lower(name) : name;
  }

  std::optional<std::size_t> find(const Field& stored) const {
    const std::optional<std::int64_t> id = field_id_of(stored);
    if (const auto found = id ? by_id_.find(*id) : by_id_.end(); found != by_id_.end()) {
      return found->second;
    }
    const auto found = by_name_.find(key_of(stored.name));
    if (found == by_name_.end() || (id && mappings_[found->second].id)) return std::nullopt;
    return found->second;
  }

  std::span<const FieldMapping> mappings_;
  bool ignores_case_;
  std::vector<bool> is_taken_;
  std::unordered_map<std::int64_t, std::size_t> by_id_;
  std::unordered_map<std::string, std::size_t> by_name_;
};

/// Gives a file's fields the names that the table has for them.
class Renamer {
 public:
  Renamer(bool ignores_case, std::map<std::size_t, std::string>& refusals)
      : ignores_case_(ignores_case), refusals_(refusals) {}

  /// `column` is the table's column that the fields lie in, if they are not columns themselves.
  void rename(std::vector<Field>& stored, std::span<const Field> wanted,
              std::span<const FieldMapping> mappings, std::optional<std::size_t> column) {
    MappingIndex index(mappings, ignores_case_);
    for (Field& field : stored) {
      const std::optional<std::size_t> match = index.take(field);
      if (!match || wanted[*match].type.id == TypeId::Null) {
        field.name = kUnmappedName;
        continue;
      }
      field.name = wanted[*match].name;
      descend(field.type, wanted[*match], mappings[*match], column.value_or(*match), false);
    }
  }

 private:
  void descend(Type& stored, const Field& wanted, const FieldMapping& mapping, std::size_t column,
               bool is_map_entry) {
    const Type& type = wanted.type;
    if (stored.id == TypeId::Null) return;
    if (!have_same_shape(stored, type)) {
      refusals_[column] = fmt::format("this file has {}, where the table has {}", to_string(stored),
                                      to_string(type));
    } else if (variant::is_variant(wanted) && variant::has_variant_fields(stored)) {
      stored = type;  // the log makes it a Variant, even if the file does not say so
    } else if (type.id == TypeId::Struct && !is_map_entry) {
      rename(stored.children, type.children, mapping.children, column);
    } else if (is_nested(type.id)) {
      for (std::size_t i = 0; i < type.children.size(); ++i) {
        descend(stored.children[i].type, type.children[i], mapping.children[i], column,
                type.id == TypeId::Map);
      }
    } else if (stored.id == TypeId::Timestamp && type.id == TypeId::Timestamp) {
      // Writers have not always marked instants as such, and the log has the last word.
      stored.timezone = type.timezone;
    }
  }

  bool ignores_case_;
  std::map<std::size_t, std::string>& refusals_;
};

}  // namespace

Array to_array(const Constant& value, const std::shared_ptr<const Type>& type) {
  if (value.is_null) return null_array(type, 1);
  if (type->id == TypeId::Boolean) return array_of(std::array{value.bytes[0] != 0});
  if (!is_nested(type->id)) {
    return repeat_value(array_of(std::array{value.bytes}, Type{.id = TypeId::Binary}), 0, type, 1);
  }
  const bool is_struct = type->id == TypeId::Struct;
  ArrayData array{.type = type, .length = 1};
  for (std::size_t i = 0; i < value.items.size(); ++i) {
    array.children.push_back(to_array(value.items[i], child_type(type, is_struct ? i : 0)));
  }
  if (is_struct) return make_array(std::move(array));

  const std::array<std::uint32_t, 2> offsets = {0, static_cast<std::uint32_t>(value.items.size())};
  array.values =
      Buffer::copy_of({reinterpret_cast<const std::uint8_t*>(&offsets), sizeof(offsets)});
  array.children = {value.items.empty() ? null_array(child_type(type, 0), 0)
                                        : concatenate(array.children)};
  return make_array(std::move(array));
}

MappedFile map_file(const Schema& stored, const Schema& table, const ColumnMapping& mapping,
                    const FileConstants& constants) {
  if (mapping.requires_ids && !stored.fields.empty() &&
      std::ranges::none_of(stored.fields, has_field_ids)) {
    fail<Unsupported>("the file has no field ids, and the table's log maps no names to them");
  }
  const auto schema = std::make_shared<Schema>(Schema{stored.fields});
  MappedFile mapped{schema, mapping.columns, {}};
  set_fallbacks(mapped.columns, constants);
  Renamer(mapping.ignores_case, mapped.refusals)
      .rename(schema->fields, table.fields, mapping.columns, std::nullopt);
  return mapped;
}

}  // namespace lamella::internal::scan
