// A recording: the kernel programs, a consumer for each ring, and the trace file. For one thread at a time.
#pragma once

#include <memory>
#include <span>

#include "capture/options.h"
#include "dio/trace.h"
#include "store/writer.h"

namespace dio::capture {

class Recording {
 public:
  struct Progress {
    uint64_t events = 0;  // taken from the rings, less those that the file refused
    Losses lost;
    uint64_t file_bytes = 0;
    std::optional<Error> failure;  // why the file takes no more; time to finish
  };

  // Loads the programs before it touches the output, so a failure to load leaves an earlier trace alone. It fills in
  // the id, host, kernel and start of `info`. The process `launch_pid`, unless 0, is traced from its next exec on.
  static Result<std::unique_ptr<Recording>> start(const Options& options, const store::WriterOptions& output,
                                                  TraceInfo info, pid_t launch_pid);
  ~Recording();

  // Adds a running process, with its threads and descendants, to the targets. Tests share one recording this way.
  Result<> follow(pid_t pid);

  // Call this before the launched process is reaped, in case it never got to its exec and its id goes to another.
  void forget_launch();

  // Housekeeping, to be called every 100 ms or so.
  Result<> tick();

  // What this kernel cannot show of all that was asked for, if anything.
  std::vector<Error> warnings() const;
  // Why stacks are missing or have fewer names than they could, if they do. For after finish.
  std::optional<Error> stack_warning() const;
  bool has_live_targets() const;
  Progress progress() const;
  // The calls in flight for over a second, as of the last tick.
  std::span<const Event> in_flight() const;
  // Returns once every call that has ended is in the file.
  void flush();
  // The same for a snapshot of a flight recorder: the calls up to now and those in flight, kept from being overwritten.
  Result<store::Window> pin();

  // Stops tracing and ends the file.
  Result<> finish(std::optional<int> exit_status, std::string stop_reason);
  const TraceInfo& info() const;
  // Of the trace file. It stays open after finish.
  int descriptor() const;
  store::Destination* destination() const;  // null if the caller gave the file

 private:
  struct State;
  explicit Recording(std::unique_ptr<State> state);
  std::unique_ptr<State> state_;
};

}  // namespace dio::capture
