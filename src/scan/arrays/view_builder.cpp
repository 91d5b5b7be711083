// Strings as views.
#include "scan/arrays/value_builder.h"

#include <algorithm>
#include <span>
#include <utility>

#include "kernels/past_cache.h"

namespace lamella::internal::scan {
namespace {

/// Points into pages and dictionaries rather than copy their bytes, except where so few of a
/// heap's strings survive that they should not keep it alive.
class ViewBuilder final : public ValueBuilder {
 public:
  ViewBuilder(std::shared_ptr<const Type> type, const BuildLimits& limits)
      : type_(std::move(type)), limits_(limits) {
    views_.reserve(limits.expected_slots * sizeof(StringView));
  }

  void append(const Window& window, Slots slots) override {
    const Buffer& heap = *window.heap;
    if (heap.size() > 0 && heap.data() != heap_.data()) {
      settle_heap();
      heap_ = heap;
    }
    limits_.check(heap_bytes_ + views_.size() + (slots.count * sizeof(StringView)));
    validity_.append(slots.valid, slots.count);
    const std::size_t size = slots.count * sizeof(StringView);
    std::uint8_t* const out = views_.extend(size);
    if (limits_.validates_text && is_text(type_->id)) validate_text(window);
    const bool adopts = heap.size() > 0 && (!heaps_.empty() || !is_heap_worth_keeping());
    if (!adopts) {
      const auto write = limits_.goes_past_cache ? write_slots_past_cache : write_slots;
      return write(window, slots, sizeof(StringView), out);
    }

    thread_local MutableBuffer spare;
    std::uint8_t* const staged = limits_.goes_past_cache ? scratch_space(spare, size) : out;
    const bool is_in_slots = window.dictionary == nullptr && slots.valid == nullptr;
    if (!is_in_slots) write_slots(window, slots, sizeof(StringView), staged);
    adopt(is_in_slots ? window.values : staged, slots.count, staged);
    if (limits_.goes_past_cache) kernels::copy_past_cache(staged, size, out);
  }

  ArrayData finish() override {
    settle_heap();
    ArrayData array{
        .type = type_, .values = std::move(views_).freeze(), .heaps = std::move(heaps_)};
    validity_.finish(array);
    return array;
  }

 private:
  /// Copies views, perhaps in place. Long strings get the number that the current heap will have,
  /// and their bytes are counted.
  void adopt(const std::uint8_t* from, std::size_t count, std::uint8_t* to) {
    using Words [[gnu::vector_size(sizeof(StringView))]] = std::int32_t;
    const Words number = {0, 0, static_cast<std::int32_t>(heaps_.size()), 0};
    std::size_t used = 0;
#pragma GCC unroll 4
    for (std::size_t at = 0; at < count * sizeof(StringView); at += sizeof(StringView)) {
      const auto view = load<Words>(from + at);
      const Words if_long =
          __builtin_shufflevector(view, view, 0, 0, 0, 0) > std::int32_t{StringView::kInlineBytes};
      store(to + at, view | (number & if_long));
      used += static_cast<std::uint32_t>((view & if_long)[0]);
    }
    heap_used_ += used;
  }

  bool is_heap_worth_keeping() const { return heap_used_ * 3 >= heap_.size(); }

  void settle_heap() {
    const std::size_t end = views_.size() / sizeof(StringView);
    if (heap_used_ > 0 && !is_heap_worth_keeping()) {
      const std::span views = std::span(views_.as<StringView>(), end).subspan(heap_first_view_);
      heap_ = copy_long_strings(views, heap_, heap_used_);
    }
    if (heap_used_ > 0) heap_bytes_ += heaps_.emplace_back(heap_).size();
    heap_ = {};
    heap_used_ = 0;
    heap_first_view_ = end;
  }

  std::shared_ptr<const Type> type_;
  BuildLimits limits_;
  MutableBuffer views_;
  ValidityBuilder validity_;
  std::vector<Buffer> heaps_;
  std::size_t heap_bytes_ = 0;

  // The heap of the latest views, which is not yet among `heaps_`.
  Buffer heap_;
  std::size_t heap_used_ = 0;
  std::size_t heap_first_view_ = 0;
};

}  // namespace

std::unique_ptr<ValueBuilder> make_view_builder(std::shared_ptr<const Type> type,
                                                const BuildLimits& limits) {
  return std::make_unique<ViewBuilder>(std::move(type), limits);
}

}  // namespace lamella::internal::scan
