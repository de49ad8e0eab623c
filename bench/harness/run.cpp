#include "harness/run.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <filesystem>
#include <utility>

#include "base/clock.h"
#include "base/errors.h"
#include "base/escape.h"
#include "base/fd.h"
#include "base/text.h"
#include "base/units.h"

namespace dio::bench {
namespace {

constexpr size_t kOutputLimit = 64 * kMiB;
constexpr size_t kQuotedLines = 8;

// Output goes to files, since a pipe would wake the harness in the middle of a measurement.
Result<pid_t> spawn(Words command, const std::string& out, const std::string& err) {
  std::vector<char*> argv;
  for (std::string& word : command) argv.push_back(word.data());
  argv.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, out.c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0600);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, err.c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0600);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  pid_t pid = -1;
  const int problem = posix_spawnp(&pid, argv[0], &actions, &attributes, argv.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (problem == 0) return pid;
  return os_error(problem, "cannot run " + printable(command[0]), "scripts/bench builds and installs what is needed");
}

std::string last_lines(const std::string& path) {
  const auto text = read_file(path, kOutputLimit);
  if (!text) return {};
  const auto lines = split(trim(*text), '\n');
  std::string quoted;
  for (size_t i = lines.size() - std::min(lines.size(), kQuotedLines); i < lines.size(); ++i) {
    quoted += "\n  | " + printable(lines[i]);
  }
  return quoted;
}

Error interrupted() { return {.context = "interrupted", .code = EINTR}; }

}  // namespace

Result<> in_new_folder(const Setup& setup, uint64_t operations, const std::function<Result<>(Run&)>& body) {
  Run run{.setup = setup, .folder = setup.scratch + "/dio-bench.XXXXXX", .operations = operations};
  if (mkdtemp(run.folder.data()) == nullptr) {
    return os_error(errno, "cannot make a folder in " + printable(setup.scratch), "choose another with --directory");
  }
  auto done = body(run);
  std::error_code problem;
  std::filesystem::remove_all(run.folder, problem);
  if (done && problem) return os_error(problem.value(), "cannot remove " + printable(run.folder));
  return done;
}

Job::Job(pid_t pid, std::string name, std::string output)
    : pid_(pid), name_(std::move(name)), output_(std::move(output)), began_ns_(monotonic_ns()) {}

Job::Job(Job&& other) noexcept
    : pid_(std::exchange(other.pid_, 0)),
      name_(std::move(other.name_)),
      output_(std::move(other.output_)),
      began_ns_(other.began_ns_) {}

Job::~Job() {
  if (pid_ == 0) return;
  kill(-pid_, SIGKILL);
  while (waitpid(pid_, nullptr, 0) < 0 && errno == EINTR) {
  }
}

Result<Job> Job::start(const Words& command, const Run& run, const std::string& role) {
  const int64_t began = monotonic_ns();
  const std::string output = run.folder + "/" + role;
  DIO_ASSIGN(const pid_t pid, spawn(command, output + ".out", output + ".err"));
  Job job(pid, printable(command[0]), output);
  job.began_ns_ = began;
  return job;
}

Result<bool> Job::await_file(const std::string& path) const {
  for (siginfo_t ended{}; access(path.c_str(), F_OK) != 0;) {
    if (ended.si_pid != 0) return false;
    waitid(P_PID, static_cast<id_t>(pid_), &ended, WEXITED | WNOHANG | WNOWAIT);
    if (usleep(50'000) != 0) return interrupted();
  }
  return true;
}

void Job::signal(int number) const { kill(pid_, number); }

Result<std::string> Job::finish(Usage* usage, bool signalled) {
  siginfo_t ended{};
  if (waitid(P_PID, static_cast<id_t>(pid_), &ended, WEXITED | WNOWAIT) < 0) {
    return errno == EINTR ? interrupted() : os_error(errno, "cannot wait for " + name_);
  }
  Usage used{.elapsed_ns = monotonic_ns() - began_ns_};
  // Once it is reaped, its time is known only together with its children's.
  clockid_t clock = 0;
  if (timespec cpu{}; clock_getcpuclockid(pid_, &clock) == 0 && clock_gettime(clock, &cpu) == 0) {
    used.cpu_ns = cpu.tv_sec * kSecond + cpu.tv_nsec;
  }
  int status = 0;
  rusage resources{};
  wait4(std::exchange(pid_, 0), &status, 0, &resources);
  used.peak_bytes = static_cast<uint64_t>(resources.ru_maxrss) * kKiB;
  if (usage != nullptr) *usage = used;
  if (status == 0 || signalled) return read_file(output_ + ".out", kOutputLimit);

  const std::string end = WIFSIGNALED(status) ? fmt::format("killed by signal {}", WTERMSIG(status))
                                              : fmt::format("exit status {}", WEXITSTATUS(status));
  return Error{.context = name_ + " failed", .cause = end + last_lines(output_ + ".err")};
}

Result<std::string> output_of(const Words& command, const Run& run, Usage* usage) {
  DIO_ASSIGN(Job job, Job::start(command, run));
  return job.finish(usage);
}

Result<> put_file(const std::string& path, std::string_view text) {
  const Fd file(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644));
  if (!file) return os_error(errno, "cannot write " + printable(path));
  return write_all(file.get(), text);
}

}  // namespace dio::bench
