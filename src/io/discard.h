// Getting rid of a file without waiting for the disk.
#pragma once

namespace lamella {

/// Closes a file that has no name any more. Freeing its blocks can take half a second, so a large
/// one is left to another thread.
void discard(int descriptor) noexcept;

}  // namespace lamella
