// Turns one ring's records into events of a block. It holds the ring's tables of threads and files (bpf/lib/rings.h).
#pragma once

#include <memory>
#include <vector>

#include "capture/arguments.h"
#include "capture/descriptions.h"
#include "capture/disks.h"
#include "capture/links.h"
#include "capture/stacks/pending.h"
#include "capture/waits.h"
#include "dio/sample.h"
#include "store/block_builder.h"

namespace dio::capture {

// What a decoder asks of the rest of a recording, or tells it, from any thread. Each may be unset.
struct DecoderHooks {
  StackNamer name_stack;
  std::function<void(Device)> on_filesystem;  // once for each that a stored file is on
  const ContainerWatcher* containers = nullptr;
};

class RingDecoder {
 public:
  // Of `filter` only the paths are used, for the records that the kernel side could not judge.
  explicit RingDecoder(const Privacy& privacy, const Filter& filter = {}, const DecoderHooks& hooks = {});

  // Adds the record's event to `block`, with `clock_offset_ns` added to its time. False if the record is malformed
  // or of an unknown type.
  bool add(std::string_view record, int64_t clock_offset_ns, store::BlockBuilder& block);
  // Call this when the block has been sealed, or is another than last time.
  void forget_indexes() { ++block_number_; }

  // Those that records have held in place of an event. The caller empties it.
  std::vector<Sample>& samples() { return samples_; }

  // The block's events that were chosen for a stack. The caller empties it.
  std::vector<PendingStack>& stacks() { return stacks_; }

  // The event just added, whose thread and files are not to be used.
  const Event& last() const { return event_; }

 private:
  template <class Description>
  struct Entry {
    std::unique_ptr<Description> description;  // made on first use
    uint32_t block_number = 0;                 // of the block that `index` is valid in
    uint32_t index = 0;
  };

  // Read where it lies, at any address. Loads from a copy would wait for the copy's stores, which they straddle.
  struct [[gnu::packed, gnu::may_alias]] Unaligned {
    dio_record head;
  };

  // What the head of a record means for a call.
  struct Shape {
    const CallSpec* call;
    uint32_t flags;
    bool result_is_fd;
    uint64_t size_mask;
  };

  void read_head(const Unaligned& record, int64_t clock_offset_ns);
  bool add_times(std::string_view record, int64_t clock_offset_ns);
  bool kernel_passes_more() const;
  bool add_long(std::string_view record, store::BlockBuilder& block);
  Entry<ThreadDescription>* thread_entry(uint16_t slot, std::string_view part);
  Entry<FileDescription>* file_entry(uint16_t slot, std::string_view part, size_t which);
  const File& name_file(const dio_long_record& record, size_t which, const File* directory, std::string_view given);
  uint32_t index_in_block(Entry<ThreadDescription>& entry, store::BlockBuilder& block) const;
  uint32_t index_in_block(Entry<FileDescription>& entry, store::BlockBuilder& block) const;

  bool mask_secrets_;
  std::vector<Shape> shapes_;
  std::vector<Entry<ThreadDescription>> threads_;  // each table has two more at its end, for DIO_UNCACHED
  std::vector<Entry<FileDescription>> files_;
  std::array<FileDescription, 2> named_;
  LinkResolver links_;
  Filter path_filter_;
  ArgumentDecoder arguments_;
  WaitDecoder waits_;
  std::function<void(Device)> on_filesystem_;
  const ContainerWatcher* containers_;
  std::set<Device> filesystems_;
  std::vector<Sample> samples_;
  std::vector<PendingStack> stacks_;
  uint32_t block_number_ = 1;
  Event event_;
};

}  // namespace dio::capture
