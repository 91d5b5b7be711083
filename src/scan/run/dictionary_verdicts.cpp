#include "scan/run/dictionary_verdicts.h"

#include "kernels/bitmap.h"

namespace lamella::internal::scan {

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
  is_built_ = true;
  return &table_;
}

}  // namespace lamella::internal::scan
