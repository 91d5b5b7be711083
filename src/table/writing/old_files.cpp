#include "table/writing/old_files.h"

#include <algorithm>
#include <cerrno>
#include <optional>
#include <utility>

#include "base/fail.h"
#include "base/interruption.h"
#include "io/listing/hive_names.h"
#include "io/paths.h"
#include "io/write_id.h"
#include "scan/spec/match_fields.h"
#include "table/directory/partition_value.h"
#include "table/directory/snapshot.h"
#include "table/writing/commit.h"
#include "table/writing/old_footers.h"
#include "write/plan_encryption.h"

namespace lamella::internal::table {
namespace {

[[noreturn]] void refuse(std::string_view location, std::string reason) {
  fail_in_file(io::display_name(location), InvalidArgument(std::move(reason)));
}

/// Files left from another write would be read as part of this one's table.
std::string holding_data(const io::Match& data) {
  return fmt::format(
      "the destination already holds data: {}; lamella's modes append, replace_partitions and "
      "overwrite allow that",
      io::display_name(data.file.location));
}

/// Returns the file that was written last, going by the first id in each name, since a file that
/// was rewritten keeps its columns. Without ids it is the last by its path.
const io::StoredFile* latest_of(std::span<const io::StoredFile> files) {
  constexpr std::size_t kPrefixAndId = 37;
  const auto latest = std::ranges::max_element(files, {}, [](const io::StoredFile& file) {
    return std::pair(io::write_id_of(io::name_of(file.location).substr(0, kPrefixAndId)),
                     std::string_view(file.location));
  });
  return files.empty() ? nullptr : &*latest;
}

void narrow_to(const std::string& path, std::optional<io::Access>& access) {
  const std::optional<io::Access> own = io::access_of(path);
  if (own && access) access->narrow(*own);
  if (!access) access = own;
}

}  // namespace

write::Permissions permissions_of(const io::LocalStorage& storage, std::string_view folder,
                                  std::span<const io::StoredFile> files) {
  write::Permissions permissions;
  std::set<std::string_view> directories;
  Poller poller(1024);
  for (const io::StoredFile& file : files) {
    poller.add(1);
    narrow_to(storage.absolute(file.location), permissions.file);
    for (std::string_view directory = io::directory_of(file.location);
         directory.size() > folder.size() && directories.insert(directory).second;
         directory = io::directory_of(io::as_entry(directory))) {
      narrow_to(storage.absolute(directory), permissions.directory);
    }
  }
  return permissions;
}

OldFiles::OldFiles(write::Destination& destination, const WriteOptions& options,
                   std::shared_ptr<const Origin> origin)
    : destination_(destination),
      storage_(*destination.storage()),
      decryption_(write::decryption_for(options)),
      has_chosen_encryption_(!std::holds_alternative<std::monostate>(options.encrypt)),
      mode_(options.mode) {
  if (origin) {
    std::vector<io::PartitionSegment> partitions;
    partitions.reserve(options.partition_by.size());
    for (const std::string& key : options.partition_by) partitions.push_back({key, "0"});
    origin->refuse_doubling(destination, io::partition_path(partitions), mode_);
  }
  if (origin && !destination.is_directory()) {
    const Origin::File* itself = origin->find(storage_, destination.first_location());
    if (itself != nullptr) destination.set_read_version(itself->version);
  }
  if (!destination.is_directory() || destination.is_staged()) return;
  if (origin && mode_ != WriteMode::Append &&
      origin->has_files_in(io::real_directory(storage_, destination.folder()))) {
    origin_ = std::move(origin);
  }
  list();
  if (files_.empty() && (write::adds_to_dataset(mode_) || destination.local() != nullptr))
    list_neighbours();
}

std::optional<Adoption> OldFiles::adopt(const Schema& given,
                                        std::span<const std::string> keys) const {
  if (!write::adds_to_dataset(mode_)) return std::nullopt;
  const bool is_new_partition = files_.empty();
  const io::StoredFile* latest = latest_of(is_new_partition ? neighbours_ : files_);
  const auto model = latest != nullptr ? open_old_file(old_, *latest) : nullptr;
  if (!model) return std::nullopt;
  const std::vector<Field>& columns = model->schema(std::nullopt)->fields;
  const std::size_t lacking =
      std::ranges::count(scan::match_fields(columns, given.fields), scan::kNoMatch);
  // Directories such as table=a and table=b may hold tables that have little in common.
  if (is_new_partition && 2 * lacking >= columns.size()) return std::nullopt;
  if (keys.empty() && lacking != 0 && lacking == columns.size()) {
    refuse(latest->location, "cannot add to this dataset: the rows have none of its columns");
  }
  Adoption adoption(given, keys, *model);
  if (adoption.schema().fields == given.fields) return std::nullopt;
  return adoption;
}

void OldFiles::admit(NewColumns columns) {
  columns.has_chosen_encryption = has_chosen_encryption_;
  columns_.emplace(columns);
  if (mode_ == WriteMode::Overwrite) {
    refuse_flattening();
    if (!has_chosen_encryption_ && !files_.empty())
      refuse_if_encrypted(storage_, files_.back(), open_old_file(old_, files_.back()).get());
  } else {
    check_fit(old_, destination_.folder(), files_, columns);
  }
  if (destination_.local() != nullptr && destination_.is_directory()) choose_permissions();
}

void OldFiles::choose_permissions() {
  const io::LocalStorage& local = *destination_.local();
  usual_permissions_ = files_.empty() ? permissions_of(local, root_, neighbours_)
                                      : permissions_of(local, destination_.folder(), files_);
  destination_.set_permissions(
      [this](const std::string& location) { return permissions_for(location); });
  const bool may_move_rows = mode_ == WriteMode::Overwrite || origin_;
  if (may_move_rows) return;
  for (const io::StoredFile& file : files_)
    by_partition_[partition_of(file.location)].push_back(file);
}

void OldFiles::list_neighbours() try {
  const std::string folder = io::real_directory(storage_, destination_.folder());
  root_ = io::dataset_root(folder);
  std::string pattern;
  for (std::string_view path = std::string_view(folder).substr(root_.size()); !path.empty();) {
    const std::string_view segment = io::take_segment(path);
    pattern.append(segment.substr(0, segment.find('='))).append("=*/");
  }
  if (pattern.empty()) return;
  for (io::Match& match : io::find_files(storage_, root_, io::Glob(pattern + "**")).files) {
    if (match.file.location.ends_with(".parquet")) neighbours_.push_back(std::move(match.file));
  }
} catch (const IoError& error) {
  if (error.code() != EACCES) throw;
}

void OldFiles::list() {
  const Snapshot snapshot =
      take_snapshot({destination_.storage(), destination_.folder(), destination_.pattern()});
  for (const io::LoggedTable& table : snapshot.marks().tables) {
    io::refuse_to_change(table, destination_.folder());
  }
  for (const io::Match& match : snapshot.files(0)) {
    check_interruption();
    if (mode_ == WriteMode::Create) throw InvalidArgument(holding_data(match));
    if (!is_parquet(storage_, match.file)) continue;
    if (mode_ != WriteMode::Append) check_removable(match);
    if (mode_ == WriteMode::Overwrite && origin_ && !origin_->files().contains(match.identity)) {
      check_spared(match);
    }
    files_.push_back(match.file);
  }
  std::ranges::sort(files_, {}, &io::StoredFile::location);
}

std::string_view OldFiles::below_folder(std::string_view location) const {
  return location.substr(destination_.folder().size());
}

/// Readers would take the file for a part of the table, so leaving it is no answer either.
void OldFiles::check_removable(const io::Match& match) const {
  const std::string_view path = below_folder(match.file.location);
  if (match.is_behind_link) {
    refuse(match.file.location, "cannot replace a file that lies behind a symbolic link");
  }
  if (std::ssize(io::parse_partitions(path)) != std::ranges::count(path, '/')) {
    refuse(match.file.location,
           "cannot replace a file whose directory is no partition, since it may belong to another "
           "dataset");
  }
}

void OldFiles::refuse_flattening() const {
  if (!columns_->keys.empty()) return;
  for (const io::StoredFile& file : files_) {
    std::string keys;
    for (const auto& [key, value] : io::parse_partitions(below_folder(file.location))) {
      keys += (keys.empty() ? "" : ", ") + key;
    }
    if (keys.empty()) continue;
    refuse(
        destination_.folder(),
        fmt::format("the dataset is partitioned by [{}], and overwriting it without partition_by "
                    "would flatten it; give partition_by, or write to a new directory",
                    keys));
  }
}

/// Gives the same text for "month=2" and "month=02".
std::string OldFiles::partition_of(std::string_view location) const {
  std::string identity;
  auto key = columns_->keys.begin();
  for (const auto& [name, text] : io::parse_partitions(below_folder(location))) {
    const bool is_known = key != columns_->keys.end() && key->name == name && text != io::kHiveNull;
    const std::optional<std::string> value =
        is_known ? parse_partition_value(text, *key) : std::nullopt;
    identity += fmt::format("{}{}:{}", value ? '=' : '?', value.value_or(text).size(),
                            value.value_or(text));
    if (key != columns_->keys.end()) ++key;
  }
  return identity;
}

write::Permissions OldFiles::permissions_for(const std::string& location) const {
  const auto found =
      by_partition_.empty() ? by_partition_.end() : by_partition_.find(partition_of(location));
  if (found == by_partition_.end()) return usual_permissions_;
  return permissions_of(*destination_.local(), destination_.folder(), found->second);
}

bool OldFiles::is_in_scope(std::string_view location) const {
  return mode_ == WriteMode::Overwrite ||
         (mode_ == WriteMode::ReplacePartitions && written_.contains(partition_of(location)));
}

std::vector<io::StoredFile> OldFiles::replaceable() const {
  if (!origin_) return files_;
  const std::string folder = io::real_directory(storage_, destination_.folder());
  const io::Glob pattern(destination_.pattern());
  std::vector<io::StoredFile> files;
  for (const auto& [identity, file] : origin_->files()) {
    if (!identity.starts_with(folder) || file.is_skipped) continue;
    const std::string path = identity.substr(folder.size());
    const io::StoredFile stored{.location = destination_.folder() + path, .version = file.version};
    if (pattern.takes(path) && is_parquet(storage_, stored)) files.push_back(stored);
  }
  return files;
}

/// A file that a rewrite has not read is never removed. One that came after the scan simply stays,
/// but one that the scan's source leaves out would spoil what the mode promises.
void OldFiles::check_spared(const io::Match& match) const {
  if (origin_->search_that_finds(match.identity)) return;
  refuse(match.file.location,
         "the write would remove this file, which is no part of the source of its rows; scan the "
         "whole directory with a filter, or write to a new one");
}

void OldFiles::check_staying(std::span<const io::Match> staying) const {
  if (mode_ == WriteMode::Create && !staying.empty()) throw Conflict(holding_data(staying.front()));
  std::vector<io::StoredFile> unchecked;
  for (const io::Match& match : staying) {
    const std::string& location = match.file.location;
    const bool is_old = std::ranges::binary_search(files_, location, {}, &io::StoredFile::location);
    const bool is_spared = is_in_scope(location);
    if ((is_old && !is_spared) || !is_parquet(storage_, match.file)) continue;
    if (is_spared && origin_ && origin_->files().contains(match.identity)) continue;  // damaged
    if (is_spared && origin_) check_spared(match);
    if (is_spared && io::is_named_by_lamella(location) && !io::is_appended(location)) {
      fail_in_file(io::display_name(location),
                   Conflict("another writer has put this file in the place of the same rows "
                            "meanwhile, so nothing was changed"));
    }
    unchecked.push_back(match.file);
  }
  try {
    check_fit(old_, destination_.folder(), unchecked, *columns_);
  } catch (const InvalidArgument& error) {
    fail_in_file(error.place().file,
                 Conflict(error.reason() + "; another writer has added this file meanwhile"));
  }
}

/// The empty file that kept the schema of a dataset without rows would give other readers a null
/// key. It goes in a commit of its own, so that two first appends do not conflict.
void OldFiles::remove_placeholder(WriteResult& result) const try {
  if (files_.size() != 1 || columns_->keys.empty()) return;
  const auto keys = io::parse_partitions(below_folder(files_[0].location));
  if (std::ranges::count(keys, io::kHiveNull, &io::PartitionSegment::value) != std::ssize(keys))
    return;
  const auto file = open_old_file(old_, files_[0]);
  if (!file || file->footer().row_count() != 0) return;
  write::Destination nothing(destination_.storage(), destination_.folder());
  commit(nothing, files_);
  result.removed_files.push_back(files_[0].location);
} catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the rows have been added
}

WriteResult OldFiles::publish(std::uint64_t rows) {
  WriteResult result{
      .files = destination_.locations(), .rows = rows, .bytes = destination_.bytes()};
  if (!destination_.is_directory() || destination_.is_staged()) {
    if (destination_.replaces_file()) note_replaced_file(old_, result);
    destination_.publish();
    destination_.keep_directories();
    return result;
  }
  for (const std::string& location : result.files) written_.insert(partition_of(location));
  std::vector<io::StoredFile> removed;
  if (mode_ == WriteMode::Overwrite || mode_ == WriteMode::ReplacePartitions)
    removed = replaceable();
  std::erase_if(removed, [&](const io::StoredFile& file) { return !is_in_scope(file.location); });
  for (const io::StoredFile& file : removed) result.removed_files.push_back(file.location);
  result.removed_rows = count_rows(old_, removed);
  commit(destination_, removed,
         [this](std::span<const io::Match> staying) { check_staying(staying); });
  if (write::adds_to_dataset(mode_) && rows != 0 && removed.empty()) remove_placeholder(result);
  return result;
}

}  // namespace lamella::internal::table
