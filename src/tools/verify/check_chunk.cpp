// One pass over a chunk's pages. A damaged page is passed over, and what depends on it is then left
// unchecked, so that one fault does not show as many.
#include <algorithm>
#include <map>
#include <utility>

#include "base/fail.h"
#include "file/chunk_index.h"
#include "format/bloom_filter.h"
#include "format/geo_metadata.h"
#include "format/names.h"
#include "kernels/text.h"
#include "tools/verify/checks.h"
#include "tools/verify/geometry_check.h"
#include "tools/verify/page_index_check.h"

namespace lamella::internal::tools {
namespace {

/// Pages are told apart by whether they hold data and by their encoding.
using PageCounts = std::map<std::pair<bool, format::Encoding>, std::uint64_t>;

/// Writers differ in which of two names for one thing they use where.
PageCounts::key_type kind_of(format::PageType type, format::Encoding encoding) {
  if (type == format::PageType::Dictionary) return {false, format::Encoding::Plain};
  return {true,
          format::is_dictionary_encoding(encoding) ? format::Encoding::RleDictionary : encoding};
}

class ChunkCheck {
 public:
  ChunkCheck(const file::ParquetFile& file, std::size_t row_group, std::size_t leaf,
             const format::ColumnChunk& chunk, const ReadOptions& options, Findings& findings)
      : file_(file),
        column_(file.leaves()[leaf]),
        arrow_type_(value_type(file.field(leaf).type)),
        is_text_(is_text(arrow_type_.id) && !options.text_as_binary),
        row_count_(file.footer().row_groups()[row_group].row_count),
        chunk_(chunk),
        trust_(file.trust(leaf, chunk)),
        type_(file, leaf),
        findings_(findings),
        walker_(file, chunk, file::PageWalker::Need::Bodies),
        decoder_(file, row_group, leaf, chunk.codec, options),
        index_(file, chunk, type_, findings),
        values_(column_, type_) {
    const std::optional<geo::Edges> edges = format::edges_of(file.field(leaf));
    if (edges && GeometryCheck::is_claimed(file, leaf, chunk)) {
      geometries_.emplace(file, leaf, chunk, *edges, findings);
    }
  }

  void run(Progress& progress) {
    findings_.attempt(Check::BloomFilter, [&] { read_bloom_filter(); });
    while (const std::optional<file::WalkedPage> page = next_page()) {
      progress.poll();
      check_page(*page);
    }
    findings_.place.page.reset();
    if (saw_all_headers_) {
      check_totals();
      check_encodings();
      index_.finish();
    }
    check_statistics();
    if (geometries_) geometries_->finish();
  }

 private:
  void read_bloom_filter() {
    const ByteRange claimed = chunk_.bloom_filter;
    if (!file_.holds(claimed)) return;
    std::uint64_t tally = 0;
    const auto place = file::locate_bloom_filter(file_, chunk_, file_.reader(), tally);
    if (!place) {
      return findings_.fault(Check::BloomFilter,
                             "the Bloom filter is damaged or of an unknown kind");
    }
    if (!place->is_stated_by(chunk_)) {
      findings_.fault(Check::BloomFilter,
                      "the footer gives the Bloom filter {} bytes, but it has {}", claimed.length,
                      place->whole.length);
    }
    // The format does not say how a boolean is hashed.
    if (column_.element->type == format::PhysicalType::Boolean) return;
    bloom_filter_ = file::fetch_bitset(chunk_, *place, file_.reader(), tally);
    ++findings_.result.bloom_filters;
  }

  /// After a damaged header, only an offset index can tell where the next one is.
  std::optional<file::WalkedPage> next_page() {
    findings_.place.page.reset();
    for (std::optional<file::WalkedPage> page;;) {
      if (walker_.has_all_values()) return next_spare_page();
      if (findings_.attempt(Check::Structure, [&] { page = walker_.next(); })) return page;
      saw_all_headers_ = false;
      values_.mark_partial();
      next_row_.reset();
      const auto listed = index_.skip_past(walker_.position());
      if (!listed) return std::nullopt;
      walker_.resume(listed->offset, listed->ordinal);
    }
  }

