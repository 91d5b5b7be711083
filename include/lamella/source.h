// Where a Parquet file's bytes come from.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <utility>

namespace lamella {

struct ByteRange {
  std::uint64_t offset = 0;
  std::uint64_t length = 0;

  std::uint64_t end() const { return offset + length; }
  bool operator==(const ByteRange& other) const = default;
};

/// Random access to one immutable file. Implement it to read from your own storage.
class ByteSource {
 public:
  virtual ~ByteSource() = default;

  /// Names the file in errors and reports.
  virtual std::string name() const = 0;
  virtual std::uint64_t size() const = 0;
  /// Fills all of `out` from `offset`, or throws. The range lies within the file. Several threads
  /// call this at once.
  virtual void read(std::uint64_t offset, std::span<std::byte> out) const = 0;
};

/// What to read: a path, bytes in memory or a ByteSource.
class Source {
 public:
  Source(const char* path) : path_(path) {}
  Source(std::string path) : path_(std::move(path)) {}
  /// A `std::filesystem::path`.
  template <class Path>
    requires requires(const Path& path) { path.native(); }
  Source(const Path& path) : path_(path.string()) {}
  template <std::derived_from<ByteSource> Bytes>
  Source(std::shared_ptr<Bytes> bytes) : bytes_(std::move(bytes)) {}

  /// A file held in memory. The bytes must outlive every scan of them; `owner` is kept that long.
  static Source memory(std::span<const std::byte> bytes, std::shared_ptr<const void> owner = {});

  /// Throws IoError if the path cannot be opened.
  std::shared_ptr<const ByteSource> open() const;

 private:
  std::string path_;
  std::shared_ptr<const ByteSource> bytes_;
};

}  // namespace lamella
