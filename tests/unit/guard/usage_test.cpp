// The policy that a run needed, and what a policy would have done to a run.
#include "guard/usage.h"

#include <deque>

#include "guard/dry_run.h"
#include "model/calls.h"
#include "support/checks.h"
#include "support/files.h"

namespace dio::test {
namespace {

using testing::HasSubstr;

class Requests : public testing::Test {
 protected:
  Event& add(std::string_view name, const std::string& path = "", std::vector<Argument> arguments = {}) {
    const auto call = std::ranges::find_if(
        calls(), [&](const CallSpec& each) { return each.name == name && each.source == Source::io_uring; });
    const File* file = path.empty() ? nullptr : &files_.emplace_back(File{.path = paths_.emplace_back(path)});
    return events_.emplace_back(
        Event{.call = &*call, .file = file, .args = arguments_.emplace_back(std::move(arguments))});
  }

  std::string proposal(bool limits_directories) const {
    guard::Usage usage;
    for (const Event& event : events_) usage.add(event);
    return usage.policy(limits_directories);
  }

  std::string dry_run(const std::string& policy) const {
    put_file(folder_ / "p.toml", policy);
    guard::DryRun run(must(guard::read_policy(folder_ / "p.toml")));
    for (const Event& event : events_) run.add(event);
    return run.report();
  }

 private:
  TempDir folder_;
  std::deque<std::string> paths_;
  std::deque<File> files_;
  std::deque<std::vector<Argument>> arguments_;
  std::deque<Event> events_;
};

TEST_F(Requests, TheProposalHasTheOutermostDirectoriesThatOutlastTheRun) {
  for (const char* path :
       {"/data/a", "/data/sub/b", "/data-2/c", "/top", "/proc/77/stat", "/srv/x\"\n/f", "/tmp/j1/k/f"})
    add("write", path);
  add("mkdirat", "/tmp/j1");
  add("openat", "/missing/f").ret = -ENOENT;
  add("fsync", "/synced/f");
  const std::string list = R"(outside = ["/data", "/data-2", "/proc", "/srv", "/tmp", "/top"])";
  EXPECT_THAT(proposal(false), HasSubstr("# [[rule]]\n# " + list + "\n# action = \"deny\"\n"));
  EXPECT_THAT(proposal(true), HasSubstr("\n[[rule]]\n" + list + "\n"));
  EXPECT_EQ(
      dry_run(proposal(true)),
      "deny         1  openat, by rule 1, first on /missing/f\nThe policy would have stopped 1 of 10 operations.\n");
}

TEST_F(Requests, TooManyDirectoriesGiveWayToThoseAbove) {
  for (size_t index = 0; index <= guard::kMaxOutsidePaths; ++index) add("read", "/a/b/" + std::to_string(index) + "/f");
  add("read", "/c/f");
  EXPECT_THAT(proposal(true), HasSubstr(R"(outside = ["/a/b", "/c"])"));
}

TEST_F(Requests, ADryRunNamesTheListOrRuleOfEach) {
  add("unlinkat", "/data/\x1b");
  add("nop", "", {{Arg::request_flags, 0x10}});
  add("write", "/data/small").size = 99;
  for (const char* path : {"/data/large", "/data/larger", "/database"}) add("write", path).size = 100;
  for (const char* address : {"10.0.0.1:81", "11.0.0.1:80", "[::ffff:10.0.0.2]:80", "/data/socket"})
    add("connect", "", {{Arg::address, 0, address}});
  for (const uint64_t flags : {0, 4}) {
    add("timeout", "", {{Arg::request_flags, flags}});
    add("link_timeout");
  }
  EXPECT_EQ(dry_run(R"(deny = ["unlinkat"]
                       deny-flags = ["async"]
                       rule = [{opcode = "write", action = "log"},
                               {path = "/data", min-length = 100, action = "deny"},
                               {address = "10.0.0.0/8", port = 80, action = "deny"},
                               {linked-after = "timeout", action = "kill"}])"),
            "deny         1  connect, by rule 3, first on [::ffff:10.0.0.2]:80\n"
            "deny         2  write, by rule 2, first on /data/large\n"
            "deny         1  nop, by request flag async\n"
            "deny         1  unlinkat, by opcode unlinkat, first on /data/\\x1b\n"
            "kill         1  link_timeout, by rule 4\n"
            "log          2  write, by rule 1, first on /data/small\n"
            "The policy would have stopped 6 of 14 operations.\n");
}

}  // namespace
}  // namespace dio::test
