// The calls of the category "metadata".
#include <fcntl.h>
#include <linux/close_range.h>
#include <linux/openat2.h>
#include <sys/fanotify.h>
#include <sys/file.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdio>

#include "stage.h"

namespace dio::test {
namespace {

using std::to_string;

// The kernel ignores the high bits of a mode.
CALL_CASE(creat, "metadata") { s.call("new", 025363200640).opens("new", "new").args({{"mode", "0640"}}); }
CALL_CASE(open, "metadata") {
  // No mode is kept without O_CREAT, and a flag without a name keeps its bit.
  s.call("./link", O_RDWR | O_SYNC | 0x40000000, 0777)
      .opens("./link", "file")
      .args({{"flags", "O_RDWR|O_SYNC|0x40000000"}})
      .with({{"dio.file_size", "100"}});
}
CALL_CASE(openat, "metadata") {
  s.call(s.sub, "new", O_WRONLY | O_CREAT | O_EXCL, 025363200604).opens("new", "sub/new");
  s.args({{"dirfd", to_string(s.sub)}, {"flags", "O_WRONLY|O_CREAT|O_EXCL"}, {"mode", "0604"}});
}
CALL_CASE(close, "metadata") { s.call(s.fd).on().returns(0); }
CALL_CASE(lseek, "metadata") {
  s.call(s.fd, -9, SEEK_END).on().returns(91).args({{"offset", "-9"}, {"whence", "SEEK_END"}});
}
CALL_CASE(truncate, "metadata") { s.call("file", 33).names("file").returns(0).args({{"length", "33"}}); }
CALL_CASE(ftruncate, "metadata") { s.call(s.fd, 34).on().returns(0).args({{"length", "34"}}); }
CALL_CASE(rename, "metadata") {
  s.call("file", "sub//moved").names("file").names_second("sub//moved", "sub/moved").returns(0);
}
CALL_CASE(renameat, "metadata") {
  s.call(s.sub, "inner", AT_FDCWD, "moved").names_in_sub("inner").names_second("moved", "moved").returns(0);
  s.args({{"dirfd2", "-100"}});
}
CALL_CASE(renameat2, "metadata") {
  s.call(AT_FDCWD, "file", s.sub, "inner", RENAME_NOREPLACE).names("file").names_second("inner", "sub/inner");
  s.fails(EEXIST, "EEXIST").args({{"dirfd", "-100"}, {"dirfd2", to_string(s.sub)}, {"flags", "RENAME_NOREPLACE"}});
}
CALL_CASE(unlink, "metadata") { s.call("link").names("link").returns(0); }
CALL_CASE(unlinkat, "metadata") {
  s.call(s.sub, "inner", AT_REMOVEDIR)
      .names_in_sub("inner")
      .fails(ENOTDIR, "ENOTDIR")
      .args({{"flags", "AT_REMOVEDIR"}});
}
CALL_CASE(readlink, "metadata") { s.call("link", s.buffer, 61).names("link").returns(4).with({{"dio.size", "61"}}); }
CALL_CASE(readlinkat, "metadata") {
  s.call(s.sub, "../link", s.buffer, 62).names("../link", "link").returns(4).with({{"dio.size", "62"}});
  s.args({{"dirfd", to_string(s.sub)}});
}
CALL_CASE(stat, "metadata") { s.call("absent", s.buffer).names("absent").fails(ENOENT, "ENOENT"); }
CALL_CASE(lstat, "metadata") { s.call((s.dir / "link").c_str(), s.buffer).names(s.dir / "link", "link").returns(0); }
CALL_CASE(fstat, "metadata") { s.call(s.sub, s.buffer).on(s.sub).returns(0); }
CALL_CASE(fstatfs, "metadata") { s.call(s.fd, s.buffer).on().returns(0); }
CALL_CASE(newfstatat, "metadata") {
  s.call(s.sub, "inner", s.buffer, AT_SYMLINK_NOFOLLOW)
      .names_in_sub("inner")
      .returns(0)
      .args({{"flags", "AT_SYMLINK_NOFOLLOW"}});
}
CALL_CASE(openat2, "metadata") {
  const open_how how{.flags = O_RDWR | O_CREAT, .mode = 0460, .resolve = RESOLVE_NO_SYMLINKS | RESOLVE_BENEATH};
  s.call(s.sub, "new", &how, sizeof how).opens("new", "sub/new").args({{"dirfd", to_string(s.sub)}});
  s.args({{"flags", "O_RDWR|O_CREAT"}, {"mode", "0460"}, {"resolve", "RESOLVE_NO_SYMLINKS|RESOLVE_BENEATH"}});
}
CALL_CASE(statx, "metadata") {
  // An empty path stands for the descriptor's own file.
  s.call(s.fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_SIZE | STATX_BTIME, s.buffer).on_file_of(s.fd).returns(0);
  s.args({{"dirfd", to_string(s.fd)}, {"path", ""}});
  s.args({{"flags", "AT_EMPTY_PATH|AT_STATX_DONT_SYNC"}, {"mask", "STATX_SIZE|STATX_BTIME"}});
}
CALL_CASE(statfs, "metadata") { s.call("sub/", s.buffer).names("sub/", "sub").returns(0); }
CALL_CASE(access, "metadata") { s.call("file", R_OK | W_OK).names("file").returns(0).args({{"access", "R_OK|W_OK"}}); }
CALL_CASE(faccessat, "metadata") {
  s.call(s.sub, "inner", X_OK).names_in_sub("inner").fails(EACCES, "EACCES").args({{"access", "X_OK"}});
}
CALL_CASE(faccessat2, "metadata") {
  s.call(s.sub, "inner", F_OK, AT_EACCESS).names_in_sub("inner").returns(0);
  s.args({{"access", "F_OK"}, {"flags", "AT_EACCESS"}});
}

CALL_CASE(chmod, "metadata") { s.call("file", 04751).names("file").returns(0).args({{"mode", "04751"}}); }
CALL_CASE(fchmod, "metadata") { s.call(s.fd, 0602).on().returns(0).args({{"mode", "0602"}}); }
CALL_CASE(fchmodat, "metadata") {
  s.call(s.sub, "inner", 0603).names_in_sub("inner").returns(0).args({{"mode", "0603"}});
}
NUMBERED_CASE(fchmodat2, 452, "metadata") {
  s.call(s.sub, "inner", 0605, AT_SYMLINK_NOFOLLOW).names_in_sub("inner").returns_if_known(0);
  s.args({{"mode", "0605"}, {"flags", "AT_SYMLINK_NOFOLLOW"}});
}

// Giving a file away takes a privilege that tracing does not, so those that try it name no file that exists.
CALL_CASE(chown, "metadata") {
  s.call("absent", 1201, 1302).names("absent").fails(ENOENT, "ENOENT").args({{"owner", "1201"}, {"group", "1302"}});
}
CALL_CASE(lchown, "metadata") {
  s.call("link", -1, getegid()).names("link").returns(0).args({{"owner", "-1"}, {"group", to_string(getegid())}});
}
CALL_CASE(fchown, "metadata") {
  s.call(s.fd, geteuid(), -1).on().returns(0).args({{"owner", to_string(geteuid())}, {"group", "-1"}});
}
CALL_CASE(fchownat, "metadata") {
  s.call(s.sub, "absent", 1403, 1504, AT_SYMLINK_NOFOLLOW).names_in_sub("absent").fails(ENOENT, "ENOENT");
  s.args({{"owner", "1403"}, {"group", "1504"}, {"flags", "AT_SYMLINK_NOFOLLOW"}});
}

CALL_CASE(utime, "metadata") { s.call("file", s.buffer).names("file").returns(0); }
CALL_CASE(utimes, "metadata") { s.call("link", s.buffer).follows_link().returns(0); }
CALL_CASE(futimesat, "metadata") { s.call(s.sub, "inner", s.buffer).names_in_sub("inner").returns(0); }
CALL_CASE(utimensat, "metadata") {
  // With no path at all, as futimens calls it.
  s.call(s.fd, 0, s.buffer, 0).on_file_of(s.fd).returns(0).args({{"dirfd", to_string(s.fd)}, {"flags", ""}});
}

CALL_CASE(dup, "metadata") { s.call(s.fd).on(); }
CALL_CASE(dup2, "metadata") {
  // The second file is the one that the call closed.
  s.call(s.fd, s.sub).on().on_file_of(s.sub, true).returns(s.sub).args({{"fd2", to_string(s.sub)}});
}
CALL_CASE(dup3, "metadata") {
  s.call(s.fd, 901, O_CLOEXEC).on().returns(901).args({{"fd2", "901"}, {"flags", "O_CLOEXEC"}});
}
CALL_CASE(fcntl, "metadata") {
  const struct flock lock{.l_type = F_WRLCK, .l_whence = SEEK_CUR, .l_start = 71, .l_len = 73};
  s.call(s.fd, F_SETLK, &lock).on().returns(0);
  s.args({{"command", "F_SETLK"}, {"lock", "F_WRLCK"}, {"whence", "SEEK_CUR"}, {"start", "71"}, {"length", "73"}});
}
CALL_CASE(flock, "metadata") { s.call(s.fd, LOCK_EX | LOCK_NB).on().returns(0).args({{"flags", "LOCK_EX|LOCK_NB"}}); }
CALL_CASE(ioctl, "metadata") { s.call(s.fd, FIONREAD, s.buffer).on().returns(0).args({{"request", "0x541b"}}); }
CALL_CASE(pipe, "metadata") { s.call_making(s.buffer).made("pipefs").returns(0); }
CALL_CASE(pipe2, "metadata") {
  s.call_making(s.buffer, O_NONBLOCK | O_CLOEXEC).made("pipefs").returns(0).args({{"flags", "O_NONBLOCK|O_CLOEXEC"}});
}
CALL_CASE(memfd_create, "metadata") {
  s.call_making("cache", MFD_CLOEXEC | MFD_ALLOW_SEALING).made("tmpfs").labelled("memfd:cache");
  s.args({{"name", "cache"}, {"flags", "MFD_CLOEXEC|MFD_ALLOW_SEALING"}});
}
CALL_CASE(close_range, "metadata") {
  s.call(902, ~0U, CLOSE_RANGE_CLOEXEC).returns(0);
  s.args({{"first_fd", "902"}, {"last_fd", "4294967295"}, {"flags", "CLOSE_RANGE_CLOEXEC"}});
}

file_handle* handle_in(Stage& s) { return new (s.buffer) file_handle{.handle_bytes = MAX_HANDLE_SZ}; }

CALL_CASE(name_to_handle_at, "metadata") {
  int mount = 0;
  s.call(s.sub, "inner", handle_in(s), &mount, AT_SYMLINK_FOLLOW).names_in_sub("inner").returns(0);
  s.args({{"flags", "AT_SYMLINK_FOLLOW"}});
}
CALL_CASE(open_by_handle_at, "metadata") {
  int mount = 0;
  file_handle* handle = handle_in(s);
  ok(name_to_handle_at(s.fd, "", handle, &mount, AT_EMPTY_PATH));
  s.call(s.sub, handle, O_WRONLY).on_file_of(s.fd).with({{"dio.fd", to_string(s.result())}, {"dio.file_size", "100"}});
  s.args({{"dirfd", to_string(s.sub)}, {"flags", "O_WRONLY"}});
}
CALL_CASE(open_tree, "metadata") {
  s.call(s.sub, "inner", O_CLOEXEC).opens("inner", "sub/inner");
  s.args({{"dirfd", to_string(s.sub)}, {"flags", "OPEN_TREE_CLOEXEC"}});
}
NUMBERED_CASE(open_tree_attr, 467, "metadata") {
  s.call(s.sub, "absent", AT_NO_AUTOMOUNT, 0, 0).names_in_sub("absent").args({{"flags", "AT_NO_AUTOMOUNT"}});
  s.result() == -ENOSYS ? s.fails(ENOSYS, "ENOSYS") : s.fails(ENOENT, "ENOENT");
}
NUMBERED_CASE(cachestat, 451, "metadata") {
  const std::array<uint64_t, 2> range = {4096, 8192};
  s.call(s.fd, range.data(), s.buffer, 0).on().moves(8192, 4096).returns_if_known(0).args({{"flags", ""}});
}
NUMBERED_CASE(file_getattr, 468, "metadata") {
  s.call(s.sub, "inner", s.buffer, 24, AT_SYMLINK_NOFOLLOW).names_in_sub("inner").returns_if_known(0);
  s.args({{"flags", "AT_SYMLINK_NOFOLLOW"}});
}
NUMBERED_CASE(file_setattr, 469, "metadata") {
  s.call(s.sub, "inner", s.buffer, 24, 0).names_in_sub("inner").returns_if_known(0).args({{"flags", ""}});
}
CALL_CASE(inotify_add_watch, "metadata") {
  const int watcher = s.own(inotify_init());
  s.call(watcher, "sub", IN_MODIFY | IN_MOVED_TO).names("sub").returns(1);
  s.args({{"fd2", to_string(watcher)}, {"mask", "IN_MODIFY|IN_MOVED_TO"}});
}
CALL_CASE(fanotify_mark, "metadata") {
  s.call(903, FAN_MARK_ADD, FAN_MODIFY, s.sub, "inner").names_in_sub("inner");
  s.result() == -ENOSYS ? s.fails(ENOSYS, "ENOSYS") : s.fails(EBADF, "EBADF");
  s.args({{"fd2", "903"}, {"flags", "FAN_MARK_ADD"}, {"mask", "FAN_MODIFY"}});
}

}  // namespace
}  // namespace dio::test
