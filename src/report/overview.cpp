// The facts about a whole table, and its summary.
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/utf8.h"
#include "lamella/text.h"
#include "report/sections.h"
#include "text/quantities.h"
#include "text/unicode.h"

namespace lamella::internal::report {
namespace {

/// Lists of names that come from the files stop growing here.
constexpr std::size_t kMostNames = 20;

void add_once(std::vector<std::string>& names, const std::string& name) {
  if (name.empty() || names.size() > kMostNames || std::ranges::count(names, name) != 0) return;
  names.push_back(names.size() < kMostNames ? name : "…");
}

std::string size_fact(const Layout& layout) {
  std::vector<std::string> codecs;
  double stored = 0;
  double uncompressed = 0;
  for (const Layout::Column& column : layout.columns) {
    for (const std::string& codec : column.codecs) add_once(codecs, codec);
    stored += static_cast<double>(column.bytes);
    uncompressed += static_cast<double>(column.uncompressed_bytes);
  }
  std::string size = text::bytes_text(layout.bytes);
  if (codecs.empty()) return size;
  if (joined(codecs) == "UNCOMPRESSED") return size + ", not compressed";
  return fmt::format("{}, compressed {} by {}", size, text::ratio_text(uncompressed, stored),
                     joined(codecs));
}

std::string overhead_fact(const Layout& layout) {
  std::string text = "footer " + text::bytes_text(layout.footer_bytes);
  if (layout.page_index_bytes != 0)
    text += ", page indexes " + text::bytes_text(layout.page_index_bytes);
  if (layout.bloom_filter_bytes != 0)
    text += ", Bloom filters " + text::bytes_text(layout.bloom_filter_bytes);
  return text;
}

/// The order that every row group declares.
std::string order_fact(const Layout& layout) {
  std::vector<std::string> orders;
  for (const Layout::File& file : layout.files) {
    for (const Layout::RowGroup& group : file.row_groups) {
      if (group.sorted_by.empty()) return "";
      add_once(orders, joined(group.sorted_by));
    }
  }
  return orders.size() == 1 ? orders[0] : "";
}

/// The keys of the directories named "key=value" that tell the files apart.
std::string partitions_fact(const Layout& layout) {
  std::vector<std::string> keys;
  std::set<std::string_view> directories;
  const std::size_t shared = shared_directory_size(layout);
  for (const Layout::File& file : layout.files) {
    std::string_view rest = std::string_view(file.name).substr(shared);
    directories.insert(rest.substr(0, rest.rfind('/') + 1));
    for (std::size_t slash = 0; (slash = rest.find('/')) != std::string_view::npos;) {
      if (const std::size_t equals = rest.find('='); equals < slash)
        add_once(keys, std::string(rest.substr(0, equals)));
      rest.remove_prefix(slash + 1);
    }
  }
  return keys.empty() ? "" : text::count_text(directories.size()) + ", by " + joined(keys);
}

std::string evidence_fact(const Layout& layout) {
  if (layout.row_group_count == 0) return "";
  std::vector<std::string> present;
  std::vector<std::string> absent;
  const auto add = [&](const std::string& name, std::uint64_t Layout::Column::* chunks) {
    const auto has_it = [&](const Layout::Column& column) { return column.*chunks != 0; };
    const std::size_t count = std::ranges::count_if(layout.columns, has_it);
    if (count == 0) return absent.push_back("no " + name);
    const bool is_everywhere = count == layout.columns.size();
    present.push_back(is_everywhere ? name : name + " on " + text::count_text(count, "column"));
  };
  add("statistics", &Layout::Column::with_statistics);
  add("page indexes", &Layout::Column::with_page_index);
  add("Bloom filters", &Layout::Column::with_bloom_filter);
  return joined(present) + (present.empty() || absent.empty() ? "" : "; ") + joined(absent);
}

std::string encryption_fact(const Layout& layout) {
  std::vector<std::string> ways;
  std::vector<std::string> keys;
  std::size_t plain_files = 0;
  for (const Layout::File& file : layout.files) {
    plain_files += file.encryption ? 0 : 1;
    if (!file.encryption) continue;
    add_once(ways, fmt::format("{} with {} footer", to_string(file.encryption->algorithm),
                               file.encryption->plaintext_footer ? "a signed" : "an encrypted"));
    add_once(keys, file.encryption->footer);
    for (const auto& [column, key] : file.encryption->columns) add_once(keys, key);
  }
  if (ways.empty()) return "";
  const auto columns_with = [&](std::uint64_t Layout::Column::* chunks) -> std::size_t {
    return std::ranges::count_if(layout.columns,
                                 [&](const Layout::Column& column) { return column.*chunks != 0; });
  };
  std::string fact = fmt::format(
      "{} by {}", text::count_text(columns_with(&Layout::Column::with_encryption), "column"),
      joined(ways));
  if (!keys.empty()) fact += "; keys " + joined(keys);
  if (const std::size_t locked = columns_with(&Layout::Column::locked_chunks); locked != 0)
    fact += "; no key for " + text::count_text(locked, "column");
  if (plain_files != 0) fact += "; " + text::count_text(plain_files, "file") + " not encrypted";
  return fact;
}

/// The end of a path says more than its start.
std::string clip_start(std::string text, std::size_t width) {
  if (width == 0 || text::display_width(text) <= width) return text;
  std::string_view rest = text;
  while (!rest.empty() && text::display_width(rest) >= width)
    rest.remove_prefix(first_character(rest).size);
  return "…" + std::string(rest);
}

std::string rest_of_columns(const Layout& layout, std::size_t shown) {
  std::uint64_t all = 0;
  std::uint64_t rest = 0;
  for (std::size_t i = 0; i < layout.columns.size(); ++i) {
    all += layout.columns[i].bytes;
    if (i >= shown) rest += layout.columns[i].bytes;
  }
  const std::string text =
      "  … and " + text::count_text(layout.columns.size() - shown, "more column");
  return all == 0 ? text : text + ", with " + text::share_text(rest, all) + " of the bytes";
}

}  // namespace

std::size_t shared_directory_size(const Layout& layout) {
  if (layout.files.empty()) return 0;
  std::string_view shared = layout.files[0].name;
  for (const Layout::File& file : layout.files) {
    shared = shared.substr(0, std::ranges::mismatch(shared, file.name).in1 - shared.begin());
  }
  return shared.rfind('/') + 1;
}

std::string title_of(const Layout& layout) {
  if (layout.files.size() == 1) return layout.files[0].name;
  const std::size_t shared = shared_directory_size(layout);
  return text::count_text(layout.files.size(), "file") +
         (shared == 0 ? "" : " in " + layout.files[0].name.substr(0, shared));
}

Grid facts(const Layout& layout, Align overflow) {
  std::vector<std::string> writers;
  std::vector<std::string> keys;
  for (const Layout::File& file : layout.files) {
    add_once(writers, file.created_by);
    for (const auto& [key, value] : file.key_values) add_once(keys, key);
  }
  Grid grid({Align::Left, overflow});
  const auto add = [&](const char* name, const std::string& text) {
    if (!text.empty()) grid.add({{name, Tone::Faint}, text});
  };
  add("rows", fmt::format("{} in {}, {}", text::count_text(layout.row_count),
                          text::count_text(layout.row_group_count, "row group"),
                          text::count_text(layout.columns.size(), "column")));
  add("size", size_fact(layout));
  add("metadata", overhead_fact(layout));
  add("partitions", partitions_fact(layout));
  add("sorted by", order_fact(layout));
  add("skips by", evidence_fact(layout));
  add("encrypted", encryption_fact(layout));
  add("written by", joined(writers));
  add("key-values", joined(keys));
  return grid;
}

}  // namespace lamella::internal::report

namespace lamella {

using namespace internal::report;

std::string summary(const Layout& layout, const Terminal& terminal) {
  constexpr std::size_t kLeastHeight = 24;
  // The blank line, the labels, and the prompts above and below.
  constexpr std::size_t kOtherLines = 4;
  std::string head = facts(layout, Align::Cut)
                         .titled(clip_start(printable(title_of(layout)), terminal.width))
                         .text(terminal);
  const std::size_t room =
      std::max(terminal.height, kLeastHeight) - kOtherLines - std::ranges::count(head, '\n');
  const bool fits = layout.columns.size() <= room || (terminal.width == 0 && terminal.height == 0);
  const std::size_t shown = fits ? layout.columns.size() : room - 1;
  if (shown == 0) return head;
  std::string text = head + "\n" + column_values(layout, shown).text(terminal);
  if (shown == layout.columns.size()) return text;
  return text +
         Grid({Align::Cut}).add({{rest_of_columns(layout, shown), Tone::Faint}}).text(terminal);
}

}  // namespace lamella
