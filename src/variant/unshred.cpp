#include "variant/unshred.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "arrow/change_layout.h"
#include "arrow/constant.h"
#include "arrow/type_traits.h"
#include "base/fail.h"
#include "variant/arrays.h"
#include "variant/type.h"

namespace lamella::internal::variant {
namespace {

std::optional<Array> child_named(const Array& parent, std::string_view name) {
  const std::optional<std::size_t> position = find_child(parent.type(), name);
  return position ? std::optional(parent.child(*position)) : std::nullopt;
}

/// The arrays of one group, and of the groups within it.
struct Group {
  Group(std::string_view key, Array array)
      : key(key),
        rows(std::move(array)),
        encoded(child_named(rows, kValueName)),
        typed(child_named(rows, kTypedName)) {
    if (typed && typed->type().id == TypeId::Null) typed.reset();
    if (!typed) return;
    const Type& type = value_type(typed->type());
    if (typed->type().id == TypeId::Dictionary) typed = look_up_entries(*typed);
    if (!is_nested(type.id) || type.id == TypeId::Map) {
      const std::optional<Kind> leaf = kind_of(type);
      if (!leaf) fail<Unsupported>("a Variant cannot be shredded as {}", to_string(type));
      kind = *leaf;
      return;
    }
    kind = type.id == TypeId::Struct ? Kind::Object : Kind::Array;
    for (std::size_t i = 0; i < type.children.size(); ++i) {
      parts.emplace_back(type.children[i].name, typed->child(i));
    }
    std::ranges::sort(parts, {}, &Group::key);
  }

  bool is_typed(std::size_t row) const {
    return typed && !typed->is_null(row) && !rows.is_null(row);
  }
  bool is_encoded(std::size_t row) const {
    return encoded && !encoded->is_null(row) && !rows.is_null(row);
  }

  const Group* field(std::string_view name) const {
    const auto found = std::ranges::lower_bound(parts, name, {}, &Group::key);
    return kind == Kind::Object && found != parts.end() && found->key == name ? &*found : nullptr;
  }

  std::string_view key;
  Array rows;
  std::optional<Array> encoded;
  std::optional<Array> typed;
  /// The kind of the values in `typed`.
  Kind kind = Kind::Null;
  /// An object's fields in the order of their keys, or an array's elements.
  std::vector<Group> parts;
  /// The id that the key had in the last metadata, which the next most likely shares.
  mutable std::uint32_t last_id = 0;
};

/// Reads the values of one array's rows.
class RowReader {
 public:
  RowReader(const Array& variants, bool is_strict)
      : root_({}, variants),
        metadata_(child_named(variants, kMetadataName)),
        is_strict_(is_strict) {}

  const Group& root() const { return root_; }

  /// Returns the metadata as Binary, and nulls if there is none.
  Array metadata(const std::shared_ptr<const Type>& binary) const {
    if (!metadata_) return null_array(binary, root_.rows.size());
    return metadata_->type() == *binary ? *metadata_ : change_layout(*metadata_, binary);
  }

  /// Returns the encoded value at the end of the steps, which is good until the next call.
  std::optional<std::string_view> find(std::size_t row, std::span<const Step> steps) {
    row_ = row;
    keys_.reset();
    const Group* group = &root_;
    for (; !steps.empty() && group->is_typed(row); steps = steps.subspan(1)) {
      const auto& [key, index] = steps.front();
      if (index && group->kind == Kind::Array) {
        const auto [first, end] = group->typed->elements(row);
        if (*index >= end - first) return std::nullopt;
        row = first + *index;
        group = group->parts.data();
      } else if (const Group* field = index ? nullptr : group->field(key)) {
        group = field;
      } else {
        break;
      }
    }
    if (!steps.empty()) return find_encoded(*group, row, steps);
    if (!group->is_typed(row)) {
      return group->is_encoded(row) ? std::optional(encoded_alone(*group, row)) : std::nullopt;
    }
    out_.clear();
    add_typed(*group, row);
    return out_.bytes();
  }

  const Keys& keys() {
    if (!keys_) keys_ = metadata_ ? Keys(metadata_->bytes(row_)) : Keys();
    return *keys_;
  }

 private:
  /// A field of the object that a group's `value` holds beside its `typed_value`.
  struct Leftover {
    std::string_view key;
    std::uint32_t id;
    std::string_view value;
  };

