#include "scan/spec/file_spec.h"

#include <algorithm>
#include <map>
#include <utility>

#include "arrow/constant.h"
#include "arrow/projection.h"
#include "expr/fold_constants.h"
#include "format/covering.h"
#include "format/geo_metadata.h"
#include "format/int96.h"
#include "format/legacy_calendar.h"
#include "scan/spec/shredded_path.h"
#include "scan/spec/zone_offsets.h"
#include "variant/type.h"

namespace lamella::internal::scan {
namespace {

/// A field as the file has it.
struct StoredField {
  const format::SchemaNode* node = nullptr;
  const Type* type = nullptr;
  /// The field in the file's `stored_schema`, where that may show a Variant's shredding.
  const Field* own = nullptr;
  /// Whether the field is a part of a Variant, which paths may read as several types.
  bool is_shredded = false;

  StoredField child(std::size_t index) const {
    return {&node->children[index], &type->children[index].type,
            own != nullptr ? &own->type.children[index] : nullptr, is_shredded};
  }

  /// Returns whether the field is read as a Variant, given the table's field.
  bool is_variant(const Field& wanted) const {
    return own != nullptr && variant::has_variant_fields(own->type) &&
           (variant::is_variant(*own) || variant::is_variant(wanted));
  }
};

/// The table's type, less the fields that the file lacks. Leaves that hold only nulls stay Null.
Type stored_part(const Type& wanted, const Type& stored, bool is_map_entry) {
  if (stored.id == TypeId::Null) return stored;
  if (!is_nested(wanted.id)) return wanted;
  Type part = wanted;
  part.children.clear();
  const std::vector<std::size_t> matches = match_children(wanted, stored, is_map_entry);
  for (std::size_t i = 0; i < matches.size(); ++i) {
    if (matches[i] == kNoMatch) continue;
    Field& child = part.children.emplace_back(wanted.children[i]);
    child.type =
        stored_part(child.type, stored.children[matches[i]].type, wanted.id == TypeId::Map);
  }
  // Only a leaf tells where a struct is null, even if the table has dropped all of those.
  if (part.children.empty() && !stored.children.empty() &&
      stored.children[0].name == kUnmappedName) {
    part.children = {stored.children[0]};
  }
  return part;
}

/// Returns whether the types differ only in that `wanted` has fewer bytes, so that values can be
/// decoded straight into it.
bool is_narrower_decimal(const Type& wanted, const Type& stored) {
  return is_decimal(wanted.id) && is_decimal(stored.id) && wanted.id < stored.id &&
         wanted.precision == stored.precision && wanted.scale == stored.scale;
}

/// Fills a spec's leaves, strands, outputs and conjuncts.
class Resolver {
 public:
  explicit Resolver(FileSpec& spec)
      : spec_(spec),
        table_(spec.scan.table),
        file_(spec.file),
        stored_(table_.mapping ? spec.mapped.schema : file_.schema(spec.scan.options.int96_unit)),
        is_whole_table_(stored_ == table_.schema) {
    if (!is_whole_table_) columns_ = spec.scan.match_columns(stored_->fields);
  }

  std::optional<bool> fold(const expr::Predicate& predicate) const {
    if (is_whole_table_ && predicate.kind != expr::Predicate::Kind::Constant) return std::nullopt;
    return expr::fold_constants(predicate,
                                [this](const sql::FieldPath& path) { return constant_of(path); });
  }

  void add_outputs() {
    for (const TableColumn& column : spec_.scan.outputs) {
      spec_.outputs.push_back(add_field(column.path, column.extractions));
    }
    spec_.output_strand_count = spec_.strands.size();
    for (LeafReading& leaf : spec_.leaves) leaf.is_returned = true;
  }

  void add_conjuncts(const expr::Predicate& filter) {
    const bool is_and = filter.kind == expr::Predicate::Kind::And;
    for (const expr::Predicate& operand :
         is_and ? std::span(filter.children) : std::span(&filter, 1)) {
      if (fold(operand)) continue;
      Conjunct conjunct{.root = {}, .leaves = {}, .tests = {}};
      conjunct.root = add_node(operand, conjunct);
      spec_.conjuncts.push_back(std::move(conjunct));
    }
    // Coverings are added last, so that a leaf which is also tested has the table's type.
    for (LeafTest& test : spec_.tests) {
      if (test.box != nullptr) add_covering(test);
    }
    // The order in which they were typed must not matter, except where one guards another.
    std::ranges::stable_sort(spec_.conjuncts, {}, [](const Conjunct& conjunct) {
      const expr::Predicate& predicate = *conjunct.root.predicate;
      return std::pair(predicate.may_fail,
                       predicate.may_fail ? std::string_view() : predicate.text);
    });
  }

