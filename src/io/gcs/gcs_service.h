// Google Cloud Storage, by its JSON interface, as google-cloud-storage's `blob.py` uses that.
#pragma once

#include <memory>
#include <string>

#include "io/gcs/google_credentials.h"
#include "io/store/object_service.h"

namespace lamella::internal::io::gcs {

/// An object's version is its generation, in quotes.
class GcsService final : public store::ObjectService {
 public:
  /// Throws InvalidArgument for a bad option or setting.
  explicit GcsService(const StorageOptions& options);

  http::Url locate(const http::Request& request) override;
  void authorize(const http::Request& request, http::HttpRequest& message) override;
  std::string version_in(const http::HttpReply& reply) const override;
  void require_version(http::Request& request, const std::string& version) const override;

  std::optional<std::string> key_of(std::string_view location) const override;
  http::Request listing_request(const std::string& prefix, bool is_recursive,
                                const std::string& token) const override;
  std::string_view start_parameter(std::string_view /*location*/) const override {
    return "startOffset";
  }
  store::ListingPage parse_listing(const http::Answer& answer) const override;

  http::Request put_request(const std::string& location, const Buffer& bytes,
                            const char* content_type) const override;
  std::string version_put(const http::Answer& answer) const override;
  std::unique_ptr<store::Upload> make_upload(const std::string& location) override;

  /// Returns the request that starts an upload of this type, which still lacks its body.
  http::Request upload_request(const std::string& location, const char* type) const;
  /// Returns "/b/BUCKET/o/OBJECT".
  static std::string object_path(std::string_view location);

 private:
  GcsService(const StorageOptions& options, Identity identity);

  const http::Url endpoint_;
  const std::string quota_project_;
};

}  // namespace lamella::internal::io::gcs
