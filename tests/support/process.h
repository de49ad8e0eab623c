// Running programs from a test.
#pragma once

#include <sys/types.h>

#include <functional>
#include <string>
#include <vector>

#include "support/files.h"

namespace dio::test {

using Words = std::vector<std::string>;

struct Finished {
  int status = 0;  // as a shell gives it: the exit code, or 128 + the signal
  std::string out;
  std::string err;
};

// A program in a process group of its own, with no input. The group is killed if the test leaves it running.
class Process {
 public:
  // `environment` holds NAME=value entries to add.
  explicit Process(const Words& command, const std::string& directory = ".", const Words& environment = {});
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  pid_t pid() const { return pid_; }
  void signal(int number) const;
  bool running() const;
  std::string out() const { return get_file(output_ / "out"); }  // so far
  std::string err() const { return get_file(output_ / "err"); }
  Finished wait();

 private:
  TempDir output_;
  pid_t pid_ = -1;
  bool reaped_ = false;
};

Finished run(const Words& command, const std::string& directory = ".", const Words& environment = {});
bool installed(const std::string& program);

// Polls until `condition` holds. The limit only keeps a broken test from hanging; it is no measure of speed.
bool eventually(const std::function<bool()>& condition, int limit_seconds = 60);

Words operator+(Words first, const Words& second);

}  // namespace dio::test
