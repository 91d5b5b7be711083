// Finding out why a table is slow to query, and rewriting it.
//
//     lamella::optimize("events.parquet", "by_user.parquet", {.filters = {"user_id = 42"}});
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "lamella/options.h"
#include "lamella/source.h"
#include "lamella/write.h"

#pragma GCC visibility push(default)
namespace lamella {

struct OptimizeOptions {
  /// The filters to serve, as SQL, the most important first. Without any, rows keep their order.
  std::vector<std::string> filters{};
  /// Diagnoses, measures and chooses, but writes nothing.
  bool dry_run = false;
  /// `read.progress` runs once from zero to a total of no particular unit.
  ReadOptions read = ReadOptions();  // GCC 12 may destroy one in bare braces twice
  /// Every member that differs from its default overrides the choice that would be made.
  WriteOptions write{};
  /// Members of `write` to use even at their defaults, such as "sort_by" to keep the order of the
  /// rows. Any member's name is accepted.
  std::vector<std::string> keep{};
  /// Tunes the file for `Dataset::take`. The rows then keep their numbers, whatever the filters.
  bool take = false;
};

struct OptimizeReport {
  struct Size {
    std::uint64_t bytes = 0;
    std::uint64_t row_groups = 0;
  };

  /// The cost of opening the table and returning every column of the rows that pass.
  struct Cost {
    std::uint64_t bytes_read = 0;
    std::uint64_t requests = 0;
    double seconds = 0;
  };

  struct Filter {
    std::string text{};
    /// The rows that pass.
    std::uint64_t rows = 0;
    Cost before{};
    std::optional<Cost> after{};
  };

  /// The costs of tuning for rows by number.
  struct Take {
    /// The cost of the row in the middle of the table.
    Cost before{};
    std::optional<Cost> after{};
    /// The size of the table's first rows under the choices, over their size without any.
    double size_ratio = 1;
  };

  /// A write option that was chosen.
  struct Choice {
    /// The option's name in WriteOptions.
    std::string option{};
    /// The value as the option's flag takes it, such as "65536" or "day,user_id".
    std::string value{};
    std::string reason{};
  };

  /// What holds the present layout back, a sentence each.
  std::vector<std::string> diagnosis{};
  std::vector<Choice> choices{};

  std::uint64_t rows = 0;
  Size before{};
  /// A dry run leaves this empty, as it does `files` and each filter's `after`.
  std::optional<Size> after{};
  std::vector<Filter> filters{};
  /// Empty unless the options ask for `take` and the table has rows.
  std::optional<Take> take{};
  std::vector<std::string> files{};
  double seconds = 0;
};

/// Rewrites the table as one file. That file gets its name only after it has been read back and
/// found to hold the same rows, so the destination may be the source. Every figure is measured.
OptimizeReport optimize(const Source& source, const std::string& destination,
                        const OptimizeOptions& options = {});

std::string to_string(const OptimizeReport& report);
/// Returns one JSON object whose keys are the members' names.
std::string to_json(const OptimizeReport& report);

}  // namespace lamella
#pragma GCC visibility pop
