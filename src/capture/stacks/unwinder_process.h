// Starts the unwinder, puts requests to it, and starts it anew when a binary has killed it.
#pragma once

#include <sys/types.h>

#include <functional>
#include <mutex>
#include <vector>

#include "base/hash_map.h"
#include "unwind/channel.h"

namespace dio::capture {

// For one thread, which becomes the unwinder's parent.
class UnwinderProcess {
 public:
  // What the unwinder may ask for. It gets no binary that has killed it.
  struct Files {
    std::function<Fd(uint64_t binary)> open_binary;
    std::function<Fd(uint64_t binary, const std::string& build_id, const std::string& name)> open_debug_file;
  };

  UnwinderProcess(std::vector<std::string> command, Files files);
  ~UnwinderProcess() { end(); }

  void start();  // unless it is running
  // Nothing if the unwinder cannot be made to answer. What it says is not to be trusted.
  std::optional<std::string> ask(unwind::Topic topic, std::initializer_list<std::string_view> request);
  void forget(uint64_t binary);

  // Any thread may call these.
  void abandon();  // ends a wait, and fails all later requests
  std::optional<Error> failure() const;

 private:
  void end();
  std::optional<std::string> try_asking(unwind::Topic topic, std::initializer_list<std::string_view> request,
                                        uint64_t& parsing);

  std::vector<std::string> command_;
  Files files_;
  pid_t pid_ = 0;
  HashSet<uint64_t> fatal_binaries_;
  int unexplained_deaths_ = 0;  // in a row
  mutable std::mutex mutex_;    // for changing the rest
  std::optional<unwind::Channel> channel_;
  std::optional<Error> failure_;
};

}  // namespace dio::capture
