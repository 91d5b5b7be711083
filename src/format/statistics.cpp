#include "format/statistics.h"

#include <cmath>

#include "base/bytes.h"
#include "base/float16.h"
#include "format/sort_order.h"
#include "format/thrift_reader.h"

namespace lamella::internal::format {
namespace {

using Program = WriterVersion::Program;

bool is_byte_string(PhysicalType type) {
  return type == PhysicalType::ByteArray || type == PhysicalType::FixedLenByteArray;
}

bool sorts_signed(const SchemaElement& leaf) {
  return !is_byte_string(*leaf.type) && leaf.type != PhysicalType::Int96 && leaf.logical.is_signed;
}

bool order_is_defined(const SchemaElement& leaf, ColumnOrder declared) {
  const SortOrder order = sort_order(*leaf.type, leaf.logical, declared);
  if (order == SortOrder::None) return false;
  return declared == ColumnOrder::TypeDefined || order == SortOrder::Int96 ||
         (order == SortOrder::Float && declared == ColumnOrder::Ieee754Total);
}

/// Whether this writer is known to have stored wrong bounds for columns like this one.
bool writer_misorders(const SchemaElement& leaf, const WriterVersion& writer) {
  // Parquet.Net states the bounds of timestamps in milliseconds, whatever the column's unit.
  if (writer.program == Program::ParquetNet && leaf.logical.kind == LogicalKind::Timestamp) {
    return leaf.logical.unit != TimeUnit::Milli;
  }
  if (sorts_signed(leaf)) return false;
  if (!leaf.logical.is_signed && writer.is_before(Program::ArrowGo, {18, 1, 0})) return true;
  if (writer.is_before(Program::ParquetMr, {1, 10, 0}) ||
      writer.is_before(Program::ArrowCpp, {1, 3, 0})) {
    return true;
  }
  if (leaf.logical.kind == LogicalKind::Decimal) {
    // Comparing signed big-endian numbers has defeated many, all the more at varying lengths.
    if (leaf.type == PhysicalType::ByteArray) return writer.program != Program::ParquetMr;
    return writer.is_before(Program::ArrowCpp, {4, 0, 0}) || writer.program == Program::Polars ||
           writer.program == Program::ArrowRs || writer.program == Program::ClickHouse ||
           writer.is_before(Program::SegmentGo, {0, 33, 0});
  }
  // A dictionary array's bounds came from its first batch, and the file does not say if it was one.
  return leaf.type == PhysicalType::ByteArray && writer.is_before(Program::ArrowCpp, {11, 0, 0});
}

/// Whether this writer is known to have lost pages' bounds in merging them into their chunk's.
bool writer_mismerges(const SchemaElement& leaf, bool is_float, const WriterVersion& writer) {
  // A page that starts with NaN got that for its bounds, which then lose every comparison.
  if (is_float) {
    return writer.program == Program::XitongsysGo ||
           writer.is_before(Program::SegmentGo, {0, 28, 0});
  }
  // An empty minimum was taken for none, and the bounds pointed into a buffer that was reused.
  return is_byte_string(*leaf.type) && writer.is_before(Program::SegmentGo, {0, 21, 0});
}

}  // namespace

Statistics read_statistics(ThriftReader& in) {
  Statistics statistics;
  in.read_struct([&](int field) {
    switch (field) {
      case 1: return in.read(statistics.signed_max);
      case 2: return in.read(statistics.signed_min);
      case 3: return in.read(statistics.null_count);
      case 5: return in.read(statistics.max);
      case 6: return in.read(statistics.min);
      case 7: return in.read(statistics.is_max_exact);
      case 8: return in.read(statistics.is_min_exact);
      case 9: return in.read(statistics.nan_count);
      default: return in.skip();
    }
  });
  return statistics;
}

StatisticsTrust::StatisticsTrust(const SchemaElement& leaf, bool is_understood, int max_definition,
                                 bool has_dictionary, ColumnOrder order,
                                 const WriterVersion& writer)
    : nullable_(max_definition > 0), total_order_(order == ColumnOrder::Ieee754Total) {
  if (leaf.type == PhysicalType::Float) float_width_ = 4;
  if (leaf.type == PhysicalType::Double) float_width_ = 8;
  if (is_understood && leaf.logical.kind == LogicalKind::Float16) float_width_ = 2;

  const bool defined = order_is_defined(leaf, order);
  const bool is_sound = is_understood && !writer_misorders(leaf, writer);
  bounds_ = is_sound && defined;
  // parquetjs compares values as its caller gave them, which for numbers may be as text.
  signed_bounds_ = is_sound && sorts_signed(leaf) && (defined || order == ColumnOrder::Undefined) &&
                   writer.program != Program::ParquetJs;
  merged_bounds_ = !writer_mismerges(leaf, float_width_ != 0, writer);

  const bool is_string = leaf.type == PhysicalType::ByteArray;
  may_cut_max_ = is_string && bounds_ && !writer.raises_cut_maxima();
  // All of a dictionary array counted towards the first of the pages that it filled.
  page_statistics_ =
      !(is_string && has_dictionary && writer.is_before(Program::ArrowCpp, {12, 0, 0}));
  // DuckDB gave an ENUM the bounds of all its members, and called them exact.
  exact_claim_ = !(is_string && has_dictionary && writer.is_before(Program::DuckDb, {1, 6, 0}));

  // fastparquet orders a categorical by its categories, whatever their values.
  if (has_dictionary && writer.program == Program::Fastparquet) bounds_ = signed_bounds_ = false;

  // Writers disagree on whether a null ancestor counts as a null of the leaf.
  const bool has_nullable_ancestor =
      max_definition > (leaf.repetition == Repetition::Optional ? 1 : 0);
  no_nulls_claim_ = !has_nullable_ancestor && !(leaf.type == PhysicalType::ByteArray &&
                                                writer.is_before(Program::ArrowCpp, {6, 0, 0}));
  // Polars has overcounted nulls, and parquetjs calls a page null by the count of all pages so far.
  all_nulls_claim_ = writer.program != Program::Polars && writer.program != Program::ParquetJs;
  // In a dictionary-coded page, xitongsys/parquet-go counts every value as it does the first.
  if (writer.program == Program::XitongsysGo) no_nulls_claim_ = all_nulls_claim_ = false;
}

Summary StatisticsTrust::summarize(const Statistics& statistics, std::uint64_t entry_count) const {
  Summary summary{.may_have_nulls = nullable_, .may_have_nans = float_width_ != 0};
  if (statistics.scope == Statistics::Scope::Page && !page_statistics_) return summary;
  if (statistics.null_count > 0) {
    const auto null_count = static_cast<std::uint64_t>(*statistics.null_count);
    if (!nullable_ || null_count > entry_count) return summary;
    if (null_count == entry_count) {
      const bool claims_values =
          statistics.min || statistics.max || statistics.signed_min || statistics.signed_max;
      if (all_nulls_claim_ && !claims_values) {
        summary.may_have_nans = summary.may_have_ordered = false;
        summary.null_count = null_count;
      }
      return summary;
    }
    if (no_nulls_claim_ && all_nulls_claim_) summary.null_count = null_count;
  }
  if (no_nulls_claim_ && statistics.null_count == 0) summary.may_have_nulls = false;
  if (statistics.nan_count == 0) summary.may_have_nans = false;
  add_bounds(statistics, summary);
  // In the order of the type, values that are all NaN have their count and no bounds.
  if (float_width_ != 0 && statistics.nan_count > 0 && !statistics.min && !statistics.signed_min &&
      static_cast<std::uint64_t>(*statistics.nan_count) + summary.null_count.value_or(0) ==
          entry_count) {
    summary.may_have_ordered = false;
  }
  return summary;
}

std::optional<Summary> StatisticsTrust::summarize_page(const Statistics& statistics,
                                                       std::uint64_t entry_count,
                                                       const Summary& chunk) const {
  if (!chunk.may_have_nulls && statistics.null_count > 0) return std::nullopt;
  Summary summary = summarize(statistics, entry_count);
  summary.may_have_nulls &= chunk.may_have_nulls;
  if (summary.has_bounds && !statistics.nan_count) summary.may_have_nans &= chunk.may_have_nans;
  return summary;
}

void StatisticsTrust::add_bounds(const Statistics& statistics, Summary& summary) const {
  if (statistics.scope == Statistics::Scope::Chunk && !merged_bounds_) return;
  const bool modern = bounds_ && statistics.min && statistics.max;
  if (!modern && !(signed_bounds_ && statistics.signed_min && statistics.signed_max)) return;
  const Bytes max = modern ? *statistics.max : *statistics.signed_max;
  summary.min = modern ? *statistics.min : *statistics.signed_min;
  summary.max = as_text(max);
  // The flags speak of the modern bounds alone.
  summary.is_min_exact = modern && exact_claim_ && statistics.is_min_exact;
  summary.is_max_exact = modern && exact_claim_ && statistics.is_max_exact;
  if (may_cut_max_ && !statistics.is_max_exact) {
    summary.has_bounds = raise_prefix(summary.max) && as_text(summary.min) < summary.max;
    return;
  }
  summary.has_bounds = !is_nan(summary.min) && !is_nan(max);
  if (summary.has_bounds) return;

  summary.may_have_nans = true;
  // Under the total order, bounds are NaN only where every value is.
  if (modern && total_order_ && is_nan(summary.min) && is_nan(max) && statistics.nan_count > 0) {
    summary.may_have_ordered = false;
  }
}

bool StatisticsTrust::is_nan(Bytes value) const {
  return float_width_ != 0 && value.size() == float_width_ &&
         std::isnan(load_float(value.data(), float_width_));
}

}  // namespace lamella::internal::format
