#include "exchange/json/json_file.h"

#include <algorithm>
#include <set>
#include <unordered_map>

#include "arrow/type_traits.h"
#include "base/ascii.h"
#include "base/fail.h"
#include "base/limit_checks.h"
#include "exchange/json/records.h"
#include "exchange/parsing/column_builder.h"
#include "text/json_tokens.h"

namespace lamella::internal::exchange {
namespace {

using text::JsonToken;
using Kind = JsonToken::Kind;

constexpr std::size_t kBlockBytes = std::size_t{1} << 20;
constexpr std::size_t kFirstLineBytes = std::size_t{64} << 10;

/// JSON has no numbers for these, so they are written as strings.
bool names_number(std::string_view text) {
  return text == "NaN" || text == "Infinity" || text == "-Infinity";
}

/// Adds a record's values to a shape.
class EvidenceGatherer {
 public:
  EvidenceGatherer(const InputOptions& options, const StoredTypes& stored) : options_(options) {
    const auto note_if_variant = [&](const std::string& name) {
      const std::optional<Type> type = required_type(name, options, stored);
      if (type && is_variant_type(*type)) variants_.insert(name);
    };
    for (const auto& [name, type] : options.types) note_if_variant(name);
    for (const auto& [name, type] : stored) note_if_variant(name);
    // JSON's numbers are always written one way.
    number_options_.decimal = '.';
  }

  void add_record(const JsonToken& object, Shape& table, const Origin& origin) const {
    for (const JsonToken* member = &object + 1; member != object.next(); member = member->next()) {
      Shape& column = table.child(member->key);
      if (variants_.contains(column.name)) continue;
      // A string can be a number only if the user says so.
      if (member->kind == Kind::String && options_.types.contains(column.name)) {
        column.evidence.observe(member->text, kAnyReading, options_, origin);
      } else {
        add(*member, column, origin);
      }
    }
  }

 private:
  void add_members(const JsonToken& object, Shape& shape, const Origin& origin) const {
    for (const JsonToken* member = &object + 1; member != object.next(); member = member->next()) {
      add(*member, shape.child(member->key), origin);
      shape.forget_keys_if_many();
      if (shape.evidence.readings == 0) return;
    }
  }

  void add(const JsonToken& value, Shape& shape, const Origin& origin) const {
    Evidence& evidence = shape.evidence;
    switch (value.kind) {
      case Kind::Null: return;
      case Kind::Boolean: return evidence.narrow(kBoolean, value.text, origin);
      case Kind::String:
        if (!names_number(value.text)) {
          return evidence.observe(value.text, kDate | kTimeOfDay, options_, origin);
        }
        [[fallthrough]];
      case Kind::Number: return evidence.observe(value.text, kPointNumber, number_options_, origin);
      case Kind::Object:
        evidence.narrow(kObject, value.text, origin);
        if (evidence.readings != 0) add_members(value, shape, origin);
        return;
      case Kind::Array:
        evidence.narrow(kList, value.text, origin);
        if (evidence.readings != 0) add_elements(value, shape.child({}), origin);
        return;
    }
  }

  void add_elements(const JsonToken& array, Shape& shape, const Origin& origin) const {
    for (const JsonToken* item = &array + 1; item != array.next(); item = item->next()) {
      add(*item, shape, origin);
    }
  }

  const InputOptions& options_;
  InputOptions number_options_;
  /// The columns that take any value, and so need no evidence.
  std::set<std::string> variants_;
};

/// A value that its column does not admit. A null plan stands for a key that is new.
struct TypeMismatch {
  const ColumnPlan* plan;
  std::string_view text;
};

/// The nulls that stand in for a record's missing keys. In a list, each {} may need a thousand.
struct Filling {
  static constexpr std::uint64_t kNullBytes = 8;

  const Limits& limits;
  std::uint64_t bytes = 0;
};

/// Builds an array of any type from values, one at a time.
class ValueBuilder {
 public:
  ValueBuilder(const ColumnPlan& plan, std::size_t expected_rows, Filling& filling)
      : plan_(plan), filling_(filling), is_variant_(is_variant_type(plan.field.type)) {
    if (is_variant_ || !is_nested(plan.field.type.id)) scalars_.emplace(plan, expected_rows, false);
    children_.reserve(plan.children.size());
    for (const ColumnPlan& child : plan.children) {
      positions_.emplace(child.field.name, children_.size());
      children_.emplace_back(child, expected_rows, filling);
    }
    if (is_list()) *offsets_.extend<std::int32_t>(1) = 0;
  }

  std::optional<TypeMismatch> add(const JsonToken& value) {
    if (value.kind == Kind::Null) {
      add_null();
      return {};
    }
    if (is_variant_) {
      ++length_;
      scalars_->append_variant(value);
      return {};
    }
    if (!admits(value)) return TypeMismatch{&plan_, value.text};
    ++length_;
    if (scalars_) return add_scalar(value);
    return is_list() ? add_elements(value) : add_members(value);
  }

