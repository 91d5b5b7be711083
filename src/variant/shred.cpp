#include "variant/shred.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "arrow/type_traits.h"
#include "base/fail.h"
#include "variant/arrays.h"
#include "variant/type.h"
#include "variant/unshred.h"

namespace lamella::internal::variant {
namespace {

/// Builds the `value` and `typed_value` of one group, which are the last two fields of its type.
class GroupBuilder {
 public:
  GroupBuilder(std::string_view key, const std::shared_ptr<const Type>& type)
      : key_(key),
        type_(type),
        typed_type_(child_type(type, type->children.size() - 1)),
        encoded_(child_type(type, type->children.size() - 2)) {
    if (!is_nested(typed_type_->id)) leaf_.emplace(typed_type_);
    for (std::size_t i = 0; i < typed_type_->children.size(); ++i) {
      parts_.emplace_back(typed_type_->children[i].name, child_type(typed_type_, i));
    }
    if (is_array()) *offsets_.extend<std::uint32_t>(1) = 0;
  }

  void add(const Value& value, const Keys& keys) {
    ++size_;
    if (leaf_) return leaf_->add(value) ? encoded_.add_null() : encoded_.add_bytes(value.bytes());
    if (value.kind() != (is_array() ? Kind::Array : Kind::Object)) {
      add_typed_null();
      return encoded_.add_bytes(value.bytes());
    }
    is_typed_.add(true);
    is_array() ? add_array(value, keys) : add_object(value, keys);
  }

  void add_missing() {
    ++size_;
    leaf_ ? leaf_->add_null() : add_typed_null();
    encoded_.add_null();
  }

  /// Appends the two fields to those that `group` has.
  Array finish(ArrayData group) && {
    group.children.push_back(std::move(encoded_).finish());
    group.children.push_back(leaf_ ? std::move(*leaf_).finish() : finish_container());
    return make_array(std::move(group));
  }

 private:
  bool is_array() const { return typed_type_->id == TypeId::List; }

  void add_typed_null() {
    is_typed_.add(false);
    is_array() ? end_array() : end_object();
  }

  void add_array(const Value& array, const Keys& keys) {
    array.for_each(
        [&](std::uint32_t /*position*/, const Value& element) { parts_[0].add(element, keys); });
    end_array();
    encoded_.add_null();
  }

  // Each element takes bytes of an array with 32-bit offsets, so their number fits those too.
  void end_array() { *offsets_.extend<std::uint32_t>(1) = parts_[0].size_; }

  void add_object(const Value& object, const Keys& keys) {
    leftovers_.clear();
    const ValueEncoder::Container rest = leftovers_.open();
    object.for_each([&](std::uint32_t position, const Value& field) {
      const std::string_view key = keys[object.key_id(position)];
      const auto part = std::ranges::lower_bound(parts_, key, {}, &GroupBuilder::key_);
      if (part == parts_.end() || part->key_ != key) {
        leftovers_.begin_part(object.key_id(position));
        return leftovers_.add_encoded(field.bytes());
      }
      if (part->size_ == size_) fail<CorruptData>("an object of a Variant has one key twice");
      part->add(field, keys);
    });
    end_object();
    if (!leftovers_.has_parts(rest)) return encoded_.add_null();
    leftovers_.close(rest, Kind::Object);
    encoded_.add_bytes(leftovers_.bytes());
  }

  void end_object() {
    for (GroupBuilder& part : parts_) {
      if (part.size_ < size_) part.add_missing();
    }
  }

  Array finish_container() {
    ArrayData typed = std::move(is_typed_).start_array(typed_type_);
    if (is_array()) typed.values = std::move(offsets_).freeze();
    for (GroupBuilder& part : parts_) {
      ArrayData group{.type = part.type_, .length = part.size_};
      typed.children.push_back(std::move(part).finish(std::move(group)));
    }
    return make_array(std::move(typed));
  }

  std::string_view key_;
  std::shared_ptr<const Type> type_;
  std::shared_ptr<const Type> typed_type_;
  std::size_t size_ = 0;
  LeafBuilder encoded_;
  /// The builder of `typed_value` if that is a leaf. The members below it build any other.
  std::optional<LeafBuilder> leaf_;
  BitBuilder is_typed_;
  MutableBuffer offsets_;
  /// An object's fields in the order of their keys, or an array's elements.
  std::vector<GroupBuilder> parts_;
  ValueEncoder leftovers_;
};

}  // namespace

Array shred(const Array& variants, const std::shared_ptr<const Type>& shredded) {
  const Array unshredded = unshred(variants);
  const Rows rows(unshredded);
  GroupBuilder root({}, shredded);
  BitBuilder validity;
  for (std::size_t row = 0; row < variants.size(); ++row) {
    const std::optional<Value> value = rows.value(row);
    validity.add(value.has_value());
    value ? root.add(*value, rows.keys(row)) : root.add_missing();
  }
  ArrayData group = std::move(validity).start_array(shredded);
  group.children = {unshredded.child(0)};
  return std::move(root).finish(std::move(group));
}

}  // namespace lamella::internal::variant
