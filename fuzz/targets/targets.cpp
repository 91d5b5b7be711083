#include "targets/targets.h"

#include <fmt/core.h>

#include <cstdlib>

namespace lamella::fuzz {

void Target::run_input(Bytes input) const {
  if (input.size() < kChoiceBytes) return;
  Choices choices(input.first(kChoiceBytes));
  choose_kernels(choices.one_in(4));
  try {
    run(choices, input.subspan(kChoiceBytes));
  } catch (const Error& error) {
    expect(!error.reason().empty(), "an error has a reason");
  }
}

std::span<const Target> all_targets() {
  using enum Part;
  static const std::vector<Target> targets = {
      {"footer",
       fuzz_footer,
       {Footer, Footer, Schema, PageHeader, PageContents, ColumnIndex, OffsetIndex, BloomFilter}},
      {"indexes", fuzz_scan, {ColumnIndex, ColumnIndex, OffsetIndex, OffsetIndex, BloomFilter}},
      {"arrow_schema", fuzz_scan, {ArrowSchema, ArrowSchema, ArrowSchema, Schema}},
      {"scan", fuzz_scan, {PageContents, PageContents, PageHeader, StoredPage, Schema, Footer}},
      {"plain", fuzz_plain},
      {"rle", fuzz_rle},
      {"delta_binary_packed", fuzz_delta_binary_packed},
      {"delta_length_byte_array", fuzz_delta_length_byte_array},
      {"delta_byte_array", fuzz_delta_byte_array},
      {"byte_stream_split", fuzz_byte_stream_split},
      {"alp", fuzz_alp},
      {"snappy", fuzz_snappy},
      {"zstd", fuzz_zstd},
      {"compress_numbers", fuzz_compress_numbers},
      {"ipc", fuzz_ipc},
      {"csv", fuzz_csv},
      {"json", fuzz_json},
      {"sql", fuzz_sql},
      {"regexp", fuzz_regexp},
      {"wkb", fuzz_wkb},
      {"variant", fuzz_variant},
      {"commit_record", fuzz_commit_record},
      {"settings", fuzz_settings},
#ifdef LAMELLA_REMOTE
      {"clouds", fuzz_clouds},
#endif
#ifdef LAMELLA_OPENSSL
      {"encrypted", fuzz_encrypted},
      {"tampering", fuzz_tampering},
#endif
      {"delta_log", fuzz_delta_log},
      {"iceberg_log", fuzz_iceberg_log},
      {"avro", fuzz_avro},
      {"deletion_vector", fuzz_deletion_vector},
      {"round_trip", fuzz_round_trip},
  };
  return targets;
}

const Target& find_target(std::string_view name) {
  for (const Target& target : all_targets()) {
    if (target.name == name) return target;
  }
  fmt::print(stderr, "Give --target=NAME, where the name is one of these:\n");
  for (const Target& target : all_targets()) fmt::print(stderr, "  {}\n", target.name);
  std::exit(2);
}

}  // namespace lamella::fuzz
