#include "io/auth/keyring.h"

#include <algorithm>
#include <cerrno>
#include <map>
#include <utility>

#include "base/fail.h"
#include "base/immortal.h"
#include "base/per_process.h"
#include "base/thread_pool.h"
#include "io/http/event_loop.h"

namespace lamella::internal::io::auth {
namespace {

using WallClock = std::chrono::system_clock;
using namespace std::chrono_literals;

/// Renewal starts this long before the expiry, or else halfway there. Requests go on meanwhile.
constexpr WallClock::duration kRenewalMargin = 5min;
/// Credentials are not sent this close to their expiry, or else in the last quarter of their life.
constexpr WallClock::duration kUseMargin = 30s;
/// This bounds the fetches where each gives credentials that have expired by our clock.
constexpr WallClock::duration kLeastLife = 1s;
/// What others share is fetched again after this long, even if it names no expiry.
constexpr WallClock::duration kSharedLife = 20min;
/// A metadata service that is missing, or a renewal that has failed, is left alone for this long.
constexpr WallClock::duration kRest = 15s;

void check_credentials(const Credentials& credentials) {
  for (const auto& [name, text] : {std::pair("access key", &credentials.access_key),
                                   std::pair("session token", &credentials.session_token),
                                   std::pair("token", &credentials.token)}) {
    if (text->find_first_of(std::string_view("\r\n\0", 3)) == std::string::npos) continue;
    fail<InvalidArgument>("the {} has a line break or a null byte", name);
  }
}

/// Each call gets an error of its own, since it adds its file to that.
[[noreturn]] void fail_to_fetch(const Provider& provider, const std::exception_ptr& failure) {
  try {
    std::rethrow_exception(failure);
  } catch (const Error& error) {
    throw IoError(fmt::format("cannot get credentials from {}: {}", provider.name, error.reason()),
                  EPERM);
  }
}

}  // namespace

/// What is known of one provider's credentials.
struct Holding {
  std::shared_ptr<const Credentials> credentials{};
  WallClock::time_point renew_at = WallClock::time_point::max();
  WallClock::time_point use_until = WallClock::time_point::max();
  bool is_fetching = false;
  /// When the last fetch ended, and why it failed if it did.
  http::Instant fetched_at{};
  std::exception_ptr failure{};

  bool has_keys() const { return credentials && !is_empty(*credentials); }
  bool is_usable() const { return credentials && WallClock::now() < use_until; }
  bool was_fetched_after(http::Instant time) const { return fetched_at > time && !failure; }

  void take(std::shared_ptr<const Credentials> fresh, bool is_shared) {
    const WallClock::time_point now = WallClock::now();
    credentials = std::move(fresh);
    renew_at = use_until = WallClock::time_point::max();
    if (!credentials->expires_at && !is_shared) return;
    const WallClock::time_point expiry = credentials->expires_at.value_or(now + kSharedLife);
    const WallClock::duration life = expiry > now + kLeastLife ? expiry - now : kLeastLife;
    use_until = now + life - std::min(life / 4, kUseMargin);
    renew_at = now + life - std::min(life / 2, kRenewalMargin);
  }
};

/// A forked child finds it empty, and so does not wait for a fetch that only its parent is making.
class Keyring::Cache : public SharedCache<Holding> {
 public:
  static std::shared_ptr<Cache> of(const std::string& identity) {
    using Caches = std::map<std::string, std::shared_ptr<Cache>>;
    constexpr std::size_t kMostUnused = 256;
    static const auto& kShared = immortal(std::make_unique<SharedCache<Caches>>());
    if (identity.empty()) return std::make_shared<Cache>();
    return kShared->with_lock([&](Caches& caches) {
      if (caches.size() > kMostUnused) {
        std::erase_if(caches, [](const auto& entry) { return entry.second.use_count() == 1; });
      }
      std::shared_ptr<Cache>& cache = caches[identity];
      if (!cache) cache = std::make_shared<Cache>();
      return cache;
    });
  }

