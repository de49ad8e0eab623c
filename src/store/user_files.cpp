#include "store/user_files.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <random>
#include <tuple>

#include "base/environment.h"
#include "base/errors.h"
#include "base/escape.h"
#include "store/destination.h"

namespace dio::store {
namespace {

constexpr const char* kChooseDirectory = "choose a writable directory with enough free space";
constexpr const char* kChooseAnother = "name another file, or move that one away";
constexpr const char* kChooseTmpdir = "set TMPDIR to a writable directory with enough free space";

}  // namespace

std::optional<Owner> sudo_user() {
  const auto uid = parse_integer<uid_t>(getenv_or("SUDO_UID"));
  const auto gid = parse_integer<gid_t>(getenv_or("SUDO_GID"));
  if (geteuid() != 0 || !uid || !gid) return std::nullopt;
  return Owner{*uid, *gid};
}

std::string scratch_directory() { return getenv_or("TMPDIR", "/var/tmp"); }  // not /tmp, which is often memory

Result<Scratch> make_scratch() {
  const std::string directory = scratch_directory();
  Fd file(open(directory.c_str(), O_TMPFILE | O_RDWR | O_EXCL | O_CLOEXEC, 0600));
  if (!file) {
    // Some filesystems, such as NFS, cannot do that in one step.
    std::string path = directory + "/dio-trace-XXXXXX";
    file.reset(mkostemp(path.data(), O_CLOEXEC));
    if (!file) return os_error(errno, "cannot make a file in " + printable(directory), kChooseTmpdir);
    unlink(path.c_str());
  }
  return Scratch{.file = std::move(file), .description = "the copy in " + directory};
}

Result<Scratch> make_scratch_in_memory() {
  Fd file(memfd_create("dio-trace", MFD_CLOEXEC));
  if (!file) return os_error(errno, "cannot make a file in memory");
  return Scratch{.file = std::move(file), .description = "the trace in memory"};
}

Error blame_scratch(Error error) {
  if (error.code == ENOSPC || error.code == EDQUOT) error.hint = kChooseTmpdir;
  return error;
}

EarlierTrace::Inode EarlierTrace::inode_of(const std::string& path) {
  struct stat status{};
  if (lstat(path.c_str(), &status) != 0) return std::nullopt;
  return std::pair(status.st_dev, status.st_ino);
}

bool EarlierTrace::was_moved() const { return inode_ && inode_ == inode_of(old_path_of(path_)); }

Result<Location> find_replaceable(const std::string& path, const FileKind& kind) {
  const std::string context = "cannot write " + printable(path);
  DIO_ASSIGN(Location location, find_location(path, sudo_user(), context, kChooseDirectory));
  DIO_TRY(open_replaceable(location.directory.get(), location.name, kind, context, kChooseAnother));
  return location;
}

Result<> replace_file(const std::string& path, const FileKind& kind, std::string_view bytes) {
  const std::string context = "cannot write " + printable(path);
  DIO_ASSIGN(const Location location, find_replaceable(path, kind));
  const int directory = location.directory.get();
  const std::string partial = fmt::format(".dio-trace-{:08x}", std::random_device()());
  const Fd file(openat(directory, partial.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!file) return os_error(errno, context, kChooseDirectory);
  // Some filesystems have no owners, and the file is of use there too.
  if (const auto user = sudo_user()) std::ignore = fchown(file.get(), user->uid, user->gid);
  const auto written = write_all(file.get(), bytes);
  if (!written || fsync(file.get()) != 0 ||
      renameat(directory, partial.c_str(), directory, location.name.c_str()) != 0) {
    const int problem = written ? errno : written.error().code;
    unlinkat(directory, partial.c_str(), 0);
    return os_error(problem, context, kChooseDirectory);
  }
  // A directory that may be written but not read cannot be synced. A crash then leaves the older file, still whole.
  const Fd readable(openat(directory, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (readable && fsync(readable.get()) != 0 && errno != EINVAL) return os_error(errno, context, kChooseDirectory);
  return {};
}

Result<> overwrite_file(const std::string& path, const FileKind& kind, std::string_view bytes) {
  const std::string context = "cannot write " + printable(path);
  const std::string hint = "name a file in a writable directory";
  const auto refuse = [&](std::string cause) {
    return Error{.context = context, .cause = std::move(cause), .hint = "remove it, or name another file"};
  };
  DIO_ASSIGN(const Location location, find_location(path, sudo_user(), context, hint));
  struct stat status{};
  const bool is_link = fstatat(location.directory.get(), location.name.c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0 &&
                       S_ISLNK(status.st_mode);
  if (is_link && is_stranger(status.st_uid, sudo_user()))
    return refuse(fmt::format("it is a symbolic link of user {}", status.st_uid));
  const bool is_stream = fstatat(location.directory.get(), location.name.c_str(), &status, 0) == 0 &&
                         (S_ISFIFO(status.st_mode) || S_ISCHR(status.st_mode));
  if (!is_stream)
    DIO_TRY(open_replaceable(location.directory.get(), location.name, kind, context, kChooseAnother, is_link));
  const int flags = O_WRONLY | O_CREAT | O_CLOEXEC | (is_link ? 0 : O_NOFOLLOW);
  const Fd file(openat(location.directory.get(), location.name.c_str(), flags, 0666));
  if (!file || fstat(file.get(), &status) != 0) return os_error(errno, context, hint);
  if (S_ISREG(status.st_mode)) {
    if (geteuid() == 0 && status.st_nlink > 1) return refuse("it is a hard link, so another file would change with it");
    if (ftruncate(file.get(), 0) != 0) return os_error(errno, context, hint);
  }
  const Result<> written = write_all(file.get(), bytes);
  if (!written) return Error{context, written.error().cause, "free some space, or name another file"};
  return {};
}

}  // namespace dio::store
