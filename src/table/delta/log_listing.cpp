#include "table/delta/log_listing.h"

#include <algorithm>
#include <iterator>
#include <optional>
#include <string_view>
#include <utility>

#include "base/ascii.h"
#include "base/fail.h"
#include "base/json_value.h"
#include "io/paths.h"

namespace lamella::internal::table::delta {
namespace {

constexpr std::size_t kVersionDigits = 20;
constexpr std::size_t kPartDigits = 10;
constexpr std::size_t kUuidLength = 36;

/// Removes a number of exactly so many digits and the dot after it from the start of a name.
std::optional<std::int64_t> take_padded_number(std::string_view& name, std::size_t digits) {
  if (name.size() <= digits || name[digits] != '.') return std::nullopt;
  const std::optional<std::uint64_t> number = parse_unsigned(name.substr(0, digits));
  if (!number || *number >= INT64_MAX) return std::nullopt;
  name.remove_prefix(digits + 1);
  return number;
}

/// Returns the number of parts of a checkpoint, from what follows "checkpoint." in a part's name.
/// Returns 0 for the name of any other file.
std::int64_t part_count_of(std::string_view rest) {
  const std::string_view extension = rest.substr(std::min(rest.size(), kUuidLength));
  if (rest == "parquet" || extension == ".parquet" || extension == ".json") return 1;
  const std::int64_t part = take_padded_number(rest, kPartDigits).value_or(0);
  const std::int64_t count = take_padded_number(rest, kPartDigits).value_or(0);
  return rest == "parquet" && part >= 1 && part <= count ? count : 0;
}

/// Returns the version that _last_checkpoint names. That is only a hint, which may be missing or
/// half written.
std::optional<std::int64_t> hinted_version(const lake::TableStorage& storage) try {
  const Buffer text = storage.read(storage.root() + "_delta_log/_last_checkpoint");
  const JsonValue hint = JsonValue::parse_object(as_text(text.bytes())).value_or(JsonValue());
  const std::optional<std::uint64_t> version = parse_unsigned(hint["version"].text);
  return version && *version < INT64_MAX ? std::optional<std::int64_t>(*version) : std::nullopt;
} catch (const IoError&) {
  return std::nullopt;
} catch (const LimitExceeded&) {
  return std::nullopt;
}

}  // namespace

LogListing::LogListing(const lake::TableStorage& storage, std::int64_t earliest_wanted) {
  list(storage, earliest_wanted);
  // A listing may miss a commit that is made meanwhile, and yet hold the one after it.
  if (has_gap()) list(storage, earliest_wanted);
  if (latest_version_ < 0) fail<CorruptData>("the Delta table's log holds no commit");
}

/// The hint costs a round trip, so it is read only for a log of more than one page.
void LogListing::list(const lake::TableStorage& storage, std::int64_t earliest_wanted) {
  const std::string directory = storage.root() + "_delta_log/";
  std::int64_t start = 0;
  io::Listing listing = storage.storage().list(directory, false, [&](const io::Listing&) {
    const std::int64_t hint = earliest_wanted > 0 ? hinted_version(storage).value_or(0) : 0;
    if (hint <= earliest_wanted) start = hint;
    return start == 0;
  });
  if (start == 0) return add(std::move(listing), 0);
  add(storage.storage().list_after(directory, fmt::format("{:0{}}", start, kVersionDigits)), start);
  if (!checkpoints_.contains(start)) add(storage.storage().list(directory, false), 0);
}

void LogListing::add(io::Listing listing, std::int64_t first) {
  constexpr std::string_view kCheckpoint = "checkpoint.";
  std::map<std::pair<std::int64_t, std::int64_t>, std::vector<std::string>> parts_found;
  for (io::StoredFile& file : listing.files) {
    std::string_view rest = io::name_of(file.location);
    const std::optional<std::int64_t> version = take_padded_number(rest, kVersionDigits);
    if (!version || *version < first) continue;
    if (rest == "json") {
      commits_[*version] = std::move(file);
    } else if (rest.starts_with(kCheckpoint)) {
      const std::int64_t count = part_count_of(rest.substr(kCheckpoint.size()));
      std::vector<std::string>& parts = parts_found[{*version, count}];
      parts.push_back(std::move(file.location));
      if (std::ssize(parts) != count) continue;
      checkpoints_.emplace(*version, parts);
    } else if (const std::optional<std::int64_t> last = take_padded_number(rest, kVersionDigits);
               last > version && rest == "compacted.json") {
      compactions_[{*version, *last}] = std::move(file.location);
      latest_version_ = std::max(latest_version_, *last);
    } else {
      continue;
    }
    latest_version_ = std::max(latest_version_, *version);
  }
}

bool LogListing::has_gap() const {
  return !commits_.empty() &&
         commits_.rbegin()->first - commits_.begin()->first >= std::ssize(commits_);
}

LogSegment LogListing::segment(std::int64_t version) const {
  if (version < 0 || version > latest_version_) {
    fail<InvalidArgument>("the Delta table has no version {}; its latest is {}", version,
                          latest_version_);
  }
  LogSegment segment{.version = version};
  std::int64_t next = 0;
  if (const auto later = checkpoints_.upper_bound(version); later != checkpoints_.begin()) {
    segment.checkpoint = std::prev(later)->second;
    next = std::prev(later)->first + 1;
  }
  while (next <= version) {
    const auto longer = compactions_.upper_bound({next, version});
    if (longer != compactions_.begin() && std::prev(longer)->first.first == next) {
      segment.commits.push_back(std::prev(longer)->second);
      next = std::prev(longer)->first.second + 1;
    } else if (const auto commit = commits_.find(next); commit != commits_.end()) {
      segment.commits.push_back(commit->second.location);
      ++next;
    } else if (next == 0 && !checkpoints_.empty()) {
      fail<InvalidArgument>("version {} of the Delta table has been cleaned up; its earliest is {}",
                            version, checkpoints_.begin()->first);
    } else {
      fail<CorruptData>("the Delta table's log lacks the commit of version {}", next);
    }
  }
  return segment;
}

}  // namespace lamella::internal::table::delta
