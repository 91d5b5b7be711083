#include "table/delta/replay.h"

#include <algorithm>
#include <iterator>
#include <unordered_map>
#include <utility>

#include "base/ascii.h"
#include "base/context.h"
#include "base/fail.h"
#include "base/interruption.h"
#include "base/limit_checks.h"
#include "base/thread_pool.h"
#include "io/local/local_storage.h"
#include "table/delta/checkpoint.h"
#include "table/delta/json_lines.h"
#include "table/lake/json_members.h"
#include "table/lake/read_rows.h"

namespace lamella::internal::table::delta {
namespace {

using Json = simdjson::dom::element;

/// An add or a remove action.
struct FileAction {
  enum class Kind : std::uint8_t { Add, Remove, RuledOut };

  Kind kind = Kind::Add;
  bool changes_data = true;
  /// Only the location and the deletion vector are known of a file that is not added.
  AddedFile file{};
};

/// Parses the file actions on some lines, and judges those that add.
class ActionParser {
 public:
  ActionParser(const lake::TableStorage& storage, const Definition& table,
               const lake::FileFilter& filter)
      : storage_(storage), filter_(filter), evidence_(table) {}

  std::vector<FileAction> parse(std::string_view lines) && {
    while (!lines.empty()) {
      const std::string_view line = lines.substr(0, lines.find('\n'));
      lines.remove_prefix(std::min(line.size() + 1, lines.size()));
      parse_line(trimmed(line));
    }
    return std::move(actions_);
  }

 private:
  void parse_line(std::string_view line) {
    check_limit(storage_.limits(), &Limits::record_bytes, "a line has {} bytes", line.size());
    // Writers may put anything in a commitInfo, such as numbers that simdjson refuses.
    if (line.empty() || (line.starts_with(R"({"commitInfo":)") && line.ends_with("}}"))) return;
    simdjson::dom::object members;
    if (const auto error = parser_.parse(line.data(), line.size()).get(members)) {
      if (error == simdjson::MEMALLOC) throw std::bad_alloc();
      fail<CorruptData>("a line of the log is not a JSON object");
    }
    for (const auto [kind, action] : members) {
      if (action.is_null()) continue;
      if (kind == "add") add(action);
      if (kind == "remove") push(FileAction::Kind::Remove, action, {});
    }
  }

  void add(Json action) {
    evidence_.start(text_or_empty(action["stats"]));
    if (simdjson::dom::object values; action["partitionValues"].get(values) == simdjson::SUCCESS) {
      for (const auto [key, value] : values) {
        if (!value.is_null() && !value.is_string()) {
          fail<CorruptData>("the partition value of \"{}\" is not a string", key);
        }
        evidence_.set_partition_value(key, text_or_empty(Json(value)));
      }
    }
    filter_.may_pass(evidence_) ? push(FileAction::Kind::Add, action, evidence_.to_file())
                                : push(FileAction::Kind::RuledOut, action, {});
  }

  void push(FileAction::Kind kind, Json action, AddedFile file) {
    const std::string_view path = text_or_empty(action["path"]);
    if (path.empty()) fail<CorruptData>("an add or remove action has no path");
    file.location = resolve_path(path, storage_.root());
    Json vector;
    if (action["deletionVector"].get(vector) == simdjson::SUCCESS && !vector.is_null()) {
      file.deletion_vector = std::make_shared<const DeletionVector>(parse_vector(vector));
    }
    bool changes_data = true;
    if (action["dataChange"].get(changes_data) != simdjson::SUCCESS) changes_data = true;
    actions_.push_back({kind, changes_data, std::move(file)});
  }

  static std::string_view text_or_empty(simdjson::simdjson_result<Json> element) {
    std::string_view text;
    return element.get(text) == simdjson::SUCCESS ? text : std::string_view();
  }

  static DeletionVector parse_vector(Json descriptor) {
    DeletionVector vector{std::string(text_or_empty(descriptor["storageType"])),
                          std::string(text_or_empty(descriptor["pathOrInlineDv"]))};
    if (std::uint64_t offset = 0; descriptor["offset"].get(offset) == simdjson::SUCCESS) {
      vector.offset = offset;
    }
    if (descriptor["sizeInBytes"].get(vector.size) != simdjson::SUCCESS ||
        descriptor["cardinality"].get(vector.cardinality) != simdjson::SUCCESS) {
      fail<CorruptData>("a deletion vector lacks its size or its cardinality");
    }
    return vector;
  }

