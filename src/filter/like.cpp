#include "filter/like.h"

#include <span>
#include <utility>

#include "filter/key_domain.h"
#include "filter/matcher.h"
#include "kernels/text.h"

namespace lamella::internal::filter {
namespace {

using Views = std::span<const StringView>;

constexpr std::size_t kNotFound = std::string_view::npos;

std::size_t end_of(const StringView& view) { return std::size_t{view.offset} + view.length; }

/// Where the strings that are not inline lie.
struct Layout {
  /// Whether they ascend in one heap with little between them, as in a PLAIN page.
  bool is_dense = true;
  bool has_short_candidates = false;
  std::uint32_t heap = 0;
  std::size_t end = 0;
};

/// Searching this many bytes in vain costs about as much as starting a search.
constexpr std::uint32_t kSpareBytesPerString = 128;

/// Returns whether all strings are long, and each closely follows the one before. That is the usual
/// dense layout, and unlike the others it can be told in vectors.
bool is_unbroken_run(Views views) {
  if (views.empty() || views[0].is_inline()) return false;
  std::uint32_t faults = 0;
  for (std::size_t i = 1; i < views.size(); ++i) {
    const std::uint32_t gap = views[i].offset - (views[i - 1].offset + views[i - 1].length);
    const std::uint32_t is_short =
        (views[i].length - std::uint32_t{StringView::kInlineBytes + 1}) >> 31;
    faults |= (gap / kSpareBytesPerString) | (views[i].heap ^ views[0].heap) | is_short;
  }
  return faults == 0;
}

Layout layout_of(Views views, std::size_t needle_bytes) {
  if (is_unbroken_run(views.first(std::min<std::size_t>(views.size(), 16))) &&
      is_unbroken_run(views)) {
    return {.heap = views[0].heap, .end = end_of(views.back())};
  }
  Layout layout;
  const auto first = std::find_if(views.begin(), views.end(),
                                  [](const StringView& view) { return !view.is_inline(); });
  if (first != views.end()) layout.heap = first->heap;

  // Free of branches, since short and long strings mix at random.
  std::size_t allowance = 0;
  std::size_t misplaced = 0;
  std::size_t short_candidates = 0;
  for (const StringView& view : views) {
    const std::size_t is_long = view.is_inline() ? 0 : ~std::size_t{0};
    misplaced |= is_long & ((view.heap ^ layout.heap) | (view.offset < layout.end ? 1 : 0));
    short_candidates |= ~is_long & (view.length >= needle_bytes ? 1 : 0);
    allowance += is_long & (view.length + kSpareBytesPerString);
    layout.end = std::max(layout.end, is_long & end_of(view));
  }
  layout.has_short_candidates = short_candidates != 0;
  layout.is_dense =
      misplaced == 0 && (first == views.end() || layout.end - first->offset <= allowance);
  return layout;
}

/// Marks the long strings that hold `needle`, searching across their ends: one long search is much
/// faster than many short ones. A hit that is not within one string is passed over.
void search_heap(Views views, std::string_view heap, std::string_view needle, std::uint64_t* out) {
  // The strings on the way to a hit are passed this many at a time.
  constexpr std::size_t kStride = 16;
  std::optional<std::size_t> hit;
  for (std::size_t i = 0; i < views.size(); ++i) {
    const StringView& view = views[i];
    const std::size_t end = view.is_inline() ? 0 : end_of(view);
    if (end < hit.value_or(0) + needle.size()) continue;
    if (!hit || *hit < view.offset) {
      const std::size_t found = kernels::find_substring(heap.substr(view.offset), needle);
      if (found == kNotFound) return;
      hit = view.offset + found;
    }
    if (*hit + needle.size() <= end) kernels::set_bit(out, i);
    while (i + kStride < views.size() && !views[i + kStride].is_inline() &&
           end_of(views[i + kStride]) < *hit + needle.size()) {
      i += kStride;
    }
  }
}

/// Marks the inline strings that hold the needle, by searching the bytes of the views themselves.
void search_views(Views views, std::string_view needle, std::uint64_t* out) {
  const std::string_view bytes(reinterpret_cast<const char*>(views.data()), views.size_bytes());
  for (std::size_t i = 0; i < views.size(); ++i) {
    const std::size_t found = kernels::find_substring(bytes.substr(i * sizeof(StringView)), needle);
    if (found == kNotFound) return;
    i += found / sizeof(StringView);
    if (views[i].is_inline() && views[i].text(nullptr).find(needle) != kNotFound) {
      kernels::set_bit(out, i);
    }
  }
}

class Like final : public ValueTest {
 public:
  Like(LikePattern pattern, bool negated)
      : pattern_(std::move(pattern)),
        needle_(pattern_.needle()),
        prefixed_(keys_with_prefix(pattern_.prefix())),
        negated_(negated) {}

  void evaluate(const ValueSpan& values, std::uint64_t* passed) const override {
    for_each_chunk(values, sizeof(StringView), passed,
                   [&](const ValueSpan& chunk, std::uint64_t* bits) { match(chunk, bits); });
    if (negated_) kernels::invert_bits(passed, values.count);
  }

  Verdict judge(const ValueSpan& bounds) const override {
    const auto* views = static_cast<const StringView*>(bounds.data);
    const std::string low(views[0].text(bounds.heaps));
    const std::string high(views[1].text(bounds.heaps));
    if (low == high) return verdict_if_all(pattern_.matches(low));
    return prefixed_.judge(low, high) == Verdict::Never ? verdict_if_all(false) : Verdict::Maybe;
  }

  std::optional<std::vector<std::string>> passing_values() const override { return std::nullopt; }
  double nanoseconds_per_value() const override { return 8; }
  double likely_pass_rate() const override { return negated_ ? 0.9 : 0.1; }

 private:
  Verdict verdict_if_all(bool match) const {
    return match != negated_ ? Verdict::Always : Verdict::Never;
  }

  void match(const ValueSpan& values, std::uint64_t* out) const {
    const Views views(static_cast<const StringView*>(values.data), values.count);
    const auto text = [&](std::size_t i) { return views[i].text(values.heaps); };
    const auto matches = [&](std::size_t i) { return pattern_.matches(text(i)); };
    if (needle_.empty()) {
      const std::string_view suffix = pattern_.suffix();
      kernels::pack_tests(views.size(), out, [&](std::size_t i) {
        return suffix.empty() || text(i).ends_with(suffix.back());
      });
      confirm_bits(views.size(), out, matches);
      return;
    }

    const Layout layout = layout_of(views, needle_.size());
    if (layout.is_dense) {
      std::fill_n(out, kernels::words_for(views.size()), 0);
      if (layout.end != 0) {
        search_heap(views, as_text({values.heaps[layout.heap], layout.end}), needle_, out);
      }
      if (layout.has_short_candidates) search_views(views, needle_, out);
    } else {
      kernels::pack_tests(views.size(), out, [&](std::size_t i) {
        return kernels::find_substring(text(i), needle_) != kNotFound;
      });
    }
    if (!pattern_.is_contains()) confirm_bits(views.size(), out, matches);
  }

  LikePattern pattern_;
  std::string needle_;
  KeySet prefixed_;
  bool negated_;
};

}  // namespace

std::shared_ptr<const ValueTest> make_like_test(LikePattern pattern, bool negated) {
  return std::make_shared<Like>(std::move(pattern), negated);
}

}  // namespace lamella::internal::filter
