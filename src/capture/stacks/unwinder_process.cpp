#include "capture/stacks/unwinder_process.h"

#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "base/environment.h"
#include "base/errors.h"
#include "store/bytes.h"

namespace dio::capture {
namespace {

using unwind::Topic;

constexpr int kMaxUnexplainedDeaths = 3;
constexpr size_t kMaxFatalBinaries = 1024;
constexpr std::string_view kContext = "stacks were dropped";
constexpr std::string_view kHint = "docs/stacks.md says what the unwinder needs; --stacks off records without it";

// In a session of its own, where the terminal's signals miss it, and without the tracer's variables.
int spawn(std::vector<std::string> command, int input, pid_t& pid) {
  std::vector<char*> words(command.size() + 1);
  std::ranges::transform(command, words.begin(), [](std::string& word) { return word.data(); });
  std::string libraries = "LD_LIBRARY_PATH=" + getenv_or("LD_LIBRARY_PATH");
  const std::array<char*, 2> variables{libraries.data()};
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t all;
  sigfillset(&all);
  posix_spawnattr_setsigdefault(&attributes, &all);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
  const int problem = posix_spawn(&pid, words[0], &actions, &attributes, words.data(), variables.data());
  posix_spawn_file_actions_destroy(&actions);
  posix_spawnattr_destroy(&attributes);
  return problem;
}

}  // namespace

UnwinderProcess::UnwinderProcess(std::vector<std::string> command, Files files)
    : command_(std::move(command)), files_(std::move(files)) {}

void UnwinderProcess::start() {
  const std::scoped_lock lock(mutex_);
  if (channel_ || failure_) return;
  std::array<int, 2> ends{-1, -1};
  int problem = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0 ? 0 : errno;
  Fd ours(ends[0]);
  const Fd theirs(ends[1]);
  if (problem == 0) problem = spawn(command_, theirs.get(), pid_);
  if (problem == 0) {
    channel_.emplace(std::move(ours));
  } else {
    failure_ = os_error(problem, std::string(kContext) + ": cannot start the unwinder", std::string(kHint));
  }
}

void UnwinderProcess::end() {
  const std::scoped_lock lock(mutex_);
  if (!channel_) return;
  channel_.reset();
  kill(pid_, SIGKILL);
  TEMP_FAILURE_RETRY(waitpid(pid_, nullptr, 0));
}

void UnwinderProcess::abandon() {
  const std::scoped_lock lock(mutex_);
  if (!failure_) failure_ = Error{std::string(kContext), "the unwinder took too long", std::string(kHint)};
  if (channel_) channel_->shut_down();
}

std::optional<Error> UnwinderProcess::failure() const {
  const std::scoped_lock lock(mutex_);
  return failure_;
}

void UnwinderProcess::forget(uint64_t binary) {
  if (channel_) channel_->send(Topic::forget, {unwind::encode_numbers({binary})});
}

std::optional<std::string> UnwinderProcess::try_asking(Topic topic, std::initializer_list<std::string_view> request,
                                                       uint64_t& parsing) {
  if (!channel_ || !channel_->send(topic, request)) return std::nullopt;
  for (unwind::Message message; channel_->receive(message);) {
    if (message.topic == Topic::answer) return std::move(message.payload);
    store::ByteReader in(message.payload);
    const uint64_t binary = in.number();
    if (message.topic == Topic::parsing) {
      parsing = binary;
      continue;
    }
    const std::string build_id(in.text());
    const std::string name(in.text());
    const Fd file = fatal_binaries_.contains(binary) ? Fd()
                    : message.topic == Topic::binary ? files_.open_binary(binary)
                                                     : files_.open_debug_file(binary, build_id, name);
    if (!channel_->send(Topic::answer, {}, file.get())) break;
  }
  return std::nullopt;
}

std::optional<std::string> UnwinderProcess::ask(Topic topic, std::initializer_list<std::string_view> request) {
  for (start(); !failure(); start()) {
    uint64_t parsing = 0;
    if (auto answer = try_asking(topic, request, parsing)) {
      unexplained_deaths_ = 0;
      return answer;
    }
    end();
    if (parsing != 0 && fatal_binaries_.size() < kMaxFatalBinaries && fatal_binaries_.insert(parsing).second) continue;
    const std::scoped_lock lock(mutex_);
    if (++unexplained_deaths_ == kMaxUnexplainedDeaths && !failure_)
      failure_ = Error{std::string(kContext), "the unwinder keeps ending", std::string(kHint)};
  }
  return std::nullopt;
}

}  // namespace dio::capture
