#include "io/store/object_storage.h"

#include <cerrno>
#include <utility>

#include "io/http/open_file.h"
#include "io/store/lease.h"
#include "io/store/object_sink.h"

namespace lamella::internal::io::store {
namespace {

constexpr std::size_t kRemovalsInFlight = 64;

class ObjectStorage final : public Storage {
 public:
  explicit ObjectStorage(std::shared_ptr<ObjectService> service) : service_(std::move(service)) {}

  OpenedFile open(const StoredFile& file, std::uint64_t tail_bytes) const override {
    require_key(file.location);
    return http::open_file(service_->client(), file, tail_bytes);
  }

  bool can_list() const override { return true; }

  Listing list(const std::string& directory, bool is_recursive,
               const GoesOn& goes_on) const override {
    return list_directory(service_, directory, is_recursive, goes_on);
  }

  Listing list_after(const std::string& directory, std::string_view start) const override {
    return store::list_after(service_, directory, start);
  }

  Listing peek(const std::string& prefix) const override { return peek_prefix(service_, prefix); }

  std::unique_ptr<ByteSink> create(const std::string& location) const override {
    require_key(location);
    return make_object_sink(service_, location);
  }

  std::unique_ptr<ByteSink> adopt(const StoredFile& staged,
                                  const std::string& location) const override {
    require_key(location);
    return make_object_copy(service_, staged, location);
  }

  /// Each file takes one request. Those cost nothing, and unlike a batch they take any key.
  void remove(std::span<const std::string> locations) const override {
    CallsInFlight removals(service_->client());
    for (const std::string& location : locations) {
      require_key(location);
      removals.start({.method = "DELETE", .location = location}, kRemovalsInFlight,
                     {.also = {404}});
    }
    removals.await_all();
  }

  std::unique_ptr<HeldFile> hold(const std::string& location) const override {
    return hold_object(service_, location);
  }

  std::vector<std::string> option_origins() const override { return service_->options().origins; }

 private:
  /// A request without a key would go to the bucket itself, and might even delete it.
  void require_key(const std::string& location) const {
    http::naming(location, [&] {
      if (service_->key_of(location).value_or("").empty())
        throw IoError("a bucket is not a file", ENOENT);
    });
  }

  std::shared_ptr<ObjectService> service_;
};

}  // namespace

std::shared_ptr<const Storage> object_storage(std::shared_ptr<ObjectService> service) {
  return std::make_shared<ObjectStorage>(std::move(service));
}

}  // namespace lamella::internal::io::store