  std::optional<std::string_view> find_encoded(const Group& group, std::size_t row,
                                               std::span<const Step> steps) {
    // By the specification, an object is never encoded whole where objects are shredded.
    if (!group.is_encoded(row) || (!steps[0].index && group.field(steps[0].key) != nullptr)) {
      return std::nullopt;
    }
    std::optional<Value> value(group.encoded->bytes(row));
    for (const auto& [key, index] : steps) {
      if (!index) {
        value = value->find(keys(), key);
      } else if (value->kind() == Kind::Array && *index < value->size()) {
        value = value->at(*index);
      } else {
        value.reset();
      }
      if (!value) return std::nullopt;
    }
    return value->bytes();
  }

  std::string_view encoded_alone(const Group& group, std::size_t row) const {
    const std::string_view bytes = group.encoded->bytes(row);
    if (is_strict_ && group.kind == Kind::Object && Value(bytes).kind() == Kind::Object) {
      fail<CorruptData>("a Variant stores an object whole where objects are shredded");
    }
    return bytes;
  }

  void add(const Group& group, std::size_t row) {
    if (group.is_typed(row)) return add_typed(group, row);
    if (!group.is_encoded(row)) return out_.add(Kind::Null);
    out_.add_encoded(Value(encoded_alone(group, row)).bytes());
  }

  void add_typed(const Group& group, std::size_t row) {
    if (group.kind == Kind::Object) return add_object(group, row);
    if (group.is_encoded(row)) {
      fail<CorruptData>("a Variant has both a value and a typed_value that is no object");
    }
    if (group.kind != Kind::Array) return encode_leaf(*group.typed, group.kind, row, out_);
    const ValueEncoder::Container array = out_.open();
    for (auto [element, end] = group.typed->elements(row); element < end; ++element) {
      out_.begin_part();
      add(group.parts[0], element);
    }
    out_.close(array, Kind::Array);
  }

  void add_object(const Group& group, std::size_t row) {
    const std::size_t first = leftovers_.size();
    if (group.is_encoded(row)) push_leftovers(group, Value(group.encoded->bytes(row)));
    std::size_t next = first;
    const auto add_leftover = [&] {
      out_.begin_part(leftovers_[next].id);
      out_.add_encoded(leftovers_[next++].value);
    };
    const ValueEncoder::Container object = out_.open();
    for (const Group& field : group.parts) {
      if (!field.is_typed(row) && !field.is_encoded(row)) continue;
      while (next < leftovers_.size() && leftovers_[next].key < field.key) add_leftover();
      out_.begin_part(id_of(field));
      add(field, row);
    }
    while (next < leftovers_.size()) add_leftover();
    out_.close(object, Kind::Object);
    leftovers_.resize(first);
  }

  /// A key that is shredded too is left out, as a reader of its path would not see it.
  void push_leftovers(const Group& group, const Value& object) {
    if (object.kind() != Kind::Object) {
      fail<CorruptData>("a Variant has shredded fields beside a value that is no object");
    }
    const std::size_t first = leftovers_.size();
    object.for_each([&](std::uint32_t position, const Value& field) {
      const std::uint32_t id = object.key_id(position);
      const std::string_view key = keys()[id];
      if (group.field(key) == nullptr) return leftovers_.push_back({key, id, field.bytes()});
      if (is_strict_) fail<CorruptData>("a Variant's value has a field that is also shredded");
    });
    std::ranges::sort(std::span(leftovers_).subspan(first), {}, &Leftover::key);
  }

  std::uint32_t id_of(const Group& field) {
    std::optional<std::uint32_t> id = field.last_id;
    if (field.last_id >= keys().size() || keys()[field.last_id] != field.key) {
      id = keys().find(field.key, latest_id_ + 1);
    }
    if (!id) fail<CorruptData>("a Variant's metadata lacks the shredded key \"{}\"", field.key);
    return latest_id_ = field.last_id = *id;
  }

