#include "geo/statistics_builder.h"

#include <utility>

namespace lamella::internal::geo {

WkbFault StatisticsBuilder::add(std::string_view wkb) {
  if (const std::optional<Vertices> point = as_plain_point(wkb); point && edges_ == Edges::Planar) {
    x_.add(point->x(0));
    y_.add(point->y(0));
    types_ |= 1U << GeometryType().code();
    return nullptr;
  }
  is_at_root_ = true;
  WkbFault fault = read_wkb(wkb, *this);
  if (fault == nullptr && edges_ != Edges::Planar) fault = hull_.add(wkb);
  has_fault_ |= fault != nullptr;
  return fault;
}

void StatisticsBuilder::begin(GeometryType type) {
  if (!std::exchange(is_at_root_, false)) return;
  types_ |= 1U << ((8 * (type.code() / 1000)) + (type.code() % 1000));
}

void StatisticsBuilder::add(GeometryType type, const Vertices& vertices) {
  const auto add_dimension = [&](std::size_t dimension, Interval& all) {
    Interval values;
    for (std::size_t i = 0; i < vertices.count; ++i) values.add(vertices.at(i, dimension));
    all.add(values);
  };
  if (edges_ == Edges::Planar) {
    add_dimension(0, x_);
    add_dimension(1, y_);
  }
  if (type.has_z) add_dimension(2, z_);
  if (type.has_m) add_dimension(vertices.dimensions - 1, m_);
}

std::optional<Statistics> StatisticsBuilder::result() const {
  if (has_fault_) return std::nullopt;
  Statistics statistics{.box = hull_.box(), .z = z_, .m = m_};
  if (!x_.is_empty() && !y_.is_empty()) statistics.box = Box{x_.min, y_.min, x_.max, y_.max};
  for (std::int32_t bit = 0; bit < 32; ++bit) {
    if ((types_ >> bit & 1) != 0) statistics.types.push_back((1000 * (bit / 8)) + (bit % 8));
  }
  return statistics;
}

}  // namespace lamella::internal::geo
