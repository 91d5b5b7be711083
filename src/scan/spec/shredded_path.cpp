#include "scan/spec/shredded_path.h"

#include <algorithm>
#include <array>
#include <limits>
#include <string>

#include "base/immortal.h"
#include "filter/key_domain.h"
#include "filter/membership.h"
#include "format/widening.h"
#include "variant/type.h"

namespace lamella::internal::scan {
namespace {

constexpr std::string_view kEncodedNull("\0", 1);

ShreddedPath::Part part_named(const ShreddedPath::Part& parent, std::string_view name) {
  const std::optional<std::size_t> position = variant::find_child(parent.type, name);
  if (!position || parent.type.children[*position].type.id == TypeId::Null) return {};
  return {&parent.node->children[*position], parent.type.children[*position].type};
}

bool holds_nothing(const format::Summary& summary) { return !summary.may_have_ordered; }

bool holds_only_nulls(const format::Summary& summary) {
  return holds_nothing(summary) || (summary.has_bounds && summary.max == kEncodedNull);
}

bool is_bounded_by(const format::Summary& summary, Int128 least, Int128 most) {
  const auto fits = [&](Bytes bound) {
    if (bound.size() != 4 && bound.size() != 8) return false;
    const std::int64_t value =
        bound.size() == 4 ? load<std::int32_t>(bound.data()) : load<std::int64_t>(bound.data());
    return value >= least && value <= most;
  };
  return !summary.may_have_ordered ||
         (summary.has_bounds && fits(summary.min) && fits(bytes_of(summary.max)));
}

expr::Predicate make_remainder_test(bool holds_value) {
  const Type binary{.id = TypeId::Binary};
  const auto comparison = holds_value ? sql::Comparison::NotEqual : sql::Comparison::Equal;
  return {.kind = expr::Predicate::Kind::Column,
          .test = filter::make_membership_test(
              binary, filter::keys_comparing(binary, comparison, std::string(kEncodedNull))),
          .passes_null = !holds_value};
}

}  // namespace

ShreddedPath::ShreddedPath(const file::ParquetFile& file, const format::SchemaNode& node,
                           const Type& stored, const variant::Extraction& extraction,
                           bool is_trusted)
    : steps(extraction.steps), file_(file), extraction_(extraction), is_trusted_(is_trusted) {
  Part group{&node, variant::storage_type(stored)};
  metadata_ = part_named(group, variant::kMetadataName);
  for (;; steps = steps.subspan(1)) {
    typed = part_named(group, variant::kTypedName);
    Part field = steps.empty() || steps[0].index ? Part() : part_named(typed, steps[0].key);
    if (!field) break;
    group = std::move(field);
  }
  if (!steps.empty() && (!steps[0].index || typed.type.id != TypeId::List)) typed = {};
  remainder = part_named(group, variant::kValueName);
  // Beside shredded fields, a Variant's null is a contradiction that the reader must get to see.
  const auto is_empty = is_nested(typed.type.id) ? holds_nothing : holds_only_nulls;
  is_remainder_empty = !remainder || all_chunks(remainder, is_empty);
}

ShreddedPath::Narrowed ShreddedPath::narrowed() const {
  Narrowed group;
  const auto add = [&](const char* name, const Part& part, const Type& read) {
    group.node.children.push_back(*part.node);
    group.stored.children.push_back({name, part.type});
    group.read.children.push_back({name, read});
  };
  if (typed) {
    const std::optional<Type>& leaf = extraction_.leaf;
    add(variant::kTypedName, typed, leaf && is_read_as_leaf(*leaf) ? *leaf : typed.type);
  }
  if (!is_remainder_empty) add(variant::kValueName, remainder, remainder.type);
  if (!is_remainder_empty || is_nested(typed.type.id)) {
    add(variant::kMetadataName, metadata_, metadata_.type);
  }
  return group;
}

// The conversion must give what a cast of the value would, so only numbers change their type.
bool ShreddedPath::is_read_as_leaf(const Type& target) const {
  const Type& leaf = *extraction_.leaf;
  const TypeId id = typed.type.id;
  if (!typed || !steps.empty() || is_nested(id)) return false;
  if (typed.type == target) return true;
  if (!expr::is_number(id) || !expr::is_number(leaf.id)) return false;
  if (format::Widening::between(typed.type, leaf) &&
      format::Widening::between(typed.type, target)) {
    return true;
  }
  if (!is_integer(id) || !format::Widening::or_exact_cast(typed.type, leaf)) return false;
  constexpr Int128 kExactInDouble = Int128{1} << std::numeric_limits<double>::digits;
  if (!is_integer(target.id) && target.id != TypeId::Float64) return false;
  const Int128 least = is_integer(target.id) ? expr::Range(target).min : -kExactInDouble;
  const Int128 most = is_integer(target.id) ? expr::Range(target).max : kExactInDouble;
  return all_chunks(
      typed, [&](const format::Summary& chunk) { return is_bounded_by(chunk, least, most); });
}

bool ShreddedPath::all_chunks(const Part& leaf,
                              const std::function<bool(const format::Summary&)>& test) const {
  const std::size_t index = leaf.node->leaf;
  for (std::size_t group = 0; is_trusted_ && group < file_.footer().row_groups().size(); ++group) {
    const std::uint64_t rows = file_.footer().row_groups()[group].row_count;
    const bool passes = rows == 0 || file_.at_chunk(group, index, [&] {
      const format::ColumnChunk chunk = file_.footer().column_chunk(group, index);
      return test(file_.trust(index, chunk).summarize(chunk.statistics, rows));
    });
    if (!passes) return false;
  }
  return is_trusted_;
}

const expr::Predicate& remainder_test(bool holds_value) {
  static const auto& kTests =
      immortal(std::array{make_remainder_test(false), make_remainder_test(true)});
  return kTests[holds_value ? 1 : 0];
}

}  // namespace lamella::internal::scan
