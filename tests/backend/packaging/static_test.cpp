// The static executable, in a root that holds nothing else but the kernel's own filesystems and a CA file.
#include <filesystem>

#include "support/cli/confined.h"
#include "support/cli/viewing.h"
#include "support/servers/backends.h"

namespace dio::test {
namespace {

using testing::HasSubstr;

class Static : public Recording {
 protected:
  void SetUp() override {
    Recording::SetUp();
    const std::string executable = build_path("packaging/static/dio-trace-static");
    DIO_NEEDS(std::filesystem::exists(executable), "the static executable; scripts/test builds it");
    std::filesystem::copy_file(executable, folder / "dio-trace");
    std::filesystem::permissions(folder.path(), std::filesystem::perms::all);
  }

  void put(const std::string& path, const std::string& text) const {
    std::filesystem::create_directories(std::filesystem::path(folder / path).parent_path());
    put_file(folder / path, text);
  }

  Finished alone(const Words& words) const { return run(in_root + words, folder.path()); }

  const Words in_root =
      after_mounting("mkdir -p proc sys && mount -t proc proc proc && mount -t sysfs -o ro sysfs sys") +
      Words{"env", "-i", "/usr/sbin/chroot", ".", "/dio-trace"};
};

TEST_F(Static, RecordsReportsServesAndExportsOverTls) {
  DIO_NEEDS(!backend_url("elasticsearch").empty(), "elasticsearch; scripts/test sets it up");
  EXPECT_EQ(alone({"check"}).status, 0);
  const Finished recorded = alone({"record", "--name", "alone", "--", "/dio-trace", "check"});
  ASSERT_EQ(recorded.status, 0) << recorded.err;
  EXPECT_THAT(recorded.err, HasSubstr("none lost"));
  EXPECT_THAT(alone({"show", "-k"}).out, testing::ContainsRegex("btf/vmlinux.*\n.*dio-trace"));
  EXPECT_EQ(alone({"report"}).out, dio({"report"}).out);
  EXPECT_EQ(alone({"query", "select count(*) from events"}).out, dio({"query", "select count(*) from events"}).out);

  const Viewer viewer({}, folder.path(), {}, in_root);
  EXPECT_THAT(viewer.knock("/?token=" + viewer.token).body, HasSubstr("<script"));
  EXPECT_THAT(viewer.ask("/api/traces").body, HasSubstr(R"("name":"trace.dio")"));

  const OwnBackend server("elasticsearch", {"--secure"});
  const Words by_address = {"export", "--es", server.url()};
  EXPECT_THAT(alone(by_address).err, HasSubstr("certificate"));
  put("etc/pki/tls/certs/ca-bundle.crt", get_file(server.ca_file()));
  const Finished exported = alone(by_address);
  EXPECT_EQ(exported.status, 0) << exported.err;
  EXPECT_THAT(exported.err, HasSubstr("events in dio-events-alone"));
}

TEST_F(Static, FindsUsersAndHostsWhateverLibrariesTheMachineNames) {
  const std::string url = backend_url("opensearch");
  DIO_NEEDS(!url.empty(), "opensearch; scripts/test starts it");
  put("etc/nsswitch.conf", "passwd: sss [UNAVAIL=return] files\ngroup: sss\nhosts: resolve [UNAVAIL=return] files\n");
  put("etc/passwd", "clerk:x:4321:4321::/:/bin/sh\n");
  put("etc/hosts", "127.0.0.1 search.test\n");
  const Finished recorded = alone({"record", "-u", "clerk", "--", "/dio-trace", "--version"});
  ASSERT_EQ(recorded.status, 0) << recorded.err;
  EXPECT_EQ(events().back().at("user.id"), "4321");

  const std::string named = "http://search.test" + url.substr(url.rfind(':'));
  for (const char* transport : {"io_uring", "curl"}) {
    const Finished exported =
        alone({"export", "--es", named, "--es-transport", transport, "--name", unique_name("static")});
    EXPECT_EQ(exported.status, 0) << exported.err;
  }
}

}  // namespace
}  // namespace dio::test
