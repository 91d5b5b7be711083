#include "crypto/key_store.h"

#include <algorithm>

#include "base/base64.h"
#include "base/fail.h"
#include "base/json_value.h"
#include "base/secrets.h"
#include "crypto/errors.h"
#include "crypto/scratch_cipher.h"

namespace lamella::internal::crypto {

KeyStore::KeyStore(Given given) : given_(std::move(given)) { ScratchCipher::require(); }

KeyPointer KeyStore::remembered(const Question& question,
                                const std::function<std::optional<std::string>()>& ask) const {
  const std::shared_ptr<Answer> answer = answers_.with_lock([&](auto& answers) {
    std::shared_ptr<Answer>& known = answers[question];
    return known ? known : known = std::make_shared<Answer>();
  });
  const std::scoped_lock lock(answer->mutex);
  if (answer->key) return answer->key;
  std::optional<std::string> bytes = ask();
  if (bytes) answer->key = std::make_shared<const AesKey>(std::move(*bytes));
  return answer->key;
}

KeyPointer KeyStore::find(const std::string& id) const {
  if (given_.lookup) return remembered({id, ""}, [&] { return given_.lookup(id); });
  const auto found = given_.by_id.find(id);
  return found != given_.by_id.end() ? found->second : nullptr;
}

KeyPointer KeyStore::find_for_footer(const std::string& id) const {
  if (KeyPointer key = find(id); key || !id.empty()) return key;
  return given_.by_id.size() == 1 ? given_.by_id.begin()->second : find("footer");
}

KeyPointer KeyStore::unwrap(const std::string& wrapped, const std::string& master_key_id) const {
  if (given_.service.unwrap) {
    return remembered({master_key_id, wrapped},
                      [&] { return given_.service.unwrap(wrapped, master_key_id); });
  }
  const KeyPointer master = find(master_key_id);
  if (!master) return nullptr;
  // A LocalWrapKmsClient of parquet-java or Arrow puts the wrapped key in an object.
  const std::optional<JsonValue> object = JsonValue::parse_object(wrapped);
  KeyPointer key = unwrap_locally(object ? (*object)["encryptedKey"].text : wrapped, *master,
                                  bytes_of(master_key_id));
  if (key) return key;
  fail<NotAuthentic>(
      "the master key {} does not unwrap the file's key: it is the wrong one, the file has been "
      "changed, or only the key service that wrapped it can do that",
      quoted_id(master_key_id));
}

bool KeyStore::can_wrap(const std::string& master_key_id) const {
  return given_.service.wrap || find(master_key_id);
}

std::string KeyStore::wrap(const AesKey& key, const std::string& master_key_id) const {
  if (given_.service.wrap)
    return given_.service.wrap(std::string(as_text(key.bytes())), master_key_id);
  return wrap_locally(key, *find(master_key_id), bytes_of(master_key_id));
}

std::string wrap_locally(const AesKey& key, const AesKey& wrapper, Bytes aad) {
  MutableBuffer message;
  wrapper.encrypt_gcm(key.bytes(), aad, message);
  return encode_base64(message.bytes());
}

KeyPointer unwrap_locally(std::string_view wrapped, const AesKey& wrapper, Bytes aad) {
  const std::optional<Buffer> message = decode_base64(wrapped);
  const std::optional<Buffer> key =
      message ? wrapper.decrypt_gcm(message->bytes(), aad) : std::nullopt;
  if (!key || !AesKey::is_valid_size(key->size())) return nullptr;
  return std::make_shared<const AesKey>(std::string(as_text(key->bytes())));
}

std::string quoted_id(std::string_view id) {
  const bool is_text = std::ranges::all_of(id, [](char c) { return c >= ' ' && c <= '~'; });
  if (!is_text) return fmt::format("whose metadata has {} bytes", id.size());
  return fmt::format("\"{}\"", clipped(id, 120));
}

}  // namespace lamella::internal::crypto