  const lake::TableStorage& storage_;
  const lake::FileFilter& filter_;
  AddEvidence evidence_;
  simdjson::dom::parser parser_;
  std::vector<FileAction> actions_;
};

/// Counts a version's files without remembering their paths.
class FileTally {
 public:
  void add_checkpointed(std::uint64_t count) { count_ += static_cast<std::int64_t>(count); }

  void add(std::size_t commit, const FileAction& action) {
    if (std::exchange(commit_, commit) != commit) end_commit();
    const bool is_remove = action.kind == FileAction::Kind::Remove;
    has_removed_ |= is_remove;
    (is_remove || action.changes_data ? count_ : unchanging_adds_) += is_remove ? -1 : 1;
  }

  std::uint64_t finish() {
    end_commit();
    return std::max<std::int64_t>(count_, 0);
  }

 private:
  /// An add that changes no data either replaces removed files, or restates one that is there.
  void end_commit() {
    if (has_removed_) count_ += unchanging_adds_;
    unchanging_adds_ = 0;
    has_removed_ = false;
  }

  std::int64_t count_ = 0;
  std::size_t commit_ = 0;
  std::int64_t unchanging_adds_ = 0;
  bool has_removed_ = false;
};

class Replay {
 public:
  Replay(const lake::TableStorage& storage, const Definition& table, const lake::FileFilter& filter,
         const ReadOptions& options)
      : storage_(storage), table_(table), filter_(filter), options_(options) {
    const auto* local = dynamic_cast<const io::LocalStorage*>(&storage.storage());
    absolute_root_ = local != nullptr ? io::real_directory(*local, storage.root())
                                      : lake::canonical_location(storage.root());
  }

  void read_checkpoint(const LogSegment& segment) {
    const std::vector<std::string>& parts = segment.checkpoint;
    if (parts.empty()) return;
    std::vector<JsonValue> sidecars;
    if (parts[0].ends_with(".json")) {
      read_json_checkpoint(parts, sidecars);
    } else {
      read_parquet(parts, &sidecars, segment.opened_checkpoint);
    }
    std::vector<std::string> locations;
    locations.reserve(sidecars.size());
    for (const JsonValue& sidecar : sidecars) {
      // Sidecars always lie there, and a table that has moved may still give their old paths.
      const std::string_view path = lake::required_text(sidecar, "path");
      locations.push_back(resolve_path(path.substr(path.rfind('/') + 1),
                                       storage_.root() + "_delta_log/_sidecars/"));
    }
    read_parquet(locations, nullptr);
  }

  void read_commits(const std::vector<std::string>& commits) {
    // The order within a compacted file should not matter, but some list several states of a data
    // file, the newest first. So each is applied backwards.
    std::vector<FileAction> compacted;
    std::size_t current = 0;
    const auto apply_compacted = [&] {
      for (; !compacted.empty(); compacted.pop_back()) apply(std::move(compacted.back()));
    };
    for_each_block(storage_, commits, options_, [&](std::size_t commit, std::string_view lines) {
      return [&, commit, actions = parse_actions(lines)]() mutable {
        if (std::exchange(current, commit) != commit) apply_compacted();
        const bool is_compacted = commits[commit].ends_with(".compacted.json");
        for (FileAction& action : actions) {
          tally_.add(commit, action);
          is_compacted ? compacted.push_back(std::move(action)) : apply(std::move(action));
        }
        return true;
      };
    });
    apply_compacted();
  }

  std::uint64_t count_files() { return tally_.finish(); }

  /// Returns the files in the order in which they were added.
  std::vector<AddedFile> take_files() {
    std::vector<Live*> in_order;
    in_order.reserve(live_.size());
    for (auto& [key, live] : live_) in_order.push_back(&live);
    std::ranges::sort(in_order, {}, &Live::ordinal);
    std::vector<AddedFile> files;
    files.reserve(live_.size());
    for (Live* live : in_order) files.push_back(std::move(live->file));
    live_ = {};
    return files;
  }

 private:
  struct Live {
    std::uint64_t ordinal = 0;
    AddedFile file;
  };

  std::vector<FileAction> parse_actions(std::string_view lines) const {
    return ActionParser(storage_, table_, filter_).parse(lines);
  }

  /// The remove actions of a checkpoint are only tombstones.
  void read_json_checkpoint(const std::vector<std::string>& parts,
                            std::vector<JsonValue>& sidecars) {
    for_each_block(storage_, parts, options_, [&](std::size_t /*part*/, std::string_view lines) {
      return [this, &sidecars, actions = parse_actions(lines),
              named = find_actions(lines, "sidecar")]() mutable {
        std::ranges::move(named, std::back_inserter(sidecars));
        for (FileAction& action : actions) {
          if (action.kind == FileAction::Kind::Remove) continue;
          tally_.add_checkpointed(1);
          apply(std::move(action));
        }
        return true;
      };
    });
  }

