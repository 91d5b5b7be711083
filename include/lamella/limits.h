// Bounds on what untrusted input may ask for.
#pragma once

#include <cstdint>

#pragma GCC visibility push(default)
namespace lamella {

/// Input that is past a limit ends in LimitExceeded before the memory or time is spent. The
/// defaults admit any real file; lower them to take files or SQL from strangers.
///
/// Each is at least 1. The two depths cannot be raised, so that any thread's stack suffices.
struct Limits {
  // Checked when a file is opened.

  std::uint64_t footer_bytes = std::uint64_t{1} << 30;
  /// A flat table has depth 1. A struct adds 1, and a list or map as a rule 2.
  std::uint64_t schema_depth = 250;
  /// A file's columns, and the groups that hold them.
  std::uint64_t schema_fields = 4'000'000;
  /// A file's rows, and the values and nulls of any column chunk, for each byte of the file.
  std::uint64_t values_per_byte = std::uint64_t{1} << 24;

  // Checked as pages are read.

  /// A page, stored or decompressed; and a buffer of Arrow IPC.
  std::uint64_t page_bytes = std::uint64_t{2} << 30;
  /// How many times its stored size such a page or buffer may decompress to.
  std::uint64_t compression_ratio = 2'000'000;
  /// A string or binary value; and a list that is too large to share a batch.
  std::uint64_t value_bytes = std::uint64_t{2} << 30;

  // Of text.

  /// A chain of ANDs or of ORs is one level, as is an IN list.
  std::uint64_t expression_depth = 256;
  /// The SQL text of a statement or an expression.
  std::uint64_t expression_bytes = std::uint64_t{256} << 20;
  /// A row of CSV or JSON, and so each of its fields. At most 1 GiB.
  std::uint64_t record_bytes = std::uint64_t{64} << 20;
};

}  // namespace lamella
#pragma GCC visibility pop
