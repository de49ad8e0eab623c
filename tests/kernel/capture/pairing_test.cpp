// Calls whose entry and exit do not simply follow each other.
#include <elf.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>

#include <csignal>
#include <thread>

#include "actions.h"
#include "analysis/summary/summary.h"
#include "base/clock.h"
#include "kernel/abi.h"
#include "support/process.h"

namespace dio::test {
namespace {

class Pairing : public KernelTest {
 protected:
  void SetUp() override {
    KernelTest::SetUp();
    ok(mkfifo((dir / "fifo").c_str(), 0600));
    fifo = Fd(create(dir / "fifo"));
  }
  void read_fifo() const {
    std::array<char, 16> bytes{};
    ok(read(fifo.get(), bytes.data(), bytes.size()));
  }
  static void await_read(const Child& child) {
    ASSERT_TRUE(eventually([&] { return is_blocked_in(child.pid(), SYS_read); }));
  }

  Fd fifo;
};

int64_t thread_cpu_ns() {
  timespec time{};
  ok(clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time));
  return time.tv_sec * kSecond + time.tv_nsec;
}

// Installs a seccomp filter that gives one system call this verdict.
void intercept(uint32_t number, uint32_t verdict) {
  std::array<sock_filter, 4> rules = {{BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                                       BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
                                       BPF_STMT(BPF_RET | BPF_K, verdict),
                                       BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)}};
  const sock_fprog program{rules.size(), rules.data()};
  ok(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
  ok(prctl(PR_SET_DUMPABLE, 0));
  ok(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program));
}

TEST_F(Pairing, ACallThatSeccompStopsIsMarkedAsNotRunAndIsNoSuccess) {
  Tracer& tracer = Tracer::shared();
  const Fd file(create(dir / "file"));
  const Fd folder(open(dir.path().c_str(), O_PATH));
  const std::map<std::string, std::pair<uint32_t, std::function<void()>>> calls = {
      {"mkdirat", {SYS_mkdirat, [&] { mkdirat(folder.get(), std::string("file").c_str(), 0700); }}},
      {"pwrite64", {SYS_pwrite64, [&] { std::ignore = pwrite(file.get(), "x", 1, 0); }}},
      {"fsync", {SYS_fsync, [&] { fsync(file.get()); }}}};
  for (const uint32_t verdict :
       {SECCOMP_RET_TRAP, SECCOMP_RET_KILL_PROCESS, SECCOMP_RET_KILL_THREAD, SECCOMP_RET_ERRNO}) {
    for (const auto& each : calls) {
      SCOPED_TRACE(each.first + " " + std::to_string(verdict));
      const auto& call = each.second;
      tracer
          .start([&] {
            std::signal(SIGSYS, [](int) {});
            std::thread([&] {
              intercept(call.first, verdict);
              call.second();
            }).join();
          })
          ->wait();
      tracer.await_targets();
      const Document event = tracer.collect().only(each.first);
      EXPECT_EQ(event("dio.not_run"), "true");
      EXPECT_EQ(event("event.outcome"), "");
      EXPECT_EQ(event("dio.ret"), verdict == SECCOMP_RET_ERRNO ? "0" : "");
      // On older kernels a killed thread has let go of its memory by then, and the path with it.
      const bool may_lack_path = verdict == SECCOMP_RET_KILL_THREAD && each.first == "mkdirat";
      EXPECT_THAT(event("file.path"), testing::AnyOf(dir / "file", may_lack_path ? "" : dir / "file"));
    }
  }
}

TEST_F(Pairing, AnExecveIsAnEventOnlyIfItFails) {
  put_file(dir / "text", "");
  const auto events = trace([] {
    for (const char* program : {"./absent", "./text", "/bin/sh"}) execl(program, "sh", "-c", ":", nullptr);
  });
  EXPECT_THAT(events.calls("execve").column("error.code"), ElementsAre("ENOENT", "EACCES"));
  EXPECT_THAT(events.calls("execve").column("file.path"), ElementsAre(dir / "absent", dir / "text"));
  EXPECT_EQ(events.calls("exec").size(), 1U);
}

