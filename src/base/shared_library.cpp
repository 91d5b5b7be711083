#include "base/shared_library.h"

#include <dlfcn.h>

#include <string>

#include "base/fail.h"

namespace lamella {
namespace {

std::string library_file([[maybe_unused]] const char* name, [[maybe_unused]] int version) {
#ifdef LAMELLA_WHEEL
  // It is linked with both, by whatever names the wheel gave them, and dlsym searches those too.
  return "liblamella_remote.so";
#elif defined(__APPLE__)
  return fmt::format("{}.{}.dylib", name, version);
#else
  return fmt::format("{}.so.{}", name, version);
#endif
}

}  // namespace

SharedLibrary::SharedLibrary(const char* purpose, const char* name, int version)
    : purpose_(purpose),
      handle_(dlopen(library_file(name, version).c_str(), RTLD_LAZY | RTLD_LOCAL)) {
  if (handle_ == nullptr) fail<Unsupported>("{} needs {}: {}", purpose, name, dlerror());
}

SharedLibrary::Symbol SharedLibrary::find(const char* name) const {
  void* address = dlsym(handle_, name);
  if (address == nullptr) fail<Unsupported>("{} needs a library with {}", purpose_, name);
  return {address};
}

}  // namespace lamella
