#include "exchange/parsing/column_builder.h"

#include <cstring>
#include <limits>

#include "arrow/type_traits.h"
#include "base/calendar.h"
#include "base/fail.h"
#include "exchange/parsing/dates.h"
#include "exchange/parsing/spelling.h"
#include "kernels/bitmap.h"
#include "kernels/compare.h"

namespace lamella::internal::exchange {
namespace {

template <class T>
bool assign(const std::optional<T>& parsed, T& value) {
  if (parsed) value = *parsed;
  return parsed.has_value();
}

std::optional<Numeral> numeral_for(const ColumnPlan& plan, Cell cell) {
  std::optional<Numeral> numeral = parse_numeral(cell, plan.style);
  return numeral && numeral->is_code && !plan.is_given ? std::nullopt : numeral;
}

/// An integer or decimal, as a count of its smallest units.
std::optional<Int128> parse_scaled(const ColumnPlan& plan, Cell cell) {
  const Type& type = plan.field.type;
  const std::optional<Numeral> numeral = numeral_for(plan, cell);
  if (!numeral) return {};
  const bool would_widen = is_decimal(type.id) ? -numeral->exponent > type.scale
                                               : numeral->form != Numeral::Form::Integer;
  if (would_widen && !plan.is_given) return {};
  const int digits = numeral->count == 0 ? 0 : numeral->count + numeral->exponent + type.scale;
  if (is_decimal(type.id) && digits > type.precision) return {};
  return numeral->scaled(type.scale);
}

/// `Bits` is the unsigned type of the integer's width.
template <class Bits>
bool parse_integer(const ColumnPlan& plan, Cell cell, Bits& value) {
  constexpr Int128 kCount = Int128{std::numeric_limits<Bits>::max()} + 1;
  const Int128 least = is_signed_integer(plan.field.type.id) ? -kCount / 2 : 0;
  std::int64_t plain = 0;
  const std::optional<Int128> whole =
      parse_plain_integer(cell, plain) ? plain : parse_scaled(plan, cell);
  if (!whole || *whole < least || *whole >= least + kCount) return false;
  value = static_cast<Bits>(*whole);
  return true;
}

[[gnu::always_inline]] inline bool parse_int64(const ColumnPlan& plan, Cell cell,
                                               std::int64_t& value) {
  if (parse_plain_integer(cell, value)) [[likely]]
    return true;
  std::uint64_t bits = 0;
  const bool fits = parse_integer(plan, cell, bits);
  value = static_cast<std::int64_t>(bits);
  return fits;
}

bool may_round(const ColumnPlan& plan, const Numeral& numeral) {
  return plan.is_given && (!plan.is_stored || numeral.form != Numeral::Form::Integer);
}

bool parse_unusual_double(const ColumnPlan& plan, Cell cell, double& value) {
  const std::optional<Numeral> numeral = numeral_for(plan, cell);
  return numeral &&
         assign(may_round(plan, *numeral) ? numeral->to_double() : numeral->to_exact_double(),
                value);
}

[[gnu::always_inline]] inline bool parse_double(const ColumnPlan& plan, Cell cell, double& value) {
  PlainNumber number;
  return (parse_plain_number(cell, plan.style.point, number) &&
          quick_exact_double(number, value)) ||
         parse_unusual_double(plan, cell, value);
}

bool parse_float(const ColumnPlan& plan, Cell cell, float& value) {
  const std::optional<Numeral> numeral = numeral_for(plan, cell);
  return numeral && assign(numeral->to_float(), value) &&
         (may_round(plan, *numeral) || numeral->to_exact_double() == static_cast<double>(value));
}

bool parse_decimal(const ColumnPlan& plan, Cell cell, Int128& value) {
  return assign(parse_scaled(plan, cell), value);
}

bool parse_truth(const ColumnPlan& plan, Cell cell, std::uint8_t& value) {
  std::optional<bool> truth = parse_boolean(cell);
  if (!truth && plan.is_given) {
    if (cell == "1" || is_word(cell, "t") || is_word(cell, "y") || is_word(cell, "yes"))
      truth = true;
    if (cell == "0" || is_word(cell, "f") || is_word(cell, "n") || is_word(cell, "no"))
      truth = false;
  }
  value = truth == true ? 1 : 0;
  return truth.has_value();
}

std::optional<Moment> moment_for(const ColumnPlan& plan, Cell cell) {
  const std::size_t mark = plan.order ? date_mark_of(cell) : kDateMarks.size();
  const bool is_ordered = mark >= kDateMarks.size() || ((plan.ordered_marks >> mark) & 1) != 0;
  const std::optional<Moment> moment = parse_moment(cell, is_ordered ? plan.order : std::nullopt);
  return moment && moment->has_short_year && !plan.allows_short_years ? std::nullopt : moment;
}

bool parse_date(const ColumnPlan& plan, Cell cell, std::int32_t& days) {
  if (cell.size() == 10 && parse_iso_date(cell.data(), days)) [[likely]]
    return true;
  const std::optional<Moment> moment = moment_for(plan, cell);
  if (!moment || moment->has_zone || (moment->has_time && !plan.is_given)) return false;
  days = static_cast<std::int32_t>(moment->seconds / kSecondsPerDay);
  return moment->seconds % kSecondsPerDay == 0 && moment->nanos == 0;
}

bool parse_timestamp(const ColumnPlan& plan, Cell cell, std::int64_t& ticks) {
  const Type& type = plan.field.type;
  const std::optional<Moment> moment = moment_for(plan, cell);
  if (!moment) return false;
  // A time without a zone is taken as UTC's.
  const bool may_differ = plan.is_stored ? type.timezone == "UTC" : plan.is_given;
  if (moment->has_zone == type.timezone.empty() && !may_differ) return false;
  return assign(moment->ticks(type.unit), ticks);
}

bool parse_time(const ColumnPlan& plan, Cell cell, std::int64_t& ticks) {
  const std::optional<Moment> time = parse_time_of_day(cell, !plan.is_given);
  return time && assign(time->ticks(plan.field.type.unit), ticks);
}

bool parse_short_time(const ColumnPlan& plan, Cell cell, std::int32_t& ticks) {
  std::int64_t wide = 0;
  const bool fits = parse_time(plan, cell, wide);
  ticks = static_cast<std::int32_t>(wide);
  return fits;
}

bool parse_nothing(const ColumnPlan& /*plan*/, Cell /*cell*/, std::uint8_t& /*value*/) {
  return false;
}

}  // namespace

ArrayData NullMarks::finish(std::shared_ptr<const Type> type, std::size_t length) const {
  ArrayData data{.type = std::move(type), .length = length, .null_count = rows_.size()};
  if (rows_.empty() || data.type->id == TypeId::Null) return data;
  MutableBuffer bits(8 * kernels::words_for(length));
  kernels::append_bits(bits.as<std::uint64_t>(), 0, true, length);
  for (const std::uint32_t row : rows_) bits.data()[row / 8] &= ~(1U << (row % 8));
  data.validity = std::move(bits).freeze();
  return data;
}

ColumnBuilder::ColumnBuilder(const ColumnPlan& plan, std::size_t expected_rows, bool empty_is_null)
    : plan_(plan), expected_rows_(expected_rows), empty_is_null_(empty_is_null) {
  const bool is_text = plan.field.type.id == TypeId::String;
  values_.reserve((expected_rows + 1) * (is_text ? 4 : slot_width(plan.field.type)));
  if (is_text) *values_.extend<std::int32_t>(1) = 0;
  if (is_variant_type(plan.field.type)) variants_ = std::make_unique<variant::ArrayBuilder>();
}

template <class T, bool (*kParse)(const ColumnPlan&, Cell, T&)>
std::size_t ColumnBuilder::append_values(std::span<const Cell> cells) {
  T* out = values_.extend<T>(cells.size());
  for (std::size_t i = 0; i < cells.size(); ++i) {
    const Cell cell = cells[i];
    if (!cell.empty()) [[likely]] {
      if (!kParse(plan_, cell, out[i])) return i;
    } else {
      if (cell.data() != nullptr && !empty_is_null_) return i;
      out[i] = T{};
      nulls_.mark(length_ + i);
    }
  }
  length_ += cells.size();
  return cells.size();
}

std::size_t ColumnBuilder::append_text(std::span<const Cell> cells) {
  std::size_t bytes = 0;
  for (const Cell cell : cells) bytes += cell.size();
  std::size_t end = heap_.size();
  if (end + bytes > INT32_MAX) fail<LimitExceeded>("a row holds more than 2 GiB of text");
  if (length_ == 0 && expected_rows_ > cells.size()) {
    constexpr std::size_t kLargestGuess = std::size_t{4} << 20;
    heap_.reserve(std::min(kLargestGuess, (bytes + (bytes / 8)) * expected_rows_ / cells.size()));
  }
  heap_.extend(bytes);
  std::uint8_t* heap = heap_.data();
  auto* offsets = values_.extend<std::int32_t>(cells.size());
  for (std::size_t i = 0; i < cells.size(); ++i) {
    const Cell cell = cells[i];
    if (cell.data() == nullptr) {
      nulls_.mark(length_ + i);
    } else if (cell.size() <= kPadding / 2) {
      std::memcpy(heap + end, cell.data(), kPadding / 2);
    } else {
      std::memcpy(heap + end, cell.data(), cell.size());
    }
    end += cell.size();
    offsets[i] = static_cast<std::int32_t>(end);
  }
  length_ += cells.size();
  return cells.size();
}

void ColumnBuilder::append_variant(const text::JsonToken& value) {
  if (value.kind == text::JsonToken::Kind::Null) return variants_->add_null();
  text::encode_json(value, *variants_);
  variants_->end_row();
}

std::size_t ColumnBuilder::append_json(std::span<const Cell> cells) {
  std::optional<text::JsonTokenizer> tokenizer;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    if (cells[i].empty()) {
      variants_->add_null();
      continue;
    }
    if (!tokenizer) tokenizer.emplace();
    try {
      append_variant(tokenizer->tokenize_value(cells[i]));
    } catch (const CorruptData&) {
      return i;
    }
  }
  return cells.size();
}

