#include "table/delta/delta_log.h"

#include <algorithm>
#include <span>
#include <utility>

#include "base/fail.h"
#include "base/thread_pool.h"
#include "io/local/local_storage.h"
#include "io/local/posix.h"
#include "table/delta/checkpoint.h"
#include "table/delta/json_lines.h"
#include "table/delta/replay.h"
#include "table/lake/json_members.h"
#include "table/lake/read_rows.h"

namespace lamella::internal::table::delta {
namespace {

/// The latest protocol and metaData actions of a version.
struct Head {
  std::optional<JsonValue> protocol;
  std::optional<JsonValue> metadata;

  static Head of(std::vector<JsonValue> protocols, std::vector<JsonValue> metadata) {
    Head head;
    if (!protocols.empty()) head.protocol = std::move(protocols.back());
    if (!metadata.empty()) head.metadata = std::move(metadata.back());
    return head;
  }

  bool is_whole() const { return protocol && metadata; }

  void add_older(Head older) {
    if (!protocol) protocol = std::move(older.protocol);
    if (!metadata) metadata = std::move(older.metadata);
  }
};

Head read_head(const lake::TableStorage& storage, LogSegment& segment, const ReadOptions& options) {
  const std::vector<std::string>& parts = segment.checkpoint;
  const bool is_json = !parts.empty() && parts[0].ends_with(".json");
  std::vector<std::string> newest_first(segment.commits.rbegin(), segment.commits.rend());
  if (is_json) newest_first.push_back(parts[0]);

  Head head;
  for_each_block(storage, newest_first, options, [&](std::size_t /*file*/, std::string_view lines) {
    return [&head, found = Head::of(find_actions(lines, "protocol"),
                                    find_actions(lines, "metaData"))]() mutable {
      head.add_older(std::move(found));
      return !head.is_whole();
    };
  });
  std::vector<Head> checkpointed(head.is_whole() || is_json ? 0 : parts.size());
  parallel_for(checkpointed.size(), storage.concurrency(options), [&](std::size_t i) {
    scan::TableFile file = lake::open_parquet(storage, parts[i]);
    if (parts.size() == 1) segment.opened_checkpoint = file;
    std::vector<std::vector<JsonValue>> found =
        CheckpointFile(storage, std::move(file), options, 1)
            .find_actions({{"protocol", "minReaderVersion"}, {"metaData", "schemaString"}});
    checkpointed[i] = Head::of(std::move(found[0]), std::move(found[1]));
  });
  for (Head& found : checkpointed) head.add_older(std::move(found));
  if (!head.is_whole()) {
    fail<CorruptData>("version {} of the Delta table has no {} action", segment.version,
                      head.protocol ? "metaData" : "protocol");
  }
  return head;
}

/// Tells when commits were made: by the times that they record if the table has in-commit
/// timestamps, and otherwise by when their files were written.
class CommitClock {
 public:
  struct Commit {
    std::int64_t version = 0;
    const io::StoredFile* file = nullptr;
  };

  /// The arguments outlive the clock.
  CommitClock(const lake::TableStorage& storage, const LogListing& listing,
              const ReadOptions& options)
      : storage_(storage), options_(options) {
    for (const auto& [version, file] : listing.commits()) commits_.push_back({version, &file});
    LogSegment segment = listing.segment(listing.latest_version());
    const Head latest = read_head(storage, segment, options);
    first_timed_ = first_timed_version(*latest.metadata).value_or(INT64_MAX);
  }

  std::span<const Commit> commits() const { return commits_; }

  /// Returns the commitInfo action of each commit, or JSON's null where there is none.
  std::vector<JsonValue> read_infos(std::span<const Commit> commits) const {
    std::vector<std::string> files;
    for (const Commit& commit : commits) files.push_back(commit.file->location);
    std::vector<JsonValue> infos(files.size());
    for_each_block(storage_, files, options_, [&](std::size_t file, std::string_view lines) {
      return [&info = infos[file], found = find_actions(lines, "commitInfo")]() mutable {
        if (!found.empty()) info = std::move(found.front());
        return true;
      };
    });
    return infos;
  }

