#include "exchange/parsing/plan.h"

#include "arrow/type_traits.h"
#include "base/fail.h"
#include "exchange/parsing/spelling.h"
#include "format/carried_annotation.h"
#include "lamella/text.h"
#include "sql/sql_type.h"
#include "text/unicode.h"
#include "variant/type.h"

namespace lamella::internal::exchange {
namespace {

[[noreturn]] void fail_citing(const Witness& witness, const std::string& column,
                              std::string_view complaint) {
  Unsettled error(
      fmt::format("line {}: {} {}", witness.line, quoted_value(witness.text), complaint));
  error.set_file(witness.file);
  error.set_column(column);
  throw Unsettled(error);
}

bool has(std::uint16_t bits, std::uint16_t wanted) { return (bits & wanted) == wanted; }

/// The type that holds every number unchanged, or else text.
Type number_type(const Evidence::Numbers& numbers) {
  const auto lacks = [&](Trait trait) { return !has(numbers.traits, trait); };
  if (!lacks(kCode)) return {.id = TypeId::String};
  if (lacks(kFraction) && lacks(kNotInt64)) return {.id = TypeId::Int64};
  if (lacks(kFraction) && lacks(kNotUInt64)) return {.id = TypeId::UInt64};
  if (!lacks(kFraction) && lacks(kNotDouble)) return {.id = TypeId::Float64};
  if (lacks(kNotFinite) && numbers.whole_digits + numbers.scale <= Numeral::kMaxDecimalDigits) {
    return {
        .id = TypeId::Decimal128, .precision = Numeral::kMaxDecimalDigits, .scale = numbers.scale};
  }
  return {.id = TypeId::String};
}

TimeUnit unit_for(std::uint16_t traits) {
  return has(traits, kNotMicros) ? TimeUnit::Nano : TimeUnit::Micro;
}

Type moment_type(std::uint16_t traits) {
  if (has(traits, kZone | kNoZone) || has(traits, kNotMicros | kNotNanos)) {
    return {.id = TypeId::String};
  }
  if (!has(traits, kTime)) return {.id = TypeId::Date32};
  return {.id = TypeId::Timestamp,
          .unit = unit_for(traits),
          .timezone = has(traits, kZone) ? "UTC" : ""};
}

std::string name_of_type(const Type& type) {
  return is_variant_type(type) ? "JSON for a Variant" : to_string(type);
}

std::string cannot_be_read(const ColumnPlan& plan) {
  return fmt::format("cannot be read as {}, which {}", name_of_type(plan.field.type),
                     plan.is_stored ? "is its type in the dataset" : "--type gives");
}

/// Returns the readings of which every value of a given type needs one, or 0 if it needs none.
std::uint16_t readings_for(const Type& type) {
  if (is_integer(type.id) || is_floating(type.id) || is_decimal(type.id)) return kNumber;
  return type.id == TypeId::Date32 || type.id == TypeId::Timestamp ? std::uint16_t{kDate} : 0;
}

/// Whether the text is a number with a currency, a percent sign or a short unit.
bool is_amount(std::string_view text) {
  constexpr std::size_t kLongestUnit = 3;
  if (text.ends_with(')') && take(text, "(")) text.remove_suffix(1);
  take(text, "-");
  const std::size_t size = text.size();
  for (const std::string_view currency : {"$", "€", "£", "¥"}) {
    if (!take(text, currency) && text.ends_with(currency)) text.remove_suffix(currency.size());
  }
  const std::size_t space = text.rfind(' ');
  if (text.ends_with('%')) {
    text.remove_suffix(1);
  } else if (space != std::string_view::npos && text.size() - space <= kLongestUnit + 1 &&
             !is_digit(text.back())) {
    text = text.substr(0, space);
  }
  return text.size() < size &&
         (parse_numeral(trimmed(text), {'.', true}) || parse_numeral(trimmed(text), {',', true}));
}

class Planner {
 public:
  Planner(const InputOptions& options, bool is_open_ended)
      : options_(options), is_open_ended_(is_open_ended) {}

