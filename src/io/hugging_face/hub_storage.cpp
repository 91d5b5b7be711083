// The first listing of a branch settles its commit, so that the files of a table are those of one
// commit even if the branch moves. That commit is the version of every listed file.
#include "io/hugging_face/hub_storage.h"

#include <cerrno>
#include <map>
#include <utility>

#include "base/ascii.h"
#include "base/percent_encoding.h"
#include "io/auth/issuer.h"
#include "io/http/web_storage.h"
#include "io/hugging_face/hub_service.h"
#include "io/paths.h"

namespace lamella::internal::io::hugging_face {
namespace {

/// An ETag, which is the version of a file that was not listed, has quotes.
bool is_commit(std::string_view version) {
  return version.size() == 40 && consists_of(version, "");
}

class HubStorage final : public http::WebStorage {
 public:
  explicit HubStorage(const std::shared_ptr<HubService>& service)
      : WebStorage(service), service_(service) {}

  OpenedFile open(const StoredFile& file, std::uint64_t tail_bytes) const override {
    if (!is_commit(file.version)) return WebStorage::open(file, tail_bytes);
    http::naming(file.location, [&] {
      const std::optional<HubLocation> location = HubLocation::parse(file.location);
      if (location && service_->pin(*location, file.version) == file.version) return;
      throw IoError("the file changed while it was being read", ESTALE);
    });
    OpenedFile opened = WebStorage::open({file.location, file.size}, tail_bytes);
    opened.origin.version = file.version;
    return opened;
  }

  bool can_list() const override { return true; }

  Listing list(const std::string& directory, bool is_recursive,
               const GoesOn& goes_on) const override {
    const std::string commit = http::naming(directory, [&] { return settle_commit(directory); });
    Listing listing = store::list_directory(service_, directory, is_recursive, goes_on);
    for (StoredFile& file : listing.files) file.version = commit;
    return listing;
  }

  /// The Hub lists only whole directories, and limits the rate of such requests.
  Listing peek(const std::string& prefix) const override {
    const std::string directory(directory_of(prefix));
    // What lies beside a repository is another, and says nothing about the first.
    if (prefix == directory && service_->key_of(prefix) == "") return {};
    std::optional<Listing> listing =
        peeked_.with_lock([&](auto& listings) { return listings[directory]; });
    if (!listing) {
      listing = list(directory, false, {});
      peeked_.with_lock([&](auto& listings) { listings[directory] = listing; });
    }
    return store::entries_with_prefix(*std::move(listing), prefix);
  }

 private:
  /// Returns "" for what is in no repository, which a listing then finds missing.
  std::string settle_commit(const std::string& directory) const {
    const std::optional<HubLocation> location = HubLocation::parse(directory);
    if (!location) return {};
    if (const std::optional<std::string> known = service_->pinned_commit(*location)) return *known;
    if (is_commit(location->revision)) return location->revision;
    const http::Answer answer =
        http::Client(service_).ask({.location = directory,
                                    .path = fmt::format("/api/{}/revision/{}", location->repository,
                                                        percent_encode(location->revision)),
                                    .query = {{"expand", "sha"}}},
                                   {.also = {404}});
    if (answer.reply.header("x-error-code") == "RevisionNotFound")
      throw IoError("the repository has no such revision", ENOENT);
    if (answer.reply.status == 404) return {};
    const std::string commit =
        auth::optional_text(auth::parse_json(as_text(answer.body.bytes())), "sha");
    return is_commit(commit) ? service_->pin(*location, commit) : "";
  }

  std::shared_ptr<HubService> service_;
  SharedCache<std::map<std::string, std::optional<Listing>>> peeked_;
};

}  // namespace

std::shared_ptr<const Storage> hub_storage(const StorageOptions& options) {
  return std::make_shared<HubStorage>(std::make_shared<HubService>(options));
}

}  // namespace lamella::internal::io::hugging_face
