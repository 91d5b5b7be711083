// What every target demands of the library.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "harness/choices.h"
#include "lamella/lamella.h"

namespace lamella::fuzz {

/// Aborts with the claim unless it holds.
void expect(bool holds, std::string_view claim, std::string_view detail = {});

/// The result of `work`, or nothing if it throws an Error. Any other exception ends the process.
template <class Work>
auto attempt(Work work) -> std::optional<decltype(work())> {
  try {
    return work();
  } catch (const Error&) {
    return std::nullopt;
  }
}

Source source_of(Bytes bytes);

/// One thread, and limits under which any input is quick.
ReadOptions strict_options();

/// Either the fastest kernels or the portable ones, from now on.
void choose_kernels(bool is_portable);

/// Text that differs for different rows.
using Rows = std::vector<std::string>;

/// Demands valid Arrow arrays of the promised types. Throws LimitExceeded if there are too many
/// values to look at.
std::vector<Batch> checked_batches(BatchReader reader);
Rows rows_of(const std::vector<Batch>& batches);
inline Rows rows_of(BatchReader reader) { return rows_of(checked_batches(std::move(reader))); }

void expect_same(const Rows& left, const Rows& right, std::string_view claim);

/// Hands the batches to one of the writers of text or Arrow IPC, or to none.
void write_somehow(const std::vector<Batch>& batches, Choices& choices);

/// A path for this process to write to, which is removed again with this object.
class ScratchFile {
 public:
  ScratchFile();
  ScratchFile(const ScratchFile&) = delete;
  ScratchFile& operator=(const ScratchFile&) = delete;
  ~ScratchFile();

  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

std::string read_whole_file(const std::string& path);

}  // namespace lamella::fuzz
