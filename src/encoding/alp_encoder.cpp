// Encodes ALP, whose layout alp.h describes. Any exponents give back the same values, since what
// does not survive them becomes an exception. Choosing them well only makes a vector smaller.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <optional>
#include <span>

#include "encoding/alp.h"
#include "encoding/value_encoder.h"
#include "kernels/min_max.h"
#include "kernels/pack_bits.h"

namespace lamella::internal::encoding {
namespace {

constexpr std::uint8_t kAlpLogVectorSize = 10;
constexpr std::size_t kAlpVectorSize = std::size_t{1} << kAlpLogVectorSize;

/// Finds the integers of values under one pair of exponents, and follows their range.
template <class T>
class AlpIntegers {
 public:
  using Integer = typename kernels::AlpScale<T>::Integer;
  using Delta = typename kernels::AlpScale<T>::Delta;

  explicit AlpIntegers(AlpExponents exponents)
      : multiplier_(AlpPowers<double>::kUp[exponents.exponent - exponents.factor]),
        scale_(exponents.scale<T>()) {}

  /// Returns the integer that decodes to the value's very bits, or nothing for an exception.
  std::optional<Integer> add(T value) {
    constexpr auto kLimit = static_cast<double>(Delta{1} << ((8 * sizeof(T)) - 1));
    const double scaled = value * multiplier_;
    const double rounded = scaled + std::copysign(0.5, scaled);  // the cast cuts towards zero
    if (!(std::abs(rounded) < kLimit)) return std::nullopt;
    // From 2^52 on, doubles are whole, and adding a half may reach the next one.
    const auto integer = static_cast<Integer>(std::abs(scaled) < 0x1p52 ? rounded : scaled);
    if (std::bit_cast<Delta>(scale_.value_of(integer)) != std::bit_cast<Delta>(value)) {
      return std::nullopt;
    }
    range_.min = std::min(range_.min, integer);
    range_.max = std::max(range_.max, integer);
    return integer;
  }

  Delta frame() const { return is_empty() ? 0 : static_cast<Delta>(range_.min); }
  unsigned bit_width() const {
    return is_empty() ? 0 : std::bit_width(static_cast<Delta>(range_.max) - frame());
  }

 private:
  bool is_empty() const { return range_.min > range_.max; }

  double multiplier_;
  kernels::AlpScale<T> scale_;
  kernels::Extremes<Integer> range_;
};

/// Chooses each vector's exponents. Neighbouring vectors tend to want the same, so all pairs are
/// tried only now and then, and the vectors in between choose among the best few of them.
template <class T>
class AlpChooser {
 public:
  AlpExponents choose(std::span<const T> values) {
    if (vectors_left_ != 0) {
      --vectors_left_;
      std::array<Trial, kShortlistSize> trials = shortlist_;
      try_all(trials, values, kSampleStep);
      // If the best has become much worse, the values have changed their kind.
      if (trials[0].bit_width <= shortlist_[0].bit_width + kToleratedWidth &&
          trials[0].bits <= shortlist_[0].bits + kToleratedBits) {
        return trials[0].exponents;
      }
    }
    search(values);
    vectors_left_ = kVectorsPerSearch;
    return shortlist_[0].exponents;
  }

 private:
  static constexpr std::size_t kShortlistSize = 5;
  static constexpr std::size_t kVectorsPerSearch = 64;
  /// A prime, so that a sample does not follow a pattern of round length.
  static constexpr std::size_t kSampleStep = 17;
  /// A needless decimal place takes over three bits.
  static constexpr unsigned kToleratedWidth = 2;
  /// A sample's share of exceptions varies by chance.
  static constexpr double kToleratedBits = 8;

  struct Trial {
    AlpExponents exponents{};
    unsigned bit_width = 0;
    /// The mean size of a value, exceptions included.
    double bits = 0;
  };

  /// Measures each trial on every `step`-th value, and sorts the trials, which keep their order
  /// where they tie. Short vectors are measured whole.
  static void try_all(std::span<Trial> trials, std::span<const T> values, std::size_t step) {
    if (values.size() < 8 * step) step = 1;
    for (Trial& trial : trials) {
      AlpIntegers<T> integers(trial.exponents);
      std::size_t exceptions = 0;
      for (std::size_t i = 0; i < values.size(); i += step) {
        exceptions += integers.add(values[i]) ? 0 : 1;
      }
      trial.bit_width = integers.bit_width();
      trial.bits =
          trial.bit_width + (8.0 * kAlpExceptionBytes<T> * static_cast<double>(exceptions) /
                             static_cast<double>(divide_up(values.size(), step)));
    }
    std::ranges::stable_sort(trials, {}, &Trial::bits);
  }

