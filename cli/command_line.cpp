// The only file that includes CLI11, which is slow to compile.
#include "command_line.h"

#include <strings.h>
#include <unistd.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <cctype>
#include <span>
#include <vector>

#include "flag_values.h"
#include "grammar.h"
#include "help.h"
#include "lamella/version.h"
#include "verbs.h"

namespace lamella::cli {
namespace {

Request message(std::string text) { return {.verb = print_message, .message = std::move(text)}; }

const Verb& find_verb(std::span<const Verb> verbs, const std::string& name) {
  std::vector<std::string_view> names;
  for (const Verb& verb : verbs) names.push_back(verb.name);
  return verbs[parse_choice(name, names)];
}

void declare(const Flag& flag, CLI::App& app, Request& request) {
  const auto apply = [&flag, &request](const CLI::results_t& values) {
    const std::string name = flag.names.substr(flag.names.find("--"));
    if (values.size() > 1 && !flag.repeats) throw Misuse(name + " is given more than once");
    try {
      for (const std::string& value : values) flag.apply(value, request);
    } catch (const Misuse& misuse) {
      throw Misuse(name + ": " + misuse.what());
    }
    return true;
  };
  if (flag.value_name.empty()) {
    app.add_flag_callback(flag.names, [apply] { apply({""}); })->disable_flag_override();
  } else {
    app.add_option(flag.names, apply)->type_name(flag.value_name)->take_all();
  }
}

/// Whether the text starts with the word SELECT and names no file.
bool is_statement(const std::string& text) {
  constexpr std::string_view kSelect = "select";
  const std::size_t start = std::min(text.find_first_not_of(" \t\r\n"), text.size());
  if (strncasecmp(text.c_str() + start, kSelect.data(), kSelect.size()) != 0) return false;
  const auto next = static_cast<unsigned char>(text[start + kSelect.size()]);
  return (std::isspace(next) != 0 || next == '*' || next == '"') && access(text.c_str(), F_OK) != 0;
}

/// `rest` holds the arguments that no flag took.
void set_input(const Verb& verb, std::vector<std::string> rest, Request& request) {
  const auto end_of_flags = std::ranges::find(rest, "--");
  for (const std::string& argument : std::span(rest.begin(), end_of_flags)) {
    if (argument.size() > 1 && argument[0] == '-') throw Misuse("unknown flag " + argument);
  }
  if (end_of_flags != rest.end()) rest.erase(end_of_flags);
  if (rest.empty()) throw Misuse(std::string(input_name(verb)) + " is missing");
  if (rest.size() > 1) {
    throw Misuse(std::string("expected one ") + input_name(verb) + ", but '" + rest[1] +
                 "' follows '" + rest[0] + "'");
  }
  request.input = rest[0];
  request.is_statement = verb.input == Verb::Input::Statement ||
                         (verb.input == Verb::Input::Either && is_statement(request.input));

  const ScanOptions& what = request.what;
  const bool selects = what.columns.names() || what.rows || what.limit || what.offset != 0 ||
                       !std::holds_alternative<std::monostate>(what.where.variant());
  if (request.is_statement && selects) {
    throw Misuse("-c, -w, -n, --offset and --rows go with a file, not with a statement");
  }
}

/// The first argument is the verb's name.
Request parse_verb(const Verb& verb, int argc, const char* const* argv) {
  Request request{.verb = verb.run};
  CLI::App app;
  app.allow_extras();
  for (const FlagGroup& group : verb.groups) {
    for (const Flag& flag : group.flags) declare(flag, app, request);
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::CallForHelp&) {
    return message(help_for(verb));
  } catch (const CLI::ParseError& error) {
    throw Misuse(error.what());
  }
  set_input(verb, app.remaining(), request);
  return request;
}

}  // namespace

Request parse_command_line(int argc, const char* const* argv) {
  const std::vector<Verb> verbs = all_verbs();
  std::string command = "lamella";
  try {
    if (argc < 2) throw Misuse("a command is missing");
    const std::string first = argv[1];
    if (first == "--version") return message("lamella " + std::string(version()) + "\n");
    if (first == "-h" || first == "--help") return message(help_for(verbs));
    const Verb& verb = find_verb(verbs, first);
    command += " " + verb.name;
    return parse_verb(verb, argc - 1, argv + 1);
  } catch (const Misuse& misuse) {
    throw Misuse(misuse.what() + (" (see " + command + " --help)"));
  }
}

}  // namespace lamella::cli
