#include "query/transport/manifest.h"

#include <algorithm>
#include <cerrno>
#include <map>
#include <span>
#include <utility>

#include "arrow/type_traits.h"
#include "base/fail.h"
#include "codec/codec.h"
#include "io/local/file_source.h"
#include "io/memory_source.h"
#include "io/open/storage_for.h"
#include "query/transport/members.h"
#include "table/directory/partition_value.h"

namespace lamella::internal::query::transport {
namespace {

Manifest::Values bytes_by_row(const Array& constants) {
  Manifest::Values values(constants.size());
  for (std::size_t row = 0; row < values.size(); ++row)
    values[row] = table::partition_bytes(constants, row);
  return values;
}

Manifest::File describe_file(const scan::TableFile& entry) {
  const file::ParquetFile& file = *entry.file;
  if (file.origin().location.empty() && !io::is_in_memory(file.source())) {
    file.naming_errors([] {
      fail<Unsupported>("a scan of this source cannot be serialized; scan its path, URL or bytes");
    });
  }
  return {file.source().name(),
          io::StoredFile{file.origin().location, file.source().size(), file.origin().version},
          codec::crc32(file.footer().bytes()),
          entry.first_row,
          entry.logged ? entry.logged->constants : scan::FileConstants(),
          entry.live ? std::optional(entry.live->positions()) : std::nullopt};
}

/// Returns the entries of the files. Those that are not remote have their bytes opened.
std::vector<scan::TableFile> locate_files(std::span<const Manifest::File> files, Bytes held,
                                          const ReadOptions& options) {
  std::map<std::string_view, std::shared_ptr<const io::Storage>> by_origin;
  std::vector<scan::TableFile> entries;
  for (const Manifest::File& file : files) {
    const std::string& location = file.origin.location;
    const std::optional<std::uint64_t> size = file.origin.size;
    scan::TableFile& entry =
        entries.emplace_back(scan::TableFile{.stored = file.origin, .first_row = file.first_row});
    entry.logged = std::make_shared<const scan::LogEntry>(scan::LogEntry{file.constants});
    if (file.live) entry.live = std::make_shared<const scan::LiveRows>(*file.live);
    if (location.empty()) {
      if (!size || *size > held.size()) fail_damaged();
      const auto copy = std::make_shared<const std::string>(as_text(held.first(*size)));
      held = held.subspan(*size);
      entry.opened.bytes = Source::memory(std::as_bytes(std::span(*copy)), copy).open();
    } else if (io::is_url(location)) {
      std::shared_ptr<const io::Storage>& storage = by_origin[io::origin_of(location)];
      if (!storage) storage = io::storage_for(location, options.storage_options);
      entry.storage = storage;
    } else {
      entry.opened = io::open_file(file.name, file.origin, io::Descriptors::Kept);
    }
  }
  return entries;
}

[[noreturn]] void fail_changed(const std::string& name) {
  fail_in_file(name, IoError("the file has changed since the scan was planned", ESTALE));
}

std::vector<scan::TableFile> reopen_files(std::span<const Manifest::File> files, Bytes held,
                                          const ReadOptions& options) try {
  std::vector<scan::TableFile> opened;
  scan::for_each_open_file(locate_files(files, held, options), options, [&](scan::TableFile entry) {
    const Manifest::File& planned = files[opened.size()];
    if (entry.file->source().size() != planned.origin.size ||
        codec::crc32(entry.file->footer().bytes()) != planned.footer_checksum) {
      fail_changed(planned.name);
    }
    opened.push_back(std::move(entry));
  });
  return opened;
} catch (const IoError& error) {
  if (error.code() != ESTALE) throw;
  fail_changed(error.place().file);
}

}  // namespace

static void transfer(Wire& wire, scan::Constant& value) {
  wire(value.is_null, value.bytes, value.items);
}

static void transfer(Wire& wire, scan::FieldMapping& field) {
  wire(field.id, field.names, field.fallback, field.children);
}

static void transfer(Wire& wire, scan::ColumnMapping& mapping) {
  wire(mapping.columns, mapping.requires_ids, mapping.ignores_case);
}

static void transfer(Wire& wire, Manifest::File& file) {
  wire(file.name, file.origin, file.footer_checksum, file.first_row, file.constants, file.live);
}

static void transfer(Wire& wire, scan::ColumnConflict& conflict) {
  wire(conflict.file, conflict.column, conflict.reason);
}

void transfer(Wire& wire, Manifest& manifest) {
  wire(manifest.files, manifest.schema, manifest.constants, manifest.conflicts, manifest.mapping,
       manifest.origins);
}

Manifest describe_table(const scan::TableView& table, const ReadOptions& options) {
  Manifest manifest{.files = {},
                    .schema = *table.schema,
                    .constants = {},
                    .conflicts = table.conflicts,
                    .mapping = table.mapping};
  scan::for_each_open_file(*table.files, options, [&](const scan::TableFile& entry) {
    manifest.files.push_back(describe_file(entry));
  });
  const auto remote = std::ranges::find_if(*table.files, &scan::TableFile::is_remote);
  if (remote != table.files->end()) {
    manifest.origins =
        remote->storage ? remote->storage->option_origins() : options.storage_options.origins;
  }
  for (const std::optional<Array>& constants : table.constants) {
    manifest.constants.push_back(constants ? std::optional(bytes_by_row(*constants))
                                           : std::nullopt);
  }
  return manifest;
}

void append_held_files(const scan::TableView& table, std::string& out) {
  for (const scan::TableFile& entry : *table.files) {
    if (!entry.opened.bytes || !entry.opened.origin.location.empty()) continue;
    const ByteSource& bytes = *entry.opened.bytes;
    out.resize(out.size() + bytes.size());
    bytes.read(0, std::as_writable_bytes(std::span(out).last(bytes.size())));
  }
}

std::shared_ptr<const table::Table> open_table(Manifest manifest, Bytes held_files,
                                               const ReadOptions& options) {
  if ((manifest.files.empty() && !manifest.mapping) ||
      manifest.constants.size() > manifest.schema.fields.size()) {
    fail_damaged();
  }
  ReadOptions reaching = options;
  reaching.storage_options.origins = std::move(manifest.origins);
  scan::TableView view{.schema = std::make_shared<const Schema>(std::move(manifest.schema)),
                       .files = std::make_shared<const std::vector<scan::TableFile>>(
                           reopen_files(manifest.files, held_files, reaching)),
                       .conflicts = std::move(manifest.conflicts),
                       .mapping = std::move(manifest.mapping)};
  for (const std::optional<Manifest::Values>& values : manifest.constants) {
    const Type& type = value_type(view.schema->fields[view.constants.size()].type);
    view.constants.push_back(values ? std::optional(table::partition_array(*values, type))
                                    : std::nullopt);
  }
  // A scan matches no names if the table's schema is the file's own.
  if (view.constants.empty() && !view.mapping) {
    auto own = view.files->front().file->schema(options.int96_unit);
    if (*own == *view.schema) view.schema = std::move(own);
  }
  return std::make_shared<const table::Table>(std::move(view), options.int96_unit);
}

}  // namespace lamella::internal::query::transport
