// Makes calls from known places, for the tests of stacks. It is built with -O2 -fomit-frame-pointer.
#include <dlfcn.h>
#include <fcntl.h>
#include <liburing.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <random>
#include <string>
#include <thread>

// Each stays a frame of its own: it is not inlined, merged with its twin, or left by a tail call.
#define OWN_FRAME extern "C" [[gnu::noinline]]
#define KEEP_FRAME asm volatile("" ::"i"(__LINE__) : "memory")

namespace {

int file = -1;
std::array<char, 1 << 16> data;

void check(bool worked) {
  if (!worked) std::abort();
}

}  // namespace

OWN_FRAME void shared_helper(size_t size, off_t offset) {
  check(pwrite(file, data.data(), size, offset) >= 0);
  KEEP_FRAME;
}

// The offsets tell the callers apart in the trace. Two have the same size, so that only their stacks can.
OWN_FRAME void caller_a() {
  shared_helper(4096, 0);
  KEEP_FRAME;
}
OWN_FRAME void caller_b() {
  shared_helper(4096, 1 << 20);
  KEEP_FRAME;
}
OWN_FRAME void caller_c() {
  shared_helper(data.size(), 2 << 20);
  KEEP_FRAME;
}

OWN_FRAME void with_secret() {
  std::array<char, 8192> secret{};
  for (size_t at = 0; at + 64 < secret.size(); at += 32)
    std::snprintf(&secret[at], 33, "%s", std::getenv("TEST_SECRET"));
  shared_helper(1, 0);
  asm volatile("" ::"r"(secret.data()) : "memory");
}

OWN_FRAME void recurse(int depth) {
  depth != 0 ? recurse(depth - 1) : shared_helper(1, 0);
  KEEP_FRAME;
}

// Most of this is never touched, so it is not resident.
OWN_FRAME void with_buffer(size_t bytes) {
  void* buffer = alloca(bytes);
  shared_helper(1, 0);
  asm volatile("" ::"r"(buffer) : "memory");
}

OWN_FRAME void in_handler(int /*signal*/) {
  shared_helper(1, 0);
  KEEP_FRAME;
}

OWN_FRAME void rare_failure() {
  check(open("missing/file", O_RDONLY) < 0);
  KEEP_FRAME;
}

OWN_FRAME void lock_file(int fd) {
  check(flock(fd, LOCK_EX) == 0);
  KEEP_FRAME;
}

OWN_FRAME void touch_page(const volatile char* page) {
  check(*page == 0);
  KEEP_FRAME;
}

OWN_FRAME void submit_request() {
  io_uring ring{};
  check(io_uring_queue_init(4, &ring, 0) == 0);
  io_uring_prep_write(io_uring_get_sqe(&ring), file, data.data(), 7, 0);
  check(io_uring_submit_and_wait(&ring, 1) == 1);
  KEEP_FRAME;
}

namespace shop {

template <class T>
struct Ledger {
  [[gnu::always_inline]] void append(T size) const {
    shared_helper(size, 0);  // the line of the inlined call
    KEEP_FRAME;
  }
};

[[gnu::noinline]] void checkout(size_t size) {
  Ledger<size_t>().append(size);  // the line of its caller
  KEEP_FRAME;
}

}  // namespace shop

namespace {

void write_in_turns(bool at_random, long rounds) {
  constexpr std::array kTurns = {caller_a, caller_a, caller_b, caller_a, caller_a, caller_b, caller_a, caller_c};
  std::mt19937 random(1);
  for (size_t call = 0; call < static_cast<size_t>(rounds) * kTurns.size(); ++call)
    kTurns[(at_random ? random() : call) % kTurns.size()]();
}

// In the midst of a flood that has used up the sampler's room for ordinary calls.
void make_rare_calls() {
  const int other = open("data", O_RDONLY);
  for (int round = 0; round < 8; ++round) {
    write_in_turns(false, 2000);
    lock_file(other);
    std::thread waiter([] {
      const int own = open("data", O_RDONLY);
      lock_file(own);
      close(own);
    });
    usleep(20'000);
    flock(other, LOCK_UN);
    waiter.join();
  }
  rare_failure();
}

void fault_on_cold_pages() {
  constexpr size_t kBytes = 8 << 20;
  for (size_t at = 0; at < kBytes; at += data.size()) shared_helper(data.size(), static_cast<off_t>(at));
  check(fsync(file) == 0 && posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED) == 0);
  char* pages = static_cast<char*>(mmap(nullptr, kBytes, PROT_READ, MAP_SHARED, file, 0));
  madvise(pages, kBytes, MADV_RANDOM);
  for (size_t at = 0; at < kBytes; at += data.size()) touch_page(pages + at);
}

// The second usually takes the first one's addresses.
void call_plugins(char** paths) {
  for (; *paths != nullptr; ++paths) {
    void* plugin = dlopen(*paths, RTLD_NOW);
    check(plugin != nullptr);
    reinterpret_cast<void (*)(int)>(dlsym(plugin, "run"))(file);
    dlclose(plugin);
  }
}

}  // namespace

int main(int argc, char** argv) {
  check(argc >= 2);
  const std::string mode = argv[1];
  const long number = argc > 2 ? std::strtol(argv[2], nullptr, 10) : 0;
  if (mode == "deleted") unlink(argv[0]);
  file = open("data", O_RDWR | O_CREAT, 0600);
  if (mode == "rhythm" || mode == "random") write_in_turns(mode == "random", number);
  if (mode == "rare") make_rare_calls();
  if (mode == "lock") lock_file(file);
  if (mode == "secret") with_secret();
  if (mode == "deep") recurse(static_cast<int>(number));
  if (mode == "buffer") with_buffer(static_cast<size_t>(number));
  if (mode == "signal") check(std::signal(SIGUSR1, in_handler) != SIG_ERR && std::raise(SIGUSR1) == 0);
  if (mode == "thread") std::thread(caller_a).join();
  if (mode == "faults") fault_on_cold_pages();
  if (mode == "request") submit_request();
  if (mode == "plugins") call_plugins(argv + 2);
  if (mode == "inlined" || mode == "deleted" || mode == "lasting") shop::checkout(static_cast<size_t>(argc));
  if (mode == "deleted" || mode == "lasting") usleep(500'000);
  if (mode == "wait") {
    for (; access("stop", F_OK) != 0; usleep(10'000)) caller_a();
  }
  KEEP_FRAME;
}
