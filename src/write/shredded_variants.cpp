#include "write/shredded_variants.h"

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include "arrow/array_data.h"
#include "arrow/combine.h"
#include "arrow/projection.h"
#include "arrow/type_traits.h"
#include "base/ascii.h"
#include "base/fail.h"
#include "base/interruption.h"
#include "file/file_encryptor.h"
#include "variant/sample.h"
#include "variant/shred.h"
#include "variant/type.h"

namespace lamella::internal::write {
namespace {

constexpr std::uint64_t kVariantSampleBytes = std::uint64_t{32} << 20;
/// The rows that one task shreds. Each takes some bytes in every leaf, even where it is null.
constexpr std::size_t kShreddedSliceRows = 4096;
/// Shredding adds levels, which must stay within those that a schema may have.
constexpr std::size_t kDeepestShreddedVariant = 32;

/// A Variant that lies in no list or map.
struct VariantColumn {
  std::vector<std::size_t> path;
  std::string name;
  const Field* field;
};

void find_variant_columns(const std::vector<Field>& fields, const VariantColumn& parent,
                          std::vector<VariantColumn>& found) {
  for (std::size_t i = 0; i < fields.size() && parent.path.size() < kDeepestShreddedVariant; ++i) {
    if (fields[i].type.id != TypeId::Struct) continue;
    VariantColumn column{parent.path, parent.path.empty() ? "" : parent.name + '.', &fields[i]};
    column.path.push_back(i);
    column.name += fields[i].name;
    if (variant::is_variant(fields[i])) {
      found.push_back(std::move(column));
    } else {
      find_variant_columns(fields[i].type.children, column, found);
    }
  }
}

std::vector<VariantColumn> variant_columns(const Schema& schema) {
  std::vector<VariantColumn> found;
  find_variant_columns(schema.fields, {}, found);
  return found;
}

/// One that was stored without the annotation, or in another version, is kept as it is.
bool is_to_be_shredded(const VariantColumn& column) {
  const auto carried = format::carried_annotation(column.field->metadata);
  return !variant::find_child(column.field->type, variant::kTypedName) &&
         (!carried ||
          (carried->logical.kind == format::LogicalKind::Variant && carried->logical.version == 1));
}

/// Shredding puts the keys of a Variant's objects, which are data, in the footer. Returns whether
/// someone could read them there without having the column's key.
bool is_more_secret_than_footer(const VariantColumn& column, const WritePlan& plan) {
  if (!plan.encryption) return false;
  const auto leaf =
      std::ranges::find(plan.leaves, column.name + '.' + variant::kMetadataName, &Leaf::name);
  if (leaf == plan.leaves.end()) return false;  // a partition key has no leaves
  const std::optional<std::size_t> key = plan.encryption->leaf_keys[leaf - plan.leaves.begin()];
  return key &&
         (plan.encryption->options.plaintext_footer || key != file::EncryptionPlan::kFooterKey);
}

/// Maps each name that an option may give a part of a group to the name that the part is stored by.
void name_shredded_parts(const Type& group, const std::string& path, const std::string& stored,
                         std::map<std::string, std::string>& names) {
  names.emplace(stored, stored);
  for (const Field& field : group.children) {
    const std::string name = stored + '.' + field.name;
    names.emplace(name, name);
    if (field.name != variant::kTypedName) continue;
    if (path != stored) names[path] = name;
    const bool is_object = field.type.id == TypeId::Struct;
    for (std::size_t i = 0; is_nested(field.type.id) && i < field.type.children.size(); ++i) {
      const Field& part = field.type.children[i];
      const std::string key = is_object ? '.' + part.name : "";
      name_shredded_parts(part.type, path + key, name + key, names);
    }
  }
}

/// Returns a column as `type`, which differs from its own in that Variants are shredded.
Array shred_within(const Field& given, const Array& column,
                   const std::shared_ptr<const Type>& type) {
  if (given.type == *type) return column;
  if (variant::is_variant(given)) return variant::shred(column, type);
  // A copy has no offset, so that its fields can be replaced.
  const Array parent = concatenate({&column, 1});
  ArrayData data = parent.data();
  data.type = type;
  for (std::size_t i = 0; i < data.children.size(); ++i) {
    if (given.type.children[i] == type->children[i]) continue;
    data.children[i] =
        shred_within(given.type.children[i], struct_field(parent, i), child_type(type, i));
  }
  return make_array(std::move(data));
}

std::vector<std::string> names_in(const WriteOptions& options) {
  std::vector<std::string> names = options.sort_by;
  names.insert(names.end(), options.bloom_filter.begin(), options.bloom_filter.end());
  if (const auto* encodings = std::get_if<ColumnEncodings>(&options.encodings)) {
    for (const auto& [name, encoding] : *encodings) names.push_back(name);
  }
  return names;
}

class ShreddingWriter final : public RowWriter {
 public:
  ShreddingWriter(WriteJob& job, const Schema& schema, const WriteOptions& options,
                  OpenShredded open)
      : job_(job),
        named_(names_in(options)),
        given_(std::make_shared<const Schema>(schema)),
        open_(std::move(open)),
        columns_(variant_columns(*given_)) {
    std::erase_if(columns_, [&](const VariantColumn& column) {
      return !is_to_be_shredded(column) || is_more_secret_than_footer(column, job.table);
    });
    samples_.resize(columns_.size());
  }

