// What a write does about the files that its destination holds already.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/listing/find_files.h"
#include "table/directory/origin.h"
#include "table/writing/adopt_columns.h"
#include "table/writing/fit_dataset.h"
#include "write/destination.h"

namespace lamella::internal::table {

/// Returns the permissions for files that take the rows of these local ones, which are below
/// `folder`.
write::Permissions permissions_of(const io::LocalStorage& storage, std::string_view folder,
                                  std::span<const io::StoredFile> files);

/// The Parquet files that a destination holds when this is made, hidden ones aside. A write
/// replaces none but these, and if its rows come from them, none but those that its scan found.
class OldFiles {
 public:
  /// Throws InvalidArgument if the mode would have to remove files that may be another's. `origin`
  /// may be null, and the destination outlives this.
  OldFiles(write::Destination& destination, const WriteOptions& options,
           std::shared_ptr<const Origin> origin);
  OldFiles(const OldFiles&) = delete;
  OldFiles& operator=(const OldFiles&) = delete;

  /// Returns no value if the dataset takes rows of this schema as they are.
  std::optional<Adoption> adopt(const Schema& given, std::span<const std::string> keys) const;
  /// Throws InvalidArgument if these columns could not leave one table. They outlive this, and
  /// nothing is written before.
  void admit(NewColumns columns);

  /// Whether only the new files will tell the dataset's columns.
  bool leaves_none() const { return files_.empty() || mode_ == WriteMode::Overwrite; }
  write::Permissions permissions_for(const std::string& location) const;

  /// Puts the destination's new files in the place of those that the mode replaces.
  WriteResult publish(std::uint64_t rows);

 private:
  void list();
  void list_neighbours();
  void choose_permissions();
  void check_removable(const io::Match& match) const;
  void refuse_flattening() const;
  std::string_view below_folder(std::string_view location) const;
  std::string partition_of(std::string_view location) const;
  std::vector<io::StoredFile> replaceable() const;
  bool is_in_scope(std::string_view location) const;
  void check_staying(std::span<const io::Match> staying) const;
  void check_spared(const io::Match& match) const;
  void remove_placeholder(WriteResult& result) const;

  write::Destination& destination_;
  const io::Storage& storage_;
  const file::Decryption decryption_;
  const OldStorage old_{storage_, decryption_};
  const bool has_chosen_encryption_;
  const WriteMode mode_;
  std::optional<NewColumns> columns_;
  /// Null unless the rows come from files that the mode may replace.
  std::shared_ptr<const Origin> origin_;
  /// The old files, sorted by location.
  std::vector<io::StoredFile> files_;
  /// If the destination is a new partition, the files of the dataset's others, below `root_`.
  std::vector<io::StoredFile> neighbours_;
  std::string root_;
  /// The local files that each partition has, unless the mode is Overwrite.
  std::map<std::string, std::vector<io::StoredFile>> by_partition_;
  /// The permissions for a partition that is not in `by_partition_`.
  write::Permissions usual_permissions_;
  /// The partitions that got rows.
  std::set<std::string> written_;
};

}  // namespace lamella::internal::table
