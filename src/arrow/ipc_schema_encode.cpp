#include <flatbuffers/flatbuffers.h>

#include <algorithm>

#include "arrow/ipc_layout.h"
#include "arrow/ipc_schema.h"
#include "arrow/type_traits.h"
#include "base/base64.h"

namespace lamella {
namespace {

using ipc::Kind;
using ipc::slot;
using Offset = flatbuffers::Offset<void>;

Kind kind_of(TypeId id) {
  if (is_integer(id)) return Kind::Int;
  if (is_floating(id)) return Kind::Float;
  if (is_decimal(id)) return Kind::Decimal;
  if (id == TypeId::Date32 || id == TypeId::Date64) return Kind::Date;
  if (id == TypeId::Time32 || id == TypeId::Time64) return Kind::Time;
  return std::ranges::find(ipc::kKinds, id, &ipc::KindOfType::id)->kind;
}

/// A table's strings, vectors and inner tables must be built before the table is started.
class SchemaEncoder {
 public:
  Bytes encode(const Schema& schema) {
    const Offset stored_fields = fields(schema.fields);
    const Offset stored_metadata = metadata(schema.metadata);
    const Offset header = table([&] {
      builder_.AddOffset(ipc::schema::kFields, stored_fields);
      builder_.AddOffset(ipc::schema::kMetadata, stored_metadata);
    });
    builder_.Finish(table([&] {
      builder_.AddOffset(ipc::message::kHeader, header);
      add(ipc::message::kVersion, ipc::message::kVersion5);
      add(ipc::message::kHeaderKind, ipc::message::kSchemaHeader);
    }));
    return {builder_.GetBufferPointer(), builder_.GetSize()};
  }

 private:
  template <class Fill>
  Offset table(Fill fill) {
    const flatbuffers::uoffset_t start = builder_.StartTable();
    fill();
    return {builder_.EndTable(start)};
  }

  template <class T>
  void add(flatbuffers::voffset_t at, T value) {
    builder_.AddElement<T>(at, value);
  }

  Offset text(std::string_view value) {
    return builder_.CreateString(value.data(), value.size()).Union();
  }

  Offset metadata(const Metadata& pairs) {
    if (pairs.empty()) return {};
    std::vector<Offset> stored;
    for (const auto& pair : pairs) {
      const Offset key = text(pair.first);
      const Offset value = text(pair.second);
      stored.push_back(table([&] {
        builder_.AddOffset(ipc::key_value::kKey, key);
        builder_.AddOffset(ipc::key_value::kValue, value);
      }));
    }
    return builder_.CreateVector(stored).Union();
  }

  Offset fields(const std::vector<Field>& list) {
    std::vector<Offset> stored;
    stored.reserve(list.size());
    for (const Field& item : list) stored.push_back(field(item));
    return builder_.CreateVector(stored).Union();
  }

  Offset field(const Field& item) {
    const Type& values = value_type(item.type);
    const Offset name = text(item.name);
    const Offset stored_type = type(values);
    const Offset encoding = item.type.id == TypeId::Dictionary ? dictionary(item.type) : Offset();
    const Offset children = fields(values.children);
    const Offset stored_metadata = metadata(item.metadata);
    return table([&] {
      builder_.AddOffset(ipc::field::kName, name);
      builder_.AddOffset(ipc::field::kType, stored_type);
      builder_.AddOffset(ipc::field::kDictionary, encoding);
      builder_.AddOffset(ipc::field::kChildren, children);
      builder_.AddOffset(ipc::field::kMetadata, stored_metadata);
      add<std::uint8_t>(ipc::field::kNullable, item.nullable ? 1 : 0);
      add(ipc::field::kTypeKind, static_cast<std::uint8_t>(kind_of(values.id)));
    });
  }

  Offset dictionary(const Type& item) {
    const Offset index = type({.id = item.index});
    return table([&] {
      add(ipc::dictionary::kId, dictionary_count_++);
      builder_.AddOffset(ipc::dictionary::kIndexType, index);
      add<std::uint8_t>(ipc::dictionary::kOrdered, item.ordered ? 1 : 0);
    });
  }

  Offset type(const Type& item) {
    const Offset zone = item.timezone.empty() ? Offset() : text(item.timezone);
    return table([&] { add_parameters(item, zone); });
  }

  void add_parameters(const Type& item, Offset zone) {
    const auto bits = static_cast<std::int32_t>(8 * slot_width(item));
    const auto unit = static_cast<std::int16_t>(item.unit);
    switch (kind_of(item.id)) {
      case Kind::Int:
        add(slot(0), bits);
        return add<std::uint8_t>(slot(1), is_signed_integer(item.id) ? 1 : 0);
      case Kind::Float: return add(slot(0), static_cast<std::int16_t>(bits / 32));
      case Kind::Decimal:
        add(slot(0), item.precision);
        add(slot(1), item.scale);
        return add(slot(2), bits);
      case Kind::Date: return add<std::int16_t>(slot(0), item.id == TypeId::Date64 ? 1 : 0);
      case Kind::Time: add(slot(1), bits); return add(slot(0), unit);
      case Kind::Timestamp: builder_.AddOffset(slot(1), zone); return add(slot(0), unit);
      case Kind::Duration: return add(slot(0), unit);
      case Kind::FixedBinary:
      case Kind::FixedList: return add(slot(0), item.fixed_size);
      case Kind::Map: return add<std::uint8_t>(slot(0), item.ordered ? 1 : 0);
      default: return;
    }
  }

  flatbuffers::FlatBufferBuilder builder_;
  std::int64_t dictionary_count_ = 0;
};

}  // namespace

std::string encode_stored_schema(const Schema& schema) {
  SchemaEncoder encoder;
  const Bytes message = encoder.encode(schema);
  const std::size_t padded = round_up(message.size(), 8);
  std::vector<std::uint8_t> framed(8 + padded);
  store(framed.data(), ipc::message::kContinuation);
  store(framed.data() + 4, static_cast<std::uint32_t>(padded));
  std::ranges::copy(message, framed.begin() + 8);
  return encode_base64(framed);
}

}  // namespace lamella
