// A sample shows what each encoding costs after compression, and how fast new values keep coming.
#include <algorithm>
#include <cmath>

#include "write/choose_encoding.h"

namespace lamella::internal::write {
namespace {

/// A dictionary of up to this many entries stays in cache, where it is the fastest encoding to
/// write, to read and to filter. It may cost this many more bytes a value than another.
constexpr double kCachedEntries = 65536;
constexpr double kCachedAllowance = 0.25;
/// A larger one must make the chunk this much of its size.
constexpr double kLargeDictionaryShare = 0.85;
/// Whoever wants one row must read the whole dictionary, so one of this size has to do better.
constexpr double kHugeDictionaryBytes = 1 << 20;
constexpr double kHugeDictionaryShare = 0.7;

/// The distinct values in the first quarter, the first half and all of a sample.
struct DistinctCounts {
  double quarter = 0;
  double half = 0;
  double all = 0;
};

/// Doubling the values multiplies the distinct ones by 2 ^ (1 - shortfall). The shortfall itself
/// doubles each time if values are drawn evenly from a fixed set, and stays the same if they follow
/// a power law or come in runs. The sample's last two doublings tell which.
double extrapolate(const DistinctCounts& counts, double growth) {
  const double earlier = 1 - std::log2(counts.half / counts.quarter);
  double shortfall = std::clamp(1 - std::log2(counts.all / counts.half), 0.0, 1.0);
  const double speed = earlier > 0 ? std::clamp(shortfall / earlier, 1.0, 2.0) : 1.0;
  double distinct = counts.all;
  for (double left = std::log2(growth); left > 0;) {
    shortfall = std::min(1.0, shortfall * speed);
    distinct *= std::exp2((1 - shortfall) * std::min(1.0, left--));
  }
  return distinct;
}

class SampleStudy {
 public:
  SampleStudy(const Leaf& leaf, const Settings& settings, std::span<const SubBatch> sample)
      : leaf_(leaf), settings_(settings), sample_(sample), dictionary_(leaf.storage.width) {
    for (const SubBatch& rows : sample) value_count_ += rows.values.count();
  }

  ChunkPlan plan(double growth) {
    const bool may_use_dictionary =
        format::can_encode(format::Encoding::RleDictionary, leaf_.storage.type);
    ChunkPlan with_dictionary{.uses_dictionary = true, .is_tentative = true};
    // Values may yet follow the nulls, and a dictionary can be given up.
    if (value_count_ < 4) return may_use_dictionary && growth > 1 ? with_dictionary : ChunkPlan();
    if (!may_use_dictionary) return {.encoding = best_direct().encoding};

    const DistinctCounts counts = count_distinct();
    const double distinct = extrapolate(counts, growth);
    const double distinct_share = distinct / (growth * static_cast<double>(value_count_));
    const auto sampled_bytes = static_cast<double>(dictionary_.entries().plain_bytes());
    const bool is_huge = distinct * sampled_bytes / counts.all > kHugeDictionaryBytes;
    const bool is_cached = distinct <= kCachedEntries && !is_huge;
    // The clear cases need no trial.
    if (!settings_.may_use_modern_encodings) {
      if (distinct_share > kLargeDictionaryShare) return {};
      if (is_cached && distinct_share <= 1.0 / 256) return with_dictionary;
    }
    const Trial direct = best_direct();
    const double cost = dictionary_cost(counts.all, distinct, distinct_share);
    with_dictionary.encoding = direct.encoding;
    const double affordable =
        is_cached && distinct_share <= 0.5
            ? direct.cost + kCachedAllowance
            : direct.cost * (is_huge ? kHugeDictionaryShare : kLargeDictionaryShare);
    return cost <= affordable ? with_dictionary : ChunkPlan{.encoding = direct.encoding};
  }

 private:
  struct Trial {
    format::Encoding encoding;
    /// Stored bytes for each value, here and below.
    double cost;
  };

  double cost_of(const encoding::ValueEncoder& encoder) const {
    encoding::EncodedBytes encoded;
    encoder.write(encoded);
    return static_cast<double>(compressed_size(encoded, settings_)) /
           static_cast<double>(value_count_);
  }

  /// A codec finds repeats only within a page, so the sample is compressed page by page.
  double paged_cost_of(encoding::ValueEncoder& encoder) const {
    double cost = 0;
    for (const SubBatch& rows : sample_) {
      encoder.put(rows.values);
      if (encoder.size() < settings_.text_page_bytes && &rows != &sample_.back()) continue;
      if (encoder.size() > 0) cost += cost_of(encoder);
      encoder.clear();
    }
    return cost;
  }

  Trial best_direct() const {
    Trial best{format::Encoding::Plain, HUGE_VAL};
    for (const format::Encoding encoding : direct_encodings(leaf_, settings_)) {
      const auto encoder =
          encoding::make_encoder(encoding, leaf_.storage.type, leaf_.storage.width);
      const double cost = paged_cost_of(*encoder);
      // Earlier encodings are quicker to read, so a later one must win by a margin.
      if (cost < 0.98 * best.cost) best = {encoding, cost};
    }
    return best;
  }

  DistinctCounts count_distinct() {
    DistinctCounts counts;
    std::size_t seen = 0;
    std::uint32_t distinct = 0;
    for (const SubBatch& rows : sample_) {
      dictionary_.put(rows.values);
      for (const std::uint32_t code : dictionary_.last_codes()) {
        distinct = std::max(distinct, code + 1);
        if (++seen == value_count_ / 4) counts.quarter = distinct;
        if (seen == value_count_ / 2) counts.half = distinct;
      }
    }
    counts.all = distinct;
    return counts;
  }

  double dictionary_cost(double sampled, double distinct, double distinct_share) const {
    encoding::EncodedBytes entries;
    encoding::write_plain(dictionary_.entries(), entries.bytes);
    const double entry_cost = static_cast<double>(compressed_size(entries, settings_)) / sampled;
    const double widening = std::log2(distinct + 1) / std::log2(sampled + 1);
    return (cost_of(dictionary_) * widening) + (entry_cost * distinct_share);
  }

  const Leaf& leaf_;
  const Settings& settings_;
  std::span<const SubBatch> sample_;
  std::size_t value_count_ = 0;
  encoding::DictionaryEncoder dictionary_;
};

}  // namespace

std::vector<format::Encoding> direct_encodings(const Leaf& leaf, const Settings& settings) {
  using enum format::Encoding;
  if (!settings.may_use_modern_encodings) return {Plain};
  switch (leaf.storage.type) {
    case format::PhysicalType::Boolean: return {Plain, Rle};
    case format::PhysicalType::Int32:
    case format::PhysicalType::Int64: return {Plain, DeltaBinaryPacked, ByteStreamSplit};
    case format::PhysicalType::Float:
    case format::PhysicalType::Double: return {Plain, ByteStreamSplit};
    case format::PhysicalType::ByteArray: return {Plain, DeltaLengthByteArray, DeltaByteArray};
    // Few readers know the other encodings of fixed-length byte arrays.
    default: return {Plain};
  }
}

ChunkPlan plan_from_sample(const Leaf& leaf, const Settings& settings,
                           std::span<const SubBatch> sample, double growth) {
  if (leaf.encoding == format::Encoding::RleDictionary) return {.uses_dictionary = true};
  if (leaf.encoding) return {.encoding = *leaf.encoding};
  return SampleStudy(leaf, settings, sample).plan(growth);
}

}  // namespace lamella::internal::write
