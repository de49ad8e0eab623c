// A tiny run of the parts of dio-bench that need a backend.
#include <unistd.h>

#include "support/checks.h"
#include "support/process.h"
#include "support/servers/backends.h"

namespace dio::test {
namespace {

TEST(Harness, ShipsReplaysAndLeavesNothingOnTheBackend) {
  const std::string url = backend_url("opensearch");
  DIO_NEEDS(geteuid() == 0 && !url.empty(), "root and opensearch; scripts/test starts it");
  const Finished finished = run({build_path("bench/dio-bench"), "--es", url, "-w", "pread", "-t", "dio-trace-es", "-c",
                                 "backend", "-n", "2000", "-r", "1"});
  ASSERT_EQ(finished.status, 0) << finished.err;
  EXPECT_THAT(finished.out, testing::ContainsRegex("dio-trace-es .* [23],[0-9]{3} +0 +100%.*against a replay's"));
  EXPECT_THAT(run({"curl", "-sf", url + "/dio-*-dio-bench*/_alias"}).out, "{}");
}

}  // namespace
}  // namespace dio::test