 private:
  [[noreturn]] void refuse(std::string_view column, const char* reason) const {
    Unsupported error(reason);
    error.set_file(file_.source().name());
    error.set_column(column);
    throw std::move(error);
  }

  std::shared_ptr<const Type> type_at(const sql::FieldPath& path) const {
    if (outermost_list(path) != path) {
      return std::make_shared<const Type>(sql::projected_field(*table_.schema, path).type);
    }
    return {table_.schema, &sql::field_at(*table_.schema, path).type};
  }

  /// Returns the path up to the first list or map that it passes through, or else all of it.
  sql::FieldPath outermost_list(sql::FieldPath path) const {
    const Type* type = &table_.schema->fields[path[0]].type;
    std::size_t length = 1;
    for (; length < path.size() && !is_list_like(type->id); ++length) {
      type = &type->children[path[length]].type;
    }
    path.resize(length);
    return path;
  }

  /// Returns null unless the table has a log, and its files may store the field.
  const FieldMapping* mapping_at(const sql::FieldPath& path) const {
    if (path[0] >= spec_.mapped.columns.size()) return nullptr;
    const FieldMapping* mapping = &spec_.mapped.columns[path[0]];
    for (const std::size_t child : std::span(path).subspan(1)) mapping = &mapping->children[child];
    return mapping;
  }

  /// Returns the shortest start of a path that the file lacks, given that it lacks the whole.
  sql::FieldPath first_missing(sql::FieldPath path) const {
    while (path.size() > 1 && !find(sql::FieldPath(path.begin(), path.end() - 1))) path.pop_back();
    return path;
  }

  /// Returns the start of a path whose shape the field takes: its outermost list, or else the
  /// stored struct in which it has a default, or else all of the path.
  sql::FieldPath outer_field(const sql::FieldPath& path) const {
    sql::FieldPath outer = outermost_list(path);
    if (mapping_at(outer) == nullptr || find(outer)) return outer;
    sql::FieldPath missing = first_missing(outer);
    if (missing.size() == 1 || mapping_at(missing)->fallback.is_null) return outer;
    missing.pop_back();
    return missing;
  }

  /// Returns the position of one of the table's columns among the file's, or kNoMatch.
  std::size_t stored_column(std::size_t column) const {
    const auto pair = std::ranges::lower_bound(columns_, column, {}, &FieldPair::wanted);
    return pair != columns_.end() && pair->wanted == column ? pair->present : kNoMatch;
  }

  /// Returns no value if every row has the same value there.
  std::optional<StoredField> find(const sql::FieldPath& path) const {
    if (const auto refusal = spec_.mapped.refusals.find(path[0]);
        refusal != spec_.mapped.refusals.end()) {
      refuse(table_.schema->fields[path[0]].name, refusal->second.c_str());
    }
    const std::size_t column = is_whole_table_ ? path[0] : stored_column(path[0]);
    if (column == kNoMatch || table_.constants_of(path[0]) != nullptr) return std::nullopt;
    const Type* wanted = &table_.schema->fields[path[0]].type;
    StoredField field{&file_.nodes()[column], &stored_->fields[column].type,
                      &file_.stored_schema().fields[column]};
    for (const std::size_t child : std::span(path).subspan(1)) {
      const std::size_t match = match_children(*wanted, *field.type, false)[child];
      if (match == kNoMatch) return std::nullopt;
      wanted = &wanted->children[child].type;
      field = field.child(match);
    }
    if (field.type->id == TypeId::Null && wanted->id != TypeId::Null) return std::nullopt;
    return field;
  }

  std::optional<Array> constant_of(const sql::FieldPath& path) const {
    const sql::FieldPath outer = outer_field(path);
    if (find(outer)) return std::nullopt;
    if (mapping_at(outer) != nullptr) {
      const sql::FieldPath missing = first_missing(outer);
      return project_array(to_array(mapping_at(missing)->fallback, type_at(missing)),
                           std::span(path).subspan(missing.size()));
    }
    const Array* values = table_.constants_of(path[0]);
    return values != nullptr ? repeat_value(*values, spec_.index, type_at(path), 1)
                             : null_array(type_at(path), 1);
  }

