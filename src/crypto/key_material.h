// The key material of parquet-java's and Arrow's key tools, which is JSON of the type "PKMT1".
//
// A file's data keys are random. Under single wrapping, each is stored wrapped by a master key.
// Under double wrapping, it is wrapped by a key encryption key (KEK), and that by the master key.
// The material is the key metadata itself, or lies in a file beside, to which the metadata refers.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/json_value.h"
#include "crypto/key_store.h"

namespace lamella::internal::crypto {

class KeyMaterial {
 public:
  /// Returns `std::nullopt` for key metadata of any other kind.
  static std::optional<KeyMaterial> parse(std::string_view key_metadata);

  /// Returns whether this only refers to material in another file.
  bool is_reference() const { return !json_["wrappedDEK"].is_string(); }
  /// Adds the material that this refers to, given the object in that file. Throws CorruptData if it
  /// is not there.
  void resolve(const JsonValue& external);

  /// Returns the id of the master key, or for a reference the name of the material.
  const std::string& key_id() const;
  KeyWrapping wrapping() const;
  std::string text() const { return json_.dump(); }

  /// Returns the data key, or null if the master key is not to be had. Throws CorruptData.
  KeyPointer unwrap(const KeyStore& keys) const;

 private:
  explicit KeyMaterial(JsonValue json) : json_(std::move(json)) {}

  const std::string& member(const char* name) const;

  JsonValue json_;
};

/// A key that encrypts parts of a file, and what the file says of it.
struct DataKey {
  KeyPointer key{};
  std::string metadata{};
};

/// Gives each file of a write its key for one id. Threads may share it.
class KeyIssuer {
 public:
  /// Returns `std::nullopt` if the keys lack this id. `wrapping` is not Auto.
  static std::optional<KeyIssuer> find(const Keys& keys, const std::string& id,
                                       KeyWrapping wrapping, bool is_for_footer);

  DataKey issue() const;

 private:
  KeyIssuer() = default;

  Keys keys_;
  std::string id_;
  KeyWrapping wrapping_ = KeyWrapping::None;
  bool is_for_footer_ = false;
  /// The data key itself if there is no wrapping, and the KEK if that is double.
  KeyPointer key_;
  std::string kek_id_;
  std::string wrapped_kek_;
};

}  // namespace lamella::internal::crypto
