#include "scan/column/page_cursor.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "base/fail.h"
#include "base/interruption.h"
#include "kernels/bitmap.h"
#include "kernels/compare.h"
#include "kernels/dictionary.h"

namespace lamella::internal::scan {
namespace {

/// Very wide values get shorter windows.
constexpr std::size_t kWindowBytes = std::size_t{256} << 10;

/// A window is read run by run if it has at least this many values for each run that is selected,
/// which is twice the mean run in the `selection_forms` benchmark. Codes unpack so fast that
/// skipping seldom pays, whereas the lengths of strings must be walked either way.
std::size_t values_per_run(format::Encoding encoding, format::PhysicalType type) {
  if (format::is_dictionary_encoding(encoding)) return 256;
  return type == format::PhysicalType::ByteArray ? 32 : 128;
}

void check_levels(const WindowLevels& levels, std::size_t count, unsigned max, const char* kind) {
  if (std::has_single_bit(max + 1)) return;  // the bit width admits nothing larger
  const unsigned largest = kernels::max_value(levels.data(), count);
  if (largest > max)
    fail<CorruptData>("{} level {} is above the maximum of {}", kind, largest, max);
}

/// Gives the window's values their working form, in `out`.
void convert(const format::ValueConverter& converter, Window& window, MutableBuffer& out) {
  static const Buffer kNoHeap;
  const std::uint8_t* heap = window.heap->data();
  converter.convert({window.values, window.value_count, &heap},
                    scratch_space(out, window.value_count * converter.width()));
  window.values = out.data();
  window.heap = &kNoHeap;
}

}  // namespace

/// One for each thread, so that it stays in that core's cache from one column to the next.
struct PageCursor::Scratch {
  WindowBits mask;
  WindowBits present;
  WindowBits row_starts;
  WindowLevels definition_levels;
  WindowLevels repetition_levels;
  WindowSelector selector;
  MutableBuffer stored;
  MutableBuffer looked_up;
  MutableBuffer spare;
};

PageCursor::PageCursor(std::shared_ptr<const file::DataPage> page,
                       std::shared_ptr<const file::Dictionary> dictionary, const LeafReading& leaf,
                       SelectionForm form)
    : page_(std::move(page)),
      dictionary_(std::move(dictionary)),
      leaf_(leaf),
      form_(form),
      window_size_(std::clamp<std::size_t>(kWindowBytes / (leaf.converter.stored_width() + 1), 1,
                                           kWindowSize)),
      repetition_levels_(page_->repetition_levels.bytes(),
                         std::bit_width(leaf.levels().repetition)),
      definition_levels_(page_->definition_levels.bytes(), std::bit_width(leaf.levels().defined)) {}

void PageCursor::read(const EntryMask& wanted, WindowSink& sink, ReadTally& tally) {
  thread_local Scratch scratch;
  if (page_->encoding == format::Encoding::DeltaByteArray && page_->values.size() > 0) {
    // Shared prefixes can make values far larger than their page.
    window_size_ = std::clamp<std::size_t>(
        4 * kWindowBytes / (decoder().heap_bytes_per_value() + 1), 1, window_size_);
  }
  const std::size_t end = wanted.first_bit + wanted.count;
  std::size_t bit = wanted.first_bit;
  while ((bit = kernels::find_bit(wanted.bits, bit, end, true)) < end) {
    skip_to(wanted.first_entry + (bit - wanted.first_bit), scratch);
    const std::size_t span = std::min(window_size_, end - bit);
    kernels::append_bits(scratch.mask.data(), 0, wanted.bits, bit, span);
    const std::size_t count = kernels::end_of_set_bits(scratch.mask.data(), span);
    const bool all = kernels::find_bit(scratch.mask.data(), 0, count, false) == count;
    read_window(count, all ? nullptr : scratch.mask.data(), sink, scratch, tally);
    bit += span;
  }
}

void PageCursor::skip_to(std::size_t entry, Scratch& scratch) {
  std::size_t count = entry - std::exchange(position_, entry);
  if (leaf_.levels().repetition > 1) repetition_levels_.skip(count);
  while (count > 0) {
    Window skipped{.size = std::min(count, kWindowSize)};
    read_definition_levels(skipped, scratch);
    values_to_skip_ += skipped.value_count;
    count -= skipped.size;
  }
}

void PageCursor::read_window(std::size_t count, const std::uint64_t* mask, WindowSink& sink,
                             Scratch& scratch, ReadTally& tally) {
  Window all{.size = count};
  read_definition_levels(all, scratch);
  read_repetition_levels(all, scratch);
  position_ += count;

  Window window = mask == nullptr ? all : scratch.selector.select_levels(all, mask);
  if (!sink.needs_values()) return sink.consume(window);
  window.values = read_values(all.value_count, window.value_count, scratch, tally);
  tally.values_decoded += window.size - window.value_count;

  Buffer heap;
  window.heap = &heap;
  if (dictionary_) {
    window.dictionary = &dictionary_;
    window.heap = &dictionary_->heap;
    window.is_utf8 = dictionary_->is_utf8;
    const std::uint32_t largest = kernels::max_value(window.codes(), window.value_count);
    if (window.value_count > 0 && largest >= dictionary_->size) {
      fail<CorruptData>("dictionary index {} is out of range ({} entries)", largest,
                        dictionary_->size);
    }
    if (!dictionary_->is_converted) {
      window.values = window.plain_values(leaf_.converter.stored_width(), scratch.looked_up);
      window.dictionary = nullptr;
      convert(leaf_.converter, window, scratch.spare);
    }
  } else if (window.value_count > 0) {
    heap = decoder_->take_heap();
    // One pass over the bytes of all values beats checking each, unless few were chosen.
    window.is_utf8 = leaf_.returns_text() && 4 * window.value_count >= all.value_count &&
                     decoder_->has_read_ascii();
    if (!leaf_.converter.is_identity()) convert(leaf_.converter, window, scratch.spare);
  }
  sink.consume(window);
}

void PageCursor::read_definition_levels(Window& window, Scratch& scratch) {
  const unsigned max = leaf_.levels().defined;
  const std::size_t count = window.size;
  window.value_count = count;
  if (max == 0 || definition_levels_.skip_repeats(max, count)) return;
  if (max == 1) {
    definition_levels_.read_bits(count, scratch.present.data());
  } else {
    definition_levels_.read(count, scratch.definition_levels.data());
    check_levels(scratch.definition_levels, count, max, "definition");
    kernels::in_range(scratch.definition_levels.data(), 1, count, max, max, scratch.present.data());
  }
  window.value_count = kernels::count_bits(scratch.present.data(), 0, count);
  if (window.value_count == count) return;
  window.present = scratch.present.data();
  if (max > 1) window.definition_levels = scratch.definition_levels.data();
}

void PageCursor::read_repetition_levels(Window& window, Scratch& scratch) {
  const unsigned max = leaf_.levels().repetition;
  if (max == 0) return;
  kernels::append_bits(scratch.row_starts.data(), 0, page_->row_starts.data(), position_,
                       window.size);
  window.row_starts = scratch.row_starts.data();
  if (max == 1) return;
  repetition_levels_.read(window.size, scratch.repetition_levels.data());
  check_levels(scratch.repetition_levels, window.size, max, "repetition");
  window.repetition_levels = scratch.repetition_levels.data();
}

const std::uint8_t* PageCursor::read_values(std::size_t count, std::size_t chosen, Scratch& scratch,
                                            ReadTally& tally) {
  if (chosen == 0) {
    values_to_skip_ += count;
    return nullptr;
  }
  encoding::ValueDecoder& values = decoder();
  std::uint8_t* out = scratch_space(scratch.stored, chosen * values.width());
  if (chosen == count) {
    ++tally.windows_whole;
    tally.values_decoded += count;
    return values.view(count, out);
  }
  const std::uint64_t* mask = scratch.selector.value_mask();
  if (form_ == SelectionForm::Runs ||
      (form_ == SelectionForm::Auto &&
       kernels::count_set_runs(mask, count) *
               values_per_run(page_->encoding, leaf_.converter.physical()) <=
           count)) {
    ++tally.windows_runs;
    tally.values_decoded += chosen;
    read_runs(count, mask, out);
  } else {
    ++tally.windows_bitmap;
    tally.values_decoded += count;
    values.read_masked(count, mask, scratch_space(scratch.spare, count * values.width()), out);
  }
  return out;
}

void PageCursor::read_runs(std::size_t count, const std::uint64_t* mask, std::uint8_t* out) {
  std::size_t end = 0;
  for (std::size_t begin = 0; (begin = kernels::find_bit(mask, end, count, true)) < count;) {
    decoder_->skip(begin - end);
    end = kernels::find_bit(mask, begin, count, false);
    decoder_->read(end - begin, out);
    out += (end - begin) * decoder_->width();
  }
  values_to_skip_ = count - end;
}

encoding::ValueDecoder& PageCursor::decoder() {
  if (!decoder_) {
    // The schema's word for a width must not size a buffer that the page could never fill.
    if (const std::size_t width = leaf_.converter.stored_width();
        !dictionary_ && width > std::max(kWindowBytes, page_->values.size())) {
      fail<CorruptData>("{} bytes cannot hold a value of {}", page_->values.size(), width);
    }
    decoder_ = encoding::make_value_decoder(page_->encoding, leaf_.converter.physical(),
                                            leaf_.converter.stored_width(), page_->values,
                                            page_->entry_count);
  }
  // A few bytes can spell billions of deltas, and skipping decodes each.
  constexpr std::size_t kValuesPerPoll = std::size_t{1} << 21;
  for (; values_to_skip_ > kValuesPerPoll; values_to_skip_ -= kValuesPerPoll) {
    decoder_->skip(kValuesPerPoll);
    check_interruption();
  }
  if (values_to_skip_ > 0) decoder_->skip(std::exchange(values_to_skip_, 0));
  return *decoder_;
}

}  // namespace lamella::internal::scan
