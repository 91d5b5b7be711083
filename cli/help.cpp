#include "help.h"

#include <unistd.h>

#include <algorithm>

#include "console.h"
#include "lamella/text.h"
#include "lamella/version.h"
#include "output.h"
#include "verbs.h"

namespace lamella::cli {
namespace {

constexpr std::size_t kLineWidth = 80;

/// A term, and its meaning wrapped in a column that starts at `indent`.
std::string entry(const std::string& term, std::string_view meaning, std::size_t indent) {
  std::string text = "  " + term;
  text += text.size() >= indent ? "\n" + std::string(indent, ' ')
                                : std::string(indent - text.size(), ' ');
  while (indent + meaning.size() > kLineWidth) {
    const std::size_t space = meaning.rfind(' ', kLineWidth - indent);
    if (space == std::string_view::npos) break;
    (text += meaning.substr(0, space)) += "\n" + std::string(indent, ' ');
    meaning.remove_prefix(space + 1);
  }
  return (text += meaning) + "\n";
}

std::string entry(const Flag& flag) {
  constexpr std::size_t kIndent = 28;
  std::string term =
      flag.short_name().empty() ? flag.names : flag.short_name() + ", " + flag.long_name();
  if (!flag.value_name.empty()) term += " " + flag.value_name;
  return entry(term, flag.help, kIndent);
}

std::string heading(const std::string& title, bool color) {
  return color ? "\n\x1b[1m" + title + ":\x1b[0m" : "\n" + title + ":";
}

std::string general_help(bool color) {
  constexpr std::size_t kIndent = 15;
  std::string text = "lamella looks at, queries, converts, checks and tunes Parquet files.\n" +
                     heading("Examples", color) + R"(
  lamella flights.parquet
  lamella head flights.parquet
  lamella describe flights.parquet
  lamella scan flights.parquet -c date,delay -w "origin = 'SEA' AND delay > 60"
  lamella query "SELECT origin, avg(delay) FROM 'flights.parquet' GROUP BY 1"
  lamella convert flights.csv -o flights.parquet
  lamella inspect flights.parquet -o layout.html
  lamella optimize flights.parquet -o by_origin.parquet --for "origin = 'SEA'"
)";
  text += heading("Usage", color) + " lamella [COMMAND] SOURCE... [FLAGS]\n";
  text += "  A SOURCE is a file, a directory, a glob, a URL, or - for standard input.\n";
  text += heading("Commands", color) + "\n";
  for (const Verb& verb : all_verbs()) text += entry(verb.name, verb.summary, kIndent);
  return text + "\nlamella COMMAND --help lists a command's flags; --version prints the version.\n";
}

std::string help_for(const Verb& verb, bool color) {
  std::string text = verb.summary + ".\n" + heading("Examples", color) + "\n";
  for (const std::string& example : verb.examples) text += "  " + example + "\n";
  text += heading("Usage", color) + " lamella " + verb.name + " " + input_name(verb) +
          (verb.groups.empty() ? "\n" : " [FLAGS]\n");
  for (const FlagGroup& group : verb.groups) {
    text += heading(group.title, color) + "\n";
    for (const Flag& flag : group.flags) text += entry(flag);
  }
  return text;
}

}  // namespace

Status print_help(const Request& request) {
  const bool color = terminal_of(STDOUT_FILENO, When::Auto).color;
  print(request.arguments.empty() ? general_help(color)
                                  : help_for(*find_verb(request.arguments[0]), color));
  return Status::Success;
}

Status print_version(const Request& /*request*/) {
  print("lamella " + std::string(version()) + "\n");
  return Status::Success;
}

const char* input_name(const Verb& verb) {
  switch (verb.input) {
    case Verb::Input::Sources: return "SOURCE...";
    case Verb::Input::Statement: return "SQL";
    case Verb::Input::Shell: return "SHELL";
    case Verb::Input::Topic: return "[COMMAND]";
    case Verb::Input::Either: break;
  }
  return "SOURCE...|SQL";
}

std::string suggestion(std::string_view word, std::span<const std::string> known) {
  std::size_t least = std::min<std::size_t>(word.size() / 2, 2) + 1;
  std::string text;
  for (const std::string& candidate : known) {
    // A flag may lack its first word, as --version does for --table-version.
    const bool is_its_end = word.starts_with("--") && candidate.ends_with(word.substr(1));
    if (const std::size_t distance = is_its_end ? 1 : edit_distance(word, candidate);
        distance < least) {
      least = distance;
      text = "; did you mean " + candidate + "?";
    }
  }
  return text;
}

}  // namespace lamella::cli
