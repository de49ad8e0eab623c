#include "capture/command.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <grp.h>
#include <linux/capability.h>
#include <pwd.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "base/descriptor_message.h"
#include "base/errors.h"
#include "base/escape.h"
#include "base/text.h"
#include "base/units.h"

namespace dio::capture {
namespace {

constexpr int kNeverRan = 125;

// What the child sends if it cannot exec.
struct ExecFailure {
  int code;
  bool changing_user;
};

bool has_crlf_shebang(const std::string& path) {
  const Fd file(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  std::array<char, 256> head{};  // all that the kernel reads of it
  const Result<size_t> size = read_at(file.get(), head, 0);
  const std::string_view text(head.data(), size ? *size : 0);
  return text.starts_with("#!") && text.substr(0, text.find('\n')).ends_with('\r');
}

Error cannot_run(const std::string& program, int code) {
  const std::string context = "cannot run " + printable(program);
  if (code != ENOENT) return os_error(code, context, "check that it is a program, and that this user may execute it");
  if (program.find('=') < program.find('/')) {
    return {.context = context,
            .cause = "command not found",
            .hint = "to set a variable for the command, run it through env: record -- env NAME=VALUE COMMAND",
            .code = code};
  }
  if (has_crlf_shebang(program)) {
    return {.context = context,
            .cause = "its first line ends in CRLF, so its interpreter is not found",
            .hint = "convert its line ends: sed -i 's/\\r$//' " + shell_word(program),
            .code = code};
  }
  if (program.find('/') != std::string::npos)
    return os_error(code, context, "check the path, and the interpreter on its first line if it is a script");
  return {.context = context,
          .cause = "command not found",
          .hint = "check the name, or give its full path: sudo has a PATH of its own",
          .code = code};
}

// Keeps capabilities, a bit for each, from the program that comes next. The ambient set shrinks with the inheritable
// one, which alone would still count for a program whose file asks for them.
bool withhold(uint64_t capabilities) {
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
  std::array<__user_cap_data_struct, 2> sets{};
  if (syscall(SYS_capget, &header, sets.data()) != 0) return false;
  const uint64_t inheritable = sets[0].inheritable | uint64_t{sets[1].inheritable} << 32;
  if ((inheritable & capabilities) == 0) return true;
  sets[0].inheritable &= ~static_cast<uint32_t>(capabilities);
  sets[1].inheritable &= ~static_cast<uint32_t>(capabilities >> 32);
  return syscall(SYS_capset, &header, sets.data()) == 0;
}

bool become(const User& user) {
  if (setgroups(user.groups.size(), user.groups.data()) != 0 || setgid(user.gid) != 0 || setuid(user.uid) != 0 ||
      !withhold(UINT64_MAX)) {
    return false;
  }
  setenv("HOME", user.home.c_str(), 1);
  setenv("USER", user.name.c_str(), 1);
  setenv("LOGNAME", user.name.c_str(), 1);
  return true;
}

// Sends an errno value and, if that is 0, a descriptor.
void confine_child(const Command::Confinement& confine, int channel) {
  const Fd made(confine());
  const int code = made ? 0 : errno;
  const std::string_view bytes(reinterpret_cast<const char*>(&code), sizeof code);
  if (!send_with_descriptor(channel, {&bytes, 1}, made.get()) || !made) _exit(kNeverRan);
}

[[noreturn]] void run_child(std::vector<std::string> words, const std::optional<User>& user, int channel,
                            pid_t bound_to) {
  std::vector<char*> argv;
  argv.reserve(words.size() + 1);
  for (std::string& word : words) argv.push_back(word.data());
  argv.push_back(nullptr);
  char go = 0;
  if (TEMP_FAILURE_RETRY(read(channel, &go, 1)) != 1) _exit(kNeverRan);
  // These were granted for tracing, not to the program that is traced. The first way works even where capset is denied.
  for (const int capability : {CAP_BPF, CAP_PERFMON}) {
    prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_LOWER, capability, 0, 0);
    withhold(uint64_t{1} << capability);
  }
  const bool is_ready = !user || become(*user);
  // After the change of user, which clears it.
  if (bound_to != 0 && (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != bound_to)) _exit(kNeverRan);
  if (is_ready) execvp(argv[0], argv.data());
  const ExecFailure failure{errno, !is_ready};
  send(channel, &failure, sizeof failure, MSG_NOSIGNAL);
  _exit(kNeverRan);
}

}  // namespace

Result<User> find_user(const std::string& name) {
  const passwd* entry = getpwnam(name.c_str());
  if (const auto number = parse_integer<uid_t>(name); entry == nullptr && number) entry = getpwuid(*number);
  if (entry == nullptr) {
    return Error{.context = fmt::format("there is no user '{}'", printable(name)),
                 .hint = "give -u a name or number that 'getent passwd' lists"};
  }
  User user{.name = entry->pw_name, .uid = entry->pw_uid, .gid = entry->pw_gid, .home = entry->pw_dir};
  int count = 0;
  while (getgrouplist(user.name.c_str(), user.gid, user.groups.data(), &count) < 0)
    user.groups.resize(static_cast<size_t>(count));
  return user;
}

int shell_status(const Error& error) {
  if (error.code == 0) return kNeverRan;
  return error.code == ENOENT ? 127 : 126;
}

Result<> check_program(const std::string& program) {
  std::vector<std::string> candidates;
  if (program.find('/') != std::string::npos) {
    candidates.push_back(program);
  } else if (!program.empty()) {
    const char* path = std::getenv("PATH");
    for (const std::string_view directory : split(path != nullptr ? path : "/bin:/usr/bin", ':')) {
      candidates.push_back(fmt::format("{}/{}", directory.empty() ? "." : directory, program));
    }
  }
  int problem = ENOENT;
  for (const std::string& candidate : candidates) {
    struct stat status{};
    if (stat(candidate.c_str(), &status) != 0) continue;
    if (S_ISREG(status.st_mode) && access(candidate.c_str(), X_OK) == 0) return {};
    problem = S_ISDIR(status.st_mode) ? EISDIR : EACCES;
  }
  return cannot_run(program, problem);
}

Result<Command> Command::prepare(const std::vector<std::string>& words, const std::optional<User>& user,
                                 const Confinement& confine, bool ends_with_tracer) {
  const pid_t bound_to = ends_with_tracer ? getpid() : 0;
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0)
    return os_error(errno, "cannot start the command");
  Fd ours(ends[0]);
  const Fd theirs(ends[1]);
  const pid_t pid = fork();
  if (pid < 0)
    return os_error(errno, "cannot start the command", "the limit on processes may be reached; see ulimit -u");
  if (pid == 0) {
    ours.reset();
    if (confine) confine_child(confine, theirs.get());
    run_child(words, user, theirs.get(), bound_to);
  }
  return Command(words[0], pid, std::move(ours));
}

Result<Fd> Command::take_confinement() {
  int code = 0;
  Fd made;
  receive_with_descriptor(channel_.get(), {reinterpret_cast<char*>(&code), sizeof code}, made);
  if (!made) return os_error(code != 0 ? code : EPIPE, "cannot confine the command");
  return made;
}

Result<> Command::release() {
  const Fd channel = std::move(channel_);
  const char go = 0;
  send(channel.get(), &go, 1, MSG_NOSIGNAL);
  ExecFailure failure{};
  // A successful exec closes the other end.
  if (TEMP_FAILURE_RETRY(read(channel.get(), &failure, sizeof failure)) != sizeof failure) return {};
  if (!failure.changing_user) return cannot_run(program_, failure.code);
  Error error = os_error(failure.code, "cannot run the command as another user", "-u needs root; run it with sudo");
  error.code = 0;  // the tracer's failure, not the program's
  return error;
}

bool Command::has_ended() const {
  siginfo_t info{};
  return waitid(P_PID, static_cast<id_t>(pid_), &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
}

int Command::reap() const {
  int status = 0;
  TEMP_FAILURE_RETRY(waitpid(pid_, &status, 0));
  return status;
}

}  // namespace dio::capture
