#include "table/open_directory.h"

#include <algorithm>
#include <cerrno>
#include <utility>

#include "base/thread_pool.h"
#include "table/directory/partition_columns.h"
#include "table/directory/prune_partitions.h"
#include "table/logs/open_log.h"
#include "table/schema/schema_union.h"
#include "table/stored_keys.h"

namespace lamella::internal::table {
namespace {

/// Makes a table of one listing's files.
class ListedDirectory {
 public:
  ListedDirectory(std::vector<FoundFile> found, const ReadOptions& options,
                  const std::optional<Expr>& where)
      : found_(std::move(found)),
        options_(options),
        where_(where),
        list_{.constants = partition_columns(found_, options, {}), .found_count = found_.size()} {
    list_.files.reserve(found_.size());
    for (FoundFile& file : found_) {
      list_.files.push_back({file.storage, file.stored, std::move(file.opened)});
    }
  }

  std::shared_ptr<const Table> open(Origin listed, Footers footers) && {
    choose();
    // A declared schema gives the keys their types, and otherwise a footer may.
    const bool has_types = options_.schema && !options_.skip_damaged && !wanted_.empty();
    if (!list_.constants.columns().empty() && !has_types) consult_footer();
    list_.keep(wanted_);
    if (options_.schema && footers == Footers::OnDemand) pin_versions();
    if (!list_.constants.columns().empty()) list_.check = key_check();

    const auto origin = std::make_shared<Origin>(std::move(listed));
    origin->set_keys(options_.keys);
    auto table = std::make_shared<const Table>(std::move(list_), origin, options_, footers);
    note_versions(*table, *origin);
    return table;
  }

 private:
  void choose() {
    const std::size_t key_count = list_.constants.columns().size();
    wanted_ = scan::positions_below(found_.size());
    if (!where_ || key_count == 0) return;
    const std::vector<bool> may_pass = prune_partitions(list_.constants, *where_, options_);
    // A file whose path lacks a key may hold that column itself.
    std::erase_if(wanted_, [&](std::size_t i) {
      return !may_pass[i] && found_[i].partitions.size() >= key_count;
    });
    list_.is_whole = wanted_.size() == found_.size();
  }

  /// Chooses the files again, by the types that one footer states for the partitions.
  void consult_footer() {
    std::optional<std::size_t> sample = open_first_sound(wanted_, SIZE_MAX);
    if (!sample) sample = open_first_sound(scan::positions_below(found_.size()), 1);
    if (!sample) std::rethrow_exception(first_damage_);
    const std::vector<Field> stated = stated_key_types(*list_.files[*sample].file);
    if (without_fields(stated, list_.constants.schema().fields).size() != stated.size()) {
      list_.constants = partition_columns(found_, options_, stated);
      choose();
    }
    // If no file is left, one that the filter rules out stands in for their schema.
    if (!open_first_sound(wanted_, SIZE_MAX)) {
      wanted_.insert(std::ranges::lower_bound(wanted_, *sample), *sample);
      stand_in_ = sample;
    }
    for (std::size_t i = 0; i < found_.size(); ++i) {
      const auto& file = list_.files[i].file;
      if (!file || std::ranges::binary_search(wanted_, i)) continue;
      list_.requests += file->requests();
      list_.bytes_read += file->bytes_read();
    }
  }

  /// Returns the first of these files whose footer is sound. Those that were read beside it stay
  /// open too, so that looking at one footer costs no round trip of its own.
  std::optional<std::size_t> open_first_sound(std::vector<std::size_t> files,
                                              std::size_t most_at_once) {
    std::optional<std::size_t> first;
    scan::FileOpener opener(list_.files, std::move(files), context_, options_,
                            scan::kept_tail_bytes(context_));
    while (first ? opener.has_ready() : opener.has_more()) {
      scan::FileOpener::Result result = opener.next(most_at_once);
      if (result.is_damaged) {
        if (!first_damage_) first_damage_ = result.failure;
        continue;
      }
      result.require_sound();
      list_.files[result.index] = std::move(result.entry);
      if (!first) first = result.index;
    }
    return first;
  }