  void search(std::span<const T> values) {
    std::vector<Trial> trials;
    constexpr std::uint8_t kExponents = AlpPowers<T>::kDown.size();
    for (std::uint8_t exponent = 0; exponent < kExponents; ++exponent) {
      for (std::uint8_t factor = 0; factor <= exponent; ++factor) {
        trials.push_back({{exponent, factor}});
      }
    }
    try_all(trials, values, kSampleStep);
    // Many pairs tie on a sample, though some of them have far fewer exceptions than others.
    try_all(std::span(trials).first(3 * kShortlistSize), values, 1);
    std::copy_n(trials.begin(), kShortlistSize, shortlist_.begin());
  }

  std::array<Trial, kShortlistSize> shortlist_{};
  std::size_t vectors_left_ = 0;
};

template <class T>
void write_alp_vector(std::span<const T> values, AlpExponents exponents, MutableBuffer& out) {
  using Delta = typename AlpIntegers<T>::Delta;
  AlpIntegers<T> integers(exponents);
  std::array<Delta, kAlpVectorSize> deltas{};
  std::array<std::uint16_t, kAlpVectorSize> positions;
  std::uint16_t exception_count = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (const auto integer = integers.add(values[i])) {
      deltas[i] = static_cast<Delta>(*integer);
    } else {
      positions[exception_count++] = static_cast<std::uint16_t>(i);
    }
  }
  const std::span exceptions(positions.data(), exception_count);
  const Delta frame = integers.frame();
  for (std::size_t i = 0; i < values.size(); ++i) deltas[i] -= frame;
  for (const std::uint16_t position : exceptions) deltas[position] = 0;

  const unsigned bit_width = integers.bit_width();
  std::uint8_t* const header = out.extend(kAlpVectorHeaderBytes<T>);
  header[0] = exponents.exponent;
  header[1] = exponents.factor;
  store(header + 2, exception_count);
  store(header + 4, frame);
  header[4 + sizeof(T)] = static_cast<std::uint8_t>(bit_width);

  const std::size_t start = out.size();
  const std::size_t groups = divide_up(values.size(), 8);
  kernels::pack_bits(deltas.data(), bit_width, 8 * groups, out.extend(groups * bit_width));
  out.resize(start + divide_up(values.size() * bit_width, 8));
  for (const std::uint16_t position : exceptions) store(out.extend(2), position);
  for (const std::uint16_t position : exceptions) {
    std::memcpy(out.extend(sizeof(T)), &values[position], sizeof(T));
  }
}

template <class T>
class AlpEncoder final : public ValueEncoder {
 public:
  void put(const PhysicalValues& values) override {
    for (Bytes rest = values.data(); !rest.empty();) {
      const std::size_t taken = std::min(rest.size(), kVectorBytes - pending_.size());
      pending_.append(rest.first(taken));
      rest = rest.subspan(taken);
      if (pending_.size() < kVectorBytes) break;
      starts_.push_back(vectors_.size());
      write_alp_vector(pending(), chooser_.choose(pending()), vectors_);
      pending_.clear();
    }
  }

  std::size_t size() const override {
    return kAlpPageHeaderBytes + (4 * starts_.size()) + vectors_.size() + pending_.size();
  }

  void write(EncodedBytes& out) const override {
    const std::size_t value_count = (starts_.size() * kAlpVectorSize) + pending().size();
    out.bytes.append(std::array<std::uint8_t, 3>{0, 0, kAlpLogVectorSize});
    const auto write_number = [&](std::size_t number) {
      store(out.bytes.extend(4), static_cast<std::uint32_t>(number));
    };
    write_number(value_count);
    const std::size_t offset_bytes = 4 * divide_up(value_count, kAlpVectorSize);
    for (const std::size_t start : starts_) write_number(offset_bytes + start);
    if (!pending().empty()) write_number(offset_bytes + vectors_.size());
    out.bytes.append(vectors_.bytes());
    if (!pending().empty()) {
      write_alp_vector(pending(), AlpChooser<T>(chooser_).choose(pending()), out.bytes);
    }
  }

  void clear() override {
    starts_.clear();
    vectors_.clear();
    pending_.clear();
  }

 private:
  static constexpr std::size_t kVectorBytes = kAlpVectorSize * sizeof(T);

  std::span<const T> pending() const { return {pending_.as<T>(), pending_.size() / sizeof(T)}; }

  AlpChooser<T> chooser_;
  /// The full vectors, and where each starts among them.
  MutableBuffer vectors_;
  std::vector<std::size_t> starts_;
  /// The values that do not fill a vector yet.
  MutableBuffer pending_;
};

}  // namespace

std::unique_ptr<ValueEncoder> make_alp_encoder(std::size_t width) {
  if (width == sizeof(float)) return std::make_unique<AlpEncoder<float>>();
  return std::make_unique<AlpEncoder<double>>();
}

}  // namespace lamella::internal::encoding
