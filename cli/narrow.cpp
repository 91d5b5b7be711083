#include "narrow.h"

#include <strings.h>

#include <algorithm>
#include <utility>

#include "help.h"
#include "lamella/error.h"

namespace lamella::cli {
namespace {

bool is_within(const std::string& path, const std::string& name, bool ignores_case) {
  if (path.size() < name.size() || (path.size() > name.size() && path[name.size()] != '.'))
    return false;
  return ignores_case ? strncasecmp(path.c_str(), name.c_str(), name.size()) == 0
                      : path.starts_with(name);
}

/// Names match exactly, or else without case.
void mark_columns(const Layout& layout, std::string name, std::vector<bool>& is_kept) {
  if (name.size() >= 2 && name.front() == '"' && name.back() == '"')
    name = name.substr(1, name.size() - 2);
  for (const bool ignores_case : {false, true}) {
    bool is_found = false;
    for (std::size_t i = 0; i < layout.columns.size(); ++i) {
      const Layout::Column& column = layout.columns[i];
      if (is_within(column.name, name, ignores_case) || column.path == name)
        is_kept[i] = is_found = true;
    }
    if (is_found) return;
  }
  std::vector<std::string> known;
  known.reserve(layout.columns.size());
  for (const Layout::Column& column : layout.columns) known.push_back(column.name);
  throw InvalidArgument("unknown column \"" + name + "\"" + suggestion(name, known));
}

void drop_bounds(Layout::Statistics& statistics) { statistics.min = statistics.max = std::nullopt; }

}  // namespace

void keep_columns(Layout& layout, const std::vector<std::string>& names) {
  std::vector<bool> is_kept(layout.columns.size());
  for (const std::string& name : names) mark_columns(layout, name, is_kept);

  std::vector<Layout::Column> kept;
  std::vector<std::size_t> new_positions;
  for (std::size_t i = 0; i < is_kept.size(); ++i) {
    new_positions.push_back(kept.size());
    if (is_kept[i]) kept.push_back(std::move(layout.columns[i]));
  }
  layout.columns = std::move(kept);
  for (Layout::File& file : layout.files) {
    for (Layout::RowGroup& group : file.row_groups) {
      std::erase_if(group.chunks, [&](const Layout::Chunk& chunk) {
        return !std::as_const(is_kept)[chunk.column];
      });
      for (Layout::Chunk& chunk : group.chunks) chunk.column = new_positions[chunk.column];
    }
  }
}

void keep_row_groups(Layout& layout, const RowSelection& numbers) {
  std::size_t most = 0;
  for (Layout::File& file : layout.files) {
    most = std::max(most, file.row_groups.size());
    for (std::size_t i = 0; i < file.row_groups.size(); ++i) {
      if (!numbers.contains(i)) file.row_groups[i].chunks.clear();
    }
  }
  if (numbers.row_count() > most) {
    throw InvalidArgument("there is no row group " + std::to_string(numbers.row_count() - 1) +
                          ": there are " + std::to_string(most) + ", counted from 0");
  }
}

void drop_secrets(Layout& layout) {
  for (Layout::Column& column : layout.columns) {
    if (column.with_encryption == 0) continue;
    drop_bounds(column.statistics);
    column.geospatial.reset();
  }
  for (Layout::File& file : layout.files) {
    if (!file.encryption) continue;
    if (!file.encryption->plaintext_footer) file.key_values.clear();
    for (Layout::RowGroup& group : file.row_groups) {
      for (Layout::Chunk& chunk : group.chunks) {
        if (layout.columns[chunk.column].with_encryption == 0) continue;
        drop_bounds(chunk.statistics);
        chunk.geospatial.reset();
        for (Layout::Page& page : chunk.pages) drop_bounds(page.statistics);
      }
    }
  }
}

}  // namespace lamella::cli
