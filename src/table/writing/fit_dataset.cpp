#include "table/writing/fit_dataset.h"

#include <algorithm>
#include <vector>

#include "arrow/type_traits.h"
#include "base/fail.h"
#include "base/interruption.h"
#include "crypto/errors.h"
#include "format/metadata_union.h"
#include "io/listing/hive_names.h"
#include "scan/spec/match_fields.h"
#include "sql/literal.h"
#include "table/directory/partition_columns.h"
#include "table/directory/partition_value.h"
#include "table/schema/schema_union.h"

namespace lamella::internal::table {
namespace {

template <class Items, class Name>
std::string listed(const Items& items, Name name) {
  std::string text;
  for (const auto& item : items) text += (text.empty() ? "" : ", ") + item.*name;
  return "[" + text + "]";
}

[[noreturn]] void refuse_to_add(std::string_view location, const std::string& reason) {
  fail_in_file(io::display_name(location),
               InvalidArgument("cannot add to this dataset: " + reason));
}

/// Arrow's layouts do not count.
bool are_stored_alike(const Type& old, const Type& added) {
  if (is_string_like(old.id) && is_string_like(added.id)) return true;
  if (is_decimal(old.id) && is_decimal(added.id)) {
    return old.precision == added.precision && old.scale == added.scale;
  }
  const auto is_list = [](TypeId id) { return is_list_like(id) && id != TypeId::Map; };
  const auto is_date = [](TypeId id) { return id == TypeId::Date32 || id == TypeId::Date64; };
  if ((is_list(old.id) && is_list(added.id)) || (is_date(old.id) && is_date(added.id))) return true;
  return old.id == added.id && old.unit == added.unit && old.fixed_size == added.fixed_size &&
         old.timezone.empty() == added.timezone.empty();
}

/// Compares the new columns with one old file's.
class Comparison {
 public:
  /// `is_latest` says that the file is taken to have the dataset's present columns.
  Comparison(const file::ParquetFile& file, bool is_latest) : file_(file), is_latest_(is_latest) {}

  /// Returns whether the file has told the type of each new column.
  bool run(const NewColumns& columns) {
    std::vector<Field> old = without_fields(file_.schema(std::nullopt)->fields, columns.keys);
    compare_fields(old, columns.stored.fields, "");
    // The file may have been moved since, to other directories.
    const std::vector<Field> keys = recorded_partition_keys(file_.footer().key_values());
    if (std::ranges::equal(keys, columns.keys, {}, &Field::name, &Field::name)) {
      compare_fields(keys, columns.keys, "");
    }
    // Equal types may still have different meanings, such as two reference systems.
    const format::OnConflict on_conflict = [&](const std::string& column, const std::string&) {
      refuse("its column \"{}\" has another extension type or reference system", column);
    };
    unite_fields(old, columns.stored.fields, on_conflict);
    format::MetadataUnion metadata;
    metadata.add(*file_.schema(std::nullopt));
    metadata.add(columns.stored, on_conflict);
    return knows_all_;
  }

 private:
  void compare_fields(std::span<const Field> old, std::span<const Field> added,
                      const std::string& prefix) {
    const std::vector<std::size_t> matches = scan::match_fields(old, added);
    knows_all_ &= old.size() - std::ranges::count(matches, scan::kNoMatch) == added.size();
    for (std::size_t i = 0; i < old.size(); ++i) {
      const std::string name = prefix + old[i].name;
      if (matches[i] == scan::kNoMatch && (old[i].nullable || !is_latest_)) continue;
      if (matches[i] == scan::kNoMatch) {
        refuse("the rows lack its column \"{}\", which cannot be null", name);
      }
      const Field& field = added[matches[i]];
      // Other readers would take the two for different columns.
      if (field.name != old[i].name)
        refuse("it spells \"{}\" as \"{}\"", prefix + field.name, name);
      compare_types(value_type(old[i].type), value_type(field.type), name, false);
    }
  }

  void compare_types(const Type& old, const Type& added, const std::string& name,
                     bool is_map_entry) {
    if (added.id == TypeId::Null) return;
    if (old.id == TypeId::Null) return void(knows_all_ = false);
    if (sql::family_of(old) != sql::family_of(added) || !are_stored_alike(old, added)) {
      refuse("its column \"{}\" is {}, not {}", name, to_string(old), to_string(added));
    }
    if (old.id == TypeId::Struct && !is_map_entry) {
      return compare_fields(old.children, added.children, name + '.');
    }
    for (std::size_t i = 0; i < std::min(old.children.size(), added.children.size()); ++i) {
      compare_types(value_type(old.children[i].type), value_type(added.children[i].type), name,
                    old.id == TypeId::Map);
    }
  }

