// The flags that say where output goes, and in what form.
#include <array>
#include <utility>

#include "flag_values.h"
#include "flags.h"

namespace lamella::cli {
namespace {

constexpr auto kFormatNames = std::to_array<std::pair<std::string_view, Format>>({
    {"table", TextFormat::Table},
    {"csv", TextFormat::Csv},
    {"tsv", TextFormat::Tsv},
    {"jsonl", TextFormat::JsonLines},
    {"json", TextFormat::Json},
    {"vertical", TextFormat::Vertical},
    {"markdown", TextFormat::Markdown},
    {"arrow", Format::Arrow},
    {"parquet", Format::Parquet},
    {"html", Format::Html},
    {"text", TextFormat::Table},
});

/// Every verb takes every name, so that it can say why one does not suit it.
void set_format(Text value, Request& request) {
  Words names;
  for (const auto& [name, format] : kFormatNames) names.push_back(name);
  request.format = kFormatNames[parse_choice(value, names)].second;
}

void set_output(Text value, Request& request) {
  if (value.empty()) throw Misuse("expected a path");
  request.output_path = value == "-" ? "" : value;
}

FlagGroup output_flags(const Words& formats, const char* usual_format, const char* path_help) {
  return {"Output",
          {{.names = "-f,--format",
            .value_name = "NAME",
            .help = help_text("The format", formats, usual_format),
            .apply = set_format,
            .choices = formats},
           {"-o,--output", "PATH", path_help, set_output},
           choice_flag("--color", "Colour", {"auto", "always", "never"}, &Request::color),
           {"--no-progress", "", "Show no progress bar",
            [](Text, Request& request) { request.shows_progress = false; }}}};
}

}  // namespace

FlagGroup row_output_flags(bool of_scan) {
  FlagGroup group =
      output_flags({"table", "csv", "tsv", "jsonl", "json", "vertical", "markdown", "arrow"},
                   "table on a terminal, else jsonl",
                   "Write a .parquet, .csv, .tsv, .jsonl, .json, .arrow, .md or .txt "
                   "file, or a directory of Parquet; .gz or .zst compresses text");
  group.flags.push_back({"--escape-formulas", "",
                         "Keep text in CSV and TSV from running in a spreadsheet",
                         [](Text, Request& request) { request.escape_formulas = true; }});
  group.flags.push_back(encrypt_flag());
  if (of_scan) {
    group.flags.push_back({"--explain", "",
                           "Then run the scan again, and report its work on standard error",
                           [](Text, Request& request) { request.explain_after = true; }});
  }
  return group;
}

FlagGroup report_output_flags(bool with_html) {
  return with_html
             ? output_flags({"text", "json", "html"}, "text", "Write a .txt, .json or .html file")
             : output_flags({"text", "json"}, "text", "Write a .txt or .json file");
}

FlagGroup rewrite_output_flags() {
  FlagGroup group =
      output_flags({"text", "json"}, "text, for the report", "The Parquet file to write");
  group.flags.push_back(encrypt_flag());
  return group;
}

}  // namespace lamella::cli