  FieldReading add_field(const sql::FieldPath& path,
                         std::span<const variant::Extraction> extractions = {}) {
    if (!extractions.empty()) return add_extractions(path, extractions);
    FieldReading field{.type = type_at(path), .first = spec_.strands.size()};
    const sql::FieldPath outer = outer_field(path);
    const std::optional<StoredField> stored = find(outer);
    if (!stored) {
      if (Array value = *constant_of(path); !value.is_null(0)) field.constant = std::move(value);
      return field;
    }
    if (const std::size_t length = length_to_variant(path); length < path.size()) {
      const sql::FieldPath whole(path.begin(), path.begin() + std::min(length, outer.size()));
      return add_whole_for_part(whole, path, std::move(field.type));
    }
    if (outer != path) return add_field_in_lists(path, outer, *stored, std::move(field));
    field.mapping = mapping_at(path);
    std::shared_ptr<const Type> built = field.type;
    if (!is_whole_table_ && is_nested(built->id)) {
      Type part = stored_part(*built, *stored->type, false);
      field.is_partial = part != *built;
      if (field.is_partial) built = std::make_shared<const Type>(std::move(part));
    }
    if (add_strands(path, *stored, sql::field_at(*table_.schema, path), built, false, {})) {
      unshred_to(built, field);
    }
    field.count = spec_.strands.size() - field.first;
    return field;
  }

  /// The field's strands build the lists on its path, and leave out the structs between those.
  FieldReading add_field_in_lists(const sql::FieldPath& path, const sql::FieldPath& outer,
                                  StoredField stored, FieldReading field) {
    const std::span below = std::span(path).subspan(outer.size());
    const Type* wanted = &sql::field_at(*table_.schema, outer).type;
    std::shared_ptr<const Type> built = field.type;
    Strand open;
    bool is_present = true;
    bool is_map_entry = false;
    for (const std::size_t child : below) {
      const std::size_t match = match_children(*wanted, *stored.type, is_map_entry)[child];
      is_present = match != kNoMatch;
      if (!is_present) break;
      if (is_list_like(wanted->id)) {
        open.parts.push_back({built, stored.node->levels});
        built = child_type(built, 0);
      }
      is_map_entry = wanted->id == TypeId::Map;
      wanted = &wanted->children[child].type;
      stored = stored.child(match);
    }
    if (!is_present || (!is_whole_table_ && stored_part(*wanted, *stored.type, false) != *wanted)) {
      return add_whole_for_part(outer, path, std::move(field.type));
    }
    if (add_strands(path, stored, sql::field_at(*table_.schema, path), built, false,
                    std::move(open))) {
      unshred_to(field.type, field);
    }
    field.count = spec_.strands.size() - field.first;
    return field;
  }

  /// Reads all of the field at `outer`, for its part at `path`, which is of `type`.
  FieldReading add_whole_for_part(const sql::FieldPath& outer, const sql::FieldPath& path,
                                  std::shared_ptr<const Type> type) {
    FieldReading whole = add_field(outer);
    whole.outer_type = std::exchange(whole.type, std::move(type));
    whole.below.assign(path.begin() + std::ssize(outer), path.end());
    whole.is_partial = true;
    return whole;
  }

  /// Returns the length of the path up to a Variant that it leads into, or else its whole length.
  std::size_t length_to_variant(const sql::FieldPath& path) const {
    if (&file_.schema() == &file_.stored_schema() && !table_.mapping) return path.size();
    for (sql::FieldPath start{path[0]}; start != path; start.push_back(path[start.size()])) {
      const std::optional<StoredField> stored = find(start);
      if (stored && stored->is_variant(sql::field_at(*table_.schema, start))) return start.size();
    }
    return path.size();
  }

  void unshred_to(std::shared_ptr<const Type> type, FieldReading& field) const {
    field.unshredded = std::move(type);
    field.validates_variants = spec_.scan.validates_variants;
  }

  /// Runs `action`, adding the file and the field at `path` to the place of any Error.
  template <class Action>
  auto at_field(const sql::FieldPath& path, Action action) const {
    return file_.naming_errors(
        [&] { return naming_column(sql::dotted_name(*table_.schema, path), action); });
  }

  /// Returns no value if the file lacks the Variant at `path`.
  std::optional<ShreddedPath> find_path(const sql::FieldPath& path,
                                        const variant::Extraction& extraction) const {
    const std::optional<StoredField> stored = find(path);
    if (!stored) return std::nullopt;
    return at_field(path, [&] {
      return ShreddedPath(file_, *stored->node, stored->own->type, extraction,
                          spec_.scan.prunes_by(Pruning::Statistics));
    });
  }