  /// The member that was added last.
  const std::string& last_key() const { return plan_.children[expected_ - 1].field.name; }

  Array finish(const std::shared_ptr<const Type>& type) && {
    if (scalars_) return std::move(*scalars_).finish(type);
    ArrayData data = nulls_.finish(type, length_);
    if (is_list()) data.values = std::move(offsets_).freeze();
    for (std::size_t i = 0; i < children_.size(); ++i) {
      data.children.push_back(std::move(children_[i]).finish(child_type(type, i)));
    }
    return make_array(std::move(data));
  }

 private:
  bool is_list() const { return plan_.field.type.id == TypeId::List; }

  bool admits(const JsonToken& value) const {
    const Kind kind = value.kind;
    const TypeId id = plan_.field.type.id;
    if (id == TypeId::String) return true;
    if (kind == Kind::Object) return id == TypeId::Struct;
    if (kind == Kind::Array) return id == TypeId::List;
    if (plan_.is_given) return true;
    if (kind == Kind::Boolean) return id == TypeId::Boolean;
    if (kind == Kind::Number) return is_integer(id) || is_floating(id) || is_decimal(id);
    if (is_floating(id)) return names_number(value.text);
    return id >= TypeId::Date32 && id <= TypeId::Timestamp;
  }

  void add_null() {
    filling_.bytes += Filling::kNullBytes;
    if (scalars_) {
      const Cell null;
      scalars_->append({&null, 1});
    } else if (is_list()) {
      end_list();
    } else {
      for (ValueBuilder& child : children_) child.add_null();
    }
    if (!scalars_) nulls_.mark(length_);
    ++length_;
  }

  std::optional<TypeMismatch> add_scalar(const JsonToken& value) {
    Cell cell = value.text;
    if (value.kind >= Kind::Object) {
      json_.clear();
      put_json(value, json_);
      cell = json_.text();
    }
    if (scalars_->append({&cell, 1}) == 1) return {};
    return TypeMismatch{&plan_, value.text};
  }

  std::optional<TypeMismatch> add_elements(const JsonToken& array) {
    for (const JsonToken* item = &array + 1; item != array.next(); item = item->next()) {
      if (const std::optional<TypeMismatch> mismatch = children_[0].add(*item)) return mismatch;
      check_limit(filling_.limits, &Limits::value_bytes, "a row's nulls take at least {} bytes",
                  filling_.bytes);
    }
    end_list();
    return {};
  }

  void end_list() {
    *offsets_.extend<std::int32_t>(1) = static_cast<std::int32_t>(children_[0].length_);
  }

  std::optional<TypeMismatch> add_members(const JsonToken& object) {
    std::size_t count = 0;
    expected_ = 0;
    for (const JsonToken* member = &object + 1; member != object.next(); member = member->next()) {
      if (expected_ == children_.size() || plan_.children[expected_].field.name != member->key) {
        const auto found = positions_.find(member->key);
        if (found == positions_.end()) return TypeMismatch{nullptr, member->key};
        expected_ = found->second;
      }
      ValueBuilder& child = children_[expected_++];
      if (child.length_ == length_) {
        fail<CorruptData>("an object has the key {} twice", quoted_value(member->key));
      }
      if (const std::optional<TypeMismatch> mismatch = child.add(*member)) return mismatch;
      ++count;
    }
    for (auto child = children_.begin(); count < children_.size(); ++child) {
      if (child->length_ == length_) continue;
      child->add_null();
      ++count;
    }
    return {};
  }

  const ColumnPlan& plan_;
  Filling& filling_;
  bool is_variant_;
  std::size_t length_ = 0;
  std::optional<ColumnBuilder> scalars_;
  TextBuffer json_;

  NullMarks nulls_;
  MutableBuffer offsets_;
  std::vector<ValueBuilder> children_;
  std::unordered_map<std::string_view, std::size_t> positions_;
  std::size_t expected_ = 0;
};

std::size_t count_leaves(const std::vector<ColumnPlan>& plans) {
  std::size_t count = 0;
  for (const ColumnPlan& plan : plans)
    count += std::max<std::size_t>(1, count_leaves(plan.children));
  return count;
}

class JsonFile final : public TextFile {
 public:
  JsonFile(io::InputBytes& input, const InputOptions& options)
      : input_(input),
        options_(options),
        cutter_(json_cutter(first_lines(input, options, kFirstLineBytes).text(),
                            !options.rejects.empty())) {}

  BlockReader blocks(io::InputBytes& input, const TablePlan& plan) const override {
    // Short objects with many different keys make far more nulls than they have bytes.
    constexpr std::size_t kBytesByLeaves = std::size_t{64} << 20;
    const std::size_t bytes = kBytesByLeaves / (count_leaves(plan.columns) + 1);
    return {input, options_, cutter_, std::clamp<std::size_t>(bytes, 512, kBlockBytes)};
  }

