// --cgroup, --container and container.id, on cgroups laid out as container runtimes do it.
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "fixture.h"

namespace dio::test {
namespace {

class Cgroups : public Guest {
 protected:
  void mark_in(const std::string& cgroup, const std::string& name) const {
    make_cgroup(cgroup);
    in_child([&] {
      enter_cgroup(cgroup);
      mark(name);
    });
  }
};

// The cgroups outlive each test, so each has ids of its own.
std::string container_id(const std::string& start) { return start + std::string(64 - start.size(), 'e'); }

TEST_F(Cgroups, HoldTheirProcessesAndThoseBelow) {
  make_cgroup("service/old");
  Child earlier([&] { mark("earlier"); });
  enter_cgroup("service/old", earlier.pid());
  start({"--cgroup", "/sys/fs/cgroup/service"}, as_nobody("+bpf,+perfmon"));
  finish(earlier);
  mark_in("service", "inside");
  mark_in("service/made/while/recording", "below");
  mark_in("service2", "beside");
  mark("above");
  const Documents events = stop();
  EXPECT_EQ(marks_in(events), (Marks{"earlier", "inside", "below"}));
  EXPECT_FALSE(event_of(events, "inside").contains("container.id"));
}

TEST_F(Cgroups, AProcessThatEntersBringsNoEarlierFaults) {
  constexpr size_t kPages = 200;
  constexpr size_t kBytes = kPages * 4096;
  make_cgroup("entered");
  put_file(folder / "cold", std::string(kBytes, 'x'));
  start({"--cgroup", "/entered"});
  in_child([&] {
    const int fd = static_cast<int>(ok(open((folder / "cold").c_str(), O_RDONLY)));
    ok(fsync(fd));
    posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
    auto* pages = static_cast<char*>(mmap(nullptr, kBytes, PROT_READ, MAP_SHARED, fd, 0));
    ok(madvise(pages, kBytes, MADV_RANDOM));
    for (size_t at = 0; at < kBytes; at += 4096) [[maybe_unused]]
      const char byte = *static_cast<volatile char*>(pages + at);
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    enter_cgroup("entered");
    mark(static_cast<size_t>(usage.ru_majflt) >= kPages ? "after-faults" : "without-faults");
  });
  const Documents events = stop();
  EXPECT_EQ(marks_in(events), Marks{"after-faults"});
  for (const Document& sample : events.calls("major_faults")) EXPECT_LT(sample.number("dio.args.count"), 100);
}

TEST_F(Cgroups, CountOnlyWhileAProcessIsInThem) {
  make_cgroup("visited");
  Child moved([&] { mark("moved-out-by-another"); });
  enter_cgroup("visited", moved.pid());
  start({"--cgroup", "/visited"});
  enter_cgroup("", moved.pid());
  finish(moved);
  in_child([&] {
    mark("before");
    enter_cgroup("visited");
    mark("inside");
    in_child([&] {
      mark("child-inside");
      enter_cgroup("");
      mark("child-left");
    });
    enter_cgroup("");
    mark("left");
    in_child([&] { mark("child-outside"); });
    enter_cgroup("visited");
    mark("back");
  });
  EXPECT_EQ(marks_in(stop()), (Marks{"inside", "child-inside", "back"}));
}

TEST_F(Cgroups, NameTheContainersOfEachRuntime) {
  struct Layout {
    std::string name, before_id, after_id;
  };
  const std::string pod = "kubepods-burstable-pod3f2b8c1e_77aa_4d0e_9c55_0a1b2c3d4e5f.slice";
  const std::string pod_slice = "kubepods.slice/kubepods-burstable.slice/" + pod;
  const std::vector<Layout> layouts{
      {"docker-cgroupfs", "docker/", ""},
      {"docker-systemd", "system.slice/docker-", ".scope"},
      {"docker-with-systemd-inside", "system.slice/docker-", ".scope/system.slice/cron.service"},
      {"containerd-cgroupfs", "kubepods/burstable/pod3f2b8c1e-77aa-4d0e-9c55-0a1b2c3d4e5f/", ""},
      {"containerd-systemd", pod_slice + "/cri-containerd-", ".scope"},
      {"containerd-mixed", "system.slice/containerd.service/" + pod + ":cri-containerd:", ""},
      {"cri-o", pod_slice + "/crio-", ".scope/container"},
      {"podman", "machine.slice/libpod-", ".scope/container"},
      {"podman-cgroupfs", "libpod_parent/libpod-", ""},
      {"podman-rootless", "user.slice/user-1000.slice/user@1000.service/user.slice/libpod-", ".scope"},
  };
  const auto id_of = [](size_t index) { return container_id("a" + std::to_string(index)); };
  const auto cgroup_of = [&](size_t index) {
    return layouts[index].before_id + id_of(index) + layouts[index].after_id;
  };
  Words options;
  for (size_t index = 0; index < layouts.size(); ++index) {
    make_cgroup(cgroup_of(index));
    options = options + Words{"--container", id_of(index).substr(0, index == 0 ? 64 : 12)};
  }
  // Podman's and CRI-O's monitor has the container's id in its cgroup's name, but is no part of it.
  const std::string monitor = "machine.slice/libpod-conmon-" + id_of(7) + ".scope";
  make_cgroup(monitor);

  start(options);
  for (size_t index = 0; index < layouts.size(); ++index) mark_in(cgroup_of(index), layouts[index].name);
  mark_in(monitor, "monitor");
  mark_in("docker/" + container_id("b"), "another");
  const Documents events = stop();
  EXPECT_EQ(marks_in(events).size(), layouts.size());
  for (size_t index = 0; index < layouts.size(); ++index)
    EXPECT_EQ(event_of(events, layouts[index].name)("container.id"), id_of(index)) << layouts[index].name;
}

TEST_F(Cgroups, GiveEachEventTheContainerOfItsMoment) {
  const std::string first = container_id("c1");
  const std::string second = container_id("c2");
  for (const std::string& id : {first, second}) make_cgroup("docker/" + id);
  start({"-a", "-e", "trace=write"});
  in_child([&] {
    mark("before");
    for (const std::string& id : {first, second}) {
      enter_cgroup("docker/" + id);
      mark(id);
    }
    enter_cgroup("");
    mark("after");
  });
  const Documents events = stop();
  for (const std::string& id : {first, second}) EXPECT_EQ(event_of(events, id)("container.id"), id);
  for (const char* name : {"before", "after"}) EXPECT_FALSE(event_of(events, name).contains("container.id")) << name;
}

TEST_F(Cgroups, OfAContainerThatComesAndGoesAreFollowedEachTime) {
  const std::string cgroup = "machine.slice/libpod-" + container_id("f1") + ".scope";
  start({"--container", "F1EEEEEEEEEE"});
  for (const std::string name : {"first", "second"}) {
    make_cgroup(cgroup);
    usleep(300'000);  // as a runtime takes to set a container up
    mark_in(cgroup, name);
    std::filesystem::remove("/sys/fs/cgroup/" + cgroup);
  }
  mark_in("machine.slice/libpod-" + container_id("f2") + ".scope", "another");
  EXPECT_EQ(marks_in(stop()), (Marks{"first", "second"}));
}

TEST_F(Cgroups, ThatCannotBeFoundAreRefused) {
  for (const char* start : {"d1", "d2"}) make_cgroup("docker/" + container_id(start));
  expect_refusal(dio({"record", "--container", "d"}), 125, "2 containers", "more of the id");
  expect_refusal(dio({"record", "--pod", "db-0"}), 125, "not a namespace and a pod", "default/db-0");
  expect_refusal(dio({"record", "--cgroup", "/absent"}), 125, "no cgroup '/absent'", "/proc/PID/cgroup");
}

}  // namespace
}  // namespace dio::test
