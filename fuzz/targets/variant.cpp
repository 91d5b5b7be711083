// A Variant, through every conversion that it has.
#include <algorithm>
#include <array>
#include <memory>
#include <string>

#include "arrow/combine.h"
#include "lamella/build.h"
#include "targets/targets.h"
#include "text/variant_json.h"
#include "variant/sample.h"
#include "variant/shred.h"
#include "variant/type.h"
#include "variant/unshred.h"

namespace lamella::fuzz {
namespace {

namespace variant = internal::variant;

Array one_variant(std::string_view metadata, std::string_view value) {
  const auto binary = [](std::string_view bytes) {
    return array_of(std::array{std::string(bytes)}, Type{.id = TypeId::Binary});
  };
  ArrayData data{.type = variant::unshredded_type(), .length = 1};
  data.children = {binary(metadata), binary(value)};
  return make_array(std::move(data));
}

/// Returns the normal form of the first row.
std::string normal_bytes(const Array& variants) {
  const Array normal = variant::normalized(variant::unshredded_field(), variants);
  return std::string(normal.child(0).bytes(0)).append(normal.child(1).bytes(0));
}

}  // namespace

void fuzz_variant(Choices& /*choices*/, Bytes data) {
  if (data.empty()) return;
  const std::string_view metadata = as_text(data).substr(1, data[0]);
  const std::string_view encoded = as_text(data).substr(1 + metadata.size());
  const Array given = one_variant(metadata, encoded);
  const variant::Keys keys(metadata);
  const variant::Value value(encoded);

  TextBuffer json;
  const bool is_printed = attempt([&] {
                            internal::text::put_json(value, keys, json);
                            return true;
                          }).has_value();
  const variant::Extraction path{{variant::Step{"a"}, variant::Step{.index = 1}},
                                 Type{.id = TypeId::String}};
  const auto found =
      attempt([&] { return variant::extract(given, path.steps, path.result_type()); });
  variant::Sample sample;
  const auto shredded = attempt([&] {
    sample.add(given);
    const std::optional<Type> type = sample.shredded_type();
    return type ? variant::shred(given, std::make_shared<const Type>(*type)) : given;
  });

  variant::validate(value, keys);
  expect(is_printed && found && shredded, "a valid Variant can be printed, followed and shredded");
  const auto restored = attempt([&] { return normal_bytes(variant::unshred(*shredded, true)); });
  expect(restored == normal_bytes(given), "unshredding restores the value", json.text());
  const Array again = variant::extract(*shredded, path.steps, path.result_type());
  expect(again.child(2).bytes(0) == found->child(2).bytes(0) &&
             again.child(1).is_null(0) == found->child(1).is_null(0),
         "a path leads to the same value after shredding", json.text());
}

}  // namespace lamella::fuzz
