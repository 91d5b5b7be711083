#include "variant/extraction.h"

#include <fmt/core.h>

#include "variant/type.h"

namespace lamella::internal::variant {

std::shared_ptr<const Type> Extraction::result_type() const {
  Type type = *unshredded_type();
  for (Field& field : type.children) field.nullable = true;
  if (leaf) type.children.push_back({kTypedName, *leaf});
  return std::make_shared<const Type>(std::move(type));
}

std::string Extraction::label() const {
  std::string text = "$";
  for (const Step& step : steps) {
    text += step.index ? fmt::format("[{}]", *step.index)
                       : fmt::format(".{}:{}", step.key.size(), step.key);
  }
  return leaf ? text + ' ' + to_string(*leaf) : text;
}

Type extracts_type(std::span<const Extraction> extractions) {
  Type type{.id = TypeId::Struct};
  for (const Extraction& each : extractions) {
    type.children.push_back({each.label(), *each.result_type()});
  }
  return type;
}

}  // namespace lamella::internal::variant
