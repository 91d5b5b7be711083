#include "lamella/row_selection.h"

#include <nanobind/stl/pair.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <tuple>
#include <utility>
#include <vector>

#include "bindings.h"

namespace lamella::python {
namespace {

using std::uint64_t;

RowSelection from_runs(const std::vector<std::pair<bool, uint64_t>>& pairs) {
  std::vector<RowSelection::Run> runs;
  runs.reserve(pairs.size());
  for (const auto& [selected, length] : pairs) runs.push_back({selected, length});
  return RowSelection::from_runs(runs);
}

RowSelection from_ranges(const std::vector<std::pair<uint64_t, uint64_t>>& pairs,
                         uint64_t row_count) {
  std::vector<RowRange> ranges;
  ranges.reserve(pairs.size());
  for (const auto& [begin, end] : pairs) ranges.push_back({begin, end});
  return RowSelection::from_ranges(std::move(ranges), row_count);
}

RowSelection from_rows(const nb::bytes& rows, uint64_t row_count) {
  return RowSelection::from_rows(words_of(rows), row_count);
}

RowSelection from_bitmap(const nb::bytes& bitmap, uint64_t row_count) {
  const std::span<const uint64_t> words = words_of(bitmap);
  return RowSelection::from_bitmap({words.begin(), words.end()}, row_count);
}

/// `mask` has a byte for each row.
RowSelection from_mask(const nb::bytes& mask) {
  const std::string_view flags = view_of(mask);
  std::vector<uint64_t> words((flags.size() + 63) / 64);
  for (std::size_t row = 0; row < flags.size(); ++row) {
    words[row / 64] |= uint64_t{flags[row] != 0} << (row % 64);
  }
  return RowSelection::from_bitmap(std::move(words), flags.size());
}

/// Every `step`th row from `first` to `last`, which is one of them. All three are below 2^63.
RowSelection from_steps(uint64_t first, uint64_t last, uint64_t step) {
  if (step == 1) return RowSelection::from_ranges({{first, last + 1}}, last + 1);
  if (step < 8 * sizeof(RowRange) && first < last - first) {
    std::vector<uint64_t> words(last / 64 + 1);
    for (uint64_t row = first; row <= last; row += step)
      words[row / 64] |= uint64_t{1} << (row % 64);
    return RowSelection::from_bitmap(std::move(words), last + 1);
  }
  std::vector<RowRange> ranges;
  ranges.reserve((last - first) / step + 1);
  for (uint64_t row = first; row <= last; row += step) ranges.push_back({row, row + 1});
  return RowSelection::from_ranges(std::move(ranges), last + 1);
}

nb::list runs(const RowSelection& selection) {
  nb::list pairs;
  for (const auto& run : selection.runs()) pairs.append(nb::make_tuple(run.selected, run.length));
  return pairs;
}

nb::list ranges(const RowSelection& selection) {
  nb::list pairs;
  for (const RowRange& rows : selection.ranges())
    pairs.append(nb::make_tuple(rows.begin, rows.end));
  return pairs;
}

nb::bytes bitmap(const RowSelection& selection) {
  return nb::bytes(selection.bitmap().data(), (selection.row_count() + 7) / 8);
}

nb::list scan_ranges(const RowSelection& selection,
                     const std::vector<std::tuple<uint64_t, uint64_t, uint64_t>>& triples) {
  std::vector<PageLocation> pages;
  pages.reserve(triples.size());
  for (const auto& [offset, length, row] : triples) pages.push_back({{offset, length}, row});
  nb::list pairs;
  for (const ByteRange& bytes : selection.scan_ranges(pages)) {
    pairs.append(nb::make_tuple(bytes.offset, bytes.length));
  }
  return pairs;
}

}  // namespace

void bind_row_selection(nb::module_& module) {
  nb::enum_<RowSelection::Form>(module, "Form")
      .value("runs", RowSelection::Form::Runs)
      .value("bitmap", RowSelection::Form::Bitmap);

  nb::class_<RowSelection>(module, "RowSelection")
      .def_static("all", RowSelection::all)
      .def_static("none", RowSelection::none)
      .def_static("from_runs", from_runs)
      .def_static("from_ranges", from_ranges)
      .def_static("from_rows", from_rows)
      .def_static("from_bitmap", from_bitmap)
      .def_static("from_mask", from_mask)
      .def_static("from_steps", from_steps)
      .def("row_count", &RowSelection::row_count)
      .def("selected_count", &RowSelection::selected_count)
      .def("contains", &RowSelection::contains)
      .def("form", &RowSelection::form)
      .def("with_form", &RowSelection::with_form)
      .def("runs", runs)
      .def("ranges", ranges)
      .def("bitmap", bitmap)
      .def("and_then", &RowSelection::and_then)
      .def("intersection", &RowSelection::intersection)
      .def("union", &RowSelection::union_with)
      .def("complement", &RowSelection::complement)
      .def("offset", &RowSelection::offset)
      .def("limit", &RowSelection::limit)
      .def("slice", [](const RowSelection& self, uint64_t begin,
                       uint64_t end) { return self.slice({begin, end}); })
      .def("scan_ranges", scan_ranges)
      .def("equals", &RowSelection::operator==);
}

}  // namespace lamella::python
