// What a command line asks for.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "lamella/convert.h"
#include "lamella/error.h"
#include "lamella/inspect.h"
#include "lamella/maintain.h"
#include "lamella/merge.h"
#include "lamella/options.h"
#include "lamella/text.h"
#include "lamella/write.h"

namespace lamella::cli {

/// The command line itself is wrong, whatever the files hold.
class Misuse : public Error {
 public:
  using Error::Error;
};

/// A verb has failed whose status Failure is a finding, as that of `diff` is.
class Trouble : public Error {
 public:
  using Error::Error;
};

enum class Status : std::uint8_t { Success, Failure, Misuse };

/// The format of the output. A TextFormat or a Kind converts to it.
struct Format {
  enum class Kind : std::uint8_t { Text, Arrow, Parquet, Html };
  using enum Kind;

  constexpr Format(TextFormat format) : kind(Text), text(format) {}
  constexpr Format(Kind other) : kind(other) {}
  bool operator==(const Format& other) const = default;

  Kind kind;
  /// Which text the output is, if its kind is Text.
  TextFormat text = TextFormat::Table;
};

enum class When : std::uint8_t { Auto, Always, Never };

struct Request {
  /// The function of verbs.h that carries the request out.
  Status (*verb)(const Request&) = nullptr;
  /// Sources, one SELECT statement if `is_statement`, or the verb's own word.
  std::vector<std::string> arguments{};
  bool is_statement = false;
  /// A statement uses only its `params`.
  ScanOptions what{};
  ReadOptions how{};
  /// How to read CSV and JSON. Its member `read` is not set, since `how` takes its place.
  InputOptions input{};
  /// The source whose columns become `how.schema`.
  std::string schema_source{};
  /// The sources that a statement may name.
  std::map<std::string, std::string> tables{};

  /// The values of -f and -o. An empty path is standard output.
  std::optional<Format> format{};
  std::string output_path{};
  bool escape_formulas = false;
  /// The write options, except those that `how` has too, such as `threads`.
  WriteOptions write{};
  /// The names of the write options that flags have set.
  std::vector<std::string> write_options_given{};

  When color = When::Auto;
  bool shows_progress = true;

  // Each of the remaining members belongs to one verb or two.

  /// Whether `explain` runs the scan, and the other verbs their rewrite.
  bool run = true;
  /// Whether a report follows the rows.
  bool explain_after = false;
  Depth depth = Depth::RowGroups;
  std::optional<RowSelection> row_groups{};
  std::optional<std::uint64_t> seed{};
  std::vector<std::string> key{};
  bool schema_only = false;
  MergeMethod merge_method = MergeMethod::Auto;
  std::vector<std::string> filters{};
  bool keeps_order = false;
  bool serves_take = false;
  std::uint64_t file_bytes = CompactOptions().file_bytes;
};

}  // namespace lamella::cli
