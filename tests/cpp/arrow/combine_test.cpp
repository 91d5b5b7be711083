#include "arrow/combine.h"

#include <gtest/gtest.h>

#include <set>

#include "arrow/sample_arrays.h"

namespace lamella {
namespace {

using namespace samples;
using Rows = std::vector<std::string>;

/// Checks what `describe` cannot see: counts, the lengths of children, and slots under nulls.
void expect_well_formed(const Array& array, bool nullable = true) {
  const Type& type = array.type();
  std::size_t nulls = 0;
  for (std::size_t row = 0; row < array.size(); ++row) {
    nulls += array.is_null(row) ? 1 : 0;
    if (is_list_like(type.id)) {
      ASSERT_LE(array.elements(row).second, array.child().size());
    } else if (type.id == TypeId::Dictionary && !array.is_null(row)) {
      ASSERT_LT(array.dictionary_index(row), array.child().size());
    }
  }
  ASSERT_EQ(array.null_count(), nulls);
  ASSERT_TRUE(nullable || nulls == 0);
  for (std::size_t i = 0; i < type.children.size(); ++i) {
    ASSERT_TRUE(array.child(i).type() == type.children[i].type);
    expect_well_formed(array.child(i), type.children[i].nullable);
  }
}

std::vector<Array> random_arrays(const Type& type, std::mt19937& random) {
  std::vector<Array> arrays;
  for (std::size_t count = 1 + (random() % 3); count > 0; --count) {
    arrays.push_back(random_array(type, random() % 4 == 0 ? 0 : random() % 70, random));
  }
  return arrays;
}

std::shared_ptr<const Type> text_dictionary(TypeId index) {
  return std::make_shared<const Type>(dictionary_of({TypeId::String}, index));
}

/// The numbers from `first` as text.
Array numbered(int first, int count, TypeId id = TypeId::String, const std::string& prefix = "") {
  std::vector<std::optional<std::string>> values;
  for (int i = first; i < first + count; ++i) values.emplace_back(prefix + std::to_string(i));
  return strings(id, values);
}

TEST(Concatenate, keeps_the_rows_of_every_type) {
  for (const Type& type : all_types()) {
    for (unsigned seed = 0; seed < 6; ++seed) {
      SCOPED_TRACE(to_string(type) + ", seed " + std::to_string(seed));
      std::mt19937 random(seed);
      const std::vector<Array> arrays = random_arrays(type, random);
      Rows expected;
      for (const Array& array : arrays) {
        for (const std::string& row : describe(array)) expected.push_back(row);
      }
      const Array result = concatenate(arrays);
      expect_well_formed(result);
      ASSERT_EQ(describe(result), expected);
    }
  }
}

TEST(Take, picks_rows_and_nulls_of_every_type) {
  for (const Type& type : all_types()) {
    for (unsigned seed = 0; seed < 6; ++seed) {
      SCOPED_TRACE(to_string(type) + ", seed " + std::to_string(seed));
      std::mt19937 random(seed);
      const std::vector<Array> arrays = random_arrays(type, random);
      std::vector<RowRef> rows;
      Rows expected;
      for (std::size_t runs = random() % 40; runs > 0; --runs) {
        const auto from = static_cast<std::uint32_t>(random() % arrays.size());
        auto row = static_cast<std::uint32_t>(random() % (arrays[from].size() + 9));
        for (std::size_t count = 1 + (random() % 3); count > 0; --count, ++row) {
          const bool exists = row < arrays[from].size();
          rows.push_back({exists ? from : RowRef::kNull, row});
          expected.push_back(exists ? describe(arrays[from], row) : "null");
        }
      }
      const Array result = take(arrays, rows);
      expect_well_formed(result);
      ASSERT_EQ(describe(result), expected);
    }
  }
}

TEST(Take, makes_nulls_of_every_type_from_an_empty_array) {
  std::mt19937 random(1);
  for (const Type& type : all_types()) {
    SCOPED_TRACE(to_string(type));
    const Array none = take(std::vector{random_array(type, 0, random)}, {});
    const Array nulls = take({&none, 1}, std::vector<RowRef>(3, {RowRef::kNull, 0}));
    expect_well_formed(nulls);
    ASSERT_EQ(describe(nulls), Rows(3, "null"));
  }
}

TEST(Take, gives_an_empty_required_dictionary_an_entry_for_its_filler) {
  const Array codes = dictionary_encode(numbered(0, 0), text_dictionary(TypeId::Int8));
  ArrayData data = shell({.id = TypeId::Struct, .children = {{"a", codes.type(), false}}}, {});
  data.children = {codes};
  const Array result = take(std::vector{make_array(data)}, std::vector{RowRef{RowRef::kNull, 0}});
  EXPECT_EQ(describe(result.child()), Rows{"''"});
}

TEST(Concatenate, refuses_to_overflow_32_bit_offsets) {
  constexpr std::size_t kHalf = std::size_t{1} << 30;
  const auto list_of_nulls = [](TypeId id, std::size_t count) {
    ArrayData nulls = shell({TypeId::Null}, {});
    nulls.length = nulls.null_count = count;
    ArrayData list = shell(list_of(id, {TypeId::Null}), {true});
    list.values = numbers_of({0, count}, offset_width(id));
    list.children = {make_array(nulls)};
    return make_array(list);
  };
  const Array half = list_of_nulls(TypeId::List, kHalf);
  EXPECT_THROW(concatenate(std::vector{half, half}), ArrayTooLarge);
  EXPECT_EQ(concatenate(std::vector{half, list_of_nulls(TypeId::List, kHalf - 1)}).child().size(),
            std::size_t{INT32_MAX});
  const Array large = list_of_nulls(TypeId::LargeList, kHalf);
  EXPECT_EQ(concatenate(std::vector(5, large)).elements(4).second, 5 * kHalf);

  const Array text = strings(TypeId::String, {std::string(1 << 20, 'x')});
  EXPECT_THROW(take({&text, 1}, std::vector<RowRef>(2048, {0, 0})), ArrayTooLarge);
}

TEST(Concatenate, shares_each_heap_of_views_once) {
  const std::string prefix(40, 'x');
  const Array a = numbered(0, 100, TypeId::StringView, prefix);
  const Array b = numbered(100, 100, TypeId::StringView, prefix);
  const Array result = concatenate(std::vector{a.slice(0, 50), b, a.slice(50, 50)});
  ASSERT_EQ(result.data().heaps.size(), 4U);
  EXPECT_EQ(result.bytes(50).data(), b.bytes(0).data());
  EXPECT_EQ(result.bytes(199).data(), a.bytes(99).data());
}

TEST(ReleaseUnusedHeaps, copies_only_views_that_use_under_half_of_them) {
  const Array views = numbered(100, 100, TypeId::StringView, std::string(37, 'x'));
  EXPECT_EQ(retained_bytes(views), 100U * (16 + 40));
  EXPECT_EQ(release_unused_heaps(views.slice(3, 50)).bytes(0).data(), views.bytes(3).data());

  const Array few = release_unused_heaps(views.slice(3, 49));
  EXPECT_EQ(describe(few), describe(views.slice(3, 49)));
  EXPECT_EQ(retained_bytes(few), 49U * (16 + 40));
  EXPECT_EQ(retained_bytes(take({&views, 1}, std::vector{RowRef{0, 7}})), 16U + 40);
}

TEST(Concatenate, keeps_a_shared_dictionary_and_merges_others_in_order) {
  const auto type = text_dictionary(TypeId::Int32);
  const Array a = dictionary_encode(strings(TypeId::String, {"x", "y", {}, "x"}), type);
  const Array b = dictionary_encode(strings(TypeId::String, {"z", "", "x"}), type);
  EXPECT_EQ(&concatenate(std::vector{a, a.slice(1, 2)}).child().data(), &a.child().data());
  EXPECT_EQ(describe(concatenate(std::vector{a.slice(0, 1), b}).child()),
            (Rows{"'x'", "'y'", "'z'", "''"}));
  EXPECT_EQ(retained_bytes(b), 12U);
}

TEST(Concatenate, drops_unused_entries_only_when_the_indices_would_overflow) {
  const Array a = dictionary_encode(numbered(0, 100), text_dictionary(TypeId::Int8));
  const Array b = dictionary_encode(numbered(100, 100), text_dictionary(TypeId::Int8));
  const Array result = concatenate(std::vector{a.slice(50, 50), b.slice(0, 78)});
  EXPECT_EQ(describe(result), describe(numbered(50, 128)));
  EXPECT_EQ(result.child().size(), 128U);
  EXPECT_THROW(concatenate(std::vector{a.slice(50, 50), b.slice(0, 79)}), ArrayTooLarge);
}

TEST(DictionaryEncode, keeps_the_values_of_every_flat_type_without_repeats) {
  std::mt19937 random(2);
  for (const Type& type : flat_types()) {
    for (const std::size_t length : {0, 1, 700}) {
      SCOPED_TRACE(to_string(type));
      const Array once = random_array(type, length, random);
      const Array values =
          concatenate(std::vector{once, once}).slice(length / 2, length + length / 2);
      const Array encoded = dictionary_encode(
          values, std::make_shared<const Type>(dictionary_of(type, TypeId::Int16)));
      expect_well_formed(encoded);
      const Rows rows = describe(values);
      ASSERT_EQ(describe(encoded), rows);
      std::set distinct(rows.begin(), rows.end());
      distinct.erase("null");
      ASSERT_EQ(encoded.child().size(), distinct.size());
    }
  }
}

TEST(DictionaryEncode, fills_its_index_type_and_no_more) {
  EXPECT_EQ(describe(dictionary_encode(numbered(0, 256), text_dictionary(TypeId::UInt8))),
            describe(numbered(0, 256)));
  EXPECT_THROW(dictionary_encode(numbered(0, 257), text_dictionary(TypeId::UInt8)), ArrayTooLarge);
}

TEST(ChangeIndexType, keeps_the_values_and_the_entries_that_fit) {
  std::mt19937 random(3);
  for (int id = static_cast<int>(TypeId::Int8); id <= static_cast<int>(TypeId::UInt64); ++id) {
    const auto type = text_dictionary(static_cast<TypeId>(id));
    const Array array = random_array(*text_dictionary(TypeId::Int32), 90, random);
    const Array changed = change_index_type(array, type);
    EXPECT_TRUE(changed.type() == *type);
    EXPECT_EQ(describe(changed), describe(array));
    EXPECT_EQ(&changed.child().data(), &array.child().data());
  }
  const Array wide = dictionary_encode(numbered(0, 300), text_dictionary(TypeId::Int32));
  EXPECT_EQ(describe(change_index_type(wide.slice(172, 128), text_dictionary(TypeId::Int8))),
            describe(numbered(172, 128)));
  EXPECT_THROW(change_index_type(wide.slice(171, 129), text_dictionary(TypeId::Int8)),
               ArrayTooLarge);
}

}  // namespace
}  // namespace lamella
