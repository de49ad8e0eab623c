// Makes harmless io_uring requests and prints "NAME RESULT" for each. Its first argument says which.
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <vector>

#include "ring.h"

namespace {

constexpr size_t kMiB = 1 << 20;

void unlink_file(const char* path) {
  Ring ring;
  io_uring_prep_unlinkat(ring.next(), AT_FDCWD, path, 0);
  tell("unlinkat", ring.finish());
}

void try_lists() {
  Ring ring;
  tell("nop", ring.nop(0));
  tell("async", ring.nop(IOSQE_ASYNC));
  const int fd = STDOUT_FILENO;
  tell("register_files", io_uring_register_files(&ring.ring, &fd, 1));
  io_uring_probe probe{};
  tell("register_probe", io_uring_register_probe(&ring.ring, &probe, 0));
  tell("ringless", or_errno(syscall(SYS_io_uring_register, -1, IORING_REGISTER_FILES, &fd, 1)));
  io_uring_restriction wider{.opcode = IORING_RESTRICTION_SQE_OP};
  wider.sqe_op = IORING_OP_UNLINKAT;
  tell("restrictions",
       or_errno(syscall(SYS_io_uring_register, ring.ring.ring_fd, IORING_REGISTER_RESTRICTIONS, &wider, 1)));
  tell("clamp", Ring(IORING_SETUP_CLAMP).made);
  tell("cqsize", Ring(IORING_SETUP_CQSIZE).made);
  tell("null", or_errno(syscall(SYS_io_uring_setup, 1, nullptr)));
}

void open_with_each_flag(const char* open_to_all, const char* secret) {
  tell("public", Ring().open(open_to_all));
  tell("secret", Ring().open(secret));
  for (unsigned bit = 0; bit < 32; ++bit) {
    Ring ring(1U << bit);
    tell("bit" + std::to_string(bit), ring.made != 0 ? ring.made : ring.open(secret));
  }
}

void lock_memory() {
  const rlimit limit{2 * kMiB, 2 * kMiB};
  if (setrlimit(RLIMIT_MEMLOCK, &limit) != 0) std::abort();
  std::vector<char> memory(4 * kMiB);
  for (const size_t size : {size_t{4096}, memory.size()}) {
    const iovec buffer{memory.data(), size};
    Ring ring;
    tell("lock" + std::to_string(size), io_uring_register_buffers(&ring.ring, &buffer, 1));
  }
}

void try_other_ways() {
  tell("setup", Ring().made);
#ifdef __x86_64__
  tell("x32", or_errno(syscall(0x40000000 | SYS_io_uring_setup, 1, nullptr)));
#endif
  sock_filter allow{BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ALLOW};
  const sock_fprog program{1, &allow};
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  tell("filter", or_errno(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &program)));
  tell("listener", or_errno(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER, &program)));
#ifdef __x86_64__
  // In a child, since a kernel without this entry answers with SIGSEGV.
  if (fork() == 0) {
    int result = SYS_io_uring_setup;
    asm volatile("int $0x80" : "+a"(result) : "b"(1), "c"(0) : "memory", "r8", "r9", "r10", "r11");
    tell("i386", result);
    _exit(0);
  }
  int status = 0;
  wait(&status);
  if (WIFSIGNALED(status)) std::puts("i386 absent");
#endif
}

// Each shape that examples/ringguard.toml logs comes after a near miss.
void make_shapes() {
  Ring ring;
  int fd = -1;
  io_uring_prep_files_update(ring.next(), &fd, 1, 0);
  tell("files_update", ring.finish());
  std::array<int, 2> ends{};
  if (pipe(ends.data()) != 0) std::abort();
  io_uring_prep_splice(ring.next(), ends[0], -1, STDOUT_FILENO, -1, 0, 0);
  tell("splice", ring.finish());

  void* space = mmap(nullptr, 1024 * kMiB, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  for (const int count : {1, 4}) {
    io_uring_prep_provide_buffers(ring.next(), space, 256 * kMiB, count, count, 0);
    tell("provide_buffers", ring.finish());
  }
  for (int time = 0; time < 2; ++time) {
    io_uring_prep_close(ring.next(), ends[0]);
    tell("close", ring.finish());
  }
  __kernel_timespec moment{.tv_nsec = 1'000'000};
  for (const bool after_timeout : {false, true}) {
    io_uring_sqe* first = ring.next();
    after_timeout ? io_uring_prep_timeout(first, &moment, 0, 0) : io_uring_prep_nop(first);
    io_uring_sqe_set_flags(first, IOSQE_IO_LINK);
    io_uring_prep_link_timeout(ring.next(), &moment, 0);
    ring.finish();
  }
}

// With each of the flags that tie a ring to its maker, and then without.
void use_fast_rings(const char* path) {
  for (const unsigned flags :
       {IORING_SETUP_SQPOLL, IORING_SETUP_SINGLE_ISSUER, IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN}) {
    Ring ring(flags);
    tell("nop", ring.made != 0 ? ring.made : ring.nop(0));
    if (ring.made != 0) continue;
    io_uring_prep_unlinkat(ring.next(), AT_FDCWD, path, 0);
    tell("unlinkat", ring.finish());
  }
  if (Ring disabled(IORING_SETUP_R_DISABLED); disabled.made == 0) {
    const int fd = STDOUT_FILENO;
    tell("register_files", io_uring_register_files(&disabled.ring, &fd, 1));
  }
  unlink_file(path);
}

// Opens a file into slot 0 and syncs it, in one chain.
void use_a_slot(const char* path) {
  Ring ring;
  const int empty = -1;
  if (io_uring_register_files(&ring.ring, &empty, 1) != 0) std::abort();
  io_uring_sqe* open = ring.next();
  io_uring_prep_openat_direct(open, AT_FDCWD, path, O_RDONLY, 0, 0);
  io_uring_sqe_set_flags(open, IOSQE_IO_LINK);
  io_uring_sqe* sync = ring.next();
  io_uring_prep_fsync(sync, 0, 0);
  io_uring_sqe_set_flags(sync, IOSQE_FIXED_FILE);
  tell("fsync", ring.finish());
}

}  // namespace

int main(int argc, char** argv) {
  const std::string action = argc > 1 ? argv[1] : "";
  if (action == "unlink") {
    unlink_file(argv[2]);
  } else if (action == "open") {
    tell("openat", Ring().open(argv[2]));
  } else if (action == "slot") {
    use_a_slot(argv[2]);
  } else if (action == "fast") {
    use_fast_rings(argv[2]);
  } else if (action == "lists") {
    try_lists();
  } else if (action == "rights") {
    open_with_each_flag(argv[2], argv[3]);
    lock_memory();
  } else if (action == "other-ways") {
    try_other_ways();
  } else if (action == "shapes") {
    make_shapes();
  } else if (action == "bequeath") {
    const Ring ring;
    fcntl(ring.ring.ring_fd, F_SETFD, 0);
    return execv(argv[2], argv + 2);
  } else {
    return 2;
  }
  return 0;
}
