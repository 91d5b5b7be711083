// The Parquet types of Arrow's flat types.

#include <algorithm>

#include "arrow/type_traits.h"
#include "base/calendar.h"
#include "base/fail.h"
#include "base/int256.h"
#include "format/geo_metadata.h"
#include "format/leaf_type.h"
#include "write/write_plan.h"

namespace lamella::internal::write {
namespace {

LeafStorage integer_storage(std::size_t width, format::LogicalType logical = {}) {
  return {.type = width <= 4 ? format::PhysicalType::Int32 : format::PhysicalType::Int64,
          .width = std::max<std::size_t>(width, 4),
          .logical = std::move(logical)};
}

LeafStorage fixed_storage(std::size_t width, format::LogicalType logical) {
  return {format::PhysicalType::FixedLenByteArray, width, std::move(logical)};
}

LeafStorage for_integer(const Type& type) {
  const std::size_t width = slot_width(type);
  const bool is_signed = is_signed_integer(type.id);
  if (is_signed && width >= 4) return integer_storage(width);
  return integer_storage(width, {.kind = format::LogicalKind::Integer,
                                 .bit_width = static_cast<std::int32_t>(8 * width),
                                 .is_signed = is_signed});
}

/// The narrowest form, as integers encode and compare faster than byte arrays.
LeafStorage for_decimal(const Type& type) {
  const auto holds_precision = [&](std::size_t width) {
    return Int256::power_of_ten(type.precision) <= Int256::max(width);
  };
  if (type.precision < 1 || type.precision > 76 || !holds_precision(slot_width(type)) ||
      type.scale < 0 || type.scale > type.precision) {
    fail<Unsupported>("Parquet cannot hold {}: the scale must be from 0 to a valid precision",
                      to_string(type));
  }
  std::size_t width = 1;
  while (!holds_precision(width)) ++width;
  const format::LogicalType logical{format::LogicalKind::Decimal, type.precision, type.scale};
  if (width <= 8) return integer_storage(width <= 4 ? 4 : 8, logical);
  return fixed_storage(width, logical);
}

LeafStorage for_time(Type& type, format::LogicalKind kind, std::optional<TimeUnit> wanted_unit) {
  if (kind == format::LogicalKind::Time &&
      (type.id == TypeId::Time32) != (type.unit <= TimeUnit::Milli)) {
    fail<Unsupported>("{} is not a valid type", to_string(type));
  }
  const std::int64_t from = ticks_per_second(type.unit);
  type.unit = wanted_unit.value_or(std::max(type.unit, TimeUnit::Milli));
  const std::int64_t to = ticks_per_second(type.unit);
  LeafStorage storage =
      integer_storage(slot_width(type),
                      {.kind = kind, .unit = type.unit, .adjusted_to_utc = !type.timezone.empty()});
  storage.multiplier = std::max<std::int64_t>(1, to / from);
  storage.divisor = std::max<std::int64_t>(1, from / to);
  return storage;
}

LeafStorage for_date(Type& type) {
  LeafStorage storage = integer_storage(4, {.kind = format::LogicalKind::Date});
  if (type.id == TypeId::Date64) storage.divisor = kSecondsPerDay * 1000;
  type.id = TypeId::Date32;
  return storage;
}

LeafStorage for_byte_array(TypeId id, std::string_view extension, const Metadata& metadata) {
  LeafStorage storage{format::PhysicalType::ByteArray, 0};
  if (is_text(id)) {
    storage.logical.kind = extension == format::kJsonExtension ? format::LogicalKind::Json
                                                               : format::LogicalKind::String;
  } else if (extension == kWkbExtension) {
    storage.logical =
        format::geoarrow_logical_type(find_value(metadata, kExtensionMetadataKey).value_or(""));
  }
  return storage;
}

/// Changes the storage that the type implies to the one that the values had, if that holds them.
void restore_annotation(const format::CarriedAnnotation& carried, const Type& type,
                        bool is_unit_chosen, LeafStorage& storage) {
  format::LogicalType& logical = storage.logical;
  const auto annotate = [&](bool fits) {
    if (fits) logical = carried.logical;
  };
  const bool is_binary = is_string_like(type.id) && !is_text(type.id);
  switch (carried.logical.kind) {
    case format::LogicalKind::Enum: return annotate(is_text(type.id));
    case format::LogicalKind::Bson:
    case format::LogicalKind::Geometry:
    case format::LogicalKind::Geography: return annotate(is_binary);
    case format::LogicalKind::Interval:
      return annotate(type.id == TypeId::FixedBinary && type.fixed_size == 12);
    case format::LogicalKind::Time:
    case format::LogicalKind::Timestamp:
      if (logical.kind != carried.logical.kind) return;
      logical.adjusted_to_utc |= logical.kind == format::LogicalKind::Time;
      logical.is_converted_only = carried.logical.is_converted_only && logical.adjusted_to_utc &&
                                  logical.unit != TimeUnit::Nano;
      return;
    default: break;
  }
  if (!carried.int96_hint || type.id != TypeId::Timestamp) return;
  // INT96 holds instants. No 64-bit type means to every reader what it does, so it stays.
  logical.adjusted_to_utc = true;
  if (!is_unit_chosen) {
    storage = fixed_storage(12, {});
    storage.type = format::PhysicalType::Int96;
  }
}

LeafStorage implied_storage(Type& type, std::string_view extension, const Metadata& metadata,
                            std::optional<TimeUnit> timestamp_unit) {
  if (is_integer(type.id)) return for_integer(type);
  if (is_decimal(type.id)) return for_decimal(type);
  if (is_string_like(type.id)) return for_byte_array(type.id, extension, metadata);
  switch (type.id) {
    case TypeId::Null: return integer_storage(4, {.kind = format::LogicalKind::Null});
    case TypeId::Boolean: return {format::PhysicalType::Boolean, 1};
    case TypeId::Float16: return fixed_storage(2, {.kind = format::LogicalKind::Float16});
    case TypeId::Float32: return {format::PhysicalType::Float, 4};
    case TypeId::Float64: return {format::PhysicalType::Double, 8};
    case TypeId::Date32:
    case TypeId::Date64: return for_date(type);
    case TypeId::Time32:
    case TypeId::Time64: return for_time(type, format::LogicalKind::Time, std::nullopt);
    case TypeId::Timestamp: return for_time(type, format::LogicalKind::Timestamp, timestamp_unit);
    case TypeId::Duration: return integer_storage(8);
    case TypeId::FixedBinary: {
      if (type.fixed_size < 1) break;
      const bool is_uuid = extension == kUuidExtension && type.fixed_size == 16;
      return fixed_storage(type.fixed_size,
                           {is_uuid ? format::LogicalKind::Uuid : format::LogicalKind::None});
    }
    default: break;
  }
  fail<Unsupported>("Parquet cannot hold values of {} here", to_string(type));
}

}  // namespace

LeafStorage choose_storage(Type& type, const Metadata& metadata,
                           const std::optional<format::CarriedAnnotation>& carried,
                           std::optional<TimeUnit> timestamp_unit) {
  const bool is_unannotated = carried && carried->logical.kind == format::LogicalKind::None;
  const std::string_view extension =
      is_unannotated ? "" : find_value(metadata, kExtensionNameKey).value_or("");
  LeafStorage storage = implied_storage(type, extension, metadata, timestamp_unit);
  if (carried) restore_annotation(*carried, type, timestamp_unit.has_value(), storage);
  // A shortened bound would be neither JSON nor BSON.
  if (storage.logical.kind != format::LogicalKind::Json &&
      storage.logical.kind != format::LogicalKind::Bson) {
    storage.order =
        format::sort_order(storage.type, storage.logical, format::ColumnOrder::TypeDefined);
  }
  return storage;
}

}  // namespace lamella::internal::write
