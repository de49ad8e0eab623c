// Names JIT-compiled code from the /tmp/perf-PID.map that its runtime writes, which can be long after the code ran.
#pragma once

#include <map>
#include <vector>

#include "base/fd.h"
#include "kernel/abi.h"
#include "store/late_names.h"

namespace dio::capture {

// For one thread at a time.
class PerfMaps {
 public:
  struct Name {
    std::string function;
    uint32_t late_name = 0;  // until the function is known
  };

  // Notes an address of the process that the mapping is in. Its name is there after the next `update`, if it can be.
  void want(const dio_mapping_record& process, uint64_t address);
  Name name_of(const dio_mapping_record& process, uint64_t address);

  // Reads the maps that can have something new. Unless `now`, that gets at most a 400th of a core. True if it has named
  // an address that name_of gave a number for.
  bool update(bool now);
  std::vector<store::LateName> take_late_names() { return std::exchange(late_names_, {}); }

 private:
  struct Process {
    dio_mapping_record record{};
    Fd root;  // which outlives it
    std::map<uint64_t, Name> names;
    bool has_new_addresses = false;
    bool has_ended = false;
    std::pair<int64_t, int64_t> map_version;  // its size and time, when it was last read
  };
  using Key = std::pair<uint32_t, uint64_t>;  // the pid and the start

  static Fd open_map(Process& process);
  bool read_map(Process& process, const Fd& map);

  std::map<Key, Process> processes_;
  size_t addresses_ = 0;
  uint32_t last_number_ = 0;
  int64_t due_ns_ = 0;
  std::vector<store::LateName> late_names_;
};

}  // namespace dio::capture
