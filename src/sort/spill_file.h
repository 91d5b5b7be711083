// Batches and other bytes put aside on disk.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "base/buffer.h"
#include "crypto/scratch_cipher.h"
#include "lamella/batch.h"
#include "lamella/source.h"

namespace lamella::internal::sort {

/// A file without a name, which the system frees when it is closed or the process ends. Threads may
/// write and read at once. Failures are IoErrors that name the directory. In a process that has
/// keys, the file is encrypted.
class SpillFile {
 public:
  /// An empty `directory` means TMPDIR, or else /tmp.
  explicit SpillFile(std::string directory);
  SpillFile(const SpillFile&) = delete;
  SpillFile& operator=(const SpillFile&) = delete;
  ~SpillFile();

  ByteRange write(Bytes bytes);
  MutableBuffer read(ByteRange place) const;

  /// Stores the batch's buffers whole, so it should not be a small slice of them.
  ByteRange write(const Batch& batch);
  /// `place` and `schema` are those of a batch that was written.
  Batch read(ByteRange place, const std::shared_ptr<const Schema>& schema) const;

 private:
  void write_at(std::uint64_t start, Bytes bytes);
  [[noreturn]] void fail_to(const char* action) const;

  std::string directory_;
  std::optional<crypto::ScratchCipher> cipher_ = crypto::ScratchCipher::if_needed();
  int descriptor_ = -1;
  std::atomic<std::uint64_t> size_{0};
};

}  // namespace lamella::internal::sort
