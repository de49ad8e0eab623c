// The calls of the category "directory".
#include <fcntl.h>
#include <sys/stat.h>

#include "stage.h"

namespace dio::test {
namespace {

CALL_CASE(mknod, "directory") {
  s.call("fifo", S_IFIFO | 0620, 0).names("fifo").returns(0).args({{"mode", "010620"}, {"device", "0x0"}});
}
CALL_CASE(mknodat, "directory") {
  s.call(s.sub, "plain", S_IFREG | 0600, 0x103)
      .names_in_sub("plain")
      .returns(0)
      .args({{"mode", "0100600"}, {"device", "0x103"}});
}

}  // namespace
}  // namespace dio::test
