#include "harness/checks.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "arrow/sample_arrays.h"
#include "arrow/validate.h"
#include "base/temporary_directory.h"
#include "kernels/bitmap.h"
#include "kernels/instruction_set.h"

namespace lamella::fuzz {
namespace {

constexpr std::size_t kMostValues = 100'000;

/// `validate` wants no offset, so it is shown the slots before this slice too.
Array from_first_slot(const Array& array) {
  ArrayData data = array.data();
  data.length += std::exchange(data.offset, 0);
  if (data.null_count != 0 && data.type->id != TypeId::Null) {
    data.null_count =
        data.length - kernels::count_bits(data.validity.as<std::uint64_t>(), 0, data.length);
  }
  return make_array(std::move(data));
}

void check_array(const Array& array, const Type& type, std::size_t& value_count) {
  value_count += array.size();
  if (value_count > kMostValues) throw LimitExceeded("too many values to check");
  expect(array.type() == type, "an array has its field's type");
  for (std::size_t i = 0; i < type.children.size(); ++i) {
    check_array(array.data().children[i], type.children[i].type, value_count);
  }
  try {
    validate(array.data().offset == 0 ? array : from_first_slot(array));
  } catch (const CorruptData& error) {
    expect(false, "a result is valid Arrow", error.what());
  }
}

}  // namespace

void expect(bool holds, std::string_view claim, std::string_view detail) {
  if (holds) return;
  fmt::print(stderr, "FAILED: {}\n{}\n", claim, printable(detail));
  std::abort();
}

Source source_of(Bytes bytes) { return Source::memory(std::as_bytes(bytes)); }

ReadOptions strict_options() {
  ReadOptions options{.threads = 1, .memory_limit = 32 << 20};
  options.limits = {.footer_bytes = 1 << 20,
                    .schema_fields = 1000,
                    .values_per_byte = 64,
                    .page_bytes = 1 << 20,
                    .value_bytes = 1 << 20,
                    .expression_bytes = 1 << 16,
                    .record_bytes = 1 << 20};
  return options;
}

void choose_kernels(bool is_portable) {
  static const std::vector<kernels::InstructionSet> sets = kernels::supported_instruction_sets();
  kernels::use_instruction_set(is_portable ? sets.front() : sets.back());
}

std::vector<Batch> checked_batches(BatchReader reader) {
  std::vector<Batch> batches;
  std::size_t value_count = 0;
  for (const Batch& batch : reader) {
    value_count += batch.row_count();
    if (value_count > kMostValues) throw LimitExceeded("too many rows to check");
    const std::vector<Field>& fields = reader.schema().fields;
    expect(batch.schema().fields == fields, "a batch has its stream's schema");
    for (std::size_t i = 0; i < fields.size(); ++i) {
      check_array(batch.columns()[i], fields[i].type, value_count);
    }
    batches.push_back(batch);
  }
  return batches;
}

Rows rows_of(const std::vector<Batch>& batches) {
  Rows rows;
  for (const Batch& batch : batches) {
    for (std::size_t row = 0; row < batch.row_count(); ++row) {
      std::string& text = rows.emplace_back();
      for (const Array& column : batch.columns()) text += samples::describe(column, row);
    }
  }
  return rows;
}

void expect_same(const Rows& left, const Rows& right, std::string_view claim) {
  if (left == right) return;
  const auto [ours, theirs] = std::ranges::mismatch(left, right);
  expect(false, claim,
         fmt::format("row {} of {} and {}: {} against {}", ours - left.begin(), left.size(),
                     right.size(), ours == left.end() ? "" : *ours,
                     theirs == right.end() ? "" : *theirs));
}

void write_somehow(const std::vector<Batch>& batches, Choices& choices) {
  const std::size_t format = choices.below(12);
  if (batches.empty()) return;
  std::string out;
  const auto sink = [&](std::string_view piece) { out += piece; };
  if (format <= static_cast<std::size_t>(TextFormat::Json)) {
    write_text(samples::reader_of(batches), sink,
               {.format = static_cast<TextFormat>(format), .width = 80, .threads = 1});
  } else if (format < 7) {
    write_arrow(samples::reader_of(batches), sink,
                format == 5 ? FileFormat::ArrowStream : FileFormat::ArrowFile);
  }
}

ScratchFile::ScratchFile() : path_(temporary_directory({}) + "/lamella-fuzz-XXXXXX") {
  const int descriptor = mkstemp(path_.data());
  expect(descriptor >= 0, "a temporary file can be made", path_);
  close(descriptor);
}

ScratchFile::~ScratchFile() { unlink(path_.c_str()); }

std::string read_whole_file(const std::string& path) {
  const auto file = Source(path).open();
  std::string bytes(file->size(), '\0');
  file->read(0, std::as_writable_bytes(std::span(bytes)));
  return bytes;
}

}  // namespace lamella::fuzz
