#include "scan/arrays/value_builder.h"

#include <algorithm>
#include <span>
#include <utility>

#include "arrow/combine.h"
#include "base/fail.h"
#include "base/limit_checks.h"
#include "file/page.h"
#include "kernels/bitmap.h"
#include "kernels/compact.h"
#include "kernels/compare.h"
#include "kernels/past_cache.h"
#include "kernels/text.h"

namespace lamella::internal::scan {
namespace {

class NullBuilder final : public ValueBuilder {
 public:
  explicit NullBuilder(std::shared_ptr<const Type> type) : type_(std::move(type)) {}

  void append(const Window& /*window*/, Slots slots) override { size_ += slots.count; }
  ArrayData finish() override { return {.type = type_, .length = size_, .null_count = size_}; }

 private:
  std::shared_ptr<const Type> type_;
  std::size_t size_ = 0;
};

class BooleanBuilder final : public ValueBuilder {
 public:
  explicit BooleanBuilder(std::shared_ptr<const Type> type) : type_(std::move(type)) {}

  void append(const Window& window, Slots slots) override {
    WindowLevels bytes;
    WindowBits bits;
    write_slots(window, slots, 1, bytes.data());
    kernels::in_range(bytes.data(), 1, slots.count, 1, 1, bits.data());
    values_.append(bits.data(), slots.count);
    validity_.append(slots.valid, slots.count);
  }

  ArrayData finish() override {
    ArrayData array{.type = type_, .values = values_.finish()};
    validity_.finish(array);
    return array;
  }

 private:
  std::shared_ptr<const Type> type_;
  BitmapBuilder values_;
  ValidityBuilder validity_;
};

class FixedWidthBuilder final : public ValueBuilder {
 public:
  FixedWidthBuilder(std::shared_ptr<const Type> type, const BuildLimits& limits)
      : type_(std::move(type)), limits_(limits), width_(slot_width(*type_)) {
    values_.reserve(std::min(limits.expected_slots * width_, limits.max_bytes));
  }

  void append(const Window& window, Slots slots) override {
    limits_.check(values_.size() + (slots.count * width_));
    const auto write = limits_.goes_past_cache ? write_slots_past_cache : write_slots;
    write(window, slots, width_, values_.extend(slots.count * width_));
    validity_.append(slots.valid, slots.count);
  }

  ArrayData finish() override {
    ArrayData array{.type = type_, .values = std::move(values_).freeze()};
    validity_.finish(array);
    return array;
  }

 private:
  std::shared_ptr<const Type> type_;
  BuildLimits limits_;
  std::size_t width_;
  MutableBuffer values_;
  ValidityBuilder validity_;
};

}  // namespace

void BitmapBuilder::append(const std::uint64_t* bits, std::size_t count) {
  words_.resize(kernels::words_for(size_ + count) * 8);
  if (bits == nullptr) {
    kernels::append_bits(words_.as<std::uint64_t>(), size_, true, count);
  } else {
    kernels::append_bits(words_.as<std::uint64_t>(), size_, bits, 0, count);
  }
  size_ += count;
}

void ValidityBuilder::append(const std::uint64_t* valid, std::size_t count) {
  const std::size_t nulls = valid == nullptr ? 0 : count - kernels::count_bits(valid, 0, count);
  if (nulls > 0 && null_count_ == 0) bitmap_.append(nullptr, size_);
  null_count_ += nulls;
  size_ += count;
  if (null_count_ > 0) bitmap_.append(valid, count);
}

void ValidityBuilder::finish(ArrayData& array) {
  array.length = size_;
  array.null_count = null_count_;
  if (null_count_ > 0) array.validity = bitmap_.finish();
}

BuildLimits BuildLimits::for_rows(std::size_t count, const Limits& limits) const {
  BuildLimits result = *this;
  if (count == 1) {
    result.max_bytes = std::max<std::uint64_t>(max_bytes, limits.value_bytes);
    result.of_one_row = &limits;
  }
  return result;
}

void BuildLimits::check(std::size_t bytes) const {
  if (bytes <= max_bytes) return;
  if (of_one_row != nullptr) {
    check_limit(*of_one_row, &Limits::value_bytes, "a row's value takes at least {} bytes", bytes);
  }
  fail<ArrayTooLarge>("the values take more than {} bytes", max_bytes);
}

void write_slots(const Window& window, Slots slots, std::size_t width, std::uint8_t* out) {
  if (slots.valid == nullptr) return window.copy_values(width, out);
  thread_local MutableBuffer spare;
  kernels::spread(window.plain_values(width, spare), width, slots.valid, slots.count, out);
}

void write_slots_past_cache(const Window& window, Slots slots, std::size_t width,
                            std::uint8_t* out) {
  // Only whole cache lines can go past it.
  if (slots.count * width < 512) return write_slots(window, slots, width, out);
  if (slots.valid != nullptr) {
    thread_local MutableBuffer spare;
    write_slots(window, slots, width, scratch_space(spare, slots.count * width));
    kernels::copy_past_cache(spare.data(), spare.size(), out);
  } else if (window.dictionary != nullptr) {
    const file::Dictionary& entries = **window.dictionary;
    kernels::gather_past_cache(entries.values.data(), entries.size, width, window.codes(),
                               slots.count, out);
  } else {
    kernels::copy_past_cache(window.values, slots.count * width, out);
  }
}

void validate_text(const Window& window) {
  if (window.is_utf8) return;
  thread_local MutableBuffer spare;
  const auto* views =
      reinterpret_cast<const StringView*>(window.plain_values(sizeof(StringView), spare));
  const std::uint8_t* heap = window.heap->data();
  for (const StringView& view : std::span(views, window.value_count)) {
    if (!kernels::is_utf8(view.text(&heap))) {
      fail<CorruptData>("a text value is not valid UTF-8; text_as_binary reads it as bytes");
    }
  }
}

std::unique_ptr<ValueBuilder> make_value_builder(std::shared_ptr<const Type> type,
                                                 const BuildLimits& limits) {
  const TypeId id = type->id;
  if (id == TypeId::Null) return std::make_unique<NullBuilder>(std::move(type));
  if (id == TypeId::Boolean) return std::make_unique<BooleanBuilder>(std::move(type));
  if (limits.keeps_codes) return make_encoded_builder(type, limits);
  if (id == TypeId::Dictionary) return make_dictionary_builder(std::move(type), limits);
  if (is_view(id)) return make_view_builder(std::move(type), limits);
  if (is_string_like(id)) return make_offsets_builder(std::move(type), limits);
  return std::make_unique<FixedWidthBuilder>(std::move(type), limits);
}

}  // namespace lamella::internal::scan
