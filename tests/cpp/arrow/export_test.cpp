#include <gtest/gtest.h>

#include <cerrno>
#include <thread>

#include "arrow/sample_arrays.h"
#include "base/memory_pool.h"
#include "lamella/error.h"

namespace lamella {
namespace {

using namespace samples;
using namespace std::string_view_literals;

TEST(ExportSchema, spells_formats_as_the_specification_does) {
  Schema schema;
  for (const Type& type : flat_types()) schema.fields.push_back({"", type});
  for (const TypeId id : {TypeId::List, TypeId::LargeList, TypeId::FixedList}) {
    schema.fields.push_back({"", list_of(id, {TypeId::Int8})});
  }
  schema.fields.push_back({"", {TypeId::Struct}});
  schema.fields.push_back({"", map_of({TypeId::String}, {TypeId::Int8})});
  schema.fields.push_back({"", dictionary_of({TypeId::String}, TypeId::UInt16)});
  schema.fields.push_back(
      {"", Type{.id = TypeId::Timestamp, .unit = TimeUnit::Micro, .timezone = "Asia/Tokyo"}});
  ArrowSchema out;
  export_schema(schema, &out);
  std::string formats = out.format;
  for (int i = 0; i < out.n_children; ++i) formats += std::string(" ") + out.children[i]->format;
  EXPECT_EQ(formats,
            "+s n b c s i l C S I L e f g d:9,2,32 d:9,2,64 d:9,2 d:9,2,256 tdD tdm tts ttn tss: "
            "tDs u U vu z Z vz w:5 +l +L +w:3 +s +m S tsu:Asia/Tokyo");
  out.release(&out);
  EXPECT_EQ(out.release, nullptr);
}

TEST(ExportSchema, carries_names_flags_and_metadata) {
  Schema schema{.fields = {{"d", dictionary_of({TypeId::String}), false},
                           {"m", map_of({TypeId::String}, {TypeId::Int8}), true, {{"k", ""}}}},
                .metadata = {{"ab", "c"}}};
  for (Field& field : schema.fields) field.type.ordered = true;
  ArrowSchema out;
  export_schema(schema, &out);
  schema = {};
  EXPECT_EQ(std::string_view(out.metadata, 15), "\1\0\0\0\2\0\0\0ab\1\0\0\0c"sv);
  const ArrowSchema& dictionary = *out.children[0];
  EXPECT_STREQ(dictionary.name, "d");
  EXPECT_EQ(dictionary.flags, ARROW_FLAG_DICTIONARY_ORDERED);
  EXPECT_EQ(dictionary.metadata, nullptr);
  EXPECT_EQ(dictionary.n_children, 0);
  EXPECT_STREQ(dictionary.dictionary->format, "u");

  ArrowSchema map = *out.children[1];
  out.children[1]->release = nullptr;
  out.release(&out);
  EXPECT_EQ(map.flags, ARROW_FLAG_NULLABLE | ARROW_FLAG_MAP_KEYS_SORTED);
  EXPECT_EQ(std::string_view(map.metadata, 13), "\1\0\0\0\1\0\0\0k\0\0\0\0"sv);
  EXPECT_STREQ(map.children[0]->children[1]->name, "value");
  map.release(&map);
}

void expect_same_memory(const ArrowArray& out, const ArrayData& data) {
  const TypeId id = data.type->id;
  ASSERT_EQ(std::tuple(out.length, out.offset, out.null_count),
            std::tuple(data.length, data.length == 0 ? 0 : data.offset, data.null_count));
  std::vector<Buffer> buffers;
  if (id != TypeId::Null) buffers.push_back(data.null_count == 0 ? Buffer() : data.validity);
  if (data.values.data() != nullptr) buffers.push_back(data.values);
  buffers.insert(buffers.end(), data.heaps.begin(), data.heaps.end());
  ASSERT_EQ(static_cast<std::size_t>(out.n_buffers), buffers.size() + (is_view(id) ? 1 : 0));
  for (std::size_t i = 0; i < buffers.size(); ++i) {
    if (i == 0 || buffers[i].size() != 0) {
      ASSERT_EQ(out.buffers[i], buffers[i].data());
    } else {
      ASSERT_NE(out.buffers[i], nullptr);
    }
  }
  for (std::size_t i = 0; is_view(id) && i < data.heaps.size(); ++i) {
    ASSERT_EQ(static_cast<const std::size_t*>(out.buffers[buffers.size()])[i],
              data.heaps[i].size());
  }
  const bool is_dictionary = id == TypeId::Dictionary;
  ASSERT_EQ(out.dictionary != nullptr, is_dictionary);
  ASSERT_EQ(static_cast<std::size_t>(out.n_children), is_dictionary ? 0 : data.children.size());
  for (std::size_t i = 0; i < data.children.size(); ++i) {
    expect_same_memory(is_dictionary ? *out.dictionary : *out.children[i], data.children[i].data());
  }
}

TEST(ExportBatch, points_at_the_buffers_of_every_type_and_frees_them) {
  const std::size_t before = memory_pool::bytes_in_use();
  std::mt19937 random(1);
  for (const Type& type : all_types()) {
    for (const std::size_t length : {0, 20}) {
      SCOPED_TRACE(to_string(type));
      const Array array = random_array(type, length, random);
      ArrowArray out;
      export_batch(batch_of({{"a", array}}), &out);
      ASSERT_EQ(std::tuple(out.length, out.n_children, out.n_buffers), std::tuple(length, 1, 1));
      expect_same_memory(*out.children[0], array.data());
      out.release(&out);
    }
  }
  EXPECT_EQ(memory_pool::bytes_in_use(), before);
}

TEST(ExportBatch, lets_a_column_outlive_the_others_on_another_thread) {
  const std::size_t before = memory_pool::bytes_in_use();
  ArrowArray out;
  export_batch(batch_of({{"a", fixed<int>({TypeId::Int32}, {7})},
                         {"b", strings(TypeId::String, {std::string(100'000, 'x')})}}),
               &out);
  ArrowArray column = *out.children[0];
  out.children[0]->release = nullptr;
  out.release(&out);
  EXPECT_LT(memory_pool::bytes_in_use(), before + 100'000);
  EXPECT_EQ(*static_cast<const int*>(column.buffers[1]), 7);
  std::thread([&] { column.release(&column); }).join();
  EXPECT_EQ(memory_pool::bytes_in_use(), before);
}

ArrowArrayStream stream_of_one_batch(const std::exception_ptr& failure = {}) {
  ArrowArrayStream stream;
  export_stream(reader_of({batch_of({{"a", fixed<int>({TypeId::Int32}, {7})}})}, failure), &stream);
  return stream;
}

TEST(ExportStream, gives_batches_that_outlive_it_and_then_ends) {
  ArrowArrayStream stream = stream_of_one_batch();
  ArrowSchema schema;
  ASSERT_EQ(stream.get_schema(&stream, &schema), 0);
  ArrowArray batch;
  ASSERT_EQ(stream.get_next(&stream, &batch), 0);
  ArrowArray end = batch;
  ASSERT_EQ(stream.get_next(&stream, &end), 0);
  EXPECT_EQ(end.release, nullptr);
  EXPECT_EQ(stream.get_last_error(&stream), nullptr);
  stream.release(&stream);
  EXPECT_EQ(stream.release, nullptr);
  EXPECT_STREQ(schema.children[0]->name, "a");
  EXPECT_EQ(*static_cast<const int*>(batch.children[0]->buffers[1]), 7);
  schema.release(&schema);
  batch.release(&batch);
}

TEST(ExportStream, repeats_a_failure_instead_of_ending) {
  const auto check = [](const auto& failure, int code, const char* message) {
    ArrowArrayStream stream = stream_of_one_batch(std::make_exception_ptr(failure));
    ArrowArray batch;
    ASSERT_EQ(stream.get_next(&stream, &batch), 0);
    batch.release(&batch);
    for (int i = 0; i < 2; ++i) {
      EXPECT_EQ(stream.get_next(&stream, &batch), code);
      EXPECT_STREQ(stream.get_last_error(&stream), message);
    }
    stream.release(&stream);
  };
  check(CorruptData("bad page"), EBADMSG, "bad page");
  check(Unsupported("new codec"), ENOSYS, "new codec");
  check(InvalidArgument("no column"), EINVAL, "no column");
  check(Cancelled("stopped"), ECANCELED, "stopped");
  check(LimitExceeded("too large"), ENOMEM, "too large");
  check(IoError("gone", ENOENT), ENOENT, "gone");
  check(IoError("short read"), EIO, "short read");
  check(std::bad_alloc(), ENOMEM, std::bad_alloc().what());
  check(42, EIO, "an exception of an unknown type ended the stream");
}

}  // namespace
}  // namespace lamella
