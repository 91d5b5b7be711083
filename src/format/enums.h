// The enumerations of the Parquet format, by their stored numbers. A file may hold any other.
#pragma once

#include <cstdint>
#include <string_view>

namespace lamella::internal::format {

/// These bytes start and end a file.
inline constexpr std::string_view kParquetMagic = "PAR1";
/// Takes the place of `kParquetMagic` in a file whose footer is encrypted.
inline constexpr std::string_view kEncryptedMagic = "PARE";

constexpr bool is_magic(std::string_view bytes) {
  return bytes == kParquetMagic || bytes == kEncryptedMagic;
}

enum class PhysicalType : std::int32_t {
  Boolean = 0,
  Int32 = 1,
  Int64 = 2,
  Int96 = 3,
  Float = 4,
  Double = 5,
  ByteArray = 6,
  FixedLenByteArray = 7,
};

enum class Repetition : std::int32_t { Required = 0, Optional = 1, Repeated = 2 };

enum class ConvertedType : std::int32_t {
  Utf8 = 0,
  Map = 1,
  MapKeyValue = 2,
  List = 3,
  Enum = 4,
  Decimal = 5,
  Date = 6,
  TimeMillis = 7,
  TimeMicros = 8,
  TimestampMillis = 9,
  TimestampMicros = 10,
  Uint8 = 11,
  Uint16 = 12,
  Uint32 = 13,
  Uint64 = 14,
  Int8 = 15,
  Int16 = 16,
  Int32 = 17,
  Int64 = 18,
  Json = 19,
  Bson = 20,
  Interval = 21,
  /// Not in the specification: old parquet-cpp gave it to columns of Arrow's null type.
  Null = 24,
};

/// The members of the LogicalType union, by field id. None and Interval have no member there.
enum class LogicalKind : std::int32_t {
  None = 0,
  String = 1,
  Map = 2,
  List = 3,
  Enum = 4,
  Decimal = 5,
  Date = 6,
  Time = 7,
  Timestamp = 8,
  Interval = 9,
  Integer = 10,
  Null = 11,
  Json = 12,
  Bson = 13,
  Uuid = 14,
  Float16 = 15,
  Variant = 16,
  Geometry = 17,
  Geography = 18,
  File = 19,
};

enum class Encoding : std::int32_t {
  Plain = 0,
  PlainDictionary = 2,
  Rle = 3,
  BitPacked = 4,
  DeltaBinaryPacked = 5,
  DeltaLengthByteArray = 6,
  DeltaByteArray = 7,
  RleDictionary = 8,
  ByteStreamSplit = 9,
  Alp = 10,
};

constexpr bool is_dictionary_encoding(Encoding encoding) {
  return encoding == Encoding::PlainDictionary || encoding == Encoding::RleDictionary;
}

/// Returns whether the encoding can hold values of the type. It is false for deprecated and
/// unknown encodings.
constexpr bool can_encode(Encoding encoding, PhysicalType type) {
  using enum PhysicalType;
  switch (encoding) {
    case Encoding::Plain: return true;
    case Encoding::RleDictionary: return type != Boolean;
    case Encoding::Rle: return type == Boolean;
    case Encoding::DeltaBinaryPacked: return type == Int32 || type == Int64;
    case Encoding::DeltaLengthByteArray: return type == ByteArray;
    case Encoding::DeltaByteArray: return type == ByteArray || type == FixedLenByteArray;
    case Encoding::ByteStreamSplit: return type != Boolean && type != ByteArray;
    case Encoding::Alp: return type == Float || type == Double;
    default: return false;
  }
}

enum class PageType : std::int32_t { Data = 0, Index = 1, Dictionary = 2, DataV2 = 3 };

enum class BoundaryOrder : std::int32_t { Unordered = 0, Ascending = 1, Descending = 2 };

/// The members of the ColumnOrder union, by field id.
enum class ColumnOrder : std::int32_t {
  Undefined = 0,
  TypeDefined = 1,
  Ieee754Total = 2,
  Int96Timestamp = 3,
};

/// The types of Thrift's compact protocol.
enum class ThriftType : std::uint8_t {
  Stop = 0,
  True = 1,
  False = 2,
  Byte = 3,
  I16 = 4,
  I32 = 5,
  I64 = 6,
  Double = 7,
  Binary = 8,
  List = 9,
  Set = 10,
  Map = 11,
  Struct = 12,
  Uuid = 13,
};

}  // namespace lamella::internal::format
