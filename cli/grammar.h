// The command's verbs and flags, as data that the parser and the help both follow.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "request.h"

namespace lamella::cli {

struct Flag {
  /// Such as "-n,--limit".
  std::string names{};
  /// What the help calls its value; empty for a switch.
  std::string value_name{};
  std::string help{};
  /// Called for each use. Throws Misuse.
  std::function<void(const std::string& value, Request& request)> apply{};
  bool repeats = false;
};

struct FlagGroup {
  std::string title{};
  std::vector<Flag> flags{};
};

struct Verb {
  enum class Input : std::uint8_t { File, Statement, Either };

  std::string name{};
  std::string summary{};
  std::vector<std::string> examples{};
  Input input = Input::File;
  std::vector<FlagGroup> groups{};
  void (*run)(const Request&) = nullptr;
};

std::vector<Verb> all_verbs();

}  // namespace lamella::cli
