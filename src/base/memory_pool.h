// The process-wide source of buffer memory.
//
// Touching fresh memory costs more than decoding into it, so freed blocks are kept and reused, and
// new memory is asked for in huge pages. The system may take back what has lain unused for a few
// seconds, and is given it after a minute. All functions are thread-safe.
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

/// Returns whether the next block is likely to be fresh memory, which the system clears, and so
/// brings into the CPU's cache, when it is first touched.
bool is_growing() noexcept;

/// The bytes handed out and not yet released.
std::size_t bytes_in_use() noexcept;

}  // namespace lamella::memory_pool
