// A value is a name, which may be followed by a space and a number, and then by a space and a CRS
// or a time zone.
#include "format/carried_annotation.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "arrow/type_traits.h"
#include "format/leaf_type.h"

namespace lamella::internal::format {
namespace {

struct CarriedKind {
  std::string_view name;
  LogicalKind kind;
  bool is_converted_only = false;
};

constexpr std::string_view kInt96Name = "INT96";
constexpr auto kCarriedKinds = std::to_array<CarriedKind>({
    {"ENUM", LogicalKind::Enum},
    {"BSON", LogicalKind::Bson},
    {"INTERVAL", LogicalKind::Interval},
    {"TIME_UTC", LogicalKind::Time},
    {"CONVERTED_TIME", LogicalKind::Time, true},
    {"CONVERTED_TIMESTAMP", LogicalKind::Timestamp, true},
    {"VARIANT", LogicalKind::Variant},
    {"GEOMETRY", LogicalKind::Geometry},
    {"GEOGRAPHY", LogicalKind::Geography},
    {"FILE", LogicalKind::File},
});

/// Removes the first word of the text and the space after it, and returns the word.
std::string_view take_first_word(std::string_view& text) {
  const std::string_view word = text.substr(0, text.find(' '));
  text.remove_prefix(std::min(text.size(), word.size() + 1));
  return word;
}

}  // namespace

std::string int96_annotation(const Type& hint) {
  return fmt::format("{} {} {}", kInt96Name, static_cast<int>(hint.unit), hint.timezone);
}

std::optional<std::string> annotation_to_carry(const SchemaElement& element) {
  if (element.type == PhysicalType::Int96) return int96_annotation({.unit = TimeUnit::Nano});
  const LogicalType& logical = element.logical;
  const auto* carried = std::ranges::find_if(kCarriedKinds, [&](const CarriedKind& candidate) {
    return candidate.kind == logical.kind &&
           candidate.is_converted_only == logical.is_converted_only;
  });
  if (carried == kCarriedKinds.end()) return std::nullopt;
  switch (logical.kind) {
    case LogicalKind::Time:
      if (!logical.adjusted_to_utc) return std::nullopt;
      break;
    case LogicalKind::Variant: return fmt::format("{} {}", carried->name, logical.version);
    case LogicalKind::Geometry:
    case LogicalKind::Geography:
      return fmt::format("{} {} {}", carried->name, logical.edge_algorithm, logical.crs);
    default: break;
  }
  return std::string(carried->name);
}

std::optional<CarriedAnnotation> carried_annotation(const Metadata& metadata) {
  std::string_view text = find_value(metadata, kAnnotationKey).value_or("");
  const std::string_view name = take_first_word(text);
  if (name == kUnannotated) return CarriedAnnotation();
  const std::string_view digits = take_first_word(text);
  std::int32_t number = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), number);
  if (name == kInt96Name) {
    const auto unit =
        static_cast<TimeUnit>(std::clamp(number, 0, static_cast<int>(TimeUnit::Nano)));
    return {
        {.int96_hint = Type{.id = TypeId::Timestamp, .unit = unit, .timezone = std::string(text)}}};
  }
  const auto* carried = std::ranges::find(kCarriedKinds, name, &CarriedKind::name);
  if (carried == kCarriedKinds.end()) return std::nullopt;

  LogicalType logical{.kind = carried->kind, .is_converted_only = carried->is_converted_only};
  (logical.kind == LogicalKind::Variant ? logical.version : logical.edge_algorithm) = number;
  logical.crs = text;
  return {{std::move(logical)}};
}

Metadata metadata_of_result(const Field& field) {
  Metadata kept = metadata_of_values(field);
  for (const auto& [key, value] : field.metadata) {
    if (key == kMixedZonesKey ||
        (key == kAnnotationKey && (value.starts_with(kInt96Name) || value == "FILE"))) {
      kept.emplace_back(key, value);
    }
  }
  if (is_json(field)) kept.emplace_back(kAnnotationKey, kComputedJson);
  if (find_value(field.metadata, kExtensionNameKey) == kVariantExtension) {
    return extension_metadata({.kind = LogicalKind::Variant}, {});
  }
  return kept;
}

bool is_json(const Field& field) {
  return is_text(value_type(field.type).id) &&
         (find_value(field.metadata, kExtensionNameKey) == kJsonExtension ||
          find_value(field.metadata, kAnnotationKey) == kComputedJson);
}

}  // namespace lamella::internal::format
