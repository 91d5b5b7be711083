// The compiler's integers of 128 bits.
#pragma once

namespace lamella {

__extension__ using Int128 = __int128;
__extension__ using UInt128 = unsigned __int128;

}  // namespace lamella
