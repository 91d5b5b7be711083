// Both tables are read side by side, and each row becomes two hashes. Rows that are equal and in
// the same place cancel at once. The others are sorted by their hashes, which brings the versions
// of a key together. Only the numbers of the rows that differ are kept, and the result reads those
// again.
#include "lamella/diff.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <utility>

#include "arrow/array_data.h"
#include "arrow/batch_source.h"
#include "arrow/readers.h"
#include "arrow/type_traits.h"
#include "base/context.h"
#include "base/fail.h"
#include "base/interruption.h"
#include "expr/vector/types.h"
#include "io/open/storage_for.h"
#include "kernels/bitmap.h"
#include "lamella/build.h"
#include "lamella/convert.h"
#include "query/logical_query.h"
#include "scan/spec/conform.h"
#include "sort/sorter.h"
#include "sql/expr_node.h"
#include "table/batch_table.h"
#include "tools/optimize/row_digest.h"
#include "variant/type.h"
#include "variant/unshred.h"

namespace lamella::internal::tools {
namespace {

bool has_batches(const Source& source) {
  return std::ranges::any_of(source.parts(),
                             [](const Source::Part& part) { return part.batches != nullptr; });
}

/// Returns the type without what only tells how its values are laid out.
Type without_layout(const Type& given) {
  Type type = value_type(given);
  if (is_string_like(type.id)) type.id = is_text(type.id) ? TypeId::String : TypeId::Binary;
  if (type.id == TypeId::LargeList) type.id = TypeId::List;
  if (is_decimal(type.id)) type.id = std::max(type.id, TypeId::Decimal128);
  for (Field& child : type.children)
    child = {child.name, without_layout(child.type), true, metadata_of_values(child)};
  if (type.id == TypeId::Map) {
    Field& entries = type.children[0];
    entries.nullable = entries.type.children[0].nullable = false;
    entries.type.children[0].name = "key";
    entries.type.children[1].name = "value";
  }
  if (is_list_like(type.id)) type.children[0].name = type.id == TypeId::Map ? "entries" : "element";
  return type;
}

/// Returns the same values with 32-bit offsets in every list.
Array with_narrow_lists(const Array& array) {
  if (!is_nested(array.type().id)) return array;
  ArrayData data = array.data();
  Type type = array.type();
  for (std::size_t i = 0; i < data.children.size(); ++i) {
    data.children[i] = with_narrow_lists(data.children[i]);
    type.children[i].type = data.children[i].type();
  }
  if (type.id == TypeId::LargeList) {
    if (offset_at(data, data.length) > INT32_MAX)
      fail<LimitExceeded>("a batch's lists have over 2^31 elements");
    MutableBuffer offsets;
    std::fill_n(offsets.extend<std::int32_t>(data.offset), data.offset, 0);
    for (std::size_t i = 0; i <= data.length; ++i)
      *offsets.extend<std::int32_t>(1) = offset_at(data, i);
    data.values = std::move(offsets).freeze();
    type.id = TypeId::List;
  }
  data.type = std::make_shared<const Type>(std::move(type));
  return make_array(std::move(data));
}

/// Returns the columns of `schema`, whose types have no layout of their own.
Batch as_compared(const Batch& batch, const std::shared_ptr<const Schema>& schema) {
  const auto own = std::make_shared<Schema>(batch.schema());
  std::vector<Array> columns = batch.columns();
  for (std::size_t i = 0; i < columns.size(); ++i) {
    columns[i] = with_narrow_lists(variant::normalized(own->fields[i], columns[i]));
    own->fields[i].type = columns[i].type();
  }
  return scan::conform(Batch(own, std::move(columns), batch.row_count()), schema);
}

/// Returns the type that a table of both would have, if there is one.
std::optional<Type> united_type(const Type& a, const Type& b) {
  if (a == b) return a;
  const auto part = [](const Type& type) {
    return BatchSource{.schema = std::make_shared<const Schema>(Schema{{Field{"value", type}}})};
  };
  try {
    return table::united_schema(std::array{part(a), part(b)}).fields[0].type;
  } catch (const InvalidArgument&) {
    return std::nullopt;
  }
}

/// Returns the type in which two columns are compared, if there is one. Exports of one table as CSV
/// often differ so: a single fraction makes a column of doubles, and a single word one of text.
std::optional<Type> compared_type(const Type& a, const Type& b) {
  if (std::optional<Type> united = united_type(a, b)) return united;
  for (const auto& [wide, other] : {std::pair(a.id, b.id), std::pair(b.id, a.id)}) {
    if (is_floating(wide) && expr::is_number(other)) return Type{.id = TypeId::Float64};
    const bool has_text = expr::is_number(other) || other == TypeId::Boolean ||
                          other == TypeId::Date32 || other == TypeId::Time32 ||
                          other == TypeId::Time64 || other == TypeId::Timestamp;
    if (wide == TypeId::String && has_text) return Type{.id = TypeId::String};
  }
  return std::nullopt;
}

/// Returns the first columns of `rows`, which are those of `compared`. A column is cast where
/// `as_compared` could not give it its type.
std::vector<ResultColumn> compared_columns(const Scan& rows, const Schema& compared) {
  const Schema& own = rows.schema();
  std::vector<ResultColumn> columns;
  columns.reserve(compared.fields.size());
  for (std::size_t i = 0; i < compared.fields.size(); ++i) {
    const Field& wanted = compared.fields[i];
    const Expr value = col(wanted.name);
    const bool is_cast = !united_type(without_layout(own.fields[i].type), wanted.type);
    columns.emplace_back(wanted.name,
                         is_cast ? Expr(sql::make_cast(sql::share(value), wanted.type)) : value);
  }
  return columns;
}

/// One of the two tables. Its rows have the same numbers in every scan.
class Side {
 public:
  Side(const Source& source, const DiffOptions& options)
      // The caller's batches may come only once, or in another order each time.
      : source_(has_batches(source) && !options.schema_only
                    ? as_parquet(source, options.read)
                    : as_source(source, options.read, /*is_repeatable=*/true)),
        how_(options.read) {
    how_.row_number_column.clear();
    how_.input = nullptr;
    if (!has_batches(source_)) dataset_.emplace(source_, how_);
    schema_ = scan({}).schema();
  }

