// Reading a policy, and the bad input that is refused before the command starts.
#include "guard/policy.h"

#include <filesystem>

#include "support/cli/fixture.h"

namespace dio::test {
namespace {

class PolicyFile : public Cli {
 protected:
  void expect_refused(const std::string& policy, const std::string& cause, const std::string& fix,
                      const Words& options = {}) const {
    put_file(folder / "p.toml", policy);
    expect_refusal(dio(Words{"record", "--guard", "p.toml"} + options + Words{"--", "touch", "ran"}), 125, cause, fix);
    EXPECT_FALSE(std::filesystem::exists(folder / "ran"));
  }
};

TEST_F(PolicyFile, ReadsEveryKeyDespiteAByteOrderMarkAndCarriageReturns) {
  put_file(folder / "p.toml",
           "\xef\xbb\xbf"
           "allow = ['nop', 'IORING_OP_READV']\r\ndeny-flags = 'IOSQE_ASYNC'\r\nallow-register = ['register_files']\r\n"
           "allow-setup = ['CQSIZE']\r\n[[rule]]\r\nopcode = 'writev'\r\nlinked-after = ['nop', 'fsync']\r\n"
           "flags = ['io_link', 'async']\r\nmin-length = 7\r\nmax-length = '1KiB'\r\nfd = 5\r\npath = '/a//b/'\r\n"
           "action = 'kill'\r\n");
  const guard::Policy policy = must(guard::read_policy(folder / "p.toml"));
  EXPECT_THAT(policy.allowed, testing::ElementsAre(0b11, 0x6f, 0b100, 8));
  ASSERT_EQ(policy.rules.size(), 1);
  EXPECT_THAT(policy.rules[0], testing::FieldsAre(0b100, 0b1001, 0x14, 7, 1024, 5, false, "/a/b", RuleAction::kill,
                                                  testing::IsEmpty(), std::nullopt, 0));
}

TEST_F(PolicyFile, NamesTheLineAndTheNearestWord) {
  expect_refused("deny = [\n'splice',\n'unlinkt']", "p.toml:3: there is no opcode 'unlinkt'", "'unlinkat'");
  expect_refused("\nalow = []", "p.toml:2: a policy has no key 'alow'", "'allow'");
  expect_refused("deny-flags = ['asinc']", "p.toml:1: there is no request flag", "'async'");
  expect_refused("[[rule]]\nopcod = 'nop'", "p.toml:2: a rule has no key 'opcod'", "'opcode'");
  expect_refused("[[rule]]\ndeny = ['nop']", "p.toml:2: a rule has no key 'deny'", "above the first");
}

TEST_F(PolicyFile, RefusesWhatCannotBeMeant) {
  expect_refused("", "no list and no rule", "deny = []");
  expect_refused("deny = [nop]", "p.toml:1: this is not valid TOML", "quotes");
  expect_refused("deny = [36]", "not the name of any opcode", "quotes");
  expect_refused("allow = []\ndeny = []", "p.toml:2: allow and deny cannot be used together", "keep one");
  expect_refused("allow-setup = ['sqpoll']", "cannot allow 'sqpoll'", "no list of opcodes");
  expect_refused("[rule]\naction = 'log'", "not a list of rules", "[[rule]]");
  expect_refused("[[rule]]\naction = 'stop'", "p.toml:2: a rule needs an action", "deny");
  const std::string rule = "[[rule]]\naction = 'log'\n";
  expect_refused(rule + "opcode = []", "p.toml:3: this list is empty", "remove the key");
  expect_refused(rule + "path = 'etc'", "not an absolute path", "/etc");
  expect_refused(rule + "fd = 4294967296", "not a descriptor", "invalid");
  expect_refused(rule + "min-length = -1", "not a length", "16MiB");
  expect_refused(rule + "min-length = 2\nmax-length = 1", "never match", "max-length");
  expect_refused(rule + "outside = []", "from 1 to 64 paths", "directories");
  expect_refused(rule + "outside = '/a'\npath = '/b'", "cannot be used together", "keep one");
  for (const char* address : {"'10.0.0.1:80'", "'10.0.0.0/33'", "'localhost'", "'::1/'", "1"})
    expect_refused(rule + "address = " + address, "not an IP address", "10.0.0.0/8");
  for (const char* port : {"0", "65536", "'80'"}) expect_refused(rule + "port = " + port, "not a port", "65535");
}

TEST_F(PolicyFile, RefusesARuleThatNoHookCanEnforce) {
  const std::string rule = "[[rule]]\naction = 'Deny'\n";
  const std::string refusal = "p.toml:1: this rule cannot be enforced: ";
  expect_refused(rule + "opcode = ['write', 'close']", refusal + "the kernel has no security hook for 'close'", "list");
  expect_refused(rule + "opcode = 'splice'", "'splice' unless it has a path", "list");
  expect_refused(rule + "opcode = 'send'\npath = '/a'", "no path of 'send'", "list");
  expect_refused(rule + "opcode = 'openat'\nmin-length = 1", "no length of 'openat'", "list");
  expect_refused(rule + "opcode = 'write'\nport = 1", "no address of 'write'", "list");
  expect_refused(rule + "min-length = 1", "stands for all", "opcode =");
  expect_refused(rule + "path = '/a'\nport = 1\nmin-length = 1", "no request has all", "two rules");
  for (const char* key : {"fd = 1", "fd = 'invalid'", "flags = 'async'", "linked-after = 'nop'"})
    expect_refused(rule + "opcode = 'write'\n" + key, "do not see flags, fd or linked-after", "remove that key");
}

TEST_F(PolicyFile, EnforcesItsLimits) {
  std::string rules;
  for (int count = 0; count < 25; ++count) rules += "[[rule]]\naction = 'log'\n";
  expect_refused(rules, "p.toml:49: a policy has at most 24 rules", "several opcodes");
  expect_refused("deny = []\n#" + std::string(65536, 'x'), "larger than the limit", "TOML file");
}

TEST_F(PolicyFile, GoesOnlyWithACommandThatIsWatchedToItsEnd) {
  const std::string own_pid = std::to_string(getpid());
  expect_refused("[[rule]]\naction = 'log'", "rules would end with the recording", "--keep", {"--duration", "1s"});
  expect_refused("deny = []", "either a command or running processes", "-p", {"-p", own_pid});
  expect_refusal(dio({"record", "--guard", "p.toml"}), 125, "either a command or running", "give a command");
  expect_refusal(dio({"record", "--guard", "p.toml", "-p", own_pid}), 125, "lists apply only to a command", "rules");
  put_file(folder / "p.toml", "[[rule]]\nopcode = 'nop'\naction = 'kill'");
  expect_refusal(dio({"record", "--guard", "p.toml", "-p", own_pid}), 125, "rule 1 cannot guard a running", "list");
  expect_refusal(dio({"record", "--guard", "p.toml", "--tid", own_pid}), 125, "--tid cannot be guarded", "-p");
}

}  // namespace
}  // namespace dio::test
