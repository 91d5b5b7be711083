#include "scan/run/dictionary_verdicts.h"

#include "kernels/bitmap.h"

namespace lamella::internal::scan {
namespace {

/// Some of the `size` entries pass, and some do not.
std::optional<DictionaryVerdicts::CodeRange> as_code_range(const std::uint64_t* passes,
                                                           std::size_t size) {
  const bool outer = kernels::get_bit(passes, 0);
  const auto begin = static_cast<std::uint32_t>(kernels::find_bit(passes, 0, size, !outer));
  const auto end = static_cast<std::uint32_t>(kernels::find_bit(passes, begin, size, outer));
  if (kernels::find_bit(passes, end, size, !outer) < size) return std::nullopt;
  return outer ? DictionaryVerdicts::CodeRange{end, begin - 1}
               : DictionaryVerdicts::CodeRange{begin, end - 1};
}

}  // namespace

const DictionaryVerdicts::Table* DictionaryVerdicts::find(const file::Dictionary& dictionary,
                                                          const filter::ValueTest& test,
                                                          std::size_t value_count) {
  if (is_built_) return &table_;
  if ((values_seen_ += value_count) < dictionary.size / 2 || is_begun_.exchange(true))
    return nullptr;

  const std::uint8_t* heap = dictionary.heap.data();
  table_.passes.resize(kernels::words_for(dictionary.size) + (kPadding / 8));
  if (dictionary.size > 0) {
    test.evaluate({dictionary.values.data(), dictionary.size, &heap}, table_.passes.data());
  }
  const std::size_t passing = kernels::count_bits(table_.passes.data(), 0, dictionary.size);
  if (passing == dictionary.size) table_.verdict = filter::Verdict::Always;
  if (passing == 0) table_.verdict = filter::Verdict::Never;
  if (table_.verdict == filter::Verdict::Maybe) {
    table_.range = as_code_range(table_.passes.data(), dictionary.size);
  }
  is_built_ = true;
  return &table_;
}

}  // namespace lamella::internal::scan
