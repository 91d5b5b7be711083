// A staging directory holds a marker with the schema, and a directory for each attempt:
//
//     sales/.lamella-staging-<unique>/schema
//     sales/.lamella-staging-<unique>/<unique>/day=2024-01-01/part-00000.staged
//
// The owner removes the marker first, and an attempt looks for it last. So whichever of the two
// ends later removes the attempt's files.
#include "lamella/staged_write.h"

#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <filesystem>
#include <map>
#include <optional>
#include <system_error>
#include <tuple>
#include <utility>

#include "arrow/distinct_names.h"
#include "arrow/ipc_schema.h"
#include "arrow/type_traits.h"
#include "base/fail.h"
#include "base/interruption.h"
#include "base/per_process.h"
#include "format/pandas_metadata.h"
#include "io/listing/hive_names.h"
#include "io/listing/marks.h"
#include "io/local/posix.h"
#include "io/open/storage_for.h"
#include "io/paths.h"
#include "io/write_id.h"
#include "table/writing/old_files.h"
#include "table/writing/table_writer.h"
#include "write/destination.h"

namespace lamella {

using namespace internal;
using namespace internal::table;

namespace {

constexpr const char* kHiddenSchemaKey = "schema";

/// Returns a Parquet file without rows, whose encrypted footer holds the text.
std::string hidden(std::string text, const Encryption& encryption, const Keys& keys) {
  std::string file;
  const OutputStream stream{.write = [&](std::string_view piece) { file += piece; }};
  const Schema columns{{Field{"none", Type{.id = TypeId::Boolean}}}};
  Writer(stream, columns,
         {.metadata = {{kHiddenSchemaKey, std::move(text)}},
          .keys = keys,
          .encrypt = Encryption{.footer = encryption.footer, .wrapping = encryption.wrapping}})
      .close();
  return file;
}

std::string revealed(const std::string& text, const Keys& keys) {
  const auto bytes = Source::memory(std::as_bytes(std::span(text))).open();
  const auto file = file::ParquetFile::open({bytes}, 0, false, {}, {keys});
  return std::string(find_value(file->footer().key_values(), kHiddenSchemaKey).value_or(""));
}

class StagingArea {
 public:
  StagingArea(std::string directory, const WriteOptions& options)
      : directory_(std::move(directory)),
        keys_(options.keys),
        marker_(directory_ + "schema"),
        storage_(io::storage_for(directory_, options.storage_options)) {}

  const std::string& directory() const { return directory_; }

  void mark(const Schema& schema, const Encrypt& encrypt) const {
    std::string text = encode_stored_schema(schema);
    if (const auto* encryption = std::get_if<Encryption>(&encrypt))
      text = hidden(std::move(text), *encryption, keys_);
    const std::unique_ptr<io::ByteSink> sink = storage_->create(marker_);
    sink->append(std::array{bytes_of(text)});
    sink->close();
    sink->publish();
  }

  /// Throws IoError if there is no marker.
  Schema schema() const {
    std::string text = io::read_held_file(*storage_, marker_).value_or("");
    if (text.starts_with(format::kEncryptedMagic)) text = revealed(text, keys_);
    if (std::optional<Schema> schema = decode_stored_schema(text)) return std::move(*schema);
    fail_in_file(
        io::display_name(directory_),
        IoError("the write has ended, or this process does not share its storage", ENOENT));
  }

  /// Gives the destination the parts' files, each under the partition that it has in its attempt.
  void hand_over(const std::vector<WriteResult>& parts, write::Destination& destination) const {
    std::map<std::string, io::StoredFile> staged;
    for (const io::StoredFile& file : storage_->list(directory_, true).files)
      staged[file.location] = file;
    for (const WriteResult& part : parts) {
      if (part.rows == 0) continue;
      for (const std::string& location : part.files) {
        const auto file = staged.extract(location);
        if (!file) fail<InvalidArgument>("{} is not staged, or is given twice", location);
        std::string_view path = std::string_view(location).substr(directory_.size());
        io::take_segment(path);
        destination.adopt_file(std::string(io::directory_of(path)).append(io::empty_tag_of(path)),
                               file.mapped());
      }
    }
  }

  /// Removes one attempt's directory, or the whole. What a failure leaves is hidden, so harmless.
  void discard(const std::string& directory) const noexcept {
    const InterruptionScope uninterrupted;
    try {
      if (directory == directory_) storage_->remove({&marker_, 1});
      if (!io::is_url(directory)) {
        std::error_code ignored;
        std::filesystem::remove_all(directory, ignored);
        ::rmdir(directory_.c_str());
        return;
      }
      std::vector<std::string> files;
      for (io::StoredFile& file : storage_->list(directory, true).files) {
        files.push_back(std::move(file.location));
      }
      storage_->remove(files);
    } catch (...) {  // NOLINT(bugprone-empty-catch)
    }
  }

