// From an Arrow schema to a Parquet schema and its leaves.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "arrow/trim.h"
#include "format/carried_annotation.h"
#include "format/records.h"
#include "lamella/write.h"
#include "write/leaf.h"

namespace lamella::internal::file {
struct EncryptionPlan;
}

namespace lamella::internal::write {

struct WritePlan {
  format::TableRecord record{};
  Schema stored{};
  std::vector<Leaf> leaves{};
  /// The position and the annotated field of each column that holds FILE values.
  std::vector<std::pair<std::size_t, Field>> file_columns{};
  /// The order in which the rows come.
  std::vector<format::SortingColumn> sorting{};
  LeftOut left_out = LeftOut::Nothing;
  /// Null unless the files are encrypted.
  std::shared_ptr<const file::EncryptionPlan> encryption{};
};

Field& leaf_field(Schema& schema, const Leaf& leaf);

/// Plans a write. Throws Unsupported for a type that Parquet cannot hold, and InvalidArgument for
/// options that do not fit the columns.
WritePlan plan_write(const Schema& schema, const WriteOptions& options);

/// Chooses the storage for values of `type`, and changes `type` to what they become if that has
/// another unit. `metadata` is their field's, for its extension type. A `carried`
/// annotation is restored if it fits the type. Throws Unsupported.
LeafStorage choose_storage(Type& type, const Metadata& metadata,
                           const std::optional<format::CarriedAnnotation>& carried,
                           std::optional<TimeUnit> timestamp_unit);

/// Returns the leaves at or under `name`, matched exactly, or else without case if that is
/// unambiguous. Throws InvalidArgument, naming the option, if there are none.
std::vector<Leaf*> find_leaves(std::span<Leaf> leaves, const std::string& name, const char* option);

/// Notes the options `encodings` and `bloom_filter` in the leaves. Throws InvalidArgument.
void apply_column_options(const WriteOptions& options, std::span<Leaf> leaves);

/// What the chunks of one leaf of one file showed of its categories.
struct Categories {
  /// The most entries that a reader may gather in one Arrow dictionary. An index type too narrow
  /// for those is widened.
  std::uint64_t most_entries = 0;
  bool do_dictionaries_differ = false;
};

/// The united statistics of one file's chunks, for each leaf of geometries.
using GeometriesByLeaf = std::map<std::size_t, geo::Statistics>;

/// Returns the key-values of one file's footer, given what the chunks of each leaf showed.
Metadata file_key_values(const WritePlan& plan, std::span<const Categories> categories,
                         const GeometriesByLeaf& geometries, std::uint64_t row_count);

/// Throws InvalidArgument unless the batch has the schema's names and types. Metadata, the names
/// of list elements and whether fields are declared nullable do not matter.
void check_batch_schema(const Schema& batch, const Schema& schema);

}  // namespace lamella::internal::write
