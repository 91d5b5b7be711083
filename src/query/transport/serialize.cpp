// A scan as bytes:
//
//     "lamella scan 6 0.1.0\n"   the number of this layout, and lamella's version
//     4 bytes                    the CRC-32 of all that follows
//     a number and a text        the size of the description, and that under Zstandard
//     the rest                   the files that are in memory
//
// The description repeats schemas and the starts of paths, so it shrinks well.
#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <utility>

#include "base/fail.h"
#include "base/interruption.h"
#include "codec/codec.h"
#include "crypto/key_store.h"
#include "lamella/version.h"
#include "query/planned_query.h"
#include "query/subqueries.h"
#include "query/transport/manifest.h"
#include "query/transport/members.h"

namespace lamella {

using namespace internal;
using namespace internal::query::transport;

namespace {

constexpr std::string_view kSignature = "lamella scan ";
constexpr int kLayout = 6;
constexpr std::uint64_t kMaxDescriptionBytes = std::uint64_t{1} << 30;

std::string heading() { return fmt::format("{}{} {}\n", kSignature, kLayout, version()); }

struct Description {
  void send_over(Wire& wire) {
    wire(options, key_file, table, branches, rows, stages, split_of_filtered, needs_credentials);
  }

  ReadOptions options{};
  /// Set if the scan has keys, to the path of their file or else to nothing.
  std::optional<std::string> key_file{};
  /// A union has only the schema of this.
  Manifest table{};
  /// The branches of a union, each serialized by itself.
  std::vector<std::string> branches{};
  std::optional<RowSelection> rows{};
  std::vector<query::StageSyntax> stages{};
  std::optional<bool> split_of_filtered{};
  bool needs_credentials = false;
};

std::function<Credentials()> credentials_of(const query::LogicalQuery& query) {
  for (const query::LogicalQuery& branch : query.branches()) {
    if (auto function = credentials_of(branch)) return function;
  }
  const auto& function = query.options().storage_options.credentials;
  const bool is_used = function && query.table() &&
                       std::ranges::any_of(query.table()->files(), &scan::TableFile::is_remote);
  return is_used ? function : nullptr;
}

std::string pack(Description description) {
  MutableBuffer plain;
  Wire wire(plain);
  description.send_over(wire);
  if (plain.size() > kMaxDescriptionBytes)
    fail<LimitExceeded>("the scan is too large to serialize");
  MutableBuffer compressed;
  codec::compress(codec::Codec::Zstd, 1, plain.bytes(), {}, compressed);

  MutableBuffer packed;
  Wire out(packed);
  out.number(plain.size());
  out.count(compressed.size());
  packed.append(compressed.bytes());
  return std::string(as_text(packed.bytes()));
}

Description unpack(Wire& in, const ReadOptions& callbacks) {
  const std::uint64_t size = in.number(0);
  if (size > kMaxDescriptionBytes) fail_damaged();
  std::string compressed;
  in(compressed);
  MutableBuffer plain(size);
  codec::decompress(codec::Codec::Zstd, Buffer::copy_of(bytes_of(compressed)).bytes(),
                    {plain.data(), size});

  Description description{.options = ReadOptions{.interrupted = callbacks.interrupted,
                                                 .progress = callbacks.progress,
                                                 .warn = callbacks.warn}};
  Wire wire(plain.bytes());
  description.send_over(wire);
  if (!wire.rest().empty() || description.stages.empty()) fail_damaged();
  if (const std::optional<std::string>& path = description.key_file) {
    description.options.keys =
        callbacks.keys || path->empty() ? callbacks.keys : Keys::from_file(*path);
  }
  if (description.needs_credentials) {
    if (!callbacks.storage_options.credentials) {
      fail<InvalidArgument>("the scan had a credentials function, and must be given it again");
    }
    description.options.storage_options.credentials = callbacks.storage_options.credentials;
  }
  return description;
}

/// What follows the heading and the checksum.
Bytes checked_body(std::string_view bytes) {
  if (!bytes.starts_with(kSignature)) fail<InvalidArgument>("the bytes are not a serialized scan");
  const std::string expected = heading();
  if (!bytes.starts_with(expected)) {
    fail<InvalidArgument>("the scan was serialized by another version of lamella; this is {}",
                          version());
  }
  const Bytes rest = bytes_of(bytes).subspan(expected.size());
  if (rest.size() < 4 || load<std::uint32_t>(rest.data()) != codec::crc32(rest.subspan(4)))
    fail_damaged();
  return rest.subspan(4);
}

std::string serialized(const query::LogicalQuery& query) {
  if (query.batch_table()) {
    fail<Unsupported>("a scan of Arrow batches cannot be serialized; write them to a file first");
  }
  Description description{.options = query.options(),
                          .rows = query.rows(),
                          .stages = query::syntax_of(query::with_answers(query).stages()),
                          .split_of_filtered = query.split_of_filtered(),
                          .needs_credentials = credentials_of(query) != nullptr};
  if (const Keys& keys = query.options().keys) description.key_file = keys.store()->path();
  for (const query::LogicalQuery& branch : query.branches()) {
    description.branches.push_back(serialized(branch));
  }
  std::optional<scan::TableView> table;
  if (query.table()) {
    table = query.table()->resolved(query.options().int96_unit);
    description.table = describe_table(*table, query.options());
  } else {
    description.table.schema = query.table_schema();
  }
  std::string bytes = heading();
  const std::size_t checksum_at = bytes.size();
  bytes.resize(checksum_at + 4);
  bytes += pack(std::move(description));
  if (table) append_held_files(*table, bytes);
  store(&bytes[checksum_at], codec::crc32(bytes_of(bytes).subspan(checksum_at + 4)));
  return bytes;
}

query::LogicalQuery deserialized(std::string_view bytes, const ReadOptions& callbacks) {
  Wire in(checked_body(bytes));
  auto [options, key_file, manifest, parts, rows, stages, split_of_filtered, needs_credentials] =
      unpack(in, callbacks);
  std::vector<query::LogicalQuery> branches;
  branches.reserve(parts.size());
  for (const std::string& part : parts) branches.push_back(deserialized(part, callbacks));
  query::LogicalQuery source =
      branches.empty()
          ? query::LogicalQuery(open_table(std::move(manifest), in.rest(), options), options,
                                std::move(rows))
          : query::LogicalQuery(std::move(branches), std::move(manifest.schema), options);
  source.set_split_of_filtered(split_of_filtered);
  return source.with_stages(query::bind_stages(stages, source.schema()));
}

}  // namespace

std::string Scan::serialize() const { return serialized(planned_->query); }

std::function<Credentials()> Scan::credentials() const { return credentials_of(planned_->query); }

Scan Scan::deserialize(std::string_view bytes, const ReadOptions& callbacks) {
  const InterruptionScope scope(callbacks.interrupted);
  return query::make_scan(deserialized(bytes, callbacks), true);
}

}  // namespace lamella
