# Cross-compiling for aarch64 with Debian's GCC, against the libraries under the folder that the
# environment variable LAMELLA_SYSROOT names. scripts/aarch64 makes one.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)

set(LAMELLA_SYSROOT "$ENV{LAMELLA_SYSROOT}" CACHE PATH "The root of the aarch64 libraries")
list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES LAMELLA_SYSROOT)
set(CMAKE_SYSROOT ${LAMELLA_SYSROOT})
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)
set(ENV{PKG_CONFIG_SYSROOT_DIR} ${CMAKE_SYSROOT})
set(ENV{PKG_CONFIG_LIBDIR}
    ${CMAKE_SYSROOT}/usr/lib/aarch64-linux-gnu/pkgconfig:${CMAKE_SYSROOT}/usr/share/pkgconfig)

# The oldest kind of CPU, so that an instruction beyond ARMv8.0 fails the tests.
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-aarch64 -cpu cortex-a53 -L ${CMAKE_SYSROOT})
