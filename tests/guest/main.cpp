// Runs tests that watch or change the whole machine, but only on one that scripts/guest booted.
#include <algorithm>
#include <cstdio>

#include "base/fd.h"
#include "base/text.h"
#include "support/checks.h"

int main(int argc, char** argv) {
  const auto boot = dio::read_file("/proc/cmdline");
  if (!boot || std::ranges::count(dio::split(dio::trim(*boot), ' '), "dio.guest") == 0) {
    std::fputs("these tests watch and change the whole machine, so they run only in a guest: scripts/test guest\n",
               stderr);
    return 2;
  }
  testing::InitGoogleMock(&argc, argv);
  return RUN_ALL_TESTS();
}
