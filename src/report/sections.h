// The sections of layouts and of scan reports that the terminal and the HTML page share.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "lamella/inspect.h"
#include "lamella/report.h"
#include "report/grid.h"

namespace lamella::internal::report {

/// Returns the file's name, or the number of files and the directory that holds them all.
std::string title_of(const Layout& layout);
/// Returns the length of that directory's name, which is the same in every file's.
std::size_t shared_directory_size(const Layout& layout);
/// Joins the words as in "a, b, c".
std::string joined(std::span<const std::string> words);
/// `name_of` and `bound_text` return printable text, which is cut if it is long. The text of an
/// unknown bound is empty.
std::string name_of(const Layout::Column& column);
std::string bound_text(const std::optional<std::string>& bound);

/// Returns a few lines on the whole, without a title.
Grid facts(const Layout& layout, Align overflow);
/// Returns the first `count` columns' types, ranges and sizes.
Grid column_values(const Layout& layout, std::size_t count);
Grid column_storage(const Layout& layout);
Grid column_evidence(const Layout& layout);
/// Returns a row for each column of geometries.
Grid column_geometry(const Layout& layout);
/// Returns a row for each path of a Variant that has columns of its own, with the number of values
/// that are shredded there and the number in its remainder.
Grid variant_paths(const Layout& layout);
/// Returns a row for each file, or no rows if there is only one file.
Grid file_list(const Layout& layout);
Grid row_group_list(const Layout& layout);
/// Returns the key-value metadata of the first file.
Grid key_values(const Layout& layout);

/// Returns the totals of a scan, then a section for each stage. Pictures suit `width`.
std::vector<Grid> sections_of(const Report& report, std::size_t width);

}  // namespace lamella::internal::report