  FieldReading add_extractions(const sql::FieldPath& path,
                               std::span<const variant::Extraction> extractions) {
    FieldReading field{.type = std::make_shared<const Type>(variant::extracts_type(extractions)),
                       .first = spec_.strands.size()};
    for (const variant::Extraction& extraction : extractions) {
      ExtractReading& reading = field.extracts.emplace_back(ExtractReading{.first = field.count});
      const std::optional<ShreddedPath> found = find_path(path, extraction);
      if (!found) continue;
      reading.steps.assign(found->steps.begin(), found->steps.end());
      const ShreddedPath::Narrowed group = found->narrowed();
      if (group.read.children.empty()) continue;
      add_shredded_strands(path, group.node, group.stored,
                           std::make_shared<const Type>(group.read));
      field.count = spec_.strands.size() - field.first;
      reading.count = field.count - reading.first;
    }
    return field;
  }

  void add_shredded_strands(const sql::FieldPath& path, const format::SchemaNode& node,
                            const Type& stored, const std::shared_ptr<const Type>& type,
                            Strand open = {}) {
    add_strands(path, {.node = &node, .type = &stored, .is_shredded = true}, {}, type, false,
                std::move(open));
  }

  /// `open` has the parts that the field's first strand starts with. Returns whether the strands
  /// build a Variant, which they do as the file shreds it.
  bool add_strands(const sql::FieldPath& path, StoredField stored, const Field& wanted,
                   const std::shared_ptr<const Type>& type, bool is_map_entry, Strand open) {
    if (stored.is_variant(wanted)) {
      const auto storage = std::make_shared<const Type>(
          at_field(path, [&] { return variant::storage_type(stored.own->type); }));
      add_shredded_strands(path, *stored.node, *storage, storage, std::move(open));
      return true;
    }
    open.parts.push_back({type, stored.node->levels});
    if (stored.node->is_leaf()) {
      open.leaf = add_leaf(stored, *type);
      spec_.strands.push_back(std::move(open));
      return false;
    }
    if (type->children.empty()) {
      refuse(sql::dotted_name(*table_.schema, path),
             stored.node->children.empty()
                 ? "a group has no fields"
                 : "a struct has none of the fields that the schema names");
    }
    const std::vector<std::size_t> matches = match_children(*type, *stored.type, is_map_entry);
    bool has_variant = false;
    for (std::size_t i = 0; i < matches.size(); ++i) {
      has_variant |= add_strands(path, stored.child(matches[i]), type->children[i],
                                 child_type(type, i), type->id == TypeId::Map, open);
      // The later children build only the lists again.
      std::erase_if(open.parts, [](const auto& part) { return part.type->id == TypeId::Struct; });
    }
    return has_variant;
  }

  std::size_t add_leaf(StoredField stored, const Type& type) {
    const std::size_t index = stored.node->leaf;
    const bool is_converted = stored.is_shredded && *stored.type != type;
    const auto [position, is_new] = positions_.emplace(
        std::pair(index, is_converted ? to_string(type) : std::string()), spec_.leaves.size());
    if (!is_new) return position->second;
    const format::LeafColumn& column = file_.leaves()[index];
    const format::SchemaElement& element = *column.element;
    const format::LogicalKind kind = element.logical.kind;
    if ((kind == format::LogicalKind::Time || kind == format::LogicalKind::Timestamp) &&
        !element.logical.unit) {
      refuse(column.name, "the time unit is unknown");
    }
    const ReadOptions& options = spec_.scan.options;
    const bool is_int96 = format::is_int96_timestamp(column, *stored.type);
    Type own = *stored.type;
    if (is_int96) own = format::int96_type_for(type, own, options.int96_unit.has_value());
    if (is_narrower_decimal(type, own)) own = type;
    format::ValueConverter converter(
        element, own, {file_.footer(), element, options.legacy_calendar, find_zone_offsets});
    if (is_int96 && !options.int96_unit) converter.keep_digits(stored.type->unit);
    if (stored.type != &type && !converter.widen_to(own, type)) {
      refuse(column.name, "its type does not fit the table's column of that name");
    }
    spec_.leaves.push_back({index, &column, &type, converter});
    return position->second;
  }

