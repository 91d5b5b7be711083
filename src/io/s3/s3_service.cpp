// Which operation takes which header is as botocore's `data/s3/2006-03-01/service-2.json` says.
#include "io/s3/s3_service.h"

#include <algorithm>
#include <array>

#include "base/ascii.h"
#include "base/base64.h"
#include "base/percent_encoding.h"
#include "io/auth/digests.h"
#include "io/auth/settings.h"
#include "io/http/dates.h"
#include "io/http/xml.h"
#include "io/s3/credential_chain.h"
#include "io/s3/s3_upload.h"
#include "io/s3/signature.h"

namespace lamella::internal::io::s3 {
namespace {

constexpr std::string_view kEncryption = "x-amz-server-side-encryption";
constexpr std::string_view kCustomerKey = "x-amz-server-side-encryption-customer-";
/// Headers that start so describe a new object. Other requests may be refused for having them.
constexpr std::array<std::string_view, 7> kOfNewObjects = {
    kEncryption,          "x-amz-acl",           "x-amz-grant-", "x-amz-meta-",
    "x-amz-object-lock-", "x-amz-storage-class", "x-amz-tagging"};

/// Adds what the settings say of certificates, and turns S3's own options into headers.
StorageOptions with_s3_settings(StorageOptions options, const AwsSettings& settings) {
  options.ca_file = auth::first_of(
      {options.ca_file, auth::with_home(settings.get("AWS_CA_BUNDLE", "ca_bundle"))});
  if (options.requester_pays) options.headers["x-amz-request-payer"] = "requester";
  const std::string encryption =
      auth::first_of({options.server_side_encryption, options.kms_key.empty() ? "" : "aws:kms"});
  if (!encryption.empty()) options.headers[std::string(kEncryption)] = encryption;
  if (!options.kms_key.empty())
    options.headers[std::string(kEncryption) + "-aws-kms-key-id"] = options.kms_key;
  if (options.customer_key.empty()) return options;

  const std::optional<Buffer> key = decode_base64(options.customer_key);
  if (!key || key->size() != 32) throw InvalidArgument("customer_key must be 32 bytes in Base64");
  if (!encryption.empty())
    throw InvalidArgument("customer_key goes with no other kind of encryption");
  options.headers[std::string(kCustomerKey) + "algorithm"] = "AES256";
  options.headers[std::string(kCustomerKey) + "key"] = encode_base64(key->bytes());
  options.headers[std::string(kCustomerKey) + "key-md5"] = auth::Md5().add(key->bytes()).finish();
  return options;
}

S3Hosts hosts_of(const StorageOptions& options, const AwsSettings& settings) {
  S3Hosts hosts{.addressing = options.addressing,
                .uses_fips = settings.uses_fips(),
                .uses_dual_stack = settings.uses_dual_stack()};
  if (const std::string given = auth::first_of({options.endpoint, settings.endpoint_of("s3")});
      !given.empty()) {
    hosts.endpoint = auth::parse_endpoint("S3", given);
  }
  if (options.addressing == Addressing::Auto) {
    const std::string style = settings.profile()["s3.addressing_style"];
    if (style == "virtual") hosts.addressing = Addressing::Virtual;
    if (style == "path") hosts.addressing = Addressing::Path;
  }
  return hosts;
}

/// Takes out the headers that this kind of request must not have. A copy needs the key for its
/// source.
void fit_headers(const http::Request& request, http::Headers& headers) {
  const bool makes_object =
      request.query.contains("uploads") || (request.method == "PUT" && request.query.empty());
  const bool touches_bytes = !request.is_for_bucket && request.method != "DELETE";
  std::erase_if(headers, [&](const auto& header) {
    const auto has_start = [&](std::string_view start) { return header.first.starts_with(start); };
    return has_start(kCustomerKey) ? !touches_bytes
                                   : !makes_object && std::ranges::any_of(kOfNewObjects, has_start);
  });
  if (!headers.contains("x-amz-copy-source")) return;
  for (const char* part : {"algorithm", "key", "key-md5"}) {
    if (const auto own = headers.find(std::string(kCustomerKey) + part); own != headers.end()) {
      headers[std::string("x-amz-copy-source-server-side-encryption-customer-") + part] =
          own->second;
    }
  }
}

/// S3 encodes keys as forms do, with a plus for a space.
std::string listed_key(std::string text, bool is_encoded) {
  if (!is_encoded) return text;
  std::ranges::replace(text, '+', ' ');
  return percent_decode(text);
}

}  // namespace

S3Location location_in_bucket(std::string_view location) {
  std::optional<S3Location> parsed = S3Location::parse(location);
  if (!parsed) throw InvalidArgument("the ARN lacks the name of its access point");
  return *std::move(parsed);
}

S3Service::S3Service(const StorageOptions& options, const AwsSettings& settings)
    : ObjectService(with_s3_settings(options, settings),
                    find_provider(with_s3_settings(options, settings), settings)),
      region_(settings.region()),
      hosts_(hosts_of(options, settings)) {}

const std::string& S3Service::region_of(const S3Location& location) const {
  const auto found = regions_.find(location.bucket);
  if (found != regions_.end()) return found->second;
  return location.region.empty() ? region_ : location.region;
}

http::Url S3Service::locate(const http::Request& request) {
  S3Location location = location_in_bucket(request.location);
  if (request.is_for_bucket) location.key.clear();
  http::Url url = hosts_.url_of(location, region_of(location));
  url.query = http::encode_query(request.query);
  return url;
}

/// A directory bucket takes the usual keys in place of a session's, if they sign for "s3express".
void S3Service::authorize(const http::Request& request, http::HttpRequest& message) {
  http::Service::authorize(request, message);  // NOLINT(bugprone-parent-virtual-call): no token
  fit_headers(request, message.headers);
  if (auth::is_empty(credentials())) return;
  if (credentials().access_key.empty() || credentials().secret_key.empty()) {
    throw InvalidArgument("S3 credentials need both an access key and a secret key");
  }
  const S3Location location = location_in_bucket(request.location);
  sign(message, request.body_hash.empty() ? body_hash(request.body.bytes()) : request.body_hash,
       credentials(), {region_of(location), location.is_express() ? "s3express" : "s3"},
       http::now_ms());
}

bool S3Service::is_stale(const http::HttpReply& /*reply*/, std::string_view body) const {
  const std::string code = http::error_field(body, "Code");
  return code == "ExpiredToken" || code == "TokenRefreshRequired";
}

/// Where S3 demands a signature whatever the policy, as for a KMS key, it calls the request
/// invalid.
bool S3Service::is_denial(const http::HttpReply& reply, std::string_view body) const {
  if (reply.status != 400) return SignedService::is_denial(reply, body);
  const std::string code = http::error_field(body, "Code");
  return code == "InvalidRequest" || code == "InvalidArgument";
}

bool S3Service::recover(const http::Request& request, const http::HttpReply& reply,
                        std::string_view body) {
  if (SignedService::recover(request, reply, body)) return true;
  if (reply.status != 301 && reply.status != 307 && reply.status != 400) return false;
  const std::string_view named = reply.header("x-amz-bucket-region");
  const std::string region = named.empty() ? http::error_field(body, "Region") : std::string(named);
  if (!is_region(region)) return false;
  regions_[location_in_bucket(request.location).bucket] = region;
  return true;
}

bool S3Service::is_transient(const http::HttpReply& reply, std::string_view body) const {
  // S3 reports an upload that stalled as a 400.
  return http::Service::is_transient(reply, body) ||
         http::error_field(body, "Code") == "RequestTimeout";
}

std::string S3Service::explain(const http::HttpReply& reply, std::string_view body) const {
  std::string text = SignedService::explain(reply, body);
  if (reply.status == 403 && text == " AccessDenied") {
    text += "; without permission to list the bucket, a missing key gives this too";
  }
  if (reply.status == 501 && options().headers.contains(std::string(kEncryption))) {
    text += "; the server may not be set up for server_side_encryption";
  }
  return text;
}

std::optional<std::string> S3Service::key_of(std::string_view location) const {
  const std::optional<S3Location> parsed = S3Location::parse(location);
  return parsed ? std::optional(parsed->key) : std::nullopt;
}

bool S3Service::lists_any_prefix(std::string_view location) const {
  return !S3Location::parse(location).value_or(S3Location()).is_express();
}

http::Request S3Service::listing_request(const std::string& prefix, bool is_recursive,
                                         const std::string& token) const {
  http::Request request{.location = prefix,
                        .is_for_bucket = true,
                        .query = {{"list-type", "2"},
                                  {"encoding-type", "url"},
                                  {"prefix", location_in_bucket(prefix).key}}};
  if (!is_recursive) request.query["delimiter"] = "/";
  if (!token.empty()) request.query["continuation-token"] = token;
  return request;
}

/// A directory bucket lists in no order, and refuses the parameter.
std::string_view S3Service::start_parameter(std::string_view location) const {
  return location_in_bucket(location).is_express() ? "" : "start-after";
}

store::ListingPage S3Service::parse_listing(const http::Answer& answer) const {
  pugi::xml_document document;
  const pugi::xml_node root =
      http::parse_root(document, as_text(answer.body.bytes()), "ListBucketResult");
  if (!root) store::fail_listing("is not S3's XML");
  const bool is_encoded = std::string_view(root.child_value("EncodingType")) == "url";

  store::ListingPage page;
  for (const pugi::xml_node entry : root.children("Contents")) {
    page.entries.files.push_back(
        {.location = listed_key(entry.child_value("Key"), is_encoded),
         .size = parse_unsigned(entry.child_value("Size")),
         .version = entry.child_value("ETag"),
         .modified_ms = http::parse_iso_time(entry.child_value("LastModified"))});
  }
  for (const pugi::xml_node entry : root.children("CommonPrefixes")) {
    for (const pugi::xml_node prefix : entry.children("Prefix")) {
      page.entries.directories.push_back(listed_key(prefix.child_value(), is_encoded));
    }
  }

  const std::string is_truncated = to_lower(trimmed(root.child_value("IsTruncated")));
  if (is_truncated == "false") return page;
  if (is_truncated != "true") store::fail_listing("does not say whether it is complete");
  page.next_token = root.child_value("NextContinuationToken");
  if (page.next_token.empty()) store::fail_listing("is truncated but has no continuation token");
  return page;
}

/// Buckets with Object Lock demand Content-MD5. Directory buckets refuse it, and get a signed hash.
http::Request S3Service::put_request(const std::string& location, const Buffer& bytes,
                                     const char* content_type) const {
  http::Request request{.method = "PUT",
                        .location = location,
                        .headers = {{"content-type", content_type}},
                        .body = bytes};
  const std::string checksum =
      location_in_bucket(location).is_express() ? "" : auth::Md5().add(bytes.bytes()).finish();
  if (!checksum.empty()) request.headers["content-md5"] = checksum;
  const bool is_secure = !hosts_.endpoint || hosts_.endpoint->scheme == "https";
  request.body_hash =
      is_secure && !checksum.empty() ? std::string(kUnsignedBody) : body_hash(bytes.bytes());
  return request;
}

std::unique_ptr<store::Upload> S3Service::make_upload(const std::string& location) {
  return make_multipart_upload(*this, location);
}

}  // namespace lamella::internal::io::s3
