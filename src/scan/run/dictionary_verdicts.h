// Testing a dictionary's entries once, so that rows can be filtered by their codes.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "file/page.h"
#include "filter/value_test.h"

namespace lamella::internal::scan {

/// The results of one test on the dictionary of one column chunk. Thread-safe.
class DictionaryVerdicts {
 public:
  /// The codes from `first` to `last`. The range wraps around if `last` is the lower.
  struct CodeRange {
    std::uint32_t first;
    std::uint32_t last;
  };

  struct Table {
    /// A bit for each entry.
    std::vector<std::uint64_t> passes;
    /// The verdict on the entries as a whole.
    filter::Verdict verdict = filter::Verdict::Maybe;
    /// Set if the entries that pass are neighbours, as a single one is, or if those that fail are.
    std::optional<CodeRange> range{};
  };

  /// Returns the table, which lives as long as this object. It is null while the values to be
  /// tested, of which `value_count` more are at hand, are so few that testing them one by one is
  /// less work. It is also null while another thread builds it, which is not worth waiting for.
  const Table* find(const file::Dictionary& dictionary, const filter::ValueTest& test,
                    std::size_t value_count);

 private:
  Table table_;
  std::atomic<bool> is_begun_ = false;
  std::atomic<bool> is_built_ = false;
  std::atomic<std::size_t> values_seen_ = 0;
};

}  // namespace lamella::internal::scan