  /// Returns milliseconds since 1970. The commit is read if that is needed and `info` is null.
  std::int64_t time_of(const Commit& commit, const JsonValue* info = nullptr) const {
    const bool is_timed = commit.version >= first_timed_;
    if (const auto written = is_timed ? std::nullopt : time_written(*commit.file)) return *written;
    const char* member = is_timed ? "inCommitTimestamp" : "timestamp";
    return naming_file(io::display_name(commit.file->location), [&] {
      return lake::required_integer(info != nullptr ? *info : read_infos({&commit, 1})[0], member);
    });
  }

  /// Returns the last version that was committed by a time.
  std::int64_t version_at(std::int64_t time) const {
    const auto is_made = [&](const Commit& commit) { return time_of(commit) <= time; };
    const auto timed = std::ranges::lower_bound(commits_, first_timed_, {}, &Commit::version);
    // Recorded times ascend. Those of files need not, and no commit precedes the one before it.
    auto end = std::partition_point(timed, commits_.end(), is_made);
    if (end == timed) end = std::find_if_not(commits_.begin(), timed, is_made);
    if (end != commits_.begin()) return std::prev(end)->version;
    lake::fail_too_early(options_,
                         commits_.empty() ? std::nullopt : std::optional(time_of(commits_[0])));
  }

 private:
  std::optional<std::int64_t> time_written(const io::StoredFile& file) const {
    const auto* local = dynamic_cast<const io::LocalStorage*>(&storage_.storage());
    return local != nullptr ? io::modified_ms(local->absolute(file.location)) : file.modified_ms;
  }

  const lake::TableStorage& storage_;
  const ReadOptions& options_;
  std::vector<Commit> commits_;
  std::int64_t first_timed_ = 0;
};

class DeltaLog final : public lake::Log {
 public:
  DeltaLog(std::shared_ptr<const lake::TableStorage> storage, LogSegment segment,
           const ReadOptions& options)
      : storage_(std::move(storage)), segment_(std::move(segment)) {
    const Head head = read_head(*storage_, segment_, options);
    definition_ = Definition::parse(*head.protocol, *head.metadata, options.limits);
  }

  const lake::LoggedColumns& columns() const override { return definition_.columns; }

  lake::LiveFiles list(const lake::FileFilter& filter, const ReadOptions& options) const override {
    return naming_file(io::display_name(storage_->root()),
                       [&] { return replay(storage_, segment_, definition_, filter, options); });
  }

 private:
  std::shared_ptr<const lake::TableStorage> storage_;
  LogSegment segment_;
  Definition definition_;
};

}  // namespace

std::shared_ptr<const lake::Log> open_log(std::shared_ptr<const io::Storage> storage,
                                          std::string root,
                                          std::optional<std::int64_t> default_version,
                                          const ReadOptions& options) {
  const std::optional<std::int64_t> time = lake::wanted_time(options);
  const std::optional<std::int64_t> named = options.version ? options.version : default_version;
  auto files =
      std::make_shared<const lake::TableStorage>(std::move(storage), std::move(root), options);
  const LogListing listing(*files, time ? 0 : named.value_or(INT64_MAX));
  const std::int64_t version = time ? CommitClock(*files, listing, options).version_at(*time)
                                    : named.value_or(listing.latest_version());
  return std::make_shared<const DeltaLog>(std::move(files), listing.segment(version), options);
}

std::vector<lake::Version> read_history(std::shared_ptr<const io::Storage> storage,
                                        std::string root, const ReadOptions& options) {
  const lake::TableStorage files(std::move(storage), std::move(root), options);
  const LogListing listing(files, 0);
  const CommitClock clock(files, listing, options);
  const std::vector<JsonValue> infos = clock.read_infos(clock.commits());
  std::vector<lake::Version> versions;
  for (const CommitClock::Commit& commit : clock.commits()) {
    const JsonValue& info = infos[versions.size()];
    const JsonValue& operation = info["operation"];
    versions.push_back({commit.version, clock.time_of(commit, &info),
                        operation.is_string() ? std::optional(operation.text) : std::nullopt,
                        commit.version == listing.latest_version()});
  }
  return versions;
}

}  // namespace lamella::internal::table::delta
