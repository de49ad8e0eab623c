// Threads that preempt each other on one CPU, and CPUs that come and go.
#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

#include <thread>

#include "base/fd.h"
#include "base/units.h"
#include "fixture.h"

namespace dio::test {
namespace {

class Cpus : public Guest {};

void run_on(size_t cpu) {
  cpu_set_t set{};
  CPU_SET(cpu, &set);
  ok(sched_setaffinity(0, sizeof set, &set));
}

// The sum of a figure over the BPF maps that a process holds, or over its ring buffers alone.
uint64_t sum_over_maps(pid_t pid, const std::string& figure, bool rings_only) {
  uint64_t sum = 0;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/" + std::to_string(pid) + "/fdinfo")) {
    const auto info = read_file(entry.path());
    if (!info || info->find(rings_only ? "map_type:\t27\n" : "map_type:") == std::string::npos) continue;
    sum += std::stoull(info->substr(info->find(figure + ":") + figure.size() + 1));
  }
  return sum;
}

TEST_F(Cpus, ThreadsThatPreemptEachOtherKeepTheirOwnPaths) {
  ASSERT_THAT(get_file("/proc/cmdline"), testing::HasSubstr("preempt=full"));
  constexpr size_t kRounds = 100;
  const std::string real_time = "r";
  std::map<std::string, std::string> paths;  // by thread name
  for (const char letter : "abcdefgh" + real_time) {
    std::string directory = folder.path();
    for (int level = 0; level < 20; ++level) directory += "/" + std::string(letter - 'a' + 100, letter);
    std::filesystem::create_directories(directory);
    paths[{letter}] = directory + "/file";
  }

  Child crowd([&] {
    run_on(1);
    std::vector<std::jthread> threads;
    threads.reserve(paths.size());
    for (const auto& entry : paths) {
      threads.emplace_back([&] {
        const auto& [name, path] = entry;
        take_name(name.c_str());
        const sched_param priority{.sched_priority = 50};
        if (name == real_time) ok(sched_setscheduler(0, SCHED_FIFO, &priority));
        for (size_t round = 0; round < kRounds; ++round) {
          // Each time that it wakes, it takes the CPU from whichever thread has it.
          if (name == real_time) usleep(2000);
          const Fd file(static_cast<int>(ok(open(path.c_str(), O_WRONLY | O_CREAT, 0644))));
          ok(write(file.get(), "x", 1));
        }
      });
    }
  });
  start({"-p", std::to_string(crowd.pid()), "-e", "trace=openat,write"});
  finish(crowd);

  const Documents events = stop();
  for (const auto& [name, path] : paths) {
    const Documents own = events.where("process.thread.name", name);
    EXPECT_EQ(own.size(), 2 * kRounds) << name;
    EXPECT_EQ(own.where("file.path", path).where("dio.cpu", "1").size(), 2 * kRounds) << name;
  }
}

TEST_F(Cpus, ThatComeOnlineLaterAreHeardWithoutARingForEachPossibleOne) {
  const std::string cpus = "/sys/devices/system/cpu/";
  ASSERT_EQ(get_file(cpus + "possible"), "0-127\n") << "give scripts/guest --spare-cpus 126";
  ASSERT_EQ(get_file(cpus + "online"), "0-1\n");
  start({"--comm", "wanted"});
  const auto mark_on = [&](size_t cpu, const std::string& name) {
    in_child([&] {
      run_on(cpu);
      take_name("wanted");
      mark(name);
    });
  };

  put_file(cpus + "cpu101/online", "1");
  mark_on(101, "new");
  put_file(cpus + "cpu101/online", "0");
  // Its ring's consumer is pinned to it.
  put_file(cpus + "cpu1/online", "0");
  mark_on(0, "alone");
  put_file(cpus + "cpu1/online", "1");
  mark_on(1, "back");

  const uint64_t ring_bytes = sum_over_maps(tracer_pid(), "max_entries", true);
  EXPECT_GE(ring_bytes, 32 * kMiB);
  EXPECT_LT(ring_bytes, 48 * kMiB);
  EXPECT_LT(sum_over_maps(tracer_pid(), "memlock", false), 64 * kMiB);
  const Documents events = stop();
  EXPECT_EQ(event_of(events, "new")("dio.cpu"), "101");
  EXPECT_EQ(event_of(events, "alone")("dio.cpu"), "0");
  EXPECT_EQ(event_of(events, "back")("dio.cpu"), "1");
}

}  // namespace
}  // namespace dio::test
