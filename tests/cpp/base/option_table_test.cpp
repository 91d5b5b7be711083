#include "lamella/option_table.h"

#include <gtest/gtest.h>

#include <cstddef>
#include <cstdlib>

namespace lamella {
namespace {

struct AnyMember {
  template <class T>
  operator T() const {
    std::abort();
  }
};

/// Counts an aggregate's members, as the most initializers that it takes.
template <class Aggregate, class... Members>
constexpr std::size_t member_count() {
  if constexpr (requires { Aggregate{Members()..., AnyMember()}; }) {
    return member_count<Aggregate, Members..., AnyMember>();
  }
  return sizeof...(Members);
}

TEST(OptionTable, HasEveryMemberButCallbacksAndNestedAggregates) {
  // ReadOptions also has interrupted, progress, warn, input, storage_options, limits, keys, and
  // aad_prefix, which holds bytes and not text.
  EXPECT_EQ(option_table(ReadOptions()).size() + 8, member_count<ReadOptions>());
  // WriteOptions also has interrupted, storage_options, keys and encrypt.
  EXPECT_EQ(option_table(WriteOptions()).size() + 4, member_count<WriteOptions>());
  // InputOptions also has read.
  EXPECT_EQ(option_table(InputOptions()).size() + 1, member_count<InputOptions>());
  // StorageOptions also has credentials.
  EXPECT_EQ(option_table(StorageOptions()).size() + 1, member_count<StorageOptions>());
  EXPECT_EQ(option_table(Limits()).size(), member_count<Limits>());
}

/// Returns a value of the option's kind that is not `usual`.
OptionValue other_value(const OptionInfo& option, const OptionValue& usual) {
  switch (option.kind) {
    case OptionKind::Switch: return usual != OptionValue(true);
    case OptionKind::Integer:
    case OptionKind::Size:
      if (option.least < 0 || std::holds_alternative<std::int64_t>(usual)) return std::int64_t{2};
      return std::uint64_t{2};
    case OptionKind::Seconds: return 0.5;
    case OptionKind::Character:
    case OptionKind::Text:
    case OptionKind::Path: return "x";
    case OptionKind::Choice:
      return std::string(option.choices[usual == OptionValue(std::string(option.choices[0]))]);
    case OptionKind::Choices:
    case OptionKind::ColumnNames:
    case OptionKind::Texts: return std::vector<std::string>{"bloom"};
    case OptionKind::Headers:
    case OptionKind::TypeNames:
    case OptionKind::ColumnChoice: return std::map<std::string, std::string>{{"a", "rle"}};
    case OptionKind::KeyValues: return Metadata{{"a", "b"}};
    case OptionKind::Types: return std::map<std::string, Type>{{"a", Type()}};
    case OptionKind::TableSchema: break;
  }
  return Schema();
}

template <class Options>
void expect_a_member_each() {
  const Options defaults;
  for (const Option<Options>& changed : option_table(defaults)) {
    Options options;
    const OptionValue value = other_value(changed, changed.get(defaults));
    set_option(options, changed.name, value);
    for (const Option<Options>& option : option_table(defaults)) {
      EXPECT_TRUE(option.get(options) == (&option == &changed ? value : option.get(defaults)))
          << option.name << " after setting " << changed.name;
    }
  }
}

TEST(OptionTable, GivesEachOptionAMemberOfItsOwnAndOfItsKind) {
  expect_a_member_each<ReadOptions>();
  expect_a_member_each<WriteOptions>();
  expect_a_member_each<InputOptions>();
  expect_a_member_each<StorageOptions>();
  expect_a_member_each<Limits>();
}

TEST(OptionTable, SetsMembersByName) {
  WriteOptions options{.page_bytes = 100};
  set_option(options, "compression", "snappy");
  set_option(options, "timestamp_unit", "ms");
  set_option(options, "compression_level", -3);
  set_option(options, "threads", 4);
  set_option(options, "page_bytes", std::monostate());
  EXPECT_EQ(options.compression, Compression::Snappy);
  EXPECT_EQ(options.timestamp_unit, TimeUnit::Milli);
  EXPECT_EQ(options.compression_level, -3);
  EXPECT_EQ(options.threads, 4U);
  EXPECT_FALSE(options.page_bytes);
}

TEST(OptionTable, RefusesWhatAMemberCannotHold) {
  const auto error_of = [](std::string_view name, const OptionValue& value) -> std::string {
    try {
      WriteOptions options;
      set_option(options, name, value);
      return "";
    } catch (const InvalidArgument& error) {
      return error.what();
    }
  };
  EXPECT_EQ(error_of("thread", 1), "unknown option \"thread\"");
  EXPECT_EQ(error_of("threads", -1), "threads: -1 is out of range");
  EXPECT_EQ(error_of("threads", "4"), "threads: the value is of the wrong kind");
  EXPECT_EQ(error_of("threads", std::monostate()), "threads: the value is of the wrong kind");
  EXPECT_EQ(error_of("compression", "lzo"), "compression: the value is not one of the choices");
}

}  // namespace
}  // namespace lamella
