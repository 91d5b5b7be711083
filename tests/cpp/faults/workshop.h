// The files and the operations that every kind of fault is tried on.
#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <functional>
#include <map>
#include <ostream>
#include <string>
#include <vector>

#include "base/address_sanitizer.h"
#include "lamella/lamella.h"

namespace lamella::faults {

#if defined(LAMELLA_ADDRESS_SANITIZER) || defined(__SANITIZE_THREAD__)
constexpr bool kIsSanitized = true;
#else
constexpr bool kIsSanitized = false;
#endif

/// `count` times LAMELLA_TEST_SCALE, and a tenth of that under a sanitizer.
std::int64_t scaled(std::int64_t count);

constexpr std::int64_t kTableRows = 600;

/// Rows `first` and on of the columns id, key (one of three), text and tags.
Batch sample_rows(std::int64_t first, std::int64_t count);

/// A file in a folder that lasts as long as the process. "table.parquet" has three row groups of
/// several pages; "parts/", "table.csv", "table.jsonl" and "table.arrows" have the same rows.
/// So has "padded.parquet", whose pages lie before the tail that comes with a remote footer.
std::string input(const std::string& name);
/// The table as a source that counts as remote.
Source distant_table();

/// The rows as JSON Lines.
std::string text_of(BatchReader rows);

/// The contents of each file, by its path below `folder`. A directory has none.
using Files = std::map<std::string, std::string>;
Files files_in(const std::string& folder);
std::size_t count_entries(const std::string& folder);

/// Forks, runs `work` in the child and returns its status, which is 0 unless a test failed there or
/// it was killed. One that hangs is killed after a minute.
int status_of_child(const std::function<void()>& work);

/// One way to read rows. Nothing but the result keeps its scan, dataset and source alive.
struct Stream {
  const char* name;
  BatchReader (*open)(ReadOptions how);
};
std::vector<Stream> streams();

/// Each stream read to its end, and everything else that reads or writes.
struct Operation {
  std::string name;
  /// Writes only below `folder`, if at all. What it returns is the same each time.
  std::function<std::string(const ReadOptions& how, const std::string& folder)> run;
};
std::vector<Operation> operations();

inline void PrintTo(const Stream& stream, std::ostream* out) { *out << stream.name; }
inline void PrintTo(const Operation& operation, std::ostream* out) { *out << operation.name; }

/// Gives each test a folder that holds "old.parquet".
class Workshop : public testing::Test {
 protected:
  Workshop();
  ~Workshop() override;

  /// Puts the folder back as it was.
  void tidy() const;

  std::string folder_;
};

/// Knows what its operation gives and writes if nothing goes wrong.
class EachOperation : public Workshop, public testing::WithParamInterface<Operation> {
 protected:
  void SetUp() override;

  std::string run(const ReadOptions& how) const { return GetParam().run(how, folder_); }
  /// Whether the folder is as it was, or as the whole operation leaves it. Tidies it.
  testing::AssertionResult is_all_or_nothing(bool must_be_all) const;

  std::string expected_;
  Files before_;
  Files after_;
};

}  // namespace lamella::faults