 private:
  std::string directory_;
  Keys keys_;
  std::string marker_;
  std::shared_ptr<const io::Storage> storage_;
};

/// Innermost first.
std::vector<std::string> missing_directories(std::string_view directory) {
  std::vector<std::string> missing;
  for (; !directory.empty() && !io::path_exists(std::string(directory));
       directory = io::directory_of(io::as_entry(directory))) {
    missing.emplace_back(directory);
  }
  return missing;
}

}  // namespace

/// Destroying it removes what is staged.
class StagedWrite::Implementation {
 public:
  Implementation(std::string directory, Schema schema, WriteOptions options, std::string id,
                 const std::string& staging)
      : directory_(std::move(directory)),
        schema_(std::move(schema)),
        options_(std::move(options)),
        id_(std::move(id)),
        columns_(with_distinct_names(schema_), options_, {}),
        destination_(directory_, options_),
        old_(destination_, options_, nullptr),
        area_(staging, options_) {
    old_.admit({columns_.keys(), columns_.stored_schema()});
  }

  Implementation(const Implementation&) = delete;
  Implementation& operator=(const Implementation&) = delete;
  ~Implementation() {
    area_.discard(area_.directory());
    try {
      if (lock_) lock_->release();
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the next writer removes it
    }
    for (const std::string& made : made_) ::rmdir(made.c_str());
  }

  bool is_in_this_process() const { return owning_process_.is_here(); }

  void begin() {
    if (const io::LocalStorage* local = destination_.local()) {
      const std::string folder = local->absolute(directory_);
      made_ = missing_directories(folder);
      std::error_code failure;
      std::filesystem::create_directories(folder, failure);
      errno = failure.value();
      if (failure) io::fail_with_errno("create the directory", directory_);
      lock_ = io::LockedFile::hold(folder + io::write_lock_name(id_));
      lock_->close_descriptor();
      if (::mkdir(area_.directory().c_str(), staging_mode()) != 0) {
        io::fail_with_errno("create the directory", area_.directory());
      }
    }
    area_.mark(schema_, options_.encrypt);
  }

  WriteResult publish(const std::vector<WriteResult>& parts) {
    const InterruptionScope scope(options_.interrupted);
    // The directories that were made are to hold the table, and must outlast a crash.
    for (const std::string& made : made_)
      io::sync_directory(std::string(io::directory_of(io::as_entry(made))));
    std::uint64_t rows = 0;
    for (const WriteResult& part : parts) rows += part.rows;
    if (rows == 0) return Writer(directory_, schema_, options_).close();
    area_.hand_over(parts, destination_);
    return old_.publish(rows);
  }

 private:
  /// Those who may not read the old files get no way to the staged ones.
  mode_t staging_mode() const {
    const std::optional<io::Access> old = old_.permissions_for(destination_.first_location()).file;
    if (!old || (old->mode & S_IROTH) != 0) return ACCESSPERMS;
    return (old->mode & S_IRGRP) != 0 && old->group == ::getegid() ? S_IRWXU | S_IRWXG : S_IRWXU;
  }

  const std::string directory_;
  const Schema schema_;
  const WriteOptions options_;
  const std::string id_;
  /// Only plans the files.
  const TableWriter columns_;
  write::Destination destination_;
  OldFiles old_;
  const StagingArea area_;
  /// Tells other writers that a local staging directory is not left over.
  std::unique_ptr<io::LockedFile> lock_;
  const OwningProcess owning_process_{};
  /// Innermost first.
  std::vector<std::string> made_;
};

StagedWrite::StagedWrite(const std::string& directory, Schema schema, WriteOptions options) {
  std::string folder = io::as_directory(directory);
  format::drop_range_index(schema.metadata);
  std::string id = io::new_write_id();
  staging_ =
      fmt::format("{}{}{}/", io::is_url(folder) ? folder : io::LocalStorage().absolute(folder),
                  io::kStagingPrefix, id);
  const InterruptionScope scope(options.interrupted);
  naming_file(io::display_name(folder), [&] {
    implementation_ = std::make_unique<Implementation>(folder, std::move(schema), options,
                                                       std::move(id), staging_);
    implementation_->begin();
  });
}

StagedWrite::~StagedWrite() { abort(); }

WriteResult StagedWrite::publish(const std::vector<WriteResult>& parts) {
  if (!implementation_ || !implementation_->is_in_this_process()) {
    fail<InvalidArgument>("the write has ended, or belongs to another process");
  }
  return std::exchange(implementation_, nullptr)->publish(parts);
}

void StagedWrite::abort() noexcept {
  // A forked worker must not end its parent's write.
  if (implementation_ && !implementation_->is_in_this_process()) {
    std::ignore = implementation_.release();
  }
  implementation_.reset();
}

WriteResult stage(BatchReader rows, const std::string& staging, const WriteOptions& options) {
  if (!staging.ends_with('/') ||
      !io::name_of(io::as_entry(staging)).starts_with(io::kStagingPrefix)) {
    fail<InvalidArgument>("{} is not the staging directory of a write", io::display_name(staging));
  }
  const InterruptionScope scope(options.interrupted);
  WriteOptions own = with_keys_of(rows.origin().get(), options);
  const StagingArea area(staging, own);
  const Schema schema = area.schema();
  const std::string attempt = staging + io::new_write_id() + '/';
  own.mode = WriteMode::Create;
  try {
    Writer writer(attempt, schema, own);
    for (const Batch& batch : rows) writer.write(batch);
    WriteResult result = writer.close();
    area.schema();
    return result;
  } catch (...) {
    area.discard(attempt);
    throw;
  }
}

}  // namespace lamella
