#include "write/deferred_rows.h"

#include <algorithm>
#include <utility>

#include "arrow/array_data.h"
#include "base/interruption.h"
#include "geo/hilbert.h"
#include "kernels/bitmap.h"
#include "write/shredder.h"

namespace lamella::internal::write {
namespace {

constexpr std::size_t kCopiedRows = 131072;
/// What it takes to find and remember where a row goes.
constexpr std::size_t kRoutingBytes = 32;

/// The dictionaries of many batches may be merged, so their indices need room.
void widen_indices(Type& type) {
  if (type.id == TypeId::Dictionary) type.index = TypeId::Int32;
  for (Field& child : type.children) widen_indices(child.type);
}

std::shared_ptr<const Schema> with_wide_indices(Schema schema) {
  for (Field& field : schema.fields) widen_indices(field.type);
  return std::make_shared<const Schema>(std::move(schema));
}

/// Batches may differ in their index types and in what they say of their children.
Array conform(const Array& array, const std::shared_ptr<const Type>& type) {
  if (array.type() == *type) return array;
  ArrayData data = (type->id == TypeId::Dictionary ? change_index_type(array, type) : array).data();
  data.type = type;
  for (std::size_t i = 0; i < data.children.size(); ++i) {
    data.children[i] = conform(data.children[i], child_type(type, i));
  }
  return make_array(std::move(data));
}

/// Returns whether a term sorts by something other than one of the rows' own columns.
bool needs_key_column(const SortTerm& term) { return term.path.size() > 1 || term.edges; }

std::shared_ptr<const Schema> extend(const Schema& own, std::span<const SortTerm> terms) {
  auto schema = std::make_shared<Schema>(own);
  schema->fields.push_back({.type = {.id = TypeId::UInt32}});
  for (const SortTerm& term : terms) {
    if (!needs_key_column(term)) continue;
    const Type curve{.id = TypeId::FixedBinary, .fixed_size = sizeof(geo::HilbertKey)};
    schema->fields.push_back({.type = term.edges ? curve : sql::field_at(own, term.path).type});
  }
  return schema;
}

std::vector<sort::SortKey> sort_keys(std::size_t own_columns, std::span<const SortTerm> terms) {
  std::vector<sort::SortKey> keys{{.column = own_columns}};
  for (const SortTerm& term : terms) {
    keys.push_back({needs_key_column(term) ? ++own_columns : term.path[0], term.is_descending,
                    term.nulls_first});
  }
  return keys;
}

/// A struct's field, null wherever a struct above it is.
Array lift_field(Array array, std::span<const std::size_t> path) {
  for (const std::size_t child : path) array = struct_field(array, child);
  return array;
}

/// Returns each geometry's position on the Hilbert curve, which is null if it has no extent.
Array hilbert_keys(const Array& geometries, geo::Edges edges, std::shared_ptr<const Type> type) {
  const std::size_t count = geometries.size();
  MutableBuffer keys;
  MutableBuffer validity;
  auto* const valid = validity.extend<std::uint64_t>(kernels::words_for(count));
  std::fill_n(valid, kernels::words_for(count), 0);
  std::size_t null_count = 0;
  for (std::size_t row = 0; row < count; ++row) {
    std::optional<geo::HilbertKey> key;
    if (!geometries.is_null(row)) key = geo::hilbert_key(geometries.bytes(row), edges);
    keys.append(key.value_or(geo::HilbertKey()));
    valid[row / 64] |= std::uint64_t{key.has_value()} << (row % 64);
    null_count += key ? 0 : 1;
  }
  return make_array({.type = std::move(type),
                     .length = count,
                     .null_count = null_count,
                     .validity = null_count == 0 ? Buffer() : std::move(validity).freeze(),
                     .values = std::move(keys).freeze()});
}

}  // namespace

DeferredRows::DeferredRows(const WriteJob& job, const Schema& schema, std::vector<SortTerm> terms,
                           const std::string& temp_directory)
    : terms_(std::move(terms)),
      own_(with_wide_indices(schema)),
      extended_(extend(*own_, terms_)),
      sorter_(extended_, sort_keys(own_->fields.size(), terms_),
              {.scheduler = job.context->scheduler(),
               .memory_limit = job.settings.memory_limit / 2,
               .temp_directory = temp_directory}) {}

void DeferredRows::add(const Batch& batch, std::span<const RowRef> rows,
                       std::span<const std::uint32_t> groups) {
  std::vector<Array> columns;
  for (const Array& column : batch.columns()) {
    columns.push_back(conform(take({&column, 1}, rows), field_type(own_, columns.size())));
  }
  const Bytes numbers(reinterpret_cast<const std::uint8_t*>(groups.data()), groups.size_bytes());
  columns.push_back(make_array({.type = field_type(extended_, columns.size()),
                                .length = rows.size(),
                                .values = Buffer::copy_of(numbers)}));
  for (const SortTerm& term : terms_) {
    if (!needs_key_column(term)) continue;
    Array key = lift_field(columns[term.path[0]], std::span(term.path).subspan(1));
    if (term.edges) key = hilbert_keys(key, *term.edges, field_type(extended_, columns.size()));
    columns.push_back(std::move(key));
  }
  sorter_.add({extended_, std::move(columns), rows.size()});
}

void DeferredRows::drain(const Consumer& consume) {
  for (const Batch& batch : sorter_.finish()) {
    const auto groups = batch.columns().begin() + std::ssize(own_->fields);
    consume({own_, {batch.columns().begin(), groups}, batch.row_count()},
            groups->values<std::uint32_t>());
  }
}

void for_each_slice(const WriteJob& job, const Batch& batch,
                    const std::function<void(std::size_t first, std::size_t count)>& take) {
  const auto fits = [&](std::size_t first, std::size_t count) {
    std::uint64_t bytes = count * kRoutingBytes;
    for (const Leaf& leaf : job.table.leaves) {
      bytes += shredded_bytes(leaf, batch.columns()[leaf.path[0].index].data(), first, count);
    }
    return bytes <= job.settings.slice_bytes;
  };
  for (std::size_t first = 0, count = 0; first < batch.row_count(); first += count) {
    count = std::min(kCopiedRows, batch.row_count() - first);
    while (count > 1 && !fits(first, count)) count /= 2;
    take(first, count);
    check_interruption();
  }
}

}  // namespace lamella::internal::write
