// Encrypted files: that no change to one gives other rows, and the parts that are read before
// anything is authenticated.
#include "harness/edits.h"
#include "harness/sample_files.h"
#include "targets/targets.h"

namespace lamella::fuzz {
namespace {

/// seeds.py encrypts its files with these too.
ReadOptions options_with_keys() {
  ReadOptions options = strict_options();
  options.keys = {{"footer", "0123456789012345"}, {"column", "123456789012345678901234"}};
  return options;
}

Encryption choose_encryption(const Schema& schema, Choices& choices) {
  Encryption encryption{
      .footer = "footer",
      .plaintext_footer = choices.one_in(2),
      .wrapping = choices.pick({KeyWrapping::None, KeyWrapping::Single, KeyWrapping::Double})};
  if (choices.one_in(2)) {
    for (const Field& field : schema.fields)
      encryption.columns[field.name] = choices.one_in(3) ? "footer" : "column";
  }
  return encryption;
}

}  // namespace

void fuzz_tampering(Choices& /*choices*/, Bytes data) {
  Choices choices(data);
  const Batch table = choose_table(1 + choices.below(100), choices);
  const ReadOptions reading{
      .threads = 1, .keys = options_with_keys().keys, .require_encryption = true};
  WriteOptions writing = choose_write_options(table, choices);
  writing.keys = reading.keys;
  writing.encrypt = choose_encryption(table.schema(), choices);

  const Rows written = rows_of({table});
  std::string file;
  const auto read = [&] {
    std::vector<Batch> batches;
    for (const Batch& batch : scan(source_of(bytes_of(file)), {}, reading).batches())
      batches.push_back(batch);
    return rows_of(batches);
  };
  try {
    file = file_of(table, writing);
    expect_same(read(), written, "an encrypted file gives the rows that were written");
    expect(verify(source_of(bytes_of(file)), reading).ok(), "an encrypted file is sound");
  } catch (const Error& error) {
    expect(false, "a valid table can be encrypted and read", error.what());
  }
  edit_bytes(file, choices);
  expect_same(read(), written, "a changed file gives no other rows");
}

void fuzz_encrypted(Choices& choices, Bytes file) {
  const ReadOptions options = choices.one_in(4) ? strict_options() : options_with_keys();
  switch (choices.below(4)) {
    case 0: to_string(verify(source_of(file), options)); break;
    case 1: to_json(inspect(source_of(file), Depth::Pages, options)); break;
    case 2: to_string(inspect(source_of(file), Depth::Chunks, options)); break;
    default: checked_batches(scan(source_of(file), {}, options).batches());
  }
}

}  // namespace lamella::fuzz
