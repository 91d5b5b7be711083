#include "io/http/service.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <pugixml.hpp>
#include <utility>

#include "base/ascii.h"
#include "base/base64.h"
#include "base/fail.h"
#include "base/json_value.h"
#include "base/percent_encoding.h"

namespace lamella::internal::io::http {
namespace {

/// These decide which bytes a reply holds, or where a request ends.
constexpr std::array<std::string_view, 6> kOwnHeaders = {
    "accept-encoding", "content-length", "if-match", "if-range", "range", "transfer-encoding"};

/// The place that libcurl was built with need not exist on the system where it runs. Empty if
/// nothing is found, which leaves the choice to libcurl after all.
std::string system_certificates() {
  if (std::string file = environment_variable("SSL_CERT_FILE"); !file.empty()) return file;
  for (const char* file : {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                           "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}) {
    if (access(file, R_OK) == 0) return file;
  }
  return {};
}

std::string word_or_nothing(const std::string& text) {
  return text.size() <= 64 && consists_of(text, ".-_") ? text : "";
}

/// Returns the code in an error of OAuth 2.0 or of Google's JSON interfaces.
std::string json_error_code(std::string_view body) {
  const JsonValue document = JsonValue::parse_object(body).value_or(JsonValue());
  const JsonValue& error = document["error"];
  const JsonValue& details = error["errors"];
  const JsonValue& code = details.items.empty() ? error : details.items[0]["reason"];
  std::string text = code.is_string() ? word_or_nothing(code.text) : "";
  // A description may repeat a secret, so only Microsoft Entra's number for it is shown.
  const std::vector<JsonValue>& numbers = document["error_codes"].items;
  if (const auto number = numbers.empty() ? std::nullopt : parse_unsigned(numbers[0].text)) {
    return fmt::format("{} (AADSTS{})", text, *number);
  }
  if (text == "invalid_grant") text += "; the key or token is wrong, has expired or was revoked";
  return text;
}

}  // namespace

Service::Service(StorageOptions options) : options_(std::move(options)) {
  if (!(options_.timeout_seconds > 0)) throw InvalidArgument("timeout_seconds must be above zero");
  if (options_.ca_file.empty()) {
    options_.ca_file = system_certificates();
  } else if (access(options_.ca_file.c_str(), R_OK) != 0) {
    fail<InvalidArgument>("cannot read the certificates in {}", options_.ca_file);
  }
  for (const auto& [given_name, value] : options_.headers) {
    check_header(given_name, value);
    const std::string name = to_lower(given_name);
    if (std::ranges::find(kOwnHeaders, name) != kOwnHeaders.end()) {
      fail<InvalidArgument>("the header \"{}\" is lamella's to set", given_name);
    }
    headers_[name] = trimmed(value);
  }
}

Url Service::locate(const Request& request) { return parse_url(request.location); }

void Service::authorize(const Request& /*request*/, HttpRequest& message) {
  for (const auto& [name, value] : headers_) message.headers[name] = value;
  if (message.url.user.empty()) return;
  std::string user = percent_decode(message.url.user);
  if (user.find(':') == std::string::npos) user += ':';
  message.headers.emplace("authorization", "Basic " + encode_base64(bytes_of(user)));
}

bool Service::recover(const Request& /*request*/, const HttpReply& /*reply*/,
                      std::string_view /*body*/) {
  return false;
}

bool Service::is_transient(const HttpReply& reply, std::string_view /*body*/) const {
  return std::ranges::count(std::array{408, 429, 500, 502, 503, 504}, reply.status) != 0;
}

std::string Service::explain(const HttpReply& /*reply*/, std::string_view body) const {
  // A presigned URL leads to an object store too. Its message may repeat parts of the request.
  const std::string code =
      body.starts_with('{') ? json_error_code(body) : error_field(body, "Code");
  return code.empty() ? "" : " " + code;
}

std::string Service::version_in(const HttpReply& reply) const {
  return std::string(reply.header("etag"));
}

void Service::require_version(Request& request, const std::string& version) const {
  request.headers[version.empty() ? "if-none-match" : "if-match"] = version.empty() ? "*" : version;
}

std::string error_field(std::string_view body, const char* name) {
  pugi::xml_document document;
  if (!document.load_buffer(body.data(), body.size())) return {};
  // AWS's token service wraps the element in another.
  const pugi::xml_node wrapper = document.child("ErrorResponse");
  return word_or_nothing((wrapper ? wrapper : document.root()).child("Error").child_value(name));
}

std::string environment_variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

}  // namespace lamella::internal::io::http
