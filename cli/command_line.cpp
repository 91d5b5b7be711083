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
#include <utility>
#include <vector>

#include "console.h"
#include "flag_values.h"
#include "grammar.h"
#include "help.h"
#include "progress.h"
#include "signals.h"
#include "verbs.h"

namespace lamella::cli {
namespace {

void declare(const Flag& flag, CLI::App& app, Request& request) {
  const auto apply = [&flag, &request](const CLI::results_t& values) {
    const std::string name = flag.long_name();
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

/// The name alone: what follows an equals sign may be a secret.
[[noreturn]] void reject_flag(const Verb& verb, const std::string& argument) {
  const std::string name = argument.substr(0, argument.starts_with("--") ? argument.find('=') : 2);
  std::vector<std::string> known;
  for (const FlagGroup& group : verb.groups) {
    for (const Flag& flag : group.flags) known.push_back(flag.long_name());
  }
  throw Misuse("unknown flag " + name + suggestion(name, known));
}

/// `rest` holds the arguments that no flag took.
void set_arguments(const Verb& verb, std::vector<std::string> rest, Request& request) {
  const auto end_of_flags = std::ranges::find(rest, "--");
  for (const std::string& argument : std::span(rest.begin(), end_of_flags)) {
    if (argument.size() > 1 && argument[0] == '-') reject_flag(verb, argument);
  }
  if (end_of_flags != rest.end()) rest.erase(end_of_flags);
  request.arguments = std::move(rest);
  request.is_statement = verb.input == Verb::Input::Statement ||
                         (verb.input == Verb::Input::Either && !request.arguments.empty() &&
                          is_statement(request.arguments[0]));
}

void check_arguments(const Verb& verb, const Request& request) {
  const std::vector<std::string>& arguments = request.arguments;
  const Words choices = choices_for(verb.input);
  const bool are_sources = !request.is_statement && choices.empty();
  if (arguments.empty() && verb.input != Verb::Input::Topic) {
    throw Misuse(are_sources
                     ? "SOURCE is missing: a FILE, directory, glob or URL, or - for standard input"
                     : std::string(input_name(verb)) + " is missing");
  }
  if (arguments.size() > 1 && !are_sources) {
    throw Misuse(request.is_statement ? "expected one statement; put it within quotes"
                                      : std::string("expected one ") + input_name(verb));
  }
  if (!choices.empty() && !arguments.empty()) parse_choice(arguments[0], choices);

  const auto is_piped = [](const auto& table) { return table.second == "-"; };
  if (std::ranges::count(arguments, "-") + std::ranges::count_if(request.tables, is_piped) > 1) {
    throw Misuse("standard input can be read only once");
  }
  const ScanOptions& what = request.what;
  const bool selects = what.columns.names() || what.rows || what.limit || what.offset != 0 ||
                       !std::holds_alternative<std::monostate>(what.where.variant());
  if (request.is_statement && selects) {
    throw Misuse("-c, -w, -n, --offset and --rows go with a file, not with a statement");
  }
  if (request.how.schema && !request.schema_source.empty()) {
    throw Misuse("give --schema or --schema-from, not both");
  }
}

/// The first argument is not looked at.
Request parse_verb(const Verb& verb, bool is_named, int argc, const char* const* argv) {
  Request request{.verb = verb.run};
  CLI::App app;
  app.allow_extras();
  for (const FlagGroup& group : verb.groups) {
    for (const Flag& flag : group.flags) declare(flag, app, request);
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::CallForHelp&) {
    request = {.verb = print_help};
    if (is_named) request.arguments = {verb.name};
    return request;
  } catch (const CLI::ParseError& error) {
    throw Misuse(error.what());
  }
  set_arguments(verb, app.remaining(), request);
  check_arguments(verb, request);

  request.how.interrupted = is_signal_waiting;
  request.how.warn = warn;
  if (request.shows_progress) request.how.progress = start_progress(verb.activity);
  return request;
}

/// A bare word that names no file is more likely a misspelled verb.
void reject_if_word(const std::string& argument) {
  const auto is_letter = [](unsigned char c) { return std::isalpha(c) != 0; };
  if (is_statement(argument)) throw Misuse("a statement needs a command: lamella query SQL");
  if (!std::ranges::all_of(argument, is_letter) || access(argument.c_str(), F_OK) == 0) return;
  std::vector<std::string> names;
  for (const Verb& verb : all_verbs()) names.push_back(verb.name);
  throw Misuse("'" + argument + "' is no command and no file" + suggestion(argument, names));
}

}  // namespace

Request parse_command_line(int argc, const char* const* argv) {
  std::string command = "lamella";
  try {
    if (argc < 2) throw Misuse("a command or a file is missing");
    const std::string first = argv[1];
    if (first == "--version") return {.verb = print_version};
    if (const Verb* verb = find_verb(first)) {
      command += " " + verb->name;
      return parse_verb(*verb, true, argc - 1, argv + 1);
    }
    reject_if_word(first);
    return parse_verb(all_verbs().front(), false, argc, argv);
  } catch (const Misuse& misuse) {
    throw Misuse(misuse.what() + (" (see " + command + " --help)"));
  }
}

}  // namespace lamella::cli
