// Where the command's data goes.
#pragma once

#include <cstddef>
#include <exception>
#include <string>
#include <string_view>

namespace lamella::cli {

/// The reader of a pipe wants no more, which is not a failure.
class PipeClosed : public std::exception {};

/// Standard output, or a file that appears only when it is whole. Failures throw IoError, provided
/// that SIGPIPE and SIGXFSZ are ignored. There may be one at a time.
class Output {
 public:
  /// An empty path is standard output. A device or named pipe is written directly.
  explicit Output(const std::string& path);
  Output(const Output&) = delete;
  Output& operator=(const Output&) = delete;
  /// Removes an unfinished file, as does a signal that ends the process.
  ~Output();

  /// The columns of the terminal, or 0 if this is not one.
  std::size_t terminal_width() const;

  void write(std::string_view text) const;
  /// Gives a file its name, in place of any that had it.
  void finish();

 private:
  void open_temporary();
  [[noreturn]] void fail(const char* action) const;

  std::string name_;
  int descriptor_ = -1;
  std::string final_path_;
  std::string temporary_path_;  // empty unless a file is unfinished
};

}  // namespace lamella::cli