  TablePlan plan(const Shape& table, const StoredTypes& stored) && {
    for (const Shape& shape : table.children) {
      column_ = shape.name;
      const std::optional<Type> given = given_type(shape.name, options_);
      if (shape.is_filler && !shape.evidence.first && !options_.types.contains(column_)) continue;
      result_.columns.push_back(given ? plan_given(shape, *given, /*is_stored=*/false)
                                      : plan_column(shape, find_type(stored, shape.name)));
    }
    return std::move(result_);
  }

 private:
  char choose_point(const Evidence& evidence) const {
    if (evidence.ambiguous) {
      fail_citing(evidence.ambiguous, column_,
                  "could have decimals or thousands; give the decimal mark as --decimal . or "
                  "--decimal ,");
    }
    if (!has(evidence.readings, kNumber)) return has(evidence.readings, kCommaNumber) ? ',' : '.';
    return options_.decimal.value_or('.');
  }

  void choose_order(const Evidence& evidence, ColumnPlan& plan) const {
    plan.order = options_.date_order;
    if (plan.order) return;
    plan.ordered_marks = 0;
    for (std::size_t mark = 0; mark < evidence.dates.size(); ++mark) {
      const auto& [readings, ambiguous] = evidence.dates[mark];
      if (ambiguous) {
        fail_citing(
            ambiguous, column_,
            "could have the day or the month first; give --date-order dmy or --date-order mdy");
      }
      if (readings == kDate) continue;
      plan.order = readings == kDayFirst ? DateOrder::Dmy : DateOrder::Mdy;
      plan.ordered_marks |= 1U << mark;
    }
  }

  ColumnPlan start_plan(const Shape& shape, const Type& type) const {
    return {.field = Field{shape.name, type},
            .allows_short_years = options_.date_order.has_value()};
  }

  /// `stored` is the column's type in the dataset, or null.
  ColumnPlan plan_column(const Shape& shape, const Type* stored) {
    if (stored == nullptr) return infer(shape);
    if (const std::optional<Type> type = parsed_type(*stored)) {
      return plan_given(shape, *type, /*is_stored=*/true);
    }
    ColumnPlan plan = start_plan(shape, {});
    if (!shape.evidence.first) return plan;
    const bool is_list = is_list_like(stored->id) && stored->id != TypeId::Map;
    if (shape.evidence.readings == kList && is_list) {
      infer_children(shape, {{"", stored->children[0].type}}, plan);
    } else if (shape.evidence.readings == kObject && stored->id == TypeId::Struct) {
      Shape whole = shape;
      for (const Field& field : stored->children) whole.child(field.name);
      infer_children(whole, types_by_name(stored->children), plan);
    } else {
      return infer(shape);
    }
    return plan;
  }

  ColumnPlan plan_given(const Shape& shape, const Type& type, bool is_stored) const {
    const Evidence& evidence = shape.evidence;
    ColumnPlan plan = start_plan(shape, type);
    plan.is_given = true;
    plan.is_stored = is_stored;
    if (is_variant_type(type)) plan.field.metadata = variant::unshredded_field().metadata;
    const std::uint16_t needed = readings_for(type);
    if (needed == 0) return plan;
    if ((evidence.readings & needed) == 0) {
      const Witness& culprit = evidence.readings == 0 ? evidence.contradiction : evidence.first;
      fail_citing(culprit, column_, cannot_be_read(plan));
    }
    if (needed == kNumber) {
      plan.style = choose_style(evidence);
    } else if (has(evidence.traits, kShortYear) && !options_.date_order) {
      fail_citing(evidence.first, column_, "needs --date-order, as some years have two digits");
    } else {
      choose_order(evidence, plan);
    }
    return plan;
  }

