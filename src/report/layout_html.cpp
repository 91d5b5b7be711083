// The pages of inspect and explain: a few figures, the map, and the tables of the text reports.
#include <fmt/core.h>

#include <initializer_list>
#include <utility>

#include "lamella/inspect.h"
#include "report/html.h"
#include "report/layout_map.h"
#include "report/sections.h"
#include "text/quantities.h"

namespace lamella {

using namespace internal;
using namespace internal::report;

namespace {

std::string heading(const char* verb, const Layout& layout) {
  return fmt::format("<p class=\"faint\">lamella {}</p>\n<h1>{}</h1>\n", verb,
                     escaped(title_of(layout)));
}

std::string filter_line(const Report& report) {
  // The report lacks the predicates that partitions settled.
  const char* start = report.files_total > 1 ? "within the files left, where" : "where";
  std::string html;
  for (const Report::Predicate& predicate : report.predicates) {
    html += fmt::format(R"(<span class="faint">{}</span> <span class="accent">{}</span> )",
                        html.empty() ? start : "and", escaped(predicate.text));
  }
  return html.empty() ? "" : "<p>" + html + "</p>\n";
}

/// Each comes with its caption.
std::string key_figures(std::initializer_list<std::pair<std::string, std::string>> figures) {
  std::string html = R"(<div class="figures">)";
  for (const auto& [figure, caption] : figures) {
    html += fmt::format(R"(<div><b>{}</b> <span class="faint">{}</span></div>)", escaped(figure),
                        escaped(caption));
  }
  return html + "</div>\n";
}

}  // namespace

std::string to_html(const Layout& layout) {
  std::string body = heading("inspect", layout);
  body += key_figures({{text::count_text(layout.row_count), "rows"},
                       {text::count_text(layout.columns.size()), "columns"},
                       {text::count_text(layout.row_group_count), "row groups"},
                       {text::bytes_text(layout.bytes), "stored"}});
  body += html_map(layout, Colouring::Size);
  for (const Grid& section :
       {facts(layout, Align::Wrap).titled("Overview"), column_values(layout, layout.columns.size()),
        column_storage(layout), column_evidence(layout), column_geometry(layout),
        variant_paths(layout), key_values(layout), file_list(layout), row_group_list(layout)}) {
    body += html_section(section);
  }
  return html_page(title_of(layout), body);
}

std::string to_html(const Layout& layout, const Report& report) {
  std::string body = heading("explain", layout) + filter_line(report);
  body += key_figures(
      {{text::count_text(report.ran ? report.rows_out : report.rows_after_pruning),
        "of " + text::count_text(report.rows_total, "row") + (report.ran ? " returned" : " left")},
       {text::count_text(report.row_groups_read),
        "of " + text::count_text(report.row_groups_total, "row group") + " left"},
       {text::bytes_text(report.bytes_read),
        "of " + text::bytes_text(report.bytes_total) + " read"},
       {text::seconds_text(report.seconds), report.ran ? "to run" : "to prune"}});
  body += html_map(layout, Colouring::Fate);
  for (const Grid& section : sections_of(report, 0)) body += html_section(section);
  return html_page("Scan of " + title_of(layout), body);
}

}  // namespace lamella
