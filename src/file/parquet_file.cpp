#include "file/parquet_file.h"

#include <algorithm>
#include <utility>

#include "arrow/type_limits.h"
#include "base/fail.h"
#include "base/limit_checks.h"
#include "file/file_decryptor.h"
#include "file/int96_sample.h"
#include "format/int96.h"
#include "format/legacy_calendar.h"
#include "format/spark_metadata.h"
#include "format/stored_schema.h"
#include "variant/type.h"

namespace lamella::internal::file {
namespace {

constexpr std::uint64_t kMagicBytes = 4;
/// The footer's length and the second magic number.
constexpr std::uint64_t kTrailerBytes = 8;
constexpr std::uint64_t kFramingBytes = kMagicBytes + kTrailerBytes;

constexpr const char* kConvertHint =
    "; lamella convert reads CSV, JSON and Arrow, as scans do by extension or --input-format";

/// The file's last `length` bytes, fetching only those that `tail` lacks.
Buffer extend_tail(io::RangeReader& reader, const Buffer& tail, std::uint64_t length) {
  if (length <= tail.size()) return tail;
  Buffer front = reader.fetch({reader.file_size() - length, length - tail.size()});
  if (tail.size() == 0) return front;
  MutableBuffer whole;
  whole.reserve(length);
  whole.append(front.bytes());
  whole.append(tail.bytes());
  return std::move(whole).freeze();
}

/// A file is "PAR1", its pages, the footer, the footer's length in 4 bytes, and "PAR1". It has
/// "PARE" in both places if its footer is encrypted.
Buffer fetch_footer(io::RangeReader& reader, Buffer& tail, std::uint64_t tail_bytes,
                    const Limits& limits) {
  const std::uint64_t size = reader.file_size();
  if (size < kFramingBytes)
    fail<CorruptData>("not a Parquet file: it has only {} bytes{}", size,
                      size == 0 ? "" : kConvertHint);

  if (tail.size() < kTrailerBytes) {
    tail = extend_tail(reader, tail, std::clamp(tail_bytes, kTrailerBytes, size));
  }
  const Bytes trailer = tail.bytes().last(kTrailerBytes);
  const std::string_view magic = as_text(trailer.last(4));
  if (!format::is_magic(magic)) {
    if (format::is_magic(as_text(reader.fetch({0, 4}).bytes()))) {
      fail<CorruptData>("the Parquet file is truncated or still being written: it has no footer");
    }
    fail<CorruptData>("not a Parquet file: it neither starts nor ends with \"PAR1\"{}",
                      kConvertHint);
  }
  const std::uint64_t length = load<std::uint32_t>(trailer.data());
  if (length > size - kFramingBytes) {
    fail<CorruptData>("a footer of {} bytes does not fit the file of {} bytes", length, size);
  }
  check_limit(limits, &Limits::footer_bytes, "the footer has {} bytes", length);
  if (tail.size() == kTrailerBytes) return reader.fetch({size - kTrailerBytes - length, length});
  const Buffer end = extend_tail(reader, tail, length + kTrailerBytes);
  return Buffer::copy_of(end.bytes().last(length + kTrailerBytes).first(length));
}

void find_leaf_fields(const std::vector<format::SchemaNode>& nodes,
                      const std::vector<Field>& fields, std::vector<const Field*>& found) {
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    nodes[i].is_leaf() ? found.push_back(&fields[i])
                       : find_leaf_fields(nodes[i].children, fields[i].type.children, found);
  }
}

}  // namespace

std::shared_ptr<const ParquetFile> ParquetFile::open(io::OpenedFile file, std::uint64_t tail_bytes,
                                                     bool keeps_tail, const Limits& limits,
                                                     const Decryption& decryption) {
  const std::shared_ptr<const ByteSource> bytes = file.bytes;
  return naming_file(bytes->name(), [&] {
    io::RangeReader reader(*bytes);
    const bool is_remote = bytes->request_cost().has_value();
    const std::uint64_t fetched = file.tail.size();
    const Buffer stored = fetch_footer(reader, file.tail, is_remote ? tail_bytes : 0, limits);
    const bool is_encrypted = as_text(file.tail.bytes()).ends_with(format::kEncryptedMagic);
    OpenedFooter footer =
        open_footer(stored, is_encrypted, decryption, file.origin.location, limits);
    if (!is_remote || !keeps_tail) file.tail = {};
    file.requests += reader.requests();
    return std::make_shared<const ParquetFile>(std::move(file), std::move(footer),
                                               fetched + reader.bytes_read(), limits);
  });
}

