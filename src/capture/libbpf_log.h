// Keeps libbpf's warnings off standard error, and at hand for an error message.
#pragma once

#include <string>

namespace dio::capture {

// Collects what libbpf says on this thread while the object lives.
class LibbpfLog {
 public:
  LibbpfLog();
  LibbpfLog(const LibbpfLog&) = delete;
  LibbpfLog& operator=(const LibbpfLog&) = delete;
  ~LibbpfLog();

  // The last lines, which is where the verifier gives its reason.
  std::string tail() const;

 private:
  std::string text_;
};

}  // namespace dio::capture
