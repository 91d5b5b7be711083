#include "dataset/writing/old_files.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <functional>
#include <optional>
#include <set>
#include <utility>

#include "arrow/ipc_schema.h"
#include "arrow/type_traits.h"
#include "base/fail.h"
#include "base/interruption.h"
#include "dataset/partition_columns.h"
#include "dataset/partition_value.h"
#include "expr/literal.h"
#include "io/hive_names.h"
#include "io/paths.h"
#include "io/posix.h"
#include "scan/parquet_file.h"

namespace lamella::writing {
namespace {

template <class... Args>
[[noreturn]] void refuse(std::string_view location, fmt::format_string<Args&...> reason,
                         Args... args) {
  fail_in_file(display_name(location),
               InvalidArgument(fmt::vformat(reason, fmt::make_format_args(args...))));
}

/// Data files may lack an extension, and a directory may hold notes.
bool is_parquet(const lamella::Storage& storage, const StoredFile& file) {
  if (file.location.ends_with(".parquet")) return true;
  const auto bytes = storage.open(file, kParquetMagic.size()).bytes;
  if (bytes->size() < 2 * kParquetMagic.size()) return false;
  std::array<char, kParquetMagic.size()> end{};
  bytes->read(bytes->size() - end.size(), std::as_writable_bytes(std::span(end)));
  return std::ranges::equal(end, kParquetMagic);
}

auto open_old_file(const lamella::Storage& storage, const StoredFile& file) {
  return ParquetFile::open(storage.open(file, kTailBytes), kTailBytes, false, {});
}

bool is_recorded_as_integer(const ParquetFile& file, const std::string& key) {
  return std::ranges::any_of(recorded_partition_keys(file.footer().key_values()),
                             [&](const Field& field) {
                               return field.name == key && is_integer(value_type(field.type).id);
                             });
}

std::optional<std::string> difference(std::span<const Field> old, std::span<const Field> added);

/// Whether the two are stored alike. Arrow's layouts do not count, and all null fits any type.
bool is_stored_alike(const Type& old_type, const Type& added_type) {
  const Type& old = value_type(old_type);
  const Type& added = value_type(added_type);
  if (old.id == TypeId::Null || added.id == TypeId::Null) return true;
  if (family_of(old) != family_of(added)) return false;
  if (is_string_like(old.id) && is_string_like(added.id)) return true;
  if (is_decimal(old.id) && is_decimal(added.id)) {
    return old.precision == added.precision && old.scale == added.scale;
  }
  if (old.id == TypeId::Map && added.id == TypeId::Map) {
    return std::ranges::equal(old.children[0].type.children, added.children[0].type.children,
                              is_stored_alike, &Field::type, &Field::type);
  }
  const auto is_list = [](TypeId id) { return is_list_like(id) && id != TypeId::Map; };
  if (is_list(old.id) && is_list(added.id)) {
    return is_stored_alike(old.children[0].type, added.children[0].type);
  }
  const auto is_date = [](TypeId id) { return id == TypeId::Date32 || id == TypeId::Date64; };
  if (is_date(old.id) && is_date(added.id)) return true;
  return old.id == added.id && old.unit == added.unit && old.fixed_size == added.fixed_size &&
         old.timezone.empty() == added.timezone.empty() &&
         !difference(old.children, added.children);
}

/// Fields match by name, in any order.
std::optional<std::string> difference(std::span<const Field> old, std::span<const Field> added) {
  for (const Field& field : added) {
    const auto found = std::ranges::find(old, field.name, &Field::name);
    if (found == old.end()) return fmt::format("it has no column \"{}\"", field.name);
    if (is_stored_alike(found->type, field.type)) continue;
    return fmt::format("its column \"{}\" is {}, not {}", field.name, to_string(found->type),
                       to_string(field.type));
  }
  for (const Field& field : old) {
    if (std::ranges::count(added, field.name, &Field::name) != 0) continue;
    return fmt::format("the rows lack its column \"{}\"", field.name);
  }
  return std::nullopt;
}

template <class Items, class Name>
std::string listed(const Items& items, Name name) {
  std::string text;
  for (const auto& item : items) text += (text.empty() ? "" : ", ") + item.*name;
  return "[" + text + "]";
}

}  // namespace

OldFiles::OldFiles(const Destination& destination, WriteMode mode, std::span<const Field> keys)
    : destination_(destination), mode_(mode), keys_(keys) {
  if (mode == WriteMode::Create || !destination.is_directory()) return;
  Matches data = destination.find_data();
  for (const TableLog& log : data.logs) {
    refuse(log.directory, "cannot change a {} table, whose log would not know", log.format);
  }
  for (Match& match : data.files) {
    check_interruption();
    if (!is_parquet(destination.storage(), match.file)) continue;
    if (mode != WriteMode::Append) check_removable(match);
    if (mode != WriteMode::Overwrite) check_partitions(match.file);
    files_.push_back(std::move(match.file));
  }
  std::ranges::sort(files_, {}, &StoredFile::location);
}

std::string_view OldFiles::below_folder(std::string_view location) const {
  return location.substr(destination_.folder().size());
}

/// Readers would take the file for a part of the table, so leaving it is no answer either.
void OldFiles::check_removable(const Match& match) const {
  const std::string_view path = below_folder(match.file.location);
  if (match.is_behind_link) {
    refuse(match.file.location, "cannot replace a file that lies behind a symbolic link");
  }
  if (std::ssize(parse_partitions(path)) != std::ranges::count(path, '/')) {
    refuse(match.file.location,
           "cannot replace a file whose directory is no partition, since it "
           "may belong to another dataset");
  }
}

void OldFiles::check_partitions(const StoredFile& file) const {
  const std::vector<PartitionSegment> segments = parse_partitions(below_folder(file.location));
  if (!std::ranges::equal(segments, keys_, {}, &PartitionSegment::key, &Field::name)) {
    refuse(file.location, "cannot add to this dataset: it is partitioned by {}, not by {}",
           listed(segments, &PartitionSegment::key), listed(keys_, &Field::name));
  }
  for (std::size_t i = 0; i < keys_.size(); ++i) {
    const std::string& text = segments[i].value;
    if (text == kHiveNull || keys_[i].type.id == TypeId::Null) continue;
    const auto is_code = [&] {
      return is_integer(value_type(keys_[i].type).id) && !is_spelled_as_integer(text) &&
             !is_recorded_as_integer(*open_old_file(destination_.storage(), file), keys_[i].name);
    };
    if (parse_partition_value(text, keys_[i]) && !is_code()) continue;
    refuse(file.location, "cannot add to this dataset: the value \"{}\" of \"{}\" is not {}", text,
           keys_[i].name, to_string(keys_[i].type));
  }
}

void OldFiles::check_columns(const Schema& stored) const {
  if (files_.empty() || mode_ == WriteMode::Overwrite) return;
  // Where the columns have changed over time, the last file is most likely to have today's.
  const StoredFile& last = files_.back();
  const auto file = open_old_file(destination_.storage(), last);
  std::vector<Field> old = file->schema(TimeUnit::Micro)->fields;
  std::erase_if(old, [&](const Field& field) {
    return std::ranges::count(keys_, field.name, &Field::name) != 0;
  });
  std::optional<std::string> found = difference(old, stored.fields);
  // The file may have been moved since, to other directories.
  const std::vector<Field> keys = recorded_partition_keys(file->footer().key_values());
  if (!found && std::ranges::equal(keys, keys_, {}, &Field::name, &Field::name)) {
    found = difference(keys, keys_);
  }
  if (found) refuse(last.location, "cannot add to this dataset: {}", *found);
}

/// The same for "month=2" and "month=02".
std::string OldFiles::partition_of(std::string_view location) const {
  std::string identity;
  auto key = keys_.begin();
  for (const auto& [name, text] : parse_partitions(below_folder(location))) {
    const std::string value = parse_partition_value(text, *key++).value_or(text);
    identity += partition_name(text == kHiveNull ? "null" : "value", value) + '/';
  }
  return identity;
}

void OldFiles::remove_replaced(std::span<const std::string> published) const {
  if (files_.empty() || mode_ == WriteMode::Append) return;
  const bool replaces_all = mode_ == WriteMode::Overwrite;
  std::set<std::string> written;
  for (const std::string& location : published) written.insert(partition_of(location));
  std::vector<std::string> replaced;
  for (const StoredFile& file : files_) {
    if (replaces_all || written.contains(partition_of(file.location))) {
      replaced.push_back(file.location);
    }
  }
  destination_.storage().remove(replaced);
  if (destination_.local() != nullptr) remove_empty_directories(replaced);
}

/// Also syncs the others, or a crash could bring the old rows back.
void OldFiles::remove_empty_directories(std::span<const std::string> removed) const {
  // Children come before their parents.
  std::set<std::string_view, std::greater<>> changed;
  for (const std::string& location : removed) changed.insert(directory_of(location));
  while (!changed.empty()) {
    const std::string_view directory = changed.extract(changed.begin()).value();
    const std::string path = destination_.local()->absolute(directory);
    if (directory != destination_.folder() && ::rmdir(path.c_str()) == 0) {
      changed.insert(directory_of(as_entry(directory)));
    } else if (path_exists(path + ".")) {
      sync_directory(path);
    }
  }
}

WriteResult publish(Destination& destination, WriteMode mode, std::span<const Field> keys,
                    std::uint64_t rows) {
  // Others may have written meanwhile. Mere appending need not know.
  std::optional<OldFiles> old;
  if (mode != WriteMode::Append) old.emplace(destination, mode, keys);
  WriteResult result{destination.publish(), rows, destination.bytes()};
  // To stop now would leave both the old rows and the new.
  const InterruptionScope uninterrupted;
  if (old) old->remove_replaced(result.files);
  return result;
}

}  // namespace lamella::writing
