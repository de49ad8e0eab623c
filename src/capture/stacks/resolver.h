// Turns the kernel's copies of stacks into frames, through the unwinder. It asks about each address only once.
#pragma once

#include <mutex>

#include "capture/stacks/address_spaces.h"
#include "capture/stacks/debug_files.h"
#include "capture/stacks/perf_maps.h"
#include "capture/stacks/unwinder_process.h"
#include "store/bytes.h"

namespace dio::capture {

// It holds all that its frames point to.
using SharedStack = std::shared_ptr<const Stack>;

class StackResolver {
 public:
  explicit StackResolver(std::vector<std::string> unwinder);

  // Any thread may call these.
  void add_mapping(std::string_view record);
  void abandon() { unwinder_.abandon(); }
  std::optional<Error> warning() const;

  // The rest is for one thread.
  void start() { unwinder_.start(); }
  // `records` has each struct dio_stack_record as a text, and `spaces` their spaces. A stack that is dropped is null.
  std::vector<SharedStack> resolve(std::string_view records, std::span<const uint64_t> spaces);
  // Lets go of what is out of use, and looks for the names of JIT-compiled code. `now` does not put that off.
  std::vector<store::LateName> tidy(bool now);

 private:
  struct Location;
  struct Resolved;
  using Processes = HashMap<uint64_t, dio_mapping_record>;  // by space

  Processes describe_spaces(std::span<const uint64_t> keys, store::ByteWriter& out);
  void locate(std::span<const unwind::Place> places);
  SharedStack stack_of(std::string_view walk, const dio_mapping_record& process);
  Fd open_binary(uint64_t id);
  Fd open_debug_file(uint64_t id, const std::string& build_id, const std::string& name);
  void clear_caches();

  std::mutex mutex_;  // for the spaces and their files
  AddressSpaces spaces_;
  DebugFiles debug_files_;
  PerfMaps perf_maps_;
  UnwinderProcess unwinder_;
  HashSet<uint64_t> unopened_;  // the binaries that the unwinder asked for in vain
  HashMap<unwind::Place, std::shared_ptr<const Location>> locations_;
  HashMap<uint64_t, SharedStack> stacks_;  // by a hash of the walk, and of the process if it has JIT-compiled code
  size_t cached_bytes_ = 0;
};

}  // namespace dio::capture