  const Group root_;
  const std::optional<Array> metadata_;
  const bool is_strict_;
  std::size_t row_ = 0;
  /// The keys of `row_`, once they are needed.
  std::optional<Keys> keys_;
  std::uint32_t latest_id_ = 0;
  /// The leftovers of all objects that are open, from the outermost.
  std::vector<Leftover> leftovers_;
  ValueEncoder out_;
};

Array struct_like(const Array& rows, const std::shared_ptr<const Type>& type,
                  std::vector<Array> children) {
  ArrayData data{.type = type, .length = rows.size()};
  if (rows.null_count() != 0) {
    BitBuilder validity;
    for (std::size_t row = 0; row < rows.size(); ++row) validity.add(!rows.is_null(row));
    data = std::move(validity).start_array(type);
  }
  data.children = std::move(children);
  return make_array(std::move(data));
}

/// Returns whether `value` alone holds every Variant, in the layout of the unshredded type.
bool is_all_encoded(const Group& root) {
  if (root.typed || !root.encoded || root.encoded->type().id != TypeId::Binary) return false;
  for (std::size_t row = 0; root.encoded->null_count() != 0 && row < root.rows.size(); ++row) {
    if (root.encoded->is_null(row) && !root.rows.is_null(row)) return false;
  }
  return true;
}

/// Returns whether the group's fields are already those of an extraction with this leaf. They are
/// not if the remainder has a value that the leaf could hold, as DuckDB's remainders do.
bool is_extracted(const Group& group, const std::shared_ptr<const Type>& leaf) {
  if (group.rows.null_count() != 0 || !group.typed || group.typed->type() != *leaf) return false;
  if (!group.encoded) return true;
  const Array& remainder = *group.encoded;
  if (remainder.type().id != TypeId::Binary) return false;
  LeafBuilder trial(leaf);
  for (std::size_t row = 0; row < remainder.size(); ++row) {
    if (!remainder.is_null(row) && trial.add(Value(remainder.bytes(row)))) return false;
  }
  return true;
}

}  // namespace

Array unshred(const Array& variants, bool is_strict) {
  const std::shared_ptr<const Type>& type = unshredded_type();
  RowReader reader(variants, is_strict);
  const Array metadata = reader.metadata(child_type(type, 0));
  if (!is_strict && is_all_encoded(reader.root())) {
    return struct_like(variants, type, {metadata, *reader.root().encoded});
  }
  constexpr std::string_view kNullValue("\0", 1);
  LeafBuilder values(child_type(type, 1));
  for (std::size_t row = 0; row < variants.size(); ++row) {
    if (variants.is_null(row)) {
      values.add_bytes({});
      continue;
    }
    const std::string_view value = reader.find(row, {}).value_or(kNullValue);
    if (is_strict) validate(Value(value), reader.keys());
    values.add_bytes(value);
  }
  return struct_like(variants, type, {metadata, std::move(values).finish()});
}

Array extract(const Array& variants, std::span<const Step> steps,
              const std::shared_ptr<const Type>& result) {
  const std::size_t count = variants.size();
  const bool has_leaf = find_child(*result, kTypedName).has_value();
  RowReader reader(variants, false);
  const Group& root = reader.root();
  ArrayData extracted{.type = result, .length = count};
  extracted.children = {reader.metadata(child_type(result, 0))};

  if (has_leaf && steps.empty() && is_extracted(root, child_type(result, 2))) {
    extracted.children.push_back(root.encoded ? *root.encoded
                                              : null_array(child_type(result, 1), count));
    extracted.children.push_back(*root.typed);
    return make_array(std::move(extracted));
  }

  LeafBuilder encoded(child_type(result, 1));
  std::optional<LeafBuilder> typed;
  if (has_leaf) typed.emplace(child_type(result, 2));
  for (std::size_t row = 0; row < count; ++row) {
    const std::optional<std::string_view> value = reader.find(row, steps);
    if (value) reader.keys();  // refuses an unknown version
    if (typed && !value) typed->add_null();
    !value || (typed && typed->add(Value(*value))) ? encoded.add_null() : encoded.add_bytes(*value);
  }
  extracted.children.push_back(std::move(encoded).finish());
  if (typed) extracted.children.push_back(std::move(*typed).finish());
  return make_array(std::move(extracted));
}

Array normalized(const Field& field, const Array& column) {
  if (is_variant(field)) {
    const Rows rows(unshred(column));
    ArrayBuilder out;
    for (std::size_t row = 0; row < column.size(); ++row) {
      const std::optional<Value> value = rows.value(row);
      if (value) out.add_normalized(*value, rows.keys(row));
      value ? out.end_row() : out.add_null();
    }
    return std::move(out).finish();
  }
  if (!is_nested(column.type().id) || !holds_variant(field.type.children)) return column;
  ArrayData data = column.data();
  Type type = column.type();
  for (std::size_t i = 0; i < data.children.size(); ++i) {
    data.children[i] = normalized(field.type.children[i], data.children[i]);
    type.children[i].type = data.children[i].type();
  }
  data.type = std::make_shared<const Type>(std::move(type));
  return make_array(std::move(data));
}

}  // namespace lamella::internal::variant
