// What `top` looks at: its own recording, in memory, or a trace file.
#pragma once

#include "cli/command.h"
#include "record/session.h"

namespace dio::cli::top {

class Target {
 public:
  // On a `screen`, a command gets /dev/null in place of the terminal. This takes over the process's signals.
  static Result<std::unique_ptr<Target>> open(const Settings& settings, bool screen, record::Callbacks callbacks);

  const std::string& path() const { return path_; }
  bool is_file() const { return !session_; }
  bool has_ended() const { return session_ && !is_recording_; }

  // Waits for up to 100 ms. Returns false if a signal asks to stop.
  bool step();
  // Ends the recording, if it has not ended.
  void finish();
  // Has `close` interrupt the command, as Ctrl-C would.
  void quit() { quits_ = true; }
  // Waits for a command that still runs. Returns the exit status.
  int close();

 private:
  Result<> open_file(const Settings& settings, const record::Callbacks& callbacks);
  Result<> start(const Settings& settings, bool screen, record::Callbacks callbacks);

  std::string path_;
  Fd file_;
  record::Signals signals_;
  std::unique_ptr<record::Session> session_;
  bool quits_ = false;
  bool is_recording_ = false;
};

}  // namespace dio::cli::top
