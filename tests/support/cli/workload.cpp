// The program that the tests of `record` trace. Its first argument says what to do, in the current folder.
#include <fcntl.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <random>
#include <string>
#include <thread>

namespace {

void put(const char* path) {
  const int file = open(path, O_WRONLY | O_CREAT, 0644);
  if (write(file, "hello", 5) != 5) _exit(1);
  close(file);
}

// Writes a file from each kind of task. The orphan's turn comes only after the command has ended.
void family() {
  put("main");
  std::thread([] { put("thread"); }).join();
  if (fork() == 0) {
    put("child");
    _exit(0);
  }
  wait(nullptr);
  const pid_t parent = getpid();
  if (fork() != 0) return;
  while (getppid() == parent) usleep(1000);
  put("orphan");
}

// Each call is on another path, and under another name.
void change_names(int calls) {
  for (int call = 0; call < calls; ++call) {
    const std::string name = std::to_string(call);
    prctl(PR_SET_NAME, name.c_str());
    getxattr(name.c_str(), "user.x", nullptr, 0);
  }
}

// Calls with long random paths, which fill a trace quickly since they do not compress.
void noise(int calls, std::mt19937& random) {
  std::string path(1000, '/');
  for (int call = 0; call < calls; ++call) {
    for (size_t index = 0; index < path.size(); ++index)
      path[index] = index % 100 == 99 ? '/' : static_cast<char>('0' + random() % 75);
    getxattr(path.c_str(), "user.noise", nullptr, 0);
  }
}

// Makes noise until there is a file named "stop".
void flood(std::mt19937& random) {
  while (access("stop", F_OK) != 0) {
    noise(200, random);
    usleep(5000);
  }
  std::puts("finished");
}

void await_file(const char* path) {
  while (access(path, F_OK) != 0) usleep(5000);
}

// Has a thread and a child before tracing begins, and prints the thread's id. Each writes once there is a file "go".
void waiters(const std::string& name) {
  const auto take_turn = [&](const char* who) {
    await_file("go");
    put((name + who).c_str());
  };
  if (fork() == 0) {
    take_turn("-child");
    _exit(0);
  }
  std::thread thread([&] {
    dprintf(STDOUT_FILENO, "%d", gettid());
    take_turn("-thread");
  });
  take_turn("-main");
  thread.join();
  wait(nullptr);
}

// Adds a byte to "ticks" every few milliseconds until there is a file named "stop".
void tick() {
  const int file = open("ticks", O_WRONLY | O_CREAT, 0644);
  while (access("stop", F_OK) != 0 && write(file, "x", 1) == 1) usleep(5000);
  std::puts("finished");
}

// Stops the tracer, its parent, so that all of its calls are made before the tracer can react to any.
void burst(int calls, std::mt19937& random) {
  kill(getppid(), SIGSTOP);
  noise(calls, random);
  std::printf("%d", getpid());
}

// Calls on numbered paths, from a thread that hops between CPUs while the tracer is stopped, so that every ring has a
// backlog. Then waits for a file named "stop".
void hop(long calls) {
  cpu_set_t allowed{};
  sched_getaffinity(0, sizeof allowed, &allowed);
  std::mt19937_64 random(1);
  kill(getppid(), SIGSTOP);
  for (long call = 0, cpu = 0; call < calls; ++call) {
    if (call % 100 == 0) {
      do cpu = (cpu + 1) % CPU_SETSIZE;
      while (!CPU_ISSET(cpu, &allowed));
      cpu_set_t one{};
      CPU_SET(cpu, &one);
      sched_setaffinity(0, sizeof one, &one);
    }
    std::string name = std::to_string(call) + "/";
    while (name.size() < 200) name += std::to_string(random());
    getxattr(name.c_str(), "user.hop", nullptr, 0);
  }
  kill(getppid(), SIGCONT);
  std::puts("made");
  std::fflush(stdout);
  await_file("stop");
}

// Waits for a signal and then for a second one, which should never come, and exits with the sum of their numbers.
int await_signal() {
  sigset_t set;
  sigfillset(&set);
  sigprocmask(SIG_BLOCK, &set, nullptr);
  std::puts("ready");
  std::fflush(stdout);
  const int first = sigwaitinfo(&set, nullptr);
  const timespec moment{.tv_sec = 0, .tv_nsec = 200'000'000};
  return first + std::max(sigtimedwait(&set, nullptr, &moment), 0);
}

}  // namespace

int main(int argc, char** argv) {
  const std::string mode = argc > 1 ? argv[1] : "";
  std::mt19937 random(static_cast<unsigned>(argc));
  if (mode == "await-signal") return await_signal();
  if (mode == "family") {
    family();
  } else if (mode == "flood") {
    flood(random);
  } else if (mode == "tick") {
    tick();
  } else if (mode == "waiters" && argc == 3) {
    waiters(argv[2]);
  } else if (mode == "noise" && argc == 3) {
    // On one CPU, since a ring that is drained late can put older events after the last one.
    cpu_set_t here{};
    CPU_SET(sched_getcpu(), &here);
    sched_setaffinity(0, sizeof here, &here);
    noise(std::stoi(argv[2]), random);
    getxattr("last", "user.noise", nullptr, 0);
  } else if (mode == "rename" && argc == 3) {
    change_names(std::stoi(argv[2]));
  } else if (mode == "hop" && argc == 3) {
    hop(std::stol(argv[2]));
  } else if (mode == "burst" && argc == 3) {
    burst(std::stoi(argv[2]), random);
  } else {
    return 2;
  }
  return 0;
}
