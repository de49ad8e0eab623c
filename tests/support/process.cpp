#include "support/process.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <stdexcept>

#include "base/clock.h"

namespace dio::test {

Process::Process(const Words& command, const std::string& directory, const Words& environment) {
  const std::string out_path = output_ / "out";
  const std::string err_path = output_ / "err";
  put_file(out_path, "");
  put_file(err_path, "");
  Words words = environment.empty() ? command : Words{"env"} + environment + command;
  std::vector<char*> argv;
  for (std::string& word : words) argv.push_back(word.data());
  argv.push_back(nullptr);

  pid_ = fork();
  if (pid_ < 0) throw std::runtime_error("cannot fork");
  setpgid(pid_, 0);  // on both sides, so that neither depends on who runs first
  if (pid_ > 0) return;
  dup2(open("/dev/null", O_RDONLY), STDIN_FILENO);
  dup2(open(out_path.c_str(), O_WRONLY | O_APPEND), STDOUT_FILENO);
  dup2(open(err_path.c_str(), O_WRONLY | O_APPEND), STDERR_FILENO);
  closefrom(STDERR_FILENO + 1);
  // A shell starts background jobs with these ignored, and tests send them.
  for (const int number : {SIGINT, SIGQUIT, SIGPIPE}) std::signal(number, SIG_DFL);
  if (chdir(directory.c_str()) == 0) execvp(argv[0], argv.data());
  _exit(127);
}

Process::~Process() {
  if (reaped_) return;
  kill(-pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

void Process::signal(int number) const {
  if (!reaped_) kill(pid_, number);
}

bool Process::running() const {
  siginfo_t info{};
  return !reaped_ && waitid(P_PID, static_cast<id_t>(pid_), &info, WEXITED | WNOHANG | WNOWAIT) == 0 &&
         info.si_pid == 0;
}

Finished Process::wait() {
  int status = 0;
  while (waitpid(pid_, &status, 0) < 0 && errno == EINTR) {
  }
  reaped_ = true;
  return {.status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status), .out = out(), .err = err()};
}

Finished run(const Words& command, const std::string& directory, const Words& environment) {
  return Process(command, directory, environment).wait();
}

bool installed(const std::string& program) { return run({"sh", "-c", "command -v \"$0\"", program}).status == 0; }

bool eventually(const std::function<bool()>& condition, int limit_seconds) {
  const int64_t deadline = monotonic_ns() + limit_seconds * kSecond;
  while (!condition()) {
    if (monotonic_ns() > deadline) return false;
    usleep(20'000);
  }
  return true;
}

Words operator+(Words first, const Words& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace dio::test
