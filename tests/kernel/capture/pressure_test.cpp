// Every event is stored or counted, however hard the tracer is pressed.
#include <bpf/bpf.h>
#include <sys/wait.h>

#include <csignal>
#include <filesystem>
#include <set>
#include <thread>

#include "actions.h"
#include "support/process.h"

namespace dio::test {
namespace {

class Pressure : public KernelTest {
 protected:
  // The real program, since these tests stop and interrupt it.
  std::unique_ptr<Process> attach_to(const Child& child) const {
    auto tracer = std::make_unique<Process>(Words{build_path("dio-trace"), "record", "-e", "pwrite64", "--buffer",
                                                  "2MiB", "-p", std::to_string(child.pid())},
                                            dir.path());
    if (!eventually([&] { return tracer->err().find("recording") != std::string::npos; }))
      throw std::runtime_error(tracer->err());
    return tracer;
  }

  std::map<std::string, uint64_t> events_by_path() const {
    std::map<std::string, uint64_t> counts;
    must(must(TraceReader::open(dir / "trace.dio")).each_in_time_order([&](const Event& event) {
      ++counts[std::string(event.file != nullptr ? event.file->path : "")];
      return true;
    }));
    return counts;
  }
};

void write_times(int fd, uint64_t count) {
  for (uint64_t done = 0; done < count; ++done) ok(pwrite(fd, "x", 1, 0));
}

TEST_F(Pressure, StoppedConsumersLoseOnlyWhatTheyCount) {
  const uint64_t writes = in_guest() ? 200'000 : 1'000'000;
  constexpr uint64_t kLater = 1000;
  const auto phase = shared_with_children<std::atomic<int>>();
  Child child([&] {
    move_to_cpu(usable_cpus()[0]);
    write_times(create("/dev/null"), writes - 2 * kLater);
    // First seen while the ring is full, so its description is dropped too.
    const int late = create(dir / "late");
    write_times(late, kLater);
    *phase = 1;
    while (*phase != 2) usleep(1000);
    write_times(late, kLater);
  });
  const auto tracer = attach_to(child);
  tracer->signal(SIGSTOP);
  siginfo_t stopped{};
  ok(waitid(P_PID, static_cast<id_t>(tracer->pid()), &stopped, WSTOPPED));
  child.go();
  ASSERT_TRUE(eventually([&] { return *phase == 1; }, 600));
  tracer->signal(SIGCONT);
  ASSERT_TRUE(eventually([&] { return !events_by_path().empty(); }));
  *phase = 2;
  child.wait();
  const Finished finished = tracer->wait();
  EXPECT_EQ(finished.status, 0);
  EXPECT_THAT(finished.err, testing::HasSubstr("raise --buffer"));

  const TraceHealth health = must(TraceReader::open(dir / "trace.dio")).health();
  EXPECT_GT(health.lost[Loss::ring_full], writes / 2);
  EXPECT_EQ(health.events + health.lost.total(), writes);
  EXPECT_THAT(events_by_path(),
              testing::UnorderedElementsAre(testing::Key("/dev/null"), testing::Pair(dir / "late", kLater)));
}

TEST_F(Pressure, AFloodOnOneCpuHidesNeitherAnotherNorAnInterrupt) {
  const std::vector<int> cpus = usable_cpus();
  DIO_NEEDS(cpus.size() >= 2, "two CPUs");
  Child child([&] {
    const std::jthread trickle([&] {
      move_to_cpu(cpus[1]);
      for (const int fd = create(dir / "trickle");; sleep(1)) write_times(fd, 1);
    });
    move_to_cpu(cpus[0]);
    write_times(create("/dev/null"), UINT64_MAX);
  });
  const auto tracer = attach_to(child);
  child.go();
  ASSERT_TRUE(eventually([&] {
    auto counts = events_by_path();
    return counts[dir / "trickle"] >= 2 && counts["/dev/null"] > 1000;
  }));
  // The flood never ends, so the tracer has to answer in the midst of it.
  tracer->signal(SIGINT);
  ASSERT_TRUE(eventually([&] { return !tracer->running(); }));
  EXPECT_EQ(tracer->wait().status, 0);
  EXPECT_TRUE(must(TraceReader::open(dir / "trace.dio")).health().complete());
}

TEST_F(Pressure, FiftyThousandShortThreadsAreAllAccountedFor) {
  const uint64_t all = in_guest() ? 4000 : 50'000;
  Tracer& tracer = Tracer::shared();
  const uint64_t lost_before = tracer.lost().total();
  tracer
      .start([&] {
        const int fd = create("/dev/null");
        // Few enough at once for the C library to reuse their stacks, and on one CPU, or a guest would take many
        // minutes.
        move_to_cpu(usable_cpus()[0]);
        for (uint64_t count = 0; count < all; count += 4) {
          std::array<std::jthread, 4> threads;
          for (std::jthread& thread : threads) thread = std::jthread([fd] { write_times(fd, 1); });
        }
      })
      ->wait();
  tracer.await_targets();
  uint64_t stored = 0;
  tracer.each_new_event([&](const Event& event) {
    if (event.call->name != "pwrite64") return;
    ++stored;
    EXPECT_NE(event.thread->tid, event.thread->pid);
    EXPECT_EQ(event.file->path, "/dev/null");
  });
  EXPECT_EQ(stored + tracer.lost().total() - lost_before, all);
}

std::set<int> own_ring_buffers() {
  std::set<int> rings;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fdinfo")) {
    if (read_file(entry.path()).ok() && get_file(entry.path()).find("map_type:\t27\n") != std::string::npos)
      rings.insert(std::stoi(entry.path().filename()));
  }
  return rings;
}

TEST_F(Pressure, AMalformedRingRecordIsALossWithItsOwnCause) {
  const std::set<int> others = own_ring_buffers();
  Tracer tracer(tracing("fsync"));
  std::set<int> rings = own_ring_buffers();
  std::erase_if(rings, [&](int each) { return others.contains(each); });
  const int ring = *std::next(rings.rbegin());  // the last is the scan's, and the first are for stacks
  // bpf_ringbuf_output(ring, &zero, 8, 0), which is too short for any record.
  const std::array<bpf_insn, 9> code = {{{BPF_ST | BPF_MEM | BPF_DW, BPF_REG_10, 0, -8, 0},
                                         {BPF_LD | BPF_IMM | BPF_DW, BPF_REG_1, BPF_PSEUDO_MAP_FD, 0, ring},
                                         {},
                                         {BPF_ALU64 | BPF_MOV | BPF_X, BPF_REG_2, BPF_REG_10, 0, 0},
                                         {BPF_ALU64 | BPF_ADD, BPF_REG_2, 0, 0, -8},
                                         {BPF_ALU64 | BPF_MOV, BPF_REG_3, 0, 0, 8},
                                         {BPF_ALU64 | BPF_MOV, BPF_REG_4, 0, 0, 0},
                                         {BPF_JMP | BPF_CALL, 0, 0, 0, BPF_FUNC_ringbuf_output},
                                         {BPF_JMP | BPF_EXIT, 0, 0, 0, 0}}};
  const Fd program(static_cast<int>(
      ok(bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, "spoil", "GPL", code.data(), code.size(), nullptr))));
  bpf_test_run_opts once{.sz = sizeof once};
  ok(bpf_prog_test_run_opts(program.get(), &once));
  must(tracer.recording().finish({}, "test"));
  const TraceReader reader = must(TraceReader::open(tracer.path()));
  EXPECT_EQ(reader.health().lost[Loss::malformed_record], 1U);
  EXPECT_EQ(reader.health().lost.total(), 1U);
}

}  // namespace
}  // namespace dio::test