  NumberStyle choose_style(const Evidence& evidence) const {
    NumberStyle style = widest_style(choose_point(evidence), options_);
    style.allows_groups = options_.decimal || has(numbers_of(evidence, style).traits, kGrouped);
    return style;
  }

  static const Evidence::Numbers& numbers_of(const Evidence& evidence, NumberStyle style) {
    return evidence.numbers[style.point == '.' ? 0 : 1];
  }

  ColumnPlan infer(const Shape& shape) {
    const Evidence& evidence = shape.evidence;
    ColumnPlan plan = start_plan(shape, {.id = TypeId::String});
    Type& type = plan.field.type;
    if (!evidence.first) {
      if (!is_open_ended_ && !has(evidence.traits, kEmptyText)) type = {};
      result_.is_provisional |= type.id == TypeId::String;
    } else if (evidence.readings == kObject || evidence.readings == kList) {
      infer_children(shape, {}, plan);
    } else if (evidence.readings == kBoolean) {
      type = {.id = TypeId::Boolean};
    } else if (evidence.readings == kTimeOfDay) {
      type = {.id = TypeId::Time64, .unit = unit_for(evidence.traits)};
    } else if ((evidence.readings & kNumber) != 0) {
      infer_number(evidence, plan);
    } else if ((evidence.readings & kDate) != 0) {
      infer_moment(evidence, plan);
    } else {
      explain_text(evidence);
    }
    return plan;
  }

  void explain_text(const Evidence& evidence) {
    if (evidence.typed_count > evidence.stray_count && evidence.stray) {
      warn_of_text(evidence.stray, "is unlike its other values; if it means null, give --null");
    } else if (evidence.typed_count > evidence.stray_count && evidence.contradiction) {
      warn_of_text(evidence.contradiction, "is unlike its earlier values");
    } else if (is_amount(evidence.first.text)) {
      warn_of_text(evidence.first, "has a unit");
    }
  }

  void infer_number(const Evidence& evidence, ColumnPlan& plan) {
    const std::uint16_t traits = evidence.numbers[0].traits | evidence.numbers[1].traits;
    if (has(traits, kCode)) {
      if (!evidence.accounting) return;
      return warn_of_text(evidence.accounting, "may be a negative number; if so, give --type");
    }
    plan.style = choose_style(evidence);
    const Evidence::Numbers& numbers = numbers_of(evidence, plan.style);
    plan.field.type = number_type(numbers);
    if (plan.field.type.id == TypeId::String) {
      warn_of_text(evidence.first, "and the rest fit no number type unchanged; --type can round");
    } else if (has(numbers.traits, kGrouped) && !has(numbers.traits, kFraction) &&
               !options_.decimal) {
      result_.warnings.push_back(fmt::format(
          "{}: column \"{}\" has groups of digits, which were read as thousands; give --decimal {} "
          "if "
          "they are, or else --type {}=text",
          evidence.first.file, printable(column_), plan.style.point, printable(column_)));
    } else if (const Witness& code = evidence.bare_exponent; code && numbers.scale == 0) {
      result_.warnings.push_back(fmt::format(
          "{}: column \"{}\": {} on line {} was read as a number; if it is a code, give --type "
          "{}=text",
          code.file, printable(column_), quoted_value(code.text), code.line, printable(column_)));
    }
  }

  void infer_moment(const Evidence& evidence, ColumnPlan& plan) {
    if (has(evidence.traits, kShortYear) && !options_.date_order) {
      return warn_of_text(evidence.first,
                          "and the rest may be dates, but some years have two digits; give "
                          "--date-order dmy, mdy or ymd");
    }
    plan.field.type = moment_type(evidence.traits);
    if (plan.field.type.id == TypeId::String) {
      return warn_of_text(evidence.first,
                          "and the rest fit no one timestamp type, as when only some have a zone");
    }
    choose_order(evidence, plan);
  }