// The kernel frees the file after the exit hook, and the thread waits for that.
TEST_F(Pairing, ACallThatDropsADeletedFileHasTheTimeThatItsThreadLost) {
  const std::map<std::string, std::function<void(int)>> calls = {
      {"close", [](int fd) { close(fd); }},
      {kDup2, [](int fd) { dup2(0, fd); }},
      {"close_range", [](int fd) { syscall(SYS_close_range, fd, fd, 0); }}};
  for (const auto& each : calls) {
    const auto lost_ns = shared_with_children<int64_t>();
    const Document event = trace([&] {
                             const int fd = create("large");
                             put(fd, in_guest() ? 8 << 20 : 64 << 20);
                             ok(unlink("large"));
                             const int64_t before = thread_cpu_ns();
                             each.second(fd);
                             *lost_ns = thread_cpu_ns() - before;
                           })
                               .calls(each.first)
                               .back();
    EXPECT_GT(event.number("event.duration"), *lost_ns / 2) << each.first;
    EXPECT_EQ(event("dio.duration_uncertain"), "");
  }
}

TEST_F(Pairing, ACallThatSeccompDeniesHasItsOwnArgumentsAndNoLatency) {
  const auto events = trace([] {
    syscall(SYS_truncate, "earlier", 1);
    intercept(SYS_truncate, SECCOMP_RET_ERRNO | EPERM);
    syscall(SYS_truncate, "denied", 2);
  });
  const Documents calls = events.calls("truncate");
  EXPECT_THAT(calls.column("file.path"), ElementsAre(dir / "earlier", dir / "denied"));
  EXPECT_THAT(calls.column("dio.args.length"), ElementsAre("1", "2"));
  EXPECT_THAT(calls.column("error.code"), ElementsAre("ENOENT", "EPERM"));
  EXPECT_FALSE(calls.at(1).contains("event.duration"));
}

TEST_F(Pairing, AReadThatBeganBeforeTracingHasNoLatency) {
  Tracer& tracer = Tracer::shared();
  Child child([&] { read_fifo(); });
  child.go();
  await_read(child);
  must(tracer.recording().follow(child.pid()));
  put(fifo.get(), 5);
  child.wait();
  tracer.await_targets();
  const Document event = tracer.collect().only("read");
  EXPECT_EQ(event("file.path"), dir / "fifo");
  EXPECT_EQ(event("dio.size"), "16");
  EXPECT_EQ(event("dio.ret"), "5");
  EXPECT_FALSE(event.contains("event.duration"));
}

TEST_F(Pairing, ARestartIsNamedAndIsNoError) {
  static const auto kHandled = shared_with_children<std::atomic<bool>>();
  Tracer tracer(tracing("read"));
  const auto child = tracer.start([&] {
    struct sigaction action{};
    action.sa_handler = [](int) { *kHandled = true; };
    action.sa_flags = SA_RESTART;
    ok(sigaction(SIGUSR1, &action, nullptr));
    read_fifo();
  });
  await_read(*child);
  kill(child->pid(), SIGUSR1);
  ASSERT_TRUE(eventually([] { return kHandled->exchange(false); }));
  put(fifo.get(), 3);
  child->wait();
  const Documents reads = tracer.collect();
  EXPECT_THAT(reads.column("error.code"), ElementsAre("ERESTARTSYS", ""));
  EXPECT_THAT(reads.column("dio.restart"), ElementsAre("true", ""));
  EXPECT_THAT(reads.column("event.outcome"), ElementsAre("", "success"));
  const Summary summary = must(summarize(*must(open_trace(tracer.path()))));
  EXPECT_EQ(summary.calls.at(0).figures.errors, 0U);
}

TEST_F(Pairing, ACallThatItsProcessDiesInIsUnfinished) {
  Tracer& tracer = Tracer::shared();
  const Losses before = tracer.lost();
  const auto child = tracer.start([&] { read_fifo(); });
  await_read(*child);
  kill(child->pid(), SIGKILL);
  EXPECT_EQ(child->wait(), 128 + SIGKILL);
  tracer.await_targets();
  const Documents events = tracer.collect();
  EXPECT_EQ(events.only("read")("dio.unfinished"), "true");
  EXPECT_EQ(events.only("read")("file.path"), dir / "fifo");
  EXPECT_FALSE(events.only("read").contains("dio.ret"));
  EXPECT_EQ(events.only("exit")("dio.args.signal"), "SIGKILL");
  EXPECT_EQ(tracer.lost(), before);
}

