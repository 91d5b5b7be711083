// The logs of Delta and Iceberg tables, Avro files and deletion vectors.
#include <cerrno>
#include <map>
#include <memory>
#include <string>

#include "base/fail.h"
#include "expr/binder.h"
#include "sql/parser.h"
#include "table/iceberg/avro.h"
#include "table/lake/deleted_rows.h"
#include "table/logs/open_log.h"
#include "targets/targets.h"

namespace lamella::fuzz {
namespace {

/// No storage has this scheme, and a remote log may name no other, so nothing leaves the process.
constexpr std::string_view kLakeRoot = "fuzz://lake/";

/// The files of an input, in which each is "<FILE>", a name, a line break and the contents.
class PackedFiles final : public internal::io::Storage {
 public:
  explicit PackedFiles(std::string_view input) {
    constexpr std::string_view kMarker = "<FILE>";
    for (std::size_t at = input.rfind(kMarker); at != input.npos; at = input.rfind(kMarker)) {
      const std::string_view file = input.substr(at + kMarker.size());
      if (const std::size_t end = file.find('\n'); end != file.npos) {
        files_[std::string(kLakeRoot).append(file.substr(0, end))] = file.substr(end + 1);
      }
      input = input.substr(0, at);
    }
  }

  internal::io::OpenedFile open(const internal::io::StoredFile& file,
                                std::uint64_t /*tail_bytes*/) const override {
    const auto found = files_.find(file.location);
    if (found == files_.end()) throw IoError("no such file", ENOENT);
    return {.bytes = source_of(bytes_of(found->second)).open()};
  }

  bool can_list() const override { return true; }

  internal::io::Listing list(const std::string& directory, bool /*is_recursive*/,
                             const GoesOn& /*goes_on*/) const override {
    internal::io::Listing listing;
    for (const auto& [location, contents] : files_) {
      if (location.starts_with(directory)) listing.files.push_back({location, contents.size()});
    }
    return listing;
  }

  std::unique_ptr<internal::io::ByteSink> create(const std::string& /*location*/) const override {
    refuse();
  }
  std::unique_ptr<internal::io::ByteSink> adopt(const internal::io::StoredFile& /*staged*/,
                                                const std::string& /*location*/) const override {
    refuse();
  }
  void remove(std::span<const std::string> /*locations*/) const override { refuse(); }
  std::unique_ptr<internal::io::HeldFile> hold(const std::string& /*location*/) const override {
    refuse();
  }

 private:
  [[noreturn]] static void refuse() { std::abort(); }

  std::map<std::string, std::string_view> files_;
};

void read_lake(std::string_view format, Choices& choices, Bytes files) {
  const internal::table::LogPlace place{std::make_shared<PackedFiles>(as_text(files)),
                                        internal::io::LoggedTable{std::string(kLakeRoot), format}};
  ReadOptions options = strict_options();
  if (choices.one_in(4)) options.version = choices.below(2);
  if (choices.one_in(8)) options.as_of = "2023-11-14 22:13:21";
  attempt([&] { return internal::table::read_history(place, options); });

  const std::shared_ptr<const internal::table::lake::Log> log =
      internal::table::open_log(place, options);
  const std::shared_ptr<const Schema>& schema = log->columns().schema;
  const std::vector<internal::scan::TableFile> all =
      log->list({{}, *schema, schema}, options).files;
  for (internal::scan::TableFile file : all) {
    file.row_count = 100;
    if (!file.logged->find_deleted) continue;
    const auto deleted = attempt([&] { return file.logged->find_deleted(file); });
    expect(!deleted || deleted->row_count() == file.row_count, "deletes cover their file");
  }
  const internal::sql::NodePtr where = internal::sql::parse_expression(
      choices.pick({"k = 1", "id > 5 AND s < 'b'", "s IS NULL OR k + 1 = 2"}), {}, &options.limits);
  const std::vector<internal::expr::BoundPtr> conditions = {
      internal::expr::bind_condition(*where, *schema)};
  expect(log->list({conditions, *schema, schema}, options).files.size() <= all.size(),
         "a filter adds no file");
}

void walk_avro(const internal::table::iceberg::AvroType& type,
               const internal::table::iceberg::AvroRecord& record) {
  for (const internal::table::iceberg::AvroType& field : type.without_null().children) {
    if (field.without_null().kind == internal::table::iceberg::AvroType::Kind::Record) {
      walk_avro(field, record);
      continue;
    }
    const internal::table::iceberg::AvroValue value = record[&field];
    attempt([&] { return value.single_value(); });
    attempt([&] { return value.look_up(1).is_null(); });
    attempt([&] { return value.items().size(); });
  }
}

}  // namespace

void fuzz_delta_log(Choices& choices, Bytes files) {
  read_lake(internal::io::kDeltaTable, choices, files);
}

void fuzz_iceberg_log(Choices& choices, Bytes files) {
  read_lake(internal::io::kIcebergTable, choices, files);
}

void fuzz_avro(Choices& /*choices*/, Bytes file) {
  const internal::table::iceberg::AvroFile avro(Buffer::copy_of(file), strict_options().limits);
  avro.for_each_record([&](const auto& record) { walk_avro(avro.schema(), record); });
}

void fuzz_deletion_vector(Choices& /*choices*/, Bytes data) {
  constexpr std::uint64_t kRows = 300'000;
  if (data.size() < sizeof(std::uint32_t)) return;
  const auto cardinality = load<std::uint32_t>(data.data());
  const RowSelection deleted = internal::table::lake::decode_deletion_vector(
      data.subspan(sizeof(cardinality)), cardinality, kRows, strict_options().limits);
  expect(deleted.row_count() == kRows && deleted.selected_count() == cardinality,
         "a deletion vector has the rows that it is said to have");
}

}  // namespace lamella::fuzz