  void fetch(const Provider& provider) const noexcept {
    std::shared_ptr<const Credentials> fresh;
    std::exception_ptr failure;
    try {
      fresh = std::make_shared<const Credentials>(provider.fetch());
      check_credentials(*fresh);
    } catch (...) {
      failure = std::current_exception();
    }
    with_lock([&](Holding& held) {
      held.is_fetching = false;
      held.fetched_at = std::chrono::steady_clock::now();
      std::swap(held.failure, failure);
      if (!held.failure) return held.take(std::move(fresh), !provider.identity.empty());
      held.renew_at = WallClock::now() + kRest;
      if (!provider.may_be_absent || held.has_keys()) return;
      held = {.credentials = std::make_shared<const Credentials>(),
              .use_until = WallClock::now() + kRest,
              .fetched_at = held.fetched_at};
    });
    http::wake_event_loop();
  }
};

bool is_empty(const Credentials& credentials) {
  return credentials.access_key.empty() && credentials.token.empty() &&
         credentials.account_key.empty() && credentials.sas_token.empty();
}

std::optional<Provider> given_provider(const StorageOptions& options) {
  const bool has_keys =
      !(options.access_key + options.secret_key + options.session_token + options.token +
        options.service_account + options.account_key + options.sas_token + options.client_secret)
           .empty();
  if (options.anonymous && (has_keys || options.credentials)) {
    throw InvalidArgument("anonymous access takes no keys");
  }
  if (options.token.find('{') != std::string::npos)
    throw InvalidArgument("token takes a bearer token; give a key's JSON as service_account");
  if (options.anonymous) return Provider::of({});
  if (!options.credentials) return std::nullopt;
  if (has_keys)
    throw InvalidArgument("a credentials function takes the place of keys; give one of them");
  return Provider{.name = "the credentials function", .fetch = options.credentials};
}

Keyring::Keyring(Provider provider)
    : provider_(std::make_shared<const Provider>(std::move(provider))),
      cache_(Cache::of(provider_->at_hand ? "" : provider_->identity)),
      in_use_(std::make_shared<const Credentials>(provider_->at_hand.value_or(Credentials()))) {
  check_credentials(*in_use_);
}

bool Keyring::is_ready(http::Instant since, bool is_read) {
  if (!provider_->fetch) return true;
  return cache_->with_lock([&](Holding& held) {
    if (!held.credentials && provider_->at_hand) held.credentials = in_use_;
    if (provider_->may_be_absent && is_read && !is_needed_ && !held.has_keys()) return true;
    const bool is_usable = held.is_usable() || held.was_fetched_after(since);
    if (!is_usable && held.failure && held.fetched_at > since)
      fail_to_fetch(*provider_, held.failure);
    if (!held.is_fetching && (!is_usable || WallClock::now() >= held.renew_at)) {
      held.is_fetching =
          run_in_background([cache = cache_, provider = provider_] { cache->fetch(*provider); });
      if (!held.is_fetching && !is_usable)
        throw IoError("cannot start a thread for credentials", EAGAIN);
    }
    if (is_usable) in_use_ = held.credentials;
    return is_usable;
  });
}

bool Keyring::reconsider(http::Instant sent, bool is_stale) {
  if (!provider_->fetch) return false;
  return cache_->with_lock([&](Holding& held) {
    if (provider_->may_be_absent && !held.has_keys()) {
      is_needed_ = true;
      return !held.is_usable();
    }
    if (held.was_fetched_after(sent)) return true;
    // Keys that an earlier scan fetched, and that name no expiry, may have been replaced since.
    is_stale |= !provider_->at_hand && held.has_keys() && !held.credentials->expires_at &&
                held.fetched_at < made_at_;
    if (is_stale) held.use_until = WallClock::time_point::min();
    return is_stale;
  });
}

}  // namespace lamella::internal::io::auth
