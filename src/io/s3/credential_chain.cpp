#include "io/s3/credential_chain.h"

#include <cerrno>
#include <chrono>
#include <set>
#include <utility>

#include "base/ascii.h"
#include "base/fail.h"
#include "io/auth/issuer.h"
#include "io/auth/settings.h"
#include "io/s3/issuers.h"

namespace lamella::internal::io::s3 {
namespace {

using auth::environment_variable;
using auth::first_of;
using auth::Provider;
using MaybeProvider = std::optional<Provider>;

/// All parts of the keys come from one place, which `name` tells.
MaybeProvider keys_from(std::string name, Credentials keys) {
  if (keys.access_key.empty() && keys.secret_key.empty()) return std::nullopt;
  if (keys.access_key.empty() || keys.secret_key.empty()) {
    fail<InvalidArgument>(
        "S3 credentials need both an access key and a secret key, and {} has only one", name);
  }
  std::string identity = keys.access_key + '\n' + keys.secret_key + '\n' + keys.session_token;
  return Provider{
      .name = std::move(name), .at_hand = std::move(keys), .identity = std::move(identity)};
}

/// As for botocore, only an access key makes a file or the environment a source of keys.
MaybeProvider keys_in(std::string name, const IniSection& section) {
  if (setting_in(section, "aws_access_key_id").empty()) return std::nullopt;
  return keys_from(std::move(name),
                   {.access_key = setting_in(section, "aws_access_key_id"),
                    .secret_key = setting_in(section, "aws_secret_access_key"),
                    .session_token = first_of({setting_in(section, "aws_security_token"),
                                               setting_in(section, "aws_session_token")})});
}

MaybeProvider environment_keys() {
  if (environment_variable("AWS_ACCESS_KEY_ID").empty()) return std::nullopt;
  if (const std::string end = environment_variable("AWS_CREDENTIAL_EXPIRATION");
      !end.empty() && auth::parse_expiry(end) < std::chrono::system_clock::now()) {
    throw InvalidArgument("the keys in the environment are past their AWS_CREDENTIAL_EXPIRATION");
  }
  return keys_from("the environment",
                   {.access_key = environment_variable("AWS_ACCESS_KEY_ID"),
                    .secret_key = environment_variable("AWS_SECRET_ACCESS_KEY"),
                    .session_token = first_of({environment_variable("AWS_SECURITY_TOKEN"),
                                               environment_variable("AWS_SESSION_TOKEN")})});
}

/// These are the files of the first version of boto.
MaybeProvider boto_keys() {
  const std::string named = environment_variable("BOTO_CONFIG");
  for (const std::string& path :
       named.empty() ? std::vector<std::string>{"/etc/boto.cfg", "~/.boto"} : std::vector{named}) {
    for (const auto& [heading, section] : read_ini_file(path)) {
      if (heading == "Credentials" && section.contains("aws_access_key_id"))
        return keys_in(path, section);
    }
  }
  return std::nullopt;
}

class Chain {
 public:
  Chain(const StorageOptions& options, const AwsSettings& settings)
      : settings_(settings),
        issuers_(options, settings),
        heeds_environment_(options.profile.empty()) {}

  Provider find() {
    const Profile& profile = settings_.profile();
    MaybeProvider found = heeds_environment_ ? environment_keys() : std::nullopt;
    if (!found && assumes_role(profile)) found = role_of(profile);
    if (!found) found = own_provider_of(profile, heeds_environment_);
    if (!found) found = boto_keys();
    if (!found) found = issuers_.container();
    if (!found) found = issuers_.instance();
    return found.value_or(Provider::of({}));
  }

 private:
  static bool assumes_role(const Profile& profile) {
    return !profile["role_arn"].empty() && profile["web_identity_token_file"].empty();
  }

  [[noreturn]] static void refuse(const Profile& profile, std::string_view fault) {
    fail<InvalidArgument>("the AWS profile \"{}\" {}", profile.name, fault);
  }

  [[noreturn]] static void ask_to_export(const Profile& profile, std::string_view need) {
    fail<Unsupported>(
        "the AWS profile \"{}\" needs {}; put its keys in the environment with `aws "
        "configure export-credentials --format env`",
        profile.name, need);
  }