  template <class... Args>
  [[noreturn]] void refuse(fmt::format_string<const Args&...> reason, const Args&... args) const {
    refuse_to_add(file_.source().name(), fmt::format(reason, args...));
  }

  const file::ParquetFile& file_;
  const bool is_latest_;
  bool knows_all_ = true;
};

bool is_typed_as_integer(const OldStorage& storage, const io::StoredFile& stored,
                         const std::string& key) {
  const auto file = open_old_file(storage, stored);
  return !file || std::ranges::any_of(stated_key_types(*file), [&](const Field& field) {
    return field.name == key && is_integer(value_type(field.type).id);
  });
}

void check_partitions(const OldStorage& storage, std::string_view folder,
                      const io::StoredFile& file, std::span<const Field> keys) {
  const std::vector<io::PartitionSegment> segments =
      io::parse_partitions(std::string_view(file.location).substr(folder.size()));
  if (!std::ranges::equal(segments, keys, {}, &io::PartitionSegment::key, &Field::name)) {
    refuse_to_add(file.location, fmt::format("it is partitioned by {}, not by {}",
                                             listed(segments, &io::PartitionSegment::key),
                                             listed(keys, &Field::name)));
  }
  for (std::size_t i = 0; i < keys.size(); ++i) {
    const std::string& text = segments[i].value;
    if (text == io::kHiveNull || keys[i].type.id == TypeId::Null) continue;
    const auto is_code = [&] {
      return is_integer(value_type(keys[i].type).id) && !is_spelled_as_integer(text) &&
             !is_typed_as_integer(storage, file, keys[i].name);
    };
    if (parse_partition_value(text, keys[i]) && !is_code()) continue;
    refuse_to_add(file.location, fmt::format("the value \"{}\" of \"{}\" is not {}", text,
                                             keys[i].name, to_string(keys[i].type)));
  }
}

/// Files under two keys of one id would leave a table that no keys can read.
void check_footer_key(const OldStorage& old, const io::StoredFile& stored) {
  // A file may have a prefix of its own, and then nothing tells whether the key is at fault.
  if (!old.decryption.keys || !old.decryption.aad_prefix.empty()) return;
  try {
    file::ParquetFile::open(old.storage.open(stored, file::kTailBytes), file::kTailBytes, false, {},
                            {.keys = old.decryption.keys, .storage = &old.storage});
  } catch (const crypto::NotAuthentic& error) {
    refuse_to_add(stored.location, error.reason());
  } catch (const Cancelled&) {
    throw;
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a writer need not have the older keys
  }
}

}  // namespace

void refuse_if_encrypted(const io::Storage& storage, const io::StoredFile& old,
                         const file::ParquetFile* opened) {
  if (opened != nullptr ? opened->decryptor() == nullptr : !has_encrypted_footer(storage, old))
    return;
  fail_in_file(io::display_name(old.location),
               InvalidArgument("the dataset is encrypted, and its new files would not be; give the "
                               "options keys and encrypt, or ask for plaintext by encrypt=False or "
                               "--encrypt none"));
}

void check_fit(const OldStorage& storage, std::string_view folder,
               std::span<const io::StoredFile> old, const NewColumns& columns) {
  Poller poller(1024);
  for (const io::StoredFile& file : old) {
    poller.add(1);
    check_partitions(storage, folder, file, columns.keys);
  }
  // The last file is the most likely to have today's columns, and then no other needs to be read.
  for (std::size_t i = old.size(); i-- > 0;) {
    const auto last = open_old_file(storage, old[i]);
    if (!columns.has_chosen_encryption) refuse_if_encrypted(storage.storage, old[i], last.get());
    if (!last) continue;
    if (Comparison(*last, true).run(columns)) return;
    for_each_footer(storage, old.first(i),
                    [&](const file::ParquetFile& file) { Comparison(file, false).run(columns); });
    return;
  }
  if (!old.empty()) check_footer_key(storage, old.back());
}

}  // namespace lamella::internal::table
