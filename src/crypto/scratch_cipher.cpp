#include "crypto/scratch_cipher.h"

#include <algorithm>
#include <atomic>

#include "crypto/openssl.h"

namespace lamella::internal::crypto {
namespace {

std::atomic<bool> process_has_keys{false};

}  // namespace

std::optional<ScratchCipher> ScratchCipher::if_needed() {
  return process_has_keys ? std::optional(ScratchCipher()) : std::nullopt;
}

void ScratchCipher::require() { process_has_keys = true; }

void ScratchCipher::encrypt(std::uint64_t offset, Bytes bytes,
                            const std::function<void(std::uint64_t, Bytes)>& store) const {
  // A job spills because memory is short, so the copy is made of pieces that fit a core's cache.
  constexpr std::size_t kPieceBytes = 256 << 10;
  MutableBuffer piece;
  for (std::size_t done = 0; done < bytes.size(); done += kPieceBytes) {
    piece.resize(std::min(kPieceBytes, bytes.size() - done));
    apply(offset + done, bytes.subspan(done, piece.size()), piece.data());
    store(offset + done, piece.bytes());
  }
}

void ScratchCipher::apply(std::uint64_t offset, Bytes in, std::uint8_t* out) const {
  Counter counter{};
  store(&counter[sizeof(offset)], __builtin_bswap64(offset / kAesBlockBytes));
  apply_ctr(key_->bytes(), counter, offset % kAesBlockBytes, in, out);
}

}  // namespace lamella::internal::crypto