  const Schema& schema() const { return schema_; }

  Scan scan(const ScanOptions& what, const std::string& row_number_column = {}) const {
    ReadOptions how = how_;
    how.row_number_column = row_number_column;
    return dataset_ ? dataset_->scan(what, how) : lamella::scan(source_, what, how);
  }

 private:
  Source source_;
  ReadOptions how_;
  std::optional<Dataset> dataset_;
  Schema schema_;
};

/// Matches the columns by name. Returns those whose values can be compared, the key first.
Schema compare_columns(const std::array<Side, 2>& sides, const DiffOptions& options,
                       std::vector<Diff::Column>& differences) {
  std::vector<std::string> names = options.key;
  std::array<std::map<std::string, const Field*>, 2> fields;
  for (std::size_t side = 0; side < 2; ++side) {
    for (const Field& field : sides[side].schema().fields) {
      if (!fields[side].emplace(field.name, &field).second) {
        fail<InvalidArgument>("a table has two columns named \"{}\"", field.name);
      }
      if (!options.columns.names()) names.push_back(field.name);
    }
  }
  if (const auto& asked = options.columns.names())
    names.insert(names.end(), asked->begin(), asked->end());

  Schema compared;
  std::set<std::string> seen;
  for (const std::string& name : names) {
    if (!seen.insert(name).second) continue;
    Diff::Column column{name};
    if (fields[0].contains(name)) column.old_type = without_layout(fields[0].at(name)->type);
    if (fields[1].contains(name)) column.new_type = without_layout(fields[1].at(name)->type);
    if (!column.old_type && !column.new_type)
      fail<InvalidArgument>("neither table has a column \"{}\"", name);
    const std::optional<Type> type = column.old_type && column.new_type
                                         ? compared_type(*column.old_type, *column.new_type)
                                         : std::nullopt;
    column.is_compared = type.has_value();
    if (type) {
      const Field& old = *fields[0].at(name);
      const bool are_variants =
          variant::is_variant(old) && variant::is_variant(*fields[1].at(name));
      compared.fields.push_back(
          {name, *type, true, are_variants ? old.metadata : metadata_of_values(old)});
    } else if (std::ranges::count(options.key, name) != 0) {
      fail<InvalidArgument>(
          "the key \"{}\" must be in both tables, with types that can be compared", name);
    }
    if (column.old_type != column.new_type) differences.push_back(std::move(column));
  }
  return compared;
}

std::vector<std::string> names_of(const Schema& schema) {
  std::vector<std::string> names(schema.fields.size());
  std::ranges::transform(schema.fields, names.begin(), &Field::name);
  return names;
}

/// A row as it is sorted.
struct Print {
  std::uint64_t key_hash;
  std::uint64_t row_hash;
  /// Twice the row's number, plus 1 in the new table.
  std::uint64_t place;
};

/// Returns the compared columns of the rows that pass the condition, and then their numbers.
Scan numbered_rows(const Side& side, const Schema& compared, const DiffOptions& options) {
  const std::string number = query::unused_name(side.schema(), "row_number");
  const Scan rows = side.scan({names_of(compared), options.where, options.params}, number);
  std::vector<ResultColumn> columns = compared_columns(rows, compared);
  columns.emplace_back(number, col(number));
  return rows.select(columns);
}

/// The prints of one side's rows, in order.
class PrintReader {
 public:
  PrintReader(const Side& side, std::uint64_t parity, std::shared_ptr<const Schema> compared,
              const DiffOptions& options)
      : rows_(numbered_rows(side, *compared, options).batches()),
        compared_(std::move(compared)),
        key_count_(std::set(options.key.begin(), options.key.end()).size()),
        parity_(parity) {}

