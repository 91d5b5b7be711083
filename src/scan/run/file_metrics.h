// Counting what a scan does in one file, for its report.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <vector>

#include "lamella/report.h"
#include "scan/spec/file_spec.h"

namespace lamella::internal::scan {

enum class Stage : std::uint8_t { Filter, Output };

/// Why evidence ruled nothing out for a test.
enum class Obstacle : std::uint8_t {
  NoStatistics,
  NoPageIndex,
  NoBloomFilter,
  NotAllDictionary,
  BoundsOverlap,
  NoGeospatialBounds,
};

/// Counts a scan's work in one file. It is told of whole tasks, not of values, so it costs too
/// little to turn off. Thread-safe.
class FileMetrics {
 public:
  explicit FileMetrics(const FileSpec& spec);

  /// Counts a read. `first_row` is the number in the table of its row group's first row.
  void add_read(Stage stage, std::size_t leaf, std::uint64_t first_row, const ReadTally& tally,
                double seconds);
  void add_known_pages(std::size_t leaf, std::size_t count);

  void add_obstacle(std::size_t test, Obstacle obstacle);
  /// Says that bounds settled some rows of this test, which rules out `BoundsOverlap`.
  void add_useful_bounds(std::size_t test);

  void add_conjunct(std::size_t conjunct, const Report::Predicate& work);
  void add_morsel(Strategy strategy);

  /// Returns the work for `ScanRecorder::add_file`, less the totals of bytes and requests.
  Report report(const std::vector<std::size_t>& conjunct_order) const;

 private:
  struct ColumnWork {
    Report::Column counts;
    /// The first rows of the row groups that were read, ascending.
    std::vector<std::uint64_t> row_groups;
  };
  struct TestNotes {
    unsigned obstacles = 0;
    bool has_useful_bounds = false;
  };

  void add_to_strip(RowRange rows, std::vector<double>& strip) const;
  Report::Column finish_column(Stage stage, std::size_t leaf) const;
  void add_notes(Report& report) const;

  const FileSpec& spec_;
  mutable std::mutex mutex_;
  Report totals_;
  std::vector<std::array<ColumnWork, 2>> columns_;
  std::vector<std::uint64_t> known_pages_;
  std::vector<TestNotes> tests_;
};

}  // namespace lamella::internal::scan
