// The fuzz targets. Each aborts if the library misbehaves, and may let an Error out.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include "harness/checks.h"
#include "harness/damage.h"

namespace lamella::fuzz {

/// An input is this many bytes of choices, and then the data.
inline constexpr std::size_t kChoiceBytes = 48;

struct Target {
  std::string_view name;
  void (*run)(Choices& choices, Bytes data);
  /// If the data is a Parquet file, the parts that mutations aim at.
  std::vector<Part> parts{};

  /// Lets no Error out.
  void run_input(Bytes input) const;
};

std::span<const Target> all_targets();
/// Lists the targets and exits if none has this name.
const Target& find_target(std::string_view name);

void fuzz_footer(Choices& choices, Bytes file);
void fuzz_scan(Choices& choices, Bytes file);
void fuzz_encrypted(Choices& choices, Bytes file);

void fuzz_plain(Choices& choices, Bytes page);
void fuzz_rle(Choices& choices, Bytes page);
void fuzz_delta_binary_packed(Choices& choices, Bytes page);
void fuzz_delta_length_byte_array(Choices& choices, Bytes page);
void fuzz_delta_byte_array(Choices& choices, Bytes page);
void fuzz_byte_stream_split(Choices& choices, Bytes page);
void fuzz_alp(Choices& choices, Bytes page);
void fuzz_snappy(Choices& choices, Bytes stream);
void fuzz_zstd(Choices& choices, Bytes stream);
/// The data is more choices: those of how each number differs from the one before.
void fuzz_compress_numbers(Choices& choices, Bytes data);

void fuzz_ipc(Choices& choices, Bytes data);
void fuzz_csv(Choices& choices, Bytes text);
void fuzz_json(Choices& choices, Bytes text);
void fuzz_sql(Choices& choices, Bytes text);
/// The data is a regular expression, a line break, and then a text.
void fuzz_regexp(Choices& choices, Bytes data);
void fuzz_wkb(Choices& choices, Bytes data);
/// The data is the length of the metadata in one byte, the metadata, and then the value.
void fuzz_variant(Choices& choices, Bytes data);

void fuzz_commit_record(Choices& choices, Bytes text);
void fuzz_settings(Choices& choices, Bytes text);
void fuzz_clouds(Choices& choices, Bytes text);

void fuzz_delta_log(Choices& choices, Bytes files);
void fuzz_iceberg_log(Choices& choices, Bytes files);
void fuzz_avro(Choices& choices, Bytes file);
/// The data is the number of deleted rows in four bytes, and then the vector.
void fuzz_deletion_vector(Choices& choices, Bytes data);

/// The data is more choices: those of the table and its layout.
void fuzz_round_trip(Choices& choices, Bytes data);
/// The data is more choices: those of the table, its encryption and a change to its file.
void fuzz_tampering(Choices& choices, Bytes data);

}  // namespace lamella::fuzz