  const std::shared_ptr<Context>& context() const { return rows_.context(); }

  /// Returns the next print, or null at the end. It is good until the next call.
  const Print* next() {
    while (position_ == prints_.size()) {
      const std::optional<Batch> batch = rows_.next();
      if (!batch) return nullptr;
      take(*batch);
    }
    return &prints_[position_++];
  }

 private:
  void take(const Batch& batch) {
    const Batch values = as_compared(batch, compared_);
    const std::size_t count = batch.row_count();
    const std::span<const Array> columns = values.columns();
    const std::vector<std::uint64_t> whole = hash_rows(columns, count, Floats::ByValue);
    const std::vector<std::uint64_t> keys =
        key_count_ == 0 ? whole : hash_rows(columns.first(key_count_), count, Floats::ByValue);
    const std::span<const std::int64_t> numbers = batch.columns().back().values<std::int64_t>();
    prints_.resize(count);
    for (std::size_t row = 0; row < count; ++row)
      prints_[row] = {keys[row], whole[row], (2 * numbers[row]) + parity_};
    position_ = 0;
  }

  BatchReader rows_;
  std::shared_ptr<const Schema> compared_;
  std::size_t key_count_;
  std::uint64_t parity_;
  std::vector<Print> prints_;
  std::size_t position_ = 0;
};

/// Sorts prints by key and then by row, on disk if need be.
class PrintSorter {
 public:
  PrintSorter(Context& context, const ReadOptions& how)
      : sorter_(schema_, {{.column = 0}, {.column = 1}},
                {context.scheduler(), how.memory_limit, context.temp_directory()}) {}

  void add(const Print& print) {
    constexpr std::size_t kBatchRows = 8192;
    columns_[0].push_back(print.key_hash);
    columns_[1].push_back(print.row_hash);
    columns_[2].push_back(print.place);
    if (columns_[0].size() == kBatchRows) flush();
  }

  template <class Visit>
  void for_each(Visit visit) {
    flush();
    for (const Batch& batch : sorter_.finish()) {
      check_interruption();
      const auto column = [&](std::size_t index) {
        return batch.columns()[index].values<std::uint64_t>();
      };
      const std::array words{column(0), column(1), column(2)};
      for (std::size_t row = 0; row < batch.row_count(); ++row)
        visit(Print{words[0][row], words[1][row], words[2][row]});
    }
  }

 private:
  void flush() {
    if (columns_[0].empty()) return;
    sorter_.add({schema_,
                 {array_of(columns_[0]), array_of(columns_[1]), array_of(columns_[2])},
                 columns_[0].size()});
    for (std::vector<std::uint64_t>& column : columns_) column.clear();
  }

  std::shared_ptr<const Schema> schema_ =
      std::make_shared<const Schema>(Schema{std::vector(3, Field{"", Type{.id = TypeId::UInt64}})});
  sort::Sorter sorter_;
  std::array<std::vector<std::uint64_t>, 3> columns_;
};

/// The rows of one side that differ in one way.
class RowMarks {
 public:
  void add(std::uint64_t row) {
    row_count_ = std::max(row_count_, row + 1);
    words_.resize(kernels::words_for(row_count_));
    kernels::set_bit(words_.data(), row);
  }
  RowSelection selection() && { return RowSelection::from_bitmap(std::move(words_), row_count_); }

 private:
  std::vector<std::uint64_t> words_;
  std::uint64_t row_count_ = 0;
};

/// Takes sorted prints. Equal rows of the two sides cancel, and those that are left of a key pair
/// up.
class Matcher {
 public:
  void add(const Print& print) {
    if (print.key_hash != last_.key_hash) end_key();
    if (print.row_hash != last_.row_hash) cancellable_ = {};
    last_ = print;
    const std::size_t side = print.place % 2;
    if (cancellable_[1 - side] == 0) {
      left_[side].push_back(print.place / 2);
      ++cancellable_[side];
    } else {
      left_[1 - side].pop_back();
      --cancellable_[1 - side];
      ++unchanged;
    }
  }

  void end_key() {
    const std::size_t pair_count = std::min(left_[0].size(), left_[1].size());
    for (std::size_t side = 0; side < 2; ++side) {
      for (std::size_t i = 0; i < left_[side].size(); ++i)
        (i < pair_count ? changed : unmatched)[side].add(left_[side][i]);
      left_[side].clear();
    }
    cancellable_ = {};
  }

