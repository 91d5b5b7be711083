#include "faults/disk_changes.h"

#include <sys/types.h>
#include <sys/uio.h>

#include <cerrno>
#include <utility>

namespace lamella::faults {
namespace {

std::function<int()> disk_hook;

bool is_refused() {
  const int code = disk_hook ? disk_hook() : 0;
  if (code != 0) errno = code;
  return code != 0;
}

}  // namespace

DiskHook::DiskHook(std::function<int()> hook) { disk_hook = std::move(hook); }
DiskHook::~DiskHook() { disk_hook = nullptr; }

std::atomic<int> flush_failure{0};

extern "C" {

ssize_t __real_writev(int file, const iovec* parts, int count);
int __real_rename(const char* from, const char* to);
int __real_renameat2(int from_folder, const char* from, int to_folder, const char* to,
                     unsigned how);
int __real_mkdir(const char* path, mode_t mode);
int __real_unlink(const char* path);
int __real_rmdir(const char* path);

ssize_t __wrap_writev(int file, const iovec* parts, int count) {
  return is_refused() ? -1 : __real_writev(file, parts, disk_hook && count > 4 ? count / 2 : count);
}
int __wrap_fsync(int /*file*/) { return is_refused() ? -1 : 0; }
int __wrap_fdatasync(int /*file*/) {
  errno = flush_failure.exchange(0);
  return errno != 0 ? -1 : 0;
}
int __wrap_rename(const char* from, const char* to) {
  return is_refused() ? -1 : __real_rename(from, to);
}
int __wrap_renameat2(int from_folder, const char* from, int to_folder, const char* to,
                     unsigned how) {
  return is_refused() ? -1 : __real_renameat2(from_folder, from, to_folder, to, how);
}
int __wrap_mkdir(const char* path, mode_t mode) {
  return is_refused() ? -1 : __real_mkdir(path, mode);
}
int __wrap_unlink(const char* path) { return is_refused() ? -1 : __real_unlink(path); }
int __wrap_rmdir(const char* path) { return is_refused() ? -1 : __real_rmdir(path); }

}  // extern "C"

}  // namespace lamella::faults
