#include "scan/prune/box_evidence.h"

#include <algorithm>
#include <array>
#include <vector>

#include "geo/statistics.h"

namespace lamella::internal::scan {
namespace {

/// What one of a covering's four columns holds in a run of rows.
struct CoveringRun {
  std::uint64_t end_row = 0;
  /// Empty if no row has a geometry with an extent.
  geo::Interval values{-HUGE_VAL, HUGE_VAL};
};

/// Some writers round a bound to the nearest float, and not outwards.
double load_outwards(Bytes bound, float direction) {
  if (bound.size() == sizeof(double)) return load<double>(bound.data());
  return std::nextafter(load<float>(bound.data()), direction);
}

/// Returns whether some row's own box may cross the antimeridian, given the greatest xmin and the
/// least xmax. Such a box starts far to the east of where it ends.
bool may_cross(double last_start, double first_end) {
  const auto may_be_longitude = [](double x) { return std::abs(x) < 180.001 || std::isinf(x); };
  return last_start - first_end > 180 && may_be_longitude(last_start) &&
         may_be_longitude(first_end);
}

class CoveringReader {
 public:
  CoveringReader(RowGroupScan& group, const LeafTest& test) : group_(group), test_(test) {
    for (std::size_t i = 0; i < runs_.size(); ++i) {
      const std::size_t leaf = test.covering[i];
      const geo::Interval values = values_of(leaf, stated(leaf), group.summary(leaf));
      runs_[i] = {CoveringRun{group.row_count(), values}};
    }
  }

  /// Replaces the bounds of each chunk with those of the pages that `pages_of(leaf)` returns.
  /// Returns whether any chunk had some.
  template <class PagesOf>
  bool refine(PagesOf pages_of) {
    bool has_pages = false;
    for (std::size_t i = 0; i < runs_.size(); ++i) {
      const std::size_t leaf = test_.covering[i];
      has_pages |= take_pages(i, group_.at_leaf(leaf, [&] { return pages_of(leaf); }));
    }
    return has_pages;
  }

  /// The four columns' pages may end at different rows, so each stretch between ends is judged.
  RowSelection rows_outside() const {
    std::vector<RowRange> outside;
    std::array<const CoveringRun*, 4> runs{};
    std::ranges::transform(runs_, runs.begin(), [](const auto& all) { return all.data(); });
    for (std::uint64_t row = 0; row < group_.row_count();) {
      std::uint64_t end = group_.row_count();
      for (const CoveringRun*& run : runs) {
        while (run->end_row <= row) ++run;
        end = std::min(end, run->end_row);
      }
      if (misses(runs[0]->values, runs[1]->values, runs[2]->values, runs[3]->values)) {
        outside.push_back({row, end});
      }
      row = end;
    }
    return RowSelection::from_ranges(std::move(outside), group_.row_count());
  }

 private:
  bool take_pages(std::size_t bound, std::span<const format::PageStatistics> pages) {
    if (pages.empty() || pages.back().rows.end < group_.row_count()) return false;
    const std::size_t leaf = test_.covering[bound];
    const format::StatisticsTrust trust = group_.trust(leaf);
    const format::Summary whole = group_.summary(leaf);
    std::vector<CoveringRun> runs;
    for (const format::PageStatistics& page : pages) {
      const auto summary = trust.summarize_page(page.statistics, page.rows.size(), whole);
      if (!summary) return false;
      runs.push_back({page.rows.end, values_of(leaf, page.statistics, *summary)});
    }
    group_.chunk(leaf).directory().rely_on_index();
    runs_[bound] = std::move(runs);
    return true;
  }

  const format::Statistics& stated(std::size_t leaf) const {
    return group_.chunk(leaf).metadata().statistics;
  }

  /// Takes the statistics of the leaf's chunk or of one of its pages, and what they prove.
  geo::Interval values_of(std::size_t leaf, const format::Statistics& statistics,
                          const format::Summary& summary) const {
    const geo::Interval unknown = CoveringRun().values;
    // A row must have a box if it has a geometry, but rows that were joined to a table later often
    // lack theirs. So nulls are believed only if the geometries have as many.
    const std::optional<std::int64_t> nulls = stated(leaf).null_count;
    if (statistics.null_count > 0 && (!nulls || nulls != stated(test_.leaf).null_count)) {
      return unknown;
    }
    if (!summary.may_have_ordered) return {};
    const bool fits = summary.min.size() == summary.max.size() &&
                      (summary.min.size() == sizeof(float) || summary.min.size() == sizeof(double));
    if (!summary.has_bounds || !fits) return unknown;
    const geo::Interval values{load_outwards(summary.min, -HUGE_VALF),
                               load_outwards(bytes_of(summary.max), HUGE_VALF)};
    return values.is_empty() ? unknown : values;
  }

  bool misses(geo::Interval xmin, geo::Interval ymin, geo::Interval xmax,
              geo::Interval ymax) const {
    if (xmin.is_empty() || ymin.is_empty() || xmax.is_empty() || ymax.is_empty()) return true;
    if (ymin.min > ymax.max) return false;
    geo::Box box{xmin.min, ymin.min, xmax.max, ymax.max};
    if (box.wraps() || (!test_.is_covering_of_points && may_cross(xmin.max, xmax.min))) {
      box.xmin = -HUGE_VAL;
      box.xmax = HUGE_VAL;
    }
    const geo::Edges edges = test_.box->edges;
    return !geo::intersects(*geo::Statistics{box}.reach(edges), test_.box->box, edges);
  }

  RowGroupScan& group_;
  const LeafTest& test_;
  /// The runs of xmin, ymin, xmax and ymax, each of which reach to the row group's end.
  std::array<std::vector<CoveringRun>, 4> runs_;
};

}  // namespace

std::optional<RowSelection> outside_by_statistics(RowGroupScan& group, const LeafTest& test) {
  const geo::Edges edges = test.box->edges;
  const auto statistics = group.chunk(test.leaf).metadata().geospatial_statistics();
  const std::optional<geo::Box> reach = statistics ? statistics->reach(edges) : std::nullopt;
  if (!group.summary(test.leaf).may_have_ordered ||
      (reach && !geo::intersects(*reach, test.box->box, edges))) {
    return RowSelection::all(group.row_count());
  }
  if (!test.covering.empty()) return CoveringReader(group, test).rows_outside();
  return reach ? std::optional(RowSelection::none(group.row_count())) : std::nullopt;
}

std::optional<RowSelection> outside_by_page_index(RowGroupScan& group, const LeafTest& test,
                                                  std::uint64_t& tally) {
  if (test.covering.empty()) return std::nullopt;
  CoveringReader covering(group, test);
  const bool has_pages = covering.refine(
      [&](std::size_t leaf) { return group.chunk(leaf).directory().indexed_statistics(tally); });
  return has_pages ? std::optional(covering.rows_outside()) : std::nullopt;
}

std::optional<RowSelection> outside_by_page_headers(RowGroupScan& group, const LeafTest& test,
                                                    std::uint64_t& tally) {
  if (test.covering.empty()) return std::nullopt;
  CoveringReader covering(group, test);
  const bool has_pages = covering.refine([&](std::size_t leaf) {
    const bool is_at_hand = !group.run().prefetcher || group.run().returns(leaf);
    return is_at_hand ? group.chunk(leaf).directory().header_statistics(tally)
                      : std::vector<format::PageStatistics>();
  });
  return has_pages ? std::optional(covering.rows_outside()) : std::nullopt;
}

}  // namespace lamella::internal::scan
