// Reading Variants.
#include "expr/functions/variant.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <utility>

#include "arrow/array_data.h"
#include "base/secrets.h"
#include "expr/bound/array_call.h"
#include "expr/bound/cast.h"
#include "expr/bound/constant.h"
#include "expr/bound/program.h"
#include "expr/vector/arrays.h"
#include "sql/literal.h"
#include "sql/sql_text.h"
#include "text/variant_json.h"
#include "variant/type.h"
#include "variant/unshred.h"

namespace lamella::internal::expr {
namespace {

/// Returns a node without a body that extracts what `value` stands for, and then takes `steps`.
BoundExpr extracting(const sql::ExprNode& source, const BoundPtr& value, Field result,
                     std::optional<Type> leaf = {}, std::span<const variant::Step> steps = {}) {
  variant::Extraction extraction = value->extraction ? *value->extraction : variant::Extraction();
  extraction.steps.insert(extraction.steps.end(), steps.begin(), steps.end());
  extraction.leaf = std::move(leaf);
  return {.source = source.shared_from_this(),
          .field = std::move(result),
          .operands = {value->extraction ? value->operands[0] : value},
          .extraction = std::make_shared<const variant::Extraction>(std::move(extraction))};
}

/// Returns the result of the node's extraction, which a scan may have got already.
Array run_extraction(const BoundExpr& self, const Frame& frame) {
  const variant::Extraction& extraction = *self.extraction;
  const Array input = run_as_array(self.operand(), frame);
  if (const auto done = variant::find_child(input.type(), extraction.label())) {
    return input.child(*done);
  }
  return naming_column(self.operand().field.name, [&] {
    return variant::extract(input, extraction.steps, extraction.result_type());
  });
}

/// The values of an extraction that are not in its `typed_value`, less Variant's nulls.
struct EncodedValues {
  EncodedValues(const Array& extracted, const Mask& wanted)
      : all(extracted), rows(wanted & validity(extracted.child(1))) {
    rows.for_each([&](std::size_t row) {
      if ((*this)[row].kind() == variant::Kind::Null) rows.remove(row);
    });
  }

  variant::Value operator[](std::size_t row) const { return *all.value(row); }

  Vector as_json(const Mask& chosen) const {
    TextBuilder texts(rows.size());
    TextBuffer json;
    chosen.for_each([&](std::size_t row) {
      json.clear();
      text::put_json((*this)[row], all.keys(row), json);
      texts.set(row, json.text());
    });
    Vector result = std::move(texts).finish();
    result.valid = chosen;
    return result;
  }