  std::optional<file::WalkedPage> next_spare_page() {
    try {
      return walker_.next();
    } catch (const CorruptData&) {
      findings_.note(Check::Structure, "the chunk's size counts bytes after its last page");
      return std::nullopt;
    }
  }

  void check_page(const file::WalkedPage& page) {
    const format::PageHeader& header = page.header;
    if (header.is_data()) findings_.place.page = page.ordinal;
    ++findings_.result.pages;
    uncompressed_bytes_ += header.header_bytes + header.uncompressed_bytes;
    const Buffer stored = walker_.fetch(page);
    const bool is_intact = matches_checksum(header, stored);
    if (header.is_data()) {
      check_data_page(page, is_intact ? &stored : nullptr);
    } else if (header.type == format::PageType::Dictionary) {
      check_dictionary_page(page, is_intact ? &stored : nullptr);
    } else {
      return;
    }
    ++page_counts_[kind_of(header.type, header.encoding)];
  }

  bool matches_checksum(const format::PageHeader& header, const Buffer& stored) {
    if (!header.crc) return true;
    ++findings_.result.checksums;
    if (codec::crc32(stored.bytes().subspan(header.header_bytes)) ==
        static_cast<std::uint32_t>(*header.crc)) {
      return true;
    }
    findings_.fault(Check::Checksum, "the {}page does not match its checksum",
                    header.type == format::PageType::Dictionary ? "dictionary " : "");
    return false;
  }

  /// `stored` is null if the page is known to be damaged, here and below.
  void check_dictionary_page(const file::WalkedPage& page, const Buffer* stored) {
    if (saw_dictionary_ || page.ordinal > 0) {
      findings_.fault(Check::Structure, "a dictionary page is not the first of its column chunk");
    }
    saw_dictionary_ = true;
    if (stored == nullptr) return;
    findings_.attempt(Check::Data, [&] { decoder_.read_dictionary(*stored); });
  }

  void check_data_page(const file::WalkedPage& page, const Buffer* stored) {
    const format::PageHeader& header = page.header;
    if (!first_data_offset_) first_data_offset_ = page.bytes.offset;
    entry_count_ += header.entry_count;
    const bool lost_dictionary = (saw_dictionary_ || !saw_all_headers_) &&
                                 !decoder_.has_dictionary() &&
                                 format::is_dictionary_encoding(header.encoding);
    ValueSummary values(column_, type_);
    std::optional<PageDecoder::Rows> rows;
    if (!page.holds_values()) {
      rows.emplace();
    } else if (stored != nullptr && !lost_dictionary) {
      findings_.attempt(Check::Data, [&] { rows = decode(*stored, page.ordinal, values); });
    }
    index_.check_page(page, next_row_, rows ? &values : nullptr);
    if (rows) {
      check_rows(page, *rows, values);
      values.check(header.statistics, Check::Statistics, findings_);
      values_.add(values);
    } else {
      values_.mark_partial();
    }
    if (!rows && column_.levels.repetition > 0) next_row_.reset();
    if (next_row_) *next_row_ += rows ? rows->count : header.entry_count;
  }

  PageDecoder::Rows decode(const Buffer& stored, std::size_t ordinal, ValueSummary& summary) {
    return decoder_.read_data(stored, ordinal, [&](const scan::Window& window) {
      const StoredValues values = type_.order() == format::SortOrder::Float
                                      ? decoder_.values(window)
                                      : decoder_.new_values(window);
      if (is_text_ && !window.is_utf8) check_text(values);
      if (may_overflow()) convert(values);
      check_narrowing(values);
      if (geometries_) geometries_->add(values);
      summary.add(window, values);
      if (bloom_filter_.size() > 0) probe_bloom_filter(values);
    });
  }

  void check_text(const StoredValues& values) const {
    for (std::size_t i = 0; i < values.count; ++i) {
      if (kernels::is_utf8(as_text(values[i]))) continue;
      fail<CorruptData>("the text {} is not UTF-8", quote(type_, values[i]));
    }
  }

