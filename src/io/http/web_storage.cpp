#include "io/http/web_storage.h"

#include "base/fail.h"
#include "io/http/open_file.h"

namespace lamella::internal::io::http {
namespace {

[[noreturn]] void refuse(std::string_view action, std::string_view location) {
  fail_in_file(display_name(location),
               Unsupported(fmt::format(
                   "cannot {} it: on the Hub and over HTTP, files can only be read", action)));
}

}  // namespace

OpenedFile WebStorage::open(const StoredFile& file, std::uint64_t tail_bytes) const {
  return open_file(client_, file, tail_bytes);
}

Listing WebStorage::list(const std::string& directory, bool /*is_recursive*/,
                         const GoesOn& /*goes_on*/) const {
  refuse("list", directory);
}

std::unique_ptr<ByteSink> WebStorage::create(const std::string& location) const {
  refuse("write", location);
}

std::unique_ptr<ByteSink> WebStorage::adopt(const StoredFile& /*staged*/,
                                            const std::string& location) const {
  refuse("write", location);
}

void WebStorage::remove(std::span<const std::string> locations) const {
  if (!locations.empty()) refuse("remove", locations.front());
}

std::unique_ptr<HeldFile> WebStorage::hold(const std::string& location) const {
  refuse("write", location);
}

}  // namespace lamella::internal::io::http
