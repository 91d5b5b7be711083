// Parquet's modular encryption: the keys, and how a written file uses them.
//
//     const lamella::Keys keys = lamella::Keys::from_file("keys.json");
//     lamella::scan("trips.parquet").write(
//         "locked.parquet", {.keys = keys, .encrypt = lamella::Encryption{.footer = "main"}});
//     lamella::scan("locked.parquet", {.where = "fare > 50"}, {.keys = keys});
#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>

// Internal, and so outside the region that is exported.
namespace lamella::internal::crypto {
class KeyStore;
}

#pragma GCC visibility push(default)
namespace lamella {

/// A service that keeps master keys to itself, and encrypts other keys with them. Its functions are
/// called on any thread, and what they throw ends the call that needed the key.
struct KeyService {
  /// Returns the key that `wrap` made this text of, or `std::nullopt` if the caller may not have
  /// it.
  std::function<std::optional<std::string>(const std::string& wrapped,
                                           const std::string& master_key_id)>
      unwrap{};
  /// Returns UTF-8 text for the file to store in place of the key. Only writing needs it.
  std::function<std::string(const std::string& key, const std::string& master_key_id)> wrap{};
};

/// The keys of encrypted files. Each is a string of 16, 24 or 32 bytes. A key is asked for when it
/// is first needed, and is then remembered by this object and its copies. Thread-safe.
class Keys {
 public:
  /// Returns the key that a file's key metadata stands for, or `std::nullopt` if it has none. It is
  /// called on any thread, and what it throws ends the call that needed the key.
  using Lookup = std::function<std::optional<std::string>(const std::string& key_metadata)>;

  /// Makes an object without keys.
  Keys() = default;
  /// Takes keys by their ids. An id is a file's key metadata, or the id of a master key in the key
  /// material that pyarrow and Spark write. Throws InvalidArgument for a key of another length.
  Keys(std::map<std::string, std::string> by_id);
  Keys(std::initializer_list<std::pair<const std::string, std::string>> by_id)
      : Keys(std::map<std::string, std::string>(by_id)) {}

  /// Reads a JSON object whose members are keys by their ids, in hexadecimal or Base64. The path is
  /// all that a serialized scan holds of them. Throws IoError or InvalidArgument.
  static Keys from_file(const std::string& path);
  static Keys from_function(Lookup lookup);
  static Keys from_service(KeyService service);

  /// Returns whether there are keys, or a way to ask for them.
  explicit operator bool() const { return store_ != nullptr; }
  /// For the library's own use.
  const internal::crypto::KeyStore* store() const { return store_.get(); }

 private:
  std::shared_ptr<const internal::crypto::KeyStore> store_;
};

enum class EncryptionAlgorithm : std::uint8_t {
  /// Every encrypted part of the file is authenticated.
  AesGcm,
  /// The values in pages are not authenticated, so a deliberate change to them may go unnoticed.
  AesGcmCtr,
};

/// How a file tells its readers which keys it needs.
enum class KeyWrapping : std::uint8_t {
  /// Double if the keys are a KeyService, and otherwise None.
  Auto,
  /// The named keys encrypt the data, and the file stores their ids.
  None,
  /// Each file has random keys, which it stores wrapped by the named master keys. This is the key
  /// material that pyarrow and Spark read.
  Single,
  /// As Single, but a random key of the write stands between, so that a KeyService is called once
  /// for each master key however many files there are.
  Double,
};

/// Says which keys encrypt a file. It names them by their ids, and so holds no secret.
struct Encryption {
  /// The key that encrypts or signs the footer.
  std::string footer{};
  /// The keys by column name. Other columns are not encrypted, unless this is empty: then all are
  /// encrypted with the footer's key.
  std::map<std::string, std::string> columns{};
  EncryptionAlgorithm algorithm = EncryptionAlgorithm::AesGcm;
  /// Signs the footer but leaves it readable, so that unencrypted columns need no key.
  bool plaintext_footer = false;
  /// The file's identity, such as its table and date, which a reader can demand.
  std::string aad_prefix{};
  /// If this is false, the file can be read only by those who give its `aad_prefix`.
  bool store_aad_prefix = true;
  KeyWrapping wrapping = KeyWrapping::Auto;

  bool operator==(const Encryption& other) const = default;
};

/// Asks for a file that is not encrypted, although the job has keys.
struct Plaintext {
  bool operator==(const Plaintext& other) const = default;
};

/// The `encrypt` option of a write. A job that has keys must choose Plaintext or an Encryption.
using Encrypt = std::variant<std::monostate, Plaintext, Encryption>;

/// Parses "none", the id of one key for everything, or a JSON object with the members of
/// Encryption. There the algorithm is "AES_GCM_V1" or "AES_GCM_CTR_V1", and the wrapping is "auto",
/// "none", "single" or "double". Throws InvalidArgument, which repeats no value.
Encrypt parse_encrypt(std::string_view text);

/// Returns the name that `parse_encrypt` takes.
std::string_view to_string(EncryptionAlgorithm algorithm);
std::string_view to_string(KeyWrapping wrapping);

}  // namespace lamella
#pragma GCC visibility pop
