#include "grammar.h"

#include <array>
#include <string_view>
#include <utility>

#include "flag_values.h"
#include "verbs.h"
#include "write_flags.h"

namespace lamella::cli {
namespace {

using Text = const std::string&;

/// A read option that is an enumeration; `names` are in the order of its members.
template <class Enum>
Flag choice(const char* flag, Text help, Enum ReadOptions::* member,
            const std::vector<std::string_view>& names) {
  const std::string usual(names[static_cast<std::size_t>(ReadOptions().*member)]);
  return {flag, "NAME", help + ": " + list_choices(names) + " (default: " + usual + ")",
          [=](Text value, Request& request) {
            request.how.*member = static_cast<Enum>(parse_choice(value, names));
          }};
}

void add_columns(Text value, Request& request) {
  std::vector<std::string> names =
      request.what.columns.names().value_or(std::vector<std::string>());
  for (std::string& name : parse_list(value)) names.push_back(std::move(name));
  request.what.columns = std::move(names);
}

void set_format(Text value, Request& request) {
  // In the order of TextFormat, and then another name for its first member.
  constexpr std::array<std::string_view, 6> kNames = {"table", "csv",  "tsv",
                                                      "jsonl", "json", "text"};
  request.format = static_cast<TextFormat>(parse_choice(value, kNames) % (kNames.size() - 1));
}

void set_output(Text value, Request& request) {
  if (value.empty()) throw Misuse("expected a path");
  request.output_path = value == "-" ? "" : value;
}

Flag columns_flag() {
  return {"-c,--columns", "A,B", "Only these columns; a.b is a struct's field", add_columns, true};
}

Flag param_flag() {
  return {"--param", "VALUE", "The value of the next ?; within single quotes it is always a string",
          [](Text value, Request& request) { request.what.params.push_back(parse_param(value)); },
          true};
}

FlagGroup row_flags(bool with_columns) {
  FlagGroup group{
      "Selection",
      {{"-w,--where", "EXPR", "Only rows for which this SQL condition is true",
        [](Text value, Request& request) { request.what.where = value; }},
       param_flag(),
       {"--rows", "10:20,35", "Only these rows, counted from 0; a range leaves out its end",
        [](Text value, Request& request) { request.what.rows = parse_rows(value); }},
       {"--offset", "N", "Skip the first N rows that pass",
        [](Text value, Request& request) { request.what.offset = parse_count(value); }},
       {"-n,--limit", "N", "Stop after N rows",
        [](Text value, Request& request) { request.what.limit = parse_count(value); }}}};
  if (with_columns) group.flags.insert(group.flags.begin(), columns_flag());
  return group;
}

FlagGroup row_output_flags() {
  return {
      "Output",
      {{"-f,--format", "NAME",
        "table, csv, tsv, jsonl or json (default: table on a terminal, else jsonl)", set_format},
       {"-o,--output", "FILE", "Write a .parquet, .csv, .tsv, .jsonl, .json or .txt file",
        set_output},
       {"--explain", "", "Then run the scan again, and report its work on standard error",
        [](Text, Request& request) { request.explain_after = true; }}}};
}

FlagGroup report_output_flags() {
  return {"Output",
          {{"-f,--format", "NAME", "text or json (default: text)", set_format},
           {"-o,--output", "FILE", "Write a .txt or .json file", set_output}}};
}

FlagGroup type_flags() {
  return {"Types",
          {choice("--strings", "Layout of strings", &ReadOptions::strings,
                  {"plain", "view", "dictionary"}),
           choice("--int96-unit", "Unit of INT96 timestamps", &ReadOptions::int96_unit,
                  {"s", "ms", "us", "ns"}),
           choice("--legacy-calendar", "For Spark's Julian dates", &ReadOptions::legacy_calendar,
                  {"error", "rebase", "ignore"}),
           {"--text-as-binary", "", "Read text as binary, for text that is not UTF-8",
            [](Text, Request& request) { request.how.text_as_binary = true; }},
           {"--row-number-column", "NAME", "Add a last column of row numbers",
            [](Text value, Request& request) { request.how.row_number_column = value; }}}};
}

FlagGroup engine_flags() {
  return {"Engine",
          {{"--threads", "N", "Threads at work (default: all usable cores)",
            [](Text value, Request& request) {
              request.how.threads = static_cast<unsigned>(parse_count(value, 0, UINT16_MAX));
            }},
           {"--batch-rows", "N", "Rows decoded into each batch",
            [](Text value, Request& request) { request.how.batch_rows = parse_count(value, 1); }},
           {"--memory-limit", "SIZE", "The most that the scan may hold, such as 256MiB",
            [](Text value, Request& request) { request.how.memory_limit = parse_size(value); }},
           {"--cache-bytes", "SIZE", "The most kept between testing a column and returning it",
            [](Text value, Request& request) { request.how.cache_bytes = parse_size(value); }},
           choice("--strategy", "Running of predicates", &ReadOptions::strategy,
                  {"auto", "pipelined", "parallel", "eager"}),
           choice("--selection", "Decoding of selected rows", &ReadOptions::selection,
                  {"auto", "runs", "bitmap"}),
           {"--pruning", "A,B",
            "Any of statistics, bloom, page_index and dictionary, or none (default: all)",
            [](Text value, Request& request) { request.how.pruning = parse_pruning(value); }},
           {"--verify-checksums", "", "Compare pages with their checksums (the default)",
            [](Text, Request& request) { request.how.verify_checksums = true; }},
           {"--no-verify-checksums", "", "Read pages without that comparison",
            [](Text, Request& request) { request.how.verify_checksums = false; }}}};
}

FlagGroup explain_output_flags() {
  FlagGroup group = report_output_flags();
  group.flags.push_back({"--no-run", "", "Only prune, and report what is left to read",
                         [](Text, Request& request) { request.run = false; }});
  return group;
}

}  // namespace

std::vector<Verb> all_verbs() {
  return {
      {.name = "scan",
       .summary = "Print the rows of a Parquet file",
       .examples =
           {R"(lamella scan flights.parquet -c date,delay -w "origin = 'SEA' AND delay > 60")",
            "lamella scan flights.parquet -n 10",
            "lamella scan flights.parquet --rows 1000:2000 -o part.csv"},
       .groups = {row_flags(true), row_output_flags(), write_flags(), type_flags(), engine_flags()},
       .run = print_rows},
      {.name = "query",
       .summary = "Print the rows of a SELECT statement",
       .examples =
           {R"(lamella query "SELECT date, delay FROM 'flights.parquet' LIMIT 5" -f csv)",
            R"(lamella query "SELECT * FROM 'flights.parquet' WHERE origin = ?" --param SEA)"},
       .input = Verb::Input::Statement,
       .groups = {{"Selection", {param_flag()}},
                  row_output_flags(),
                  write_flags(),
                  type_flags(),
                  engine_flags()},
       .run = print_rows},
      {.name = "count",
       .summary = "Print the number of rows",
       .examples = {R"(lamella count flights.parquet -w "delay > 60")"},
       .groups = {row_flags(false), report_output_flags(), type_flags(), engine_flags()},
       .run = print_count},
      {.name = "schema",
       .summary = "Print the columns and their types",
       .examples = {"lamella schema flights.parquet", "lamella schema flights.parquet -f json"},
       .groups = {{"Selection", {columns_flag()}}, report_output_flags(), type_flags()},
       .run = print_schema},
      {.name = "explain",
       .summary = "Report what a scan or statement reads and skips, and why",
       .examples =
           {R"(lamella explain flights.parquet -c delay -w "date < '2001-01-02'")",
            R"(lamella explain "SELECT * FROM 'flights.parquet' WHERE delay > 60" --no-run)"},
       .input = Verb::Input::Either,
       .groups = {row_flags(true), explain_output_flags(), type_flags(), engine_flags()},
       .run = print_report},
  };
}

}  // namespace lamella::cli
