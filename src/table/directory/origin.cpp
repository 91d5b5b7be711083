#include "table/directory/origin.h"

#include <utility>

#include "base/fail.h"
#include "io/listing/find_files.h"
#include "io/local/local_storage.h"

namespace lamella::internal::table {

void Origin::add_search(std::string name, std::string root, std::string_view pattern,
                        std::string prefix) {
  searches_.push_back({std::move(name), std::move(root), io::Glob(pattern), std::move(prefix)});
}

void Origin::add(const Origin& other) {
  if (!keys_) keys_ = other.keys_;
  searches_.insert(searches_.end(), other.searches_.begin(), other.searches_.end());
  for (const auto& [identity, file] : other.files_) {
    files_.emplace(identity, file).first->second.is_named |= file.is_named;
  }
}

bool Origin::has_files_in(const std::string& directory) const {
  const auto next = files_.lower_bound(directory);
  return next != files_.end() && next->first.starts_with(directory);
}

const Origin::File* Origin::find(const io::Storage& storage, const std::string& location) const {
  const io::Match match = io::match_file(storage, location);
  const auto found = files_.find(files_.contains(match.identity) ? match.identity : match.target);
  return found == files_.end() ? nullptr : &found->second;
}

std::optional<std::string> Origin::search_that_finds(std::string_view identity) const {
  for (const auto& [name, root, glob, prefix] : searches_) {
    if (!identity.starts_with(root)) continue;
    if (glob.takes(prefix + std::string(identity.substr(root.size())))) return name;
  }
  return std::nullopt;
}

void Origin::refuse_spoiling(const io::Storage& storage, const std::string& location) const {
  const io::Match file = io::match_file(storage, location);
  for (const std::string& identity : {file.identity, file.target}) {
    const std::optional<std::string> source = search_that_finds(identity);
    if (!source || identity.empty()) continue;
    fail_in_file(
        io::display_name(location),
        InvalidArgument(fmt::format("the destination lies in the source {}, which would "
                                    "then hold a file that is not Parquet; write elsewhere",
                                    io::display_name(*source))));
  }
}

void Origin::refuse_doubling(const write::Destination& destination, std::string_view partition,
                             WriteMode mode) const {
  if (searches_.empty() || mode == WriteMode::Append) return;
  const io::Storage& storage = *destination.storage();
  const std::string location = destination.first_location(partition);
  const std::string identity = io::match_file(storage, location).identity;
  const std::optional<std::string> source = search_that_finds(identity);
  if (!source) return;
  if (destination.is_directory()) {
    // The modes that replace then do so, and the default one refuses a directory with data.
    if (has_files_in(io::real_directory(storage, destination.folder()))) return;
  } else if (const auto found = files_.find(identity); found != files_.end()) {
    if (found->second.is_named || files_.size() == 1) return;
  }
  fail_in_file(io::display_name(destination.is_directory() ? destination.folder() : location),
               InvalidArgument(fmt::format(
                   "the destination lies in the source {}, which would then give these rows twice; "
                   "write elsewhere, or use compact to join the files of a directory",
                   io::display_name(*source))));
}

std::shared_ptr<const Origin> with_keys(std::shared_ptr<const Origin> origin, const Keys& keys) {
  if (!keys || (origin && origin->keys())) return origin;
  const auto keyed = std::make_shared<Origin>(origin ? *origin : Origin());
  keyed->set_keys(keys);
  return keyed;
}

WriteOptions with_keys_of(const Origin* origin, WriteOptions options) {
  if (!options.keys && origin != nullptr) options.keys = origin->keys();
  return options;
}

}  // namespace lamella::internal::table
