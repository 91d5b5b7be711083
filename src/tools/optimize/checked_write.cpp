#include "tools/optimize/checked_write.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "base/fail.h"
#include "base/interruption.h"
#include "base/limit_checks.h"
#include "base/temporary_directory.h"
#include "file/read_ahead.h"
#include "io/local/posix.h"
#include "io/paths.h"
#include "lamella/scan.h"
#include "tools/rewriting.h"

namespace lamella::internal::tools {
namespace {

std::string staging_parent(const std::string& destination, const std::string& preferred) {
  const std::string parent = preferred.empty() && !io::is_url(destination)
                                 ? std::string(io::directory_of(destination))
                                 : io::as_directory(temporary_directory(preferred));
  return io::as_directory(io::real_path(parent + ".").value_or(parent));
}

}  // namespace

CheckedWrite::CheckedWrite(const std::string& destination, const WriteOptions& options,
                           std::string read_version)
    : destination_(io::display_name(destination)),
      sink_(create_file(destination, options, std::move(read_version))),
      directory_(staging_parent(destination, options.temp_directory) + ".lamella-XXXXXX"),
      staged_path_(directory_ + "/rows.parquet") {
  if (::mkdtemp(directory_.data()) == nullptr) {
    io::fail_with_errno("create a temporary directory", io::directory_of(directory_));
  }
  std::ranges::copy(directory_, staged_path_.begin());
}

CheckedWrite::~CheckedWrite() {
  ::unlink(staged_path_.c_str());
  ::rmdir(directory_.c_str());
}

RowDigest CheckedWrite::write(BatchReader rows, const Schema& schema, const WriteOptions& options) {
  RowDigest digest;
  rows.set_origin(nullptr);  // The destination has been checked against it, and this is not that.
  Writer writer(staged_path_, schema, options, rows);
  for (const Batch& batch : rows) {
    digest.add(batch);
    writer.write(batch);
  }
  writer.close();
  return digest;
}

void CheckedWrite::check(const RowDigest& expected, const ReadOptions& how) const {
  const ReadOptions plain{.threads = how.threads,
                          .memory_limit = how.memory_limit,
                          .interrupted = how.interrupted,
                          .progress = how.progress,
                          .keys = how.keys,
                          .aad_prefix = how.aad_prefix,
                          .limits = loosest_limits()};
  RowDigest found;
  for (const Batch& batch : lamella::scan(open_written(staged_path_, {}), {}, plain).batches())
    found.add(batch);
  if (found == expected) return;
  fail<CorruptData>(
      "the {} rows that were written are not the {} that were read, so {} is unchanged",
      found.row_count(), expected.row_count(), destination_);
}

void CheckedWrite::publish() {
  const std::shared_ptr<const ByteSource> staged = open_written(staged_path_, {}).open();
  io::RangeReader reader(*staged);
  file::ReadAhead(reader).copy({0, reader.file_size()}, *sink_);
  sink_->close();
  check_interruption();
  sink_->publish();
}

}  // namespace lamella::internal::tools
