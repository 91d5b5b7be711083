#include "io/open/storage_for.h"

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "base/ascii.h"
#include "base/fail.h"
#include "io/paths.h"

#ifdef LAMELLA_REMOTE
#include "io/azure/blob_service.h"
#include "io/gcs/gcs_service.h"
#include "io/http/web_storage.h"
#include "io/hugging_face/hub_storage.h"
#include "io/s3/s3_service.h"
#include "io/store/object_storage.h"
#endif

namespace lamella::internal::io {
namespace {

/// Each scheme of a cloud, with the usual one of that cloud.
constexpr auto kClouds = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"s3", "s3"},
    {"s3a", "s3"},
    {"gs", "gs"},
    {"gcs", "gs"},
    {"az", "az"},
    {"azure", "az"},
    {"abfs", "az"},
    {"abfss", "az"},
    {"hf", "hf"},
});

/// Returns what options are given for: a cloud, as "s3://", or a web server, as "https://host".
std::string audience_of(std::string_view url) {
  if (const std::string_view cloud = cloud_of(url); !cloud.empty())
    return std::string(cloud) + "://";
  std::string origin = to_lower(as_entry(origin_of(display_name(url))));
  if (origin.ends_with(origin.starts_with("https:") ? ":443" : ":80"))
    origin.resize(origin.rfind(':'));
  return origin;
}

bool is_cloud(std::string_view audience) { return audience.ends_with("://"); }

[[maybe_unused]] StorageOptions options_for(const std::string& audience, StorageOptions options) {
  std::set<std::string> audiences;
  for (const std::string& origin : options.origins) {
    if (!is_url(origin))
      throw InvalidArgument("each of origins must start with a scheme and \"://\"");
    audiences.insert(audience_of(origin));
  }
  if (audiences.empty() || audiences.contains(audience)) return options;
  options.headers.clear();
  if (std::ranges::none_of(audiences, is_cloud)) return options;
  options.endpoint = options.token = "";
  // A destination keeps the keys that it can encrypt with, even if the source is in another cloud.
  if (audience != "s3://" && audiences.contains("s3://")) options.customer_key.clear();
  options.credentials = nullptr;
  options.requester_pays = false;
  return options;
}

/// A key that is withheld from all of a call's accounts would give way to the machine's identity.
void check_account(const StorageOptions& options, std::span<const std::string> locations) {
  if (options.account_name.empty() || (options.account_key + options.sas_token).empty()) return;
  bool names_another = false;
  for (const std::string& location : locations) {
    if (cloud_of(location) != "az") continue;
    const std::string origin = to_lower(origin_of(location));
    const std::size_t at = origin.find('@');
    if (at == std::string::npos) return;
    const std::string_view host = std::string_view(origin).substr(at + 1);
    if (host.substr(0, host.find_first_of("./")) == options.account_name) return;
    names_another = true;
  }
  if (names_another) {
    throw InvalidArgument(
        "the key or signature is for account_name, but no URL names that account");
  }
}

}  // namespace

std::string_view cloud_of(std::string_view location) {
  if (!is_url(location)) return {};
  const std::string scheme = to_lower(location.substr(0, location.find("://")));
  for (const auto& [name, cloud] : kClouds) {
    if (name == scheme) return cloud;
  }
  return {};
}

std::shared_ptr<const Storage> storage_for(std::string_view location,
                                           [[maybe_unused]] const StorageOptions& options) {
  if (!is_url(location)) return local_storage();
#ifdef LAMELLA_REMOTE
  const std::string audience = audience_of(location);
  const StorageOptions own = options_for(audience, options);
  if (audience.starts_with("http:") || audience.starts_with("https:")) {
    return std::make_shared<http::WebStorage>(std::make_shared<http::Service>(own));
  }
  if (audience == "s3://") return store::object_storage(std::make_shared<s3::S3Service>(own));
  if (audience == "gs://") return store::object_storage(std::make_shared<gcs::GcsService>(own));
  if (audience == "az://") {
    return store::object_storage(
        std::make_shared<azure::BlobService>(own, azure::Account::of(location, own)));
  }
  if (audience == "hf://") return hugging_face::hub_storage(own);
  fail<Unsupported>(
      "cannot reach {}: a URL must start with http://, https://, s3://, gs://, az://, abfss:// or "
      "hf://",
      display_name(location));
#else
  fail<Unsupported>("cannot reach {}: lamella was built without LAMELLA_REMOTE",
                    display_name(location));
#endif
}

StorageOptions given_for_source(const StorageOptions& options, const Source& source) {
  std::vector<std::string> urls;
  for (const Source::Part& part : source.parts()) {
    if (is_url(part.path)) urls.push_back(part.path);
  }
  return given_for(options, urls);
}

StorageOptions given_for_inputs(const StorageOptions& options, std::span<const Input> inputs) {
  std::vector<Source> sources;
  for (const Input& input : inputs) {
    if (const Source* source = std::get_if<Source>(&input)) sources.push_back(*source);
  }
  return given_for_source(options, sources);
}

}  // namespace lamella::internal::io

namespace lamella {

StorageOptions given_for(StorageOptions options, std::span<const std::string> locations) {
  using namespace internal::io;
  if (!options.origins.empty()) return options;
  check_account(options, locations);
  std::set<std::string> clouds;
  for (const std::string& location : locations) {
    if (!is_url(location)) continue;
    const std::string audience = audience_of(location);
    if (options.origins.empty() && is_url(audience)) options.origins.push_back(audience);
    if (is_cloud(audience)) clouds.insert(audience);
  }
  const bool is_for_one_cloud =
      !options.endpoint.empty() || !options.token.empty() || options.credentials;
  if (is_for_one_cloud && clouds.size() > 1) {
    throw InvalidArgument(
        "the storage options could be for either of two clouds; name one in origins");
  }
  return options;
}

}  // namespace lamella
