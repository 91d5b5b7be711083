// Testing the windows of a flat leaf, on codes wherever it has them.
#pragma once

#include <cstdint>
#include <vector>

#include "scan/column/held_column.h"
#include "scan/run/dictionary_verdicts.h"
#include "scan/spec/file_spec.h"

namespace lamella::internal::scan {

class TestSink final : public WindowSink {
 public:
  /// `width` is that of the values' working form, and `row_count` the rows that will come. A leaf
  /// that `is_reread` has other sinks too.
  TestSink(const LeafTest& test, DictionaryVerdicts& verdicts, std::size_t width,
           std::size_t row_count, bool is_reread);

  /// Makes it also hand the rows that pass, or all rows, to `holder`.
  void hold(HeldColumn& holder, bool only_passing);

  void consume(const Window& window) override;
  bool needs_values() const override { return is_reread_ || on_all_ == filter::Verdict::Maybe; }
  /// Returns a bit for each row that came.
  const std::uint64_t* passed() const { return passed_.data(); }

 private:
  void test_values(const Window& window, std::uint64_t* out);

  const LeafTest& test_;
  /// The verdict on every value, which only a test for nulls has.
  filter::Verdict on_all_;
  bool is_reread_;
  DictionaryVerdicts& verdicts_;
  const DictionaryVerdicts::Table* table_ = nullptr;
  std::size_t width_;
  std::vector<std::uint64_t> passed_;
  std::size_t rows_seen_ = 0;
  /// The rows that `verdicts_` has not been told of.
  std::size_t unannounced_rows_;
  HeldColumn* holder_ = nullptr;
  bool holds_only_passing_ = false;
};

}  // namespace lamella::internal::scan