  /// Opens the local files without reading them, since their listing tells no versions. That of a
  /// remote directory does, and web addresses are of no one moment anyway.
  void pin_versions() {
    context_.scheduler().for_each(list_.files.size(), [&](std::size_t i) {
      scan::TableFile& entry = list_.files[i];
      if (entry.opened.bytes || entry.is_remote()) return;
      entry.opened = entry.storage->open(entry.stored, 0);
    });
    list_.is_pinned = std::ranges::all_of(list_.files, [](const scan::TableFile& entry) {
      return entry.opened.bytes || !entry.stored.version.empty() || !entry.storage->can_list();
    });
  }

  scan::FileCheck key_check() {
    auto paths = std::make_shared<std::vector<std::optional<std::vector<io::PartitionSegment>>>>();
    for (const std::size_t i : wanted_) {
      paths->emplace_back();
      if (i != stand_in_) paths->back() = std::move(found_[i].partitions);
    }
    return [paths, keys = list_.constants.schema(), options = options_](
               std::size_t index, const scan::TableFile& file) {
      if (const auto& path = (*paths)[index]) check_stored_keys(file, *path, keys, options);
    };
  }

  void note_versions(const Table& table, Origin& origin) const {
    auto entry = table.files().begin();
    for (std::size_t i = 0; i < wanted_.size(); ++i) {
      const bool is_skipped = table.damage().contains(i);
      const io::OpenedFile* opened = is_skipped ? nullptr : &(entry++)->opened;
      const std::string& identity = found_[wanted_[i]].identity;
      if (!origin.files().contains(identity)) continue;
      Origin::File& file = origin.add_file(identity);
      file.is_skipped = is_skipped;
      if (opened != nullptr && opened->bytes) file.version = opened->origin.version;
    }
  }

  std::vector<FoundFile> found_;
  const ReadOptions& options_;
  const Context context_{options_};
  const std::optional<Expr>& where_;
  FileList list_;
  /// The positions in `found_` of the table's files.
  std::vector<std::size_t> wanted_;
  std::optional<std::size_t> stand_in_;
  std::exception_ptr first_damage_;
};

}  // namespace

std::shared_ptr<const Table> open_directory(const Source& source, const ReadOptions& options,
                                            const std::optional<Expr>& where, Footers footers) {
  constexpr int kMostAttempts = 20;
  std::optional<Discovery> listing;
  const auto list = [&] { listing.emplace(source, options, file::kTailBytes); };
  if (const std::optional<LogPlace> place = find_log_or(source, options, list)) {
    return std::make_shared<const Table>(open_log(*place, options), std::vector<expr::BoundPtr>(),
                                         options);
  }
  refuse_versions(options);
  Discovery& discovery = listing.value();
  for (int attempt = 1;; ++attempt) {
    std::vector<FoundFile> found = discovery.files();
    Origin origin = discovery.origin();
    std::shared_ptr<const Table> table;
    std::exception_ptr failure;
    const bool is_settled = discovery.is_settled();
    bool has_changed = false;
    // A listing that is still in doubt is repeated while the footers are on their way.
    parallel_for(is_settled ? 1 : 2, 2, [&](std::size_t task) {
      if (task == 1) return void(has_changed = discovery.refresh());
      try {
        table = ListedDirectory(std::move(found), options, where).open(std::move(origin), footers);
      } catch (const IoError& error) {
        if (error.code() != ENOENT && error.code() != ESTALE) throw;
        failure = std::current_exception();
      } catch (const InvalidArgument&) {
        // Files of two versions of the directory need not go together.
        if (is_settled) throw;
        failure = std::current_exception();
      }
    });
    if (has_changed) continue;
    if (table) return table;
    // A writer may have replaced a file since it was listed.
    if (attempt >= kMostAttempts || !discovery.refresh()) std::rethrow_exception(failure);
  }
}

}  // namespace lamella::internal::table
