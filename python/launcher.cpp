// The `lamella` that a wheel puts on PATH. It finds the real command in the package and becomes it.
//
// That command needs the libraries beside it, so it cannot be installed here itself, and the usual
// Python script in its place would start several times slower than it does. This needs libc alone.
#include <glob.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <cstdio>
#include <cstring>

namespace {

/// Where installers put packages, from the folder of the scripts: under a prefix, in a home folder,
/// and in pip's --target.
constexpr std::array kPackageFolders = {"../lib*/python3*/*-packages", "../lib/python", ".."};

/// Several Pythons may share a prefix, each with another version of the package.
constexpr const char* kCommand = "lamella-" LAMELLA_VERSION ".dist-info/../lamella/bin/lamella";

constexpr int kNotFound = 127;  // as from a shell

using Path = std::array<char, PATH_MAX>;
using Pattern = std::array<char, std::size_t{3} * PATH_MAX>;

/// The folder of this program, as a pattern that matches only itself.
Pattern own_folder() {
  Path path{};
  Pattern pattern{};
  if (readlink("/proc/self/exe", path.data(), path.size() - 1) <= 0) return pattern;
  const char* const end = std::strrchr(path.data(), '/');
  char* out = pattern.data();
  for (const char* in = path.data(); in < end; ++in) {
    if (std::strchr("*?[\\", *in) != nullptr) *out++ = '\\';
    *out++ = *in;
  }
  return pattern;
}

}  // namespace

int main(int /*argc*/, char** argv) {
  const Pattern scripts = own_folder();
  for (const char* packages : kPackageFolders) {
    Pattern pattern{};
    const int size = std::snprintf(pattern.data(), pattern.size(), "%s/%s/%s", scripts.data(),
                                   packages, kCommand);
    glob_t found{};
    if (size < 0 || glob(pattern.data(), 0, nullptr, &found) != 0) continue;
    execv(found.gl_pathv[0], argv);
    std::perror(found.gl_pathv[0]);
    globfree(&found);
    return kNotFound;
  }
  std::fputs("lamella: the Python package lamella " LAMELLA_VERSION
             " is not installed beside this program; its bin/lamella is the command itself\n",
             stderr);
  return kNotFound;
}
