// Finds the file that holds a binary's debug information: beside it, under /usr/lib/debug, or through debuginfod.
#pragma once

#include <atomic>
#include <future>
#include <map>
#include <vector>

#include "capture/stacks/address_spaces.h"

namespace dio::capture {

class DebugFiles {
 public:
  ~DebugFiles() { cancelled_ = true; }

  // The build id and the name come from the binary, and can be any bytes.
  Fd find(uint64_t binary, const std::string& path, uint32_t pid, const std::string& build_id, const std::string& name);
  // The binaries whose download has ended since `find` gave up waiting for it.
  std::vector<uint64_t> take_arrived();

  // Set once a download was wanted, and the library for it is not installed.
  bool lacks_client() const { return lacks_client_; }

 private:
  struct Download {
    std::shared_future<std::string> path;  // in the client's cache; empty if no server has the file
    std::vector<uint64_t> awaited_by;
  };

  Fd download(uint64_t binary, const std::string& build_id);

  std::atomic<bool> cancelled_ = false;
  std::atomic<bool> lacks_client_ = false;
  std::map<std::string, Download> late_;  // by build id
};

}  // namespace dio::capture
