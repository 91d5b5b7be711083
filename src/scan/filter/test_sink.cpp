#include "scan/filter/test_sink.h"

#include <utility>

#include "kernels/bitmap.h"
#include "kernels/compare.h"
#include "kernels/dictionary.h"

namespace lamella::internal::scan {

TestSink::TestSink(const LeafTest& test, DictionaryVerdicts& verdicts, std::size_t width,
                   std::size_t row_count, bool is_reread)
    : test_(test),
      on_all_(test.test->verdict_on_all()),
      is_reread_(is_reread),
      verdicts_(verdicts),
      width_(width),
      passed_(kernels::words_for(row_count)),
      unannounced_rows_(row_count) {}

void TestSink::hold(HeldColumn& holder, bool only_passing) {
  holder_ = &holder;
  holds_only_passing_ = only_passing;
}

void TestSink::consume(const Window& window) {
  WindowBits value_bits;
  WindowBits row_bits;
  const std::uint64_t* passed = value_bits.data();
  if (window.value_count > 0) test_values(window, value_bits.data());
  if (window.present != nullptr) {
    // Where nulls pass, it is the values that fail which are spread over the rows.
    if (test_.passes_null) kernels::invert_bits(value_bits.data(), window.value_count);
    kernels::deposit_bits(value_bits.data(), window.present, window.size, row_bits.data());
    if (test_.passes_null) kernels::invert_bits(row_bits.data(), window.size);
    passed = row_bits.data();
  }
  kernels::append_bits(passed_.data(), rows_seen_, passed, 0, window.size);
  rows_seen_ += window.size;
  if (holder_ != nullptr) {
    holds_only_passing_ ? holder_->consume_some(window, passed) : holder_->consume(window);
  }
}

void TestSink::test_values(const Window& window, std::uint64_t* out) {
  const std::size_t count = window.value_count;
  if (on_all_ != filter::Verdict::Maybe) {
    return kernels::append_bits(out, 0, on_all_ == filter::Verdict::Always, count);
  }
  if (window.dictionary != nullptr) {
    const file::Dictionary& dictionary = **window.dictionary;
    if (table_ == nullptr) {
      table_ = verdicts_.find(dictionary, *test_.test, std::exchange(unannounced_rows_, 0));
    }
    if (table_ != nullptr && table_->verdict != filter::Verdict::Maybe) {
      return kernels::append_bits(out, 0, table_->verdict == filter::Verdict::Always, count);
    }
    if (table_ != nullptr && table_->range) {
      return kernels::in_range(window.codes(), sizeof(std::uint32_t), count, table_->range->first,
                               table_->range->last, out);
    }
    if (table_ != nullptr) {
      return kernels::gather_bits(table_->passes.data(), dictionary.size, window.codes(), count,
                                  out);
    }
  }
  thread_local MutableBuffer spare;
  const std::uint8_t* heap = window.heap->data();
  test_.test->evaluate({window.plain_values(width_, spare), count, &heap}, out);
}

}  // namespace lamella::internal::scan
