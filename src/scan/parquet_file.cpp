#include "scan/parquet_file.h"

#include <utility>

#include "arrow/type_traits.h"
#include "base/fail.h"
#include "format/stored_schema.h"

namespace lamella {
namespace {

/// A file is "PAR1", its pages, the footer, the footer's length in 4 bytes, and "PAR1".
Buffer fetch_footer(RangeReader& reader) {
  constexpr std::uint64_t kTailBytes = 8;
  constexpr std::uint64_t kFramingBytes = 12;
  const std::uint64_t size = reader.file_size();
  if (size < kFramingBytes) fail<CorruptData>("not a Parquet file: it has only {} bytes", size);

  std::uint64_t tally = 0;
  const Buffer tail = reader.fetch({size - kTailBytes, kTailBytes}, tally);
  const std::string_view magic = as_text(tail.bytes().last(4));
  if (magic == "PARE") fail<Unsupported>("the file is encrypted, and decryption is not supported");
  if (magic != "PAR1") {
    if (as_text(reader.fetch({0, 4}, tally).bytes()) == "PAR1") {
      fail<CorruptData>("the Parquet file is truncated or still being written: it has no footer");
    }
    fail<CorruptData>("not a Parquet file: it neither starts nor ends with \"PAR1\"");
  }
  const std::uint64_t length = load<std::uint32_t>(tail.data());
  if (length > size - kFramingBytes) {
    fail<CorruptData>("a footer of {} bytes does not fit the file of {} bytes", length, size);
  }
  return reader.fetch({size - kTailBytes - length, length}, tally);
}

TypeId as_binary(TypeId id) {
  switch (id) {
    case TypeId::String: return TypeId::Binary;
    case TypeId::LargeString: return TypeId::LargeBinary;
    case TypeId::StringView: return TypeId::BinaryView;
    default: return id;
  }
}

void apply_to_strings(Strings layout, Type& type) {
  const bool text = is_text(type.id);
  if (layout == Strings::View) type.id = text ? TypeId::StringView : TypeId::BinaryView;
  if (layout == Strings::Dictionary) {
    const Type entries{.id = text ? TypeId::String : TypeId::Binary};
    type = {.id = TypeId::Dictionary, .children = {{.type = entries}}};
  }
}

void apply_options(const ReadOptions& options, Strings layout, const SchemaNode& node,
                   const std::vector<LeafColumn>& leaves, Field& field) {
  Type& type = field.type;
  if (options.text_as_binary && is_text(value_type(type).id)) {
    TypeId& id = type.id == TypeId::Dictionary ? type.children[0].type.id : type.id;
    id = as_binary(id);
    std::erase_if(field.metadata, [](const auto& pair) {
      return pair.first == kExtensionNameKey || pair.first == kExtensionMetadataKey;
    });
  }
  // An extension type is defined on its storage, and consumers refuse dictionaries in maps.
  if (find_value(field.metadata, kExtensionNameKey) ||
      (type.id == TypeId::Map && layout == Strings::Dictionary)) {
    layout = Strings::Plain;
  }
  for (std::size_t i = 0; i < node.children.size(); ++i) {
    apply_options(options, layout, node.children[i], leaves, type.children[i]);
  }
  if (is_string_like(type.id)) apply_to_strings(layout, type);
  if (type.id == TypeId::Timestamp && leaves[node.leaf].element->type == PhysicalType::Int96) {
    type.unit = options.int96_unit;
  }
}

}  // namespace

std::shared_ptr<const ParquetFile> ParquetFile::open(const Source& source) {
  const std::shared_ptr<const ByteSource> bytes = source.open();
  try {
    RangeReader reader(*bytes);
    return std::make_shared<const ParquetFile>(bytes, reader);
  } catch (Error& error) {
    error.set_file(bytes->name());
    throw;
  }
}

ParquetFile::ParquetFile(std::shared_ptr<const ByteSource> source, RangeReader& reader)
    : source_(std::move(source)),
      footer_(fetch_footer(reader)),
      writer_(WriterVersion::parse(footer_.created_by())),
      bytes_read_(reader.bytes_read()),
      requests_(reader.requests()) {
  FileSchema tree = FileSchema::build(footer_.schema());
  apply_key_values(footer_.key_values(), tree.arrow);
  schema_ = std::make_shared<const Schema>(std::move(tree.arrow));
  nodes_ = std::move(tree.nodes);
  leaves_ = std::move(tree.leaves);

  for (std::size_t i = 0; i < footer_.row_groups().size(); ++i) {
    const Footer::RowGroup& group = footer_.row_groups()[i];
    if (group.row_count > 0 && group.chunk_count != leaves_.size()) {
      fail<CorruptData>("row group {} has {} column chunks for {} columns", i, group.chunk_count,
                        leaves_.size());
    }
  }
}

void ParquetFile::check_row_counts() const {
  naming_errors([this] {
    for (std::size_t i = 0; i < footer_.row_groups().size() && !leaves_.empty(); ++i) {
      const std::uint64_t rows = footer_.row_groups()[i].row_count;
      try {
        if (rows > 0 && footer_.column_chunk(i, 0).entry_count < rows) {
          fail<CorruptData>("row group {} has fewer values than its {} rows", i, rows);
        }
      } catch (const Unsupported&) {
        return;  // the column is encrypted, or in another file
      }
    }
  });
}

ColumnOrder ParquetFile::column_order(std::size_t leaf) const {
  const std::vector<ColumnOrder>& orders = footer_.column_orders();
  return orders.size() == leaves_.size() ? orders[leaf] : ColumnOrder::Undefined;
}

std::shared_ptr<const Schema> ParquetFile::schema(const ReadOptions& options) const {
  if (options.strings == Strings::Plain && options.int96_unit == TimeUnit::Micro &&
      !options.text_as_binary) {
    return schema_;
  }
  auto schema = std::make_shared<Schema>(*schema_);
  for (std::size_t i = 0; i < nodes_.size(); ++i) {
    apply_options(options, options.strings, nodes_[i], leaves_, schema->fields[i]);
  }
  return schema;
}

}  // namespace lamella
