// Files as one table.
#pragma once

#include <memory>
#include <optional>

#include "lamella/options.h"
#include "lamella/scan.h"

namespace lamella {

/// Its footers have been read. Immutable, so any number of scans may share it.
class Table {
 public:
  /// Given `where`, files whose partitions rule it out may be left out unread, so that the table is
  /// only good for scans with that filter, and row numbers and the schema ignore those files.
  static std::shared_ptr<const Table> open(const Source& source, const ReadOptions& options,
                                           const std::optional<Expr>& where = {});

  /// Whether no file was left out that way.
  bool is_whole() const;
  /// The files' columns, then partitions, then the file's name if asked for. Not the row number.
  std::shared_ptr<const Schema> schema(const ReadOptions& options) const;
  FileMetadata metadata() const;
};

}  // namespace lamella
