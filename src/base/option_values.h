// Converts between the members of the options aggregates and OptionValue.
#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <optional>
#include <type_traits>
#include <utility>

#include "base/fail.h"
#include "lamella/option_table.h"

namespace lamella::option_values {

using TextMap = std::map<std::string, std::string>;

constexpr auto names(auto... texts) { return std::array{std::string_view(texts)...}; }

// Each of these returns the names of an enumeration's members, in their order.
constexpr auto names_of(Strings) { return names("plain", "view", "dictionary"); }
constexpr auto names_of(Strategy) { return names("auto", "pipelined", "parallel", "eager"); }
constexpr auto names_of(SelectionForm) { return names("auto", "runs", "bitmap"); }
constexpr auto names_of(Pruning) {
  return names("statistics", "bloom", "page_index", "dictionary");
}
constexpr auto names_of(TimeUnit) { return names("s", "ms", "us", "ns"); }
constexpr auto names_of(LegacyCalendar) { return names("error", "rebase", "ignore", "auto"); }
constexpr auto names_of(TableFormat) { return names("auto", "none"); }
constexpr auto names_of(Addressing) { return names("auto", "path", "virtual"); }
constexpr auto names_of(Compression) {
  return names("none", "snappy", "gzip", "lz4", "brotli", "zstd", "auto");
}
constexpr auto names_of(WriteStrategy) { return names("single_pass", "two_pass"); }
constexpr auto names_of(WriteMode) {
  return names("create", "append", "replace_partitions", "overwrite");
}
constexpr auto names_of(Encodings) { return names("compatible", "modern"); }
constexpr auto names_of(ColumnEncoding) {
  return names("plain", "dictionary", "rle", "delta_binary_packed", "delta_length_byte_array",
               "delta_byte_array", "byte_stream_split", "alp");
}
constexpr auto names_of(FloatOrder) { return names("type", "total"); }
constexpr auto names_of(FileFormat) {
  return names("parquet", "csv", "tsv", "jsonl", "json", "arrow", "feather");
}
constexpr auto names_of(DateOrder) { return names("dmy", "mdy", "ymd"); }

/// GCC would export each instance, since its argument is a public type.
template <class Enum>
[[gnu::visibility("hidden")]] inline constexpr auto kNames = names_of(Enum());

template <class Enum>
std::string name_of(Enum member) {
  const auto position = static_cast<std::size_t>(member);
  if (position >= kNames<Enum>.size()) fail<InvalidArgument>("unknown enumerator {}", position);
  return std::string(kNames<Enum>[position]);
}

template <class Enum>
Enum named(std::string_view name) {
  const auto found = std::ranges::find(kNames<Enum>, name);
  if (found == kNames<Enum>.end()) fail<InvalidArgument>("the value is not one of the choices");
  return static_cast<Enum>(found - kNames<Enum>.begin());
}

template <class T>
const T& held(const OptionValue& value) {
  if (!std::holds_alternative<T>(value)) fail<InvalidArgument>("the value is of the wrong kind");
  return std::get<T>(value);
}

template <class T>
T narrowed(std::integral auto number) {
  if (!std::in_range<T>(number)) fail<InvalidArgument>("{} is out of range", number);
  return static_cast<T>(number);
}

template <class T>
OptionValue to_value(const T& member) {
  if constexpr (std::is_enum_v<T>) {
    return name_of(member);
  } else if constexpr (std::same_as<T, char>) {
    return std::string(1, member);
  } else if constexpr (std::unsigned_integral<T> && !std::same_as<T, bool>) {
    return std::uint64_t{member};
  } else if constexpr (std::same_as<T, std::vector<Pruning>>) {
    std::vector<std::string> stages(member.size());
    std::ranges::transform(member, stages.begin(), name_of<Pruning>);
    return stages;
  } else if constexpr (std::same_as<T, decltype(WriteOptions::encodings)>) {
    if (const auto* all = std::get_if<Encodings>(&member)) return name_of(*all);
    TextMap encodings;
    for (const auto& [column, encoding] : std::get<ColumnEncodings>(member))
      encodings[column] = name_of(encoding);
    return encodings;
  } else {
    return member;
  }
}

template <class T>
OptionValue to_value(const std::optional<T>& member) {
  return member ? to_value(*member) : OptionValue();
}

template <class T>
T from_value(const OptionValue& value) {
  if constexpr (std::is_enum_v<T>) {
    return named<T>(held<std::string>(value));
  } else if constexpr (std::same_as<T, char>) {
    if (held<std::string>(value).size() != 1) fail<InvalidArgument>("the value is not one byte");
    return held<std::string>(value)[0];
  } else if constexpr (std::integral<T> && !std::same_as<T, bool>) {
    const auto* number = std::get_if<std::int64_t>(&value);
    return number != nullptr ? narrowed<T>(*number) : narrowed<T>(held<std::uint64_t>(value));
  } else if constexpr (std::same_as<T, std::vector<Pruning>>) {
    const auto& given = held<std::vector<std::string>>(value);
    T stages(given.size());
    std::ranges::transform(given, stages.begin(), named<Pruning>);
    return stages;
  } else if constexpr (std::same_as<T, decltype(WriteOptions::encodings)>) {
    if (const auto* all = std::get_if<std::string>(&value)) return named<Encodings>(*all);
    ColumnEncodings encodings;
    for (const auto& [column, name] : held<TextMap>(value))
      encodings[column] = named<ColumnEncoding>(name);
    return encodings;
  } else if constexpr (requires(T member) { member.has_value(); }) {
    if (std::holds_alternative<std::monostate>(value)) return std::nullopt;
    return from_value<typename T::value_type>(value);
  } else {
    return held<T>(value);
  }
}

}  // namespace lamella::option_values
