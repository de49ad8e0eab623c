// The command that `record` runs. It is forked before the tracer has threads, descriptors or signal handling of its
// own, so it inherits just what it would have without a tracer, and waits to exec until the hooks are live.
#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/fd.h"

namespace dio::capture {

struct User {
  std::string name;
  uid_t uid = 0;
  gid_t gid = 0;
  std::vector<gid_t> groups;
  std::string home;
};

// By name or number.
Result<User> find_user(const std::string& name);

// What a shell would exit with for an error of Command: 127 if there is no such program, else 126.
int shell_status(const Error& error);

// Fails as running the program would if it is missing or not executable, so that it can be said before all else.
Result<> check_program(const std::string& program);

class Command {
 public:
  // Runs in the new process, before it changes user. Returns a descriptor for the tracer, or -1 with errno set.
  using Confinement = std::function<int()>;

  // With `ends_with_tracer`, it is killed when the calling thread ends.
  static Result<Command> prepare(const std::vector<std::string>& words, const std::optional<User>& user,
                                 const Confinement& confine = {}, bool ends_with_tracer = false);

  // The descriptor that `confine` returned, of which the command keeps no copy. Call it once, before release.
  Result<Fd> take_confinement();

  // Lets it exec. A command that is dropped before this exits without running.
  Result<> release();

  pid_t pid() const { return pid_; }
  // Whether it has ended, without reaping it, so that its id stays taken.
  bool has_ended() const;
  // Waits for its end, and returns the status as waitpid gives it.
  int reap() const;

 private:
  Command(std::string program, pid_t pid, Fd channel)
      : program_(std::move(program)), pid_(pid), channel_(std::move(channel)) {}

  std::string program_;
  pid_t pid_;
  Fd channel_;
};

}  // namespace dio::capture