  /// A scan drops the high bytes of such an integer, and a Bloom filter would not know the rest.
  void check_narrowing(const StoredValues& values) const {
    const std::size_t width = type_.converter().width();
    const format::PhysicalType physical = type_.converter().physical();
    if ((physical != format::PhysicalType::Int32 && physical != format::PhysicalType::Int64) ||
        arrow_type_.id == TypeId::Null || width >= type_.converter().stored_width()) {
      return;
    }
    const std::int64_t half = std::int64_t{1} << ((8 * width) - 1);
    // parquet-java extends the sign of unsigned values too.
    const std::int64_t end = is_unsigned_integer(arrow_type_.id) ? 2 * half : half;
    for (std::size_t i = 0; i < values.count; ++i) {
      const std::int64_t value = physical == format::PhysicalType::Int32
                                     ? load<std::int32_t>(values[i].data())
                                     : load<std::int64_t>(values[i].data());
      if (value >= -half && value < end) continue;
      fail<CorruptData>("the value {} does not fit {}", value, to_string(arrow_type_));
    }
  }

  bool may_overflow() const {
    return type_.order() == format::SortOrder::Decimal ||
           column_.element->type == format::PhysicalType::Int96;
  }

  void convert(const StoredValues& values) {
    // An INT96 timestamp is sound if microseconds can hold it, whichever unit a scan would choose.
    const format::ValueConverter converter =
        column_.element->type == format::PhysicalType::Int96
            ? format::ValueConverter(*column_.element,
                                     {.id = TypeId::Timestamp, .unit = TimeUnit::Micro})
            : type_.converter();
    converter.convert({values.data, values.count, &values.heap},
                      scan::scratch_space(converted_, values.count * converter.width()));
  }

  /// One missing value is enough to condemn the filter.
  void probe_bloom_filter(const StoredValues& values) {
    const std::size_t blocks = bloom_filter_.size() / format::bloom::kBlockBytes;
    for (std::size_t i = 0; i < values.count; ++i) {
      const std::uint64_t hash = format::bloom::hash(values[i]);
      const std::size_t offset =
          format::bloom::block_index(hash, blocks) * format::bloom::kBlockBytes;
      if (format::bloom::block_contains(bloom_filter_.data() + offset, hash) ||
          type_.is_nan(values[i])) {
        continue;
      }
      findings_.fault(Check::BloomFilter, "the Bloom filter rules out {}, which the data holds",
                      quote(type_, values[i]));
      bloom_filter_ = {};
      return;
    }
  }

  void check_rows(const file::WalkedPage& page, PageDecoder::Rows rows,
                  const ValueSummary& values) {
    const format::PageHeader& header = page.header;
    const bool is_v2 = header.type == format::PageType::DataV2;
    if (rows.continues_earlier && page.ordinal == 0) {
      findings_.fault(Check::Data, "the column chunk starts in the middle of a row");
    } else if (rows.continues_earlier && (is_v2 || index_.has_offset_index())) {
      findings_.fault(is_v2 ? Check::Structure : Check::OffsetIndex,
                      "the page starts in the middle of a row, which {} page must not",
                      is_v2 ? "a version 2" : "an indexed");
    }
    if (!is_v2) return;
    values.check_null_count(header.null_count, Check::Structure, findings_);
    if (std::cmp_not_equal(header.row_count, rows.count)) {
      findings_.fault(Check::Structure, "the page's header counts {} rows, but its levels hold {}",
                      header.row_count, rows.count);
    }
  }

