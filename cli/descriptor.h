// An open file or pipe that the command reads, or keeps for a while.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include "lamella/source.h"

namespace lamella::cli {

/// Failures throw IoError under its name. As a ByteSource it must be a regular file.
class Descriptor final : public ByteSource {
 public:
  /// Takes the result of a call such as `open`, and throws its `errno` if that is negative.
  Descriptor(int number, std::string name);
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() override;

  std::string name() const override { return name_; }
  std::uint64_t size() const override;
  void read(std::uint64_t offset, std::span<std::byte> out) const override;

  /// Whether it is a regular file of which nothing has been read.
  bool is_whole_file() const;
  /// Returns 0 only at the end. Throws Cancelled when a signal is waiting.
  std::size_t read_next(std::span<std::byte> out) const;
  void append(std::span<const std::byte> bytes) const;

 private:
  [[noreturn]] void fail(const char* action) const;

  int number_;
  std::string name_;
};

}  // namespace lamella::cli