  /// Only a checkpoint of one part has sidecars.
  void read_parquet(const std::vector<std::string>& parts, std::vector<JsonValue>* sidecars,
                    const std::optional<scan::TableFile>& opened = std::nullopt) {
    if (parts.empty()) return;
    const auto threads_each =
        static_cast<unsigned>(std::max<std::size_t>(Context(options_).threads() / parts.size(), 1));
    std::vector<CheckpointedFiles> found(parts.size());
    parallel_for(parts.size(), storage_.concurrency(options_), [&](std::size_t i) {
      const CheckpointFile part(storage_, opened ? *opened : lake::open_parquet(storage_, parts[i]),
                                options_, threads_each);
      found[i] = part.read_files(table_, filter_);
      if (sidecars != nullptr && parts.size() == 1)
        *sidecars = std::move(part.find_actions({{"sidecar", "path"}})[0]);
    });
    for (CheckpointedFiles& part : found) {
      check_interruption();
      tally_.add_checkpointed(part.count);
      for (AddedFile& file : std::exchange(part.files, {})) apply({.file = std::move(file)});
    }
  }

  /// One action may give a file's path from the root, and another in full.
  std::string key_of(std::string_view location) const {
    for (const std::string* root : {&absolute_root_, &storage_.root()}) {
      if (location.starts_with(*root)) return std::string(location.substr(root->size()));
    }
    return std::string(location);
  }

  void apply(FileAction action) {
    if (action.kind != FileAction::Kind::Add && live_.empty()) return;
    std::string key = key_of(action.file.location);
    if (action.kind == FileAction::Kind::Add) {
      live_[std::move(key)] = {next_ordinal_++, std::move(action.file)};
      return;
    }
    const auto found = live_.find(key);
    if (found == live_.end()) return;
    // A commit may add a file with its new vector before it removes it with the old one.
    if (action.kind == FileAction::Kind::RuledOut ||
        vector_id(found->second.file) == vector_id(action.file)) {
      live_.erase(found);
    }
  }

  static std::string vector_id(const AddedFile& file) {
    return file.deletion_vector ? file.deletion_vector->unique_id() : "";
  }

  const lake::TableStorage& storage_;
  const Definition& table_;
  const lake::FileFilter& filter_;
  const ReadOptions& options_;
  std::string absolute_root_;
  std::unordered_map<std::string, Live> live_;
  std::uint64_t next_ordinal_ = 0;
  FileTally tally_;
};

scan::FileConstants partition_constants(const AddedFile& file, const Definition& table,
                                        PartitionParser& parser) {
  scan::FileConstants constants;
  for (std::size_t i = 0; i < table.partitions.size(); ++i) {
    const std::size_t column = table.partitions[i].column;
    const std::optional<scan::Constant>& value = parser.parse(i, file.partition[i]);
    if (!value) {
      const Field& field = table.columns.schema->fields[column];
      fail_in_file(io::display_name(file.location),
                   CorruptData(fmt::format("the partition value \"{}\" of \"{}\" does not fit {}",
                                           file.partition[i], field.name, to_string(field.type))));
    }
    constants.emplace_back(*table.columns.mapping->columns[column].id, *value);
  }
  return constants;
}

}  // namespace

lake::LiveFiles replay(const std::shared_ptr<const lake::TableStorage>& storage,
                       const LogSegment& segment, const Definition& table,
                       const lake::FileFilter& filter, const ReadOptions& options) {
  Replay state(*storage, table, filter, options);
  state.read_checkpoint(segment);
  state.read_commits(segment.commits);
  std::vector<AddedFile> added = state.take_files();

  lake::LiveFiles live;
  live.files.reserve(added.size());
  PartitionParser parser(table);
  Poller poller(4096);
  for (AddedFile& file : added) {
    poller.add(1);
    scan::LogEntry entry{partition_constants(file, table, parser), file.record_count};
    if (const std::shared_ptr<const DeletionVector>& vector = file.deletion_vector) {
      if (entry.row_count) *entry.row_count -= std::min(*entry.row_count, vector->cardinality);
      entry.find_deleted = [storage, vector](const scan::TableFile& opened) {
        return vector->read(*storage, opened.row_count);
      };
    }
    live.files.push_back(storage->locate(std::move(file.location)));
    live.files.back().logged = std::make_shared<const scan::LogEntry>(std::move(entry));
  }
  live.found_count =
      std::max<std::uint64_t>(filter.is_empty() ? 0 : state.count_files(), added.size());
  return live;
}

}  // namespace lamella::internal::table::delta
