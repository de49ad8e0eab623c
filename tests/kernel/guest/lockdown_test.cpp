// Recording under each mode of kernel lockdown, which can only be raised.
#include "fixture.h"

namespace dio::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

class Lockdown : public Guest {};

TEST_F(Lockdown, AllowsRecordingUntilItGuardsConfidentiality) {
  const std::string mode = "/sys/kernel/security/lockdown";
  put_file(mode, "integrity");
  const Finished allowed = dio({"check"});
  EXPECT_EQ(allowed.status, 0);
  EXPECT_THAT(allowed.out, HasSubstr("mode 'integrity' allows tracing"));
  // This machine lacks nothing, but for BPF LSM on arm64 before Linux 6.4.
  const std::string no_lsm = "warning +bpf_lsm [^\n]*\n[^\n]*arm64 has from Linux 6.4\n";
  EXPECT_THAT(allowed.out, testing::MatchesRegex("(ok [^\n]*\n|" + no_lsm + "){11}\nRecording can work here.\n"));
  ASSERT_EQ(dio({"record", "--", "sh", "-c", "echo >mark-command"}).status, 0);
  EXPECT_EQ(marks_in(parse_documents(dio({"show", "--format", "json"}).out)), Marks{"command"});

  put_file(mode, "confidentiality");
  const Finished refused = dio({"check"});
  EXPECT_EQ(refused.status, 1);
  EXPECT_THAT(refused.out, ContainsRegex("error +lockdown +[^\n]*confidentiality"));
  expect_refusal(dio({"record", "true"}), 125, "lockdown", "lockdown=integrity");

  // Where the mode cannot be read, as in a container, the kernel's own refusal shows.
  const Finished blind = dio_under(after_mounting("umount /sys/kernel/security"), {"check"});
  EXPECT_EQ(blind.status, 1);
  EXPECT_THAT(blind.out, ContainsRegex("skipped +lockdown .*\nerror +programs "));
}

}  // namespace
}  // namespace dio::test
