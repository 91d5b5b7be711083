#include "loader/digest.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace lamella::internal::loader {

void Digest::add(Bytes bytes) { value_ = XXH64(bytes.data(), bytes.size(), value_); }

void Digest::add(std::uint64_t number) { value_ = XXH64(&number, sizeof(number), value_); }

}  // namespace lamella::internal::loader
