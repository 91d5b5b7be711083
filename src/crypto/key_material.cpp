#include "crypto/key_material.h"

#include "base/base64.h"
#include "base/fail.h"
#include "crypto/errors.h"

namespace lamella::internal::crypto {
namespace {

constexpr std::string_view kMaterialType = "PKMT1";
constexpr std::size_t kKekIdBytes = 16;

JsonValue json_switch(bool value) { return {.text = value ? "true" : "false"}; }

}  // namespace

std::optional<KeyMaterial> KeyMaterial::parse(std::string_view key_metadata) {
  std::optional<JsonValue> json = JsonValue::parse_object(key_metadata);
  if (!json || (*json)["keyMaterialType"].text != kMaterialType) return std::nullopt;
  return KeyMaterial(std::move(*json));
}

const std::string& KeyMaterial::member(const char* name) const {
  if (!json_[name].is_string()) fail<CorruptData>("the key material lacks its {}", name);
  return json_[name].text;
}

void KeyMaterial::resolve(const JsonValue& external) {
  const std::string name = key_id();
  std::optional<KeyMaterial> found = parse(external[name].text);
  if (!found || found->is_reference()) {
    fail<CorruptData>("the file of key material lacks the key {}", quoted_id(name));
  }
  found->json_.set("internalStorage", json_switch(false));
  found->json_.set("keyReference", JsonValue::string(name));
  *this = std::move(*found);
}

const std::string& KeyMaterial::key_id() const {
  return member(is_reference() ? "keyReference" : "masterKeyID");
}

KeyWrapping KeyMaterial::wrapping() const {
  return json_["doubleWrapping"].text == "false" ? KeyWrapping::Single : KeyWrapping::Double;
}

KeyPointer KeyMaterial::unwrap(const KeyStore& keys) const {
  if (wrapping() == KeyWrapping::Single) return keys.unwrap(member("wrappedDEK"), key_id());
  const std::optional<Buffer> kek_id = decode_base64(member("keyEncryptionKeyID"));
  const KeyPointer kek = keys.unwrap(member("wrappedKEK"), key_id());
  if (!kek) return nullptr;
  KeyPointer key = kek_id ? unwrap_locally(member("wrappedDEK"), *kek, kek_id->bytes()) : nullptr;
  if (key) return key;
  fail<NotAuthentic>("the master key {} is the wrong one, or the key material has been changed",
                     quoted_id(key_id()));
}

std::optional<KeyIssuer> KeyIssuer::find(const Keys& keys, const std::string& id,
                                         KeyWrapping wrapping, bool is_for_footer) {
  const KeyStore& store = *keys.store();
  KeyIssuer issuer;
  issuer.keys_ = keys;
  issuer.id_ = id;
  issuer.wrapping_ = wrapping;
  issuer.is_for_footer_ = is_for_footer;
  if (wrapping == KeyWrapping::None) {
    issuer.key_ = is_for_footer ? store.find_for_footer(id) : store.find(id);
    return issuer.key_ ? std::optional(std::move(issuer)) : std::nullopt;
  }
  if (!store.can_wrap(id)) return std::nullopt;
  if (wrapping == KeyWrapping::Double) {
    issuer.key_ = random_key();
    issuer.kek_id_ = random_bytes(kKekIdBytes);
    issuer.wrapped_kek_ = store.wrap(*issuer.key_, id);
  }
  return issuer;
}

DataKey KeyIssuer::issue() const {
  if (wrapping_ == KeyWrapping::None) return {key_, id_};
  const bool is_double = wrapping_ == KeyWrapping::Double;
  KeyPointer key = random_key();
  JsonValue json = JsonValue::object();
  const auto put = [&](const char* name, std::string_view text) {
    json.set(name, JsonValue::string(text));
  };
  put("keyMaterialType", kMaterialType);
  json.set("internalStorage", json_switch(true));
  json.set("isFooterKey", json_switch(is_for_footer_));
  if (is_for_footer_) {
    put("kmsInstanceID", "DEFAULT");
    put("kmsInstanceURL", "DEFAULT");
  }
  put("masterKeyID", id_);
  put("wrappedDEK",
      is_double ? wrap_locally(*key, *key_, bytes_of(kek_id_)) : keys_.store()->wrap(*key, id_));
  json.set("doubleWrapping", json_switch(is_double));
  if (is_double) {
    put("keyEncryptionKeyID", encode_base64(bytes_of(kek_id_)));
    put("wrappedKEK", wrapped_kek_);
  }
  return {std::move(key), json.dump()};
}

}  // namespace lamella::internal::crypto