  Provider role_of(const Profile& profile) {
    if (!profile["mfa_serial"].empty()) ask_to_export(profile, "an MFA code");
    if (!visited_.insert(profile.name).second)
      refuse(profile, "is its own source, by way of other roles");
    if (profile["source_profile"].empty() == profile["credential_source"].empty()) {
      refuse(profile, "has a role, and so needs either source_profile or credential_source");
    }
    MaybeProvider source =
        profile["source_profile"].empty() ? named_source_of(profile) : source_profile_of(profile);
    if (!source) refuse(profile, "has a role whose source has no credentials");
    return issuers_.assumed_role(*std::move(source), profile);
  }

  /// As a source, a profile with both keys and a role stands for its keys.
  MaybeProvider source_profile_of(const Profile& profile) {
    const Profile source = settings_.profile_named(profile["source_profile"]);
    if (!source.exists()) refuse(profile, "has a source_profile that does not exist");
    if (assumes_role(source) && source["aws_access_key_id"].empty()) return role_of(source);
    return own_provider_of(source, false);
  }

  MaybeProvider named_source_of(const Profile& profile) const {
    const std::string source = profile["credential_source"];
    if (source == "Environment") return environment_keys();
    if (source == "EcsContainer") return issuers_.container();
    if (source == "Ec2InstanceMetadata") return issuers_.instance();
    refuse(profile, "has an unknown credential_source");
  }

  /// The order is that of botocore's `ProfileProviderBuilder`.
  MaybeProvider own_provider_of(const Profile& profile, bool heeds_environment) const {
    const auto get = [&](const char* variable, std::string_view setting) {
      return first_of({heeds_environment ? environment_variable(variable) : "", profile[setting]});
    };
    if (const std::string file = get("AWS_WEB_IDENTITY_TOKEN_FILE", "web_identity_token_file");
        !file.empty()) {
      const std::string role = get("AWS_ROLE_ARN", "role_arn");
      if (role.empty())
        throw InvalidArgument("a web identity needs a role, as AWS_ROLE_ARN or role_arn");
      return issuers_.web_identity(file, role, get("AWS_ROLE_SESSION_NAME", "role_session_name"));
    }
    if (!profile["sso_role_name"].empty() || !profile["sso_account_id"].empty())
      return sign_on_of(profile);
    const std::string name = fmt::format("the AWS profile \"{}\"", profile.name);
    if (MaybeProvider keys = keys_in(name, profile.in_credentials)) return keys;
    if (!profile["login_session"].empty()) ask_to_export(profile, "`aws login`");
    if (!profile["credential_process"].empty())
      return Issuers::process(name, profile["credential_process"]);
    return keys_in(name, profile.in_config);
  }

  Provider sign_on_of(const Profile& profile) const {
    const IniSection session = settings_.sso_session(profile["sso_session"]);
    if (session.empty() && !profile["sso_session"].empty())
      refuse(profile, "has an sso_session that does not exist");
    const auto required = [&](std::string_view name) {
      std::string value = first_of({setting_in(session, name), profile[name]});
      if (value.empty()) refuse(profile, fmt::format("uses SSO but has no {}", name));
      return value;
    };
    return issuers_.sign_on(
        {.session = first_of({profile["sso_session"], required("sso_start_url")}),
         .region = required("sso_region"),
         .account = required("sso_account_id"),
         .role = required("sso_role_name")});
  }

  const AwsSettings& settings_;
  const Issuers issuers_;
  /// A profile that the options name outranks the keys and the web identity in the environment.
  const bool heeds_environment_;
  std::set<std::string> visited_;
};

}  // namespace

Provider find_provider(const StorageOptions& options, const AwsSettings& settings) {
  if (MaybeProvider given = auth::given_provider(options)) return *std::move(given);
  if (MaybeProvider keys = keys_from(
          "storage_options", {options.access_key, options.secret_key, options.session_token})) {
    return *std::move(keys);
  }
  if (!options.session_token.empty()) {
    throw InvalidArgument("S3 credentials need both an access key and a secret key");
  }
  if (!options.token.empty()) {
    throw InvalidArgument("S3 takes no bearer token; a session token needs its two keys");
  }
  Provider found = Chain(options, settings).find();
  if (!found.at_hand || auth::is_empty(*found.at_hand)) return found;
  // Another program may put new keys in the file or the environment when these have expired.
  found.fetch = [options] {
    const AwsSettings current(options);
    return Chain(options, current).find().get();
  };
  return found;
}

}  // namespace lamella::internal::io::s3
