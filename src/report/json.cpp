// Schemas, and the reports of scans and tools, as JSON.
#include <array>
#include <cmath>
#include <optional>

#include "arrow/type_traits.h"
#include "base/json_string.h"
#include "lamella/inspect.h"
#include "lamella/maintain.h"
#include "lamella/merge.h"
#include "lamella/optimize.h"
#include "lamella/report.h"
#include "lamella/text.h"
#include "lamella/verify.h"
#include "text/scalars.h"

namespace lamella {

using namespace internal;

namespace {

/// Writes any part of a report, by its type, on one line.
class ReportJson {
 public:
  template <class Whole>
  static std::string of(const Whole& report) {
    ReportJson writer;
    writer.write(report);
    return std::string(writer.out_.text());
  }

 private:
  /// Writes a comma unless what follows is the first in its brackets.
  void separate() {
    if (out_.text().back() != '{' && out_.text().back() != '[') out_.put(',');
  }

  template <class T>
  void put(std::string_view name, const T& value) {
    separate();
    put_json_string(name, out_);
    out_.put(':');
    write(value);
  }

  void write(const std::string& text) { put_json_string(text, out_); }
  void write(std::uint64_t number) { out_.put(std::to_string(number)); }
  void write(double number) {
    std::isfinite(number) ? text::put_double(number, out_) : out_.put("null");
  }
  void write(bool truth) { out_.put(truth ? "true" : "false"); }
  void write(Layout::Fate fate) { put_json_string(to_string(fate), out_); }
  template <class T>
  void write(const std::optional<T>& value) {
    value ? write(*value) : out_.put("null");
  }
  template <class T>
  void write(const std::vector<T>& items) {
    out_.put('[');
    for (const T& item : items) {
      separate();
      write(item);
    }
    out_.put(']');
  }
  template <class Aggregate>
  void write(const Aggregate& value) {
    out_.put('{');
    members(value);
    out_.put('}');
  }
  void write(const Metadata& pairs) {
    out_.put('{');
    for (const auto& [key, value] : pairs) put(key, value);
    out_.put('}');
  }

  /// A range that starts at zero is one that the file lacks.
  void put_if_present(std::string_view name, ByteRange range) {
    put(name, range.offset == 0 ? std::nullopt : std::optional(range));
  }

  void members(ByteRange range) {
    put("offset", range.offset);
    put("length", range.length);
  }

  void members(RowRange rows) {
    put("begin", rows.begin);
    put("end", rows.end);
  }

  void members(const Field& field) {
    put("name", field.name);
    put("type", to_string(field.type));
    put("nullable", field.nullable);
    put("metadata", field.metadata);
    if (is_nested(field.type.id)) put("children", shown_children(field.type));
  }

  void members(const Schema& schema) {
    put("fields", schema.fields);
    put("metadata", schema.metadata);
  }

  void members(const Report::PruningStage& stage) {
    put("name", stage.name);
    put("row_groups_skipped", stage.row_groups_skipped);
    put("rows_skipped", stage.rows_skipped);
    put("bytes_read", stage.bytes_read);
    put("seconds", stage.seconds);
  }

  void members(const Report::Predicate& predicate) {
    put("text", predicate.text);
    put("rows_tested", predicate.rows_tested);
    put("rows_passed", predicate.rows_passed);
    put("rows_proven", predicate.rows_proven);
    put("seconds", predicate.seconds);
  }

  void members(const Report::Column& column) {
    put("name", column.name);
    put("stage", column.stage);
    put("row_groups_read", column.row_groups_read);
    put("pages_read", column.pages_read);
    put("pages_skipped", column.pages_skipped);
    put("bytes_read", column.bytes_read);
    put("bytes_skipped", column.bytes_skipped);
    put("values_decoded", column.values_decoded);
    put("values_skipped", column.values_skipped);
    put("windows_whole", column.windows_whole);
    put("windows_runs", column.windows_runs);
    put("windows_bitmap", column.windows_bitmap);
    put("cache_hits", column.cache_hits);
    put("cache_misses", column.cache_misses);
    put("seconds", column.seconds);
    put("strip", column.strip);
  }

  void members(const Report::Step& step) {
    put("name", step.name);
    put("detail", step.detail);
    put("rows_in", step.rows_in);
    put("rows_out", step.rows_out);
    put("bytes_spilled", step.bytes_spilled);
    put("seconds", step.seconds);
  }

