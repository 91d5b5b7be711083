// Well-known binary, as it is printed, bounded, summarized and sorted.
#include <algorithm>

#include "geo/hilbert.h"
#include "geo/statistics_builder.h"
#include "geo/wkt.h"
#include "targets/targets.h"

namespace lamella::fuzz {

void fuzz_wkb(Choices& /*choices*/, Bytes data) {
  namespace geo = internal::geo;
  const std::string_view wkb = as_text(data);
  TextBuffer text;
  const bool is_sound = geo::put_wkt(wkb, text) == nullptr;
  expect(is_sound == (text.size() > 0), "only a sound geometry has a text");
  expect(std::ranges::count(text.text(), '(') == std::ranges::count(text.text(), ')'),
         "every parenthesis is closed");

  using enum geo::Edges;
  for (const auto edges : {Planar, Spherical, Spheroidal, OrientedSpherical, OrientedSpheroidal}) {
    geo::StatisticsBuilder builder(edges);
    expect((builder.add(wkb) == nullptr) == is_sound, "all readers find the same faults");
    const std::optional<geo::Statistics> statistics = builder.result();
    const std::optional<geo::Box> reach = statistics ? statistics->reach(edges) : std::nullopt;
    expect(reach || !geo::hilbert_key(wkb, edges), "only a geometry with an extent has a position");
    if (!is_sound) continue;
    const geo::WkbFault fault = geo::visit_extent(wkb, edges, [&](const geo::Box& part) {
      expect(reach && geo::contains(*reach, part, edges) && geo::intersects(*reach, part, edges),
             "a geometry's statistics hold its extent");
    });
    expect(fault == nullptr, "a sound geometry has an extent");
  }
}

}  // namespace lamella::fuzz