  void write(const Batch& batch) override {
    std::size_t first = 0;
    while (!rows_ && first < batch.row_count()) {
      const std::size_t count = std::min(batch.row_count() - first,
                                         kShreddedSliceRows - (held_rows_ % kShreddedSliceRows));
      hold(batch.slice(first, count));
      first += count;
    }
    if (first < batch.row_count()) pass_on(batch.slice(first, batch.row_count() - first));
  }

  bool break_row_group() override {
    if (!rows_) release();
    return rows_->break_row_group();
  }

  void close() override {
    if (!rows_) release(held_rows_ == 0 ? UnshreddedPaths::LeftOut : UnshreddedPaths::Refused);
    rows_->close();
  }

 private:
  void hold(const Batch& slice) {
    std::vector<Array> copies;
    for (const Array& column : slice.columns()) {
      held_bytes_ += retained_bytes(copies.emplace_back(concatenate({&column, 1})));
    }
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      const std::span path = std::as_const(columns_[i].path);
      naming_column(columns_[i].name,
                    [&] { samples_[i].add(project_array(copies[path[0]], path.subspan(1))); });
    }
    held_.emplace_back(given_, std::move(copies), slice.row_count());
    held_rows_ += slice.row_count();
    if (held_rows_ == variant::kSampleRows ||
        held_bytes_ > std::min(kVariantSampleBytes, job_.settings.memory_limit / 4)) {
      release();
    }
  }

  /// Returns the paths within the column that the options name.
  std::vector<std::string_view> named_paths(const VariantColumn& column) const {
    std::vector<std::string_view> paths;
    for (const std::string& name : named_) {
      const std::string_view text = trimmed(name);
      if (text.starts_with(column.name + '.')) paths.push_back(text.substr(column.name.size() + 1));
    }
    return paths;
  }

  void release(UnshreddedPaths unshredded = UnshreddedPaths::Refused) {
    auto shredded = std::make_shared<Schema>(*given_);
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      std::optional<Type> type = samples_[i].shredded_type(named_paths(columns_[i]));
      if (!type) continue;
      Field* field = &shredded->fields[columns_[i].path[0]];
      for (const std::size_t child : std::span(columns_[i].path).subspan(1)) {
        field = &field->type.children[child];
      }
      field->type = std::move(*type);
    }
    samples_.clear();
    shredded_ = std::move(shredded);
    rows_ = open_(*shredded_, unshredded);
    for (Batch& batch : std::exchange(held_, {})) pass_on(Batch(std::move(batch)));
  }

  /// Shreds a slice on each thread at once.
  void pass_on(const Batch& batch) {
    const std::size_t count = divide_up(batch.row_count(), kShreddedSliceRows);
    for (std::size_t first = 0; first < count; first += job_.context->threads()) {
      std::vector<std::optional<Batch>> round(
          std::min<std::size_t>(job_.context->threads(), count - first));
      job_.context->scheduler().for_each(round.size(), [&](std::size_t i) {
        const std::size_t row = (first + i) * kShreddedSliceRows;
        round[i] = shred(batch.slice(row, std::min(kShreddedSliceRows, batch.row_count() - row)));
      });
      for (const std::optional<Batch>& slice : round) rows_->write(*slice);
      check_interruption();
    }
  }

