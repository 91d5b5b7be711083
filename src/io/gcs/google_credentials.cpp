#include "io/gcs/google_credentials.h"

#include <algorithm>
#include <utility>

#include "base/ascii.h"
#include "base/base64.h"
#include "base/fail.h"
#include "io/auth/digests.h"
#include "io/auth/issuer.h"
#include "io/auth/settings.h"
#include "io/http/dates.h"

namespace lamella::internal::io::gcs {
namespace {

using auth::environment_variable;
using auth::first_of;

constexpr std::string_view kTokenUrl = "https://oauth2.googleapis.com/token";
constexpr std::string_view kScope = "https://www.googleapis.com/auth/devstorage.read_write";

std::string base64_url(std::string_view bytes) {
  std::string text = encode_base64(bytes_of(bytes));
  std::ranges::replace(text, '+', '-');
  std::ranges::replace(text, '/', '_');
  std::erase(text, '=');
  return text;
}

/// Returns the JWT of `_make_authorization_grant_assertion` in `google/oauth2/service_account.py`,
/// whose audience is the same wherever it is sent.
std::string assertion_of(const JsonValue& account) {
  JsonValue head = JsonValue::object();
  head.set("typ", JsonValue::string("JWT"));
  head.set("alg", JsonValue::string("RS256"));
  if (account["private_key_id"].is_string()) head.set("kid", account["private_key_id"]);
  const std::int64_t now = http::now_ms() / 1000;
  JsonValue claims = JsonValue::object();
  claims.set("iat", {.text = std::to_string(now)});
  claims.set("exp", {.text = std::to_string(now + 3600)});
  claims.set("iss", JsonValue::string(auth::required_text(account, "client_email")));
  claims.set("aud", JsonValue::string(kTokenUrl));
  claims.set("scope", JsonValue::string(kScope));
  const std::string text = base64_url(head.dump()) + "." + base64_url(claims.dump());
  return text + "." +
         base64_url(auth::rsa_sha256(auth::required_text(account, "private_key"), text));
}

/// The grants are `jwt_grant` and `refresh_grant` in `google/oauth2/_client.py`.
std::map<std::string, std::string> grant_of(const JsonValue& account) {
  if (account["type"].text == "service_account") {
    return {{"grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer"},
            {"assertion", assertion_of(account)}};
  }
  std::map<std::string, std::string> fields = {{"grant_type", "refresh_token"}};
  for (const char* name : {"client_id", "client_secret", "refresh_token"})
    fields[name] = auth::required_text(account, name);
  return fields;
}

Identity account_in(const std::string& name, const std::string& text, const auth::Issuer& issuer) {
  const std::optional<JsonValue> account = JsonValue::parse_object(text);
  if (!account) fail<InvalidArgument>("{} does not hold a JSON object", name);
  if (const std::string& type = (*account)["type"].text;
      type != "service_account" && type != "authorized_user") {
    fail<Unsupported>(
        "{} is not for a service account or a user; get its tokens with Google's library, "
        "in a credentials function",
        name);
  }
  const std::string url = first_of({environment_variable("CLOUDSDK_AUTH_TOKEN_HOST"),
                                    auth::optional_text(*account, "token_uri"), kTokenUrl});
  const bool is_user = (*account)["type"].text == "authorized_user";
  auth::Provider provider{.name = name,
                          .fetch =
                              [issuer, url, account = *account] {
                                return auth::parse_token(issuer.post_form(url, grant_of(account)));
                              },
                          .identity = url + '\n' + text};
  return {std::move(provider), is_user ? auth::optional_text(*account, "quota_project_id") : ""};
}

/// `place` says where the path was found, since a key that was given in its stead must not be
/// shown.
Identity account_at(const std::string& path, std::string_view place, const auth::Issuer& issuer) {
  const std::string name = fmt::format("the file that {} names", place);
  const std::optional<std::string> text =
      path.size() < 1024 ? auth::read_settings_file(path) : std::nullopt;
  if (!text) fail<InvalidArgument>("{} is missing or cannot be read", name);
  return account_in(name, *text, issuer);
}

/// This is `get_service_account_token` in `google/auth/compute_engine/_metadata.py`.
auth::Provider metadata_server(const auth::Issuer& issuer) {
  const std::string url =
      fmt::format("http://{}/computeMetadata/v1/instance/service-accounts/default/token",
                  first_of({environment_variable("GCE_METADATA_HOST"),
                            environment_variable("GCE_METADATA_ROOT"),
                            environment_variable("GCE_METADATA_IP"), "169.254.169.254"}));
  return {.name = "Google's metadata server",
          .fetch =
              [issuer = issuer.on_this_machine(5), url] {
                return auth::parse_token(
                    issuer.ask({.location = url, .headers = {{"metadata-flavor", "Google"}}}));
              },
          .identity = url,
          .may_be_absent = true};
}

Identity given_account(const std::string& account, const auth::Issuer& issuer) {
  // Python's `token` arrives here too, if it holds a key or names one.
  if (trimmed(account).starts_with('{')) {
    return account_in("the JSON in service_account or token", account, issuer);
  }
  if (account != "default") return account_at(account, "service_account or token", issuer);
  auth::Provider server = metadata_server(issuer);
  server.may_be_absent = false;
  // It must not share another scan's finding that there is no server.
  server.identity += "\nrequired";
  return {std::move(server)};
}

Identity default_identity(const auth::Issuer& issuer) {
  constexpr const char* kVariable = "GOOGLE_APPLICATION_CREDENTIALS";
  if (const std::string path = environment_variable(kVariable); !path.empty())
    return account_at(path, kVariable, issuer);

  const std::string path = first_of({environment_variable("CLOUDSDK_CONFIG"), "~/.config/gcloud"}) +
                           "/application_default_credentials.json";
  if (const std::optional<std::string> text = auth::read_settings_file(path))
    return account_in(path, *text, issuer);
  return {auth::is_true(environment_variable("NO_GCE_CHECK")) ? auth::Provider::of({})
                                                              : metadata_server(issuer)};
}

}  // namespace

Identity find_identity(const StorageOptions& options) {
  if (std::optional<auth::Provider> given = auth::given_provider(options))
    return {*std::move(given)};
  if (!options.token.empty()) return {auth::Provider::of({.token = options.token})};
  const auth::Issuer issuer(options);
  if (!options.service_account.empty()) return given_account(options.service_account, issuer);
  Identity found = default_identity(issuer);
  // This is `_apply_quota_project_id` in `google/auth/_default.py`.
  found.quota_project =
      first_of({environment_variable("GOOGLE_CLOUD_QUOTA_PROJECT"), found.quota_project});
  return found;
}

}  // namespace lamella::internal::io::gcs
