// The process-wide source of buffer memory.
//
// Touching fresh memory costs more than decoding into it, so freed blocks are kept and reused, and
// new memory is asked for in huge pages. What lies unused for a few seconds goes back to the
// system. All functions are thread-safe.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace lamella::memory_pool {

using Block = std::span<std::uint8_t>;

/// At least `size` uninitialized bytes, aligned to 64. Throws `std::bad_alloc`.
Block allocate(std::size_t size);
/// Frees what `block` has beyond about `size` bytes, and returns the rest, which may have moved.
Block shrink(Block block, std::size_t size);
void release(Block block) noexcept;

/// The bytes handed out and not yet released.
std::size_t bytes_in_use() noexcept;

}  // namespace lamella::memory_pool