  void members(const Report& report) {
    put("ran", report.ran);
    put("rows_total", report.rows_total);
    put("rows_after_pruning", report.rows_after_pruning);
    put("rows_out", report.rows_out);
    put("files_total", report.files_total);
    put("files_read", report.files_read);
    put("files_skipped_by_log", report.files_skipped_by_log);
    put("row_groups_total", report.row_groups_total);
    put("row_groups_read", report.row_groups_read);
    put("pages_read", report.pages_read);
    put("values_decoded", report.values_decoded);
    put("bytes_total", report.bytes_total);
    put("bytes_read", report.bytes_read);
    put("requests", report.requests);
    put("cache_hits", report.cache_hits);
    put("cache_misses", report.cache_misses);
    put("morsels_pipelined", report.morsels_pipelined);
    put("morsels_parallel", report.morsels_parallel);
    put("morsels_eager", report.morsels_eager);
    put("seconds", report.seconds);
    put("pruning", report.pruning);
    put("predicates", report.predicates);
    put("columns", report.columns);
    put("steps", report.steps);
    put("notes", report.notes);
  }

  void members(const Layout::Statistics& statistics) {
    put("min", statistics.min);
    put("max", statistics.max);
    put("null_count", statistics.null_count);
    put("nan_count", statistics.nan_count);
    put("is_trusted", statistics.is_trusted);
  }

  void members(const Layout::Geospatial& geospatial) {
    put("xmin", geospatial.xmin);
    put("xmax", geospatial.xmax);
    put("ymin", geospatial.ymin);
    put("ymax", geospatial.ymax);
    put("zmin", geospatial.zmin);
    put("zmax", geospatial.zmax);
    put("mmin", geospatial.mmin);
    put("mmax", geospatial.mmax);
    put("types", geospatial.types);
  }

  void members(const Layout::Page& page) {
    put("type", page.type);
    put("encoding", page.encoding);
    put("bytes", page.bytes);
    put("uncompressed_bytes", page.uncompressed_bytes);
    put("value_count", page.value_count);
    put("rows", page.rows);
    put("has_checksum", page.has_checksum);
    put("statistics", page.statistics);
    put("fate", page.fate);
  }

  void members(const Layout::Chunk& chunk) {
    put("column", std::uint64_t{chunk.column});
    put("codec", chunk.codec);
    put("encodings", chunk.encodings);
    put("bytes", chunk.bytes);
    put("uncompressed_bytes", chunk.uncompressed_bytes);
    put("value_count", chunk.value_count);
    put("dictionary_bytes", chunk.dictionary_bytes);
    put("fell_back", chunk.fell_back);
    put("page_count", chunk.page_count);
    put("statistics", chunk.statistics);
    put("geospatial", chunk.geospatial);
    put_if_present("column_index", chunk.column_index);
    put_if_present("offset_index", chunk.offset_index);
    put_if_present("bloom_filter", chunk.bloom_filter);
    put("pages", chunk.pages);
    put("fate", chunk.fate);
    put("is_locked", chunk.is_locked);
  }

  void members(const Layout::RowGroup& group) {
    put("first_row", group.first_row);
    put("row_count", group.row_count);
    put("bytes", group.bytes);
    put("uncompressed_bytes", group.uncompressed_bytes);
    put("sorted_by", group.sorted_by);
    put("chunks", group.chunks);
  }

  void members(const Encryption& encryption) {
    put("footer", encryption.footer);
    put("columns", Metadata(encryption.columns.begin(), encryption.columns.end()));
    put("algorithm", std::string(to_string(encryption.algorithm)));
    put("plaintext_footer", encryption.plaintext_footer);
    put("aad_prefix", encryption.aad_prefix);
    put("store_aad_prefix", encryption.store_aad_prefix);
    put("wrapping", std::string(to_string(encryption.wrapping)));
  }

  void members(const Layout::File& file) {
    put("name", file.name);
    put("bytes", file.bytes);
    put("footer_bytes", file.footer_bytes);
    put("row_count", file.row_count);
    put("created_by", file.created_by);
    put("key_values", file.key_values);
    put("row_groups", file.row_groups);
    put("encryption", file.encryption);
    put("format_version", file.format_version);
  }

