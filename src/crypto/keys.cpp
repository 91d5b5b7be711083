// The public Keys. No message here repeats what the caller gave, since any of it may be a key.
#include <algorithm>
#include <cerrno>
#include <charconv>
#include <cstdio>
#include <filesystem>
#include <system_error>

#include "base/base64.h"
#include "base/fail.h"
#include "base/json_value.h"
#include "crypto/key_store.h"

namespace lamella {

using namespace internal::crypto;

namespace {

constexpr std::size_t kMostKeyFileBytes = std::size_t{16} << 20;

/// The path may name a pipe, so that the keys need never lie on a disk.
std::string read_key_file(const std::string& path) {
  const auto close = [](std::FILE* opened) { std::fclose(opened); };
  const std::unique_ptr<std::FILE, decltype(close)> file(std::fopen(path.c_str(), "rbe"), close);
  std::string text;
  std::array<char, 4096> block;
  while (file && std::feof(file.get()) == 0 && std::ferror(file.get()) == 0) {
    text.append(block.data(), std::fread(block.data(), 1, block.size(), file.get()));
    if (text.size() > kMostKeyFileBytes) fail<LimitExceeded>("the file of keys has over 16 MiB");
  }
  if (file && std::ferror(file.get()) == 0) return text;
  const int code = errno;
  throw IoError("cannot read the file of keys: " + std::generic_category().message(code) +
                    (code == ENOENT ? "; give its path, and never a key itself" : ""),
                code);
}

std::optional<std::string> decode_hexadecimal(std::string_view text) {
  if (text.size() % 2 != 0) return std::nullopt;
  std::string bytes;
  for (const char* next = text.data(); next != text.data() + text.size(); next += 2) {
    std::uint8_t byte = 0;
    if (std::from_chars(next, next + 2, byte, 16).ptr != next + 2) return std::nullopt;
    bytes += static_cast<char>(byte);
  }
  return bytes;
}

/// Only 32 characters could be either, and a random key's Base64 is never all hexadecimal digits.
std::string decode_key(std::string_view text) {
  if (std::optional<std::string> bytes = decode_hexadecimal(text)) return std::move(*bytes);
  const std::optional<Buffer> bytes = decode_base64(text);
  // Hexadecimal with a digit too many must not pass for the Base64 of another key.
  return bytes && encode_base64(bytes->bytes()) == text ? std::string(as_text(bytes->bytes())) : "";
}

}  // namespace

Keys::Keys(std::map<std::string, std::string> by_id) {
  if (by_id.empty()) return;
  KeyStore::Given given;
  for (auto& [id, bytes] : by_id)
    given.by_id[id] = std::make_shared<const AesKey>(std::move(bytes));
  store_ = std::make_shared<const KeyStore>(std::move(given));
}

Keys Keys::from_file(const std::string& path) {
  const std::optional<JsonValue> object = JsonValue::parse_object(read_key_file(path));
  if (!object || object->items.empty()) {
    fail<InvalidArgument>(R"(the file of keys must hold a JSON object such as {{"ID": "KEY"}})");
  }
  std::error_code ignored;
  KeyStore::Given given{.path = std::filesystem::absolute(path, ignored)};
  for (const JsonValue& member : object->items) {
    std::string bytes = member.is_string() ? decode_key(member.text) : "";
    const std::size_t number = given.by_id.size() + 1;
    if (!AesKey::is_valid_size(bytes.size())) {
      fail<InvalidArgument>(
          "key {} in the file of keys is not 16, 24 or 32 bytes in hexadecimal or Base64", number);
    }
    if (!given.by_id.emplace(member.key, std::make_shared<const AesKey>(std::move(bytes))).second) {
      fail<InvalidArgument>("key {} in the file of keys has the id of an earlier one", number);
    }
  }
  Keys keys;
  keys.store_ = std::make_shared<const KeyStore>(std::move(given));
  return keys;
}

Keys Keys::from_function(Lookup lookup) {
  if (!lookup) fail<InvalidArgument>("the function for keys is empty");
  Keys keys;
  keys.store_ = std::make_shared<const KeyStore>(KeyStore::Given{.lookup = std::move(lookup)});
  return keys;
}

Keys Keys::from_service(KeyService service) {
  if (!service.unwrap && !service.wrap) fail<InvalidArgument>("the key service has no function");
  Keys keys;
  keys.store_ = std::make_shared<const KeyStore>(KeyStore::Given{.service = std::move(service)});
  return keys;
}

}  // namespace lamella
