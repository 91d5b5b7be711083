// What a `Keys` holds: the caller's keys or functions, and the answers that those have given.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>

#include "base/per_process.h"
#include "crypto/aes_key.h"
#include "lamella/encryption.h"

namespace lamella::internal::crypto {

/// Thread-safe. A function that returns a KeyPointer returns null if the caller has no such key.
class KeyStore {
 public:
  /// Exactly one of the first three members is set.
  struct Given {
    std::map<std::string, KeyPointer> by_id{};
    Keys::Lookup lookup{};
    KeyService service{};
    /// The absolute path of the file that `by_id` was read from, if there was one.
    std::string path{};
  };

  explicit KeyStore(Given given);

  const std::string& path() const { return given_.path; }
  bool is_service() const { return given_.service.unwrap || given_.service.wrap; }

  /// Returns the key with this id or key metadata.
  KeyPointer find(const std::string& id) const;
  /// Works as `find` for a footer's key. Where a file has no id for that, it is the key "footer",
  /// or the only one that was given.
  KeyPointer find_for_footer(const std::string& id) const;

  /// Returns the key that a master key has wrapped. A service is asked for it. Otherwise the master
  /// key itself must be here, and NotAuthentic is thrown if it does not fit.
  KeyPointer unwrap(const std::string& wrapped, const std::string& master_key_id) const;
  /// Returns whether `wrap` may be called with this id.
  bool can_wrap(const std::string& master_key_id) const;
  std::string wrap(const AesKey& key, const std::string& master_key_id) const;

 private:
  /// An id alone, or a master key's id with what that has wrapped.
  using Question = std::pair<std::string, std::string>;
  struct Answer {
    /// Threads that want the same key wait for one call.
    std::mutex mutex;
    KeyPointer key;
  };

  KeyPointer remembered(const Question& question,
                        const std::function<std::optional<std::string>()>& ask) const;

  Given given_;
  SharedCache<std::map<Question, std::shared_ptr<Answer>>> answers_;
};

/// Wraps a key as parquet-java and Arrow do it themselves: as a GCM message in Base64.
std::string wrap_locally(const AesKey& key, const AesKey& wrapper, Bytes aad);
/// Returns null unless the text is what `wrap_locally` made with this wrapper and AAD.
KeyPointer unwrap_locally(std::string_view wrapped, const AesKey& wrapper, Bytes aad);

/// Returns a key's id in quotation marks, for a message. A file may hold any bytes there.
std::string quoted_id(std::string_view id);

}  // namespace lamella::internal::crypto
