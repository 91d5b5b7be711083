// Reading parts of JSON text, and writing any value as JSON.
#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/ascii.h"
#include "expr/bound/array_call.h"
#include "expr/bound/constant.h"
#include "expr/functions/functions.h"
#include "expr/functions/variant.h"
#include "expr/vector/arrays.h"
#include "format/carried_annotation.h"
#include "text/json_tokens.h"
#include "text/value_writer.h"
#include "variant/type.h"

namespace lamella::internal::expr {
namespace {

using text::JsonToken;

/// A step into an object by `key`, or into an array by `index`, which counts from 0 or from -1 at
/// the end. A step of a JSON Pointer may be either.
struct JsonStep {
  std::optional<std::string> key{};
  std::optional<std::int64_t> index{};
};

using JsonPath = std::vector<JsonStep>;

std::optional<std::int64_t> json_index(std::string_view digits) {
  const std::optional<std::uint64_t> index = parse_unsigned(digits);
  return index ? std::optional<std::int64_t>(std::min<std::uint64_t>(*index, INT64_MAX))
               : std::nullopt;
}

/// Parses RFC 6901's `/a/0`.
JsonPath parse_json_pointer(std::string_view text) {
  JsonPath path;
  while (!text.empty()) {
    const std::string_view part = text.substr(1, text.find('/', 1) - 1);
    text.remove_prefix(1 + part.size());
    std::string key;
    for (std::size_t i = 0; i < part.size(); ++i) {
      const bool is_escape = part.substr(i).starts_with("~0") || part.substr(i).starts_with("~1");
      key += is_escape && part[i + 1] == '1' ? '/' : part[i];
      if (is_escape) ++i;
    }
    path.push_back({std::move(key), json_index(part)});
  }
  return path;
}

/// Parses what follows the dollar of `$.a."b.c"[0][#-1]`. The result is empty if that is malformed
/// or has a wildcard.
std::optional<JsonPath> parse_dollar_path(std::string_view text) {
  JsonPath path;
  while (!text.empty()) {
    if (text.starts_with(".\"")) {
      const std::size_t close = text.find('"', 2);
      if (close == std::string_view::npos) return std::nullopt;
      path.push_back({.key = std::string(text.substr(2, close - 2))});
      text.remove_prefix(close + 1);
    } else if (text.starts_with('.')) {
      const std::string_view key = text.substr(1, text.find_first_of(".[", 1) - 1);
      if (key.empty() || key.starts_with('*')) return std::nullopt;
      path.push_back({.key = std::string(key)});
      text.remove_prefix(1 + key.size());
    } else {
      const std::size_t close = text.find(']');
      if (!text.starts_with('[') || close == std::string_view::npos) return std::nullopt;
      const bool is_from_end = text.starts_with("[#-") || text.starts_with("[-");
      const std::size_t start = is_from_end ? text.find('-') + 1 : 1;
      const std::optional<std::int64_t> index = json_index(text.substr(start, close - start));
      if (!index) return std::nullopt;
      path.push_back({.index = is_from_end ? -*index : *index});
      text.remove_prefix(close + 1);
    }
  }
  return path;
}

std::optional<JsonPath> parse_json_key(std::string_view text) {
  return JsonPath{{.key = std::string(text)}};
}

std::optional<JsonPath> parse_json_path(std::string_view text) {
  if (text.starts_with('$')) return parse_dollar_path(text.substr(1));
  if (text.empty() || text.starts_with('/')) return parse_json_pointer(text);
  return parse_json_key(text);
}

/// Returns null if the value has no such part. Of members that share a name, the first counts.
const JsonToken* step_into(const JsonToken& value, const JsonStep& step) {
  const bool is_object = value.kind == JsonToken::Kind::Object;
  if (is_object ? !step.key : !step.index) return nullptr;
  std::int64_t index = step.index.value_or(0);
  if (index < 0) {
    for (const JsonToken* inner = &value + 1; inner != value.next(); inner = inner->next()) ++index;
  }
  for (const JsonToken* inner = &value + 1; inner != value.next(); inner = inner->next()) {
    if (is_object ? inner->key == *step.key : index-- == 0) return inner;
  }
  return nullptr;
}

constexpr std::string_view kBadJsonPath =
    "expected a JSON path without wildcards, such as '$.a[0]', '/a/0' or 'a'";

/// Reads the text that says which part is wanted. The result is empty if that is malformed.
using JsonPathParser = std::optional<JsonPath> (*)(std::string_view text);

/// With `as_text`, a string loses its quotes and JSON's null becomes SQL's.
Vector extract_json(Call& call, const std::optional<JsonPath>& fixed, JsonPathParser parse,
                    bool as_text) {
  const bool is_index = call.expr.operand(1).id() != TypeId::String;
  text::JsonTokenizer tokenizer;
  TextBuilder results(call.size());
  TextBuffer part;
  std::optional<JsonPath> path = fixed;
  call.rows.for_each([&](std::size_t row) {
    if (!fixed) {
      path = is_index ? JsonPath{{.index = call[1].as<std::int64_t>()[row]}}
                      : parse(call[1].text(row));
      if (!path) return call.reject(row, kBadJsonPath);
    }
    const JsonToken* value = nullptr;
    try {
      value = &tokenizer.tokenize_value(call[0].text(row));
    } catch (const CorruptData& error) {
      return call.reject(row, error.reason());
    }
    for (const JsonStep& step : *path) value = value != nullptr ? step_into(*value, step) : nullptr;
    if (value == nullptr || (as_text && value->kind == JsonToken::Kind::Null)) {
      return call.rows.remove(row);
    }
    if (as_text && value->kind == JsonToken::Kind::String) return results.set(row, value->text);
    part.clear();
    text::put_json(*value, part);
    results.set(row, part.text());
  });
  return std::move(results).finish();
}

/// `where` is a string or an Int64.
BoundPtr json_extraction(const sql::ExprNode& source, const BoundPtr& json, const BoundPtr& where,
                         JsonPathParser parse, bool as_text) {
  std::optional<JsonPath> fixed;
  if (const std::optional<std::int64_t> index = constant_integer(*where)) {
    fixed = JsonPath{{.index = index}};
  } else if (where->constant && !where->is_always_null()) {
    fixed = parse(std::get<std::string>(where->constant->variant()));
    if (!fixed) sql::fail_at(source.operands.back()->location, "{}", kBadJsonPath);
  }
  return make_call(
      source, as_text ? Field{.type = {.id = TypeId::String}} : json_field(), {json, where},
      [fixed, parse, as_text](Call& call) { return extract_json(call, fixed, parse, as_text); },
      Failure::Throws);
}

template <bool kAsText>
BoundPtr bind_json_extract(const Site& site) {
  const BoundPtr where = is_integer(site[1]->id()) ? site.integer(1) : site.text(1);
  const BoundPtr json = is_variant(*site[0]) ? variant_as_json(site.node, site[0]) : site.text(0);
  return json_extraction(site.node, json, where, parse_json_path, kAsText);
}

BoundPtr bind_to_json(const Site& site) {
  if (is_json(*site[0])) return site[0];
  if (is_variant(*site[0])) return variant_as_json(site.node, site[0]);
  const auto body = [](const BoundExpr& self, const Frame& frame) {
    const Array values = run_as_array(self.operand(), frame);
    // The array's own type has its layout, but need not say which of its fields are Variants.
    Field field = self.operand().field;
    if (!variant::holds_variant(field.type.children)) field.type = values.type();
    const text::ValueWriter writer(field, values);
    const Mask rows = frame.wanted & validity(values);
    TextBuilder results(frame.size());
    TextBuffer json;
    rows.for_each([&](std::size_t row) {
      json.clear();
      writer.put_json(row, json);
      results.set(row, json.text());
    });
    Vector texts = std::move(results).finish();
    texts.valid = rows;
    return texts;
  };
  return make_bound({.source = site.node.shared_from_this(),
                     .field = json_field(),
                     .operands = {site[0]},
                     .body = body});
}

constexpr auto kJsonFunctions = std::to_array<Function>({
    of_nested("->", 2, bind_json_extract<false>),
    of_nested("->>", 2, bind_json_extract<true>),
    of_nested("json_extract", 2, bind_json_extract<false>),
    of_nested("json_extract_string", 2, bind_json_extract<true>),
    of_nested("to_json", 1, bind_to_json),
});

}  // namespace

std::span<const Function> json_functions() { return kJsonFunctions; }

Field json_field() {
  return {.type = {.id = TypeId::String},
          .metadata = {{std::string(format::kAnnotationKey), std::string(format::kComputedJson)}}};
}

bool is_json(const BoundExpr& value) { return format::is_json(value.field); }

BoundPtr checked_json(const sql::ExprNode& source, const BoundPtr& text, Failure failure) {
  const auto check = [](Call& call) {
    text::JsonTokenizer tokenizer;
    call.rows.for_each([&](std::size_t row) {
      try {
        tokenizer.tokenize_value(call[0].text(row));
      } catch (const CorruptData& error) {
        call.reject(row, error.reason());
      }
    });
    return call[0];
  };
  return make_call(source, json_field(), {text}, check, failure);
}

BoundPtr cast_to_json(const sql::ExprNode& source, const BoundPtr& value, Failure failure) {
  if (value->id() == TypeId::Null) return make_constant(source, Value(), json_field());
  if (value->id() == TypeId::String) return checked_json(source, value, failure);
  return bind_to_json({source, {value}});
}

BoundPtr json_as_text(const sql::ExprNode& source, const BoundPtr& json) {
  return json_extraction(source, json, bind_literal(*sql::make_literal("$")), parse_json_path,
                         true);
}

BoundPtr json_part(const sql::ExprNode& source, const BoundPtr& json, const BoundPtr& key) {
  return json_extraction(source, json, key, parse_json_key, false);
}

}  // namespace lamella::internal::expr
