#include "grammar.h"

#include <algorithm>
#include <initializer_list>
#include <utility>

#include "flag_values.h"
#include "flags.h"
#include "verbs.h"

namespace lamella::cli {
namespace {

using Groups = std::vector<FlagGroup>;

/// Keeps the flags of these names, or else all others.
FlagGroup only(FlagGroup group, bool are_kept, std::initializer_list<std::string_view> names) {
  std::erase_if(group.flags, [&](const Flag& flag) {
    return (std::ranges::count(names, flag.names) != 0) != are_kept;
  });
  return group;
}

/// Returns the flags that choose the files of a table, for a verb that reads none of its rows.
FlagGroup file_flags() {
  return only(table_flags(), true,
              {"--skip-damaged", "--table-format", "--table-version", "--as-of"});
}

/// Adds the flags of every verb that looks at files.
Groups opening(Groups own) {
  own.insert(own.end(), {key_flags(), storage_flags(), resource_flags()});
  return own;
}

/// Adds the flags of every verb that scans a table.
Groups scanning(Groups own) {
  own.insert(own.end(), {column_flags(), table_flags(), text_input_flags()});
  own = opening(std::move(own));
  own.push_back(engine_flags());
  return own;
}

FlagGroup explain_flags() {
  return {"Explanation",
          {{"--no-run", "", "Only prune, and report what is left to read",
            [](Text, Request& request) { request.run = false; }},
           statement_flags().flags.back()}};
}

FlagGroup inspect_flags() {
  return {"Detail",
          {{"--chunks", "", "List each row group's column chunks",
            [](Text, Request& request) { request.depth = std::max(request.depth, Depth::Chunks); }},
           {"--pages", "", "List each chunk's pages too",
            [](Text, Request& request) { request.depth = Depth::Pages; }},
           columns_flag("Only these columns, with their chunks"),
           {"-g,--row-group", "0:2,5", "Only the chunks of these row groups, counted from 0",
            [](Text value, Request& request) { request.row_groups = parse_rows(value); }}}};
}

FlagGroup merge_flags() {
  return {"Merging",
          {choice_flag("--method", "Copy the chunks, or re-encode the rows",
                       {"auto", "copy", "compact"}, &Request::merge_method)}};
}

Flag dry_run_flag(const char* help) {
  return {"--dry-run", "", help, [](Text, Request& request) { request.run = false; }};
}

FlagGroup optimize_flags() {
  return {"Tuning (a flag for Parquet output overrides the choice that would be made)",
          {{"--for", "EXPR", "A filter to make fast; may be repeated, the most important first",
            [](Text value, Request& request) { request.filters.push_back(value); }, true},
           {"--take", "", "Make rows quick to fetch by number, and keep their order",
            [](Text, Request& request) { request.serves_take = true; }},
           dry_run_flag("Only advise"),
           {"--keep-order", "", "Do not sort the rows",
            [](Text, Request& request) { request.keeps_order = true; }}}};
}

/// Adds the flags of a verb that changes a table's files, which keep their places and their types.
Groups changing(FlagGroup own) {
  own.flags.push_back(dry_run_flag("Change nothing, and only say what would be removed"));
  own.flags.push_back(encrypt_flag());
  return opening(
      {std::move(own), only(report_output_flags(false), false, {"-o,--output"}),
       only(write_flags(), false,
            {"--partition-by", "--mode", "--max-open-files", "--max-rows-per-file",
             "--timestamp-unit"}),
       only(column_flags(), true, {"--int96-unit", "--legacy-calendar", "--filename-column"}),
       only(table_flags(), false, {"--table-format", "--table-version", "--as-of"})});
}

FlagGroup compact_flags() {
  return {
      "Compacting",
      {{"--file-bytes", "SIZE", "Join files of under half this size, up to it (default: 128MiB)",
        [](Text value, Request& request) { request.file_bytes = parse_bytes(value); }}}};
}

/// Returns the flags that select rows, of which -n is now the number to show.
FlagGroup picking_flags(const char* count_help) {
  FlagGroup group = selection_flags(true);
  std::ranges::find(group.flags, "-n,--limit", &Flag::names)->help = count_help;
  return group;
}

FlagGroup sample_flags() {
  FlagGroup group = picking_flags("How many rows to pick (default: 10)");
  group.flags.push_back({"--seed", "N", "Pick the same rows every time",
                         [](Text value, Request& request) { request.seed = parse_count(value); }});
  return group;
}

FlagGroup diff_flags() {
  FlagGroup group =
      only(picking_flags("How many differing rows to show (default: 20, or all with -f or -o)"),
           false, {"--rows", "--offset"});
  const auto add_key = [](Text value, Request& request) {
    for (std::string& name : parse_list(value)) request.key.push_back(std::move(name));
  };
  group.flags.push_back({"-k,--key", "A,B",
                         "The columns that identify a row, so that it can be called changed",
                         add_key, true});
  group.flags.push_back({"--schema-only", "", "Compare only the columns' names and types",
                         [](Text, Request& request) { request.schema_only = true; }});
  return group;
}

std::vector<Verb> make_verbs() {
  const Groups rows = scanning({selection_flags(true), row_output_flags(true), write_flags()});
  return {
      {.name = "summary",
       .summary = "Describe a table on one screen; the default command",
       .examples = {"lamella summary flights.parquet", "lamella flights.parquet",
                    "lamella trips/ -f json"},
       .groups = opening({report_output_flags(false), file_flags(), text_input_flags()}),
       .run = print_summary},
      {.name = "scan",
       .summary = "Print or write the rows that pass a filter",
       .examples =
           {R"(lamella scan flights.parquet -c date,delay -w "origin = 'SEA' AND delay > 60")",
            "lamella scan flights.parquet --rows 1000:2000 -o part.csv",
            "lamella scan 'logs/*.parquet' -o by_day/ --partition-by day --sort-by time",
            R"(lamella scan flights.parquet -f arrow | lamella scan - -w "delay > 60")"},
       .groups = rows,
       .run = print_rows},
      {.name = "cat",
       .summary = "Print every row; another name for scan",
       .examples = {"lamella cat flights.parquet -f csv",
                    "lamella cat a.parquet b.parquet | jq .delay"},
       .groups = rows,
       .run = print_rows},
      {.name = "head",
       .summary = "Print the first 10 rows",
       .examples = {"lamella head flights.parquet",
                    "lamella head flights.parquet -n 3 -c date,delay"},
       .groups = rows,
       .run = print_head},
      {.name = "tail",
       .summary = "Print the last 10 rows",
       .examples = {"lamella tail flights.parquet",
                    R"(lamella tail flights.parquet -n 3 -w "origin = 'SEA'" -f vertical)"},
       .groups = scanning(
           {picking_flags("How many rows (default: 10)"), row_output_flags(true), write_flags()}),
       .run = print_tail},
      {.name = "sample",
       .summary = "Print 10 rows at random",
       .examples = {"lamella sample flights.parquet",
                    "lamella sample flights.parquet -n 1000 --seed 1 -o some.csv"},
       .groups = scanning({sample_flags(), row_output_flags(true), write_flags()}),
       .run = print_sample},
      {.name = "describe",
       .summary = "Print each column's nulls, range and commonest values",
       .examples = {"lamella describe flights.parquet",
                    R"(lamella describe flights.parquet -c delay -w "origin = 'SEA'" -f vertical)"},
       .input = Verb::Input::Either,
       .groups = scanning({selection_flags(true),
                           FlagGroup{"Statement", {statement_flags().flags.back()}},
                           row_output_flags(false)}),
       .run = print_description},
      {.name = "history",
       .summary = "List the versions of a Delta or Iceberg table",
       .examples = {"lamella history orders/", "lamella history orders/ -f json"},
       .groups = opening({row_output_flags(false)}),
       .run = print_history},
      {.name = "diff",
       .summary = "Compare two tables; exit 1 if they differ",
       .examples = {"lamella diff flights.parquet flights.csv",
                    "lamella diff a.parquet b.parquet --key date,origin -o changes.csv"},
       .groups = scanning({diff_flags(), row_output_flags(false)}),
       .run = print_diff,
       .activity = "Comparing"},
      {.name = "query",
       .summary = "Print or write the rows of a SELECT statement",
       .examples =
           {R"(lamella query "SELECT origin, avg(delay) FROM 'flights.parquet' GROUP BY 1")",
            R"(lamella query "SELECT * FROM 'flights.parquet' WHERE origin = ?" --param SEA)",
            R"(lamella query "SELECT count(*) FROM t" --table t=- < flights.parquet)"},
       .input = Verb::Input::Statement,
       .groups = scanning({statement_flags(), row_output_flags(true), write_flags()}),
       .run = print_rows},
      {.name = "count",
       .summary = "Print the number of rows",
       .examples = {R"(lamella count flights.parquet -w "delay > 60")"},
       .groups = scanning({selection_flags(false), report_output_flags(false)}),
       .run = print_count},
      {.name = "schema",
       .summary = "Print the columns and their types",
       .examples = {"lamella schema flights.parquet", "lamella schema flights.parquet -f json"},
       .groups = opening({{"Selection", {columns_flag("Only these columns")}},
                          report_output_flags(false),
                          column_flags(),
                          table_flags(),
                          text_input_flags()}),
       .run = print_schema},
      {.name = "explain",
       .summary = "Report what a scan or statement reads and skips, and why",
       .examples =
           {R"(lamella explain flights.parquet -c delay -w "date < '2001-01-02'")",
            R"(lamella explain "SELECT * FROM 'flights.parquet' WHERE delay > 60" --no-run)",
            R"(lamella explain flights.parquet -w "delay > 600" -o scan.html)"},
       .input = Verb::Input::Either,
       .groups = scanning({selection_flags(true), explain_flags(), report_output_flags(true)}),
       .run = explain_scan},
      {.name = "inspect",
       .summary = "Show how files are laid out, down to their pages",
       .examples = {"lamella inspect flights.parquet",
                    "lamella inspect flights.parquet -g 0 -c delay --pages",
                    "lamella inspect flights.parquet -o layout.html"},
       .groups = opening({inspect_flags(), report_output_flags(true), file_flags()}),
       .run = inspect_files,
       .activity = "Inspecting"},
      {.name = "verify",
       .summary = "Check all pages, statistics and indexes; exit 1 on a fault",
       .examples = {"lamella verify flights.parquet", "lamella verify trips/ -f json"},
       .groups = opening({report_output_flags(false), text_input_flags()}),
       .run = verify_files,
       .activity = "Verifying"},
      {.name = "convert",
       .summary = "Convert between Parquet, CSV, TSV, JSON and Arrow",
       .examples = {"lamella convert flights.csv -o flights.parquet",
                    "lamella convert sales.csv -o sales.parquet --date-order dmy --type zip=text",
                    "lamella convert events.jsonl.gz -o events.parquet --rejects bad.jsonl",
                    "lamella convert flights.parquet -o flights.csv --escape-formulas"},
       .groups = scanning({row_output_flags(false), write_flags()}),
       .run = convert_inputs,
       .activity = "Converting"},
      {.name = "merge",
       .summary = "Join files into one, without decoding them where it can",
       .examples = {"lamella merge parts/ -o all.parquet",
                    "lamella merge a.parquet b.parquet -o all.parquet --method compact"},
       .groups = scanning({merge_flags(), rewrite_output_flags(), write_flags()}),
       .run = merge_files,
       .activity = "Merging"},
      {.name = "optimize",
       .summary = "Say why a table is slow to query, and rewrite it",
       .examples =
           {R"(lamella optimize flights.parquet -o by_origin.parquet --for "origin = 'SEA'")",
            R"(lamella optimize flights.parquet --for "delay > 600" --dry-run)"},
       .groups = scanning({optimize_flags(), rewrite_output_flags(), write_flags()}),
       .run = optimize_files,
       .activity = "Optimizing"},
      {.name = "delete",
       .summary = "Remove the rows that pass a filter, in place",
       .examples = {R"(lamella delete trips/ -w "delay > 600" --dry-run)",
                    R"(lamella delete trips/ -w "origin = ?" --param SEA)"},
       .groups = changing(only(selection_flags(false), true, {"-w,--where", "--param"})),
       .run = delete_from_files,
       .activity = "Deleting"},
      {.name = "compact",
       .summary = "Join the small files of each partition, in place",
       .examples = {"lamella compact trips/",
                    "lamella compact trips/ --file-bytes 512MiB --dry-run"},
       .groups = changing(compact_flags()),
       .run = compact_files,
       .activity = "Compacting"},
      {.name = "completions",
       .summary = "Print the completion script for bash, zsh or fish",
       .examples = {"lamella completions bash > ~/.local/share/bash-completion/completions/lamella",
                    R"(lamella completions zsh > "${fpath[1]}/_lamella")",
                    "lamella completions fish > ~/.config/fish/completions/lamella.fish"},
       .input = Verb::Input::Shell,
       .run = print_completions},
      {.name = "help",
       .summary = "Print a command's examples and flags",
       .examples = {"lamella help convert"},
       .input = Verb::Input::Topic,
       .run = print_help},
  };
}

}  // namespace

std::vector<const Flag*> Verb::flags() const {
  std::vector<const Flag*> all;
  for (const FlagGroup& group : groups) {
    for (const Flag& flag : group.flags) all.push_back(&flag);
  }
  return all;
}

const std::vector<Verb>& all_verbs() {
  static const std::vector<Verb> verbs = make_verbs();
  return verbs;
}

const Verb* find_verb(std::string_view name) {
  const auto found = std::ranges::find(all_verbs(), name, &Verb::name);
  return found != all_verbs().end() ? &*found : nullptr;
}

Words choices_for(Verb::Input input) {
  if (input == Verb::Input::Shell) return {"bash", "zsh", "fish"};
  Words names;
  if (input != Verb::Input::Topic) return names;
  for (const Verb& verb : all_verbs()) names.push_back(verb.name);
  return names;
}

}  // namespace lamella::cli
