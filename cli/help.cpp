#include "help.h"

#include <algorithm>
#include <string_view>

namespace lamella::cli {
namespace {

constexpr std::size_t kLineWidth = 80;

/// A term, and its meaning wrapped in a column that starts at `indent`.
std::string entry(const std::string& term, std::string_view meaning, std::size_t indent) {
  std::string text = "  " + term + " ";
  text.resize(std::max(text.size(), indent), ' ');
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
  std::string term = flag.names + " " + flag.value_name;
  if (const std::size_t comma = flag.names.find(','); comma != std::string::npos) {
    term.insert(comma + 1, " ");
  }
  return entry(term, flag.help, kIndent);
}

}  // namespace

std::string help_for(std::span<const Verb> verbs) {
  constexpr std::size_t kIndent = 11;
  std::string text =
      "lamella reads Parquet files, touching only what a query needs.\n\nExamples:\n";
  for (const Verb& verb : verbs) text += "  " + verb.examples[0] + "\n";
  text += "\nUsage: lamella COMMAND ARGUMENT [FLAGS]\n\nCommands:\n";
  for (const Verb& verb : verbs) text += entry(verb.name, verb.summary, kIndent);
  return text + "\nlamella COMMAND --help lists a command's flags; --version prints the version.\n";
}

std::string help_for(const Verb& verb) {
  std::string text = verb.summary + ".\n\nExamples:\n";
  for (const std::string& example : verb.examples) text += "  " + example + "\n";
  text += "\nUsage: lamella " + verb.name + " " + input_name(verb) + " [FLAGS]\n";
  for (const FlagGroup& group : verb.groups) {
    text += "\n" + group.title + ":\n";
    for (const Flag& flag : group.flags) text += entry(flag);
  }
  return text;
}

const char* input_name(const Verb& verb) {
  switch (verb.input) {
    case Verb::Input::File: return "FILE";
    case Verb::Input::Statement: return "SQL";
    case Verb::Input::Either: break;
  }
  return "FILE|SQL";
}

}  // namespace lamella::cli
