// Telling AddressSanitizer which bytes of an allocation may be touched. Other builds do nothing.
#pragma once

#include <cstddef>

#ifdef __SANITIZE_ADDRESS__
#define LAMELLA_ADDRESS_SANITIZER
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define LAMELLA_ADDRESS_SANITIZER
#endif
#endif

#ifdef LAMELLA_ADDRESS_SANITIZER
#include <sanitizer/asan_interface.h>
#endif

namespace lamella::address_sanitizer {

#ifdef LAMELLA_ADDRESS_SANITIZER
inline constexpr bool kIsOn = true;
inline void forbid(const void* start, std::size_t size) { ASAN_POISON_MEMORY_REGION(start, size); }
inline void allow(const void* start, std::size_t size) { ASAN_UNPOISON_MEMORY_REGION(start, size); }
#else
inline constexpr bool kIsOn = false;
inline void forbid(const void* /*start*/, std::size_t /*size*/) {}
inline void allow(const void* /*start*/, std::size_t /*size*/) {}
#endif

}  // namespace lamella::address_sanitizer
