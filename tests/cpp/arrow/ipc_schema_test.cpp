#include "arrow/ipc_schema.h"

#include <flatbuffers/flatbuffers.h>
#include <gtest/gtest.h>

#include <random>

#include "arrow/ipc_layout.h"
#include "base/base64.h"

namespace lamella {
namespace {

constexpr std::string_view kFromPyarrow =
    "/////+gBAAAQAAAAAAAKAA4ABgAFAAgACgAAAAABBAAQAAAAAAAKAAwAAAAEAAgACgAAACwAAAAEAAAAAQAAAAQAAA"
    "Cs////EAAAAAQAAAABAAAAdgAAAAEAAABrAAAABQAAAEQBAADgAAAAbAAAADwAAAAEAAAAeP///wAAAQcQAAAAHAAA"
    "AAQAAAAAAAAAAQAAAG0AAAAIAAwABAAIAAgAAAAJAAAAAgAAAKz///8AAAELEAAAABgAAAAEAAAAAAAAAAEAAABpAA"
    "YACAAGAAYAAAAAAAIA2P///wAAARkUAAAAGAAAAAQAAAABAAAAIAAAAAEAAAB2AAAAbP///xAAFAAIAAYABwAMAAAA"
    "EAAQAAAAAAABCRAAAAAYAAAABAAAAAAAAAAEAAAAaXRlbQAAAACk////EAAYAAgABgAHAAwAEAAUABAAAAAAAAEUFA"
    "AAAEAAAAAcAAAABAAAAAAAAAABAAAAZAAKAA4AAAAIAAcACgAAAAAAAAEMAAAAAAAGAAgABAAGAAAACAAAAAQABAAE"
    "AAAAEAAUAAgAAAAHAAwAAAAQABAAAAAAAAAKEAAAABwAAAAEAAAAAAAAAAEAAAB0AAAACAAMAAYACAAIAAAAAAADAA"
    "QAAAAKAAAAQXNpYS9Ub2t5bwAAAAAAAA==";

Schema every_type() {
  Schema schema{.metadata = {{"pandas", "{}"}, {"", std::string("a\0b", 3)}}};
  const auto add = [&](Type type) {
    schema.fields.push_back({to_string(type), std::move(type), schema.fields.size() % 2 == 0});
  };
  for (int id = 0; id <= static_cast<int>(TypeId::Float64); ++id) add({.id = TypeId(id)});
  for (int id = 0; id < 4; ++id) add({TypeId(int(TypeId::Decimal32) + id), 7, -2});
  for (int id = 0; id < 6; ++id) add({.id = TypeId(int(TypeId::String) + id)});
  for (const TimeUnit unit : {TimeUnit::Second, TimeUnit::Milli, TimeUnit::Micro, TimeUnit::Nano}) {
    add({.id = unit <= TimeUnit::Milli ? TypeId::Time32 : TypeId::Time64, .unit = unit});
    add({.id = TypeId::Timestamp, .unit = unit, .timezone = "UTC"});
    add({.id = TypeId::Duration, .unit = unit});
  }
  const Field item{"item", {.id = TypeId::Date32}, false, {{"PARQUET:field_id", "4"}}};
  const Type pair{.id = TypeId::Struct, .children = {item, {"value", {.id = TypeId::Date64}}}};
  add({.id = TypeId::FixedBinary, .fixed_size = 3});
  add({.id = TypeId::List, .children = {item}});
  add({.id = TypeId::LargeList, .children = {item}});
  add({.id = TypeId::FixedList, .fixed_size = 2, .children = {item}});
  add({.id = TypeId::Map, .ordered = true, .children = {{"entries", pair, false}}});
  add({.id = TypeId::Dictionary, .index = TypeId::UInt16, .children = {{.type = pair}}});
  return schema;
}

TEST(StoredSchema, keeps_every_type) {
  EXPECT_EQ(decode_stored_schema(encode_stored_schema(every_type())), every_type());
  EXPECT_EQ(decode_stored_schema(encode_stored_schema({})), Schema());
}

TEST(StoredSchema, reads_what_pyarrow_wrote) {
  const Schema schema = decode_stored_schema(kFromPyarrow).value();
  std::string types;
  for (const Field& field : schema.fields) types += field.name + " " + to_string(field.type) + "; ";
  EXPECT_EQ(types,
            "t timestamp[ns, tz=Asia/Tokyo]; "
            "d dictionary<values=large_string, indices=uint8, ordered=1>; "
            "v list<item: time32[ms]>; i null; m decimal128(9, 2); ");
  EXPECT_FALSE(schema.fields[0].nullable);
  EXPECT_EQ(schema.metadata, (Metadata{{"k", "v"}}));
}

TEST(StoredSchema, refuses_or_decodes_any_damage) {
  const Buffer whole = decode_base64(encode_stored_schema(every_type())).value();
  std::mt19937 random(1);
  int refused = 0;
  for (int round = 0; round < 3000; ++round) {
    std::vector<std::uint8_t> bytes(whole.bytes().begin(), whole.bytes().end());
    for (int i = 0; i < 3; ++i) bytes[random() % bytes.size()] = random();
    refused += decode_stored_schema(encode_base64(bytes)) ? 0 : 1;
  }
  EXPECT_GT(refused, 1000);
  for (const char* text : {"", "A", "====", "not base64!", "/////wAAAAA=", "/////////////w=="}) {
    EXPECT_FALSE(decode_stored_schema(text)) << text;
  }
}

/// Structs nested `depth` deep, whose `width` fields at each level are all the same table.
std::string shared_structs(int depth, std::size_t width) {
  using Offset = flatbuffers::Offset<void>;
  flatbuffers::FlatBufferBuilder builder;
  const auto table = [&](auto kind_slot, std::uint8_t kind, auto inner_slot, Offset inner) {
    const auto start = builder.StartTable();
    builder.AddElement(kind_slot, kind);
    builder.AddOffset(inner_slot, inner);
    return Offset(builder.EndTable(start));
  };
  Offset fields;
  for (int level = 0; level < depth; ++level) {
    const Offset field = table(ipc::field::kTypeKind, std::uint8_t(ipc::Kind::Struct),
                               ipc::field::kChildren, fields);
    fields = builder.CreateVector(std::vector(width, field)).Union();
  }
  const Offset schema = table(ipc::slot(0), 0, ipc::schema::kFields, fields);
  builder.FinishSizePrefixed(table(ipc::message::kHeaderKind, 1, ipc::message::kHeader, schema));
  return encode_base64({builder.GetBufferPointer(), builder.GetSize()});
}

TEST(StoredSchema, bounds_depth_and_work) {
  EXPECT_TRUE(decode_stored_schema(shared_structs(100, 1)));
  EXPECT_FALSE(decode_stored_schema(shared_structs(100'000, 1)));
  EXPECT_FALSE(decode_stored_schema(shared_structs(60, 2)));
}

TEST(Base64, pads_and_unpads) {
  for (const auto& [plain, coded] : Metadata{
           {"", ""}, {"f", "Zg=="}, {"fo", "Zm8="}, {"foo", "Zm9v"}, {"\xff\xfe?!", "//4/IQ=="}}) {
    EXPECT_EQ(encode_base64(bytes_of(plain)), coded);
    EXPECT_EQ(as_text(decode_base64(coded).value().bytes()), plain);
  }
}

}  // namespace
}  // namespace lamella
