// Listing the names in a cloud's storage, page by page.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "io/auth/signed_service.h"
#include "io/http/client.h"
#include "io/storage.h"

namespace lamella::internal::io::store {

struct ListingPage {
  /// The entries' locations are bare keys. An object that stands for a folder ends with a slash.
  Listing entries{};
  /// The token is empty on the last page.
  std::string next_token{};
};

/// A service that can list. Any thread may call the members that it adds.
class ListingService : public auth::SignedService {
 public:
  using SignedService::SignedService;

  /// Returns what follows the bucket in a location, or no value if that lies above every bucket.
  /// Throws InvalidArgument.
  virtual std::optional<std::string> key_of(std::string_view location) const = 0;
  /// Returns whether a listing may ask for any prefix of a name, and not only for a directory.
  virtual bool lists_any_prefix(std::string_view /*location*/) const { return true; }

  /// `token` is empty for the first page.
  virtual http::Request listing_request(const std::string& prefix, bool is_recursive,
                                        const std::string& token) const = 0;
  /// Returns the parameter of that request which names a key to start from, or "" if it has none.
  virtual std::string_view start_parameter(std::string_view /*location*/) const { return {}; }
  /// Throws IoError, by `fail_listing`, for anything but a whole page.
  virtual ListingPage parse_listing(const http::Answer& answer) const = 0;
  /// Returns whether the service answers 404 for a directory that does not exist.
  virtual bool has_directories() const { return false; }
};

/// Throws an IoError that goes on from "the listing".
[[noreturn]] void fail_listing(std::string_view fault);

/// `list_directory`, `list_after` and `peek_prefix` have the contracts of `Storage::list`,
/// `Storage::list_after` and `Storage::peek`.
Listing list_directory(const std::shared_ptr<ListingService>& service, const std::string& directory,
                       bool is_recursive, const Storage::GoesOn& goes_on = {});
Listing list_after(const std::shared_ptr<ListingService>& service, const std::string& directory,
                   std::string_view start);
Listing peek_prefix(const std::shared_ptr<ListingService>& service, const std::string& prefix);

/// Returns those of a listing's entries that start with the prefix.
Listing entries_with_prefix(Listing listing, std::string_view prefix);

}  // namespace lamella::internal::io::store
