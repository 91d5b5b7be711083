// What a command line asks for.
#pragma once

#include <optional>
#include <stdexcept>
#include <string>

#include "lamella/options.h"
#include "lamella/text.h"
#include "lamella/write.h"

namespace lamella::cli {

/// The command line itself is wrong, whatever the files hold.
class Misuse : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct Request {
  /// One of verbs.h.
  void (*verb)(const Request&) = nullptr;
  /// A path, or a SELECT statement if `is_statement`.
  std::string input{};
  bool is_statement = false;
  /// A statement uses only its `params`.
  ScanOptions what{};
  ReadOptions how{};

  /// -f and -o. An empty path is standard output.
  std::optional<TextFormat> format{};
  std::string output_path{};
  /// Set by any flag for Parquet output.
  std::optional<WriteOptions> write{};

  /// Whether `explain` runs the scan.
  bool run = true;
  /// Whether a report follows the rows.
  bool explain_after = false;
  /// The text of --help or --version.
  std::string message{};
};

}  // namespace lamella::cli