  variant::Rows all;
  Mask rows;
};

Array run_variant_path(const BoundExpr& self, const Frame& frame) {
  const EncodedValues values(run_extraction(self, frame), frame.wanted);
  variant::ArrayBuilder out;
  for (std::size_t row = 0; row < frame.size(); ++row) {
    if (values.rows.has(row)) out.add_normalized(values[row], values.all.keys(row));
    values.rows.has(row) ? out.end_row() : out.add_null();
  }
  return std::move(out).finish();
}

/// Casts values of a leaf to the node's type. Those that do not convert become null.
Vector try_casting(const BoundExpr& self, const Field& leaf, const Array& values) {
  if (leaf.type == self.type()) return to_vector(values);
  const sql::ExprNode& source = *self.source;
  BoundPtr converted;
  try {
    converted = cast(source, make_column(source, {{leaf}}, {0}), self.field, Failure::GivesNull);
  } catch (const InvalidArgument&) {
    return Vector::of_nulls(self.lane(), values.size());
  }
  return Program(converted).run({&values, 1}, values.size());
}

/// Casts the values of each kind together.
void cast_encoded(const BoundExpr& self, const EncodedValues& values, Blend& result) {
  using enum variant::Kind;
  std::map<std::pair<variant::Kind, std::int32_t>, Mask> kinds;
  values.rows.for_each([&](std::size_t row) {
    const variant::Value value = values[row];
    variant::Kind kind = value.kind() == False ? True : value.kind();
    kind = is_integer(kind) ? Int64 : is_decimal(kind) ? Decimal16 : kind;
    kinds.try_emplace({kind, value.scale()}, values.rows.size(), false).first->second.add(row);
  });
  for (const auto& [kind, rows] : kinds) {
    if (is_container(kind.first)) {
      if (self.id() == TypeId::String) result.take(values.as_json(rows), rows);
      continue;
    }
    const Field leaf = variant::leaf_for(kind.first, kind.second);
    variant::LeafBuilder typed(std::make_shared<const Type>(leaf.type));
    for (std::size_t row = 0; row < rows.size(); ++row) {
      rows.has(row) ? void(typed.add(values[row])) : typed.add_null();
    }
    result.take(try_casting(self, leaf, std::move(typed).finish()), rows);
  }
}

[[noreturn]] void refuse_cast(const BoundExpr& self, std::string_view json) {
  sql::fail_at(self.source->location,
               "cannot cast the Variant {} to {} in {}; TRY_CAST makes such values null",
               clipped(json), to_string(self.type()), clipped(sql::sql_text(*self.source), 200));
}

Vector run_variant_cast(const BoundExpr& self, const Frame& frame, Failure failure) {
  const Array extracted = run_extraction(self, frame);
  const Array typed = extracted.child(2);
  const Mask is_typed = validity(typed);
  const EncodedValues encoded(extracted, frame.wanted - is_typed);
  Vector result = try_casting(self, {.type = typed.type()}, typed);
  if (!encoded.rows.is_empty()) {
    Blend blend(self.lane(), frame.size());
    blend.take(result, is_typed);
    cast_encoded(self, encoded, blend);
    result = std::move(blend).finish();
  }
  if (failure == Failure::GivesNull) return result;
  (((is_typed & frame.wanted) | encoded.rows) - result.valid).for_each([&](std::size_t row) {
    // A `typed_value` has the target's type, or is an Int64 that may not fit a narrower integer.
    if (is_typed.has(row)) refuse_cast(self, std::to_string(typed.values<std::int64_t>()[row]));
    TextBuffer json;
    text::put_json(encoded[row], encoded.all.keys(row), json);
    refuse_cast(self, json.text());
  });
  return result;
}

/// A value of another kind than the leaf's becomes the second operand, unless it is a decimal that
/// equals an integer.
Vector run_variant_beside(const BoundExpr& self, const Frame& frame) {
  const Array extracted = run_extraction(self, frame);
  Vector typed = to_vector(extracted.child(2));
  const EncodedValues encoded(extracted, frame.wanted - typed.valid);
  if (encoded.rows.is_empty()) return typed;
  Vector others = self.operand(1).run(frame);
  if (self.id() == TypeId::Int64) {
    others.values = tabulate<std::int64_t>(encoded.rows, [&](std::size_t row) {
                      const variant::Value value = encoded[row];
                      if (!is_decimal(value.kind())) return others.as<std::int64_t>()[row];
                      const Int128 unit = power_of_ten(value.scale());
                      const auto whole = static_cast<std::int64_t>(value.unscaled() / unit);
                      const bool is_exact =
                          value.unscaled() % unit == 0 && value.unscaled() / unit == whole;
                      return is_exact ? whole : others.as<std::int64_t>()[row];
                    }).values;
  }
  Blend blend(self.lane(), frame.size());
  blend.take(typed, typed.valid);
  blend.take(others, encoded.rows);
  return std::move(blend).finish();
}

/// Returns a T that is none of the constants, if all of those are of T or null and there is one.
template <class T>
std::optional<Value> value_unlike(std::span<const Value* const> constants) {
  std::set<T> taken;
  for (const Value* constant : constants) {
    if (const T* value = std::get_if<T>(&constant->variant())) {
      taken.insert(*value);
    } else if (sql::family_of(*constant) != sql::Family::Null) {
      return std::nullopt;
    }
  }
  if constexpr (std::is_same_v<T, bool>) {
    return taken.size() == 2 ? std::nullopt : std::optional<Value>(!taken.contains(true));
  } else {
    T other{};
    while (taken.contains(other)) other += '\1';
    return other;
  }
}

/// Returns what DuckDB calls the value's type.
std::string name_of_kind(const variant::Value& value, const variant::Keys& keys) {
  constexpr auto kNames = std::to_array<std::string_view>({"VARIANT_NULL",
                                                           "BOOL_TRUE",
                                                           "BOOL_FALSE",
                                                           "INT8",
                                                           "INT16",
                                                           "INT32",
                                                           "INT64",
                                                           "DOUBLE",
                                                           "",
                                                           "",
                                                           "",
                                                           "DATE",
                                                           "TIMESTAMP_MICROS_TZ",
                                                           "TIMESTAMP_MICROS",
                                                           "FLOAT",
                                                           "BLOB",
                                                           "VARCHAR",
                                                           "TIME_MICROS",
                                                           "TIMESTAMP_NANOS_TZ",
                                                           "TIMESTAMP_NANOS",
                                                           "UUID"});
  if (is_decimal(value.kind())) {
    std::int32_t digits = 1;
    for (Int128 rest = value.unscaled() / 10; rest != 0; rest /= 10) ++digits;
    return fmt::format("DECIMAL({}, {})", std::max(digits, value.scale()), value.scale());
  }
  if (value.kind() == variant::Kind::Array) return fmt::format("ARRAY({})", value.size());
  if (value.kind() != variant::Kind::Object) {
    return std::string(kNames[static_cast<std::size_t>(value.kind())]);
  }
  variant::validate(value, keys);
  std::string text = "OBJECT(";
  for (std::uint32_t position = 0; position < value.size(); ++position) {
    text.append(position == 0 ? "" : ", ").append(keys[value.key_id(position)]);
  }
  return text + ')';
}

const BoundPtr& variant_argument(const Site& site) {
  if (!is_variant(*site[0])) site.refuse(0, "a Variant");
  return site[0];
}

BoundPtr bind_variant_typeof(const Site& site) {
  BoundExpr node = extracting(site.node, variant_argument(site), {.type = {.id = TypeId::String}});
  node.body = [](const BoundExpr& self, const Frame& frame) {
    const EncodedValues values(run_extraction(self, frame), frame.wanted);
    TextBuilder names(frame.size());
    frame.wanted.for_each([&](std::size_t row) {
      names.set(row, values.rows.has(row) ? name_of_kind(values[row], values.all.keys(row))
                                          : "VARIANT_NULL");
    });
    Vector result = std::move(names).finish();
    result.valid = Mask(frame.size(), true);
    return result;
  };
  return make_bound(std::move(node));
}

BoundPtr bind_variant_normalize(const Site& site) {
  return variant_path(site.node, variant_argument(site));
}

constexpr auto kVariantFunctions = std::to_array<Function>({
    of_nested("variant_extract", 2, bind_variant_subscript),
    of_nested("variant_normalize", 1, bind_variant_normalize),
    of_nested("variant_typeof", 1, bind_variant_typeof),
});

}  // namespace

std::span<const Function> variant_functions() { return kVariantFunctions; }

bool is_variant(const BoundExpr& value) { return variant::is_variant(value.field); }

BoundPtr variant_path(const sql::ExprNode& source, const BoundPtr& value,
                      std::span<const variant::Step> steps) {
  BoundExpr node = extracting(source, value, variant::unshredded_field(), {}, steps);
  node.array_body = run_variant_path;
  node.body = [](const BoundExpr& self, const Frame& frame) {
    return Vector{.valid = EncodedValues(run_extraction(self, frame), frame.wanted).rows};
  };
  return make_bound(std::move(node));
}

BoundPtr bind_variant_subscript(const Site& site) {
  const BoundPtr& value = variant_argument(site);
  variant::Step step;
  if (const std::optional<std::int64_t> position = constant_integer(*site[1])) {
    if (*position < 1 || *position > UINT32_MAX) {
      sql::fail_at(site.node.operand(1).location,
                   "the elements of a Variant are counted from 1, and have no position {}",
                   *position);
    }
    step.index = *position - 1;
  } else if (site[1]->id() == TypeId::String && site[1]->constant && !site[1]->is_always_null()) {
    step.key = *site.constant_text(1);
  } else {
    sql::fail_at<Unsupported>(site.node.operand(1).location,
                              "a Variant's key or position must be a constant string or integer");
  }
  return variant_path(site.node, value, {&step, 1});
}

BoundPtr variant_as_json(const sql::ExprNode& source, const BoundPtr& value) {
  BoundExpr node = extracting(source, value, json_field());
  node.body = [](const BoundExpr& self, const Frame& frame) {
    const EncodedValues values(run_extraction(self, frame), frame.wanted);
    return values.as_json(values.rows);
  };
  return make_bound(std::move(node));
}

// Integers of every width are extracted as Int64, which is how they are mostly shredded.
BoundPtr cast_from_variant(const sql::ExprNode& source, const BoundPtr& value, const Field& target,
                           Failure failure) {
  const Type leaf = is_integer(target.type.id) ? Type{.id = TypeId::Int64} : target.type;
  if (!variant::kind_of(leaf)) {
    sql::fail_at(source.location, "cannot cast a Variant to {}", to_string(leaf));
  }
  BoundExpr node = extracting(source, value, target, leaf);
  node.body = [failure](const BoundExpr& self, const Frame& frame) {
    return run_variant_cast(self, frame, failure);
  };
  // Every Variant has a text.
  node.may_fail = failure == Failure::Throws && leaf.id != TypeId::String;
  return make_bound(std::move(node));
}

BoundPtr variant_beside(const sql::ExprNode& source, const BoundPtr& value,
                        std::span<const Value* const> constants) {
  Field field{.type = {.id = TypeId::String}};
  std::optional<Value> other = value_unlike<std::string>(constants);
  if (!other) {
    field.type.id = TypeId::Int64;
    other = value_unlike<std::int64_t>(constants);
  }
  if (!other) {
    field.type.id = TypeId::Boolean;
    other = value_unlike<bool>(constants);
  }
  if (!other) require_flat(*value);
  BoundExpr node = extracting(*value->source, value, field, field.type);
  node.operands.push_back(make_constant(source, *other, field));
  node.body = run_variant_beside;
  return make_bound(std::move(node));
}

}  // namespace lamella::internal::expr
