#include "format/geospatial_statistics.h"

#include <array>

#include "format/thrift_writer.h"

namespace lamella::internal::format {
namespace {

/// A BoundingBox has the least and the greatest x, y, z and m as its fields 1 to 8.
void read_bounding_box(ThriftReader& in, geo::Statistics& statistics) {
  std::array<double, 8> bounds;
  bounds.fill(NAN);
  in.read_struct([&](int field) {
    const ThriftReader::Stored value = in.read_stored();
    if (field < 1 || field > 8 || value.type != ThriftType::Double) return;
    bounds[field - 1] = load<double>(value.bytes.data());
  });
  const auto [xmin, xmax, ymin, ymax, zmin, zmax, mmin, mmax] = bounds;
  // Infinities in the wrong order are what a writer starts with, and are no wrapped box.
  const bool has_x = xmin <= xmax || (std::isfinite(xmin) && std::isfinite(xmax));
  if (has_x && ymin <= ymax) statistics.box = geo::Box{xmin, ymin, xmax, ymax};
  if (zmin <= zmax) statistics.z = {zmin, zmax};
  if (mmin <= mmax) statistics.m = {mmin, mmax};
}

void write_bounds(int id, double min, double max, ThriftWriter& to) {
  for (const double bound : {min, max}) {
    to.stored(id++, ThriftType::Double, std::bit_cast<std::array<std::uint8_t, 8>>(bound));
  }
}

}  // namespace

geo::Statistics read_geospatial_statistics(ThriftReader& in) {
  geo::Statistics statistics;
  in.read_struct([&](int field) {
    switch (field) {
      case 1: return read_bounding_box(in, statistics);
      case 2: return in.read(statistics.types);
      default: return in.skip();
    }
  });
  return statistics;
}

void write_geospatial_statistics(const geo::Statistics& statistics, ThriftWriter& to) {
  if (const std::optional<geo::Box>& box = statistics.box) {
    to.structure(1, [&] {
      write_bounds(1, box->xmin, box->xmax, to);
      write_bounds(3, box->ymin, box->ymax, to);
      if (!statistics.z.is_empty()) write_bounds(5, statistics.z.min, statistics.z.max, to);
      if (!statistics.m.is_empty()) write_bounds(7, statistics.m.min, statistics.m.max, to);
    });
  }
  to.list(2, ThriftType::I32, statistics.types, [&](std::int32_t code) { to.integer_item(code); });
}

}  // namespace lamella::internal::format
