// What each traced process has mapped as code (bpf/lib/mappings.h), and those files, opened while they still can be.
#pragma once

#include <deque>
#include <map>
#include <memory>

#include "base/fd.h"
#include "base/hash_map.h"
#include "kernel/abi.h"

namespace dio::capture {

// One version of a file, whichever processes map it.
struct MappedFile {
  uint64_t id = 0;
  std::string path;
  uint64_t inode = 0;
  dio_mapping_record last_mapping{};
  Fd file;  // closed when it is out of use
  int64_t used_ns = 0;
};

struct AddressSpace {
  struct Mapping {
    uint64_t end;
    uint64_t offset;
    std::shared_ptr<MappedFile> file;
  };

  dio_mapping_record process{};          // any of its records
  std::map<uint64_t, Mapping> mappings;  // by start
  std::string encoded;
  int64_t encoded_ns = 0;
};

// For one thread at a time. Its memory does not grow with the number of processes.
class AddressSpaces {
 public:
  void add(std::string_view record);
  const AddressSpace* find(uint64_t key) const;

  // The mappings of a space that `find` has, as the unwinder takes them. This is a use of their files.
  std::string_view encode(uint64_t key);

  // Notes a use, and opens it again if need be. Null if it is in no space any more.
  std::shared_ptr<MappedFile> use(uint64_t id);

  // Closes the files that no process has needed for a while, so that a deleted one frees its space. Returns their ids,
  // and those of the files that were closed for lack of descriptors.
  std::vector<uint64_t> close_unused();

 private:
  void open(const std::shared_ptr<MappedFile>& file);

  HashMap<uint64_t, AddressSpace> spaces_;
  std::vector<uint64_t> current_ = std::vector<uint64_t>(DIO_SPACE_SLOTS);  // the key in each slot
  std::deque<std::pair<uint64_t, uint32_t>> replaced_;  // keys and slots, whose stacks may still be on their way
  HashMap<uint64_t, std::weak_ptr<MappedFile>> files_;  // by id
  std::vector<std::shared_ptr<MappedFile>> open_;
  std::vector<uint64_t> closed_;
};

bool has_ended(uint32_t pid);

}  // namespace dio::capture
