#include "table/table.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/fail.h"
#include "base/interruption.h"
#include "kernels/text.h"
#include "lamella/build.h"
#include "scan/run/scan_recorder.h"
#include "scan/spec/scan_spec.h"
#include "scan/spec/string_options.h"
#include "table/open_directory.h"
#include "table/schema/binary_as_text.h"
#include "table/schema/table_schema.h"

namespace lamella::internal::table {
namespace {

/// Returns whether the footers have no say in what the table is. Under `strict_schema` and
/// `skip_damaged` they decide whether it opens, and which files it has.
bool can_defer_footers(const FileList& list, const ReadOptions& options) {
  return options.schema && is_settled(*options.schema) && !options.strict_schema &&
         !options.skip_damaged && list.is_pinned && list.files.size() > 1;
}

/// Returns the text of a footer's damage, or throws that unless the file is to be skipped.
std::string excuse(const std::exception_ptr& damage, const ReadOptions& options) {
  try {
    std::rethrow_exception(damage);
  } catch (const CorruptData& error) {
    if (!options.skip_damaged) throw;
    return error.what();
  }
}

/// Returns the columns of a table that is just this file.
std::shared_ptr<const Schema> schema_of_only_file(const file::ParquetFile& file,
                                                  const ReadOptions& options) {
  if (!options.binary_as_text) return file.schema(options.int96_unit);
  auto schema = std::make_shared<Schema>(*file.schema(options.int96_unit));
  read_binary_as_text(schema->fields);
  return schema;
}

}  // namespace

std::shared_ptr<const Table> Table::open(const Source& source, const ReadOptions& options,
                                         const std::optional<Expr>& where, Footers footers) {
  const InterruptionScope scope(options.interrupted);
  scan::check_options(options);
  std::shared_ptr<const Table> table = open_directory(source, options, where, footers);
  for (const auto& [index, damage] : table->damage_) {
    if (options.warn) options.warn("skipped " + damage);
  }
  if (table->absent_columns_ && table->has_counts()) table->absent_columns_->report(options.warn);
  return table;
}

std::shared_ptr<const Table> Table::of_files(std::vector<scan::TableFile> files,
                                             const ReadOptions& options) {
  const std::size_t count = files.size();
  return std::make_shared<const Table>(
      FileList{.files = std::move(files), .constants = no_constants(count), .found_count = count},
      nullptr, options, Footers::Kept);
}

Table::Table(FileList list, std::shared_ptr<const Origin> origin, const ReadOptions& options,
             Footers footers)
    : list_(std::move(list)), origin_(std::move(origin)), options_(options) {
  if (options_.schema) {
    absent_columns_ = std::make_shared<scan::AbsentColumns>(*options_.schema);
    absent_columns_->add(list_.constants.schema().fields);
  }
  if (footers == Footers::OnDemand && can_defer_footers(list_, options_)) {
    defer_footers();
  } else {
    read_footers(footers);
  }
  view_.files = std::make_shared<const std::vector<scan::TableFile>>(std::move(list_.files));
}

Table::Table(scan::TableView resolved, std::optional<TimeUnit> int96_unit)
    : list_{.constants = no_constants(0), .found_count = resolved.files->size()},
      options_{.int96_unit = int96_unit},
      view_(std::move(resolved)) {
  for (const scan::TableFile& entry : files()) {
    if (!entry.file) continue;
    list_.requests += entry.file->requests();
    list_.bytes_read += entry.file->bytes_read();
  }
}

Table::Table(std::shared_ptr<const lake::Log> log, std::vector<expr::BoundPtr> conditions,
             const ReadOptions& options)
    : list_{.constants = no_constants(0)},
      options_(options),
      view_{.schema = log->columns().schema,
            .files = std::make_shared<const std::vector<scan::TableFile>>(),
            .admit = [](std::size_t,
                        const scan::TableFile&) { return std::vector<scan::ColumnConflict>(); },
            .mapping = log->columns().mapping},
      log_(std::move(log)),
      conditions_(std::move(conditions)) {}

std::shared_ptr<const Table> Table::narrowed(std::shared_ptr<const Table> table,
                                             expr::BoundPtr condition, const ReadOptions& options) {
  if (!table->log_ || std::ranges::count(options.pruning, Pruning::Statistics) == 0) return table;
  std::vector<expr::BoundPtr> conditions = table->conditions_;
  conditions.push_back(std::move(condition));
  return std::make_shared<const Table>(table->log_, std::move(conditions), options);
}

const Table& Table::listed() const {
  if (!log_) return *this;
  std::shared_ptr<const Table> made = listed_.with_lock([](auto& table) { return table; });
  if (!made) made = read_log();
  return *listed_.with_lock([&](auto& table) { return table ? table : (table = made); });
}

std::shared_ptr<const Table> Table::read_log() const {
  const InterruptionScope scope(options_.interrupted);
  lake::LiveFiles live =
      log_->list(lake::FileFilter(conditions_, *view_.schema, schema(options_)), options_);
  const auto table = std::make_shared<Table>(log_, conditions_, options_);
  table->log_ = nullptr;
  table->list_.found_count = std::max<std::size_t>(live.found_count, live.files.size());
  table->list_.skipped_by_log = table->list_.found_count - live.files.size();
  if (live.skipped_manifest_count > 0) {
    table->list_.log_note = fmt::format("Partitions ruled out {} of {} manifests unread.",
                                        live.skipped_manifest_count, live.manifest_count);
  }
  table->view_.files = std::make_shared<const std::vector<scan::TableFile>>(std::move(live.files));
  return table;
}

std::shared_ptr<const Table> Table::count_by_log() const {
  const auto entries = std::make_shared<std::vector<scan::TableFile>>(files());
  // An entry whose count is 0 is one whose count is not known, so those files are opened too.
  std::vector<std::size_t> unknown;
  for (std::size_t i = 0; i < entries->size(); ++i) {
    (*entries)[i].row_count = (*entries)[i].logged->row_count.value_or(0);
    if ((*entries)[i].row_count == 0) unknown.push_back(i);
  }
  const Context context(options_);
  FileList list = list_;
  std::uint64_t bytes = 0;
  for (scan::FileOpener opener(files(), std::move(unknown), context, options_,
                               scan::kept_tail_bytes(context));
       opener.has_more();) {
    check_interruption();
    scan::FileOpener::Result result = opener.next();
    result.require_sound();
    scan::TableFile& entry = (*entries)[result.index] = std::move(result.entry);
    list.requests += entry.file->requests();
    list.bytes_read += entry.file->bytes_read();
    bytes += scan::footer_memory(*entry.file);
    if (bytes > scan::kept_footer_bytes(context)) entry.file.reset();
  }
  std::uint64_t rows = 0;
  for (scan::TableFile& entry : *entries) {
    entry.number_from(rows);
    rows = entry.rows().end;
  }
  const auto table = std::make_shared<Table>(
      scan::TableView{.schema = view_.schema, .files = entries, .mapping = view_.mapping},
      options_.int96_unit);
  table->list_ = std::move(list);
  table->options_ = options_;
  return table;
}

void Table::defer_footers() {
  view_ = TableSchema(list_.constants.schema(), options_).finish(list_.constants);
  // A scan that is running may outlive the table.
  view_.absent_columns = absent_columns_;
  view_.admit = [check = list_.check, constants = list_.constants, options = options_,
                 absent = absent_columns_](std::size_t index, const scan::TableFile& entry) {
    if (check) check(index, entry);
    absent->add(entry.file->schema().fields);
    TableSchema schema(constants.schema(), options);
    schema.add(*entry.file);
    return std::move(schema).finish(constants).conflicts;
  };
}

void Table::read_footers(Footers footers) {
  const Schema constants = list_.constants.schema();
  const bool is_one_plain_file =
      list_.files.size() == 1 && !options_.schema && constants.fields.empty();
  const Context context(options_);
  const std::uint64_t budget =
      footers == Footers::Kept ? UINT64_MAX : scan::kept_footer_bytes(context);
  TableSchema schema(constants, options_);
  std::vector<std::size_t> sound;
  std::exception_ptr first_damage;
  std::uint64_t rows = 0;
  std::uint64_t bytes = 0;
  scan::FileOpener opener(list_.files, scan::positions_below(list_.files.size()), context, options_,
                          scan::kept_tail_bytes(context), list_.check);
  while (opener.has_more()) {
    check_interruption();
    scan::FileOpener::Result result = opener.next();
    if (result.is_damaged) {
      damage_[result.index] = excuse(result.failure, options_);
      if (!first_damage) first_damage = result.failure;
      continue;
    }
    result.require_sound();
    scan::TableFile& entry = list_.files[result.index] = std::move(result.entry);
    entry.number_from(rows);
    rows = entry.rows().end;
    list_.requests += entry.file->requests();
    list_.bytes_read += entry.file->bytes_read();
    if (!is_one_plain_file) schema.add(*entry.file);
    if (absent_columns_) absent_columns_->add(entry.file->schema().fields);
    // A scan starts at the front, so that is where footers are kept.
    bytes += scan::footer_memory(*entry.file);
    if (bytes > budget && !sound.empty()) entry.file.reset();
    sound.push_back(result.index);
  }
  if (sound.empty()) std::rethrow_exception(first_damage);
  list_.keep(sound);
  view_ = is_one_plain_file
              ? scan::TableView{schema_of_only_file(*list_.files[0].file, options_), nullptr}
              : std::move(schema).finish(list_.constants);
}

bool Table::has_counts() const {
  if (log_) {
    const auto table = listed_.with_lock([](auto& known) { return known; });
    return table && table->has_counts();
  }
  return view_.is_counted() || counted_.with_lock([](auto& table) { return table != nullptr; });
}

const Table& Table::counted() const {
  if (view_.is_counted()) return *this;
  if (log_) return listed().counted();
  std::shared_ptr<const Table> made;
  const InterruptionScope scope(options_.interrupted);
  if (!has_counts() && has_log()) {
    made = count_by_log();
  } else if (!has_counts()) {
    FileList list = list_;
    list.files = files();
    list.is_pinned = false;  // so that the footers cannot wait any longer
    made = std::make_shared<const Table>(std::move(list), origin_, options_, Footers::OnDemand);
    if (made->absent_columns_) made->absent_columns_->report(options_.warn);
  }
  return *counted_.with_lock([&](auto& table) { return table ? table : (table = made); });
}

scan::TableView Table::view_under(std::optional<TimeUnit> int96_unit) const {
  if (int96_unit == options_.int96_unit || has_log()) return view_;
  FileList list{.files = files(), .constants = list_.constants};
  ReadOptions options = options_;
  options.int96_unit = int96_unit;
  return Table(std::move(list), nullptr, options, Footers::Kept).view_;
}

scan::TableView Table::resolved(std::optional<TimeUnit> int96_unit) const {
  return counted().view_under(int96_unit);
}

scan::TableView Table::outline(const ReadOptions& options) const {
  scan::TableView view = view_under(options.int96_unit);
  if (!options.filename_column.empty()) add_file_names(options.filename_column, view);
  view.schema = scan::with_string_options(view.schema, options);
  return view;
}

void Table::add_file_names(const std::string& column, scan::TableView& view) const {
  // Some file may spell that column just so.
  if (scan::match_fields(std::array{Field{column}}, view.schema->fields)[0] != scan::kNoMatch) {
    fail<InvalidArgument>("filename_column \"{}\" is already the name of a column", column);
  }
  std::vector<std::string> names;
  for (const scan::TableFile& entry : *view.files) {
    if (kernels::is_utf8(names.emplace_back(entry.name()))) continue;
    fail_in_file(names.back(),
                 InvalidArgument("filename_column cannot hold a name that is not UTF-8"));
  }
  view.constants.resize(view.schema->fields.size());
  view.constants.emplace_back(array_of(names));
  auto schema = std::make_shared<Schema>(*view.schema);
  schema->fields.push_back({.name = column, .type = {.id = TypeId::String}, .nullable = false});
  view.schema = std::move(schema);
}

FileMetadata Table::metadata() const {
  if (auto known = metadata_.with_lock([](auto& held) { return held; })) return *known;
  const std::vector<scan::TableFile>& entries = counted().files();
  FileMetadata metadata;
  if (const auto first = has_log() ? nullptr : entries.front().file) {
    metadata.created_by = first->footer().created_by();
    metadata.key_values = first->footer().key_values();
  }
  const auto add = [&](const scan::TableFile& entry) {
    metadata.row_group_count += entry.row_group_count;
    metadata.bytes += entry.opened.bytes->size();
  };
  // A log does not count row groups.
  std::vector<scan::TableFile> unopened;
  for (const scan::TableFile& entry : entries) {
    metadata.row_count += entry.row_count;
    entry.opened.bytes ? add(entry) : unopened.push_back({entry.storage, entry.stored});
  }
  if (unopened.empty()) return metadata;
  const InterruptionScope scope(options_.interrupted);
  scan::for_each_open_file(unopened, options_, add);
  metadata_.with_lock([&](auto& held) { held = metadata; });
  return metadata;
}

void Table::record_totals(scan::ScanRecorder& recorder) const {
  const FileMetadata totals = metadata();
  const FileList& list = listed().list_;
  recorder.set_table({.rows_total = totals.row_count,
                      .row_groups_total = totals.row_group_count,
                      .bytes_total = totals.bytes,
                      .files_total = list.found_count,
                      .files_skipped_by_log = list.skipped_by_log});
  if (!list.log_note.empty()) recorder.add_note(list.log_note);
  for (const auto& [index, damage] : damage_) recorder.add_note("Skipped " + damage + ".");
}

void Table::record_opening(scan::ScanRecorder& recorder) const {
  recorder.add_requests(counted().list_.requests, counted().list_.bytes_read);
}

}  // namespace lamella::internal::table
