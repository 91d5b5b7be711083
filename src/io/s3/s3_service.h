// S3, and the services that speak its protocol.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "io/s3/aws_settings.h"
#include "io/s3/s3_address.h"
#include "io/store/object_service.h"

namespace lamella::internal::io::s3 {

class S3Service final : public store::ObjectService {
 public:
  /// Throws InvalidArgument for a bad option or setting.
  explicit S3Service(const StorageOptions& options) : S3Service(options, AwsSettings(options)) {}

  http::Url locate(const http::Request& request) override;
  void authorize(const http::Request& request, http::HttpRequest& message) override;
  bool recover(const http::Request& request, const http::HttpReply& reply,
               std::string_view body) override;
  bool is_transient(const http::HttpReply& reply, std::string_view body) const override;
  std::string explain(const http::HttpReply& reply, std::string_view body) const override;

  std::optional<std::string> key_of(std::string_view location) const override;
  bool lists_any_prefix(std::string_view location) const override;
  http::Request listing_request(const std::string& prefix, bool is_recursive,
                                const std::string& token) const override;
  std::string_view start_parameter(std::string_view location) const override;
  store::ListingPage parse_listing(const http::Answer& answer) const override;

  /// Large bodies are best hashed here, away from the event loop.
  http::Request put_request(const std::string& location, const Buffer& bytes,
                            const char* content_type) const override;
  std::unique_ptr<store::Upload> make_upload(const std::string& location) override;

 private:
  S3Service(const StorageOptions& options, const AwsSettings& settings);

  bool is_stale(const http::HttpReply& reply, std::string_view body) const override;
  bool is_denial(const http::HttpReply& reply, std::string_view body) const override;
  const std::string& region_of(const S3Location& location) const;

  const std::string region_;
  const S3Hosts hosts_;
  /// The regions of the buckets that turned out not to be in the configured one.
  std::map<std::string, std::string> regions_;
};

/// Returns the parts of a location that lies in a bucket. Throws InvalidArgument.
S3Location location_in_bucket(std::string_view location);

}  // namespace lamella::internal::io::s3
