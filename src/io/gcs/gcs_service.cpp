#include "io/gcs/gcs_service.h"

#include <utility>

#include "base/ascii.h"
#include "base/percent_encoding.h"
#include "io/auth/digests.h"
#include "io/auth/issuer.h"
#include "io/auth/settings.h"
#include "io/gcs/gcs_upload.h"
#include "io/http/dates.h"
#include "io/write_id.h"

namespace lamella::internal::io::gcs {
namespace {

std::string as_version(std::string_view generation) {
  return parse_unsigned(generation) ? fmt::format("\"{}\"", generation) : "";
}

http::Url endpoint_of(const StorageOptions& options) {
  if (options.requester_pays && options.billing_project.empty()) {
    throw InvalidArgument("in Google Cloud Storage, requester_pays needs a billing_project");
  }
  std::string url =
      auth::first_of({options.endpoint, auth::environment_variable("STORAGE_EMULATOR_HOST"),
                      "https://storage.googleapis.com"});
  // Google's libraries for other languages take an emulator's host without a scheme.
  if (options.endpoint.empty() && !is_url(url)) url.insert(0, "http://");
  return auth::parse_endpoint("Google Cloud Storage", url);
}

}  // namespace

GcsService::GcsService(const StorageOptions& options)
    : GcsService(options, find_identity(options)) {}

GcsService::GcsService(const StorageOptions& options, Identity identity)
    : ObjectService(options, std::move(identity.provider)),
      endpoint_(endpoint_of(options)),
      quota_project_(options.billing_project.empty() ? std::move(identity.quota_project) : "") {}

/// The header is that of `Credentials.apply` in `google/auth/credentials.py`.
void GcsService::authorize(const http::Request& request, http::HttpRequest& message) {
  ObjectService::authorize(request, message);
  if (quota_project_.empty() || auth::is_empty(credentials())) return;
  message.headers.emplace("x-goog-user-project", quota_project_);
}

std::string GcsService::object_path(std::string_view location) {
  const store::ObjectName name = store::ObjectName::parse(location);
  return fmt::format("/b/{}/o/{}", name.bucket, percent_encode(name.key));
}

http::Url GcsService::locate(const http::Request& request) {
  http::Url url = endpoint_;
  std::map<std::string, std::string> query = request.query;
  if (!request.path.empty()) {
    url.path += request.path;
  } else if (request.method == "GET") {
    url.path += "/download/storage/v1" + object_path(request.location);
    query["alt"] = "media";
  } else {
    url.path += "/storage/v1" + object_path(request.location);
  }
  if (!options().billing_project.empty()) query["userProject"] = options().billing_project;
  url.query = http::encode_query(query);
  return url;
}

std::string GcsService::version_in(const http::HttpReply& reply) const {
  return as_version(reply.header("x-goog-generation"));
}

void GcsService::require_version(http::Request& request, const std::string& version) const {
  request.query["ifGenerationMatch"] =
      version.empty() ? "0" : version.substr(1, version.size() - 2);
}

std::optional<std::string> GcsService::key_of(std::string_view location) const {
  return store::ObjectName::parse(location).key;
}

http::Request GcsService::listing_request(const std::string& prefix, bool is_recursive,
                                          const std::string& token) const {
  const store::ObjectName name = store::ObjectName::parse(prefix);
  http::Request request{
      .location = prefix,
      .path = fmt::format("/storage/v1/b/{}/o", name.bucket),
      .query = {{"prefix", name.key},
                {"prettyPrint", "false"},
                {"fields", "kind,nextPageToken,prefixes,items(name,size,generation,updated)"}}};
  if (!is_recursive) request.query["delimiter"] = "/";
  if (!token.empty()) request.query["pageToken"] = token;
  return request;
}

store::ListingPage GcsService::parse_listing(const http::Answer& answer) const {
  const JsonValue root =
      JsonValue::parse_object(as_text(answer.body.bytes())).value_or(JsonValue());
  if (root["kind"].text != "storage#objects" && !root.find("items") && !root.find("prefixes")) {
    store::fail_listing("is not Google's JSON");
  }
  store::ListingPage page{.next_token = auth::optional_text(root, "nextPageToken")};
  for (const JsonValue& item : root["items"].items) {
    page.entries.files.push_back({.location = auth::optional_text(item, "name"),
                                  .size = parse_unsigned(item["size"].text),
                                  .version = as_version(item["generation"].text),
                                  .modified_ms = http::parse_iso_time(item["updated"].text)});
  }
  for (const JsonValue& prefix : root["prefixes"].items)
    page.entries.directories.push_back(prefix.text);
  return page;
}

http::Request GcsService::upload_request(const std::string& location, const char* type) const {
  if (!options().customer_key.empty()) throw Unsupported("customer_key is only for S3");
  const store::ObjectName name = store::ObjectName::parse(location);
  http::Request request{.method = "POST",
                        .location = location,
                        .path = fmt::format("/upload/storage/v1/b/{}/o", name.bucket),
                        .query = {{"uploadType", type}, {"name", name.key}}};
  if (!options().kms_key.empty()) request.query["kmsKeyName"] = options().kms_key;
  return request;
}

/// The body has two parts, so that the service gets a checksum to compare.
http::Request GcsService::put_request(const std::string& location, const Buffer& bytes,
                                      const char* content_type) const {
  http::Request request = upload_request(location, "multipart");
  JsonValue object = JsonValue::object();
  object.set("name", JsonValue::string(request.query["name"]));
  if (const std::string checksum = auth::Md5().add(bytes.bytes()).finish(); !checksum.empty()) {
    object.set("md5Hash", JsonValue::string(checksum));
  }
  // The id is made after the bytes, so they do not hold it.
  const std::string boundary = new_write_id();
  MutableBuffer body;
  body.append(
      bytes_of(fmt::format("--{0}\r\ncontent-type: application/json; charset=UTF-8\r\n\r\n{1}\r\n"
                           "--{0}\r\ncontent-type: {2}\r\n\r\n",
                           boundary, object.dump(), content_type)));
  body.append(bytes.bytes());
  body.append(bytes_of(fmt::format("\r\n--{}--", boundary)));
  request.body = std::move(body).freeze();
  request.headers["content-type"] = fmt::format("multipart/related; boundary=\"{}\"", boundary);
  return request;
}

std::string GcsService::version_put(const http::Answer& answer) const {
  return as_version(
      auth::required_text(auth::parse_json(as_text(answer.body.bytes())), "generation"));
}

std::unique_ptr<store::Upload> GcsService::make_upload(const std::string& location) {
  return make_resumable_upload(*this, location);
}

}  // namespace lamella::internal::io::gcs
