#include "io/store/listing.h"

#include <cerrno>
#include <map>
#include <set>
#include <utility>

#include "base/fail.h"
#include "io/paths.h"

namespace lamella::internal::io::store {
namespace {

/// Pages may be empty for long where many versions were deleted, but not for ever.
constexpr std::size_t kMaxFruitlessPages = 10'000;
/// Azure's pages hold 5,000 entries, each with its metadata.
constexpr std::uint64_t kMaxPageBytes = std::uint64_t{64} << 20;

/// Gathers the pages of a listing, which need be neither sorted nor free of repeats.
class ListingBuilder {
 public:
  ListingBuilder(std::string directory, std::string prefix, bool is_recursive)
      : directory_(std::move(directory)), prefix_(std::move(prefix)), is_recursive_(is_recursive) {}

  std::size_t size() const { return files_.size() + directories_.size() + folder_objects_.size(); }

  void add(ListingPage page) {
    const std::size_t known = size();
    for (StoredFile& file : page.entries.files) {
      file.location = location_of(file.location);
      if (!file.location.ends_with('/')) {
        files_[file.location] = file;
      } else {
        const bool is_child = !is_recursive_ && file.location != directory_;
        (is_child ? directories_ : folder_objects_).insert(file.location);
      }
    }
    for (const std::string& prefix : page.entries.directories) {
      if (prefix != prefix_ && !is_recursive_) directories_.insert(location_of(prefix));
    }
    fruitless_pages_ = size() == known ? fruitless_pages_ + 1 : 0;
    if (!tokens_.insert(page.next_token).second || fruitless_pages_ > kMaxFruitlessPages) {
      fail_listing("does not advance");
    }
  }

  Listing finish() && {
    Listing listing{.directories = {directories_.begin(), directories_.end()},
                    .folder_objects = {folder_objects_.begin(), folder_objects_.end()}};
    for (auto& [location, file] : files_) listing.files.push_back(std::move(file));
    return listing;
  }

 private:
  std::string location_of(const std::string& key) const {
    if (key.empty()) fail_listing("has an entry without a key");
    if (!key.starts_with(prefix_)) fail_listing("has a key from elsewhere");
    return directory_ + key.substr(prefix_.size());
  }

  std::string directory_;
  std::string prefix_;
  bool is_recursive_;
  std::map<std::string, StoredFile> files_;
  std::set<std::string> directories_;
  std::set<std::string> folder_objects_;
  std::set<std::string> tokens_;
  std::size_t fruitless_pages_ = 0;
};

/// A missing bucket's error lacks the final slash, since most users have named a file.
http::Answer ask_for_page(const std::shared_ptr<ListingService>& service, http::Request request,
                          bool is_first) {
  const std::string name = display_name(as_entry(request.location));
  http::Expectation expected{.max_bytes = kMaxPageBytes};
  if (is_first && service->has_directories()) expected.also = {404};
  try {
    return http::Client(service).ask(std::move(request), std::move(expected));
  } catch (const IoError& error) {
    if (error.code() != ENOENT || service->has_directories()) throw;
    fail_in_file(name, IoError(error.reason(), ENOENT));
  }
}

enum class Extent : std::uint8_t { FirstEntries, Directory, Tree };

Listing list_pages(const std::shared_ptr<ListingService>& service, const std::string& prefix,
                   Extent extent, Storage::GoesOn goes_on = {}, std::string_view start = {}) {
  return http::naming(prefix, [&] {
    const std::optional<std::string> key = service->key_of(prefix);
    if (!key) return Listing();
    ListingBuilder builder(prefix, *key, extent == Extent::Tree);
    for (std::string token;;) {
      http::Request request = service->listing_request(prefix, extent == Extent::Tree, token);
      if (const std::string_view name = service->start_parameter(prefix);
          !name.empty() && !start.empty()) {
        request.query[std::string(name)] = *key + std::string(start);
      }
      const http::Answer answer = ask_for_page(service, std::move(request), token.empty());
      if (answer.reply.status == 404) break;
      ListingPage page = service->parse_listing(answer);
      token = page.next_token;
      builder.add(std::move(page));
      if (token.empty() || (extent == Extent::FirstEntries && builder.size() > 0)) break;
      if (goes_on && !std::exchange(goes_on, {})(ListingBuilder(builder).finish())) break;
    }
    return std::move(builder).finish();
  });
}

}  // namespace

void fail_listing(std::string_view fault) {
  throw IoError(fmt::format("the listing {}", fault), EPROTO);
}

Listing list_directory(const std::shared_ptr<ListingService>& service, const std::string& directory,
                       bool is_recursive, const Storage::GoesOn& goes_on) {
  return list_pages(service, directory, is_recursive ? Extent::Tree : Extent::Directory, goes_on);
}

Listing list_after(const std::shared_ptr<ListingService>& service, const std::string& directory,
                   std::string_view start) {
  return list_pages(service, directory, Extent::Directory, {}, start);
}

Listing peek_prefix(const std::shared_ptr<ListingService>& service, const std::string& prefix) {
  if (prefix.ends_with('/') ||
      http::naming(prefix, [&] { return service->lists_any_prefix(prefix); })) {
    return list_pages(service, prefix, Extent::FirstEntries);
  }
  return entries_with_prefix(list_directory(service, std::string(directory_of(prefix)), false),
                             prefix);
}

Listing entries_with_prefix(Listing listing, std::string_view prefix) {
  const auto is_other = [&](const std::string& location) { return !location.starts_with(prefix); };
  std::erase_if(listing.files, [&](const StoredFile& file) { return is_other(file.location); });
  std::erase_if(listing.directories, is_other);
  std::erase_if(listing.folder_objects, is_other);
  return listing;
}

}  // namespace lamella::internal::io::store