  Batch shred(const Batch& slice) const {
    std::vector<Array> arrays = slice.columns();
    for (std::size_t i = 0; i < arrays.size(); ++i) {
      const Field& given = given_->fields[i];
      arrays[i] = naming_column(
          given.name, [&] { return shred_within(given, arrays[i], field_type(shredded_, i)); });
    }
    return {shredded_, std::move(arrays), slice.row_count()};
  }

  WriteJob& job_;
  const std::vector<std::string> named_;
  const std::shared_ptr<const Schema> given_;
  const OpenShredded open_;
  std::vector<VariantColumn> columns_;
  std::vector<variant::Sample> samples_;
  std::vector<Batch> held_;
  std::size_t held_rows_ = 0;
  std::uint64_t held_bytes_ = 0;
  std::shared_ptr<const Schema> shredded_;
  /// The writer of the shredded rows. It is null while the sample is taken.
  std::unique_ptr<RowWriter> rows_;
};

}  // namespace

void refuse_unshredded(const char* option, std::string_view path) {
  fail<InvalidArgument>(
      "{} names \"{}\", which the Variant has no leaf for; unless the Variant is encrypted or "
      "comes shredded, a path gets one if the first {} rows have numbers, text or the like there",
      option, path, variant::kSampleRows);
}

WriteOptions with_variant_leaves(WriteOptions options, const Schema& schema,
                                 UnshreddedPaths unshredded) {
  const std::vector<VariantColumn> columns = variant_columns(schema);
  std::map<std::string, std::string> names;
  for (const VariantColumn& column : columns) {
    name_shredded_parts(column.field->type, column.name, column.name, names);
  }
  const auto holder_of = [&](const std::string& name) -> const VariantColumn* {
    auto found = std::ranges::find_if(
        columns, [&](const VariantColumn& column) { return name.starts_with(column.name + '.'); });
    if (found != columns.end()) return &*found;
    found = std::ranges::find_if(columns, [&](const VariantColumn& column) {
      return to_lower(name).starts_with(to_lower(column.name) + '.');
    });
    return found != columns.end() ? &*found : nullptr;
  };
  const auto stored_name = [&](const char* option,
                               const std::string& name) -> std::optional<std::string> {
    if (const auto found = names.find(name); found != names.end()) return found->second;
    const VariantColumn* holder = holder_of(name);
    if (holder == nullptr) return name;
    // A rewrite inherits the stored names of leaves, which its own rows may no longer call for.
    const bool is_stored_name = name.starts_with(holder->name + '.' + variant::kTypedName);
    if (unshredded == UnshreddedPaths::Refused && !is_stored_name) refuse_unshredded(option, name);
    return std::nullopt;
  };
  for (const std::string& name : std::exchange(options.bloom_filter, {})) {
    if (auto leaf = stored_name("bloom_filter", name)) options.bloom_filter.push_back(*leaf);
  }
  if (auto* encodings = std::get_if<ColumnEncodings>(&options.encodings)) {
    for (const auto& [name, encoding] : std::exchange(*encodings, {})) {
      if (auto leaf = stored_name("encodings", name)) encodings->emplace(*leaf, encoding);
    }
  }
  // Any leaf may get a path's values, so only the whole Variant can be kept secret.
  if (auto* encryption = std::get_if<Encryption>(&options.encrypt)) {
    for (const auto& [name, key] : std::exchange(encryption->columns, {})) {
      const VariantColumn* holder = holder_of(name);
      const auto named =
          encryption->columns.emplace(holder != nullptr ? holder->name : name, key).first;
      if (named->second == key) continue;
      fail<InvalidArgument>("encrypt gives two keys to \"{}\", but a Variant can have only one",
                            named->first);
    }
  }
  return options;
}

bool has_variant_to_shred(const Schema& schema) {
  return std::ranges::any_of(variant_columns(schema), is_to_be_shredded);
}

std::unique_ptr<RowWriter> make_shredding_writer(WriteJob& job, const Schema& schema,
                                                 const WriteOptions& options, OpenShredded open) {
  return std::make_unique<ShreddingWriter>(job, schema, options, std::move(open));
}

}  // namespace lamella::internal::write
