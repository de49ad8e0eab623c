// The calls of the category "metadata".
#include <fcntl.h>
#include <unistd.h>

#include <cstdio>

#include "stage.h"

namespace dio::test {
namespace {

using std::to_string;

CALL_CASE(creat, "metadata") { s.call("new", 0640).opens("new", "new").args({{"mode", "0640"}}); }
CALL_CASE(open, "metadata") {
  // No mode is kept without O_CREAT, and a flag without a name keeps its bit.
  s.call("./link", O_RDWR | O_SYNC | 0x40000000, 0777)
      .opens("./link", "file")
      .args({{"flags", "O_RDWR|O_SYNC|0x40000000"}});
}
CALL_CASE(openat, "metadata") {
  s.call(s.sub, "new", O_WRONLY | O_CREAT | O_EXCL, 0604).opens("new", "sub/new");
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

}  // namespace
}  // namespace dio::test