std::size_t ColumnBuilder::append(std::span<const Cell> cells) {
  using std::int64_t, std::uint16_t, std::uint32_t, std::uint64_t, std::uint8_t;
  if (cells.empty()) return 0;
  switch (plan_.field.type.id) {
    case TypeId::String: return append_text(cells);
    case TypeId::Struct: return append_json(cells);
    case TypeId::Boolean: return append_values<uint8_t, parse_truth>(cells);
    case TypeId::Int8:
    case TypeId::UInt8: return append_values<uint8_t, parse_integer>(cells);
    case TypeId::Int16:
    case TypeId::UInt16: return append_values<uint16_t, parse_integer>(cells);
    case TypeId::Int32:
    case TypeId::UInt32: return append_values<uint32_t, parse_integer>(cells);
    case TypeId::UInt64: return append_values<uint64_t, parse_integer>(cells);
    case TypeId::Int64: return append_values<int64_t, parse_int64>(cells);
    case TypeId::Float32: return append_values<float, parse_float>(cells);
    case TypeId::Float64: return append_values<double, parse_double>(cells);
    case TypeId::Decimal128: return append_values<Int128, parse_decimal>(cells);
    case TypeId::Date32: return append_values<std::int32_t, parse_date>(cells);
    case TypeId::Timestamp: return append_values<int64_t, parse_timestamp>(cells);
    case TypeId::Time32: return append_values<std::int32_t, parse_short_time>(cells);
    case TypeId::Time64: return append_values<int64_t, parse_time>(cells);
    default: return append_values<uint8_t, parse_nothing>(cells);
  }
}

Array ColumnBuilder::finish(std::shared_ptr<const Type> type) && {
  if (variants_) return std::move(*variants_).finish();
  const TypeId id = type->id;
  ArrayData data = nulls_.finish(std::move(type), length_);
  if (id == TypeId::Boolean) {
    MutableBuffer bits(8 * kernels::words_for(length_));
    kernels::in_range(values_.data(), 1, length_, 1, 1, bits.as<std::uint64_t>());
    values_ = std::move(bits);
  }
  if (id != TypeId::Null) data.values = std::move(values_).freeze();
  if (id == TypeId::String) data.heaps.push_back(std::move(heap_).freeze());
  return make_array(std::move(data));
}

}  // namespace lamella::internal::exchange