  FilterNode add_node(const expr::Predicate& predicate, Conjunct& conjunct) {
    const std::optional<ShreddedPath> path =
        predicate.shredded ? find_path(predicate.fields[0], predicate.shredded->path.extraction)
                           : std::nullopt;
    return path ? add_shredded_test(predicate, *path, conjunct)
                : add_plain_node(predicate, conjunct);
  }

  /// Tests the path's leaf in the rows whose remainder is null, and computes the other rows.
  /// Metadata that shows the remainder of some rows to be null thus leaves only the leaf to judge
  /// those by.
  FilterNode add_shredded_test(const expr::Predicate& predicate, const ShreddedPath& path,
                               Conjunct& conjunct) {
    using Kind = expr::Predicate::Kind;
    const auto& [typed_path, on_leaf] = *predicate.shredded;
    const auto named_like_it = [&](expr::Predicate other) -> const expr::Predicate& {
      other.text = predicate.text;
      return spec_.shredded_predicates.emplace_back(std::move(other));
    };
    const auto test = [&](const expr::Predicate& leaf, const ShreddedPath::Part& part,
                          const Type& type) {
      FieldReading field{
          .type = std::make_shared<const Type>(type), .first = spec_.strands.size(), .count = 1};
      add_shredded_strands(predicate.fields[0], *part.node, part.type, field.type);
      FilterNode node{.predicate = &leaf, .fields = {std::move(field)}};
      add_reads_and_test(node, conjunct);
      return node;
    };
    const auto where_remainder = [&](bool holds_value, FilterNode node) {
      FilterNode guard = test(remainder_test(holds_value), path.remainder, path.remainder.type);
      spec_.tests[guard.test].bloom_hashes = nullptr;  // no filter tells that all values are one
      return FilterNode{&named_like_it({.kind = Kind::And}), {std::move(guard), std::move(node)}};
    };

    if (path.is_read_as_leaf(typed_path.target)) {
      FilterNode typed = test(named_like_it(on_leaf), path.typed, *typed_path.extraction.leaf);
      if (path.is_remainder_empty) return typed;
      return {&named_like_it({.kind = Kind::Or}),
              {where_remainder(false, std::move(typed)),
               where_remainder(true, add_plain_node(predicate, conjunct))}};
    }
    const bool needs_remainder = !path.typed && path.remainder && !on_leaf.passes_null;
    FilterNode computed = add_plain_node(predicate, conjunct);
    return needs_remainder ? where_remainder(true, std::move(computed)) : computed;
  }

  FilterNode add_plain_node(const expr::Predicate& predicate, Conjunct& conjunct) {
    FilterNode node{.predicate = &predicate};
    for (const expr::Predicate& child : predicate.children) {
      if (!fold(child)) node.children.push_back(add_node(child, conjunct));
    }
    for (const sql::FieldPath& path : predicate.fields) {
      node.fields.push_back(
          variant::is_variant(sql::field_at(*table_.schema, path))
              ? add_field(path, expr::extractions_of({&predicate.condition, 1}, path))
              : add_field(path));
    }
    conjunct.may_fail |= predicate.may_fail && predicate.children.empty();
    add_reads_and_test(node, conjunct);
    return node;
  }

  /// Notes the leaves of the node's fields, and the test by which metadata can judge it.
  void add_reads_and_test(FilterNode& node, Conjunct& conjunct) {
    const expr::Predicate& predicate = *node.predicate;
    for (const FieldReading& field : node.fields) {
      for (const Strand& strand : std::span(spec_.strands).subspan(field.first, field.count)) {
        ++spec_.leaves[strand.leaf].test_count;
        conjunct.may_fail |= spec_.leaves[strand.leaf].converter.may_refuse();
        if (std::ranges::count(conjunct.leaves, strand.leaf) == 0)
          conjunct.leaves.push_back(strand.leaf);
      }
    }
    if (predicate.test && node.fields[0].is_stored() && !node.fields[0].is_partial) {
      const std::size_t leaf = spec_.strands[node.fields[0].first].leaf;
      const bool is_exact = predicate.kind == expr::Predicate::Kind::Column;
      node.test = spec_.tests.size();
      conjunct.tests.push_back(node.test);
      spec_.tests.push_back(
          {leaf, predicate.test.get(), is_exact && predicate.passes_null, is_exact,
           spec_.scan.bloom_hashes(*predicate.test, spec_.leaves[leaf].converter)});
    }
    if (predicate.box) add_box_test(node, conjunct);
  }

