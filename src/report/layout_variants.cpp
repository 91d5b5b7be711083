// The section of a layout that shows how its Variants are shredded.
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "report/sections.h"
#include "text/quantities.h"

namespace lamella::internal::report {
namespace {

/// The columns of one path. Files may shred it as different types.
struct PathColumns {
  std::vector<const Layout::Column*> typed;
  std::vector<const Layout::Column*> remainders;
};

/// Turns a stored path, such as "v.typed_value.tags.typed_value.list.element", into "v.tags[]".
std::string path_as_queried(std::string path) {
  using Spelling = std::pair<std::string_view, std::string_view>;
  for (const auto& [stored, queried] :
       {Spelling(".typed_value.list.element", "[]"), Spelling(".typed_value.", ".")}) {
    for (std::size_t at = 0; (at = path.find(stored, at)) != std::string::npos;
         at += queried.size()) {
      path.replace(at, stored.size(), queried);
    }
  }
  return path;
}

/// Returns the number of the columns' values that are not null, if their statistics tell it.
Cell count_of_values(const std::vector<const Layout::Column*>& columns) {
  std::uint64_t count = 0;
  for (const Layout::Column* column : columns) {
    const std::optional<std::uint64_t> nulls = column->statistics.null_count;
    if (!nulls || *nulls > column->value_count) return {"unknown", Tone::Faint};
    count += column->value_count - *nulls;
  }
  if (columns.empty()) return {};
  return {text::count_text(count), count > 0 ? Tone::Plain : Tone::Faint};
}

}  // namespace

Grid variant_paths(const Layout& layout) {
  std::map<std::string, PathColumns> paths;
  for (const Layout::Column& column : layout.columns) {
    if (!column.is_in_variant || column.path.ends_with(".metadata")) continue;
    PathColumns& path = paths[path_as_queried(column.path.substr(0, column.path.rfind('.')))];
    (column.path.ends_with(".value") ? path.remainders : path.typed).push_back(&column);
  }
  Grid grid({Align::Cut, Align::Cut, Align::Right, Align::Right});
  grid.labelled({"Variant", "shredded as", "shredded", "in remainder"});
  for (const auto& [name, path] : paths) {
    std::vector<std::string> types;
    types.reserve(path.typed.size());
    for (const Layout::Column* column : path.typed) types.push_back(column->type);
    grid.add({name,
              {joined(types), Tone::Accent},
              count_of_values(path.typed),
              count_of_values(path.remainders)});
  }
  return grid;
}

}  // namespace lamella::internal::report