  Shape gather_evidence(const Block& block, const StoredTypes& stored) const override {
    const EvidenceGatherer gatherer(options_, stored);
    Shape table;
    std::vector<Reject> rejects;
    for_each_record(block, rejects, [&](const JsonToken& object, std::size_t offset) {
      if (!options_.rejects.empty()) check_readable(object, stored);
      gatherer.add_record(object, table, {&block, offset, input_.name()});
    });
    return table;
  }

  ParsedBlock parse(const Block& block, const TablePlan& plan,
                    const std::shared_ptr<const Schema>& schema) const override {
    const ColumnPlan root{
        .field = Field{.type = Type{.id = TypeId::Struct, .children = schema->fields}},
        .children = plan.columns};
    ParsedBlock parsed{.row_count = records_of(block).size()};
    Filling filling{options_.read.limits};
    ValueBuilder builder(root, parsed.row_count, filling);
    std::optional<ValueBuilder> trial;
    StoredTypes given;
    for (const ColumnPlan& column : plan.columns) {
      if (column.is_stored) given.emplace(column.field.name, column.field.type);
    }
    for_each_record(block, parsed.rejects, [&](const JsonToken& object, std::size_t offset) {
      filling.bytes = 0;
      if (!options_.rejects.empty()) {
        check_readable(object, given);
        try_adding(object, root, filling, trial);
        filling.bytes = 0;
      }
      const std::optional<TypeMismatch> mismatch = builder.add(object);
      if (!mismatch) return;
      const std::uint64_t line = block.line_at(offset);
      if (mismatch->plan != nullptr)
        fail_for_mismatch(*mismatch->plan, builder.last_key(), mismatch->text, line);
      fail<Unsettled>(
          "line {}: the key {} is in none of the earlier objects; read a file rather than a "
          "stream, or name its column by --type",
          line, quoted_value(mismatch->text));
    });
    parsed.row_count -= parsed.rejects.size();
    const Array rows = std::move(builder).finish(std::make_shared<const Type>(root.field.type));
    parsed.columns.assign(rows.data().children.begin(), rows.data().children.end());
    return parsed;
  }

 private:
  /// Throws CorruptData for a value that is plainly not of its column's given type.
  void check_readable(const JsonToken& object, const StoredTypes& stored) const {
    if (options_.types.empty() && stored.empty()) return;
    for (const JsonToken* member = &object + 1; member != object.next(); member = member->next()) {
      const std::string name(member->key);
      const std::optional<Type> type = required_type(name, options_, stored);
      if (!type || type->id == TypeId::String || is_variant_type(*type) ||
          member->kind == Kind::Null)
        continue;
      if (member->kind < Kind::Object && !member->text.empty() &&
          may_fit(member->text, *type, options_))
        continue;
      throw CorruptData(misfit_reason(name, member->text, *type));
    }
  }

  /// Throws CorruptData for an object that is to be rejected. A builder cannot take back half of an
  /// object, so `trial` gets each one first, and is made anew after a failure.
  static void try_adding(const JsonToken& object, const ColumnPlan& root, Filling& filling,
                         std::optional<ValueBuilder>& trial) {
    if (!trial) trial.emplace(root, 0, filling);
    try {
      const std::optional<TypeMismatch> mismatch = trial->add(object);
      if (!mismatch) return;
      if (mismatch->plan != nullptr && mismatch->plan->is_given) {
        throw CorruptData(
            misfit_reason(trial->last_key(), mismatch->text, mismatch->plan->field.type));
      }
    } catch (const CorruptData&) {
      trial.reset();
      throw;
    }
    trial.reset();
  }

  /// If the options allow it, a record for which `visit` throws CorruptData joins `rejects`.
  void for_each_record(const Block& block, std::vector<Reject>& rejects,
                       const std::function<void(const JsonToken&, std::size_t)>& visit) const {
    text::JsonTokenizer tokenizer;
    for (const auto [offset, size] : records_of(block)) {
      if (size > options_.max_record_bytes) {
        fail_for_long_record(block.line_at(offset), options_.max_record_bytes);
      }
      try {
        visit(tokenizer.tokenize(block.text().substr(offset, size)), offset);
      } catch (const Unsettled&) {
        throw;
      } catch (const CorruptData& error) {
        if (options_.rejects.empty())
          fail<CorruptData>("line {}: {}", block.line_at(offset), error.reason());
        rejects.push_back({block.line_at(offset), error.reason(),
                           std::string(trimmed(block.text().substr(offset, size)))});
      }
    }
  }

  io::InputBytes& input_;
  const InputOptions& options_;
  /// In its first state; each pass takes a copy.
  Cutter cutter_;
};

}  // namespace

std::unique_ptr<TextFile> open_json(io::InputBytes& input, const InputOptions& options) {
  return std::make_unique<JsonFile>(input, options);
}

}  // namespace lamella::internal::exchange