  std::uint64_t unchanged = 0;
  std::array<RowMarks, 2> changed{};
  std::array<RowMarks, 2> unmatched{};

 private:
  Print last_{};
  /// The rows of the present key that nothing has cancelled, and how many of the last of those
  /// equal the present row.
  std::array<std::vector<std::uint64_t>, 2> left_;
  std::array<std::size_t, 2> cancellable_{};
};

void match_rows(const std::array<Side, 2>& sides, const std::shared_ptr<const Schema>& compared,
                const DiffOptions& options, Matcher& matcher) {
  // The two scans and the sort each take a third of the memory.
  ReadOptions third = options.read;
  if (third.memory_limit) *third.memory_limit /= 3;
  Context context(third);
  PrintSorter sorter(context, third);
  PrintReader old_rows(sides[0], 0, compared, options);
  PrintReader new_rows(sides[1], 1, compared, options);
  old_rows.context()->join(context);
  new_rows.context()->join(context);
  for (;;) {
    const Print* before = old_rows.next();
    const Print* after = new_rows.next();
    if (before == nullptr && after == nullptr) break;
    if (before != nullptr && after != nullptr && before->row_hash == after->row_hash) {
      ++matcher.unchanged;
      continue;
    }
    if (before != nullptr) sorter.add(*before);
    if (after != nullptr) sorter.add(*after);
  }
  sorter.for_each([&](const Print& print) { matcher.add(print); });
  matcher.end_key();
}

/// Returns some rows of a side under the compared types, after a column that holds `change`.
Source labelled_rows(const Side& side, RowSelection rows, const Schema& compared,
                     const char* change) {
  Schema schema = compared;
  const std::string label = query::unused_name(compared, "change");
  schema.fields.insert(schema.fields.begin(), Field{label, Type{.id = TypeId::String}});
  const Scan chosen = side.scan({.columns = names_of(compared), .rows = std::move(rows)});
  std::vector<ResultColumn> columns = compared_columns(chosen, compared);
  columns.emplace(columns.begin(), label, Expr(change));
  const Scan labelled = chosen.select(columns);
  const auto start = [labelled, wanted = std::make_shared<const Schema>(std::move(schema))] {
    const auto batches = std::make_shared<BatchReader>(labelled.batches());
    BatchReader conformed = reader_of(wanted, [batches, wanted] {
      const std::optional<Batch> batch = batches->next();
      return batch ? std::optional(as_compared(*batch, wanted)) : std::nullopt;
    });
    conformed.set_origin(batches->origin());
    return conformed;
  };
  return Source::batches(start, change);
}

}  // namespace
}  // namespace lamella::internal::tools

namespace lamella {

using namespace internal::tools;

Diff diff(const Source& old_rows, const Source& new_rows, const DiffOptions& given) {
  DiffOptions options = given;
  options.read.storage_options =
      internal::io::given_for_source(given.read.storage_options, std::vector{old_rows, new_rows});
  const InterruptionScope scope(options.read.interrupted);
  const std::array sides{Side(old_rows, options), Side(new_rows, options)};
  std::vector<Diff::Column> columns;
  const auto compared = std::make_shared<const Schema>(compare_columns(sides, options, columns));
  Matcher matcher;
  // Rows without a column in common would all be alike.
  const bool is_unrelated = compared->fields.empty() && !columns.empty();
  if (!options.schema_only && !is_unrelated) match_rows(sides, compared, options, matcher);

  std::vector<Source> parts;
  const auto add_part = [&](std::size_t side, RowMarks& marks, const char* change) {
    RowSelection rows = std::move(marks).selection();
    const std::uint64_t count = rows.selected_count();
    parts.push_back(labelled_rows(sides[side], std::move(rows), *compared, change));
    return count;
  };
  const std::uint64_t removed = add_part(0, matcher.unmatched[0], "removed");
  const std::uint64_t changed = add_part(0, matcher.changed[0], "old");
  add_part(1, matcher.changed[1], "new");
  const std::uint64_t added = add_part(1, matcher.unmatched[1], "added");

  const ReadOptions& how = options.read;
  const Scan rows = scan(parts, {},
                         {.threads = how.threads,
                          .memory_limit = how.memory_limit,
                          .interrupted = how.interrupted,
                          .temp_directory = how.temp_directory});
  std::vector<std::string> order = options.key;
  std::erase_if(order, [&](const std::string& name) {
    return is_nested(std::ranges::find(compared->fields, name, &Field::name)->type.id);
  });
  return {std::move(columns), removed, added, changed, matcher.unchanged, rows.order_by(order)};
}

}  // namespace lamella