  void members(const Layout::Column& column) {
    put("name", column.name);
    put("path", column.path);
    put("type", column.type);
    put("physical_type", column.physical_type);
    put("logical_type", column.logical_type);
    put("logical_parameters", column.logical_parameters);
    put("is_in_file_value", column.is_in_file_value);
    put("has_total_order", column.has_total_order);
    put("is_in_variant", column.is_in_variant);
    put("edges", column.edges);
    put("crs", column.crs);
    put("covering", column.covering);
    put("codecs", column.codecs);
    put("encodings", column.encodings);
    put("bytes", column.bytes);
    put("uncompressed_bytes", column.uncompressed_bytes);
    put("dictionary_bytes", column.dictionary_bytes);
    put("share", column.share);
    put("value_count", column.value_count);
    put("statistics", column.statistics);
    put("geospatial", column.geospatial);
    put("chunk_count", column.chunk_count);
    put("with_statistics", column.with_statistics);
    put("with_dictionary", column.with_dictionary);
    put("with_fallback", column.with_fallback);
    put("with_page_index", column.with_page_index);
    put("with_bloom_filter", column.with_bloom_filter);
    put("with_encryption", column.with_encryption);
    put("locked_chunks", column.locked_chunks);
  }

  void members(const Layout& layout) {
    put("row_count", layout.row_count);
    put("row_group_count", layout.row_group_count);
    put("bytes", layout.bytes);
    put("footer_bytes", layout.footer_bytes);
    put("page_index_bytes", layout.page_index_bytes);
    put("bloom_filter_bytes", layout.bloom_filter_bytes);
    put("columns", layout.columns);
    put("files", layout.files);
  }

  void members(const Verification::Finding& finding) {
    const Place& place = finding.place;
    put("file", place.file);
    put("row_group", place.row_group);
    put("column", place.column.empty() ? std::nullopt : std::optional(place.column));
    put("page", place.page);
    put("check", finding.check);
    put("message", finding.message);
  }

  void members(const Verification& verification) {
    put("ok", verification.ok());
    put("faults", verification.faults);
    put("notes", verification.notes);
    put("files", verification.files);
    put("row_groups", verification.row_groups);
    put("rows", verification.rows);
    put("pages", verification.pages);
    put("bytes", verification.bytes);
    put("checksums", verification.checksums);
    put("page_indexes", verification.page_indexes);
    put("bloom_filters", verification.bloom_filters);
    put("seconds", verification.seconds);
  }

  void members(const WriteResult& result) {
    put("files", result.files);
    put("rows", result.rows);
    put("bytes", result.bytes);
    put("removed_files", result.removed_files);
    put("removed_rows", result.removed_rows);
  }

  void members(const MergeReport& report) {
    put("method", std::string(report.method == MergeMethod::Copy ? "copy" : "compact"));
    put("files_in", report.files_in);
    put("row_groups_in", report.row_groups_in);
    put("bytes_in", report.bytes_in);
    put("written", report.written);
    put("row_groups_out", report.row_groups_out);
    put("notes", report.notes);
    put("seconds", report.seconds);
  }

  void members(const OptimizeReport::Size& size) {
    put("bytes", size.bytes);
    put("row_groups", size.row_groups);
  }

  void members(const OptimizeReport::Cost& cost) {
    put("bytes_read", cost.bytes_read);
    put("requests", cost.requests);
    put("seconds", cost.seconds);
  }

  void members(const OptimizeReport::Filter& filter) {
    put("text", filter.text);
    put("rows", filter.rows);
    put("before", filter.before);
    put("after", filter.after);
  }

  void members(const OptimizeReport::Take& take) {
    put("before", take.before);
    put("after", take.after);
    put("size_ratio", take.size_ratio);
  }

  void members(const OptimizeReport::Choice& choice) {
    put("option", choice.option);
    put("value", choice.value);
    put("reason", choice.reason);
  }

  void members(const OptimizeReport& report) {
    put("diagnosis", report.diagnosis);
    put("choices", report.choices);
    put("rows", report.rows);
    put("before", report.before);
    put("after", report.after);
    put("filters", report.filters);
    put("take", report.take);
    put("files", report.files);
    put("seconds", report.seconds);
  }

  TextBuffer out_;
};

}  // namespace

std::string_view to_string(Layout::Fate fate) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"unused", "read", "partition", "rows", "statistics", "bloom", "page_index", "dictionary"});
  return kNames.at(static_cast<std::size_t>(fate));
}

std::string to_json(const Schema& schema) { return ReportJson::of(schema); }
std::string to_json(const Report& report) { return ReportJson::of(report); }
std::string to_json(const Layout& layout) { return ReportJson::of(layout); }
std::string to_json(const Verification& verification) { return ReportJson::of(verification); }
std::string to_json(const WriteResult& result) { return ReportJson::of(result); }
std::string to_json(const MergeReport& report) { return ReportJson::of(report); }
std::string to_json(const OptimizeReport& report) { return ReportJson::of(report); }

}  // namespace lamella
