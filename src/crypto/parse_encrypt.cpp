// The `encrypt` option as text. No message repeats a value, which might be a key in place of an id.
#include <algorithm>
#include <array>

#include "base/fail.h"
#include "base/json_value.h"
#include "lamella/encryption.h"

namespace lamella {
namespace {

constexpr auto kAlgorithmNames = std::to_array<std::string_view>({"AES_GCM_V1", "AES_GCM_CTR_V1"});
constexpr auto kWrappingNames =
    std::to_array<std::string_view>({"auto", "none", "single", "double"});

[[noreturn]] void reject_member(std::string_view name, const char* expected) {
  fail<InvalidArgument>("in encrypt, {} must be {}", name, expected);
}

const std::string& text_of(const JsonValue& member, std::string_view name) {
  if (!member.is_string()) reject_member(name, "a string");
  return member.text;
}

bool switch_of(const JsonValue& member) {
  if (member.is_string() || (member.text != "true" && member.text != "false"))
    reject_member(member.key, "true or false");
  return member.text == "true";
}

template <class Enum>
Enum choice_of(const JsonValue& member, const auto& names, const char* expected) {
  const auto found = std::ranges::find(names, member.text);
  if (found == names.end()) reject_member(member.key, expected);
  return static_cast<Enum>(found - names.begin());
}

void set_member(const JsonValue& member, Encryption& out) {
  const std::string& name = member.key;
  if (name == "footer") {
    out.footer = text_of(member, name);
  } else if (name == "columns") {
    if (member.kind != JsonValue::Kind::Object ||
        !std::ranges::all_of(member.items, &JsonValue::is_string)) {
      reject_member(name, R"(key ids by column name, as in {"fare": "money"})");
    }
    for (const JsonValue& column : member.items) out.columns[column.key] = column.text;
  } else if (name == "algorithm") {
    out.algorithm =
        choice_of<EncryptionAlgorithm>(member, kAlgorithmNames, "AES_GCM_V1 or AES_GCM_CTR_V1");
  } else if (name == "plaintext_footer") {
    out.plaintext_footer = switch_of(member);
  } else if (name == "aad_prefix") {
    out.aad_prefix = text_of(member, name);
  } else if (name == "store_aad_prefix") {
    out.store_aad_prefix = switch_of(member);
  } else if (name == "wrapping") {
    out.wrapping = choice_of<KeyWrapping>(member, kWrappingNames, "auto, none, single or double");
  } else {
    reject_member("each name",
                  "footer, columns, algorithm, plaintext_footer, aad_prefix, store_aad_prefix or "
                  "wrapping");
  }
}

}  // namespace

Encrypt parse_encrypt(std::string_view text) {
  if (text == "none") return Plaintext();
  if (!text.empty() && text.find('{') == std::string_view::npos)
    return Encryption{.footer = std::string(text)};
  const std::optional<JsonValue> object = JsonValue::parse_object(text);
  if (!object) fail<InvalidArgument>("encrypt must be none, the id of a key, or a JSON object");
  if (object->find("footer") == nullptr) reject_member("footer", "given: the id of its key");
  Encryption encryption;
  for (const JsonValue& member : object->items) set_member(member, encryption);
  return encryption;
}

std::string_view to_string(EncryptionAlgorithm algorithm) {
  return kAlgorithmNames.at(static_cast<std::size_t>(algorithm));
}

std::string_view to_string(KeyWrapping wrapping) {
  return kWrappingNames.at(static_cast<std::size_t>(wrapping));
}

}  // namespace lamella