  void check_totals() {
    if (entry_count_ != chunk_.entry_count) {
      values_.mark_partial();
      findings_.fault(Check::Structure, "the footer counts {} values, but the pages hold {}",
                      chunk_.entry_count, entry_count_);
    }
    if (next_row_ && *next_row_ != row_count_) {
      findings_.fault(Check::Structure, "the row group has {} rows, but the pages hold {}",
                      row_count_, *next_row_);
    }
    if (walker_.position() > chunk_.pages.end()) {
      findings_.note(Check::Structure, "the chunk's size leaves out a page header");
    } else if (uncompressed_bytes_ != chunk_.uncompressed_bytes) {
      findings_.note(Check::Structure, "the chunk's uncompressed size is not that of its pages");
    }
    if (first_data_offset_ && *first_data_offset_ != chunk_.data_offset) {
      findings_.note(Check::Structure, "the chunk's data page offset is not that of a data page");
    }
  }

  /// Readers skip a chunk by its dictionary if either list says that all its pages hold codes.
  void check_encodings() {
    const std::vector<format::Encoding> listed = chunk_.encodings();
    for (const auto& [kind, count] : page_counts_) {
      const auto [is_data, encoding] = kind;
      const bool is_listed = std::ranges::any_of(listed, [&kind = kind](format::Encoding e) {
        return kind_of(format::PageType::Data, e) == kind;
      });
      if (!is_data || is_listed) continue;
      if (saw_dictionary_ && !format::is_dictionary_encoding(encoding)) {
        findings_.fault(Check::Structure, "the chunk's encodings leave out {}",
                        format::name_of(encoding));
      } else {
        findings_.note(Check::Structure, "the chunk's encodings leave out one that its pages use");
      }
    }
    const std::vector<format::PageKindCount> kinds = chunk_.page_kinds();
    if (kinds.empty()) return;
    PageCounts claimed;
    for (const format::PageKindCount& pages : kinds) {
      if (pages.count != 0) claimed[kind_of(pages.type, pages.encoding)] += pages.count;
    }
    if (claimed != page_counts_) {
      findings_.fault(Check::Structure, "the encoding statistics do not count the chunk's pages");
    }
  }

  void check_statistics() {
    const format::Statistics& claimed = chunk_.statistics;
    values_.check(claimed, Check::Statistics, findings_);
    const bool has_bounds =
        (claimed.min && claimed.max) || (claimed.signed_min && claimed.signed_max);
    const format::Summary summary = trust_.summarize(claimed, chunk_.entry_count);
    if (has_bounds && values_.value_count() > 0 && summary.may_have_ordered &&
        !summary.has_bounds) {
      findings_.note(Check::Statistics,
                     "scans do not rely on the bounds, given their form and their writer");
    }
  }

  const file::ParquetFile& file_;
  const format::LeafColumn& column_;
  const Type& arrow_type_;
  const bool is_text_;
  const std::uint64_t row_count_;
  const format::ColumnChunk& chunk_;
  const format::StatisticsTrust trust_;
  const StoredType type_;
  Findings& findings_;
  file::PageWalker walker_;
  PageDecoder decoder_;
  PageIndexCheck index_;
  Buffer bloom_filter_;
  MutableBuffer converted_;

  // The rest describes the pages so far.
  ValueSummary values_;
  std::optional<GeometryCheck> geometries_;
  PageCounts page_counts_;
  std::uint64_t entry_count_ = 0;
  std::uint64_t uncompressed_bytes_ = 0;
  std::optional<std::uint64_t> next_row_ = 0;
  std::optional<std::uint64_t> first_data_offset_;
  bool saw_dictionary_ = false;
  bool saw_all_headers_ = true;
};

}  // namespace

void check_chunk(const file::ParquetFile& file, std::size_t row_group, std::size_t leaf,
                 const ReadOptions& options, Progress& progress, Findings& findings) {
  // The footer's check tells of an entry that cannot be read, or that lies outside the file.
  format::ColumnChunk chunk;
  const bool is_readable = Findings().attempt(
      Check::Structure, [&] { chunk = file.footer().column_chunk(row_group, leaf); });
  if (!is_readable || (!file.holds(chunk.pages) && chunk.pages != ByteRange{})) return;
  findings.attempt(Check::Structure, [&] {
    ChunkCheck(file, row_group, leaf, chunk, options, findings).run(progress);
  });
}

}  // namespace lamella::internal::tools
