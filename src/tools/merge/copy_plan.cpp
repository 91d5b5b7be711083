#include "tools/merge/copy_plan.h"

#include <fmt/core.h>

#include <algorithm>

#include "arrow/ipc_schema.h"
#include "arrow/type_traits.h"
#include "base/interruption.h"
#include "file/page_walker.h"
#include "format/file_values.h"
#include "format/legacy_calendar.h"
#include "tools/rewriting.h"
#include "write/created_by.h"

namespace lamella::internal::tools {
namespace {

using Program = format::WriterVersion::Program;

std::vector<format::ColumnOrder> common_orders(std::span<const InputFile> files) {
  std::vector<format::ColumnOrder> orders;
  for (std::size_t leaf = 0; leaf < files[0]->leaves().size(); ++leaf) {
    const format::ColumnOrder first = files[0]->column_order(leaf);
    const bool is_shared = std::ranges::all_of(files, [&](const file::ParquetFile& file) {
      return leaf < file.leaves().size() && file.column_order(leaf) == first;
    });
    if (is_shared && first <= format::ColumnOrder::Undefined) return {};
    orders.push_back(is_shared ? first : format::ColumnOrder::TypeDefined);
  }
  return orders;
}

/// The first option that asks for other rows, types or pages than the files have.
std::optional<std::string> find_reshaping_option(const MergeOptions& options) {
  const ReadOptions& read = options.read;
  if (const auto given = given_options(options.write, options.keep); !given.empty())
    return given[0];
  if (read.schema) return "schema";
  if (!read.filename_column.empty()) return "filename_column";
  if (!read.row_number_column.empty()) return "row_number_column";
  if (read.text_as_binary) return "text_as_binary";
  if (read.binary_as_text) return "binary_as_text";
  if (read.narrow_decimals) return "narrow_decimals";
  if (read.int96_unit) return "int96_unit";
  if (read.legacy_calendar != LegacyCalendar::Auto) return "legacy_calendar";
  return std::nullopt;
}

bool claims_anything(const format::Statistics& statistics) {
  return statistics.min || statistics.max || statistics.signed_min || statistics.signed_max ||
         statistics.null_count;
}

bool may_refer_to_itself(const std::vector<Field>& fields) {
  return std::ranges::any_of(fields, [](const Field& field) {
    const std::vector<Field>& members = field.type.children;
    return format::is_file_type(field) ? std::ranges::count(members, "offset", &Field::name) != 0
                                       : may_refer_to_itself(members);
  });
}

bool share_calendar(const file::ParquetFile& a, const file::ParquetFile& b) {
  return std::ranges::all_of(a.leaves(), [&](const format::LeafColumn& leaf) {
    return format::Rebasing(a.footer(), *leaf.element) ==
           format::Rebasing(b.footer(), *leaf.element);
  });
}

/// The stored Arrow schema has a copy of the metadata, and readers prefer that copy.
std::optional<std::string> stored_schema_with(const file::ParquetFile& file,
                                              const Metadata& metadata) {
  const auto stored = find_value(file.footer().key_values(), kArrowSchemaKey);
  std::optional<Schema> schema = stored ? decode_stored_schema(*stored) : std::nullopt;
  if (!schema) return std::nullopt;
  if (schema->metadata == metadata) return std::string(*stored);
  schema->metadata = metadata;
  return encode_stored_schema(*schema);
}

}  // namespace

CopyPlan::CopyPlan(std::span<const InputFile> files)
    : files_(files), created_by_(files[0]->footer().created_by()), orders_(common_orders(files)) {
  const auto differs = [&](const file::ParquetFile& file) {
    return file.footer().created_by() != created_by_;
  };
  if (std::ranges::any_of(files, differs)) created_by_ = write::created_by();
  writer_ = format::WriterVersion::parse(created_by_);
}

std::optional<std::string> CopyPlan::find_obstacle(const MergeOptions& options) const {
  if (const auto option = find_reshaping_option(options)) {
    return fmt::format("the option {} asks for a change", *option);
  }
  // Each encrypted page is tied to its file and to its place there.
  if (std::holds_alternative<Encryption>(options.write.encrypt)) return "the result is encrypted";
  for (const InputFile& file : files_) {
    if (file->decryptor() != nullptr) return fmt::format("{} is encrypted", file->name());
    if (file.has_partitions) {
      return fmt::format("the path of {} holds columns that the file does not", file->name());
    }
    if (auto difference = compare_with_first(file)) return difference;
  }
  for (const file::ParquetFile& file : files_) {
    if (auto quirk = find_quirk(file)) return quirk;
  }
  return std::nullopt;
}

std::optional<std::string> CopyPlan::compare_with_first(const file::ParquetFile& file) const {
  const file::ParquetFile& first = files_[0];
  const auto say = [&](const std::string& what) {
    return fmt::format("{} and {} differ in {}", first.name(), file.name(), what);
  };
  const std::vector<Field>& ours = first.schema().fields;
  const std::vector<Field>& theirs = file.schema().fields;
  const auto [our_field, their_field] = std::ranges::mismatch(ours, theirs);
  if (our_field != ours.end() || their_field != theirs.end()) {
    return say(
        fmt::format("column \"{}\"", (our_field != ours.end() ? our_field : their_field)->name));
  }
  // The root's name means nothing.
  const auto elements = [](const file::ParquetFile& of) {
    return std::span(of.footer().schema()).subspan(1);
  };
  if (!std::ranges::equal(elements(first), elements(file)))
    return say("how they store their columns");
  if (!share_calendar(first, file)) return say("the calendar of their dates");
  return std::nullopt;
}

std::optional<std::string> CopyPlan::find_quirk(const file::ParquetFile& file) const {
  const auto say = [&](const char* quirk) {
    return fmt::format("{} has {} that only its own writer's name explains to readers", file.name(),
                       quirk);
  };
  if (file::understates_chunks(file.writer())) {
    return fmt::format("the writer of {} gave column chunks the wrong size", file.name());
  }
  if (may_refer_to_itself(file.schema().fields)) {
    return fmt::format("{} has FILE values that may refer to its own bytes", file.name());
  }
  // Before this version, a string's prefix could come from an earlier page.
  if (file.footer().created_by() != created_by_ &&
      file.writer().is_before(Program::ParquetMr, {1, 8, 0})) {
    return say("pages");
  }
  for (std::size_t group = 0; group < file.footer().row_groups().size(); ++group) {
    for (std::size_t leaf = 0; leaf < file.chunk_count(group); ++leaf) {
      check_interruption();
      const char* quirk =
          file.at_chunk(group, leaf, [&] { return find_page_quirk(file, group, leaf); });
      if (quirk != nullptr) return say(quirk);
    }
  }
  return std::nullopt;
}

/// What the footer and the indexes claim can be left out, but page headers are copied.
const char* CopyPlan::find_page_quirk(const file::ParquetFile& file, std::size_t row_group,
                                      std::size_t leaf) const {
  const format::ColumnChunk chunk = file.footer().column_chunk(row_group, leaf);
  const format::WriterVersion& writer = file.writer();
  const bool doubts_statistics = !keeps_statistics(file, leaf, chunk);
  const bool doubts_v2 = file.footer().created_by() != created_by_ &&
                         (writer.is_before(Program::ArrowCpp, {2, 0, 0}) ||
                          (file.leaves()[leaf].levels.repetition > 0 && !writer.counts_v2_rows()));
  if (!doubts_statistics && !doubts_v2) return nullptr;
  for (file::PageWalker walker(file, chunk, file::PageWalker::Need::Headers);
       !walker.has_all_values();) {
    const std::optional<file::WalkedPage> page = walker.next();
    if (!page) break;
    if (doubts_statistics && claims_anything(page->header.statistics)) return "page statistics";
    if (doubts_v2 && page->header.type == format::PageType::DataV2) return "version 2 pages";
  }
  return nullptr;
}

bool CopyPlan::keeps_statistics(const file::ParquetFile& file, std::size_t leaf,
                                const format::ColumnChunk& chunk) const {
  // Without a NaN, bounds in the total order hold in the order of the type too.
  const bool suit_both_orders = file.column_order(leaf) == format::ColumnOrder::Ieee754Total &&
                                chunk.statistics.nan_count == 0;
  const format::ColumnOrder order = suit_both_orders ? file.column_order(leaf) : column_order(leaf);
  return file.trust(leaf, chunk) == file.trust(leaf, chunk, order, writer_);
}

bool CopyPlan::keeps_offset_index(const file::ParquetFile& file, std::size_t leaf) const {
  return file.leaves()[leaf].levels.repetition == 0 ||
         file.writer().starts_indexed_pages_with_rows() ||
         !writer_.starts_indexed_pages_with_rows();
}

bool CopyPlan::keeps_bloom_filter(const file::ParquetFile& file,
                                  const format::ColumnChunk& chunk) const {
  return chunk.has_sound_bloom_filter(file.writer()) || !chunk.has_sound_bloom_filter(writer_);
}

format::TableRecord CopyPlan::table_record() const {
  const file::ParquetFile& first = files_[0];
  format::TableRecord table{.copied_footer = first.footer().bytes(), .created_by = created_by_};
  for (std::vector<std::string>& path : first.footer().leaf_paths()) {
    const std::size_t leaf = table.leaves.size();
    table.leaves.push_back(
        {*first.leaves()[leaf].element->type, std::move(path), column_order(leaf)});
  }
  return table;
}

Metadata CopyPlan::key_values(const Metadata& extra, std::vector<std::string>& notes) const {
  Metadata pairs = common_metadata(files_, notes);
  std::erase_if(pairs, [](const auto& pair) { return format::is_calendar_key(pair.first); });
  // These tell the calendar only as a set, and every file's set tells the same one.
  for (const auto& pair : files_[0]->footer().key_values()) {
    if (format::is_calendar_key(pair.first)) pairs.push_back(pair);
  }
  std::erase_if(pairs, [&](const auto& pair) { return find_value(extra, pair.first).has_value(); });
  pairs.insert(pairs.end(), extra.begin(), extra.end());
  if (auto schema = stored_schema_with(files_[0], pairs)) {
    pairs.emplace_back(kArrowSchemaKey, std::move(*schema));
  }
  return pairs;
}

}  // namespace lamella::internal::tools
