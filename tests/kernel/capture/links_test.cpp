// Path arguments that lead through symbolic links, ".." and mounts.
#include <fmt/core.h>

#include <cstdio>

#include "actions.h"

namespace dio::test {
namespace {

class Links : public KernelTest {
 protected:
  void SetUp() override {
    KernelTest::SetUp();
    make_dirs({dir / "data", dir / "data/deep", dir / "other"});
    link_to("data", "short");
    link_to(dir / "data/deep", "other/absolute");
    link_to(std::string(100, '/').insert(0, ".") + "data", "long");  // too long to be kept in the inode
  }
  void link_to(const std::string& text, const std::string& name) { ok(symlink(text.c_str(), (dir / name).c_str())); }
};

TEST_F(Links, AFilterKeepsTheCallsThatLeadIntoItsTreeAndNoOthers) {
  const Strings inside = {"short/a", "other/../data/b", "other/absolute/../c", "long/d", dir / "short/e"};
  for (const char* name : {"a", "b", "c", "d", "e", "f"}) put_file(dir / "data/" + name, "");
  put_file(dir / "other/g", "");
  link_to("../other", "data/out");
  capture::Options options = tracing(kUnlink);
  options.filter.paths = {dir / "data"};
  const auto events = Tracer(options).run([&] {
    ok(chdir(dir.path().c_str()));
    for (const std::string& path : inside) ok(unlink(path.c_str()));
    ok(unlink(fmt::format("/proc/self/fd/{}/f", open("data", O_PATH)).c_str()));
    ok(unlink("data/../other/g"));
    ok(unlink("short"));
  });
  EXPECT_THAT(events.column("file.path"), ElementsAre(dir / "data/a", dir / "data/b", dir / "data/c", dir / "data/d",
                                                      dir / "data/e", dir / "data/f"));
  EXPECT_THAT(events.column("dio.path_unresolved"), testing::Each(""));
  EXPECT_EQ(events.at(0)("dio.args.path"), "short/a");
}

TEST_F(Links, BothPathsOfARenameAreResolvedAndALastLinkOnlyIfTheCallChangesItsTarget) {
  put_file(dir / "data/a", "");
  link_to("data/deep/b", "last");
  const auto events = trace([] {
    ok(rename("short/a", "other/absolute/b"));
    ok(truncate("last", 1));
    ok(unlink("last"));
  });
  EXPECT_EQ(events.only(kRename)("file.path"), dir / "data/a");
  EXPECT_EQ(events.only(kRename)("dio.args.file2.path"), dir / "data/deep/b");
  EXPECT_EQ(events.only("truncate")("file.path"), dir / "data/deep/b");
  EXPECT_EQ(events.only(kUnlink)("file.path"), dir / "last");
}

TEST_F(Links, AreFollowedInsideMountsThatOnlyTheTaskHas) {
  const auto events = trace([] {
    own_mounts();
    ok(mount("none", "data/deep", "tmpfs", 0, nullptr));
    ok(symlink("../../other", "data/deep/up"));
    ok(mkdir("short/deep/up/made", 0700));
  });
  EXPECT_EQ(events.only(kMkdir)("file.path"), dir / "other/made");
}

TEST_F(Links, ALoopLeavesThePathAsGiven) {
  link_to("loop", "loop");
  const Document event = trace([] { unlink("loop/a"); }).only(kUnlink);
  EXPECT_EQ(event("error.code"), "ELOOP");
  EXPECT_EQ(event("file.path"), dir / "loop/a");
}

}  // namespace
}  // namespace dio::test
