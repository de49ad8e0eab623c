#include "harness/run.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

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
  pid_t pid = -1;
  const int problem = posix_spawnp(&pid, argv[0], &actions, nullptr, argv.data(), environ);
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

}  // namespace

Result<std::string> output_of(const Words& command, const Run& run, Usage* usage) {
  const std::string out = run.folder + "/stdout";
  const std::string err = run.folder + "/stderr";
  const int64_t began = monotonic_ns();
  DIO_ASSIGN(const pid_t pid, spawn(command, out, err));

  int status = 0;
  bool interrupted = false;
  rusage used{};
  while (wait4(pid, &status, 0, &used) < 0) {
    if (errno != EINTR) return os_error(errno, "cannot wait for " + printable(command[0]));
    interrupted = true;
    kill(pid, SIGTERM);
  }
  if (usage != nullptr) *usage = {monotonic_ns() - began, static_cast<uint64_t>(used.ru_maxrss) * kKiB};
  if (interrupted) return Error{.context = "interrupted", .code = EINTR};
  if (status == 0) return read_file(out, kOutputLimit);

  const std::string end = WIFSIGNALED(status) ? fmt::format("killed by signal {}", WTERMSIG(status))
                                              : fmt::format("exit status {}", WEXITSTATUS(status));
  return Error{.context = printable(command[0]) + " failed", .cause = end + last_lines(err)};
}

}  // namespace dio::bench
