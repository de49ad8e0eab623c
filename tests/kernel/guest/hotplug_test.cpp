// CPUs that come and go.
#include <filesystem>
#include <set>

#include "base/fd.h"
#include "base/units.h"
#include "fixture.h"

namespace dio::test {
namespace {

class Cpus : public Guest {};

// The sum of a figure over the BPF maps that a process holds, or over its ring buffers alone.
uint64_t sum_over_maps(pid_t pid, const std::string& figure, bool rings_only) {
  uint64_t sum = 0;
  std::set<std::string> seen;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/" + std::to_string(pid) + "/fdinfo")) {
    const auto info = read_file(entry.path());
    if (!info || info->find(rings_only ? "map_type:\t27\n" : "map_type:") == std::string::npos) continue;
    if (!seen.insert(info->substr(info->find("map_id:"))).second) continue;
    // For a map that allocates as it goes, Linux 6.1 gives the most that it could ever take.
    if (info->find("map_flags:\t0x1\n") != std::string::npos) continue;
    sum += std::stoull(info->substr(info->find(figure + ":") + figure.size() + 1));
  }
  return sum;
}

TEST_F(Cpus, ThatComeOnlineLaterAreHeardWithoutARingForEachPossibleOne) {
  const std::string cpus = "/sys/devices/system/cpu/";
  ASSERT_EQ(get_file(cpus + "possible"), "0-127\n") << "give scripts/guest --spare-cpus 126";
  ASSERT_EQ(get_file(cpus + "online"), "0-1\n");
  start({"--comm", "wanted"});
  const auto mark_on = [&](int cpu, const std::string& name) {
    in_child([&] {
      move_to_cpu(cpu);
      take_name("wanted");
      mark(name);
    });
  };

  put_file(cpus + "cpu101/online", "1");
  mark_on(101, "new");
  put_file(cpus + "cpu101/online", "0");
  put_file(cpus + "cpu1/online", "0");
  mark_on(0, "alone");
  put_file(cpus + "cpu1/online", "1");
  mark_on(1, "back");

  const uint64_t ring_bytes = sum_over_maps(tracer_pid(), "max_entries", true);
  EXPECT_GE(ring_bytes, 32 * kMiB);
  EXPECT_LT(ring_bytes, 48 * kMiB);
  EXPECT_LT(sum_over_maps(tracer_pid(), "memlock", false), 56 * kMiB);
  const Documents events = stop();
  EXPECT_EQ(event_of(events, "new")("dio.cpu"), "101");
  EXPECT_EQ(event_of(events, "alone")("dio.cpu"), "0");
  EXPECT_EQ(event_of(events, "back")("dio.cpu"), "1");
}

}  // namespace
}  // namespace dio::test
