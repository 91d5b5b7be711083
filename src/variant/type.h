// The Arrow types of Variants.
//
// A table gives every Variant the unshredded type, so that files may shred it as they like. Its
// storage is a tree of *groups*, each of which holds a value either encoded, in `value`, or by its
// type, in `typed_value`. That is a leaf, a list of groups, or a struct with a group for each key.
#pragma once

#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "lamella/type.h"
#include "variant/value.h"

namespace lamella::internal::variant {

inline constexpr const char* kMetadataName = "metadata";
inline constexpr const char* kValueName = "value";
inline constexpr const char* kTypedName = "typed_value";

/// Returns the struct of `metadata` and `value`, neither of which can be null.
const std::shared_ptr<const Type>& unshredded_type();

/// Returns a nameless field of the unshredded type, with the extension type.
Field unshredded_field();

/// Returns whether the type is a struct of the fields that a Variant has, shredded or not.
bool has_variant_fields(const Type& type);

/// Returns whether the field has the extension type and the fields of a Variant.
bool is_variant(const Field& field);

/// Returns whether one of the fields is a Variant, or holds one at any depth.
bool holds_variant(const std::vector<Field>& fields);

/// Gives every Variant, at any depth, the unshredded type.
void hide_shredding(std::vector<Field>& fields);

/// Returns the position of the struct's field that has exactly this name.
std::optional<std::size_t> find_child(const Type& type, std::string_view name);

/// Returns the type of a stored Variant in plain layouts, with all of its fields in their places.
/// Throws Unsupported for a shredded type that the specification does not list.
Type storage_type(const Type& stored);

/// Returns the kind of value that a leaf of this type holds, which is True for booleans.
std::optional<Kind> kind_of(const Type& leaf);

/// Returns a nameless leaf for primitives of this kind. Only a decimal has a scale.
Field leaf_for(Kind kind, std::int32_t scale = 0);

}  // namespace lamella::internal::variant
