#include "tools/verify/geometry_check.h"

#include <algorithm>
#include <array>

#include "base/fail.h"
#include "format/covering.h"
#include "format/geo_metadata.h"
#include "format/json_pair.h"
#include "tools/verify/checks.h"

namespace lamella::internal::tools {
namespace {

std::string box_text(const geo::Box& box) {
  return fmt::format("({} {}, {} {})", box.xmin, box.ymin, box.xmax, box.ymax);
}

/// Returns a box of the geometry's extent that `reach` does not hold. A malformed one has none.
std::optional<geo::Box> part_outside(std::string_view wkb, const std::optional<geo::Box>& reach,
                                     geo::Edges edges) {
  std::optional<geo::Box> outside;
  const geo::WkbFault fault = geo::visit_extent(wkb, edges, [&](const geo::Box& part) {
    if (!reach || !geo::contains(*reach, part, edges)) outside = part;
  });
  return fault == nullptr ? outside : std::nullopt;
}

/// Returns a row's box, with the room for rounding that scans give it, if it has one.
std::optional<geo::Box> covering_box(std::span<const Array> bounds, std::size_t row) {
  std::array<double, 4> values{};
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (bounds[i].is_null(row)) return std::nullopt;
    values[i] =
        bounds[i].type().id == TypeId::Float64
            ? bounds[i].values<double>()[row]
            : std::nextafter(bounds[i].values<float>()[row], i < 2 ? -HUGE_VALF : HUGE_VALF);
    if (std::isnan(values[i])) return std::nullopt;
  }
  return geo::Box{values[0], values[1], values[2], values[3]};
}

/// Takes geometries and then their four bounds, from the row `first` on. Makes a fault of the first
/// row whose box is false, and returns whether there was none.
bool check_covering(const Batch& batch, std::uint64_t first, geo::Edges edges, Findings& findings) {
  const Array& geometries = batch.columns()[0];
  for (std::size_t row = 0; row < batch.row_count(); ++row) {
    if (geometries.is_null(row)) continue;
    const std::optional<geo::Box> box = covering_box(std::span(batch.columns()).subspan(1), row);
    const auto outside =
        part_outside(geometries.bytes(row), geo::Statistics{box}.reach(edges), edges);
    if (!outside) continue;
    findings.fault(Check::Statistics, "the covering of row {} is {}, but its geometry reaches {}",
                   first + row, box ? box_text(*box) : "missing", box_text(*outside));
    return false;
  }
  return true;
}

}  // namespace

bool GeometryCheck::is_claimed(const file::ParquetFile& file, std::size_t leaf,
                               const format::ColumnChunk& chunk) {
  const format::LeafColumn& column = file.leaves()[leaf];
  return format::edges_of(column.element->logical) || chunk.geospatial_statistics() ||
         !format::json_at(file.schema().metadata, format::kGeoKey)["columns"][column.name]
              .is_null();
}

GeometryCheck::GeometryCheck(const file::ParquetFile& file, std::size_t leaf,
                             const format::ColumnChunk& chunk, geo::Edges edges, Findings& findings)
    : file_(file),
      leaf_(leaf),
      edges_(edges),
      claimed_(chunk.geospatial_statistics().value_or(geo::Statistics())),
      findings_(findings),
      reach_(claimed_.reach(edges)),
      found_(edges) {}

void GeometryCheck::add(const StoredValues& values) {
  for (std::size_t i = 0; i < values.count; ++i) {
    const std::string_view wkb = as_text(values[i]);
    if (const geo::WkbFault fault = found_.add(wkb)) {
      fail<CorruptData>("a geometry is malformed WKB: {}", fault);
    }
    const auto outside = reach_ ? part_outside(wkb, reach_, edges_) : std::nullopt;
    if (!outside) continue;
    findings_.fault(Check::Statistics, "the bounding box is {}, but a geometry reaches {}",
                    box_text(*claimed_.box), box_text(*outside));
    reach_.reset();
  }
}

void GeometryCheck::finish() {
  const std::optional<geo::Statistics> found = found_.result();
  if (!found) return;
  check_interval('z', claimed_.z, found->z);
  check_interval('m', claimed_.m, found->m);
  for (const std::int32_t code : found->types) {
    if (claimed_.types.empty() || std::ranges::count(claimed_.types, code) != 0) continue;
    findings_.fault(Check::Statistics, "the geospatial types leave out {}, which the data holds",
                    geo::GeometryType::of(code)->name());
  }
  JsonValue geo = format::json_at(file_.schema().metadata, format::kGeoKey);
  if (format::drop_false_geo_extents(file_.leaves()[leaf_].name, *found, edges_, geo)) {
    findings_.note(Check::Statistics,
                   "the bbox or the geometry types of the \"geo\" metadata leave geometries out");
  }
}

void GeometryCheck::check_interval(char dimension, geo::Interval claimed, geo::Interval found) {
  if (claimed.is_empty() || claimed.contains(found)) return;
  findings_.fault(Check::Statistics, "the bounds of {} are {} and {}, but the data holds {} and {}",
                  dimension, claimed.min, claimed.max, found.min, found.max);
}

void check_coverings(const InputFile& file, std::size_t row_group, const ReadOptions& options,
                     Progress& progress, Findings& findings) {
  const Schema& schema = file->schema();
  for (std::size_t column = 0; column < schema.fields.size(); ++column) {
    const std::optional<geo::Edges> edges = format::edges_of(schema.fields[column]);
    const auto covering =
        edges ? format::find_covering(schema, schema.fields[column].name) : std::nullopt;
    if (!covering || !covering->holds_for(*edges)) continue;
    scan::TableRequest request;
    request.columns.push_back({{column}});
    for (const std::size_t member : covering->members) {
      request.columns.push_back({{covering->column, member}});
    }
    findings.place.column = schema.fields[column].name;
    std::uint64_t row = 0;
    bool is_true = true;
    scan_row_group(file, row_group, std::move(request), options, [&](const Batch& batch) {
      progress.poll();
      is_true = is_true && check_covering(batch, row, *edges, findings);
      row += batch.row_count();
    });
    findings.place.column.clear();
  }
}

}  // namespace lamella::internal::tools