TEST_F(Pairing, HungCallsAreNamedWhileTheyHangAndAreUnfinishedAtTheEnd) {
  ok(mkfifo((dir / "lonely").c_str(), 0600));
  Tracer tracer(tracing("read,openat"));
  // This one hangs already when tracing begins.
  const Child reader([&] { read_fifo(); });
  reader.go();
  await_read(reader);
  must(tracer.recording().follow(reader.pid()));
  const auto opener = tracer.start([&] { std::ignore = openat(open(dir.path().c_str(), O_PATH), "lonely", O_RDONLY); });
  ASSERT_TRUE(eventually([&] {
    must(tracer.recording().tick());
    return tracer.recording().in_flight().size() == 2;
  }));
  tracer.collect();
  const Summary live = must(summarize(*must(open_trace(tracer.path()))));
  Strings files;
  for (const CallInFlight& call : live.in_flight.top) {
    files.push_back(std::string(call.call->name) + " " + call.file);
    EXPECT_GE(call.duration_ns, static_cast<uint64_t>(kSecond));
  }
  EXPECT_THAT(files, testing::UnorderedElementsAre("read " + dir / "fifo", "openat " + dir / "lonely"));

  must(tracer.recording().finish({}, "test"));
  const Documents unfinished = tracer.collect().where("dio.unfinished", "true");
  EXPECT_THAT(unfinished.column("file.path"), testing::UnorderedElementsAre(dir / "fifo", dir / "lonely"));
}

// A whole 32-bit program: write(-1, ...), then exit(0).
std::string tiny_32_bit_program() {
  constexpr Elf32_Addr kBase = 0x8040000;
#ifdef __aarch64__
  constexpr Elf32_Half kMachine = EM_ARM;
  constexpr Elf32_Word kFlags = EF_ARM_EABI_VER5;
  const std::string code(
      store::bytes_of(std::array{0xe3a07004U, 0xe3e00000U, 0xef000000U, 0xe3a07001U, 0xe3a00000U, 0xef000000U}));
#else
  constexpr Elf32_Half kMachine = EM_386;
  constexpr Elf32_Word kFlags = 0;
  const std::string code("\xb8\x04\0\0\0\xbb\xff\xff\xff\xff\xcd\x80\xb8\x01\0\0\0\x31\xdb\xcd\x80", 21);
#endif
  constexpr Elf32_Word kHeaders = sizeof(Elf32_Ehdr) + sizeof(Elf32_Phdr);
  const auto size = static_cast<Elf32_Word>(kHeaders + code.size());
  const Elf32_Ehdr header{.e_ident = {0x7f, 'E', 'L', 'F', ELFCLASS32, ELFDATA2LSB, EV_CURRENT},
                          .e_type = ET_EXEC,
                          .e_machine = kMachine,
                          .e_version = EV_CURRENT,
                          .e_entry = kBase + kHeaders,
                          .e_phoff = sizeof(Elf32_Ehdr),
                          .e_flags = kFlags,
                          .e_ehsize = sizeof(Elf32_Ehdr),
                          .e_phentsize = sizeof(Elf32_Phdr),
                          .e_phnum = 1};
  const Elf32_Phdr segment{PT_LOAD, 0, kBase, kBase, size, size, PF_R | PF_X, 4096};
  return std::string(store::bytes_of(header)) + std::string(store::bytes_of(segment)) + code;
}

TEST_F(Pairing, ThirtyTwoBitCallsAreCountedAndNeverMisnamed) {
  put_file(dir / "program", tiny_32_bit_program());
  ok(chmod((dir / "program").c_str(), 0755));
  DIO_NEEDS(run({dir / "program"}).status == 0, "a kernel that runs 32-bit programs");
  const uint64_t before = Tracer::shared().lost()[Loss::unsupported_abi];
  const auto events = trace([] {
#ifdef __x86_64__
    long number = 4;  // write there, and stat here
    asm volatile("int $0x80" : "+a"(number) : "b"(-1), "c"(0), "d"(0) : "memory", "r8", "r9", "r10", "r11");
#endif
    execl("./program", "program", nullptr);
  });
  EXPECT_THAT(events.where("dio.source", "syscall"), testing::IsEmpty());
  EXPECT_EQ(events.only("exec")("file.path"), dir / "program");
  EXPECT_EQ(Tracer::shared().lost()[Loss::unsupported_abi] - before, DIO_X32_BIT != 0 ? 3U : 2U);
}

}  // namespace
}  // namespace dio::test
