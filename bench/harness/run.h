// One run of a workload: its settings, its scratch folder, and the commands started for it.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "dio/result.h"

namespace dio::bench {

using Words = std::vector<std::string>;

// What stays the same from run to run.
struct Setup {
  std::string dio_trace;
  std::string helpers;  // the folder of the harness's own programs
  std::string scratch;  // an existing folder, on the file system to measure
  std::string backend;  // a URL, or empty
  Words command;        // the user's own

  std::string helper(std::string_view name) const { return helpers + "/" + std::string(name); }
};

struct Run {
  const Setup& setup;
  std::string folder;  // empty at the start, and removed at the end
  uint64_t operations = 0;
  bool mixed_calls = false;  // see Workload

  std::string trace() const { return folder + "/trace"; }  // where every tracer writes
};

// Each run has a new folder, so that none pays for writing back the files of the one before.
Result<> in_new_folder(const Setup& setup, uint64_t operations, const std::function<Result<>(Run&)>& body);

struct Usage {
  int64_t elapsed_ns = 0;
  int64_t cpu_ns = 0;       // its own, without its children's
  uint64_t peak_bytes = 0;  // resident
};

// A command in a process group of its own, which is killed if it is still running when this goes.
class Job {
 public:
  // Its output goes to files in the run's folder, named after `role`.
  static Result<Job> start(const Words& command, const Run& run, const std::string& role = "job");
  Job(Job&& other) noexcept;
  ~Job();

  // Waits until `path` exists or the command has ended, and says which.
  Result<bool> await_file(const std::string& path) const;
  void signal(int number) const;
  // Returns its standard output. Any status but 0 is an error that quotes the command's last words, unless it was
  // signalled. So is a signal that the harness handles.
  Result<std::string> finish(Usage* usage = nullptr, bool signalled = false);

 private:
  Job(pid_t pid, std::string name, std::string output);

  pid_t pid_;
  std::string name_;
  std::string output_;
  int64_t began_ns_;
};

Result<std::string> output_of(const Words& command, const Run& run, Usage* usage = nullptr);
Result<> put_file(const std::string& path, std::string_view text);

}  // namespace dio::bench