  void infer_children(const Shape& shape, const StoredTypes& stored, ColumnPlan& plan) {
    const bool is_list = shape.evidence.readings == kList;
    plan.field.type = {.id = is_list ? TypeId::List : TypeId::Struct};
    for (const Shape& child : shape.children) {
      plan.children.push_back(plan_column(child, find_type(stored, child.name)));
    }
    if (is_list) plan.children.front().field.name = "element";
    for (const ColumnPlan& child : plan.children) plan.field.type.children.push_back(child.field);
    // Parquet has no struct without fields, so it becomes the text {}.
    if (plan.children.empty()) {
      plan.field.type = {.id = TypeId::String};
      result_.is_provisional = true;
    }
  }

  void warn_of_text(const Witness& witness, std::string_view why) {
    result_.warnings.push_back(fmt::format("{}: column \"{}\" is text: {} on line {} {}",
                                           witness.file, printable(column_),
                                           quoted_value(witness.text), witness.line, why));
  }

  const InputOptions& options_;
  bool is_open_ended_;
  std::string column_;
  TablePlan result_;
};

}  // namespace

TablePlan plan_table(const Shape& table, const InputOptions& options, const StoredTypes& stored,
                     bool is_open_ended) {
  for (const auto& [name, type] : options.types) {
    if (!table.positions.contains(name)) {
      fail<Unsettled>("--type names \"{}\", which is no column of a text input", name);
    }
  }
  return Planner(options, is_open_ended).plan(table, stored);
}

std::optional<Type> given_type(const std::string& name, const InputOptions& options) {
  const auto found = options.types.find(name);
  if (found != options.types.end()) return parse_column_type(found->second);
  return options.all_text ? std::optional(Type{.id = TypeId::String}) : std::nullopt;
}

std::optional<Type> required_type(const std::string& name, const InputOptions& options,
                                  const StoredTypes& stored) {
  if (std::optional<Type> given = given_type(name, options)) return given;
  const Type* type = find_type(stored, name);
  return type != nullptr ? parsed_type(*type) : std::nullopt;
}

bool may_fit(std::string_view value, const Type& type, const InputOptions& options) {
  const std::uint16_t needed = readings_for(type);
  if (needed == 0) return true;
  const Block nowhere;
  Evidence evidence;
  evidence.observe(value, kAnyReading, options, {&nowhere, 0, {}});
  return (evidence.readings & needed) != 0;
}

std::string misfit_reason(const std::string& column, std::string_view value, const Type& type) {
  return fmt::format("{} in column \"{}\" cannot be read as {}", quoted_value(value), column,
                     name_of_type(type));
}

Type parse_column_type(const std::string& spelling) {
  sql::TokenStream tokens(spelling, {});
  const Field field = sql::parse_type(tokens);
  const Type& type = field.type;
  if (tokens.peek().kind != sql::Token::Kind::End) tokens.fail_expecting("the end of the type");
  if (type.id == TypeId::Decimal256 || type.id == TypeId::Binary ||
      type.id == TypeId::FixedBinary || format::is_json(field)) {
    fail<Unsupported>("--type: text cannot be read as {}", spelling);
  }
  return type;
}

void fail_for_mismatch(const ColumnPlan& plan, const std::string& column, std::string_view value,
                       std::uint64_t line) {
  const std::string type = to_string(plan.field.type);
  Unsettled error(
      plan.is_given
          ? fmt::format("line {}: {} {}", line, quoted_value(value), cannot_be_read(plan))
          : fmt::format("line {}: {} does not fit {}, the type of the earlier values; give a wider "
                        "one, such as --type {}=text",
                        line, quoted_value(value), type, column));
  error.set_column(column);
  throw Unsettled(error);
}

std::string quoted_value(std::string_view text) {
  constexpr std::size_t kShownWidth = 60;
  return '"' + text::clip(printable(text.substr(0, 8 * kShownWidth)), kShownWidth) + '"';
}

}  // namespace lamella::internal::exchange
