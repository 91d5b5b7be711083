// The command's verbs and flags, as data that the parser, the help and the completions all follow.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "request.h"

namespace lamella::cli {

using Words = std::vector<std::string_view>;

struct Flag {
  /// Such as "-n,--limit".
  std::string names{};
  /// What the help calls its value; empty for a switch.
  std::string value_name{};
  std::string help{};
  /// Called for each use. Throws Misuse.
  std::function<void(const std::string& value, Request& request)> apply{};
  bool repeats = false;
  /// The values that a shell offers.
  Words choices{};

  std::string long_name() const { return names.substr(names.find("--")); }
  /// Empty if there is none.
  std::string short_name() const { return names.starts_with("--") ? "" : names.substr(0, 2); }
  bool takes_path() const { return value_name == "PATH"; }
};

struct FlagGroup {
  std::string title{};
  std::vector<Flag> flags{};
};

struct Verb {
  enum class Input : std::uint8_t { Sources, Statement, Either, Shell, Topic };

  std::string name{};
  std::string summary{};
  std::vector<std::string> examples{};
  Input input = Input::Sources;
  std::vector<FlagGroup> groups{};
  Status (*run)(const Request&) = nullptr;
  /// What its progress bar says.
  const char* activity = "Reading";
};

/// The first is the one that needs no name.
const std::vector<Verb>& all_verbs();
/// Null if there is none.
const Verb* find_verb(std::string_view name);
/// What the argument of such a verb may be; nothing if it is not one of a few words.
Words choices_for(Verb::Input input);

}  // namespace lamella::cli