ParquetFile::ParquetFile(io::OpenedFile file, OpenedFooter footer, std::uint64_t bytes_read,
                         const Limits& limits)
    : source_(std::move(file.bytes)),
      reader_(*source_),
      origin_(std::move(file.origin)),
      tail_(std::move(file.tail)),
      footer_(std::move(footer.footer)),
      footer_bytes_(footer.stored_bytes),
      decryptor_(std::move(footer.decryptor)),
      writer_(format::WriterVersion::parse(footer_.created_by())),
      bytes_read_(bytes_read),
      requests_(file.requests) {
  format::FileSchema tree = format::FileSchema::build(footer_, limits);
  nodes_ = std::move(tree.nodes);
  leaves_ = std::move(tree.leaves);
  format::apply_key_values(footer_.key_values(), tree.arrow);
  has_int96_ = std::ranges::any_of(leaves_, [](const format::LeafColumn& leaf) {
    return leaf.element->type == format::PhysicalType::Int96;
  });
  if (has_int96_) {
    Int96Sampler sampler(*this, limits);
    const auto sample = [&](std::size_t leaf) { return sampler.sample(leaf); };
    format::set_int96_units(footer_, leaves_, std::nullopt, sample, tree.arrow.fields);
    bytes_read_ += reader_.bytes_read();
    requests_ += reader_.requests();
  }
  // Rows that are written elsewhere with these keys would be rebased a second time.
  if (std::ranges::any_of(leaves_, [this](const format::LeafColumn& leaf) {
        return !format::Rebasing(footer_, *leaf.element).is_identity();
      })) {
    std::erase_if(tree.arrow.metadata, [](const auto& pair) {
      return format::is_calendar_key(pair.first) && pair.first != format::kHiveZoneKey;
    });
  }
  check_fixed_sizes(tree.arrow, limits);
  format::tag_spark_variants(tree.arrow);
  schema_ = stored_schema_ = std::make_shared<const Schema>(std::move(tree.arrow));
  find_leaf_fields(nodes_, stored_schema_->fields, leaf_fields_);
  if (variant::holds_variant(schema_->fields)) {
    auto unshredded = std::make_shared<Schema>(*stored_schema_);
    variant::hide_shredding(unshredded->fields);
    schema_ = std::move(unshredded);
  }

  for (std::size_t i = 0; i < footer_.row_groups().size(); ++i) {
    const format::Footer::RowGroup& group = footer_.row_groups()[i];
    if (group.row_count > 0 && group.chunk_count != leaves_.size()) {
      fail<CorruptData>("row group {} has {} column chunks for {} columns", i, group.chunk_count,
                        leaves_.size());
    }
  }
  if (exceeds_ratio(footer_.row_count(), size(), limits.values_per_byte)) {
    check_row_counts();  // mere damage is told as such
    exceed(limits, &Limits::values_per_byte, "the footer claims {} rows in a file of {} bytes",
           footer_.row_count(), size());
  }
}

void ParquetFile::check_row_counts() const {
  naming_errors([this] {
    for (std::size_t i = 0; i < footer_.row_groups().size() && !leaves_.empty(); ++i) {
      const std::uint64_t rows = footer_.row_groups()[i].row_count;
      if (footer_.row_groups()[i].chunk_count == 0) continue;
      try {
        const format::ColumnChunk chunk = footer_.locked_chunk(i, 0);
        if (chunk.stored_metadata.empty()) return;  // the footer is authentic, and hides the count
        const std::uint64_t values = chunk.entry_count;
        if (values < rows || (values > rows && (rows == 0 || leaves_[0].levels.repetition == 0))) {
          fail<CorruptData>("row group {} has {} values than its {} rows", i,
                            values < rows ? "fewer" : "more", rows);
        }
      } catch (const Unsupported&) {
        return;  // the column is in another file
      }
    }
  });
}

void ParquetFile::check_total_rows() const {
  const auto listed = static_cast<std::int64_t>(footer_.row_count());
  if (footer_.declared_rows() == listed) return;
  // Some writers leave the total at zero, and then only the columns can tell.
  if (footer_.declared_rows() < listed) return check_row_counts();
  naming_errors([&] {
    fail<CorruptData>("the footer counts {} rows, but its row groups have {}",
                      footer_.declared_rows(), listed);
  });
}

ByteRange ParquetFile::body() const {
  return {kMagicBytes, size() - kFramingBytes - footer_bytes_};
}

bool ParquetFile::holds(ByteRange range) const {
  const ByteRange all = body();
  return range.offset >= all.offset && range.offset <= all.end() &&
         range.length <= all.end() - range.offset;
}

format::StatisticsTrust ParquetFile::trust(std::size_t leaf, const format::ColumnChunk& chunk,
                                           format::ColumnOrder order,
                                           const format::WriterVersion& writer) const {
  const format::LeafColumn& column = leaves_[leaf];
  return {
      *column.element, column.is_understood, column.levels.defined, chunk.has_dictionary(), order,
      writer};
}

format::ColumnOrder ParquetFile::column_order(std::size_t leaf) const {
  const std::vector<format::ColumnOrder>& orders = footer_.column_orders();
  return orders.size() == leaves_.size() ? orders[leaf] : format::ColumnOrder::Undefined;
}

std::shared_ptr<const Schema> ParquetFile::schema(std::optional<TimeUnit> int96_unit) const {
  if (!int96_unit || !has_int96_) return schema_;
  auto schema = std::make_shared<Schema>(*stored_schema_);
  format::set_int96_units(footer_, leaves_, int96_unit, {}, schema->fields);
  variant::hide_shredding(schema->fields);
  return schema;
}

}  // namespace lamella::internal::file
