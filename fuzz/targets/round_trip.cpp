// What is written must be sound, and must read back as it was.
#include "harness/sample_files.h"
#include "targets/targets.h"

namespace lamella::fuzz {

void fuzz_round_trip(Choices& choices, Bytes data) {
  Choices shape(data);
  const std::size_t row_count = shape.one_in(32) ? shape.below(5000) : shape.below(140);
  const Batch table = choose_table(row_count, shape);
  const WriteOptions options = choose_write_options(table, shape);
  const ReadOptions reading{.threads = 1};
  std::string file;
  try {
    file = file_of(table, options);
    const Source source = source_of(bytes_of(file));
    std::vector<Batch> batches;
    for (const Batch& batch : scan(source, {}, reading).batches()) batches.push_back(batch);
    expect_same(rows_of(batches), rows_of({table}), "a file gives the rows that were written");
    const Verification verification = verify(source, reading);
    expect(verification.ok(), "a written file is sound", to_string(verification));
  } catch (const Error& error) {
    expect(false, "a valid table can be written and read", error.what());
  }
  fuzz_scan(choices, bytes_of(file));
}

}  // namespace lamella::fuzz