  /// A file's bounds hold for its own kind of edges, which a declared schema may have hidden.
  void add_box_test(FilterNode& node, Conjunct& conjunct) {
    const expr::Predicate& predicate = *node.predicate;
    const FieldReading& field = node.fields[0];
    if (!field.is_stored() || field.is_partial) return;
    const std::size_t leaf = spec_.strands[field.first].leaf;
    if (format::edges_of(file_.field(spec_.leaves[leaf].index)) != predicate.box->edges) return;
    node.test = spec_.tests.size();
    conjunct.tests.push_back(node.test);
    spec_.tests.push_back({.leaf = leaf,
                           .passes_null = predicate.passes_null,
                           .box = predicate.box.get(),
                           .passes_outside = predicate.passes_outside});
  }

  void add_covering(LeafTest& test) {
    const Schema& schema = file_.schema();
    const auto is_geometry_node = [&](const format::SchemaNode& node) {
      return node.leaf == spec_.leaves[test.leaf].index;
    };
    if (std::ranges::none_of(file_.nodes(), is_geometry_node)) return;
    const auto covering = format::find_covering(schema, spec_.leaves[test.leaf].column->name);
    if (!covering || !covering->holds_for(test.box->edges)) return;
    const StoredField bounds{&file_.nodes()[covering->column],
                             &schema.fields[covering->column].type};
    for (const std::size_t member : covering->members) {
      if (needs_other_key(bounds.child(member).node->leaf, spec_.leaves[test.leaf].index)) return;
    }
    for (const std::size_t member : covering->members) {
      test.covering.push_back(add_leaf(bounds.child(member), *bounds.child(member).type));
    }
    test.is_covering_of_points = covering->is_of_points;
  }

  /// Returns whether a leaf is encrypted, with another key than a leaf that is read anyway.
  bool needs_other_key(std::size_t leaf, std::size_t read_leaf) const {
    const format::Footer& footer = file_.footer();
    for (std::size_t i = 0; file_.decryptor() != nullptr && i < footer.row_groups().size(); ++i) {
      if (file_.chunk_count(i) == 0) continue;
      const auto own = footer.locked_chunk(i, leaf).crypto;
      const auto known = footer.locked_chunk(i, read_leaf).crypto;
      return own && (!known || own->uses_footer_key != known->uses_footer_key ||
                     !std::ranges::equal(own->key_metadata, known->key_metadata));
    }
    return false;
  }

  FileSpec& spec_;
  const TableView& table_;
  const file::ParquetFile& file_;
  const std::shared_ptr<const Schema> stored_;
  /// Whether the table's schema is the file's own, so that nothing needs to be matched.
  const bool is_whole_table_;
  std::vector<FieldPair> columns_;
  /// The position in `spec_.leaves` of a leaf of the file, and of each other type that it is read
  /// as.
  std::map<std::pair<std::size_t, std::string>, std::size_t> positions_;
};

MappedFile map_entry(const ScanSpec& scan, const TableFile& entry) {
  if (!scan.table.mapping) return {};
  return entry.file->naming_errors([&] {
    return map_file(*entry.file->schema(scan.options.int96_unit), *scan.table.schema,
                    *scan.table.mapping, entry.logged ? entry.logged->constants : FileConstants());
  });
}

std::uint64_t likely_row_count(const TableView& table, std::size_t index,
                               std::uint64_t rows_so_far) {
  if (table.is_counted()) return table.row_count();
  const std::uint64_t files_left = table.files->size() - index - 1;
  const std::uint64_t mean = rows_so_far / (index + 1);
  return rows_so_far + (files_left * std::min(mean, INT64_MAX / (files_left + 1)));
}

}  // namespace

FileSpec::FileSpec(const ScanSpec& scan, std::size_t index, const TableFile& entry)
    : scan(scan),
      index(index),
      owner(entry.file),
      file(*owner),
      first_row(entry.first_row),
      live(entry.live),
      mapped(map_entry(scan, entry)),
      table_rows(likely_row_count(scan.table, index, entry.rows().end)),
      rows(scan.rows.slice(entry.rows())) {
  if (live) rows = live->positions().and_then(rows);
  Resolver resolver(*this);
  const std::optional<bool> verdict = resolver.fold(scan.predicate);
  if (verdict == false) rows = rows.limit(0);
  resolver.add_outputs();
  if (!verdict) resolver.add_conjuncts(scan.predicate);
}

}  // namespace lamella::internal::scan
