#include "fixture.h"

#include <fmt/core.h>
#include <sched.h>
#include <sys/mount.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <regex>

#include "base/text.h"
#include "support/tracing/tracer.h"

namespace dio::test {
namespace {

namespace fs = std::filesystem;

// Runtimes need pivot_root, which the initial filesystem refuses.
void move_onto_disk(char** files) {
  ok(unshare(CLONE_NEWNS));  // the guest's init still needs its /dev
  ok(chdir("/scratch"));
  fs::copy_file(files[0], "dio-trace");
  fs::copy_file(files[1], "tracer.tar");
  fs::copy_file(files[2], "workload.tar");
  fs::copy_file(source_path("examples/daemonset.yaml"), "daemonset.yaml");
  for (const char* name : {"etc/passwd", "etc/group"}) fs::copy_file(fs::path("/") / name, name);
  for (const char* name : {"etc/hosts", "etc/resolv.conf"}) put_file(name, "");
  for (const char* name : {"proc", "sys", "dev", "run", "tmp", "var/tmp", "logs", "traces", "volumes/a", "volumes/b"})
    fs::create_directories(name);
  fs::create_directory_symlink("/run", "var/run");
  for (const char* name : {"/proc", "/sys", "/dev"}) ok(mount(name, name + 1, nullptr, MS_MOVE, nullptr));
  ok(mount("tmpfs", "run", "tmpfs", 0, nullptr));
  ok(mount(".", "/", nullptr, MS_MOVE, nullptr));
  ok(chroot("."));
  setenv("PATH", "/usr/bin:/usr/sbin:/bin:/sbin", 1);
  setenv("TMPDIR", "/tmp", 1);
  setenv("HOME", "/tmp", 1);
}

}  // namespace

std::string must_run(const Words& command) {
  const Finished finished = run(command);
  if (finished.status != 0) throw std::runtime_error(join(command, " ") + ": " + finished.out + finished.err);
  return finished.out;
}

Recorder::Recorder(const Words& command) : process_(command) {
  const auto is_tracing = [&] { return messages().find("Ctrl-C stops") != std::string::npos; };
  eventually([&] { return is_tracing() || !process_.running(); }, 180);
  if (!is_tracing()) throw std::runtime_error("the recording did not start: " + process_.out() + messages());
}

void Recorder::stop() {
  process_.signal(SIGINT);
  const Finished recorded = process_.wait();
  EXPECT_EQ(recorded.status, 0) << recorded.err;
  EXPECT_THAT(recorded.err, testing::HasSubstr("none lost"));
}

Words writes_in(const std::string& trace, const Words& options) {
  Words writes;
  const Documents events =
      parse_documents(must_run(Words{"/dio-trace", "show", "--format", "json", "-e", "pwrite64", trace} + options));
  for (const Document& event : events.where("process.name", "workload")) {
    EXPECT_NE(event("container.id"), "");
    EXPECT_EQ(event("dio.call_site"), "save_record");
    writes.push_back(fmt::format("{}/{} {} {} {}", event("orchestrator.namespace"), event("orchestrator.resource.name"),
                                 event("container.name"), event("container.image.name"), event("file.path")));
  }
  EXPECT_THAT(must_run({"/dio-trace", "flame", "--format", "folded", trace}),
              testing::ContainsRegex("_start;.*;main;save_record;"));
  return writes;
}

Words daemonset_values(const std::string& key) {
  const std::string text = get_file("/daemonset.yaml");
  const std::regex pattern("\\b" + key + R"(: (\[([^\]]*)\]|[^,}\n]*))");
  Words values;
  for (std::sregex_iterator match(text.begin(), text.end(), pattern), end; match != end; ++match) {
    const std::string list = (*match)[(*match)[2].matched ? 2 : 1];
    for (const std::string_view value : split(list, ',')) values.emplace_back(trim(value));
  }
  return values;
}

}  // namespace dio::test

int main(int argc, char** argv) {
  testing::InitGoogleMock(&argc, argv);
  if (argc != 4 || dio::test::get_file("/proc/cmdline").find("dio.guest") == std::string::npos) {
    std::fputs("these tests run only in a guest: use ctest -R containers\n", stderr);
    return 2;
  }
  dio::test::move_onto_disk(argv + 1);
  return RUN_ALL_TESTS();
}
