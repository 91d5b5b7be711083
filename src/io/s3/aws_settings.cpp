#include "io/s3/aws_settings.h"

#include <array>
#include <set>
#include <utility>

#include "base/ascii.h"
#include "base/fail.h"
#include "io/auth/settings.h"

namespace lamella::internal::io::s3 {
namespace {

using auth::environment_variable;
using auth::first_of;

/// The starts of regions' names and their domains, from botocore's `data/partitions.json`.
constexpr auto kPartitions = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"cn-", "amazonaws.com.cn"},
    {"eusc-", "amazonaws.eu"},
    {"us-iso-", "c2s.ic.gov"},
    {"us-isob-", "sc2s.sgov.gov"},
    {"eu-isoe-", "cloud.adc-e.uk"},
    {"us-isof-", "csp.hci.ic.gov"},
});

IniSection section_named(const std::map<std::string, IniSection>& sections,
                         const std::string& name) {
  const auto found = sections.find(name);
  return found == sections.end() ? IniSection() : found->second;
}

}  // namespace

std::string setting_in(const IniSection& section, std::string_view name) {
  const auto found = section.find(name);
  return found == section.end() ? "" : found->second;
}

std::string Profile::operator[](std::string_view setting) const {
  return first_of({setting_in(in_credentials, setting), setting_in(in_config, setting)});
}

AwsSettings::AwsSettings(const StorageOptions& options) {
  for (auto& [heading, section] : read_ini_file(
           first_of({environment_variable("AWS_SHARED_CREDENTIALS_FILE"), "~/.aws/credentials"}))) {
    credentials_[heading] = std::move(section);
  }
  for (auto& [heading, section] :
       read_ini_file(first_of({environment_variable("AWS_CONFIG_FILE"), "~/.aws/config"}))) {
    const std::vector<std::string> words =
        heading == "default" ? std::vector<std::string>{"profile", heading}
                             : split_words(heading).value_or(std::vector<std::string>());
    if (words.size() != 2) continue;
    Sections* kind = words[0] == "profile"       ? &profiles_
                     : words[0] == "sso-session" ? &sso_sessions_
                     : words[0] == "services"    ? &services_
                                                 : nullptr;
    if (kind != nullptr) (*kind)[words[1]] = std::move(section);
  }

  const std::string name = first_of({options.profile, environment_variable("AWS_DEFAULT_PROFILE"),
                                     environment_variable("AWS_PROFILE"), "default"});
  if (name != "default" && !profiles_.contains(name) && !credentials_.contains(name)) {
    fail<InvalidArgument>("there is no AWS profile \"{}\"", name);
  }
  profile_ = profile_named(name);
  region_ = first_of({options.region, environment_variable("AWS_REGION"),
                      get("AWS_DEFAULT_REGION", "region"), "us-east-1"});
  if (!is_region(region_)) throw InvalidArgument("the S3 region is not a valid name");
}

Profile AwsSettings::profile_named(const std::string& name) const {
  return {name, section_named(credentials_, name), section_named(profiles_, name)};
}

IniSection AwsSettings::sso_session(const std::string& name) const {
  return section_named(sso_sessions_, name);
}

std::string AwsSettings::get(const char* variable, std::string_view setting) const {
  return first_of({environment_variable(variable), profile_[setting]});
}

/// The order is that of botocore's `ConfiguredEndpointProvider`.
std::string AwsSettings::endpoint_of(const std::string& service) const {
  if (auth::is_true(get("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS", "ignore_configured_endpoint_urls")))
    return {};
  const std::string nested = service + ".endpoint_url";
  return first_of({environment_variable(("AWS_ENDPOINT_URL_" + to_upper(service)).c_str()),
                   environment_variable("AWS_ENDPOINT_URL"),
                   setting_in(section_named(services_, profile_["services"]), nested),
                   profile_[nested], profile_["endpoint_url"]});
}

bool AwsSettings::uses_fips() const {
  return auth::is_true(get("AWS_USE_FIPS_ENDPOINT", "use_fips_endpoint"));
}

bool AwsSettings::uses_dual_stack() const {
  return auth::is_true(first_of({profile_["s3.use_dualstack_endpoint"],
                                 get("AWS_USE_DUALSTACK_ENDPOINT", "use_dualstack_endpoint")}));
}

std::vector<std::pair<std::string, IniSection>> read_ini_file(const std::string& path) {
  try {
    auto sections = parse_ini(auth::read_settings_file(auth::with_variables(path)).value_or(""));
    // botocore refuses such a file too, and either section could hold the identity that is meant.
    std::set<std::string_view> headings;
    for (const auto& [heading, section] : sections) {
      if (!headings.insert(heading).second) fail<InvalidArgument>("[{}] appears twice", heading);
    }
    return sections;
  } catch (const InvalidArgument& error) {
    fail<InvalidArgument>("in {}, {}", path, error.reason());
  }
}

bool is_region(std::string_view name) {
  return !name.empty() && name.size() < 64 && consists_of(name, "-_");
}

std::string_view domain_of(std::string_view region) {
  for (const auto& [start, domain] : kPartitions) {
    if (region.starts_with(start)) return domain;
  }
  return "amazonaws.com";
}

}  // namespace lamella::internal::io::s3
