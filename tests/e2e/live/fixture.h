// A scratch folder whose file "lock" the test holds, so that a traced program can get stuck on it.
#pragma once

#include <fcntl.h>
#include <sys/file.h>

#include "base/fd.h"
#include "support/cli/fixture.h"

namespace dio::test {

class Live : public Recording {
 protected:
  Live() { EXPECT_EQ(flock(lock_.get(), LOCK_EX), 0); }

  void unlock() { lock_.reset(); }
  static bool prints(const Process& process, const std::string& text) {
    return eventually([&] { return process.out().find(text) != std::string::npos; });
  }
  static bool waits_for_lock(const Process& process) {
    return eventually([&] {
      return get_file("/proc/" + std::to_string(process.pid()) + "/wchan").find("lock") != std::string::npos;
    });
  }

 private:
  Fd lock_{open((folder / "lock").c_str(), O_CREAT | O_WRONLY | O_CLOEXEC, 0600)};
};

}  // namespace dio::test
